/* LU factorisation of small matrices in registers. A team of lanes has one matrix, and each lane a row. Rows never move
 * between lanes: a swap only changes where they will be stored. */
#include "THC/kernels/common.cuh"
#include "THC/libraries/solver.h"

namespace thc
{
namespace
{

constexpr int LU_THREADS = 128;

/* Magnitudes as integers in the same order, with NaN above all, so that every lane picks the same pivot. */
__device__ int32_t magnitude_of(float x)
{
    return __float_as_int(x) & INT32_MAX;
}

__device__ int64_t magnitude_of(double x)
{
    return __double_as_longlong(x) & INT64_MAX;
}

/* The lowest `tag` among the team's lanes of the largest magnitude. */
template <int TEAM, typename Magnitude>
__device__ int tag_of_largest(Magnitude magnitude, int tag)
{
    for (int bit = 1; bit < TEAM; bit *= 2) {
        const Magnitude other = __shfl_xor_sync(ALL_LANES, magnitude, bit);
        const int other_tag = __shfl_xor_sync(ALL_LANES, tag, bit);
        if (other > magnitude || (other == magnitude && other_tag < tag)) {
            magnitude = other;
            tag = other_tag;
        }
    }
    return tag;
}

template <typename T, int TEAM>
__global__ void __launch_bounds__(LU_THREADS) factorise(const __grid_constant__ th_lapack p, bool by_address)
{
    await_turn();
    const int64_t batch = (int64_t(blockIdx.x) * LU_THREADS + threadIdx.x) / TEAM;
    const int n = p.a.rows, lane = threadIdx.x % TEAM;
    const bool has_row = batch < p.batches && lane < n;
    T *matrix = !has_row     ? nullptr
                : by_address ? static_cast<T **>(p.a.data)[batch]
                             : static_cast<T *>(p.a.data) + batch * p.a.leading * n;
    T row[TEAM];
#pragma unroll
    for (int j = 0; j < TEAM; j++)
        row[j] = has_row && j < n ? matrix[int64_t(j) * p.a.leading + lane] : 0;

    int place = lane, swapped_with = lane, info = 0;
#pragma unroll
    for (int k = 0; k < TEAM; k++) {
        if (k == n)
            break;
        int pivot_lane = k;
        if (p.pivots) {
            const int tag = tag_of_largest<TEAM>(place >= k ? magnitude_of(row[k]) : -1, place * TEAM + lane);
            const int pivot_place = tag / TEAM;
            pivot_lane = tag % TEAM;
            swapped_with = lane == k ? pivot_place : swapped_with;
            place = lane == pivot_lane ? k : place == k ? pivot_place : place;
        }
        const T pivot = __shfl_sync(ALL_LANES, row[k], pivot_lane, TEAM);
        info = info == 0 && pivot == 0 ? k + 1 : info;
        const bool is_below = place > k && lane < n;
        if (is_below && pivot != 0)
            row[k] /= pivot;
#pragma unroll
        for (int j = k + 1; j < TEAM; j++) {
            const T above = __shfl_sync(ALL_LANES, row[j], pivot_lane, TEAM);
            if (is_below)
                row[j] -= row[k] * above;
        }
    }

    if (!has_row)
        return;
#pragma unroll
    for (int j = 0; j < TEAM; j++)
        if (j < n)
            matrix[int64_t(j) * p.a.leading + place] = row[j];
    if (p.pivots)
        p.pivots[batch * n + lane] = swapped_with + 1;
    if (lane == 0)
        p.info[batch] = info;
}

template <int TEAM>
THStatus launch_teams(th_call *call, const th_lapack &p, bool by_address)
{
    const Grid grid = {dim3(th_ceil_div(int64_t(p.batches) * TEAM, LU_THREADS)), LU_THREADS};
    return launch(call, p.type == TH_Float ? factorise<float, TEAM> : factorise<double, TEAM>, grid, p, by_address);
}

} // namespace
} // namespace thc

THStatus thc_small_lu(th_call *call, const th_lapack *problem, bool by_address)
{
    using thc::launch_teams;
    const int n = problem->a.rows;
    return (n <= 8    ? launch_teams<8>
            : n <= 16 ? launch_teams<16>
                      : launch_teams<THC_SMALL_LU>)(call, *problem, by_address);
}
