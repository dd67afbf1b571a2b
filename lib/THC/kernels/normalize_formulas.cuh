/* The norms' arithmetic, whichever kernel holds the rows. */
#pragma once

#include "THC/kernels/tally.cuh"

namespace thc
{

/* A row's statistics, as the function that standardises its elements. */
template <typename Number>
struct Standard {
    Number mean, rstd;

    /* `share` is 1 / length, here and below. */
    __device__ static Standard of(Tally<Number> row, Number share, double eps)
    {
        return {row.first, rsqrt(row.second * share + Number(eps))};
    }

    __device__ Number operator()(Number x) const { return (x - mean) * rstd; }
};

/* The gradient of an element x, from a = that of its result * its weight. */
template <typename Number>
struct Slopes {
    Standard<Number> standard;
    Number drift, slope;

    __device__ static Slopes of(Standard<Number> standard, Tally<Number> row, Number share, bool centred)
    {
        return {standard, centred ? row.first * share : 0, row.second * share * standard.rstd};
    }

    __device__ Number operator()(Number x, Number a) const
    {
        return (a - drift - (x - standard.mean) * slope) * standard.rstd;
    }
};

/* A gradient times its weight, rounded as it is for the row's sum. Fused with the subtraction of the row's mean, it
 * would leave its rounding error where a row has one element. */
template <typename Number>
__device__ Number weighted(Number gradient, Number weight)
{
    if constexpr (std::is_same_v<Number, float>)
        return __fmul_rn(gradient, weight);
    else
        return __dmul_rn(gradient, weight);
}

/* The rest is for a thread's part of a run of elements in shared memory. A Run calls for_each(body)'s body(place) for
 * that part, and has the input at(0, place) and the gradient at(1, place). */

/* choose(the thread's first element) is the centre. */
template <typename Number, typename Run, typename Choose>
__device__ Tally<Number> tally_around(const Run &run, Choose choose)
{
    Number centre = 0, sum = 0, squares = 0;
    int count = 0;
    run.for_each([&](auto place) {
        const auto x = run.at(0, place);
        centre = count ? centre : choose(x[0]);
        count += place.size;
#pragma unroll
        for (int k = 0; k < place.size; k++) {
            const Number d = x[k] - centre;
            sum += d;
            squares += d * d;
        }
    });
    return Tally<Number>::around(centre, count, sum, squares);
}

/* The sums of the gradient, and of that times the standardised input. */
template <typename Number, typename Run>
__device__ Couple<Number> gradient_sums(const Run &run, Standard<Number> standard)
{
    Couple<Number> sums = {0, 0};
    run.for_each([&](auto place) {
        const auto x = run.at(0, place), g = run.at(1, place);
#pragma unroll
        for (int k = 0; k < place.size; k++)
            sums = sums + Couple<Number>{g[k], g[k] * standard(x[k])};
    });
    return sums;
}

} // namespace thc
