/* For kernels that have a wider form beside the one for AVX2. */
#pragma once

#include "TH/kernels/avx2.h"

#ifdef __x86_64__
#define TH_AVX512 __attribute__((target("avx512f,avx512bw,fma,f16c")))

enum { TH_WIDE = 16 }; /* Floats in a vector */

/* Whether a TH_AVX512 function may run. */
static inline bool th_has_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
}

/* From an array of Float, Half or BFloat16. */
TH_AVX512 TH_INLINE __m512 th_load_wide(th_type type, const void *array, int64_t at)
{
    if (type == TH_Float)
        return _mm512_loadu_ps((const float *)array + at);
    const __m256i bits = _mm256_loadu_si256((const void *)((const uint16_t *)array + at));
    return type == TH_Half ? _mm512_cvtph_ps(bits) : (__m512)_mm512_slli_epi32(_mm512_cvtepu16_epi32(bits), 16);
}

/* As th_exact_nans. */
TH_AVX512 TH_INLINE __m512 th_exact_wide_nans(__m512 v)
{
    const __m512i quiet = _mm512_or_si512((__m512i)v, _mm512_set1_epi32(0x400000));
    return (__m512)_mm512_mask_andnot_epi32((__m512i)v, _mm512_cmp_ps_mask(v, v, _CMP_UNORD_Q),
                                            _mm512_set1_epi32(0xFFFF), quiet);
}

/* The elements of two vectors in turn, rounded as by th_store_narrow. */
TH_AVX512 TH_INLINE __m512i th_narrow_in_turn(th_type type, __m512 first, __m512 second)
{
    if (type == TH_Half)
        return _mm512_cvtepu16_epi32(_mm512_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT)) |
               _mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm512_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT)), 16);
    if (__builtin_expect(_mm512_cmp_ps_mask(first, second, _CMP_UNORD_Q) != 0, 0)) {
        first = th_exact_wide_nans(first);
        second = th_exact_wide_nans(second);
    }
    const __mmask32 odd = 0xAAAAAAAA;
    const __m512i low = _mm512_mask_blend_epi16(odd, (__m512i)first, _mm512_slli_epi32((__m512i)second, 16));
    const __m512i high = _mm512_mask_blend_epi16(odd, _mm512_srli_epi32((__m512i)first, 16), (__m512i)second);
    const __m512i one = _mm512_set1_epi16(1);
    return _mm512_mask_add_epi16(high, _mm512_cmpgt_epu16_mask(low | (high & one), _mm512_set1_epi16(INT16_MIN)), high,
                                 one);
}

/* The same, with all of the first before the second. */
TH_AVX512 TH_INLINE __m512i th_narrow_in_order(th_type type, __m512 first, __m512 second)
{
    if (type == TH_Half)
        return _mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT)),
                                  _mm512_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT), 1);
    const __m512i evens = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i odds = _mm512_add_epi32(evens, _mm512_set1_epi32(1));
    return th_narrow_in_turn(type, _mm512_permutex2var_ps(first, evens, second),
                             _mm512_permutex2var_ps(first, odds, second));
}
#endif
