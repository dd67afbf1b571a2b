#define ASSERT_STRIDES(t, ...) \
    ck_assert_mem_eq((t)->stride, ((int64_t[]){__VA_ARGS__}), (t)->nDimension * sizeof(int64_t))

TYPED_TEST(a_new_tensor_is_empty_and_contiguous)
{
    Tensor *t = OWN(TENSOR(new)(ONLY_STATE));
    ck_assert(CALL(nDimension, t) == 0 && CALL(nElement, t) == 0 && CALL(isContiguous, t));
    ck_assert(CALL(storage, t) && !CALL(data, t) && CALL(storageOffset, t) == 0);
    ASSERT_RAISES(CALL(size, t, 0), "dimension 0 is out of range");
    ASSERT_RAISES(CALL(nElement, NULL), "self is NULL");
}

TYPED_TEST(constructors_and_resizes_give_contiguous_shapes)
{
    ASSERT_SHAPE(OWN(CALL(newWithSize2d, 2, 3)), SHAPE(2, 3));
    ASSERT_SHAPE(OWN(CALL(newWithSize3d, 2, 0, 3)), SHAPE(2));
    ASSERT_SHAPE(OWN(CALL(newWithSize, sizes_of(SHAPE(4, 1)), NULL)), SHAPE(4, 1));
    Tensor *t = OWN(CALL(newWithSize4d, 1, 2, 3, 4));
    ASSERT_STRIDES(t, 24, 12, 4, 1);
    STORAGE(fill)(PASS_STATE t->storage, REAL(7));
    CALL(resize5d, t, 2, 1, 2, 3, 4);
    ck_assert(VALUE(STORAGE(get)(PASS_STATE t->storage, 23)) == 7);
    ck_assert(CALL(size, t, 4) == 4 && CALL(stride, t, 0) == 24 && t->storage->size == 48);
    CALL(resize4d, t, 1, 1, 1, 2);
    ck_assert(CALL(isSize, t, sizes_of(SHAPE(1, 1, 1, 2))) && t->storage->size == 48);
    CALL(resize3d, t, 2, 2, 2);
    ASSERT_STRIDES(t, 4, 2, 1);
    CALL(resizeNd, t, 2, (int64_t[]){2, 3}, (int64_t[]){-1, 2});
    ASSERT_STRIDES(t, 6, 2);
    THLongStorage *sizes = CALL(newSizeOf, t), *strides = CALL(newStrideOf, t);
    Tensor *twin = OWN(CALL(newWithStorage, t->storage, 0, sizes, strides));
    ck_assert(CALL(isSetTo, twin, t) && !CALL(isContiguous, t));
    THLongStorage_free(sizes);
    THLongStorage_free(strides);
}

TYPED_TEST(resizing_to_the_same_shape_keeps_the_strides)
{
    Tensor *t = OWN(CALL(newTranspose, TENSOR_OF(SHAPE(2, 3), 1, 2, 3, 4, 5, 6), 0, 1));
    CALL(resizeAs, t, POISONED(SHAPE(3, 2), DENSE));
    ASSERT_ELEMENTS(t, 1, 4, 2, 5, 3, 6);
    CALL(resize1d, t, 5);
    ASSERT_ELEMENTS(t, 1, 2, 3, 4, 5);
}

TYPED_TEST(a_refused_resize_changes_nothing)
{
    Tensor *t = VECTOR(1, 2);
    int64_t ones[26];
    for (int d = 0; d < 26; d++)
        ones[d] = 1;
    ASSERT_RAISES(CALL(resizeNd, t, 26, ones, NULL), "26 dimensions are too many");
    ASSERT_RAISES(CALL(resize2d, t, INT64_MAX, 4), "overflows");
    ASSERT_RAISES(CALL(resize2d, t, 1 << 29, 1 << 29), "out of memory");
    ASSERT_RAISES(CALL(resize, t, sizes_of(SHAPE(3)), sizes_of(SHAPE(INT64_MAX))), "overflows");
    ASSERT_RAISES(CALL(resize, t, sizes_of(SHAPE(3)), sizes_of(SHAPE(1, 1))), "2 strides for 1 sizes");
    ASSERT_RAISES(CALL(setStorage1d, t, NULL, -1, 1, 1), "storageOffset -1");
    ASSERT_RAISES(CALL(newWithSize2d, 1 << 29, 1 << 29), "out of memory");
    ASSERT_ELEMENTS(t, 1, 2);
}

