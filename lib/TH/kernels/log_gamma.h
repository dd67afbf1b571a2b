/* lgamma and mvlgamma for Float, by vectors. The C library has no such form of them. */
#pragma once

#include "TH/kernels/narrow_map.h"

th_dense_loop th_log_gamma_loop, th_multivariate_log_gamma_loop;
