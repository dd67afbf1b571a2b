/* The pointwise ops that spend their time in exp, with that inlined and its products fused. */
#pragma once

#include "TH/kernels/narrow_map.h"

/* A loop over Float or Double, or NULL. */
th_dense_loop *th_exponential_loop(th_op op, th_type type);
