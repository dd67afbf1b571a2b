#ifndef ONCE
#define ONCE

/* A reference gives the exact result for inputs x, y and z and scalars p and q. */
#define REFERENCE(name, result)                                                                             \
    static value name##_of(TH_UNUSED th_type type, TH_UNUSED value x, TH_UNUSED value y, TH_UNUSED value z, \
                           TH_UNUSED value p, TH_UNUSED value q)                                            \
    {                                                                                                       \
        return result;                                                                                      \
    }
typedef value reference(th_type type, value x, value y, value z, value p, value q);

#define I(v) ((__int128)(v))

static value product(th_type type, value a, value b)
{
    return th_is_floating(type) ? a * b : (value)(int64_t)(I(a) * I(b));
}

static value sum(th_type type, value a, value b)
{
    return th_is_floating(type) ? a + b : (value)(int64_t)(I(a) + I(b));
}

static value quotient(th_type type, value a, value b)
{
    const __int128 whole = th_is_floating(type) || b == 0 ? 0 : I(a) / I(b);
    return th_is_floating(type) ? a / b : (value)whole;
}

static value rest(th_type type, value a, value b)
{
    return b == 0 && !th_is_floating(type) ? a : fmodl(a, b);
}

static value floored_rest(th_type type, value a, value b)
{
    return rest(type, a, b) * b < 0 ? rest(type, a, b) + b : rest(type, a, b);
}

static value floored_quotient(th_type type, value a, value b)
{
    return b == 0 ? quotient(type, a, b) : roundl((a - floored_rest(type, a, b)) / b);
}

static value shifted(th_type type, value a, value count, int direction)
{
    if (th_is_floating(type))
        return a * powl(2, direction * count);
    const int bits = 8 * (int)th_width(type);
    if (direction < 0 && a < 0 && !IN_THC)
        a += ldexpl(1, bits);
    return floorl(ldexpl(a, direction * (count < 0 || count > bits ? bits : (int)count)));
}

static value power(th_type type, value base, value exponent)
{
    if (th_is_floating(type))
        return powl(base, exponent);
    return exponent < 0 ? quotient(type, 1, powl(base, -exponent)) : powl(base, exponent);
}

static value digamma(value x)
{
    return (8 * (lgammal(x + 1e-4L) - lgammal(x - 1e-4L)) - lgammal(x + 2e-4L) + lgammal(x - 2e-4L)) / 12e-4L;
}

static value trigamma(value x)
{
    value total = 1 / (x + 999.5L) - 1 / (12 * powl(x + 999.5L, 3));
    for (int k = 0; k < 1000; k++)
        total += 1 / ((x + k) * (x + k));
    return total;
}

static value erfinv_by_bisection(value y)
{
    value low = -6, high = 6;
    for (int i = 0; i < 70; i++)
        *(erfl((low + high) / 2) < y ? &low : &high) = (low + high) / 2;
    return low;
}

static value logistic(value x)
{
    return (1 + tanhl(x / 2)) / 2;
}

static value tanh_silu(value x)
{
    return x * (1 + tanhl(x / 2)) / 2;
}

static value exact_gelu(value x)
{
    return x * erfcl(-x / sqrtl(2)) / 2;
}

static value tanh_gelu(value x)
{
    return x * (1 + tanhl(sqrtl(2 / acosl(-1)) * (x + 0.044715L * x * x * x))) / 2;
}

/* Good to about 1e-14. */
static value slope_of(value (*f)(value), value x)
{
    const value h = 0x1p-12L;
    return (8 * (f(x + h) - f(x - h)) - f(x + 2 * h) + f(x - 2 * h)) / (12 * h);
}

/* A domain of WHOLE means every value of an integer type, and moderate ones of a floating type. */
#define WHOLE -INFINITY, INFINITY
#define X_ONLY x
#define X_P x, p
#define X_P_Q x, p, q
#define X_Y x, y
#define X_P_Y x, p, y
#define X_P_Y_Z x, p, y, z

