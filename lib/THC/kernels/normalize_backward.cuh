#pragma once

#include "core/ops/normalize.h"

namespace thc
{

THStatus normalize_backward(th_call *call, const struct th_normalize &problem);

/* Makes the vectors' gradients from what write_part has written. */
THStatus add_vector_parts(th_call *call, const struct th_normalize &problem, const void *partial, int parts);

} // namespace thc
