/* Two passes over each of many long rows, with one read. Each block takes a piece of each of its rows, whose slices
 * flow through a ring in its shared memory. The blocks that share a row post their tallies in global memory, and
 * meanwhile go on to the next rows, so that workers seldom wait for another block or for a load.
 *
 * A Pass has:
 *   Problem, Element, and NEEDS, whose operands' rows operand(problem, index, row) gives;
 *   joined(tally, tally), and of_warp(tally), which joins those of all lanes;
 *   Note, what workers know of a slice. Before the first pass, each lane of a clerk makes an Opening(problem, slice)
 *   and later calls its write(note); close(problem, slice, tally, note) comes before the second;
 *   Columns(block), a worker's part of the slices, with fetch(stage, operand, row), and if slices are parked
 *   swap(stage, packs).
 * Each worker makes one from the problem and its Columns, and calls:
 *   summarise(stage, note), the first pass, which gives the warp's Tally, and finish(stage, note), the second;
 *   conclude(part, room), after the last row, with the ring as room. */
#pragma once

#include "THC/kernels/row_stream_plan.cuh"
#include "THC/kernels/share.cuh"
#include "THC/kernels/staging.cuh"

namespace thc::stream
{

using Tally = thc::Tally<float>;

/* A slice in the ring. Each warp keeps to its own part. */
template <typename T>
struct Stage : Slice {
    unsigned address; /* in shared memory, of [operands x room] elements */
    int room;

    template <int SIZE>
    __device__ Words<T, SIZE> &at(int operand, int place) const
    {
        return *static_cast<Words<T, SIZE> *>(
            __cvta_shared_to_generic(address + (operand * room + place) * unsigned(sizeof(T))));
    }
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
    static constexpr unsigned KEPT = MOST_LAG + 2;
    static_assert(Pass::NEEDS.slack >= 2, "a turn to post, and a turn to listen");
    Tally tallies[2][WARPS];
    typename Pass::Note notes[KEPT];
};

/* A worker's packs of the slices that wait in registers. */
template <typename Pass>
struct Park {
    using T = typename Pass::Element;
    static constexpr int BAYS = Pass::NEEDS.parked;
    Words<T> bays[BAYS ? BAYS : 1][Pass::NEEDS.most_held][Pass::NEEDS.operands] = {};

