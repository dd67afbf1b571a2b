
TYPED_TEST(constants_and_identities_fill_any_layout)
{
    Tensor *r = POISONED(SHAPE(2, 3), ANY_OUTPUT);
    CALL(zeros, r, sizes_of(SHAPE(2, 3)));
    ASSERT_ELEMENTS(r, 0, 0, 0, 0, 0, 0);
    CALL(onesLike, r, r);
    ASSERT_ELEMENTS(r, 1, 1, 1, 1, 1, 1);
    CALL(eye, r, 2, 3);
    ASSERT_ELEMENTS(r, 1, 0, 0, 0, 1, 0);
    ck_assert_int_eq(CALL(numel, r), 6);
    CALL(eye, r, 2, 0);
    ASSERT_ELEMENTS(r, 1, 0, 0, 1);
    CALL(ones, r, sizes_of(SHAPE(3)));
    ASSERT_RAISES(CALL(eye, r, 0, 1), "must be positive, but is 0");
    ASSERT_ELEMENTS(r, 1, 1, 1);
    CALL(zerosLike, r, EMPTY());
    ck_assert_int_eq(CALL(numel, r), 0);
}

TYPED_TEST(range_includes_its_end_and_arange_does_not)
{
    Tensor *r = EMPTY();
    CALL(range, r, 1, 7, 2);
    ASSERT_ELEMENTS(r, 1, 3, 5, 7);
    CALL(arange, r, 7, 1, -2);
    ASSERT_ELEMENTS(r, 7, 5, 3);
    CALL(arange, r, 1, 8, 3);
    ASSERT_RAISES(CALL(range, r, 1, 7, -1), "does not lead from 1 to 7");
    ASSERT_RAISES(CALL(arange, r, 1, 7, 0), "does not lead from 1 to 7");
    ASSERT_RAISES(CALL(range, r, (accreal)INT64_MIN, (accreal)INT64_MAX, 1), "too many steps");
    ASSERT_ELEMENTS(r, 1, 4, 7);
    CALL(arange, r, 3, 3, 1);
    ck_assert_int_eq(CALL(numel, r), 0);

    for (int trial = 0; trial < 10; trial++) {
        const shape s = random_shape(2, 40);
        value *want = test_alloc(count_of(s), sizeof *want);
        for (int64_t i = 0; i < count_of(s); i++)
            want[i] = 5 + i;
        r = POISONED(s, ANY_OUTPUT);
        CALL(arange, r, 5, (accreal)(5 + count_of(s)), 1);
        ASSERT_SHAPE(r, s);
        ASSERT_VALUES(r, want, count_of(s), EXACT);
    }
}

#if IS_FLOATING
TYPED_TEST(spaced_points_hit_both_ends)
{
    Tensor *r = EMPTY();
    CALL(linspace, r, REAL(1), REAL(-1), 5);
    ASSERT_ELEMENTS(r, 1, 0.5, 0, -0.5, -1);
    CALL(linspace, r, REAL(lowest_of(TYPE)), REAL(highest_of(TYPE)), 3);
    ASSERT_ELEMENTS(r, lowest_of(TYPE), 0, highest_of(TYPE));
    CALL(linspace, r, REAL(0.1), REAL(0.7), 50);
    ASSERT_VALUE(TYPE, VALUES_OF(r)[49], 0.7, EXACT);
    CALL(logspace, r, REAL(0), REAL(3), 4);
    ASSERT_VALUES(r, VALUES(1, 10, 100, 1000), 4, WITHIN(1, 0));
    CALL(linspace, r, REAL(2), REAL(2), 1);
    ASSERT_RAISES(CALL(linspace, r, REAL(1), REAL(2), 1), "1 points cannot span");
    ASSERT_ELEMENTS(r, 2);
}
#endif

TYPED_TEST(reshape_keeps_the_order_even_in_place)
{
    for (int trial = 0; trial < 10; trial++) {
        Tensor *t = RANDOM(SHAPE(4, 6), ANY_INPUT, 0, 100), *r = trial % 2 ? t : POISONED(SHAPE(3, 8), ANY_OUTPUT);
        const value *want = VALUES_OF(t);
        CALL(reshape, r, t, sizes_of(SHAPE(3, 8)));
        ASSERT_SHAPE(r, SHAPE(3, 8));
        ASSERT_VALUES(r, want, 24, EXACT);
    }
    ASSERT_RAISES(CALL(reshape, EMPTY(), VECTOR(1, 2), sizes_of(SHAPE(3))), "as many elements");
}

