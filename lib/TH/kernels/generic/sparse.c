/* One strip of the result's row that has the entries [first, end). */
TH_VECTORIZED static void TYPED(multiply_row)(const struct th_sparse_product *p, int64_t first, int64_t end,
                                              int64_t left)
{
    const int64_t count = th_min(STRIP, p->width - left);
    const real *dense = (const real *)p->dense + left;
    number sums[STRIP];
    memset(sums, 0, count * sizeof *sums);
    for (int64_t entry = first; entry < end; entry++) {
        const real *row = dense + p->columns[entry] * p->width;
        const real *later = dense + p->columns[th_min(entry + LOOK_AHEAD, p->entries - 1)] * p->width;
        for (int64_t j = 0; j < count; j += TH_CACHE_LINE / sizeof *later)
            __builtin_prefetch(later + j);
        const number factor = LOAD(((const real *)p->values)[entry * p->value_stride]);
        for (int64_t j = 0; j < count; j++)
            sums[j] = (number)(sums[j] + factor * LOAD(row[j]));
    }
    real *result = (real *)p->result + p->rows[first] * p->width + left;
    for (int64_t j = 0; j < count; j++)
        result[j] = STORE(sums[j]);
}
