/* The kernel behind copies and pointwise ops in the common layouts; tiles.cuh has the one for the rest.
 *
 * A thread computes one pack: about 16 bytes of the output, which it stores at once. Packs run on from one row into the
 * next. An input is loaded as a pack if its layout allows, and else element by element. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

constexpr int ELEMENTWISE_THREADS = 512, MAX_INPUTS = TH_MAX_OPERANDS - 1;

int64_t last_offset(const th_loop &loop, int operand);
/* The dimension along which an operand is closest packed. */
int closest_dim(const th_loop &loop, int operand);
/* The largest input for which that is not the innermost, or 0 if there is none. */
int crossing_input(const th_loop &loop);

/* Both kernels have 32-bit offsets, so a larger loop runs in parts. */
bool is_too_large(const th_loop &loop);
void halve(const th_loop &loop, th_loop (&halves)[2]);

template <typename Body>
THStatus for_each_part(const th_loop &loop, const Body &body)
{
    if (!is_too_large(loop))
        return body(loop);
    th_loop halves[2];
    halve(loop, halves);
    TH_TRY(for_each_part(halves[0], body));
    return for_each_part(halves[1], body);
}

/* Whether a loop should start from its end, where the kernel before it has left the data in the cache. */
bool runs_backwards(const th_call *call, const th_loop &loop);

__device__ inline uint32_t block_number(bool backwards)
{
    return backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
}

struct PackPlan {
    static constexpr int RANK = 4;
    char *data[TH_MAX_OPERANDS];
    /* The `head` elements before the first pack, and those after the last, have a thread each. */
    uint32_t threads, packs, head;
    uint32_t whole_inputs; /* a bit for each operand whose packs are contiguous and aligned */
    bool has_rows, backwards;
    uint32_t step[TH_MAX_OPERANDS];
    Divider size[RANK - 1];
    /* What an offset gains, beside its step, each time that a dimension comes to its end. */
    uint32_t jump[RANK - 1][TH_MAX_OPERANDS];
};

/* Whether the elementwise kernel takes the loop, with packs of that many elements, and is the better one for it. */
bool suits_packs(const th_loop &loop, int pack);
THStatus launch_packs(th_call *call, const th_loop &loop, int pack, const void *kernel, const void *op);

/* A pack as whole registers. Narrow elements would be taken apart as they arrive, so each load would wait for the one
 * before it. */
template <typename T, int N>
struct Registers {
    using Word = std::conditional_t<sizeof(T) >= 4, T, std::conditional_t<sizeof(T) * N == 2, uint16_t, uint32_t>>;
    using Bits = std::conditional_t<sizeof(T) >= 4, T, std::conditional_t<sizeof(T) == 2, uint16_t, uint8_t>>;
    static constexpr int PER_WORD = sizeof(Word) / sizeof(T), SHIFT = 8 * sizeof(T);
    Pack<Word, N / PER_WORD> words;

    __device__ number_t<T> operator[](int i) const
    {
        const Word word = words.at[i / PER_WORD];
        if constexpr (std::is_same_v<T, __nv_bfloat16>)
            return __uint_as_float(i % 2 ? word & 0xFFFF0000 : uint32_t(word) << 16);
        else if constexpr (std::is_same_v<T, __half>)
            return i % 2 ? __high2float(reinterpret_cast<const __half2 &>(word))
                         : __low2float(reinterpret_cast<const __half2 &>(word));
        else if constexpr (PER_WORD > 1)
            return T(word >> i % PER_WORD * SHIFT);
        else
            return word;
    }

    /* In ascending order. */
    __device__ void set_bits(int i, Bits bits)
    {
        Word &word = words.at[i / PER_WORD];
        if constexpr (PER_WORD > 1)
            word = Word((i % PER_WORD ? word : 0) + (uint32_t(bits) << i % PER_WORD * SHIFT));
        else
            word = bits;
    }

    /* Rounds narrow elements two at a time. */
    __device__ void set(const number_t<T> (&numbers)[N])
    {
#pragma unroll
        for (int i = 0; i < N; i += 1 + is_narrow<T>) {
            if constexpr (std::is_same_v<T, __nv_bfloat16>)
                reinterpret_cast<__nv_bfloat162 &>(words.at[i / 2]) = __floats2bfloat162_rn(numbers[i], numbers[i + 1]);
            else if constexpr (std::is_same_v<T, __half>)
                reinterpret_cast<__half2 &>(words.at[i / 2]) = __floats2half2_rn(numbers[i], numbers[i + 1]);
            else
                set_bits(i, Bits(numbers[i]));
        }
    }
};

/* Where a thread's elements are. Those from `split` on are in the next row. */
template <int N, int OPERANDS>
struct PackPlace {
    const PackPlan &plan;
    const bool is_pack;
    uint32_t split = N, offset[OPERANDS], jump[OPERANDS] = {};

