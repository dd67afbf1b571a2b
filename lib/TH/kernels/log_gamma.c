/* It works in Double, with series of its own that take less time than calls to the C library's vector forms. */
#include "TH/kernels/log_gamma.h"

#include <math.h>
#include <string.h>

#include "TH/kernels/cpu.h"
#include "core/formulas/arithmetic.h"

enum { BLOCK = 256, SHIFT = 8 };

/* For a positive normal x, which is m 2^e with m within a factor sqrt(2) of 1. log(m) is 2 atanh((m - 1) / (m + 1)). */
TH_INLINE double logarithm(double x)
{
    const uint64_t root_of_half = 0x3FE6A09E667F3BCD;
    union {
        double value;
        uint64_t bits;
    } m = {x};
    const int32_t e = (int32_t)((m.bits - root_of_half) >> 32) >> 20;
    m.bits -= (uint64_t)e << 52;
    const double t = (m.value - 1) / (m.value + 1);
    double series = 0;
#pragma GCC unroll 9
    for (int k = 17; k > 0; k -= 2)
        series = series * (t * t) + 2. / k;
    return e * M_LN2 + t * series;
}

/* sin(pi x) / pi, for |x| up to 1 / 2. */
TH_INLINE double scaled_sine(double x)
{
    double series = 1;
#pragma GCC unroll 9
    for (int k = 19; k > 1; k -= 2)
        series = 1 - x * x * (M_PI * M_PI / (k * (k - 1))) * series;
    return x * series;
}

/* Stirling's series, which from SHIFT on is as accurate as a double. */
TH_INLINE double stirling(double x)
{
    const double r = 1 / x, s = r * r;
    const double tail = 1. / 1188 - s * (691. / 360360 - s * (1. / 156));
    const double series = r * (1. / 12 - s * (1. / 360 - s * (1. / 1260 - s * (1. / 1680 - s * tail))));
    return (x - 0.5) * logarithm(x) - x + 0.91893853320467274 + series; /* log(2 pi) / 2 */
}

/* Gamma(x + 1) = x Gamma(x) brings a small x into the series' range, and Gamma(x) Gamma(1 - x) = pi / sin(pi x) a
 * negative one. It gives NaN at a pole, and near a zero, where the logarithms cancel and leave an error of 1e-14. */
TH_INLINE float log_gamma_or_nan(double x)
{
    /* Choices are made by factors of 0 and 1, which GCC does not turn into branches. */
    const double sign = copysign(1, x), negative = (1 - sign) / 2, z = fabs(x) + negative;
    const double small = (1 - copysign(1, z - SHIFT)) / 2, u = small * z * (z + 7);
    const double rising = u * (u + 6) * (u + 10) * (u + 12) + (1 - small); /* z (z + 1) ... (z + 7) */
    const double factor = rising / (negative * scaled_sine(fabs(x - nearbyint(x))) + (1 - negative));
    const double value = sign * (stirling(z + small * SHIFT) - logarithm(factor));
    return (float)(((fabs(value) > 0x1p-16) & (factor > 0) & (factor < INFINITY)) ? value : NAN);
}

TH_VECTORIZED static void log_gammas(float *restrict out, const float *restrict in, float offset, int64_t count)
{
    int doubts = 0;
#pragma omp simd reduction(| : doubts)
    for (int64_t i = 0; i < count; i++) {
        out[i] = log_gamma_or_nan(in[i] - offset);
        doubts |= isnan(out[i]);
    }
    for (int64_t i = 0; i < count && doubts; i++)
        if (isnan(out[i]))
            out[i] = log_gamma_Float(in[i] - offset);
}

static void sum_log_gammas(char *const operand[], int64_t count, int order)
{
    const float start = (float)order * (float)(order - 1) * 0.28618247146235004F; /* log(pi) / 4 */
    for (int64_t done = 0; done < count; done += BLOCK) {
        const int64_t length = th_min(BLOCK, count - done);
        float totals[BLOCK], terms[BLOCK];
        for (int j = 0; j < order; j++) {
            log_gammas(terms, (const float *)operand[1] + done, (float)j / 2, length);
#pragma omp simd
            for (int64_t i = 0; i < length; i++)
                totals[i] = (j > 0 ? totals[i] : start) + terms[i];
        }
        memcpy((float *)operand[0] + done, totals, length * sizeof *totals);
    }
}

void th_log_gamma_loop(char *const operand[], int64_t count, const void *scalars TH_UNUSED)
{
    sum_log_gammas(operand, count, 1);
}

void th_multivariate_log_gamma_loop(char *const operand[], int64_t count, const void *scalars)
{
    sum_log_gammas(operand, count, (int)((const th_scalars_Float *)scalars)->p);
}
