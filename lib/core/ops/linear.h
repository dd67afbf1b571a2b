/* Linear layers and their gradients, as products with epilogues. THTensorBlas.h has the contracts. */
#pragma once

#include "TH/THActivation.h"
#include "core/base/call.h"

THStatus th_linear(th_call *call, th_arg result, th_arg sums, th_arg input, th_arg weight, th_arg bias, th_arg residual,
                   THActivation activation);
THStatus th_linear_backward(th_call *call, th_arg result, th_arg gradient, th_arg weight, th_arg sums,
                            THActivation activation);
THStatus th_wide_product(th_call *call, th_arg result, th_arg row_sums, th_arg column_sums, th_arg left, th_arg right);
