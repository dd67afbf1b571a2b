#include "TH/kernels/pairs.h"

#ifdef __x86_64__

enum { LANES = 16 };

TH_AVX512 void th_pair_neighbours(float *floats, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES) {
        const __mmask16 wanted = (__mmask16)((1 << th_min(count - i, LANES)) - 1);
        const __m512i halves = _mm512_srli_epi32(_mm512_maskz_loadu_epi32(wanted, floats + i), 16);
        _mm512_mask_cvtepi32_storeu_epi16(floats + i / 2, wanted, halves);
    }
}

TH_AVX512 void th_pair_rows(float *rows, int64_t count, int64_t gap)
{
    float *to = rows;
    for (int64_t first = 0; first < count; first += 2 * gap) {
        for (int64_t row = first; row < first + gap; row++, to += LANES) {
            const __m512i low = _mm512_srli_epi32(_mm512_loadu_si512(rows + row * LANES), 16);
            const __m512i high = _mm512_maskz_loadu_epi32(row + gap < count ? 0xFFFF : 0, rows + (row + gap) * LANES);
            _mm512_storeu_si512(to, _mm512_or_si512(low, high));
        }
    }
}

#endif
