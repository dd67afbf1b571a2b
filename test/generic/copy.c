#ifndef ONCE
#define ONCE

#define CHECK_COPY(function, to_kind, from_kind)                                                  \
    for (int trial = 0; trial < 4; trial++) {                                                     \
        const shape s = trial == 0 ? SHAPE(37, 41) : random_shape(4, 6);                          \
        void *from = random_tensor(from_kind, s, ANY_INPUT, 0, 120);                              \
        void *to = poisoned_tensor(to_kind, trial == 1 ? SHAPE(count_of(s)) : s, ANY_OUTPUT);     \
        function(PASS_STATE to, from);                                                            \
        assert_values(__FILE__, __LINE__, to_kind, to, read_values(from_kind, from), count_of(s), \
                      WITHIN(th_is_narrow((to_kind).type) && (from_kind).type == TH_Double, 0));  \
    }
#define FROM_HOST(Name) CHECK_COPY(TENSOR(copy##Name), OF(Real), HOST(Name))
#define FROM_DEVICE(Name) CHECK_COPY(TENSOR(copyCuda##Name), OF(Real), OF(Name))
#define TO_HOST(Name) CHECK_COPY(TH_CONCAT_2(TH##Name##Tensor_copyCuda, Real), HOST(Name), OF(Real))
#endif

/* Double reaches a narrow type by way of Float, so it may round twice. */
TYPED_TEST(copy_converts_from_every_type_in_any_layout)
{
    TH_EACH_TYPE(FROM_HOST)
#if IN_THC
    TH_EACH_TYPE(FROM_DEVICE)
    TH_EACH_TYPE(TO_HOST)
    CHECK_COPY(TENSOR(copyCPU), OF(Real), HOST(Real))
    CHECK_COPY(TENSOR(copyIgnoringOverlaps), OF(Real), OF(Real))
    CHECK_COPY(THTensor_(copyCuda), HOST(Real), OF(Real))
#endif
}

TYPED_TEST(copy_permutes_across_tile_edges)
{
    const shape shapes[] = {SHAPE(2, 65, 33), SHAPE(3, 700, 3), SHAPE(5, 3, 129), SHAPE(270, 1, 257)};
    for (int i = 0; i < TH_COUNT_OF(shapes) * 2; i++) {
        Tensor *from = OWN(CALL(newTranspose, RANDOM(shapes[i / 2], ANY_OUTPUT, 0, 120), i % 2, 2));
        Tensor *to = POISONED(shape_of(from), i % 4 ? DENSE : NARROWED);
        CALL(copy, to, from);
        ASSERT_VALUES(to, VALUES_OF(from), count_of(shapes[i / 2]), EXACT);
    }
}

TYPED_TEST(copy_permutes_an_input_whose_innermost_dimension_is_short)
{
    for (int length = 2; length <= 9; length += 7) {
        Tensor *from = OWN(CALL(newTranspose, RANDOM(SHAPE(70, 3, 41, length), DENSE, 0, 120), 0, 3));
        Tensor *to = POISONED(shape_of(from), DENSE);
        CALL(copy, to, from);
        ASSERT_VALUES(to, VALUES_OF(from), CALL(numel, from), EXACT);
    }
}

TYPED_TEST(copy_repeats_a_small_permuted_input)
{
    Tensor *from = OWN(CALL(newTranspose, RANDOM(SHAPE(37, 5, 1, 3), DENSE, 0, 120), 0, 3));
    from->size[2] = 9;
    from->stride[2] = 0;
    Tensor *to = POISONED(shape_of(from), DENSE);
    CALL(copy, to, from);
    ASSERT_VALUES(to, VALUES_OF(from), CALL(numel, from), EXACT);
}

TYPED_TEST(copy_splits_the_channels_of_an_image)
{
    for (int channels = 2; channels <= 5; channels++) {
        THByteTensor *image = random_tensor(HOST(Byte), SHAPE(2500, channels), DENSE, 0, 127);
        THByteTensor_transpose(image, NULL, 0, 1);
        Tensor *planes = POISONED(SHAPE(channels, 2500), DENSE);
        CALL(copyByte, planes, image);
        ASSERT_VALUES(planes, VALUES_OF(image), 2500 * channels, EXACT);
    }
}

