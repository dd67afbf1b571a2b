static double TYPED(centre)(const struct th_channel_sums *problem, int64_t channel)
{
    return th_channel_centre(problem, channel, LOAD(((const real *)problem->values)[channel * problem->axis.inner]));
}

/* Adds whole vectors of terms to the sums of their lanes. */
TH_INLINE void TYPED(add_lanes)(bool backward, const number *x, const number *g, int64_t count, double centre,
                                double *first, double *second)
{
    for (int64_t at = 0; at < count; at += LANES) {
#pragma omp simd
        for (int i = 0; i < LANES; i++) {
            const double d = x[at + i] - centre, a = backward ? g[at + i] : d;
            first[i] += a;
            second[i] += a * d;
        }
    }
}

/* One channel's sums over the rows [top, bottom). Its runs are gathered into blocks. */
TH_VECTORIZED static th_moments TYPED(sum_runs)(const struct th_channel_sums *problem, int64_t top, int64_t bottom,
                                                int64_t channel)
{
    th_convert_row *convert = th_converter(th_computed_type(TYPE), TYPE);
    const int64_t inner = problem->axis.inner;
    const double centre = TYPED(centre)(problem, channel);
    double first[LANES] = {0}, second[LANES] = {0};
    _Alignas(64) number x[BLOCK], g[BLOCK];
    for (int64_t row = top, done = 0; row < bottom;) {
        int64_t filled = 0;
        while (filled < BLOCK && row < bottom) {
            const int64_t at = (row * problem->axis.length + channel) * inner + done;
            const int64_t count = th_min(BLOCK - filled, inner - done);
            convert(x + filled, 1, (const real *)problem->values + at, 1, count);
            if (problem->gradient)
                convert(g + filled, 1, (const real *)problem->gradient + at, 1, count);
            filled += count, done += count;
            if (done == inner)
                row++, done = 0;
        }
        for (; filled % LANES != 0; filled++)
            x[filled] = (number)centre, g[filled] = 0;
        if (problem->gradient)
            TYPED(add_lanes)(true, x, g, filled, centre, first, second);
        else
            TYPED(add_lanes)(false, x, g, filled, centre, first, second);
    }
    th_moments sum = {0, 0};
    for (int i = 0; i < LANES; i++)
        sum.first += first[i], sum.second += second[i];
    return sum;
}

/* Adds `lines` lines of terms to the sums of their columns. The first two arguments are constants. */
TH_INLINE void TYPED(add_lines)(bool backward, int lines, const number *const x[], const number *const g[],
                                int64_t length, column_sums *sums)
{
#pragma omp simd
    for (int64_t k = 0; k < length; k++) {
        double first = sums->first[k], second = sums->second[k];
#pragma GCC unroll 4
        for (int i = 0; i < lines; i++) {
            const double d = x[i][k] - sums->centre[k], a = backward ? g[i][k] : d;
            first += a;
            second += a * d;
        }
        sums->first[k] = first, sums->second[k] = second;
    }
}

/* The sums of `count` channels from `channel` on, over the rows [top, bottom). */
TH_VECTORIZED static void TYPED(sum_columns)(const struct th_channel_sums *problem, int64_t top, int64_t bottom,
                                             int64_t channel, int64_t count, th_moments *sums)
{
    const int64_t inner = problem->axis.inner, row = problem->axis.length * inner, rows = rows_at_once(problem->axis);
    const int64_t width = count * inner, columns = rows * width, gap = rows * row, end = bottom * row;
    column_sums own;
    for (int64_t k = 0; k < columns; k++) {
        own.centre[k] = k < width ? TYPED(centre)(problem, channel + k / inner) : own.centre[k - width];
        own.first[k] = own.second[k] = 0;
    }
    _Alignas(64) number buffers[DEEP][TH_ROOM(MAX_COLUMNS)];
    for (int64_t at = top * row + channel * inner; at < end;) {
        const int lines = !problem->gradient && at + (DEEP - 1) * gap + columns <= end ? DEEP : 1;
        const int64_t length = th_min(columns, end - at);
        const number *x[DEEP], *g[1];
        if (problem->gradient)
            g[0] = TH_WIDENED(buffers[1], (const real *)problem->gradient + at, length);
        for (int i = 0; i < lines; i++, at += gap)
            x[i] = TH_WIDENED(buffers[i], (const real *)problem->values + at, length);
        if (problem->gradient)
            TYPED(add_lines)(true, 1, x, g, length, &own);
        else if (lines == DEEP)
            TYPED(add_lines)(false, DEEP, x, x, length, &own);
        else
            TYPED(add_lines)(false, 1, x, x, length, &own);
    }
    memset(sums, 0, count * sizeof *sums);
    for (int64_t k = 0; k < columns;)
        for (int64_t c = 0; c < count; c++)
            for (const int64_t stop = k + inner; k < stop; k++)
                sums[c].first += own.first[k], sums[c].second += own.second[k];
}

