#pragma once

#include "core/ops/normalize.h"

namespace thc
{

/* Forward or backward. */
THStatus group_norm(th_call *call, const struct th_normalize &problem);

/* TH_UNAVAILABLE unless the rows are long, their planes wide, and the device can hold one. */
THStatus group_norm_streamed(th_call *call, const struct th_normalize &problem);

} // namespace thc
