/* Attention for the next token of each sequence, at a position that the host need not know. */
#pragma once

#include "core/ops/attention.h"

TH_BEGIN_C

/* Plain data, which a kernel can take whole. */
struct th_attention_step {
    struct th_attention attention; /* of one query over the caches, with the positions as `last` */
    th_heads key, value;           /* of the new token */
    const void *cos, *sin;         /* dense [batch x pairs], of the computed type */
    int64_t pairs;                 /* 0 if nothing is turned */
    th_arg position_arg;
};
TH_PRIMITIVE(attention_step);

/* For back ends: by the other primitives. */
THStatus th_step_in_parts(th_call *call, const struct th_attention_step *problem);

/* The public function's arguments, in their order. */
typedef struct {
    th_arg output, keys, values, query, key, value, position, cos, sin;
    double scale;
} th_step_args;

THStatus th_attend_step(th_call *call, const th_step_args *args);

TH_END_C
