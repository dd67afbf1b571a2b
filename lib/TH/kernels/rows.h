/* Walking a loop of independent elements as rows, in parallel and in tiles that fit the cache. */
#pragma once

#include "core/base/loop.h"

/* Handles `count` elements, given each operand's first address and its stride in elements. */
typedef void th_row_body(const void *context, char *const address[], const int64_t stride[], int64_t count);

typedef enum {
    TH_WALK_COPYING,  /* the body copies operand 1, which does not repeat, bit for bit, so packing can do its work */
    TH_WALK_FREELY,   /* the body writes all of operand 0 and only reads the others, so it may get stand-ins */
    TH_WALK_IN_PLACE, /* it gets their own addresses */
    TH_WALK_IN_ORDER, /* and one thread visits them in the loop's order */
} th_walk;

/* `cost` is as for th_parallel_for. */
void th_for_each_row(const th_loop *loop, th_walk walk, int64_t cost, th_row_body *body, const void *context);
