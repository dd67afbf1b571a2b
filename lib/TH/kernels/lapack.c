/* The LAPACK primitive on the CPU. The matrices of a batch are shared among threads. */
#include "core/linalg/lapack.h"

#include "TH/THGeneral.h"
#include "TH/kernels/cpu.h"
#include "TH/kernels/fortran.h"
#include "TH/kernels/system_blas.h"

#define TH_GENERIC_FILE "TH/kernels/generic/lapack.c"
#include "TH/THGenerateFloatTypes.h"

/* A size of -1 makes a routine do nothing but report, in the first real, how many it wants. */
typedef struct {
    char *reals;
    int *integers;
    int real_count, integer_count;
} workspace;

static void pivoted_cholesky(const struct th_lapack *p, workspace w)
{
    const int n = p->a.rows;
    double room = 0;
    int rank = 0;
    if (w.real_count < 0) {
        th_store(p->type, w.reals, (th_scalar){.f = 2.0 * n});
        return;
    }
    LAPACK(p->type, pstrf, p->upper ? "U" : "L", &n, p->a.data, &p->a.leading, p->pivots, &rank,
           th_store(p->type, &room, (th_scalar){.f = p->tolerance}), w.reals, p->info, 1);
    *p->info = *p->info ? rank + 1 : 0;
}

static void run_one(const struct th_lapack *p, workspace w)
{
    const th_columns a = p->a, b = p->b;
    const int *m = &a.rows, *n = &a.columns, *lda = &a.leading, *ldb = &b.leading, *lwork = &w.real_count, one = 1;
    const char *uplo = p->upper ? "U" : "L", *trans = p->transposed ? "T" : "N", *job = p->vectors ? "V" : "N";
    const bool single = p->type == TH_Float;

    switch (p->routine) {
    case TH_LU:
        if (p->pivots)
            LAPACK(p->type, getrf, m, n, a.data, lda, p->pivots, p->info);
        else
            (single ? unpivoted_lu_Float : unpivoted_lu_Double)(p);
        break;
    case TH_LU_SOLVE:
        LAPACK(p->type, getrs, trans, n, &b.columns, a.data, lda, p->pivots, b.data, ldb, p->info, 1);
        break;
    case TH_LU_DETERMINANT:
        (single ? determinant_Float : determinant_Double)(p);
        break;
    case TH_CHOLESKY:
        LAPACK(p->type, potrf, uplo, n, a.data, lda, p->info, 1);
        break;
    case TH_CHOLESKY_INVERSE:
        LAPACK(p->type, potri, uplo, n, a.data, lda, p->info, 1);
        break;
    case TH_PIVOTED_CHOLESKY:
        pivoted_cholesky(p, w);
        break;
    case TH_TRIANGULAR_SOLVE:
        LAPACK(p->type, trtrs, uplo, trans, p->unit_diagonal ? "U" : "N", n, &b.columns, a.data, lda, b.data, ldb,
               p->info, 1, 1, 1);
        break;
    case TH_QR:
        LAPACK(p->type, geqrf, m, n, a.data, lda, p->values, w.reals, lwork, p->info);
        break;
    case TH_FORM_Q:
        LAPACK(p->type, orgqr, m, n, n, a.data, lda, p->values, w.reals, lwork, p->info);
        break;
    case TH_APPLY_Q:
        LAPACK(p->type, ormqr, p->from_right ? "R" : "L", trans, &b.rows, &b.columns, n, a.data, lda, p->values, b.data,
               ldb, w.reals, lwork, p->info, 1, 1);
        break;
    case TH_SYMMETRIC_EIGEN:
        LAPACK(p->type, syevd, job, uplo, n, a.data, lda, p->values, w.reals, lwork, w.integers, &w.integer_count,
               p->info, 1, 1);
        break;
    case TH_GENERAL_EIGEN:
        LAPACK(p->type, geev, "N", job, n, a.data, lda, p->values, (char *)p->values + *n * th_width(p->type), NULL,
               &one, b.data, ldb, w.reals, lwork, p->info, 1, 1);
        break;
    case TH_SVD:
        job = !p->vectors ? "N" : b.columns == *m && p->vt_rows == *n ? "A" : "S";
        LAPACK(p->type, gesdd, job, m, n, a.data, lda, p->values, b.data, ldb, p->vt, p->vectors ? &p->vt_rows : &one,
               w.reals, lwork, w.integers, p->info, 1);
        break;
    case TH_KEEP_TRIANGLE:
    case TH_MIRROR_TRIANGLE:
        (single ? replace_triangle_Float : replace_triangle_Double)(p);
        break;
    }
}

