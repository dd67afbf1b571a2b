#pragma once

#include "core/ops/arrange.h"

namespace thc
{

/* A join whose pieces share a loop. */
THStatus join_alike(th_call *call, const th_join &join);

} // namespace thc
