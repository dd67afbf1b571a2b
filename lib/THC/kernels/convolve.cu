/* The choice of a method of convolution, and the patches for the one that takes any problem. */
#include "THC/THCGeneral.h"
#include "THC/kernels/convolve_implicit.cuh"
#include "THC/kernels/convolve_planes.cuh"
#include "THC/kernels/interleaved.cuh"
#include "THC/kernels/window.cuh"
#include "THC/kernels/winograd.cuh"
#include "THC/libraries/cudnn_convolve.h"
#include "core/base/copy.h"
#include "core/ops/blas.h"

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

/* With the channels last, filters of one tap are a matrix, and so is a whole batch. */
static THStatus multiply_pixels(th_call *call, const th_convolve *p)
{
    const auto matrix = [&](char *data, int64_t rows, int64_t columns) {
        const th_shape shape = {2, {rows, columns}};
        return th_dense_view(data, p->type, call->device, &shape);
    };
    const auto multiply = [&](const th_view &c, const th_view &a, const th_view &b) {
        return th_multiply(call, &c, th_scalar_of(p->type, 0), nullptr, th_scalar_of(p->type, 1), &a, &b);
    };
    const int64_t pixels = p->batch * p->sliding.windows;
    th_view images = matrix(p->images, pixels, p->channels), features = matrix(p->features, pixels, p->filter_count);
    th_view filters = matrix(p->filters, p->filter_count, p->channels);
    if (p->wanted == TH_IMAGES)
        return multiply(images, features, filters);
    th_transpose(p->wanted == TH_FILTERS ? &features : &filters, 0, 1);
    return p->wanted == TH_FILTERS ? multiply(filters, features, images) : multiply(features, images, filters);
}

static THStatus multiply_patches(th_call *call, const th_convolve *problem)
{
    constexpr int64_t PATCH_BYTES = 256 << 20;
    return th_convolve_by_products(call, problem, PATCH_BYTES);
}

static double work_of(const th_convolve &p)
{
    return double(p.batch * p.sliding.windows) * double(p.filter_count * p.channels * p.sliding.taps);
}

static bool has_ending(const th_convolve &p)
{
    return p.addend || p.rectifies || p.bias;
}

/* Our implicit product starts sooner than cuDNN, minds few channels less, and takes no passes for the ending. */
static bool prefers_own_product(const th_convolve &p, bool is_last)
{
    const int64_t depth = p.channels * p.sliding.taps;
    const double work = work_of(p);
    const bool has_one_tap = p.sliding.taps == 1;
    if (!th_is_narrow(p.type)) {
        const double most = is_last ? (depth >= 64 ? 2e9 : 0) : depth >= 1024 ? 1e9 : depth >= 256 ? 2e7 : 0;
        return (has_ending(p) && work < 1e9) || (has_one_tap ? is_last : work < most);
    }
    if (has_ending(p))
        return depth < 512 || work < 6e8;
    if (has_one_tap)
        return is_last && work < 1e9;
    if (p.channels < 8)
        return !is_last || p.filter_count > 32 || th_has_unit_strides(&p.sliding);
    return work < (is_last ? (p.channels <= 16 ? 1e9 : 2e8) : p.channels <= 32 ? 4e9 : 7e8);
}

/* With strides the patches are few, and cost no more to copy than putting the channels last. */
static bool prefers_patches(const th_convolve &p, bool is_last)
{
    return !is_last && p.wanted == TH_FEATURES && p.groups == 1 && !p.addend && !p.rectifies && p.sliding.taps > 1 &&
           p.sliding.windows >= 256 && p.sliding.windows % 8 == 0 && p.sliding.windows * 4 <= p.sliding.length &&
           work_of(p) < (p.filter_count >= 128 ? 2e9 : 3e7);
}

