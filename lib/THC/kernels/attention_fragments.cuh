/* What attention's kernels for tensor cores share. A warp holds 16 rows of a matrix, in fragments of 8 columns: a lane
 * has rows `lane / 4` and 8 more, and in them the two columns from `lane % 4 * 2`. The order of a sum's terms is free,
 * so the kernels deal out keys and elements in whichever order gives each lane whole packs.
 *
 * The rows that belong to a key head are its queries, each for all the heads of the group. */
#pragma once

#include "THC/kernels/attention_terms.cuh"

namespace thc
{

constexpr int FRAGMENT_ROWS = 16, QUAD = 4, NARROW_PACK = 8;

/* Whether all four operands are of a narrow type and come in packs, on a device whose code has the instructions. */
inline bool suits_tensor_cores(const th_call *call, const th_attention &p)
{
    constexpr int ARCHITECTURES[] = {__CUDA_ARCH_LIST__}, LONGEST_SIZE = 128;
    const auto fits = [](const th_heads &tensor, int64_t size) { return comes_in_packs(tensor, size, NARROW_PACK); };
    return ARCHITECTURES[TH_COUNT_OF(ARCHITECTURES) - 1] >= 800 && thc_properties(call)->major >= 8 &&
           th_is_narrow(p.type) && !p.backward && p.dropout == 0 && float(p.scale) > 0 && float(p.scale) < 0x1p100F &&
           th_max(p.size, p.value_size) <= LONGEST_SIZE &&
           th_max(p.batch * p.heads * p.queries, p.keys) <= INT32_MAX / 16 && fits(p.query, p.size) &&
           fits(p.key, p.size) && fits(p.value, p.value_size) && fits(p.output, p.value_size);
}

/* How blocks share out the rows. */
struct RowTiles {
    Divider group, tiles, key_heads;
    int rows; /* of a key head */

    RowTiles(const th_attention &p, int height)
        : group(p.heads / p.key_heads), tiles(th_ceil_div(p.queries * group.divisor, height)), key_heads(p.key_heads),
          rows(int(p.queries * group.divisor))
    {
    }
    int64_t count(const th_attention &p) const { return p.batch * p.key_heads * tiles.divisor; }
};

struct RowTile {
    int entry, key_head, first;

    /* The last queries come first, since with causality they have the most to do. */
    __device__ RowTile(const RowTiles &all, unsigned number, int height)
    {
        const unsigned pair = all.tiles.quotient(number);
        entry = all.key_heads.quotient(pair);
        key_head = pair - entry * all.key_heads.divisor;
        first = ((pair + 1) * all.tiles.divisor - 1 - number) * height;
    }
};

/* One past the end stands for the last. */
struct QueryRow {
    int head, query;

    __device__ QueryRow(const RowTiles &all, const RowTile &tile, int offset)
    {
        const int row = min(tile.first + offset, all.rows - 1);
        query = all.group.quotient(row);
        head = (tile.key_head - query) * int(all.group.divisor) + row;
    }
};

/* sums += a * b, for 16 terms. */
template <typename T>
__device__ __forceinline__ void multiply_add([[maybe_unused]] float (&sums)[4], [[maybe_unused]] uint4 a,
                                             [[maybe_unused]] uint32_t b0, [[maybe_unused]] uint32_t b1)
{
#if __CUDA_ARCH__ >= 800
#define THC_MMA(type)                                                                                      \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, " \
        "{%8, %9}, {%0, %1, %2, %3};"                                                                      \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                       \
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))
    if constexpr (std::is_same_v<T, __half>)
        THC_MMA("f16");
    else
        THC_MMA("bf16");
#undef THC_MMA
#endif
}

/* The same for 32 terms, of which a lane has a pack: of each of its two queries, and of one key. */
template <typename T>
__device__ __forceinline__ void add_scores(float (&scores)[4], const uint4 (&queries)[2], uint4 key)
{
    multiply_add<T>(scores, {queries[0].x, queries[1].x, queries[0].y, queries[1].y}, key.x, key.y);
    multiply_add<T>(scores, {queries[0].z, queries[1].z, queries[0].w, queries[1].w}, key.z, key.w);
}

