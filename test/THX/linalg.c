/* Solvers and factorisations, judged by multiplying their results back. */
#include "THX/support/tensors.h"
#include "support/matrix.h"

#define NEARLY WITHIN(1e4, 1)
#define ASSERT_SAME(got, want) ASSERT_X(got, THX_DOUBLE, x_shape(want), x_values(want), NEARLY)

static THXTensor *drawn(shape s)
{
    return x_random(THX_DOUBLE, s, ANY_OUTPUT, -1, 1);
}

static THXTensor *tensor_from(matrix m)
{
    return x_tensor(THX_DOUBLE, SHAPE(m.rows, m.columns), ANY_OUTPUT, m.at);
}

static THXTensor *two_of(matrix a, matrix b)
{
    return EVAL(stack, (const THXTensor *[]){tensor_from(a), tensor_from(b)}, 2, 0);
}

static THXTensor *flipped(const THXTensor *matrices)
{
    return VIEW(transpose, matrices, -2, -1);
}

static THXTensor *applied(const THXTensor *a, const THXTensor *x, bool left)
{
    return left ? EVAL(matmul, a, x) : EVAL(matmul, x, a);
}

static void assert_orthonormal_columns(const THXTensor *q)
{
    const int64_t n = THXTensor_size(q, -1);
    ASSERT_X(EVAL(matmul, flipped(q), q), THX_DOUBLE, SHAPE(2, n, n),
             x_values(two_of(identity_matrix(n), identity_matrix(n))), NEARLY);
}

THX_TEST(solvers_undo_products_from_either_side)
{
    NEEDS_LAPACK();
    THXTensor *a = two_of(regular_matrix(4), regular_matrix(4)), *lu = x_fresh(), *pivots = x_fresh();
    THXTensor *x = drawn(SHAPE(3, 2, 4, 4)), *vectors = drawn(SHAPE(2, 4));
    OK(THX_linalg_lu_factor(lu, pivots, a, true));
    for (int left = 0; left < 2; left++) {
        ASSERT_SAME(EVAL(linalg_solve, a, applied(a, x, left), left), x);
        ASSERT_SAME(EVAL(linalg_lu_solve, lu, pivots, applied(a, x, left), left, false), x);
        ASSERT_SAME(EVAL(linalg_lu_solve, lu, pivots, applied(flipped(a), x, left), left, true), x);
    }
    THXTensor *b = VIEW(squeeze, EVAL(matmul, a, VIEW(unsqueeze, vectors, 2)), 2);
    ASSERT_SAME(EVAL(linalg_solve, a, b, true), vectors);
    ASSERT_REFUSED(THX_linalg_solve(b, EVAL(mul_scalar, a, 0), b, true), "singular");
    ASSERT_REFUSED(THX_linalg_solve(b, a, drawn(SHAPE(3, 2)), true), "do not fit");
}

THX_TEST(a_triangular_solve_reads_one_triangle)
{
    NEEDS_LAPACK();
    const matrix whole = definite_matrix(4);
    THXTensor *x = drawn(SHAPE(2, 4, 4));
    for (int form = 0; form < 8; form++) {
        const bool upper = form & 1, left = form & 2, unit = form & 4;
        const matrix triangle = triangle_of(whole, upper);
        for (int i = 0; unit && i < 4; i++)
            CELL(triangle, i, i) = 1;
        THXTensor *b = applied(tensor_from(triangle), x, left);
        ASSERT_SAME(EVAL(linalg_solve_triangular, tensor_from(whole), b, upper, left, unit), x);
    }
}

THX_TEST(lu_takes_any_shape_and_gives_determinants)
{
    NEEDS_LAPACK();
    THXTensor *tall = X_OF(THX_FLOAT, SHAPE(3, 2), 1, 3, 4, 4, 2, 3), *lu = x_fresh(), *pivots = x_fresh();
    OK(THX_linalg_lu_factor(lu, pivots, tall, true));
    ASSERT_X_IS(lu, THX_FLOAT, SHAPE(3, 2), 4, 4, 0.25, 2, 0.5, 0.5);
    ASSERT_X_IS(pivots, THX_INT, SHAPE(2), 2, 2);
    THXTensor *batch = X_OF(THX_FLOAT, SHAPE(3, 2, 2), 2, 1, 1, 3, 1, 2, 4, 4, 1, 2, 2, 4), *info = x_fresh();
    ASSERT_X_IS(EVAL(linalg_det, batch), THX_FLOAT, SHAPE(3), 5, -4, 0);
    OK(THX_linalg_lu_factor_ex(lu, pivots, info, batch, true, false));
    ASSERT_X_IS(info, THX_INT, SHAPE(3), 0, 0, 2);
}

