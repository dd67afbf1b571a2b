/* The general index kernels. A thread takes a few items, and has all their loads in flight before it stores any. */
#include "THC/kernels/index_items.cuh"

namespace thc
{
namespace
{

constexpr int THREADS = 256, BATCH = 4, TILE = THREADS * BATCH;

/* A layout gives the operands' offsets at a step, and the offset of a position in the table. This one takes any plan.
 */
struct AnyLayout {
    using Step = int64_t;
    Step count;
    Offsets<TH_INDEX_OPERANDS> steps;
    Offsets<1> places;

    explicit AnyLayout(const IndexPlan &plan) : count(plan.loop.count), steps(plan.loop), places(plan.places) {}

    __device__ void at(Step step, int64_t (&offset)[TH_INDEX_OPERANDS]) const { steps.at(step, offset); }

    __device__ int64_t place(uint64_t position) const
    {
        int64_t offset[1];
        places.at(position, offset);
        return offset[0];
    }
};

/* Up to three dimensions with 32-bit steps and strides, at a third of the instructions. */
struct BoxLayout {
    static constexpr int RANK = 3;
    using Step = uint32_t;
    Step count;
    Divider size[RANK - 1];
    uint32_t stride[RANK][TH_INDEX_OPERANDS] = {}, place_stride;

    static bool fits(const IndexPlan &plan)
    {
        int64_t largest = th_max(plan.loop.count, th_max(plan.places.count, plan.places.stride[0][0]));
        for (int d = 0; d < plan.loop.rank; d++)
            for (int k = 0; k < TH_INDEX_OPERANDS; k++)
                largest = th_max(largest, plan.loop.stride[d][k]);
        return plan.loop.rank <= RANK && plan.places.rank == 1 && largest <= INT32_MAX;
    }

    explicit BoxLayout(const IndexPlan &plan) : count(plan.loop.count), place_stride(plan.places.stride[0][0])
    {
        for (int d = 0; d < RANK - 1; d++)
            size[d] = Divider(d < plan.loop.rank ? plan.loop.size[d] : 1);
        for (int d = 0; d < plan.loop.rank; d++)
            for (int k = 0; k < TH_INDEX_OPERANDS; k++)
                stride[d][k] = plan.loop.stride[d][k];
    }

    __device__ void at(Step step, int64_t (&offset)[TH_INDEX_OPERANDS]) const
    {
        const uint32_t row = size[0].quotient(step), z = size[1].quotient(row);
        const uint64_t x = step - row * size[0].divisor, y = row - z * size[1].divisor;
        for (int k = 0; k < TH_INDEX_OPERANDS; k++)
            offset[k] = x * stride[0][k] + y * stride[1][k] + uint64_t(z) * stride[2][k];
    }

    __device__ int64_t place(uint64_t position) const { return uint64_t(uint32_t(position)) * place_stride; }
};

/* One thread's items of a tile. */
template <th_index_action ACTION, typename Item, typename Layout>
struct Batch {
    Item item[BATCH];
    int64_t index[BATCH], offset[BATCH][TH_INDEX_OPERANDS];
    bool live[BATCH];

    __device__ Batch(const Layout &layout, const IndexOperands<Item> &operands, typename Layout::Step tile)
    {
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const auto step = tile * TILE + i * THREADS + threadIdx.x;
            live[i] = step < layout.count;
            layout.at(live[i] ? step : 0, offset[i]);
            index[i] = operands.index[offset[i][TH_INDEX]];
            item[i] = operands.fill;
            if (ACTION == TH_SCATTER_ADD || (ACTION == TH_SCATTER && operands.values))
                item[i] = operands.values[offset[i][TH_VALUES]];
        }
    }

    /* Calls visit(item, offset in the table) for each item whose index is good. */
    template <typename Visit>
    __device__ void for_each(const Layout &layout, const IndexChecks &checks, int64_t &suspect, Visit visit)
    {
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (th_is_bad_index(checks.range, index[i]))
                suspect = index[i];
            else if (live[i])
                visit(item[i], offset[i][TH_TABLE] + layout.place(th_position_of(checks.range, index[i])));
        }
    }
};