// clang-format off
/*  name        arguments  domain of x  of the others  tolerance       result */
#define ANY_TYPE(X) \
    X(add,        X_P,     WHOLE,     WHOLE,   WITHIN(1, 0),     sum(type, x, p)) \
    X(sub,        X_P,     WHOLE,     WHOLE,   WITHIN(1, 0),     sum(type, x, -p)) \
    X(add_scaled, X_P_Q,   WHOLE,     WHOLE,   WITHIN(2, 64),    sum(type, x, product(type, p, q))) \
    X(sub_scaled, X_P_Q,   WHOLE,     WHOLE,   WITHIN(2, 64),    sum(type, x, -product(type, p, q))) \
    X(mul,        X_P,     WHOLE,     WHOLE,   WITHIN(1, 0),     product(type, x, p)) \
    X(div,        X_P,     WHOLE,     WHOLE,   WITHIN(1, 0),     quotient(type, x, p)) \
    X(fmod,       X_P,     WHOLE,     WHOLE,   EXACT,            rest(type, x, p)) \
    X(remainder,  X_P,     WHOLE,     WHOLE,   WITHIN(1, 0),     floored_rest(type, x, p)) \
    X(lshift,     X_P,     WHOLE,     SHIFTS,  WITHIN(4, 1),     shifted(type, x, p, 1)) \
    X(rshift,     X_P,     WHOLE,     SHIFTS,  WITHIN(4, 1),     shifted(type, x, p, -1)) \
    X(cadd,       X_P_Y,   WHOLE,     WHOLE,   WITHIN(2, 64),    sum(type, x, product(type, p, y))) \
    X(csub,       X_P_Y,   WHOLE,     WHOLE,   WITHIN(2, 64),    sum(type, x, -product(type, p, y))) \
    X(cmul,       X_Y,     WHOLE,     WHOLE,   WITHIN(1, 0),     product(type, x, y)) \
    X(cdiv,       X_Y,     WHOLE,     WHOLE,   WITHIN(1, 0),     quotient(type, x, y)) \
    X(floorDivide, X_Y,    WHOLE,     WHOLE,   WITHIN(1, 0),     floored_quotient(type, x, y)) \
    X(cfmod,      X_Y,     WHOLE,     WHOLE,   EXACT,            rest(type, x, y)) \
    X(cremainder, X_Y,     WHOLE,     WHOLE,   WITHIN(1, 0),     floored_rest(type, x, y)) \
    X(clshift,    X_Y,     WHOLE,     SHIFTS,  WITHIN(4, 1),     shifted(type, x, y, 1)) \
    X(crshift,    X_Y,     WHOLE,     SHIFTS,  WITHIN(4, 1),     shifted(type, x, y, -1)) \
    X(cpow,       X_Y,     SMALL,     SMALL,   WITHIN(4, 0),     power(type, x, y)) \
    X(addcmul,    X_P_Y_Z, WHOLE,     WHOLE,   WITHIN(3, 512),   sum(type, x, product(type, product(type, p, y), z))) \
    X(addcdiv,    X_P_Y_Z, WHOLE,     DIGITS,  WITHIN(3, 16),    sum(type, x, IN_THC ? p * quotient(type, y, z) : quotient(type, p * y, z))) \
    X(neg,        X_ONLY,  WHOLE,     WHOLE,   EXACT,            -x) \
    X(abs,        X_ONLY,  WHOLE,     WHOLE,   EXACT,            fabsl(x)) \
    X(sign,       X_ONLY,  SMALL,     WHOLE,   EXACT,            (x > 0) - (x < 0)) \
    X(clamp,      X_P_Q,   WHOLE,     WHOLE,   EXACT,            x < p ? p : fminl(x, q)) \
    X(cmax,       X_Y,     WHOLE,     WHOLE,   EXACT,            fmaxl(x, y)) \
    X(cmin,       X_Y,     WHOLE,     WHOLE,   EXACT,            fminl(x, y)) \
    X(cmaxValue,  X_P,     WHOLE,     WHOLE,   EXACT,            fmaxl(x, p)) \
    X(cminValue,  X_P,     WHOLE,     WHOLE,   EXACT,            fminl(x, p)) \
    X(where,      X_Y_Z,   SMALL,     WHOLE,   EXACT,            x != 0 ? y : z)
