/* Max and average pooling, as ops for window.cuh. */
#include <limits>

#include "THC/kernels/window.cuh"
#include "core/pool.h"

namespace thc::pooling
{

template <typename T, bool INDEXED>
struct Maximum {
    using Number = number_t<T>;
    using Limits = std::numeric_limits<Number>;
    static constexpr Number LOWEST = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    static constexpr bool SKIPS_PADDING = INDEXED;
    struct Sum {
        Number value;
        int64_t element;
    };
    th_pool p;

    __device__ Number padding() const { return LOWEST; }
    __device__ const T *source(int64_t plane) const
    {
        return reinterpret_cast<T *>(p.planes) + plane * p.sliding.length;
    }
    __device__ Sum start(int64_t) const { return {LOWEST, 0}; }
    __device__ void add(Sum &best, Number value, int64_t, int64_t element) const
    {
        if (value >= best.value || value != value)
            best = {value, element};
    }
    __device__ void store(Sum best, const Place &place) const
    {
        reinterpret_cast<T *>(p.windows)[place.index] = T(best.value);
        if (INDEXED && p.indices)
            p.indices[place.index] = best.element;
    }
};

__device__ int64_t divisor_at(const th_pool &p, const int64_t (&at)[TH_AXES])
{
    int64_t taps = 1;
#pragma unroll
    for (int d = 0; d < TH_AXES; d++)
        taps *= th_averaged_taps(&p.sliding.axis[d], at[d], p.counts_padding);
    return p.divisor ? p.divisor : taps;
}

template <typename T>
struct Average {
    using Sum = number_t<T>;
    static constexpr bool SKIPS_PADDING = false;
    th_pool p;

    __device__ Sum padding() const { return 0; }
    __device__ const T *source(int64_t plane) const
    {
        return reinterpret_cast<T *>(p.planes) + plane * p.sliding.length;
    }
    __device__ Sum start(int64_t) const { return 0; }
    __device__ void add(Sum &sum, Sum value, int64_t, int64_t) const { sum += value; }
    __device__ void store(Sum sum, const Place &place) const
    {
        reinterpret_cast<T *>(p.windows)[place.index] = T(sum / Sum(divisor_at(p, place.at)));
    }
};

template <typename T>
struct Gradient {
    using Number = number_t<T>;
    th_pool p;
    thc_fault_sink sink;

    __device__ Number share(const Place &place, int64_t, int64_t window, const int64_t (&at)[TH_AXES]) const
    {
        const int64_t i = place.plane * p.sliding.windows + window;
        const Number gradient = reinterpret_cast<const T *>(p.windows)[i];
        if (p.averages)
            return gradient / Number(divisor_at(p, at));
        const int64_t index = p.indices[i];
        if (!is_below(index, p.sliding.length))
            report_bad_index(sink, index, 0, p.sliding.length - 1);
        return index == place.index - place.plane * p.sliding.length ? gradient : 0;
    }
    __device__ void store(Number sum, const Place &place) const
    {
        reinterpret_cast<T *>(p.planes)[place.index] = T(sum);
    }
};

} // namespace thc::pooling

using namespace thc;
using namespace thc::pooling;

THStatus th_cuda_pool(th_call *call, const th_pool *problem)
{
    const th_pool &p = *problem;
    if (p.backward) {
        thc_fault_sink sink;
        TH_TRY(thc_open_fault_sink(call, &sink));
        TH_TRY(with_floating_type(p.type, [&](auto zero) {
            return slide_back(call, Gradient<decltype(zero)>{p, sink}, p.plane_count, p.sliding);
        }));
        return thc_is_synchronous() ? thc_wait(call) : TH_OK;
    }
    if (p.averages)
        return with_floating_type(
            p.type, [&](auto zero) { return slide(call, Average<decltype(zero)>{p}, p.plane_count, p.sliding); });
    return with_type(p.type, [&](auto zero) {
        using T = decltype(zero);
        if constexpr (std::is_same_v<number_t<T>, float>)
            if (!p.indices)
                return slide(call, Maximum<T, false>{p}, p.plane_count, p.sliding);
        return slide(call, Maximum<T, true>{p}, p.plane_count, p.sliding);
    });
}
