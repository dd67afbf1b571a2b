/* The cheapest pointwise ops on Half and BFloat16, converted in registers. Through buffers, they would spend most of
 * their time on the way there and back. */
#pragma once

#include "core/ops/map.h"

/* One op over contiguous operands, of which the first is the result. */
typedef void th_dense_loop(char *const operand[], int64_t count, const void *scalars);

/* A loop over the problem's own type that takes Float's scalars, or NULL. With `y_repeats`, it reads one y. */
th_dense_loop *th_narrow_loop(const struct th_map *problem, bool y_repeats);
