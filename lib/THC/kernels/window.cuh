/* Kernels that slide any windows over dense planes. An Op says what becomes of the elements:
 *
 *     plane enter(plane)                   prepares for a plane of the result, and names the plane to read
 *     Sum start()
 *     void visit(Sum &, element)           the window has this element; the first such call matters
 *     void add(Sum &, value, tap, element) in row-major order
 *     number finish(Sum, sliding, place)
 *
 * and on the way back, from the windows to an element that they cover:
 *
 *     void enter(plane, sliding)           prepares for a plane of elements
 *     number share(sliding, element, tap, window, window_at)
 *     offset leave(plane, sliding)         where the plane lies in the result */
#pragma once

#include <numeric>

#include "THC/kernels/common.cuh"
#include "core/ops/window.h"

namespace thc
{

constexpr int WINDOW_THREADS = 128;

inline Grid one_thread_each(int64_t count)
{
    return {unsigned(th_ceil_div(count, WINDOW_THREADS)), WINDOW_THREADS};
}

/* Division of an Index that is not negative. */
template <typename Index>
struct Divisor {
    Index by;
    Divider divider;

    Divisor() = default;
    Divisor(int64_t divisor) : by(Index(divisor)), divider(th_min(divisor, INT32_MAX)) {}

    __device__ Index quotient(Index n) const
    {
        return sizeof(Index) == sizeof(int) ? Index(divider.quotient(n)) : n / by;
    }
    /* Divides n, and returns the remainder. */
    __device__ Index split(Index &n) const
    {
        const Index whole = n;
        n = quotient(n);
        return whole - n * by;
    }
};

/* An element of a dense array of planes. */
template <typename Index>
struct Place {
    Index index, plane, at[TH_AXES];
};

template <typename Index>
struct Planes {
    Index count;
    Divisor<Index> size[TH_AXES];

    Planes(int64_t planes, int64_t z, int64_t y, int64_t x) : count(Index(planes * z * y * x)), size{z, y, x} {}
    Planes(int64_t planes, const th_sliding &s, int64_t th_window_axis::*extent)
        : Planes(planes, s.axis[0].*extent, s.axis[1].*extent, s.axis[2].*extent)
    {
    }

    __device__ Place<Index> locate(Index index) const
    {
        Place<Index> place = {index, index, {}};
#pragma unroll
        for (int d = TH_AXES - 1; d >= 0; d--)
            place.at[d] = size[d].split(place.plane);
        return place;
    }
    __device__ Place<Index> locate_thread() const
    {
        return locate(Index(blockIdx.x) * WINDOW_THREADS + threadIdx.x);
    }
};

template <typename Index>
__device__ bool is_below(Index value, Index limit)
{
    return std::make_unsigned_t<Index>(value) < std::make_unsigned_t<Index>(limit);
}

/* A th_sliding in the width of Index. */
template <typename Index>
struct Sliding {
    struct Axis {
        Index length, windows, taps, stride, padding, dilation;

        __device__ Index at(Index window, Index tap) const { return window * stride - padding + tap * dilation; }
    } axis[TH_AXES];
    Index length, windows, taps;

    Sliding(const th_sliding &s) : length(Index(s.length)), windows(Index(s.windows)), taps(Index(s.taps))
    {
        for (int d = 0; d < TH_AXES; d++) {
            const th_window_axis &a = s.axis[d];
            axis[d] = {Index(a.length), Index(a.windows), Index(a.taps),
                       Index(a.stride), Index(a.padding), Index(a.dilation)};
        }
    }

    /* The element under a tap of a window, or -1 for padding. */
    __device__ Index element(const Index (&window)[TH_AXES], const Index (&tap)[TH_AXES]) const
    {
        Index index = 0;
        bool inside = true;
#pragma unroll
        for (int d = 0; d < TH_AXES; d++) {
            const Index at = axis[d].at(window[d], tap[d]);
            inside &= is_below(at, axis[d].length);
            index = index * axis[d].length + at;
        }
        return inside ? index : -1;
    }
};

/* Whether an int holds every index of so many planes, and of one with room for any window around it. */
inline bool fits_int(int64_t planes, const th_sliding &s)
{
    constexpr double LIMIT = INT32_MAX / 2;
    double padded = 1;
    for (const th_window_axis &axis : s.axis)
        padded *= double(axis.length + llabs(axis.padding) + llabs(axis.taps * axis.dilation) + axis.stride);
    return padded < LIMIT && double(planes) * double(th_max(th_max(s.length, s.windows), s.taps)) < LIMIT;
}

/* Calls `body` with a zero of the narrower index type that will do. */
template <typename Body>
THStatus with_index(int64_t planes, const th_sliding &s, Body body)
{
    return fits_int(planes, s) ? body(int()) : body(int64_t());
}

/* A thread for each window. */
template <typename T, typename Op, typename Index>
__global__ void reduce_windows(T *out, const T *in, Op op, Sliding<Index> s, Planes<Index> windows)
{
    await_turn();
    const Place<Index> place = windows.locate_thread();
    if (place.index >= windows.count)
        return;
    const auto &Z = s.axis[0], &Y = s.axis[1], &X = s.axis[2];
    in += op.enter(place.plane) * s.length;
    auto sum = op.template start<Index>();
#pragma unroll 1
    for (Index i = 0; i < Z.taps; i++) {
        const Index z = Z.at(place.at[0], i);
#pragma unroll 1
        for (Index j = 0; j < Y.taps && is_below(z, Z.length); j++) {
            const Index y = Y.at(place.at[1], j), row = (z * Y.length + y) * X.length;
            /* Several loads are in flight at once. */
            constexpr int BATCH = sizeof(Index) == sizeof(int) ? 4 : 1;
#pragma unroll 1
            for (Index first = 0; first < X.taps && is_below(y, Y.length); first += BATCH) {
                const auto x = [&](int k) { return X.at(place.at[2], first + k); };
                const auto inside = [&](int k) { return (first + k < X.taps) & is_below(x(k), X.length); };
                T values[BATCH];
#pragma unroll
                for (int k = 0; k < BATCH; k++)
                    values[k] = inside(k) ? in[row + x(k)] : T(0);
#pragma unroll
                for (int k = 0; k < BATCH; k++) {
                    if (inside(k)) {
                        op.visit(sum, row + x(k));
                        op.add(sum, values[k], (i * Y.taps + j) * X.taps + first + k, row + x(k));
                    }
                }
            }
        }
    }
    out[place.index] = T(op.finish(sum, s, place));
}

template <typename T, typename Op>
THStatus slide(th_call *call, T *out, const T *in, const Op &op, int64_t planes, const th_sliding &s)
{
    return with_index(planes, s, [&](auto zero) {
        using Index = decltype(zero);
        const Planes<Index> windows(planes, s, &th_window_axis::windows);
        return launch(call, reduce_windows<T, Op, Index>, one_thread_each(windows.count), out, in, op, s, windows);
    });
}

/* Along one axis, the taps that fall on an element come in even steps, and so do their windows. */
template <typename Index>
struct Covers {
    struct Cover {
        Index tap, window;
    };
    Divisor<Index> stride;
    Index tap_step, window_step;

