/* A block takes a tile of rows, and each of its warps 16 or 32 of them. The keys and values pass through shared memory
 * 64 at a time, while the next are on their way. They lie there in such an order that a lane's scores are those of 16
 * successive keys, for which it reads a mask in whole packs. Where tiles are few and keys many, the blocks of a cluster
 * split the keys. */
#include "THC/kernels/attention_tiles.cuh"

#include "THC/kernels/attention_partials.cuh"
#include "THC/kernels/cluster.cuh"
#include "THC/kernels/share.cuh"
#include "THC/kernels/staging.cuh"
#include "THC/kernels/words.cuh"

namespace thc
{
namespace
{

constexpr int KEYS = 64, RUN = KEYS / QUAD, FRAGMENTS = KEYS / 8, WARPS = 4, CLUSTER = 3;

/* The rows are padded so that no load has two packs in one bank. */
template <int SIZE>
struct Stage {
    static constexpr int PACKS = SIZE / NARROW_PACK;
    uint4 keys[KEYS][PACKS | 4], values[KEYS][PACKS + 1];
};

/* Where a stage has a key. It only moves bits, so the places of numbers that share none add up. */
__device__ constexpr unsigned place_of(unsigned key)
{
    return key % RUN / 2 * 8 + key / RUN * 2 + key % 2;
}

/* One pack of each of a head's keys or values. An address takes one instruction. */
template <typename T>
struct Column {
    const char *first;
    uint32_t step;

    __device__ Column(const th_heads &all, const RowTile &tile, int pack)
        : first(settled(
              reinterpret_cast<const char *>(row_of<T>(all, tile.entry, tile.key_head, 0) + pack * NARROW_PACK))),
          step(uint32_t(all.stride[2]) * uint32_t(sizeof(T)))
    {
    }

    __device__ const void *at(uint32_t key) const { return first + uint64_t(key) * step; }
};

/* Four matrices of 8 x 8, of which each lane names a row. */
__device__ __forceinline__ uint4 load_transposed(const uint4 *row)
{
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(unsigned(__cvta_generic_to_shared(row)))
                 : "memory");
    return words;
}

/* Applies a lane's pack of a mask to its scores for the row h. */
__device__ __forceinline__ void hide(float (&scores)[FRAGMENTS][4], int h, uint4 bytes)
{
#pragma unroll
    for (int i = 0; i < RUN; i++)
        if (!((&bytes.x)[i / 4] & 0xFFU << i % 4 * 8))
            scores[i / 2][2 * h + i % 2] = -INFINITY;
}

/* The same for a mask, or for the scale and a bias, from the key `first`. */
template <typename T>
__device__ __forceinline__ void apply_mask(const th_attention &p, float (&scores)[FRAGMENTS][4], int h, int64_t row,
                                           int first)
{
    if (p.mask.data)
        return hide(scores, h, pack_or_zeros(p.mask.data + row + first, first < int(p.keys)));
    const float scale = float(p.scale);
    Words<T> bias[RUN / NARROW_PACK] = {};
#pragma unroll
    for (int k = 0; k < RUN / NARROW_PACK; k++)
        if (first + k * NARROW_PACK < int(p.keys))
            bias[k] = Words<T>::load(reinterpret_cast<const T *>(p.bias.data) + row + first + k * NARROW_PACK);
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        float &score = scores[i / 2][2 * h + i % 2];
        score = score * scale + bias[i / NARROW_PACK][i % NARROW_PACK];
    }
}

/* A lane's share of row h, rounded. */
template <typename T, int SIZE>
__device__ __forceinline__ void put_row(const RunningRows<SIZE> &running, int h, float sum, uint4 *row)
{
    const float factor = sum == 0 ? 0 : __fdividef(1, sum);
#pragma unroll
    for (int f = 0; f < SIZE / 8; f++)
        (&row[f].x)[threadIdx.x % QUAD] =
            rounded_pair<T>(running.weighted[f][2 * h] * factor, running.weighted[f][2 * h + 1] * factor);
}

