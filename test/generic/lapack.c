/* Factorisations and solvers, each checked by the identity that defines it. */
#include "support/matrix.h"

#if IS_TYPE(Float) || IS_TYPE(Double)

#ifndef ONCE
#define ONCE
static const int64_t orders[] = {1, 2, 5, 8, 9, 16, 17, 32, 33, 70};
static const int64_t rectangles[][2] = {{1, 1}, {1, 4}, {4, 1}, {5, 5}, {9, 4}, {4, 9}, {40, 35}};
#define FOR_EACH_ORDER(n) for (int64_t i_ = 0, n = 1; i_ < TH_COUNT_OF(orders) && (n = orders[i_]); i_++)
#define FOR_EACH_RECTANGLE(m, n)                                                                                       \
    for (int64_t i_ = 0, m = 1, n = 1; i_ < TH_COUNT_OF(rectangles) && (m = rectangles[i_][0], n = rectangles[i_][1]); \
         i_++)

/* Of full rank, and well conditioned. */
static matrix full_rank_matrix(int64_t m, int64_t n)
{
    const matrix a = random_matrix(m, n);
    for (int64_t i = 0; i < th_min(m, n); i++)
        CELL(a, i, i) = (value)(m + n);
    return a;
}

/* One triangle, with NaN in the other. */
static matrix half_poisoned(matrix a, bool upper)
{
    const matrix t = triangle_of(a, upper);
    for (int64_t i = 0; i < t.rows; i++)
        for (int64_t j = upper ? 0 : i + 1; j < (upper ? i : t.columns); j++)
            CELL(t, i, j) = NAN;
    return t;
}

static matrix stacked(matrix (*make)(int64_t n), int64_t batches, int64_t n)
{
    const matrix all = zero_matrix(batches * n, n);
    for (int64_t b = 0; b < batches; b++)
        memcpy(&CELL(all, b * n, 0), make(n).at, n * n * sizeof(value));
    return all;
}

static matrix member(matrix all, int64_t batch, int64_t rows)
{
    return block_of(all, batch * rows, rows, 0, all.columns);
}

static matrix gram(matrix a)
{
    return times(transposed(a), a);
}
#endif

static Tensor *TYPED(given)(matrix m)
{
    return tensor_of(OF(Real), SHAPE(m.rows, m.columns), ANY_OUTPUT, m.at);
}
#define GIVEN TYPED(given)
#define BATCH(m, batches) \
    ((Tensor *)tensor_of(OF(Real), SHAPE(batches, (m).rows / (batches), (m).columns), ANY_OUTPUT, (m).at))
#define INTS() ((IntTensor *)empty_tensor(OF(Int)))

TYPED_TEST(gesv_solves_and_getri_inverts)
{
    NEEDS_LAPACK();
    FOR_EACH_ORDER (n) {
        const matrix a = regular_matrix(n), b = random_matrix(n, 3);
        Tensor *x = EMPTY(), *lu = EMPTY(), *inverse = POISONED(SHAPE(n, n), ANY_OUTPUT);
        CALL(gesv, x, lu, GIVEN(b), GIVEN(a));
        ASSERT_CLOSE(times(a, MATRIX_OF(x)), b);
        ASSERT_CLOSE(gram(from_lu(MATRIX_OF(lu), NULL)), gram(a));
        ck_assert(x->stride[0] == 1 && lu->stride[0] == 1);
        CALL(getri, inverse, GIVEN(a));
        ASSERT_CLOSE(times(a, MATRIX_OF(inverse)), identity_matrix(n));
    }
}

TYPED_TEST(results_may_be_the_inputs)
{
    NEEDS_LAPACK();
    Tensor *a = TENSOR_OF(SHAPE(2, 2), 0, 2, 4, 0), *b = VECTOR(6, 4);
    CALL(getri, a, NULL);
    ASSERT_ELEMENTS(a, 0, 0.25, 0.5, 0);
    CALL(gesv, b, a, b, a);
    ASSERT_SHAPE(b, SHAPE(2, 1));
    ASSERT_ELEMENTS(b, 8, 24);
}

TYPED_TEST(work_in_place_on_a_slice_shows_in_the_whole_tensor)
{
    NEEDS_LAPACK();
    Tensor *batch = TENSOR_OF(SHAPE(2, 2, 2), 0, 2, 4, 0, 4, 2, 2, 10);
    Tensor *first = OWN(CALL(newSelect, batch, 0, 0)), *second = OWN(CALL(newSelect, batch, 0, 1));
    CALL(getri, first, NULL);
    CALL(potrf, second, second, "U");
    ASSERT_ELEMENTS(batch, 0, 0.25, 0.5, 0, 2, 1, 0, 3);
}

