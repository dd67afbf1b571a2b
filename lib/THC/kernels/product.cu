/* Matrix and inner products. cuBLAS takes the floating products that are worth its dispatch; two kernels take the rest,
 * with any strides and with the addend folded in. */
#include "THC/gemm.h"
#include "THC/kernels/common.cuh"

namespace thc
{
namespace
{

constexpr int THREADS = 256;

/* Integers accumulate unsigned, so that they wrap. */
template <typename T>
using sum_t = std::conditional_t<is_floating<T>, number_t<T>, std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;
/* The same where the whole of an integer sum is wanted. */
template <typename T>
using wide_t = std::conditional_t<is_floating<T>, number_t<T>, uint64_t>;

template <typename T>
__device__ T *address(const th_matrices &m, int64_t batch, int64_t row, int64_t column)
{
    return reinterpret_cast<T *>(m.data) + batch * m.batch_stride + row * m.row_stride + column * m.column_stride;
}

template <typename Sum>
__device__ Sum sum_of(th_scalar scalar)
{
    return std::is_floating_point_v<Sum> ? Sum(scalar.f) : Sum(scalar.i);
}

template <typename T, typename Sum>
__device__ Sum addend_at(const th_product &p, int64_t batch, int64_t row, int64_t column)
{
    const Sum beta = sum_of<Sum>(p.beta);
    return beta == 0 ? Sum(0) : beta * Sum(*address<T>(p.addend, batch, row, column));
}

/* Matrix times matrix. A block of LANES x (THREADS / LANES) threads computes a square tile of side TILE. */
template <typename T, int TILE, int LANES>
__global__ void __launch_bounds__(THREADS) multiply_tiles(const __grid_constant__ th_product p)
{
    using Sum = sum_t<T>;
    constexpr int DEPTH = 16, ROWS = TILE / LANES, COLUMNS = TILE * LANES / THREADS;
    __shared__ Sum a[DEPTH][TILE + 1], b[DEPTH][TILE + 1];
    const int lane = threadIdx.x % LANES, first_column = threadIdx.x / LANES * COLUMNS;

    /* Reads TILE lines of a matrix, along whichever direction is contiguous. */
    const auto load = [](Sum(&tile)[DEPTH][TILE + 1], const T *corner, int64_t lines, int64_t line_stride, int depth,
                         int64_t depth_stride) {
#pragma unroll
        for (int step = 0; step < TILE * DEPTH / THREADS; step++) {
            const int n = step * THREADS + threadIdx.x;
            const int line = line_stride == 1 ? n % TILE : n / DEPTH, k = line_stride == 1 ? n / TILE : n % DEPTH;
            tile[k][line] = line < lines && k < depth ? Sum(corner[line * line_stride + k * depth_stride]) : Sum(0);
        }
    };

    const int64_t top = int64_t(blockIdx.x) * TILE;
    for (int64_t batch = blockIdx.z; batch < p.batches; batch += gridDim.z) {
        for (int64_t left = int64_t(blockIdx.y) * TILE; left < p.columns; left += int64_t(gridDim.y) * TILE) {
            Sum sum[COLUMNS][ROWS] = {};
            for (int64_t start = 0; start < p.depth; start += DEPTH) {
                const int depth = int(th_min(DEPTH, p.depth - start));
                load(a, address<T>(p.a, batch, top, start), p.rows - top, p.a.row_stride, depth, p.a.column_stride);
                load(b, address<T>(p.b, batch, start, left), p.columns - left, p.b.column_stride, depth,
                     p.b.row_stride);
                __syncthreads();
#pragma unroll 4
                for (int k = 0; k < depth; k++)
                    for (int j = 0; j < COLUMNS; j++)
                        for (int i = 0; i < ROWS; i++)
                            sum[j][i] += a[k][lane + i * LANES] * b[k][first_column + j];
                __syncthreads();
            }

            /* The addend may be c, so reading all of it first is what lets the loads overlap. */
            const auto for_each_element = [&](auto body) {
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
#pragma unroll
                    for (int i = 0; i < ROWS; i++)
                        if (top + lane + i * LANES < p.rows && left + first_column + j < p.columns)
                            body(sum[j][i], top + lane + i * LANES, left + first_column + j);
            };
            for_each_element([&](Sum &value, int64_t row, int64_t column) {
                value = sum_of<Sum>(p.alpha) * value + addend_at<T, Sum>(p, batch, row, column);
            });
            for_each_element(
                [&](Sum &value, int64_t row, int64_t column) { *address<T>(p.c, batch, row, column) = T(value); });
        }
    }
}

template <typename T, int TILE, int LANES>
THStatus launch_tiles(th_call *call, const th_product &p)
{
    constexpr int64_t GRID_LIMIT = 65535;
    const dim3 blocks(th_ceil_div(p.rows, TILE), th_min(th_ceil_div(p.columns, TILE), GRID_LIMIT),
                      th_min(p.batches, GRID_LIMIT));
    return launch(call, multiply_tiles<T, TILE, LANES>, {blocks, THREADS}, p);
}

/* How matrix times vector is shared out. An output is one row of one batch. Some bits of a thread's number choose its
 * output, and the others its slot among the threads that share that output; blockIdx.y chooses a part of the depth. */
struct Sharing {
    int output_shift, output_bits, slot_shift, slot_bits;
    int64_t outputs, part_depth;
    int parts;
    th_scalar *partial; /* [outputs][parts]; if NULL, there is one part and it goes to c */
};

constexpr int THREAD_BITS = 8, LOADS = 8;

template <typename T>
__device__ void store_output(const th_product &p, int64_t output, wide_t<T> sum)
{
    using Sum = wide_t<T>;
    const int64_t batch = p.batches == 1 ? 0 : output / p.rows, row = output - batch * p.rows;
    *address<T>(p.c, batch, row, 0) = T(sum_of<Sum>(p.alpha) * sum + addend_at<T, Sum>(p, batch, row, 0));
}

/* The sum of `count` products. The matrix is read once, so it should not push the vector out of the cache. */
template <typename T>
__device__ wide_t<T> inner_product(const T *a, int64_t a_step, const T *x, int64_t x_step, int64_t count)
{
    using Sum = wide_t<T>;
    Sum sum = 0;
    const auto add = [&](int terms) {
        T from_a[LOADS], from_x[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++, a += a_step, x += x_step) {
            from_a[i] = i < terms ? __ldcs(a) : T();
            from_x[i] = i < terms ? __ldg(x) : T();
        }
        Sum group = 0;
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            group += Sum(from_a[i]) * Sum(from_x[i]);
        sum += group;
    };
#pragma unroll 1
    for (; count >= LOADS; count -= LOADS)
        add(LOADS);
    if (count > 0)
        add(int(count));
    return sum;
}

template <typename T>
__global__ void __launch_bounds__(THREADS) multiply_vector(const __grid_constant__ th_product p, const Sharing s)
{
    using Sum = wide_t<T>;
    __shared__ Sum sums[THREADS];
    const int slots = 1 << s.slot_bits, slot_mask = (slots - 1) << s.slot_shift;
    const int slot = (threadIdx.x & slot_mask) >> s.slot_shift;
    const int64_t output = (int64_t(blockIdx.x) << s.output_bits) + ((threadIdx.x & ~slot_mask) >> s.output_shift);

    Sum sum = 0;
    if (output < s.outputs) {
        const int64_t batch = p.batches == 1 ? 0 : output / p.rows, row = output - batch * p.rows;
        const int64_t start = blockIdx.y * s.part_depth + slot, end = th_min((blockIdx.y + 1) * s.part_depth, p.depth);
        sum = inner_product(address<T>(p.a, batch, row, start), p.a.column_stride * slots,
                            address<T>(p.b, batch, start, 0), p.b.row_stride * slots,
                            (end - start + slots - 1) >> s.slot_bits);
    }
    for (int bit = 1; bit < WARP; bit *= 2)
        if (slot_mask & bit)
            sum += __shfl_xor_sync(ALL_LANES, sum, bit);
    if (const int warp_mask = slot_mask & -WARP) {
        sums[threadIdx.x] = sum;
        __syncthreads();
        for (int other = WARP; other < THREADS && slot == 0; other += WARP)
            if ((other & warp_mask) == other)
                sum += sums[threadIdx.x + other];
    }

    if (slot > 0 || output >= s.outputs)
        return;
    if (!s.partial)
        store_output<T>(p, output, sum);
    else if constexpr (is_floating<T>)
        s.partial[output * s.parts + blockIdx.y].f = sum;
    else
        s.partial[output * s.parts + blockIdx.y].i = int64_t(sum);
}

/* One warp for each output. */
template <typename T>
__global__ void __launch_bounds__(THREADS) add_parts(const __grid_constant__ th_product p, const Sharing s)
{
    const int64_t output = (int64_t(blockIdx.x) * THREADS + threadIdx.x) / WARP;
    if (output >= s.outputs)
        return;
    wide_t<T> sum = 0;
    for (int part = threadIdx.x % WARP; part < s.parts; part += WARP)
        sum += sum_of<wide_t<T>>(s.partial[output * s.parts + part]);
    for (int bit = 1; bit < WARP; bit *= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, bit);
    if (threadIdx.x % WARP == 0)
        store_output<T>(p, output, sum);
}

int bits_to_count(int64_t count, int limit)
{
    return int(th_min(count > 1 ? 64 - __builtin_clzll(count - 1) : 0, limit));
}

/* Neighbouring threads follow the matrix's shorter stride. The depth is cut into parts if the device would idle. */
Sharing share(const th_call *call, const th_product &p)
{
    Sharing s = {};
    s.outputs = p.batches * p.rows;
    s.slot_bits = bits_to_count(th_ceil_div(p.depth, LOADS), THREAD_BITS);
    if (p.rows > 1 && llabs(p.a.row_stride) < llabs(p.a.column_stride)) {
        s.slot_bits = int(th_min(s.slot_bits, THREAD_BITS - bits_to_count(p.rows, 6)));
        s.slot_shift = THREAD_BITS - s.slot_bits;
    } else {
        s.output_shift = s.slot_bits;
    }
    s.output_bits = THREAD_BITS - s.slot_bits;

    const int64_t blocks = th_ceil_div(s.outputs, 1 << s.output_bits), round = LOADS << s.slot_bits;
    const int64_t parts = th_max(th_min(16 * multiprocessors(call) / blocks, p.depth / (8 * round)), 1);
    s.part_depth = th_max(th_ceil_div(p.depth, parts * round), 1) * round;
    s.parts = int(th_max(th_ceil_div(p.depth, s.part_depth), 1));
    return s;
}

THStatus launch_vector(th_call *call, const th_product &p, const Sharing &s)
{
    return with_type(p.type, [&](auto zero) {
        const dim3 blocks(th_ceil_div(s.outputs, 1 << s.output_bits), s.parts);
        return launch(call, multiply_vector<decltype(zero)>, {blocks, THREADS}, p, s);
    });
}

THStatus multiply_by_vector(th_call *call, const th_product &p)
{
    Sharing s = share(call, p);
    if (s.parts == 1)
        return launch_vector(call, p, s);
    const int mark = call->scratch_count;
    TH_TRY(th_scratch(call, s.outputs * s.parts, sizeof *s.partial, &s.partial));
    TH_TRY(launch_vector(call, p, s));
    TH_TRY(with_type(p.type, [&](auto zero) {
        return launch(call, add_parts<decltype(zero)>, {dim3(th_ceil_div(s.outputs, THREADS / WARP)), THREADS}, p, s);
    }));
    th_release_scratch(call, mark);
    return TH_OK;
}

} // namespace
} // namespace thc

