static double TYPED(centre)(const struct th_channel_sums *problem, int64_t channel)
{
    return th_channel_centre(problem, channel, LOAD(((const real *)problem->values)[channel * problem->axis.inner]));
}

/* The sums of `count` channels from `channel` on, over the rows [top, bottom). Long runs come one channel at a time. */
TH_INLINE void TYPED(sum_block)(bool backward, const struct th_channel_sums *problem, int64_t top, int64_t bottom,
                                int64_t channel, int64_t count, th_moments *sums)
{
    const int64_t inner = problem->axis.inner, row = problem->axis.length * inner, columns = count * inner;
    const real *x = problem->values, *g = problem->gradient;
    const int64_t start = top * row + channel * inner, end = bottom * row;
    if (inner >= LONG_RUN) {
        const double centre = TYPED(centre)(problem, channel);
        double first = 0, second = 0;
        for (int64_t at = start; at < end; at += row)
#pragma omp simd reduction(+ : first, second) simdlen(16)
            for (int64_t i = at; i < at + inner; i++) {
                const double d = LOAD(x[i]) - centre, a = backward ? LOAD(g[i]) : d;
                first += a;
                second += a * d;
            }
        *sums = (th_moments){first, second};
        return;
    }
    double centre[MAX_COLUMNS], first[MAX_COLUMNS], second[MAX_COLUMNS];
    for (int64_t k = 0; k < columns; k++) {
        centre[k] = TYPED(centre)(problem, channel + k / inner);
        first[k] = second[k] = 0;
        sums[k / inner] = (th_moments){0, 0};
    }
    for (int64_t at = start; at < end; at += row)
#pragma omp simd
        for (int64_t k = 0; k < columns; k++) {
            const double d = LOAD(x[at + k]) - centre[k], a = backward ? LOAD(g[at + k]) : d;
            first[k] += a;
            second[k] += a * d;
        }
    for (int64_t k = 0; k < columns; k++) {
        sums[k / inner].first += first[k];
        sums[k / inner].second += second[k];
    }
}

/* An item is one channel of one part. */
TH_VECTORIZED static void TYPED(sum_items)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const sums_job *job = context;
    const th_axis axis = job->problem->axis;
    for (int64_t count = 0; first < end; first += count) {
        const int64_t part = first / axis.length, channel = first % axis.length;
        const int64_t top = axis.outer * part / job->parts, bottom = axis.outer * (part + 1) / job->parts;
        count =
            axis.inner >= LONG_RUN ? 1 : th_min(th_min(end - first, axis.length - channel), MAX_COLUMNS / axis.inner);
        if (job->problem->gradient)
            TYPED(sum_block)(true, job->problem, top, bottom, channel, count, job->partial + first);
        else
            TYPED(sum_block)(false, job->problem, top, bottom, channel, count, job->partial + first);
    }
}

static void TYPED(sum)(const sums_job *job)
{
    const th_axis axis = job->problem->axis;
    th_parallel_for(job->parts * axis.length, axis.outer / job->parts * axis.inner, TYPED(sum_items), job);
    for (int64_t channel = 0; channel < axis.length; channel++) {
        th_moments sum = {0, 0};
        for (int64_t part = 0; part < job->parts; part++) {
            sum.first += job->partial[part * axis.length + channel].first;
            sum.second += job->partial[part * axis.length + channel].second;
        }
        th_conclude_channel(job->problem, channel, TYPED(centre)(job->problem, channel), sum);
    }
}

#define COEFFICIENT(name, channel, if_absent) ((number)th_channel_value(TYPE, problem->name, channel, if_absent))

/* An item is one run of `inner` elements. */
TH_VECTORIZED static void TYPED(map_runs)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_channel_map *problem = context;
    const real *x = problem->values, *g = problem->gradient;
    real *out = problem->out;
    for (int64_t run = first; run < end; run++) {
        const int64_t c = run % problem->axis.length, start = run * problem->axis.inner,
                      stop = start + problem->axis.inner;
        const number mean = COEFFICIENT(mean, c, 0), scale = COEFFICIENT(invstd, c, 1) * COEFFICIENT(weight, c, 1);
        const number bias = COEFFICIENT(bias, c, 0), drift = COEFFICIENT(drift, c, 0), slope = COEFFICIENT(slope, c, 0);
        if (g) {
#pragma omp simd
            for (int64_t i = start; i < stop; i++)
                out[i] = STORE((LOAD(g[i]) - drift - (LOAD(x[i]) - mean) * slope) * scale);
        } else {
#pragma omp simd
            for (int64_t i = start; i < stop; i++)
                out[i] = STORE((LOAD(x[i]) - mean) * scale + bias);
        }
    }
}

/* An item is one row of length * inner elements. */
TH_VECTORIZED static void TYPED(map_rows)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_channel_map *problem = context;
    const real *x = problem->values, *g = problem->gradient;
    real *out = problem->out;
    const int64_t row = problem->axis.length * problem->axis.inner;
    number mean[MAX_COLUMNS], scale[MAX_COLUMNS], shift[MAX_COLUMNS], slope[MAX_COLUMNS];
    for (int64_t left = 0; left < row; left += MAX_COLUMNS) {
        const int64_t columns = th_min(MAX_COLUMNS, row - left);
        for (int64_t k = 0; k < columns; k++) {
            const int64_t c = (left + k) / problem->axis.inner;
            mean[k] = COEFFICIENT(mean, c, 0);
            scale[k] = COEFFICIENT(invstd, c, 1) * COEFFICIENT(weight, c, 1);
            shift[k] = g ? COEFFICIENT(drift, c, 0) : COEFFICIENT(bias, c, 0);
            slope[k] = COEFFICIENT(slope, c, 0);
        }
        for (int64_t at = first * row + left; at < end * row; at += row)
            if (g) {
#pragma omp simd
                for (int64_t k = 0; k < columns; k++)
                    out[at + k] =
                        STORE((LOAD(g[at + k]) - shift[k] - (LOAD(x[at + k]) - mean[k]) * slope[k]) * scale[k]);
            } else {
#pragma omp simd
                for (int64_t k = 0; k < columns; k++)
                    out[at + k] = STORE((LOAD(x[at + k]) - mean[k]) * scale[k] + shift[k]);
            }
    }
}

#undef COEFFICIENT
