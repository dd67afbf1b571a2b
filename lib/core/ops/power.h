#pragma once

#include "core/formulas/formula.h"

/* The formula that computes `pow` for that exponent. */
static inline th_op th_cheapest_power(double exponent)
{
    return exponent == 2      ? TH_OP_square
           : exponent == 0.5  ? TH_OP_sqrt
           : exponent == -0.5 ? TH_OP_rsqrt
           : exponent == -1   ? TH_OP_cinv
                              : TH_OP_pow;
}
