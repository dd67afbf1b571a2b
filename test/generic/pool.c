#include "support/windows.h"

#ifndef POOL_TEST_SUPPORT
#define POOL_TEST_SUPPORT
typedef struct {
    THPooling pooling;
    shape input, output;
    int64_t length, windows; /* of a plane */
    tap_links links, padded_links;
} pool_case;

enum { PLANES = 6 };

/* Every second case has one of the square windows for which CUDA has kernels, and half of those have aligned rows. */
static pool_case random_pool_case(int trial, bool dilates)
{
    static const int squares[][2] = {{2, 2}, {3, 2}, {3, 1}, {2, 2}, {5, 1}};
    const bool square = trial % 2, aligned = square && trial / 10 % 2;
    const int which = trial / 2 % 5;
    THPooling p = {.dims = square ? 2 + (which == 3) : (int)random_int(1, 3), .ceilMode = !aligned && random_int(0, 1)};
    shape in = {.rank = p.dims}, out = in, taps = in, padded = in;
    for (int d = 0; d < p.dims; d++) {
        taps.size[d] = p.size[d] = square ? squares[which][0] : random_int(1, 4);
        p.stride[d] = square ? squares[which][1] : random_int(1, 3);
        if (trial % 8 == 4 && d == 0)
            p.stride[d] = 1 << 30; /* for 64-bit indexing */
        p.dilation[d] = square || !dilates ? 1 : random_int(1, 2);
        p.padding[d] = aligned ? (p.size[d] - 1) / 2 : random_int(0, p.size[d] / 2);
        const int64_t span = (p.size[d] - 1) * p.dilation[d] + 1;
        in.size[d] = aligned && d == p.dims - 1 ? 4 * random_int(1, 3) : span + random_int(0, square ? 10 : 3);
        padded.size[d] = in.size[d] + 2 * p.padding[d];
        for (int64_t start = 0; start < in.size[d] + p.padding[d] || !p.ceilMode; start += p.stride[d], out.size[d]++)
            if (start + span > padded.size[d] + (p.ceilMode ? p.stride[d] - 1 : 0))
                break;
    }
    return (pool_case){p,
                       with_leading(2, PLANES / 2, in),
                       with_leading(2, PLANES / 2, out),
                       count_of(in),
                       count_of(out),
                       link_taps(in, out, taps, p.stride, p.padding, p.dilation),
                       link_taps(padded, out, taps, p.stride, (int64_t[3]){0}, p.dilation)};
}
#endif

TYPED_TEST(max_pooling_finds_the_first_largest_and_sends_gradients_there)
{
    for (int trial = 0; trial < 24; trial++) {
        const pool_case c = random_pool_case(trial, true);
        const int64_t count = PLANES * c.windows;
        Tensor *input = random_integers(OF(Real), c.input, trial % 2 ? DENSE : ANY_INPUT, -20, 9),
               *result = POISONED(c.output, ANY_OUTPUT);
        const value *x = VALUES_OF(input);
        value *best = test_alloc(count, sizeof *best), *where = test_alloc(count, sizeof *where);
        for (int64_t plane = 0; plane < PLANES; plane++) {
            for (int64_t i = 0; i < c.links.count; i++) {
                const link_of_tap l = c.links.at[i];
                const int64_t w = plane * c.windows + l.window;
                if (i == 0 || c.links.at[i - 1].window != l.window || x[plane * c.length + l.element] > best[w]) {
                    best[w] = x[plane * c.length + l.element];
                    where[w] = l.element;
                }
            }
        }
        CALL(maxPool, result, NULL, input, &c.pooling);
        ASSERT_SHAPE(result, c.output);
        ASSERT_VALUES(result, best, count, EXACT);
        LongTensor *indices = empty_tensor(OF(Long));
        CALL(maxPool, input, indices, input, &c.pooling);
        ASSERT_VALUES(indices, where, count, EXACT);
        ASSERT_VALUES(input, best, count, EXACT);
#if IS_FLOATING
        Tensor *gradient = random_integers(OF(Real), c.output, ANY_INPUT, -9, 9);
        const value *g = VALUES_OF(gradient);
        value *want = test_alloc(PLANES * c.length, sizeof *want);
        for (int64_t w = 0; w < count; w++)
            want[w / c.windows * c.length + (int64_t)where[w]] += g[w];
        result = POISONED(c.input, ANY_OUTPUT);
        CALL(maxPoolBackward, result, gradient, indices, result, &c.pooling);
        ASSERT_VALUES(result, want, PLANES * c.length, EXACT);
#endif
    }
}

