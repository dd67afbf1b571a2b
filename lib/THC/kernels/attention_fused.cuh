/* Attention by cuDNN, with the kernels that give it masks in its own form. */
#pragma once

#include "core/ops/attention.h"

namespace thc
{

/* If this returns TH_UNAVAILABLE, th_failure_message tells why, and another method must write the results. */
THStatus attend_fused(th_call *call, const th_attention &problem);
/* Likewise by attend_by_tiles, with any masks or none. */
THStatus attend_masked_by_tiles(th_call *call, th_attention problem);

} // namespace thc
