/* Dynamic shared memory whose size depends on the problem, for kernels that have little static. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

constexpr size_t STATIC_SHARED_BYTES = 2 << 10;

inline size_t most_shared_bytes(const th_call *call)
{
    return thc_properties(call)->sharedMemPerBlockOptin - STATIC_SHARED_BYTES;
}

/* A kernel has to ask for more than 48 KiB. It asks for the most, since other threads may launch it too. */
template <typename Kernel>
THStatus allow_shared_bytes(const th_call *call, Kernel *kernel, size_t bytes)
{
    if (bytes + STATIC_SHARED_BYTES <= 48 << 10)
        return TH_OK;
    return THC_STATUS(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(most_shared_bytes(call))));
}

} // namespace thc
