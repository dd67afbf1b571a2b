/* How a reduction is shared among threads and blocks. */
#pragma once

#include "THC/kernels/fold.cuh"

namespace thc
{

constexpr int REDUCE_BLOCKS = 4; /* on each multiprocessor */
constexpr int SHORT_SLICES = 4;  /* for each thread of reduce_short */
constexpr int COLUMNS = 8;       /* for each thread of reduce_columns */
constexpr int PACKS_IN_BATCH = 4;

/* How many loads a thread has in flight: of 16-byte packs, or of single elements. */
__host__ __device__ constexpr int reduce_batch(int width, bool packed)
{
    return packed ? PACKS_IN_BATCH : width < 8 ? 16 : 8;
}

struct ReducePlan {
    Lanes lanes;
    /* The low `inner_bits` of a lane choose a place within a run, and the rest choose the run. Parts are likewise
     * `inner_parts` times `run_parts`. */
    int inner_bits;
    int inner_parts, run_parts;
    bool packed, merging;
    th_type result_type[2];
    int64_t slice_count, run_count, length, stride;
    char *data[TH_MAX_OPERANDS];
    void *partial; /* a state for each part of each slice, if there are parts */
    th_statistic statistic;
    Offsets<TH_MAX_OPERANDS> slices;
    Offsets<1> runs;

    explicit ReducePlan(const th_reduce &problem) : slices(problem.slices), runs(problem.runs) {}
};

struct ReduceKernels {
    void (*general)(ReducePlan), (*for_short_slices)(ReducePlan);
    void (*for_columns)(ReducePlan); /* may be NULL */
    size_t fold_bytes;
};

THStatus launch_reduction(th_call *call, const th_reduce &problem, const ReduceKernels &kernels);

} // namespace thc
