/* Small helpers for kernels: rounding, read-only loads, and exchanges within a warp. */
#ifndef THC_DEVICE_UTILS_INC
#define THC_DEVICE_UTILS_INC

#include <assert.h> /* which clients expect of these headers */
#include <cuda_fp16.h>
#include <cuda_runtime.h>

/** a / b rounded up, for a >= 0 and b > 0. */
template <typename T>
__host__ __device__ __forceinline__ T THCCeilDiv(T a, T b)
{
    return a / b + (a % b != 0);
}

/** The least multiple of b that is at least a. */
template <typename T>
__host__ __device__ __forceinline__ T THCRoundUp(T a, T b)
{
    return THCCeilDiv(a, b) * b;
}

/** Loads a value that no thread of the kernel writes. */
template <typename T>
__device__ __forceinline__ T doLdg(const T *address)
{
    return __ldg(address);
}

/* CUDA's shuffles and votes. Every lane of `mask` that has not exited must make the call. */

__device__ __forceinline__ unsigned ACTIVE_MASK()
{
    return __activemask();
}

__device__ __forceinline__ unsigned WARP_BALLOT(int predicate, unsigned mask = ~0U)
{
    return __ballot_sync(mask, predicate);
}

template <typename T>
__device__ __forceinline__ T WARP_SHFL(T value, int srcLane, int width = warpSize, unsigned mask = ~0U)
{
    return __shfl_sync(mask, value, srcLane, width);
}

template <typename T>
__device__ __forceinline__ T WARP_SHFL_XOR(T value, int laneMask, int width = warpSize, unsigned mask = ~0U)
{
    return __shfl_xor_sync(mask, value, laneMask, width);
}

template <typename T>
__device__ __forceinline__ T WARP_SHFL_UP(T value, unsigned delta, int width = warpSize, unsigned mask = ~0U)
{
    return __shfl_up_sync(mask, value, delta, width);
}

template <typename T>
__device__ __forceinline__ T WARP_SHFL_DOWN(T value, unsigned delta, int width = warpSize, unsigned mask = ~0U)
{
    return __shfl_down_sync(mask, value, delta, width);
}

#endif