TYPED_TEST(rounding_up_adds_no_window_outside_the_input)
{
    Tensor *result = EMPTY();
    const THPooling pooling = {2, {1, 1}, {2, 2}, {0, 0}, {1, 1}, .ceilMode = true};
    CALL(maxPool, result, NULL, POISONED(SHAPE(6, 7), DENSE), &pooling);
    ASSERT_SHAPE(result, SHAPE(3, 4));
}

TYPED_TEST(bad_pooling_settings_are_refused)
{
    Tensor *r = VECTOR(7), *x = VECTOR(1, 2, 3);
    ASSERT_RAISES(CALL(maxPool, r, NULL, x, NULL), "pooling is NULL");
    ASSERT_RAISES(CALL(maxPool, r, NULL, x, &(THPooling){.dims = 0}), "1 to 3 dimensions, not 0");
    ASSERT_RAISES(CALL(maxPool, r, NULL, x, &(THPooling){.dims = 2}), "too few dimensions");
    ASSERT_RAISES(CALL(maxPool, r, NULL, x, &(THPooling){1, {2}, {0}, .dilation = {1}}), "stride must be from 1");
    ASSERT_RAISES(CALL(maxPool, r, NULL, x, &(THPooling){1, {2}, {1}, {2}, .dilation = {1}}), "more than half");
    ASSERT_RAISES(CALL(maxPool, r, NULL, x, &(THPooling){1, {2}, {1}, .dilation = {3}}), "spans 4 does not fit");
    ASSERT_ELEMENTS(r, 7);
}

#if IS_FLOATING
TYPED_TEST(windows_of_nan_or_minus_infinity_have_an_index_inside)
{
    const THPooling pooling = {2, {2, 2}, {2, 2}, {1, 1}, .dilation = {1, 1}};
    Tensor *result = EMPTY(), *input = TENSOR_OF(SHAPE(1, 7), -INFINITY, NAN, NAN, NAN, 5, -INFINITY, -INFINITY);
    LongTensor *indices = empty_tensor(OF(Long));
    CALL(maxPool, result, NULL, input, &pooling);
    ASSERT_ELEMENTS(result, -INFINITY, NAN, NAN, -INFINITY);
    CALL(maxPool, result, indices, input, &pooling);
    ASSERT_ELEMENTS(result, -INFINITY, NAN, NAN, -INFINITY);
    ASSERT_ELEMENTS(indices, 0, 1, 3, 5);

    indices = tensor_of(OF(Long), SHAPE(1, 4), DENSE, VALUES(0, 1, 7, 5));
    ASSERT_RAISES(CALL(maxPoolBackward, EMPTY(), result, indices, input, &pooling), "index 7");
    ASSERT_RAISES(CALL(maxPoolBackward, EMPTY(), input, indices, input, &pooling), "gradOutput must have size");
    ASSERT_RAISES(CALL(avgPool, result, input, &(THPooling){1, {2}, {1}, .dilation = {2}}), "dilation of 1, not 2");
}

