/* The `count` blocks of a cluster, which read each other's shared memory. More than one needs has_hopper_code. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

constexpr int MOST_NEIGHBOURS = 8;

/* A barrier for all their threads. A block must not end while another may still read its memory. */
__device__ inline void meet_neighbours([[maybe_unused]] int count)
{
#if __CUDA_ARCH__ >= 900
    if (count > 1) {
        asm volatile("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::: "memory");
        return;
    }
#endif
    __syncthreads();
}

/* The two halves of such a barrier: a thread reads no more of the others, and none reads its block any more. */
__device__ inline void leave_neighbours([[maybe_unused]] int count)
{
#if __CUDA_ARCH__ >= 900
    if (count > 1)
        asm volatile("barrier.cluster.arrive;" ::: "memory");
#endif
}

__device__ inline void await_leavers([[maybe_unused]] int count)
{
#if __CUDA_ARCH__ >= 900
    if (count > 1)
        asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

/* The same place in the shared memory of the block of that rank. */
template <typename T>
__device__ const T *at_neighbour(const T *own, [[maybe_unused]] int rank, [[maybe_unused]] int count)
{
#if __CUDA_ARCH__ >= 900
    if (count > 1)
        return static_cast<const T *>(__cluster_map_shared_rank(own, rank));
#endif
    return own;
}

} // namespace thc
