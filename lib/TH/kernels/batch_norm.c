/* Where a channel's runs are long, loops go along them. Otherwise they go along whole rows of [length x inner], with
 * sums or coefficients for each column. */
#include "core/ops/batch_norm.h"

#include "TH/kernels/avx2.h"
#include "TH/kernels/even_part.h"
#include "TH/kernels/numbers.h"
#include "core/ops/map.h"

enum { LONG_RUN = 16, MAX_PARTS = 16, ROWS_PER_PART = 128, MAX_COLUMNS = 1024, BLOCK = 2048 };
enum { DEEP = 4 }; /* lines added to the sums of columns at once */
/* Shorter rows are taken several at a time, and a multiple of LANES of them, which leaves no vector partly filled. */
enum { SHORT_ROW = 64, LANES = 16 };

/* The outer dimension is cut into parts by its size alone, so that sums do not depend on the number of threads. An item
 * is some channels of one part. */
typedef struct {
    const struct th_channel_sums *problem;
    int64_t parts, channels;
    th_moments *partial; /* [parts x length] */
} sums_job;

typedef struct {
    _Alignas(64) double centre[MAX_COLUMNS], first[MAX_COLUMNS], second[MAX_COLUMNS];
} column_sums;

/* An item is a block of elements. The coefficients are for each channel of long runs, and else for each column. */
typedef struct {
    const struct th_channel_map *problem;
    int64_t period;
    void *coefficients; /* [COEFFICIENTS x period] */
} map_job;
enum { MEAN, SCALE, SHIFT, SLOPE, COEFFICIENTS };

static int64_t rows_at_once(th_axis axis)
{
    const int64_t row = axis.length * axis.inner;
    return row < SHORT_ROW ? th_min(axis.outer, th_max(SHORT_ROW / 2 / row, 1) * LANES) : 1;
}

/* A place in a span: elements that share their coefficients, or whose coefficients are adjacent. */
typedef struct {
    int64_t done, coefficient;
} cursor;

static cursor cursor_at(const map_job *job, int64_t element)
{
    const int64_t inner = job->problem->axis.inner;
    return inner >= LONG_RUN ? (cursor){element % inner, element / inner % job->period}
                             : (cursor){element % job->period, element % job->period};
}

/* Moves on by at most `most` elements, but not into another span, and returns how many. */
TH_INLINE int64_t advance(const map_job *job, cursor *at, int64_t most)
{
    const bool by_runs = job->problem->axis.inner >= LONG_RUN;
    const int64_t span = by_runs ? job->problem->axis.inner : job->period, count = th_min(most, span - at->done);
    at->done = at->done + count < span ? at->done + count : 0;
    at->coefficient += by_runs ? at->done == 0 : count;
    if (at->coefficient == job->period)
        at->coefficient = 0;
    return count;
}

#ifdef TH_AVX2
/* Eight results from the ith on. `step` is as for map_span. */
TH_AVX2 TH_INLINE __m256 map_vector(th_type type, int step, const uint16_t *x, const float *coefficients,
                                    int64_t period, int64_t i)
{
    __m256 own[SHIFT + 1];
    for (int k = 0; k <= SHIFT; k++)
        own[k] = step ? _mm256_loadu_ps(coefficients + k * period + i) : _mm256_set1_ps(coefficients[k * period]);
    return _mm256_fmadd_ps(th_load_narrow(type, x + i) - own[MEAN], own[SCALE], own[SHIFT]);
}

TH_AVX2 TH_INLINE void map_narrow_span(th_type type, int step, uint16_t *out, const uint16_t *x, int64_t count,
                                       const float *restrict coefficients, int64_t period)
{
    int64_t i = 0;
    for (; i + 16 <= count; i += 16)
        th_store_narrow(type, out + i, map_vector(type, step, x, coefficients, period, i),
                        map_vector(type, step, x, coefficients, period, i + 8));
    for (; i < count; i++) {
        const float *own = coefficients + i * step,
                    value = type == TH_Half ? _cvtsh_ss(x[i]) : th_bfloat16_to_float(x[i]);
        const float y = fmaf(value - own[MEAN * period], own[SCALE * period], own[SHIFT * period]);
        out[i] = type == TH_Half ? _cvtss_sh(y, _MM_FROUND_TO_NEAREST_INT) : th_float_to_bfloat16(y);
    }
}

/* The forward pass does so little else that converting through a buffer would double its time. */
TH_AVX2 static void map_narrow_blocks(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const map_job job = *(const map_job *)context;
    const struct th_channel_map *p = job.problem;
    const int64_t stop = th_min(end * BLOCK, p->axis.outer * p->axis.length * p->axis.inner);
    cursor place = cursor_at(&job, first * BLOCK);
    for (int64_t at = first * BLOCK, count = 0; at < stop; at += count) {
        const float *coefficients = (const float *)job.coefficients + place.coefficient;
        const uint16_t *x = (const uint16_t *)p->values + at;
        uint16_t *out = (uint16_t *)p->out + at;
        count = advance(&job, &place, stop - at);
        if (p->type == TH_Half && p->axis.inner >= LONG_RUN)
            map_narrow_span(TH_Half, 0, out, x, count, coefficients, job.period);
        else if (p->type == TH_Half)
            map_narrow_span(TH_Half, 1, out, x, count, coefficients, job.period);
        else if (p->axis.inner >= LONG_RUN)
            map_narrow_span(TH_BFloat16, 0, out, x, count, coefficients, job.period);
        else
            map_narrow_span(TH_BFloat16, 1, out, x, count, coefficients, job.period);
    }
}
#endif

