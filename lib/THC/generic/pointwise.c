/* The pointwise functions. Most follow from their rows of pointwise.def; the rest bind a name and parameters to one. */
#include "core/ops/gated.h"
#include "core/ops/map.h"

#define FORMULA(op, ...) ((th_formula){TH_OP_##op, __VA_ARGS__})
#define CONSTANT(number) th_scalar_of(TYPE, number)
#define VALUE SCALAR(value)
#define MINUS(scalar) th_scalar_negative(TYPE, scalar)
#define TIMES(a, b) th_scalar_product(TYPE, a, b)
#define NONE ((th_scalar){0})
/* Rows on which TH and THC disagree take this as q: THC's shift keeps the sign, and its addcdiv divides first. */
#define LIBRARY CONSTANT(IN_THC)

#define DEFINE(name, Result, parameters, formula, ...)                             \
    void TENSOR(name)(STATE Result * result, UNWRAP parameters)                    \
    {                                                                              \
        RUN(th_pointwise(call, formula, ARG(1, result), (th_arg[]){__VA_ARGS__})); \
    }
#define UNWRAP(...) __VA_ARGS__

// clang-format off
#define DEFINE_UNARY(name) DEFINE(name, Tensor, (Tensor *t), FORMULA(name, NONE, NONE), ARG(2, t))
#define DEFINE_UNARY_P(name) DEFINE(name, Tensor, (Tensor *t, real value), FORMULA(name, VALUE, NONE), ARG(2, t))
#define DEFINE_UNARY_P_Q(name) \
    DEFINE(name, Tensor, (Tensor *t, real p, real q), FORMULA(name, SCALAR(p), SCALAR(q)), ARG(2, t))
#define DEFINE_BINARY(name) \
    DEFINE(name, Tensor, (Tensor *t, Tensor *src), FORMULA(name, NONE, NONE), ARG(2, t), ARG(3, src))
#define DEFINE_BINARY_P(name) \
    DEFINE(name, Tensor, (Tensor *t, Tensor *src, real value), FORMULA(name, VALUE, NONE), ARG(2, t), ARG(3, src))
#define DEFINE_BINARY_TEST(name) \
    DEFINE(name, ByteTensor, (Tensor *t, Tensor *src), FORMULA(name, NONE, NONE), ARG(2, t), ARG(3, src))
#define DEFINE_BARE(form) TH_DROP

/* The floating types have the integers' functions too, and refuse the call. */
#define DECLARED_FOR_ALL TH_KEEP
#define DECLARED_FOR_INTEGERS TH_KEEP
#define DECLARED_FOR_FLOATS TH_BY_KIND(Real, TH_DROP, TH_KEEP, TH_KEEP)

#define POINTWISE(name, form, types, value) DECLARED_FOR_##types(DEFINE_##form(name))
#include "core/formulas/pointwise.def"
#undef POINTWISE

#define WITH_VALUE(name, formula) DEFINE(name, Tensor, (Tensor *t, real value), formula, ARG(2, t))
#define SCALED(name, p) DEFINE(name, Tensor, (Tensor *t, real value, real alpha), FORMULA(add, p, NONE), ARG(2, t))
#define AXPY(name, p) DEFINE(name, Tensor, (Tensor *t, real value, Tensor *src), FORMULA(cadd, p, NONE), ARG(2, t), ARG(4, src))
#define TERNARY(name) \
    DEFINE(name, Tensor, (Tensor *t, real value, Tensor *src1, Tensor *src2), FORMULA(name, VALUE, LIBRARY), \
           ARG(2, t), ARG(4, src1), ARG(5, src2))
