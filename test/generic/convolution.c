#include "support/windows.h"

#if IS_FLOATING || !IN_THC

#define INPUT_LAST 1
#define WEIGHT_LAST 2
#define RESULTS_LAST 4
#define OTHERS_LAST 8 /* the gradient of the result, and the addend */

static Tensor *TYPED(last_if)(bool is_last, Tensor *t)
{
    return is_last ? with_channels_last(t) : t;
}

/* Checks all four results, and the fused one. `channels` and `filters` count one group's, as the weight has them. */
static void TYPED(check_arranged)(THConvolution c, int64_t batch, int64_t channels, int64_t filters, shape in,
                                  shape taps, layout l, int channels_last, tolerance allowed)
{
    shape out = in;
    for (int d = 0; d < in.rank; d++) {
        const int64_t span = (taps.size[d] - 1) * c.dilation[d] + 1;
        out.size[d] = c.transposed ? (in.size[d] - 1) * c.stride[d] - 2 * c.padding[d] + span + c.outputPadding[d]
                                   : (in.size[d] + 2 * c.padding[d] - span) / c.stride[d] + 1;
    }
    const int64_t ins = c.transposed ? filters : channels, outs = c.transposed ? channels : filters;
    const shape in_shape = with_leading(batch, c.groups * ins, in),
                out_shape = with_leading(batch, c.groups * outs, out);
    const shape weight_shape = with_leading(c.groups * filters, channels, taps);
    Tensor *input = random_integers(OF(Real), in_shape, l, -2, 2),
           *weight = random_integers(OF(Real), weight_shape, l, -2, 2);
    if (channels_last & INPUT_LAST)
        with_channels_last(input);
    if (channels_last & WEIGHT_LAST)
        with_channels_last(weight);
    Tensor *gradient = TYPED(last_if)(channels_last & OTHERS_LAST, random_integers(OF(Real), out_shape, l, -2, 2));
    Tensor *bias = random_int(0, 2) ? random_integers(OF(Real), SHAPE(c.groups * outs), l, -9, 9) : NULL;
    const value *x = VALUES_OF(input), *w = VALUES_OF(weight), *g = VALUES_OF(gradient),
                *b = bias ? VALUES_OF(bias) : NULL;

    value *y = test_alloc(count_of(out_shape), sizeof *y), *dx = test_alloc(count_of(in_shape), sizeof *dx);
    value *dw = test_alloc(count_of(weight_shape), sizeof *dw), *db = test_alloc(c.groups * outs, sizeof *db);
    for (int64_t i = 0, length = count_of(out), count = count_of(out_shape); i < count; i++) {
        y[i] = b ? b[i / length % (c.groups * outs)] : 0;
        db[i / length % (c.groups * outs)] += g[i];
    }
    const tap_links links =
        link_taps(c.transposed ? out : in, c.transposed ? in : out, taps, c.stride, c.padding, c.dilation);
    for (int64_t k = 0; k < batch * c.groups * filters * channels; k++) {
        const int64_t feature = k / channels, image = feature / filters * channels + k % channels;
        const int64_t from = (c.transposed ? feature : image) * count_of(in),
                      to = (c.transposed ? image : feature) * count_of(out);
        const int64_t filter = k % (c.groups * filters * channels) * count_of(taps);
        for (const link_of_tap *t = links.at; t < links.at + links.count; t++) {
            const int64_t i = from + (c.transposed ? t->window : t->element),
                          o = to + (c.transposed ? t->element : t->window);
            y[o] += x[i] * w[filter + t->tap];
            dx[i] += g[o] * w[filter + t->tap];
            dw[filter + t->tap] += x[i] * g[o];
        }
    }

    Tensor *result = POISONED(out_shape, l == DENSE ? DENSE : ANY_OUTPUT), *of_weight = EMPTY(), *of_bias = EMPTY();
    if (channels_last & RESULTS_LAST) {
        with_channels_last(result);
        of_weight = with_channels_last(POISONED(weight_shape, DENSE));
    }
    CALL(convolution, result, input, weight, bias, &c);
    ASSERT_SHAPE(result, out_shape);
    ASSERT_VALUES(result, y, count_of(out_shape), allowed);
    const bool adds = random_int(0, 2), rectifies = !adds || random_int(0, 1);
    for (int64_t i = 0; i < count_of(out_shape); i++) {
        y[i] = stored_as(TYPE, y[i] + (adds ? g[i] : 0));
        y[i] = rectifies && y[i] < 0 ? 0 : y[i];
    }
    CALL(fusedConvolution, result, input, weight, bias, adds ? gradient : NULL, &c, rectifies);
    ASSERT_VALUES(result, y, count_of(out_shape), allowed);
    CALL(convolutionBackward, NULL, of_weight, of_bias, gradient, input, weight, &c);
    ASSERT_VALUES(of_weight, dw, count_of(weight_shape), allowed);
    ASSERT_VALUES(of_bias, db, c.groups * outs, allowed);
    if (channels_last & RESULTS_LAST)
        result = with_channels_last(POISONED(in_shape, DENSE));
    CALL(convolutionBackward, result, NULL, NULL, gradient, input, weight, &c);
    ASSERT_SHAPE(result, in_shape);
    ASSERT_VALUES(result, dx, count_of(in_shape), allowed);
}

