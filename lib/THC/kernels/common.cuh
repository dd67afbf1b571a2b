/* What CUDA kernels and their launchers share. */
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#include "THC/runtime/runtime.h"
#include "core/base/loop.h"

namespace thc
{

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xFFFFFFFFU;

/* Asks for room for that many blocks on a multiprocessor, or for as many as the architecture holds. */
#define THC_LAUNCH_BOUNDS(threads, blocks) \
    __launch_bounds__(threads,             \
                      (threads) * (blocks) <= THC_RESIDENT_THREADS ? (blocks) : THC_RESIDENT_THREADS / (threads))
#if __CUDA_ARCH__ == 750
#define THC_RESIDENT_THREADS 1024
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define THC_RESIDENT_THREADS 2048
#else
#define THC_RESIDENT_THREADS 1536
#endif

template <typename T>
constexpr bool is_narrow = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

/* What arithmetic on T is done in. */
template <typename T>
using number_t = std::conditional_t<is_narrow<T>, float, T>;

template <typename T>
constexpr bool is_floating = std::is_floating_point_v<number_t<T>>;

template <typename T>
__host__ __device__ number_t<T> number_of(th_scalar scalar)
{
    return is_floating<T> ? number_t<T>(scalar.f) : number_t<T>(scalar.i);
}

#define THC_BODY_IF_TYPE(Name) \
    if (type == TH_##Name)     \
        return body(TH_KERNEL_ELEMENT_OF(Name)());

/* Calls `body` with a zero of the C++ type for `type`: with_type(type, [&](auto zero) { using T = decltype(zero); }) */
template <typename Body>
THStatus with_floating_type(th_type type, Body body)
{
    TH_EACH_FLOATING_TYPE(THC_BODY_IF_TYPE)
    return th_fail(TH_BAD_ARGUMENT, "%s is not a floating type", th_type_name(type));
}

template <typename Body>
THStatus with_type(th_type type, Body body)
{
    TH_EACH_INTEGER_TYPE(THC_BODY_IF_TYPE)
    return with_floating_type(type, body);
}

/* The same with the unsigned integer of the type's width, for kernels that only move data. */
template <typename Body>
THStatus with_width(th_type type, Body body)
{
    switch (th_width(type)) {
    case 1:
        return body(uint8_t());
    case 2:
        return body(uint16_t());
    case 4:
        return body(uint32_t());
    default:
        return body(uint64_t());
    }
}

/* N elements that are loaded or stored together. */
template <typename T, int N = 16 / sizeof(T)>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
    static constexpr int size = N;
    T at[N];
};

__host__ __device__ inline bool is_aligned(const void *address, size_t bytes)
{
    return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

/* Division of numbers below 2^31 by a fixed one, as a multiplication. */
struct Divider {
    uint32_t divisor, multiplier, shift;

    Divider() = default;
    explicit Divider(int64_t by) : divisor(uint32_t(by)), shift(by > 1 ? 64 - __builtin_clzll(by - 1) : 0)
    {
        multiplier = uint32_t((((uint64_t(1) << shift) - divisor) << 32) / divisor + 1);
    }

    __device__ uint32_t quotient(uint32_t n) const { return (__umulhi(n, multiplier) + n) >> shift; }
};

/* The element offsets of a loop's first N operands at any step. Take it as a `const __grid_constant__` parameter. */
template <int N>
struct Offsets {
    int rank;
    bool narrow; /* whether steps fit Divider */
    struct {
        int64_t size;
        Divider divider;
        int64_t stride[N];
    } dim[TH_MAX_RANK];

    explicit Offsets(const th_loop &loop) : rank(loop.rank), narrow(loop.count <= INT32_MAX)
    {
        for (int d = 0; d < rank; d++) {
            dim[d].size = loop.size[d];
            dim[d].divider = Divider(narrow ? loop.size[d] : 1);
            for (int k = 0; k < N; k++)
                dim[d].stride[k] = k < loop.operands ? loop.stride[d][k] : 0;
        }
    }

    __device__ void at(int64_t step, int64_t (&offset)[N]) const
    {
        for (int k = 0; k < N; k++)
            offset[k] = 0;
#pragma unroll 1
        for (int d = 0; d < rank - 1; d++) {
            const int64_t outer = narrow ? dim[d].divider.quotient(uint32_t(step)) : step / dim[d].size;
            for (int k = 0; k < N; k++)
                offset[k] += (step - outer * dim[d].size) * dim[d].stride[k];
            step = outer;
        }
        for (int k = 0; k < N; k++)
            offset[k] += step * dim[rank - 1].stride[k];
    }
};

/* Records a bad index for the launching thread. The first one stands. */
__device__ inline void report_bad_index(const thc_fault_sink &sink, int64_t index, int64_t lowest, int64_t highest)
{
    if (*static_cast<volatile int *>(&sink.fault->claimed) || atomicExch(&sink.fault->claimed, 1))
        return;
    sink.fault->function = sink.function;
    sink.fault->index = index;
    sink.fault->lowest = lowest;
    sink.fault->highest = highest;
}

inline int multiprocessors(const th_call *call)
{
    return thc_properties(call)->multiProcessorCount;
}

/* Whether the kernels that this device runs were compiled for compute capability 9 or later. */
bool has_hopper_code(const th_call *call);

struct Grid {
    dim3 blocks, threads;
    size_t shared_bytes = 0;
    unsigned cluster = 1;        /* neighbouring blocks along x that run together; more than 1 needs has_hopper_code */
    bool is_cooperative = false; /* whether all blocks must run together, as they wait for each other */
};

/* From compute capability 9, a kernel starts while the one before it in the stream still runs, which hides the time
 * that a launch takes. So each thread calls this before it reads or writes global memory: it waits until the earlier
 * kernel has finished, and lets the next one start. The compiler may move a load through a __restrict__ pointer, or by
 * __ldg, ahead of it, so kernels use neither. */
__device__ __forceinline__ void await_turn()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

THStatus launch_kernel(th_call *call, const void *kernel, const Grid &grid, void **arguments);

/* Launches on the current stream. The arguments convert to the kernel's parameter types. */
template <typename... Parameters>
THStatus launch(th_call *call, void (*kernel)(Parameters...), const Grid &grid,
                const std::remove_reference_t<Parameters> &...arguments)
{
    void *addresses[] = {const_cast<void *>(static_cast<const void *>(&arguments))...};
    return launch_kernel(call, reinterpret_cast<const void *>(kernel), grid, addresses);
}

} // namespace thc
