/* Convolution: directly for groups of one channel, and otherwise by cuDNN or by matrix products. */
#include "THC/cudnn_convolve.h"
#include "THC/kernels/window.cuh"

namespace thc::convolution
{

/* Where the element under a tap lies in its plane, or -1. */
__device__ int64_t element_at(const th_sliding &s, const int64_t (&window)[TH_AXES], const int64_t (&tap)[TH_AXES])
{
    int64_t element = 0;
    bool inside = true;
#pragma unroll
    for (int d = 0; d < TH_AXES; d++) {
        const int64_t at = coordinate(s.axis[d], window[d], tap[d]);
        inside &= is_below(at, s.axis[d].length);
        element = element * s.axis[d].length + at;
    }
    return inside ? element : -1;
}

template <typename T>
__global__ void unfold_windows(const __grid_constant__ th_patches p, Planes windows, WideDivider batch)
{
    Place place;
    if (!windows.locate_thread(place))
        return;
    const th_sliding &s = p.sliding;
    int64_t channel = place.plane;
    const int64_t image = batch.split(channel), pitch = p.batch * s.windows;
    const T *in = reinterpret_cast<const T *>(p.images) + image * p.image_stride + channel * s.length;
    T *out = reinterpret_cast<T *>(p.matrix) + channel * (s.taps - 1) * pitch + place.index;
#pragma unroll 1
    for (int i = 0; i < int(s.axis[0].taps); i++) {
#pragma unroll 1
        for (int j = 0; j < int(s.axis[1].taps); j++) {
#pragma unroll 3
            for (int k = 0; k < int(s.axis[2].taps); k++, out += pitch) {
                const int64_t element = element_at(s, place.at, {i, j, k});
                *out = element >= 0 ? __ldg(in + element) : T(0);
            }
        }
    }
}

template <typename T>
struct Fold {
    th_patches p;
    WideDivider batch;

    __device__ number_t<T> share(const Place &place, int64_t tap, int64_t window, const int64_t (&)[TH_AXES]) const
    {
        const int64_t rows_before = batch.quotient(place.plane) * (p.sliding.taps - 1) + tap;
        return reinterpret_cast<const T *>(
            p.matrix)[(rows_before * p.batch + place.plane) * p.sliding.windows + window];
    }
    __device__ void store(number_t<T> sum, const Place &place) const
    {
        int64_t channel = place.plane;
        const int64_t image = batch.split(channel);
        reinterpret_cast<T *>(
            p.images)[image * p.image_stride + (channel - place.plane) * p.sliding.length + place.index] = T(sum);
    }
};

template <typename T>
struct PlaneFilter {
    using Number = number_t<T>;
    static constexpr bool SKIPS_PADDING = false;
    struct Sum {
        Number value;
        const T *weights;
    };
    th_convolve p;
    WideDivider per_group, filters;

    __device__ Number padding() const { return 0; }
    __device__ const T *source(int64_t plane) const
    {
        return reinterpret_cast<T *>(p.images) + per_group.quotient(plane) * p.sliding.length;
    }
    __device__ Sum start(int64_t plane) const
    {
        const int64_t filter = plane - filters.quotient(plane) * filters.divisor;
        return {p.bias ? Number(__ldg(reinterpret_cast<T *>(p.bias) + filter)) : 0,
                reinterpret_cast<T *>(p.filters) + filter * p.sliding.taps};
    }
    __device__ void add(Sum &sum, Number value, int64_t tap, int64_t) const
    {
        sum.value += value * Number(sum.weights[tap]);
    }
    __device__ void store(Sum sum, const Place &place) const
    {
        reinterpret_cast<T *>(p.features)[place.index] = T(sum.value);
    }
};

template <typename T>
struct PlaneImage {
    using Number = number_t<T>;
    th_convolve p;
    WideDivider groups;

