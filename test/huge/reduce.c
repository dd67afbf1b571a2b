#if IS_TYPE(Byte)

static const int64_t LENGTH = (INT64_C(1) << 32) + 6;

/* All 0, but for a final 1. */
static Tensor *long_vector(void)
{
    Tensor *t = OWN(CALL(newWithSize1d, LENGTH));
    CALL(zero, t);
    CALL(set1d, t, LENGTH - 1, 1);
    return t;
}

TYPED_TEST(reductions_reach_the_end_of_a_huge_slice)
{
    Tensor *t = long_vector(), *values = EMPTY();
    LongTensor *indices = empty_tensor(OF(Long));
    CALL(max, values, indices, t, 0, 0);
    ASSERT_ELEMENTS(values, 1);
    ASSERT_ELEMENTS(indices, LENGTH - 1);
    CALL(add, t, t, 2);
    ck_assert_int_eq(CALL(sumall, t), 2 * LENGTH + 1);
    ck_assert(!CALL(equal, OWN(CALL(newNarrow, t, 0, 0, LENGTH - 1)), OWN(CALL(newNarrow, t, 0, 1, LENGTH - 1))));
}

TYPED_TEST(reductions_reach_the_last_of_a_huge_number_of_slices)
{
    Tensor *t = long_vector(), *sums = EMPTY();
    CALL(resize2d, t, LENGTH / 2, 2);
    CALL(sum, sums, t, 1, 0);
    ck_assert_int_eq(CALL(get1d, sums, LENGTH / 2 - 1), 1);
    ck_assert_int_eq(CALL(sumall, sums), 1);
    CALL(sum, sums, t, 0, 0);
    ASSERT_ELEMENTS(sums, 0, 1);
}

TYPED_TEST(cumsum_carries_through_a_huge_slice)
{
    Tensor *t = long_vector();
    CALL(set1d, t, 0, 3);
    CALL(cumsum, t, t, 0);
    ck_assert_int_eq(CALL(get1d, t, LENGTH - 1), 4);
    ck_assert_int_eq(CALL(sumall, t), 3 * LENGTH + 1);
}

TYPED_TEST(cumsum_writes_all_of_a_huge_number_of_slices)
{
    Tensor *zeros = OWN(CALL(newWithSize3d, 309504, 1, 16384)), *result = OWN(CALL(newWithSize3d, 309504, 1, 16384));
    CALL(zero, zeros);
    CALL(fill, result, 77);
    CALL(cumsum, result, zeros, 1);
    ck_assert_int_eq(CALL(maxall, result), 0);
}

#endif