using namespace thc;

THStatus th_cuda_product(th_call *call, const th_product *problem)
{
    const th_product &p = *problem;
    if (p.columns == 1 && p.batches * p.rows <= INT32_MAX)
        return multiply_by_vector(call, p);
    const bool small = th_max(p.rows, p.columns) <= 32 && p.depth <= 64, outer = p.depth == 1;
    if (!small && !outer && th_suits_gemm(problem))
        return th_product_by_gemm(call, problem, thc_gemm);
    return with_type(p.type, [&](auto zero) {
        using T = decltype(zero);
        return th_min(p.rows, p.columns) <= 32 ? launch_tiles<T, 16, 16>(call, p) : launch_tiles<T, 64, WARP>(call, p);
    });
}

THStatus th_cuda_dot(th_call *call, const th_dot *problem)
{
    th_product p = {};
    p.type = problem->type;
    p.batches = p.rows = p.columns = 1;
    p.depth = problem->count;
    p.a = {const_cast<char *>(problem->x), 0, 0, problem->x_stride};
    p.b = {const_cast<char *>(problem->y), 0, problem->y_stride, 0};

    Sharing s = share(call, p);
    th_scalar *parts = nullptr;
    TH_TRY(th_scratch(call, s.parts, sizeof *parts, &s.partial));
    TH_TRY(th_host_scratch(call, s.parts, sizeof *parts, &parts));
    TH_TRY(launch_vector(call, p, s));
    TH_TRY(th_download(call, parts, s.partial, s.parts * sizeof *parts));
    *problem->result = th_sum_scalars(p.type, parts, s.parts);
    return TH_OK;
}
