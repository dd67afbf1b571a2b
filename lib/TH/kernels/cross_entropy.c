/* A thread takes whole rows: short ones many at a time, and long ones in pieces. */
#include "TH/kernels/exponential.h"

#include <inttypes.h>
#include <tgmath.h>

#include "TH/kernels/even_part.h"
#include "TH/kernels/lines.h"
#include "TH/kernels/numbers.h"
#include "TH/kernels/slices.h"
#include "core/ops/cross_entropy.h"

enum { TILE = 4096, COST = 3 };

static int64_t rows_in_tile(const struct th_cross_entropy *p)
{
    return th_max(TILE / th_max(p->classes.length, TILE / TH_MOST_SLICES), 1);
}

#define TH_GENERIC_FILE "TH/kernels/generic/cross_entropy.c"
#include "TH/THGenerateEveryFloatType.h"

THStatus th_cpu_cross_entropy(th_call *call, const struct th_cross_entropy *problem)
{
    static th_range_body *const forward[] = TH_BY_FLOATING_TYPE(forward);
    static th_range_body *const backward[] = TH_BY_FLOATING_TYPE(backward);
    for (int64_t row = 0; row < problem->rows; row++)
        if (th_is_bad_target(problem, row))
            return th_fail_at(TH_BAD_INDEX, problem->target_position,
                              "index %" PRId64 " is out of range [%" PRId64 ", %" PRId64 "]", problem->targets[row],
                              th_lowest_index(problem->classes), th_highest_index(problem->classes));
    struct th_cross_entropy p = *problem;
    if (p.losses && p.gradient)
        TH_TRY(th_host_scratch(call, p.rows, 2 * th_width(th_computed_type(p.type)), &p.log_sum_exp));
    const int64_t rows = rows_in_tile(&p);
    if (p.losses)
        th_parallel_for(th_ceil_div(p.rows, rows), COST * rows * p.classes.length, forward[p.type], &p);
    if (p.gradient)
        th_parallel_for(p.rows, COST * p.classes.length, backward[p.type], &p);
    return TH_OK;
}
