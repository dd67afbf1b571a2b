#if IS_TYPE(Byte)

static const int64_t LENGTH = (INT64_C(1) << 32) + 5;

/* All 7, but for a 3 just past 2^31 and a 9 at the end. */
static Tensor *long_vector(void)
{
    Tensor *t = OWN(CALL(newWithSize1d, LENGTH));
    CALL(fill, t, 7);
    CALL(set1d, t, LENGTH / 2, 3);
    CALL(set1d, t, LENGTH - 1, 9);
    return t;
}

TYPED_TEST(selection_reaches_the_end_of_a_huge_slice)
{
    Tensor *t = long_vector(), *values = EMPTY();
    LongTensor *indices = empty_tensor(OF(Long));
    CALL(topk, values, indices, t, 2, 0, true, true);
    ASSERT_ELEMENTS(values, 9, 7);
    ASSERT_ELEMENTS(indices, LENGTH - 1, 0);
    CALL(kthvalue, values, indices, t, LENGTH, 0, true);
    ASSERT_ELEMENTS(values, 9);
    ASSERT_ELEMENTS(indices, LENGTH - 1);
    ck_assert_int_eq(CALL(medianall, t), 7);
}

#if IN_THC
TYPED_TEST(sort_of_a_huge_slice_gives_wide_indices)
{
    if (!on_cuda())
        SKIP("the indices alone take 32 GiB");
    Tensor *values = EMPTY();
    LongTensor *indices = empty_tensor(OF(Long));
    CALL(sort, values, indices, long_vector(), 0, false);
    ck_assert_int_eq(CALL(get1d, values, 0), 3);
    ck_assert_int_eq(CALL(get1d, values, LENGTH - 1), 9);
    ck_assert_int_eq(THCudaLongTensor_get1d(state, indices, 0), LENGTH / 2);
    ck_assert_int_eq(THCudaLongTensor_get1d(state, indices, LENGTH - 2), LENGTH - 2);
}
#endif

#endif
