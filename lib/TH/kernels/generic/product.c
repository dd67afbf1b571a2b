/* The portable matrix and inner products. */

#define TILE_ROWS ((int64_t)(TILE_BYTES / sizeof(number)))
#define AT(m, batch, row, column) \
    ((real *)(m).data + (batch) * (m).batch_stride + (row) * (m).row_stride + (column) * (m).column_stride)

typedef number TYPED(vector) __attribute__((vector_size(VECTOR_BYTES)));
typedef union {
    TYPED(vector) vectors[TILE_VECTORS];
    number at[TILE_ROWS];
} TYPED(column);

/* Adds to `sums` the product of a's packed columns and a block of b. */
TH_VECTORIZED static void TYPED(accumulate)(TYPED(column) * sums, int64_t columns, const TYPED(column) * a,
                                            int64_t depth, const real *b, int64_t row_stride, int64_t column_stride)
{
    for (int64_t j = 0; j < columns; j++) {
        TYPED(vector) sum[TILE_VECTORS] = {0};
        for (int64_t k = 0; k < depth; k++) {
            const number factor = LOAD(b[k * row_stride + j * column_stride]);
#pragma GCC unroll 8
            for (int v = 0; v < TILE_VECTORS; v++)
                sum[v] += a[k].vectors[v] * factor;
        }
#pragma GCC unroll 8
        for (int v = 0; v < TILE_VECTORS; v++)
            sums[j].vectors[v] += sum[v];
    }
}

static void TYPED(multiply_tile)(const struct th_product *p, int64_t batch, int64_t top, int64_t left)
{
    const int64_t rows = th_min(TILE_ROWS, p->rows - top), columns = th_min(TILE_COLUMNS, p->columns - left);
    TYPED(column) sums[TILE_COLUMNS], packed[TILE_DEPTH];
    memset(sums, 0, columns * sizeof *sums);
    memset(packed, 0, th_min(TILE_DEPTH, p->depth) * sizeof *packed);

    for (int64_t start = 0; start < p->depth; start += TILE_DEPTH) {
        const int64_t depth = th_min(TILE_DEPTH, p->depth - start);
        const th_matrices a = p->a;
        for (int64_t k = 0; k < depth; k++)
            for (int64_t i = 0; i < rows; i++)
                packed[k].at[i] = LOAD(*AT(a, batch, top + i, start + k));
        TYPED(accumulate)
        (sums, columns, packed, depth, AT(p->b, batch, start, left), p->b.row_stride, p->b.column_stride);
    }

    const number alpha = NUMBER_OF(p->alpha), beta = NUMBER_OF(p->beta);
    const th_matrices c = p->c, addend = p->addend;
    for (int64_t j = 0; j < columns; j++) {
        for (int64_t i = 0; i < rows; i++) {
            const number old = beta == 0 ? 0 : LOAD(*AT(addend, batch, top + i, left + j));
            *AT(c, batch, top + i, left + j) = STORE((number)(beta * old + alpha * sums[j].at[i]));
        }
    }
}

static void TYPED(multiply_tiles)(const void *context, int64_t first, int64_t end, TH_UNUSED int thread)
{
    const struct th_product *p = context;
    const int64_t down = th_ceil_div(p->rows, TILE_ROWS), across = th_ceil_div(p->columns, TILE_COLUMNS);
    for (int64_t tile = first; tile < end; tile++)
        TYPED(multiply_tile)(p, tile / down / across, tile % down * TILE_ROWS, tile / down % across * TILE_COLUMNS);
}

static void TYPED(multiply)(const struct th_product *p)
{
    const int64_t tiles = p->batches * th_ceil_div(p->rows, TILE_ROWS) * th_ceil_div(p->columns, TILE_COLUMNS);
    th_parallel_for(tiles, TILE_ROWS * th_min(TILE_COLUMNS, p->columns) * (p->depth + 1), TYPED(multiply_tiles), p);
}

/* Columns of an outer product whose columns are all contiguous. It is bound by memory, so it takes one pass. */
TH_VECTORIZED static void TYPED(outer_columns)(const void *context, int64_t first, int64_t end, TH_UNUSED int thread)
{
    const struct th_product *p = context;
    const number alpha = NUMBER_OF(p->alpha), beta = NUMBER_OF(p->beta);
    const int64_t rows = p->rows;
    for (int64_t line = first, batch = first / p->columns, j = first % p->columns; line < end; line++) {
        const number factor = (number)(alpha * LOAD(*AT(p->b, batch, 0, j)));
        const real *a = AT(p->a, batch, 0, 0), *addend = AT(p->addend, batch, 0, j);
        real *c = AT(p->c, batch, 0, j);
        if (beta == 0) {
#pragma omp simd
            for (int64_t i = 0; i < rows; i++)
                c[i] = STORE((number)(factor * LOAD(a[i])));
        } else {
#pragma omp simd
            for (int64_t i = 0; i < rows; i++)
                c[i] = STORE((number)(beta * LOAD(addend[i]) + factor * LOAD(a[i])));
        }
        if (++j == p->columns) {
            j = 0;
            batch++;
        }
    }
}

#if IS_FLOATING
#define wide double
#else
#define wide int64_t
#endif

TH_VECTORIZED static wide TYPED(dot)(const real *x, int64_t x_stride, const real *y, int64_t y_stride, int64_t count)
{
    wide lanes[DOT_LANES] = {0}, sum = 0;
    int64_t i = 0;
    if (x_stride == 1 && y_stride == 1)
        for (; i + DOT_LANES <= count; i += DOT_LANES)
            for (int lane = 0; lane < DOT_LANES; lane++)
                lanes[lane] += (wide)LOAD(x[i + lane]) * LOAD(y[i + lane]);
    for (; i < count; i++)
        lanes[i % DOT_LANES] += (wide)LOAD(x[i * x_stride]) * LOAD(y[i * y_stride]);
    for (int lane = 0; lane < DOT_LANES; lane++)
        sum += lanes[lane];
    return sum;
}

static void TYPED(dot_blocks)(const void *context, int64_t first, int64_t end, TH_UNUSED int thread)
{
    const dot_job *job = context;
    const struct th_dot *p = job->dot;
    for (int64_t block = first; block < end; block++) {
        const int64_t start = block * DOT_BLOCK;
        const wide sum =
            TYPED(dot)((const real *)p->x + start * p->x_stride, p->x_stride, (const real *)p->y + start * p->y_stride,
                       p->y_stride, th_min(DOT_BLOCK, p->count - start));
        job->sums[block] = IS_FLOATING ? (th_scalar){.f = (double)sum} : (th_scalar){.i = (int64_t)sum};
    }
}

#undef wide
#undef AT
#undef TILE_ROWS
