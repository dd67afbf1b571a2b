/* Matrix products. cuBLAS takes the floating ones that are worth its dispatch; two kernels take the rest, with any
 * strides and with the addend folded in. */
#include "THC/kernels/product_terms.cuh"
#include "THC/kernels/product_vector.cuh"

#include "THC/libraries/gemm.h"
#include "core/ops/map.h"

namespace thc::product
{
namespace
{

constexpr int TILE = 64;

/* A block computes a square tile. */
template <typename T>
__global__ void __launch_bounds__(THREADS) multiply_tiles(const __grid_constant__ th_product p)
{
    await_turn();
    using Sum = sum_t<T>;
    constexpr int LANES = WARP, DEPTH = 16, ROWS = TILE / LANES, COLUMNS = TILE * LANES / THREADS;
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

THStatus launch_tiles(th_call *call, const th_product &p)
{
    constexpr int64_t GRID_LIMIT = 65535;
    const dim3 blocks(th_ceil_div(p.rows, TILE), th_min(th_ceil_div(p.columns, TILE), GRID_LIMIT),
                      th_min(p.batches, GRID_LIMIT));
    return with_type(p.type, [&](auto zero) {
        return launch(call, multiply_tiles<decltype(zero)>, {blocks, THREADS}, p);
    });
}

constexpr int STRIP = 8;

/* For products too small, shallow or narrow to gain from a tile. A thread computes STRIP columns of one row. */
template <typename T>
__global__ void __launch_bounds__(THREADS)
    multiply_strips(const __grid_constant__ th_product p, const Divider rows, const Divider strips, uint32_t threads)
{
    await_turn();
    using Sum = sum_t<T>;
    const uint32_t thread = blockIdx.x * THREADS + threadIdx.x;
    if (thread >= threads)
        return;
    const uint32_t line = rows.quotient(thread), row = thread - line * rows.divisor, batch = strips.quotient(line);
    const int64_t left = int64_t(line - batch * strips.divisor) * STRIP;
    const int columns = int(th_min(STRIP, p.columns - left));

    /* The addend is what comes from memory, so its loads start first. */
    const Sum beta = sum_of<Sum>(p.beta);
    const T *addend = address<T>(p.addend, batch, row, left);
    T old[STRIP];
#pragma unroll
    for (int j = 0; j < STRIP; j++)
        old[j] = beta != 0 && j < columns ? addend[j * p.addend.column_stride] : T();

    const T *a = address<T>(p.a, batch, row, 0), *b = address<T>(p.b, batch, 0, left);
    Sum sum[STRIP] = {};
#pragma unroll 1
    for (int64_t k = 0; k < p.depth; k++, a += p.a.column_stride, b += p.b.row_stride) {
        const Sum factor = Sum(*a);
#pragma unroll
        for (int j = 0; j < STRIP; j++)
            sum[j] += factor * Sum(j < columns ? b[j * p.b.column_stride] : T());
    }

    T *c = address<T>(p.c, batch, row, left);
#pragma unroll
    for (int j = 0; j < STRIP; j++)
        if (j < columns)
            c[j * p.c.column_stride] = T(sum_of<Sum>(p.alpha) * sum[j] + beta * Sum(old[j]));
}

int64_t strip_threads(const th_product &p)
{
    return p.batches * th_ceil_div(p.columns, STRIP) * p.rows;
}

THStatus launch_strips(th_call *call, const th_product &p)
{
    const Grid grid = {dim3(th_ceil_div(strip_threads(p), THREADS)), THREADS};
    return with_type(p.type, [&](auto zero) {
        return launch(call, multiply_strips<decltype(zero)>, grid, p, Divider(p.rows),
                      Divider(th_ceil_div(p.columns, STRIP)), uint32_t(strip_threads(p)));
    });
}

/* An outer product with no factor and no addend is a pointwise one, whose kernel stores whole vectors. */
bool is_pointwise(const th_product &p)
{
    return p.depth == 1 && th_suits_gemm(&p) && p.alpha.f == 1 && p.beta.f == 0;
}

THStatus multiply_pointwise(th_call *call, const th_product &p)
{
    const th_shape shape = {3, {p.batches, p.columns, p.rows}};
    const th_view c = {p.c.data, p.type, call->device, shape, {p.c.batch_stride, p.c.column_stride, p.c.row_stride}};
    const th_view a = {p.a.data, p.type, call->device, shape, {p.a.batch_stride, 0, p.a.row_stride}};
    const th_view b = {p.b.data, p.type, call->device, shape, {p.b.batch_stride, p.b.column_stride, 0}};
    return th_map_views(call, {TH_OP_cmul, {}, {}}, &c, &a, &b, nullptr);
}

/* Whether cuBLAS would leave most of its tiles empty, or take longer to start than the strips to finish. */
bool is_slight(const th_product &p)
{
    return p.depth <= 4 || th_max(th_max(p.rows, p.columns), p.depth) <= 16 ||
           (p.depth <= 32 && p.batches * p.rows * p.columns <= 1 << 14);
}

bool suits_cublas(const th_call *call, const th_product &p)
{
    return th_suits_gemm(&p) && thc_libraries_take(call, p.type);
}

/* Down the columns of a large matrix of a narrow type, cuBLAS has wider loads than we have. */
bool suits_vector_kernel(const th_call *call, const th_product &p)
{
    const bool large_narrow = th_is_narrow(p.type) && p.a.row_stride == 1 && th_min(p.rows, p.depth) >= 1024;
    return p.columns == 1 && p.batches * p.rows <= INT32_MAX && !(large_narrow && suits_cublas(call, p));
}

} // namespace
} // namespace thc::product

using namespace thc::product;

THStatus th_cuda_product(th_call *call, const th_product *problem)
{
    const th_product &p = *problem;
    if (suits_vector_kernel(call, p))
        return multiply_by_vector(call, p);
    if (is_pointwise(p))
        return multiply_pointwise(call, p);
    if (!is_slight(p) && suits_cublas(call, p))
        return th_product_by_gemm(call, problem, thc_gemm);
    const bool narrow = th_min(p.rows, p.columns) < TILE / 2;
    return (is_slight(p) || narrow) && strip_threads(p) <= INT32_MAX ? launch_strips(call, p) : launch_tiles(call, p);
}