TYPED_TEST(copy_weaves_and_unweaves_a_few_lines)
{
    for (int lines = 2; lines <= 5; lines++) {
        const int64_t length = random_int(128, 300);
        Tensor *repeated = RANDOM(SHAPE(length, 1), OFFSET, 0, 120);
        repeated->size[1] = lines;
        repeated->stride[1] = 0;
        Tensor *sources[] = {OWN(CALL(newTranspose, RANDOM(SHAPE(lines, length), NARROWED, 0, 120), 0, 1)),
                             OWN(CALL(newTranspose, RANDOM(SHAPE(length, lines), OFFSET, 0, 120), 0, 1)), repeated};
        for (int i = 0; i < TH_COUNT_OF(sources); i++) {
            Tensor *to = POISONED(shape_of(sources[i]), OFFSET);
            CALL(copy, to, sources[i]);
            ASSERT_VALUES(to, VALUES_OF(sources[i]), lines * length, EXACT);
        }
    }
}

TYPED_TEST(copy_between_shapes_that_share_no_view)
{
    Tensor *from = RANDOM(SHAPE(4, 3), TRANSPOSED, 0, 120), *to = POISONED(SHAPE(3, 4), NARROWED);
    CALL(copy, to, from);
    ASSERT_VALUES(to, VALUES_OF(from), 12, EXACT);
}

TYPED_TEST(copy_of_a_last_dimension_slice)
{
    Tensor *to = POISONED(SHAPE(2, 2), DENSE);
    CALL(copy, to, OWN(CALL(newSelect, TENSOR_OF(SHAPE(2, 2, 2), 0, 1, 2, 3, 4, 5, 6, 7), 2, 1)));
    ASSERT_ELEMENTS(to, 1, 3, 5, 7);
}

TYPED_TEST(copy_onto_its_own_memory)
{
    Tensor *t = TENSOR_OF(SHAPE(2, 2), 1, 2, 3, 4);
    CALL(copy, t, t);
    CALL(copy, t, OWN(CALL(newTranspose, t, 0, 1)));
    ASSERT_ELEMENTS(t, 1, 3, 2, 4);
    CALL(copy, OWN(CALL(newSelect, t, 1, 0)), OWN(CALL(newSelect, t, 1, 1)));
    ASSERT_ELEMENTS(t, 3, 3, 4, 4);
}

TYPED_TEST(copy_refuses_another_count)
{
    Tensor *to = VECTOR(1, 2);
    ASSERT_RAISES(CALL(copy, to, VECTOR(3, 4, 5)), "src of size [3]");
    ASSERT_ELEMENTS(to, 1, 2);
}

#if IS_TYPE(Int) || IS_TYPE(Long)
TYPED_TEST(floating_values_out_of_range_saturate)
{
    Tensor *to = POISONED(SHAPE(5), DENSE);
    CALL(copyFloat, to, VECTOR_OF(HOST(Float), NAN, INFINITY, -1e30, -2.9, 2.9));
    ASSERT_ELEMENTS(to, 0, highest_of(TYPE), lowest_of(TYPE), -2, 2);
    CALL(copyDouble, to, VECTOR_OF(HOST(Double), 1e300, NAN, -INFINITY, 0.5, -7));
    ASSERT_ELEMENTS(to, highest_of(TYPE), 0, lowest_of(TYPE), 0, -7);
}
#endif