/* Each block leaves its rows in `partials`, and joins some of them from all the blocks. */
template <typename T, int SPLITS, int SIZE, int BANDS>
__device__ __forceinline__ void join_splits(const th_attention &p, const RowTiles &tiles, const RowTile &tile,
                                            const RunningRows<SIZE> (&bands)[BANDS], float unit,
                                            Partial<SIZE> *partials)
{
    const int member = threadIdx.x % QUAD;
#pragma unroll
    for (int r = 0; r < 2 * BANDS; r++) {
        const RunningRows<SIZE> &running = bands[r / 2];
        const int h = r % 2;
        Partial<SIZE> &own = partials[threadIdx.x / WARP * BANDS * FRAGMENT_ROWS + 8 * r + threadIdx.x % WARP / QUAD];
        if (const float sum = running.whole_sum(h); member == 0) {
            own.peak = running.peak[h];
            own.sum = sum;
        }
#pragma unroll
        for (int f = 0; f < SIZE / 8; f++)
            reinterpret_cast<float2 *>(own.weighted)[QUAD * f + member] = {running.weighted[f][2 * h],
                                                                           running.weighted[f][2 * h + 1]};
    }
    meet_neighbours(SPLITS);
    const int items = min(tiles.rows - tile.first, WARPS * BANDS * FRAGMENT_ROWS) * (SIZE / 4);
#pragma unroll 2
    for (int item = blockIdx.x % SPLITS * WARPS * WARP + threadIdx.x; item < items; item += SPLITS * WARPS * WARP) {
        const int row = item / (SIZE / 4), column = item % (SIZE / 4);
        const auto of_block = [&](int i) { return at_neighbour(partials + row, i, SPLITS); };
        PartialColumns::join<SPLITS>(of_block, SPLITS, column, unit)
            .template store<T>(p, tile, QueryRow(tiles, tile, row), column, unit);
    }
    Inbox::announce(); /* a block must outlast the others' reads, which need no fence */
    Inbox::await_others();
}

