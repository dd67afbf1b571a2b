/* THLapack. One generic file defines both precisions, so one of them shows that arguments arrive in order. */
#include "support/matrix.h"

#define LAPACK(name, ...)                          \
    do {                                           \
        int info = -1;                             \
        THDoubleLapack_##name(__VA_ARGS__, &info); \
        THLapackCheck("%s: %d", #name, info);      \
    } while (0)
#define ASSERT_PAIR(x, first, second) ck_assert(fabs((x)[0] - (first)) < 1e-13 && fabs((x)[1] - (second)) < 1e-13)

/* The symmetric matrix (5 2; 2 2), and its product with (1, 2). */
static double a[4], b[2], work[256];

static double *fresh(void)
{
    memcpy(b, (double[]){9, 6}, sizeof b);
    return memcpy(a, (double[]){5, 2, 2, 2}, sizeof a);
}

TEST(lu_routines_solve_and_invert)
{
    NEEDS_LAPACK();
    int pivots[2];
    LAPACK(gesv, 2, 1, fresh(), 2, pivots, b, 2);
    ASSERT_PAIR(b, 1, 2);
    LAPACK(getrf, 2, 2, fresh(), 2, pivots);
    LAPACK(getrs, 'N', 2, 1, a, 2, pivots, b, 2);
    ASSERT_PAIR(b, 1, 2);
    LAPACK(getri, 2, a, 2, pivots, work, 256);
    ASSERT_PAIR(a, 1 / 3., -1 / 3.);
    LAPACK(trtrs, 'U', 'N', 'N', 2, 1, fresh(), 2, b, 2);
    ASSERT_PAIR(b, 0.6, 3);
}

TEST(cholesky_routines_solve_and_invert)
{
    NEEDS_LAPACK();
    int pivots[2], rank = 0;
    LAPACK(potrf, 'L', 2, fresh(), 2);
    LAPACK(potrs, 'L', 2, 1, a, 2, b, 2);
    ASSERT_PAIR(b, 1, 2);
    LAPACK(potri, 'L', 2, a, 2);
    ASSERT_PAIR(a, 1 / 3., -1 / 3.);
    LAPACK(pstrf, 'L', 2, fresh(), 2, pivots, &rank, -1, work);
    ASSERT_PAIR(a, sqrt(5), 2 / sqrt(5));
    ck_assert_int_eq(rank, 2);
    ASSERT_RAISES(LAPACK(potrf, 'L', 1, (double[]){-1}, 1), "potrf: 1");
}

TEST(qr_routines_reflect)
{
    NEEDS_LAPACK();
    double tau[2], column[] = {5, 2};
    LAPACK(gels, 'N', 2, 2, 1, fresh(), 2, b, 2, work, 256);
    ASSERT_PAIR(b, 1, 2);
    LAPACK(geqrf, 2, 2, fresh(), 2, tau, work, 256);
    LAPACK(ormqr, 'L', 'T', 2, 1, 2, a, 2, tau, column, 2, work, 256);
    ASSERT_PAIR(column, -sqrt(29), 0);
    LAPACK(orgqr, 2, 2, 2, a, 2, tau, work, 256);
    ASSERT_PAIR(a, -5 / sqrt(29), -2 / sqrt(29));
}

TEST(spectral_routines_find_the_eigenvalues)
{
    NEEDS_LAPACK();
    double values[2], imaginary[2];
    LAPACK(syev, 'N', 'U', 2, fresh(), 2, values, work, 256);
    ASSERT_PAIR(values, 1, 6);
    LAPACK(geev, 'N', 'N', 2, fresh(), 2, values, imaginary, NULL, 1, NULL, 1, work, 256);
    ASSERT_PAIR(values, 6, 1);
    LAPACK(gesvd, 'N', 'N', 2, 2, fresh(), 2, imaginary, NULL, 1, NULL, 1, work, 256);
    ASSERT_PAIR(imaginary, 6, 1);
}

/* For two rows, gesvd takes the same steps as the gesdd that tensors use. */
TEST(a_wide_matrix_has_singular_vectors_with_lapacks_signs)
{
    NEEDS_LAPACK();
    for (int trial = 0; trial < 20; trial++) {
        const int n = 3 + trial % 2;
        THDoubleTensor *by_columns = random_tensor(HOST(Double), SHAPE(n, 2), DENSE, -1, 1);
        THDoubleTensor *u = empty_tensor(HOST(Double)), *s = empty_tensor(HOST(Double));
        THDoubleTensor *v = empty_tensor(HOST(Double));
        THDoubleTensor_gesvd(u, s, v, OWN(THDoubleTensor_newTranspose(by_columns, 0, 1)), "S");
        double values[2], left[4], right[8];
        LAPACK(gesvd, 'S', 'S', 2, n, THDoubleTensor_data(by_columns), 2, values, left, 2, right, 2, work, 256);
        for (int i = 0; i < 4; i++)
            ck_assert_double_eq_tol(THDoubleTensor_get2d(u, i % 2, i / 2), left[i], 1e-9);
        for (int i = 0; i < 2 * n; i++)
            ck_assert_double_eq_tol(THDoubleTensor_get2d(v, i / 2, i % 2), right[i], 1e-9);
    }
}

TEST(a_negative_info_names_the_argument_after_the_cleanup)
{
    volatile int cleaned = 0;
    ASSERT_RAISES(THLapackCheckWithCleanup("%s: %d", THCleanup(cleaned = 1;), "gesv", -4), "gesv : Illegal Argument 4");
    ck_assert_int_eq(cleaned, 1);
}

TEST(getri_inverts_or_says_that_the_build_has_no_lapack)
{
    THFloatTensor *two = tensor_of(OF(Float), SHAPE(1, 1), DENSE, VALUES(2));
    if (has_lapack())
        THFloatTensor_getri(two, two);
    else
        ASSERT_RAISES(THFloatTensor_getri(two, two), "this build has no LAPACK");
    ASSERT_ELEMENTS(two, has_lapack() ? 0.5 : 2);
}
