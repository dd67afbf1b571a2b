/* Convolution in groups of one channel, which is bound by memory and has no use for matrix products. */
#include "THC/kernels/convolve_planes.cuh"
#include "THC/kernels/window_tiles.cuh"
#include "core/ops/map.h"
#include "core/ops/reduce.h"

namespace thc::planewise
{

#define TILED_WINDOWS Square<3, 1>, Square<3, 2>, Square<5, 1>, Square<7, 1>

/* Planes are numbered within 31 bits. */
template <typename T>
struct Filter {
    using Number = number_t<T>;
    const T *weights, *bias;
    int taps, direction;
    Divisor<int> per_group, filters;

    __device__ Number padding() const { return 0; }
    template <typename Index>
    __device__ Index enter(Index plane)
    {
        int image = int(plane);
        const int filter = filters.split(image);
        weights += filter * taps;
        bias = bias ? bias + filter : nullptr;
        return per_group.quotient(int(plane));
    }
    template <typename Index>
    __device__ Number start() const
    {
        return bias ? Number(*bias) : 0;
    }
    __device__ void visit(Number, int64_t) const {}
    __device__ void add(Number &sum, Number value, int tap, int64_t) const
    {
        sum += value * Number(weights[tap * direction]);
    }
    template <typename Index>
    __device__ Number finish(Number sum, const Sliding<Index> &, const Place<Index> &) const
    {
        return sum;
    }
};

template <typename T>
struct Image {
    using Number = number_t<T>;
    const T *weights, *features;
    int per_group;
    Divisor<int> groups;

    template <typename Index>
    __device__ void enter(Index plane, const Sliding<Index> &s)
    {
        int image = int(plane);
        weights += groups.split(image) * per_group * s.taps;
        features += int64_t(plane) * per_group * s.windows;
    }
    template <typename Index>
    __device__ Number share(const Sliding<Index> &s, Index, Index tap, Index window, const Index (&)[TH_AXES]) const
    {
        Number sum = Number(weights[tap]) * Number(features[window]);
#pragma unroll 1
        for (int k = 1; k < per_group; k++)
            sum += Number(weights[k * s.taps + tap]) * Number(features[int64_t(k) * s.windows + window]);
        return sum;
    }
    template <typename Index>
    __device__ Index leave(Index plane, const Sliding<Index> &s) const
    {
        return plane * s.length;
    }
};

/* For the filters' gradient. Each warp leaves a partial sum of a weight, in an array of weights x warps. */
template <typename T>
struct Sums {
    number_t<T> *partial;
    const T *images, *features;
    int groups, per_group;

