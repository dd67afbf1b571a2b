/* A matrix whose rows are contiguous times a few columns, as a layer's weights meet a small batch. It needs AVX-512. */
#pragma once

#include "core/ops/blas.h"

#ifdef __x86_64__
bool th_has_few_columns(const struct th_product *problem);
THStatus th_multiply_few_columns(th_call *call, const struct th_product *problem);
#endif
