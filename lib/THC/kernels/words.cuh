/* Packs that stay in registers as they were loaded. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

/* A Pack of narrow elements is taken apart as it arrives, so each conditional load waits for the one before, and takes
 * twice the registers. This keeps them in pairs until they are read, as the numbers that they compute in. */
template <typename T, int N = Pack<T>::size>
struct Words {
    static constexpr int size = N;
    static constexpr bool paired = is_narrow<T> && N > 1;
    Pack<std::conditional_t<paired, uint32_t, T>, paired ? N / 2 : N> words;

    __device__ number_t<T> operator[](int k) const
    {
        if constexpr (!paired)
            return number_t<T>(words.at[k]);
        else if constexpr (std::is_same_v<T, __half>)
            return __half2float(__ushort_as_half(uint16_t(words.at[k / 2] >> k % 2 * 16)));
        else
            return __uint_as_float(k % 2 ? words.at[k / 2] & 0xFFFF0000 : words.at[k / 2] << 16);
    }

    /* Has the elements taken apart again for what follows, where the compiler would keep them in twice the registers.
     */
    __device__ void keep_packed()
    {
        if constexpr (paired)
            for (uint32_t &word : words.at)
                asm volatile("" : "+r"(word));
    }

    __device__ static Words load(const T *from) { return *reinterpret_cast<const Words *>(from); }

    /* From an address that is aligned only for an element. */
    __device__ static Words gather(const T *from)
    {
        const uint16_t *halves = reinterpret_cast<const uint16_t *>(from);
        Words result;
        for (int k = 0; k < N; k += 1 + paired) {
            if constexpr (paired)
                result.words.at[k / 2] = halves[k] | uint32_t(halves[k + 1]) << 16;
            else
                result.words.at[k] = from[k];
        }
        return result;
    }

    /* value(k) for each k, rounded. */
    template <typename Value>
    __device__ static Words of(Value value)
    {
        Words result;
#pragma unroll
        for (int k = 0; k < N; k += 1 + paired) {
            if constexpr (!paired)
                result.words.at[k] = T(value(k));
            else if constexpr (std::is_same_v<T, __half>)
                result.words.at[k / 2] = bits_of(__floats2half2_rn(value(k), value(k + 1)));
            else
                result.words.at[k / 2] = bits_of(__floats2bfloat162_rn(value(k), value(k + 1)));
        }
        return result;
    }

    __device__ void store(T *to) const
    {
        *reinterpret_cast<Words *>(to) = *this;
    }

    template <typename Value>
    __device__ static void store(T *to, Value value)
    {
        of(value).store(to);
    }

private:
    template <typename Pair>
    __device__ static uint32_t bits_of(Pair pair)
    {
        return *reinterpret_cast<const uint32_t *>(&pair);
    }
};

} // namespace thc