static THStatus convolve_pointwise(th_call *call, const th_convolve &p, bool is_last)
{
    constexpr int64_t WIDE_MATRIX = 128;
    if (is_last) {
        const bool is_own = (has_ending(p) && prefers_own_product(p, is_last)) ||
                            (th_is_narrow(p.type) && p.channels > 4 && p.channels < 8);
        const THStatus status = is_own ? convolve_implicitly(call, p) : TH_UNAVAILABLE;
        return status == TH_UNAVAILABLE ? th_convolve_as(call, &p, {true, true, true}, TH_ENDS_NOTHING, multiply_pixels)
                                        : status;
    }
    const bool is_one_product = p.wanted != TH_FILTERS && (p.sliding.windows >= WIDE_MATRIX || work_of(p) < 1e8);
    return is_one_product ? th_convolve_as(call, &p, {}, TH_ADDS_BIAS, multiply_patches) : TH_UNAVAILABLE;
}

/* Whether the filters have one tap, and the strides pass over pixels. */
static bool skips_pixels(const th_convolve &p)
{
    const th_window_axis *a = p.sliding.axis;
    return p.wanted == TH_FEATURES && p.groups == 1 && p.sliding.taps == 1 && p.sliding.windows < p.sliding.length &&
           (a[0].padding | a[1].padding | a[2].padding) == 0;
}

/* Copies the pixels that count, which leaves a convolution without strides. */
static THStatus convolve_skipping(th_call *call, th_convolve p)
{
    th_sliding &s = p.sliding;
    const bool is_last = p.channels_last.images;
    th_view pixels = {p.images, p.type, call->device, {5, {p.batch}}, {p.channels * s.length}};
    pixels.shape.size[is_last ? 4 : 1] = p.channels;
    pixels.stride[is_last ? 4 : 1] = is_last ? 1 : s.length;
    for (int64_t d = TH_AXES - 1, step = is_last ? p.channels : 1; d >= 0; d--) {
        th_window_axis &axis = s.axis[d];
        pixels.shape.size[2 + d - is_last] = axis.windows;
        pixels.stride[2 + d - is_last] = step * axis.stride;
        step *= axis.length;
        axis.length = axis.windows;
        axis.stride = 1;
    }
    s.length = s.windows;
    TH_TRY(th_make_dense(call, &pixels, p.type));
    p.images = pixels.data;
    return th_cuda_convolve(call, &p);
}

THStatus th_cuda_convolve(th_call *call, const th_convolve *problem)
{
    constexpr double WORTH_TRANSFORMS = 3e8;
    const th_convolve &p = *problem;
    const bool is_last = p.channels_last.images || p.channels_last.features;
    THStatus status = TH_UNAVAILABLE;
    const auto attempt = [&](bool suits, auto method) {
        status = status == TH_UNAVAILABLE && suits ? method() : status;
    };
    const auto by_cudnn = [&] { return thc_cudnn_convolve(call, problem); };
    const auto implicitly = [&] { return convolve_implicitly(call, p); };
    attempt(is_last, [&] { return convolve_interleaved(call, p); });
    attempt(is_last && p.groups > 1, by_cudnn);
    attempt(true, [&] { return convolve_planewise(call, p); });
    attempt(work_of(p) > WORTH_TRANSFORMS, [&] { return convolve_by_winograd(call, p); });
    attempt(th_is_pointwise(&p.sliding) && p.groups == 1, [&] { return convolve_pointwise(call, p, is_last); });
    attempt(skips_pixels(p) && (p.channels <= 4 || (!is_last && work_of(p) < 1e8)),
            [&] { return convolve_skipping(call, p); });
    const auto by_patches = [&] { return th_convolve_as(call, problem, {}, TH_ADDS_BIAS, multiply_patches); };
    attempt(prefers_patches(p, is_last), by_patches);
    attempt(prefers_own_product(p, is_last), implicitly);
    attempt(true, by_cudnn);
    attempt(true, implicitly);
    attempt(true, by_patches);
    return status;
}
