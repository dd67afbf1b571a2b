/* A cluster of blocks takes 16 rows, and its warps take the keys in turn, a strip of 16 at a time, from memory straight
 * into fragments. Each warp has a partial result for each row: the peak score, the sum of the weights, and the values
 * so weighted. A block joins those of its warps and hands them to the block that finishes the row. */
#include "THC/kernels/attention_strips.cuh"

#include "THC/kernels/ahead.cuh"
#include "THC/kernels/attention_partials.cuh"
#include "THC/kernels/cluster.cuh"
#include "THC/kernels/team.cuh"
#include "THC/kernels/words.cuh"

namespace thc
{
namespace
{

constexpr int STRIP = 16, MOST_WARPS = 8, MOST_SPLITS = 8;
enum { NEW_KEY, NEW_VALUE, QUERIES, STAGED_ROWS = QUERIES + FRAGMENT_ROWS };

struct Strips {
    RowTiles tiles;
    int split_bits; /* of the number of blocks in a cluster */
    thc_fault_sink sink;
};

template <int SIZE>
__device__ PartialColumns join(const Partial<SIZE> *partials, int count, int column)
{
    static_assert(MOST_WARPS == MOST_SPLITS);
    return PartialColumns::join<MOST_WARPS>([&](int i) { return partials + i; }, count, column, 1);
}

/* A pack of the new key, the new value or a query, on its way to shared memory. */
template <typename T, int SIZE>
struct Source {
    const T *own = nullptr, *partner = nullptr; /* NULL for zeros, and for a pack that is not turned */
    const float *cos, *sin;
    T *cache = nullptr; /* where it goes for position 0, if this block is to write it */

    __device__ Source(const th_attention_step &step, const RowTiles &tiles, const RowTile &tile, int item, bool writes)
    {
        const th_attention &p = step.attention;
        const int row = item / (SIZE / NARROW_PACK), column = item % (SIZE / NARROW_PACK) * NARROW_PACK;
        const int pairs = row == NEW_VALUE ? 0 : int(step.pairs);
        const int64_t angle = int64_t(tile.entry) * pairs + column - (column < pairs ? 0 : pairs);
        cos = static_cast<const float *>(step.cos) + angle;
        sin = static_cast<const float *>(step.sin) + angle;
        if (column >= int(row == NEW_VALUE ? p.value_size : p.size) || (row < QUERIES && !p.last))
            return;
        if (row >= QUERIES) {
            const QueryRow query(tiles, tile, row - QUERIES);
            own = row_of<T>(p.query, tile.entry, query.head, query.query) + column;
        } else {
            own = row_of<T>(row == NEW_KEY ? step.key : step.value, tile.entry, tile.key_head, 0) + column;
            cache =
                writes ? row_of<T>(row == NEW_KEY ? p.key : p.value, tile.entry, tile.key_head, 0) + column : nullptr;
        }
        partner = column < pairs ? own + pairs : column < 2 * pairs ? own - pairs : nullptr;
    }

    __device__ uint4 load() const
    {
        if (!partner)
            return pack_or_zeros(own, own);
        using Table = Pack<float, NARROW_PACK>;
        const Words<T> x = Words<T>::load(own), y = Words<T>::load(partner);
        const Table cosines = *reinterpret_cast<const Table *>(cos), sines = *reinterpret_cast<const Table *>(sin);
        const float sign = own < partner ? -1 : 1;
        const auto turned = [&](int e) { return x[e] * cosines.at[e] + y[e] * sines.at[e] * sign; };
        const auto pair = [&](int e) { return rounded_pair<T>(turned(e), turned(e + 1)); };
        return {pair(0), pair(2), pair(4), pair(6)};
    }
};

/* A lane has the scores of four successive keys, and so their values and the mask's entries for them. */
template <typename T, int SIZE>
struct Strip {
    uint4 keys[2][SIZE / 32], values[4][SIZE / 64];
    uint32_t masks[2][4] = {}; /* the bits of a bias's entries, or a mask's */
    const int line = threadIdx.x % WARP / QUAD, member = threadIdx.x % QUAD;
    const T *first_key, *first_value; /* the lane's, in strip 0 */
    const char *mask_rows[2];

    __device__ int key_at(int i) const { return line / 2 * 4 + 2 * i + line % 2; }
    __device__ int value_at(int i) const { return 4 * member + i; }
    __device__ int key_pack(int c) const { return QUAD * c + member; }
    __device__ int value_pack(int c) const { return 8 * c + line; }

