/* Selection by rank. Histograms fix the wanted key's digits from the top down, until the keys that are left need no
 * telling apart; then the chosen elements are written in order of position. */
#include "THC/kernels/order.cuh"

namespace thc::order
{
namespace
{

constexpr int SORTED_LENGTH = 128; /* slices up to this long are simply sorted */
constexpr int MAX_THREADS = 1024, MAX_DIGIT_BITS = 11;
constexpr int NANS = 1 << MAX_DIGIT_BITS, TALLIES = NANS + 1; /* the count of NaNs follows the bins */
constexpr int LOADS = 8, BATCH = LOADS * WARP;

/* Neighbouring elements that a search for the first few judges by their best. */
struct Groups {
    int bits;              /* each has 2^bits elements */
    const int64_t *chosen; /* Goal::count for each slice, ascending; NULL for all */
};

/* The keys of a slice, or of its chosen groups. */
template <typename Bits>
struct KeyList {
    Strided<Bits> input;
    const th_key_code &code;
    Groups groups;
    const Bits *held; /* the keys of the range that this warp scans, once they are in shared memory */

    __device__ int64_t position(int64_t i) const
    {
        return groups.chosen ? groups.chosen[i >> groups.bits] << groups.bits | (i & ((1 << groups.bits) - 1)) : i;
    }

    /* The whole warp calls visit(key, i, valid) for each WARP keys of [first, end), in order. */
    template <typename Visit>
    __device__ __forceinline__ void scan(int64_t first, int64_t end, Visit visit) const
    {
        if (held) {
            const int count = int(end - first);
#pragma unroll 4
            for (int i = lane(); i < count + lane(); i += WARP)
                visit(held[i], first + i, i < count);
            return;
        }
        for (; first < end; first += BATCH) {
            const int64_t own = first + lane();
            const int left = int(min(end - first, int64_t(BATCH))) - lane();
            Bits element[LOADS];
            if (groups.chosen) {
#pragma unroll
                for (int j = 0; j < LOADS; j++)
                    element[j] = j * WARP < left ? input[position(own + j * WARP)] : 0;
            } else {
                load_items(element, input, own, WARP, left);
            }
#pragma unroll
            for (int j = 0; j < LOADS; j++)
                visit(key_of(code, element[j]), own + j * WARP, j * WARP < left);
        }
    }

    __device__ __forceinline__ void hold(int64_t first, int64_t end, Bits *room)
    {
        scan(first, end, [&](Bits key, int64_t i, bool valid) {
            if (valid)
                room[int(i - first)] = key;
        });
        held = room;
    }
};

/* A slice that is split among several blocks takes one launch for each step. A launch does the step `step`, finds the
 * outcome of earlier ones in global memory, and leaves its own there. */
struct Search {
    Goal goal;
    Groups groups;
    int parts, digit_bits, digits, step;
    bool holds;          /* whether the keys fit in shared memory */
    int64_t warp_length; /* each warp has so many consecutive keys */
    Counter *records;    /* for each slice, TALLIES for each digit and one for each part */

    __host__ __device__ int64_t records_per_slice() const { return digits * TALLIES + parts; }
};

/* `size` keys lie in [lowest, lowest + 2^open_bits), and the wanted one has the given rank among them. */
template <typename Bits>
struct Span {
    Bits lowest;
    int open_bits;
    int64_t size, rank;

    __device__ Bits range() const { return open_bits == 0 ? 0 : Bits(~Bits(0)) >> (8 * sizeof(Bits) - open_bits); }
};

/* Narrows the span to the one of its 2^bits bins that holds the rank. */
template <typename Bits, typename TallyAt>
__device__ __forceinline__ void narrow(Span<Bits> &span, int bits, TallyAt tally_at)
{
    __shared__ Span<Bits> found;
    const int share = max(1, (1 << bits) / int(blockDim.x)), first = threadIdx.x * share;
    int64_t size = 0;
    for (int bin = first; bin < min(first + share, 1 << bits); bin++)
        size += tally_at(bin);
    int64_t rank = span.rank - sum_before(size);
    if (rank >= 0 && rank < size) {
        int bin = first;
        for (; rank >= tally_at(bin); bin++)
            rank -= tally_at(bin);
        const int open_bits = span.open_bits - bits;
        found = {Bits(span.lowest | Bits(bin) << open_bits), open_bits, tally_at(bin), rank};
    }
    __syncthreads();
    span = found;
}

template <typename Bits>
struct Selector {
    const Slices &slices;
    const Search &search;
    Slice<Bits> slice;
    KeyList<Bits> list;
    Counter *records;
    int part;
    int64_t first, end; /* of this warp's keys */

