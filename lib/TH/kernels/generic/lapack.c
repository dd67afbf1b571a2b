/* The routines that LAPACK lacks, for one matrix. */

#define A(row, column) ((real *)p->a.data)[(row) + (int64_t)(column)*p->a.leading]

static void TYPED(unpivoted_lu)(const struct th_lapack *p)
{
    const int n = p->a.rows;
    *p->info = 0;
    for (int k = 0; k < n; k++) {
        const real pivot = A(k, k);
        if (pivot == 0 && *p->info == 0)
            *p->info = k + 1;
        for (int i = k + 1; i < n && pivot != 0; i++)
            A(i, k) /= pivot;
        for (int j = k + 1; j < n; j++) {
            const real factor = A(k, j);
            for (int i = k + 1; i < n; i++)
                A(i, j) -= A(i, k) * factor;
        }
    }
}

static void TYPED(determinant)(const struct th_lapack *p)
{
    double sum = 0;
    bool negative = false, singular = false;
    for (int i = 0; i < p->a.rows; i++) {
        sum += log(fabs((double)A(i, i)));
        negative ^= (A(i, i) < 0) != (p->pivots[i] != i + 1);
        singular |= A(i, i) == 0;
    }
    *(real *)p->values = (real)(singular ? -INFINITY : sum);
    *(real *)p->signs = (real)(singular ? 0 : isnan(sum) ? sum : negative ? -1 : 1);
}

static void TYPED(replace_triangle)(const struct th_lapack *p)
{
    for (int j = 0; j < p->a.columns; j++)
        for (int64_t i = p->upper ? j + 1 : 0; i < (p->upper ? p->a.rows : th_min(j, p->a.rows)); i++)
            A(i, j) = p->routine == TH_MIRROR_TRIANGLE ? A(j, i) : 0;
}

#undef A
