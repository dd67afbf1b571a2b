#include "TH/kernels/deinterleave.h"

#ifdef TH_HAVE_LANES

TH_AVX2 TH_INLINE void deinterleave_square(th_type type, char *array, int64_t first, int64_t gap, int64_t lanes,
                                           int64_t count, const float *from, int64_t pitch)
{
    th_lanes v[TH_VECTOR];
    th_load_columns(TH_Float, from, 0, pitch, count, v);
    TH_UNROLLED (lane, TH_VECTOR)
        if (lane < lanes)
            th_store_lanes(type, array, first + lane * gap, v[lane], count);
}

/* Two squares, since narrow elements are rounded 16 at a time. */
TH_AVX2 TH_INLINE void deinterleave_narrow(th_type type, uint16_t *to, int64_t gap, const float *from, int64_t pitch)
{
    th_lanes left[TH_VECTOR], right[TH_VECTOR];
    th_load_columns(TH_Float, from, 0, pitch, TH_VECTOR, left);
    th_load_columns(TH_Float, from, TH_VECTOR * pitch, pitch, TH_VECTOR, right);
    TH_UNROLLED (lane, TH_VECTOR)
        th_store_narrow(type, to + lane * gap, left[lane], right[lane]);
}

/* For up to TH_VECTOR lanes. The last whole square may overlap the one before. */
TH_AVX2 TH_INLINE void deinterleave(th_type type, char *array, int64_t first, int64_t gap, int64_t lanes, int64_t count,
                                    const float *from, int64_t pitch)
{
    const bool whole = lanes >= TH_VECTOR && count >= TH_VECTOR;
    int64_t next = 0;
    for (; type != TH_Float && whole && next + 2L * TH_VECTOR <= count; next += 2L * TH_VECTOR)
        deinterleave_narrow(type, (uint16_t *)array + first + next, gap, from + next * pitch, pitch);
    for (; next < count && whole; next += TH_VECTOR) {
        const int64_t i = th_min(next, count - TH_VECTOR);
        deinterleave_square(type, array, first + i, gap, TH_VECTOR, TH_VECTOR, from + i * pitch, pitch);
    }
    for (int64_t i = 0; i < count && !whole; i += TH_VECTOR)
        deinterleave_square(type, array, first + i, gap, lanes, count - i, from + i * pitch, pitch);
}

/* A row of each of two squares, `apart` from each other. */
TH_AVX512 TH_INLINE __m512 load_halves(const float *from, int64_t apart)
{
    return (__m512)_mm512_insertf64x4(_mm512_castpd256_pd512((__m256d)_mm256_loadu_ps(from)),
                                      (__m256d)_mm256_loadu_ps(from + apart), 1);
}

/* Transposes the square of words in each half of the vectors. */
TH_AVX512 TH_INLINE void transpose_halves(__m512 v[TH_VECTOR])
{
    TH_TRANSPOSE_QUARTERS(_mm512, v);
    const __m512i early = _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), late = early + 2;
    TH_UNROLLED (i, 4) {
        const __m512i top = (__m512i)v[i], bottom = (__m512i)v[i + 4];
        v[i] = (__m512)_mm512_permutex2var_epi64(top, early, bottom);
        v[i + 4] = (__m512)_mm512_permutex2var_epi64(top, late, bottom);
    }
}

/* For a multiple of TH_VECTOR lanes, with a vector or more of each. Narrow elements go two to a word. */
TH_AVX512 TH_INLINE void deinterleave_wide_as(th_type type, char *to, int64_t gap, int64_t lanes, int64_t count,
                                              const float *from, int64_t pitch)
{
    const int64_t width = th_width(type), step = (int64_t)sizeof(__m512) / width, apart = step / 2 * pitch;
    for (int64_t lane = 0; lane < lanes; lane += TH_VECTOR) {
        for (int64_t next = 0; next < count; next += step) {
            const int64_t i = th_min(next, count - step);
            __m512 v[TH_VECTOR];
            TH_UNROLLED (k, TH_VECTOR) {
                const float *row = from + (i + (type == TH_Float ? k : 2 * k)) * pitch + lane;
                v[k] = load_halves(row, apart);
                if (type != TH_Float)
                    v[k] = (__m512)th_narrow_in_turn(type, v[k], load_halves(row + pitch, apart));
            }
            TH_UNROLLED (k, TH_VECTOR) /* the planes are too many for the processor to follow */
                __builtin_prefetch(to + ((lane + TH_VECTOR + k) * gap + i) * width);
            transpose_halves(v);
            TH_UNROLLED (k, TH_VECTOR)
                _mm512_storeu_ps(to + ((lane + k) * gap + i) * width, v[k]);
        }
    }
}

TH_AVX512 static void deinterleave_wide(th_type type, char *to, int64_t gap, int64_t lanes, int64_t count,
                                        const float *from, int64_t pitch)
{
    TH_WITH_LANE_TYPE(type, deinterleave_wide_as, to, gap, lanes, count, from, pitch);
}

TH_AVX2 void th_deinterleave(th_type type, char *array, int64_t first, int64_t gap, int64_t lanes, int64_t count,
                             const float *from, int64_t pitch)
{
    const int64_t wide =
        count * th_width(type) >= (int64_t)sizeof(__m512) && th_has_avx512() ? lanes - lanes % TH_VECTOR : 0;
    if (wide > 0)
        deinterleave_wide(type, array + first * th_width(type), gap, wide, count, from, pitch);
    for (int64_t lane = wide; lane < lanes; lane += TH_VECTOR)
        TH_WITH_LANE_TYPE(type, deinterleave, array, first + lane * gap, gap, lanes - lane, count, from + lane, pitch);
}

#endif
