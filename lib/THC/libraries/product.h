/* Floating products on cuBLASLt and cuBLAS. */
#pragma once

#include "core/ops/blas.h"

TH_BEGIN_C

/* Whether its matrices lie as the fast kernels for narrow types need. */
bool thc_product_is_in_line(const struct th_product *product);
/* For any product that th_suits_gemm, with any epilogue. */
THStatus thc_library_product(th_call *call, const struct th_product *product);

TH_END_C
