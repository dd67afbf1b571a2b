/* The kernel behind copies and pointwise ops, for any layout.
 *
 * A thread handles one chunk: 16 bytes' worth of neighbours in a row. Chunks are cut where the output is aligned, so
 * its stores are vectors whenever its rows are contiguous; each input is loaded as a vector if it can be, and element
 * by element if not. Offsets are 32-bit, and a larger loop is split into launches that fit. */
#pragma once

#include <algorithm>

#include "THC/kernels/common.cuh"

namespace thc
{

constexpr int ELEMENTWISE_THREADS = 256;

/* How threads map to chunks. The lowest `tile_shift` bits of a thread's number choose among neighbouring rows, so that
 * a warp reads a transposed input along its own grain; the rest choose the chunk, and then the position in dims. */
struct ChunkPlan {
    char *data[TH_MAX_OPERANDS];
    uint32_t threads, length, rows;
    int outer_rank, tile_shift;
    bool realign;    /* rows start at any alignment, so their first chunk may be partial */
    uint32_t origin; /* the output's address, in elements */
    uint32_t step[TH_MAX_OPERANDS];
    Divider chunks;
    struct {
        Divider size;
        uint32_t stride[TH_MAX_OPERANDS];
    } dim[TH_MAX_RANK - 1];
};

/* Plans the loop for chunks of `chunk` elements, and launches kernel(plan, *op) as often as its size needs. */
THStatus launch_chunks(th_call *call, const th_loop &loop, int chunk, const void *kernel, const void *op);

/* One chunk's place in an operand. Elements outside [begin, end) lie off the row. */
struct Chunk {
    int32_t first;
    int begin, end;

    template <typename T, typename Byte>
    __device__ T *address(Byte *data, uint32_t row, uint32_t step) const
    {
        return reinterpret_cast<T *>(data) + int32_t(row + first * step);
    }

    template <int N, typename T>
    __device__ bool is_vector(const T *at, uint32_t step) const
    {
        return step == 1 && end - begin == N && is_aligned(at, alignof(Pack<T, N>));
    }

    template <int N, typename T>
    __device__ Pack<T, N> gather(const T *at, uint32_t step) const
    {
        Pack<T, N> pack = {};
#pragma unroll
        for (int i = 0; i < N; i++)
            if (i >= begin && i < end)
                pack.at[i] = at[i * step];
        return pack;
    }

    template <typename T, int N>
    __device__ Pack<T, N> load(const char *data, uint32_t row, uint32_t step) const
    {
        const T *at = address<const T>(data, row, step);
        if (is_vector<N>(at, step))
            return *reinterpret_cast<const Pack<T, N> *>(at);
        return gather<N>(at, step);
    }

    template <typename T, int N>
    __device__ void store(char *data, uint32_t row, uint32_t step, const Pack<T, N> &pack) const
    {
        T *at = address<T>(data, row, step);
        if (is_vector<N>(at, step)) {
            *reinterpret_cast<Pack<T, N> *>(at) = pack;
            return;
        }
#pragma unroll
        for (int i = 0; i < N; i++)
            if (i >= begin && i < end)
                at[i * step] = pack.at[i];
    }
};

/* Finds this thread's chunk of N elements, if it has one, and adds to `row` where its row starts in each operand. */
template <int N, int OPERANDS>
__device__ __forceinline__ bool find_chunk(const ChunkPlan &plan, Chunk &chunk, uint32_t (&row)[TH_MAX_OPERANDS])
{
    uint32_t column = blockIdx.x * ELEMENTWISE_THREADS + threadIdx.x;
    if (column >= plan.threads)
        return false;
    if (plan.outer_rank > 0) {
        uint32_t lane_row = column & ((1U << plan.tile_shift) - 1);
        column >>= plan.tile_shift;
        uint32_t rest = plan.chunks.quotient(column);
        column -= rest * plan.chunks.divisor;
#pragma unroll 1
        for (int d = 0; d < plan.outer_rank; d++) {
            const uint32_t outer = plan.dim[d].size.quotient(rest);
            uint32_t position = rest - outer * plan.dim[d].size.divisor;
            if (d == 0 && (position = position << plan.tile_shift | lane_row) >= plan.rows)
                return false;
            for (int k = 0; k < OPERANDS; k++)
                row[k] += position * plan.dim[d].stride[k];
            rest = outer;
        }
    }

    const uint32_t lead = plan.realign ? (plan.origin + row[0]) % N : 0;
    const int32_t first = int32_t(column * N - lead);
    chunk = {first, max(-first, 0), min(int32_t(plan.length) - first, N)};
    return true;
}

/* An Op names its element types (Out, X, which is z's too, and Y) and its number of inputs, and computes op(x, y, z).
 * One that narrows reads two vectors, so that its stores are not tiny. */
template <typename Op>
constexpr int chunk_size = sizeof(typename Op::Out) < sizeof(typename Op::X) ? 32 / sizeof(typename Op::X)
                                                                             : 16 / sizeof(typename Op::Out);

template <typename Op>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS) elementwise(const __grid_constant__ ChunkPlan plan, const Op op)
{
    await_turn();
    using Out = typename Op::Out;
    constexpr int N = chunk_size<Op>;

    Chunk chunk;
    uint32_t row[TH_MAX_OPERANDS] = {};
    if (!find_chunk<N, 1 + Op::inputs>(plan, chunk, row))
        return;

    Pack<typename Op::X, N> x = {};
    Pack<typename Op::Y, N> y = {};
    Pack<typename Op::X, N> z = {};
    if constexpr (Op::inputs > 0)
        x = chunk.load<typename Op::X, N>(plan.data[1], row[1], plan.step[1]);
    if constexpr (Op::inputs > 1)
        y = chunk.load<typename Op::Y, N>(plan.data[2], row[2], plan.step[2]);
    if constexpr (Op::inputs > 2)
        z = chunk.load<typename Op::X, N>(plan.data[3], row[3], plan.step[3]);
    Pack<Out, N> result;
#pragma unroll
    for (int i = 0; i < N; i++)
        result.at[i] = op(x.at[i], y.at[i], z.at[i]);
    chunk.store(plan.data[0], row[0], plan.step[0], result);
}

template <typename Op>
THStatus launch_elementwise(th_call *call, const th_loop &loop, const Op &op)
{
    return launch_chunks(call, loop, chunk_size<Op>, reinterpret_cast<const void *>(elementwise<Op>), &op);
}

} // namespace thc