TYPED_TEST(a_tensor_can_view_any_part_of_a_storage)
{
    Storage *s = OWN(CALL(newClone, VECTOR(0, 1, 2, 3, 4, 5, 6, 7)))->storage;
    ASSERT_ELEMENTS(OWN(CALL(newWithStorage1d, s, 1, 3, 2)), 1, 3, 5);
    ASSERT_ELEMENTS(OWN(CALL(newWithStorage2d, s, 0, 2, 1, 2, 4)), 0, 4, 1, 5);
    ASSERT_ELEMENTS(OWN(CALL(newWithStorage3d, s, 2, 1, -1, 2, 3, 1, -1)), 2, 5);
    ASSERT_ELEMENTS(OWN(CALL(newWithStorage4d, s, 7, 1, 1, 1, 1, 1, 1, 2, 0)), 7, 7);
    Tensor *t = EMPTY();
    CALL(setStorage2d, t, s, 4, 2, 2, 1, 1);
    ASSERT_ELEMENTS(t, 4, 6);
    CALL(setStorage3d, t, s, 3, 1, 1, 1, 1, 2, 1);
    ASSERT_ELEMENTS(t, 3, 4);
    CALL(setStorage4d, t, s, 0, 2, 7, 1, 1, 1, 1, 1, 1);
    ASSERT_ELEMENTS(t, 0, 7);
    CALL(setStorageNd, t, s, 6, 1, (int64_t[]){5}, NULL);
    ck_assert_int_eq(s->size, 11);
    CALL(setStorage, t, NULL, 0, sizes_of(SHAPE(5)), NULL);
    ck_assert(t->storage != s && t->storage->size == 5 && s->refcount == 5);
}

TYPED_TEST(elements_are_read_and_written_by_position)
{
    Tensor *t = POISONED(SHAPE(2, 3, 4, 5), ANY_OUTPUT), *cube = OWN(CALL(newSelect, t, 0, 1));
    Tensor *plane = OWN(CALL(newSelect, cube, 0, 2)), *row = OWN(CALL(newSelect, plane, 0, 3));
    CALL(set4d, t, 1, 2, 3, 0, REAL(1));
    CALL(set3d, cube, 2, 3, 1, REAL(2));
    CALL(set2d, plane, 3, 2, REAL(3));
    CALL(set1d, row, 3, REAL(4));
    CALL(set1d, row, 4, REAL(5));
    ASSERT_ELEMENTS(row, 1, 2, 3, 4, 5);
    ck_assert(VALUE(CALL(get1d, row, 0)) == 1 && VALUE(CALL(get2d, plane, 3, 1)) == 2);
    ck_assert(VALUE(CALL(get3d, cube, 2, 3, 2)) == 3 && VALUE(CALL(get4d, t, 1, 2, 3, 3)) == 4);
    ASSERT_RAISES(CALL(get2d, plane, 0, 5), "index 5 is out of range for dimension 1");
    ASSERT_RAISES(CALL(set1d, plane, 0, REAL(0)), "[4 x 5]");
}

TYPED_TEST(references_are_counted)
{
    Tensor *t = VECTOR(1, 2), *strided = tensor_of(OF(Real), SHAPE(2), STRIDED, VALUES(3, 4));
    ck_assert(CALL(newContiguous, t) == t && t->refcount == 2);
    CALL(freeCopyTo, t, t);
    CALL(freeCopyTo, CALL(newContiguous, strided), t);
    ASSERT_ELEMENTS(t, 3, 4);
    CALL(clearFlag, t, TH_TENSOR_REFCOUNTED);
    CALL(retain, t);
    CALL(free, t);
    CALL(free, t);
    CALL(setFlag, t, TH_TENSOR_REFCOUNTED);
    ck_assert_int_eq(t->refcount, 1);
}

TYPED_TEST(descriptions_give_the_type_and_size)
{
    Tensor *t = POISONED(SHAPE(2, 3), DENSE);
    char want[64];
    snprintf(want, sizeof want, "torch.%s%sTensor of size 2x3", IN_THC ? "Cuda" : "",
             IN_THC && IS_TYPE(Float) ? "" : TH_CONCAT_STRING_2(Real, ));
    const THDescBuff full = CALL(desc, t), sizes = CALL(sizeDesc, t);
    ck_assert_str_eq(full.str, want);
    ck_assert_str_eq(sizes.str, "[2 x 3]");
}
