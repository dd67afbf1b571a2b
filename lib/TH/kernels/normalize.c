/* A thread takes whole rows, in strips. A strip's sums are short enough for Float, and its weights fit on the stack. */
#include "core/ops/normalize.h"

#include <math.h>

#include "TH/kernels/even_part.h"
#include "TH/kernels/numbers.h"

enum { STRIP = 512, LANES = 16, COST = 3, MAX_PARTS = 64, ROWS_PER_PART = 32 };

/* For the vectors' gradients, the rows are cut into parts by their number alone, so that the sums do not depend on the
 * number of threads. */
typedef struct {
    const struct th_normalize *problem;
    int64_t parts;
    double *partial; /* [parts x 2 x length], or NULL */
} backward_job;

#define TH_GENERIC_FILE "TH/kernels/generic/normalize.c"
#include "TH/THGenerateEveryFloatType.h"

TH_VECTORIZED static void add_parts(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const backward_job *job = context;
    for (int64_t part = 1; part < job->parts; part++) {
        const double *terms = job->partial + part * 2 * job->problem->length;
#pragma omp simd
        for (int64_t i = first; i < end; i++)
            job->partial[i] += terms[i];
    }
}

THStatus th_cpu_normalize(th_call *call, const struct th_normalize *problem)
{
    static th_range_body *const forward[] = TH_BY_FLOATING_TYPE(forward);
    static th_range_body *const backward[] = TH_BY_FLOATING_TYPE(backward);
    const int64_t rows = problem->rows, length = problem->length;
    if (!problem->gradient) {
        struct th_normalize p = *problem;
        if (p.addend && !p.sum && p.branch_type == p.type)
            p.sum = p.out;
        else if (p.addend && !p.sum)
            TH_TRY(th_host_scratch(call, rows * length, th_width(p.type), &p.sum));
        th_parallel_for(rows, COST * length, forward[p.type], &p);
        return TH_OK;
    }
    backward_job job = {problem, rows, NULL};
    if (problem->weight_gradient || problem->bias_gradient) {
        job.parts = th_min(MAX_PARTS, th_ceil_div(rows, ROWS_PER_PART));
        TH_TRY(th_host_scratch(call, job.parts * length, 2 * sizeof *job.partial, &job.partial));
    }
    th_parallel_for(job.parts, rows / job.parts * length * COST, backward[problem->type], &job);
    if (!job.partial)
        return TH_OK;
    th_parallel_for(2 * length, job.parts, add_parts, &job);
    th_convert_row *convert = th_converter(problem->vector_type, TH_Double);
    if (problem->weight_gradient)
        convert(problem->weight_gradient, 1, job.partial, 1, length);
    if (problem->bias_gradient)
        convert(problem->bias_gradient, 1, job.partial + length, 1, length);
    return TH_OK;
}