static void TYPED(check_convolution)(THConvolution c, int64_t batch, int64_t channels, int64_t filters, shape in,
                                     shape taps, layout l, tolerance allowed)
{
    TYPED(check_arranged)(c, batch, channels, filters, in, taps, l, 0, allowed);
}

TYPED_TEST(convolutions_and_their_gradients_match_plain_sums)
{
    for (int trial = 0; trial < 24; trial++) {
        THConvolution c = {.groups = random_int(1, 3), .transposed = trial % 2};
        shape in = {.rank = trial % 3 + 1}, taps = in;
        const bool pointwise = trial >= 20;
        for (int d = 0; d < in.rank; d++) {
            taps.size[d] = pointwise ? 1 : random_int(1, 3);
            c.stride[d] = pointwise ? 1 : random_int(1, 2);
            c.dilation[d] = random_int(1, 2);
            c.padding[d] = pointwise ? 0 : random_int(0, 1);
            c.outputPadding[d] = random_int(0, th_max(c.stride[d], c.dilation[d]) - 1);
            in.size[d] = random_int(0, 2) + (c.transposed ? 3 : (taps.size[d] - 1) * c.dilation[d] + 1);
        }
        TYPED(check_convolution)
        (c, random_int(1, 2), trial % 4 < 2 ? 1 : 3, random_int(1, 5), in, taps, ANY_INPUT, EXACT);
    }
    const THConvolution far = {{1 << 30, 2}, {1, 1}, {1, 1}, .groups = 2}; /* for 64-bit indexing */
    for (int channels = 1; channels <= 2; channels++)
        TYPED(check_convolution)(far, 3, channels, 2, SHAPE(4, 5), SHAPE(3, 2), DENSE, EXACT);
    /* CUDA has kernels for these windows, with and without aligned rows. */
    static const int64_t squares[][2] = {{3, 1}, {3, 2}, {5, 1}, {7, 1}};
    for (int trial = 0; trial < 12; trial++) {
        const int64_t size = squares[trial % 4][0], stride = squares[trial % 4][1], padding = trial < 8 ? size / 2 : 0;
        const THConvolution depthwise = {{stride, stride}, {padding, padding}, {1, 1}, .groups = 3};
        TYPED(check_convolution)
        (depthwise, 2, 1, random_int(1, 2), SHAPE(19, trial < 4 ? 11 : 12), SHAPE(size, size), DENSE, EXACT);
    }
}

