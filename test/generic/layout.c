/* What every pointwise op does with shapes, strides and aliasing. */

static void TYPED(check_sum)(Tensor *r, Tensor *x, Tensor *y)
{
    const shape s = shape_of(x);
    value *want = VALUES_OF(x);
    const value *ys = VALUES_OF(y);
    for (int64_t i = 0; i < count_of(s); i++)
        want[i] += ys[i];
    CALL(cadd, r, x, REAL(1), y);
    ASSERT_SHAPE(r, s);
    ASSERT_VALUES(r, want, count_of(s), WITHIN(1, 0));
}

TYPED_TEST(sizes_either_side_of_vectors_tiles_and_threads)
{
    const int64_t sizes[][2] = {{1, 1},  {1, 15},  {1, 16},  {1, 17},  {3, 63},   {15, 64},   {17, 65},
                                {33, 7}, {300, 2}, {2, 255}, {2, 257}, {1, 4097}, {3, 16385}, {261, 259}};
    for (int i = 0; i < TH_COUNT_OF(sizes); i++) {
        const shape s = SHAPE(sizes[i][0], sizes[i][1]);
        for (layout l = DENSE; l <= EXPANDED; l++)
            TYPED(check_sum)(POISONED(s, l % 2 ? ANY_OUTPUT : DENSE), RANDOM(s, l, 0, 50), RANDOM(s, ANY_INPUT, 0, 50));
    }
}

TYPED_TEST(many_dimensions_in_random_layouts)
{
    for (int trial = 0; trial < 30; trial++) {
        const shape s = random_shape(7, 4);
        TYPED(check_sum)(POISONED(s, ANY_OUTPUT), RANDOM(s, ANY_INPUT, 0, 50), RANDOM(s, ANY_INPUT, 0, 50));
    }
}

/* Rows of each length at which a move changes its width, under outer dimensions that fill several tiles. */
TYPED_TEST(short_rows_broadcast_and_permuted_across_many_tiles)
{
    const int64_t widths[] = {2, 3, 4, 7, 8, 9, 16, 17, 31, 32, 33, 65, 127, 128};
    for (int i = 0; i < TH_COUNT_OF(widths); i++) {
        const int64_t height = random_int(2, 40), depth = random_int(2, 9);
        const int64_t outer = 1 + (i % 4 ? 9000 : 70000) / (widths[i] * height * depth);
        const shape s = SHAPE(outer, depth, height, widths[i]);
        Tensor *y = RANDOM(s, ANY_INPUT, 0, 50);
        for (int d = 0; d < s.rank; d++)
            y->stride[d] *= random_int(0, 1);
        TYPED(check_sum)(POISONED(s, i % 2 ? ANY_OUTPUT : DENSE), RANDOM(s, ANY_INPUT, 0, 50), y);
    }
}

static void TYPED(combine)(int op, Tensor *r, Tensor *x, Tensor *y)
{
    void (*const ops[])(STATE Tensor *, Tensor *, Tensor *) = {TENSOR(cmul), TENSOR(cdiv), TENSOR(cmax), TENSOR(cmin)};
    if (op < TH_COUNT_OF(ops))
        ops[op](PASS_STATE r, x, y);
    else
        CALL(cadd, r, x, REAL(2), y);
}

TYPED_TEST(an_operand_repeated_along_rows_acts_as_its_copy)
{
    enum { OPS = 5 };
    const int64_t widths[] = {5, 64, 105, 256, 1000, 20001};
    for (int i = 0; i < TH_COUNT_OF(widths) * OPS; i++) {
        const shape s = SHAPE(2 + 9000 / widths[i / OPS], widths[i / OPS]);
        Tensor *column = RANDOM(SHAPE(s.size[0], 1), DENSE, 1, 11);
#if IS_FLOATING
        CALL(set2d, column, 1, 0, REAL(NAN));
#endif
        Tensor *x = RANDOM(s, random_int(0, 1) ? DENSE : NARROWED, 0, 11), *want = POISONED(s, DENSE);
        Tensor *y = OWN(CALL(newExpand, column, sizes_of(s))), *r = random_int(0, 1) ? x : POISONED(s, NARROWED);
        TYPED(combine)(i % OPS, want, x, OWN(CALL(newContiguous, y)));
        TYPED(combine)(i % OPS, r, x, y);
        ASSERT_VALUES(r, VALUES_OF(want), count_of(s), EXACT);
    }
}

