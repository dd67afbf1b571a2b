/* Pooling and depthwise convolution of flat planes whose channels lie last. */
#pragma once

#include "core/ops/convolve.h"
#include "core/ops/pool.h"

namespace thc
{

/* These take any layouts, and return TH_UNAVAILABLE for a problem that they cannot do. */
THStatus pool_interleaved(th_call *call, const th_pool &p);
THStatus convolve_interleaved(th_call *call, const th_convolve &p);

} // namespace thc