#if IS_FLOATING
/* The CPU's vectors run across channels and filters, so the counts lie either side of their multiples. */
TYPED_TEST(many_channels_are_convolved_in_either_order)
{
    static const int64_t forms[][3] = {{1, 3, 8}, {2, 5, 17}, {1, 8, 25}, {2, 19, 9}, {2, 9, 3}, {3, 1, 1},
                                       {8, 1, 1}, {21, 1, 1}, {64, 1, 1}, {75, 1, 1}, {9, 1, 2}};
    const tolerance allowed = on_cuda() ? WITHIN(IS_NARROW ? 8 : 256, 50) : EXACT;
    for (int trial = 0; trial < (IS_TYPE(Double) ? 1 : 4) * TH_COUNT_OF(forms); trial++) {
        const int64_t *form = forms[trial % TH_COUNT_OF(forms)];
        THConvolution c = {.groups = form[0]};
        shape in = {.rank = (int)random_int(1, 3)}, taps = in;
        for (int d = 0; d < in.rank; d++) {
            taps.size[d] = random_int(1, in.rank < 3 ? 3 : 2);
            c.stride[d] = random_int(1, 3);
            c.dilation[d] = random_int(1, 2);
            c.padding[d] = random_int(0, in.rank < 3 ? 2 : 1);
            in.size[d] = (taps.size[d] - 1) * c.dilation[d] + random_int(1, in.rank == 1 ? 60 : in.rank == 2 ? 11 : 4);
        }
        TYPED(check_arranged)(c, 3, form[1], form[2], in, taps, DENSE, trial % 4, allowed);
    }
}

/* CUDA reads 16 bytes of channels at once, and joins the taps of a row if they do not fill those. Small results share
 * their sums among blocks. */
TYPED_TEST(any_array_may_have_its_channels_last)
{
    static const int64_t forms[][3] = {{1, 3, 8},  {1, 8, 8}, {1, 16, 40}, {1, 40, 72}, {1, 8, 5},  {1, 1, 16},
                                       {1, 12, 4}, {2, 8, 8}, {3, 1, 1},   {8, 1, 1},   {72, 1, 1}, {4, 1, 2}};
    for (int trial = 0; trial < (IS_TYPE(Double) ? 1 : 3) * TH_COUNT_OF(forms); trial++) {
        const int64_t *form = forms[trial % TH_COUNT_OF(forms)];
        THConvolution c = {.groups = form[0], .transposed = random_int(0, 4) == 0};
        shape in = {.rank = random_int(0, 4) ? 2 : 1}, taps = in;
        const bool is_strided = random_int(0, 1), is_single = random_int(0, 3) == 0;
        for (int d = 0; d < in.rank; d++) {
            taps.size[d] = is_single ? 1 : random_int(1, 4);
            c.stride[d] = is_strided ? random_int(1, 3) : 1;
            c.dilation[d] = random_int(1, 2);
            c.padding[d] = is_single ? 0 : random_int(0, 1);
            in.size[d] = (c.transposed ? 2 : (taps.size[d] - 1) * c.dilation[d]) + random_int(1, 6);
        }
        const int layouts = trial < TH_COUNT_OF(forms) ? 15 : (int)random_int(0, 15);
        TYPED(check_arranged)(c, 3, form[1], form[2], in, taps, DENSE, layouts, WITHIN(IS_NARROW, 0));
    }
}

TYPED_TEST(square_depthwise_filters_take_the_channels_last)
{
    for (int trial = 0; trial < (on_cuda() ? 16 : 8); trial++) {
        const bool takes_packs = trial >= 8; /* as CUDA does when there are many results */
        const int64_t taps = trial % 8 / 2 * 2 + 1, stride = trial % 2 + 1, padding = random_int(0, taps / 2);
        const THConvolution c = {{random_int(1, 2), stride},
                                 {padding, padding},
                                 {1, 1},
                                 .groups = takes_packs ? 4 * random_int(1, 20) : random_int(2, 20)};
        const shape in =
            takes_packs ? SHAPE(taps + 7, taps + 21) : SHAPE(taps + random_int(0, 3), taps + random_int(0, 19));
        const int64_t batch = takes_packs ? 4000 / c.groups : 2;
        TYPED(check_arranged)(c, batch, 1, 1, in, SHAPE(taps, taps), DENSE, 15, WITHIN(IS_NARROW, 0));
    }
    if (on_cuda() && IS_TYPE(Half)) { /* so many that a block takes several turns */
        const THConvolution depthwise = {{1, 1}, {1, 1}, {1, 1}, .groups = 3};
        TYPED(check_arranged)(depthwise, 9, 1, 1, SHAPE(301, 299), SHAPE(3, 3), DENSE, 15, WITHIN(1, 0));
    }
}

