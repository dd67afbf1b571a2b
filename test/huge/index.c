#if IS_TYPE(Byte)

enum { SIDE = (1 << 16) + 1 };
static const int64_t COUNT = (int64_t)SIDE * SIDE;

static Tensor *zeros(int64_t rows, int64_t columns)
{
    Tensor *t = OWN(CALL(newWithSize2d, rows, columns));
    CALL(zero, t);
    return t;
}

TYPED_TEST(indices_reach_the_end_of_a_huge_table)
{
    Tensor *t = zeros(SIDE, SIDE), *taken = EMPTY();
    LongTensor *places = LONGS(COUNT - 1, INT64_C(1) << 31, INT64_C(1) << 32, 0);
    CALL(put, t, places, VECTOR(1, 2, 3, 4), false);
    CALL(put, t, places, VECTOR(10, 10, 10, 10), true);
    CALL(indexFill, t, 1, LONGS(SIDE - 2), 7);
    CALL(take, taken, t, LONGS(-1, -2, INT64_C(1) << 31, INT64_C(1) << 32, 0));
    ASSERT_ELEMENTS(taken, 11, 7, 12, 13, 14);
    ck_assert_int_eq(CALL(get2d, t, SIDE - 1, SIDE - 1), 11);

    CALL(indexSelect, taken, OWN(CALL(newNarrow, t, 1, SIDE - 2, 2)), 0, LONGS(SIDE - 1, 0));
    ASSERT_ELEMENTS(taken, 7, 11, 7, 0);
}

TYPED_TEST(a_huge_number_of_values_moves)
{
    Tensor *rows = zeros(2, SIDE), *many = EMPTY();
    value *list = test_alloc(SIDE, sizeof *list);
    list[SIDE - 1] = 1;
    LongTensor *index = tensor_of(OF(Long), SHAPE(SIDE), DENSE, list);
    CALL(set2d, rows, 1, SIDE - 1, 5);
    CALL(indexSelect, many, rows, 0, index);
    ck_assert_int_eq(CALL(get2d, many, SIDE - 1, SIDE - 1), 5);
    ck_assert_int_eq(CALL(sumall, many), 5);
    CALL(indexAdd, rows, 0, index, many);
    ck_assert_int_eq(CALL(get2d, rows, 1, SIDE - 1), 10);
    ck_assert_int_eq(CALL(sumall, rows), 10);
}

TYPED_TEST(masks_reach_the_end_of_a_huge_tensor)
{
    Tensor *t = zeros(SIDE, SIDE), *mask = zeros(SIDE, SIDE), *selected = EMPTY();
    LongTensor *found = empty_tensor(OF(Long));
    CALL(set2d, mask, SIDE / 2, 3, 1);
    CALL(set2d, mask, SIDE - 1, SIDE - 1, 1);
    CALL(maskedCopy, t, mask, VECTOR(8, 9));
    CALL(nonzero, found, t);
    ASSERT_ELEMENTS(found, SIDE >> 1, 3, SIDE - 1, SIDE - 1);
    CALL(maskedSelect, selected, t, mask);
    ASSERT_ELEMENTS(selected, 8, 9);

    CALL(fill, mask, 1);
    CALL(maskedSelect, selected, t, mask);
    ASSERT_SHAPE(selected, SHAPE(COUNT));
    ck_assert_int_eq(CALL(get1d, selected, COUNT - 1), 9);
}

#endif
