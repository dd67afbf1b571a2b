/* Eigenvalues and singular values. The routines iterate, and need not end on a NaN, so they get only finite input. */
#include "core/linalg/factor.h"
#include "core/linalg/linalg.h"
#include "core/ops/map.h"

/* Runs a problem on `work`, into new `values` with one for each element of each matrix's diagonal. */
static THStatus iterate(th_call *call, th_arg arg, const th_view *work, struct th_lapack problem, th_view *values)
{
    TH_TRY(th_check_finite(call, arg, work));
    const int64_t n = th_min(problem.a.rows, problem.a.columns);
    const th_shape *shape = problem.routine == TH_GENERAL_EIGEN ? TH_SHAPE(2, n)
                            : work->shape.rank == 3             ? TH_SHAPE(problem.batches, n)
                                                                : TH_SHAPE(n);
    TH_TRY(th_scratch_view(call, values, work->type, shape));
    problem.values = values->data;
    return th_run_checked(call, problem, arg, "made the iteration fail to converge (LAPACK's info is %d)");
}

/* Leaves any vectors in `matrix`. */
static THStatus symmetric_eigen(th_call *call, th_arg a, int rank, bool upper, bool vectors, th_view *matrix,
                                th_view *values)
{
    TH_TRY(th_read_square(call, a, rank, matrix));
    TH_TRY(th_make_work(call, matrix));
    TH_TRY(th_keep_triangle(call, matrix, upper));
    struct th_lapack problem = th_lapack_on(TH_SYMMETRIC_EIGEN, matrix, NULL);
    problem.upper = upper;
    problem.vectors = vectors;
    return iterate(call, a, matrix, problem, values);
}

THStatus th_syev(th_call *call, th_arg values, th_arg vectors, th_arg a, const char *jobz, const char *uplo)
{
    th_view matrix, spectrum;
    char job = 0;
    bool upper = false;
    TH_TRY(th_read_option(4, "jobz", jobz, "NV", &job));
    TH_TRY(th_read_uplo(5, uplo, &upper));
    TH_TRY(symmetric_eigen(call, th_or_in_place(a, vectors), 2, upper, job == 'V', &matrix, &spectrum));
    if (job == 'N')
        TH_TRY(th_fill_view(call, &matrix, (th_scalar){.f = 0}));
    return TH_DELIVER(call, {values, &spectrum, false}, {vectors, &matrix, true});
}

THStatus th_batch_eigenvalues(th_call *call, th_arg values, th_arg a, const char *uplo)
{
    th_view matrices, spectra;
    bool upper = false;
    TH_TRY(th_read_uplo(3, uplo, &upper));
    TH_TRY(symmetric_eigen(call, a, 3, upper, false, &matrices, &spectra));
    return TH_DELIVER(call, {values, &spectra, false});
}

THStatus th_geev(th_call *call, th_arg values, th_arg vectors, th_arg a, const char *jobvr)
{
    th_view matrix, spectrum, storage;
    char job = 0;
    TH_TRY(th_read_option(4, "jobvr", jobvr, "NV", &job));
    TH_TRY(th_read_square(call, a, 2, &matrix));
    TH_TRY(th_make_work(call, &matrix));
    const th_view *right = job == 'V' ? &storage : NULL;
    if (right)
        TH_TRY(th_new_work(call, &matrix.shape, &storage));
    struct th_lapack problem = th_lapack_on(TH_GENERAL_EIGEN, &matrix, right);
    problem.vectors = right;
    TH_TRY(iterate(call, a, &matrix, problem, &spectrum));
    spectrum = th_transpose_of(&spectrum);
    return TH_DELIVER(call, {values, &spectrum, false}, {vectors, right, true});
}

/* Makes work of the matrices, or of their transposes if they are wide. */
static THStatus make_tall_work(th_call *call, th_view *a)
{
    if (a->shape.size[a->shape.rank - 2] < a->shape.size[a->shape.rank - 1])
        *a = th_transpose_of(a);
    return th_make_work(call, a);
}

THStatus th_gesvd(th_call *call, th_arg u, th_arg s, th_arg v, const th_arg *copy, th_arg a, const char *jobu)
{
    th_view matrix, values, left, right;
    char job = 0;
    TH_TRY(th_read_option(a.position + 1, "jobu", jobu, "ASN", &job));
    a = copy ? th_or_in_place(a, *copy) : a;
    TH_TRY(th_read_matrix(call, a, 2, &matrix));
    /* A transpose's vectors may have other signs than LAPACK gives PyTorch, so only cuSOLVER, which must, gets one. */
    th_view work = matrix;
    TH_TRY(call->device == TH_HOST && job != 'N' ? th_make_work(call, &work) : make_tall_work(call, &work));
    const int64_t m = work.shape.size[0], n = work.shape.size[1], k = th_min(m, n);
    TH_TRY(th_zero_work(call, TH_SHAPE(m, job == 'A' ? m : k), &left));
    TH_TRY(th_zero_work(call, TH_SHAPE(job == 'A' ? n : k, n), &right));

    struct th_lapack problem = th_lapack_on(TH_SVD, &work, &left);
    problem.vt = right.data;
    problem.vt_rows = (int)right.shape.size[0];
    problem.vectors = job != 'N';
    TH_TRY(iterate(call, a, &work, problem, &values));
    right = th_transpose_of(&right);
    const bool turned = m > matrix.shape.size[0];
    return TH_DELIVER(call, {u, turned ? &right : &left, true}, {s, &values, false},
                      {v, turned ? &left : &right, false}, {copy ? *copy : a, copy ? &matrix : NULL, true});
}

THStatus th_batch_singular_values(th_call *call, th_arg values, th_arg a)
{
    th_view matrices, spectra;
    TH_TRY(th_read_matrix(call, a, 3, &matrices));
    TH_TRY(make_tall_work(call, &matrices));
    TH_TRY(iterate(call, a, &matrices, th_lapack_on(TH_SVD, &matrices, NULL), &spectra));
    return TH_DELIVER(call, {values, &spectra, false});
}
