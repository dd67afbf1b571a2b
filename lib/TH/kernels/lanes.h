/* Eight floats in an AVX2 register, read from and written to arrays of Float, Half or BFloat16. Code that uses them
 * stands under TH_HAVE_LANES, is marked TH_AVX2, and runs only if th_suits_lanes. */
#pragma once

#include "TH/kernels/avx512.h"
#include "TH/kernels/cpu.h"

enum { TH_VECTOR = 8 }; /* its lanes */

#ifdef __x86_64__
#define TH_HAVE_LANES

/* A loop of a few turns, known when it is compiled, over what should stay in registers. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) /* whose checks take long to compile */
#define TH_UNROLLED(i, count) for (int i = 0; i < (count); i++)
#else
#define TH_UNROLLED(i, count) _Pragma("GCC unroll 12") for (int i = 0; i < (count); i++)
#endif
/* Calls an inline function whose first parameter is the type, so that it is compiled for each. */
#define TH_WITH_LANE_TYPE(type, function, ...)             \
    ((type) == TH_Float  ? function(TH_Float, __VA_ARGS__) \
     : (type) == TH_Half ? function(TH_Half, __VA_ARGS__)  \
                         : function(TH_BFloat16, __VA_ARGS__))

typedef __m256 th_lanes;

static inline bool th_suits_lanes(th_type type)
{
    return (type == TH_Float || th_is_narrow(type)) && th_has_avx2();
}

TH_AVX2 TH_INLINE float th_load_lane(th_type type, const void *array, int64_t at)
{
    if (type == TH_Float)
        return ((const float *)array)[at];
    const uint16_t bits = ((const uint16_t *)array)[at];
    return type == TH_Half ? _cvtsh_ss(bits) : th_bfloat16_to_float(bits);
}

TH_AVX2 TH_INLINE th_lanes th_load_lanes(th_type type, const void *array, int64_t at)
{
    if (type == TH_Float)
        return _mm256_loadu_ps((const float *)array + at);
    return th_load_narrow(type, (const uint16_t *)array + at);
}

/* `marks` start as zeros. */
TH_AVX2 TH_INLINE th_lanes th_mark_non_finite(th_lanes marks, th_lanes v)
{
    return _mm256_or_ps(marks, v * 0);
}

TH_AVX2 TH_INLINE bool th_is_unmarked(th_lanes marks)
{
    return !_mm256_movemask_ps(_mm256_cmp_ps(marks, marks, _CMP_UNORD_Q));
}

/* Writes the first `count` lanes, or all if there are no more. */
TH_AVX2 TH_INLINE void th_store_lanes(th_type type, void *array, int64_t at, th_lanes v, int64_t count)
{
    const int64_t width = type == TH_Float ? sizeof(float) : sizeof(uint16_t);
    char *to = (char *)array + at * width;
    uint16_t bits[2 * TH_VECTOR]; /* room for the floats too */
    if (type == TH_Float)
        _mm256_storeu_ps(count >= TH_VECTOR ? (float *)to : (float *)bits, v);
    else
        th_store_narrow(type, bits, v, v);
    if (count >= TH_VECTOR) {
        if (type != TH_Float)
            memcpy(to, bits, TH_VECTOR * width);
        return;
    }
    TH_UNROLLED (bit, 3) {
        const int64_t piece = 4 >> bit, first = count & -2 * piece;
        if (count & piece)
            memcpy(to + first * width, (char *)bits + first * width, piece * width);
    }
}

/* Transposes each square of 4 x 4 in TH_VECTOR vectors, where it is. `mm` begins the intrinsics of their width. */
#define TH_TRANSPOSE_QUARTERS(mm, v)                                            \
    do {                                                                        \
        __typeof__(*(v)) pairs[TH_VECTOR];                                      \
        TH_UNROLLED (i, 4) {                                                    \
            pairs[2 * i] = mm##_unpacklo_ps((v)[2 * i], (v)[2 * i + 1]);        \
            pairs[2 * i + 1] = mm##_unpackhi_ps((v)[2 * i], (v)[2 * i + 1]);    \
        }                                                                       \
        TH_UNROLLED (i, 4) {                                                    \
            const int top = i / 2 * 4 + i % 2;                                  \
            (v)[2 * i] = mm##_shuffle_ps(pairs[top], pairs[top + 2], 0x44);     \
            (v)[2 * i + 1] = mm##_shuffle_ps(pairs[top], pairs[top + 2], 0xEE); \
        }                                                                       \
    } while (0)

TH_AVX2 TH_INLINE void th_transpose_lanes(th_lanes v[TH_VECTOR])
{
    TH_TRANSPOSE_QUARTERS(_mm256, v);
    TH_UNROLLED (i, 4) {
        const th_lanes top = v[i];
        v[i] = _mm256_permute2f128_ps(top, v[i + 4], 0x20);
        v[i + 4] = _mm256_permute2f128_ps(top, v[i + 4], 0x31);
    }
}

/* The columns of a square whose rows are `gap` apart. Rows from `rows` on repeat the last. */
TH_AVX2 TH_INLINE void th_load_columns(th_type type, const void *array, int64_t at, int64_t gap, int64_t rows,
                                       th_lanes v[TH_VECTOR])
{
    if (type != TH_Float) {
        TH_UNROLLED (i, TH_VECTOR)
            v[i] = th_load_lanes(type, array, at + th_min(i, rows - 1) * gap);
        th_transpose_lanes(v);
        return;
    }
    TH_UNROLLED (i, TH_VECTOR) { /* loading halves puts the squares in their places */
        const float *left = (const float *)array + at + i / 4 * 4;
        v[i] = _mm256_loadu2_m128(left + th_min(i % 4 + 4, rows - 1) * gap, left + th_min(i % 4, rows - 1) * gap);
    }
    TH_TRANSPOSE_QUARTERS(_mm256, v);
}

#endif