TYPED_TEST(the_r_of_qr_and_batched_results_are_contiguous)
{
    NEEDS_LAPACK();
    Tensor *a = BATCH(stacked(regular_matrix, 2, 3), 2), *r = EMPTY(), *lu = EMPTY(), *x = EMPTY();
    IntTensor *pivots = INTS();
    CALL(qr, EMPTY(), r, GIVEN(regular_matrix(3)));
    CALL(btrifact, lu, pivots, NULL, 1, a);
    CALL(btrisolve, x, a, lu, pivots);
    ck_assert(CALL(isContiguous, r) && CALL(isContiguous, lu) && CALL(isContiguous, x));
}

TYPED_TEST(gels_gives_the_closest_or_the_shortest_solution)
{
    NEEDS_LAPACK();
    FOR_EACH_RECTANGLE (m, n) {
        const matrix a = full_rank_matrix(m, n), t = transposed(a), y = random_matrix(m, 2);
        const matrix b = m < n ? times(a, times(t, y)) : y;
        Tensor *x = EMPTY();
        CALL(gels, x, EMPTY(), GIVEN(b), GIVEN(a));
        ASSERT_SHAPE(x, SHAPE(th_max(m, n), 2));
        const matrix solution = block_of(MATRIX_OF(x), 0, n, 0, 2);
        ASSERT_CLOSE(m < n ? solution : times(gram(a), solution), times(t, y));
    }
}

TYPED_TEST(cholesky_reads_one_triangle_then_solves_and_inverts)
{
    NEEDS_LAPACK();
    FOR_EACH_ORDER (n) {
        for (int upper = 0; upper < 2; upper++) {
            const char *uplo = upper ? "U" : "l";
            const matrix a = definite_matrix(n), b = random_matrix(n, 2);
            Tensor *factor = EMPTY(), *x = EMPTY();
            CALL(potrf, factor, GIVEN(half_poisoned(a, upper)), uplo);
            const matrix f = MATRIX_OF(factor);
            ASSERT_CLOSE(gram(upper ? f : transposed(f)), a);
            CALL(potrs, x, GIVEN(b), GIVEN(half_poisoned(f, upper)), uplo);
            ASSERT_CLOSE(times(a, MATRIX_OF(x)), b);
            CALL(potri, x, GIVEN(half_poisoned(f, upper)), uplo);
            ASSERT_CLOSE(times(a, MATRIX_OF(x)), identity_matrix(n));
        }
    }
}

TYPED_TEST(qr_is_orthonormal_times_triangular)
{
    NEEDS_LAPACK();
    FOR_EACH_RECTANGLE (m, n) {
        const int64_t k = th_min(m, n);
        const matrix a = random_matrix(m, n);
        Tensor *q = EMPTY(), *r = EMPTY(), *reflectors = EMPTY(), *tau = EMPTY();
        CALL(qr, q, r, GIVEN(a));
        ASSERT_CLOSE(gram(MATRIX_OF(q)), identity_matrix(k));
        ASSERT_CLOSE(times(MATRIX_OF(q), MATRIX_OF(r)), a);
        CALL(geqrf, reflectors, tau, GIVEN(a));
        ASSERT_SHAPE(tau, SHAPE(k));
        ASSERT_CLOSE(block_of(triangle_of(MATRIX_OF(reflectors), true), 0, k, 0, n), MATRIX_OF(r));
#if !IN_THC
        CALL(orgqr, r, reflectors, tau);
        ASSERT_CLOSE(block_of(MATRIX_OF(r), 0, m, 0, k), MATRIX_OF(q));
        CALL(ormqr, r, reflectors, tau, GIVEN(a), "L", "T");
        ASSERT_CLOSE(MATRIX_OF(r), triangle_of(MATRIX_OF(reflectors), true));
        CALL(ormqr, r, reflectors, tau, GIVEN(transposed(a)), "R", "N");
        ASSERT_CLOSE(transposed(MATRIX_OF(r)), triangle_of(MATRIX_OF(reflectors), true));
#endif
    }
}

TYPED_TEST(syev_diagonalises)
{
    NEEDS_LAPACK();
    FOR_EACH_ORDER (n) {
        const matrix a = definite_matrix(n);
        Tensor *values = EMPTY(), *vectors = EMPTY(), *alone = EMPTY();
        CALL(syev, values, vectors, GIVEN(half_poisoned(a, n % 2)), "V", n % 2 ? "U" : "L");
        const matrix v = MATRIX_OF(vectors);
        const value *w = VALUES_OF(values);
        ASSERT_CLOSE(times(times(v, diagonal_matrix(w, n)), transposed(v)), a);
        for (int64_t i = 1; i < n; i++)
            ck_assert(w[i - 1] <= w[i]);
        CALL(syev, alone, vectors, GIVEN(a), "N", "U");
        ASSERT_CLOSE(MATRIX_OF(alone), MATRIX_OF(values));
    }
}

