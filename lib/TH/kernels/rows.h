/* Walking a loop of independent elements as rows, in parallel and in tiles that fit the cache. */
#pragma once

#include "TH/kernels/row_body.h"

typedef enum {
    TH_WALK_COPYING,  /* the body copies operand 1, which does not repeat, bit for bit, so packing can do its work */
    TH_WALK_FREELY,   /* the body writes all of operand 0 and only reads the others, so it may get stand-ins */
    TH_WALK_NIMBLY,   /* the same, but it starts a row so cheaply that fewer are worth packing */
    TH_WALK_IN_PLACE, /* it gets their own addresses */
    TH_WALK_IN_ORDER, /* and one thread visits them in the loop's order */
} th_walk;

/* `cost` is as for th_parallel_for. */
void th_for_each_row(const th_loop *loop, th_walk walk, int64_t cost, th_row_body *body, const void *context);
