#include "TH/kernels/small_product.h"

#ifdef TH_HAVE_PANELS

#include "TH/kernels/avx2.h"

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

static void multiply_matrices(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_product *p = context;
    for (int64_t batch = first; batch < end; batch++)
        for (int64_t top = 0; top < p->rows; top += TILE_ROWS)
            multiply_rows(p, batch, top);
}

bool th_is_small_product(const struct th_product *problem)
{
    const struct th_product *p = problem;
    return p->type == TH_Double && p->batches > 1 && p->c.row_stride == 1 && p->depth <= MOST_DEPTH &&
           p->rows * p->columns <= MOST_RESULTS;
}

void th_multiply_small(const struct th_product *problem)
{
    const struct th_product *p = problem;
    th_parallel_for(p->batches, p->rows * (p->columns / 4 + 2) * (p->depth + 8), multiply_matrices, p);
}

#endif