    __device__ int image_plane(int image, int filter) const { return image * groups + filter / per_group; }
    __device__ int feature_plane(int image, int filter) const { return image * groups * per_group + filter; }
    static __device__ int thread() { return blockIdx.y * WINDOW_THREADS + threadIdx.x; }
    static __device__ int threads() { return gridDim.y * WINDOW_THREADS; }
    __device__ void store(int weight, number_t<T> sum) const
    {
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            sum += __shfl_down_sync(ALL_LANES, sum, distance);
        if (threadIdx.x % WARP == 0)
            partial[(int64_t(weight) * threads() + thread()) / WARP] = sum;
    }
};

/* A row of blocks for each weight. */
template <typename T, typename Index>
__global__ void sum_weight(Sums<T> p, Sliding<Index> s, Planes<Index> weights, Planes<Index> windows)
{
    await_turn();
    const Place<Index> weight = weights.locate(blockIdx.x);
    number_t<T> sum = 0;
#pragma unroll 2
    for (Index i = p.thread(); i < windows.count; i += p.threads()) {
        const Place<Index> window = windows.locate(i);
        const Index element = s.element(window.at, weight.at);
        const T value = element >= 0 ? p.images[p.image_plane(window.plane, weight.plane) * s.length + element] : T(0);
        sum += number_t<T>(value) *
               number_t<T>(p.features[(p.feature_plane(window.plane, weight.plane) - window.plane) * s.windows + i]);
    }
    p.store(blockIdx.x, sum);
}

/* A row of blocks for each filter. */
template <typename T, typename Tile>
__global__ void THC_LAUNCH_BOUNDS(WINDOW_THREADS, Tile::BLOCKS) sum_filter(Sums<T> p, Sliding<int> s, Planes<int> tiles)
{
    await_turn();
    float sums[Tile::TAPS] = {};
#pragma unroll 1
    for (int i = p.thread(); i < tiles.count; i += p.threads()) {
        Place<int> tile = tiles.locate(i);
        const T *image = p.images + p.image_plane(tile.plane, blockIdx.x) * s.length;
        tile.plane = p.feature_plane(tile.plane, blockIdx.x);
        Pack<T, Tile::COLUMNS> features[Tile::ROWS] = {};
        const int rows = s.axis[1].windows - Tile::window(s, tile, 0, 0).at[1];
#pragma unroll
        for (int row = 0; row < Tile::ROWS; row++)
            if (row < rows)
                features[row] =
                    *reinterpret_cast<const Pack<T, Tile::COLUMNS> *>(p.features + Tile::window(s, tile, row, 0).index);
        Tile::for_each_tap(image, s, tile, T(0), [&](int row, int column, float value, int tap, int) {
            if (row < rows)
                sums[tap] += value * float(features[row].at[column]);
        });
    }
#pragma unroll
    for (int tap = 0; tap < Tile::TAPS; tap++)
        p.store(blockIdx.x * Tile::TAPS + tap, sums[tap]);
}

template <typename T>
THStatus compute_filters(th_call *call, const th_convolve &p)
{
    constexpr int64_t BLOCKS_PER_MULTIPROCESSOR = 32, WINDOWS_PER_BLOCK = 32 * WINDOW_THREADS;
    const th_sliding &s = p.sliding;
    const int64_t filters = p.groups * p.filter_count, planes = p.batch * filters;
    const unsigned parts = unsigned(th_min(th_ceil_div(BLOCKS_PER_MULTIPROCESSOR * multiprocessors(call), filters),
                                           th_ceil_div(p.batch * s.windows, WINDOWS_PER_BLOCK)));
    const th_shape weights = {2, {filters * s.taps, 1}}, warps = {2, {filters * s.taps, parts * WINDOW_THREADS / WARP}};
    th_view partial;
    TH_TRY(th_scratch_view(call, &partial, p.type == TH_Double ? TH_Double : TH_Float, &warps));
    const Sums<T> sums = {reinterpret_cast<number_t<T> *>(partial.data), reinterpret_cast<T *>(p.images),
                          reinterpret_cast<T *>(p.features), int(p.groups), int(p.filter_count)};

    const auto by_filter = [&](auto tile) {
        return launch(call, sum_filter<T, decltype(tile)>, {dim3(filters, parts), WINDOW_THREADS}, sums, s,
                      tile.all(p.batch, s));
    };
    const auto by_weight = [&] {
        return with_index(planes, s, [&](auto zero) {
            return launch(call, sum_weight<T, decltype(zero)>, {dim3(filters * s.taps, parts), WINDOW_THREADS}, sums, s,
                          {filters, s, &th_window_axis::taps}, {p.batch, s, &th_window_axis::windows});
        });
    };
    const THStatus status = with_tile<TILED_WINDOWS>(planes, s, sums.images, sums.features, by_filter, by_weight);
    TH_TRY(status);
    const th_view result = th_dense_view(p.filters, p.type, call->device, &weights);
    return th_reduce_views(call, {TH_SUM, 0, 0, 0}, &result, nullptr, &partial);
}

/* Whether each plane has one weight and nothing else, so that its features are some of its elements, scaled. */
bool only_scales(const th_convolve &p)
{
    const th_window_axis *a = p.sliding.axis;
    return p.wanted == TH_FEATURES && p.sliding.taps == 1 && p.filter_count == 1 && !p.bias && a[0].padding == 0 &&
           a[1].padding == 0 && a[2].padding == 0;
}

THStatus scale(th_call *call, const th_convolve &p)
{
    const th_window_axis *a = p.sliding.axis;
    const th_shape shape = {5, {p.batch, p.groups, a[0].windows, a[1].windows, a[2].windows}};
    const int64_t row = a[2].length, layer = a[1].length * row, plane = p.sliding.length;
    const th_view features = th_dense_view(p.features, p.type, call->device, &shape);
    const th_view images = {p.images,
                            p.type,
                            call->device,
                            shape,
                            {p.groups * plane, plane, a[0].stride * layer, a[1].stride * row, a[2].stride}};
    const th_view weights = {p.filters, p.type, call->device, shape, {0, 1}};
    return th_map_views(call, {TH_OP_cmul, {}, {}}, &features, &images, &weights, nullptr);
}

template <typename T>
THStatus compute(th_call *call, const th_convolve &p)
{
    T *images = reinterpret_cast<T *>(p.images), *features = reinterpret_cast<T *>(p.features);
    const T *weights = reinterpret_cast<T *>(p.filters), *bias = reinterpret_cast<T *>(p.bias);
    const th_sliding &s = p.sliding;
    const int64_t filters = p.groups * p.filter_count;
    const int taps = int(s.taps);
    if (only_scales(p))
        return scale(call, p);
    if (p.wanted == TH_FILTERS)
        return compute_filters<T>(call, p);
    if (p.wanted == TH_FEATURES)
        return slide_tiles<TILED_WINDOWS, Square<5, 2>>(
            call, features, images, Filter<T>{weights, bias, taps, 1, p.filter_count, filters}, p.batch * filters, s);
    if (p.filter_count == 1 && th_has_unit_strides(&s))
        return slide_tiles<TILED_WINDOWS>(call, images, features,
                                          Filter<T>{weights + taps - 1, nullptr, taps, -1, 1, filters},
                                          p.batch * filters, th_reversed(&s));
    return slide_back(call, images, Image<T>{weights, features, int(p.filter_count), p.groups}, p.batch * p.groups, s);
}

} // namespace thc::planewise

THStatus thc::convolve_planewise(th_call *call, const th_convolve &p)
{
    constexpr int64_t FEW_FILTERS = 4;
    const int64_t filters = p.groups * p.filter_count;
    if (p.channels > 1 || (p.groups == 1 && filters > FEW_FILTERS) ||
        filters * th_max(p.batch, p.sliding.taps) > INT32_MAX)
        return TH_UNAVAILABLE;
    return th_convolve_as(call, &p, {}, TH_ADDS_BIAS, [](th_call *call, const th_convolve *planar) {
        return with_floating_type(planar->type,
                                  [&](auto zero) { return planewise::compute<decltype(zero)>(call, *planar); });
    });
}
