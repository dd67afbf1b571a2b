/* A recurrence is a product and a cell kernel for each step. But if a Float weight fits in the shared memory of the
 * whole GPU, it stays there, and one kernel runs all the forward steps. */
#include <cooperative_groups.h>
#include <cuda_pipeline_primitives.h>

#include "THC/kernels/common.cuh"
#include "core/ops/recurrent.h"

namespace thc
{
namespace
{

template <typename real>
struct Cell {
    using number = number_t<real>;
#pragma push_macro("TYPED")
#undef TYPED
#define TYPED(name) name
#define LOAD number
#define STORE real
#include "core/formulas/cell.h"
#pragma pop_macro("TYPED")
};

constexpr int RESIDENT_THREADS = 256;

template <typename T>
__global__ __launch_bounds__(RESIDENT_THREADS) void step_cells(const __grid_constant__ th_recurrence p,
                                                               int64_t first_row, int64_t count)
{
    await_turn();
    const int64_t index = int64_t(blockIdx.x) * RESIDENT_THREADS + threadIdx.x;
    const int64_t sequence = index / p.sequence.units, unit = index % p.sequence.units;
    if (sequence >= count)
        return;
    if (p.backward)
        Cell<T>::retreat(p.sequence.cell, &p, first_row + sequence, sequence, unit);
    else
        Cell<T>::advance(p.sequence.cell, &p, first_row + sequence, sequence, unit);
}

THStatus step(th_call *call, const th_recurrence *problem, int64_t first_row, int64_t count)
{
    const Grid grid = {unsigned(th_ceil_div(count * problem->sequence.units, RESIDENT_THREADS)), RESIDENT_THREADS};
    return with_floating_type(problem->type, [&](auto zero) {
        return launch(call, step_cells<decltype(zero)>, grid, *problem, first_row, count);
    });
}

/* A block owns TILE units, and takes TILE sequences at a time. Each warp multiplies its share of h by the weights. */
constexpr int TILE = 16, WARPS = RESIDENT_THREADS / WARP, ROWS_PER_LANE = TILE * TILE / WARP;
using Quad = Pack<float>;

/* Where things are in a block's shared memory, in quads. `depth` is the number of units, padded, over 4. */
struct Resident {
    int depth;

