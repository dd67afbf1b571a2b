/* The kernel behind copies and pointwise ops in any layout.
 *
 * The loop's dimensions are dealt to two sides, A and B, so that an offset is the sum of one for each side. A block
 * tabulates those for its tiles. Neighbouring threads are neighbours along A, which follows the output, and each has a
 * few elements along B. A transposed input is read the other way round, and turned in shared memory. */
#pragma once

#include "THC/kernels/elementwise.cuh"

namespace thc
{

constexpr int TILE_THREADS = 256;
enum { A, B };

/* Beside the operands' offsets, a position on side B has the number of positions on side A that go with it. That is
 * fewer at the end of a dimension which has been cut between the sides. */
constexpr int ROOM = TH_MAX_OPERANDS;

struct TilePlan {
    char *data[TH_MAX_OPERANDS];
    th_type type[TH_MAX_OPERANDS];
    int width[TH_MAX_OPERANDS];
    uint32_t last[TH_MAX_OPERANDS]; /* offset */
    uint32_t turned;                /* a bit for each operand */
    int inputs, room, fast_side;
    bool backwards;
    int length[2], span[2], shift[2]; /* a side's positions: in all, in a block, and in a tile as a power of 2 */
    Divider copies, fast_blocks;
    int first_axis[3];
    struct {
        Divider size;
        uint32_t stride[ROOM + 1];
    } axis[TH_MAX_RANK + 1];
};

/* Launches kernel(plan, *formula), to run the loop `copies` times. It must need no halving. */
THStatus launch_tiles(th_call *call, const th_loop &loop, int per_thread, int copies, const void *kernel,
                      const void *formula);

/* A block's tables, and one thread's way through them. */
template <int N, int OPERANDS>
struct Tile {
    using Tables = Pack<uint32_t, N>[2][OPERANDS + 1][TILE_THREADS / N];
    const TilePlan &plan;
    Tables &tables;
    uint32_t copy;
    int first[2], start = 0; /* of the block on each side, and within that of the present tile on side B */

    __device__ Tile(const TilePlan &source, Tables &shared) : plan(source), tables(shared)
    {
        const uint32_t number = block_number(plan.backwards), block = plan.copies.quotient(number);
        const uint32_t slow = plan.fast_blocks.quotient(block), fast = block - slow * plan.fast_blocks.divisor;
        copy = number - block * plan.copies.divisor;
        first[A] = (plan.fast_side == A ? fast : slow) * plan.span[A];
        first[B] = (plan.fast_side == A ? slow : fast) * plan.span[B];
        tabulate(A, threadIdx.x);
        tabulate(B, TILE_THREADS - 1 - threadIdx.x);
        __syncthreads();
    }

    __device__ uint32_t &entry(int side, int k, int i) const
    {
        return reinterpret_cast<uint32_t *>(tables[side][k])[i];
    }

    __device__ __forceinline__ void tabulate(int side, int i) const
    {
        if (i >= plan.span[side])
            return;
        uint32_t rest = first[side] + i, offset[OPERANDS] = {}, used = 0;
#pragma unroll 1
        for (int d = plan.first_axis[side]; d < plan.first_axis[side + 1]; d++) {
            const uint32_t outer = plan.axis[d].size.quotient(rest),
                           position = rest - outer * plan.axis[d].size.divisor;
            for (int k = 0; k < OPERANDS; k++)
                offset[k] += position * plan.axis[d].stride[k];
            used += position * plan.axis[d].stride[ROOM];
            rest = outer;
        }
        for (int k = 0; k < OPERANDS; k++)
            entry(side, k, i) = offset[k];
        if (side == B)
            entry(B, OPERANDS, i) = rest > 0 ? 0 : min(plan.room - int(used), plan.length[A]) - first[A];
    }

    __device__ bool is_past_end() const
    {
        return start >= min(plan.span[B], plan.length[B] - first[B]);
    }

    /* When threads lie along one side: a thread's position on it, and the first of its N on the other. */
    __device__ int along(int side) const
    {
        return threadIdx.x & ((1 << plan.shift[side]) - 1);
    }
    __device__ uint32_t across(int side) const
    {
        return (threadIdx.x >> plan.shift[side]) * N;
    }

    /* Positions beyond the loop give offsets within the operand, so that loads need no test. */
    __device__ Pack<uint32_t, N> offsets(int k) const
    {
        const bool turned = k > 0 && plan.turned >> k & 1;
        const uint32_t own = turned ? entry(B, k, start + along(B)) : entry(A, k, along(A));
        Pack<uint32_t, N> result = *(turned ? &tables[A][k][across(B) / N] : &tables[B][k][(start + across(A)) / N]);
#pragma unroll
        for (int i = 0; i < N; i++)
            result.at[i] = k > 0 ? min(own + result.at[i], plan.last[k]) : own + result.at[i];
        return result;
    }

    template <typename Element>
    __device__ void store(char *data, const Element (&elements)[N]) const
    {
        const Pack<uint32_t, N> offset = offsets(0), room = tables[B][OPERANDS][(start + across(A)) / N];
#pragma unroll
        for (int i = 0; i < N; i++)
            if (along(A) < int(room.at[i]))
                reinterpret_cast<Element *>(data)[offset.at[i]] = elements[i];
    }

    /* The whole block must ask. */
    template <typename Word>
    __device__ void turn(Word (&words)[N], Word *buffer) const
    {
        const int pitch = (1 << plan.shift[B]) + 1;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < N; i++)
            buffer[(across(B) + i) * pitch + along(B)] = words[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < N; i++)
            words[i] = buffer[along(A) * pitch + across(A) + i];
    }
};

/* A Formula has its most `inputs`, the elements that it takes `per_thread`, the Word that holds one, and the `blocks`
 * that a multiprocessor should hold. `load` only starts, so that all inputs are on their way before `finish` waits. */
template <typename Formula>
__global__ void THC_LAUNCH_BOUNDS(TILE_THREADS, Formula::blocks)
    in_tiles(const __grid_constant__ TilePlan plan, const __grid_constant__ Formula formula)
{
    using Word = typename Formula::Word;
    constexpr int N = Formula::per_thread, INPUTS = Formula::inputs;
    __shared__ typename Tile<N, 1 + INPUTS>::Tables tables;
    __shared__ Word buffer[TILE_THREADS * (N + 1)];
    Tile<N, 1 + INPUTS> tile(plan, tables);
    await_turn();

#pragma unroll 1
    for (; !tile.is_past_end(); tile.start += 1 << plan.shift[B]) {
        Word words[INPUTS][N] = {};
#pragma unroll
        for (int k = 1; k <= INPUTS; k++)
            if (INPUTS == 1 || k <= plan.inputs)
                formula.load(words[k - 1], tile, k);
#pragma unroll
        for (int k = 1; k <= INPUTS; k++)
            if (plan.turned >> k & 1)
                tile.turn(words[k - 1], buffer);
        formula.finish(words, tile);
    }
}

template <typename Formula>
THStatus launch_in_tiles(th_call *call, const th_loop &loop, const Formula &formula, int copies = 1)
{
    return launch_tiles(call, loop, Formula::per_thread, copies, reinterpret_cast<const void *>(in_tiles<Formula>),
                        &formula);
}

} // namespace thc
