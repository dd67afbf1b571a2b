/* Any pointwise op on operands of any types, for the tiled kernel. There is one for each type of number. It learns the
 * operands' types and the op at run time, from branches that every thread takes alike. */
#pragma once

#include "THC/kernels/convert.cuh"
#include "THC/kernels/tiles.cuh"

namespace thc
{

/* with_type for kernels. */
template <typename Body>
__device__ __forceinline__ void on_type(th_type type, Body body)
{
#define THC_CASE(Name)                      \
    case TH_##Name:                         \
        body(TH_KERNEL_ELEMENT_OF(Name)()); \
        break;

    switch (type) {
        TH_EACH_TYPE(THC_CASE)
    default:
        __builtin_unreachable();
    }
#undef THC_CASE
}

template <typename Word, int N>
__device__ void shift_in(Word (&words)[N], Word last)
{
#pragma unroll
    for (int i = 0; i + 1 < N; i++)
        words[i] = words[i + 1];
    words[N - 1] = last;
}

/* Replaces the first input by an Op of the elementwise kernel. A heavy one is compiled once, in a loop. Registers
 * cannot be indexed, so the elements move past one place. */
template <bool IS_HEAVY, typename Op, typename Word, int N>
__device__ __forceinline__ void apply_to_each(const Op &op, Word (&words)[MAX_INPUTS][N])
{
    using T = typename Op::X;
    const auto value = [&](int i) {
        const auto y = convert<typename Op::Y>(from_bits<T>(words[1][i]));
        return Word(bits_of(convert<T>(op(from_bits<T>(words[0][i]), y, from_bits<T>(words[2][i])))));
    };
#pragma unroll(IS_HEAVY ? 1 : N)
    for (int i = 0; i < N; i++) {
        if constexpr (IS_HEAVY) {
            shift_in(words[0], value(0));
            for (int k = 1; k < Op::inputs; k++)
                shift_in(words[k], words[k][0]);
        } else {
            words[0][i] = value(i);
        }
    }
}

/* An AnyOp replaces the first input's words, which hold a T each, by the result's. Float also computes for the narrow
 * types, to which it rounds its inputs and results. */
template <typename T, typename AnyOp>
struct Mixed {
    using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    static constexpr int inputs = MAX_INPUTS, per_thread = 32 / sizeof(Word),
                         blocks = std::is_same_v<T, double> ? 4 : 5;
    using Words = Word[per_thread];
    using Tile = thc::Tile<per_thread, 1 + inputs>;

    th_type type;
    AnyOp op;

    /* Only an element that is wider than a Word becomes T at once, since to convert is to wait. */
    __device__ __forceinline__ void load(Words &words, const Tile &tile, int k) const
    {
        const auto offsets = tile.offsets(k);
        const auto fetch = [&](auto zero) {
            using From = decltype(zero);
#pragma unroll
            for (int i = 0; i < per_thread; i++) {
                const From element = reinterpret_cast<const From *>(tile.plan.data[k])[offsets.at[i]];
                if constexpr (sizeof(From) > sizeof(Word))
                    words[i] = bits_of(convert<T>(element));
                else
                    words[i] = element;
            }
        };
        const int width = tile.plan.width[k];
        if (width == 2)
            fetch(uint16_t());
        else if (width == 4)
            fetch(uint32_t());
        else if (width == 1)
            fetch(uint8_t());
        else if constexpr (sizeof(Word) == 8)
            fetch(uint64_t());
        else if (tile.plan.type[k] == TH_Double)
            fetch(double());
        else
            fetch(int64_t());
    }

    template <typename To, typename From>
    __device__ static void convert_each(Words &words)
    {
#pragma unroll
        for (int i = 0; i < per_thread; i++)
            words[i] = bits_of(convert<To>(from_bits<From>(words[i])));
    }

    /* Numbers that come from that type, or go to it, need no rounding if it is the op's own. */
    __device__ __forceinline__ void round(Words &words, th_type other) const
    {
        if constexpr (std::is_same_v<T, float>) {
            if (other == type || type == TH_Float)
                return;
            on_type(type, [&](auto zero) {
                if constexpr (is_narrow<decltype(zero)>) {
                    convert_each<decltype(zero), T>(words);
                    convert_each<T, decltype(zero)>(words);
                }
            });
        }
    }

    __device__ __forceinline__ void finish(Words (&words)[inputs], const Tile &tile) const
    {
        const TilePlan &plan = tile.plan;
#pragma unroll
        for (int k = 1; k <= inputs && k <= plan.inputs; k++) {
            on_type(plan.type[k], [&](auto zero) {
                if constexpr (sizeof zero <= sizeof(Word))
                    convert_each<T, decltype(zero)>(words[k - 1]);
            });
            round(words[k - 1], plan.type[k]);
        }
        op(words);
        round(words[0], plan.type[0]);
        on_type(plan.type[0], [&](auto zero) {
            using Out = decltype(zero);
            unsigned_t<Out> results[per_thread];
#pragma unroll
            for (int i = 0; i < per_thread; i++)
                results[i] = bits_of(convert<Out>(from_bits<T>(words[0][i])));
            tile.store(plan.data[0], results);
        });
    }
};

} // namespace thc