/* The CPU takes 16 channels at once, or 128, and rounds the results of two windows together. */
TYPED_TEST(depthwise_filters_of_whole_vectors_of_channels)
{
    static const int64_t channels[] = {16, 41, 128};
    for (int trial = 0; trial < 2 * TH_COUNT_OF(channels); trial++) {
        const THConvolution c = {{1, 1 + trial % 2}, {1, 2}, {1, 1 + trial % 2}, .groups = channels[trial / 2]};
        TYPED(check_arranged)
        (c, 2, 1, 1, SHAPE(5, 13), SHAPE(3, 3), DENSE, 1, WITHIN(on_cuda() && IS_NARROW, 0));
    }
}

TYPED_TEST(depthwise_results_are_rounded_to_the_nearest_and_keep_nan)
{
    enum { CHANNELS = 16, PIXELS = 37 };
    const shape s = SHAPE(1, CHANNELS, 1, PIXELS);
    Tensor *input = with_channels_last(RANDOM(s, DENSE, 1, 9)), *weight = RANDOM(SHAPE(CHANNELS, 1, 1, 1), DENSE, 1, 9);
    CALL(fill, OWN(CALL(newNarrow, input, 3, 4, 1)), REAL(NAN));
    value *want = VALUES_OF(input);
    const value *factors = VALUES_OF(weight);
    for (int i = 0; i < CHANNELS * PIXELS; i++)
        want[i] = stored_as(TYPE, want[i] * factors[i / PIXELS]);
    Tensor *result = POISONED(s, DENSE);
    CALL(convolution, result, input, weight, NULL, &(THConvolution){{1, 1}, {0, 0}, {1, 1}, .groups = CHANNELS});
    ASSERT_VALUES(result, want, count_of(s), IS_TYPE(Double) ? WITHIN(1, 0) : EXACT);
}

/* CUDA copies the pixels that count, or the patches, and goes on as a product. */
TYPED_TEST(strides_pass_over_pixels)
{
    const THConvolution unpadded = {{2, 3, 2}, {0, 0, 0}, {1, 1, 1}, .groups = 1},
                        same = {{2, 2}, {1, 1}, {1, 1}, .groups = 1};
    for (int trial = 0; trial < 12; trial++) {
        shape in = SHAPE(random_int(1, 9), random_int(1, 9), random_int(1, 9)), taps = SHAPE(1, 1, 1);
        in.rank = taps.rank = trial % 3 + 1;
        TYPED(check_arranged)
        (unpadded, 3, trial < 6 ? 3 : 24, 12, in, taps, DENSE, trial % 2 * 15, WITHIN(IS_NARROW, 0));
    }
    TYPED(check_convolution)(same, 2, 3, 128, SHAPE(32, 32), SHAPE(3, 3), DENSE, WITHIN(IS_NARROW, 0));
}

TYPED_TEST(a_fused_convolution_keeps_nan_and_checks_its_addend)
{
    const THConvolution c = {{1}, {0}, {1}, .groups = 1};
    Tensor *input = TENSOR_OF(SHAPE(1, 1, 4), NAN, -1, 2, 3), *weight = TENSOR_OF(SHAPE(1, 1, 1), 2);
    Tensor *sums = TENSOR_OF(SHAPE(1, 1, 4), 1, 1, 1, -INFINITY);
    CALL(fusedConvolution, sums, input, weight, NULL, sums, &c, true);
    ASSERT_RAISES(CALL(fusedConvolution, sums, input, weight, NULL, weight, &c, true), "addend must have size");
    ASSERT_ELEMENTS(sums, NAN, 0, 5, 0);
}
#endif