    __device__ Strip(const th_attention &p, const RowTiles &tiles, const RowTile &tile)
        : first_key(row_of<T>(p.key, tile.entry, tile.key_head, key_at(0)) + key_pack(0) * NARROW_PACK),
          first_value(row_of<T>(p.value, tile.entry, tile.key_head, value_at(0)) + value_pack(0) * NARROW_PACK)
    {
        for (int h = 0; h < 2; h++) {
            const QueryRow own(tiles, tile, line + 8 * h);
            const th_heads &mask = p.bias.data ? p.bias : p.mask;
            const int64_t offset = th_row_offset(&mask, tile.entry, own.head, own.query) + value_at(0);
            mask_rows[h] = mask.data + (p.bias.data ? offset * sizeof(T) : offset);
        }
    }

    __device__ void load_keys(const th_attention &p, int first, int end)
    {
#pragma unroll
        for (int i = 0; i < 2 * SIZE / 32; i++)
            keys[i % 2][i / 2] =
                pack_or_zeros(first_key + int64_t(first + i % 2 * 2) * int(p.key.stride[2]) + i / 2 * 32,
                              first + key_at(i % 2) < end && key_pack(i / 2) * NARROW_PACK < int(p.size));
    }

    __device__ void load_values_and_masks(const th_attention &p, int first, int end)
    {
#pragma unroll
        for (int i = 0; i < 4 * SIZE / 64; i++)
            values[i % 4][i / 4] =
                pack_or_zeros(first_value + int64_t(first + i % 4) * int(p.value.stride[2]) + i / 4 * 64,
                              first + value_at(i % 4) < end && value_pack(i / 4) * NARROW_PACK < int(p.value_size));
        if (p.bias.data)
            load_masks<uint16_t>(first, end);
        else if (p.mask.data)
            load_masks<uint8_t>(first, end);
    }

    template <typename Entry>
    __device__ void load_masks(int first, int end)
    {
#pragma unroll
        for (int i = 0; i < 8; i++)
            if (first + value_at(i % 4) < end)
                masks[i / 4][i % 4] = (reinterpret_cast<const Entry *>(mask_rows[i / 4]) + first)[i % 4];
    }

    /* `seen` is how many of the strip's keys causality leaves the row. */
    __device__ void finish_scores(const th_attention &p, float (&scores)[2][4], int h, int seen) const
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            float &score = scores[i / 2][2 * h + i % 2];
            const float added = p.mask.data ? (masks[h][i] ? 0 : -INFINITY) : Words<T, 2>{{{masks[h][i]}}}[0];
            score = value_at(i) < seen && added != -INFINITY ? score * float(p.scale) + added : -INFINITY;
        }
    }

    /* Puts the new token at its place in the strip, and clears the values after it. */
    __device__ void end_with(int place, const uint4 *key, const uint4 *value)
    {
#pragma unroll
        for (int i = 0; i < 2; i++)
#pragma unroll
            for (int c = 0; c < SIZE / 32; c++)
                keys[i][c] = key_at(i) == place ? key[key_pack(c)] : keys[i][c];
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int c = 0; c < SIZE / 64; c++)
                values[i][c] = value_at(i) < place    ? values[i][c]
                               : value_at(i) == place ? value[value_pack(c)]
                                                      : uint4();
    }

    /* Fragment 8c + e has element e of each pack from 8c on. */
    __device__ void add_values(float (&weighted)[SIZE / 8][4], uint4 weights) const
    {
#pragma unroll
        for (int f = 0; f < SIZE / 8; f++) {
            const auto word = [&](int i) { return (&values[i][f / 8].x)[f % 8 / 2]; };
            const unsigned halves = f % 2 ? 0x7632 : 0x5410;
            multiply_add<T>(weighted[f], weights, __byte_perm(word(0), word(1), halves),
                            __byte_perm(word(2), word(3), halves));
        }
    }
};