THX_TEST(definite_matrices_have_cholesky_factors_and_eigenvectors)
{
    NEEDS_LAPACK();
    THXTensor *a = two_of(definite_matrix(4), definite_matrix(4)), *x = drawn(SHAPE(2, 4, 3));
    THXTensor *b = EVAL(matmul, a, x), *values = x_fresh(), *vectors = x_fresh();
    for (int upper = 0; upper < 2; upper++) {
        THXTensor *factor = EVAL(linalg_cholesky, a, upper);
        ASSERT_SAME(applied(factor, flipped(factor), !upper), a);
        ASSERT_SAME(EVAL(cholesky_solve, b, factor, upper), x);
        ASSERT_SAME(EVAL(matmul, EVAL(cholesky_inverse, factor, upper), b), x);
    }
    OK(THX_linalg_eigh(values, vectors, a, "L"));
    assert_orthonormal_columns(vectors);
    ASSERT_SAME(EVAL(matmul, EVAL(mul, vectors, VIEW(unsqueeze, values, 1)), flipped(vectors)), a);
    ASSERT_SAME(EVAL(linalg_eigvalsh, a, "U"), values);
    ASSERT_SAME(EVAL(matmul, EVAL(linalg_pinv, a, true), b), x);
    ASSERT_REFUSED(THX_linalg_cholesky(b, EVAL(neg, a), false), "not positive definite");
}

THX_TEST(qr_and_svd_rebuild_tall_and_wide_matrices)
{
    NEEDS_LAPACK();
    for (int form = 0; form < 4; form++) {
        const bool full = form & 1, tall = form & 2;
        THXTensor *a = drawn(tall ? SHAPE(2, 5, 3) : SHAPE(2, 3, 5)), *u = x_fresh(), *s = x_fresh(), *v = x_fresh();
        OK(THX_linalg_qr(u, v, a, full ? "complete" : "reduced"));
        assert_orthonormal_columns(u);
        ck_assert(THXTensor_size(u, 2) == (full && tall ? 5 : 3) && x_values(v)[THXTensor_size(v, 2)] == 0);
        ASSERT_SAME(EVAL(matmul, u, v), a);
        OK(THX_linalg_svd(u, s, v, a, full));
        assert_orthonormal_columns(u);
        assert_orthonormal_columns(flipped(v));
        ASSERT_SAME(EVAL(matmul, EVAL(mul, VIEW(narrow, u, 2, 0, 3), VIEW(unsqueeze, s, 1)), VIEW(narrow, v, 1, 0, 3)),
                    a);
        ASSERT_SAME(EVAL(linalg_svdvals, a), s);
    }
}

THX_TEST(least_squares_gives_the_shortest_best_solution)
{
    NEEDS_LAPACK();
    THXTensor *line = X_OF(THX_DOUBLE, SHAPE(3, 2), 1, 0, 1, 1, 1, 2), *b = X_VECTOR(THX_DOUBLE, 6, 0, 0);
    THXTensor *x = x_fresh(), *residuals = x_fresh(), *rank = x_fresh();
    OK(THX_linalg_lstsq(x, residuals, rank, x_fresh(), line, b, "gelsd"));
    ASSERT_X(x, THX_DOUBLE, SHAPE(2), VALUES(5, -3), NEARLY);
    ASSERT_X(residuals, THX_DOUBLE, SHAPE(1), VALUES(6), NEARLY);
    THXTensor *ones = X_OF(THX_DOUBLE, SHAPE(3, 2), 1, 1, 1, 1, 1, 1);
    OK(THX_linalg_lstsq_rcond(x, residuals, rank, x_fresh(), ones, b, 1e-9, NULL));
    ASSERT_X(x, THX_DOUBLE, SHAPE(2), VALUES(1, 1), NEARLY);
    ASSERT_X_IS(rank, THX_LONG, RANK_0, 1);
    ASSERT_X(EVAL(linalg_pinv_rcond, X_OF(THX_DOUBLE, SHAPE(2, 2), 0, 4, 1, 0), 0.5, false), THX_DOUBLE, SHAPE(2, 2),
             VALUES(0, 0, 0.25, 0), NEARLY);
}

/* Pascal's matrix has a condition number of 8,500, which would cost a factorisation in Float four digits. */
THX_TEST(a_small_pseudo_inverse_keeps_the_digits_of_a_float)
{
    NEEDS_LAPACK();
    THXTensor *pascal =
        X_OF(THX_FLOAT, SHAPE(5, 5), 1, 1, 1, 1, 1, 1, 2, 3, 4, 5, 1, 3, 6, 10, 15, 1, 4, 10, 20, 35, 1, 5, 15, 35, 70);
    for (int hermitian = 0; hermitian < 2; hermitian++)
        ASSERT_X(
            EVAL(linalg_pinv, pascal, hermitian), THX_FLOAT, SHAPE(5, 5),
            VALUES(5, -10, 10, -5, 1, -10, 30, -35, 19, -4, 10, -35, 46, -27, 6, -5, 19, -27, 17, -4, 1, -4, 6, -4, 1),
            WITHIN(8, 1));
}
