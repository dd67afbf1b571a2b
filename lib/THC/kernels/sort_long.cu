/* Slices too long for shared memory: a radix sort, from the lowest byte of the key up. Unlike CUB's, it spreads any
 * number of slices over the whole device, and its first and last passes use the tensors where they lie. */
#include "THC/kernels/order.cuh"

namespace thc::order
{
namespace
{

constexpr int DIGITS = 256, THREADS = 256;
constexpr int MOVERS = 384, MOVER_WARPS = MOVERS / WARP, BYTES_PER_MOVER = 144; /* a tile fits in 64 KB */
constexpr int COUNTED_AT_ONCE = 16 * THREADS;

template <typename Bits>
__device__ unsigned digit_of(const Slices &slices, Bits element, int byte)
{
    return uint8_t(key_of(slices.code, element) >> 8 * byte);
}

/* Counts the digits of every pass at once, into totals[slice][byte][digit]. */
template <typename Bits>
__global__ void __launch_bounds__(THREADS)
    count_digits(const __grid_constant__ Slices slices, Counter *totals, int parts, int64_t part_length)
{
    await_turn();
    constexpr int ITEMS = COUNTED_AT_ONCE / THREADS, BYTES = sizeof(Bits);
    __shared__ unsigned tally[BYTES][DIGITS];
    for (int byte = 0; byte < BYTES; byte++)
        tally[byte][threadIdx.x] = 0;
    __syncthreads();
    const int64_t slice = blockIdx.x / parts, first = blockIdx.x % parts * part_length;
    const Strided<Bits> from = slices.at<Bits>(slice).input;
    const int count = int(min(part_length, slices.length - first));
    for (int i = threadIdx.x; i < count; i += COUNTED_AT_ONCE) {
        Bits element[ITEMS];
        load_items(element, from, first + i, THREADS, count - i);
#pragma unroll
        for (int j = 0; j < ITEMS; j++)
            for (int byte = 0; byte < BYTES && i + j * THREADS < count; byte++)
                atomicAdd(&tally[byte][digit_of(slices, element[j], byte)], 1U);
    }
    __syncthreads();
    for (int byte = 0; byte < BYTES; byte++)
        if (const Counter size = tally[byte][threadIdx.x])
            atomicAdd(&totals[(slice * BYTES + byte) * DIGITS + threadIdx.x], size);
}

/* A pass that has no buffer to read or to write uses the slices' own operands. */
struct Pass {
    int number, byte, tiles; /* tiles are those of one slice */
    bool in_place, has_payloads;
    const Counter *totals;
    Counter *tiles_begun; /* blocks take tiles in turn, so that none waits for one that has not begun */
    Counter *notes;       /* [tile][digit] */
    struct Buffer {
        void *elements, *payloads;
    } from, to;
};

/* What a tile tells later ones about a digit: first how many it has, then where the last of them ends up. */
struct Notes {
    volatile Counter *own;
    unsigned stamp; /* tells this pass's notes from older ones */

    __device__ void post(int64_t value, bool is_end) const { *own = Counter(value) << 8 | is_end << 7 | stamp; }

    /* Where the digit's elements in the tiles before this one end. */
    __device__ int64_t end_before(int tile) const
    {
        constexpr int READ_AT_ONCE = 4;
        int64_t sum = 0;
        for (int back = 1;;) {
            Counter note[READ_AT_ONCE];
#pragma unroll
            for (int j = 0; j < READ_AT_ONCE; j++)
                note[j] = own[-DIGITS * min(back + j, tile)];
#pragma unroll
            for (int j = 0; j < READ_AT_ONCE && (note[j] & 0x7F) == stamp; j++, back++) {
                sum += note[j] >> 8;
                if (note[j] & 0x80)
                    return sum;
            }
        }
    }
};

/* How often the warp has met this digit before, in earlier calls or lower lanes. */
__device__ __forceinline__ unsigned count_in_warp(uint16_t *tally, unsigned digit)
{
    unsigned peers = ALL_LANES;
#pragma unroll
    for (int bit = 1; bit < DIGITS; bit *= 2) {
        unsigned alike; /* the lanes that agree in this bit; the same in C++ makes the sort up to 10% slower */
        asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                     "  vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
                     : "=r"(alike)
                     : "r"(digit), "r"(bit));
        peers &= alike;
    }
    const unsigned before = tally[digit] + lanes_before(peers);
    __syncwarp();
    if (peers >> lane() == 1)
        tally[digit] = uint16_t(before + 1);
    __syncwarp();
    return before;
}

/* A tile is put in order in shared memory, so that it is written in runs. A payload is the element's index. */
template <typename Bits, typename Payload>
struct Tile {
    static constexpr int ITEMS = BYTES_PER_MOVER / (sizeof(Payload) + (sizeof(Bits) == 8 ? 8 : 4)),
                         SIZE = ITEMS * MOVERS;

