/* One element as another type, with the meaning of a copy, or as its bits. */
#pragma once

#include "THC/kernels/common.cuh"
#include "core/formulas/convert.h"

namespace thc
{

/* th_float_to_int in one instruction: PTX promises that this one saturates, and gives 0 for NaN. */
__device__ inline int32_t float_to_int(float x)
{
    int32_t result;
    asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(result) : "f"(x));
    return result;
}

template <typename To, typename From>
__device__ To convert(From x)
{
    if constexpr (std::is_same_v<To, From>)
        return x;
    else if constexpr (is_floating<To> || !is_floating<From>)
        return To(number_t<To>(number_t<From>(x)));
    else if constexpr (sizeof(To) == 8)
        return To(th_double_to_long(number_t<From>(x)));
    else if constexpr (std::is_same_v<From, double>)
        return To(th_double_to_int(x));
    else
        return To(float_to_int(x));
}

template <typename T>
using unsigned_t = std::conditional_t<
    sizeof(T) == 1, uint8_t,
    std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

template <typename T>
__device__ unsigned_t<T> bits_of(T value)
{
    unsigned_t<T> bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

template <typename T>
__device__ T from_bits(uint64_t word)
{
    const auto bits = unsigned_t<T>(word);
    T value;
    memcpy(static_cast<void *>(&value), &bits, sizeof bits);
    return value;
}

} // namespace thc
