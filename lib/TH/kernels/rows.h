/* Walking a loop of independent elements as rows, in parallel and in tiles that fit the cache. */
#pragma once

#include "core/loop.h"

/* Handles `count` elements, given each operand's first address and its stride in elements. */
typedef void th_row_body(const void *context, char *const address[], const int64_t stride[], int64_t count);

/* `cost` is as for th_parallel_for. With `in_order`, one thread visits the elements in the loop's order. */
void th_for_each_row(const th_loop *loop, bool in_order, int64_t cost, th_row_body *body, const void *context);