    /* Takes the slice in the stage, and leaves in its place the one that has waited longest. */
    __device__ void exchange(const typename Pass::Columns &own, const Stage<T> &stage, unsigned turn)
    {
        unsigned chosen = 1U << turn % BAYS;
        asm("" : "+r"(chosen)); /* or the bays are indexed, and so put in memory */
#pragma unroll
        for (int bay = 0; bay < BAYS; bay++)
            if (chosen >> bay & 1)
                own.swap(stage, bays[bay]);
        __syncwarp();
    }
};

/* Has the cache begin on the first `most` elements of a turn's slice. Where slices are parked, blocks often wait for
 * each other, and workers come late to their fetch; this keeps the memory busy meanwhile. */
template <typename Pass>
__device__ void announce(const typename Pass::Problem &problem, const Block &block, int turn, int most)
{
    const int operand = int(threadIdx.x % WARP);
    if (Pass::NEEDS.parked == 0 || turn >= block.turns || operand >= Pass::NEEDS.operands)
        return;
    const Slice slice = block.slice(turn);
    if (const int packs = min(most, block.plan.length - slice.left) / Pass::NEEDS.pack; packs > 0)
        begin_caching(Pass::operand(problem, operand, slice.row) + slice.left, packs * 16);
}

/* In a turn, workers finish the slice of `lag` turns ago, ask for another, and summarise a new one. */
template <typename Pass>
__device__ void work(const typename Pass::Problem &problem, const Block &block, Desk<Pass> &desk)
{
    using T = typename Pass::Element;
    constexpr int OPERANDS = Pass::NEEDS.operands, PARKED = Pass::NEEDS.parked;
    extern __shared__ __align__(128) char ring[]; /* copies that straddle its lines cost a tenth of the speed */
    const Plan &plan = block.plan;
    const typename Pass::Columns own(block);
    unsigned first = unsigned(__cvta_generic_to_shared(ring));
    asm("" : "+r"(first)); /* or it is worked out again for each access */
    /* A turn's slice, in its own stage or in that of a later one. */
    const auto stage = [&](unsigned turn, unsigned later = 0) {
        const unsigned index = turn + later - plan.by_stages.quotient(turn + later) * plan.by_stages.divisor;
        return Stage<T>{block.slice(turn), first + index * OPERANDS * plan.slice_length * unsigned(sizeof(T)),
                        plan.slice_length};
    };
    const auto fetch = [&](int turn) {
        const Stage<T> to = stage(turn);
#pragma unroll
        for (int index = 0; index < OPERANDS && turn < block.turns; index++)
            own.fetch(to, index, Pass::operand(problem, index, to.row));
        end_batch();
    };

#pragma unroll 1
    for (int turn = 0; turn < plan.ahead; turn++)
        fetch(turn);
    Pass pass(problem, own);
    [[maybe_unused]] Park<Pass> park;
#pragma unroll 1
    for (int turn = 0; turn < block.turns + plan.lag; turn++) {
        begin_turn();
        const int due = turn - plan.lag;
        if constexpr (PARKED > 0)
            if (due + PARKED >= 0)
                park.exchange(own, stage(due + PARKED), turn);
        if (due >= 0)
            pass.finish(stage(due, PARKED), desk.notes[due % desk.KEPT]);
        __syncwarp();
        fetch(turn + plan.ahead);
        if (turn >= block.turns)
            continue;
        plan.ahead == 1 ? await_batches<1>() : await_batches<2>();
        __syncwarp();
        const Tally tally = pass.summarise(stage(turn), desk.notes[turn % desk.KEPT]);
        if (threadIdx.x % WARP == 0)
            desk.tallies[turn % 2U][threadIdx.x / WARP] = tally;
        if (threadIdx.x / WARP == WARPS - 1)
            announce<Pass>(problem, block, turn + 1 + plan.ahead, plan.slice_length / 2);
    }
    pass.conclude(block.part, ring);
}

/* One clerk opens the note for the workers' next slice, and posts each piece that they have summarised. */
template <typename Pass>
__device__ void post(const typename Pass::Problem &problem, const Block &block, Desk<Pass> &desk)
{
    const unsigned lane = threadIdx.x % WARP;
    typename Pass::Opening next(problem, block.slice(0));
    Tally of_piece = {};
#pragma unroll 1
    for (int turn = 0; turn < block.turns + block.plan.lag; turn++) {
        next.write(desk.notes[turn % desk.KEPT]);
        next = {problem, block.slice(min(turn + 1, block.turns - 1))};
        begin_turn();
        announce<Pass>(problem, block, turn + block.plan.ahead, block.plan.slice_length);
        if (turn == 0 || turn > block.turns)
            continue;
        const Tally of_slice = lane < WARPS ? desk.tallies[(turn - 1) % 2U][lane] : Tally();
        of_piece = block.fold(turn - 1) ? Pass::joined(of_piece, of_slice) : of_slice;
        if (block.fold(turn))
            continue;
        of_piece = Pass::of_warp(of_piece);
        if (lane == 0)
            block.plan.board[block.slice(turn - 1).row * block.plan.pieces + block.piece].write(of_piece);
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
    const auto tally = [&](int i) { return seen[i].of(float(block.count_of(row, lane + i * WARP))); };
    Tally all = tally(0);
#pragma unroll
    for (int i = 1; i < EACH && i * WARP < pieces; i++)
        all = Pass::joined(all, tally(i));
    return Pass::of_warp(all);
}

/* The other clerk closes the note for the slice that the workers finish in the next turn. */
template <typename Pass>
__device__ void listen(const typename Pass::Problem &problem, const Block &block, Desk<Pass> &desk)
{
    Tally all = {};
#pragma unroll 1
    for (int due = 1 - block.plan.lag; due <= block.turns; due++) {
        begin_turn();
        if (due < 0 || due == block.turns)
            continue;
        const Slice slice = block.slice(due);
        if (block.fold(due) == 0)
            all = collect<Pass>(block, slice.row);
        if (threadIdx.x % WARP == 0)
            Pass::close(problem, slice, all, desk.notes[due % desk.KEPT]);
    }
}

template <typename Pass>
__global__ __launch_bounds__(THREADS, 1) void flow(const __grid_constant__ typename Pass::Problem problem,
                                                   const __grid_constant__ Plan plan)
{
    __shared__ Desk<Pass> desk;
    const Block block(plan, Pass::NEEDS.keeps_columns);
    await_turn();
    if (threadIdx.x < WORKERS)
        work(problem, block, desk);
    else if (threadIdx.x < WORKERS + WARP)
        post(problem, block, desk);
    else
        listen(problem, block, desk);
}

inline int most_blocks(const th_call *call)
{
    return min(multiprocessors(call), MOST_PIECES);
}

/* False if the device or the rows do not suit. */
template <typename Pass>
bool make_plan(const th_call *call, int64_t rows, int64_t length, Plan *plan)
{
    const cudaDeviceProp *device = thc_properties(call);
    return has_hopper_code(call) && device->cooperativeLaunch &&
           RING_BYTES + sizeof(Desk<Pass>) <= device->sharedMemPerBlockOptin &&
           plan->make(rows, length, Pass::NEEDS, most_blocks(call));
}

template <typename Pass>
THStatus run(th_call *call, const typename Pass::Problem &problem, Plan plan)
{
    TH_TRY(make_board(call, plan.rows * plan.pieces, &plan.board));
    TH_TRY(THC_STATUS(cudaFuncSetAttribute(flow<Pass>, cudaFuncAttributeMaxDynamicSharedMemorySize, RING_BYTES)));
    return launch(call, flow<Pass>, {unsigned(plan.parts * plan.pieces), THREADS, RING_BYTES, 1, true}, problem, plan);
}

} // namespace thc::stream
