/* Atomic addition for every element type, and for the packs that one instruction can add. Signed integers go as the
 * unsigned ones of their width. Integer additions never retry, so contention only queues them. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

template <typename T>
__device__ void atomic_add(T *address, T value)
{
    atomicAdd(address, value);
}

__device__ inline void atomic_add(uint64_t *address, uint64_t value)
{
    atomicAdd(reinterpret_cast<unsigned long long *>(address), value);
}

/* Adds within a word without ever changing the element's neighbours: x + y is (x ^ y) plus the carries, (x & y) << 1.
 */
template <typename T>
__device__ void atomic_add_by_xor(T *address, T value)
{
    const unsigned byte = reinterpret_cast<uintptr_t>(address) % 4, field = unsigned(T(-1)) << 8 * byte;
    unsigned *word = reinterpret_cast<unsigned *>(reinterpret_cast<char *>(address) - byte);
    for (unsigned rest = unsigned(value) << 8 * byte; rest != 0;)
        rest = (atomicXor(word, rest) & rest) << 1 & field;
}

__device__ inline void atomic_add(uint8_t *address, uint8_t value)
{
    atomic_add_by_xor(address, value);
}

__device__ inline void atomic_add(uint16_t *address, uint16_t value)
{
    atomic_add_by_xor(address, value);
}

/* How many elements of T a single atomic instruction can add. */
template <typename T>
constexpr int atomic_lanes = std::is_same_v<T, float> ? 4
                             : is_narrow<T>           ? 8
                             : sizeof(T) <= 2         ? 8 / sizeof(T)
                                                      : 1;

template <typename T>
__device__ void atomic_add(Pack<T, 1> *address, Pack<T, 1> value)
{
    atomic_add(address->at, value.at[0]);
}

/* In global memory only. */
__device__ inline void atomic_add(Pack<float, 4> *address, Pack<float, 4> value)
{
#if __CUDA_ARCH__ >= 900
    atomicAdd(reinterpret_cast<float4 *>(address), make_float4(value.at[0], value.at[1], value.at[2], value.at[3]));
#else
    for (int i = 0; i < 4; i++)
        atomicAdd(&address->at[i], value.at[i]);
#endif
}

template <typename T>
using pair_t = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;

/* In global memory only. */
template <typename T, typename = std::enable_if_t<is_narrow<T>>>
__device__ void atomic_add(Pack<T, 8> *address, Pack<T, 8> value)
{
#if __CUDA_ARCH__ >= 900
    const uint4 words = reinterpret_cast<const uint4 &>(value);
#define THC_ADD_PAIRS(type)                                                                                           \
    asm volatile("red.global.add.noftz.v4." type " [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(address)), \
                 "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w))
    if constexpr (std::is_same_v<T, __half>)
        THC_ADD_PAIRS("f16x2");
    else
        THC_ADD_PAIRS("bf16x2");
#undef THC_ADD_PAIRS
#else
    for (int i = 0; i < 8; i += 2)
        atomicAdd(reinterpret_cast<pair_t<T> *>(&address->at[i]), pair_t<T>(value.at[i], value.at[i + 1]));
#endif
}

/* One narrow element is added by retrying, but a pair by one instruction. So if the other of its pair lies between
 * `begin` and `end`, that gets -0, which changes no number. */
template <typename T>
__device__ void atomic_add_within(T *address, T value, const T *begin, const T *end)
{
    const bool is_second = !is_aligned(address, 2 * sizeof(T));
    T *pair = address - is_second;
    const T nothing = T(-0.F);
    if (pair >= begin && pair + 1 < end)
        atomicAdd(reinterpret_cast<pair_t<T> *>(pair),
                  is_second ? pair_t<T>(nothing, value) : pair_t<T>(value, nothing));
    else
        atomicAdd(address, value);
}

/* Adds all the lanes as one number, then takes back the carries that crossed between them. Each round settles at least
 * the lowest unsettled lane. Lanes are added as signed, so that taking back a 1 seldom carries again. */
template <typename T, int N, typename = std::enable_if_t<std::is_unsigned_v<T> && sizeof(T) * N == 8 && (N > 1)>>
__device__ void atomic_add(Pack<T, N> *address, Pack<T, N> value)
{
    constexpr uint64_t SIGNS = UINT64_MAX / T(-1) << (8 * sizeof(T) - 1);
    uint64_t rest;
    memcpy(&rest, &value, sizeof rest);
    while (rest != 0) {
        const uint64_t addend = rest - ((rest & SIGNS) << 1);
        const uint64_t old = atomicAdd(reinterpret_cast<unsigned long long *>(address), addend), got = old + addend;
        const uint64_t wanted = ((old & ~SIGNS) + (rest & ~SIGNS)) ^ ((old ^ rest) & SIGNS);
        rest = ((wanted | SIGNS) - (got & ~SIGNS)) ^ ((wanted ^ ~got) & SIGNS);
    }
}

/* As with_type, with the type that atomic_add takes. */
template <typename Body>
THStatus with_atomic_type(th_type type, Body body)
{
    return th_is_floating(type) ? with_floating_type(type, body) : with_width(type, body);
}

} // namespace thc
