#if IS_FLOATING

#if IS_NARROW
#define Wide FloatTensor
#define WIDE_KIND OF(Float)
#else
#define Wide Tensor
#define WIDE_KIND OF(Real)
#endif

/* The first rows have their targets at the ends, and the third is ignored. */
static void TYPED(check_cross_entropy)(int64_t rows, int64_t classes, layout in, layout out, bool in_place)
{
    const shape s = SHAPE(rows, classes);
    value *targets = test_alloc(rows, sizeof *targets);
    for (int64_t row = 0; row < rows; row++)
        targets[row] = row == 0 ? classes - 1 : row == 1 ? 0 : row == 2 ? -100 : random_int(0, classes - 1);
    Tensor *logits = RANDOM(s, in, 196, 204), *gradInput = in_place ? logits : POISONED(s, out);
    LongTensor *target = tensor_of(OF(Long), SHAPE(rows), ANY_OUTPUT, targets);
    Wide *losses = poisoned_tensor(WIDE_KIND, SHAPE(rows), out),
         *saved = poisoned_tensor(WIDE_KIND, SHAPE(rows, 2), out);
    Wide *gradLosses = random_tensor(WIDE_KIND, SHAPE(rows), ANY_INPUT, 1, 2);
    value *x = VALUES_OF(logits), *scales = VALUES_OF(gradLosses), *parts = test_alloc(2 * rows, sizeof *parts);
    Tensor *rounded = POISONED(SHAPE(rows), out), *slopes = in_place ? tensor_of(OF(Real), s, in, x) : POISONED(s, out);
    Wide *again = poisoned_tensor(WIDE_KIND, SHAPE(rows), out);
    CALL(crossEntropyRounded, rounded, logits, target, -100);
    CALL(crossEntropyWithGradient, again, slopes, gradLosses, in_place ? slopes : logits, target, -100);
    CALL(crossEntropy, losses, saved, logits, target, -100);
    CALL(crossEntropyBackward, gradInput, gradLosses, logits, target, saved, -100);

    for (int64_t row = 0; row < rows; row++) {
        value *own = x + row * classes, peak = 0, sum = 0;
        const int64_t t = (int64_t)targets[row];
        for (int64_t i = 0; i < classes; i++) {
            peak = fmaxl(peak, own[i]);
            sum += own[i] = exp((double)(own[i] - 200));
        }
        targets[row] = t < 0 ? 0 : logl(sum / own[t]);
        parts[2 * row + 1] = t < 0 ? 0 : logl(sum) + (200 - peak);
        parts[2 * row] = t < 0 ? 0 : peak;
        for (int64_t i = 0; i < classes; i++)
            own[i] = t < 0 ? 0 : (own[i] / sum - (i == t)) * scales[row];
    }
    const double ulps = 16 + (IS_TYPE(Double) ? sqrt((double)classes) : 0);
    ASSERT_VALUES(losses, targets, rows, WITHIN(ulps, 1));
    ASSERT_VALUES(saved, parts, 2 * rows, WITHIN(ulps, 1));
    ASSERT_VALUES(again, targets, rows, WITHIN(ulps, 1));
    ASSERT_VALUES(rounded, targets, rows, WITHIN(IS_NARROW ? 1 : ulps, 1));
    const tolerance of_slopes =
        WITHIN(IS_NARROW ? 1 : 2 * ulps, fmax(1 / (double)classes, IS_TYPE(Half) ? 0x1p-14 : 0));
    ASSERT_VALUES(gradInput, x, rows * classes, of_slopes);
    ASSERT_VALUES(slopes, x, rows * classes, of_slopes);
}

TYPED_TEST(cross_entropy_and_its_gradient_take_any_layout)
{
    for (int trial = 0; trial < 50; trial++)
        TYPED(check_cross_entropy)(random_int(1, 9), random_int(1, 40), ANY_INPUT, ANY_OUTPUT, false);
}

/* On a GPU, short rows go element by element, part of a warp takes a row of under 512 packs of 16 bytes, and blocks
 * take pieces of 1024 packs or more, up to 8 of them in a cluster. */