    int64_t displacement[DIGITS];
    Payload payload[SIZE];
    Bits element[SIZE];
    uint16_t tally[MOVER_WARPS][DIGITS];
    unsigned number;
};

template <typename T>
__device__ Strided<T> buffer_or(void *buffer, int64_t offset, Strided<T> operand)
{
    return buffer ? Strided<T>{static_cast<T *>(buffer) + offset, 1} : operand;
}

template <typename Bits, typename Payload>
__global__ void THC_LAUNCH_BOUNDS(MOVERS, 2) move_by_digit(const __grid_constant__ Slices slices, const Pass pass)
{
    await_turn();
    extern __shared__ uint4 shared_words[];
    auto &tile = *reinterpret_cast<Tile<Bits, Payload> *>(shared_words);
    constexpr int ITEMS = Tile<Bits, Payload>::ITEMS, SIZE = Tile<Bits, Payload>::SIZE;
    const int warp = threadIdx.x / WARP, own = warp * WARP * ITEMS + lane();
    if (threadIdx.x == 0)
        tile.number = unsigned(atomicAdd(pass.tiles_begun, Counter(1)));
    for (int digit = lane(); digit < DIGITS; digit += WARP)
        tile.tally[warp][digit] = 0;
    __syncthreads();

    const int place_in_slice = tile.number % pass.tiles;
    const int64_t number = tile.number / pass.tiles, offset = number * slices.length,
                  first = int64_t(place_in_slice) * SIZE;
    const int count = int(min(int64_t(SIZE), slices.length - first));
    const Slice<Bits> slice = slices.at<Bits>(number);
    Bits element[ITEMS];
    unsigned place[ITEMS]; /* at first the digit, below the count of its earlier uses */
    load_items(element, buffer_or(pass.from.elements, offset, slice.input), first + own, WARP, count - own);
#pragma unroll
    for (int j = 0; j < ITEMS; j++) {
        const unsigned digit = own + j * WARP < count ? digit_of(slices, element[j], pass.byte) : DIGITS - 1;
        place[j] = count_in_warp(tile.tally[warp], digit) * DIGITS + digit;
    }
    __syncthreads();

    /* The first threads look after one digit each. Only a slice's last tile counts padding, and no tile reads that. */
    const int digit = threadIdx.x;
    const Notes notes = {pass.notes + int64_t(tile.number) * DIGITS + digit, unsigned(pass.number + 1)};
    unsigned size = 0;
    for (int w = 0; w < MOVER_WARPS && digit < DIGITS; w++)
        size += tile.tally[w][digit];
    int64_t destination = 0;
    if (place_in_slice == 0)
        destination =
            sum_before(digit < DIGITS ? pass.totals[(number * sizeof(Bits) + pass.byte) * DIGITS + digit] : 0);
    if (digit < DIGITS)
        notes.post(destination + size, place_in_slice == 0);
    const unsigned start = sum_before(size);
    for (unsigned w = 0, next = start; w < MOVER_WARPS && digit < DIGITS; w++) {
        const unsigned in_warp = tile.tally[w][digit];
        tile.tally[w][digit] = uint16_t(next);
        next += in_warp;
    }
    __syncthreads();

    Payload payload[ITEMS];
#pragma unroll
    for (int j = 0; j < ITEMS; j++) {
        place[j] = tile.tally[warp][place[j] % DIGITS] + place[j] / DIGITS;
        tile.element[place[j]] = element[j];
        payload[j] = Payload(first + own + slices.index_base) + j * WARP;
    }
    const Strided<Payload> indices = {reinterpret_cast<Payload *>(slice.indices.data), slice.indices.stride};
    if (pass.from.payloads || pass.in_place)
        load_items(payload, buffer_or(pass.from.payloads, offset, indices), first + own, WARP, count - own);
    if (digit < DIGITS) {
        if (place_in_slice > 0) {
            destination = notes.end_before(place_in_slice);
            notes.post(destination + size, true);
        }
        tile.displacement[digit] = destination - start;
    }
#pragma unroll
    for (int j = 0; j < ITEMS; j++)
        tile.payload[place[j]] = payload[j];
    __syncthreads();

    const auto write_to = [&](auto elements, auto payloads) {
#pragma unroll 8
        for (int i = threadIdx.x; i < count; i += MOVERS) {
            const int64_t to = tile.displacement[digit_of(slices, tile.element[i], pass.byte)] + i;
            elements[to] = tile.element[i];
            if (pass.has_payloads)
                payloads[to] = tile.payload[i];
        }
    };
    if (pass.to.elements)
        write_to(static_cast<Bits *>(pass.to.elements) + offset, static_cast<Payload *>(pass.to.payloads) + offset);
    else
        write_to(slice.values, slice.indices);
}

/* `dense_values` is NULL, or else the slices' values, which then get no indices and can serve as a buffer. */
template <typename Bits, typename Payload>
THStatus run_passes(th_call *call, const Slices &slices, bool in_place, void *dense_values)
{
    /* No pass may write what it reads, so a single one in place is done twice. */
    const int passes = int(th_max(sizeof(Bits), in_place ? 2 : 1));
    Pass::Buffer buffer[2] = {{}, {dense_values, nullptr}};
    for (int b = 0; b < th_min(dense_values ? 1 : 2, passes - 1); b++) {
        TH_TRY(th_scratch(call, slices.count * slices.length, sizeof(Bits), &buffer[b].elements));
        if (!dense_values)
            TH_TRY(th_scratch(call, slices.count * slices.length, sizeof(Payload), &buffer[b].payloads));
    }
    const int tiles = int(th_ceil_div(slices.length, Tile<Bits, Payload>::SIZE));
    const int64_t total_count = slices.count * sizeof(Bits) * DIGITS, note_count = slices.count * tiles * DIGITS;
    Counter *totals;
    TH_TRY(zeroed_counters(call, total_count + note_count + passes, &totals));
    Counter *notes = totals + total_count, *tiles_begun = notes + note_count;

    const int64_t wanted_parts = th_ceil_div(8 * multiprocessors(call), slices.count);
    const int64_t part_length =
        th_min(1 << 30, th_ceil_div(slices.length, wanted_parts * COUNTED_AT_ONCE) * COUNTED_AT_ONCE);
    const int parts = int(th_ceil_div(slices.length, part_length));
    TH_TRY(launch(call, count_digits<Bits>, {unsigned(slices.count * parts), THREADS}, slices, totals, parts,
                  part_length));

    const auto kernel = move_by_digit<Bits, Payload>;
    const Grid grid = {unsigned(slices.count * tiles), MOVERS, sizeof(Tile<Bits, Payload>)};
    TH_TRY(
        THC_STATUS(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(grid.shared_bytes))));
    for (int p = 0; p < passes; p++) {
        const Pass::Buffer from = p > 0 ? buffer[(p - 1) % 2] : Pass::Buffer{},
                           to = p < passes - 1 ? buffer[p % 2] : Pass::Buffer{};
        TH_TRY(launch(
            call, kernel, grid, slices,
            {p, p % int(sizeof(Bits)), tiles, in_place, !dense_values, totals, tiles_begun + p, notes, from, to}));
    }
    return TH_OK;
}

