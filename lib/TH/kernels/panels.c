#include "TH/kernels/panels.h"

#ifdef TH_HAVE_PANELS

#include "TH/kernels/lanes.h"
#include "TH/kernels/pairs.h"

/* The sums of a tile, two vectors for each column, take 12 of the 16 registers. */
enum { VECTOR = 8, TILE_COLUMNS = 6, CACHE_LINE = 64, STEPS_PER_FETCH = 16 };
enum { GROUP = 4, MOST_GROUPS = 3 };

TH_INLINE int64_t width_of(th_type type)
{
    return type == TH_Float ? 4 : type == TH_Byte ? 1 : 2;
}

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
    const char *lane[VECTOR];
#pragma GCC unroll 8
    for (int i = 0; i < VECTOR; i++)
        lane[i] = s.data + th_min(first + i, s.lanes - 1) * s.lane_stride * width_of(type);
    for (int64_t next = 0; next < s.depth; next += 4) {
        const int64_t k = th_min(next, s.depth - 4), at = k * width_of(type);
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
        transpose_lanes(type, panel, s, VECTOR);
        return;
    }
    for (int64_t k = 0; k < s.depth && s.lanes < TH_LANES; k++) /* what was there might be subnormal, and so slow */
        for (int i = 0; i < TH_LANES; i += VECTOR)
            _mm256_storeu_ps(panel.data + k * panel.gap + i, _mm256_setzero_ps());
    if (s.lane_stride == 1 && s.lanes >= VECTOR) {
        const int64_t last = s.lanes - VECTOR;
        for (int64_t k = 0; k < s.depth; k++) {
            const char *from = s.data + k * s.depth_stride * width_of(type);
            _mm256_storeu_ps(panel.data + k * panel.gap, load_eight(type, from));
            _mm256_storeu_ps(panel.data + k * panel.gap + last, load_eight(type, from + last * width_of(type)));
        }
        return;
    }
    th_convert_row *convert = th_converter(TH_Float, type);
    for (int64_t i = 0; i < s.lanes; i++)
        convert(panel.data + i, panel.gap, s.data + i * s.lane_stride * width_of(type), s.depth_stride, s.depth);
}

TH_AVX2 void th_pack_panel(th_columns panel, const th_strip *strip)
{
    for (int64_t first = 0; first < strip->lanes; first += TH_LANES, panel.data += TH_LANES) {
        th_strip s = *strip;
        s.data += first * s.lane_stride * width_of(s.type);
        s.lanes = th_min(TH_LANES, s.lanes - first);
        if (s.type == TH_Byte)
            pack(TH_Byte, panel, s);
        else
            TH_WITH_LANE_TYPE(s.type, pack, panel, s);
    }
}

/* Fetches a strip's runs of adjacent bytes a few cache lines at a time, since a burst would hold up other loads. */
typedef struct {
    const char *run;
    int64_t runs, last, gap, offset, lines;
} fetcher;

static fetcher fetcher_of(th_strip s, int64_t turns)
{
    const int64_t width = width_of(s.type);
    fetcher f = {.run = s.data};
    if (s.data && s.depth_stride == 1)
        f.runs = s.lanes, f.last = s.depth * width - 1, f.gap = s.lane_stride * width;
    else if (s.data && s.lane_stride == 1) { /* a run begins in the line where that of the last strip ended */
        f.runs = s.depth, f.last = (s.lanes * width - 1) / CACHE_LINE * CACHE_LINE, f.gap = s.depth_stride * width;
        f.run += s.lanes * width - 1 - f.last;
    }
    f.lines = f.runs > 0 ? th_ceil_div(f.runs * (th_ceil_div(f.last, CACHE_LINE) + 1), turns) : 0;
    return f;
}

TH_INLINE void fetch(fetcher *next)
{
    fetcher f = *next;
    for (int64_t line = 0; line < f.lines && f.runs > 0; line++) {
        __builtin_prefetch(f.run + th_min(f.offset, f.last), 0, 2);
        if (f.offset < f.last)
            f.offset += CACHE_LINE;
        else if (--f.runs > 0)
            f.run += f.gap, f.offset = 0;
    }
    next->run = f.run, next->runs = f.runs, next->offset = f.offset;
}

/* Of a vector that begins at `lane`. Masked stores are slow on some CPUs, so part of one goes through the stack. */
TH_AVX2 static void finish_part(const th_panel_product *p, int64_t column, int64_t lane, __m256 sum)
{
    const int count = (int)th_min(p->lanes - lane, VECTOR);
    float values[VECTOR], *c = p->c.data + column * p->c.gap + lane;
    sum *= p->alpha;
    if (p->beta != 0) {
        const __m256i wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
        const __m256 old = _mm256_maskload_ps(p->addend.data + column * p->addend.gap + lane, wanted);
        sum = _mm256_fmadd_ps(old, _mm256_set1_ps(p->beta), sum);
    }
    _mm256_storeu_ps(values, sum);
#pragma GCC unroll 4
    for (int size = VECTOR; size > 0; size /= 2) {
        const int done = count & -2 * size;
        if (count & size)
            memcpy(c + done, values + done, size * sizeof *c);
    }
}

