#if IS_FLOATING

#if IS_NARROW
#define Channels FloatTensor
#define CHANNEL_KIND OF(Float)
#else
#define Channels Tensor
#define CHANNEL_KIND OF(Real)
#endif

/* With the channels moved to the place in memory that the last dimension had. */
static Tensor *TYPED(batch_of)(shape s, layout l, bool channels_last, double low, double high)
{
    if (!channels_last)
        return RANDOM(s, l, low, high);
    const int64_t channels = s.size[1];
    s.size[1] = s.size[s.rank - 1];
    s.size[s.rank - 1] = channels;
    Tensor *t = RANDOM(s, l, low, high);
    return OWN(CALL(newTranspose, t, 1, s.rank - 1));
}

static void TYPED(check_batch_norm)(shape s, layout in, layout out, bool channels_last)
{
    const int64_t count = count_of(s), channels = s.size[1], n = count / channels, inner = n / s.size[0];
    const bool training = random_int(0, 3) > 0, affine = random_int(0, 3) > 0;
    Tensor *input = TYPED(batch_of)(s, in, channels_last, 98, 102),
           *gradOutput = TYPED(batch_of)(s, in, channels_last, -1, 1);
    Tensor *output = TYPED(batch_of)(s, out, channels_last, 7, 7),
           *gradInput = TYPED(batch_of)(s, out, channels_last, 7, 7);
    enum { MEAN, INVSTD, RUNNING_MEAN, RUNNING_VAR, GRAD_WEIGHT, GRAD_BIAS, WEIGHT, BIAS, VECTORS };
    Channels *v[VECTORS];
    value *want[VECTORS];
    for (int i = 0; i < VECTORS; i++) {
        v[i] = random_tensor(CHANNEL_KIND, SHAPE(channels), out, 0.5, 1.5);
        want[i] = VALUES_OF(v[i]);
    }
    CALL(batchNormStats, v[MEAN], v[INVSTD], input, v[RUNNING_MEAN], v[RUNNING_VAR], 0.25, 0.125);
    CALL(batchNormApply, output, input, v[MEAN], v[INVSTD], affine ? v[WEIGHT] : NULL, affine ? v[BIAS] : NULL);
    CALL(batchNormBackward, gradInput, v[GRAD_WEIGHT], v[GRAD_BIAS], gradOutput, input, v[MEAN], v[INVSTD],
         affine ? v[WEIGHT] : NULL, training);

    value *x = VALUES_OF(input), *g = VALUES_OF(gradOutput), *mean = VALUES_OF(v[MEAN]), *invstd = VALUES_OF(v[INVSTD]);
#define FOR_EACH_ELEMENT(i) \
    for (int64_t k = 0, i = c * inner; k < n; k++, i = (k / inner * channels + c) * inner + k % inner)
    for (int64_t c = 0; c < channels; c++) {
        value sum = 0, squares = 0, slopes = 0, products = 0;
        FOR_EACH_ELEMENT (i)
            sum += x[i];
        FOR_EACH_ELEMENT (i) {
            squares += (x[i] - sum / n) * (x[i] - sum / n);
            x[i] = (x[i] - mean[c]) * invstd[c];
            slopes += g[i];
            products += g[i] * x[i];
        }
        want[MEAN][c] = sum / n;
        want[INVSTD][c] = 1 / sqrtl(squares / n + 0.125);
        want[RUNNING_MEAN][c] = 0.75 * want[RUNNING_MEAN][c] + 0.25 * sum / n;
        want[RUNNING_VAR][c] = 0.75 * want[RUNNING_VAR][c] + 0.25 * squares / (n - 1);
        want[GRAD_WEIGHT][c] = products;
        want[GRAD_BIAS][c] = slopes;
        const value weight = affine ? want[WEIGHT][c] : 1;
        FOR_EACH_ELEMENT (i) {
            g[i] = (training ? g[i] - slopes / n - x[i] * products / n : g[i]) * invstd[c] * weight;
            x[i] = x[i] * weight + (affine ? want[BIAS][c] : 0);
        }
    }
#undef FOR_EACH_ELEMENT
    const double ulps = IS_TYPE(Double) ? 16 + 4 * sqrt((double)n) : 4;
    for (int i = 0; i < VECTORS; i++)
        ASSERT_VALUES(v[i], want[i], channels, WITHIN(ulps, i < GRAD_WEIGHT ? 1 : sqrt((double)n)));
    ASSERT_VALUES(output, x, count, WITHIN(4, 2));
    ASSERT_VALUES(gradInput, g, count, WITHIN(ulps, 2));
}

