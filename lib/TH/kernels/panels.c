#include "TH/kernels/panels.h"

#ifdef TH_HAVE_PANELS

#include "TH/kernels/lanes.h"
#include "TH/kernels/pairs.h"

/* The sums of a tile, two vectors for each column, take 12 of the 16 registers. */
enum { TILE_COLUMNS = 6, STEPS_PER_FETCH = 16 };
enum { LARGEST_GROUP = 4, MOST_GROUPS = 3, MOST_VECTORS = TH_MOST_LANES / TH_WIDE };

/* Fetches a strip's runs of adjacent bytes a few cache lines at a time, since a burst would hold up other loads. */
typedef struct {
    const char *run;
    int64_t runs, last, gap, offset, lines;
} fetcher;

static fetcher fetcher_of(th_strip s, int64_t turns)
{
    const int64_t width = s.data ? th_width(s.type) : 0;
    fetcher f = {.run = s.data};
    if (s.data && s.depth_stride == 1)
        f.runs = s.lanes, f.last = s.depth * width - 1, f.gap = s.lane_stride * width;
    else if (s.data && s.lane_stride == 1) { /* a run begins in the line where that of the last strip ended */
        f.runs = s.depth, f.last = (s.lanes * width - 1) / TH_CACHE_LINE * TH_CACHE_LINE,
        f.gap = s.depth_stride * width;
        f.run += s.lanes * width - 1 - f.last;
    }
    f.lines = f.runs > 0 ? th_ceil_div(f.runs * (th_ceil_div(f.last, TH_CACHE_LINE) + 1), turns) : 0;
    return f;
}

TH_INLINE void fetch(fetcher *next)
{
    fetcher f = *next;
    for (int64_t line = 0; line < f.lines && f.runs > 0; line++) {
        __builtin_prefetch(f.run + th_min(f.offset, f.last), 0, 2);
        if (f.offset < f.last)
            f.offset += TH_CACHE_LINE;
        else if (--f.runs > 0)
            f.run += f.gap, f.offset = 0;
    }
    next->run = f.run, next->runs = f.runs, next->offset = f.offset;
}

/* Of a vector that begins at `lane`. Masked stores are slow on some CPUs, so part of one goes through the stack. */
TH_AVX2 static void finish_part(const th_panel_product *p, int64_t column, int64_t lane, __m256 sum)
{
    const int count = (int)th_min(p->lanes - lane, TH_VECTOR);
    float values[TH_VECTOR], *c = p->c.data + column * p->c.gap + lane;
    sum *= p->alpha;
    if (p->beta != 0) {
        const __m256i wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
        const __m256 old = _mm256_maskload_ps(p->addend.data + column * p->addend.gap + lane, wanted);
        sum = _mm256_fmadd_ps(old, _mm256_set1_ps(p->beta), sum);
    }
    _mm256_storeu_ps(values, sum);
#pragma GCC unroll 4
    for (int size = TH_VECTOR; size > 0; size /= 2) {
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
            const __m256 a_low = _mm256_loadu_ps(a), a_high = _mm256_loadu_ps(a + TH_VECTOR);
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
            for (int64_t lane = 0; lane < p->lanes; lane += TH_VECTOR)
                finish_part(p, left + j, lane, sums[j][lane / TH_VECTOR]);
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
            second = _mm256_fmadd_ps(_mm256_loadu_ps(old + TH_VECTOR), _mm256_set1_ps(beta), second);
        }
        _mm256_storeu_ps(c + j * c_gap, first);
        _mm256_storeu_ps(c + j * c_gap + TH_VECTOR, second);
    }
}

/* With AVX-512 a column is up to MOST_VECTORS. A tile has up to three groups of columns, of which the last may repeat
 * some. Its sums take up to 24 of the 32 registers. */
typedef struct {
    __m512 sums[MOST_VECTORS][MOST_GROUPS * LARGEST_GROUP];
    const float *a;
    const char *b[MOST_GROUPS];
    int64_t offset[LARGEST_GROUP]; /* of a column in its group, in bytes */
} wide_tile;

TH_INLINE int group_for(int vectors)
{
    return vectors > 2 ? LARGEST_GROUP / 2 : LARGEST_GROUP;
}

TH_AVX512 TH_INLINE void start_wide(int vectors, int groups, const th_panel_product *p, int64_t left, wide_tile *t)
{
    const int group = group_for(vectors);
    t->a = p->panel.data;
    TH_UNROLLED (j, groups * group) {
        const int64_t first = th_min(left + j / group * group, p->columns - group);
        t->b[j / group] = (const char *)(p->b + first * p->b_gap);
        t->offset[j % group] = j % group * p->b_gap * (int64_t)sizeof(float);
        TH_UNROLLED (v, vectors) {
            t->sums[v][j] = _mm512_setzero_ps();
            if (vectors > 1)
                __builtin_prefetch(p->c.data + (first + j % group) * p->c.gap + v * TH_WIDE, 0, 2);
        }
    }
    TH_UNROLLED (j, group - 1)
        __asm__("" : "+r"(t->offset[j + 1])); /* or GCC works it out at each step */
}

/* A high panel drives b out of the first cache. */
TH_INLINE void fetch_columns(int groups, int group, const wide_tile *t)
{
    TH_UNROLLED (j, groups * group)
        __builtin_prefetch(t->b[j / group] + t->offset[j % group] + 2L * TH_CACHE_LINE);
}