static bool needs_workspace(th_routine routine)
{
    return routine == TH_PIVOTED_CHOLESKY || (routine >= TH_QR && routine <= TH_SVD);
}

static int diagonal_length(const struct th_lapack *p)
{
    return p->routine == TH_SVD ? THMin(p->a.rows, p->a.columns) : p->a.columns;
}

/* LAPACK works the size out in an int, so it has to be bounded first: by a block for each line of the matrices that
 * reflectors are applied to, and a few squares for the vectors of the divide-and-conquer routines. */
static bool workspace_fits_int(const struct th_lapack *p)
{
    const double n = diagonal_length(p), lines = fmax(fmax(n, p->vt_rows), p->from_right ? p->b.rows : p->b.columns);
    return 64 * lines + (p->vectors && p->routine != TH_GENERAL_EIGEN ? 5 * n * n : 0) < INT_MAX;
}

static THStatus borrow_workspace(th_call *call, const struct th_lapack *problem, int threads, workspace *w)
{
    TH_REQUIRE(workspace_fits_int(problem), 0, "the workspace for a matrix of size [%d x %d] is too large for LAPACK",
               problem->a.rows, problem->a.columns);
    double wanted = 0;
    int integers = 0;
    run_one(problem, (workspace){(char *)&wanted, &integers, -1, -1});
    /* A float may have rounded the size down. */
    w->real_count = (int)fmin(th_load(problem->type, &wanted).f * (1 + FLT_EPSILON) + 1, INT_MAX);
    w->integer_count = 8 * diagonal_length(problem);
    TH_TRY(th_host_scratch(call, (int64_t)threads * w->real_count, th_width(problem->type), &w->reals));
    return th_host_scratch(call, (int64_t)threads * w->integer_count, sizeof *w->integers, &w->integers);
}

typedef struct {
    const struct th_lapack *problem;
    workspace first; /* each thread's follows the one before */
} batch_job;

static void run_range(const void *context, int64_t first, int64_t end, int thread)
{
    const batch_job *job = context;
    workspace w = job->first;
    if (thread > 0 && w.reals) {
        w.reals += thread * th_width(job->problem->type) * w.real_count;
        w.integers += (int64_t)thread * w.integer_count;
    }
    for (int64_t batch = first; batch < end; batch++) {
        const struct th_lapack one = th_lapack_part(job->problem, (int)batch, 1);
        run_one(&one, w);
    }
}

static bool calls_library(const struct th_lapack *p)
{
    return p->routine == TH_LU
               ? p->pivots != NULL
               : p->routine != TH_LU_DETERMINANT && p->routine != TH_KEEP_TRIANGLE && p->routine != TH_MIRROR_TRIANGLE;
}

/* Whether it is worth waking the library's own threads. */
static bool is_one_large_matrix(const struct th_lapack *p)
{
    const double work = (double)p->a.rows * p->a.columns * fmax(p->a.columns, p->b.columns);
    return p->batches == 1 && th_max(p->a.rows, p->b.columns) >= 256 && work >= 0x1p20;
}

THStatus th_cpu_lapack(th_call *call, const struct th_lapack *problem)
{
    TH_TRY(th_require_lapack());
    const int64_t cost = (int64_t)problem->a.rows * problem->a.columns * th_min(problem->a.columns, 1024);
    batch_job job = {.problem = problem};
    if (needs_workspace(problem->routine))
        TH_TRY(borrow_workspace(call, problem, th_thread_count(problem->batches, cost), &job.first));

    if (!calls_library(problem)) {
        th_parallel_for(problem->batches, cost, run_range, &job);
        return TH_OK;
    }
    return is_one_large_matrix(problem) ? th_run_large_blas_work(run_range, &job)
                                        : th_share_blas_work(problem->batches, cost, run_range, &job);
}
