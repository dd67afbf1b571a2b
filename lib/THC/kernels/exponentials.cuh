/* Sums of exponentials, for softmax and cross-entropy. */
#pragma once

#include <cfloat>

#include "THC/kernels/cluster.cuh"

namespace thc
{

/* The peak starts finite, so that leading elements of minus infinity add zeros and not NaN. */
template <typename Number>
constexpr Number LOWEST = std::is_same_v<Number, double> ? -DBL_MAX : -FLT_MAX;

/* Narrow elements arrive faster than the exact function could take them, and have far fewer digits than either. */
template <typename T>
__device__ number_t<T> exponential(number_t<T> x)
{
    if constexpr (is_narrow<T>)
        asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * float(M_LOG2E)));
    else
        x = exp(x);
    return x;
}

/* The sum of exp(x - peak). */
template <typename T>
struct Exponentials {
    using Number = number_t<T>;
    Number peak = LOWEST<Number>, sum = 0;

    __device__ void raise(Number to)
    {
        if (to > peak)
            *this = {to, sum * exponential<T>(peak - to)};
    }

    __device__ void add(Exponentials other)
    {
        raise(other.peak);
        sum += other.sum * exponential<T>(other.peak - peak);
    }

    __device__ void join_team(int team)
    {
        raise(across_team(peak, team, LOWEST<Number>, Greater()));
        sum = across_team(sum, team, Number(0), Add());
    }

    __device__ void join_cluster(Exchange<Number> &exchange)
    {
        const Couple<Number> piece = exchange.share({peak, sum}, {LOWEST<Number>, 0});
        *this = {piece.first, piece.second};
        join_team(MAX_CLUSTER);
    }
};

} // namespace thc