#define INTEGER_TYPE(X) \
    X(bitand,     X_P,     WHOLE,     WHOLE,   EXACT,            I(x) & I(p)) \
    X(bitor,      X_P,     WHOLE,     WHOLE,   EXACT,            I(x) | I(p)) \
    X(bitxor,     X_P,     WHOLE,     WHOLE,   EXACT,            I(x) ^ I(p)) \
    X(cbitand,    X_Y,     WHOLE,     WHOLE,   EXACT,            I(x) & I(y)) \
    X(cbitor,     X_Y,     WHOLE,     WHOLE,   EXACT,            I(x) | I(y)) \
    X(cbitxor,    X_Y,     WHOLE,     WHOLE,   EXACT,            I(x) ^ I(y))
/* Vector maths libraries promise 4 ulp. The references for digamma and trigamma are good to about 1e-13. */
#define FLOATING_TYPE(X) \
    X(exp,        X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     expl(x)) \
    X(expm1,      X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     expm1l(x)) \
    X(log,        X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     logl(x)) \
    X(log1p,      X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     log1pl(x)) \
    X(sqrt,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(1, 0),     sqrtl(x)) \
    X(rsqrt,      X_ONLY,  WHOLE,     WHOLE,   WITHIN(2, 0),     1 / sqrtl(x)) \
    X(cinv,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(1, 0),     1 / x) \
    X(sin,        X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     sinl(x)) \
    X(cos,        X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     cosl(x)) \
    X(tan,        X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     tanl(x)) \
    X(asin,       X_ONLY,  UNIT,      WHOLE,   WITHIN(4, 0),     asinl(x)) \
    X(acos,       X_ONLY,  UNIT,      WHOLE,   WITHIN(4, 0),     acosl(x)) \
    X(atan,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     atanl(x)) \
    X(atan2,      X_Y,     WHOLE,     WHOLE,   WITHIN(4, 0),     atan2l(x, y)) \
    X(sinh,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     sinhl(x)) \
    X(cosh,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     coshl(x)) \
    X(tanh,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     tanhl(x)) \
    X(sigmoid,    X_ONLY,  WHOLE,     WHOLE,   WITHIN(5, 0),     (1 + tanhl(x / 2)) / 2) \
    X(silu,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(5, 0),     x * (1 + tanhl(x / 2)) / 2) \
    X(erf,        X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     erfl(x)) \
    X(erfinv,     X_ONLY,  UNIT,      WHOLE,   WITHIN(6, 0.01),  erfinv_by_bisection(x)) \
    X(lgamma,     X_ONLY,  DIGITS,    WHOLE,   WITHIN(6, 1),     lgammal(x)) \
    X(digamma,    X_ONLY,  DIGITS,    WHOLE,   SPECIAL,          digamma(x)) \
    X(trigamma,   X_ONLY,  WHOLE,     WHOLE,   SPECIAL,          trigamma(x)) \
    X(ceil,       X_ONLY,  WHOLE,     WHOLE,   EXACT,            ceill(x)) \
    X(floor,      X_ONLY,  WHOLE,     WHOLE,   EXACT,            floorl(x)) \
    X(round,      X_ONLY,  WHOLE,     WHOLE,   EXACT,            roundl(x)) \
    X(trunc,      X_ONLY,  WHOLE,     WHOLE,   EXACT,            truncl(x)) \
    X(frac,       X_ONLY,  WHOLE,     WHOLE,   EXACT,            fmodl(x, 1)) \
    X(pow,        X_P,     DIGITS,    SMALL,   WITHIN(4, 0),     powl(x, p)) \
    X(tpow,       P_X,     SMALL,     DIGITS,  WITHIN(4, 0),     powl(p, x)) \
    X(lerp,       X_Y_P,   WHOLE,     SMALL,   WITHIN(3, 64),    (1 - p) * x + p * y) \
    X(rint,       X_ONLY,  WHOLE,     WHOLE,   EXACT,            nearbyintl(x)) \
    X(xlogy,      X_Y,     WHOLE,     DIGITS,  WITHIN(5, 0),     x * logl(y)) \
    X(mvlgamma,   X_2,     DIGITS,    WHOLE,   WITHIN(8, 4),     logl(sqrtl(acosl(-1)) * tgammal(x) * tgammal(x - 0.5L))) \
    X(prelu,      X_Y,     WHOLE,     UNIT,    WITHIN(1, 0),     fmaxl(x, 0) + y * fminl(x, 0)) \
    X(log2,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     log2l(x)) \
    X(log10,      X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     log10l(x)) \
    X(asinh,      X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     asinhl(x)) \
    X(acosh,      X_ONLY,  WHOLE,     WHOLE,   WITHIN(4, 0),     acoshl(x)) \
    X(atanh,      X_ONLY,  UNIT,      WHOLE,   WITHIN(4, 0),     atanhl(x)) \
    X(erfc,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(5, 0),     erfcl(x)) \
    X(hypot,      X_Y,     WHOLE,     WHOLE,   WITHIN(4, 0),     sqrtl(x * x + y * y)) \
    X(copysign,   X_Y,     WHOLE,     WHOLE,   EXACT,            signbit(y) ? -fabsl(x) : fabsl(x)) \
    X(leakyRelu,  X_P,     WHOLE,     UNIT,    WITHIN(1, 0),     fmaxl(x, 0) + p * fminl(x, 0)) \
    X(elu,        X_P_Q,   WHOLE,     UNIT,    WITHIN(10, 0),    fmaxl(x, 0) + p * expm1l(q * fminl(x, 0))) \
    X(softplus,   X_P_Q,   SMALL,     DIGITS,  WITHIN(8, 1),     p * x > q ? x : logl(1 + expl(p * x)) / p) \
    X(hardswish,  X_ONLY,  WHOLE,     WHOLE,   WITHIN(3, 0),     x * fminl(fmaxl(x + 3, 0), 6) / 6) \
    X(gelu,       X_ONLY,  WHOLE,     WHOLE,   WITHIN(5, 4),     exact_gelu(x)) \
    X(geluTanh,   X_ONLY,  WHOLE,     WHOLE,   WITHIN(5, 1),     tanh_gelu(x)) \
    X(glu,        X_Y,     WHOLE,     WHOLE,   WITHIN(5, 0),     x * (1 + tanhl(y / 2)) / 2) \
    X(swiglu,     X_Y,     WHOLE,     WHOLE,   WITHIN(6, 0),     tanh_silu(x) * y) \
    X(geglu,      X_Y,     WHOLE,     UNIT,    WITHIN(6, 4),     exact_gelu(x) * y) \
    X(gegluTanh,  X_Y,     WHOLE,     UNIT,    WITHIN(6, 1),     tanh_gelu(x) * y) \
    X(siluBackward, X_Y,     UNIT,      WHOLE,   SLOPE,            x * slope_of(tanh_silu, y)) \
    X(geluBackward, X_Y,     UNIT,      WHOLE,   SLOPE,            x * slope_of(exact_gelu, y)) \
    X(geluTanhBackward, X_Y,     UNIT,      WHOLE,   SLOPE,            x * slope_of(tanh_gelu, y)) \
    X(swigluBackward, X_Y_Z,   UNIT,      SMALL,   SLOPE,            x * z * slope_of(tanh_silu, y)) \
    X(marginRanking,   X_Y_Z_P, WHOLE, UNIT,   WITHIN(3, 8),     fmaxl(0, p + z * y - z * x)) \
    X(reluBackward,    X_Y,     WHOLE, UNIT,   EXACT,            x * (y > 0)) \
    X(tanhBackward,    X_Y,     WHOLE, UNIT,   WITHIN(2, 8),     x * (1 - y) * (1 + y)) \
    X(sigmoidBackward, X_Y,     WHOLE, UNIT,   WITHIN(3, 1),     x * (y - y * y))
