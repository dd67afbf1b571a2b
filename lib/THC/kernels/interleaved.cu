/* A thread has a pack of neighbouring channels. */
#include "THC/kernels/interleaved.cuh"

#include <initializer_list>

#include "THC/kernels/team.cuh"
#include "THC/kernels/window.cuh"
#include "THC/kernels/words.cuh"

namespace thc::interleaved
{
namespace
{

using Axis = Sliding<int>::Axis;

/* The packs of a channels-last array. A Place's `at` is the row, the column and the pack, and its plane is an image. */
using Packs = Planes<int>;

struct Pooling {
    Axis y, x;
    Packs packs; /* of the result */
    Divisor<int> stride_y, stride_x;
    void *planes, *windows;
    int64_t *indices;
    float divisor;
    bool averages, counts_padding;
    thc_fault_sink sink;

    __device__ float divisor_at(int row, int column) const
    {
        const auto taps = [&](const Axis &a, int window) {
            const int margin = counts_padding ? a.padding : 0, start = a.at(window, 0);
            return min(start + a.taps, a.length + margin) - max(start, -margin);
        };
        return divisor != 0 ? divisor : float(taps(y, row) * taps(x, column));
    }
};

/* Calls visit(values, element) for the taps of a window in row-major order, with a square of loads in flight. */
template <typename T, int N, typename Visit>
__device__ void for_each_tap(const Pooling &p, const Place<int> &place, Visit visit)
{
    constexpr int MOST = 3;
    const int packs = p.packs.size[2].by, rows = p.x.taps <= MOST ? MOST : 1;
    const T *image =
        static_cast<const T *>(p.planes) + (place.plane * p.y.length * p.x.length * packs + place.at[2]) * N;
#pragma unroll 1
    for (int top = 0; top < p.y.taps; top += rows) {
#pragma unroll 1
        for (int left = 0; left < p.x.taps; left += MOST) {
            Words<T, N> values[MOST * MOST];
            int elements[MOST * MOST];
#pragma unroll
            for (int k = 0; k < MOST * MOST; k++) {
                const int i = top + k / MOST, j = left + k % MOST, y = p.y.at(place.at[0], i),
                          x = p.x.at(place.at[1], j);
                const bool exists = (k / MOST < rows) & (i < p.y.taps) & (j < p.x.taps) & is_below(y, p.y.length) &
                                    is_below(x, p.x.length);
                elements[k] = exists ? y * p.x.length + x : -1;
                values[k] = exists ? Words<T, N>::load(image + elements[k] * packs * N) : Words<T, N>{};
            }
#pragma unroll
            for (int k = 0; k < MOST * MOST; k++)
                if (elements[k] >= 0)
                    visit(values[k], elements[k]);
        }
    }
}

template <typename T, int N>
__global__ void __launch_bounds__(WINDOW_THREADS) pool_windows(const __grid_constant__ Pooling p)
{
    await_turn();
    const Place<int> place = p.packs.locate_thread();
    if (place.index >= p.packs.count)
        return;
    float results[N];
    int best[N];
#pragma unroll
    for (int k = 0; k < N; k++) {
        results[k] = p.averages ? 0 : -INFINITY;
        best[k] = -1;
    }
    for_each_tap<T, N>(p, place, [&](const Words<T, N> &values, int element) {
        if (p.averages) {
#pragma unroll
            for (int k = 0; k < N; k++)
                results[k] += values[k];
#if __CUDA_ARCH__ >= 800
        } else if (!p.indices) {
#pragma unroll
            for (int k = 0; k < N; k++)
                asm("max.NaN.f32 %0, %0, %1;" : "+f"(results[k]) : "f"(values[k]));
#endif
        } else {
#pragma unroll
            for (int k = 0; k < N; k++) {
                const bool displaces = (best[k] < 0) | (!(values[k] <= results[k]) & (results[k] == results[k]));
                results[k] = displaces ? values[k] : results[k];
                best[k] = displaces ? element : best[k];
            }
        }
    });
    if (p.averages) {
        const float divisor = p.divisor_at(place.at[0], place.at[1]);
#pragma unroll
        for (int k = 0; k < N; k++)
            results[k] /= divisor;
    }
    Words<T, N>::store(static_cast<T *>(p.windows) + place.index * N, [&](int k) { return results[k]; });
    if (p.indices)
        Words<int64_t, N>::store(p.indices + place.index * N, [&](int k) { return max(best[k], 0); });
}

/* Each element adds up the shares of the windows that cover it. There is no dilation. */
template <typename T, int N>
__global__ void __launch_bounds__(WINDOW_THREADS) share_windows(const __grid_constant__ Pooling p)
{
    await_turn();
    const Place<int> place = p.packs.locate_thread();
    if (place.index >= p.packs.count)
        return;
    const auto first = [](const Axis &a, const Divisor<int> &stride, int at) {
        return stride.quotient(max(at + a.padding - a.taps + a.stride, 0));
    };
    const auto last = [](const Axis &a, const Divisor<int> &stride, int at) {
        return min(stride.quotient(at + a.padding), a.windows - 1);
    };
    const int top = first(p.y, p.stride_y, place.at[0]), bottom = last(p.y, p.stride_y, place.at[0]);
    const int left = first(p.x, p.stride_x, place.at[1]), right = last(p.x, p.stride_x, place.at[1]);
    const int64_t element = place.at[0] * p.x.length + place.at[1];
    float sums[N] = {};
    uint64_t largest = 0;
#pragma unroll 1
    for (int y = top; y <= bottom; y++) {
#pragma unroll 1
        for (int x = left; x <= right; x++) {
            const int window =
                (((place.plane * p.y.windows + y) * p.x.windows + x) * p.packs.size[2].by + place.at[2]) * N;
            const auto gradients = Words<T, N>::load(static_cast<const T *>(p.windows) + window);
            if (p.averages) {
                const float divisor = p.divisor_at(y, x);
#pragma unroll
                for (int k = 0; k < N; k++)
                    sums[k] += gradients[k] / divisor;
                continue;
            }
            const auto indices = Words<int64_t, N>::load(p.indices + window);
#pragma unroll
            for (int k = 0; k < N; k++) {
                largest = max(largest, uint64_t(indices[k]));
                sums[k] += indices[k] == element ? gradients[k] : 0;
            }
        }
    }
    if (largest >= uint64_t(p.y.length * p.x.length))
        report_bad_index(p.sink, int64_t(largest), 0, p.y.length * p.x.length - 1);
    Words<T, N>::store(static_cast<T *>(p.planes) + place.index * N, [&](int k) { return sums[k]; });
}

/* The taps of `width` packs of channels are in shared memory. A thread has RUN neighbouring windows along x. With few
 * channels the axes are `turned`, so that x goes down the image, and the pixels of neighbouring threads are adjacent.
 */
struct Depthwise {
    Axis y, x;
    bool turned;
    struct Steps {
        int y, x;
    } in_step, out_step;
    Planes<int> runs;
    int packs, share, height; /* a block has `share` runs, and takes `height` at a time */
    Divisor<int> width;
    int channel_step, tap_step; /* among the filters */
    const void *in, *filters, *bias, *addend;
    void *out;
    bool rectifies;

