#include "support/matrix.h"

#if IS_TYPE(Float) || IS_TYPE(Double)

/* The plain series, which long double can sum for the norms here. */
static matrix TYPED(series_of)(matrix a)
{
    const matrix sum = identity_matrix(a.rows);
    matrix term = identity_matrix(a.rows);
    for (int k = 1; k < 45; k++) {
        term = times(term, a);
        for (int64_t i = 0; i < a.rows * a.rows; i++)
            sum.at[i] += term.at[i] /= k;
    }
    return sum;
}

TYPED_TEST(batch_exp_sums_the_series_for_matrices_of_unlike_norms)
{
    const int64_t orders[] = {1, 2, 7, 32, 33};
    for (int i = 0; i < TH_COUNT_OF(orders); i++) {
        const int64_t n = orders[i];
        const matrix all = random_matrix(3 * n, n);
        for (int64_t e = 0; e < 3 * n * n; e++)
            all.at[e] *= e < n * n ? 0.25 : e < 2 * n * n ? 0x1p-9 : 1;
        Tensor *result = POISONED(SHAPE(3, n, n), ANY_OUTPUT);
        CALL(batchExp, result, tensor_of(OF(Real), SHAPE(3, n, n), ANY_OUTPUT, all.at));
        for (int b = 0; b < 3; b++)
            ASSERT_CLOSE(block_of(MATRIX_OF(result), b * n, n, 0, n), TYPED(series_of)(block_of(all, b * n, n, 0, n)));
    }
}

TYPED_TEST(batch_exp_of_many_rotations_in_place)
{
    enum { BATCHES = 20000 };
    const matrix angles = zero_matrix(BATCHES, 4), want = zero_matrix(BATCHES, 4);
    for (int b = 0; b < BATCHES; b++) {
        const value angle = (value)(b % 641) / 16;
        memcpy(&CELL(angles, b, 0), VALUES(0, -angle, angle, 0), 4 * sizeof(value));
        memcpy(&CELL(want, b, 0), VALUES(cosl(angle), -sinl(angle), sinl(angle), cosl(angle)), 4 * sizeof(value));
    }
    Tensor *t = tensor_of(OF(Real), SHAPE(BATCHES, 2, 2), DENSE, angles.at);
    CALL(batchExp, t, t);
    ASSERT_VALUES(t, want.at, 4 * BATCHES, WITHIN(200, 1));
}

TYPED_TEST(batch_exp_gives_nan_for_just_the_matrices_that_are_not_finite)
{
    Tensor *t = TENSOR_OF(SHAPE(3, 2, 2), 1, NAN, 0, 1, 0, 3, 0, 0, 0, 0, INFINITY, 0);
    CALL(batchExp, t, t);
    ASSERT_ELEMENTS(t, NAN, NAN, NAN, NAN, 1, 3, 0, 1, NAN, NAN, NAN, NAN);
    ASSERT_RAISES(CALL(batchExp, t, RANDOM(SHAPE(1, 2, 3), DENSE, 0, 1)), "must be square");
}

#endif
