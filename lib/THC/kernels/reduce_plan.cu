#include <algorithm>

#include "THC/kernels/reduce_plan.cuh"
#include "THC/runtime/mailbox.h"

namespace thc
{
namespace
{

/* Enough blocks that the last to finish leave little of the device idle, in units of those that fit at once. */
constexpr int WAVES = 2;
/* A part is not worth a second launch for fewer batches than this on each thread. */
constexpr int BATCHES_PER_PART = 4;

/* The batches that each lane must have before the lanes double. Merging more lanes costs more, most of all across
 * warps. */
int batches_to_double(int lane_bits, bool by_rows)
{
    return lane_bits == 0 && by_rows ? 2 : lane_bits < 3 ? (by_rows ? 4 : 8) : lane_bits < WARP_BITS ? 8 : 16;
}

/* `group` neighbouring slices share each thread. */
int64_t blocks_of(const ReducePlan &plan, int group)
{
    return th_ceil_div(plan.slice_count / group, plan.lanes.slices());
}

void share_slices(ReducePlan &plan, const th_reduce &problem, int processors, int group)
{
    const int width = int(th_width(problem.slices.type[TH_SLICE]));
    const bool by_rows = group == 1 && (plan.slice_count == 1 || plan.stride < problem.slices.stride[0][TH_SLICE]);
    plan.packed = group == 1 && plan.stride == 1 && plan.length * width >= 16;
    const int64_t items = plan.packed ? plan.length * width / 16 : plan.length;
    const int batch = reduce_batch(width, plan.packed || group > 1);
    const auto blocks = [&] { return blocks_of(plan, group); };
    const auto inner_items = [&] { return th_ceil_div(items, 1 << plan.inner_bits); };
    const auto run_steps = [&] { return th_ceil_div(plan.run_count, 1 << (plan.lanes.bits - plan.inner_bits)); };
    const auto steps = [&] { return th_ceil_div(inner_items(), batch) * run_steps(); };

    /* More lanes make accesses along a row wider, and those across columns narrower. */
    const int column_bits = std::min(bits_for(problem.slices.size[0] / group), group > 1 ? 4 : WARP_BITS + 1);
    const int most_bits = by_rows ? FOLD_THREAD_BITS : FOLD_THREAD_BITS - column_bits;
    for (plan.lanes.bits = plan.inner_bits = 0; plan.lanes.bits < most_bits; plan.lanes.bits++) {
        /* Idle multiprocessors are worth even parts of batches, and room on busy ones is worth whole batches. */
        const bool has_room = 2 * blocks() <= REDUCE_BLOCKS * processors;
        const bool splits_batch = 2 * blocks() <= processors && 4 * inner_items() > batch;
        if (!splits_batch && steps() < (has_room ? 2 : batches_to_double(plan.lanes.bits, by_rows)))
            break;
        plan.inner_bits += inner_items() > batch || run_steps() == 1;
    }
    plan.lanes.arrange(by_rows);

    /* Once there is a second launch, it may as well put all multiprocessors to work. */
    int64_t parts = th_min(processors * REDUCE_BLOCKS * WAVES / blocks(), steps() / BATCHES_PER_PART);
    parts = parts > 1 ? th_max(parts, th_min(2 * processors / blocks(), steps())) : 1;
    plan.run_parts = int(th_min(parts, run_steps()));
    plan.inner_parts = int(parts / plan.run_parts);
}

bool has_columns(const ReducePlan &plan, const th_loop &slices)
{
    constexpr int FEWEST_COLUMNS = 8 * COLUMNS;
    bool are_aligned = is_aligned(plan.data[TH_SLICE], COLUMNS * th_width(slices.type[TH_SLICE])) &&
                       plan.stride % COLUMNS == 0 && slices.size[0] % COLUMNS == 0;
    for (int d = 1; d < slices.rank; d++)
        are_aligned &= slices.stride[d][TH_SLICE] % COLUMNS == 0;
    return are_aligned && plan.run_count == 1 && slices.stride[0][TH_SLICE] == 1 && slices.size[0] >= FEWEST_COLUMNS &&
           plan.slice_count <= INT32_MAX && plan.slice_count * plan.length >= int64_t(1) << 19;
}

/* Neighbouring threads of reduce_short should read the same few cache lines. */
bool has_short_slices(const ReducePlan &plan, const th_reduce &problem)
{
    constexpr int SHORT = 15, SHORT_BYTES = 48;
    const int64_t length = plan.length * plan.run_count, width = th_width(problem.slices.type[TH_SLICE]);
    if (plan.stride > problem.slices.stride[0][TH_SLICE])
        return length <= (plan.run_count > 1 ? 2 : 1) * SHORT || length * width <= SHORT_BYTES;
    return length <= SHORT && (plan.stride > 1 || plan.length * width <= SHORT_BYTES);
}

/* A scattered store costs more than a scattered load, so very short slices go in the order of their results. */
th_reduce in_order_of_traffic(const th_call *call, th_reduce problem)
{
    th_loop &slices = problem.slices;
    const int results = !!slices.data[TH_FIRST_RESULT] + !!slices.data[TH_SECOND_RESULT];
    const int result = slices.data[TH_FIRST_RESULT] ? TH_FIRST_RESULT : TH_SECOND_RESULT;
    const bool spills = slices.count > thc_properties(call)->l2CacheSize / 24; /* the cache cannot join the stores */
    if (problem.length * problem.runs.count > (spills ? 4 : 2) * results)
        return problem;
    int fastest = 0;
    for (int d = 1; d < slices.rank; d++)
        fastest = slices.stride[d][result] < slices.stride[fastest][result] ? d : fastest;
    for (int d = fastest; d > 0; d--)
        th_swap_loop_dims(&slices, d, d - 1);
    return problem;
}

THStatus launch_plan(th_call *call, void (*kernel)(ReducePlan), const ReducePlan &plan, int parts, int group)
{
    const int64_t blocks = blocks_of(plan, group), layers = th_ceil_div(blocks, INT32_MAX);
    return launch(call, kernel, {dim3(th_ceil_div(blocks, layers), parts, layers), FOLD_THREADS}, plan);
}

THStatus run(th_call *call, ReducePlan &plan, const th_reduce &problem, const ReduceKernels &kernels)
{
    const int processors = multiprocessors(call);
    const int group = kernels.for_columns && has_columns(plan, problem.slices) ? COLUMNS : 1;
    const int64_t short_blocks = th_ceil_div(plan.slice_count, FOLD_THREADS * SHORT_SLICES);
    if (group == 1 && has_short_slices(plan, problem) && short_blocks >= processors)
        return launch(call, kernels.for_short_slices, {unsigned(short_blocks), FOLD_THREADS}, plan);
    share_slices(plan, problem, processors, group);

    const int parts = plan.inner_parts * plan.run_parts;
    if (parts > 1)
        TH_TRY(th_scratch(call, parts * plan.slice_count, kernels.fold_bytes, &plan.partial));
    TH_TRY(launch_plan(call, group > 1 ? kernels.for_columns : kernels.general, plan, parts, group));
    if (parts == 1)
        return TH_OK;
    plan.merging = true;
    plan.lanes.bits = std::min(bits_for(th_ceil_div(parts, 4)), FOLD_THREAD_BITS);
    plan.lanes.arrange(false);
    return launch_plan(call, kernels.general, plan, 1, 1);
}

} // namespace

THStatus launch_reduction(th_call *call, const th_reduce &given, const ReduceKernels &kernels)
{
    const th_reduce problem = in_order_of_traffic(call, given);
    ReducePlan plan(problem);
    plan.statistic = problem.statistic;
    plan.slice_count = problem.slices.count;
    plan.run_count = problem.runs.count;
    plan.length = problem.length;
    plan.stride = problem.stride;
    plan.merging = false;
    plan.partial = nullptr;
    std::copy_n(problem.slices.data, TH_MAX_OPERANDS, plan.data);
    std::copy_n(problem.slices.type + TH_FIRST_RESULT, 2, plan.result_type);
    if (!problem.to_host)
        return run(call, plan, problem, kernels);

    const int count = plan.data[TH_SECOND_RESULT] ? 2 : 1;
    th_scalar *place = nullptr;
    TH_TRY(thc_expect_scalars(call, count, &place));
    for (int r = 0; r < count; r++)
        plan.data[TH_FIRST_RESULT + r] = reinterpret_cast<char *>(place + r);
    TH_TRY(run(call, plan, problem, kernels));
    return thc_receive_scalars(call, count, reinterpret_cast<th_scalar *>(problem.slices.data[TH_FIRST_RESULT]));
}

} // namespace thc
