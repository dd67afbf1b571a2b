/* Kernels that slide windows over dense planes. An Op says what becomes of each element:
 *
 *     Op::Sum start(plane)                       the plane is that of the result
 *     const T *source(plane)
 *     void add(Sum &, value, tap, element)       the taps come last first
 *     void store(Sum, place)
 *     number padding()                           what an element outside the plane is equal to, unless
 * Op::SKIPS_PADDING
 *
 * and for the way back, from windows to the elements that they cover:
 *
 *     number share(place, tap, window, window_at)
 *     void store(number, place) */
#pragma once

#include "THC/kernels/common.cuh"
#include "core/window.h"

namespace thc
{

constexpr int WINDOW_THREADS = 256;

inline Grid one_thread_each(int64_t count)
{
    return {unsigned(th_ceil_div(count, WINDOW_THREADS)), WINDOW_THREADS};
}

/* Division of any number that is not negative. */
struct WideDivider {
    int64_t divisor;
    Divider narrow;

    WideDivider(int64_t by) : divisor(by), narrow(th_min(by, INT32_MAX)) {}

    static __device__ __noinline__ int64_t divide(int64_t n, int64_t by) { return n / by; }
    __device__ int64_t quotient(int64_t n) const
    {
        return (n | divisor) <= INT32_MAX ? narrow.quotient(uint32_t(n)) : divide(n, divisor);
    }
    /* Divides n, and returns the remainder. */
    __device__ int64_t split(int64_t &n) const
    {
        const int64_t whole = n;
        n = quotient(n);
        return whole - n * divisor;
    }
};

/* An element of a dense array of planes. */
struct Place {
    int64_t index, plane, at[TH_AXES];
};

struct Planes {
    int64_t count;
    WideDivider size[TH_AXES];

    Planes(int64_t planes, int64_t z, int64_t y, int64_t x) : count(planes * z * y * x), size{z, y, x} {}

