/* The gradients of attention over short sequences, in one kernel. */
#pragma once

#include "THC/kernels/common.cuh"
#include "core/ops/attention.h"

namespace thc
{

/* Whether it is a backward pass without dropout, in which all that belongs to a key head fits in shared memory. */
bool is_short(const th_attention &problem);
THStatus differentiate_short(th_call *call, const th_attention &problem);

} // namespace thc