#if !IN_THC && (IS_TYPE(Float) || IS_NARROW)
/* Some CPUs take tiles of 8 filters and 32 windows, from boxes that hold part of an image or several. */
TYPED_TEST(one_tap_widens_a_few_channels_to_many)
{
    const THConvolution plain = {{1, 1}, {0, 0}, {1, 1}, .groups = 1}, spaced = {{2, 3}, {1, 2}, {1, 1}, .groups = 1};
    for (int last = 0; last <= INPUT_LAST; last++) {
        TYPED(check_arranged)(plain, 25, 3, 13, SHAPE(7, 7), SHAPE(1, 1), DENSE, last, EXACT);
        TYPED(check_arranged)(plain, 1, 1, 8, SHAPE(41, 53), SHAPE(1, 1), DENSE, last, EXACT);
        TYPED(check_arranged)(plain, 2, 16, 35, SHAPE(5, 8), SHAPE(1, 1), DENSE, last, EXACT);
        TYPED(check_arranged)(spaced, 2, 9, 18, SHAPE(70, 95), SHAPE(1, 1), DENSE, last, EXACT);
    }
}

/* Floats are then read where they lie. */
TYPED_TEST(one_tap_takes_groups_of_channels_that_are_last)
{
    const THConvolution grouped = {{1, 1}, {0, 0}, {1, 1}, .groups = 3};
    TYPED(check_arranged)(grouped, 23, 5, 9, SHAPE(7, 7), SHAPE(1, 1), DENSE, INPUT_LAST, EXACT);
    TYPED(check_arranged)(grouped, 2, 7, 20, SHAPE(29, 31), SHAPE(1, 1), DENSE, INPUT_LAST, EXACT);
}

/* Some CPUs take up to 64 filters at a time, and three to eight windows, if that leaves work for every thread. */
TYPED_TEST(panels_of_filters_have_every_remainder)
{
    const THConvolution grouped = {{1, 1}, {1, 1}, {1, 1}, .groups = 2};
    for (int trial = 0; trial < 16; trial++)
        TYPED(check_arranged)
    (grouped, 1, 3, 17 + 7 * trial, SHAPE(1, 16 + trial), SHAPE(3, 3), DENSE, trial % 4, EXACT);
}

TYPED_TEST(strided_depthwise_filters_take_few_channels_that_are_last)
{
    for (int64_t channels = 2; channels < 8; channels++) {
        const THConvolution strided = {{2, 2}, {channels % 2, 1}, {1, 1}, .groups = channels};
        TYPED(check_arranged)
        (strided, 3, 1, 1, SHAPE(21, 26), SHAPE(1 + channels % 2, 1 + channels / 5), DENSE, INPUT_LAST, EXACT);
    }
}

/* Some CPUs take up to four windows of a row together. An output's padding leaves room for more than there are. */
TYPED_TEST(depthwise_rows_of_any_length_with_the_channels_last)
{
    const THConvolution spaced = {{1, 2}, {1, 1}, {1, 2}, .groups = 134};
    const THConvolution roomy = {{1, 1}, {0, 0}, {1, 4}, .outputPadding = {0, 3}, .groups = 128, .transposed = true};
    for (int64_t width = 3; width < 20; width += 2) {
        TYPED(check_arranged)(spaced, 2, 1, 1, SHAPE(3, width), SHAPE(2, 3), DENSE, INPUT_LAST, EXACT);
        TYPED(check_arranged)(roomy, 1, 1, 1, SHAPE(3, width), SHAPE(2, 2), DENSE, OTHERS_LAST, EXACT);
    }
}
#endif

#if !IN_THC && IS_TYPE(BFloat16)
/* Some CPUs take channels in pairs, which lie apart in planar filters. */
TYPED_TEST(even_channels_are_summed_in_several_parts)
{
    const THConvolution same = {{1, 2}, {1, 1}, {1, 1}, .groups = 1};
    for (int last = 0; last <= (INPUT_LAST | WEIGHT_LAST); last++) {
        TYPED(check_arranged)(same, 2, 62, 17, SHAPE(5, 9), SHAPE(3, 3), DENSE, last, EXACT);
        TYPED(check_arranged)(same, 1, 6, 33, SHAPE(30, 41), SHAPE(2, 3), DENSE, last, EXACT);
    }
}
#endif

