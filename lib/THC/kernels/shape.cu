/* Sequences, bands and cross products. */
#include <algorithm>

#include "THC/kernels/common.cuh"
#include "core/ops/arrange.h"
#include "core/ops/cross.h"
#include "core/ops/factory.h"

namespace thc
{
namespace
{

constexpr int SHAPE_THREADS = 256;

Grid threads_for(int64_t count)
{
    return {unsigned(th_ceil_div(count, SHAPE_THREADS)), SHAPE_THREADS};
}

__device__ int64_t thread_index()
{
    return int64_t(blockIdx.x) * SHAPE_THREADS + threadIdx.x;
}

struct Sequence {
    th_scalar first, step;
    double last;
    int64_t count, turn;
    bool exponential;

    template <typename T>
    __device__ T at(int64_t i) const
    {
        if constexpr (is_floating<T>) {
            /* The product is rounded on its own, as on the CPU. */
            const double value = (i < turn ? first.f : last) + __dmul_rn(double(i < turn ? i : i - count + 1), step.f);
            return T(number_t<T>(exponential ? exp10(value) : value));
        } else {
            return T(uint64_t(first.i) + uint64_t(i) * uint64_t(step.i));
        }
    }
};

/* Each thread fills one aligned pack, of which the first and the last may stick out. */
template <typename T>
__global__ void fill_sequence(T *out, int skipped, Sequence sequence)
{
    await_turn();
    constexpr int N = Pack<T>::size;
    const int64_t first = thread_index() * N - skipped;
    if (first >= 0 && first + N <= sequence.count) {
        Pack<T> values;
#pragma unroll
        for (int k = 0; k < N; k++)
            values.at[k] = sequence.at<T>(first + k);
        *reinterpret_cast<Pack<T> *>(out + first) = values;
        return;
    }
#pragma unroll 1
    for (int64_t i = th_max(first, 0); i < th_min(first + N, sequence.count); i++)
        out[i] = sequence.at<T>(i);
}

struct Band {
    int64_t count, columns, lowest, highest;
    int64_t out_stride[2], in_stride[2];
    Divider by_columns;

    __device__ int64_t row_of(int64_t i) const { return count <= INT32_MAX ? by_columns.quotient(i) : i / columns; }
    __device__ bool keeps(int64_t diagonal) const { return diagonal >= lowest && diagonal <= highest; }
};

constexpr int BAND_ELEMENTS_PER_THREAD = 4;

template <typename T>
__global__ void keep_band(T *out, const T *in, Band band)
{
    await_turn();
    T values[BAND_ELEMENTS_PER_THREAD];
    int64_t places[BAND_ELEMENTS_PER_THREAD];
#pragma unroll
    for (int k = 0; k < BAND_ELEMENTS_PER_THREAD; k++) {
        const int64_t i = (int64_t(blockIdx.x) * BAND_ELEMENTS_PER_THREAD + k) * SHAPE_THREADS + threadIdx.x;
        const int64_t row = band.row_of(th_min(i, band.count - 1)), column = i - row * band.columns;
        const bool kept = band.keeps(column - row), written = i < band.count && !(kept && in == out);
        values[k] = written && kept ? in[row * band.in_stride[0] + column * band.in_stride[1]] : T(0);
        places[k] = written ? row * band.out_stride[0] + column * band.out_stride[1] : -1;
    }
#pragma unroll
    for (int k = 0; k < BAND_ELEMENTS_PER_THREAD; k++)
        if (places[k] >= 0)
            out[places[k]] = values[k];
}

/* For dense, aligned matrices. Only the packs that an edge of the band or of a row crosses go element by element. */
template <typename T>
__global__ void keep_band_in_packs(T *out, const T *in, Band band)
{
    await_turn();
    constexpr int N = Pack<T>::size;
    const int64_t first = thread_index() * N;
    if (first >= band.count)
        return;
    int64_t row = band.row_of(first), column = first - row * band.columns;
    if (column + N <= band.columns) {
        const int64_t left = column - row, right = left + N - 1;
        auto *target = reinterpret_cast<Pack<T> *>(out + first);
        if (right < band.lowest || left > band.highest) {
            *target = {};
            return;
        }
        if (band.keeps(left) && band.keeps(right)) {
            if (in != out)
                *target = *reinterpret_cast<const Pack<T> *>(in + first);
            return;
        }
    }
#pragma unroll 1
    for (int64_t i = first; i < th_min(first + N, band.count); i++) {
        out[i] = band.keeps(column - row) ? in[i] : T(0);
        if (++column == band.columns) {
            column = 0;
            row++;
        }
    }
}

struct Components {
    int64_t out, a, b;
};

template <typename T>
__global__ void cross_vectors(T *out, const T *a, const T *b, Components stride, int64_t count,
                              const __grid_constant__ Offsets<3> offsets)
{
    await_turn();
    /* Unsigned arithmetic wraps. */
    using Wide = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    using Number = std::conditional_t<is_floating<T>, number_t<T>, Wide>;
    if (thread_index() >= count)
        return;
    int64_t at[3];
    offsets.at(thread_index(), at);
    Number x[3], y[3];
    for (int k = 0; k < 3; k++) {
        x[k] = Number(a[at[1] + k * stride.a]);
        y[k] = Number(b[at[2] + k * stride.b]);
    }
    for (int k = 0; k < 3; k++)
        out[at[0] + k * stride.out] = T(x[(k + 1) % 3] * y[(k + 2) % 3] - x[(k + 2) % 3] * y[(k + 1) % 3]);
}

} // namespace
} // namespace thc