enum ModeStep { FIND_LONGEST, FIND_FIRST, FIND_INDEX, WRITE_MODE };

/* `sorted` has each slice's values in order. Each slice has three records, which only grow: the length of its longest
 * run, and the distances to its end from the start of the first such run, and from the first of those values in the
 * input. */
template <typename Bits>
__global__ void __launch_bounds__(THREADS)
    find_mode(const __grid_constant__ Slices slices, const Bits *sorted, Counter *records, int parts, int step)
{
    await_turn();
    const int64_t number = blockIdx.x / parts, length = slices.length;
    const Slice<Bits> slice = slices.at<Bits>(number);
    Counter *record = records + WRITE_MODE * number;
    if (step == WRITE_MODE) {
        slice.values[0] = slice.input[length - record[FIND_INDEX]];
        slice.indices[0] = length - record[FIND_INDEX] + slices.index_base;
        return;
    }
    const auto key_at = [&](int64_t i) { return key_of(slices.code, sorted[number * length + i]); };
    const int64_t longest = step == FIND_FIRST ? record[FIND_LONGEST] : 0;
    const auto mode = key_at(step == FIND_INDEX ? length - record[FIND_FIRST] : 0);
    Counter best = 0;
    for (int64_t i = blockIdx.x % parts * THREADS + threadIdx.x; i < length; i += parts * THREADS) {
        if (step == FIND_LONGEST) {
            best = max(best, Counter(run_length(key_at, i, length)));
        } else if (step == FIND_FIRST ? i + longest <= length && key_at(i) == key_at(i + longest - 1)
                                      : key_of(slices.code, slice.input[i]) == mode) {
            best = length - i;
            break;
        }
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        best = max(best, __shfl_xor_sync(ALL_LANES, best, distance));
    if (lane() == 0)
        atomicMax(&record[step], best);
}

} // namespace

