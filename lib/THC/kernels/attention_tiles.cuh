/* Attention on tensor cores for many queries, forward. */
#pragma once

#include "THC/kernels/common.cuh"
#include "core/ops/attention.h"

namespace thc
{

/* For a problem that suits_tensor_cores, with at most one of a bias and a mask, whose rows begin on packs. */
THStatus attend_by_tiles(th_call *call, const th_attention &problem);

/* Whether it would give each tile to a cluster of blocks, which evens out their work. */
bool splits_tiles(const th_call *call, const th_attention &problem);

} // namespace thc
