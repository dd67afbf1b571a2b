/* Cutting a length into parts. */
#pragma once

#include "core/base/loop.h"

/* The length of the parts when `size` is cut evenly into as few as are at most `longest`. */
TH_INLINE int64_t th_even_part(int64_t size, int64_t longest)
{
    return size <= longest ? size : th_ceil_div(size, th_ceil_div(size, longest));
}

/* Where a part begins, when `size` is cut into parts that differ by at most 1. */
TH_INLINE int64_t th_part_start(int64_t size, int64_t parts, int64_t part)
{
    return size / parts * part + th_min(part, size % parts);
}
