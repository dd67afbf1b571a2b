/* Inputs that lie in another order than their loop are transposed a tile at a time. Some are better done at once: one
 * that repeats, as each repeat would be transposed again, and a narrow one that runs across layers of short rows, as
 * tiles would move it an element at a time. */
#pragma once

#include "core/base/call.h"
#include "core/base/loop.h"

/* Whether a loop is large enough, and has an input out of order, so that the function below may change it. */
static inline bool th_may_align_inputs(const th_loop *loop)
{
    enum { FEW_ELEMENTS = 4096 };
    return loop->count > FEW_ELEMENTS && th_crossing_dim(loop);
}

/* Replaces each of those by a copy in the loop's order, in scratch memory. */
THStatus th_align_inputs(th_call *call, th_loop *loop);