template <typename T, int SIZE>
__global__ void __launch_bounds__(MOST_WARPS *WARP, SIZE == 64 ? 2 : 1)
    attend_strips(const __grid_constant__ th_attention_step step, const __grid_constant__ Strips plan)
{
    constexpr int PACKS = SIZE / NARROW_PACK;
    __shared__ uint4 staged[STAGED_ROWS][PACKS + 1];
    __shared__ Inbox inbox;
    extern __shared__ uint4 partial_memory[];
    const th_attention &p = step.attention;
    const int splits = 1 << plan.split_bits, split = blockIdx.x & (splits - 1);
    const int warps = blockDim.x / WARP, warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const RowTile tile(plan.tiles, blockIdx.x >> plan.split_bits, FRAGMENT_ROWS);
    const int rows = min(plan.tiles.rows - tile.first, FRAGMENT_ROWS), room = int(p.keys);
    const bool writes = split == 0 && tile.first == 0;
    int first = (warp * splits + split) * STRIP;

    let_next_start();
    Strip<T, SIZE> strip(p, plan.tiles, tile);
    Source<T, SIZE> source(step, plan.tiles, tile, threadIdx.x, writes);
    compute_now(strip.first_key, strip.first_value, strip.mask_rows[0], strip.mask_rows[1], source.own, source.partner,
                source.cos, source.sin, source.cache);
    if (const int j = first + lane % STRIP; j < room && p.last) {
        const T *row = row_of<T>(lane < STRIP ? p.key : p.value, tile.entry, tile.key_head, j);
#pragma unroll 1
        for (int column = 0; column < int(lane < STRIP ? p.size : p.value_size); column += 16)
            fetch_ahead(row + column);
    }
    if (splits > 1)
        inbox.open(((rows - split + splits - 1) & -splits) * sizeof(Partial<SIZE>));
    await_turn();

    /* The first strip is under way before the length is known. */
    strip.load_keys(p, first, room);
    strip.load_values_and_masks(p, first, room);
    const int64_t last = p.last ? p.last[tile.entry] : room - 1;
#pragma unroll 1
    for (int item = threadIdx.x; item < (QUERIES + rows) * PACKS; item += blockDim.x) {
        if (item != threadIdx.x)
            source = Source<T, SIZE>(step, plan.tiles, tile, item, writes);
        const uint4 pack = staged[item / PACKS][item % PACKS] = source.load();
        if (source.cache && uint64_t(last) < uint64_t(room))
            *reinterpret_cast<uint4 *>(source.cache + last * (item < PACKS ? p.key : p.value).stride[2]) = pack;
    }
    const bool is_lost = uint64_t(last) >= uint64_t(room);
    if (is_lost && threadIdx.x == 0)
        report_bad_index(plan.sink, last, 0, room - 1);
    const auto seen_by = [&](int row) {
        return is_lost ? 0 : min(int(last), QueryRow(plan.tiles, tile, row).query + int(p.reach)) + 1;
    };
    const int end = seen_by(rows - 1), seen[] = {seen_by(strip.line), seen_by(strip.line + 8)};
    __syncthreads();

    uint4 queries[SIZE / 32][2];
#pragma unroll
    for (int i = 0; i < 2 * SIZE / 32; i++)
        queries[i / 2][i % 2] = staged[QUERIES + min(strip.line + i % 2 * 8, rows - 1)][strip.key_pack(i / 2)];
    RunningRows<SIZE> running;
#pragma unroll 1
    for (int next; first < end; first = next) {
        next = first + warps * splits * STRIP;
        if (p.last && end <= first + STRIP)
            strip.end_with(end - 1 - first, staged[NEW_KEY], staged[NEW_VALUE]);
        float scores[2][4] = {};
#pragma unroll
        for (int i = 0; i < 2 * SIZE / 32; i++)
            add_scores<T>(scores[i % 2], queries[i / 2], strip.keys[i % 2][i / 2]);
        if (next < end)
            strip.load_keys(p, next, end);
        for (int h = 0; h < 2; h++)
            strip.finish_scores(p, scores, h, seen[h] - first);
        running.weigh(scores, 1);
        strip.add_values(running.weighted, as_factor<T>(scores[0], scores[1]));
        if (next < end)
            strip.load_values_and_masks(p, next, end);
    }

    Partial<SIZE> *of_blocks = reinterpret_cast<Partial<SIZE> *>(partial_memory), *of_warps = of_blocks + FRAGMENT_ROWS;
#pragma unroll
    for (int h = 0; h < 2; h++) {
        const float sum = running.whole_sum(h);
        if (strip.line + 8 * h >= rows)
            continue;
        Partial<SIZE> &own = of_warps[(strip.line + 8 * h) * warps + warp];
        if (strip.member == 0)
            own.peak = running.peak[h], own.sum = sum;
#pragma unroll
        for (int i = 0; i < SIZE / 16; i++) {
            const auto at = [&](int e) { return running.weighted[i / 4 * 8 + i % 2 * 4 + e][2 * h + i % 4 / 2]; };
            own.weighted[i / 4 * 16 + strip.member * 4 + i % 4] = {at(0), at(1), at(2), at(3)};
        }
    }
    __syncthreads();
    if (splits > 1) {
#pragma unroll 1
        for (int item = threadIdx.x; item < rows * (SIZE / 4); item += blockDim.x) {
            const int row = item / (SIZE / 4), column = item % (SIZE / 4);
            const PartialColumns all = join(of_warps + row * warps, warps, column);
            Partial<SIZE> &to = of_blocks[(row & -splits) + split];
            inbox.send(row & (splits - 1), &to.weighted[column], all.weighted);
            if (column == 0)
                inbox.send(row & (splits - 1), &to, float4{all.peak, all.sum, 0, 0});
        }
        inbox.await_all();
    }
    const int count = splits > 1 ? splits : warps;
#pragma unroll 1
    for (int item = threadIdx.x, row; (row = item / (SIZE / 4) * splits + split) < rows; item += blockDim.x) {
        const int column = item % (SIZE / 4);
        const PartialColumns all = join((splits > 1 ? of_blocks : of_warps) + item / (SIZE / 4) * count, count, column);
        all.store<T>(p, tile, QueryRow(plan.tiles, tile, row), column, 1);
    }
}

