#include "TH/kernels/narrow_rows.h"

#include "TH/kernels/lanes.h"

#ifdef TH_HAVE_LANES
enum { STEP = 2 * TH_VECTOR, WIDE_STEP = 2 * TH_WIDE };

TH_AVX2 TH_INLINE void widen(th_type type, float *out, int64_t to_stride, const uint16_t *in, int64_t from_stride,
                             int64_t count)
{
    const int64_t whole = to_stride == 1 && from_stride == 1 ? count - count % TH_VECTOR : 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < whole; i += TH_VECTOR)
        _mm256_storeu_ps(out + i, th_load_narrow(type, in + i));
    for (int64_t i = whole; i < count; i++)
        out[i * to_stride] = th_load_lane(type, in, i * from_stride);
}

TH_AVX2 TH_INLINE void round_off(th_type type, uint16_t *out, int64_t to_stride, const float *in, int64_t from_stride,
                                 int64_t count)
{
    const int64_t whole = to_stride == 1 && from_stride == 1 ? count - count % STEP : 0;
#pragma GCC unroll 2
    for (int64_t i = 0; i < whole; i += STEP)
        th_store_narrow(type, out + i, _mm256_loadu_ps(in + i), _mm256_loadu_ps(in + i + TH_VECTOR));
    for (int64_t i = whole; i < count; i++)
        out[i * to_stride] = type == TH_Half ? _cvtss_sh(in[i * from_stride], _MM_FROUND_TO_NEAREST_INT)
                                             : th_float_to_bfloat16(in[i * from_stride]);
}

/* These two take adjacent elements, and at least WIDE_STEP. The last step overlaps the one before. */
TH_AVX512 TH_INLINE void widen_widely(th_type type, float *out, const uint16_t *in, int64_t count)
{
    for (int64_t next = 0; next < count; next += WIDE_STEP) {
        const int64_t i = th_min(next, count - WIDE_STEP);
        _mm512_storeu_ps(out + i, th_load_wide(type, in, i));
        _mm512_storeu_ps(out + i + TH_WIDE, th_load_wide(type, in, i + TH_WIDE));
    }
}

TH_AVX512 TH_INLINE void round_off_widely(th_type type, uint16_t *out, const float *in, int64_t count)
{
    for (int64_t next = 0; next < count; next += WIDE_STEP) {
        const int64_t i = th_min(next, count - WIDE_STEP);
        _mm512_storeu_si512(out + i,
                            th_narrow_in_order(type, _mm512_loadu_ps(in + i), _mm512_loadu_ps(in + i + TH_WIDE)));
    }
}

#define CONVERTER(way, Name)                                                                             \
    TH_AVX512 static void way##_widely_##Name(void *to, const void *from, int64_t count)                 \
    {                                                                                                    \
        way##_widely(TH_##Name, to, from, count);                                                        \
    }                                                                                                    \
    TH_AVX2 static void way##_##Name(void *to, int64_t to_stride, const void *from, int64_t from_stride, \
                                     int64_t count)                                                      \
    {                                                                                                    \
        if (to_stride == 1 && from_stride == 1 && count >= WIDE_STEP && th_has_avx512())                 \
            way##_widely_##Name(to, from, count);                                                        \
        else                                                                                             \
            way(TH_##Name, to, to_stride, from, from_stride, count);                                     \
    }
CONVERTER(widen, Half)
CONVERTER(widen, BFloat16)
CONVERTER(round_off, Half)
CONVERTER(round_off, BFloat16)
#endif

th_convert_row *th_narrow_converter(th_type to TH_UNUSED, th_type from TH_UNUSED)
{
#ifdef TH_HAVE_LANES
    if (to == TH_Float && th_is_narrow(from) && th_has_avx2())
        return from == TH_Half ? widen_Half : widen_BFloat16;
    if (from == TH_Float && th_is_narrow(to) && th_has_avx2())
        return to == TH_Half ? round_off_Half : round_off_BFloat16;
#endif
    return NULL;
}
