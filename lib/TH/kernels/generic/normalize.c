#define FOR_EACH_STRIP(left, count) \
    for (int64_t left = 0, count = 0; (count = th_min(STRIP, p->length - left)) > 0; left += count)

/* A strip's weights or biases, where they lie if that serves, and else in `buffer`. */
TH_INLINE const number *TYPED(coefficients)(const struct th_normalize *p, const void *vector, number if_absent,
                                            int64_t row, int64_t left, int64_t count, number *buffer)
{
    int64_t channel = th_channel_at(p, row, left);
    if (!vector) {
        for (int64_t i = 0; i < count && left == 0; i++) /* later strips find it filled */
            buffer[i] = if_absent;
    } else if (p->inner > 1) {
        for (int64_t i = 0, end = p->inner - left % p->inner; i < count; end += p->inner, channel++)
            for (const number value = ((const number *)vector)[channel]; i < th_min(end, count); i++)
                buffer[i] = value;
    } else if (IS_NARROW && p->vector_type == TYPE) {
        return TH_WIDENED(buffer, (const real *)vector + channel, count);
    } else {
        return (const number *)vector + channel;
    }
    return buffer;
}

/* A strip of an operand of the branch's type, from its element `at`. */
TH_INLINE const number *TYPED(branch)(const struct th_normalize *p, number *buffer, const void *data, int64_t at,
                                      int64_t count)
{
    return th_widened(p->branch_type, buffer, (const char *)data + at * th_width(p->branch_type), count);
}

TH_INLINE void TYPED(round_to_branch)(const struct th_normalize *p, void *data, int64_t at, const number *results,
                                      int64_t count)
{
    th_converter(p->branch_type, TH_Float)((char *)data + at * th_width(p->branch_type), 1, results, 1, count);
}

TH_INLINE void TYPED(add_row)(const struct th_normalize *p, int64_t row, const real *values, real *sum)
{
    number buffer[TH_ROOM(STRIP)], others[STRIP];
    FOR_EACH_STRIP (left, count) {
        const number *x = TH_WIDENED(buffer, values + left, count);
        const number *y = TYPED(branch)(p, others, p->addend, row * p->length + left, count);
        number *results = TH_UNROUNDED(buffer, sum + left);
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            results[i] = x[i] + y[i];
        TH_ROUND(sum + left, results, count);
    }
}

/* A first estimate of the mean is the centre for the squares, and the deviations from it then correct it. */
TH_INLINE void TYPED(summarise)(const struct th_normalize *p, const real *row, number *mean, number *rstd)
{
    number buffer[TH_ROOM(STRIP)];
    double total = 0, deviations = 0, squares = 0;
    if (p->centred) {
        FOR_EACH_STRIP (left, count) {
            const number *x = TH_WIDENED(buffer, row + left, count);
            number sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int64_t i = 0; i < count; i++)
                sum += x[i];
            total += sum;
        }
    }
    const double length = (double)p->length;
    const number centre = (number)(total / length);
    FOR_EACH_STRIP (left, count) {
        const number *x = TH_WIDENED(buffer, row + left, count);
        number first[LANES] = {0}, second[LANES] = {0}; /* short sums, whether or not the compiler has vectors */
        int64_t i = 0;
        for (; i + LANES <= count; i += LANES) {
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++) {
                const number d = x[i + lane] - centre;
                first[lane] += d;
                second[lane] += d * d;
            }
        }
        for (int lane = 0; i + lane < count; lane++) {
            const number d = x[i + lane] - centre;
            first[lane] += d;
            second[lane] += d * d;
        }
#pragma omp simd reduction(+ : deviations, squares)
        for (int lane = 0; lane < LANES; lane++) {
            deviations += first[lane];
            squares += second[lane];
        }
    }
    const double shift = p->centred ? deviations / length : 0, variance = squares / length - shift * shift;
    *mean = (number)(centre + shift);
    *rstd = (number)(1 / sqrt((variance < 0 ? 0 : variance) + p->eps));
}

TH_VECTORIZED static void TYPED(forward)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_normalize *p = context;
    const bool rounds = IS_NARROW || p->branch_type != TYPE;
    number weights[STRIP], biases[STRIP], buffer[STRIP];
    for (int64_t row = first; row < end; row++) {
        const real *x = (const real *)p->values + row * p->values_stride;
        if (p->addend) {
            real *sum = (real *)p->sum + row * p->length;
            TYPED(add_row)(p, row, x, sum);
            x = sum;
        }
        number mean, rstd;
        TYPED(summarise)(p, x, &mean, &rstd);
        if (p->mean)
            ((number *)p->mean)[row] = mean;
        if (p->rstd)
            ((number *)p->rstd)[row] = rstd;
        FOR_EACH_STRIP (left, count) {
            const number *w = TYPED(coefficients)(p, p->weight, 1, row, left, count, weights);
            const number *b = TYPED(coefficients)(p, p->bias, -0.0F, row, left, count, biases);
            const number *values = TH_WIDENED(buffer, x + left, count);
            number *results = rounds ? buffer : (number *)p->out + row * p->length + left;
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                results[i] = (values[i] - mean) * rstd * w[i] + b[i];
            if (rounds)
                TYPED(round_to_branch)(p, p->out, row * p->length + left, results, count);
        }
    }
}

