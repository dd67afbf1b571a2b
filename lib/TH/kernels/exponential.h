/* exp, within about 1 ulp. It is inlined, so a loop keeps its registers, and it reads no table, as vectors do that
 * slowly.
 *
 * x = n ln 2 + r, and exp(x) = 2^n exp(r). Since 2^n may be out of range where the result is not, 2^64 is moved between
 * the two factors. */
#pragma once

#include "TH/kernels/vector_math.h"
#include "core/base/half.h"

/* Below these, the result is 0. */
enum { TH_LEAST_FLOAT_LOG = -104, TH_LEAST_DOUBLE_LOG = -746 };

/* For x up to 0, as softmax needs it. */
#define TH_EXP(x) TH_EXP_ABOVE(x, sizeof(x) == sizeof(float) ? TH_LEAST_FLOAT_LOG : TH_LEAST_DOUBLE_LOG)
/* 0 where x is below `least`, which is at least where the type ends. */
#define TH_EXP_ABOVE(x, least) _Generic(x, float : th_expf_above, double : th_exp_above)(x, least)

/* exp(x) * 2^shift * unit. Adding `bias` rounds n, and leaves in the last bits the exponent of 2^(n + shift). The two
 * parts of ln 2 make the first product exact, and the polynomial is a minimax one. */
TH_INLINE float th_scaled_expf(float x, float shift, float unit)
{
    const float bias = 0x1.8p23F + 127 + shift, biased = x * 1.44269504F + bias, n = biased - bias;
    const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
    float sum = 0.00138144672F * unit * r + 0.00836878084F * unit;
    sum = sum * r + 0.0416683927F * unit;
    sum = sum * r + 0.166665196F * unit;
    sum = sum * r + 0.49999994F * unit;
    sum = (sum * r + unit) * r + unit;
    return sum * th_bits_float(th_float_bits(biased) << 23);
}

/* Likewise, with a Chebyshev fit. */
TH_INLINE double th_scaled_exp(double x, double shift, double unit)
{
    const double bias = 0x1.8p52 + 1023 + shift;
    union {
        double value;
        uint64_t bits;
    } power = {x * M_LOG2E + bias};
    const double n = power.value - bias, r = x - n * 0x1.62e42feep-1 - n * 0x1.a39ef35793c76p-33;
    double sum = 2.5100472505694996e-08 * unit * r + 2.7620201591031547e-07 * unit;
    sum = sum * r + 2.7557268276905696e-06 * unit;
    sum = sum * r + 2.4801521057868204e-05 * unit;
    sum = sum * r + 0.00019841269863171557 * unit;
    sum = sum * r + 0.0013888888917367081 * unit;
    sum = sum * r + 0.008333333333330039 * unit;
    sum = sum * r + 0.041666666666623824 * unit;
    sum = sum * r + 0.16666666666666669 * unit;
    sum = sum * r + 0.5000000000000001 * unit;
    sum = (sum * r + unit) * r + unit;
    power.bits <<= 52;
    return sum * power.value;
}

TH_INLINE float th_expf_above(float x, float least)
{
    const float result = th_scaled_expf(x, 64, 0x1p-64F);
    return x < least ? 0 : result;
}

TH_INLINE double th_exp_above(double x, double least)
{
    const double result = th_scaled_exp(x, 64, 0x1p-64);
    return x < least ? 0 : result;
}

/* For any x. */
#define TH_DEFINE_EXP(name, real, scaled, magnitude, least)                                                      \
    TH_INLINE real name(real x)                                                                                  \
    {                                                                                                            \
        const real result = scaled(x, x < 0 ? (real)64 : (real)-64, 1) * (x < 0 ? (real)0x1p-64 : (real)0x1p64); \
        return magnitude(x) > -(least) ? (x < 0 ? 0 : (real)INFINITY) : result;                                  \
    }
TH_DEFINE_EXP(th_expf, float, th_scaled_expf, fabsf, (float)TH_LEAST_FLOAT_LOG)
TH_DEFINE_EXP(th_exp, double, th_scaled_exp, fabs, (double)TH_LEAST_DOUBLE_LOG)
