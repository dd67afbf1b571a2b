/* The helpers of pointwise.def for Float and Double. arithmetic.h includes this once for each. */

#define WRAP(x) (x)
#define IS_NAN(x) ((x) != (x))
#if IS_TYPE(Float)
#define MATH(function) function##f
#else
#define MATH(function) function
#endif

static inline TYPED(th_scalars) TYPED(th_scalars_of)(const th_formula *formula)
{
    const TYPED(th_scalars) scalars = {(real)formula->p.f, (real)formula->q.f};
    return scalars;
}

TH_INLINE bool TYPED(is_negative)(real x)
{
    return x < 0;
}

TH_INLINE real TYPED(absolute)(real x)
{
    return MATH(fabs)(x);
}

TH_INLINE real TYPED(quotient)(real x, real y)
{
    return x / y;
}

TH_INLINE real TYPED(quotient_by)(real x, TYPED(th_scalars) scalars)
{
    return x / scalars.p;
}

TH_INLINE real TYPED(scaled_quotient)(real scale, real x, real y, real divide_first)
{
    (void)divide_first; /* it only changes the rounding, and dividing first overflows less */
    return scale * (x / y);
}

TH_INLINE real TYPED(fmod)(real x, real y)
{
    return MATH(fmod)(x, y);
}

TH_INLINE real TYPED(fmod_by)(real x, TYPED(th_scalars) scalars)
{
    return MATH(fmod)(x, scalars.p);
}

TH_INLINE real TYPED(shift_left)(real x, real count)
{
    return x * MATH(exp2)(count);
}

TH_INLINE real TYPED(shift_right)(real x, real count, real keep_sign)
{
    (void)keep_sign;
    return x * MATH(exp2)(-count);
}

TH_INLINE real TYPED(power)(real base, real exponent)
{
    return MATH(pow)(base, exponent);
}

TH_INLINE real TYPED(inverse_erf)(real x)
{
#ifdef __CUDA_ARCH__
    return MATH(erfinv)(x);
#else
    return (real)TH_erfinv(x);
#endif
}

TH_INLINE real TYPED(binary_log)(real x)
{
#if defined(__CUDA_ARCH__) && IS_TYPE(Double)
    int exponent = 0; /* CUDA's may be a last place off, even for a power of two */
    return frexp(x, &exponent) == 0.5 ? exponent - 1 : log2(x);
#else
    return MATH(log2)(x);
#endif
}

TH_INLINE real TYPED(log_gamma)(real x)
{
#ifdef __CUDA_ARCH__
    return MATH(lgamma)(x);
#else
    int sign = 0; /* plain lgamma writes it to a global, which threads would race for */
    return TH_JOIN(MATH(lgamma), _r)(x, &sign);
#endif
}

TH_INLINE real TYPED(multivariate_log_gamma)(real x, real order)
{
    real total = order * (order - 1) * (real)0.28618247146235004; /* log(pi) / 4 */
    for (int j = 0; j < (int)order; j++)
        total += TYPED(log_gamma)(x - (real)j / 2);
    return total;
}

/* The chance that a standard normal value is below x. */
TH_INLINE real TYPED(normal_below)(real x)
{
    return (1 + MATH(erf)(x * (real)0.70710678118654752)) / 2;
}

/* GELU's tanh form takes the odds that it is above x to be exp(-x * (a + b * x^2)), where a is sqrt(8 / pi). This needs
 * no tanh, and does not cancel in the lower tail. */
#define GELU_A ((real)1.5957691216057308)
#define GELU_B ((real)(1.5957691216057308 * 0.044715))

TH_INLINE real TYPED(odds_above)(real x)
{
    return MATH(exp)(-x * (GELU_A + GELU_B * x * x));
}

TH_INLINE real TYPED(gelu_tanh_slope)(real x)
{
    const real below = 1 / (1 + TYPED(odds_above)(x));
    return below + below * (1 - below) * x * (GELU_A + 3 * GELU_B * x * x);
}

#undef GELU_A
#undef GELU_B

TH_INLINE real TYPED(gelu_slope)(real x)
{
    return TYPED(normal_below)(x) + x * MATH(exp)(-x * x / 2) * (real)0.39894228040143268; /* 1 / sqrt(2 pi) */
}

TH_INLINE real TYPED(sigmoid_slope)(real x)
{
    const real sigmoid = 1 / (1 + MATH(exp)(-x));
    return sigmoid * (1 - sigmoid);
}

TH_INLINE real TYPED(silu_slope)(real x)
{
    const real sigmoid = 1 / (1 + MATH(exp)(-x));
    return sigmoid * (1 + x * (1 - sigmoid));
}