/* Adds a strip to the vectors' gradients. `sums` is at the weight's for its first element. */
TH_INLINE void TYPED(add_to_channels)(const backward_job *job, double *sums, int64_t left, int64_t count,
                                      const number *x, const number *g, number mean, number rstd)
{
    const int64_t inner = job->problem->inner, channels = job->channels;
    if (inner == 1) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            sums[i] += g[i] * ((x[i] - mean) * rstd);
            sums[channels + i] += g[i];
        }
        return;
    }
    for (int64_t first = 0, next = inner - left % inner; first < count; first = next, next += inner, sums++) {
        const int64_t end = th_min(next, count);
        number of_weight = 0, of_bias = 0;
#pragma omp simd reduction(+ : of_weight, of_bias)
        for (int64_t i = first; i < end; i++) {
            of_weight += g[i] * ((x[i] - mean) * rstd);
            of_bias += g[i];
        }
        sums[0] += of_weight;
        sums[channels] += of_bias;
    }
}

/* With y the standardised row and a = gradient * weight, the input's gradient is (a - mean(a) - y * mean(a * y)) *
 * rstd. `sums`, unless NULL, gains the row's part of the vectors' gradients. */
TH_INLINE void TYPED(backward_row)(const backward_job *job, int64_t row, double *sums)
{
    const struct th_normalize *p = job->problem;
    const real *values = (const real *)p->values + row * p->values_stride;
    const number mean = p->centred ? ((const number *)p->mean)[row] : 0, rstd = ((const number *)p->rstd)[row];
    const int64_t length = p->length;
    number weights[STRIP], x_buffer[TH_ROOM(STRIP)], g_buffer[STRIP];
    double total = 0, products = 0;
    FOR_EACH_STRIP (left, count) {
        const number *x = TH_WIDENED(x_buffer, values + left, count);
        const number *g = TYPED(branch)(p, g_buffer, p->gradient, row * p->gradient_stride + left, count);
        if (sums)
            TYPED(add_to_channels)(job, sums + th_channel_at(p, row, left), left, count, x, g, mean, rstd);
        if (!p->out)
            continue;
        const number *w = TYPED(coefficients)(p, p->weight, 1, row, left, count, weights);
        number first = 0, second = 0;
#pragma omp simd reduction(+ : first, second)
        for (int64_t i = 0; i < count; i++) {
            const number a = g[i] * w[i];
            first += a;
            second += a * ((x[i] - mean) * rstd);
        }
        total += first;
        products += second;
    }
    if (!p->out)
        return;
    const number drift = p->centred ? (number)(total / (double)length) : 0, slope = (number)(products / (double)length);
    real *out = (real *)p->out + row * length;
    FOR_EACH_STRIP (left, count) {
        const number *x = TH_WIDENED(x_buffer, values + left, count);
        const number *g = TYPED(branch)(p, g_buffer, p->gradient, row * p->gradient_stride + left, count);
        const number *w = TYPED(coefficients)(p, p->weight, 1, row, left, count, weights);
        number *results = TH_UNROUNDED(x_buffer, out + left), *own = p->addend ? g_buffer : results;
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            own[i] = (g[i] * w[i] - drift - (x[i] - mean) * rstd * slope) * rstd;
        if (p->addend) {
            const number *addend = TH_WIDENED(x_buffer, (const real *)p->addend + row * length + left, count);
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                results[i] = own[i] + addend[i];
        }
        TH_ROUND(out + left, results, count);
        if (p->rounded)
            TYPED(round_to_branch)(p, p->rounded, row * length + left, results, count);
    }
}

TH_VECTORIZED static void TYPED(backward)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const backward_job *job = context;
    const struct th_normalize *p = job->problem;
    for (int64_t part = first; part < end; part++) {
        double *sums =
            job->partial ? memset(job->partial + part * 2 * job->channels, 0, 2 * job->channels * sizeof *sums) : NULL;
        const int64_t bottom = th_part_start(p->rows, job->parts, part + 1);
        for (int64_t row = th_part_start(p->rows, job->parts, part); row < bottom; row++)
            TYPED(backward_row)(job, row, sums);
    }
}

#undef FOR_EACH_STRIP