// clang-format on
#define P_X p, x
#define X_2 x, 2
#define X_Y_Z x, y, z
#define X_Y_Z_P x, y, z, p
#define X_Y_P x, y, p
#define SMALL -4, 4
#define UNIT -1, 1
#define DIGITS 1, 9
#define SHIFTS -3, IS_FLOATING ? 6 : 70
#define SLOPE WITHIN(IS_TYPE(Double) ? 100 : IS_TYPE(Float) ? 32 : 2, 1)
#define SPECIAL WITHIN(IS_TYPE(Double) ? 1000 : 2, 1)

#define DEFINE_REFERENCE(name, arguments, domain, others, allowed, result) REFERENCE(name, result)
ANY_TYPE(DEFINE_REFERENCE)
INTEGER_TYPE(DEFINE_REFERENCE)
FLOATING_TYPE(DEFINE_REFERENCE)

/* Whole integer domains favour small and extreme values, where the edge cases are. */
static value draw(th_type type, double low, double high)
{
    if (th_is_floating(type))
        return stored_as(type, isinf(low) ? random_real(-8, 8) : random_real(low, high));
    if (!isinf(low))
        return stored_as(type, random_int(type == TH_Byte ? (int64_t)fmax(low, 0) : (int64_t)low, (int64_t)high));
    const value near[] = {0, lowest_of(type), random_int(INT64_MIN, INT64_MAX) >> random_int(0, 63)};
    return stored_as(type, near[random_int(0, 2)] + random_int(-3, 3));
}