/* Against the same planes taken a few at a time, which the other tests check. */
static void TYPED(check_many_planes)(const THPooling *pooling, shape s, bool averages, bool channels_last)
{
    Tensor *input = random_integers(OF(Real), s, DENSE, -99, 99), *result = EMPTY(), *few = EMPTY();
    for (int i = 0; i < 12; i++)
        CALL(set1d, OWN(CALL(newWithStorage1d, input->storage, input->storageOffset, count_of(s), 1)),
             random_int(0, count_of(s) - 1), REAL(i % 2 ? NAN : -INFINITY));
    if (channels_last)
        with_channels_last(input);
    averages ? CALL(avgPool, result, input, pooling) : CALL(maxPool, result, NULL, input, pooling);
    for (int64_t first = 0; first < s.size[1]; first += 3) {
        const int64_t count = th_min(3, s.size[1] - first);
        Tensor *some = OWN(CALL(newNarrow, input, 1, first, count));
        averages ? CALL(avgPool, few, some, pooling) : CALL(maxPool, few, NULL, some, pooling);
        ASSERT_VALUES(OWN(CALL(newNarrow, result, 1, first, count)), VALUES_OF(few), count_of(shape_of(few)),
                      WITHIN(averages, 0));
    }
}

/* The CPU's vectors run across channels, so the counts lie either side of their multiples. */
TYPED_TEST(many_planes_are_pooled_in_either_order)
{
    static const int64_t channels[] = {5, 8, 13, 33, 64, 71, 131};
    for (int trial = 0; trial < 4 * TH_COUNT_OF(channels); trial++) {
        const bool averages = trial % 2;
        pool_case c = random_pool_case((int)random_int(0, 23), !averages);
        c.pooling.countsPadding = random_int(0, 1);
        c.pooling.divisor = trial % 5 ? 0 : 3;
        c.input.size[1] = channels[trial / 4];
        TYPED(check_many_planes)(&c.pooling, c.input, averages, trial % 4 >= 2);
    }
    const THPooling pooling = {2, {3, 3}, {2, 2}, {1, 1}, .dilation = {1, 1}};
    for (int trial = 0; trial < 4 && !IN_THC && IS_TYPE(Float); trial++) { /* several boxes or runs to a plane */
        TYPED(check_many_planes)(&pooling, SHAPE(1, 9, 115, 110), trial % 2, trial >= 2);
        TYPED(check_many_planes)(&pooling, SHAPE(1, 8, 3, 4500), trial % 2, trial >= 2);
        TYPED(check_many_planes)(&pooling, SHAPE(1, 260, 19, 21), trial % 2, true);
        TYPED(check_many_planes)(&pooling, SHAPE(1, 1030, 9, 11), trial % 2, true);
    }
}

/* Against planar arrays, which the other tests check. */
TYPED_TEST(any_array_of_a_pooling_may_have_its_channels_last)
{
    static const int64_t channels[] = {3, 4, 8, 24};
    for (int trial = 0; trial < 32; trial++) {
        const bool averages = trial % 2;
        pool_case c = random_pool_case((int)random_int(0, 23), !averages);
        c.pooling.countsPadding = random_int(0, 1);
        c.pooling.divisor = trial % 5 ? 0 : 3;
        c.input.size[1] = c.output.size[1] = channels[trial / 2 % TH_COUNT_OF(channels)];
        Tensor *input = random_integers(OF(Real), c.input, DENSE, -3, 3),
               *gradient = random_integers(OF(Real), c.output, DENSE, 0, 9);
        for (int i = 0; i < 12; i++)
            CALL(set1d, OWN(CALL(newWithStorage1d, input->storage, input->storageOffset, count_of(c.input), 1)),
                 random_int(0, count_of(c.input) - 1), REAL(i % 2 ? NAN : -INFINITY));
        with_channels_last(input);
        with_channels_last(gradient);
        Tensor *inputs[] = {tensor_of(OF(Real), c.input, DENSE, VALUES_OF(input)), input}, *results[2], *backs[2];
        LongTensor *indices[2];
        for (int last = 0; last <= 1; last++) {
            results[last] = POISONED(c.output, DENSE);
            backs[last] = POISONED(c.input, DENSE);
            indices[last] = poisoned_tensor(OF(Long), c.output, DENSE);
            void *arrays[] = {results[last], backs[last], indices[last]};
            for (int i = 0; last && i < TH_COUNT_OF(arrays); i++)
                if (trial < 16 || random_int(0, 1))
                    with_channels_last(arrays[i]);
            Tensor *given = last ? gradient : tensor_of(OF(Real), c.output, DENSE, VALUES_OF(gradient));
            if (averages) {
                CALL(avgPool, results[last], inputs[last], &c.pooling);
                CALL(avgPoolBackward, backs[last], given, input, &c.pooling);
            } else {
                CALL(maxPool, results[last], indices[last], inputs[last], &c.pooling);
                CALL(maxPoolBackward, backs[last], given, indices[last], input, &c.pooling);
            }
        }
        ASSERT_VALUES(results[1], VALUES_OF(results[0]), count_of(c.output), WITHIN(averages, 0));
        ASSERT_VALUES(indices[1], VALUES_OF(indices[0]), count_of(c.output), EXACT);
        ASSERT_VALUES(backs[1], VALUES_OF(backs[0]), count_of(c.input), WITHIN(8 * averages, 0));
    }
}

