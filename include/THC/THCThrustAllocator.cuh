#ifndef THC_THRUST_ALLOCATOR_INC
#define THC_THRUST_ALLOCATOR_INC

#include "THCGeneral.h"

/** Gives Thrust its temporary memory from the state's allocator: thrust::cuda::par(allocator).on(stream). */
class THCThrustAllocator
{
public:
    typedef char value_type;

    THCThrustAllocator(THCState *of) : state(of) {}

    char *allocate(ptrdiff_t size)
    {
        void *block = nullptr;
        THCudaCheck(THCudaMalloc(state, &block, size));
        return static_cast<char *>(block);
    }

    void deallocate(char *block, size_t) { THCudaCheckWarn(THCudaFree(state, block)); }

private:
    THCState *state;
};

#endif
