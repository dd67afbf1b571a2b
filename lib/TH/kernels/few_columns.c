/* Packing the matrix would take longer than using it, so lanes run along the depth, and are added up at the end. */
#include "TH/kernels/few_columns.h"

#include "TH/kernels/even_part.h"
#include "TH/kernels/items.h"
#include "TH/kernels/lanes.h"
#include "TH/kernels/lines.h"

#ifdef TH_HAVE_LANES

enum { SIDE = 4, SUMS = SIDE * SIDE }; /* of a tile */
enum { ROWS = 48 };                    /* of an item, at most */
enum { MOST_COLUMNS = 2 * SIDE, LEAST_DEPTH = 64, MOST_DEPTH = 16384 };

typedef struct {
    const struct th_product *problem;
    int64_t rows; /* of an item */
} job;

/* Vectors are __m512, though with Double they hold doubles. */
TH_AVX512 TH_INLINE __m512 add_product(th_type type, __m512 a, __m512 b, __m512 sum)
{
    return type == TH_Double ? (__m512)_mm512_fmadd_pd((__m512d)a, (__m512d)b, (__m512d)sum)
                             : _mm512_fmadd_ps(a, b, sum);
}

TH_AVX512 TH_INLINE __m512 repeat(th_type type, double value)
{
    return type == TH_Double ? (__m512)_mm512_set1_pd(value) : _mm512_set1_ps((float)value);
}

/* The sums of neighbouring lanes: a's, and then b's. */
TH_AVX512 TH_INLINE __m512 add_neighbours(th_type type, __m512 a, __m512 b)
{
    if (type == TH_Double) {
        const __m512i evens = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
        return (__m512)(_mm512_permutex2var_pd((__m512d)a, evens, (__m512d)b) +
                        _mm512_permutex2var_pd((__m512d)a, evens + 1, (__m512d)b));
    }
    const __m512i evens = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return _mm512_permutex2var_ps(a, evens, b) + _mm512_permutex2var_ps(a, evens | _mm512_set1_epi32(1), b);
}

/* A vector's worth of elements, or fewer and then zeros. */
TH_AVX512 TH_INLINE __m512 load(th_type type, const char *from, bool is_whole, int64_t count)
{
    if (is_whole)
        return th_load_wide(type == TH_Double ? TH_Float : type, from, 0);
    const __m512i bytes = _mm512_maskz_loadu_epi8((UINT64_C(1) << count * th_width(type)) - 1, from);
    return th_load_wide(type == TH_Double ? TH_Float : type, &bytes, 0);
}

/* The rows of a tile. One column waits for memory alone, which delivers more to more streams. */
TH_INLINE int height_for(int columns)
{
    return columns == 1 ? 2 * SIDE : SIDE;
}

/* b has its columns `gap` vectors apart. */
TH_AVX512 TH_INLINE void add_step(th_type type, int columns, __m512 sums[SUMS], const char *const row[], int64_t at,
                                  bool is_whole, int64_t count, const __m512 *b, int64_t gap)
{
    const int height = height_for(columns);
    TH_UNROLLED (i, height) {
        const __m512 a = load(type, row[i] + at * th_width(type), is_whole, count);
        TH_UNROLLED (j, columns)
            sums[j * height + i] = add_product(type, a, b[j * gap], sums[j * height + i]);
    }
}

TH_INLINE int64_t lanes_of(th_type type)
{
    return type == TH_Double ? TH_WIDE / 2 : TH_WIDE;
}

static char *element(const struct th_product *p, th_matrices m, int64_t batch, int64_t row)
{
    return m.data + (batch * m.batch_stride + row * m.row_stride) * th_width(p->type);
}

/* A tile's rows are spread over the item, so that each goes on where the last ended, as a prefetcher expects. At
 * the edge the last row is read again. A column of `totals` has ROWS elements. */
TH_AVX512 TH_INLINE void multiply_as(th_type type, int columns, const struct th_product *p, const char *a, int64_t rows,
                                     const __m512 *b, char *totals)
{
    const int height = height_for(columns);
    const int64_t lanes = lanes_of(type), width = (int64_t)sizeof(__m512) / lanes, depth = p->depth;
    const int64_t gap = th_ceil_div(depth, lanes), apart = th_ceil_div(rows, height);
    for (int64_t first = 0; first < apart; first++) {
        const char *row[2 * SIDE];
        __m512 sums[SUMS];
        TH_UNROLLED (i, SUMS / 2)
            sums[i] = sums[i + SUMS / 2] = _mm512_setzero_ps();
        TH_UNROLLED (i, height)
            row[i] = a + th_min(first + i * apart, rows - 1) * p->a.row_stride * th_width(type);
        int64_t k = 0;
        for (; k < depth / lanes; k++)
            add_step(type, columns, sums, row, k * lanes, true, lanes, b + k, gap);
        if (k < gap)
            add_step(type, columns, sums, row, k * lanes, false, depth - k * lanes, b + k, gap);
        TH_UNROLLED (round, __builtin_ctzll(lanes))
            TH_UNROLLED (i, SUMS / 2 >> round)
                sums[i] = add_neighbours(type, sums[2 * i], sums[2 * i + 1]);
        const __m512 found[] = {sums[0], sums[1]};
        TH_UNROLLED (j, columns)
            TH_UNROLLED (i, height)
                memcpy(totals + (j * ROWS + first + i * apart) * width, (const char *)found + (j * height + i) * width,
                       width);
    }
}