template <th_index_action ACTION, typename Item, typename Layout>
__global__ void __launch_bounds__(THREADS)
    move_items(const __grid_constant__ Layout layout, const IndexOperands<Item> operands,
               const __grid_constant__ IndexChecks checks)
{
    await_turn();
    Batch<ACTION, Item, Layout> batch(layout, operands, blockIdx.x);
    if (checks.refuses())
        return;
    if (ACTION == TH_SCATTER && operands.list.count > 1) {
        if (const unsigned overridden = operands.list.overridden(operands.index)) {
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                batch.live[i] &= !(overridden >> (batch.offset[i][TH_INDEX] / operands.list.stride) & 1);
        }
    }
    int64_t suspect = checks.good_index();
    batch.for_each(layout, checks, suspect, [&](Item &item, int64_t offset) {
        if constexpr (ACTION == TH_GATHER)
            item = operands.table[offset];
        else if constexpr (ACTION == TH_SCATTER)
            operands.table[offset] = item;
        else
            atomic_add(&operands.table[offset], item);
    });
    if constexpr (ACTION == TH_GATHER) {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (batch.live[i]) /* a bad index has left the fill, which is zero */
                operands.values[batch.offset[i][TH_VALUES]] = batch.item[i];
    }
    checks.report_if_bad(suspect);
}

template <th_index_action ACTION, typename Item>
THStatus launch_items(th_call *call, const IndexPlan &plan)
{
    const Grid grid = {unsigned(th_ceil_div(plan.loop.count, TILE)), THREADS};
    const auto operands = plan.operands<Item>();
    if (BoxLayout::fits(plan))
        return launch(call, move_items<ACTION, Item, BoxLayout>, grid, BoxLayout(plan), operands, plan.checks);
    return launch(call, move_items<ACTION, Item, AnyLayout>, grid, AnyLayout(plan), operands, plan.checks);
}

/* The type that shared memory sums T in. */
template <typename T>
using sum_t = std::conditional_t<!is_floating<T> && sizeof(T) < 4, uint32_t, number_t<T>>;

constexpr int COMBINING_BLOCKS_PER_MULTIPROCESSOR = 4;

/* Each block sums into its own image of a small table, `extent` items long, and then adds that to the table. An item's
 * lanes lie `extent` apart, so that neighbouring threads use neighbouring banks. */
template <typename T, int LANES>
__global__ void THC_LAUNCH_BOUNDS(THREADS, COMBINING_BLOCKS_PER_MULTIPROCESSOR)
    combine_items(const __grid_constant__ BoxLayout layout, const IndexOperands<Pack<T, LANES>> operands, int extent,
                  const __grid_constant__ IndexChecks checks)
{
    await_turn();
    extern __shared__ uint64_t image[];
    auto *sums = reinterpret_cast<sum_t<T> *>(image);
    if (checks.refuses())
        return;
    for (int i = threadIdx.x; i < extent * LANES; i += THREADS)
        sums[i] = 0;
    __syncthreads();

    int64_t suspect = checks.good_index();
    for (uint32_t tile = blockIdx.x; tile * TILE < layout.count; tile += gridDim.x) {
        Batch<TH_SCATTER_ADD, Pack<T, LANES>, BoxLayout> batch(layout, operands, tile);
        batch.for_each(layout, checks, suspect, [&](const Pack<T, LANES> &item, int64_t offset) {
            for (int lane = 0; lane < LANES; lane++)
                atomic_add(&sums[lane * extent + int(offset)], sum_t<T>(item.at[lane]));
        });
    }
    __syncthreads();

    for (int i = threadIdx.x; i < extent; i += THREADS) {
        Pack<T, LANES> item;
        bool touched = false; /* the gaps of a strided table never are */
        for (int lane = 0; lane < LANES; lane++) {
            item.at[lane] = T(sums[lane * extent + i]);
            touched |= sums[lane * extent + i] != 0;
        }
        if (touched)
            atomic_add(&operands.table[i], item);
    }
    checks.report_if_bad(suspect);
}

