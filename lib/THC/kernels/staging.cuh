/* Copies from global to shared memory that go on while their thread does. They need compute capability 8. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

#if __CUDA_ARCH__ >= 800
#define THC_STAGING_ASM(...) asm volatile(__VA_ARGS__ : "memory")
#else
#define THC_STAGING_ASM(...) static_cast<void>(0)
#endif

/* Fills 16 aligned bytes: the first `bytes` of them from `from`, and the rest with zeros. */
__device__ __forceinline__ void begin_copy([[maybe_unused]] void *to, [[maybe_unused]] const void *from,
                                           [[maybe_unused]] int bytes)
{
    THC_STAGING_ASM("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(unsigned(__cvta_generic_to_shared(to))),
                    "l"(from), "r"(bytes));
}

/* A whole object, on any device. Where it cannot go on alone, it is done at once. */
template <typename Object>
__device__ __forceinline__ void begin_copy(Object *to, const Object *from)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof *to == 16)
        begin_copy(to, from, 16);
    else if constexpr (sizeof *to == 8)
        THC_STAGING_ASM("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(unsigned(__cvta_generic_to_shared(to))),
                        "l"(from));
    else
#endif
        *to = *from;
}

/* The copies that the thread has begun since the last call form a batch, which may be empty. */
__device__ __forceinline__ void end_batch()
{
    THC_STAGING_ASM("cp.async.commit_group;" ::);
}

/* Waits for all the thread's batches but the last PENDING. */
template <int PENDING>
__device__ __forceinline__ void await_batches()
{
    THC_STAGING_ASM("cp.async.wait_group %0;" ::"n"(PENDING));
}

#undef THC_STAGING_ASM

/* A hint to bring a multiple of 16 aligned bytes into the second-level cache. It needs compute capability 9. */
__device__ __forceinline__ void begin_caching([[maybe_unused]] const void *from, [[maybe_unused]] int bytes)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
#endif
}

} // namespace thc
