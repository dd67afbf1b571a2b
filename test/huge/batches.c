/* Ops that treat each item of a batch alone. A huge batch must end as a batch of two does. */
#if (IS_TYPE(Byte) || IN_THC) && (IS_TYPE(Byte) || IS_TYPE(Half) || IS_TYPE(Float))

#define ITEMS(t, first, count) OWN(CALL(newNarrow, t, 0, first, count))

/* The pair's first item over and over, and then its second, so that both lie past 2^32 elements. */
static Tensor *TYPED(stretched)(Tensor *pair)
{
    shape s = shape_of(pair);
    s.size[0] = (INT64_C(1) << 33) / count_of(s) + 3;
    Tensor *huge = OWN(CALL(newWithSize, sizes_of(s), NULL));
    CALL(copy, huge, OWN(CALL(newExpand, ITEMS(pair, 0, 1), sizes_of(s))));
    CALL(copy, ITEMS(huge, s.size[0] - 1, 1), ITEMS(pair, 1, 1));
    return huge;
}

static void TYPED(assert_ends)(Tensor *huge, Tensor *pair)
{
    const int64_t count = count_of(shape_of(pair));
    const tolerance allowed = WITHIN(IS_TYPE(Half) ? 2 : 100, 4);
    ASSERT_VALUES(ITEMS(huge, 0, 1), VALUES_OF(pair), count / 2, allowed);
    ASSERT_VALUES(ITEMS(huge, huge->size[0] - 2, 2), VALUES_OF(pair), count, allowed);
}

/* Runs a statement that makes y from x, for a pair of that shape and for a huge batch. */
#define ASSERT_STRETCHES(s, ...)                                                                  \
    do {                                                                                          \
        if (!IS_TYPE(Byte) && !on_cuda())                                                         \
            SKIP("it is too large for the host");                                                 \
        Tensor *pair = RANDOM(s, DENSE, 0, IS_TYPE(Byte) ? 9 : 1), *results[2];                   \
        for (int is_huge = 0; is_huge < 2; is_huge++) {                                           \
            Tensor *x = is_huge ? TYPED(stretched)(pair) : pair, *y = results[is_huge] = EMPTY(); \
            __VA_ARGS__;                                                                          \
        }                                                                                         \
        TYPED(assert_ends)(results[1], results[0]);                                               \
    } while (0)

#if !(IN_THC && IS_TYPE(Byte))

#define WINDOWS(padding) (&(THConvolution){{1, 1}, {padding, padding}, {1, 1}, .groups = 1})

TYPED_TEST(convolution_of_one_channel_reaches_the_last_image)
{
    Tensor *weight = TENSOR_OF(SHAPE(1, 1, 3), 1, 2, 3);
    ASSERT_STRETCHES(SHAPE(2, 1, 4096), CALL(convolution, y, x, weight, NULL, WINDOWS(1)));
}

TYPED_TEST(convolution_reaches_the_last_image)
{
    const int64_t channels = IS_TYPE(Byte) ? 2 : 64;
    const shape filters = IS_TYPE(Byte) ? SHAPE(2, 2, 1, 2) : SHAPE(64, 64, 3, 3);
    Tensor *weight = RANDOM(filters, DENSE, 0, IS_TYPE(Byte) ? 9 : 0.01);
    ASSERT_STRETCHES(SHAPE(2, channels, 64, 64), CALL(convolution, y, x, weight, NULL, WINDOWS(1)));
}

#endif
#if IS_TYPE(Byte)

TYPED_TEST(cross_reaches_the_last_row)
{
    Tensor *row = TENSOR_OF(SHAPE(1, 3), 1, 2, 3);
    ASSERT_STRETCHES(SHAPE(2, 3), CALL(cross, y, x, OWN(CALL(newExpand, row, sizes_of(shape_of(x)))), 1));
}

#elif IS_TYPE(Half)

TYPED_TEST(addmm_takes_more_rows_than_an_int_holds)
{
    Tensor *factor = TENSOR_OF(SHAPE(2, 2), 1, 2, 3, 4);
    ASSERT_STRETCHES(SHAPE(2, 2), CALL(addmm, y, REAL(1), x, REAL(1), x, factor));
}

TYPED_TEST(the_gradients_of_windows_reach_the_last_image)
{
    Tensor *weight = RANDOM(SHAPE(4, 4, 3, 3), DENSE, 0, 0.1);
    const THPooling pooling = {2, {3, 3}, {1, 1}, {1, 1}, .dilation = {1, 1}};
    ASSERT_STRETCHES(SHAPE(2, 4, 32, 32), {
        CALL(convolutionBackward, y, NULL, NULL, x, x, weight, WINDOWS(1));
        CALL(avgPoolBackward, y, y, x, &pooling);
    });
}

TYPED_TEST(a_recurrence_reaches_the_last_sequence)
{
    Tensor *weight = RANDOM(SHAPE(8, 8), DENSE, -0.2, 0.2);
    ASSERT_STRETCHES(SHAPE(2, 8),
                     CALL(recur, y, EMPTY(), EMPTY(), NULL, x, weight, NULL, x, NULL, TH_CELL_TANH, NULL, 1, false));
}

#else

TYPED_TEST(lu_reaches_the_last_matrix)
{
    ASSERT_STRETCHES(SHAPE(2, 8, 8), CALL(btrifact, y, empty_tensor(OF(Int)), NULL, true, x));
}

TYPED_TEST(matrix_exp_reaches_the_last_matrix)
{
    ASSERT_STRETCHES(SHAPE(2, 8, 8), CALL(batchExp, y, x));
}

#endif
#endif
