/* Other forms of the rows of pointwise.def that would keep a GPU from running at the speed of its memory. The
 * activations are only for Half and BFloat16. They are right to five digits, so their error is that of the rounding. */
#pragma once

#include "THC/kernels/common.cuh"
#include "core/formulas/formula.h"

namespace thc::quick
{

constexpr float LOG2_E = 1.4426950408889634F;

__device__ inline float power_of_2(float x)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ inline float reciprocal(float x)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* The quarters keep the reciprocal from being flushed to zero while the exponential is finite. */
__device__ inline float sigmoid(float x)
{
    return 0.25F * reciprocal(0.25F + power_of_2(-LOG2_E * x - 2));
}

__device__ inline float tanh(float x)
{
    return fabsf(x) < 0.07F ? x * (1 - x * x * (1.0F / 3)) : 1 - 2 * reciprocal(1 + power_of_2(2 * LOG2_E * x));
}

__device__ inline float silu_slope(float x)
{
    const float gate = sigmoid(x);
    return gate * (1 + x * (1 - gate));
}

/* The polynomial is a minimax fit, from 0 to 6, of the logarithm of the normal distribution's tail. It goes on falling.
 */
__device__ inline float normal_below(float x)
{
    const float a = fabsf(x);
    float log = -1.5633322e-6F;
    const float terms[] = {5.6727733e-5F, -8.9676519e-4F, 8.3935321e-3F, -0.053762654F, -0.45862882F, -1.1511955F, -1};
    for (const float term : terms)
        log = log * a + term;
    return x < 0 ? power_of_2(log) : 1 - power_of_2(log);
}

__device__ inline float gelu_slope(float x)
{
    return normal_below(x) + x * 0.39894228F * power_of_2(-LOG2_E / 2 * x * x);
}

constexpr float GELU_A = 1.5957691216057308F, GELU_B = GELU_A * 0.044715F;

__device__ inline float gelu_tanh_gate(float x)
{
    return sigmoid(x * (GELU_A + GELU_B * x * x));
}

__device__ inline float gelu_tanh_slope(float x)
{
    const float gate = gelu_tanh_gate(x);
    return gate + gate * (1 - gate) * x * (GELU_A + 3 * GELU_B * x * x);
}

/* Two comparisons tell the four outcomes apart. */
template <typename T>
__device__ uint32_t compare(T x, T y, T outcomes)
{
    static_assert(TH_LESS == 1 && TH_EQUAL == 2 && TH_GREATER == 4 && TH_UNORDERED == 8);
    return uint32_t(outcomes) >> (x <= y ? (x >= y ? 1 : 0) : x >= y ? 2 : 3) & 1;
}

/* A row's quick form for elements of type T, if that `exists`. */
template <th_op OP, typename T>
struct Form {
    static constexpr bool exists = false;
};

#define THC_QUICK(name, condition, value)                                                                \
    template <typename T>                                                                                \
    struct Form<TH_OP_##name, T> {                                                                       \
        static constexpr bool exists = condition;                                                        \
        template <typename X>                                                                            \
        __device__ static auto of(X x, [[maybe_unused]] X y, [[maybe_unused]] X z, [[maybe_unused]] X p, \
                                  [[maybe_unused]] X q)                                                  \
        {                                                                                                \
            return value;                                                                                \
        }                                                                                                \
    };
// clang-format off
THC_QUICK(compare,          true,         compare(x, p, q))
THC_QUICK(ccompare,         true,         compare(x, y, q))
THC_QUICK(compareT,         true,         compare(x, p, q) ? X(1) : X(0))
THC_QUICK(ccompareT,        true,         compare(x, y, q) ? X(1) : X(0))
THC_QUICK(sigmoid,          is_narrow<T>, sigmoid(x))
THC_QUICK(tanh,             is_narrow<T>, tanh(x))
THC_QUICK(silu,             is_narrow<T>, x * sigmoid(x))
THC_QUICK(glu,              is_narrow<T>, x * sigmoid(y))
THC_QUICK(swiglu,           is_narrow<T>, x * sigmoid(x) * y)
THC_QUICK(gelu,             is_narrow<T>, x * normal_below(x))
THC_QUICK(geluTanh,         is_narrow<T>, x * gelu_tanh_gate(x))
THC_QUICK(geglu,            is_narrow<T>, x * normal_below(x) * y)
THC_QUICK(gegluTanh,        is_narrow<T>, x * gelu_tanh_gate(x) * y)
THC_QUICK(siluBackward,     is_narrow<T>, x * silu_slope(y))
THC_QUICK(swigluBackward,   is_narrow<T>, x * z * silu_slope(y))
THC_QUICK(geluBackward,     is_narrow<T>, x * gelu_slope(y))
THC_QUICK(geluTanhBackward, is_narrow<T>, x * gelu_tanh_slope(y))
THC_QUICK(gluBackward,      is_narrow<T>, x * z * sigmoid(y) * (1 - sigmoid(y)))
THC_QUICK(gegluBackward,    is_narrow<T>, x * z * gelu_slope(y))
THC_QUICK(gegluTanhBackward, is_narrow<T>, x * z * gelu_tanh_slope(y))
// clang-format on
#undef THC_QUICK

} // namespace thc::quick