/* Without the barrier GCC keeps an address for each column, and runs out of registers. */
TH_INLINE void step_down(int groups, int64_t a_gap, int64_t b_step, wide_tile *t)
{
    t->a += a_gap;
    TH_UNROLLED (g, groups) {
        t->b[g] += b_step * (int64_t)sizeof(float);
        __asm__("" : "+r"(t->b[g]));
    }
}

TH_AVX512 TH_INLINE void finish_wide(int vectors, int groups, th_panel_product p, int64_t left, const wide_tile *t)
{
    const int group = group_for(vectors);
    const __mmask16 last = (__mmask16)((1 << (p.lanes - (vectors - 1L) * TH_WIDE)) - 1);
    TH_UNROLLED (j, groups * group) {
        const int64_t first = left + j / group * group, column = th_min(first, p.columns - group) + j % group;
        if (column < first)
            continue;
        TH_UNROLLED (v, vectors) {
            const __mmask16 lanes = v + 1 < vectors ? UINT16_MAX : last;
            __m512 sum = t->sums[v][j] * p.alpha;
            if (p.beta != 0)
                sum = _mm512_fmadd_ps(_mm512_maskz_loadu_ps(lanes, p.addend.data + column * p.addend.gap + v * TH_WIDE),
                                      _mm512_set1_ps(p.beta), sum);
            _mm512_mask_storeu_ps(p.c.data + column * p.c.gap + v * TH_WIDE, lanes, sum);
        }
    }
}

typedef void wide_multiplier(int groups, const th_panel_product *p, int64_t left, fetcher *next);

#define DEFINE_WIDE_TILE(name, TARGET, VECTORS, add)                                                              \
    TARGET TH_INLINE void name##_of(int groups, const th_panel_product *p, int64_t left, fetcher *next)           \
    {                                                                                                             \
        const int64_t a_gap = p->panel.gap, b_step = p->b_step;                                                   \
        const int group = group_for(VECTORS);                                                                     \
        wide_tile t;                                                                                              \
        start_wide(VECTORS, groups, p, left, &t);                                                                 \
        for (int64_t rest = p->depth; rest > 0; rest -= STEPS_PER_FETCH) {                                        \
            if (next->runs > 0)                                                                                   \
                fetch(next);                                                                                      \
            if ((VECTORS) > 2)                                                                                    \
                fetch_columns(groups, group, &t);                                                                 \
            for (int64_t k = th_min(rest, STEPS_PER_FETCH); k > 0; k--) {                                         \
                TH_UNROLLED (j, groups * group) {                                                                 \
                    const __m512 factor = _mm512_set1_ps(*(const float *)(t.b[j / group] + t.offset[j % group])); \
                    TH_UNROLLED (v, VECTORS)                                                                      \
                        t.sums[v][j] = add(_mm512_loadu_ps(t.a + v * TH_WIDE), factor, t.sums[v][j]);             \
                }                                                                                                 \
                step_down(groups, a_gap, b_step, &t);                                                             \
            }                                                                                                     \
        }                                                                                                         \
        finish_wide(VECTORS, groups, *p, left, &t);                                                               \
    }                                                                                                             \
    TARGET static void name(int groups, const th_panel_product *p, int64_t left, fetcher *next)                   \
    {                                                                                                             \
        groups == 3   ? name##_of(3, p, left, next)                                                               \
        : groups == 2 ? name##_of(2, p, left, next)                                                               \
                      : name##_of(1, p, left, next);                                                              \
    }

DEFINE_WIDE_TILE(multiply_one_vector, TH_AVX512, 1, _mm512_fmadd_ps)
DEFINE_WIDE_TILE(multiply_two_vectors, TH_AVX512, 2, _mm512_fmadd_ps)
DEFINE_WIDE_TILE(multiply_three_vectors, TH_AVX512, 3, _mm512_fmadd_ps)
DEFINE_WIDE_TILE(multiply_four_vectors, TH_AVX512, 4, _mm512_fmadd_ps)
DEFINE_WIDE_TILE(multiply_pairs, TH_PAIRS, 1, th_add_pairs)

static fetcher fetcher_for(const th_panel_product *p, int64_t tile_columns)
{
    return fetcher_of(p->next, th_ceil_div(p->columns, tile_columns) * th_ceil_div(p->depth, STEPS_PER_FETCH));
}

static void multiply_wide(const th_panel_product *product)
{
    static wide_multiplier *const by_vectors[MOST_VECTORS] = {multiply_one_vector, multiply_two_vectors,
                                                              multiply_three_vectors, multiply_four_vectors};
    const int vectors = (int)th_ceil_div(product->lanes, TH_WIDE), group = group_for(vectors);
    wide_multiplier *multiply = product->is_paired ? multiply_pairs : by_vectors[vectors - 1];
    fetcher next = fetcher_for(product, (int64_t)MOST_GROUPS * group);
    for (int64_t left = 0, rest = th_ceil_div(product->columns, group); rest > 0;) {
        const int64_t groups = rest == MOST_GROUPS + 1 ? 2 : th_min(rest, MOST_GROUPS);
        multiply((int)groups, product, left, &next);
        left += groups * group, rest -= groups;
    }
}

TH_AVX2 static void multiply_narrow(const th_panel_product *product)
{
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

void th_multiply_panel(const th_panel_product *product)
{
    if (product->columns >= LARGEST_GROUP && th_has_avx512()) {
        multiply_wide(product);
        return;
    }
    for (int64_t top = 0; top < product->lanes; top += TH_LANES) {
        th_panel_product part = *product;
        part.lanes = th_min(TH_LANES, part.lanes - top);
        part.panel.data += top, part.c.data += top;
        if (part.beta != 0)
            part.addend.data += top;
        multiply_narrow(&part);
    }
}

#endif