static void TYPED(check_concatenation)(shape s, int dim, int count, int64_t widest, layout l)
{
    Tensor **inputs = test_alloc(count, sizeof(void *));
    int64_t rows = 1;
    for (int d = 0; d < dim; d++)
        rows *= s.size[d];
    shape total = s;
    total.size[dim] = 0;
    for (int i = 0; i < count; i++) {
        s.size[dim] = random_int(i == 0, widest);
        total.size[dim] += s.size[dim];
        inputs[i] = s.size[dim] > 0 ? RANDOM(s, l, 0, 100) : EMPTY();
    }
    value *want = test_alloc(count_of(total), sizeof *want);
    for (int64_t i = 0, left = 0; i < count; i++) {
        const int64_t width = CALL(numel, inputs[i]) / rows;
        const value *piece = VALUES_OF(inputs[i]);
        for (int64_t k = 0; k < rows * width; k++)
            want[k / width * (count_of(total) / rows) + left + k % width] = piece[k];
        left += width;
    }
    Tensor *r = random_int(0, 3) ? POISONED(total, l == DENSE ? DENSE : ANY_OUTPUT) : inputs[0];
    CALL(catArray, r, inputs, count, dim);
    ASSERT_SHAPE(r, total);
    ASSERT_VALUES(r, want, count_of(total), EXACT);
}

TYPED_TEST(cat_joins_any_number_of_inputs_in_any_layout)
{
    for (int trial = 0; trial < 16; trial++) {
        const shape s = random_shape(3, 6);
        TYPED(check_concatenation)(s, (int)random_int(0, s.rank - 1), trial % 5 + 1, 5, trial % 2 ? DENSE : ANY_INPUT);
    }
    TYPED(check_concatenation)(SHAPE(3, 1), 1, 100, 4, DENSE);
    TYPED(check_concatenation)(SHAPE(9, 1, 16), 1, 4, 20, DENSE);
    TYPED(check_concatenation)(SHAPE(1500, 1), 1, 3, 70, DENSE);
    TYPED(check_concatenation)(SHAPE(3, 1), 1, 5, 20000, DENSE);

    Tensor *r = EMPTY(), *m = TENSOR_OF(SHAPE(2, 1), 1, 2);
    CALL(cat, r, m, m, -1);
    ASSERT_RAISES(CALL(cat, r, m, VECTOR(1, 2), 0), "input 1 must have size");
    ASSERT_RAISES(CALL(cat, r, m, m, 2), "dimension 2");
    ASSERT_RAISES(CALL(catArray, r, &m, 0, 0), "must be positive");
    ASSERT_ELEMENTS(r, 1, 1, 2, 2);
    CALL(cat, r, EMPTY(), EMPTY(), 0);
    ck_assert_int_eq(CALL(numel, r), 0);
}

TYPED_TEST(cat_puts_together_what_was_cut_apart)
{
    enum { MOST = 70 };
    for (int trial = 0; trial < 20; trial++) {
        const shape s = trial % 4 ? random_shape(3, 20) : SHAPE(3, MOST, 33);
        const int dim = trial % 4 ? (int)random_int(0, s.rank - 1) : 1;
        const int64_t length = trial % 8 ? random_int(1, 24) : 1;
        Tensor *whole = RANDOM(s, ANY_INPUT, 0, 100), *r = POISONED(s, trial % 3 ? DENSE : ANY_OUTPUT), *parts[MOST];
        int count = 0;
        for (int64_t first = 0; first < s.size[dim]; first += length)
            parts[count++] = OWN(CALL(newNarrow, whole, dim, first, th_min(length, s.size[dim] - first)));
        CALL(catArray, r, parts, count, dim);
        ASSERT_VALUES(r, VALUES_OF(whole), count_of(s), EXACT);
    }
}

TYPED_TEST(cat_joins_short_pieces_of_permuted_tensors)
{
    enum { MANY = 5 };
    for (int trial = 0; trial < 12; trial++) {
        const int64_t length = 1 + trial / 2 % 3;
        const int pieces = trial < 6 ? MANY : 2;
        Tensor *whole = OWN(CALL(newTranspose, RANDOM(SHAPE(pieces * length, 7, 37), DENSE, 0, 100), 0, 2));
        if (trial % 2)
            CALL(transpose, whole, NULL, 0, 1);
        Tensor *r = EMPTY(), *parts[MANY];
        for (int i = 0; i < pieces; i++)
            parts[i] = OWN(CALL(newNarrow, whole, 2, i * length, length));
        CALL(catArray, r, parts, pieces, 2);
        ASSERT_VALUES(r, VALUES_OF(whole), CALL(numel, whole), EXACT);
    }
}

TYPED_TEST(cat_stacks_transposed_matrices_along_a_last_dimension)
{
    enum { PIECES = 8 };
    Tensor *whole = OWN(CALL(newTranspose, RANDOM(SHAPE(PIECES, 19, 37), DENSE, 0, 100), 0, 2));
    Tensor *r = EMPTY(), *parts[PIECES];
    for (int i = 0; i < PIECES; i++) {
        parts[i] = OWN(CALL(newNarrow, whole, 2, i, 1));
        parts[i]->stride[2] = 1;
    }
    CALL(catArray, r, parts, PIECES, 2);
    ASSERT_VALUES(r, VALUES_OF(whole), CALL(numel, whole), EXACT);
}