    __device__ Place locate(int64_t index) const
    {
        Place place = {index, index, {}};
#pragma unroll
        for (int d = TH_AXES - 1; d >= 0; d--)
            place.at[d] = size[d].split(place.plane);
        return place;
    }
    __device__ bool locate_thread(Place &place) const
    {
        place = locate(int64_t(blockIdx.x) * WINDOW_THREADS + threadIdx.x);
        return place.index < count;
    }
};

inline Planes window_planes(int64_t planes, const th_sliding &s)
{
    return {planes, s.axis[0].windows, s.axis[1].windows, s.axis[2].windows};
}

__device__ inline int64_t coordinate(const th_axis &axis, int64_t window, int64_t tap)
{
    return window * axis.stride - axis.padding + tap * axis.dilation;
}

__device__ inline bool is_below(int64_t value, int64_t limit)
{
    return uint64_t(value) < uint64_t(limit);
}

/* Any windows, with a thread for each. */
template <typename Op>
__global__ void reduce_windows(Op op, const __grid_constant__ th_sliding s, Planes planes)
{
    Place place;
    if (!planes.locate_thread(place))
        return;
    const th_axis &Z = s.axis[0], &Y = s.axis[1], &X = s.axis[2];
    const auto *in = op.source(place.plane);
    auto sum = op.start(place.plane);
#pragma unroll 1
    for (int i = int(Z.taps) - 1; i >= 0; i--) {
        const int64_t z = coordinate(Z, place.at[0], i);
#pragma unroll 1
        for (int j = int(Y.taps) - 1; j >= 0 && is_below(z, Z.length); j--) {
            const int64_t y = coordinate(Y, place.at[1], j), row = (z * Y.length + y) * X.length;
            if (!is_below(y, Y.length))
                continue;
#pragma unroll 2
            for (int k = int(X.taps) - 1; k >= 0; k--) {
                const int64_t x = coordinate(X, place.at[2], k);
                if (is_below(x, X.length))
                    op.add(sum, in[row + x], (i * Y.taps + j) * X.taps + k, row + x);
            }
        }
    }
    op.store(sum, place);
}

/* A layout that reduce_strips takes: all in 32 bits. */
struct Strips {
    uint32_t count;
    Divider columns, strips, layers;
    int rows, depth, height, width, depth_taps, depth_stride, depth_dilation, padding[TH_AXES];
};

template <int STRIDE>
constexpr int STRIP_ROWS = 8 / STRIDE;

/* Square windows without gaps. A thread has several, one below the other, and loads all their elements at once. */
template <typename Op, int SIZE, int STRIDE>
__global__ void __launch_bounds__(WINDOW_THREADS) reduce_strips(Op op, Strips s)
{
    constexpr int ROWS = STRIP_ROWS<STRIDE>, SPAN = (ROWS - 1) * STRIDE + SIZE;
    const uint32_t index = blockIdx.x * WINDOW_THREADS + threadIdx.x;
    if (index >= s.count)
        return;
    const uint32_t strip = s.columns.quotient(index), layer = s.strips.quotient(strip),
                   plane = s.layers.quotient(layer);
    const int column = index - strip * s.columns.divisor, first_row = (strip - layer * s.strips.divisor) * ROWS;
    const int own_layer = layer - plane * s.layers.divisor;
    const int left = column * STRIDE - s.padding[2], top = first_row * STRIDE - s.padding[1];
    const auto inside = [&](int y, int x) {
        return unsigned(top + y) < unsigned(s.height) && unsigned(left + x) < unsigned(s.width);
    };

    const auto *in = op.source(plane);
    typename Op::Sum sums[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        sums[r] = op.start(plane);
#pragma unroll 1
    for (int i = s.depth_taps - 1; i >= 0; i--) {
        const int z = own_layer * s.depth_stride - s.padding[0] + i * s.depth_dilation;
        if (unsigned(z) >= unsigned(s.depth))
            continue;
        const int corner = (z * s.height + top) * s.width + left;
        decltype(op.padding()) values[SPAN][SIZE];
#pragma unroll
        for (int y = 0; y < SPAN; y++) {
            const auto *row = in + (corner + y * s.width);
#pragma unroll
            for (int x = 0; x < SIZE; x++)
                values[y][x] = inside(y, x) ? decltype(op.padding())(__ldg(row + x)) : op.padding();
        }
#pragma unroll
        for (int tap = SIZE * SIZE - 1; tap >= 0; tap--) {
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                const int y = r * STRIDE + tap / SIZE, x = tap % SIZE;
                if (!Op::SKIPS_PADDING || inside(y, x))
                    op.add(sums[r], values[y][x], int64_t(i) * SIZE * SIZE + tap, corner + y * s.width + x);
            }
        }
    }
    const int64_t first = (int64_t(layer) * s.rows + first_row) * s.columns.divisor + column;
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        if (first_row + r < s.rows)
            op.store(sums[r], {first + r * s.columns.divisor, plane, {own_layer, first_row + r, column}});
}

template <int SIZE, int STRIDE>
bool suits_strips(int64_t planes, const th_sliding &s)
{
    constexpr int64_t LIMIT = INT32_MAX / 4;
    const th_axis &Z = s.axis[0], &Y = s.axis[1], &X = s.axis[2];
    for (const th_axis *axis : {&Y, &X})
        if (axis->taps != SIZE || axis->stride != STRIDE || axis->dilation != 1 || llabs(axis->padding) > SIZE)
            return false;
    return s.length + 32 * X.length <= LIMIT && llabs(th_window_span(&Z)) + llabs(Z.padding) + Z.stride <= LIMIT &&
           planes * s.windows <= INT32_MAX;
}

template <int SIZE, int STRIDE, typename Op>
THStatus launch_strips(th_call *call, const Op &op, int64_t planes, const th_sliding &s)
{
    const th_axis &Z = s.axis[0], &Y = s.axis[1], &X = s.axis[2];
    const int64_t strips = th_ceil_div(Y.windows, STRIP_ROWS<STRIDE>), count = planes * Z.windows * strips * X.windows;
    const Strips layout = {uint32_t(count),    Divider(X.windows), Divider(strips),
                           Divider(Z.windows), int(Y.windows),     int(Z.length),
                           int(Y.length),      int(X.length),      int(Z.taps),
                           int(Z.stride),      int(Z.dilation),    {int(Z.padding), int(Y.padding), int(X.padding)}};
    return launch(call, reduce_strips<Op, SIZE, STRIDE>, one_thread_each(count), op, layout);
}

/* The windows that networks use most have kernels of their own, for the types that they use. */
template <typename Op>
THStatus slide(th_call *call, const Op &op, int64_t planes, const th_sliding &s)
{
    if constexpr (std::is_same_v<decltype(op.padding()), float>) {
        if (suits_strips<2, 2>(planes, s))
            return launch_strips<2, 2>(call, op, planes, s);
        if (suits_strips<3, 2>(planes, s))
            return launch_strips<3, 2>(call, op, planes, s);
        if (suits_strips<3, 1>(planes, s))
            return launch_strips<3, 1>(call, op, planes, s);
    }
    const Planes windows = window_planes(planes, s);
    return launch(call, reduce_windows<Op>, one_thread_each(windows.count), op, s, windows);
}

struct Strides {
    WideDivider of[TH_AXES];
};

/* A thread for each element adds up the shares of the windows that cover it, so no atomics are needed. */
template <typename Op>
__global__ void gather_shares(Op op, const __grid_constant__ th_sliding s, Planes planes, Strides strides)
{
    Place place;
    if (!planes.locate_thread(place))
        return;
    int64_t at[TH_AXES];
    const auto finds_window = [&](int d, int tap) {
        at[d] = place.at[d] + s.axis[d].padding - tap * s.axis[d].dilation;
        return at[d] >= 0 && strides.of[d].split(at[d]) == 0 && at[d] < s.axis[d].windows;
    };
    const th_axis &Z = s.axis[0], &Y = s.axis[1], &X = s.axis[2];
    decltype(op.share(place, 0, 0, at)) sum = 0;
#pragma unroll 1
    for (int i = 0; i < int(Z.taps); i++) {
        if (!finds_window(0, i))
            continue;
#pragma unroll 1
        for (int j = 0; j < int(Y.taps); j++) {
            if (!finds_window(1, j))
                continue;
#pragma unroll 1
            for (int k = 0; k < int(X.taps); k++)
                if (finds_window(2, k))
                    sum += op.share(place, (i * Y.taps + j) * X.taps + k,
                                    (at[0] * Y.windows + at[1]) * X.windows + at[2], at);
        }
    }
    op.store(sum, place);
}

template <typename Op>
THStatus slide_back(th_call *call, const Op &op, int64_t planes, const th_sliding &s)
{
    const Planes elements(planes, s.axis[0].length, s.axis[1].length, s.axis[2].length);
    const Strides strides = {{s.axis[0].stride, s.axis[1].stride, s.axis[2].stride}};
    return launch(call, gather_shares<Op>, one_thread_each(elements.count), op, s, elements, strides);
}

} // namespace thc
