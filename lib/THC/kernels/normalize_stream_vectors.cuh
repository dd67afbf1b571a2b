/* How the workers of a streamed norm hold its weight and bias. CHANNELS tells whether those are group norm's. */
#pragma once

#include "THC/kernels/row_stream_plan.cuh"
#include "core/ops/normalize.h"

namespace thc::stream
{

struct Norm : th_normalize {
    float share; /* 1 / length */
    Divider by_groups, by_inner;
    int row_channels;
    int piece_warps, cuts; /* how many warps have packs of a piece, and at most of a channel */
    float *partial;        /* see write_part; for channels, a sample has `cuts` parts */
};

/* A thread's elements of a weight or bias, or `otherwise` if that is NULL. */
template <typename T, bool CHANNELS>
struct Vector {
    Words<T> held[PACKS];

    __device__ Vector(const Norm &p, const Block &, const Columns<T> &own, const void *vector, float otherwise)
    {
        own.load(held, static_cast<const T *>(vector), int(p.length), otherwise);
    }

    /* Before the first or second pass over a row. */
    __device__ void turn_to(int, int)
    {
        for (Words<T> &pack : held)
            pack.keep_packed();
    }

    /* Calls body(is_in_first), a function of i and k that only channels need. */
    template <typename Body>
    __device__ void divide(Body body) const
    {
        body([](int, int) { return true; });
    }

    __device__ float operator()(int i, int k, bool = true) const { return held[i][k]; }
};

/* A warp's packs lie in two channels at most. A load would wait behind the ring's copies, so each lane loads for one
 * of the next 32 turns, and does so again only if the groups do not repeat by then. */
template <typename T>
struct Vector<T, true> {
    const Norm &p;
    const float *all;
    int step, channel; /* the warp's first in its row */
    int rest[PACKS];   /* how many elements from a pack's first lie in that channel */
    bool has_two;
    Couple<float> held, coming[2]; /* for each pass */
    unsigned turns[2] = {};

    __device__ Vector(const Norm &problem, const Block &block, const Columns<T> &own, const void *vector,
                      float otherwise)
        : p(problem), all(static_cast<const float *>(vector)), step(block.plan.parts)
    {
        const int each = block.plan.held * WARP * own.N, left = own.left + int(threadIdx.x / WARP) * each;
        channel = min(p.by_inner.quotient(max(left, 0)), p.row_channels - 1);
        const int border = (channel + 1) * int(p.inner);
        has_two = border < min(left + each, own.left + own.length);
        for (int i = 0; i < PACKS; i++)
            rest[i] = border - own.at(i);
        coming[0] = coming[1] = all ? of_rows_from(block.part) : Couple<float>{otherwise, otherwise};
    }

    __device__ int channel_in(int row) const
    {
        return (row - p.by_groups.quotient(row) * p.by_groups.divisor) * p.row_channels + channel;
    }

    __device__ Couple<float> of_rows_from(int row) const
    {
        const float *first = all + channel_in(row + int(threadIdx.x % WARP) * step);
        return {first[0], first[has_two]};
    }

    __device__ void turn_to(int row, int pass)
    {
        const unsigned lane = turns[pass]++ % WARP;
        if (lane == 0 && all && WARP * step % p.by_groups.divisor)
            coming[pass] = of_rows_from(row);
        held = {__shfl_sync(ALL_LANES, coming[pass].first, lane), __shfl_sync(ALL_LANES, coming[pass].second, lane)};
    }

    template <typename Body>
    __device__ void divide(Body body) const
    {
        has_two ? body([&](int i, int k) { return k < rest[i]; }) : body([](int, int) { return true; });
    }

    __device__ float operator()(int, int, bool is_in_first) const { return is_in_first ? held.first : held.second; }
};

} // namespace thc::stream
