#if IS_FLOATING

static void TYPED(check_softmax)(shape s, int dim, layout in, layout out)
{
    const int64_t count = count_of(s), length = s.size[dim];
    int64_t inner = 1;
    for (int d = dim + 1; d < s.rank; d++)
        inner *= s.size[d];
    const bool logarithm = random_int(0, 1);
    Tensor *input = RANDOM(s, in, 97, 103), *output = POISONED(s, out);
    Tensor *gradOutput = RANDOM(s, in, -1, 1), *gradInput = POISONED(s, out);
    (logarithm ? TENSOR(logSoftmax) : TENSOR(softmax))(PASS_STATE output, input, dim);
    (logarithm ? TENSOR(logSoftmaxBackward) : TENSOR(softmaxBackward))(PASS_STATE gradInput, gradOutput, output, dim);

    value *x = VALUES_OF(input), *y = VALUES_OF(output), *g = VALUES_OF(gradOutput);
    for (int64_t slice = 0; slice < count / length; slice++) {
        const int64_t start = slice / inner * inner * length + slice % inner, end = start + length * inner;
        value sum = 0, slope = 0;
        for (int64_t i = start; i < end; i += inner) {
            sum += exp((double)x[i]);
            slope += logarithm ? g[i] : g[i] * y[i];
        }
        for (int64_t i = start; i < end; i += inner) {
            x[i] = logarithm ? x[i] - logl(sum) : exp((double)x[i]) / sum;
            g[i] = logarithm ? g[i] - exp((double)y[i]) * slope : y[i] * (g[i] - slope);
        }
    }
    const double ulps = IS_NARROW ? 1 : IS_TYPE(Float) ? 8 : 8 + sqrt((double)length);
    const double typical = fmax(1.0 / (double)length, IS_TYPE(Half) ? 1e-4 : 0);
    ASSERT_VALUES(output, x, count, WITHIN(ulps, logarithm ? 1 : typical));
    ASSERT_VALUES(gradInput, g, count, WITHIN(ulps, logarithm ? 1 : typical));
}

TYPED_TEST(softmax_and_its_gradient_take_any_layout_and_dimension)
{
    for (int trial = 0; trial < 60; trial++) {
        const shape s = random_shape(4, 9);
        TYPED(check_softmax)(s, (int)random_int(0, s.rank - 1), ANY_INPUT, ANY_OUTPUT);
    }
}

TYPED_TEST(softmax_takes_rows_of_any_length)
{
    static const int lengths[] = {1,   2,   4,   8,   10,   23,   24,   25,    40,    61,    67,    131,   133,
                                  263, 271, 512, 520, 1001, 8192, 8200, 16381, 16384, 16392, 50257, 65539, 140001};
    for (int i = 0; i < TH_COUNT_OF(lengths); i++)
        TYPED(check_softmax)(SHAPE(th_max(2, 7000 / lengths[i]), lengths[i]), 1, DENSE, DENSE);
    const shape large[] = {SHAPE(1, 270001), SHAPE(560000, 2), SHAPE(40000, 27), SHAPE(4000, 264), SHAPE(2, 262144)};
    for (int i = 0; i < TH_COUNT_OF(large) && on_cuda(); i++)
        TYPED(check_softmax)(large[i], 1, DENSE, DENSE);
    TYPED(check_softmax)(SHAPE(70, 128), 1, OFFSET, DENSE);
    TYPED(check_softmax)(SHAPE(3, 2048), 1, DENSE, OFFSET);
}

TYPED_TEST(softmax_takes_columns_of_any_length)
{
    const shape shapes[] = {SHAPE(3, 5, 1028),  SHAPE(2, 70, 131),  SHAPE(1, 600, 132), SHAPE(2, 9001, 3),
                            SHAPE(1, 17000, 4), SHAPE(700, 3, 2),   SHAPE(1, 4400, 15), SHAPE(90, 30, 5),
                            SHAPE(2, 4100, 16), SHAPE(3000, 11, 1), SHAPE(2, 128, 40),  SHAPE(2, 129, 40),
                            SHAPE(2, 257, 40)};
    for (int i = 0; i < TH_COUNT_OF(shapes); i++)
        TYPED(check_softmax)(shapes[i], 1, DENSE, DENSE);
}

TYPED_TEST(softmax_ignores_minus_infinity_and_spreads_nan)
{
    static const int lengths[] = {3, 32, 301};
    for (int trial = 0; trial < 6; trial++) {
        const int length = lengths[trial / 2], dim = trial % 2;
        value *x = test_alloc(length, 4 * sizeof *x), *want = test_alloc(length, 4 * sizeof *want);
        const value last[] = {-60000, -INFINITY, INFINITY, NAN};
        for (int i = 0; i < 4 * length; i++) {
            const int slice = dim ? i / length : i % 4, place = dim ? i % length : i / 4;
            x[i] = place == length - 1 ? last[slice] : -INFINITY;
            want[i] = slice > 0 ? NAN : place == length - 1;
        }
        Tensor *t = tensor_of(OF(Real), dim ? SHAPE(4, length) : SHAPE(length, 4), DENSE, x), *result = EMPTY();
        CALL(softmax, result, t, dim);
        ASSERT_VALUES(result, want, 4 * length, EXACT);
        for (int i = 0; i < 4 * length; i++)
            want[i] = logl(want[i]);
        CALL(logSoftmax, t, t, dim);
        ASSERT_VALUES(t, want, 4 * length, EXACT);
    }
}

/* Beside a 0, exp(x) is too small to change the sum, so it is the result. */
TYPED_TEST(softmax_keeps_the_digits_of_tiny_chances)
{
    enum { LENGTH = 2000 };
    value *x = test_alloc(LENGTH, sizeof *x);
    for (int i = 1; i < LENGTH; i++)
        x[i] = random_real(IS_TYPE(Double) ? -700 : -87, -50);
    x[1] = -800, x[2] = -60000;
    Tensor *t = tensor_of(OF(Real), SHAPE(LENGTH), DENSE, x);
    x = VALUES_OF(t);
    for (int i = 0; i < LENGTH; i++)
        x[i] = IS_TYPE(Half) && i > 0 ? 0 : exp((double)x[i]);
    CALL(softmax, t, t, 0);
    ASSERT_VALUES(t, x, LENGTH, WITHIN(IS_NARROW ? 1 : 4, 0));
}

TYPED_TEST(a_long_slice_may_begin_with_nothing_but_minus_infinity)
{
    enum { LENGTH = 70000 };
    value *x = test_alloc(LENGTH, sizeof *x), *want = test_alloc(LENGTH, sizeof *want);
    for (int i = 0; i < LENGTH - 2; i++)
        x[i] = -INFINITY;
    want[LENGTH - 2] = want[LENGTH - 1] = 0.5;
    Tensor *t = tensor_of(OF(Real), SHAPE(LENGTH), DENSE, x);
    CALL(softmax, t, t, 0);
    ASSERT_VALUES(t, want, LENGTH, EXACT);
}

TYPED_TEST(softmax_checks_its_arguments)
{
    Tensor *result = VECTOR(7), *t = VECTOR(1, 2);
    ASSERT_RAISES(CALL(softmax, result, t, 1), "dim");
    ASSERT_RAISES(CALL(logSoftmaxBackward, result, t, t, -1), "dim");
    ASSERT_RAISES(CALL(softmaxBackward, result, VECTOR(1), t, 0), "gradOutput must have size [2]");
    ASSERT_ELEMENTS(result, 7);
    CALL(logSoftmax, result, EMPTY(), 0);
    ck_assert_int_eq(result->nDimension, 0);
}

#endif