TYPED_TEST(batch_norm_and_its_gradients_take_any_layout)
{
    for (int trial = 0; trial < 50; trial++) {
        const shape s = random_shape(4, 7);
        if (s.rank > 1)
            TYPED(check_batch_norm)(s, ANY_INPUT, ANY_OUTPUT, random_int(0, 1));
    }
}

TYPED_TEST(batch_norm_takes_runs_and_batches_of_any_length)
{
    const shape shapes[] = {SHAPE(9, 3, 15),   SHAPE(9, 3, 16),   SHAPE(5, 4, 49),   SHAPE(5, 3, 49),
                            SHAPE(20, 3, 124), SHAPE(70, 2, 132), SHAPE(3, 2, 3001), SHAPE(1, 1, 40000),
                            SHAPE(9000, 4),    SHAPE(300, 132),   SHAPE(3, 1100, 2), SHAPE(23001, 3),
                            SHAPE(131, 7, 9),  SHAPE(130, 11, 49)};
    for (int i = 0; i < 2 * TH_COUNT_OF(shapes); i++)
        TYPED(check_batch_norm)(shapes[i / 2], DENSE, DENSE, i % 2);
    TYPED(check_batch_norm)(SHAPE(6, 4, 256), OFFSET, DENSE, false);
}

/* Against the separate calls, which the tests above check. */
static void TYPED(check_in_one_call)(shape s, layout l, bool channels_last, bool training)
{
    const int64_t count = count_of(s), channels = s.size[1];
    const bool relu = random_int(0, 3) > 0;
    Tensor *input = TYPED(batch_of)(s, l, channels_last, 8, 12), *want = EMPTY();
    Tensor *addend = random_int(0, 1) ? TYPED(batch_of)(s, l, channels_last, -1, 1) : NULL;
    Tensor *output = TYPED(batch_of)(s, l == ANY_INPUT ? ANY_OUTPUT : l, channels_last, 7, 7);
    enum { MEAN, INVSTD, RUNNING_MEAN, RUNNING_VAR, GRAD_WEIGHT, GRAD_BIAS, VECTORS };
    Channels *got[VECTORS], *apart[VECTORS], *weight = random_tensor(CHANNEL_KIND, SHAPE(channels), DENSE, -1, 1),
                                             *bias = random_tensor(CHANNEL_KIND, SHAPE(channels), DENSE, -1, 1);
    for (int i = 0; i < VECTORS; i++) {
        got[i] = random_tensor(CHANNEL_KIND, SHAPE(channels), DENSE, 9, 11);
        apart[i] = tensor_of(CHANNEL_KIND, SHAPE(channels), DENSE, VALUES_OF(got[i]));
    }
    CALL(batchNorm, output, got[MEAN], got[INVSTD], input, addend, weight, bias, got[RUNNING_MEAN], got[RUNNING_VAR],
         training, 0.25, 0.125, relu);
    if (training) {
        CALL(batchNormStats, apart[MEAN], apart[INVSTD], input, apart[RUNNING_MEAN], apart[RUNNING_VAR], 0.25, 0.125);
    } else {
        value *invstd = VALUES_OF(apart[RUNNING_VAR]);
        for (int64_t c = 0; c < channels; c++)
            invstd[c] = 1 / sqrtl(invstd[c] + 0.125);
        apart[MEAN] = apart[RUNNING_MEAN];
        apart[INVSTD] = tensor_of(CHANNEL_KIND, SHAPE(channels), DENSE, invstd);
    }
    const double ulps = IS_TYPE(Double) ? 16 + 4 * sqrt((double)count) : 4;
    for (int i = 0; i < VECTORS; i++)
        ASSERT_VALUES(got[i], VALUES_OF(apart[i]), channels, WITHIN(ulps, 1));
    CALL(batchNormApply, want, input, got[MEAN], got[INVSTD], weight, bias);
    value *y = VALUES_OF(want), *added = addend ? VALUES_OF(addend) : NULL;
    for (int64_t i = 0; i < count; i++) {
        y[i] += added ? added[i] : 0;
        y[i] = relu && y[i] < 0 ? 0 : y[i];
    }
    ASSERT_VALUES(output, y, count, WITHIN(4, 2));
    if (!training || !relu)
        return;

    Tensor *gradient = TYPED(batch_of)(s, l, channels_last, -1, 1),
           *gradInput = TYPED(batch_of)(s, DENSE, channels_last, 7, 7);
    Tensor *more = random_int(0, 1) ? TYPED(batch_of)(s, l, channels_last, -1, 1) : NULL;
    Tensor *gradAddend = random_int(0, 1) ? TYPED(batch_of)(s, DENSE, random_int(0, 1), 7, 7) : NULL;
    value *passed = VALUES_OF(gradient), *other = more ? VALUES_OF(more) : NULL;
    y = VALUES_OF(output);
    for (int64_t i = 0; i < count; i++)
        passed[i] = y[i] > 0 ? stored_as(TYPE, passed[i] + (other ? other[i] : 0)) : 0;
    CALL(batchNormReluBackward, gradInput, got[GRAD_WEIGHT], got[GRAD_BIAS], gradAddend, gradient, more,
         addend || random_int(0, 3) == 0 ? output : NULL, input, got[MEAN], got[INVSTD], weight, bias);
    CALL(batchNormBackward, want, apart[GRAD_WEIGHT], apart[GRAD_BIAS], tensor_of(OF(Real), s, DENSE, passed), input,
         got[MEAN], got[INVSTD], weight, true);
    if (gradAddend)
        ASSERT_VALUES(gradAddend, passed, count, EXACT);
    for (int i = GRAD_WEIGHT; i < VECTORS; i++)
        ASSERT_VALUES(got[i], VALUES_OF(apart[i]), channels, WITHIN(ulps, sqrt((double)count)));
    ASSERT_VALUES(gradInput, VALUES_OF(want), count, WITHIN(ulps, 2));
}

