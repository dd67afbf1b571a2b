/* Products on the CPU: by panels or the system BLAS where those apply, and else by a portable blocked kernel. */
#include "TH/THGeneral.h"
#include "TH/kernels/avx2.h"
#include "TH/kernels/cpu.h"
#include "TH/kernels/few_columns.h"
#include "TH/kernels/narrow_product.h"
#include "TH/kernels/narrow_vector.h"
#include "TH/kernels/panel_product.h"
#include "TH/kernels/small_product.h"
#include "TH/kernels/system_blas.h"
#include "core/ops/blas.h"

/* A tile of the result is TILE_BYTES high, so that one of its columns stays in registers. */
enum {
    VECTOR_BYTES = 32,
    TILE_VECTORS = 8,
    TILE_BYTES = VECTOR_BYTES * TILE_VECTORS,
    TILE_COLUMNS = 64,
    TILE_DEPTH = 64
};
/* An inner product is summed in blocks of a fixed size, so that it does not depend on the number of threads. */
enum { DOT_BLOCK = 8192, DOT_LANES = 16 };

typedef struct {
    const struct th_dot *dot;
    th_scalar *sums;
} dot_job;

#define TH_GENERIC_FILE "TH/kernels/generic/product.c"
#include "TH/THGenerateEveryType.h"

static th_scalar pairwise_sum(th_type type, const th_scalar *terms, int64_t count)
{
    if (count == 1)
        return terms[0];
    const th_scalar head = pairwise_sum(type, terms, count / 2);
    const th_scalar tail = pairwise_sum(type, terms + count / 2, count - count / 2);
    return th_is_floating(type) ? (th_scalar){.f = head.f + tail.f} : (th_scalar){.i = head.i + tail.i};
}

THStatus th_cpu_dot(th_call *call, const struct th_dot *problem)
{
    static th_range_body *const dot_blocks[] = TH_BY_TYPE(dot_blocks);
    const int64_t blocks = th_ceil_div(problem->count, DOT_BLOCK);
    dot_job job = {problem, problem->result};
    if (blocks > 1)
        TH_TRY(th_host_scratch(call, blocks, sizeof *job.sums, &job.sums));
    th_parallel_for(blocks, DOT_BLOCK, dot_blocks[problem->type], &job);
    *problem->result = pairwise_sum(problem->type, job.sums, blocks);
    return TH_OK;
}

/* A product of one element gains threads and wider sums by going as an inner product. */
static THStatus multiply_as_dot(th_call *call, const struct th_product *p)
{
    th_scalar sum, old = th_scalar_of(p->type, 0);
    TH_TRY(th_cpu_dot(
        call, &(struct th_dot){p->type, p->depth, p->a.data, p->b.data, p->a.column_stride, p->b.row_stride, &sum}));
    if (th_scalar_value(p->type, p->beta) != 0)
        old = th_scalar_product(p->type, p->beta, th_load(p->type, p->addend.data));
    th_store(p->type, p->c.data,
             pairwise_sum(p->type, (th_scalar[]){old, th_scalar_product(p->type, p->alpha, sum)}, 2));
    return TH_OK;
}

THStatus th_cpu_product(th_call *call, const struct th_product *problem)
{
    if (th_has_epilogue(problem))
        return th_peel_epilogue(call, problem);
    if (problem->batches == 1 && problem->rows == 1 && problem->columns == 1 && problem->depth > 1)
        return multiply_as_dot(call, problem);
    if (problem->depth == 1 && problem->a.row_stride == 1 && problem->c.row_stride == 1 &&
        problem->addend.row_stride == 1) {
        static th_range_body *const outer_columns[] = TH_BY_TYPE(outer_columns);
        th_parallel_for(problem->batches * problem->columns, problem->rows, outer_columns[problem->type], problem);
        return TH_OK;
    }
    if (th_is_narrow_vector_product(problem)) {
        th_multiply_narrow_vector(problem);
        return TH_OK;
    }
#ifdef TH_HAVE_PANELS
    if (th_has_few_columns(problem))
        return th_multiply_few_columns(call, problem);
    if (problem->columns > 1 && problem->depth > 0 && th_has_avx2()) {
        if (th_computed_type(problem->type) == TH_Float)
            return th_product_by_panels(call, problem);
        if (th_is_small_product(problem)) {
            th_multiply_small(problem);
            return TH_OK;
        }
    }
#endif
#ifdef TH_HAVE_BLAS
    if (th_is_narrow(problem->type) && problem->depth > 0)
        return th_narrow_product(call, problem);
    if (th_suits_gemm(problem))
        return th_product_by_gemm(call, problem, th_system_gemm);
#endif
    static void (*const multiply[])(const struct th_product *) = TH_BY_TYPE(multiply);
    multiply[problem->type](problem);
    return TH_OK;
}
