#pragma once

#include "THC/kernels/common.cuh"
#include "core/ops/normalize.h"

namespace thc
{

/* Forward or backward, for many long rows. TH_UNAVAILABLE, with no message, for a problem that it does not suit. */
THStatus normalize_streamed(th_call *call, const struct th_normalize &problem);

} // namespace thc
