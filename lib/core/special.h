/* Special functions that the C library lacks, for both compilers. */
#pragma once

#include <math.h>

#include "core/type.h"

/* Both shift x up to 12 by their recurrence, where the asymptotic series is exact to rounding, and reflect x < 0. */

TH_INLINE double th_digamma(double x)
{
    double sum = 0;
    if (x <= 0) {
        if (x == floor(x))
            return INFINITY;
        sum = -M_PI / tan(M_PI * (x - rint(x)));
        x = 1 - x;
    }
    for (; x < 12; x++)
        sum -= 1 / x;
    const double s = 1 / (x * x);
    const double tail = 1. / 240 - s * (1. / 132 - s * (691. / 32760 - s / 12));
    return sum + log(x) - 0.5 / x - s * (1. / 12 - s * (1. / 120 - s * (1. / 252 - s * tail)));
}

TH_INLINE double th_trigamma(double x)
{
    double reflection = 0, sign = 1, sum = 0;
    if (x <= 0) {
        const double sine = sin(M_PI * (x - rint(x)));
        reflection = M_PI * M_PI / (sine * sine);
        sign = -1;
        x = 1 - x;
    }
    for (; x < 12; x++)
        sum += 1 / (x * x);
    const double s = 1 / (x * x);
    const double tail = 1. / 30 - s * (5. / 66 - s * (691. / 2730 - s * 7 / 6));
    return reflection + sign * (sum + s / 2 + (1 + s * (1. / 6 - s * (1. / 30 - s * (1. / 42 - s * tail)))) / x);
}

/* Winitzki's estimate, refined by Halley's method. */
TH_INLINE double th_erfinv(double y)
{
    const double size = fabs(y);
    if (!(size < 1))
        return size == 1 ? copysign(INFINITY, y) : NAN;
    const double log_term = log((1 - size) * (1 + size)), centre = 2 / (M_PI * 0.147) + log_term / 2;
    double x = size < 0.01 ? size / M_2_SQRTPI : sqrt(sqrt(centre * centre - log_term / 0.147) - centre);
    for (int i = 0; i < 3; i++) {
        const double step = (size < 0.5 ? erf(x) - size : 1 - size - erfc(x)) / (M_2_SQRTPI * exp(-x * x));
        x -= step / (1 + x * step);
    }
    return copysign(x, y);
}