using namespace thc;

THStatus th_cuda_sequence(th_call *call, const th_sequence *problem)
{
    const int64_t count = th_count(&problem->out.shape);
    const Sequence sequence = {problem->first, problem->step, problem->last,
                               count,          problem->turn, problem->exponential};
    return with_type(problem->out.type, [&](auto zero) {
        using T = decltype(zero);
        T *out = reinterpret_cast<T *>(problem->out.data);
        const int skipped = int(reinterpret_cast<uintptr_t>(out) % sizeof(Pack<T>) / sizeof(T));
        return launch(call, fill_sequence<T>, threads_for(th_ceil_div(count + skipped, Pack<T>::size)), out, skipped,
                      sequence);
    });
}

THStatus th_cuda_band(th_call *call, const th_band *problem)
{
    constexpr int PACKS_IN_A_LONG_ROW = 16;
    const th_view &out = problem->out, &in = problem->in;
    const int64_t count = th_count(&out.shape), columns = out.shape.size[1];
    const Band band = {count,
                       columns,
                       problem->lowest,
                       problem->highest,
                       {out.stride[0], out.stride[1]},
                       {in.stride[0], in.stride[1]},
                       Divider(std::min<int64_t>(columns, INT32_MAX))};
    return with_width(out.type, [&](auto zero) {
        using T = decltype(zero);
        const bool packed = th_is_dense(&out) && th_is_dense(&in) && is_aligned(out.data, sizeof(Pack<T>)) &&
                            is_aligned(in.data, sizeof(Pack<T>)) && columns >= PACKS_IN_A_LONG_ROW * Pack<T>::size;
        return launch(call, packed ? keep_band_in_packs<T> : keep_band<T>,
                      threads_for(th_ceil_div(count, packed ? Pack<T>::size : BAND_ELEMENTS_PER_THREAD)),
                      reinterpret_cast<T *>(out.data), reinterpret_cast<const T *>(in.data), band);
    });
}

THStatus th_cuda_cross(th_call *call, const th_cross *problem)
{
    const th_loop &loop = problem->loop;
    return with_type(loop.type[0], [&](auto zero) {
        using T = decltype(zero);
        return launch(call, cross_vectors<T>, threads_for(loop.count), reinterpret_cast<T *>(loop.data[0]),
                      reinterpret_cast<const T *>(loop.data[1]), reinterpret_cast<const T *>(loop.data[2]),
                      {problem->stride[0], problem->stride[1], problem->stride[2]}, loop.count, Offsets<3>(loop));
    });
}
