/* Layer, RMS and group norm. */
#if IS_FLOATING

#if IS_NARROW
#define Wide FloatTensor
#define WIDE_KIND OF(Float)
#define CALL_NORM(mixed, name, Backward, ...) \
    (mixed ? CALL(name##Mixed##Backward, __VA_ARGS__) : CALL(name##Backward, __VA_ARGS__))
#else
#define Wide Tensor
#define WIDE_KIND OF(Real)
#define CALL_NORM(mixed, name, Backward, ...) CALL(name##Backward, __VA_ARGS__)
#endif

#ifndef LAYERS
#define LAYERS 0 /* in place of a number of groups */
#define RMS (-1)
#endif

/* The input's mean is far from 0, where a sum of squares would cancel. The reference goes on from the statistics as
 * they were rounded, since that moves every result by more than its own rounding does. */
static void TYPED(check_norm)(shape s, int64_t groups, layout in, layout out, bool sparing)
{
    const int64_t count = count_of(s), channels = s.size[groups > 0 ? 1 : s.rank - 1];
    const int64_t rows = groups > 0 ? s.size[0] * groups : count / channels, n = count / rows;
    const int64_t inner = groups > 0 ? count / s.size[0] / channels : 1;
    const bool mixed = groups > 0 || random_int(0, 1);
    const kind kinds[] = {OF(Real), WIDE_KIND}, vector_kind = kinds[mixed];
#define OPTIONAL(tensor) (sparing && random_int(0, 2) == 0 ? NULL : (tensor))
    Tensor *input = RANDOM(s, in, 96, 104), *gradOutput = RANDOM(s, in, -1, 1), *output = POISONED(s, out);
    Tensor *gradInput = OPTIONAL(POISONED(s, out));
    const shape of_rows = groups > 0 ? SHAPE(s.size[0], groups) : SHAPE(rows);
    Wide *mean = random_tensor(WIDE_KIND, of_rows, out, 0, 0), *rstd = poisoned_tensor(WIDE_KIND, of_rows, out);
    void *weight = OPTIONAL(random_tensor(vector_kind, SHAPE(channels), in, -2, 2));
    void *bias = groups == RMS ? NULL : OPTIONAL(random_tensor(vector_kind, SHAPE(channels), in, -1, 1));
    void *gradWeight = OPTIONAL(poisoned_tensor(vector_kind, SHAPE(channels), out));
    void *gradBias = groups == RMS ? NULL : OPTIONAL(poisoned_tensor(vector_kind, SHAPE(channels), out));
#undef OPTIONAL
    if (groups == LAYERS) {
        CALL_NORM(mixed, layerNorm, , output, mean, rstd, input, weight, bias, 0.5);
        CALL_NORM(mixed, layerNorm, Backward, gradInput, gradWeight, gradBias, gradOutput, input, mean, rstd, weight);
    } else if (groups == RMS) {
        CALL_NORM(mixed, rmsNorm, , output, rstd, input, weight, 0.5);
        CALL_NORM(mixed, rmsNorm, Backward, gradInput, gradWeight, gradOutput, input, rstd, weight);
    } else {
        CALL(groupNorm, output, mean, rstd, input, weight, bias, groups, 0.5);
        CALL(groupNormBackward, gradInput, gradWeight, gradBias, gradOutput, input, mean, rstd, weight, groups);
    }

    value *x = VALUES_OF(input), *g = VALUES_OF(gradOutput), *means = VALUES_OF(mean), *rstds = VALUES_OF(rstd);
    const value *w = weight ? read_values(vector_kind, weight) : NULL,
                *b = bias ? read_values(vector_kind, bias) : NULL;
    value *of_weight = test_alloc(channels, sizeof(value)), *of_bias = test_alloc(channels, sizeof(value));
    for (int64_t row = 0; row < rows; row++) {
        value sum = 0, squares = 0, slopes = 0, products = 0;
        for (int64_t i = row * n; i < (row + 1) * n && groups != RMS; i++)
            sum += x[i];
        for (int64_t i = row * n; i < (row + 1) * n; i++) {
            const int64_t c = i / inner % channels;
            squares += (x[i] - sum / n) * (x[i] - sum / n);
            x[i] = (x[i] - means[row]) * rstds[row];
            of_weight[c] += g[i] * x[i];
            of_bias[c] += g[i];
            g[i] *= w ? w[c] : 1;
            slopes += groups == RMS ? 0 : g[i];
            products += g[i] * x[i];
        }
        for (int64_t i = row * n; i < (row + 1) * n; i++) {
            g[i] = (g[i] - slopes / n - x[i] * products / n) * rstds[row];
            x[i] = x[i] * (w ? w[i / inner % channels] : 1) + (b ? b[i / inner % channels] : 0);
        }
        means[row] = sum / n;
        rstds[row] = 1 / sqrtl(squares / n + 0.5);
    }
    const double ulps = IS_NARROW ? 1 : 8, terms = (double)count / (double)channels;
    const tolerance of_sums = WITHIN(mixed || !IS_NARROW ? 16 + sqrt(terms) : 1, sqrt(terms));
    ASSERT_VALUES(mean, means, rows, WITHIN(2, 0));
    ASSERT_VALUES(rstd, rstds, rows, WITHIN(16, 0));
    ASSERT_VALUES(output, x, count, WITHIN(ulps, 1));
    if (gradInput)
        ASSERT_VALUES(gradInput, g, count, WITHIN(ulps, groups == RMS ? 0.02 : 1));
    if (gradWeight)
        assert_values(__FILE__, __LINE__, vector_kind, gradWeight, of_weight, channels, of_sums);
    if (gradBias)
        assert_values(__FILE__, __LINE__, vector_kind, gradBias, of_bias, channels, of_sums);
}

TYPED_TEST(norms_and_their_gradients_take_any_layout)
{
    for (int trial = 0; trial < 90; trial++) {
        shape s = random_shape(4, 7);
        const int64_t groups = trial % 3 == 0 ? RMS : trial % 3 == 1 || s.rank == 1 ? LAYERS : random_int(1, 3);
        s.size[1] *= th_max(groups, 1);
        s.size[s.rank - 1] *= random_int(0, 1) ? 1 : 8;
        TYPED(check_norm)(s, groups, ANY_INPUT, ANY_OUTPUT, true);
    }
}

/* On a GPU, a thread holds 4 packs of 16 bytes, or else 8 elements, or one pack if rows are few. A row goes to part of
 * a warp, to a block, or in pieces to several: up to 8 in a cluster, of 256 threads backward and 1024 forward. The
 * CPU's strips have 512 elements. */
TYPED_TEST(norms_take_rows_of_any_length)
{
    const int64_t pack = 16 / sizeof(real), packs[] = {1, 2, 3, 5, 33, 96, 128, 129, 1024, 1025, 4096, 4097};
    const int64_t odd[] = {1, 3, 9, 65, 255, 257, 511, 513, 2047, 2049, 8191, 8193};
    for (int i = 0; i < TH_COUNT_OF(packs); i++) {
        TYPED(check_norm)(SHAPE(i < 8 ? 37 : 2, packs[i] * pack), i % 2 ? RMS : LAYERS, DENSE, DENSE, false);
        TYPED(check_norm)(SHAPE(2, packs[i] * pack), i % 2 ? LAYERS : RMS, DENSE, DENSE, false);
        TYPED(check_norm)(SHAPE(i < 8 ? 37 : 3, odd[i]), i % 3 ? LAYERS : RMS, DENSE, DENSE, false);
    }
    TYPED(check_norm)(SHAPE(5, 64), LAYERS, OFFSET, DENSE, false);
    TYPED(check_norm)(SHAPE(5, 64), LAYERS, DENSE, OFFSET, false);
    TYPED(check_norm)(SHAPE(1, 129 * 2048 + 1), LAYERS, DENSE, DENSE, false);
}

TYPED_TEST(norms_take_more_rows_than_run_at_once)
{
    TYPED(check_norm)(SHAPE(on_cuda() ? 150001 : 2100, 3), LAYERS, DENSE, DENSE, false);
    TYPED(check_norm)(SHAPE(on_cuda() ? 1101 : 33, 129 * 16 / sizeof(real)), LAYERS, DENSE, DENSE, false);
    /* Rows whose packs begin at different columns; the last are enough for blocks of several large teams. */
    const shape odd[] = {SHAPE(1051, 1001), SHAPE(1051, 1001), SHAPE(1051, 1001), SHAPE(7001, 150), SHAPE(3301, 1025)};
    for (int i = 0; i < TH_COUNT_OF(odd) && on_cuda(); i++)
        TYPED(check_norm)(odd[i], i == 1 ? RMS : LAYERS, DENSE, DENSE, false);
    /* A block takes as many rows at once as keep the memory busy: 8, 5, 3 and 2 of these. */
    const int64_t packs[] = {120, 200, 320, 512};
    for (int i = 0; i < TH_COUNT_OF(packs) && on_cuda(); i++)
        TYPED(check_norm)(SHAPE(820000 / packs[i], packs[i] * 16 / sizeof(real)), LAYERS, DENSE, DENSE, false);
}

TYPED_TEST(norms_take_rows_that_fill_a_cluster)
{
    const int64_t pack = 16 / sizeof(real), packs[] = {2049, 7000, 769, 1025, 1537, 3073, 8192, 8193, 32768, 32769};
    for (int i = 0; i < (on_cuda() ? TH_COUNT_OF(packs) : 1); i++)
        TYPED(check_norm)(SHAPE(2, packs[i] * pack), i == 1 ? RMS : LAYERS, DENSE, DENSE, false);
    if (on_cuda() && IS_TYPE(Double)) /* several turns of each cluster */
        TYPED(check_norm)(SHAPE(900, 1030 * pack), LAYERS, DENSE, DENSE, false);
}

/* With a million elements, a GPU loads rows of odd lengths in packs. */
TYPED_TEST(norms_take_many_rows_of_any_alignment)
{
    const int64_t lengths[] = {131, 1001, 10239, 20481, 64, 768, 10240};
    for (int i = 0; i < TH_COUNT_OF(lengths); i++)
        TYPED(check_norm)(SHAPE(on_cuda() ? 1200000 / lengths[i] : 3, lengths[i]), LAYERS, DENSE, DENSE, false);
}

/* On a GPU, long rows flow through blocks that each keep a piece of their columns, if each gets four rows or more. The
 * rows begin at sectors, halfway through them, or anywhere; the longest go to all blocks. */
TYPED_TEST(norms_take_a_stream_of_long_rows)
{
    const int64_t pack = 16 / sizeof(real);
    const int64_t lengths[] = {1281 * pack + 3, 1793 * pack + 2, 5122 * pack, 5123 * pack, 120000 * pack, 625 * pack};
    for (int i = 0; i < (on_cuda() && !IS_TYPE(Double) ? TH_COUNT_OF(lengths) : 1); i++) {
        const int64_t rows = on_cuda() ? 4 * (132 / th_ceil_div(lengths[i], 1792 * pack)) + 1 : 2;
        TYPED(check_norm)(SHAPE(rows, lengths[i]), i == 1 ? RMS : LAYERS, DENSE, DENSE, i == 2);
    }
}

/* Rows that no cluster holds. A plane ends inside a pack or between two, and a row may begin anywhere. A block's turn
 * takes as many planes as a note has weights for, or with smaller planes, the stream declines. */
TYPED_TEST(group_norm_takes_a_stream_of_long_rows)
{
    const int64_t pack = 16 / sizeof(real);
    if (!on_cuda()) {
        TYPED(check_norm)(SHAPE(1, 6, 2731 * pack), 2, DENSE, DENSE, false);
        return;
    }
    TYPED(check_norm)(SHAPE(15, 16, 4099 * pack + 1), 2, DENSE, DENSE, false);
    TYPED(check_norm)(SHAPE(15, 510, 129 * pack), 2, DENSE, DENSE, true);
    TYPED(check_norm)(SHAPE(8, 9, 12000 * pack + 1), 3, DENSE, DENSE, false);
    for (int64_t inner = 112 * pack + 1; inner < 130 * pack && IS_TYPE(Float); inner += 8 * pack)
        TYPED(check_norm)(SHAPE(8, 3 * 353, inner), 3, DENSE, DENSE, false);
    if (IS_TYPE(Float))
        TYPED(check_norm)(SHAPE(143, 6, 8200 * pack), 3, DENSE, DENSE, false);
}

/* Such a row takes several turns of all blocks. */
TYPED_TEST(group_norm_streams_rows_that_are_longer_than_a_turn)
{
    const int64_t pack = 16 / sizeof(real), unit = on_cuda() ? 1000 : 1;
    TYPED(check_norm)(SHAPE(1, 6, 101 * unit * pack + 3), 2, DENSE, DENSE, false);
    if (IS_TYPE(Double))
        return;
    TYPED(check_norm)(SHAPE(2, 1, 520 * unit * pack), 1, DENSE, DENSE, true);
    TYPED(check_norm)(SHAPE(1, 5, 148 * unit * pack + 1), 1, DENSE, DENSE, false);
}

/* Part of such a row waits in registers. On an H100, the first go that way backward, and the others forward; of each
 * pair, the second is about the longest that it holds. */
TYPED_TEST(group_norm_streams_rows_that_are_longer_than_shared_memory)
{
    const int64_t pack = 16 / sizeof(real), unit = (on_cuda() && !IS_TYPE(Double) ? 1000 : 1) * pack;
    TYPED(check_norm)(SHAPE(1, 9, 195 * unit + 1), 3, DENSE, DENSE, false);
    TYPED(check_norm)(SHAPE(2, 1, 1090 * unit), 1, DENSE, DENSE, true);
    TYPED(check_norm)(SHAPE(1, 6, 390 * unit + 3), 2, DENSE, DENSE, false);
    TYPED(check_norm)(SHAPE(1, 2, 1060 * unit), 1, DENSE, DENSE, false);
}

/* On a GPU, a block then adds up the vectors' gradients for a few samples, and some blocks have one sample less. */
TYPED_TEST(group_norm_takes_many_small_planes)
{
    TYPED(check_norm)(SHAPE(on_cuda() ? 140001 : 501, 12, 2), 3, DENSE, DENSE, false);
    TYPED(check_norm)(SHAPE(on_cuda() ? 2201 : 5, 3 * 130, 3), 3, DENSE, DENSE, true);
}

/* On a GPU, such a row goes to a cluster, to blocks that all run at once, or to blocks that read it twice. */
TYPED_TEST(group_norm_takes_rows_that_blocks_share)
{
    const int64_t pack = 16 / sizeof(real),
                  inners[] = {400 * pack, 2000 * pack + 3, 12000 * pack + 1, 720000 * pack + 1};
    for (int i = 0; i < (on_cuda() ? TH_COUNT_OF(inners) : 1); i++)
        TYPED(check_norm)(SHAPE(i < 3 ? 3 : 1, 3, inners[i]), 1, i == 1 ? OFFSET : DENSE, DENSE, false);
    if (on_cuda()) /* more rows than run at once */
        TYPED(check_norm)(SHAPE(12, 6, 12000 * pack + 1), 2, OFFSET, DENSE, true);
}

static void TYPED(check_connection)(shape s, layout in, layout out, bool sparing)
{
    const int64_t count = count_of(s), length = s.size[1];
    const bool centred = random_int(0, 1), mixed = IS_NARROW && random_int(0, 1);
    const kind kinds[] = {OF(Real), WIDE_KIND}, stream = kinds[mixed];
#define OPTIONAL(tensor) (sparing && random_int(0, 2) == 0 ? NULL : (tensor))
    void *input = random_tensor(stream, s, in, -2, 2), *gradSum = OPTIONAL(random_tensor(stream, s, in, -1, 1));
    void *weight = OPTIONAL(random_tensor(stream, SHAPE(length), in, -2, 2));
    void *bias = OPTIONAL(random_tensor(stream, SHAPE(length), in, -1, 1));
    Tensor *addend = OPTIONAL(RANDOM(s, in, -2, 2)), *gradOutput = RANDOM(s, in, -1, 1), *output = POISONED(s, out);
    void *sum = addend ? OPTIONAL(poisoned_tensor(stream, s, out)) : NULL, *gradInput = poisoned_tensor(stream, s, out);
    void *gradWeight = empty_tensor(stream), *gradBias = empty_tensor(stream);
    Wide *mean = centred ? empty_tensor(WIDE_KIND) : NULL, *rstd = empty_tensor(WIDE_KIND);
#undef OPTIONAL
    value *x = read_values(stream, input), *g = VALUES_OF(gradOutput), *y = test_alloc(count, sizeof *y);
    const value *other = addend ? VALUES_OF(addend) : NULL, *more = gradSum ? read_values(stream, gradSum) : NULL;
    for (int64_t i = 0; other && i < count; i++)
        x[i] += other[i];
    void *total = tensor_of(stream, s, in == DENSE ? DENSE : ANY_OUTPUT, x);
    x = read_values(stream, total);
    CALL_NORM(mixed, addNorm, , output, sum, mean, rstd, input, addend, weight, bias, 0.5, centred);
    Tensor *gradAddend = mixed ? POISONED(s, out) : NULL;
#if IS_NARROW
    if (mixed)
        CALL(addNormMixedBackward, gradInput, gradAddend, gradWeight, gradBias, gradOutput, gradSum, total, mean, rstd,
             weight);
#endif
    if (!mixed)
        CALL(addNormBackward, gradInput, gradWeight, gradBias, gradOutput, gradSum, total, mean, rstd, weight);

    const value *w = weight ? read_values(stream, weight) : NULL, *b = bias ? read_values(stream, bias) : NULL;
    value *of_weight = test_alloc(length, sizeof(value)), *of_bias = test_alloc(length, sizeof(value));
    for (int64_t first = 0; first < count; first += length) {
        value centre = 0, squares = 0, slopes = 0, products = 0, *a = g + first, *z = y + first;
        for (int64_t i = 0; i < length && centred; i++)
            centre += x[first + i] / length;
        for (int64_t i = 0; i < length; i++)
            squares += (x[first + i] - centre) * (x[first + i] - centre);
        const value scale = 1 / sqrtl(squares / length + 0.5);
        for (int64_t i = 0; i < length; i++) {
            z[i] = (x[first + i] - centre) * scale;
            of_weight[i] += a[i] * z[i];
            of_bias[i] += a[i];
            a[i] *= w ? w[i] : 1;
            slopes += centred ? a[i] / length : 0;
            products += a[i] * z[i] / length;
        }
        for (int64_t i = 0; i < length; i++) {
            a[i] = (a[i] - slopes - z[i] * products) * scale + (more ? more[first + i] : 0);
            z[i] = z[i] * (w ? w[i] : 1) + (b ? b[i] : 0);
        }
    }
    const double ulps = IS_NARROW && !mixed ? 1 : 16, root = sqrt((double)s.size[0]);
    if (sum)
        assert_values(__FILE__, __LINE__, stream, sum, x, count, WITHIN(IS_TYPE(Double), 0));
    ASSERT_VALUES(output, y, count, WITHIN(IS_NARROW ? 1 : 16, 1));
    assert_values(__FILE__, __LINE__, stream, gradInput, g, count, WITHIN(ulps, 1));
    if (gradAddend)
        ASSERT_VALUES(gradAddend, g, count, WITHIN(1, 1));
    assert_values(__FILE__, __LINE__, stream, gradWeight, of_weight, length, WITHIN(ulps > 1 ? ulps + root : 1, root));
    assert_values(__FILE__, __LINE__, stream, gradBias, of_bias, length, WITHIN(ulps > 1 ? ulps + root : 1, root));
}

TYPED_TEST(a_residual_connection_joins_its_norm)
{
    for (int trial = 0; trial < 60; trial++) {
        const shape s = SHAPE(random_int(1, 9), random_int(1, 9) * (trial % 2 ? 8 : 1));
        TYPED(check_connection)(s, trial % 3 ? ANY_INPUT : DENSE, trial % 3 ? ANY_OUTPUT : DENSE, true);
    }
    const shape shapes[] = {SHAPE(3, 768),    SHAPE(5, 1001),   SHAPE(3, 20000),
                            SHAPE(1, 270000), SHAPE(1500, 768), SHAPE(1100, 1001)};
    for (int i = 0; i < (on_cuda() ? 2 * TH_COUNT_OF(shapes) : 6); i++)
        TYPED(check_connection)(shapes[i / 2], DENSE, DENSE, false);
}

TYPED_TEST(a_residual_connection_may_overwrite_any_operand)
{
    for (int target = 0; target < 4; target++) {
        Tensor *t[] = {VECTOR(1, 1), VECTOR(-2, 0), VECTOR(2, 3), VECTOR(10, 20)}, *other = t[(target + 1) % 4];
        CALL(addNorm, other, t[target], NULL, NULL, t[0], t[1], t[2], t[3], 0, true);
        ASSERT_ELEMENTS(t[target], -1, 1);
        ASSERT_ELEMENTS(other, 8, 23);
    }
}

TYPED_TEST(group_norm_takes_channels_of_any_size)
{
    const shape shapes[] = {SHAPE(3, 32),      SHAPE(3, 6, 8),      SHAPE(2, 4, 7, 7),  SHAPE(2, 6, 1000),
                            SHAPE(1, 6, 3001), SHAPE(1, 6, 11000),  SHAPE(3, 64, 7, 7), SHAPE(2, 16, 9),
                            SHAPE(2, 8, 3),    SHAPE(3, 6, 16, 16), SHAPE(5, 10, 48),   SHAPE(2, 4, 4099),
                            SHAPE(2, 3000, 5)};
    for (int i = 0; i < TH_COUNT_OF(shapes); i++) {
        TYPED(check_norm)(shapes[i], 2, DENSE, DENSE, false);
        TYPED(check_norm)(shapes[i], 2, i % 2 ? OFFSET : DENSE, i % 2 ? DENSE : OFFSET, true);
    }
}

/* Where channels are single elements, a GPU's thread keeps one group's weights for all its rows. */
TYPED_TEST(group_norm_has_the_same_slopes_without_those_of_its_vectors)
{
    const shape s = SHAPE(on_cuda() ? 5000 : 5, 7 * 64);
    Tensor *x = RANDOM(s, DENSE, -1, 1), *g = RANDOM(s, DENSE, -1, 1), *with = EMPTY(), *without = EMPTY();
    Wide *weight = random_tensor(WIDE_KIND, SHAPE(7 * 64), DENSE, -2, 2), *sums = empty_tensor(WIDE_KIND);
    Wide *mean = empty_tensor(WIDE_KIND), *rstd = empty_tensor(WIDE_KIND);
    CALL(groupNorm, with, mean, rstd, x, weight, NULL, 7, 0.5);
    CALL(groupNormBackward, with, sums, NULL, g, x, mean, rstd, weight, 7);
    CALL(groupNormBackward, without, NULL, NULL, g, x, mean, rstd, weight, 7);
    ASSERT_VALUES(without, VALUES_OF(with), count_of(s), WITHIN(4, 1));
}

TYPED_TEST(norms_work_in_place_and_repeat_bit_for_bit)
{
    const shape s = SHAPE(300, 264);
    Tensor *x = RANDOM(s, DENSE, -1, 1), *g = RANDOM(s, DENSE, -1, 1), *y = EMPTY(),
           *w = RANDOM(SHAPE(264), DENSE, 1, 2);
    Tensor *sums = EMPTY(), *again = EMPTY();
    Wide *mean = empty_tensor(WIDE_KIND), *rstd = empty_tensor(WIDE_KIND);
    CALL(layerNorm, y, mean, rstd, x, w, w, 0);
    CALL(layerNormBackward, y, sums, NULL, g, x, mean, rstd, w);
    CALL(layerNormBackward, g, again, NULL, g, x, mean, rstd, w);
    ASSERT_VALUES(g, VALUES_OF(y), count_of(s), EXACT);
    ASSERT_VALUES(again, VALUES_OF(sums), 264, EXACT);
    CALL(rmsNorm, y, NULL, x, w, 0);
    CALL(rmsNorm, x, NULL, x, w, 0);
    ASSERT_VALUES(x, VALUES_OF(y), count_of(s), EXACT);
}

TYPED_TEST(norms_of_single_elements_have_no_slope)
{
    const shape s = SHAPE(64, 1);
    Tensor *x = RANDOM(s, DENSE, -2, 2), *g = RANDOM(s, DENSE, -3, 3), *y = EMPTY();
    Wide *mean = empty_tensor(WIDE_KIND), *rstd = empty_tensor(WIDE_KIND), *sums = empty_tensor(WIDE_KIND);
    Wide *weight = random_tensor(WIDE_KIND, SHAPE(1), DENSE, 1, 2);
    const value zeros[64] = {0};
    CALL(layerNorm, y, mean, rstd, x, NULL, NULL, 1e-5);
    CALL_NORM(true, layerNorm, Backward, y, NULL, NULL, g, x, mean, rstd, (void *)weight);
    ASSERT_VALUES(y, zeros, 64, EXACT);

    x = RANDOM(SHAPE(1, 64), DENSE, -2, 2);
    g = RANDOM(SHAPE(1, 64), DENSE, -3, 3);
    weight = random_tensor(WIDE_KIND, SHAPE(64), DENSE, 1, 2);
    CALL(groupNorm, y, mean, rstd, x, NULL, NULL, 64, 1e-5);
    CALL(groupNormBackward, y, sums, NULL, g, x, mean, rstd, weight, 64);
    ASSERT_VALUES(y, zeros, 64, EXACT);
}

TYPED_TEST(norms_keep_constant_rows_exact_and_infinities_in_their_rows)
{
    Tensor *x = TENSOR_OF(SHAPE(2, 3), 0.1, 0.1, 0.1, 1, INFINITY, 2), *y = EMPTY();
    CALL(layerNorm, y, NULL, NULL, x, NULL, NULL, 1e-12);
    ASSERT_ELEMENTS(y, 0, 0, 0, NAN, NAN, NAN);
    CALL(rmsNorm, y, NULL, TENSOR_OF(SHAPE(2, 2), 2, -2, 1, INFINITY), NULL, 0);
    ASSERT_ELEMENTS(y, 1, -1, 0, NAN);
}

/* On a GPU, the packs at the ends of these rows reach into their neighbours. A NaN with every bit set is also how a
 * block's sums look before they are posted. */
TYPED_TEST(a_stream_of_long_rows_keeps_nans_in_their_rows)
{
    const int64_t rows = on_cuda() ? 530 : 3, length = 1281 * 16 / sizeof(real) + 3;
    Tensor *x = POISONED(SHAPE(rows, length), DENSE), *y = EMPTY(), *slopes = EMPTY();
    Wide *mean = empty_tensor(WIDE_KIND), *rstd = empty_tensor(WIDE_KIND);
    real ones;
    memset(&ones, 0xFF, sizeof ones);
    CALL(fill, x, REAL(0.1));
    CALL(set2d, x, 1, 0, ones);
    CALL(set2d, x, 1, length - 1, ones);
    value *want = test_alloc(rows * length, sizeof *want);
    for (int64_t i = length; i < 2 * length; i++)
        want[i] = NAN;
    CALL(layerNorm, y, mean, rstd, x, NULL, NULL, 1e-12);
    ASSERT_VALUES(y, want, rows * length, EXACT);
    CALL(layerNormBackward, slopes, NULL, NULL, y, x, mean, rstd, NULL);
    ASSERT_VALUES(slopes, want, rows * length, EXACT);
}

/* On a GPU, a thread sums up to 128 elements around its first. */
TYPED_TEST(group_norm_is_accurate_where_a_plane_begins_with_an_outlier)
{
    const int64_t rows = on_cuda() ? 70000 : 3, length = 256 / sizeof(real);
    Tensor *x = POISONED(SHAPE(rows, 1, length), DENSE), *y = EMPTY();
    Wide *rstd = empty_tensor(WIDE_KIND);
    CALL(fill, x, REAL(0.1));
    CALL(fill, OWN(CALL(newSelect, x, 2, 0)), REAL(1000));
    const value *first = VALUES_OF(OWN(CALL(newSelect, x, 0, 0)));
    value *want = test_alloc(rows, sizeof *want);
    for (int64_t i = 0; i < rows; i++)
        want[i] = length / sqrtl(length - 1) / (first[0] - first[1]);
    CALL(groupNorm, y, NULL, rstd, x, NULL, NULL, 1, 0);
    ASSERT_VALUES(rstd, want, rows, WITHIN(IS_NARROW ? 2048 : 16, 0));
}

/* On a GPU, planes lie side by side in shared memory, in one block, in blocks that post their sums, or in a stream. */
TYPED_TEST(group_norm_keeps_nans_in_their_rows)
{
    const int64_t inners[] = {49, on_cuda() ? 100001 : 1001, on_cuda() ? 1600000 / sizeof(real) + 1 : 3};
    for (int i = 0; i < TH_COUNT_OF(inners); i++) {
        const int64_t length = 3 * inners[i];
        Tensor *x = POISONED(SHAPE(3, 3, inners[i]), DENSE), *y = EMPTY(), *slopes = EMPTY();
        Wide *mean = empty_tensor(WIDE_KIND), *rstd = empty_tensor(WIDE_KIND);
        real ones;
        memset(&ones, 0xFF, sizeof ones);
        CALL(fill, x, REAL(0.1));
        CALL(set3d, x, 1, 0, 0, ones);
        CALL(set3d, x, 1, 2, inners[i] - 1, ones);
        value *want = test_alloc(3 * length, sizeof *want);
        for (int64_t k = length; k < 2 * length; k++)
            want[k] = NAN;
        CALL(groupNorm, y, mean, rstd, x, NULL, NULL, 1, 1e-12);
        ASSERT_VALUES(y, want, 3 * length, EXACT);
        CALL(groupNormBackward, slopes, NULL, NULL, y, x, mean, rstd, NULL, 1);
        ASSERT_VALUES(slopes, want, 3 * length, EXACT);
    }
}

TYPED_TEST(norms_check_their_arguments)
{
    Tensor *t = TENSOR_OF(SHAPE(2, 2), 1, 2, 3, 4), *result = VECTOR(7);
    Wide *two = VECTOR_OF(WIDE_KIND, 7, 7), *one = VECTOR_OF(WIDE_KIND, 7);
    ASSERT_RAISES(CALL(layerNorm, result, one, NULL, t, NULL, t, 0), "bias must have size [2]");
    ASSERT_RAISES(CALL(rmsNorm, result, one, EMPTY(), NULL, 0), "input must not be empty");
    ASSERT_RAISES(CALL(layerNormBackward, result, NULL, NULL, t, t, NULL, two, NULL), "mean is NULL");
    ASSERT_RAISES(CALL(rmsNormBackward, result, NULL, t, t, one, NULL), "rstd must have size [2]");
    ASSERT_RAISES(CALL(rmsNormBackward, t, NULL, result, t, two, NULL), "gradOutput must have size [2 x 2]");
    ASSERT_RAISES(CALL(groupNorm, result, one, two, t, NULL, NULL, 3, 0), "2 channels do not make 3 groups");
    ASSERT_RAISES(CALL(groupNorm, t, one, two, result, NULL, NULL, 1, 0), "input must be [batch x channels");
    ASSERT_RAISES(CALL(addNorm, result, NULL, one, NULL, t, result, NULL, NULL, 0, 1), "addend must have size [2 x 2]");
    ASSERT_RAISES(CALL(addNorm, result, t, one, NULL, t, NULL, NULL, NULL, 0, 1), "sum must be NULL without an addend");
    ASSERT_RAISES(CALL(addNormBackward, NULL, NULL, NULL, t, t, t, two, two, NULL), "gradInput is NULL");
    ASSERT_ELEMENTS(one, 7);
    ASSERT_ELEMENTS(result, 7);
}

#undef Wide
#undef WIDE_KIND
#undef CALL_NORM
#endif