template <typename T, int SIZE, int BANDS, int SPLITS>
__global__ void __launch_bounds__(WARPS *WARP, (SIZE * BANDS <= 64 ? 16 : 8) / WARPS)
    attend_tiles(const __grid_constant__ th_attention p, const __grid_constant__ RowTiles tiles)
{
    constexpr int PACKS = SIZE / NARROW_PACK, OF_WARP = BANDS * FRAGMENT_ROWS, LINES = WARPS * WARP / PACKS;
    extern __shared__ uint4 stage_memory[];
    Stage<SIZE> *stages = reinterpret_cast<Stage<SIZE> *>(stage_memory);
    const auto stage_of = [&](unsigned key) -> Stage<SIZE> & { return stages[key / KEYS % 2]; };
    const int lane = threadIdx.x % WARP, line = lane / QUAD, member = lane % QUAD, top = threadIdx.x / WARP * OF_WARP;
    const RowTile tile(tiles, blockIdx.x / SPLITS, WARPS * OF_WARP);
    const auto seen_by = [&](int row) { return min(int(p.keys), QueryRow(tiles, tile, row).query + int(p.reach) + 1); };
    const int seen_by_tile = seen_by(WARPS * OF_WARP - 1), seen_by_all = seen_by(top);
    const int span = ((seen_by_tile - 1) / (SPLITS * KEYS) + 1) * KEYS, begin = int(blockIdx.x % SPLITS) * span;
    const int end = SPLITS > 1 ? min(begin + span, seen_by_tile) : seen_by_tile;
    const int seen_by_any = tile.first + top < tiles.rows ? seen_by(top + OF_WARP - 1) : 0;

    const int pack = threadIdx.x % PACKS;
    const bool has_key = pack * NARROW_PACK < int(p.size), has_value = pack * NARROW_PACK < int(p.value_size);
    const Column<T> keys(p.key, tile, has_key ? pack : 0), values(p.value, tile, has_value ? pack : 0);
    const auto begin_stage = [&](int first) {
        Stage<SIZE> &stage = stage_of(first);
        const unsigned own = threadIdx.x / PACKS;
#pragma unroll
        for (unsigned i = 0; i < KEYS; i += LINES) {
            const int key = first + int(i + own), j = min(key, end - 1);
            begin_copy(&stage.keys[place_of(own)][pack] + place_of(i) * TH_COUNT_OF(*stage.keys), keys.at(j),
                       has_key ? 16 : 0);
            begin_copy(&stage.values[place_of(own)][pack] + place_of(i) * TH_COUNT_OF(*stage.values), values.at(j),
                       has_value && key < end ? 16 : 0);
        }
        end_batch();
    };
    await_turn();
    if (SPLITS == 1 || begin < end)
        begin_stage(begin);

    const bool is_masked = p.bias.data || p.mask.data;
    const bool hides_alike =
        p.mask.data && p.mask.stride[2] == 0 && (p.mask.stride[1] == 0 || tiles.group.divisor == 1);
    const char *of_all_rows = p.mask.data + th_row_offset(&p.mask, tile.entry, tile.key_head, 0) + member * RUN;
    const float unit = p.bias.data ? 1 : float(p.scale);
    uint4 queries[BANDS][SIZE / 32][2];
#pragma unroll
    for (int r = 0; r < 2 * BANDS; r++) {
        const QueryRow own(tiles, tile, top + 8 * r + line);
        const T *row = row_of<T>(p.query, tile.entry, own.head, own.query);
#pragma unroll
        for (int c = 0; c < SIZE / 32; c++) {
            const int column = (QUAD * c + member) * NARROW_PACK;
            queries[r / 2][c][r % 2] = pack_or_zeros(row + column, column < int(p.size));
        }
    }
    if (end > begin + KEYS)
        begin_stage(begin + KEYS);
    RunningRows<SIZE> running[BANDS];
#pragma unroll 1
    for (int first = begin; first < end; first += KEYS) {
        const uint4 bytes = pack_or_zeros(of_all_rows + first, hides_alike && first + member * RUN < int(p.keys));
        if (first == begin && end > begin + KEYS)
            await_batches<1>();
        else
            await_batches<0>();
        __syncthreads();
        if (first > begin && first + KEYS < end)
            begin_stage(first + KEYS);
        if (first >= seen_by_any || (hides_alike && !__any_sync(ALL_LANES, bytes.x | bytes.y | bytes.z | bytes.w)))
            continue;
        const Stage<SIZE> &stage = stage_of(first);
        float scores[BANDS][FRAGMENTS][4] = {};
#pragma unroll
        for (int i = 0; i < FRAGMENTS * SIZE / 32; i++) {
            const int f = i % FRAGMENTS, c = i / FRAGMENTS;
            const uint4 key = stage.keys[8 * f + line][QUAD * c + member];
#pragma unroll
            for (int b = 0; b < BANDS; b++)
                add_scores<T>(scores[b][f], queries[b][c], key);
        }
        if (hides_alike) {
#pragma unroll
            for (int r = 0; r < 2 * BANDS; r++)
                hide(scores[r / 2], r % 2, bytes);
        } else if (is_masked) {
#pragma unroll
            for (int r = 0; r < 2 * BANDS; r++) {
                const QueryRow own(tiles, tile, top + 8 * r + line);
                const int64_t row = th_row_offset(p.mask.data ? &p.mask : &p.bias, tile.entry, own.head, own.query);
                apply_mask<T>(p, scores[r / 2], r % 2, row, first + member * RUN);
            }
        }
        if (first + KEYS > seen_by_all) {
#pragma unroll
            for (int r = 0; r < 2 * BANDS; r++) {
                const int seen = seen_by(top + 8 * r + line) - first - member * RUN;
#pragma unroll
                for (int i = 0; i < RUN; i++)
                    if (i >= seen)
                        scores[r / 2][i / 2][r % 2 * 2 + i % 2] = -INFINITY;
            }
        }
#pragma unroll
        for (int b = 0; b < BANDS; b++)
            running[b].weigh(scores[b], unit);
#pragma unroll
        for (int f = 0; f < FRAGMENTS; f += 2) {
#pragma unroll
            for (int c = 0; c < PACKS; c += 2) {
                const uint4 value = load_transposed(&stage.values[8 * f + lane % 16][c + lane / 16]);
#pragma unroll
                for (int b = 0; b < BANDS; b++) {
                    const uint4 weights = as_factor<T>(scores[b][f], scores[b][f + 1]);
                    multiply_add<T>(running[b].weighted[c], weights, value.x, value.y);
                    multiply_add<T>(running[b].weighted[c + 1], weights, value.z, value.w);
                }
            }
        }
    }

    if constexpr (SPLITS > 1) {
        static_assert(2 * sizeof(Stage<SIZE>) >= WARPS * OF_WARP * sizeof(Partial<SIZE>));
        __syncthreads();
        join_splits<T, SPLITS>(p, tiles, tile, running, unit, reinterpret_cast<Partial<SIZE> *>(stages));
        return;
    }

    /* The results pass through the stage that no warp reads any more, and so are stored in whole packs. */
    static_assert(sizeof(Stage<SIZE>) >= WARPS * OF_WARP * (PACKS + 1) * sizeof(uint4));
    auto *results = reinterpret_cast<uint4(*)[PACKS + 1]>(&stage_of(end + KEYS - 1)) + top;
#pragma unroll
    for (int r = 0; r < 2 * BANDS; r++) {
        const float sum = running[r / 2].whole_sum(r % 2);
        put_row<T>(running[r / 2], r % 2, sum, results[8 * r + line]);
        if (p.log_sum && member == 0 && tile.first + top + 8 * r + line < tiles.rows) {
            const QueryRow own(tiles, tile, top + 8 * r + line);
            store_log_sum(p, (tile.entry * p.heads + own.head) * p.queries + own.query,
                          running[r / 2].peak[r % 2] * unit, sum);
        }
    }
    __syncwarp();
    T *output = row_of<T>(p.output, tile.entry, 0, 0) + pack * NARROW_PACK;
#pragma unroll
    for (int i = 0; i < OF_WARP; i += WARP / PACKS) {
        const int row = i + lane / PACKS;
        const QueryRow own(tiles, tile, top + row);
        if (has_value && tile.first + top + row < tiles.rows)
            *reinterpret_cast<uint4 *>(output + own.head * p.output.stride[1] + own.query * p.output.stride[2]) =
                results[row][pack];
    }
}