#if !IN_THC && (IS_TYPE(Float) || IS_TYPE(Half))
TYPED_TEST(large_convolutions_are_cut_into_boxes_and_parts)
{
    const THConvolution same = {{1, 1}, {1, 1}, {1, 1}, .groups = 1}, unpadded = {{1, 1}, {0, 0}, {1, 1}, .groups = 1};
    for (int last = 0; last <= (INPUT_LAST | WEIGHT_LAST); last += INPUT_LAST | WEIGHT_LAST) {
        TYPED(check_arranged)(same, 2, 2, 9, SHAPE(27, 23), SHAPE(3, 3), DENSE, last, EXACT);
        TYPED(check_arranged)(same, 1, 2, 8, SHAPE(2, 601), SHAPE(2, 3), DENSE, last, EXACT);
        TYPED(check_arranged)(same, 1, 35, 20, SHAPE(7, 7), SHAPE(3, 3), DENSE, last, EXACT);
        const THConvolution many = {{1, 1}, {1, 1}, {1, 1}, .groups = 555};
        TYPED(check_arranged)(many, 2, 1, 1, SHAPE(9, 10), SHAPE(3, 3), DENSE, last, EXACT);
        TYPED(check_arranged)(unpadded, 15, 9, 33, SHAPE(7, 5), SHAPE(1, 1), DENSE, last, EXACT);
        const THConvolution depthwise = {{1, 1}, {1, 1}, {1, 1}, .groups = 9};
        TYPED(check_arranged)(depthwise, 1, 1, 1, SHAPE(120, 107), SHAPE(3, 2), DENSE, last, EXACT);
    }
}

/* Only forwards, so that large shapes stay quick. Half as many filters at a time are too few for Winograd's method. */
static void TYPED(check_winograd)(THConvolution c, shape in, int64_t filters, int channels_last, value spoiler)
{
    Tensor *input = RANDOM(in, DENSE, -1, 1), *bias = RANDOM(SHAPE(filters), DENSE, -1, 1);
    Tensor *weight = RANDOM(SHAPE(filters, in.size[1], 3, 3), DENSE, -1, 1), *result = EMPTY(), *direct = EMPTY();
    if (channels_last & INPUT_LAST)
        with_channels_last(input);
    if (channels_last & WEIGHT_LAST)
        with_channels_last(weight);
    CALL(set4d, input, 0, 1, 2, 3, REAL(spoiler));
    CALL(convolution, result, input, weight, bias, &c);
    for (int64_t first = 0; first < filters; first += filters / 2) {
        Tensor *some = OWN(CALL(newNarrow, result, 1, first, filters / 2));
        CALL(convolution, direct, input, OWN(CALL(newNarrow, weight, 0, first, filters / 2)),
             OWN(CALL(newNarrow, bias, 0, first, filters / 2)), &c);
        ASSERT_VALUES(some, VALUES_OF(direct), count_of(shape_of(direct)), WITHIN(IS_NARROW ? 2 : 256, 20));
    }
}

TYPED_TEST(filters_of_3_by_3_between_many_channels_lose_about_a_digit)
{
    const THConvolution same = {{1, 1}, {1, 1}, {1, 1}, .groups = 1}, unpadded = {{1, 1}, {0, 0}, {1, 1}, .groups = 1};
    const THConvolution grouped = {{1, 1}, {1, 2}, {1, 1}, .groups = 2};
    TYPED(check_arranged)
    (grouped, 1, 64, 65, SHAPE(7, 5), SHAPE(3, 3), DENSE, INPUT_LAST, WITHIN(IS_NARROW ? 1 : 256, 50));
    TYPED(check_winograd)(same, SHAPE(3, 131, 7, 9), 70, 0, 0);
    TYPED(check_winograd)(unpadded, SHAPE(2, 67, 13, 12), 64, INPUT_LAST | WEIGHT_LAST, 0);
    TYPED(check_winograd)(unpadded, SHAPE(1, 64, 5, 391), 64, WEIGHT_LAST, 0);
    TYPED(check_winograd)(same, SHAPE(1, 64, 8, 8), 64, 0, INFINITY);
    TYPED(check_winograd)(same, SHAPE(1, 64, 8, 8), 64, 0, NAN);
}