    __device__ int weights_of(int i, int j) const { return (turned ? j * y.taps + i : i * x.taps + j) * width.by; }
};
constexpr int RUN = 4;

/* These two add the taps of a run of windows from the column `left`. */

template <typename T, int N>
__device__ void add_any(const Depthwise &p, const T *image, const Pack<float, N> *weights, int top, int left,
                        Pack<float, N> (&sums)[RUN])
{
#pragma unroll 1
    for (int i = 0; i < p.y.taps; i++) {
        const int y = p.y.at(top, i);
#pragma unroll 1
        for (int first = 0; first < p.x.taps; first += 3) {
            Words<T, N> values[3][RUN];
#pragma unroll
            for (int k = 0; k < 3 * RUN; k++) {
                const int x = p.x.at(left + k % RUN, first + k / RUN);
                const bool exists = (first + k / RUN < p.x.taps) & is_below(y, p.y.length) & is_below(x, p.x.length);
                values[k / RUN][k % RUN] =
                    exists ? Words<T, N>::load(image + y * p.in_step.y + x * p.in_step.x) : Words<T, N>{};
            }
#pragma unroll
            for (int j = 0; j < 3; j++) {
                if (first + j >= p.x.taps)
                    break;
                const Pack<float, N> weight = weights[p.weights_of(i, first + j)];
#pragma unroll
                for (int k = 0; k < RUN * N; k++)
                    sums[k / N].at[k % N] += values[j][k / N][k % N] * weight.at[k % N];
            }
        }
    }
}

/* With the filter's size and the stride known, the windows share their loads, and a row's come during the row before.
 */
template <typename T, int N, int TAPS, int STRIDE>
__device__ void add_square(const Depthwise &p, const T *image, const Pack<float, N> *weights, int top, int left,
                           Pack<float, N> (&sums)[RUN])
{
    constexpr int SPAN = (RUN - 1) * STRIDE + TAPS;
    const int start = p.x.at(left, 0), step = p.in_step.x;
    const int down = p.weights_of(1, 0), right = p.weights_of(0, 1);
    Words<T, N> rows[2][SPAN];
#pragma unroll
    for (int i = -1; i < TAPS; i++) {
        if (i + 1 < TAPS) {
            const int y = p.y.at(top, i + 1);
            const T *first = image + int64_t(y) * p.in_step.y + int64_t(start) * step;
#pragma unroll
            for (int k = 0; k < SPAN; k++) {
                const bool exists = is_below(y, p.y.length) & is_below(start + k, p.x.length);
                rows[(i + 1) % 2][k] = exists ? Words<T, N>::load(first + int64_t(k) * step) : Words<T, N>{};
            }
        }
#pragma unroll
        for (int j = 0; j < TAPS && i >= 0; j++) {
            const Pack<float, N> weight = weights[i * down + j * right];
#pragma unroll
            for (int k = 0; k < RUN * N; k++)
                sums[k / N].at[k % N] += rows[i & 1][k / N * STRIDE + j][k % N] * weight.at[k % N];
        }
    }
}

/* TAPS is 0 for any filter. */
template <typename T, int N, int TAPS, int STRIDE>
__device__ void filter_run(const Depthwise &p, const Pack<float, N> *weights, int pack, const Place<int> &run)
{
    const int top = p.turned ? run.at[2] : run.at[1], left = (p.turned ? run.at[1] : run.at[2]) * RUN;
    Pack<float, N> sums[RUN];
#pragma unroll
    for (int w = 0; w < RUN; w++)
        sums[w] = weights[p.y.taps * p.x.taps * p.width.by];
    const T *image = static_cast<const T *>(p.in) + (run.plane * p.y.length * p.x.length * p.packs + pack) * N;
    if constexpr (TAPS > 0)
        add_square<T, N, TAPS, STRIDE>(p, image, weights, top, left, sums);
    else
        add_any<T, N>(p, image, weights, top, left, sums);
    const int first =
        (run.plane * p.y.windows * p.x.windows * p.packs + pack) * N + top * p.out_step.y + left * p.out_step.x;
#pragma unroll
    for (int w = 0; w < RUN; w++) {
        if (left + w >= p.x.windows)
            break;
        const int element = first + w * p.out_step.x;
        const auto addend = p.addend ? Words<T, N>::load(static_cast<const T *>(p.addend) + element) : Words<T, N>{};
        Words<T, N>::store(static_cast<T *>(p.out) + element, [&](int k) {
            const float sum = sums[w].at[k] + addend[k];
            return p.rectifies && sum <= 0 ? 0 : sum;
        });
    }
}

template <typename T, int N, int TAPS = 0, int STRIDE = 0>
__global__ void THC_LAUNCH_BOUNDS(WINDOW_THREADS, 4) filter_windows(const __grid_constant__ Depthwise p)
{
    int row = threadIdx.x;
    const int column = p.width.split(row), pack = blockIdx.y * p.width.by + column;
    await_turn();
    extern __shared__ __align__(16) float weights[]; /* taps x channels, and then the biases */
    const int taps = p.y.taps * p.x.taps, channels = p.width.by * N;
#pragma unroll 4
    for (int i = threadIdx.x; i < (taps + 1) * channels; i += WINDOW_THREADS) {
        const int tap = p.width.quotient(i / N), channel = min(int(blockIdx.y - tap) * channels + i, p.packs * N - 1);
        weights[i] = tap < taps ? float(static_cast<const T *>(p.filters)[channel * p.channel_step + tap * p.tap_step])
                     : p.bias   ? float(static_cast<const T *>(p.bias)[channel])
                                : 0;
    }
    __syncthreads();
    const int end = row < p.height && pack < p.packs ? min(int(blockIdx.x + 1) * p.share, p.runs.count) : 0;
#pragma unroll 1
    for (int run = blockIdx.x * p.share + row; run < end; run += p.height) {
        asm volatile("" ::: "memory"); /* or the weights move to registers, and leave room for few threads */
        filter_run<T, N, TAPS, STRIDE>(p, reinterpret_cast<const Pack<float, N> *>(weights) + column, pack,
                                       p.runs.locate(run));
    }
}

template <typename T, int N>
auto filter_for(const Axis &y, const Axis &x)
{
    const auto is = [&](int taps, int stride) {
        return y.taps == taps && x.taps == taps && x.stride == stride && x.dilation == 1;
    };
    if (is(1, 1) || is(7, 1))
        return x.taps == 1 ? filter_windows<T, N, 1, 1> : filter_windows<T, N, 7, 1>;
    if (is(3, 1) || is(3, 2))
        return x.stride == 1 ? filter_windows<T, N, 3, 1> : filter_windows<T, N, 3, 2>;
    if (is(5, 1) || is(5, 2))
        return x.stride == 1 ? filter_windows<T, N, 5, 1> : filter_windows<T, N, 5, 2>;
    return filter_windows<T, N>;
}

/* Calls body(T(), N) with the length of the packs to use, which is at most MOST. */
template <int MOST, typename Body>
THStatus with_packs(th_type type, int64_t channels, std::initializer_list<const void *> arrays, Body body)
{
    bool aligned = true;
    for (const void *array : arrays)
        aligned &= is_aligned(array, 16);
    return with_floating_type(type, [&](auto zero) {
        constexpr int N = MOST < 16 / sizeof zero ? MOST : 16 / sizeof zero;
        if constexpr (sizeof zero == sizeof(double))
            return TH_UNAVAILABLE;
        else
            return aligned && channels % N == 0 ? body(zero, std::integral_constant<int, N>())
                                                : body(zero, std::integral_constant<int, 1>());
    });
}

THStatus pool(th_call *call, const th_pool *problem)
{
    const th_pool &p = *problem;
    const Sliding<int> s(p.sliding);
    const Axis &y = s.axis[1], &x = s.axis[2];
    const auto pooling = [&](int rows, int columns, int n) {
        return Pooling{y,
                       x,
                       {p.plane_count / p.channels, rows, columns, p.channels / n},
                       y.stride,
                       x.stride,
                       p.planes,
                       p.windows,
                       p.indices,
                       float(p.divisor),
                       p.averages,
                       p.counts_padding,
                       {}};
    };
    if (!p.backward)
        return with_packs<8>(p.type, p.channels, {p.planes, p.windows, p.indices}, [&](auto zero, auto n) {
            const Pooling own = pooling(y.windows, x.windows, n);
            return launch(call, pool_windows<decltype(zero), decltype(n)::value>, one_thread_each(own.packs.count),
                          own);
        });
    const THStatus status = with_packs<4>(p.type, p.channels, {p.planes, p.windows, p.indices}, [&](auto zero, auto n) {
        Pooling own = pooling(y.length, x.length, n);
        if (!p.averages)
            TH_TRY(thc_open_fault_sink(call, &own.sink));
        return launch(call, share_windows<decltype(zero), decltype(n)::value>, one_thread_each(own.packs.count), own);
    });
    return status == TH_OK && !p.averages && thc_is_synchronous() ? thc_wait(call) : status;
}

THStatus convolve(th_call *call, const th_convolve *problem)
{
    const th_convolve &c = *problem;
    const bool back = c.wanted == TH_IMAGES;
    const Sliding<int> s(back ? th_reversed(&c.sliding) : c.sliding);
    char *in = back ? c.features : c.images, *out = back ? c.images : c.features;
    const bool turned = c.groups * th_width(c.type) < 64 && s.axis[1].windows >= RUN;
    const Axis &y = s.axis[turned ? 2 : 1], &x = s.axis[turned ? 1 : 2];
    const auto steps = [&](int row) {
        const int pixel = int(c.groups);
        return turned ? Depthwise::Steps{pixel, row * pixel} : Depthwise::Steps{row * pixel, pixel};
    };
    const int64_t along = th_ceil_div(x.windows, RUN);
    const Planes<int> runs(c.batch, 1, turned ? along : y.windows, turned ? y.windows : along);
    const auto body = [&](auto zero, auto n) {
        using T = decltype(zero);
        const int packs = int(c.groups / n), width = min(packs, 16), height = WINDOW_THREADS / width;
        /* With many blocks, each uses its weights for several turns. */
        const int64_t across = th_ceil_div(packs, width),
                      waves = runs.count / height * across / (8 * multiprocessors(call));
        const int share = height * int(th_max(1, th_min(waves, 8)));
        const T *filters = reinterpret_cast<const T *>(c.filters) + (back ? s.taps - 1 : 0);
        const Depthwise p = {y,
                             x,
                             turned,
                             steps(s.axis[2].length),
                             steps(s.axis[2].windows),
                             runs,
                             packs,
                             share,
                             height,
                             width,
                             s.taps,
                             back ? -1 : 1,
                             in,
                             filters,
                             c.bias,
                             c.addend,
                             out,
                             c.rectifies};
        const dim3 blocks(th_ceil_div(runs.count, share), across);
        return launch(call, filter_for<T, decltype(n)::value>(y, x),
                      {blocks, WINDOW_THREADS, (s.taps + 1) * width * n * sizeof(float)}, p);
    };
    const bool fills = c.batch * c.groups * s.windows >= multiprocessors(call) * 16 * WINDOW_THREADS;
    return (fills ? with_packs<4, decltype(body)> : with_packs<1, decltype(body)>)(c.type, c.groups,
                                                                                   {in, out, c.addend}, body);
}

bool suits(th_type type, int64_t planes, const th_sliding &s)
{
    return (type == TH_Float || th_is_narrow(type)) && th_is_flat(&s) && fits_int(planes, s);
}

} // namespace
} // namespace thc::interleaved

THStatus thc::pool_interleaved(th_call *call, const th_pool &p)
{
    const bool is_dilated = p.sliding.axis[1].dilation > 1 || p.sliding.axis[2].dilation > 1;
    if (!interleaved::suits(p.type, p.plane_count, p.sliding) || (p.backward && is_dilated))
        return TH_UNAVAILABLE;
    return th_pool_as(call, &p, true, true, interleaved::pool);
}

THStatus thc::convolve_interleaved(th_call *call, const th_convolve &p)
{
    constexpr int64_t MOST_TAPS = 127;
    if (p.channels > 1 || p.filter_count > 1 || p.groups > UINT16_MAX || p.sliding.taps > MOST_TAPS ||
        p.wanted == TH_FILTERS || (p.wanted == TH_IMAGES && !th_has_unit_strides(&p.sliding)) ||
        !interleaved::suits(p.type, p.batch * p.groups, p.sliding))
        return TH_UNAVAILABLE;
    return th_convolve_as(call, &p, {true, false, true}, TH_ENDS_ALL, interleaved::convolve);
}