    __device__ bool is_split() const { return search.parts > 1; }
    __device__ bool picks() const { return search.goal.count == 0; }

    __device__ __forceinline__ void tally_digit(const Span<Bits> &span, int bits, unsigned *tally) const
    {
        for (int bin = threadIdx.x; bin < 1 << bits; bin += blockDim.x)
            tally[bin] = 0;
        if (threadIdx.x == 0)
            tally[NANS] = 0;
        __syncthreads();
        const Bits range = span.range();
        unsigned highest = 0;
        list.scan(first, end, [&](Bits key, int64_t, bool valid) {
            const Bits offset = key - span.lowest;
            if (valid && offset <= range)
                atomicAdd(&tally[offset >> (span.open_bits - bits)], 1U);
            highest += valid && key == Bits(~Bits(0));
        });
        if (highest > 0 && slices.code.floating)
            atomicAdd(&tally[NANS], highest);
        __syncthreads();
    }

    /* Returns false if the search must go on in a later launch. */
    __device__ __forceinline__ bool find_span(Span<Bits> &span) const
    {
        __shared__ unsigned tally[TALLIES];
        const Goal &goal = search.goal;
        for (int digit = 0; span.open_bits > 0; digit++) {
            const int bits = min(search.digit_bits, span.open_bits);
            Counter *record = records + digit * TALLIES;
            if (!is_split() || digit == search.step)
                tally_digit(span, bits, tally);
            if (is_split() && digit == search.step) {
                for (int bin = threadIdx.x; bin < TALLIES; bin += blockDim.x)
                    if ((bin < 1 << bits || bin == NANS) && tally[bin] > 0)
                        atomicAdd(&record[bin], Counter(tally[bin]));
                return false;
            }
            const auto tally_at = [&](int bin) { return is_split() ? int64_t(record[bin]) : int64_t(tally[bin]); };
            if (digit == 0 && picks())
                span.rank = th_picked_rank(goal.rule, goal.rank, slices.length, tally_at(NANS));
            narrow(span, bits, tally_at);
            if (span.size == (picks() ? 1 : span.rank + 1))
                break;
        }
        return true;
    }