/* CUDA has one kernel for all of a small training step, whose blocks may share a channel. */
TYPED_TEST(batch_norm_adds_and_rectifies_in_one_call_both_ways)
{
    const shape shapes[] = {SHAPE(9, 3, 15), SHAPE(5, 8, 49), SHAPE(70, 2, 132), SHAPE(3, 2, 3001),
                            SHAPE(2000, 20), SHAPE(2, 1100),  SHAPE(3, 40, 4),   SHAPE(70001, 1)};
    for (int i = 0; i < 4 * TH_COUNT_OF(shapes); i++)
        TYPED(check_in_one_call)(shapes[i / 4], DENSE, i % 2, i % 4 < 2);
    for (int last = 0; last < 2 && on_cuda(); last++) /* with more shared memory than a block has unasked */
        TYPED(check_in_one_call)(last ? SHAPE(50, 16, 500) : SHAPE(2, 80, 14000), DENSE, last, true);
    for (int trial = 0; trial < 40; trial++) {
        const shape s = random_shape(4, 7);
        if (s.rank > 1 && count_of(s) > s.size[1])
            TYPED(check_in_one_call)(s, ANY_INPUT, random_int(0, 1), random_int(0, 3) > 0);
    }
}

TYPED_TEST(a_training_step_in_place_minds_no_outlier_constant_or_infinity)
{
    enum { LENGTH = 6000, CHANNELS = 4 };
    value *x = test_alloc(LENGTH * CHANNELS, sizeof *x);
    for (int64_t i = 0; i < LENGTH * CHANNELS; i++)
        x[i] = i % CHANNELS == 1 ? 5 : (value)random_int(99, 101);
    x[0] = -30000;
    x[2] = x[LENGTH + 3] = INFINITY;
    for (int trial = 0; trial < 2; trial++) {
        Tensor *t = tensor_of(OF(Real), SHAPE(LENGTH, CHANNELS), trial ? TRANSPOSED : DENSE, x), *want = EMPTY();
        Channels *got[2] = {empty_tensor(CHANNEL_KIND), empty_tensor(CHANNEL_KIND)};
        Channels *apart[2] = {empty_tensor(CHANNEL_KIND), empty_tensor(CHANNEL_KIND)};
        CALL(batchNormStats, apart[0], apart[1], t, NULL, NULL, 0, 0);
        CALL(batchNormApply, want, t, apart[0], apart[1], NULL, NULL);
        CALL(batchNorm, t, got[0], got[1], t, NULL, NULL, NULL, NULL, NULL, true, 0, 0, false);
        for (int i = 0; i < 2; i++)
            ASSERT_VALUES(got[i], VALUES_OF(apart[i]), CHANNELS, WITHIN(8, 0));
        ASSERT_VALUES(t, VALUES_OF(want), LENGTH * CHANNELS, WITHIN(16, 1));
    }
}

