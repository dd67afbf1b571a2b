#include "TH/kernels/exponential_map.h"

#include "TH/kernels/cpu.h"
#include "TH/kernels/exponential.h"

#define exp(x) th_exp(x)
#define expf(x) th_expf(x)
#include "core/formulas/arithmetic.h"

#define EACH_OP(X) X(exp, 1) X(sigmoid, 1) X(silu, 1) X(geluTanh, 1) X(glu, 2) X(swiglu, 2)

#define LOOP(name, inputs, Name)                                                                                 \
    TH_VECTORIZED static void name##_##Name(char *const operand[], int64_t count, const void *scalars TH_UNUSED) \
    {                                                                                                            \
        th_number_##Name *out = (void *)operand[0];                                                              \
        const th_number_##Name *x = (void *)operand[1], *y = (void *)operand[inputs];                            \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) out[i] =                                         \
            th_##name##_##Name(x[i], y[i], 0, (th_scalars_##Name){0});                                           \
    }
#define LOOPS(name, inputs) LOOP(name, inputs, Float) LOOP(name, inputs, Double)
EACH_OP(LOOPS)

th_dense_loop *th_exponential_loop(th_op op, th_type type)
{
#define ENTRY(name, inputs) [TH_OP_##name] = {name##_Float, name##_Double},
    static th_dense_loop *const loops[TH_OP_COUNT][2] = {EACH_OP(ENTRY)};
    return loops[op][type == TH_Double];
}