    /* Writes the keys below the span unless it picks, and the first `wanted` of those within it. */
    __device__ __forceinline__ void write_results(const Span<Bits> &span) const
    {
        const Bits range = span.range();
        const auto is_below = [&](Bits key) { return !picks() && key < span.lowest; };
        const auto is_within = [&](Bits key) { return Bits(key - span.lowest) <= range; };
        const int64_t wanted = picks() ? 1 : span.rank + 1;

        /* Both counts of a block fit in one word: the keys below, then those within. */
        Counter *counts = records + search.digits * TALLIES;
        if (is_split() && search.step > search.digits && counts[part] == 0)
            return;
        unsigned own_below = 0, own_within = 0;
        list.scan(first, end, [&](Bits key, int64_t, bool valid) {
            own_below += valid && is_below(key);
            own_within += valid && is_within(key);
        });
        const uint64_t own = uint64_t(own_below) << 32 | own_within;
        const uint64_t before = sum_before(own);
        int64_t below = 0, within = 0;
        if (is_split()) {
            if (search.step == search.digits) {
                if (threadIdx.x == blockDim.x - 1)
                    counts[part] = before + own;
                return;
            }
            for (int p = lane(); p < part; p += WARP) {
                below += counts[p] >> 32;
                within += uint32_t(counts[p]);
            }
            for (int distance = WARP / 2; distance > 0; distance /= 2) {
                below += __shfl_xor_sync(ALL_LANES, below, distance);
                within += __shfl_xor_sync(ALL_LANES, within, distance);
            }
        }
        const uint64_t before_warp = __shfl_sync(ALL_LANES, before, 0);
        below += before_warp >> 32;
        within += uint32_t(before_warp);
        if (!__ballot_sync(ALL_LANES, own_below > 0 || (own_within > 0 && within < wanted)))
            return;

        list.scan(first, end, [&](Bits key, int64_t i, bool valid) {
            const unsigned lanes_below = __ballot_sync(ALL_LANES, valid && is_below(key));
            const unsigned lanes_within = __ballot_sync(ALL_LANES, valid && is_within(key));
            if ((lanes_below | lanes_within) == 0)
                return;
            const int64_t tie = within + lanes_before(lanes_within);
            if (valid && (is_below(key) || (is_within(key) && tie < wanted))) {
                const int64_t to = below + lanes_before(lanes_below) + min(tie, wanted), position = list.position(i);
                slice.values[to] = th_is_exact_key(list.code, key) ? element_of(list.code, key) : list.input[position];
                slice.indices[to] = position + slices.index_base;
            }
            below += __popc(lanes_below);
            within += __popc(lanes_within);
        });
    }
};

template <typename Bits>
__global__ void __launch_bounds__(MAX_THREADS)
    select_keys(const __grid_constant__ Slices slices, const __grid_constant__ Search search)
{
    await_turn();
    const int64_t number = blockIdx.x / search.parts, count = search.goal.count;
    const int part = blockIdx.x % search.parts;
    const Slice<Bits> slice = slices.at<Bits>(number);
    Groups groups = search.groups;
    int64_t length = slices.length;
    if (groups.chosen) {
        groups.chosen += number * count;
        length = min(count << groups.bits, length - ((groups.chosen[count - 1] - (count - 1)) << groups.bits));
    }
    const int64_t first = (int64_t(part) * blockDim.x + threadIdx.x) / WARP * search.warp_length;
    Selector<Bits> selector = {slices,
                               search,
                               slice,
                               {slice.input, slices.code, groups, nullptr},
                               search.records + number * search.records_per_slice(),
                               part,
                               first,
                               min(length, first + search.warp_length)};
    extern __shared__ uint4 shared_words[];
    if (search.holds)
        selector.list.hold(first, selector.end, reinterpret_cast<Bits *>(shared_words) + first);

    Span<Bits> span = {0, 8 * sizeof(Bits), length, count - 1};
    if (!selector.find_span(span))
        return;
    if (search.goal.value_only && span.open_bits == 0 && th_is_exact_key(slices.code, span.lowest)) {
        if (first == 0 && lane() == 0)
            slice.values[0] = element_of(slices.code, span.lowest);
    } else if (search.parts == 1 || search.step >= search.digits) {
        selector.write_results(span);
    }
}

THStatus select(th_call *call, const th_ordering &slices, const Goal &goal, Groups groups)
{
    constexpr int SPLIT_LENGTH = 32768, PART_LENGTH = 8192, KEYS_PER_THREAD = 16, HELD_BYTES = 38 * 1024;
    const int64_t count = slices.loop.count, length = groups.chosen ? goal.count << groups.bits : slices.length;
    const int64_t blocks = 4 * multiprocessors(call);
    const int64_t wanted_parts = length > SPLIT_LENGTH ? th_min(length / PART_LENGTH, blocks / count) : 1;
    const int parts = int(th_max(wanted_parts, th_ceil_div(length, 1 << 30)));
    const int max_threads = parts > 1 ? 512 : count < blocks / 2 ? MAX_THREADS : 256;
    int threads = WARP, digit_bits = 8;
    for (; threads < max_threads && threads * KEYS_PER_THREAD < length; threads *= 2)
        digit_bits = int(th_min(digit_bits + 1, MAX_DIGIT_BITS));

    const th_type type = slices.loop.type[TH_ORDER_INPUT];
    const int digits = int(th_ceil_div(8 * th_width(type), digit_bits));
    const int64_t warp_length = th_ceil_div(length, parts * threads) * WARP;
    const int64_t bytes = warp_length * threads / WARP * th_width(type);
    const bool holds = parts == 1 && bytes <= HELD_BYTES;
    const Grid grid = {unsigned(count * parts), unsigned(threads), size_t(holds ? bytes : 0)};
    Search search = {goal, groups, parts, digit_bits, digits, 0, holds, warp_length, nullptr};
    if (parts > 1)
        TH_TRY(zeroed_counters(call, count * search.records_per_slice(), &search.records));
    return with_width(type, [&](auto zero) {
        for (; search.step < (parts > 1 ? digits + 2 : 1); search.step++)
            TH_TRY(launch(call, select_keys<decltype(zero)>, grid, Slices(slices), search));
        return TH_OK;
    });
}

template <typename Key>
__device__ __forceinline__ Key least_in_warp(Key key)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        key = min(key, __shfl_xor_sync(ALL_LANES, key, distance));
    return key;
}

#if __CUDA_ARCH__ >= 800
__device__ __forceinline__ uint32_t least_in_warp(uint32_t key)
{
    return __reduce_min_sync(ALL_LANES, key);
}
#endif

constexpr int GROUPING_THREADS = 128, GROUPING_LENGTH = 4 * BATCH; /* for each warp */

/* Writes as the values, for each group, an element with the same key as its best. */
template <typename Bits>
__global__ void __launch_bounds__(GROUPING_THREADS)
    find_best_of_groups(const __grid_constant__ Slices slices, int group_bits, int parts)
{
    await_turn();
    const Slice<Bits> slice = slices.at<Bits>(blockIdx.x / parts);
    const int64_t first = (int64_t(blockIdx.x % parts) * GROUPING_THREADS + threadIdx.x) / WARP * GROUPING_LENGTH;
    using Key = std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>;
    const int last_row = (1 << group_bits) - WARP;
    Key best = ~Key(0);
    const KeyList<Bits> list = {slice.input, slices.code, {}, nullptr};
    list.scan(first, min(slices.length, first + GROUPING_LENGTH), [&](Bits key, int64_t i, bool valid) {
        best = valid ? min(best, Key(key)) : best;
        if ((int(i) & last_row) != last_row)
            return;
        best = least_in_warp(best);
        if (lane() == 0 && i - last_row < slices.length)
            slice.values[i >> group_bits] = element_of(slices.code, Bits(best));
        best = ~Key(0);
    });
}

/* The first `count` elements all lie in the `count` groups whose best are first, so the rest are read only once. */
THStatus select_first(th_call *call, const th_ordering &slices, int64_t count)
{
    constexpr int GROUPED_LENGTH = 4096, GROUPS_PER_RESULT = 4, FEW_CANDIDATES = 8192;
    int bits = 6;
    while (2 << bits <= BATCH && count << (bits + 1) <= FEW_CANDIDATES && count << (2 * bits + 2) <= slices.length)
        bits++;
    const int64_t groups = th_ceil_div(slices.length, 1 << bits);
    if (slices.length <= GROUPED_LENGTH || groups < GROUPS_PER_RESULT * count)
        return select(call, slices, {count}, {});

    th_ordering grouping = slices;
    TH_TRY(redirect_to_scratch(call, grouping, TH_ORDER_VALUES, groups));
    const int parts = int(th_ceil_div(slices.length, GROUPING_THREADS / WARP * GROUPING_LENGTH));
    TH_TRY(with_width(slices.loop.type[TH_ORDER_INPUT], [&](auto zero) {
        return launch(call, find_best_of_groups<decltype(zero)>,
                      {unsigned(slices.loop.count * parts), GROUPING_THREADS}, Slices(grouping), bits, parts);
    }));

    th_ordering best = slices;
    th_read_values_of(&best, &grouping);
    best.length = groups;
    best.index_base = 0;
    TH_TRY(redirect_to_scratch(call, best, TH_ORDER_VALUES, count));
    TH_TRY(redirect_to_scratch(call, best, TH_ORDER_INDICES, count));
    TH_TRY(select_first(call, best, count));
    return select(call, slices, {count}, {bits, reinterpret_cast<const int64_t *>(best.loop.data[TH_ORDER_INDICES])});
}

} // namespace
} // namespace thc::order