template <typename T>
__device__ __forceinline__ uint32_t rounded_pair(float low, float high)
{
    uint32_t word;
    if constexpr (std::is_same_v<T, __half>) {
        const __half2 pair = __floats2half2_rn(low, high);
        memcpy(&word, &pair, sizeof word);
    } else {
        const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
        memcpy(&word, &pair, sizeof word);
    }
    return word;
}

/* Two fragments of weights, as the left factor of a product. */
template <typename T>
__device__ __forceinline__ uint4 as_factor(const float (&a)[4], const float (&b)[4])
{
    return {rounded_pair<T>(a[0], a[1]), rounded_pair<T>(a[2], a[3]), rounded_pair<T>(b[0], b[1]),
            rounded_pair<T>(b[2], b[3])};
}

template <typename T>
__device__ __forceinline__ uint4 pack_or_zeros(const T *from, bool exists)
{
    return exists ? *reinterpret_cast<const uint4 *>(from) : uint4();
}

__device__ __forceinline__ float power_of_two(float x)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* exp(x * unit), where x is at most 0. */
__device__ __forceinline__ float decay(float x, float unit)
{
    return power_of_two(x * (unit * float(M_LOG2E)));
}

/* The softmax of 16 rows over the keys so far, and the values so weighted. Scores count in some positive `unit`. */
template <int SIZE>
struct RunningRows {
    float peak[2] = {-INFINITY, -INFINITY}; /* one of the row's scores, which none exceeds by much */
    float sum[2] = {};                      /* the lane's share */
    float weighted[SIZE / 8][4] = {};

    /* Turns more scores into weights, whose products with the values the caller adds. The peaks stay unless a weight
     * would be too large for Half, or a peak is so far from 0 that rounding its exponent would show. */
    template <int FRAGMENTS>
    __device__ __forceinline__ void weigh(float (&scores)[FRAGMENTS][4], float unit)
    {
        constexpr float HIGHEST_EXPONENT = 8, FAR = 256;
        const float rate = unit * float(M_LOG2E);
        float top[2], offset[2];
        bool stays = true;
#pragma unroll
        for (int h = 0; h < 2; h++) {
            top[h] = peak[h];
#pragma unroll
            for (int f = 0; f < FRAGMENTS; f++)
                top[h] = fmaxf(top[h], fmaxf(scores[f][2 * h], scores[f][2 * h + 1]));
            offset[h] = -peak[h] * rate;
            stays &= (fabsf(offset[h]) < FAR) & (fmaf(top[h], rate, offset[h]) < HIGHEST_EXPONENT);
        }
        if (!__all_sync(ALL_LANES, stays)) {
#pragma unroll
            for (int h = 0; h < 2; h++) {
                raise(h, top[h], unit);
                offset[h] = 0;
#pragma unroll
                for (int i = 0; i < 2 * FRAGMENTS; i++)
                    scores[i / 2][2 * h + i % 2] -= shift_for(peak[h]);
            }
        }
#pragma unroll
        for (int i = 0; i < 4 * FRAGMENTS; i++) {
            float &score = scores[i / 4][i % 4];
            sum[i / 2 % 2] += score = power_of_two(fmaf(score, rate, offset[i / 2 % 2]));
        }
    }

    /* To the greatest `top` among the row's lanes. */
    __device__ __forceinline__ void raise(int h, float top, float unit)
    {
        top = fmaxf(top, __shfl_xor_sync(ALL_LANES, top, 1));
        top = fmaxf(top, __shfl_xor_sync(ALL_LANES, top, 2));
        const float fade = decay(peak[h] - shift_for(top), unit);
        peak[h] = top;
        sum[h] *= fade;
#pragma unroll
        for (int i = 0; i < SIZE / 4; i++)
            weighted[i / 2][2 * h + i % 2] *= fade;
    }

    __device__ __forceinline__ float whole_sum(int h) const
    {
        const float half = sum[h] + __shfl_xor_sync(ALL_LANES, sum[h], 1);
        return half + __shfl_xor_sync(ALL_LANES, half, 2);
    }
};

} // namespace thc
