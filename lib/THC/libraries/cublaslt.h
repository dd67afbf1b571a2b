/* cuBLASLt, whose products have epilogues. It is loaded on first use. */
#pragma once

#include "core/ops/blas.h"

/* Computes a product that th_suits_gemm, unless that takes a copy or cuBLASLt has no kernel for it. */
THStatus thc_try_lt_product(th_call *call, const struct th_product *product, bool *is_done);

/* Whether the addend is no more than a bias: a contiguous vector that is added to each column. */
static inline bool thc_addend_is_bias(const struct th_product *p)
{
    return !p->bias.data && p->beta.f == 1 && p->addend.data != p->c.data && p->addend.row_stride == 1 &&
           (p->addend.column_stride == 0 || p->columns == 1) && (p->addend.batch_stride == 0 || p->batches == 1);
}