template <typename T, int SIZE, int BANDS, int SPLITS = 1>
THStatus attend(th_call *call, const th_attention &p)
{
    constexpr size_t BYTES = 2 * sizeof(Stage<SIZE>), BYTES_UNASKED = 48 << 10;
    const auto kernel = attend_tiles<T, SIZE, BANDS, SPLITS>;
    if (BYTES > BYTES_UNASKED)
        TH_TRY(THC_STATUS(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, BYTES)));
    const RowTiles tiles(p, WARPS * BANDS * FRAGMENT_ROWS);
    return launch(call, kernel, {unsigned(tiles.count(p)) * SPLITS, WARPS * WARP, BYTES, SPLITS}, p, tiles);
}

template <typename T>
THStatus attend_as(th_call *call, const th_attention &p)
{
    const int64_t size = th_max(p.size, p.value_size);
    /* Taller tiles read the keys less often, but there must be enough of them; and if split, few enough to all run. */
    const RowTiles tall(p, 2 * WARPS * FRAGMENT_ROWS);
    const bool may_be_tall = size > 32 && size <= 64 && !th_is_causal(&p) && tall.tiles.divisor > 1;
    const double tall_each = double(tall.count(p)) / multiprocessors(call);
    if (splits_tiles(call, p)) {
        if (may_be_tall && CLUSTER * tall_each > 1 && CLUSTER * tall_each < 1.7)
            return attend<T, 64, 2, CLUSTER>(call, p);
        return size <= 64 ? attend<T, 64, 1, CLUSTER>(call, p) : attend<T, 128, 1, CLUSTER>(call, p);
    }
    if (may_be_tall && tall_each >= 4)
        return attend<T, 64, 2>(call, p);
    return size <= 32 ? attend<T, 32, 1>(call, p) : size <= 64 ? attend<T, 64, 1>(call, p) : attend<T, 128, 1>(call, p);
}

} // namespace

/* It pays for many keys, if all the blocks run at once. Clusters do not fill a device to the last place. */
bool splits_tiles(const th_call *call, const th_attention &p)
{
    constexpr int MANY_KEYS = 12 * KEYS;
    const double resident = th_max(p.size, p.value_size) <= 64 ? 3.6 : th_is_causal(&p) ? 2 : 1.5;
    const int64_t blocks = CLUSTER * RowTiles(p, WARPS * FRAGMENT_ROWS).count(p);
    return p.keys >= MANY_KEYS && blocks <= resident * multiprocessors(call) && has_hopper_code(call);
}

THStatus attend_by_tiles(th_call *call, const th_attention &problem)
{
    if (th_max(problem.key.stride[2], problem.value.stride[2]) > INT32_MAX)
        return TH_UNAVAILABLE;
    return problem.type == TH_Half ? attend_as<__half>(call, problem) : attend_as<__nv_bfloat16>(call, problem);
}

} // namespace thc
