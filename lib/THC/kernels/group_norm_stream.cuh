#pragma once

#include "THC/kernels/common.cuh"
#include "core/ops/normalize.h"

namespace thc
{

/* Forward or backward. TH_UNAVAILABLE, with no message, unless the rows are aligned and enough for several turns, their
 * planes wide, and shared memory and registers can hold one. */
THStatus group_norm_streamed(th_call *call, const struct th_normalize &problem);

} // namespace thc
