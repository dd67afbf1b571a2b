static void TYPED(fill_sequence)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_sequence *sequence = context;
    real *out = (real *)sequence->out.data;
#if IS_FLOATING
    const int64_t count = th_count(&sequence->out.shape), turn = sequence->turn;
    const double start = sequence->first.f, last = sequence->last, step = sequence->step.f;
    for (int64_t i = first; i < end; i++) {
        const double value = i < turn ? start + (double)i * step : last + (double)(i - count + 1) * step;
        out[i] = STORE((number)(sequence->exponential ? pow(10, value) : value));
    }
#else
    const int64_t start = sequence->first.i, step = sequence->step.i;
    for (int64_t i = first; i < end; i++)
        out[i] = (real)(start + i * step);
#endif
}

static void TYPED(cross_vectors)(const void *context, char *const address[], const int64_t stride[], int64_t count)
{
    const int64_t *component = context;
    real *out = (real *)address[0];
    const real *a = (real *)address[1], *b = (real *)address[2];
    for (int64_t i = 0; i < count; i++) {
        number x[3], y[3];
        for (int k = 0; k < 3; k++) {
            x[k] = LOAD(a[i * stride[1] + k * component[1]]);
            y[k] = LOAD(b[i * stride[2] + k * component[2]]);
        }
        for (int k = 0; k < 3; k++)
            out[i * stride[0] + k * component[0]] =
                STORE(x[(k + 1) % 3] * y[(k + 2) % 3] - x[(k + 2) % 3] * y[(k + 1) % 3]);
    }
}
