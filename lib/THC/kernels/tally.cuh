/* What a norm's first pass learns of some elements, and how two such findings join. */
#pragma once

#include "THC/kernels/team.cuh"

namespace thc
{

/* Forward, a mean and the sum of squares around it. Backward, the sums of a and of a * y, where y is the standardised
 * input and a = gradient * weight. */
template <typename Number>
struct Tally {
    Number count, first, second;

    /* From the sums of a few deviations from one of their elements or from their mean, which cannot cancel by much. */
    __device__ static Tally around(Number centre, int count, Number deviations, Number squares)
    {
        const Number shift = ratio(deviations, Number(max(count, 1)));
        return {Number(count), centre + shift, squares - shift * deviations};
    }

    __device__ static Tally pooled(Tally a, Tally b)
    {
        const Number count = a.count + b.count, d = b.first - a.first;
        const Number share = a.count > 0 ? ratio(b.count, count) : 1;
        return {count, a.first + share * d, a.second + b.second + a.count * share * d * d};
    }

    /* The same over a warp, in half the instructions. All lanes get the result. */
    __device__ static Tally pooled_in_warp(Tally own)
    {
        const Number centre = __shfl_sync(ALL_LANES, own.first, __ffs(__ballot_sync(ALL_LANES, own.count > 0)) - 1);
        const Number offset = own.count > 0 ? own.first - centre : 0;
        const Couple<Number> sums = across_lanes(Couple<Number>{own.count, own.count * offset}, WARP, Add());
        const Number shift = ratio(sums.second, max(sums.first, Number(1))), d = offset - shift;
        return {sums.first, centre + shift, across_lanes(own.second + own.count * d * d, WARP, Add())};
    }

    __device__ static Tally added(Tally a, Tally b) { return {0, a.first + b.first, a.second + b.second}; }

private:
    __device__ static float ratio(float a, float b) { return __fdividef(a, b); }
    __device__ static double ratio(double a, double b) { return a / b; }
};

template <typename Number>
__device__ Tally<Number> of_partner(Tally<Number> own, int offset)
{
    return {of_partner(own.count, offset), of_partner(own.first, offset), of_partner(own.second, offset)};
}

/* Where one block leaves a tally's two sums for others that run at the same time. Its bytes begin as BLANK. */
template <typename Number>
struct Post {
    static constexpr int BLANK = 0xFF, WORDS = sizeof(Couple<Number>) / sizeof(uint64_t);
    uint64_t words[WORDS];

    __device__ void write(Tally<Number> tally)
    {
        const Couple<Number> sums = {tally.first, tally.second};
        Post own;
        memcpy(&own, &sums, sizeof own);
        for (int i = 0; i < WORDS; i++) /* a blank word is a NaN, and so is the one below it */
            static_cast<volatile uint64_t *>(words)[i] = min(own.words[i], ~uint64_t(1));
    }

    /* A copy of what it holds now. */
    __device__ Post read() const
    {
        Post seen;
        for (int i = 0; i < WORDS; i++)
            seen.words[i] = static_cast<const volatile uint64_t *>(words)[i];
        return seen;
    }

    __device__ bool is_blank() const { return !~words[0] || !~words[WORDS - 1]; }

    __device__ Tally<Number> of(Number count) const
    {
        Couple<Number> sums;
        memcpy(&sums, words, sizeof sums);
        return {count, sums.first, sums.second};
    }
};

template <typename Number>
THStatus make_board(th_call *call, int64_t posts, Post<Number> **board)
{
    TH_TRY(th_scratch(call, posts, sizeof **board, board));
    return THC_STATUS(cudaMemsetAsync(*board, Post<Number>::BLANK, posts * sizeof **board, thc_stream(call)));
}

} // namespace thc
