#define MATRIX() TENSOR_OF(SHAPE(2, 3), 1, 2, 3, 4, 5, 6)

TYPED_TEST(views_pick_the_right_elements)
{
    Tensor *m = MATRIX();
    ASSERT_ELEMENTS(OWN(CALL(newNarrow, m, 1, 1, 2)), 2, 3, 5, 6);
    ASSERT_ELEMENTS(OWN(CALL(newSelect, m, 1, 2)), 3, 6);
    ASSERT_ELEMENTS(OWN(CALL(newTranspose, m, 0, 1)), 1, 4, 2, 5, 3, 6);
    ASSERT_ELEMENTS(OWN(CALL(newUnfold, m, 1, 2, 1)), 1, 2, 2, 3, 4, 5, 5, 6);
    ck_assert(CALL(isSetTo, OWN(CALL(newWithTensor, m)), m));
#if IN_THC
    ASSERT_SHAPE(OWN(CALL(newFoldBatchDim, POISONED(SHAPE(2, 3, 4), DENSE))), SHAPE(6, 4));
    ASSERT_RAISES(CALL(newFoldBatchDim, VECTOR(1)), "at least 2 dimensions");
#endif
}

TYPED_TEST(a_null_source_means_self)
{
    Tensor *t = EMPTY();
    CALL(set, t, MATRIX());
    CALL(transpose, t, NULL, 0, 1);
    CALL(unfold, t, NULL, 0, 1, 2);
    CALL(narrow, t, NULL, 1, 1, 1);
    CALL(unsqueeze1d, t, NULL, 0);
    CALL(unsqueeze1d, t, NULL, 4);
    ASSERT_SHAPE(t, SHAPE(1, 2, 1, 1, 1));
    CALL(squeeze1d, t, NULL, 1);
    CALL(squeeze1d, t, NULL, 2);
    CALL(select, t, NULL, 0, 0);
    ASSERT_SHAPE(t, SHAPE(2, 1, 1));
    ASSERT_ELEMENTS(t, 4, 6);
    CALL(squeeze, t, NULL);
    ASSERT_SHAPE(t, SHAPE(2));
    CALL(squeeze, t, TENSOR_OF(SHAPE(1, 1), 9));
    ASSERT_SHAPE(t, SHAPE(1));
}

TYPED_TEST(a_view_in_another_shape_keeps_the_order_or_is_refused)
{
    for (int trial = 0; trial < 20; trial++) {
        Tensor *t = RANDOM(SHAPE(4, 6), ANY_INPUT, 0, 100),
               *split = OWN(CALL(newView, t, sizes_of(SHAPE(2, -1, 1, 3, 2))));
        ASSERT_SHAPE(split, SHAPE(2, 2, 1, 3, 2));
        ASSERT_VALUES(split, VALUES_OF(t), 24, EXACT);
        ASSERT_VALUES(OWN(CALL(newView, split, sizes_of(SHAPE(4, 6)))), VALUES_OF(t), 24, EXACT);
    }
    ASSERT_RAISES(CALL(newView, POISONED(SHAPE(2, 3), TRANSPOSED), sizes_of(SHAPE(6))), "make it contiguous");
    ASSERT_RAISES(CALL(newView, MATRIX(), sizes_of(SHAPE(-1, 4))), "invalid for 6 elements");
    ASSERT_RAISES(CALL(newView, MATRIX(), sizes_of(SHAPE(-1, -1))), "invalid for 6 elements");
}

TYPED_TEST(expanding_repeats_dimensions_of_size_one)
{
    Tensor *column = TENSOR_OF(SHAPE(2, 1), 1, 2), *results[] = {EMPTY(), EMPTY()};
    CALL(expand, results[0], column, sizes_of(SHAPE(1, -1, 2)));
    ASSERT_ELEMENTS(results[0], 1, 1, 2, 2);
    CALL(expandNd, results, (Tensor *[]){column, VECTOR(7, 8, 9)}, 2);
    ASSERT_ELEMENTS(results[0], 1, 1, 1, 2, 2, 2);
    ASSERT_ELEMENTS(results[1], 7, 8, 9, 7, 8, 9);
    ASSERT_RAISES(CALL(newExpand, column, sizes_of(SHAPE(3, 1))), "[2 x 1] cannot be expanded to [3 x 1]");
    ASSERT_RAISES(CALL(newExpand, column, sizes_of(SHAPE(-1, 2, 1))), "cannot be expanded");
    ASSERT_RAISES(CALL(expandNd, results, ((Tensor *[]){MATRIX(), VECTOR(1, 2)}), 2), "do not broadcast");
}

TYPED_TEST(a_refused_view_leaves_self_alone)
{
    Tensor *t = VECTOR(7, 7), *m = MATRIX();
    ASSERT_RAISES(CALL(narrow, t, m, 2, 0, 1), "dimension 2 is out of range for src of size [2 x 3]");
    ASSERT_RAISES(CALL(narrow, t, m, 1, 3, 1), "index 3");
    ASSERT_RAISES(CALL(narrow, t, m, 1, 1, INT64_MAX), "from index 1");
    ASSERT_RAISES(CALL(select, t, NULL, 0, 0), "vector");
    ASSERT_RAISES(CALL(transpose, t, m, 0, -1), "dimension -1");
    ASSERT_RAISES(CALL(unfold, t, m, 1, 4, 1), "window size 4");
    ASSERT_RAISES(CALL(unfold, t, m, 1, 2, 0), "step 0");
    ASSERT_RAISES(CALL(unsqueeze1d, t, m, 3), "dimension 3");
    ASSERT_ELEMENTS(t, 7, 7);
}