TYPED_TEST(geev_pairs_complex_eigenvalues)
{
    NEEDS_LAPACK();
    FOR_EACH_ORDER (n) {
        const matrix a = random_matrix(n, n), blocks = zero_matrix(n, n);
        Tensor *values = EMPTY(), *vectors = EMPTY();
        CALL(geev, values, vectors, GIVEN(a), "V");
        const matrix w = MATRIX_OF(values), v = MATRIX_OF(vectors);
        for (int64_t i = 0; i < n; i++) {
            CELL(blocks, i, i) = CELL(w, i, 0);
            if (CELL(w, i, 1) != 0)
                CELL(blocks, i, CELL(w, i, 1) > 0 ? i + 1 : i - 1) = CELL(w, i, 1);
        }
        ASSERT_CLOSE(times(a, v), times(v, blocks));
        ck_assert(CELL(gram(v), 0, 0) > 0);
    }
    Tensor *values = EMPTY(), *untouched = VECTOR(7);
    CALL(geev, values, untouched, TENSOR_OF(SHAPE(2, 2), 1, -2, 2, 1), "N");
    ASSERT_VALUES(values, VALUES(1, 2, 1, -2), 4, WITHIN(8, 1));
    ASSERT_ELEMENTS(untouched, 7);
}

TYPED_TEST(gesvd_is_thin_or_square)
{
    NEEDS_LAPACK();
    FOR_EACH_RECTANGLE (m, n) {
        const int64_t k = th_min(m, n);
        const matrix a = random_matrix(m, n);
        Tensor *u = EMPTY(), *s = EMPTY(), *v = EMPTY(), *copy = EMPTY(), *alone = EMPTY();
        for (int all = 0; all < 2; all++) {
            CALL(gesvd, u, s, v, GIVEN(a), all ? "A" : "S");
            ASSERT_CLOSE(gram(MATRIX_OF(u)), identity_matrix(all ? m : k));
            ASSERT_CLOSE(gram(MATRIX_OF(v)), identity_matrix(all ? n : k));
            const matrix scaled = times(block_of(MATRIX_OF(u), 0, m, 0, k), diagonal_matrix(VALUES_OF(s), k));
            ASSERT_CLOSE(times(scaled, transposed(block_of(MATRIX_OF(v), 0, n, 0, k))), a);
        }
        CALL(gesvd2, u, alone, v, copy, GIVEN(a), "N");
        ASSERT_CLOSE(MATRIX_OF(alone), MATRIX_OF(s));
        ASSERT_CLOSE(MATRIX_OF(copy), a);
    }
}

TYPED_TEST(batches_are_factorised_solved_and_inverted)
{
    NEEDS_LAPACK();
    FOR_EACH_ORDER (n) {
        const int64_t batches = n < 33 ? 21 : n < 70 ? 3 : 2, pivot = n != 5;
        const matrix a = stacked(pivot ? regular_matrix : definite_matrix, batches, n),
                     b = random_matrix(batches * n, 2);
        Tensor *lu = EMPTY(), *x = EMPTY(), *y = EMPTY(), *inverses = EMPTY();
        IntTensor *pivots = INTS();
        CALL(btrifact, lu, pivots, NULL, (int)pivot, BATCH(a, batches));
        CALL(btrisolve, x, BATCH(b, batches), lu, pivots);
        CALL(btrisolve, y, OWN(CALL(newSelect, BATCH(b, batches), 2, 1)), lu, pivots);
        CALL(batchInverse, inverses, BATCH(a, batches));
        ASSERT_SHAPE(y, SHAPE(batches, n));
        ASSERT_CLOSE(((matrix){batches * n, 1, VALUES_OF(y)}), block_of(MATRIX_OF(x), 0, batches * n, 1, 1));
        const matrix factors = MATRIX_OF(lu), swaps = MATRIX_OF(pivots), xs = MATRIX_OF(x), is = MATRIX_OF(inverses);
        for (int64_t i = 0; i < batches; i++) {
            ASSERT_CLOSE(from_lu(member(factors, i, n), &CELL(swaps, i, 0)), member(a, i, n));
            ASSERT_CLOSE(times(member(a, i, n), member(xs, i, n)), member(b, i, n));
            ASSERT_CLOSE(times(member(a, i, n), member(is, i, n)), identity_matrix(n));
        }
    }
}