#if IS_FLOATING && !IS_NARROW
TYPED_TEST(one_long_past_the_range_of_an_int_converts_wherever_it_lies)
{
    enum { COUNT = 1500 };
    const value large[] = {INT32_MAX + 1.0L, INT32_MIN - 1.0L, 0x1p32L + 1, INT64_MAX, INT64_MIN};
    const int places[] = {0, 511, 512, 1100, COUNT - 1};
    for (int i = 0; i < TH_COUNT_OF(large) * TH_COUNT_OF(places); i++) {
        value *values = test_alloc(COUNT, sizeof *values);
        for (int at = 0; at < COUNT; at++)
            values[at] = at % 2 ? INT32_MAX - at / 2 : INT32_MIN + at / 2;
        values[places[i % TH_COUNT_OF(places)]] = large[i / TH_COUNT_OF(places)];
        Tensor *to = POISONED(SHAPE(COUNT), DENSE);
        CALL(copyLong, to, tensor_of(HOST(Long), SHAPE(COUNT), DENSE, values));
        for (int at = 0; at < COUNT; at++)
            values[at] = (real)values[at];
        ASSERT_VALUES(to, values, COUNT, EXACT);
    }
}
#endif

#if IS_NARROW
TYPED_TEST(every_value_and_every_tie_converts_exactly)
{
    enum { COUNT = 65536 };
    value *values = test_alloc(COUNT, sizeof *values), *ties = test_alloc(COUNT, sizeof *ties);
    THTensor *patterns = poisoned_tensor(HOST(Real), SHAPE(COUNT), DENSE);
    for (int bits = 0; bits < COUNT; bits++) {
        THTensor_(data)(patterns)[bits].x = bits;
        values[bits] = load_value(TYPE, &(uint16_t){bits});
    }
    Tensor *t = POISONED(SHAPE(COUNT), DENSE);
    FloatTensor *floats = poisoned_tensor(OF(Float), SHAPE(COUNT), DENSE);
    TENSOR(TH_JOIN(copy, Real))(PASS_STATE t, patterns);
#if IN_THC
    TH_JOIN(THCudaTensor_copyCuda, Real)(state, floats, t);
#else
    TH_JOIN(THFloatTensor_copy, Real)(floats, t);
#endif
    ASSERT_VALUES(floats, values, COUNT, EXACT);

    /* Each tie, and the floats on either side of it. */
    for (int side = -1; side <= 1; side++) {
        for (int bits = 0; bits < COUNT; bits++) {
            const float tie = (float)((values[bits] + values[bits - (bits > 0)]) / 2);
            ties[bits] = side == 0 ? tie : nextafterf(tie, (float)side * INFINITY);
        }
#if IN_THC
        CALL(copyCudaFloat, t, tensor_of(OF(Float), SHAPE(COUNT), DENSE, ties));
#else
        CALL(copyFloat, t, tensor_of(OF(Float), SHAPE(COUNT), DENSE, ties));
#endif
        ASSERT_VALUES(t, ties, COUNT, EXACT);
    }
}

TYPED_TEST(floats_out_of_range_become_infinity_or_zero_and_any_nan_stays_one)
{
    const float limit = IS_TYPE(Half) ? 65520 : 0x1.FFp127F;
    THFloatTensor *floats = VECTOR_OF(HOST(Float), nextafterf(limit, 0), limit, -FLT_MAX, 1e-44, 0, 0);
    memcpy(THFloatTensor_data(floats) + 4, (uint32_t[]){0x7F800001, 0xFFFFFFFF}, 2 * sizeof(float));
    Tensor *t = POISONED(SHAPE(6), DENSE);
    CALL(copyFloat, t, floats);
    ASSERT_ELEMENTS(t, highest_of(TYPE), INFINITY, -INFINITY, 0, NAN, NAN);
    THFloatTensor *row = THFloatTensor_newWithSize2d(8, 6), *repeated = THFloatTensor_newWithTensor(floats);
    THFloatTensor_setStorage2d(repeated, floats->storage, floats->storageOffset, 8, 0, 6, 1);
    THFloatTensor_copy(OWN(row), OWN(repeated)); /* long enough for vectors */
    Tensor *many = POISONED(SHAPE(8, 6), DENSE);
    CALL(copyFloat, many, row);
    for (int i = 0; i < 8; i++)
        ASSERT_VALUES(OWN(CALL(newSelect, many, 0, i)), VALUES_OF(t), 6, EXACT);
}
#endif
