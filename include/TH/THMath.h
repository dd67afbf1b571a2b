/* Scalar functions that the C library lacks. They also compile as CUDA device code. */
#ifndef TH_MATH_INC
#define TH_MATH_INC

#include "THGeneral.h"

#ifdef __CUDACC__
#define TH_MATH_INLINE static inline __host__ __device__
#else
#define TH_MATH_INLINE static inline
#endif

TH_MATH_INLINE double TH_sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

TH_MATH_INLINE float TH_sigmoidf(float x)
{
    return 1 / (1 + expf(-x));
}

TH_MATH_INLINE double TH_frac(double x)
{
    return x - trunc(x);
}

TH_MATH_INLINE float TH_fracf(float x)
{
    return x - truncf(x);
}

TH_MATH_INLINE double TH_rsqrt(double x)
{
    return 1 / sqrt(x);
}

TH_MATH_INLINE float TH_rsqrtf(float x)
{
    return 1 / sqrtf(x);
}

TH_MATH_INLINE double TH_lerp(double a, double b, double weight)
{
    return a + weight * (b - a);
}

TH_MATH_INLINE float TH_lerpf(float a, float b, float weight)
{
    return a + weight * (b - a);
}

/* Both shift x up to 12 by their recurrence, where the asymptotic series is exact to rounding, and reflect x < 0. */

TH_MATH_INLINE double TH_digamma(double x)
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

TH_MATH_INLINE double TH_trigamma(double x)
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

TH_MATH_INLINE float TH_digammaf(float x)
{
    return (float)TH_digamma(x);
}

TH_MATH_INLINE float TH_trigammaf(float x)
{
    return (float)TH_trigamma(x);
}

/* Winitzki's estimate, refined by Halley's method. */
TH_MATH_INLINE double TH_erfinv(double y)
{
    const double size = fabs(y), slope = 2 / sqrt(M_PI); /* of erf at 0 */
    if (!(size < 1))
        return size == 1 ? copysign(INFINITY, y) : NAN;
    const double log_term = log((1 - size) * (1 + size)), centre = 2 / (M_PI * 0.147) + log_term / 2;
    double x = size < 0.01 ? size / slope : sqrt(sqrt(centre * centre - log_term / 0.147) - centre);
    for (int i = 0; i < 3; i++) {
        const double step = (size < 0.5 ? erf(x) - size : 1 - size - erfc(x)) / (slope * exp(-x * x));
        x -= step / (1 + x * step);
    }
    return copysign(x, y);
}

#endif
