/* Attention on tensor cores for few queries, such as those of decoding, where the keys must be shared out. */
#pragma once

#include "THC/kernels/common.cuh"
#include "core/ops/attention_step.h"

namespace thc
{

/* Unless it has a `last`, the step is just its attention. */
bool suits_strips(const th_call *call, const th_attention_step &step);
THStatus attend_by_strips(th_call *call, const th_attention_step &step);

} // namespace thc