    __device__ PackPlace(const PackPlan &source, uint32_t thread) : plan(source), is_pack(thread < plan.packs)
    {
        const uint32_t single = thread - plan.packs;
        uint32_t rest = is_pack ? plan.head + thread * N : single + (single < plan.head ? 0 : plan.packs * N);
        for (int k = 0; k < OPERANDS; k++)
            offset[k] = rest * plan.step[k];
        if (!plan.has_rows)
            return;
        bool carries = true;
#pragma unroll
        for (int d = 0; d < PackPlan::RANK - 1; d++) {
            const uint32_t outer = plan.size[d].quotient(rest), left = (outer + 1) * plan.size[d].divisor - rest;
            if (d == 0)
                split = left;
            else
                carries &= left == 1;
            for (int k = 0; k < OPERANDS; k++) {
                offset[k] += outer * plan.jump[d][k];
                jump[k] += carries ? plan.jump[d][k] : 0;
            }
            rest = outer;
        }
    }

    template <typename T>
    __device__ T *address(int k) const
    {
        return reinterpret_cast<T *>(plan.data[k]) + offset[k];
    }

    __device__ bool is_whole(int k) const
    {
        return is_pack && plan.whole_inputs >> k & 1;
    }

    template <typename T>
    __device__ void load_if_whole(Registers<T, N> &pack, int k) const
    {
        if (k < OPERANDS && is_whole(k))
            pack = *reinterpret_cast<const Registers<T, N> *>(address<T>(k % OPERANDS));
    }

    /* A single element fills the pack. */
    template <typename T>
    __device__ void gather_unless_whole(Registers<T, N> &pack, int k) const
    {
        if (k >= OPERANDS || is_whole(k))
            return;
        const auto *data = reinterpret_cast<const typename Registers<T, N>::Bits *>(plan.data[k]);
        const uint32_t step = is_pack ? plan.step[k] : 0, first = offset[k % OPERANDS];
        const uint32_t later = first + (is_pack ? jump[k % OPERANDS] : 0);
#pragma unroll
        for (int i = 0; i < N; i++)
            pack.set_bits(i, data[(i == 0 || i < int(split) ? first : later) + i * step]);
    }
};

/* An Op names its element types (Out, X, which is z's too, and Y) and its number of inputs, and computes op(x, y, z) on
 * the numbers that those compute in. One that narrows reads two vectors, so that its stores are not tiny. */
template <typename Op>
constexpr int pack_size = sizeof(typename Op::Out) < sizeof(typename Op::X) ? 32 / sizeof(typename Op::X)
                                                                            : 16 / sizeof(typename Op::Out);

/* It may also have a `second` op, whose results lie in `second_data` as its own do in the output. */
template <typename Op, typename = void>
constexpr bool has_second = false;
template <typename Op>
constexpr bool has_second<Op, std::void_t<decltype(Op::second)>> = true;

template <typename Op>
__global__ void __launch_bounds__(ELEMENTWISE_THREADS) elementwise(const __grid_constant__ PackPlan plan, const Op op)
{
    using Out = typename Op::Out;
    constexpr int N = pack_size<Op>;
    const uint32_t thread = block_number(plan.backwards) * blockDim.x + threadIdx.x;
    if (thread >= plan.threads)
        return;
    const PackPlace<N, 1 + Op::inputs> place(plan, thread);
    await_turn();

    Registers<typename Op::X, N> x = {}, z = {};
    Registers<typename Op::Y, N> y = {};
    place.load_if_whole(x, 1);
    place.load_if_whole(y, 2);
    place.load_if_whole(z, 3);
    place.gather_unless_whole(x, 1);
    place.gather_unless_whole(y, 2);
    place.gather_unless_whole(z, 3);

    const auto store = [&](char *data, auto value) {
        number_t<Out> numbers[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            numbers[i] = value(x[i], y[i], z[i]);
        Registers<Out, N> result;
        result.set(numbers);
        using Bits = typename Registers<Out, N>::Bits;
        Bits *to = reinterpret_cast<Bits *>(data) + place.offset[0];
        if (place.is_pack)
            *reinterpret_cast<Registers<Out, N> *>(to) = result;
        else
            *to = Bits(result.words.at[0]);
    };
    store(plan.data[0], op);
    if constexpr (has_second<Op>)
        store(op.second_data, op.second);
}

/* The loop must suit the Op's packs, and need no halving. */
template <typename Op>
THStatus launch_elementwise(th_call *call, const th_loop &loop, const Op &op)
{
    return launch_packs(call, loop, pack_size<Op>, reinterpret_cast<const void *>(elementwise<Op>), &op);
}

} // namespace thc
