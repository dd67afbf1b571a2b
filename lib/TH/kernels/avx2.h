/* For kernels written for x86 with AVX2, beside a plain path. */
#pragma once

#include <stdbool.h>

#include "core/base/half.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TH_AVX2 __attribute__((target("avx2,fma,f16c")))

/* Whether a TH_AVX2 function may run. Every CPU with these has F16C, which not every compiler can ask about. */
static inline bool th_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

/* Eight elements of Half or BFloat16. */
TH_AVX2 TH_INLINE __m256 th_widen_narrow(th_type type, __m128i bits)
{
    const __m256i places = _mm256_setr_epi8(-1, -1, 0, 1, -1, -1, 2, 3, -1, -1, 4, 5, -1, -1, 6, 7, //
                                            -1, -1, 8, 9, -1, -1, 10, 11, -1, -1, 12, 13, -1, -1, 14, 15);
    return type == TH_Half ? _mm256_cvtph_ps(bits)
                           : (__m256)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bits), places);
}

TH_AVX2 TH_INLINE __m256 th_load_narrow(th_type type, const void *from)
{
    return th_widen_narrow(type, _mm_loadu_si128(from));
}

/* Makes each NaN a quiet one that BFloat16 holds, so that rounding leaves it a NaN. */
TH_AVX2 TH_INLINE __m256 th_exact_nans(__m256 v)
{
    const __m256i nans = (__m256i)_mm256_cmp_ps(v, v, _CMP_UNORD_Q);
    return (__m256)(((__m256i)v | (nans & _mm256_set1_epi32(0x400000))) & ~(nans & _mm256_set1_epi32(0xFFFF)));
}

/* Sixteen elements, rounded as by th_float_to_narrow. */
TH_AVX2 TH_INLINE void th_store_narrow(th_type type, uint16_t *to, __m256 first, __m256 second)
{
    if (type == TH_Half) {
        _mm_storeu_si128((void *)to, _mm256_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT));
        _mm_storeu_si128((void *)(to + 8), _mm256_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT));
        return;
    }
    if (__builtin_expect(_mm256_movemask_ps(_mm256_cmp_ps(first, second, _CMP_UNORD_Q)), 0)) {
        first = th_exact_nans(first);
        second = th_exact_nans(second);
    }
    /* A high half goes up if the low one is past the middle, or is at it and the high one is odd. */
    const __m256i lows_first = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, //
                                                                         2, 3, 6, 7, 10, 11, 14, 15));
    const __m256i a = _mm256_shuffle_epi8((__m256i)first, lows_first),
                  b = _mm256_shuffle_epi8((__m256i)second, lows_first);
    const __m256i low = _mm256_unpacklo_epi64(a, b), high = _mm256_unpackhi_epi64(a, b);
    const __m256i past_middle = (low | (high & _mm256_set1_epi16(1))) ^ _mm256_set1_epi16(INT16_MIN);
    const __m256i packed = _mm256_sub_epi16(high, _mm256_cmpgt_epi16(past_middle, _mm256_setzero_si256()));
    _mm256_storeu_si256((void *)to, _mm256_permute4x64_epi64(packed, _MM_SHUFFLE(3, 1, 2, 0)));
}
#endif