/* `columns` is a constant, so that the sums are registers. */
TH_AVX2 TH_INLINE void multiply_tile(int columns, const th_panel_product *p, int64_t left, fetcher *next)
{
    __m256 low[TILE_COLUMNS], high[TILE_COLUMNS];
    const int64_t a_gap = p->panel.gap, step = p->b_step, gap = p->b_gap, c_gap = p->c.gap;
    float *c = p->c.data + left * c_gap;
#pragma GCC unroll 6
    for (int j = 0; j < columns; j++) {
        low[j] = high[j] = _mm256_setzero_ps();
        __builtin_prefetch(c + j * c_gap);
        __builtin_prefetch(c + j * c_gap + TH_LANES - 1);
    }
    const float *a = p->panel.data, *b = p->b + left * gap;
    for (int64_t rest = p->depth; rest > 0; rest -= STEPS_PER_FETCH) {
        if (next->runs > 0)
            fetch(next);
        for (int64_t k = th_min(rest, STEPS_PER_FETCH); k > 0; k--, a += a_gap, b += step) {
            const __m256 a_low = _mm256_loadu_ps(a), a_high = _mm256_loadu_ps(a + VECTOR);
#pragma GCC unroll 6
            for (int j = 0; j < columns; j++) {
                const __m256 factor = _mm256_set1_ps(b[j * gap]);
                low[j] = _mm256_fmadd_ps(a_low, factor, low[j]);
                high[j] = _mm256_fmadd_ps(a_high, factor, high[j]);
            }
        }
    }
    if (p->lanes < TH_LANES) {
        __m256 sums[TILE_COLUMNS][2];
#pragma GCC unroll 6
        for (int j = 0; j < columns; j++)
            sums[j][0] = low[j], sums[j][1] = high[j];
        for (int j = 0; j < columns; j++)
            for (int64_t lane = 0; lane < p->lanes; lane += VECTOR)
                finish_part(p, left + j, lane, sums[j][lane / VECTOR]);
        return;
    }
    const float alpha = p->alpha, beta = p->beta;
    const th_columns addend = p->addend;
#pragma GCC unroll 6
    for (int j = 0; j < columns; j++) {
        __m256 first = low[j] * alpha, second = high[j] * alpha;
        if (beta != 0) {
            const float *old = addend.data + (left + j) * addend.gap;
            first = _mm256_fmadd_ps(_mm256_loadu_ps(old), _mm256_set1_ps(beta), first);
            second = _mm256_fmadd_ps(_mm256_loadu_ps(old + VECTOR), _mm256_set1_ps(beta), second);
        }
        _mm256_storeu_ps(c + j * c_gap, first);
        _mm256_storeu_ps(c + j * c_gap + VECTOR, second);
    }
}

/* With AVX-512 a column is one or two vectors. A tile has up to three groups of columns, of which the last may repeat
 * some. */
#define DEFINE_WIDE_TILE(name, TARGET, VECTORS, add)                                                                  \
    TARGET TH_INLINE void name##_of(int groups, const th_panel_product *p, int64_t left, fetcher *next)               \
    {                                                                                                                 \
        const int64_t a_gap = p->panel.gap, step = p->b_step;                                                         \
        wide_tile t;                                                                                                  \
        start_wide(groups, VECTORS, p, left, &t);                                                                     \
        for (int64_t rest = p->depth; rest > 0; rest -= STEPS_PER_FETCH) {                                            \
            if (next->runs > 0)                                                                                       \
                fetch(next);                                                                                          \
            for (int64_t k = th_min(rest, STEPS_PER_FETCH); k > 0; k--, t.a += a_gap) {                               \
                TH_UNROLLED (j, groups * GROUP) {                                                                     \
                    const __m512 factor = _mm512_set1_ps(*(const float *)(t.b[j / GROUP] + t.offset[j % GROUP]));     \
                    TH_UNROLLED (v, VECTORS)                                                                          \
                        t.sums[v][j] = add(_mm512_loadu_ps(t.a + v * TH_WIDE), factor, t.sums[v][j]);                 \
                }                                                                                                     \
                TH_UNROLLED (g, groups) {                                                                             \
                    t.b[g] += step * sizeof(float);                                                                   \
                    __asm__(""                                                                                        \
                            : "+r"(t.b[g])); /* or GCC keeps an address for each column, and runs out of registers */ \
                }                                                                                                     \
            }                                                                                                         \
        }                                                                                                             \
        TH_UNROLLED (v, VECTORS)                                                                                      \
            finish_wide(groups, *p, v *TH_WIDE, left, t.sums[v]);                                                     \
    }                                                                                                                 \
    TARGET static void name(int groups, const th_panel_product *p, int64_t left, fetcher *next)                       \
    {                                                                                                                 \
        groups == 3   ? name##_of(3, p, left, next)                                                                   \
        : groups == 2 ? name##_of(2, p, left, next)                                                                   \
                      : name##_of(1, p, left, next);                                                                  \
    }

