/* Results that were computed with their channels last go to their planes. */
#pragma once

#include "TH/kernels/lanes.h"

#ifdef TH_HAVE_LANES
/* array[first + lane * gap + i] = from[i * pitch + lane], for i below `count`. It reads whole vectors of lanes. */
void th_deinterleave(th_type type, char *array, int64_t first, int64_t gap, int64_t lanes, int64_t count,
                     const float *from, int64_t pitch);
#endif