#define TH_GENERIC_FILE "TH/kernels/generic/batch_norm.c"
#include "TH/THGenerateEveryFloatType.h"

static THStatus add_up(th_call *call, const struct th_channel_sums *problem)
{
    static void (*const sum[])(const sums_job *) = TH_BY_FLOATING_TYPE(sum);
    const th_axis axis = problem->axis;
    const bool by_runs = axis.inner >= LONG_RUN;
    const int64_t rows = by_runs ? th_ceil_div(BLOCK, axis.inner) : ROWS_PER_PART;
    sums_job job = {problem, th_min(MAX_PARTS, th_ceil_div(axis.outer, rows)),
                    by_runs ? 1 : th_even_part(axis.length, MAX_COLUMNS / axis.inner), NULL};
    if (job.parts > 1) /* an even number is easier to share */
        job.parts -= job.parts % 2;
    TH_TRY(th_host_scratch(call, job.parts * axis.length, sizeof *job.partial, &job.partial));
    sum[problem->type](&job);
    return TH_OK;
}

static THStatus plan_map(th_call *call, const struct th_channel_map *problem, map_job *job)
{
    const th_axis axis = problem->axis;
    *job =
        (map_job){problem, axis.inner >= LONG_RUN ? axis.length : rows_at_once(axis) * axis.length * axis.inner, NULL};
    return th_host_scratch(call, job->period, COEFFICIENTS * th_width(th_computed_type(problem->type)),
                           &job->coefficients);
}

static void map(map_job job)
{
    static void (*const set_coefficients[])(const map_job *) = TH_BY_FLOATING_TYPE(set_coefficients);
    static th_range_body *const map_blocks[] = TH_BY_FLOATING_TYPE(map_blocks);
    const struct th_channel_map *problem = job.problem;
    const th_axis axis = problem->axis;
    set_coefficients[problem->type](&job);
    th_range_body *body = map_blocks[problem->type];
#ifdef TH_AVX2
    if (th_is_narrow(problem->type) && !problem->gradient && th_has_avx2())
        body = map_narrow_blocks;
#endif
    th_parallel_for(th_ceil_div(axis.outer * axis.length * axis.inner, BLOCK), BLOCK, body, &job);
}

/* A pointwise step on arrays that lie as the values do. `y` may be NULL. */
static THStatus combine(th_call *call, const struct th_channel_map *like, th_formula formula, void *out, const void *x,
                        const void *y)
{
    const th_axis axis = like->axis;
    const th_view result =
        th_dense_view(out, like->type, call->device, TH_SHAPE(axis.outer * axis.length * axis.inner));
    th_view first = result, second = result;
    first.data = (char *)x;
    second.data = (char *)y;
    return th_map_views(call, formula, &result, &first, y ? &second : NULL, NULL);
}

static const th_formula SUM = {.op = TH_OP_cadd, .p = {.f = 1}};

static THStatus map_and_end(th_call *call, map_job job)
{
    const struct th_channel_map *p = job.problem;
    map(job);
    if (p->addend)
        TH_TRY(combine(call, p, SUM, p->out, p->out, p->addend));
    return p->rectifies ? combine(call, p, (th_formula){.op = TH_OP_cmaxValue}, p->out, p->out, NULL) : TH_OK;
}

THStatus th_cpu_channel_map(th_call *call, const struct th_channel_map *problem)
{
    map_job job;
    TH_TRY(plan_map(call, problem, &job));
    return map_and_end(call, job);
}

/* Leaves a problem whose gradient has been through the rectifier. */
static THStatus pass_rectifier(th_call *call, struct th_channel_sums *p)
{
    const int64_t count = p->axis.outer * p->axis.length * p->axis.inner;
    if (!p->output) {
        struct th_channel_map forward = {p->type,
                                         p->axis,
                                         .values = p->values,
                                         .mean = p->mean,
                                         .invstd = p->invstd,
                                         .weight = p->map.weight,
                                         .bias = p->map.bias};
        TH_TRY(th_host_scratch(call, count, th_width(p->type), &forward.out));
        TH_TRY(th_cpu_channel_map(call, &forward));
        p->output = forward.out;
        p->passed = p->passed ? p->passed : forward.out;
    }
    if (p->more)
        TH_TRY(combine(call, &p->map, SUM, p->passed, p->gradient, p->more));
    TH_TRY(combine(call, &p->map, (th_formula){.op = TH_OP_reluBackward}, p->passed, p->more ? p->passed : p->gradient,
                   p->output));
    p->gradient = p->map.gradient = p->passed;
    p->map.rectifies = false;
    return TH_OK;
}

THStatus th_cpu_channel_sums(th_call *call, const struct th_channel_sums *problem)
{
    struct th_channel_sums p = *problem;
    if (p.rectifies)
        TH_TRY(pass_rectifier(call, &p));
    if (!p.map.out)
        return add_up(call, &p);
    map_job job;
    TH_TRY(plan_map(call, &p.map, &job)); /* first, since nothing may fail once the running statistics have moved */
    TH_TRY(add_up(call, &p));
    return map_and_end(call, job);
}