/* With small whole numbers every method is exact, unless the outlier takes part. */
TYPED_TEST(an_outlier_spoils_no_window_that_lacks_it)
{
    enum { CHANNELS = 67, HEIGHT = 11, WIDTH = 10 };
    const THConvolution same = {{1, 1}, {1, 1}, {1, 1}, .groups = 1};
    Tensor *weight = random_integers(OF(Real), SHAPE(64, CHANNELS, 3, 3), DENSE, -1, 1);
    Tensor *before = EMPTY(), *after = EMPTY();
    for (int trial = 0; trial < 8; trial++) {
        Tensor *input = random_integers(OF(Real), SHAPE(2, CHANNELS, HEIGHT, WIDTH), DENSE, -1, 1);
        if (trial % 2)
            with_channels_last(input);
        const int64_t y = random_int(0, HEIGHT - 1), x = random_int(0, WIDTH - 1);
        CALL(convolution, before, input, weight, NULL, &same);
        CALL(set4d, input, trial / 2 % 2, trial < 4 ? 0 : CHANNELS - 1, y, x, REAL(-54321.1));
        CALL(convolution, after, input, weight, NULL, &same);
        const value *want = VALUES_OF(before), *got = VALUES_OF(after);
        int64_t spoiled = 0;
        for (int64_t i = 0; i < count_of(shape_of(after)); i++)
            spoiled += (llabs(i / WIDTH % HEIGHT - y) > 1 || llabs(i % WIDTH - x) > 1) && got[i] != want[i];
        ck_assert_int_eq(spoiled, 0);
    }
}

TYPED_TEST(an_infinite_weight_meets_the_padding_alike_in_either_order)
{
    const shape s = SHAPE(1, 131, 5, 5);
    Tensor *weight = RANDOM(SHAPE(131, 1, 3, 3), DENSE, 1, 1), *planar = EMPTY(), *last = EMPTY();
    CALL(set4d, weight, 130, 0, 2, 2, REAL(INFINITY));
    for (int stride = 1; stride <= 2; stride++) {
        const THConvolution c = {{stride, stride}, {1, 1}, {1, 1}, .groups = 131};
        CALL(convolution, planar, RANDOM(s, DENSE, 1, 1), weight, NULL, &c);
        CALL(convolution, last, with_channels_last(RANDOM(s, DENSE, 1, 1)), weight, NULL, &c);
        ASSERT_VALUES(last, VALUES_OF(planar), count_of(shape_of(planar)), EXACT);
    }
}
#endif

#if IS_TYPE(Float)
TYPED_TEST(patches_too_large_for_one_product_are_split)
{
    const THConvolution c = {{1}, {0}, {1}, .groups = 1};
    TYPED(check_convolution)(c, 2, 3, 1, SHAPE(1800), SHAPE(600), DENSE, EXACT);
}
#endif

#if IS_NARROW
/* On the CPU, each channel of each image is a part of its own. The first gives 2^digits, and the others 1 each, which
 * a sum that was rounded between parts would lose. */
TYPED_TEST(sums_over_split_patches_are_rounded_once)
{
    if (on_cuda())
        SKIP("cuDNN chooses its own order");
    enum { PARTS = 3, TAPS = 1500, WINDOWS = 1500, LENGTH = TAPS + WINDOWS - 1 };
    const THConvolution c = {{1}, {0}, {1}, .groups = 1};
    const value large = 2 / epsilon_of(TYPE);
    Tensor *input = RANDOM(SHAPE(PARTS, PARTS, LENGTH), DENSE, 1, 1), *result = EMPTY(), *gradWeight = EMPTY();
    Tensor *weight = RANDOM(SHAPE(1, PARTS, TAPS), DENSE, 0, 0), *slope = RANDOM(SHAPE(PARTS, 1, WINDOWS), DENSE, 0, 0);
    for (int i = 0; i < PARTS; i++) {
        CALL(set3d, weight, 0, i, 0, REAL(i ? 1 : large));
        CALL(set3d, slope, i, 0, 0, REAL(i ? 1 : large));
    }
    CALL(convolution, result, input, weight, VECTOR(2), &c);
    CALL(convolutionBackward, NULL, gradWeight, NULL, slope, input, weight, &c);
    const value sum = large + 2, biased = sum + 2;
    ASSERT_VALUES(result, VALUES_OF(RANDOM(shape_of(slope), DENSE, biased, biased)), PARTS * WINDOWS, EXACT);
    ASSERT_VALUES(gradWeight, VALUES_OF(RANDOM(shape_of(weight), DENSE, sum, sum)), PARTS * TAPS, EXACT);
}
#endif

