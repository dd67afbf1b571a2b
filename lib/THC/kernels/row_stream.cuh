/* Two passes over each of many long rows, with one read. Each block stays with its columns, and rows flow through a
 * ring in its shared memory. The blocks that share a row post their tallies in global memory, and meanwhile go on to
 * the next rows, so that no worker waits for another block or for a load. It needs has_hopper_code.
 *
 * A Pass has:
 *   Problem, Element, and OPERANDS, the number of arrays that it reads, whose rows operand(problem, index, row) gives;
 *   STAGES, the rows in the ring, and LAG, the turns from a row's first pass to its second;
 *   joined(tally, tally);
 *   Note, what workers know of a row: opened(problem, row) before the first pass, close(problem, row, piece, tally,
 *   note) after it.
 * Each worker makes one from the problem, its Block and its Columns, and calls:
 *   summarise(row, stage, note), the first pass, which gives a Tally, and finish(row, stage, note), the second;
 *   conclude(part, room), after the last row, with the ring as room. */
#pragma once

#include "THC/kernels/row_stream_plan.cuh"
#include "THC/kernels/staging.cuh"

namespace thc::stream
{

using Tally = thc::Tally<float>;

/* A worker's part of one row in the ring. No other thread touches it. */
template <typename T>
struct Stage {
    Words<T> *own;

