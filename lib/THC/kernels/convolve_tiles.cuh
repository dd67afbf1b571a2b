/* The kernel for convolution as one matrix product whose patches are never made: a row for each window, a column for
 * each filter, and the taps' channels as the depth. The blocks of a cluster each sum a part of a tile's depth. */
#pragma once

#include "THC/kernels/ahead.cuh"
#include "THC/kernels/cluster.cuh"
#include "THC/kernels/staging.cuh"
#include "THC/kernels/tile_sums.cuh"
#include "THC/kernels/words.cuh"

namespace thc::tiles
{

/* The images and the filters have their channels last, and are counted in chunks. */
struct Problem {
    const Chunk *images, *filters;
    const void *bias, *addend;
    void *out;
    int rows, columns, depth;
    struct Axis {
        int length, stride, start, step; /* tap t of window w is at w * stride + start + t * step */
    } y, x;
    Divider chunks, taps_x, windows_x, windows; /* of a pixel, of a filter's row, of an image's row, of an image */
    Divider parts, tiles_across;
    int slabs;                 /* for each part */
    int row_step, column_step; /* within an image of `out` */
    bool is_packed;            /* rows of `out` are whole chunks, without which there is no addend */
    bool rectifies;
};

constexpr int PASS = THREADS / LINE; /* lines that a block copies at once */

__device__ inline int split(const Divider &by, int &number)
{
    const int whole = number;
    number = int(by.quotient(whole));
    return whole - number * int(by.divisor);
}

/* A thread's share in copying slabs: one chunk of every PASS-th line. */
template <int ROWS, int COLUMNS>
struct Copier {
    int corner[ROWS / PASS], y[ROWS / PASS], x[ROWS / PASS], column;

    __device__ Copier(const Problem &p, int top, int left) : column(left + threadIdx.x / LINE)
    {
#pragma unroll
        for (int i = 0; i < ROWS / PASS; i++) {
            int image = min(top + int(threadIdx.x / LINE) + i * PASS, p.rows - 1), window_y = split(p.windows, image);
            x[i] = split(p.windows_x, window_y) * p.x.stride + p.x.start;
            y[i] = window_y * p.y.stride + p.y.start;
            corner[i] = ((image * p.y.length + y[i]) * p.x.length + x[i]) * int(p.chunks.divisor);
        }
    }

    /* Zeros if it does not exist. */
    static __device__ void copy(Chunk *to, const Chunk *array, int index, bool exists)
    {
        begin_copy(to, array + (exists ? index : 0), exists ? 16 : 0);
    }

    __device__ void begin(const Problem &p, Chunk *slab, int number) const
    {
        const int depth = number * LINE + threadIdx.x % LINE;
        int tap = depth;
        const int chunk = split(p.chunks, tap), right = split(p.taps_x, tap) * p.x.step, down = tap * p.y.step;
        const int offset = (down * p.x.length + right) * int(p.chunks.divisor) + chunk;
        slab += place_of(threadIdx.x / LINE, threadIdx.x % LINE);
#pragma unroll
        for (int i = 0; i < ROWS / PASS; i++)
            copy(slab + i * THREADS, p.images, corner[i] + offset,
                 (depth < p.depth) & (unsigned(y[i] + down) < p.y.length) & (unsigned(x[i] + right) < p.x.length));
#pragma unroll
        for (int j = 0; j < COLUMNS / PASS; j++)
            copy(slab + ROWS * LINE + j * THREADS, p.filters, (column + j * PASS) * p.depth + depth,
                 (depth < p.depth) & (column + j * PASS < p.columns));
    }
};

template <int ROWS_, int COLUMNS_, int STAGES_>
struct Shape {
    static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_, STAGES = STAGES_;
    static constexpr int SLAB = (ROWS + COLUMNS) * LINE, PITCH = COLUMNS + 8;

    /* The sums take the place of the slabs. */
    static size_t shared_bytes(int slabs)
    {
        return th_max(th_min(slabs, STAGES) * SLAB * sizeof(Chunk), ROWS * PITCH * sizeof(float));
    }
};

/* N neighbouring elements of the tile, from all its parts. */
template <int N>
__device__ Pack<float, N> total_at(const float *sums, int parts)
{
    Pack<float, N> total = {};
#pragma unroll 4
    for (int part = 0; part < parts; part++) {
        const Pack<float, N> term = *at_neighbour(reinterpret_cast<const Pack<float, N> *>(sums), part, parts);
#pragma unroll
        for (int k = 0; k < N; k++)
            total.at[k] += term.at[k];
    }
    return total;
}

__device__ inline float ended(const Problem &p, float sum)
{
    return p.rectifies && sum <= 0 ? 0 : sum;
}

/* These two write the rows of a tile from `first` up to `end`. */

template <typename T, typename Shape>
__device__ void write_chunks(const Problem &p, const float *sums, int top, int left, int first, int end, Words<T> bias)
{
    constexpr int N = Words<T>::size, ACROSS = Shape::COLUMNS / N, DOWN = THREADS / ACROSS, BATCH = 2;
    const int column = threadIdx.x % ACROSS * N;
#pragma unroll 1
    for (int row = first + threadIdx.x / ACROSS; row < end && left + column < p.columns; row += BATCH * DOWN) {
        const auto element = [&](int i) { return int64_t(top + row + i * DOWN) * p.columns + left + column; };
        Words<T> addends[BATCH] = {};
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (p.addend && row + i * DOWN < end)
                addends[i] = Words<T>::load(static_cast<const T *>(p.addend) + element(i));
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (row + i * DOWN >= end)
                break;
            const Pack<float, N> total = total_at<N>(sums + (row + i * DOWN) * Shape::PITCH + column, p.parts.divisor);
            Words<T>::store(static_cast<T *>(p.out) + element(i),
                            [&](int k) { return ended(p, total.at[k] + bias[k] + addends[i][k]); });
        }
    }
}