#if IN_THC
/* The transforms that such sizes get are not exact, so the floor is the size of a typical sum. */
TYPED_TEST(large_convolutions_on_the_gpu_match_plain_sums)
{
    if (!on_cuda())
        SKIP("only the CUDA back end has other methods for large problems");
    const THConvolution c = {{1, 1}, {1, 1}, {1, 1}, .groups = 1};
    const tolerance allowed = WITHIN(IS_NARROW ? 8 : 256, 50);
    TYPED(check_convolution)(c, 3, 64, 64, SHAPE(13, 12), SHAPE(3, 3), DENSE, allowed);
    TYPED(check_arranged)(c, 3, 64, 64, SHAPE(13, 12), SHAPE(3, 3), DENSE, 15, allowed);
    const THConvolution grouped = {{1, 2, 1}, {1, 0, 2}, {1, 1, 2}, .groups = 2}; /* for cuDNN in all three passes */
    for (int layouts = 0; layouts <= 15; layouts += 15) {
        TYPED(check_arranged)(grouped, 3, 32, 32, SHAPE(17, 20), SHAPE(3, 7), DENSE, layouts, allowed);
        TYPED(check_arranged)(grouped, 3, 16, 32, SHAPE(6, 13, 9), SHAPE(2, 3, 3), DENSE, layouts, allowed);
    }
    if (IS_TYPE(Float)) { /* enough tiles for Winograd's method */
        TYPED(check_convolution)(c, 11, 64, 65, SHAPE(7, 12), SHAPE(3, 3), DENSE, allowed);
        const THConvolution unpadded = {{1, 1}, {0, 0}, {1, 1}, .groups = 1};
        TYPED(check_convolution)(unpadded, 17, 67, 64, SHAPE(9, 9), SHAPE(3, 3), DENSE, allowed);
    }
}
#endif

TYPED_TEST(groups_keep_their_channels_apart)
{
    Tensor *result = EMPTY(), *weight = EMPTY(), *input = TENSOR_OF(SHAPE(1, 4, 1, 1), 0, 0, 0, 1);
    CALL(ones, weight, sizes_of(SHAPE(16, 2, 1, 1)));
    THConvolution c = {{1, 1}, {0, 0}, {1, 1}, .groups = 2};
    CALL(convolution, result, input, weight, NULL, &c);

    ASSERT_RAISES(CALL(convolution, result, input, weight, VECTOR(1), &c), "bias must have size [16]");
    ASSERT_RAISES(CALL(convolution, result, VECTOR(1), weight, NULL, &c), "3 to 5 dimensions");
    ASSERT_RAISES(CALL(convolution, result, input, weight, NULL, NULL), "settings is NULL");
    ASSERT_RAISES(CALL(convolutionBackward, result, NULL, NULL, input, input, weight, &c), "gradOutput must have size");
    c.groups = 0;
    ASSERT_RAISES(CALL(convolution, result, input, weight, NULL, &c), "into 0 groups");
    c.groups = 1;
    ASSERT_RAISES(CALL(convolution, result, input, weight, NULL, &c), "needs 2 input channels");
    c.transposed = c.padding[1] = 1;
    ASSERT_RAISES(CALL(convolution, result, result, weight, NULL, &c), "leaves no output");
    c.outputPadding[0] = 1;
    ASSERT_RAISES(CALL(convolution, result, result, weight, NULL, &c), "output padding of 1");
    ASSERT_ELEMENTS(result, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);
}

#endif
