/* Cross-entropy straight from logits, and its gradient. */
#pragma once

#include "core/ops/index.h"

TH_BEGIN_C

/* The back end checks the targets. A row whose target is ignored, or on a GPU is bad, gives zeros. */
struct th_cross_entropy {
    th_type type;
    int64_t rows;
    th_index_range classes;
    const void *logits;
    int64_t logits_stride; /* from row to row */
    const int64_t *targets;
    int64_t ignore_index;
    int target_position; /* for messages */

    /* `losses` asks for the forward pass and `gradient` for the backward one. A row's log-sum-exp is its peak and
     * log(sum(exp(x - peak))), in the computed type. With `losses` it may be NULL, and with both it is. */
    void *losses, *log_sum_exp;
    th_type loss_type;    /* `type`, or its computed type */
    const void *gradient; /* of the losses, in the computed type */
    int64_t gradient_stride;

    void *out; /* the gradient of the logits, which it may be */
    int64_t out_stride;
};
TH_PRIMITIVE(cross_entropy);

TH_INLINE bool th_is_bad_target(const struct th_cross_entropy *problem, int64_t row)
{
    return problem->targets[row] != problem->ignore_index && th_is_bad_index(problem->classes, problem->targets[row]);
}

/* The column of a target, or -1 if its row does not count. */
TH_INLINE int64_t th_column_of(const struct th_cross_entropy *problem, int64_t target)
{
    const bool counts = target != problem->ignore_index && !th_is_bad_index(problem->classes, target);
    return counts ? (int64_t)th_position_of(problem->classes, target) : -1;
}

TH_INLINE int64_t th_target_of(const struct th_cross_entropy *problem, int64_t row)
{
    return th_column_of(problem, problem->targets[row]);
}

THStatus th_cross_entropy_forward(th_call *call, th_arg losses, th_arg log_sum_exp, th_arg logits, th_arg target,
                                  int64_t ignore_index);
THStatus th_cross_entropy_backward(th_call *call, th_arg result, th_arg gradient, th_arg logits, th_arg target,
                                   th_arg log_sum_exp, int64_t ignore_index);
THStatus th_cross_entropy_both(th_call *call, th_arg losses, th_arg result, th_arg gradient, th_arg logits,
                               th_arg target, int64_t ignore_index);

TH_END_C