/* Combining pays if it keeps the device busy with blocks that each sum several values for every entry of the table. */
template <typename T, int LANES>
THStatus add_items(th_call *call, const IndexPlan &plan)
{
    constexpr int64_t MAX_IMAGE_BYTES = 48 << 10, VALUES_PER_ENTRY = 4;
    const int64_t extent = th_extent(&plan.problem.table) / LANES, bytes = extent * LANES * sizeof(sum_t<T>);
    const int64_t blocks = th_min(plan.loop.count / th_max(extent * VALUES_PER_ENTRY, TILE),
                                  multiprocessors(call) * COMBINING_BLOCKS_PER_MULTIPROCESSOR);
    if (bytes > MAX_IMAGE_BYTES || blocks < multiprocessors(call) / 4 + 1 || !BoxLayout::fits(plan))
        return launch_items<TH_SCATTER_ADD, Pack<T, LANES>>(call, plan);
    return launch(call, combine_items<T, LANES>, {unsigned(blocks), THREADS, size_t(bytes)}, BoxLayout(plan),
                  plan.operands<Pack<T, LANES>>(), int(extent), plan.checks);
}

/* The largest power of two, up to `most`, such that the loop's rows are aligned runs of that many elements. */
int widest_lanes(const IndexPlan &plan, int most)
{
    const th_loop &loop = plan.loop;
    if (loop.stride[0][TH_INDEX] != 0 || plan.places.rank > 1)
        return 1;
    uint64_t multiples = most | loop.size[0] | (plan.places.count > 1 ? plan.places.stride[0][0] : 0);
    for (const int k : {TH_VALUES, TH_TABLE}) {
        if (loop.stride[0][k] != 1)
            return 1;
        multiples |= reinterpret_cast<uintptr_t>(loop.data[k]) / th_width(loop.type[k]);
        for (int d = 1; d < loop.rank; d++)
            multiples |= loop.stride[d][k];
    }
    return int(multiples & -multiples);
}

void widen(IndexPlan &plan, int lanes)
{
    plan.lanes = lanes;
    plan.loop.count /= lanes;
    plan.loop.size[0] /= lanes;
    plan.places.stride[0][0] /= lanes;
    for (int d = 1; d < plan.loop.rank; d++)
        for (const int k : {TH_VALUES, TH_TABLE})
            plan.loop.stride[d][k] /= lanes;
}

template <typename Item>
THStatus copy_items(th_call *call, const IndexPlan &plan)
{
    return plan.problem.action == TH_GATHER ? launch_items<TH_GATHER, Item>(call, plan)
                                            : launch_items<TH_SCATTER, Item>(call, plan);
}

} // namespace

THStatus index_items(th_call *call, IndexPlan &plan)
{
    const th_type type = plan.problem.table.type;
    if (plan.problem.action == TH_SCATTER_ADD) {
        return with_atomic_type(type, [&](auto zero) {
            using T = decltype(zero);
            if (widest_lanes(plan, atomic_lanes<T>) < atomic_lanes<T>)
                return add_items<T, 1>(call, plan);
            widen(plan, atomic_lanes<T>);
            return add_items<T, atomic_lanes<T>>(call, plan);
        });
    }

    widen(plan, widest_lanes(plan, int(sizeof(uint4) / th_width(type))));
    switch (plan.lanes * th_width(type)) {
    case 1:
        return copy_items<uint8_t>(call, plan);
    case 2:
        return copy_items<uint16_t>(call, plan);
    case 4:
        return copy_items<uint32_t>(call, plan);
    case 8:
        return copy_items<uint64_t>(call, plan);
    default:
        return copy_items<uint4>(call, plan);
    }
}

} // namespace thc