TYPED_TEST(cross_entropy_takes_rows_of_any_length_and_alignment)
{
    const int64_t pack = 16 / sizeof(real), packs[] = {1, 4, 24, 33, 130, 512, 1024, 2500};
    for (int i = 0; i < TH_COUNT_OF(packs); i++)
        for (int extra = -1; extra <= 1; extra++)
            TYPED(check_cross_entropy)
    (i < 4 ? 70 : 4, packs[i] * pack + extra, extra < 0 ? OFFSET : DENSE, DENSE, extra > 0);
    TYPED(check_cross_entropy)(2500, 10, DENSE, DENSE, false);
    TYPED(check_cross_entropy)(1, 100003, DENSE, DENSE, false);
    if (on_cuda()) {
        TYPED(check_cross_entropy)(3, 32769 * pack, DENSE, DENSE, true);
        TYPED(check_cross_entropy)(4500, 30 * pack + 1, DENSE, DENSE, true);
        TYPED(check_cross_entropy)(70000, 10, DENSE, DENSE, false);
    }
    if (on_cuda() && IS_TYPE(Double)) /* rows enough for a block to take several turns */
        TYPED(check_cross_entropy)(2200, 1024 * pack + 9, DENSE, DENSE, true);
}

TYPED_TEST(cross_entropy_takes_infinities_and_reads_no_ignored_row)
{
    Tensor *x = TENSOR_OF(SHAPE(5, 2), -INFINITY, 3, -INFINITY, 3, NAN, 0, NAN, 0, -INFINITY, -INFINITY);
    LongTensor *target = LONGS(1, 0, 1, 9, 0);
    Wide *losses = empty_tensor(WIDE_KIND), *saved = empty_tensor(WIDE_KIND);
    CALL(crossEntropy, losses, saved, x, target, 9);
    ASSERT_ELEMENTS(losses, 0, INFINITY, NAN, 0, NAN);
    CALL(crossEntropyBackward, x, VECTOR_OF(WIDE_KIND, 2, 2, 2, NAN, 2), x, target, saved, 9);
    ASSERT_ELEMENTS(x, 0, 0, -2, 2, NAN, NAN, 0, 0, NAN, NAN);
}

TYPED_TEST(one_pass_takes_infinities_and_ignored_rows_too)
{
    enum { CLASSES = 256, COUNT = 3 * CLASSES };
    value *x = test_alloc(COUNT, sizeof *x), *want = test_alloc(COUNT, sizeof *want);
    for (int i = 0; i < COUNT; i++) {
        x[i] = i / CLASSES == 1 ? NAN : i == 5 ? 3 : -INFINITY;
        want[i] = i / CLASSES == 2 ? NAN : i == 5 ? 2 : i == 0 ? -2 : 0;
    }
    Tensor *logits = tensor_of(OF(Real), SHAPE(3, CLASSES), DENSE, x);
    Wide *losses = empty_tensor(WIDE_KIND);
    CALL(crossEntropyWithGradient, losses, logits, VECTOR_OF(WIDE_KIND, 2, NAN, 2), logits, LONGS(0, -1, 7), -1);
    ASSERT_ELEMENTS(losses, INFINITY, 0, NAN);
    ASSERT_VALUES(logits, want, COUNT, EXACT);
    ASSERT_RAISES(
        CALL(crossEntropyWithGradient, losses, logits, VECTOR_OF(WIDE_KIND, 1, 1, 1), logits, LONGS(0, CLASSES, 7), -1),
        "index 256 is out of range");
}

TYPED_TEST(cross_entropy_checks_its_arguments)
{
    Tensor *x = TENSOR_OF(SHAPE(2, 2), 1, 2, 3, 4);
    Wide *losses = VECTOR_OF(WIDE_KIND, 7, 7), *saved = random_tensor(WIDE_KIND, SHAPE(2, 2), DENSE, 4, 5);
    ASSERT_RAISES(CALL(crossEntropy, losses, NULL, x, LONGS(0), -1), "target must have size [2]");
    ASSERT_RAISES(CALL(crossEntropy, losses, NULL, VECTOR(1), LONGS(0), -1), "logits must have 2 dimensions");
    ASSERT_RAISES(CALL(crossEntropyBackward, x, losses, x, LONGS(0, 0), losses, -1),
                  "logSumExp must have size [2 x 2]");
    ASSERT_ELEMENTS(losses, 7, 7);
    ASSERT_RAISES(CALL(crossEntropy, losses, NULL, x, LONGS(0, 2), -1), "index 2 is out of range [0, 1]");
    ASSERT_RAISES(CALL(crossEntropyBackward, x, losses, x, LONGS(-2, 1), saved, -1), "index -2 is out of range");
}

#undef Wide
#undef WIDE_KIND
#endif
