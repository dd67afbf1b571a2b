/* The kernel behind pointwise ops whose operands differ in type. There is one for each type T that is computed in. It
 * learns the operands' types and the formula at run time, from branches that every thread takes alike, and deals chunks
 * to threads as the elementwise kernel does. */
#pragma once

#include "THC/kernels/convert.cuh"
#include "THC/kernels/elementwise.cuh"

namespace thc
{

constexpr int MAX_INPUTS = TH_MAX_OPERANDS - 1;

template <typename T>
constexpr int mixed_chunk = sizeof(T) == 1 ? 8 : 16 / sizeof(T);

/* On each multiprocessor. Many threads hide the branches, and leave registers enough for the light formulas. */
template <typename T>
constexpr int mixed_blocks = sizeof(T) == 4 ? 6 : 5;

struct MixedOperands {
    int inputs;
    th_type type[TH_MAX_OPERANDS];
    int width[TH_MAX_OPERANDS];
};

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

template <typename To, typename From, int N>
__device__ Pack<To, N> convert_each(const Pack<From, N> &from)
{
    Pack<To, N> to;
#pragma unroll
    for (int i = 0; i < N; i++)
        to.at[i] = convert<To>(from.at[i]);
    return to;
}

/* A chunk as whole registers. Between branches it travels in this form, or the compiler would take narrow elements
 * apart as soon as they are loaded, and so wait for them. */
struct Bits {
    uint32_t word[4];
};

template <typename T>
using unsigned_t = std::conditional_t<
    sizeof(T) == 1, uint8_t,
    std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

template <typename T, int N>
__device__ Bits to_bits(const Pack<T, N> &pack)
{
    Bits bits = {};
#pragma unroll
    for (int i = 0; i < N; i++) {
        const int byte = i * sizeof(T);
        unsigned_t<T> element;
        memcpy(&element, &pack.at[i], sizeof element);
        bits.word[byte / 4] |= uint32_t(element) << byte % 4 * 8;
        if constexpr (sizeof(T) == 8)
            bits.word[byte / 4 + 1] = uint32_t(element >> 32);
    }
    return bits;
}

template <typename T, int N>
__device__ Pack<T, N> from_bits(const Bits &bits)
{
    Pack<T, N> pack;
#pragma unroll
    for (int i = 0; i < N; i++) {
        const int byte = i * sizeof(T);
        auto element = unsigned_t<T>(bits.word[byte / 4] >> byte % 4 * 8);
        if constexpr (sizeof(T) == 8)
            element |= uint64_t(bits.word[byte / 4 + 1]) << 32;
        memcpy(static_cast<void *>(&pack.at[i]), &element, sizeof element);
    }
    return pack;
}

template <typename Element, int N>
__device__ Bits load_bits(const Chunk &chunk, const char *data, uint32_t row, uint32_t step)
{
    constexpr int BYTES = sizeof(Element) * N;
    using Vector = std::conditional_t<BYTES == 2, Pack<uint16_t, 1>, Pack<uint32_t, (BYTES + 3) / 4>>;
    const Element *at = chunk.address<const Element>(data, row, step);
    if (!chunk.is_vector<N>(at, step))
        return to_bits(chunk.gather<N>(at, step));
    const Vector vector = *reinterpret_cast<const Vector *>(at);
    return to_bits(vector);
}

/* Starts to load input k. To convert is to wait, so that is left for finish_load, when every input is on its way. Only
 * one that is wider than T becomes T at once, to save registers; its loads are large enough to keep memory busy. */
template <typename T>
__device__ __forceinline__ Bits start_load(const ChunkPlan &plan, const MixedOperands &operands, const Chunk &chunk,
                                           uint32_t row, int k)
{
    constexpr int N = mixed_chunk<T>;
    const int width = operands.width[k];
    if constexpr (sizeof(T) >= 8)
        if (width == 8)
            return load_bits<uint64_t, N>(chunk, plan.data[k], row, plan.step[k]);
    if constexpr (sizeof(T) >= 4)
        if (width == 4)
            return load_bits<uint32_t, N>(chunk, plan.data[k], row, plan.step[k]);
    if constexpr (sizeof(T) >= 2)
        if (width == 2)
            return load_bits<uint16_t, N>(chunk, plan.data[k], row, plan.step[k]);
    if (width == 1)
        return load_bits<uint8_t, N>(chunk, plan.data[k], row, plan.step[k]);
    Bits bits = {};
    on_type(operands.type[k], [&](auto zero) {
        if constexpr (sizeof zero > sizeof(T))
            bits = to_bits(convert_each<T>(chunk.load<decltype(zero), N>(plan.data[k], row, plan.step[k])));
    });
    return bits;
}

template <typename T>
__device__ __forceinline__ void finish_load(Bits &bits, th_type type)
{
    on_type(type, [&](auto zero) {
        using From = decltype(zero);
        if constexpr (sizeof(From) <= sizeof(T) && !std::is_same_v<From, T>)
            bits = to_bits(convert_each<T>(from_bits<From, mixed_chunk<T>>(bits)));
    });
}

template <typename T, int N>
__device__ void shift_in(Pack<T, N> &pack, T last)
{
#pragma unroll
    for (int i = 0; i + 1 < N; i++)
        pack.at[i] = pack.at[i + 1];
    pack.at[N - 1] = last;
}

/* An Op of the elementwise kernel over a chunk. A heavy one is compiled once, in a loop. Registers cannot be indexed,
 * so the elements move past one place. */
template <bool IS_HEAVY, typename Op>
__device__ __forceinline__ Bits apply_to_each(const Op &op, const Bits (&input)[MAX_INPUTS])
{
    using T = typename Op::X;
    constexpr int N = mixed_chunk<T>;
    auto x = from_bits<T, N>(input[0]), y = from_bits<T, N>(input[1]), z = from_bits<T, N>(input[2]);
#pragma unroll(IS_HEAVY ? 1 : N)
    for (int i = 0; i < N; i++) {
        shift_in(x, convert<T>(op(x.at[0], convert<typename Op::Y>(y.at[0]), z.at[0])));
        shift_in(y, y.at[0]);
        shift_in(z, z.at[0]);
    }
    return to_bits(x);
}

/* A Formula computes a chunk of T from those of its inputs, and has the `operands`. */
template <typename T, typename Formula>
__global__ void THC_LAUNCH_BOUNDS(ELEMENTWISE_THREADS, mixed_blocks<T>)
    mixed(const __grid_constant__ ChunkPlan plan, const __grid_constant__ Formula formula)
{
    await_turn();
    const MixedOperands &operands = formula.operands;
    Chunk chunk;
    uint32_t row[TH_MAX_OPERANDS] = {};
    if (!find_chunk<mixed_chunk<T>, TH_MAX_OPERANDS>(plan, chunk, row))
        return;

    Bits input[MAX_INPUTS] = {};
#pragma unroll
    for (int k = 0; k < MAX_INPUTS; k++)
        if (k < operands.inputs)
            input[k] = start_load<T>(plan, operands, chunk, row[1 + k], 1 + k);
#pragma unroll
    for (int k = 0; k < MAX_INPUTS; k++)
        if (k < operands.inputs)
            finish_load<T>(input[k], operands.type[1 + k]);

    const Bits result = formula(input);
    on_type(operands.type[0], [&](auto zero) {
        const auto pack = convert_each<decltype(zero)>(from_bits<T, mixed_chunk<T>>(result));
        chunk.store(plan.data[0], row[0], plan.step[0], pack);
    });
}

/* Fills in the formula's `operands`. */
template <typename T, typename Formula>
THStatus launch_mixed(th_call *call, const th_loop &loop, Formula formula)
{
    formula.operands.inputs = loop.operands - 1;
    for (int k = 0; k < loop.operands; k++) {
        formula.operands.type[k] = loop.type[k];
        formula.operands.width[k] = int(th_width(loop.type[k]));
    }
    return launch_chunks(call, loop, mixed_chunk<T>, reinterpret_cast<const void *>(mixed<T, Formula>), &formula);
}

} // namespace thc