static void *drawn_tensor(kind k, shape s, layout l, double low, double high)
{
    value *values = test_alloc(count_of(s), sizeof *values);
    for (int64_t i = 0; i < count_of(s); i++)
        values[i] = draw(k.type, low, high);
    return tensor_of(k, s, l, values);
}

static value *expected(kind k, reference *result, const void *x, const void *y, const void *z, value p, value q)
{
    value *want = read_values(k, x);
    const value *ys = read_values(k, y), *zs = read_values(k, z);
    for (int64_t i = 0; i < count_of(shape_of(x)); i++)
        want[i] = result(k.type, want[i], ys[i], zs[i], p, q);
    return want;
}

#define OP_TEST(name, arguments, domain, others, allowed, result)                           \
    TYPED_TEST(name##_agrees_with_its_reference)                                            \
    {                                                                                       \
        for (int trial = 0; trial < 8; trial++) {                                           \
            const shape s = trial == 0 ? SHAPE(300) : random_shape(3, 7);                   \
            Tensor *x = drawn_tensor(OF(Real), s, trial == 0 ? DENSE : ANY_INPUT, domain);  \
            Tensor *y = drawn_tensor(OF(Real), s, ANY_INPUT, others),                       \
                   *z = drawn_tensor(OF(Real), s, ANY_INPUT, others);                       \
            Tensor *r = trial == 0 ? EMPTY() : POISONED(s, ANY_OUTPUT);                     \
            const real p = REAL(draw(TYPE, others)), q = REAL(draw(TYPE, others));          \
            const value *want = expected(OF(Real), name##_of, x, y, z, VALUE(p), VALUE(q)); \
            CALL(name, r, arguments);                                                       \
            ASSERT_SHAPE(r, s);                                                             \
            ASSERT_VALUES(r, want, count_of(s), allowed);                                   \
        }                                                                                   \
    }

#define COMPARISON_TEST(name, relation)                                                       \
    TYPED_TEST(name##_compares_in_all_four_forms)                                             \
    {                                                                                         \
        const value odd = IS_FLOATING ? NAN : highest_of(TYPE);                               \
        const value xs[] = {1, 2, 3, odd, 2, lowest_of(TYPE)}, ys[] = {2, 2, 2, odd, odd, 0}; \
        value with_tensor[6], with_value[6];                                                  \
        for (int i = 0; i < 6; i++) {                                                         \
            with_tensor[i] = xs[i] relation ys[i];                                            \
            with_value[i] = xs[i] relation 2;                                                 \
        }                                                                                     \
        Tensor *x = tensor_of(OF(Real), SHAPE(2, 3), ANY_OUTPUT, xs), *r = EMPTY();           \
        Tensor *y = tensor_of(OF(Real), SHAPE(2, 3), ANY_OUTPUT, ys);                         \
        ByteTensor *mask = poisoned_tensor(OF(Byte), SHAPE(2, 3), ANY_OUTPUT);                \
        CALL(name##Tensor, mask, x, y);                                                       \
        ASSERT_VALUES(mask, with_tensor, 6, EXACT);                                           \
        CALL(name##Value, mask, x, REAL(2));                                                  \
        ASSERT_VALUES(mask, with_value, 6, EXACT);                                            \
        CALL(name##TensorT, r, x, y);                                                         \
        ASSERT_VALUES(r, with_tensor, 6, EXACT);                                              \
        CALL(name##ValueT, r, x, REAL(2));                                                    \
        ASSERT_VALUES(r, with_value, 6, EXACT);                                               \
    }

#endif

ANY_TYPE(OP_TEST)
COMPARISON_TEST(lt, <)
COMPARISON_TEST(le, <=)
COMPARISON_TEST(gt, >)
COMPARISON_TEST(ge, >=)
COMPARISON_TEST(eq, ==)
COMPARISON_TEST(ne, !=)

TYPED_TEST(logical_ops_take_any_element_but_zero_as_true)
{
    const value odd = IS_FLOATING ? NAN : highest_of(TYPE);
    Tensor *x = VECTOR(0, -0.0, 2, odd, 1), *y = VECTOR(0, odd, 0, 4, 2);
    ByteTensor *r = empty_tensor(OF(Byte));
    CALL(logical_and, r, x, y);
    ASSERT_ELEMENTS(r, 0, 0, 0, 1, 1);
    CALL(logical_or, r, x, y);
    ASSERT_ELEMENTS(r, 0, 1, 1, 1, 1);
    CALL(logical_xor, r, x, y);
    ASSERT_ELEMENTS(r, 0, 1, 1, 0, 0);
}

#if IS_FLOATING
FLOATING_TYPE(OP_TEST)

TYPED_TEST(pow_with_a_shortcut_is_still_the_power)
{
    Tensor *x = VECTOR(0.25, 4), *r = EMPTY();
    const double exponents[] = {2, 0.5, -0.5, -1, 0, 1, 3};
    for (int i = 0; i < TH_COUNT_OF(exponents); i++) {
        CALL(pow, r, x, REAL(exponents[i]));
        ASSERT_ELEMENTS(r, pow(0.25, exponents[i]), pow(4, exponents[i]));
    }
}

TYPED_TEST(special_functions_know_their_poles_and_reflections)
{
    Tensor *r = EMPTY();
    CALL(erfinv, r, VECTOR(-1, 0, 1, 2));
    ASSERT_ELEMENTS(r, -INFINITY, 0, INFINITY, NAN);
    CALL(polygamma, r, 0, VECTOR(-0.5, -2));
    ASSERT_VALUES(r, VALUES(0.03648997397857652056L, INFINITY), 2, WITHIN(4, 1));
    CALL(polygamma, r, 1, VECTOR(-0.5));
    ASSERT_VALUES(r, VALUES(M_PI * M_PI / 2 + 4), 1, WITHIN(4, 1));
    ASSERT_RAISES(CALL(polygamma, r, 2, r), "n is 2");
}

TYPED_TEST(silu_survives_the_overflow_of_its_exponential)
{
    Tensor *r = EMPTY();
    CALL(silu, r, VECTOR(-INFINITY, -1024, 0, 1024, INFINITY, NAN));
    ASSERT_ELEMENTS(r, NAN, 0, 0, 1024, INFINITY, NAN);
}

TYPED_TEST(whole_powers_have_whole_logarithms)
{
    Tensor *r = EMPTY();
    CALL(log2, r, VECTOR(0.125, 1, 8, 8192));
    ASSERT_ELEMENTS(r, -3, 0, 3, 13);
}

TYPED_TEST(activations_survive_the_overflow_of_their_exponentials)
{
    Tensor *x = VECTOR(-1024, 0, 1024, NAN), *ones = VECTOR(1, 1, 1, 1), *r = EMPTY();
    CALL(gelu, r, x);
    ASSERT_ELEMENTS(r, 0, 0, 1024, NAN);
    CALL(geluTanh, r, x);
    ASSERT_ELEMENTS(r, 0, 0, 1024, NAN);
    CALL(elu, r, x, REAL(2), REAL(1));
    ASSERT_ELEMENTS(r, -2, 0, 1024, NAN);
    CALL(softplus, r, VECTOR(-INFINITY, -1024, 1024, INFINITY, NAN), REAL(1), REAL(20));
    ASSERT_ELEMENTS(r, 0, 0, 1024, INFINITY, NAN);
    CALL(siluBackward, r, ones, x);
    ASSERT_ELEMENTS(r, 0, 0.5, 1, NAN);
    CALL(geluBackward, r, ones, x);
    ASSERT_ELEMENTS(r, 0, 0.5, 1, NAN);
    CALL(geluTanhBackward, r, ones, x);
    ASSERT_ELEMENTS(r, 0, 0.5, 1, NAN);
}

TYPED_TEST(gated_activations_give_both_gradients)
{
    const struct {
        __typeof__(TENSOR(gluGradients)) *function;
        value (*activation)(value);
    } gated[] = {{TENSOR(gluGradients), logistic},
                 {TENSOR(swigluGradients), tanh_silu},
                 {TENSOR(gegluGradients), exact_gelu},
                 {TENSOR(gegluTanhGradients), tanh_gelu}};
    for (int trial = 0; trial < 6 * TH_COUNT_OF(gated); trial++) {
        const shape s = trial % 2 ? SHAPE(9, 37) : random_shape(3, 7);
        const layout l = trial % 6 < 2 ? DENSE : trial % 6 < 4 ? OFFSET : ANY_OUTPUT;
        Tensor *g = RANDOM(s, l, -1, 1), *gate = RANDOM(s, ANY_INPUT, -6, 6), *t = RANDOM(s, l, -1, 1);
        Tensor *at_gate = trial % 6 == 5 ? g : POISONED(s, l), *at_t = POISONED(s, l);
        const value *gs = VALUES_OF(g), *gates = VALUES_OF(gate);
        value *want_gate = VALUES_OF(t), *want_t = VALUES_OF(g);
        for (int64_t i = 0; i < count_of(s); i++) {
            want_gate[i] *= gs[i] * slope_of(gated[trial / 6].activation, gates[i]);
            want_t[i] *= gated[trial / 6].activation(gates[i]);
        }
        gated[trial / 6].function(PASS_STATE at_gate, at_t, g, gate, t);
        ASSERT_VALUES(at_gate, want_gate, count_of(s), SLOPE);
        ASSERT_VALUES(at_t, want_t, count_of(s), WITHIN(6, 4));
    }
    ASSERT_RAISES(CALL(gluGradients, EMPTY(), EMPTY(), VECTOR(1), VECTOR(1, 2), VECTOR(1)), "gate");
}

#if IS_NARROW
/* The floors are those of Float's own forms, which cancel in the lower tail or near a root. */
#define CHECK_EVERY_VALUE(name, floor, arguments) \
    CALL(name, r, arguments);                     \
    ASSERT_VALUES(r, expected(OF(Real), name##_of, x, y, y, 0, 0), count, WITHIN(1, floor))

TYPED_TEST(activations_are_within_a_rounding_of_every_moderate_value)
{
    value *values = test_alloc(1 << 16, sizeof *values);
    int count = 0;
    for (int bits = 0; bits < 1 << 16; bits += on_cuda() ? 1 : 13) {
        values[count] = load_value(TYPE, &(uint16_t){bits});
        count += fabsl(values[count]) > 1e-3 && fabsl(values[count]) < 8;
    }
    Tensor *r = EMPTY(), *x = tensor_of(OF(Real), SHAPE(count), DENSE, values), *y = x;
    CHECK_EVERY_VALUE(sigmoid, 1e-4, X_ONLY);
    CHECK_EVERY_VALUE(tanh, 0, X_ONLY);
    CHECK_EVERY_VALUE(silu, 0, X_ONLY);
    CHECK_EVERY_VALUE(gelu, 1e-3, X_ONLY);
    CHECK_EVERY_VALUE(geluTanh, 1e-4, X_ONLY);
    CHECK_EVERY_VALUE(siluBackward, 1e-2, X_Y);
    CHECK_EVERY_VALUE(geluBackward, 1e-2, X_Y);
    CHECK_EVERY_VALUE(geluTanhBackward, 1e-2, X_Y);
}
#endif

TYPED_TEST(nan_passes_through_limits)
{
    Tensor *x = VECTOR(NAN, 1), *y = VECTOR(1, NAN), *r = EMPTY();
    CALL(cmax, r, x, y);
    ASSERT_ELEMENTS(r, NAN, NAN);
    CALL(cmin, r, x, y);
    ASSERT_ELEMENTS(r, NAN, NAN);
    CALL(clamp, r, x, REAL(2), REAL(3));
    ASSERT_ELEMENTS(r, NAN, 2);
}

TYPED_TEST(bit_ops_refuse_floating_types)
{
    Tensor *r = VECTOR(7);
    ASSERT_RAISES(CALL(bitand, r, VECTOR(1, 2), REAL(1)), "integer types");
    ASSERT_ELEMENTS(r, 7);
}
#else
INTEGER_TYPE(OP_TEST)

TYPED_TEST(division_by_a_scalar_is_exact_for_every_size_of_divisor)
{
    Tensor *x = drawn_tensor(OF(Real), SHAPE(200), DENSE, WHOLE), *r = EMPTY();
    for (int i = 0; i < 6 * 8 * (int)sizeof(real); i++) {
        const value p = stored_as(TYPE, (i % 2 ? -1 : 1) * (ldexpl(1, i / 6) + i % 3 - 1));
        CALL(div, r, x, REAL(p));
        ASSERT_VALUES(r, expected(OF(Real), div_of, x, x, x, p, 0), 200, EXACT);
        CALL(remainder, r, x, REAL(p));
        ASSERT_VALUES(r, expected(OF(Real), remainder_of, x, x, x, p, 0), 200, EXACT);
    }
}

#if IS_TYPE(Byte) || IS_TYPE(Char)
TYPED_TEST(every_byte_divides_by_every_other)
{
    value all[256];
    for (int i = 0; i < 256; i++)
        all[i] = stored_as(TYPE, i);
    Tensor *x = tensor_of(OF(Real), SHAPE(256), DENSE, all), *r = EMPTY();
    for (int i = 0; i < 256; i++) {
        CALL(div, r, x, REAL(all[i]));
        ASSERT_VALUES(r, expected(OF(Real), div_of, x, x, x, all[i], 0), 256, EXACT);
        CALL(fmod, r, x, REAL(all[i]));
        ASSERT_VALUES(r, expected(OF(Real), fmod_of, x, x, x, all[i], 0), 256, EXACT);
        CALL(remainder, r, x, REAL(all[i]));
        ASSERT_VALUES(r, expected(OF(Real), remainder_of, x, x, x, all[i], 0), 256, EXACT);
    }
}
#endif

#if !IS_TYPE(Byte)
TYPED_TEST(remainders_of_negative_and_extreme_integers)
{
    Tensor *r = EMPTY(), *lowest = VECTOR(lowest_of(TYPE));
    CALL(remainder, r, VECTOR(-1, -2), 3);
    ASSERT_ELEMENTS(r, 2, 1);
    CALL(fmod, r, VECTOR(lowest_of(TYPE) + 1), -4);
    ASSERT_ELEMENTS(r, -3);
    CALL(cremainder, r, lowest, VECTOR(-1));
    ASSERT_ELEMENTS(r, 0);
    CALL(cfmod, r, lowest, VECTOR(-1));
    ASSERT_ELEMENTS(r, 0);
    CALL(remainder, r, lowest, -1);
    ASSERT_ELEMENTS(r, 0);
    CALL(fmod, r, lowest, -1);
    ASSERT_ELEMENTS(r, 0);
    CALL(cdiv, r, lowest, VECTOR(-1));
    ASSERT_ELEMENTS(r, lowest_of(TYPE));
}
#endif
#endif