    __device__ Number share(const Place &place, int64_t tap, int64_t window, const int64_t (&)[TH_AXES]) const
    {
        int64_t image = place.plane;
        const T *weights =
            reinterpret_cast<T *>(p.filters) + groups.split(image) * p.filter_count * p.sliding.taps + tap;
        const T *features =
            reinterpret_cast<T *>(p.features) + place.plane * p.filter_count * p.sliding.windows + window;
        Number sum = 0;
#pragma unroll 1
        for (int64_t k = 0; k < p.filter_count; k++)
            sum += Number(weights[k * p.sliding.taps]) * Number(features[k * p.sliding.windows]);
        return sum;
    }
    __device__ void store(Number sum, const Place &place) const
    {
        reinterpret_cast<T *>(p.images)[place.index] = T(sum);
    }
};

constexpr int FILTER_THREADS = 512;

/* A block for each weight. */
template <typename T>
__global__ void __launch_bounds__(FILTER_THREADS)
    sum_plane_filters(const __grid_constant__ th_convolve p, Planes weights, Planes windows)
{
    using Number = number_t<T>;
    const th_sliding &s = p.sliding;
    const Place weight = weights.locate(blockIdx.x);
    const T *images = reinterpret_cast<T *>(p.images) + weight.plane / p.filter_count * s.length;
    const T *features = reinterpret_cast<T *>(p.features) + weight.plane * s.windows;
    Number sum = 0;
#pragma unroll 2
    for (int64_t i = threadIdx.x; i < windows.count; i += FILTER_THREADS) {
        const Place window = windows.locate(i);
        const int64_t element = element_at(s, window.at, weight.at);
        if (element >= 0)
            sum += Number(images[window.plane * p.groups * s.length + element]) *
                   Number(features[window.plane * (p.groups * p.filter_count - 1) * s.windows + i]);
    }
    __shared__ Number sums[FILTER_THREADS];
    sums[threadIdx.x] = sum;
    for (int half = FILTER_THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] = sum += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        reinterpret_cast<T *>(p.filters)[blockIdx.x] = T(sum);
}

template <typename T>
THStatus convolve_planewise(th_call *call, const th_convolve &p)
{
    const th_sliding &s = p.sliding;
    const int64_t filters = p.groups * p.filter_count;
    if (p.wanted == TH_FEATURES)
        return slide(call, PlaneFilter<T>{p, p.filter_count, filters}, p.batch * filters, s);
    if (p.wanted == TH_IMAGES)
        return slide_back(call, PlaneImage<T>{p, p.groups}, p.batch * p.groups, s);
    const Planes weights(filters, s.axis[0].taps, s.axis[1].taps, s.axis[2].taps);
    return launch(call, sum_plane_filters<T>, {unsigned(weights.count), FILTER_THREADS}, p, weights,
                  window_planes(p.batch, s));
}

} // namespace thc::convolution

using namespace thc;
using namespace thc::convolution;

THStatus th_cuda_patches(th_call *call, const th_patches *problem)
{
    const th_patches &p = *problem;
    const Planes windows = window_planes(p.channels * p.batch, p.sliding);
    return with_floating_type(p.type, [&](auto zero) {
        using T = decltype(zero);
        return p.folds ? slide_back(call, Fold<T>{p, p.batch}, p.channels * p.batch, p.sliding)
                       : launch(call, unfold_windows<T>, one_thread_each(windows.count), p, windows, p.batch);
    });
}

THStatus th_cuda_convolve(th_call *call, const th_convolve *problem)
{
    constexpr int64_t FEW_FILTERS = 4, PATCH_BYTES = 256 << 20;
    const th_convolve &p = *problem;
    if (p.channels == 1 && (p.groups > 1 || p.filter_count <= FEW_FILTERS) &&
        p.groups * p.filter_count * p.sliding.taps <= INT32_MAX)
        return with_floating_type(p.type, [&](auto zero) { return convolve_planewise<decltype(zero)>(call, p); });
    const THStatus status = thc_cudnn_convolve(call, problem);
    return status == TH_UNAVAILABLE ? th_convolve_by_products(call, problem, PATCH_BYTES) : status;
}
