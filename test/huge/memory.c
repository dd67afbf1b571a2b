#if IS_TYPE(Byte)

static const int64_t SIDE = (1 << 16) + 1;

TYPED_TEST(copies_and_pointwise_ops_reach_the_end_of_a_huge_tensor)
{
    Tensor *a = OWN(CALL(newWithSize2d, SIDE, SIDE)), *b = OWN(CALL(newWithSize2d, SIDE, SIDE));
    CALL(fill, a, 1);
    CALL(set2d, a, SIDE - 1, SIDE - 2, 5);
    CALL(copy, b, OWN(CALL(newTranspose, a, 0, 1)));
    CALL(cadd, b, b, 2, a);
    ck_assert_int_eq(CALL(get2d, b, SIDE - 2, SIDE - 1), 7);
    ck_assert_int_eq(CALL(get2d, b, SIDE - 1, SIDE - 2), 11);
    ck_assert_int_eq(CALL(sumall, b), 3 * SIDE * SIDE + 12);
    CALL(tril, b, a, 0);
    ck_assert_int_eq(CALL(sumall, b), SIDE * (SIDE + 1) / 2 + 4);
}

TYPED_TEST(a_small_view_may_span_a_huge_storage)
{
    Storage *storage = STORAGE(newWithSize)(PASS_STATE(INT64_C(1) << 32) + 64);
    Tensor *t = OWN(CALL(newWithStorage2d, storage, 5, 3, INT64_C(1) << 31, 2, 7)), *result = EMPTY();
    STORAGE(free)(PASS_STATE storage);
    CALL(copy, t, TENSOR_OF(SHAPE(3, 2), 5, 2, 3, 6, 1, 4));
    CALL(add, t, t, 1);
    CALL(cumsum, result, t, 0);
    ASSERT_ELEMENTS(result, 6, 3, 10, 10, 12, 15);
    CALL(sum, result, t, 0, false);
    ASSERT_ELEMENTS(result, 12, 15);
    CALL(sort, result, empty_tensor(OF(Long)), t, 0, false);
    ASSERT_ELEMENTS(result, 2, 3, 4, 5, 6, 7);
    CALL(cat, result, t, t, 1);
    ASSERT_ELEMENTS(result, 6, 3, 6, 3, 4, 7, 4, 7, 2, 5, 2, 5);
    CALL(maskedSelect, result, t, BYTES(1, 0, 0, 0, 0, 1));
    ASSERT_ELEMENTS(result, 6, 5);
}

#if IN_THC
TYPED_TEST(ops_are_right_after_the_card_has_been_full)
{
    enum { MAX_BLOCKS = 4096, SMALLEST = 1 << 20 };
    if (!on_cuda())
        SKIP("the host would swap, not fail");
    THCDeviceAllocator *allocator = THCState_getDeviceAllocator(state);
    allocator->emptyCache(allocator->state);
    const uint64_t held_before = THCCachingAllocator_currentMemoryCached(0);

    Storage **blocks = test_alloc(MAX_BLOCKS, sizeof(Storage *));
    int count = 0;
    THSetErrorMode(TH_ERRORS_RETURN);
    for (int64_t size = INT64_C(1) << 34; size >= SMALLEST; size /= 4)
        while (count < MAX_BLOCKS && (blocks[count] = STORAGE(newWithSize)(state, size)))
            count++;
    THSetErrorMode(TH_ERRORS_RAISE);
    ck_assert(count > 0 && count < MAX_BLOCKS && THLastStatus() == TH_NO_MEMORY);
    while (count > 0)
        STORAGE(free)(state, blocks[--count]);

    /* This fits no idle block, so the cache must give them back. */
    size_t free_bytes = 0, total_bytes = 0;
    THCudaCheck(THCudaMemGetInfo(state, &free_bytes, &total_bytes));
    Tensor *t = CALL(newWithSize1d, (int64_t)free_bytes / 2);
    CALL(fill, t, 3);
    ck_assert_int_eq(CALL(sumall, t), 3 * (free_bytes / 2));
    CALL(free, t);
    allocator->emptyCache(allocator->state);
    ck_assert_uint_le(THCCachingAllocator_currentMemoryCached(0), held_before);
}
#endif

#endif