#if !IN_THC
/* A visit to each tap would never end. */
TYPED_TEST(windows_that_are_nearly_all_padding_cost_only_their_elements)
{
    enum { HALF = 1 << 28, CHANNELS = 64 };
    const THPooling vast = {2, {2L * HALF, 2L * HALF}, {1, HALF}, {HALF, HALF}, .dilation = {1, 1}};
    const THPooling whole = {2, {3, 4}, {1, 1}, .dilation = {1, 1}};
    for (int trial = 0; trial < 4; trial++) {
        Tensor *input = random_integers(OF(Real), SHAPE(1, CHANNELS, 3, 4), DENSE, -9, 9);
        Tensor *result = EMPTY(), *each = EMPTY();
        if (trial >= 2)
            with_channels_last(input);
        trial % 2 ? CALL(avgPool, result, input, &vast) : CALL(maxPool, result, NULL, input, &vast);
        trial % 2 ? CALL(avgPool, each, input, &whole) : CALL(maxPool, each, NULL, input, &whole);
        ASSERT_SHAPE(result, SHAPE(1, CHANNELS, 4, 1));
        for (int y = 0; y < 4; y++)
            ASSERT_VALUES(OWN(CALL(newSelect, result, 2, y)), VALUES_OF(each), CHANNELS, EXACT);
    }
}
#endif

TYPED_TEST(averages_divide_as_asked_both_ways)
{
    for (int trial = 0; trial < 24; trial++) {
        pool_case c = random_pool_case(trial, false);
        c.pooling.countsPadding = random_int(0, 1);
        c.pooling.divisor = trial % 5 ? 0 : 3;
        const tap_links counted = c.pooling.countsPadding ? c.padded_links : c.links;
        value *divisor = test_alloc(c.windows, sizeof *divisor);
        for (int64_t i = 0; i < counted.count; i++)
            divisor[counted.at[i].window] = c.pooling.divisor ? 3 : divisor[counted.at[i].window] + 1;

        Tensor *input = random_integers(OF(Real), c.input, trial % 2 ? DENSE : ANY_INPUT, 0, 9),
               *result = POISONED(c.output, ANY_OUTPUT);
        Tensor *gradient = random_integers(OF(Real), c.output, ANY_INPUT, 0, 9), *back = EMPTY();
        const value *x = VALUES_OF(input), *g = VALUES_OF(gradient);
        value *means = test_alloc(PLANES * c.windows, sizeof *means),
              *shares = test_alloc(PLANES * c.length, sizeof *shares);
        for (int64_t plane = 0; plane < PLANES; plane++) {
            for (const link_of_tap *l = c.links.at; l < c.links.at + c.links.count; l++) {
                means[plane * c.windows + l->window] += x[plane * c.length + l->element] / divisor[l->window];
                shares[plane * c.length + l->element] += g[plane * c.windows + l->window] / divisor[l->window];
            }
        }
        CALL(avgPool, result, input, &c.pooling);
        ASSERT_VALUES(result, means, PLANES * c.windows, WITHIN(1, 0));
        CALL(avgPoolBackward, back, gradient, input, &c.pooling);
        ASSERT_VALUES(back, shares, PLANES * c.length, WITHIN(8, 0));
    }
}
#endif
