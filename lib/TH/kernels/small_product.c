#include "TH/kernels/small_product.h"

#ifdef TH_HAVE_PANELS

#include "TH/kernels/blocks.h"
#include "TH/kernels/lanes.h"

enum { TILE_ROWS = 8, TILE_COLUMNS = 4, MOST_DEPTH = 128, MOST_RESULTS = 2048 };

typedef double vector __attribute__((vector_size(TILE_ROWS / 2 * sizeof(double))));
typedef union {
    vector halves[2];
    double at[TILE_ROWS];
} column;

static double *element(th_matrices m, int64_t batch, int64_t row, int64_t j)
{
    return (double *)m.data + batch * m.batch_stride + row * m.row_stride + j * m.column_stride;
}

/* At the edges the last row and column are read again, for sums that are not used. */
TH_AVX2 static void multiply_rows(const struct th_product *p, int64_t batch, int64_t top)
{
    const int64_t rows = th_min(TILE_ROWS, p->rows - top), depth = p->depth;
    const double alpha = p->alpha.f, beta = p->beta.f;
    const th_matrices a = p->a, b = p->b, c = p->c, addend = p->addend;
    column panel[MOST_DEPTH];
    const bool is_whole = rows == TILE_ROWS && a.row_stride == 1;
    for (int64_t k = 0; k < depth && is_whole; k++)
        for (int half = 0; half < 2; half++)
            panel[k].halves[half] = _mm256_loadu_pd(element(a, batch, top + half * TILE_ROWS / 2, k));
    for (int i = 0; i < TILE_ROWS && !is_whole; i++)
        for (int64_t k = 0; k < depth; k++)
            panel[k].at[i] = *element(a, batch, top + th_min(i, rows - 1), k);
    for (int64_t left = 0, columns = p->columns; left < columns; left += TILE_COLUMNS) {
        vector low[TILE_COLUMNS] = {0}, high[TILE_COLUMNS] = {0};
        for (int64_t k = 0; k < depth; k++) {
#pragma GCC unroll 4
            for (int j = 0; j < TILE_COLUMNS; j++) {
                const double factor = *element(b, batch, k, th_min(left + j, columns - 1));
                low[j] += panel[k].halves[0] * factor;
                high[j] += panel[k].halves[1] * factor;
            }
        }
        const column sums[] = {{{low[0], high[0]}}, {{low[1], high[1]}}, {{low[2], high[2]}}, {{low[3], high[3]}}};
        for (int64_t j = 0; j < th_min(TILE_COLUMNS, columns - left); j++) {
            double *out = element(c, batch, top, left + j);
            const double *old = element(addend, batch, top, left + j);
            if (beta == 0 && rows == TILE_ROWS) {
#pragma omp simd
                for (int i = 0; i < TILE_ROWS; i++)
                    out[i] = alpha * sums[j].at[i];
            } else {
                for (int i = 0; i < rows; i++)
                    out[i] = alpha * sums[j].at[i] + (beta == 0 ? 0 : beta * old[i * addend.row_stride]);
            }
        }
    }
}

/* With AVX-512 a tile is up to two vectors high, and masks take the place of repeated rows. */
TH_AVX512 TH_INLINE void multiply_wide_tile(int vectors, int columns, const struct th_product *p, int64_t batch,
                                            int64_t top, int64_t left, const double *a, int64_t a_gap)
{
    const unsigned wanted = (1U << th_min(p->rows - top, 2L * TILE_ROWS)) - 1;
    const int64_t step = p->b.row_stride;
    const double *b[2 * TILE_COLUMNS];
    __m512d sums[2 * TILE_COLUMNS][2];
    TH_UNROLLED (j, columns) {
        b[j] = element(p->b, batch, 0, th_min(left + j, p->columns - 1));
        sums[j][0] = sums[j][1] = _mm512_setzero_pd();
    }
    for (int64_t k = 0; k < p->depth; k++, a += a_gap)
        TH_UNROLLED (v, vectors) {
            const __m512d part = _mm512_maskz_loadu_pd(wanted >> v * TILE_ROWS, a + v * TILE_ROWS);
            TH_UNROLLED (j, columns)
                sums[j][v] = _mm512_fmadd_pd(part, _mm512_set1_pd(b[j][k * step]), sums[j][v]);
        }
    const double alpha = p->alpha.f, beta = p->beta.f;
    const th_matrices c = p->c, addend = p->addend;
    const int64_t count = p->columns - left;
    TH_UNROLLED (j, columns)
        TH_UNROLLED (v, vectors) {
            const __mmask8 lanes = wanted >> v * TILE_ROWS;
            const int64_t row = top + v * TILE_ROWS;
            if (j >= count)
                return;
            __m512d sum = sums[j][v] * alpha;
            if (beta != 0)
                sum += _mm512_maskz_loadu_pd(lanes, element(addend, batch, row, left + j)) * beta;
            _mm512_mask_storeu_pd(element(c, batch, row, left + j), lanes, sum);
        }
}

TH_AVX512 static void multiply_wide_rows(const struct th_product *p, int64_t batch, int64_t top)
{
    const int64_t rows = th_min(2L * TILE_ROWS, p->rows - top);
    _Alignas(__m512d) double panel[MOST_DEPTH][2 * TILE_ROWS];
    const double *a = element(p->a, batch, top, 0);
    int64_t gap = p->a.column_stride;
    if (p->a.row_stride != 1) {
        th_move_block((th_grid){(char *)panel, 1, 2L * TILE_ROWS}, (th_grid){(char *)a, p->a.row_stride, gap}, rows,
                      p->depth, sizeof *a);
        a = panel[0], gap = 2L * TILE_ROWS;
    }
    for (int64_t left = 0; left < p->columns; left += 2L * TILE_COLUMNS) {
        if (rows <= TILE_ROWS)
            multiply_wide_tile(1, 2 * TILE_COLUMNS, p, batch, top, left, a, gap);
        else if (p->columns - left <= TILE_COLUMNS)
            multiply_wide_tile(2, TILE_COLUMNS, p, batch, top, left, a, gap);
        else
            multiply_wide_tile(2, 2 * TILE_COLUMNS, p, batch, top, left, a, gap);
    }
}

static void multiply_matrices(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_product *p = context;
    const bool is_wide = th_has_avx512() && (p->beta.f == 0 || p->addend.row_stride == 1);
    for (int64_t batch = first; batch < end; batch++)
        for (int64_t top = 0; top < p->rows; top += is_wide ? 2 * TILE_ROWS : TILE_ROWS)
            (is_wide ? multiply_wide_rows : multiply_rows)(p, batch, top);
}

bool th_is_small_product(const struct th_product *problem)
{
    const struct th_product *p = problem;
    return p->type == TH_Double && p->batches > 1 && p->c.row_stride == 1 && p->depth <= MOST_DEPTH &&
           p->rows * p->columns <= (th_has_avx512() ? 8 * MOST_RESULTS : MOST_RESULTS);
}

void th_multiply_small(const struct th_product *problem)
{
    const struct th_product *p = problem;
    th_parallel_for(p->batches, p->rows * (p->columns / 4 + 2) * (p->depth + 8), multiply_matrices, p);
}

#endif