#define COMPARISON_INTO(Result, name, suffix, outcomes) \
    DEFINE(name##Value##suffix, Result, (Tensor *t, real value), \
           FORMULA(compare##suffix, VALUE, CONSTANT(outcomes)), ARG(2, t)) \
    DEFINE(name##Tensor##suffix, Result, (Tensor *t, Tensor *src), \
           FORMULA(ccompare##suffix, NONE, CONSTANT(outcomes)), ARG(2, t), ARG(3, src))
#define COMPARISON(name, outcomes) COMPARISON_INTO(ByteTensor, name, , outcomes) COMPARISON_INTO(Tensor, name, T, outcomes)

WITH_VALUE(sub, FORMULA(add, MINUS(VALUE), NONE))
SCALED(add_scaled, TIMES(VALUE, SCALAR(alpha)))
SCALED(sub_scaled, MINUS(TIMES(VALUE, SCALAR(alpha))))
AXPY(cadd, VALUE)
AXPY(csub, MINUS(VALUE))
WITH_VALUE(rshift, FORMULA(rshift, VALUE, LIBRARY))
DEFINE(crshift, Tensor, (Tensor *t, Tensor *src), FORMULA(crshift, NONE, LIBRARY), ARG(2, t), ARG(3, src))
TERNARY(addcmul)
TERNARY(addcdiv)
DEFINE(neg, Tensor, (Tensor *t), FORMULA(mul, CONSTANT(-1), NONE), ARG(2, t))
DEFINE(where, Tensor, (Tensor *condition, Tensor *src1, Tensor *src2), FORMULA(where, NONE, NONE),
       ARG(2, condition), ARG(3, src1), ARG(4, src2))

COMPARISON(lt, TH_LESS)
COMPARISON(le, TH_LESS | TH_EQUAL)
COMPARISON(gt, TH_GREATER)
COMPARISON(ge, TH_GREATER | TH_EQUAL)
COMPARISON(eq, TH_EQUAL)
COMPARISON(ne, TH_LESS | TH_GREATER | TH_UNORDERED)

#if IS_FLOATING
DEFINE(marginRanking, Tensor, (Tensor *src1, Tensor *src2, Tensor *target, real value), FORMULA(marginRanking, VALUE, NONE),
       ARG(2, src1), ARG(3, src2), ARG(4, target))
DEFINE(swigluBackward, Tensor, (Tensor *gradient, Tensor *gate, Tensor *t), FORMULA(swigluBackward, NONE, NONE),
       ARG(2, gradient), ARG(3, gate), ARG(4, t))
DEFINE(tpow, Tensor, (real value, Tensor *t), FORMULA(tpow, VALUE, NONE), ARG(3, t))

void TENSOR(mvlgamma)(STATE Tensor *result, Tensor *t, int p)
{
    const th_formula formula = {.op = TH_OP_mvlgamma, .p.f = p};
    RUN(THEN(th_check_gamma_order(3, p), th_pointwise(call, formula, ARG(1, result), &ARG(2, t))));
}
// clang-format on

#define DEFINE_GRADIENTS(forward, backward)                                                                            \
    void TENSOR(forward##Gradients)(STATE Tensor * atGate, Tensor * atT, Tensor * gradient, Tensor * gate, Tensor * t) \
    {                                                                                                                  \
        RUN(th_gated_gradients(call, TH_OP_##forward, TH_OP_##backward, ARG(1, atGate), ARG(2, atT), ARG(3, gradient), \
                               ARG(4, gate), ARG(5, t)));                                                              \
    }
TH_EACH_GATED(DEFINE_GRADIENTS)

void TENSOR(polygamma)(STATE Tensor *result, int64_t n, Tensor *t)
{
    const th_formula formula = {.op = n == 0 ? TH_OP_digamma : TH_OP_trigamma};
    RUN(n == 0 || n == 1 ? th_pointwise(call, formula, ARG(1, result), &ARG(3, t))
                         : th_fail_at(TH_BAD_ARGUMENT, 2, "n is %lld, but must be 0 or 1", (long long)n));
}
#endif

void TENSOR(fill)(STATE Tensor *self, real value)
{
    RUN(th_pointwise(call, FORMULA(fill, VALUE, NONE), ARG(1, self), NULL));
}

void TENSOR(zero)(STATE Tensor *self)
{
    RUN(th_pointwise(call, FORMULA(fill, CONSTANT(0), NONE), ARG(1, self), NULL));
}