TYPED_TEST(batch_norm_handles_constant_and_infinite_channels_in_place)
{
    Tensor *t = TENSOR_OF(SHAPE(2, 3), 5, INFINITY, 1, 5, 1, 5);
    Channels *mean = empty_tensor(CHANNEL_KIND), *invstd = empty_tensor(CHANNEL_KIND),
             *sums = empty_tensor(CHANNEL_KIND);
    CALL(batchNormStats, mean, invstd, t, NULL, NULL, 0, 0);
    ASSERT_ELEMENTS(mean, 5, INFINITY, 3);
    ASSERT_ELEMENTS(invstd, 0, NAN, 0.5);
    CALL(batchNormBackward, NULL, NULL, sums, t, t, mean, invstd, NULL, true);
    ASSERT_ELEMENTS(sums, 10, INFINITY, 6);
    CALL(batchNormApply, t, t, mean, invstd, NULL, NULL);
    ASSERT_ELEMENTS(t, 0, NAN, -1, 0, NAN, 1);
}

TYPED_TEST(batch_norm_keeps_nan_and_infinity_in_their_places_in_a_long_run)
{
    value x[40];
    for (int i = 0; i < 40; i++)
        x[i] = i % 11 == 3 ? NAN : i % 13 == 0 ? -INFINITY : (double)i;
    Tensor *t = tensor_of(OF(Real), SHAPE(1, 1, 40), DENSE, x);
    CALL(batchNormApply, t, t, VECTOR_OF(CHANNEL_KIND, 1), VECTOR_OF(CHANNEL_KIND, 2), NULL, NULL);
    for (int i = 0; i < 40; i++)
        x[i] = (x[i] - 1) * 2;
    ASSERT_VALUES(t, x, 40, EXACT);
}

TYPED_TEST(batch_norm_checks_its_arguments)
{
    Tensor *t = TENSOR_OF(SHAPE(2, 2), 1, 2, 3, 4), *result = VECTOR(7);
    Channels *a = VECTOR_OF(CHANNEL_KIND, 7, 7), *b = VECTOR_OF(CHANNEL_KIND, 7), *none = empty_tensor(CHANNEL_KIND);
    ASSERT_RAISES(CALL(batchNormStats, a, b, t, NULL, none, 0.1, 0), "runningVar must have size [2]");
    ASSERT_RAISES(CALL(batchNormStats, a, b, result, NULL, NULL, 0.1, 0), "input must be [batch x channels");
    ASSERT_RAISES(CALL(batchNormApply, result, t, a, NULL, a, a), "invstd is NULL");
    ASSERT_RAISES(CALL(batchNormApply, result, t, a, a, a, b), "bias must have size [2]");
    ASSERT_RAISES(CALL(batchNormBackward, result, a, b, result, t, a, a, a, true), "gradOutput must have size [2 x 2]");
    ASSERT_RAISES(CALL(batchNorm, result, a, b, t, result, NULL, NULL, NULL, NULL, true, 0, 0, true),
                  "addend must have size");
    ASSERT_RAISES(CALL(batchNorm, result, NULL, NULL, t, NULL, NULL, NULL, a, NULL, false, 0, 0, true),
                  "runningVar is NULL");
    ASSERT_RAISES(CALL(batchNormReluBackward, result, NULL, b, NULL, t, NULL, result, t, a, a, a, a),
                  "output must have size");
    ASSERT_ELEMENTS(a, 7, 7);
    ASSERT_ELEMENTS(b, 7);
    ASSERT_ELEMENTS(result, 7);
}

#undef Channels
#undef CHANNEL_KIND
#endif