    __device__ Words<T> &operator()(int operand, int i) const { return own[(operand * PACKS + i) * WARP]; }
};

/* Barriers that threads may come to from different places. One of all threads begins each turn. */
__device__ inline void begin_turn()
{
    asm volatile("barrier.sync 1, %0;" ::"n"(THREADS) : "memory");
}

__device__ inline void meet_workers()
{
    asm volatile("barrier.sync 2, %0;" ::"n"(WORKERS) : "memory");
}

/* What the workers and the clerks hand to each other, by turn. */
template <typename Pass>
struct Desk {
    static constexpr unsigned KEPT = 8;
    static_assert(Pass::LAG >= 2 && Pass::LAG + 2 <= KEPT && Pass::STAGES > Pass::LAG);
    Tally tallies[2][WARPS];
    typename Pass::Note notes[KEPT];
};

/* Lane 0 gets the result. */
template <typename Pass>
__device__ Tally of_warp(Tally own)
{
    return across_lanes(own, WARP, [](Tally a, Tally b) { return Pass::joined(a, b); });
}

/* In a turn, workers finish the row of LAG turns ago, ask for another, and summarise a new one. */
template <typename Pass>
__device__ void work(const typename Pass::Problem &problem, const Block &block, Desk<Pass> &desk)
{
    using T = typename Pass::Element;
    constexpr int STAGES = Pass::STAGES, LAG = Pass::LAG, STAGE = Pass::OPERANDS * PACKS * WARP;
    extern __shared__ __align__(128) char ring[]; /* copies that straddle its lines cost a tenth of the speed */
    const unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const Columns<T> own(block);
    /* More bytes in flight than hide the latency only slow the memory down. */
    const int ahead = STAGES - LAG > 1 && block.plan.held < PACKS ? 2 : 1;
    const auto stage = [&](unsigned turn) {
        return Stage<T>{reinterpret_cast<Words<T> *>(ring) + (warp * STAGES + turn % STAGES) * STAGE + lane};
    };
    const auto fetch = [&](int turn) {
#pragma unroll
        for (int index = 0; index < Pass::OPERANDS && turn < block.turns; index++) {
            const auto from = own.in(Pass::operand(problem, index, block.row(turn)));
            own.for_each([&](int i) { begin_copy(&stage(turn)(index, i), from(i), own.reach(i) * sizeof(T)); });
        }
        end_batch();
    };

#pragma unroll 1
    for (int turn = 0; turn < ahead; turn++)
        fetch(turn);
    Pass pass(problem, block, own);
#pragma unroll 1
    for (int turn = 0, due = -LAG; due < block.turns; turn++, due++) {
        begin_turn();
        if (due >= 0)
            pass.finish(block.row(due), stage(due), desk.notes[due % desk.KEPT]);
        fetch(turn + ahead);
        if (turn >= block.turns)
            continue;
        ahead == 1 ? await_batches<1>() : await_batches<2>();
        const Tally tally = of_warp<Pass>(pass.summarise(block.row(turn), stage(turn), desk.notes[turn % desk.KEPT]));
        if (lane == 0)
            desk.tallies[turn % 2U][warp] = tally;
    }
    pass.conclude(block.part, ring);
}

/* One clerk posts what the workers summarised in the turn before, and opens the note for their next row. */
template <typename Pass>
__device__ void post(const typename Pass::Problem &problem, const Block &block, Desk<Pass> &desk)
{
    const unsigned lane = threadIdx.x % WARP;
    auto next = Pass::opened(problem, block.row(0));
#pragma unroll 1
    for (int turn = 0; turn < block.turns + Pass::LAG; turn++) {
        if (lane == 0)
            desk.notes[turn % desk.KEPT] = next;
        next = Pass::opened(problem, block.row(min(turn + 1, block.turns - 1)));
        begin_turn();
        if (turn == 0 || turn > block.turns)
            continue;
        const Tally own = of_warp<Pass>(lane < WARPS ? desk.tallies[(turn - 1) % 2U][lane] : Tally());
        if (lane == 0)
            block.plan.board[block.row(turn - 1) * block.plan.pieces + block.piece].write(own);
    }
}

/* Waits until all pieces of the row are posted. Every block joins them in the same order. */
template <typename Pass>
__device__ Tally collect(const Block &block, int row)
{
    constexpr int EACH = MOST_PIECES / WARP;
    const int lane = int(threadIdx.x % WARP), pieces = block.plan.pieces;
    const Post<float> *posts = block.plan.board + row * pieces;
    Post<float> seen[EACH];
    for (bool is_short = true; is_short;) {
#pragma unroll
        for (int i = 0; i < EACH; i++)
            seen[i] = lane + i * WARP < pieces ? posts[lane + i * WARP].read() : Post<float>();
        is_short = false;
        for (const Post<float> &one : seen)
            is_short |= one.is_blank();
    }
    const auto tally = [&](int i) { return seen[i].of(float(block.count_of(lane + i * WARP))); };
    Tally all = tally(0);
#pragma unroll
    for (int i = 1; i < EACH && i * WARP < pieces; i++)
        all = Pass::joined(all, tally(i));
    return of_warp<Pass>(all);
}

/* The other clerk closes the note for the row that the workers finish in the next turn. */
template <typename Pass>
__device__ void listen(const typename Pass::Problem &problem, const Block &block, Desk<Pass> &desk)
{
#pragma unroll 1
    for (int due = 1 - Pass::LAG; due <= block.turns; due++) {
        begin_turn();
        if (due < 0 || due == block.turns)
            continue;
        const Tally all = collect<Pass>(block, block.row(due));
        if (threadIdx.x % WARP == 0)
            Pass::close(problem, block.row(due), block.piece, all, desk.notes[due % desk.KEPT]);
    }
}

template <typename Pass>
__global__ __launch_bounds__(THREADS, 1) void flow(const __grid_constant__ typename Pass::Problem problem,
                                                   const __grid_constant__ Plan plan)
{
    __shared__ Desk<Pass> desk;
    const Block block(plan);
    await_turn();
    if (threadIdx.x < WORKERS)
        work(problem, block, desk);
    else if (threadIdx.x < WORKERS + WARP)
        post(problem, block, desk);
    else
        listen(problem, block, desk);
}

template <typename Pass>
constexpr size_t RING_BYTES = size_t(WORKERS) * Pass::STAGES *Pass::OPERANDS *PACKS * 16;

/* False if the device or the rows do not suit. */
template <typename Pass>
bool make_plan(const th_call *call, int64_t rows, int64_t length, Plan *plan)
{
    const cudaDeviceProp *device = thc_properties(call);
    return device->cooperativeLaunch && RING_BYTES<Pass> + sizeof(Desk<Pass>) <= device->sharedMemPerBlockOptin &&
           plan->make(rows, length, Pack<typename Pass::Element>::size, min(multiprocessors(call), MOST_PIECES));
}

template <typename Pass>
THStatus run(th_call *call, const typename Pass::Problem &problem, Plan plan)
{
    TH_TRY(make_board(call, plan.rows * plan.pieces, &plan.board));
    TH_TRY(THC_STATUS(cudaFuncSetAttribute(flow<Pass>, cudaFuncAttributeMaxDynamicSharedMemorySize, RING_BYTES<Pass>)));
    return launch(call, flow<Pass>, {unsigned(plan.parts * plan.pieces), THREADS, RING_BYTES<Pass>, 1, true}, problem,
                  plan);
}

} // namespace thc::stream
