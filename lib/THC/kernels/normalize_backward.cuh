#pragma once

#include "core/ops/normalize.h"

namespace thc
{

THStatus normalize_backward(th_call *call, const struct th_normalize &problem);

/* Makes the vectors' gradients from their parts, [parts x 2 x channels]. */
THStatus add_vector_parts(th_call *call, struct th_normalize problem, const void *partial, int64_t parts);

} // namespace thc