/* The CPU takes slabs of the result, and in each goes through all the pieces. */
TYPED_TEST(cat_joins_large_permuted_pieces_that_take_turns)
{
    enum { PIECES = 3, LENGTH = 17 };
    const int64_t layers = 2100 / (int64_t)sizeof(real);
    const int threads = THGetNumThreads();
    THSetNumThreads(2);
    Tensor *whole = OWN(CALL(newTranspose, RANDOM(SHAPE(layers, PIECES * LENGTH, 9), DENSE, 0, 100), 1, 2));
    Tensor *parts[PIECES];
    for (int i = 0; i < PIECES; i++)
        parts[i] = OWN(CALL(newNarrow, whole, 2, i * LENGTH, LENGTH));
    for (layout l = DENSE; l < EXPANDED; l++) {
        Tensor *r = POISONED(shape_of(whole), l);
        CALL(catArray, r, parts, PIECES, 2);
        ASSERT_VALUES(r, VALUES_OF(whole), CALL(numel, whole), EXACT);
    }
    THSetNumThreads(threads);
}

TYPED_TEST(cat_may_write_beside_its_inputs_or_over_them)
{
    Tensor *t = VECTOR(1, 2, 3, 0, 0, 0), *first = OWN(CALL(newNarrow, t, 0, 0, 1));
    Tensor *next = OWN(CALL(newNarrow, t, 0, 1, 2));
    CALL(cat, OWN(CALL(newNarrow, t, 0, 3, 3)), next, first, 0);
    ASSERT_ELEMENTS(t, 1, 2, 3, 2, 3, 1);
    CALL(cat, OWN(CALL(newNarrow, t, 0, 0, 3)), next, first, 0);
    ASSERT_ELEMENTS(t, 2, 3, 1, 2, 3, 1);
}

TYPED_TEST(diag_extracts_and_embeds)
{
    Tensor *r = EMPTY(), *m = TENSOR_OF(SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
    CALL(diag, r, m, 1);
    ASSERT_ELEMENTS(r, 2, 6);
    CALL(diag, r, r, -1);
    ASSERT_ELEMENTS(r, 0, 0, 0, 2, 0, 0, 0, 6, 0);
    CALL(diag, r, m, -2);
    ck_assert_int_eq(CALL(numel, r), 0);
    ASSERT_RAISES(CALL(diag, r, POISONED(SHAPE(1, 1, 1), DENSE), 0), "a vector or a matrix");
}

TYPED_TEST(triangles_zero_the_other_side)
{
    for (int trial = 0; trial < 24; trial++) {
        const bool upper = trial % 2, wide = trial < 6;
        const int64_t rows = random_int(1, 9), columns = wide ? random_int(256, 300) : random_int(1, 9);
        const int64_t k = trial == 22 ? INT64_MAX : trial == 23 ? INT64_MIN : random_int(-rows, columns);
        Tensor *t = RANDOM(SHAPE(rows, columns), wide ? DENSE : ANY_INPUT, 1, 100);
        Tensor *r = trial % 3 || CALL(stride, t, 0) * CALL(stride, t, 1) == 0
                        ? POISONED(SHAPE(rows, columns), wide ? DENSE : ANY_OUTPUT)
                        : t;
        value *want = VALUES_OF(t);
        for (int64_t i = 0; i < rows * columns; i++)
            if (upper ? i % columns - i / columns < k : i % columns - i / columns > k)
                want[i] = 0;
        (upper ? TENSOR(triu) : TENSOR(tril))(PASS_STATE r, t, k);
        ASSERT_VALUES(r, want, rows * columns, EXACT);
    }
    ASSERT_RAISES(CALL(tril, EMPTY(), VECTOR(1), 0), "2 dimensions");
}

TYPED_TEST(cross_multiplies_along_a_dimension_of_three)
{
    for (int trial = 0; trial < 6; trial++) {
        const shape s = SHAPE(4, 3, 5);
        Tensor *a = RANDOM(s, ANY_OUTPUT, 0, 9), *b = RANDOM(s, ANY_INPUT, 0, 9);
        Tensor *r = trial % 3 ? POISONED(s, ANY_OUTPUT) : a;
        const value *x = VALUES_OF(a), *y = VALUES_OF(b);
        value want[60];
        for (int i = 0; i < 60; i++) {
            const int base = i - i / 5 % 3 * 5, next = base + (i / 5 + 1) % 3 * 5, last = base + (i / 5 + 2) % 3 * 5;
            want[i] = x[next] * y[last] - x[last] * y[next];
        }
        CALL(cross, r, a, b, trial % 2 ? 1 : -1);
        ASSERT_VALUES(r, want, 60, WITHIN(2, 81));
    }
    ASSERT_RAISES(CALL(cross, EMPTY(), VECTOR(1, 2), VECTOR(1, 2), -1), "no dimension of size 3");
    ASSERT_RAISES(CALL(cross, EMPTY(), VECTOR(1, 2), VECTOR(1, 2), 0), "must have size 3");
    ASSERT_RAISES(CALL(cross, EMPTY(), VECTOR(1, 2, 3), VECTOR(1, 2), 0), "b must have size");
}
