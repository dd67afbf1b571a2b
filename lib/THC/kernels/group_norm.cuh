#pragma once

#include "core/ops/normalize.h"

namespace thc
{

/* Forward or backward. */
THStatus group_norm(th_call *call, const struct th_normalize &problem);

} // namespace thc
