/* The general index kernels. A thread takes a few items, and has all their loads in flight before it stores any. */
#include "THC/kernels/index_items.cuh"

#include "THC/kernels/convert.cuh"

namespace thc
{
namespace
{

constexpr int THREADS = 256;

/* A layout gives the operands' offsets at some steps, and the offset of a position in the table. This one takes any
 * plan. */
struct AnyLayout {
    using Offset = int64_t;
    Offset count;
    Offsets<TH_INDEX_OPERANDS> steps;
    Offsets<1> places;

    explicit AnyLayout(const IndexPlan &plan) : count(plan.loop.count), steps(plan.loop), places(plan.places) {}

    template <int N>
    __device__ void at(Offset (&step)[N], Offset (&offset)[N][TH_INDEX_OPERANDS]) const
    {
        for (int i = 0; i < N; i++)
            steps.at(step[i], offset[i]);
    }

    __device__ Offset place(uint64_t position) const
    {
        int64_t offset[1];
        places.at(position, offset);
        return offset[0];
    }
};

/* With 32-bit steps and offsets, at a fraction of the instructions and registers. */
struct SmallLayout {
    using Offset = uint32_t;
    Offset count, step[TH_INDEX_OPERANDS], place_stride;
    int outer_rank;
    struct {
        Divider size;
        Offset jump[TH_INDEX_OPERANDS]; /* what an offset gains, beside its step, each time that the dimension ends */
    } dim[TH_MAX_RANK - 1];

    static bool fits(const IndexPlan &plan)
    {
        const struct th_index &p = plan.problem;
        const int64_t extent = th_max(th_extent(&p.table), th_max(th_extent(&p.values), th_extent(&p.index)));
        return plan.places.rank == 1 && plan.loop.count <= INT32_MAX && extent <= UINT32_MAX;
    }

    explicit SmallLayout(const IndexPlan &plan)
        : count(plan.loop.count), place_stride(plan.places.stride[0][0]), outer_rank(plan.loop.rank - 1)
    {
        const th_loop &loop = plan.loop;
        for (int k = 0; k < TH_INDEX_OPERANDS; k++)
            step[k] = loop.stride[0][k];
        for (int d = 0; d < outer_rank; d++) {
            dim[d].size = Divider(loop.size[d]);
            for (int k = 0; k < TH_INDEX_OPERANDS; k++)
                dim[d].jump[k] = loop.stride[d + 1][k] - loop.size[d] * loop.stride[d][k];
        }
    }

    template <int N>
    __device__ void at(Offset (&rest)[N], Offset (&offset)[N][TH_INDEX_OPERANDS]) const
    {
        for (int i = 0; i < N; i++)
            for (int k = 0; k < TH_INDEX_OPERANDS; k++)
                offset[i][k] = rest[i] * step[k];
#pragma unroll 1
        for (int d = 0; d < outer_rank; d++) {
            for (int i = 0; i < N; i++) {
                rest[i] = dim[d].size.quotient(rest[i]);
                for (int k = 0; k < TH_INDEX_OPERANDS; k++)
                    offset[i][k] += rest[i] * dim[d].jump[k];
            }
        }
    }

    __device__ Offset place(uint64_t position) const
    {
        return Offset(position) * place_stride;
    }
};

/* What is read or written once should not push the table out of the cache. */
template <typename T>
__device__ T load(const T *from, bool once)
{
    if constexpr (std::is_integral_v<T>)
        return once ? __ldcs(from) : *from;
    else if constexpr (sizeof(T) <= 8)
        return from_bits<T>(load(reinterpret_cast<const unsigned_t<T> *>(from), once));
    else
        return *from;
}

template <typename T>
__device__ void store(T *to, T value, bool once)
{
    if (once)
        __stcs(to, value);
    else
        *to = value;
}

/* One thread's N items of a tile. */
template <th_index_action ACTION, typename Item, typename Layout, int N>
struct Batch {
    using Offset = typename Layout::Offset;
    Item item[N];
    int64_t index[N];
    Offset offset[N][TH_INDEX_OPERANDS];
    bool live[N];

    __device__ Batch(const Layout &layout, Offset tile)
    {
        Offset step[N];
#pragma unroll
        for (int i = 0; i < N; i++) {
            step[i] = (tile * N + i) * blockDim.x + threadIdx.x;
            live[i] = step[i] < layout.count;
            step[i] = live[i] ? step[i] : 0;
        }
        layout.at(step, offset);
    }

    __device__ void read(const IndexOperands<Item> &operands)
    {
#pragma unroll
        for (int i = 0; i < N; i++) {
            index[i] = load(&operands.index[offset[i][TH_INDEX]], operands.streams);
            item[i] = operands.fill;
            if (ACTION == TH_SCATTER_ADD || (ACTION == TH_SCATTER && operands.values))
                item[i] = load(&operands.values[offset[i][TH_VALUES]], operands.streams);
        }
    }

