#include "TH/kernels/vector_math.h"

#include <string.h>
#include <tgmath.h>

#include "TH/kernels/cpu.h"
#include "core/ops/recurrent.h"

enum { COST_PER_GATE = 8 };

typedef struct {
    const struct th_recurrence *problem;
    int64_t first_row;
} job;

#define TH_GENERIC_FILE "TH/kernels/generic/recurrent.c"
#include "TH/THGenerateEveryFloatType.h"

static THStatus step(th_call *call TH_UNUSED, const struct th_recurrence *problem, int64_t first_row, int64_t count)
{
    static th_range_body *const rows[] = TH_BY_FLOATING_TYPE(rows);
    const int64_t cost = COST_PER_GATE * th_gate_count(problem->sequence.cell) * problem->sequence.units;
    th_parallel_for(count, cost, rows[problem->type], &(job){problem, first_row});
    return TH_OK;
}

THStatus th_cpu_recurrence(th_call *call, const struct th_recurrence *problem)
{
    struct th_recurrence p = *problem;
    if (!p.backward && !p.bias) { /* in vectors its loads would be masked, and those are slow at a null address */
        const int64_t bytes = th_gate_count(p.sequence.cell) * p.sequence.units * th_width(p.type);
        void *zeros = NULL;
        TH_TRY(th_host_scratch(call, bytes, 1, &zeros));
        p.bias = memset(zeros, 0, bytes);
    }
    return th_recur_by_steps(call, p, step);
}
