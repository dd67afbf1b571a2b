#include "TH/kernels/system_blas.h"

#include <pthread.h>

#include "TH/THGeneral.h"

/* Weak, so that another BLAS links too. */
__attribute__((weak)) int openblas_get_parallel(void);
__attribute__((weak)) int openblas_get_num_threads(void);
__attribute__((weak)) void openblas_set_num_threads(int count);

enum { OPENBLAS_PTHREADS = 1 };

/* The first call to enter takes OpenBLAS's threads away, and the last to leave gives them back. */
static void count_sharing_calls(int change)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int calls, usual_threads;
    pthread_mutex_lock(&lock);
    if (calls == 0)
        usual_threads = openblas_get_num_threads();
    calls += change;
    if (usual_threads > 1)
        openblas_set_num_threads(calls > 0 ? 1 : usual_threads);
    pthread_mutex_unlock(&lock);
}

void th_share_blas_work(int64_t count, int64_t cost, th_range_body *body, const void *context)
{
    if (!openblas_get_parallel || openblas_get_parallel() != OPENBLAS_PTHREADS) {
        body(context, 0, count, 0);
        return;
    }
    count_sharing_calls(1);
    th_parallel_for(count, cost, body, context);
    count_sharing_calls(-1);
}

#ifdef TH_HAVE_BLAS

/* Fortran passes the length of each string after the other arguments. */
typedef void gemm_function(const char *transa, const char *transb, const int *m, const int *n, const int *k,
                           const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,
                           const void *beta, void *c, const int *ldc, size_t, size_t);
typedef void gemv_function(const char *trans, const int *m, const int *n, const void *alpha, const void *a,
                           const int *lda, const void *x, const int *incx, const void *beta, void *y, const int *incy,
                           size_t);
extern gemm_function sgemm_, dgemm_;
extern gemv_function sgemv_, dgemv_;

/* Threads share the longer side of the result, in strips of this many rows or columns. */
enum { STRIP = 16 };

static const char *trans_of(th_gemm_operand operand)
{
    return operand.transposed ? "t" : "n";
}

static char *address(th_type type, th_gemm_operand operand, int64_t batch, int64_t row, int64_t column)
{
    const int64_t offset = operand.transposed ? row * operand.leading + column : row + column * operand.leading;
    return operand.data + (batch * operand.batch_stride + offset) * th_width(type);
}

static void multiply_block(const th_gemm *p, int64_t batch, int64_t top, int m, int64_t left, int n)
{
    const bool single = p->type == TH_Float;
    const float narrow_alpha = (float)p->alpha, narrow_beta = (float)p->beta;
    const void *alpha = single ? (const void *)&narrow_alpha : &p->alpha;
    const void *beta = single ? (const void *)&narrow_beta : &p->beta;
    const char *a = address(p->type, p->a, batch, top, 0), *b = address(p->type, p->b, batch, 0, left);
    char *c = address(p->type, p->c, batch, top, left);

    if (n > 1) {
        (single ? sgemm_ : dgemm_)(trans_of(p->a), trans_of(p->b), &m, &n, &p->k, alpha, a, &p->a.leading, b,
                                   &p->b.leading, beta, c, &p->c.leading, 1, 1);
        return;
    }
    /* Some versions of gemv multiply the old values by a beta of 0. */
    if (p->beta == 0)
        memset(c, 0, m * th_width(p->type));
    const int one = 1;
    (single ? sgemv_ : dgemv_)(trans_of(p->a), p->a.transposed ? &p->k : &m, p->a.transposed ? &m : &p->k, alpha, a,
                               &p->a.leading, b, p->b.transposed ? &p->b.leading : &one, beta, c, &one, 1);
}

static void multiply_strips(const void *context, int64_t first, int64_t end, TH_UNUSED int thread)
{
    const th_gemm *p = context;
    const int64_t side = th_max(p->m, p->n), strips = th_ceil_div(side, STRIP);
    for (int64_t batch = first / strips; batch * strips < end; batch++) {
        const int64_t start = th_max(first - batch * strips, 0) * STRIP;
        const int length = (int)(th_min((end - batch * strips) * STRIP, side) - start);
        if (p->m > p->n)
            multiply_block(p, batch, start, length, 0, p->n);
        else
            multiply_block(p, batch, 0, p->m, start, length);
    }
}

THStatus th_system_gemm(TH_UNUSED th_call *call, const th_gemm *problem)
{
    const int64_t side = th_max(problem->m, problem->n), other = th_min(problem->m, problem->n);
    const int64_t strips = problem->batches * th_ceil_div(side, STRIP);
    /* Several multiply-adds in registers take as long as one element of a pointwise op. */
    const int64_t cost = th_min(side, STRIP) * (th_ceil_div(other, 8) * problem->k + other);
    th_share_blas_work(strips, cost, multiply_strips, problem);
    return TH_OK;
}

#endif
