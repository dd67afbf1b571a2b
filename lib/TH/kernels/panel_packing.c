#include "TH/kernels/panels.h"

#ifdef TH_HAVE_PANELS

#include "TH/kernels/blocks.h"
#include "TH/kernels/lanes.h"

TH_AVX2 TH_INLINE __m256 widen(th_type type, __m128i packed)
{
    return type == TH_Byte ? _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(packed)) : th_widen_narrow(type, packed);
}

TH_AVX2 TH_INLINE __m256 load_eight(th_type type, const char *from)
{
    if (type == TH_Float)
        return _mm256_loadu_ps((const float *)from);
    return widen(type, type == TH_Byte ? _mm_loadl_epi64((const void *)from) : _mm_loadu_si128((const void *)from));
}

TH_AVX2 TH_INLINE __m256 load_fours(th_type type, const char *low, const char *high)
{
    if (type == TH_Float)
        return _mm256_set_m128(_mm_loadu_ps((const float *)high), _mm_loadu_ps((const float *)low));
    if (type != TH_Byte)
        return widen(type, _mm_unpacklo_epi64(_mm_loadl_epi64((const void *)low), _mm_loadl_epi64((const void *)high)));
    int32_t words[2];
    memcpy(&words[0], low, sizeof *words);
    memcpy(&words[1], high, sizeof *words);
    return widen(type, _mm_setr_epi32(words[0], words[1], 0, 0));
}

/* Eight lanes, four steps at a time. At the edges the last lane and the last steps are read again. */
TH_AVX2 TH_INLINE void transpose_lanes(th_type type, th_columns panel, th_strip s, int64_t first)
{
    const char *lane[TH_VECTOR];
#pragma GCC unroll 8
    for (int i = 0; i < TH_VECTOR; i++)
        lane[i] = s.data + th_min(first + i, s.lanes - 1) * s.lane_stride * th_width(type);
    for (int64_t next = 0; next < s.depth; next += 4) {
        const int64_t k = th_min(next, s.depth - 4), at = k * th_width(type);
        const __m256 a = load_fours(type, lane[0] + at, lane[4] + at), b = load_fours(type, lane[1] + at, lane[5] + at);
        const __m256 c = load_fours(type, lane[2] + at, lane[6] + at), d = load_fours(type, lane[3] + at, lane[7] + at);
        const __m256 early_ab = _mm256_unpacklo_ps(a, b), late_ab = _mm256_unpackhi_ps(a, b);
        const __m256 early_cd = _mm256_unpacklo_ps(c, d), late_cd = _mm256_unpackhi_ps(c, d);
        float *to = panel.data + k * panel.gap + first;
        _mm256_storeu_ps(to, _mm256_shuffle_ps(early_ab, early_cd, 0x44));
        _mm256_storeu_ps(to + panel.gap, _mm256_shuffle_ps(early_ab, early_cd, 0xEE));
        _mm256_storeu_ps(to + 2 * panel.gap, _mm256_shuffle_ps(late_ab, late_cd, 0x44));
        _mm256_storeu_ps(to + 3 * panel.gap, _mm256_shuffle_ps(late_ab, late_cd, 0xEE));
    }
}

TH_AVX2 TH_INLINE void pack(th_type type, th_columns panel, th_strip s)
{
    if (s.depth_stride == 1 && s.depth >= 4) {
        transpose_lanes(type, panel, s, 0);
        transpose_lanes(type, panel, s, TH_VECTOR);
        return;
    }
    for (int64_t k = 0; k < s.depth && s.lanes < TH_LANES; k++) /* what was there might be subnormal, and so slow */
        for (int i = 0; i < TH_LANES; i += TH_VECTOR)
            _mm256_storeu_ps(panel.data + k * panel.gap + i, _mm256_setzero_ps());
    if (s.lane_stride == 1 && s.lanes >= TH_VECTOR) {
        const int64_t last = s.lanes - TH_VECTOR;
        for (int64_t k = 0; k < s.depth; k++) {
            const char *from = s.data + k * s.depth_stride * th_width(type);
            _mm256_storeu_ps(panel.data + k * panel.gap, load_eight(type, from));
            _mm256_storeu_ps(panel.data + k * panel.gap + last, load_eight(type, from + last * th_width(type)));
        }
        return;
    }
    th_convert_row *convert = th_converter(TH_Float, type);
    for (int64_t i = 0; i < s.lanes; i++)
        convert(panel.data + i, panel.gap, s.data + i * s.lane_stride * th_width(type), s.depth_stride, s.depth);
}

TH_AVX2 void th_pack_panel(th_columns panel, const th_strip *strip)
{
    if (strip->type == TH_Float && strip->lane_stride == 1 && strip->lanes % TH_LANES == 0) {
        th_move_block((th_grid){(char *)panel.data, 1, panel.gap},
                      (th_grid){(char *)strip->data, 1, strip->depth_stride}, strip->lanes, strip->depth,
                      sizeof(float));
        return;
    }
    for (int64_t first = 0; first < strip->lanes; first += TH_LANES, panel.data += TH_LANES) {
        th_strip s = *strip;
        s.data += first * s.lane_stride * th_width(s.type);
        s.lanes = th_min(TH_LANES, s.lanes - first);
        if (s.type == TH_Byte)
            pack(TH_Byte, panel, s);
        else
            TH_WITH_LANE_TYPE(s.type, pack, panel, s);
    }
}

#endif
