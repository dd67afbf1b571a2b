/* Scans in a single pass, for any layout.
 *
 * A block brings a tile of some slices into shared memory, where each lane takes a stretch of neighbouring elements.
 * If there are slices enough, a block goes on through all their tiles. If not, every tile has a block, and blocks pass
 * their totals through a tree whose radix is the number of lanes. The tree fixes the order of every operation, so
 * results repeat bit for bit, and no block waits on a long chain of others. */
#include <algorithm>
#include <cuda_pipeline_primitives.h>

#include "THC/kernels/fold.cuh"
#include "core/base/copy.h"
#include "core/ops/scan.h"

namespace thc
{
namespace
{

/* Slices up to these lengths go to scan_short. */
constexpr int SHORT_COLUMN = 8, SHORT_ROW = 3;
/* A tree up to this size is worth having just to even out the last wave of blocks. */
constexpr size_t SMALL_TREE_BYTES = 4 << 20;
constexpr int SHORTEST_STRETCH = 5;
constexpr int SCAN_BLOCKS = 5; /* on each multiprocessor, as shared memory allows */

/* A stretch is odd, which keeps the lanes on different banks. */
__host__ __device__ constexpr int longest_stretch(int width)
{
    return width < 8 ? 33 : 17;
}

struct ScanPlan {
    Lanes lanes;
    int stretch;
    int team_bits;   /* 2^team_bits neighbouring lanes move their stretches together, so that accesses coalesce */
    uint32_t groups; /* of slices, one for each block */
    int64_t slice_count, length, tiles, in_stride, out_stride;
    int64_t ahead; /* how much further along its slices a block prefetches into L2; 0 for not at all */
    void *in, *out;
    void *tree;             /* zeroed; NULL if a block takes all the tiles of its slices */
    uint32_t *blocks_begun; /* zeroed; it numbers the blocks if there is a tree */
    Offsets<2> slices;

    explicit ScanPlan(const th_loop &loop) : slices(loop) {}
};

template <typename Fold>
__device__ Fold identity()
{
    Fold fold = {};
    if constexpr (Fold::id == TH_FOLD_logsumexp)
        fold.start(-INFINITY);
    else
        fold.start(0);
    return fold;
}

/* Takes in an element, and gives the running value. */
template <typename Fold, typename T>
__device__ T advance(Fold &fold, T element)
{
    using number = number_t<T>;
    fold.step(number(element), 0, 0, 0);
    if constexpr (Fold::id == TH_FOLD_logsumexp)
        return T(fold.a + LOG(fold.b));
    else
        return T(number(fold.a));
}

/* A fold in the tree. Each word carries a mark that it has been written, so no fence is needed. */
template <typename Fold, typename T>
struct Node {
    /* One value that is wider than the elements has a bit to spare. Any other fold takes a word for each 32 bits. */
    static constexpr int words = Fold::has_two_values ? 4 : sizeof(T) == 8 ? 2 : 1;
    static constexpr uint64_t MARK = words == 1 && is_floating<T> ? 1 : uint64_t(1) << 63;
    using Piece = std::conditional_t<words == 1, uint64_t, uint32_t>;
    volatile uint64_t word[words];

    __device__ void publish(const Fold &fold)
    {
        Piece pieces[words];
        memcpy(pieces, &fold, sizeof pieces);
        for (int k = 0; k < words; k++)
            word[k] = pieces[k] | MARK;
    }

