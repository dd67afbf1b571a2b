/* Matrix products. cuBLAS takes the floating ones that are worth its dispatch; our kernels take the rest, with any
 * strides and with the addend folded in. */
#include <utility>

#include "THC/kernels/product_terms.cuh"
#include "THC/kernels/product_tiles.cuh"
#include "THC/kernels/product_vector.cuh"
#include "THC/kernels/words.cuh"

#include "THC/libraries/gemm.h"
#include "THC/libraries/product.h"
#include "core/ops/map.h"

namespace thc::product
{
namespace
{

constexpr int STRIP = 8;

/* For products too small, shallow or narrow to gain from a tile. A thread computes STRIP columns of N rows, which are a
 * pack of c. */
template <typename T, int N>
__global__ void __launch_bounds__(THREADS)
    multiply_strips(const __grid_constant__ th_product p, const Divider packs, const Divider strips, uint32_t threads)
{
    using Sum = sum_t<T>;
    const uint32_t thread = blockIdx.x * THREADS + threadIdx.x, line = packs.quotient(thread);
    const uint32_t batch = strips.quotient(line);
    const int64_t row = int64_t(thread - line * packs.divisor) * N,
                  left = int64_t(line - batch * strips.divisor) * STRIP;
    const int columns = int(th_min(STRIP, p.columns - left));
    const T *addend = address<T>(p.addend, batch, row, left);
    const T *a = address<T>(p.a, batch, row, 0), *b = address<T>(p.b, batch, 0, left);
    T *c = address<T>(p.c, batch, row, left);
    await_turn();
    if (thread >= threads)
        return;

    /* The addend is what comes from memory, so its loads start first. */
    const Sum alpha = sum_of<Sum>(p.alpha), beta = sum_of<Sum>(p.beta);
    T old[STRIP][N] = {};
    if (beta != 0) {
#pragma unroll
        for (int j = 0; j < STRIP; j++, addend += p.addend.column_stride)
#pragma unroll
            for (int i = 0; i < N; i++)
                old[j][i] = j < columns ? addend[i * p.addend.row_stride] : T();
    }

    Sum sum[STRIP][N] = {};
#pragma unroll 1
    for (int64_t k = 0; k < p.depth; k++, a += p.a.column_stride, b += p.b.row_stride) {
        T of_a[N], of_b[STRIP];
#pragma unroll
        for (int i = 0; i < N; i++)
            of_a[i] = a[i * p.a.row_stride];
#pragma unroll
        for (int j = 0; j < STRIP; j++)
            of_b[j] = j < columns ? b[j * p.b.column_stride] : T();
#pragma unroll
        for (int i = 0; i < STRIP * N; i++)
            sum[i / N][i % N] += Sum(of_a[i % N]) * Sum(of_b[i / N]);
    }

#pragma unroll
    for (int j = 0; j < STRIP; j++, c += p.c.column_stride)
        if (j < columns)
            Words<T, N>::store(c, [&](int i) { return alpha * sum[j][i] + beta * Sum(old[j][i]); });
}

int64_t strip_threads(const th_product &p)
{
    return p.batches * th_ceil_div(p.columns, STRIP) * p.rows;
}

template <typename T, int N>
THStatus launch_strips(th_call *call, const th_product &p)
{
    const int64_t threads = strip_threads(p) / N;
    return launch(call, multiply_strips<T, N>, {dim3(th_ceil_div(threads, THREADS)), THREADS}, p, Divider(p.rows / N),
                  Divider(th_ceil_div(p.columns, STRIP)), uint32_t(threads));
}

THStatus multiply_by_strips(th_call *call, const th_product &p)
{
    constexpr int N = 4;
    const bool has_packs = p.c.row_stride == 1 && (p.rows | p.c.column_stride | p.c.batch_stride) % N == 0 &&
                           is_aligned(p.c.data, N * th_width(p.type));
    return with_type(p.type, [&](auto zero) {
        using T = decltype(zero);
        if constexpr (std::is_same_v<number_t<T>, float>)
            if (has_packs && strip_threads(p) / N >= multiprocessors(call) * THREADS)
                return launch_strips<T, N>(call, p);
        return launch_strips<T, 1>(call, p);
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

/* Down the columns of a matrix, cuBLAS has wider loads for a narrow type. */
bool vector_suits_cublas(const th_call *call, const th_product &p)
{
    const bool is_large_narrow = th_is_narrow(p.type) && p.a.row_stride == 1 && p.rows >= WARP && p.depth >= 256 &&
                                 double(p.batches * p.rows) * double(p.depth) >= 4e6;
    return is_large_narrow && suits_cublas(call, p);
}

/* A few columns of a small product go as a batch of vectors, which find the matrix in the cache. */
bool suits_vectors(const th_product &p)
{
    const bool has_packs = p.a.column_stride == 1 && p.depth * th_width(p.type) % sizeof(uint4) == 0;
    return p.batches == 1 && p.columns <= 8 && !th_is_narrow(p.type) && !th_has_epilogue(&p) &&
           double(p.rows * p.columns * th_max(p.columns, 4)) * double(p.depth) <= (has_packs ? 1.6e7 : 4e6);
}

th_product as_vectors(th_product p)
{
    std::swap(p.batches, p.columns);
    p.a.batch_stride = 0;
    for (th_matrices *m : {&p.b, &p.c, &p.addend})
        m->batch_stride = m->column_stride;
    return p;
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
        return multiply_by_strips(call, p);
    if (suits_vectors(p))
        return multiply_by_vector(call, as_vectors(p));
    if (suits_cublas(call, p) && !tiles_are_quicker(call, p))
        return thc_library_product(call, problem);
    return tiles_finish(p) ? multiply_by_tiles(call, p) : th_peel_epilogue(call, problem);
}