    /* Calls visit(item, offset in the table) for each item whose index is good. */
    template <typename Visit>
    __device__ void for_each(const Layout &layout, const IndexChecks &checks, int64_t &suspect, Visit visit)
    {
#pragma unroll
        for (int i = 0; i < N; i++) {
            if (th_is_bad_index(checks.range, index[i]))
                suspect = index[i];
            else if (live[i])
                visit(item[i], offset[i][TH_TABLE] + layout.place(th_position_of(checks.range, index[i])));
        }
    }
};

template <typename T, int LANES>
__device__ void add_to_table(const IndexOperands<Pack<T, LANES>> &operands, Pack<T, LANES> *entry, Pack<T, LANES> item)
{
    if constexpr (is_narrow<T> && LANES == 1)
        atomic_add_within(entry->at, item.at[0], operands.table->at, operands.solid_end->at);
    else
        atomic_add(entry, item);
}

template <th_index_action ACTION, typename Item, typename Layout, int N>
__global__ void __launch_bounds__(THREADS)
    move_items(const __grid_constant__ Layout layout, const IndexOperands<Item> operands,
               const __grid_constant__ IndexChecks checks)
{
    Batch<ACTION, Item, Layout, N> batch(layout, blockIdx.x);
    await_turn();
    batch.read(operands);
    if (checks.refuses())
        return;
    if (ACTION == TH_SCATTER && operands.list.count > 1) {
        if (const unsigned overridden = operands.list.overridden(operands.index)) {
#pragma unroll
            for (int i = 0; i < N; i++)
                batch.live[i] &=
                    !(overridden >> (batch.offset[i][TH_INDEX] / typename Layout::Offset(operands.list.stride)) & 1);
        }
    }
    int64_t suspect = checks.good_index();
    batch.for_each(layout, checks, suspect, [&](Item &item, auto offset) {
        if constexpr (ACTION == TH_GATHER)
            item = operands.table[offset];
        else if constexpr (ACTION == TH_SCATTER)
            operands.table[offset] = item;
        else
            add_to_table(operands, &operands.table[offset], item);
    });
    if constexpr (ACTION == TH_GATHER) {
#pragma unroll
        for (int i = 0; i < N; i++)
            if (batch.live[i]) /* a bad index has left the fill, which is zero */
                store(&operands.values[batch.offset[i][TH_VALUES]], batch.item[i], operands.streams);
    }
    checks.report_if_bad(suspect);
}

constexpr int BATCH = 4, TILE = THREADS * BATCH;

template <th_index_action ACTION, typename Item, typename Layout, int N>
THStatus launch_batches(th_call *call, const IndexPlan &plan)
{
    const int threads = N > BATCH ? TILE / N : THREADS;
    return launch(call, move_items<ACTION, Item, Layout, N>,
                  {unsigned(th_ceil_div(plan.loop.count, threads * N)), unsigned(threads)}, Layout(plan),
                  plan.operands<Item>(), plan.checks);
}

/* A gather waits for memory twice, so it needs more of the smaller items on their way. */
template <th_index_action ACTION, typename Item>
THStatus launch_items(th_call *call, const IndexPlan &plan)
{
    if (!SmallLayout::fits(plan))
        return launch_batches<ACTION, Item, AnyLayout, 2>(call, plan);
    if constexpr (ACTION == TH_GATHER && sizeof(Item) <= 4)
        if (plan.loop.count > int64_t(multiprocessors(call)) * 8 * TILE)
            return launch_batches<ACTION, Item, SmallLayout, 2 * BATCH>(call, plan);
    return launch_batches<ACTION, Item, SmallLayout, BATCH>(call, plan);
}

/* The type that shared memory sums T in. */
template <typename T>
using sum_t = std::conditional_t<!is_floating<T> && sizeof(T) < 4, uint32_t, number_t<T>>;

constexpr int COMBINING_BLOCKS_PER_MULTIPROCESSOR = 4;

/* Each block sums into its own image of a small table, `extent` items long, and then adds that to the table. An item's
 * lanes lie `extent` apart, so that neighbouring threads use neighbouring banks. */
template <typename T, int LANES>
__global__ void THC_LAUNCH_BOUNDS(THREADS, COMBINING_BLOCKS_PER_MULTIPROCESSOR)
    combine_items(const __grid_constant__ SmallLayout layout, const IndexOperands<Pack<T, LANES>> operands, int extent,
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
        Batch<TH_SCATTER_ADD, Pack<T, LANES>, SmallLayout, BATCH> batch(layout, tile);
        batch.read(operands);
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
            add_to_table(operands, &operands.table[i], item);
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
    if (bytes > MAX_IMAGE_BYTES || blocks < multiprocessors(call) / 4 + 1 || !SmallLayout::fits(plan))
        return launch_items<TH_SCATTER_ADD, Pack<T, LANES>>(call, plan);
    return launch(call, combine_items<T, LANES>, {unsigned(blocks), THREADS, size_t(bytes)}, SmallLayout(plan),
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