THStatus th_cuda_top(th_call *call, const struct th_top *problem)
{
    using namespace thc::order;
    const th_ordering &slices = problem->slices;
    const bool mostly_sorted = problem->sorted && 2 * problem->count >= slices.length;
    if (slices.length <= (mostly_sorted ? short_limit(call, slices.loop.type[TH_ORDER_INPUT]) : SORTED_LENGTH))
        return sort_short(call, slices, {problem->count});

    const int mark = call->scratch_count;
    TH_TRY(select_first(call, slices, problem->count));
    th_release_scratch(call, mark);
    const struct th_sort sort = th_sort_of_top(problem);
    return problem->sorted && problem->count > 1 ? th_cuda_sort(call, &sort) : TH_OK;
}

THStatus th_cuda_pick(th_call *call, const struct th_pick *problem)
{
    using namespace thc::order;
    const th_ordering &slices = problem->slices;
    const Goal goal = {0, false, problem->rule, problem->rank, problem->value_only};
    const bool is_mode = problem->rule == TH_PICK_MODE;
    if (slices.length <= (is_mode ? short_limit(call, slices.loop.type[TH_ORDER_INPUT]) : SORTED_LENGTH))
        return sort_short(call, slices, goal);
    return is_mode ? mode_long(call, slices) : select(call, slices, goal, {});
}
