/* Max and average pooling, as ops for window.cuh. */
#include <limits>

#include "THC/kernels/interleaved.cuh"
#include "THC/kernels/window_tiles.cuh"
#include "core/ops/pool.h"

namespace thc::pooling
{

template <typename Number, bool INDEXED>
struct Maximum {
    using Limits = std::numeric_limits<Number>;
    static constexpr Number LOWEST = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    template <typename Index>
    struct Best {
        Number value;
        Index element;
    };
    int64_t *indices; /* may be NULL even if INDEXED */

    __device__ Number padding() const { return LOWEST; }
    template <typename Index>
    __device__ Index enter(Index plane) const
    {
        return plane;
    }
    template <typename Index>
    __device__ Best<Index> start() const
    {
        return {LOWEST, -1};
    }
    template <typename Index>
    __device__ void visit(Best<Index> &best, Index element) const
    {
        best.element = best.element < 0 ? element : best.element;
    }
    template <typename Index>
    __device__ void add(Best<Index> &best, Number value, Index, Index element) const
    {
#if __CUDA_ARCH__ >= 800
        if constexpr (!INDEXED)
            asm("max.NaN.f32 %0, %0, %1;" : "+f"(best.value) : "f"(value));
        else
#endif
        {
            const bool displaces = !(value <= best.value) & (best.value == best.value);
            best = {displaces ? value : best.value, displaces ? element : best.element};
        }
    }
    template <typename Index>
    __device__ Number finish(Best<Index> best, const Sliding<Index> &, const Place<Index> &place) const
    {
        if (INDEXED && indices)
            indices[place.index] = max(best.element, Index(0));
        return best.value;
    }
};

template <typename Number>
struct Average {
    Number divisor;
    bool counts_padding;

    __device__ Number padding() const { return 0; }
    template <typename Index>
    __device__ Index enter(Index plane) const
    {
        return plane;
    }
    template <typename Index>
    __device__ Number start() const
    {
        return 0;
    }
    __device__ void visit(Number, int64_t) const {}
    __device__ void add(Number &sum, Number value, int64_t, int64_t) const { sum += value; }
    template <typename Index>
    __device__ Number divide(Number sum, const Sliding<Index> &s, const Index (&window)[TH_AXES]) const
    {
        Index taps = 1;
#pragma unroll
        for (int d = 0; d < TH_AXES; d++) {
            const Index margin = counts_padding ? s.axis[d].padding : 0, start = s.axis[d].at(window[d], 0);
            taps *= min(start + s.axis[d].taps, s.axis[d].length + margin) - max(start, -margin);
        }
        return sum / (divisor != 0 ? divisor : Number(taps));
    }
    template <typename Index>
    __device__ Number finish(Number sum, const Sliding<Index> &s, const Place<Index> &place) const
    {
        return divide(sum, s, place.at);
    }
};

template <typename T, bool AVERAGES>
struct Gradient {
    using Number = number_t<T>;
    const T *gradients;
    const int64_t *indices;
    Average<Number> average;
    thc_fault_sink sink;
    uint64_t largest_index = 0; /* checked last, so that no branch comes between the loads */

    template <typename Index>
    __device__ void enter(Index plane, const Sliding<Index> &s)
    {
        gradients += plane * s.windows;
        indices += AVERAGES ? 0 : plane * s.windows;
    }
    template <typename Index>
    __device__ Number share(const Sliding<Index> &s, Index element, Index, Index window, const Index (&at)[TH_AXES])
    {
        const Number gradient = gradients[window];
        if (AVERAGES)
            return average.divide(gradient, s, at);
        const int64_t index = indices[window];
        largest_index = max(largest_index, uint64_t(index));
        return index == element ? gradient : 0;
    }
    template <typename Index>
    __device__ Index leave(Index plane, const Sliding<Index> &s) const
    {
        if (largest_index >= uint64_t(s.length))
            report_bad_index(sink, int64_t(largest_index), 0, s.length - 1);
        return plane * s.length;
    }
};

template <typename T, typename Op>
THStatus forward(th_call *call, const th_pool &p, const Op &op)
{
    return slide_tiles<Square<2, 2>, Square<3, 2>, Square<3, 1>, Square<5, 1>, Square<2, 2, true>>(
        call, reinterpret_cast<T *>(p.windows), reinterpret_cast<const T *>(p.planes), op, p.plane_count, p.sliding);
}

template <typename T>
THStatus backward(th_call *call, const th_pool &p)
{
    T *out = reinterpret_cast<T *>(p.planes), *gradients = reinterpret_cast<T *>(p.windows);
    if (p.averages)
        return slide_back(call, out,
                          Gradient<T, true>{gradients, nullptr, {number_t<T>(p.divisor), p.counts_padding}, {}},
                          p.plane_count, p.sliding);
    Gradient<T, false> op = {gradients, p.indices, {}, {}};
    TH_TRY(thc_open_fault_sink(call, &op.sink));
    TH_TRY(slide_back(call, out, op, p.plane_count, p.sliding));
    return thc_is_synchronous() ? thc_wait(call) : TH_OK;
}

THStatus pool_planes(th_call *call, const th_pool *problem)
{
    const th_pool &p = *problem;
    if (p.backward || p.averages) {
        return with_floating_type(p.type, [&](auto zero) {
            using T = decltype(zero);
            return p.backward ? backward<T>(call, p)
                              : forward<T>(call, p, Average<number_t<T>>{number_t<T>(p.divisor), p.counts_padding});
        });
    }
    return with_type(p.type, [&](auto zero) {
        using T = decltype(zero);
        if constexpr (std::is_same_v<number_t<T>, float>)
            if (!p.indices)
                return forward<T>(call, p, Maximum<float, false>{});
        return forward<T>(call, p, Maximum<number_t<T>, true>{p.indices});
    });
}

} // namespace thc::pooling

THStatus th_cuda_pool(th_call *call, const th_pool *problem)
{
    const THStatus status = problem->channels_last.planes ? thc::pool_interleaved(call, *problem) : TH_UNAVAILABLE;
    return status == TH_UNAVAILABLE ? th_pool_as(call, problem, false, false, thc::pooling::pool_planes) : status;
}
