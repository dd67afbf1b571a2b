#include "TH/kernels/narrow_map.h"

#include "TH/kernels/lanes.h"
#include "core/formulas/arithmetic.h"

#ifdef TH_HAVE_LANES
#define EACH_BINARY(X) X(cadd, 2) X(cmul, 2) X(cdiv, 2) X(cmax, 2) X(cmin, 2)
#define EACH_OP(X) X(add, 1) X(mul, 1) X(div, 1) X(cmaxValue, 1) EACH_BINARY(X)

enum { STEP = 2 * TH_VECTOR };

TH_AVX2 TH_INLINE th_lanes compute(th_op op, th_lanes x, th_lanes y, th_scalars_Float scalars)
{
    float xs[TH_VECTOR], ys[TH_VECTOR], values[TH_VECTOR];
    _mm256_storeu_ps(xs, x);
    _mm256_storeu_ps(ys, y);
#define CHOICE(name, inputs) op == TH_OP_##name ? th_##name##_Float(xs[i], ys[i], 0, scalars):
#pragma omp simd
    for (int i = 0; i < TH_VECTOR; i++)
        values[i] = EACH_OP(CHOICE) 0;
    return _mm256_loadu_ps(values);
}

TH_AVX2 TH_INLINE void step(th_type type, th_op op, uint16_t *out, const uint16_t *x, const uint16_t *y,
                            th_scalars_Float scalars)
{
    th_store_narrow(type, out, compute(op, th_load_narrow(type, x), th_load_narrow(type, y), scalars),
                    compute(op, th_load_narrow(type, x + TH_VECTOR), th_load_narrow(type, y + TH_VECTOR), scalars));
}

TH_AVX2 TH_INLINE void loop(th_type type, th_op op, int inputs, bool y_repeats, char *const operand[], int64_t count,
                            const void *given)
{
    const th_scalars_Float scalars = *(const th_scalars_Float *)given;
    uint16_t *out = (void *)operand[0], same[STEP];
    const uint16_t *x = (void *)operand[1], *y = (void *)operand[inputs];
    for (int i = 0; i < STEP && y_repeats; i++)
        same[i] = *y;
    const int64_t whole = count - count % STEP;
    for (int64_t i = 0; i < whole; i += STEP)
        step(type, op, out + i, x + i, y_repeats ? same : y + i, scalars);
    if (whole < count) {
        const size_t bytes = (count - whole) * sizeof *out;
        uint16_t last[3][STEP] = {{0}};
        step(type, op, last[0], memcpy(last[1], x + whole, bytes), y_repeats ? same : memcpy(last[2], y + whole, bytes),
             scalars);
        memcpy(out + whole, last[0], bytes);
    }
}

#define LOOP(function, name, inputs, y_repeats, Name)                                                \
    TH_AVX2 static void function##_##Name(char *const operand[], int64_t count, const void *scalars) \
    {                                                                                                \
        loop(TH_##Name, TH_OP_##name, inputs, y_repeats, operand, count, scalars);                   \
    }
#define LOOPS(name, inputs) LOOP(name, name, inputs, false, Half) LOOP(name, name, inputs, false, BFloat16)
#define LOOPS_BY_ONE(name, inputs) \
    LOOP(name##_by_one, name, inputs, true, Half) LOOP(name##_by_one, name, inputs, true, BFloat16)
EACH_OP(LOOPS)
EACH_BINARY(LOOPS_BY_ONE)
#endif

th_dense_loop *th_narrow_loop(const struct th_map *problem TH_UNUSED, bool y_repeats TH_UNUSED)
{
#ifdef TH_HAVE_LANES
#define ENTRY(name, inputs) [TH_OP_##name] = {name##_Half, name##_BFloat16},
#define ENTRY_BY_ONE(name, inputs) [TH_OP_##name] = {name##_by_one_Half, name##_by_one_BFloat16},
    static th_dense_loop *const loops[2][TH_OP_COUNT][2] = {{EACH_OP(ENTRY)}, {EACH_BINARY(ENTRY_BY_ONE)}};
    if (th_is_narrow(problem->type) && !th_mixes_types(problem) && th_has_avx2())
        return loops[y_repeats][problem->formula.op][problem->type == TH_BFloat16];
#endif
    return NULL;
}
