/* What the kernels of the index primitive share. */
#pragma once

#include "THC/kernels/atomics.cuh"
#include "core/ops/index.h"

namespace thc
{

/* The index checks of one launch. A kernel skips bad indices, keeps one of them, and reports it at its end. */
struct IndexChecks {
    th_index_range range;
    thc_fault_sink sink;
    /* Indices that every block checks before it writes. There are none unless the op is all or nothing. */
    struct {
        const int64_t *data;
        int64_t stride;
        int count;
    } guard;

    __device__ int64_t good_index() const { return range.base; }

    __device__ void report_if_bad(int64_t index) const
    {
        if (th_is_bad_index(range, index))
            report_bad_index(sink, index, th_lowest_index(range), th_highest_index(range));
    }

    /* The whole block must ask. */
    __device__ bool refuses() const
    {
        if (guard.count == 0)
            return false;
        int64_t suspect = good_index();
#pragma unroll 4
        for (int i = threadIdx.x; i < guard.count; i += blockDim.x) {
            const int64_t index = guard.data[i * guard.stride];
            suspect = th_is_bad_index(range, index) ? index : suspect;
        }
        if (blockIdx.x == 0)
            report_if_bad(suspect);
        return __syncthreads_or(th_is_bad_index(range, suspect));
    }
};

/* The indices of an indexCopy that has few, among which the last repeat must win. Any other op's has a count of 0. */
struct ShortList {
    int count;
    int64_t stride;

    explicit ShortList(const struct th_index &p) : count(0), stride(0)
    {
        if (p.action == TH_SCATTER && p.all_or_nothing && p.values.data && p.index.shape.size[p.dim] <= WARP) {
            stride = p.index.stride[p.dim];
            count = stride > 0 ? int(p.index.shape.size[p.dim]) : 0;
        }
    }

    /* A bit for each index that a later one repeats. The whole warp must ask. */
    __device__ unsigned overridden(const int64_t *indices) const
    {
        const int lane = threadIdx.x % WARP;
        const unsigned equals = __match_any_sync(ALL_LANES, lane < count ? indices[lane * stride] : INT64_MIN);
        return __ballot_sync(ALL_LANES, lane < count && equals >> lane > 1);
    }
};

/* An Item is an element, or a run of elements that share an index. */
template <typename Item>
struct IndexOperands {
    Item *values; /* NULL for a fill */
    const int64_t *index;
    Item *table;
    Item fill;
    ShortList list;
    Item *solid_end; /* of a table without gaps; else its start */
    bool streams;    /* the indices and values are used once, and would fill the cache */
};

/* A problem with its loops, whose steps and strides count items of `lanes` elements. */
struct IndexPlan {
    const struct th_index &problem;
    IndexChecks checks;
    th_loop loop, places;
    int lanes = 1;
    bool streams = false;

    explicit IndexPlan(const struct th_index &source) : problem(source) {}

    template <typename Item>
    IndexOperands<Item> operands() const
    {
        IndexOperands<Item> result = {reinterpret_cast<Item *>(loop.data[TH_VALUES]),
                                      reinterpret_cast<const int64_t *>(loop.data[TH_INDEX]),
                                      reinterpret_cast<Item *>(loop.data[TH_TABLE]),
                                      {},
                                      ShortList(problem),
                                      nullptr,
                                      streams};
        const th_view &table = problem.table;
        const th_type type = table.type;
        const bool solid = th_extent(&table) == th_count(&table.shape) && !th_may_overlap_itself(&table);
        result.solid_end = result.table + (solid ? th_extent(&table) / lanes : 0);
        for (int lane = 0; lane < lanes && !result.values; lane++)
            th_store(type, reinterpret_cast<char *>(&result.fill) + lane * th_width(type), problem.fill);
        return result;
    }
};

} // namespace thc