static void TYPED(sum_items)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const sums_job *job = context;
    const struct th_channel_sums *p = job->problem;
    const int64_t groups = th_ceil_div(p->axis.length, job->channels);
    for (int64_t item = first; item < end; item++) {
        const int64_t part = item / groups, channel = item % groups * job->channels;
        const int64_t top = th_part_start(p->axis.outer, job->parts, part);
        const int64_t bottom = th_part_start(p->axis.outer, job->parts, part + 1);
        const int64_t count = th_min(job->channels, p->axis.length - channel);
        th_moments *sums = job->partial + part * p->axis.length + channel;
        if (p->axis.inner >= LONG_RUN)
            *sums = TYPED(sum_runs)(p, top, bottom, channel);
        else
            TYPED(sum_columns)(p, top, bottom, channel, count, sums);
    }
}

static void TYPED(sum)(const sums_job *job)
{
    const th_axis axis = job->problem->axis;
    th_parallel_for(job->parts * th_ceil_div(axis.length, job->channels),
                    axis.outer / job->parts * job->channels * axis.inner, TYPED(sum_items), job);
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

/* The coefficients are `period` apart, and `step` is 0 if all the elements share them. */
TH_INLINE void TYPED(map_span)(int step, number *out, const number *x, const number *g, int64_t count,
                               const number *restrict coefficients, int64_t period)
{
    const number *mean = coefficients + MEAN * period, *scale = coefficients + SCALE * period;
    const number *shift = coefficients + SHIFT * period, *slope = coefficients + SLOPE * period;
    const number own[] = {[MEAN] = *mean, [SCALE] = *scale, [SHIFT] = *shift, [SLOPE] = *slope};
    if (g) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            out[i] = step ? (g[i] - shift[i] - (x[i] - mean[i]) * slope[i]) * scale[i]
                          : (g[i] - own[SHIFT] - (x[i] - own[MEAN]) * own[SLOPE]) * own[SCALE];
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            out[i] = step ? (x[i] - mean[i]) * scale[i] + shift[i] : (x[i] - own[MEAN]) * own[SCALE] + own[SHIFT];
    }
}

TH_VECTORIZED static void TYPED(map_blocks)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const map_job *job = context;
    const struct th_channel_map *p = job->problem;
    const int64_t stop = th_min(end * BLOCK, p->axis.outer * p->axis.length * p->axis.inner);
    cursor place = cursor_at(job, first * BLOCK);
    _Alignas(64) number x_buffer[TH_ROOM(BLOCK)], g_buffer[TH_ROOM(BLOCK)];
    for (int64_t at = first * BLOCK; at < stop; at += BLOCK) {
        const int64_t length = th_min(BLOCK, stop - at);
        const number *x = TH_WIDENED(x_buffer, (const real *)p->values + at, length);
        const number *g = p->gradient ? TH_WIDENED(g_buffer, (const real *)p->gradient + at, length) : NULL;
        number *out = TH_UNROUNDED(x_buffer, (real *)p->out + at);
        for (int64_t i = 0, count = 0; i < length; i += count) {
            const number *coefficients = (const number *)job->coefficients + place.coefficient;
            count = advance(job, &place, length - i);
            if (p->axis.inner >= LONG_RUN)
                TYPED(map_span)(0, out + i, x + i, g ? g + i : NULL, count, coefficients, job->period);
            else
                TYPED(map_span)(1, out + i, x + i, g ? g + i : NULL, count, coefficients, job->period);
        }
        TH_ROUND((real *)p->out + at, out, length);
    }
}

static void TYPED(set_coefficients)(const map_job *job)
{
    const struct th_channel_map *problem = job->problem;
    const th_axis axis = problem->axis;
    const int64_t period = job->period, repeats = axis.inner >= LONG_RUN ? 1 : axis.inner;
    number *to = job->coefficients;
    for (int64_t k = 0; k < period;) {
        for (int64_t c = 0; c < axis.length; c++) {
            const number invstd = problem->variance
                                      ? 1 / (number)sqrt((double)(COEFFICIENT(variance, c, 1) + (number)problem->eps))
                                      : COEFFICIENT(invstd, c, 1);
            for (const int64_t end = k + repeats; k < end; k++) {
                to[MEAN * period + k] = COEFFICIENT(mean, c, 0);
                to[SCALE * period + k] = invstd * COEFFICIENT(weight, c, 1);
                to[SHIFT * period + k] = problem->gradient ? COEFFICIENT(drift, c, 0) : COEFFICIENT(bias, c, 0);
                to[SLOPE * period + k] = COEFFICIENT(slope, c, 0);
            }
        }
    }
}

#undef COEFFICIENT
