/* Floating products on cuBLASLt and cuBLAS. */
#pragma once

#include "core/ops/blas.h"

TH_BEGIN_C

/* For any product that th_suits_gemm, with any epilogue. */
THStatus thc_library_product(th_call *call, const struct th_product *product);

TH_END_C
