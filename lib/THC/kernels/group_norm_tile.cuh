/* How group norm divides its rows. A channel's plane is cut into runs, and a team of lanes takes a run. A block holds a
 * tile in shared memory, where a run may begin anywhere: some whole rows, or some runs of one. The blocks that share a
 * row each take a piece of it, which is one tile unless the device cannot hold the row. */
#pragma once

#include "THC/kernels/cluster.cuh"
#include "THC/kernels/share.cuh"
#include "THC/kernels/staging.cuh"
#include "core/ops/normalize.h"

namespace thc::planes
{

constexpr int MOST_THREADS = 256, MOST_CHANNELS = 1 << 30;

/* Packs of 16 bytes that fill the banks of shared memory once. */
constexpr int LINE = 8;

struct Plan {
    int team, row_team, tile_rows;                              /* the threads of a run, and of a row of a tile */
    unsigned run_length, runs, tile_runs, piece_runs, channels; /* `runs` and `channels` are a row's */
    unsigned room, shared_bytes;                                /* for an operand, and for all */
    Divider by_cuts, by_team, by_row_team, by_pieces;
    int span;        /* forward, a thread takes that many small planes as its run */
    int64_t stretch; /* their elements, which are cut into runs */
    bool is_aligned;

    /* A thread gets about `each` packs of `pack` elements. */
    Plan(const struct th_normalize &p, int pack, int each, int threads)
    {
        channels = unsigned(p.length / p.inner);
        span = p.gradient ? 1 : int(th_max(each * pack / p.inner, 1));
        while (channels % span)
            span--;
        stretch = p.inner * span;

        /* Smaller teams can come nearer to the number of threads that a plane needs. */
        const int64_t packs = th_ceil_div(stretch, pack), needed = th_ceil_div(packs, each);
        team = power_of_two_for(needed, WARP);
        while (team > 4 && th_ceil_div(needed, team) * team > needed + needed / 4)
            team /= 2;
        run_length = unsigned(th_min(th_ceil_div(packs, th_ceil_div(needed, team) * team) * team * pack, stretch));
        by_cuts = Divider(th_ceil_div(stretch, run_length));
        runs = channels / span * by_cuts.divisor;

        const int64_t tiles = th_ceil_div(runs, threads / team);
        tile_runs = unsigned(th_ceil_div(runs, tiles));
        const int least = int(tile_runs) * team;
        row_team = least > WARP || tiles > 1 ? int(th_ceil_div(least, WARP)) * WARP : power_of_two_for(least, WARP);
        tile_rows = tiles > 1 ? 1 : max(threads / row_team, 1);
        room = unsigned(th_ceil_div(tile_rows * tile_runs * run_length - 1, LINE * pack) + 1) * LINE * 16;
        shared_bytes = p.gradient ? 2 * room : room;
        by_team = Divider(team);
        by_row_team = Divider(row_team);
        is_aligned = thc::is_aligned(p.values, 16) && thc::is_aligned(p.gradient, 16) && thc::is_aligned(p.out, 16);
        share_among(INT32_MAX);
    }

    void share_among(int64_t blocks)
    {
        piece_runs = unsigned(th_ceil_div(th_ceil_div(runs, tile_runs), blocks)) * tile_runs;
        by_pieces = Divider(th_ceil_div(runs, piece_runs));
    }

    __host__ __device__ unsigned pieces() const { return by_pieces.divisor; }

    /* Where a run begins in its row, or for the one after the last, the row's end. */
    __device__ int64_t column_of(unsigned run) const
    {
        const unsigned whole = by_cuts.quotient(run);
        return whole * stretch + int64_t(run - whole * by_cuts.divisor) * run_length;
    }
};

/* A place is a count of elements from the cache line in which the tile begins. */
template <typename T>
struct Tile {
    static constexpr unsigned N = Pack<T>::size;
    const Plan *plan;
    int64_t origin, row; /* the element of the array at place 0, and the thread's row */
    unsigned begin, end, run, run_begin, run_end;

