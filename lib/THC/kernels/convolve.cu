/* The choice of a method of convolution, and the patches for the one that takes any problem. */
#include "THC/kernels/convolve_planes.cuh"
#include "THC/kernels/window.cuh"
#include "THC/kernels/winograd.cuh"
#include "THC/libraries/cudnn_convolve.h"

namespace thc::patches
{

/* Planes are counted by channel first, as in the matrix. */
template <typename T, typename Index>
__global__ void unfold_windows(T *matrix, const T *images, int64_t image_stride, Divisor<Index> batch, Sliding<Index> s,
                               Planes<Index> windows)
{
    await_turn();
    const Place<Index> place = windows.locate_thread();
    if (place.index >= windows.count)
        return;
    Index channel = place.plane;
    const Index image = batch.split(channel);
    const int64_t pitch = batch.by * s.windows;
    const T *in = images + image * image_stride + channel * s.length;
    T *out = matrix + pitch * channel * (s.taps - 1) + place.index;
#pragma unroll 1
    for (Index i = 0; i < s.axis[0].taps; i++) {
#pragma unroll 1
        for (Index j = 0; j < s.axis[1].taps; j++) {
#pragma unroll 3
            for (Index k = 0; k < s.axis[2].taps; k++, out += pitch) {
                const Index element = s.element(place.at, {i, j, k});
                *out = element >= 0 ? in[element] : T(0);
            }
        }
    }
}

/* The budget for patches keeps the number of planes within an int. */
template <typename T>
struct Fold {
    const T *rows;
    Divisor<int> batch;
    int64_t pitch, image_stride;

    template <typename Index>
    __device__ void enter(Index plane, const Sliding<Index> &s)
    {
        rows += pitch * batch.quotient(int(plane)) * (s.taps - 1) + plane * s.windows;
    }
    template <typename Index>
    __device__ number_t<T> share(const Sliding<Index> &, Index, Index tap, Index window, const Index (&)[TH_AXES]) const
    {
        return rows[tap * pitch + window];
    }
    template <typename Index>
    __device__ int64_t leave(Index plane, const Sliding<Index> &s) const
    {
        int channel = int(plane);
        const int image = batch.split(channel);
        return image * image_stride + channel * s.length;
    }
};

} // namespace thc::patches

using namespace thc;

THStatus th_cuda_patches(th_call *call, const th_patches *problem)
{
    const th_patches &p = *problem;
    const int64_t planes = p.channels * p.batch;
    return with_floating_type(p.type, [&](auto zero) {
        using T = decltype(zero);
        T *images = reinterpret_cast<T *>(p.images), *matrix = reinterpret_cast<T *>(p.matrix);
        if (p.folds)
            return slide_back(call, images,
                              patches::Fold<T>{matrix, p.batch, p.batch * p.sliding.windows, p.image_stride}, planes,
                              p.sliding);
        return with_index(planes, p.sliding, [&](auto index) {
            const Planes<decltype(index)> windows(planes, p.sliding, &th_window_axis::windows);
            return launch(call, patches::unfold_windows<T, decltype(index)>, one_thread_each(windows.count), matrix,
                          images, p.image_stride, p.batch, p.sliding, windows);
        });
    });
}

THStatus th_cuda_convolve(th_call *call, const th_convolve *problem)
{
    constexpr int64_t PATCH_BYTES = 256 << 20, WIDE_MATRIX = 128;
    const th_convolve &p = *problem;
    const bool is_one_product =
        th_is_pointwise(&p.sliding) && p.groups == 1 && p.wanted != TH_FILTERS && p.sliding.windows >= WIDE_MATRIX;
    THStatus status = convolve_planewise(call, p);
    if (status == TH_UNAVAILABLE)
        status = convolve_by_winograd(call, p);
    if (status == TH_UNAVAILABLE && !is_one_product)
        status = thc_cudnn_convolve(call, problem);
    return status == TH_UNAVAILABLE ? th_convolve_by_products(call, problem, PATCH_BYTES) : status;
}