TYPED_TEST(the_pivot_is_the_first_of_the_largest_magnitudes)
{
    NEEDS_LAPACK();
    Tensor *lu = EMPTY();
    IntTensor *pivots = INTS();
    /* After the first swap, the rows that tie are in the opposite order to the one they came in. */
    CALL(btrifact, lu, pivots, NULL, true, TENSOR_OF(SHAPE(1, 3, 3), 1, 2, 0, 0, -2, 1, -4, 0, 8));
    ASSERT_ELEMENTS(pivots, 3, 2, 3);
    ASSERT_ELEMENTS(lu, -4, 0, 8, 0, -2, 1, -0.25, -1, 3);
}

TYPED_TEST(batch_log_det_follows_from_known_factors)
{
    NEEDS_LAPACK();
    for (int64_t n = 1; n < 70; n += n < 20 ? 4 : 15) {
        enum { BATCHES = 11 };
        const matrix all = zero_matrix(BATCHES * n, n);
        value signs[BATCHES], logs[BATCHES];
        for (int b = 0; b < BATCHES; b++) {
            const matrix factors = random_matrix(n, n), swaps = zero_matrix(n, 1);
            value determinant = 1;
            for (int64_t i = 0; i < n; i++) {
                for (int64_t j = 0; j < i; j++)
                    CELL(factors, i, j) /= 16;
                CELL(factors, i, i) = (value)(random_int(4, 9) * (random_int(0, 1) ? 1 : -1));
                swaps.at[i] = (value)random_int(i + 1, n);
                determinant *= swaps.at[i] == i + 1 ? CELL(factors, i, i) : -CELL(factors, i, i);
            }
            memcpy(&CELL(all, b * n, 0), from_lu(factors, swaps.at).at, n * n * sizeof(value));
            signs[b] = determinant < 0 ? -1 : 1;
            logs[b] = logl(fabsl(determinant));
        }
        memset(all.at, 0, n * sizeof(value));
        signs[0] = 0;
        logs[0] = -INFINITY;
        Tensor *got_signs = EMPTY(), *got_logs = POISONED(SHAPE(BATCHES), ANY_OUTPUT);
        CALL(batchLogDet, got_signs, got_logs, BATCH(all, BATCHES));
        ASSERT_VALUES(got_signs, signs, BATCHES, EXACT);
        ASSERT_VALUES(got_logs, logs, BATCHES, WITHIN(16, 1));
    }
}

TYPED_TEST(batch_spectra_are_those_of_each_matrix)
{
    NEEDS_LAPACK();
    FOR_EACH_RECTANGLE (m, n) {
        const matrix symmetric = stacked(definite_matrix, 3, n), any = random_matrix(3 * m, n);
        Tensor *eigen = EMPTY(), *singular = EMPTY(), *one = EMPTY();
        CALL(batchEigenvalues, eigen, BATCH(symmetric, 3), "L");
        CALL(batchSingularValues, singular, BATCH(any, 3));
        for (int b = 0; b < 3; b++) {
            CALL(syev, one, EMPTY(), GIVEN(member(symmetric, b, n)), "V", "U");
            ASSERT_CLOSE(transposed(member(MATRIX_OF(eigen), b, 1)), MATRIX_OF(one));
            CALL(gesvd, EMPTY(), one, EMPTY(), GIVEN(member(any, b, m)), "S");
            ASSERT_CLOSE(transposed(member(MATRIX_OF(singular), b, 1)), MATRIX_OF(one));
        }
    }
}