    __device__ Fold await() const
    {
        Piece pieces[words];
        for (uint64_t marks = 0; !marks;) {
            marks = MARK;
            for (int k = 0; k < words; k++) {
                const uint64_t bits = word[k];
                pieces[k] = Piece(bits & ~MARK);
                marks &= bits;
            }
        }
        Fold fold = {};
        memcpy(&fold, pieces, sizeof pieces);
        return fold;
    }
};

/* Returns the total of a slice's lanes, and leaves in `fold` that of the lanes before this one. */
template <typename Fold>
__device__ Fold scan_lanes(const Lanes &lanes, Fold &fold)
{
    __shared__ Fold shared[FOLD_THREADS];
    const int gap = 1 << lanes.shift, span = gap << lanes.bits, place = threadIdx.x & (min(span, WARP) - 1);
    Fold through = fold;
#pragma unroll 1
    for (int distance = gap; distance < min(span, WARP); distance *= 2) {
        const Fold other = shuffled(through, threadIdx.x - distance);
        if (place >= distance)
            through.merge(other);
    }
    fold = shuffled(through, threadIdx.x - gap);
    if (place < gap)
        fold = identity<Fold>();
    if (span <= WARP)
        return shuffled(through, threadIdx.x | (span - 1));

    shared[threadIdx.x] = through;
    __syncthreads();
    const int step = max(gap, WARP), own = threadIdx.x | ((WARP - 1) & -gap), first = own & ~(span - step);
    Fold total = identity<Fold>();
#pragma unroll 1
    for (int other = first; other < first + span; other += step) {
        if (other == own)
            fold.merge(total);
        total.merge(shared[other]);
    }
    __syncthreads();
    return total;
}

/* Publishes a tile's total, and returns that of all the tiles before it. Level 0 of the tree has a node for each tile;
 * the last tile under a higher node publishes that too. See block_number for why those awaited will come. */
template <typename T, typename Fold>
__device__ Fold look_back(const ScanPlan &plan, int64_t slice, int64_t tile, const Fold &own)
{
    const int lane = plan.lanes.lane(), last = plan.lanes.count() - 1;
    const bool active = slice < plan.slice_count;
    const int64_t pitch = plan.slice_count;
    auto *level = static_cast<Node<Fold, T> *>(plan.tree) + slice;
    Fold gathered = identity<Fold>(), subtree = own;
    bool closes = true;
#pragma unroll 1
    for (int64_t nodes = plan.tiles; nodes > 0;
         level += nodes * pitch, nodes >>= plan.lanes.bits, tile >>= plan.lanes.bits) {
        if (closes && active && lane == 0)
            level[tile * pitch].publish(subtree);
        const int digit = tile & last;
        if (active && lane < digit)
            gathered.merge(level[(tile - digit + lane) * pitch].await());
        closes = closes && digit == last;
        if (closes) {
            Fold copy = gathered;
            subtree = scan_lanes(plan.lanes, copy);
            subtree.merge(own);
        }
    }
    return scan_lanes(plan.lanes, gathered);
}

/* A team's neighbouring stretches, in shared memory. */
template <typename T>
struct Chunk {
    T *staged;
    int capacity, member, team_bits;