THStatus sort_long(th_call *call, const th_ordering &slices, bool in_place)
{
    const bool wide = in_place || slices.length > UINT32_MAX;
    return with_width(slices.loop.type[TH_ORDER_INPUT], [&](auto zero) {
        using Bits = decltype(zero);
        return (wide ? run_passes<Bits, uint64_t> : run_passes<Bits, uint32_t>)(call, Slices(slices), in_place,
                                                                                nullptr);
    });
}

THStatus mode_long(th_call *call, const th_ordering &slices)
{
    th_ordering sorting = slices;
    TH_TRY(redirect_to_scratch(call, sorting, TH_ORDER_VALUES, slices.length));
    const int64_t count = slices.loop.count;
    const int parts = int(th_min(slices.length / THREADS, th_ceil_div(8 * multiprocessors(call), count)));
    Counter *records;
    TH_TRY(zeroed_counters(call, WRITE_MODE * count, &records));
    return with_width(slices.loop.type[TH_ORDER_INPUT], [&](auto zero) {
        using Bits = decltype(zero);
        Bits *sorted = reinterpret_cast<Bits *>(sorting.loop.data[TH_ORDER_VALUES]);
        TH_TRY((run_passes<Bits, uint32_t>)(call, Slices(sorting), false, sorted));
        const auto kernel = find_mode<Bits>;
        for (const int step : {FIND_LONGEST, FIND_FIRST, FIND_INDEX})
            TH_TRY(
                launch(call, kernel, {unsigned(count * parts), THREADS}, Slices(slices), sorted, records, parts, step));
        return launch(call, kernel, {unsigned(count), 1}, Slices(slices), sorted, records, 1, WRITE_MODE);
    });
}

} // namespace thc::order

THStatus th_cuda_sort(th_call *call, const struct th_sort *problem)
{
    using namespace thc::order;
    const th_ordering &slices = problem->slices;
    if (slices.length > short_limit(call, slices.loop.type[TH_ORDER_INPUT]))
        return sort_long(call, slices, problem->in_place);
    return sort_short(call, slices, {slices.length, problem->in_place});
}
