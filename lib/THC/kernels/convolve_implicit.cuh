/* Convolution in one group as an implicit matrix product, with its whole ending. */
#pragma once

#include "core/ops/convolve.h"

namespace thc
{

/* Returns TH_UNAVAILABLE for a problem that it cannot do. It takes any layouts. */
THStatus convolve_implicitly(th_call *call, const th_convolve &p);

} // namespace thc