template <typename T, typename Shape>
__device__ void write_elements(const Problem &p, const float *sums, int top, int left, int first, int end)
{
    constexpr int N = 4;
#pragma unroll 1
    for (int row = first + threadIdx.x % WARP; row < end; row += WARP) {
        int image = top + row;
        const int window = split(p.windows, image);
        T *out = static_cast<T *>(p.out) + int64_t(image) * p.columns * p.windows.divisor + window * p.row_step;
#pragma unroll 1
        for (int column = threadIdx.x / WARP * N; column < Shape::COLUMNS; column += THREADS / WARP * N) {
            const Pack<float, N> total = total_at<N>(sums + row * Shape::PITCH + column, p.parts.divisor);
            float bias[N];
#pragma unroll
            for (int k = 0; k < N; k++)
                bias[k] = p.bias ? float(static_cast<const T *>(p.bias)[min(left + column + k, p.columns - 1)]) : 0;
#pragma unroll
            for (int k = 0; k < N; k++)
                if (left + column + k < p.columns)
                    out[(left + column + k) * p.column_step] = T(ended(p, total.at[k] + bias[k]));
        }
    }
}

template <typename T, typename Shape>
__global__ void __launch_bounds__(THREADS) convolve_tiles([[maybe_unused]] const __grid_constant__ Problem p)
{
#if __CUDA_ARCH__ >= 900
    constexpr int ROWS = Shape::ROWS, COLUMNS = Shape::COLUMNS, STAGES = Shape::STAGES, N = Words<T>::size;
    extern __shared__ Chunk slabs[];
    int tile = blockIdx.x;
    const int parts = p.parts.divisor, part = split(p.parts, tile), left = split(p.tiles_across, tile) * COLUMNS;
    const int top = tile * ROWS, first = part * p.slabs, count = min(p.slabs, (p.depth + LINE - 1) / LINE - first);
    const int share = p.parts.quotient(ROWS + parts - 1), first_row = part * share;
    const int end_row = min(min(first_row + share, ROWS), p.rows - top);
    const Copier<ROWS, COLUMNS> copier(p, top, left);
    /* Filters are seldom in the cache, and can come while the kernel before still runs. */
    const int filter = left + threadIdx.x % COLUMNS;
    for (int i = threadIdx.x / COLUMNS; top == 0 && filter < p.columns && i < count; i += THREADS / COLUMNS)
        fetch_ahead(p.filters + filter * p.depth + (first + i) * LINE);
    await_turn();

    Words<T> bias = {};
    if (const int column = left + threadIdx.x % (COLUMNS / N) * N; p.bias && p.is_packed && column < p.columns)
        bias = Words<T>::load(static_cast<const T *>(p.bias) + column);
    for (int column = 0; p.addend && column < COLUMNS; column += LINE * N)
        if (first_row + threadIdx.x < end_row && left + column < p.columns)
            fetch_ahead(static_cast<const T *>(p.addend) + int64_t(top + first_row + threadIdx.x) * p.columns + left +
                        column);

    Sums<T, ROWS, COLUMNS> sums;
#pragma unroll 1
    for (int i = 1 - STAGES, filled = 0; i < count; i++) {
        if (i >= 0) {
            await_batches<STAGES - 2>();
            __syncthreads();
        }
        if (i + STAGES - 1 < count)
            copier.begin(p, slabs + filled * Shape::SLAB, first + i + STAGES - 1);
        end_batch();
        filled = filled + 1 < STAGES ? filled + 1 : 0; /* which is the stage of slab i */
        if (i >= 0)
            sums.add(slabs + filled * Shape::SLAB, min(LINE, p.depth - (first + i) * LINE));
    }
    __syncthreads();
    float *totals = reinterpret_cast<float *>(slabs);
    sums.store(totals, Shape::PITCH);
    meet_neighbours(parts);
    if (p.is_packed)
        write_chunks<T, Shape>(p, totals, top, left, first_row, end_row, bias);
    else
        write_elements<T, Shape>(p, totals, top, left, first_row, end_row);
    if (parts > 1)
        meet_neighbours(parts);
#endif
}

} // namespace thc::tiles