    __host__ __device__ int weight(int k, int gate, int unit) const { return (k * TH_MAX_GATES + gate) * TILE + unit; }
    __host__ __device__ int state(int row, int k) const { return weight(depth, 0, 0) + row * (depth + 1) + k; }
    __host__ __device__ int partial(int warp, int cell) const
    {
        return state(TILE, 0) + warp * RESIDENT_THREADS + cell;
    }
    int bytes() const { return partial(WARPS, 0) * int(sizeof(Quad)); }
};

__device__ void load_weights(const th_recurrence &p, Resident at, Quad *shared)
{
    const int units = int(p.sequence.units);
    for (int i = threadIdx.x; i < at.weight(at.depth, 0, 0); i += RESIDENT_THREADS) {
        const int unit = blockIdx.x * TILE + i % TILE, gate = i / TILE % TH_MAX_GATES,
                  k = i / (TILE * TH_MAX_GATES) * 4;
        const bool exists = unit < units && gate < th_gate_count(p.sequence.cell);
        Quad quad;
        for (int j = 0; j < 4; j++)
            quad.at[j] = exists && k + j < units
                             ? static_cast<const float *>(p.weight)[(gate * units + unit) * units + k + j]
                             : 0;
        shared[i] = quad;
    }
}

/* Adds a tile of states times the block's weights to `sum`, for sequence threadIdx.x / TILE and unit threadIdx.x %
 * TILE. It leaves the states in shared memory. */
__device__ void multiply_tile(Resident at, Quad *shared, const Quad *states, float (&sum)[TH_MAX_GATES])
{
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, share = at.depth / WARPS, first = warp * share;
    /* Copies of 16 bytes bypass the L1 cache, which may hold the states of two steps ago. */
    for (int row = lane / 8; row < TILE; row += WARP / 8)
        for (int k = first + lane % 8; k < first + share; k += 8)
            __pipeline_memcpy_async(&shared[at.state(row, k)], &states[row * at.depth + k], sizeof(Quad));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();

    /* Each half of the warp takes every other quad, for a unit of its own and for one of the other half's. */
    const int unit = lane / 2, parity = lane % 2;
    Quad product[2][ROWS_PER_LANE] = {};
#pragma unroll 2
    for (int k = first + lane / TILE; k < first + share; k += 2) {
        Quad weight[2][TH_MAX_GATES];
#pragma unroll
        for (int gate = 0; gate < TH_MAX_GATES; gate++) {
            weight[0][gate] = shared[at.weight(k, gate, unit)];
            weight[1][gate] = shared[at.weight(k, gate, unit ^ (TILE / 2))];
        }
#pragma unroll
        for (int i = 0; i < ROWS_PER_LANE; i++) {
            const Quad h = shared[at.state(2 * i + parity, k)];
#pragma unroll
            for (int j = 0; j < 4; j++)
#pragma unroll
                for (int gate = 0; gate < TH_MAX_GATES; gate++) {
                    product[0][i].at[gate] += h.at[j] * weight[0][gate].at[j];
                    product[1][i].at[gate] += h.at[j] * weight[1][gate].at[j];
                }
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS_PER_LANE; i++) {
        for (int gate = 0; gate < TH_MAX_GATES; gate++)
            product[0][i].at[gate] += __shfl_xor_sync(ALL_LANES, product[1][i].at[gate], WARP / 2);
        shared[at.partial(warp, i * WARP + lane)] = product[0][i];
    }
    __syncthreads();
#pragma unroll
    for (int other = 0; other < WARPS; other++) {
        const Quad part = shared[at.partial(other, warp * WARP + lane % TILE * 2 + lane / TILE)];
        for (int gate = 0; gate < TH_MAX_GATES; gate++)
            sum[gate] += part.at[gate];
    }
}

/* Blocks pass h to each other through two zero-padded copies in `exchange`, which they read and write in turn. */
__global__ __launch_bounds__(RESIDENT_THREADS) void run_resident(const __grid_constant__ th_recurrence p, Resident at,
                                                                 const int64_t *batch_sizes, float *exchange)
{
    await_turn();
    using C = Cell<float>;
    extern __shared__ Quad shared[];
    const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    const th_sequence &s = p.sequence;
    const int units = int(s.units), padded = at.depth * 4, tiles = int(th_ceil_div(s.batch, TILE));
    const int unit = blockIdx.x * TILE + threadIdx.x % TILE, in_tile = threadIdx.x / TILE;
    float *now = exchange, *next = exchange + tiles * TILE * padded;
    for (int tile = blockIdx.y; tile < tiles; tile += gridDim.y) {
        const int sequence = tile * TILE + in_tile;
        now[sequence * padded + unit] = next[sequence * padded + unit] =
            sequence < s.batch && unit < units ? static_cast<float *>(p.h)[sequence * units + unit] : 0;
    }
    load_weights(p, at, shared);
    const C::gates bias = C::load_gates(s.cell, unit < units ? p.bias : nullptr, 0, units, unit);

    for (int64_t i = 0, done = 0; i < s.steps; i++) {
        const int64_t count = batch_sizes ? batch_sizes[s.reverse ? s.steps - 1 - i : i] : s.batch;
        const int64_t first_row = s.reverse ? s.rows - done - count : done;
        grid.sync();
        for (int tile = blockIdx.y; tile * TILE < count; tile += gridDim.y) {
            const int sequence = tile * TILE + in_tile;
            const bool active = sequence < count && unit < units;
            const C::gates input = C::load_gates(s.cell, active ? p.gates : nullptr, first_row + sequence, units, unit);
            const float c = active && s.cell == TH_CELL_LSTM ? static_cast<float *>(p.c)[sequence * units + unit] : 0;
            C::gates hidden = bias;
            multiply_tile(at, shared, reinterpret_cast<Quad *>(now + tile * TILE * padded), hidden.gate);
            const float h = shared[at.state(in_tile, unit / 4)].at[unit % 4];
            __syncthreads();
            if (active) {
                const C::stepped result = C::step(s.cell, input, hidden, h, c);
                next[sequence * padded + unit] = result.h;
                C::record(s.cell, &p, first_row + sequence, sequence, unit, h, result);
            }
        }
        float *const written = next;
        next = now;
        now = written;
        done += count;
    }
}

} // namespace
} // namespace thc

THStatus th_cuda_recurrence(th_call *call, const th_recurrence *problem)
{
    using namespace thc;
    constexpr int MIN_STEPS = 4, MAX_TILES_PER_BLOCK = 4, MAX_UNITS = 4096;
    const th_sequence &s = problem->sequence;
    const cudaDeviceProp *device = thc_properties(call);
    const int padded = int(th_ceil_div(th_min(s.units, MAX_UNITS), 4 * WARPS) * 4 * WARPS);
    const int64_t tiles = th_ceil_div(s.batch, TILE), groups = th_min(tiles, multiprocessors(call) / (padded / TILE));
    Resident at = {padded / 4};
    if (problem->type != TH_Float || problem->backward || s.steps < MIN_STEPS || tiles > MAX_TILES_PER_BLOCK * groups ||
        size_t(at.bytes()) > device->sharedMemPerBlockOptin || !device->cooperativeLaunch)
        return th_recur_by_steps(call, *problem, step);

    float *exchange = nullptr;
    int64_t *batch_sizes = nullptr;
    TH_TRY(th_scratch(call, 2 * tiles * TILE * padded, sizeof *exchange, &exchange));
    if (s.batch_sizes) {
        TH_TRY(th_scratch(call, s.steps, sizeof *batch_sizes, &batch_sizes));
        TH_TRY(th_upload(call, batch_sizes, s.batch_sizes, s.steps * sizeof *batch_sizes));
    }
    TH_TRY(THC_STATUS(cudaFuncSetAttribute(run_resident, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           int(device->sharedMemPerBlockOptin))));
    void *arguments[] = {const_cast<th_recurrence *>(problem), &at, &batch_sizes, &exchange};
    return THC_STATUS(cudaLaunchCooperativeKernel(run_resident, dim3(padded / TILE, groups), RESIDENT_THREADS,
                                                  arguments, at.bytes(), thc_stream(call)));
}