    Covers(const th_window_axis &axis) : stride(axis.stride)
    {
        const int64_t common = std::gcd(axis.stride, axis.dilation);
        tap_step = Index(axis.stride / common);
        window_step = Index(axis.dilation / common);
    }

    __device__ Cover first(const typename Sliding<Index>::Axis &axis, Index element) const
    {
        Cover cover = {0, element + axis.padding};
        if (axis.dilation == 1 && cover.window >= 0) {
            cover.tap = stride.split(cover.window);
            const Index missing = max(cover.window - axis.windows + 1, Index(0));
            return {cover.tap + missing * tap_step, cover.window - missing};
        }
#pragma unroll 1
        for (Index start = cover.window; cover.tap < axis.taps; cover.tap++) {
            cover.window = start - cover.tap * axis.dilation;
            if (cover.window >= 0 && stride.split(cover.window) == 0)
                break;
        }
        return cover;
    }
    __device__ bool continues(const typename Sliding<Index>::Axis &axis, Cover cover) const
    {
        return (cover.tap < axis.taps) & (cover.window >= 0);
    }
    __device__ Cover next(Cover cover) const
    {
        return {cover.tap + tap_step, cover.window - window_step};
    }
};

/* Finding an element's windows costs more than adding their shares, so a thread does that once for this many planes. */
constexpr int SHARING_PLANES = 4;

/* Each element adds up the shares of the windows that cover it, so no atomics are needed. */
template <typename T, typename Op, typename Index>
__global__ void gather_shares(T *out, Op op, Sliding<Index> s, Index planes, Planes<Index> elements,
                              Covers<Index> layers, Covers<Index> rows, Covers<Index> columns)
{
    await_turn();
    const Place<Index> place = elements.locate_thread();
    if (place.index >= elements.count)
        return;
    const auto &Z = s.axis[0], &Y = s.axis[1], &X = s.axis[2];
    const Index element = place.index - place.plane * s.length, first_plane = place.plane * SHARING_PLANES;
    Op ops[SHARING_PLANES];
#pragma unroll
    for (int k = 0; k < SHARING_PLANES; k++)
        (ops[k] = op).enter(min(first_plane + k, planes - 1), s);
    const auto first_row = rows.first(Y, place.at[1]), first_column = columns.first(X, place.at[2]);
    number_t<T> sums[SHARING_PLANES] = {};
#pragma unroll 1
    for (auto z = layers.first(Z, place.at[0]); layers.continues(Z, z); z = layers.next(z)) {
#pragma unroll 1
        for (auto y = first_row; rows.continues(Y, y) && z.window < Z.windows; y = rows.next(y)) {
#pragma unroll 1
            for (auto x = first_column; columns.continues(X, x) && y.window < Y.windows; x = columns.next(x)) {
                if (x.window >= X.windows)
                    continue;
                const Index tap = (z.tap * Y.taps + y.tap) * X.taps + x.tap;
                const Index window = (z.window * Y.windows + y.window) * X.windows + x.window;
#pragma unroll
                for (int k = 0; k < SHARING_PLANES; k++)
                    sums[k] += ops[k].share(s, element, tap, window, {z.window, y.window, x.window});
            }
        }
    }
#pragma unroll
    for (int k = 0; k < SHARING_PLANES; k++)
        if (first_plane + k < planes)
            out[ops[k].leave(first_plane + k, s) + element] = T(sums[k]);
}

template <typename T, typename Op>
THStatus slide_back(th_call *call, T *out, const Op &op, int64_t planes, const th_sliding &s)
{
    return with_index(planes, s, [&](auto zero) {
        using Index = decltype(zero);
        const Planes<Index> elements(th_ceil_div(planes, SHARING_PLANES), s, &th_window_axis::length);
        return launch(call, gather_shares<T, Op, Index>, one_thread_each(elements.count), out, op, s, Index(planes),
                      elements, s.axis[0], s.axis[1], s.axis[2]);
    });
}

} // namespace thc
