/* Matrix products. cuBLAS takes the floating ones that are worth its dispatch; our kernels take the rest, with any
 * strides and with the addend folded in. */
#include "THC/kernels/product_terms.cuh"
#include "THC/kernels/product_tiles.cuh"
#include "THC/kernels/product_vector.cuh"

#include "THC/libraries/gemm.h"
#include "THC/libraries/product.h"
#include "core/ops/map.h"

namespace thc::product
{
namespace
{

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

/* Whether a tile would be mostly empty. */
bool suits_strips(const th_product &p)
{
    const bool is_tiny = th_max(th_max(p.rows, p.columns), p.depth) <= 16 && (p.batches > 256 || p.depth <= 8);
    return (p.depth <= 4 || is_tiny) && strip_threads(p) <= INT32_MAX;
}

bool suits_cublas(const th_call *call, const th_product &p)
{
    return th_suits_gemm(&p) && thc_libraries_take(call, p.type);
}

/* Down the columns of a matrix, cuBLAS has wider loads for a narrow type, and shares out few long sums better. */
bool vector_suits_cublas(const th_call *call, const th_product &p)
{
    const bool is_large_narrow = th_is_narrow(p.type) && p.a.row_stride == 1 && th_min(p.rows, p.depth) >= 1024;
    const bool has_few_long_sums =
        p.a.row_stride == 1 && p.rows >= WARP && p.batches * p.rows < 8192 && p.depth >= 256 && p.depth <= 8192;
    return (is_large_narrow || has_few_long_sums) && suits_cublas(call, p);
}

} // namespace
} // namespace thc::product

using namespace thc::product;

THStatus th_cuda_product(th_call *call, const th_product *problem)
{
    const th_product &p = *problem;
    if (p.columns == 1 && vector_suits_cublas(call, p))
        return thc_library_product(call, problem);
    if (p.columns == 1 && p.batches * p.rows <= INT32_MAX)
        return th_has_epilogue(problem) ? th_peel_epilogue(call, problem) : multiply_by_vector(call, p);
    if (is_pointwise(p) && !th_has_epilogue(problem))
        return multiply_pointwise(call, p);
    if (suits_strips(p) && !th_has_epilogue(problem))
        return launch_strips(call, p);
    if (suits_cublas(call, p) && !tiles_are_quicker(call, p))
        return thc_library_product(call, problem);
    return tiles_finish(p) ? multiply_by_tiles(call, p) : th_peel_epilogue(call, problem);
}
