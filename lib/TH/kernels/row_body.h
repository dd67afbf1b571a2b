/* What an op does with one row of a loop. */
#pragma once

#include "core/base/loop.h"

/* Handles `count` elements, given each operand's first address and its stride in elements. */
typedef void th_row_body(const void *context, char *const address[], const int64_t stride[], int64_t count);