    __device__ Tile(const struct th_normalize &p, const Plan &of, int64_t first_row, unsigned first_run) : plan(&of)
    {
        const unsigned index = of.by_row_team.quotient(threadIdx.x);
        const unsigned last_run = min(first_run + of.tile_runs, of.runs);
        const int64_t left = of.column_of(first_run), start = first_row * p.length + left;
        const auto offset = [&](unsigned which) { return unsigned(of.column_of(which)) - unsigned(left); };
        const unsigned length = offset(last_run);
        begin = unsigned(start) % (LINE * N);
        end = begin + length * unsigned(th_min(p.rows - first_row, of.tile_rows));
        origin = start - begin;
        row = first_row + index;
        run = first_run + of.by_team.quotient(threadIdx.x - index * of.row_team);
        const auto place_of = [&](unsigned which) {
            return min(begin + index * length + offset(min(which, last_run)), end);
        };
        run_begin = place_of(run);
        run_end = place_of(run + 1);
    }

    __device__ bool has_run() const { return run_begin < run_end; }
    __device__ unsigned member() const { return threadIdx.x & (plan->team - 1); }

    /* Each line's packs are shuffled, or small teams would meet in the same banks. */
    template <int SIZE>
    __device__ Words<T, SIZE> &at(int operand, Place<SIZE> place) const
    {
        extern __shared__ __align__(128) char tiles[];
        const unsigned byte = place.at * sizeof(T);
        return *reinterpret_cast<Words<T, SIZE> *>(tiles + operand * plan->room +
                                                   (byte ^ (byte / LINE & (LINE - 1) * 16)));
    }

    /* Calls body(place) for the thread's part of its run. */
    template <typename Body>
    __device__ void for_each(Body body) const
    {
        divide(run_begin, run_end, true, member(), plan->team, member(), body);
    }

    /* The same for the elements from `first` that are in the run. */
    template <typename Body>
    __device__ void for_each_from(unsigned first, int64_t count, Body body) const
    {
        divide(first, first + unsigned(th_min(run_end - first, count)), true, member(), plan->team, member(), body);
    }

    /* The packs at the ends come whole where the array has them: a single element would hold up the later copies. */
    __device__ void load(int operand, const void *array, int64_t count) const
    {
        const T *from = settled(static_cast<const T *>(array) + origin);
        const unsigned last = unsigned(th_min((end + N - 1) / N * N, count - origin));
        for_each_moved(begin / N * N, last, [&](auto place) { begin_copy(&at(operand, place), place.in(from)); });
    }

    /* The same columns, that many elements later. */
    __device__ void prefetch(const void *array, int64_t distance) const
    {
        const T *first = static_cast<const T *>(array) + origin + begin + distance;
        const unsigned head = head_of<N>(first);
        if (threadIdx.x == 0 && end - begin >= head + N)
            fetch_ahead(first + head, (end - begin - head) / N * 16);
    }

    __device__ void store(void *array) const
    {
        T *to = settled(static_cast<T *>(array) + origin);
        for_each_moved(begin, end, [&](auto place) { at(0, place).store(to + place.at); });
    }

private:
    template <typename Body>
    __device__ void for_each_moved(unsigned first, unsigned last, Body body) const
    {
        const unsigned skipped = (first + N - 1) / N; /* a warp's packs fill whole lines */
        const unsigned first_pack = threadIdx.x - skipped + (threadIdx.x < skipped ? blockDim.x : 0);
        divide(first, last, plan->is_aligned, threadIdx.x, blockDim.x, first_pack, body);
    }

    /* Whole packs in the middle, and single elements at the ends. */
    template <typename Body>
    __device__ static void divide(unsigned first, unsigned last, bool takes_packs, unsigned member, unsigned team,
                                  unsigned first_pack, Body body)
    {
        const unsigned head = takes_packs ? min(-first % N, last - first) : last - first;
        const unsigned tail = max(last - last % N, first + head);
#pragma unroll 2
        for (unsigned at = first + head + first_pack * N; at < tail; at += team * N)
            body(Place<N>{0, at});
#pragma unroll 1
        for (unsigned i = member; i < head + last - tail; i += team)
            body(Place<1>{0, i < head ? first + i : tail + i - head});
    }
};

} // namespace thc::planes
