/* Batches of small Double matrices, for which a BLAS spends more on its locks and buffers than on multiplying. */
#pragma once

#include "TH/kernels/panels.h"
#include "core/ops/blas.h"

/* For a problem whose depth is not 0, where th_has_avx2. */
bool th_is_small_product(const struct th_product *problem);
void th_multiply_small(const struct th_product *problem);
