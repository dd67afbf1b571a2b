/* Random fills and draws past 2^32 elements. */
#if IS_TYPE(Byte) && IN_THC

TYPED_TEST(a_random_fill_does_not_repeat_after_2_to_the_32_elements)
{
    enum { SAMPLE = 64 };
    const int64_t period = INT64_C(1) << 32;
    Tensor *t = OWN(CALL(newWithSize1d, period + SAMPLE));
    CALL(zero, t);
    CALL(clampedRandom, t, 1, 256);
    Tensor *head = OWN(CALL(newNarrow, t, 0, 0, SAMPLE)), *tail = OWN(CALL(newNarrow, t, 0, period, SAMPLE));
    ck_assert_int_gt(CALL(minall, tail), 0);
    ck_assert(!CALL(equal, head, tail));
}

#elif IS_TYPE(Half) && IN_THC

static const int64_t COUNT = (INT64_C(1) << 32) + 5;

TYPED_TEST(multinomial_finds_the_last_of_a_huge_number_of_classes)
{
    Tensor *weights = OWN(CALL(newWithSize1d, COUNT));
    LongTensor *drawn = empty_tensor(OF(Long));
    CALL(zero, weights);
    CALL(set1d, weights, COUNT - 1, REAL(1));
    CALL(multinomial, drawn, weights, 2, true);
    ASSERT_ELEMENTS(drawn, COUNT - 1, COUNT - 1);
}

TYPED_TEST(a_huge_number_of_classes_is_drawn)
{
    if (!on_cuda())
        SKIP("the result takes 32 GiB");
    LongTensor *drawn = empty_tensor(OF(Long));
    CALL(multinomial, drawn, TENSOR_OF(SHAPE(3, 3), 0, 1, 0, 1, 0, 0, 0, 0, 1), COUNT / 3, true);
    ck_assert_int_eq(THCudaLongTensor_sumall(state, drawn), COUNT);

    LongTensor *aliases = empty_tensor(OF(Long));
    Tensor *chances = EMPTY();
    CALL(multinomialAliasSetup, VECTOR(0, 0, 0, 1), aliases, chances);
    CALL(multinomialAliasDraw, drawn, aliases, chances);
    ck_assert_int_eq(THCudaLongTensor_sumall(state, drawn), 3 * COUNT);
}

#endif
