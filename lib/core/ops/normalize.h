/* Layer, RMS and group norm, which all standardise rows and then scale and shift them. */
#pragma once

#include "core/base/call.h"

TH_BEGIN_C

/* Forward, out = (x - mean) * rstd * weight + bias. With a gradient, `out` is that of x. It is dense, and may be either
 * operand. An array that is NULL is left out; the backward pass needs only `rstd`, and `mean` if it is centred. */
struct th_normalize {
    th_type type;
    int64_t rows, length;
    bool centred; /* if not, the mean is taken as 0 */
    double eps;
    void *out;
    const void *values, *gradient;
    int64_t values_stride, gradient_stride; /* from row to row */
    void *mean, *rstd;                      /* of the computed type: written forward, and read backward */

    /* Successive rows take the vectors' `groups` parts in turn, and `inner` successive elements share a channel. Unless
     * both are 1, the vectors are of the computed type. */
    int64_t groups, inner;
    th_type vector_type; /* `type`, or its computed type */
    const void *weight, *bias;
    void *weight_gradient, *bias_gradient;

    /* For a residual connection, all dense. Forward, x is values + addend, rounded to `type`, and `sum` receives it.
     * Backward, `out` gains the addend, and `rounded` receives it too. */
    const void *addend;
    void *sum, *rounded;
    /* `type`, or a narrow type that computes in it. It is that of the forward `out` and `addend`, and of `gradient` and
     * `rounded`. */
    th_type branch_type;
};
TH_PRIMITIVE(normalize);

TH_INLINE int64_t th_channel_at(const struct th_normalize *problem, int64_t row, int64_t column)
{
    const int64_t place = problem->groups == 1 ? column : row % problem->groups * problem->length + column;
    return problem->inner == 1 ? place : place / problem->inner;
}

/* Whether a kernel must see a row as the planes of its channels. The operands are then dense. */
TH_INLINE bool th_has_planes(const struct th_normalize *problem)
{
    return problem->inner > 1 || (problem->groups > 1 && (problem->weight_gradient || problem->bias_gradient));
}

typedef enum { TH_LAYER_NORM, TH_RMS_NORM, TH_GROUP_NORM } th_norm_kind;

/* The public functions' arguments. Those that one does not take, or was not given, have no tensor. */
typedef struct {
    th_norm_kind kind;
    th_arg result, input, gradient, mean, rstd, weight, bias, weight_gradient, bias_gradient;
    th_arg addend, sum, rounded;
    int64_t groups;
    int groups_position;
} th_norm_args;

THStatus th_norm_forward(th_call *call, const th_norm_args *args, double eps);
THStatus th_norm_backward(th_call *call, const th_norm_args *args);

TH_END_C
