/* Slices that fit in shared memory. A key and its position are packed into one word, so a plain merge sort of words is
 * stable. A slice takes as many threads as its length needs, and short ones share a block. */
#include "THC/kernels/order.cuh"

namespace thc::order
{
namespace
{

constexpr int MAX_SORTERS = 512, USUAL_SORTERS = 256;

template <typename Bits>
using word_t =
    std::conditional_t<sizeof(Bits) <= 2, uint32_t, std::conditional_t<sizeof(Bits) == 4, uint64_t, __uint128_t>>;

constexpr int word_bytes(int64_t width)
{
    return width <= 2 ? 4 : 2 * int(width);
}

/* Words for each thread. An odd number spreads the threads over the banks. */
__host__ __device__ constexpr int items_for(int64_t width)
{
    return width == 8 ? 9 : 17;
}

/* Batcher's merge exchange, from the round with the given distances on. */
template <int P, int Q, int R, int D, typename Word, int N>
__device__ __forceinline__ void sort_registers(Word (&word)[N])
{
#pragma unroll
    for (int i = 0; i + D < N; i++)
        if ((i & P) == R) {
            const Word a = word[i], b = word[i + D];
            word[i] = b < a ? b : a;
            word[i + D] = b < a ? a : b;
        }
    if constexpr (Q > P)
        sort_registers<P, Q / 2, P, Q - P>(word);
    else if constexpr (P > 1)
        sort_registers<P / 2, N - 1, 0, P / 2>(word);
}

/* The N words from place `skip` on in the merge of the runs [a, b) and [b, end). */
template <typename Word, int N>
__device__ __forceinline__ void merge_runs(const Word *run, int a, int b, int end, int skip, Word (&word)[N])
{
    const int a_end = b;
    const int from_a = partition_point(max(0, skip - (end - b)), min(skip, b - a),
                                       [&](int i) { return run[a + i] < run[b + skip - 1 - i]; });
    a += from_a;
    b += skip - from_a;
    Word head_a = a < a_end ? run[a] : ~Word(0), head_b = b < end ? run[b] : ~Word(0);
#pragma unroll
    for (int j = 0; j < N; j++) {
        const bool take_b = head_b < head_a;
        word[j] = take_b ? head_b : head_a;
        const int next = take_b ? ++b : ++a;
        const Word head = next < (take_b ? end : a_end) ? run[next] : ~Word(0);
        head_a = take_b ? head_a : head;
        head_b = take_b ? head : head_b;
    }
}

/* One thread's view of its slice. Threads beyond the last slice have length 0, and only keep to the barriers. */
template <typename Bits>
struct Sorter {
    using Word = word_t<Bits>;
    static constexpr int ITEMS = items_for(sizeof(Bits)), POSITION_BITS = 4 * sizeof(Word);
    static_assert(((ITEMS - 1) & (ITEMS - 2)) == 0, "sort_registers starts from a power of two");

    const Slices &slices;
    Slice<Bits> slice;
    int length, thread, threads;
    Word *sorted;

    __device__ Bits key(int place) const { return Bits(sorted[place] >> POSITION_BITS); }
    __device__ int position(int place) const { return uint16_t(sorted[place]); }

    __device__ Bits element(int place) const
    {
        const Bits k = key(place);
        return th_is_exact_key(slices.code, k) ? element_of(slices.code, k) : slice.input[position(place)];
    }

    __device__ void write(int to, int place) const
    {
        slice.values[to] = element(place);
        slice.indices[to] = position(place) + slices.index_base;
    }

    /* Each thread takes any of the words, and fills up with ones that sort last. */
    __device__ __forceinline__ void load(Word (&word)[ITEMS]) const
    {
#pragma unroll
        for (int j = 0, i = thread; j < ITEMS; j++, i += threads)
            word[j] = i < length ? slice.input[i] : 0;
#pragma unroll
        for (int j = 0, i = thread; j < ITEMS; j++, i += threads)
            word[j] = i < length ? Word(key_of(slices.code, Bits(word[j]))) << POSITION_BITS | unsigned(i) : ~Word(0);
    }

    __device__ __forceinline__ void sort(Word (&word)[ITEMS]) const
    {
        sort_registers<ITEMS - 1, ITEMS - 1, 0, ITEMS - 1>(word);
        for (int run = 1;; run *= 2) {
#pragma unroll
            for (int j = 0; j < ITEMS; j++)
                sorted[thread * ITEMS + j] = word[j];
            __syncthreads();
            if (run >= threads)
                return;
            const int first = thread & -(2 * run);
            merge_runs(sorted, first * ITEMS, min(first + run, threads) * ITEMS, min(first + 2 * run, threads) * ITEMS,
                       (thread - first) * ITEMS, word);
            __syncthreads();
        }
    }

    /* The words make way for what they point at, until every thread has read its share. */
    __device__ void permute() const
    {
        int64_t index[ITEMS];
#pragma unroll
        for (int j = 0, i = thread; j < ITEMS; j++, i += threads)
            index[j] = i < length ? slice.indices[position(i)] : 0;
        for (int i = thread; i < length; i += threads)
            sorted[i] = element(i);
        __syncthreads();
#pragma unroll
        for (int j = 0, i = thread; j < ITEMS; j++, i += threads)
            if (i < length) {
                slice.values[i] = Bits(sorted[i]);
                slice.indices[i] = index[j];
            }
    }

    __device__ int first_place_of(Bits wanted) const
    {
        return partition_point(0, length, [&](int i) { return key(i) < wanted; });
    }