TYPED_TEST(shapes_may_differ_if_the_counts_agree)
{
    for (int trial = 0; trial < 20; trial++)
        TYPED(check_sum)
    (POISONED(SHAPE(4, 6), ANY_OUTPUT), RANDOM(SHAPE(4, 6), ANY_INPUT, 0, 50),
     RANDOM(SHAPE(3, 2, 4), ANY_INPUT, 0, 50));
}

TYPED_TEST(the_result_may_be_an_input)
{
    Tensor *x = RANDOM(SHAPE(9, 9), NARROWED, 0, 5), *y = RANDOM(SHAPE(3, 27), DENSE, 0, 5);
    TYPED(check_sum)(x, x, x);
    TYPED(check_sum)(x, x, OWN(CALL(newTranspose, x, 0, 1)));
    TYPED(check_sum)(y, x, y);
}

TYPED_TEST(partial_overlap_acts_as_if_the_input_were_copied)
{
    Tensor *all = RANDOM(SHAPE(3001), DENSE, 0, 20);
    Tensor *head = OWN(CALL(newNarrow, all, 0, 0, 3000)), *tail = OWN(CALL(newNarrow, all, 0, 1, 3000));
    TYPED(check_sum)(tail, head, head);
    TYPED(check_sum)(head, tail, head);
}

TYPED_TEST(growing_a_result_does_not_move_an_input_on_its_storage)
{
    Tensor *x = OWN(CALL(newClone, RANDOM(SHAPE(2000), DENSE, 0, 20)));
    TYPED(check_sum)(OWN(CALL(newNarrow, x, 0, 1999, 1)), x, x);
}

TYPED_TEST(an_expanded_result_accumulates_on_the_cpu)
{
    Tensor *totals = TENSOR_OF(SHAPE(2, 1), 10, 20);
    Tensor *spread = OWN(CALL(newExpand, totals, sizes_of(SHAPE(2, 3))));
    CALL(cadd, spread, spread, REAL(1), TENSOR_OF(SHAPE(2, 3), 1, 1, 1, 2, 2, 2));
    if (on_cuda())
        ASSERT_ELEMENTS(totals, 11, 22);
    else
        ASSERT_ELEMENTS(totals, 13, 26);
}

TYPED_TEST(fill_writes_the_view_and_nothing_else)
{
    for (layout l = DENSE; l <= EXPANDED; l++) {
        Tensor *t = POISONED(SHAPE(2, 3), l);
        CALL(fill, t, REAL(5));
        ASSERT_ELEMENTS(t, 5, 5, 5, 5, 5, 5);
        CALL(zero, t);
        ASSERT_ELEMENTS(t, 0, 0, 0, 0, 0, 0);
    }
}

TYPED_TEST(an_empty_input_empties_the_result)
{
    Tensor *r = VECTOR(1, 2);
    CALL(add, r, EMPTY(), REAL(1));
    CALL(fill, r, REAL(1));
    ck_assert_int_eq(r->nDimension, 0);
}

TYPED_TEST(a_refused_call_names_the_cause_and_changes_nothing)
{
    Tensor *r = VECTOR(7, 7), *x = VECTOR(1, 2, 3);
    ASSERT_RAISES(CALL(cmul, r, x, VECTOR(1)),
                  "Tensor_cmul: src of size [1] must have as many elements as t of size [3]");
    ASSERT_RAISES(CALL(cmul, r, NULL, x), "t is NULL");
    Tensor *shrunk = OWN(CALL(newClone, x));
    STORAGE(resize)(PASS_STATE shrunk->storage, 2);
    ASSERT_RAISES(CALL(cmul, r, x, shrunk), "outside its storage");
    ASSERT_ELEMENTS(r, 7, 7);
}
