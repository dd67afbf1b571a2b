/* Products of a few matrices with the same rows, and what a transformer does before and after them. */
#pragma once

#include "core/base/call.h"

TH_BEGIN_C

enum { TH_MOST_PROJECTIONS = 3 };

/* THTensorAttention.h explains the terms. A view that is left out has no data. Those that are vectors are dense. */
struct th_projection {
    th_view result, input, norm_weight, residual;
    th_view weights[TH_MOST_PROJECTIONS], biases[TH_MOST_PROJECTIONS];
    int count;
    bool gated;
    double eps;
};
TH_PRIMITIVE(projection);

/* For back ends: by the other primitives. */
THStatus th_project_in_parts(th_call *call, const struct th_projection *problem);

/* The public function's arguments, in their order. */
typedef struct {
    th_arg result, input, weights[TH_MOST_PROJECTIONS], biases[TH_MOST_PROJECTIONS];
    int count;
    th_arg norm_weight;
    double eps;
    bool gated;
    th_arg residual;
} th_projection_args;

THStatus th_project(th_call *call, const th_projection_args *args);

TH_END_C
