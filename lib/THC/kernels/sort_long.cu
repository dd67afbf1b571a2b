/* Slices too long for shared memory: a radix sort, from the lowest byte of the key up. Unlike CUB's, it spreads any
 * number of slices over the whole device, and its first and last passes use the tensors where they lie. */
#include "THC/kernels/order.cuh"

namespace thc::order
{
namespace
{

constexpr int DIGITS = 256, THREADS = DIGITS, WARPS = THREADS / WARP;
constexpr int PART_UNIT = 4096; /* a whole number of tiles */
constexpr int FEW_PARTS = 32;   /* each block adds up so many itself */

/* One block takes one part of a slice. A pass without a buffer to read or write uses the slices' own operands. */
struct Pass {
    int parts, shift;
    int64_t part_length;
    bool in_place;
    int64_t *tally; /* [slice][digit][part] */
    struct Buffer {
        void *elements, *payloads;
    } from, to;

    __device__ int64_t slice() const { return blockIdx.x / parts; }
    __device__ int part() const { return blockIdx.x % parts; }
    __device__ int64_t *tally_of(int digit) const { return tally + (slice() * DIGITS + digit) * parts; }

    template <typename Bits>
    __device__ unsigned digit_of(const Slices &slices, Bits element) const
    {
        return uint8_t(key_of(slices.code, element) >> shift);
    }
};

template <typename T>
__device__ Strided<T> buffer_or(void *buffer, int64_t offset, Strided<T> operand)
{
    return buffer ? Strided<T>{static_cast<T *>(buffer) + offset, 1} : operand;
}

template <typename Bits>
__global__ void __launch_bounds__(THREADS) count_digits(const __grid_constant__ Slices slices, const Pass pass)
{
    constexpr int ITEMS = PART_UNIT / THREADS;
    __shared__ unsigned tally[DIGITS];
    tally[threadIdx.x] = 0;
    __syncthreads();
    const auto from = buffer_or(pass.from.elements, pass.slice() * slices.length, slices.at<Bits>(pass.slice()).input);
    const int64_t first = pass.part() * pass.part_length;
    const int count = int(min(pass.part_length, slices.length - first));
    for (int i = threadIdx.x; i < count; i += PART_UNIT) {
        Bits element[ITEMS];
#pragma unroll
        for (int j = 0; j < ITEMS; j++)
            element[j] = i + j * THREADS < count ? from[first + i + j * THREADS] : 0;
#pragma unroll
        for (int j = 0; j < ITEMS; j++)
            if (i + j * THREADS < count)
                atomicAdd(&tally[pass.digit_of(slices, element[j])], 1U);
    }
    __syncthreads();
    pass.tally_of(threadIdx.x)[pass.part()] = tally[threadIdx.x];
}

/* Turns each digit's tallies into running totals. */
__global__ void __launch_bounds__(THREADS) add_up_parts(int64_t *tallies, int parts)
{
    int64_t *tally = tallies + int64_t(blockIdx.x) * parts;
    const int share = (parts + THREADS - 1) / THREADS, first = threadIdx.x * share, end = min(parts, first + share);
    int64_t sum = 0;
    for (int part = first; part < end; part++)
        sum += tally[part];
    sum = sum_before(sum);
    for (int part = first; part < end; part++)
        tally[part] = sum += tally[part];
}

/* Where this block's first element goes among those whose digit is the thread's number. */
__device__ int64_t first_destination(const Pass &pass)
{
    const int64_t *tally = pass.tally_of(threadIdx.x);
    int64_t earlier = 0, total = 0;
    if (pass.parts > FEW_PARTS) {
        earlier = pass.part() > 0 ? tally[pass.part() - 1] : 0;
        total = tally[pass.parts - 1];
    } else {
        for (int part = 0; part < pass.parts; total += tally[part++])
            earlier = part == pass.part() ? total : earlier;
    }
    return sum_before(total) + earlier;
}

/* How often the warp has met this digit before, in earlier calls or lower lanes. */
__device__ __forceinline__ unsigned count_in_warp(unsigned *tally, unsigned digit)
{
    unsigned peers = ALL_LANES;
#pragma unroll
    for (int bit = 1; bit < DIGITS; bit *= 2) {
        const bool set = digit & bit;
        peers &= __ballot_sync(ALL_LANES, set) ^ (set ? 0 : ALL_LANES);
    }
    const unsigned before = tally[digit] + lanes_before(peers);
    __syncwarp();
    if (peers >> lane() == 1)
        tally[digit] = before + 1;
    __syncwarp();
    return before;
}

/* Each tile is put in order in shared memory, so that it is written in runs. A payload is the element's index. */
template <typename Bits, typename Payload>
__global__ void __launch_bounds__(THREADS, 3) move_by_digit(const __grid_constant__ Slices slices, const Pass pass)
{
    constexpr int ITEMS = sizeof(Bits) + sizeof(Payload) <= 8 ? 16 : 8, TILE = ITEMS * THREADS;
    __shared__ Bits tile_element[TILE];
    __shared__ Payload tile_payload[TILE];
    __shared__ unsigned tally[WARPS][DIGITS];
    __shared__ int64_t displacement[DIGITS];

    const Slice<Bits> slice = slices.at<Bits>(pass.slice());
    const int64_t offset = pass.slice() * slices.length, end = min(slices.length, (pass.part() + 1) * pass.part_length);
    const Strided<Bits> from = buffer_or(pass.from.elements, offset, slice.input);
    const int warp = threadIdx.x / WARP, own = warp * WARP * ITEMS + lane();
    int64_t destination = first_destination(pass);

    for (int64_t first = pass.part() * pass.part_length; first < end; first += TILE) {
        const int count = int(min(int64_t(TILE), end - first));
        Bits element[ITEMS];
        Payload payload[ITEMS];
        unsigned ticket[ITEMS]; /* the digit, below the count of its earlier uses */
#pragma unroll
        for (int j = 0; j < ITEMS; j++) {
            element[j] = own + j * WARP < count ? from[first + own + j * WARP] : 0;
            payload[j] = Payload(first + own + slices.index_base) + j * WARP;
        }
        if (pass.from.payloads || pass.in_place) {
            const auto payloads = buffer_or<Payload>(
                pass.from.payloads, offset, {reinterpret_cast<Payload *>(slice.indices.data), slice.indices.stride});
#pragma unroll
            for (int j = 0; j < ITEMS; j++)
                payload[j] = own + j * WARP < count ? payloads[first + own + j * WARP] : 0;
        }

        for (int digit = lane(); digit < DIGITS; digit += WARP)
            tally[warp][digit] = 0;
        __syncwarp();
#pragma unroll
        for (int j = 0; j < ITEMS; j++) {
            const unsigned digit = own + j * WARP < count ? pass.digit_of(slices, element[j]) : DIGITS - 1;
            ticket[j] = count_in_warp(tally[warp], digit) * DIGITS + digit;
        }
        __syncthreads();

        unsigned total = 0;
        for (int w = 0; w < WARPS; w++)
            total += tally[w][threadIdx.x];
        unsigned start = sum_before(total);
        displacement[threadIdx.x] = destination - start;
        destination += total;
        for (int w = 0; w < WARPS; w++) {
            const unsigned size = tally[w][threadIdx.x];
            tally[w][threadIdx.x] = start;
            start += size;
        }
        __syncthreads();

#pragma unroll
        for (int j = 0; j < ITEMS; j++) {
            const unsigned place = tally[warp][ticket[j] % DIGITS] + ticket[j] / DIGITS;
            tile_element[place] = element[j];
            tile_payload[place] = payload[j];
        }
        __syncthreads();

#pragma unroll 4
        for (int i = threadIdx.x; i < count; i += THREADS) {
            const int64_t to = displacement[pass.digit_of(slices, tile_element[i])] + i;
            if (pass.to.elements) {
                static_cast<Bits *>(pass.to.elements)[offset + to] = tile_element[i];
                static_cast<Payload *>(pass.to.payloads)[offset + to] = tile_payload[i];
            } else {
                slice.values[to] = tile_element[i];
                slice.indices[to] = int64_t(tile_payload[i]);
            }
        }
    }
}

template <typename Bits>
THStatus run_passes(th_call *call, const Slices &slices, bool in_place)
{
    const int64_t wanted_parts = th_ceil_div(16 * multiprocessors(call), slices.count);
    const int64_t part_length = th_min(1 << 30, th_ceil_div(slices.length, wanted_parts * PART_UNIT) * PART_UNIT);
    Pass pass = {int(th_ceil_div(slices.length, part_length)), 0, part_length, in_place, nullptr, {}, {}};
    const Grid grid = {unsigned(slices.count * pass.parts), THREADS};
    TH_TRY(th_scratch(call, grid.blocks.x, DIGITS * sizeof *pass.tally, &pass.tally));

    /* No pass may write what it reads, so a single one in place is done twice. */
    const int passes = int(th_max(sizeof(Bits), in_place ? 2 : 1));
    const bool wide = in_place || slices.length > UINT32_MAX;
    Pass::Buffer buffer[2] = {};
    for (int b = 0; b < th_min(2, passes - 1); b++) {
        TH_TRY(th_scratch(call, slices.count * slices.length, sizeof(Bits), &buffer[b].elements));
        TH_TRY(th_scratch(call, slices.count * slices.length, wide ? 8 : 4, &buffer[b].payloads));
    }

    for (int p = 0; p < passes; p++) {
        pass.shift = 8 * (p % sizeof(Bits));
        pass.from = pass.to;
        pass.to = p < passes - 1 ? buffer[p % 2] : Pass::Buffer{};
        TH_TRY(launch(call, count_digits<Bits>, grid, slices, pass));
        if (pass.parts > FEW_PARTS)
            TH_TRY(launch(call, add_up_parts, {unsigned(slices.count * DIGITS), THREADS}, pass.tally, pass.parts));
        TH_TRY(launch(call, wide ? move_by_digit<Bits, uint64_t> : move_by_digit<Bits, uint32_t>, grid, slices, pass));
    }
    return TH_OK;
}

enum ModeStep { FIND_LONGEST, FIND_FIRST, WRITE_MODE };

/* The input is dense and sorted. Each slice has two records, which only grow: the length of its longest run, and the
 * distance from the start of the first such run to the end of the slice. */
template <typename Bits>
__global__ void __launch_bounds__(THREADS)
    find_mode(const __grid_constant__ Slices slices, const int64_t *indices, Counter *records, int parts, int step)
{
    const int64_t number = blockIdx.x / parts, length = slices.length;
    const Slice<Bits> slice = slices.at<Bits>(number);
    Counter *record = records + 2 * number;
    if (step == WRITE_MODE) {
        slice.values[0] = slice.input[length - record[FIND_FIRST]];
        slice.indices[0] = indices[(number + 1) * length - record[FIND_FIRST]];
        return;
    }
    const auto key_at = [&](int64_t i) { return key_of(slices.code, slice.input.data[i]); };
    Counter best = 0;
    for (int64_t i = blockIdx.x % parts * THREADS + threadIdx.x; i < length; i += parts * THREADS) {
        if (step == FIND_LONGEST) {
            best = max(best, Counter(run_length(key_at, i, length)));
        } else if (const int64_t last = i + record[FIND_LONGEST] - 1; last < length && key_at(i) == key_at(last)) {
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
    return with_width(slices.loop.type[TH_ORDER_INPUT],
                      [&](auto zero) { return run_passes<decltype(zero)>(call, Slices(slices), in_place); });
}

THStatus mode_long(th_call *call, const th_ordering &slices)
{
    th_ordering sorting = slices, sorted = slices;
    TH_TRY(redirect_to_scratch(call, sorting, TH_ORDER_VALUES, slices.length));
    TH_TRY(redirect_to_scratch(call, sorting, TH_ORDER_INDICES, slices.length));
    TH_TRY(sort_long(call, sorting, false));
    th_read_values_of(&sorted, &sorting);

    const int64_t count = slices.loop.count;
    const int parts = int(th_min(slices.length / THREADS, th_ceil_div(8 * multiprocessors(call), count)));
    const auto *indices = reinterpret_cast<const int64_t *>(sorting.loop.data[TH_ORDER_INDICES]);
    Counter *records;
    TH_TRY(zeroed_counters(call, 2 * count, &records));
    return with_width(slices.loop.type[TH_ORDER_INPUT], [&](auto zero) {
        const auto kernel = find_mode<decltype(zero)>;
        for (const int step : {FIND_LONGEST, FIND_FIRST})
            TH_TRY(launch(call, kernel, {unsigned(count * parts), THREADS}, Slices(sorted), indices, records, parts,
                          step));
        return launch(call, kernel, {unsigned(count), 1}, Slices(sorted), indices, records, 1, WRITE_MODE);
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
