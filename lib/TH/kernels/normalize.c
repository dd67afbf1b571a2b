/* A thread takes whole rows, in strips. A strip's sums are short enough for Float, and its weights fit on the stack. */
#include "core/ops/normalize.h"

#include <math.h>

#include "TH/kernels/even_part.h"
#include "TH/kernels/lines.h"
#include "TH/kernels/numbers.h"

enum { STRIP = 512, LANES = 16, COST = 3, MAX_PARTS = 64, TERMS_PER_PART = 32 };
enum { BLOCK = 4096 }; /* narrow elements that are widened together */

/* For the vectors' gradients, the rows are cut into parts by the sizes alone, so that the sums do not depend on the
 * number of threads. */
typedef struct {
    const struct th_normalize *problem;
    int64_t parts, channels;
    double *partial; /* [parts x 2 x channels], or NULL */
} backward_job;

#define TH_GENERIC_FILE "TH/kernels/generic/normalize.c"
#include "TH/THGenerateEveryFloatType.h"

/* Narrow rows that fit a block are widened once, several at a time, and go the way of Floats. */
static void forward_by_blocks(const void *context, int64_t first, int64_t end, int thread)
{
    const struct th_normalize *p = context;
    _Alignas(64) float block[BLOCK];
    const th_lines floats = {TH_Float, block, 1, p->length};
    struct th_normalize part = *p;
    part.type = part.branch_type = TH_Float;
    part.values = part.out = block;
    part.values_stride = p->length;
    for (int64_t row = first; row < end; row += part.rows) {
        part.rows = th_min(BLOCK / p->length, end - row);
        part.mean = p->mean ? (float *)p->mean + row : NULL;
        part.rstd = p->rstd ? (float *)p->rstd + row : NULL;
        th_convert_lines(floats,
                         (th_lines){p->type, (uint16_t *)p->values + row * p->values_stride, 1, p->values_stride},
                         part.rows, p->length);
        forward_Float(&part, 0, part.rows, thread);
        th_convert_lines((th_lines){p->type, (uint16_t *)p->out + row * p->length, 1, p->length}, floats, part.rows,
                         p->length);
    }
}

static THStatus widen_vector(th_call *call, const struct th_normalize *p, const void **vector)
{
    float *floats = NULL;
    if (!*vector || p->vector_type == TH_Float)
        return TH_OK;
    TH_TRY(th_host_scratch(call, p->length, sizeof *floats, &floats));
    th_converter(TH_Float, p->vector_type)(floats, 1, *vector, 1, p->length);
    *vector = floats;
    return TH_OK;
}

static THStatus run_forward(th_call *call, struct th_normalize p)
{
    static th_range_body *const forward[] = TH_BY_FLOATING_TYPE(forward);
    const bool by_blocks = th_is_narrow(p.type) && p.length <= BLOCK && p.groups == 1 && !p.addend;
    if (by_blocks) {
        TH_TRY(widen_vector(call, &p, &p.weight));
        TH_TRY(widen_vector(call, &p, &p.bias));
        p.vector_type = TH_Float;
    }
    if (p.addend && !p.sum && p.branch_type == p.type)
        p.sum = p.out;
    else if (p.addend && !p.sum)
        TH_TRY(th_host_scratch(call, p.rows * p.length, th_width(p.type), &p.sum));
    th_parallel_for(p.rows, COST * p.length, by_blocks ? forward_by_blocks : forward[p.type], &p);
    return TH_OK;
}

TH_VECTORIZED static void add_parts(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const backward_job *job = context;
    for (int64_t part = 1; part < job->parts; part++) {
        const double *terms = job->partial + part * 2 * job->channels;
#pragma omp simd
        for (int64_t i = first; i < end; i++)
            job->partial[i] += terms[i];
    }
}

THStatus th_cpu_normalize(th_call *call, const struct th_normalize *problem)
{
    static th_range_body *const backward[] = TH_BY_FLOATING_TYPE(backward);
    const int64_t rows = problem->rows, length = problem->length, channels = problem->groups * length / problem->inner;
    if (!problem->gradient)
        return run_forward(call, *problem);
    backward_job job = {problem, rows, channels, NULL};
    if (problem->weight_gradient || problem->bias_gradient) {
        job.parts = th_min(th_min(MAX_PARTS, rows), th_ceil_div(rows * length / channels, TERMS_PER_PART));
        TH_TRY(th_host_scratch(call, job.parts * channels, 2 * sizeof *job.partial, &job.partial));
    }
    th_parallel_for(job.parts, rows / job.parts * length * COST, backward[problem->type], &job);
    if (!job.partial)
        return TH_OK;
    th_parallel_for(2 * channels, job.parts, add_parts, &job);
    th_convert_row *convert = th_converter(problem->vector_type, TH_Double);
    if (problem->weight_gradient)
        convert(problem->weight_gradient, 1, job.partial, 1, channels);
    if (problem->bias_gradient)
        convert(problem->bias_gradient, 1, job.partial + channels, 1, channels);
    return TH_OK;
}
