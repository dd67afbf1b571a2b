/* Batch normalisation's forward pass in one short launch, for Float and the narrow types. These return TH_UNAVAILABLE
 * where the general kernels are quicker. */
#pragma once

#include "THC/kernels/common.cuh"
#include "core/ops/batch_norm.h"

namespace thc::channels
{

/* Whether the arrays are `aligned` is for packs of 4. */
THStatus normalize_at_once(th_call *call, const struct th_channel_sums &problem, bool aligned);
THStatus map_at_once(th_call *call, const struct th_channel_map &map, bool aligned);

} // namespace thc::channels
