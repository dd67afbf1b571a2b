/* For kernels whose threads are simply numbered. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

constexpr int FLAT_THREADS = 256;

inline Grid grid_for(int64_t threads)
{
    return {dim3(th_ceil_div(threads, FLAT_THREADS)), FLAT_THREADS};
}

__device__ inline int64_t thread_number()
{
    return int64_t(blockIdx.x) * FLAT_THREADS + threadIdx.x;
}

} // namespace thc