typedef struct {
    __m512 sums[2][MOST_GROUPS * GROUP];
    const float *a;
    const char *b[MOST_GROUPS];
    int64_t offset[GROUP]; /* of a column in its group, in bytes */
} wide_tile;

TH_AVX512 TH_INLINE void start_wide(int groups, int vectors, const th_panel_product *p, int64_t left, wide_tile *t)
{
    t->a = p->panel.data;
    TH_UNROLLED (j, groups * GROUP) {
        const int64_t first = th_min(left + j / GROUP * GROUP, p->columns - GROUP);
        t->b[j / GROUP] = (const char *)(p->b + first * p->b_gap);
        t->offset[j % GROUP] = j % GROUP * p->b_gap * (int64_t)sizeof(float);
        TH_UNROLLED (v, vectors) {
            t->sums[v][j] = _mm512_setzero_ps();
            if (vectors > 1)
                __builtin_prefetch(p->c.data + (first + j % GROUP) * p->c.gap + v * TH_WIDE, 0, 2);
        }
    }
    TH_UNROLLED (j, GROUP - 1)
        __asm__("" : "+r"(t->offset[j + 1])); /* or GCC works it out at each step */
}

TH_AVX512 TH_INLINE void finish_wide(int groups, th_panel_product p, int64_t top, int64_t left, const __m512 *sums)
{
    const __mmask16 lanes = (__mmask16)((1 << th_min(p.lanes - top, TH_WIDE)) - 1);
    TH_UNROLLED (j, groups * GROUP) {
        const int64_t first = left + j / GROUP * GROUP, column = th_min(first, p.columns - GROUP) + j % GROUP;
        if (column < first)
            continue;
        __m512 sum = sums[j] * p.alpha;
        if (p.beta != 0)
            sum = _mm512_fmadd_ps(_mm512_maskz_loadu_ps(lanes, p.addend.data + column * p.addend.gap + top),
                                  _mm512_set1_ps(p.beta), sum);
        _mm512_mask_storeu_ps(p.c.data + column * p.c.gap + top, lanes, sum);
    }
}

DEFINE_WIDE_TILE(multiply_wide_tile, TH_AVX512, 1, _mm512_fmadd_ps)
DEFINE_WIDE_TILE(multiply_high_tile, TH_AVX512, 2, _mm512_fmadd_ps)
DEFINE_WIDE_TILE(multiply_paired_tile, TH_PAIRS, 1, th_add_pairs)

static fetcher fetcher_for(const th_panel_product *p, int64_t tile_columns)
{
    return fetcher_of(p->next, th_ceil_div(p->columns, tile_columns) * th_ceil_div(p->depth, STEPS_PER_FETCH));
}

static void multiply_wide(const th_panel_product *product)
{
    __typeof__(multiply_wide_tile) *multiply = product->is_paired          ? multiply_paired_tile
                                               : product->lanes > TH_LANES ? multiply_high_tile
                                                                           : multiply_wide_tile;
    fetcher next = fetcher_for(product, (int64_t)MOST_GROUPS * GROUP);
    for (int64_t left = 0, groups = 0; left < product->columns; left += groups * GROUP) {
        const int64_t rest = th_ceil_div(product->columns - left, GROUP);
        groups = rest == MOST_GROUPS + 1 ? 2 : th_min(rest, MOST_GROUPS);
        multiply((int)groups, product, left, &next);
    }
}

int64_t th_highest_panel(int64_t columns)
{
    return columns >= GROUP && th_has_avx512() ? TH_MOST_LANES : TH_LANES;
}

TH_AVX2 void th_multiply_panel(const th_panel_product *product)
{
    if (product->columns >= GROUP && th_has_avx512()) {
        multiply_wide(product);
        return;
    }
    fetcher next = fetcher_for(product, TILE_COLUMNS);
    for (int64_t left = 0, columns = 0; left < product->columns; left += columns) {
        /* The last two tiles are made equal, since the sums of a narrow one wait for each other. */
        const int64_t rest = product->columns - left;
        columns = rest <= TILE_COLUMNS ? rest : th_min(TILE_COLUMNS, (rest + 1) / 2);
        if (columns == 6)
            multiply_tile(6, product, left, &next);
        else if (columns == 5)
            multiply_tile(5, product, left, &next);
        else if (columns == 4)
            multiply_tile(4, product, left, &next);
        else if (columns == 3)
            multiply_tile(3, product, left, &next);
        else if (columns == 2)
            multiply_tile(2, product, left, &next);
        else
            multiply_tile(1, product, left, &next);
    }
}

#endif