    /* Calls move(staged, stored) for this member's share of the first `count` elements, in 16-byte packs if it can. */
    template <typename Move>
    __device__ void for_each(T *stored, int64_t stride, int64_t count, Move move) const
    {
        const int end = int(th_max(0, th_min(capacity, count)));
        int first = member;
        if (team_bits == WARP_BITS && stride == 1 && is_aligned(stored, 16)) {
            const int packs = end / Pack<T>::size;
#pragma unroll 3
            for (int p = member; p < packs; p += WARP)
                move(reinterpret_cast<uint4 *>(staged) + p, reinterpret_cast<uint4 *>(stored) + p);
            first += packs * Pack<T>::size;
        }
        const int moves = (end - first + (1 << team_bits) - 1) >> team_bits;
        stored += first * stride;
#pragma unroll 11
        for (int k = 0; k < moves; k++, stored += stride << team_bits)
            move(staged + first + (k << team_bits), stored);
    }
};

struct Fetch {
    template <typename Item>
    __device__ void operator()(Item *staged, const Item *stored) const
    {
        if constexpr (sizeof(Item) >= 4)
            __pipeline_memcpy_async(staged, stored, sizeof(Item));
        else
            *staged = *stored;
    }
};

/* CUDA may start blocks in any order. Those that wait for earlier tiles take theirs in turn, so that none waits for one
 * that has not begun. */
__device__ uint32_t block_number(const ScanPlan &plan)
{
    __shared__ uint32_t number;
    if (!plan.tree)
        return blockIdx.x;
    if (threadIdx.x == 0)
        number = atomicAdd(plan.blocks_begun, 1U);
    __syncthreads();
    return number;
}

template <typename Fold, typename T>
__global__ void THC_LAUNCH_BOUNDS(FOLD_THREADS, SCAN_BLOCKS) scan(const __grid_constant__ ScanPlan plan)
{
    await_turn();
    using number = number_t<T>;
    alignas(16) __shared__ T staged[FOLD_THREADS * longest_stretch(sizeof(T))];
    const int lane = plan.lanes.lane(), member = lane & ((1 << plan.team_bits) - 1);
    const uint32_t block = block_number(plan), first_tile = block / plan.groups;
    const int64_t slice = int64_t(block - first_tile * plan.groups) * plan.lanes.slices() + plan.lanes.slice();
    const int64_t length = slice < plan.slice_count ? plan.length : 0;
    int64_t offset[2];
    plan.slices.at(th_min(slice, plan.slice_count - 1), offset);
    T *const stretch = staged + threadIdx.x * plan.stretch;
    const Chunk<T> chunk = {stretch - member * plan.stretch, plan.stretch << plan.team_bits, member, plan.team_bits};

    Fold carry = identity<Fold>();
#pragma unroll 1
    for (int64_t tile = first_tile; tile < (plan.tree ? first_tile + 1 : plan.tiles); tile++) {
        const int64_t start = ((tile << plan.lanes.bits) + lane) * plan.stretch;
        const int64_t first = start - member * plan.stretch;
        const int count = int(th_max(0, th_min(plan.stretch, length - start)));
        T *in = static_cast<T *>(plan.in) + offset[0] + first * plan.in_stride;
        chunk.for_each(in, plan.in_stride, length - first, Fetch());
        __pipeline_commit();
        if (plan.ahead)
            chunk.for_each(in + plan.ahead * plan.in_stride, plan.in_stride, length - first - plan.ahead,
                           [](void *, void *stored) { asm volatile("prefetch.global.L2 [%0];" ::"l"(stored)); });
        __pipeline_wait_prior(0);
        __syncwarp();

        Fold fold = identity<Fold>();
#pragma unroll 4
        for (int k = 0; k < count; k++)
            fold.step(number(stretch[k]), 0, 0, 0);
        const Fold total = scan_lanes(plan.lanes, fold);
        if (plan.tree)
            carry = look_back<T>(plan, slice, tile, total);
        fold.merge(carry);
        carry.merge(total);
#pragma unroll 4
        for (int k = 0; k < count; k++)
            stretch[k] = advance(fold, stretch[k]);
        __syncwarp();

        /* Streaming stores leave L2 to what has been prefetched. */
        chunk.for_each(static_cast<T *>(plan.out) + offset[1] + first * plan.out_stride, plan.out_stride,
                       length - first, [](auto *from, auto *to) { __stcs(to, *from); });
        __syncwarp();
    }
}

/* A thread for each slice. */
template <typename Fold, typename T>
__global__ void __launch_bounds__(FOLD_THREADS) scan_short(const __grid_constant__ ScanPlan plan)
{
    const int64_t slice = int64_t(blockIdx.x) * FOLD_THREADS + threadIdx.x;
    int64_t offset[2];
    plan.slices.at(th_min(slice, plan.slice_count - 1), offset);
    await_turn();
    if (slice >= plan.slice_count)
        return;
    const T *in = static_cast<const T *>(plan.in) + offset[0];
    T *out = static_cast<T *>(plan.out) + offset[1];
    T elements[SHORT_COLUMN];
#pragma unroll
    for (int k = 0; k < SHORT_COLUMN; k++, in += plan.in_stride)
        elements[k] = k < int(plan.length) ? *in : T();
    Fold fold = identity<Fold>();
#pragma unroll
    for (int k = 0; k < SHORT_COLUMN && k < int(plan.length); k++, out += plan.out_stride)
        *out = advance(fold, elements[k]);
}

/* Unlike a memset, it starts while the kernel before it runs, and lets the next one do so. */
__global__ void __launch_bounds__(FOLD_THREADS) clear_words(uint64_t *words, int64_t count)
{
    await_turn();
    if (const int64_t i = int64_t(blockIdx.x) * FOLD_THREADS + threadIdx.x; i < count)
        words[i] = 0;
}

/* No lane takes more than `longest` elements of a tile, rounded up to an odd number. */
void cut_tiles(ScanPlan &plan, int longest)
{
    const int64_t per_lane = th_ceil_div(plan.length, plan.lanes.count());
    plan.stretch = int(th_ceil_div(per_lane, th_ceil_div(per_lane, longest))) | 1;
    plan.tiles = th_ceil_div(per_lane, plan.stretch);
}

void share_slices(ScanPlan &plan, const th_loop &slices, int longest)
{
    const bool by_rows = plan.slice_count == 1 || plan.in_stride < slices.stride[0][0];
    const int most_bits = FOLD_THREAD_BITS - (by_rows ? 0 : std::min(bits_for(slices.size[0]), WARP_BITS));
    /* Even a short row has a few lanes, to fill the sectors that they move. */
    const int least_bits = by_rows ? std::min(bits_for(plan.length / 4), 3) : 0;
    plan.lanes.bits = std::clamp(bits_for(th_ceil_div(plan.length, longest)), least_bits, most_bits);
    plan.lanes.arrange(by_rows);
    plan.team_bits = plan.lanes.shift ? 0 : std::min(plan.lanes.bits, WARP_BITS);
    cut_tiles(plan, longest);
    plan.groups = uint32_t(th_ceil_div(plan.slice_count, plan.lanes.slices()));
}

int64_t tree_nodes(const ScanPlan &plan)
{
    int64_t count = 0;
    for (int64_t nodes = plan.tiles; nodes > 0; nodes >>= plan.lanes.bits)
        count += nodes * plan.slice_count;
    return count;
}

/* Not if there are slices enough for each block to take all the tiles of its own. */
bool needs_tree(const th_call *call, const ScanPlan &plan, size_t node_bytes)
{
    return plan.tiles > 2 && plan.groups < (tree_nodes(plan) * node_bytes <= SMALL_TREE_BYTES ? 4 * SCAN_BLOCKS : 1.5) *
                                               multiprocessors(call);
}

THStatus launch_scan(th_call *call, const th_scan &problem, void (*kernel)(ScanPlan), void (*short_kernel)(ScanPlan),
                     size_t node_bytes)
{
    th_loop slices;
    const th_view *views[] = {problem.input, problem.output};
    th_plan_slices(&slices, views, 2, problem.dim, TH_MEMORY_ORDER);
    ScanPlan plan(slices);
    plan.slice_count = slices.count;
    plan.length = problem.input->shape.size[problem.dim];
    plan.in = problem.input->data;
    plan.out = problem.output->data;
    plan.in_stride = problem.input->stride[problem.dim];
    plan.out_stride = problem.output->stride[problem.dim];
    plan.tree = nullptr;
    plan.blocks_begun = nullptr;
    plan.ahead = 0;
    if (plan.length <= (plan.in_stride < slices.stride[0][0] ? SHORT_ROW : SHORT_COLUMN))
        return launch(call, short_kernel, {unsigned(th_ceil_div(plan.slice_count, FOLD_THREADS)), FOLD_THREADS}, plan);

    /* Few elements are spread over more threads, unless that alone would call for a tree. */
    const int longest = longest_stretch(int(th_width(slices.type[0])));
    const int64_t threads = int64_t(multiprocessors(call)) * FOLD_THREADS + 1;
    const int spread = int(std::clamp<int64_t>(plan.slice_count * plan.length / threads, SHORTEST_STRETCH, longest));
    share_slices(plan, slices, longest);
    const bool has_tree = needs_tree(call, plan, node_bytes);
    share_slices(plan, slices, spread);
    if (!has_tree) {
        cut_tiles(plan, longest);
        return launch(call, kernel, {plan.groups, FOLD_THREADS}, plan);
    }
    const size_t tree_bytes = tree_nodes(plan) * node_bytes;

    /* A block waits for the slowest load of those before it, so loads had better hit L2. */
    const int blocks_ahead = multiprocessors(call) * 3 / 2;
    if (plan.groups * plan.tiles > SCAN_BLOCKS * multiprocessors(call))
        plan.ahead = (int64_t(plan.stretch) << plan.lanes.bits) * ((blocks_ahead + plan.groups / 2) / plan.groups);
    const int64_t words = tree_bytes / sizeof(uint64_t) + 1;
    TH_TRY(th_scratch(call, words, sizeof(uint64_t), &plan.tree));
    TH_TRY(launch(call, clear_words, {unsigned(th_ceil_div(words, FOLD_THREADS)), FOLD_THREADS},
                  static_cast<uint64_t *>(plan.tree), words));
    plan.blocks_begun = reinterpret_cast<uint32_t *>(static_cast<char *>(plan.tree) + tree_bytes);
    return launch(call, kernel, {unsigned(plan.groups * plan.tiles), FOLD_THREADS}, plan);
}

template <template <typename, typename> class FoldOf>
auto scan_by(th_call *call, const th_scan &problem)
{
    return [call, &problem](auto zero) {
        using T = decltype(zero);
        using Fold = FoldOf<number_t<T>, wide_t<number_t<T>>>;
        return launch_scan(call, problem, scan<Fold, T>, scan_short<Fold, T>, sizeof(Node<Fold, T>));
    };
}

/* Integers wrap, so their sign does not matter. */
template <typename Body>
THStatus with_arithmetic(th_type type, Body body)
{
    return th_is_floating(type) ? with_floating_type(type, body) : with_width(type, body);
}

int innermost_dim(const th_view &view)
{
    int innermost = -1;
    for (int d = 0; d < view.shape.rank; d++)
        if (view.shape.size[d] > 1 && view.stride[d] > 0 && (innermost < 0 || view.stride[d] < view.stride[innermost]))
            innermost = d;
    return innermost;
}

} // namespace
} // namespace thc

THStatus th_cuda_scan(th_call *call, const th_scan *given)
{
    using namespace thc;
    /* The kernels would scatter single elements, where a copy transposes tiles. Long slices leave that to few
     * blocks. */
    const int64_t count_worth_a_copy = given->input->shape.size[given->dim] >= 512 ? 1 << 16 : 1 << 18;
    th_scan in_place = *given;
    in_place.input = in_place.output;
    const bool transposes = innermost_dim(*given->input) != innermost_dim(*given->output) &&
                            th_count(&given->input->shape) >= count_worth_a_copy;
    if (transposes)
        TH_TRY(th_copy_view(call, given->output, given->input));
    const th_scan *problem = transposes ? &in_place : given;
    const th_type type = problem->input->type;
    if (problem->fold == TH_FOLD_logsumexp)
        return with_floating_type(type, scan_by<Fold_logsumexp>(call, *problem));
    if (problem->fold == TH_FOLD_product)
        return with_arithmetic(type, scan_by<Fold_product>(call, *problem));
    return with_arithmetic(type, scan_by<Fold_sum>(call, *problem));
}
