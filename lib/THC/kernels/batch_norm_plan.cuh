/* How batch normalisation shares out its elements. Every thread stays with the same channels, so that it keeps their
 * sums or coefficients in registers. */
#pragma once

#include "THC/kernels/team.cuh"
#include "THC/kernels/words.cuh"
#include "core/ops/axis.h"

namespace thc::channels
{

constexpr int THREADS = 256, BATCH = 4;

/* The operands as [outer x groups x run] packs. If the plan is by channel, a group is a channel. Otherwise a run is one
 * pack, whose elements may be of different channels. A block takes `width` groups, and one of `parts` of their packs.
 */
struct Plan {
    th_axis axis;
    bool by_channel;
    int64_t groups, run;
    int width = 1, parts;
    /* Among a group's packs: from a part's first to the next part's, how far a part goes, and a thread's step. */
    int64_t advance, share, step;
    /* In memory: the first run, from a run to the next, and that step as a whole and within a run. */
    int64_t origin, pitch, offset_step, run_step;

    Plan(th_axis of, int pack, bool by_channel)
        : axis(of), by_channel(by_channel), run(by_channel ? of.inner / pack : 1)
    {
        groups = axis.length * axis.inner / pack / run;
    }

    int64_t packs() const { return axis.outer * run; }
    int64_t columns_of_blocks() const { return th_ceil_div(groups, width); }

    /* As narrow as leaves each thread that many packs, but of `least` groups if there are so many. */
    void set_width(int least, int most, int64_t per_thread)
    {
        if (!by_channel)
            width =
                min(most, THREADS / power_of_two_for(packs() / per_thread, THREADS / power_of_two_for(groups, least)));
    }

    /* Each part is one stretch of the packs, unless they go `backwards`: then the parts take turns, so that blocks
     * which run together read from the end of memory to its start. */
    void set_parts(int64_t wanted, int64_t per_thread, bool backwards)
    {
        const int64_t rows = THREADS / width;
        wanted = th_max(1, th_min(th_min(wanted, packs() / (rows * per_thread)), UINT16_MAX));
        const int64_t stretch = th_ceil_div(th_ceil_div(packs(), wanted), rows) * rows;
        parts = int(th_ceil_div(packs(), stretch));
        advance = backwards ? rows : stretch;
        share = backwards ? packs() : stretch;
        step = backwards ? rows * parts : rows;
        origin = backwards ? (axis.outer - 1) * groups * run : 0;
        pitch = backwards ? -groups * run : groups * run;
        run_step = step % run;
        offset_step = step / run * pitch + run_step;
    }

    __device__ int column() const { return threadIdx.x & (width - 1); }
    __device__ int64_t group(int64_t block) const { return block * width + column(); }

    /* Of element k in a group's packs of N. */
    template <int N>
    __device__ int64_t channel(int64_t group, int k) const
    {
        const int64_t column = group * N + k;
        return by_channel ? group : axis.inner == 1 ? column : column / axis.inner;
    }

    /* Calls visit(element, packs) for the thread's places in `part`, with several loads in flight. The packs of an
     * array that is NULL are zeros. */
    template <typename T, int N, int ARRAYS, typename Visit>
    __device__ void walk(int64_t group, int part, const void *const (&arrays)[ARRAYS], Visit visit) const
    {
        const int64_t first = part * advance + (threadIdx.x >> (__ffs(width) - 1));
        const int64_t row = !by_channel ? first : first < run ? 0 : first / run;
        int64_t left = th_min(part * advance + share, axis.outer * run) - first;
        int64_t place = first - row * run, next = origin + row * pitch + group * run + place;
        for (; left > 0; left -= BATCH * step) {
            int64_t element[BATCH];
            Words<T, N> packs[BATCH][ARRAYS] = {};
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                element[i] = next * N;
#pragma unroll
                for (int a = 0; a < ARRAYS; a++)
                    if (i * step < left && (a == 0 || arrays[a]))
                        packs[i][a] = Words<T, N>::load(static_cast<const T *>(arrays[a]) + element[i]);
                next += offset_step;
                place += run_step;
                if (place >= run) {
                    place -= run;
                    next += pitch - run;
                }
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (i * step < left)
                    visit(element[i], packs[i]);
        }
    }
};

} // namespace thc::channels