TYPED_TEST(singular_and_indefinite_matrices_are_errors_that_change_nothing)
{
    NEEDS_LAPACK();
    Tensor *r = VECTOR(7), *other = VECTOR(7), *b = VECTOR(1, 1), *singular = TENSOR_OF(SHAPE(2, 2), 1, 2, 0, 0);
    Tensor *batch = TENSOR_OF(SHAPE(2, 2, 2), 1, 0, 0, 1, 1, 2, 2, 4), *nan = POISONED(SHAPE(2, 2), DENSE);
    ASSERT_RAISES(CALL(gesv, r, other, b, singular), "a is singular: pivot 2 is zero");
    ck_assert_int_eq(THLastStatus(), TH_NUMERICAL);
    ASSERT_RAISES(CALL(getri, singular, singular), "singular");
    ASSERT_RAISES(CALL(gels, r, other, b, singular), "singular");
    ASSERT_RAISES(CALL(potrs, r, b, singular, "U"), "singular");
    ASSERT_RAISES(CALL(potri, r, singular, "U"), "singular");
    ASSERT_RAISES(CALL(potrf, r, singular, "U"), "not positive definite: its leading minor of order 2");
    ASSERT_RAISES(CALL(batchInverse, r, batch), "matrix 1 of a is singular");
    ASSERT_RAISES(CALL(btrifact, r, INTS(), NULL, 1, batch), "matrix 1 of a is singular");
    ASSERT_RAISES(CALL(potrf, r, nan, "U"), "NaN");
    ASSERT_RAISES(CALL(syev, r, other, nan, "V", "U"), "NaN");
    ASSERT_RAISES(CALL(geev, r, other, nan, "V"), "NaN");
    ASSERT_RAISES(CALL(gesvd, r, other, EMPTY(), nan, "S"), "NaN");
    ASSERT_ELEMENTS(singular, 1, 2, 0, 0);
    ASSERT_ELEMENTS(r, 7);
    ASSERT_ELEMENTS(other, 7);

    IntTensor *pivots = INTS(), *info = INTS();
    CALL(btrifact, r, pivots, info, 1, batch);
    ASSERT_ELEMENTS(info, 0, 2);
    ASSERT_RAISES(CALL(btrisolve, other, singular, r, pivots), "matrix 1 of lu is singular");
}

TYPED_TEST(solvers_refuse_bad_shapes_options_and_pivots)
{
    Tensor *r = VECTOR(7), *square = GIVEN(identity_matrix(2)), *wide = GIVEN(random_matrix(2, 3));
    Tensor *batch = BATCH(identity_matrix(2), 1), *huge = EMPTY();
    CALL(expand, huge, TENSOR_OF(SHAPE(1, 1), 1), sizes_of(SHAPE(INT64_C(1) << 31, 1)));
    ASSERT_RAISES(CALL(getri, r, wide), "a must be square, but has size [2 x 3]");
    ASSERT_RAISES(CALL(gesv, r, EMPTY(), VECTOR(1, 2, 3), square), "of 2 rows, but has size [3]");
    ASSERT_RAISES(CALL(qr, r, EMPTY(), batch), "[1 x 2 x 2]");
    ASSERT_RAISES(CALL(qr, r, EMPTY(), huge), "too large");
    ASSERT_RAISES(CALL(potrf, r, square, "X"), "uplo must be one of the letters UL");
    ASSERT_RAISES(CALL(syev, r, EMPTY(), square, NULL, "U"), "jobz");
    ASSERT_RAISES(
        CALL(btrisolve, r, TENSOR_OF(SHAPE(1, 2), 1, 1), batch, tensor_of(OF(Int), SHAPE(1, 2), DENSE, VALUES(1, 3))),
        "pivots holds 3");
    ASSERT_ELEMENTS(r, 7);
}

#if !IN_THC
TYPED_TEST(trtrs_takes_every_option)
{
    NEEDS_LAPACK();
    for (int options = 0; options < 8; options++) {
        const bool upper = options & 1, transpose = options & 2, unit = options & 4;
        const matrix a = definite_matrix(4), t = triangle_of(a, upper), b = random_matrix(4, 2);
        Tensor *x = EMPTY(), *copy = EMPTY();
        CALL(trtrs, x, copy, GIVEN(b), GIVEN(a), upper ? "U" : "L", transpose ? "T" : "N", unit ? "U" : "N");
        for (int i = 0; i < 4 && unit; i++)
            CELL(t, i, i) = 1;
        ASSERT_CLOSE(times(transpose ? transposed(t) : t, MATRIX_OF(x)), b);
        ASSERT_CLOSE(MATRIX_OF(copy), a);
    }
}

TYPED_TEST(pstrf_takes_the_largest_pivot_first)
{
    NEEDS_LAPACK();
    Tensor *factor = EMPTY();
    IntTensor *pivots = INTS();
    CALL(pstrf, factor, pivots, TENSOR_OF(SHAPE(2, 2), 5, 4, 4, 16), "U", -1);
    ASSERT_ELEMENTS(factor, 4, 1, 0, 2);
    ASSERT_ELEMENTS(pivots, 2, 1);
    ASSERT_RAISES(CALL(pstrf, factor, pivots, TENSOR_OF(SHAPE(2, 2), 1, 1, 1, 1), "L", -1), "pivot 2 is too small");
}
#endif

#undef INTS
#undef BATCH
#undef GIVEN
#elif IN_THC && !IS_FLOATING

TYPED_TEST(btrifact_refuses_integers)
{
    ASSERT_RAISES(CALL(btrifact, EMPTY(), empty_tensor(OF(Int)), NULL, 1, TENSOR_OF(SHAPE(1, 1, 1), 1)), "floating");
}

#endif