struct Sharing {
    int warps, splits;
    int64_t tiles, steps; /* of a warp */
};

/* More warps take part until each has one strip, or the device is full. */
Sharing share(const th_call *call, const th_attention &p)
{
    const RowTiles tiles(p, FRAGMENT_ROWS);
    const bool is_large = th_max(p.size, p.value_size) > 64;
    const int64_t keys = th_min(p.keys, p.queries + p.reach), strips = th_ceil_div(keys, STRIP);
    const int64_t room = multiprocessors(call) * (is_large ? 1 : 2) * MOST_WARPS / tiles.count(p);
    const int wanted = power_of_two_for(th_min(strips, room / 2 + 1), MOST_WARPS * MOST_SPLITS);
    const int most_warps = is_large && tiles.rows > 8 ? 4 : MOST_WARPS; /* for the shared memory */
    const int warps = max(min(wanted, most_warps), 4);
    const int splits = has_hopper_code(call) ? min(max(wanted / warps, 1), MOST_SPLITS) : 1;
    return {warps, splits, tiles.count(p), th_ceil_div(strips, warps * splits)};
}

template <typename T, int SIZE>
THStatus attend(th_call *call, const th_attention_step &step)
{
    const Sharing s = share(call, step.attention);
    Strips plan = {RowTiles(step.attention, FRAGMENT_ROWS), __builtin_ctz(s.splits), {}};
    if (step.attention.last)
        TH_TRY(thc_open_fault_sink(call, &plan.sink));
    const size_t partials = FRAGMENT_ROWS + s.warps * min(plan.tiles.rows, FRAGMENT_ROWS);
    const Grid grid = {unsigned(s.tiles * s.splits), unsigned(s.warps * WARP), partials * sizeof(Partial<SIZE>),
                       unsigned(s.splits)};
    return launch(call, attend_strips<T, SIZE>, grid, step, plan);
}

} // namespace

/* Each tile of rows reads all the keys, so with several the problem must be small. With one, a few blocks must not be
 * left with a long cache. */
bool suits_strips(const th_call *call, const th_attention_step &step)
{
    constexpr int64_t FEW_STEPS = 8, KEYS_FOR_A_MULTIPROCESSOR = 512, LEAST_COST_IN_KEYS = 128;
    const th_attention &p = step.attention;
    const bool token_fits =
        !p.last || (comes_in_packs(step.key, p.size, NARROW_PACK) &&
                    comes_in_packs(step.value, p.value_size, NARROW_PACK) && !thc_is_synchronous() &&
                    step.pairs % NARROW_PACK == 0 && is_aligned(step.cos, 16) && is_aligned(step.sin, 16));
    const bool mask_fits = p.bias.data ? !p.mask.data && p.bias.stride[3] == 1 : !p.mask.data || p.mask.stride[3] == 1;
    if (!suits_tensor_cores(call, p) || (p.key.stride[2] | p.value.stride[2]) > INT32_MAX || !mask_fits || !token_fits)
        return false;
    const Sharing s = share(call, p);
    if (p.queries > 1 && s.tiles > p.batch * p.key_heads)
        return s.tiles * th_max(p.keys, LEAST_COST_IN_KEYS) <= multiprocessors(call) * KEYS_FOR_A_MULTIPROCESSOR;
    return p.queries > 1 || s.steps <= FEW_STEPS || 3 * s.tiles * s.splits >= multiprocessors(call);
}

THStatus attend_by_strips(th_call *call, const th_attention_step &step)
{
    const th_attention &p = step.attention;
    if (th_max(p.size, p.value_size) <= 64)
        return p.type == TH_Half ? attend<__half, 64>(call, step) : attend<__nv_bfloat16, 64>(call, step);
    return p.type == TH_Half ? attend<__half, 128>(call, step) : attend<__nv_bfloat16, 128>(call, step);
}

} // namespace thc
