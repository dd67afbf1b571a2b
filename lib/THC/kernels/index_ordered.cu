/* Floating sums that repeat bit for bit: the indices are sorted, so that one thread forms each sum. Long runs of
 * one index are first summed in chunks. */
#include "THC/kernels/index_ordered.cuh"
#include "core/base/copy.h"
#include "core/ops/order.h"

namespace thc
{
namespace
{

constexpr int ORDERED_THREADS = 256, MIN_CHUNK = 64;

/* The operands of add_runs. The rank is how far a step is along the indexed dimension. */
enum { RUN_VALUES, RUN_KEYS, RUN_TABLE, RUN_RANK, RUN_OPERANDS };

struct Runs {
    const int64_t *keys, *order; /* the sorted indices, and where each stood */
    int64_t count, length, keys_stride, values_stride;
    bool negative;                /* of indices that wrap, which sign to take, since both name the same positions */
    int64_t chunk, chunks, inner; /* a line's whole chunks, and the steps from one of its values to the next */
};

/* The sum of `count` values, which are in sorted order from `order` on. */
template <typename T>
__device__ number_t<T> add_values(number_t<T> sum, const Runs &runs, const T *values, const int64_t *order,
                                  int64_t count)
{
#pragma unroll 8
    for (int64_t i = 0; i < count; i++)
        sum += number_t<T>(values[order[i * runs.keys_stride] * runs.values_stride]);
    return sum;
}

/* `sums` has the shape of the values, with a place for each chunk. Only those within one run are set. */
template <typename T>
__global__ void __launch_bounds__(ORDERED_THREADS) add_chunks(const __grid_constant__ Offsets<RUN_OPERANDS> offsets,
                                                              const Runs runs, const T *values, number_t<T> *sums)
{
    await_turn();
    const int64_t place = int64_t(blockIdx.x) * ORDERED_THREADS + threadIdx.x, row = place / runs.inner;
    const int64_t step =
        (row / runs.chunks * runs.length + row % runs.chunks * runs.chunk) * runs.inner + place % runs.inner;
    if (step >= runs.count)
        return;
    int64_t offset[RUN_OPERANDS];
    offsets.at(step, offset);
    const int64_t *keys = runs.keys + offset[RUN_KEYS];
    if (keys[0] == keys[(runs.chunk - 1) * runs.keys_stride])
        sums[place] = add_values(0, runs, values + offset[RUN_VALUES], runs.order + offset[RUN_KEYS], runs.chunk);
}

/* The thread at the start of a run of equal indices adds all its values or chunks, in their original order. */
template <typename T>
__global__ void __launch_bounds__(ORDERED_THREADS)
    add_runs(const __grid_constant__ Offsets<RUN_OPERANDS> offsets, const __grid_constant__ Offsets<1> places,
             const Runs runs, const T *values, const number_t<T> *sums, T *table,
             const __grid_constant__ IndexChecks checks)
{
    await_turn();
    const int64_t step = int64_t(blockIdx.x) * ORDERED_THREADS + threadIdx.x;
    if (checks.refuses() || step >= runs.count)
        return;
    int64_t offset[RUN_OPERANDS], place[1];
    offsets.at(step, offset);
    const int64_t *keys = runs.keys + offset[RUN_KEYS], *order = runs.order + offset[RUN_KEYS], key = *keys;
    if ((offset[RUN_RANK] > 0 && keys[-runs.keys_stride] == key) || (checks.range.wraps && (key < 0) != runs.negative))
        return;
    if (th_is_bad_index(checks.range, key))
        return checks.report_if_bad(key);

    /* Knowing the run's length, by galloping, lets its loads overlap. */
    int64_t last = 0;
    for (int64_t leap = 1; leap > 0;) {
        const bool inside =
            offset[RUN_RANK] + last + leap < runs.length && keys[(last + leap) * runs.keys_stride] == key;
        last += inside ? leap : 0;
        leap = inside ? leap * 2 : leap / 2;
    }
    places.at(th_position_of(checks.range, key), place);
    T *entry = table + offset[RUN_TABLE] + place[0];
    number_t<T> sum = *entry;
    int64_t done = 0;
    values += offset[RUN_VALUES];
    if (runs.chunks > 0 && last + 1 >= runs.chunk) {
        const int64_t rank = offset[RUN_RANK], first = (rank + runs.chunk - 1) / runs.chunk;
        const int64_t end = (rank + last + 1) / runs.chunk;
        sum = add_values(sum, runs, values, order, first * runs.chunk - rank);
        sums += step / runs.inner / runs.length * runs.chunks * runs.inner + step % runs.inner;
#pragma unroll 8
        for (int64_t chunk = first; chunk < end; chunk++)
            sum += sums[chunk * runs.inner];
        done = end * runs.chunk - rank;
    }
    sum = add_values(sum, runs, values, order + done * runs.keys_stride, last + 1 - done);
    *entry = sum;
}

/* Sorts each line of `index`. An expanded dimension is sorted once, and stays expanded in the results. */
THStatus sort_indices(th_call *call, const th_view &index, int dim, th_view &keys, th_view &order)
{
    th_view distinct = index;
    for (int d = 0; d < index.shape.rank; d++)
        if (d != dim && index.stride[d] == 0)
            distinct.shape.size[d] = 1;
    TH_TRY(th_scratch_view(call, &keys, TH_Long, &distinct.shape));
    TH_TRY(th_scratch_view(call, &order, TH_Long, &distinct.shape));
    TH_TRY(th_sort_view(call, &keys, &order, &distinct, dim, false));
    keys.shape = index.shape;
    for (int d = 0; d < index.shape.rank; d++)
        if (distinct.shape.size[d] == 1)
            keys.stride[d] = 0;
    return TH_OK;
}

} // namespace

THStatus add_in_order(th_call *call, const IndexPlan &plan)
{
    struct th_index problem = plan.problem;
    const int dim = problem.dim == TH_FLAT ? 0 : problem.dim;
    if (problem.dim == TH_FLAT) {
        const th_shape vector = {1, {plan.loop.count}};
        TH_TRY(th_make_shaped(call, &problem.values, &vector));
        TH_TRY(th_make_shaped(call, &problem.index, &vector));
    }
    th_view keys, order, values = problem.values, rank = values;
    TH_TRY(sort_indices(call, problem.index, dim, keys, order));
    Runs runs = {reinterpret_cast<const int64_t *>(keys.data),
                 reinterpret_cast<const int64_t *>(order.data),
                 plan.loop.count,
                 values.shape.size[dim],
                 keys.stride[dim],
                 values.stride[dim],
                 false,
                 MIN_CHUNK,
                 0,
                 1};
    while (runs.chunk * runs.chunk * 16 < runs.length)
        runs.chunk *= 2;
    runs.chunks = runs.length > 4 * MIN_CHUNK ? runs.length / runs.chunk : 0;
    for (int d = dim + 1; d < values.shape.rank; d++)
        runs.inner *= values.shape.size[d];

    values.stride[dim] = 0;
    for (int d = 0; d < rank.shape.rank; d++)
        rank.stride[d] = d == dim;
    const th_view origins = th_table_origins(&problem), *const views[] = {&values, &keys, &origins, &rank};
    th_loop loop;
    th_plan(&loop, views, RUN_OPERANDS, TH_ROW_MAJOR);

    return with_floating_type(values.type, [&](auto zero) {
        using T = decltype(zero);
        const auto *source = reinterpret_cast<const T *>(values.data);
        number_t<T> *sums = nullptr;
        if (const int64_t count = loop.count / runs.length * runs.chunks) {
            TH_TRY(th_scratch(call, count, sizeof *sums, &sums));
            TH_TRY(launch(call, add_chunks<T>, {unsigned(th_ceil_div(count, ORDERED_THREADS)), ORDERED_THREADS},
                          Offsets<RUN_OPERANDS>(loop), runs, source, sums));
        }
        for (int sign = 0; sign <= problem.range.wraps; sign++, runs.negative = true)
            TH_TRY(launch(call, add_runs<T>, {unsigned(th_ceil_div(loop.count, ORDERED_THREADS)), ORDERED_THREADS},
                          Offsets<RUN_OPERANDS>(loop), Offsets<1>(plan.places), runs, source, sums,
                          reinterpret_cast<T *>(origins.data), plan.checks));
        return TH_OK;
    });
}

} // namespace thc
