/* Reductions among the threads of a one-dimensional block. All its threads must call them, and each gets its result. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

struct Add {
    template <typename T>
    __device__ T operator()(T a, T b) const
    {
        return a + b;
    }
};

/* Ignores NaN. */
struct Greater {
    template <typename T>
    __device__ T operator()(T a, T b) const
    {
        return fmax(a, b);
    }
};

/* Two numbers that are reduced together. */
template <typename Number>
struct alignas(2 * sizeof(Number)) Couple {
    Number first, second;

    __device__ Couple operator+(Couple other) const { return {first + other.first, second + other.second}; }
};

template <typename T>
__device__ T of_partner(T value, int offset)
{
    return __shfl_xor_sync(ALL_LANES, value, offset);
}

template <typename Number>
__device__ Couple<Number> of_partner(Couple<Number> value, int offset)
{
    return {of_partner(value.first, offset), of_partner(value.second, offset)};
}

/* Over the least power of two of consecutive lanes that is `lanes` or more, or else the warp. */
template <typename T, typename Op>
__device__ T across_lanes(T value, int lanes, Op op)
{
#pragma unroll
    for (int offset = WARP / 2; offset > 0; offset /= 2)
        if (offset < lanes)
            value = op(value, of_partner(value, offset));
    return value;
}

/* Over each `team` consecutive threads: a power of two up to a warp, or else whole warps, from the thread `first`. */
template <typename T, typename Op>
__device__ T across_team(T value, int team, T identity, Op op, unsigned first = 0)
{
    value = across_lanes(value, team, op);
    if (team <= WARP)
        return value;
    __shared__ T of_warp[WARP];
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    const unsigned warps = unsigned(team) / WARP, warp = threadIdx.x & ALL_LANES >> __clz(int(warps - 1));
    value = warp < warps ? of_warp[first / WARP + warp] : identity;
    __syncthreads();
    return across_lanes(value, int(warps), op);
}

/* Over each column, where the block's THREADS threads form rows of `width`, a power of two. */
template <int THREADS, typename T, typename Op>
__device__ T down_column(T value, int width, Op op)
{
#pragma unroll 1
    for (int offset = width; offset < WARP; offset *= 2)
        value = op(value, __shfl_xor_sync(ALL_LANES, value, offset));
    if (width == THREADS)
        return value;
    __shared__ T of_thread[THREADS];
    of_thread[threadIdx.x] = value;
    __syncthreads();
    const int column = threadIdx.x & (width - 1), step = max(width, WARP);
    value = of_thread[column];
#pragma unroll 1
    for (int thread = column + step; thread < THREADS; thread += step)
        value = op(value, of_thread[thread]);
    __syncthreads();
    return value;
}

/* The least power of two that is at least `n`, or else `limit`. */
inline int power_of_two_for(int64_t n, int limit)
{
    int power = 1;
    while (power < n && power < limit)
        power *= 2;
    return power;
}

} // namespace thc