TH_AVX512 static void multiply(int64_t columns, const struct th_product *p, const char *a, int64_t rows,
                               const __m512 *b, char *totals)
{
    if (p->type == TH_Float && columns == 1)
        multiply_as(TH_Float, 1, p, a, rows, b, totals);
    else if (p->type == TH_Double && columns > SIDE / 2)
        multiply_as(TH_Double, SIDE, p, a, rows, b, totals);
    else if (p->type == TH_Double)
        multiply_as(TH_Double, SIDE / 2, p, a, rows, b, totals);
    else if (columns > SIDE / 2)
        TH_WITH_LANE_TYPE(p->type, multiply_as, SIDE, p, a, rows, b, totals);
    else
        TH_WITH_LANE_TYPE(p->type, multiply_as, SIDE / 2, p, a, rows, b, totals);
}

/* Of a copy of b: whole columns of whole vectors, which zeros fill up. */
static int64_t copied_vectors(const struct th_product *p)
{
    return th_ceil_div(p->columns, SIDE) * SIDE * th_ceil_div(p->depth, lanes_of(p->type));
}

TH_AVX512 static void multiply_item(const void *context, int64_t n, int64_t previous, float *room)
{
    const job *j = context;
    const struct th_product *p = j->problem;
    const th_type computed = th_computed_type(p->type);
    const int64_t down = th_ceil_div(p->rows, j->rows), batch = n / down, top = n % down * j->rows;
    const int64_t rows = th_min(j->rows, p->rows - top), lanes = lanes_of(p->type), gap = th_ceil_div(p->depth, lanes);
    __m512 *b = (__m512 *)room, totals[MOST_COLUMNS * ROWS / (TH_WIDE / 2)], old[TH_COUNT_OF(totals)];
    if (previous < 0)
        memset(b, 0, copied_vectors(p) * sizeof *b);
    if (previous < 0 || previous / down != batch)
        th_convert_lines((th_lines){computed, b, 1, gap * lanes},
                         (th_lines){p->type, element(p, p->b, batch, 0), p->b.row_stride, p->b.column_stride},
                         p->columns, p->depth);
    const int64_t count = p->columns * ROWS / lanes;
    if (rows < ROWS) /* what was there might be subnormal, and so slow */
        memset(totals, 0, count * sizeof *totals), memset(old, 0, count * sizeof *old);
    for (int64_t left = 0; left < p->columns; left += SIDE)
        multiply(p->columns - left, p, element(p, p->a, batch, top), rows, b + left * gap,
                 (char *)(totals + left * ROWS / lanes));
    if (p->beta.f != 0)
        th_convert_lines(
            (th_lines){computed, old, 1, ROWS},
            (th_lines){p->type, element(p, p->addend, batch, top), p->addend.row_stride, p->addend.column_stride},
            p->columns, rows);
    const __m512 alpha = repeat(p->type, p->alpha.f), beta = repeat(p->type, p->beta.f), nothing = repeat(p->type, -0.);
    for (int64_t i = 0; i < count; i++) {
        totals[i] = add_product(p->type, totals[i], alpha, nothing);
        if (p->beta.f != 0)
            totals[i] = add_product(p->type, old[i], beta, totals[i]);
    }
    th_convert_lines((th_lines){p->type, element(p, p->c, batch, top), p->c.row_stride, p->c.column_stride},
                     (th_lines){computed, totals, 1, ROWS}, p->columns, rows);
}

bool th_has_few_columns(const struct th_product *problem)
{
    const struct th_product *p = problem;
    return th_is_floating(p->type) && (p->columns > 1 || p->type == TH_Float) && p->columns <= MOST_COLUMNS &&
           p->a.column_stride == 1 && p->depth >= LEAST_DEPTH && p->depth <= MOST_DEPTH && th_has_avx512();
}

THStatus th_multiply_few_columns(th_call *call, const struct th_product *problem)
{
    const struct th_product *p = problem;
    const int mark = call->scratch_count;
    const int64_t cost = (p->depth + LEAST_DEPTH) * th_ceil_div(p->columns, SIDE) * TH_WIDE / lanes_of(p->type);
    /* An item takes long beside the whole, so the threads that share a matrix get equal numbers of them. */
    const int64_t sharers = th_ceil_div(th_thread_count(p->batches * p->rows, cost), p->batches);
    const job j = {p, th_ceil_div(th_even_part(th_ceil_div(p->rows, sharers), ROWS), 2 * SIDE) * 2 * SIDE};
    TH_TRY(th_for_each_item(call, p->batches * th_ceil_div(p->rows, j.rows), j.rows * cost, copied_vectors(p) * TH_WIDE,
                            multiply_item, &j));
    th_release_scratch(call, mark);
    return TH_OK;
}

#endif
