/* An input that repeats along some dimensions of a loop, and lies in another order than the loop along the others,
 * would be transposed again for each repeat. */
#pragma once

#include "core/base/call.h"
#include "core/base/loop.h"

/* Whether a loop is large enough, and has an input out of order, so that the function below may change it. */
static inline bool th_may_align_inputs(const th_loop *loop)
{
    return loop->count > 4096 && th_crossing_dim(loop);
}

/* Replaces each such input by a copy in the loop's order, in scratch memory. */
THStatus th_align_repeated_inputs(th_call *call, th_loop *loop);