    __device__ int picked_place(const Goal &goal) const
    {
        const Bits last = key(length - 1);
        const int nans = th_is_nan_key(slices.code, last) ? length - first_place_of(last) : 0;
        return first_place_of(key(int(th_picked_rank(goal.rule, goal.rank, length, nans))));
    }

    /* Writes the mode by counting, if in all the block's slices the keys lie close to the first. */
    __device__ __forceinline__ bool count_mode(const Word (&word)[ITEMS], unsigned *best) const
    {
        const unsigned bins = threads * ITEMS;
        const Word first = key_of(slices.code, slice.input[0]), lowest = first > bins / 2 ? first - bins / 2 : 0;
        const auto bin_of = [&](Word w) { return (w >> POSITION_BITS) - lowest; };
        unsigned *tally = reinterpret_cast<unsigned *>(sorted);
        bool close = true;
#pragma unroll
        for (int j = 0, i = thread; j < ITEMS; j++, i += threads) {
            close &= i >= length || bin_of(word[j]) < bins;
            tally[i] = 0;
        }
        if (thread == 0)
            *best = 0;
        if (!__syncthreads_and(close))
            return false;

        unsigned score = 0;
#pragma unroll
        for (int j = 0, i = thread; j < ITEMS; j++, i += threads)
            if (const unsigned bin = unsigned(bin_of(word[j])); i < length)
                score = max(score, atomicAdd(&tally[bin], 1U) << 16 | uint16_t(~bin));
        atomicMax(best, score);
        __syncthreads();

        /* The mode's tally now seeks its first position, which must beat the count that is there. */
        const unsigned mode = uint16_t(~*best);
        score = 0;
#pragma unroll
        for (int j = 0, i = thread; j < ITEMS; j++, i += threads)
            score = max(score, i < length && unsigned(bin_of(word[j])) == mode ? ~unsigned(i) : 0);
        if (score > 0)
            atomicMax(&tally[mode], score);
        __syncthreads();
        if (score > 0 && score == tally[mode]) {
            slice.values[0] = slice.input[~score];
            slice.indices[0] = ~score + slices.index_base;
        }
        return true;
    }

    /* The start of the first of the longest runs. `best` is shared by the slice's threads, and 0. */
    __device__ int mode_place(unsigned *best) const
    {
        unsigned score = 0;
        for (int i = thread * ITEMS; i < min(length, (thread + 1) * ITEMS);) {
            const int run = run_length([&](int place) { return key(place); }, i, length);
            score = max(score, unsigned(run) << 16 | uint16_t(~i));
            i += max(run, 1);
        }
        atomicMax(best, score);
        __syncthreads();
        return uint16_t(~*best);
    }
};

template <typename Bits>
__global__ void THC_LAUNCH_BOUNDS(MAX_SORTERS, 2) sort_slices(const __grid_constant__ Slices slices, const Goal goal)
{
    await_turn();
    extern __shared__ uint4 shared_words[];
    __shared__ unsigned best_run[USUAL_SORTERS];
    const int64_t slice = int64_t(blockIdx.x) * blockDim.y + threadIdx.y;
    const bool active = slice < slices.count;
    const Sorter<Bits> sorter = {slices,
                                 slices.at<Bits>(active ? slice : 0),
                                 active ? int(slices.length) : 0,
                                 int(threadIdx.x),
                                 int(blockDim.x),
                                 reinterpret_cast<word_t<Bits> *>(shared_words) +
                                     threadIdx.y * blockDim.x * Sorter<Bits>::ITEMS};
    word_t<Bits> word[Sorter<Bits>::ITEMS];
    sorter.load(word);
    if (goal.rule == TH_PICK_MODE && sorter.count_mode(word, &best_run[threadIdx.y]))
        return;
    sorter.sort(word);

    if (goal.in_place) {
        sorter.permute();
    } else if (goal.count > 0) {
        for (int i = threadIdx.x; active && i < int(goal.count); i += blockDim.x)
            sorter.write(i, i);
    } else {
        const int mode = goal.rule == TH_PICK_MODE ? sorter.mode_place(&best_run[threadIdx.y]) : 0;
        if (active && threadIdx.x == 0)
            sorter.write(0, goal.rule == TH_PICK_MODE ? mode : sorter.picked_place(goal));
    }
}

} // namespace

int64_t short_limit(const th_call *call, th_type type)
{
    const int64_t width = th_width(type);
    const int64_t room = thc_properties(call)->sharedMemPerBlockOptin - USUAL_SORTERS * sizeof(unsigned);
    return th_min(MAX_SORTERS, room / (items_for(width) * word_bytes(width))) * items_for(width);
}

THStatus sort_short(th_call *call, const th_ordering &slices, const Goal &goal)
{
    const th_type type = slices.loop.type[TH_ORDER_INPUT];
    const int items = items_for(th_width(type)), bytes = word_bytes(th_width(type));
    const int64_t threads = th_ceil_div(slices.length, items);
    const int64_t sharing =
        th_min(th_max(1, USUAL_SORTERS / threads), th_ceil_div(slices.loop.count, multiprocessors(call)));
    const Grid grid = {unsigned(th_ceil_div(slices.loop.count, sharing)), dim3(threads, sharing),
                       size_t(sharing * threads * items * bytes)};
    return with_width(type, [&](auto zero) {
        const auto kernel = sort_slices<decltype(zero)>;
        if (threads > USUAL_SORTERS)
            TH_TRY(THC_STATUS(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                   int(short_limit(call, type) * bytes))));
        return launch(call, kernel, grid, Slices(slices), goal);
    });
}

} // namespace thc::order
