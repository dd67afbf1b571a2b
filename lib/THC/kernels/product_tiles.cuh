/* The product of any two matrices, for those that cuBLAS does not take or is slow to start on. */
#pragma once

#include "THC/kernels/common.cuh"
#include "core/ops/blas.h"

namespace thc::product
{

/* Whether the kernel has the whole of the problem's epilogue. */
inline bool tiles_finish(const th_product &p)
{
    return !p.is_backward && !p.row_sums && !p.column_sums && !(p.activation && p.type == TH_Double);
}

/* Whether it is likely to be done before cuBLAS would. */
bool tiles_are_quicker(const th_call *call, const th_product &p);
THStatus multiply_by_tiles(th_call *call, const th_product &p);

} // namespace thc::product
