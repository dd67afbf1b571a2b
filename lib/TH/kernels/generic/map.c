/* One loop over contiguous operands for each row of pointwise.def. */

#define LOOP(function, name, form, y_repeats)                                                                  \
    TH_VECTORIZED static void TYPED(function)(char *const operand[], int64_t count, const void *typed_scalars) \
    {                                                                                                          \
        const TYPED(th_scalars) scalars = *(const TYPED(th_scalars) *)typed_scalars;                           \
        const int inputs = TH_INPUTS_OF(form);                                                                 \
        TH_RESULT_OF(form) *out = (void *)operand[0];                                                          \
        const TH_Y_OF(form) *y = (void *)operand[2], one = (y_repeats) ? *y : 0;                               \
        const real *x = (void *)operand[1], *z = (void *)operand[3];                                           \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) out[i] = TYPED(th_##name)(                     \
            inputs > 0 ? x[i] : 0, inputs > 1 && !(y_repeats) ? y[i] : one, inputs > 2 ? z[i] : 0, scalars);   \
    }
#define POINTWISE(name, form, types, value) TH_IF_##types(LOOP(loop_##name, name, form, false))
#include "core/formulas/pointwise.def"
#undef POINTWISE

/* The cheapest ops would spend a third of their time on filling a buffer with a y that repeats. */
#define EACH_BY_ONE(X) X(cadd) X(cmul) X(cdiv) X(cmax) X(cmin)
#define BY_ONE(name) LOOP(name##_by_one, name, BINARY, true)
EACH_BY_ONE(BY_ONE)
#undef BY_ONE
#undef LOOP

#if IS_FLOATING
/* GELU's usual spelling has one, and the general power does not vectorise. */
TH_VECTORIZED static void TYPED(loop_cube)(char *const operand[], int64_t count, const void *scalars TH_UNUSED)
{
    real *out = (void *)operand[0];
    const real *x = (void *)operand[1];
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        out[i] = (real)((double)x[i] * x[i] * x[i]);
}
#endif

/* With the outcomes known when it is compiled, a usual comparison is one instruction. */
#define COMPARISON(outcomes, y)                                                                             \
    if (scalars.q == (outcomes)) {                                                                          \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) out[i] = TYPED(compare)(x[i], y, outcomes); \
        return;                                                                                             \
    }
#define COMPARISONS(name, y)                                                                                       \
    TH_VECTORIZED static void TYPED(usual_##name)(char *const operand[], int64_t count, const void *typed_scalars) \
    {                                                                                                              \
        const TYPED(th_scalars) scalars = *(const TYPED(th_scalars) *)typed_scalars;                               \
        uint8_t *out = (void *)operand[0];                                                                         \
        const real *x = (void *)operand[1], *others TH_UNUSED = (void *)operand[2];                                \
        COMPARISON(TH_LESS, y)                                                                                     \
        COMPARISON(TH_LESS | TH_EQUAL, y)                                                                          \
        COMPARISON(TH_EQUAL, y)                                                                                    \
        COMPARISON(TH_GREATER, y)                                                                                  \
        COMPARISON(TH_GREATER | TH_EQUAL, y)                                                                       \
        COMPARISON(TH_LESS | TH_GREATER | TH_UNORDERED, y)                                                         \
        TYPED(loop_##name)(operand, count, typed_scalars);                                                         \
    }
COMPARISONS(compare, scalars.p)
COMPARISONS(ccompare, others[i])
#undef COMPARISONS
#undef COMPARISON

static void TYPED(map)(const struct th_map *problem)
{
    static th_dense_loop *const loops[TH_OP_COUNT] = {
#define POINTWISE(name, form, types, value) TH_IF_##types([TH_OP_##name] = TYPED(loop_##name), )
#include "core/formulas/pointwise.def"
#undef POINTWISE
    };
#define ENTRY(name) [TH_OP_##name] = TYPED(name##_by_one),
    static th_dense_loop *const loops_by_one[TH_OP_COUNT] = {EACH_BY_ONE(ENTRY)};
#undef ENTRY
    const TYPED(th_scalars) scalars = TYPED(th_scalars_of)(&problem->formula);
    const th_op op = problem->formula.op;
    th_dense_loop *loop = loops[op];
    if (op == TH_OP_compare || (op == TH_OP_compareT && IS_TYPE(Byte)))
        loop = TYPED(usual_compare);
    if (op == TH_OP_ccompare || (op == TH_OP_ccompareT && IS_TYPE(Byte)))
        loop = TYPED(usual_ccompare);
#if IS_FLOATING
    loop = op == TH_OP_pow && scalars.p == 3 ? TYPED(loop_cube) : loop;
    th_dense_loop *exponential = th_exponential_loop(op, TYPE);
    loop = exponential ? exponential : loop;
#endif
#if IS_TYPE(Float)
    loop = op == TH_OP_lgamma ? th_log_gamma_loop : op == TH_OP_mvlgamma ? th_multivariate_log_gamma_loop : loop;
#endif
    run(problem, loop, loops_by_one[op], &scalars);
}

#undef EACH_BY_ONE
