/* Products of BFloat16 by the AVX-512 instruction that takes two terms at once. A pair is two neighbouring terms of a
 * sum, and lies where one float would. The instruction takes subnormal numbers, and leaves subnormal sums, as 0. */
#pragma once

#include "TH/kernels/avx512.h"
#include "TH/kernels/cpu.h"

#ifdef __x86_64__
#define TH_PAIRS __attribute__((target("avx512f,avx512bw,avx512bf16,fma,f16c")))

/* Only on AMD's CPUs is it known to be quicker than two multiplications of floats. */
static inline bool th_suits_pairs(th_type type)
{
    return type == TH_BFloat16 && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
}

/* sums + a * b, for pairs. */
TH_PAIRS TH_INLINE __m512 th_add_pairs(__m512 a, __m512 b, __m512 sums)
{
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
}

/* These two work in place, on floats that BFloat16 holds exactly. This pairs each with the next, and needs an even
 * count. */
void th_pair_neighbours(float *floats, int64_t count);
/* Of `count` rows of 16, each is paired with the one `gap` further on, or past the last with zeros. */
void th_pair_rows(float *rows, int64_t count, int64_t gap);

/* The first row of such a pair. */
static inline int64_t th_row_of_pair(int64_t pair, int64_t gap)
{
    return pair + pair / gap * gap;
}
#endif
