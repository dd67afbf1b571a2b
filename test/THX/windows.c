/* Pooling, convolution and quantised tensors. test/generic checks the kernels against plain sums. */
#include "THX/support/tensors.h"

#define DEFAULT NULL, 0
#define PAIRS THX_DIMS(2), DEFAULT, DEFAULT, DEFAULT, false

THX_TEST(max_pooling_has_pytorchs_defaults_under_every_name)
{
    THXTensor *x = X_OF(THX_FLOAT, SHAPE(1, 2, 5), 1, 7, 3, 3, 9, 2, 0, -1, 2, 8), *y = x_fresh(), *places = x_fresh();
    OK(THX_max_pool1d_with_indices(y, places, x, PAIRS));
    ASSERT_X_IS(y, THX_FLOAT, SHAPE(1, 2, 2), 7, 3, 2, 2);
    ASSERT_X_IS(places, THX_LONG, SHAPE(1, 2, 2), 1, 2, 0, 3);
    ASSERT_X_IS(EVAL(max_pool1d, x, THX_DIMS(2), THX_DIMS(3), THX_DIMS(1), THX_DIMS(2), true), THX_FLOAT,
                SHAPE(1, 2, 2), 7, 9, 0, 8);
    ASSERT_X_IS(EVAL(max_pool2d, x, THX_DIMS(2), DEFAULT, DEFAULT, DEFAULT, true), THX_FLOAT, SHAPE(1, 1, 3), 7, 3, 9);
    ASSERT_X_IS(EVAL(mkldnn_max_pool2d, x, PAIRS), THX_FLOAT, SHAPE(1, 1, 2), 7, 3);
    const THXTensor *cube = VIEW(unsqueeze, x, 0);
    ASSERT_X_IS(EVAL(max_pool3d, cube, THX_DIMS(1, 2, 1), DEFAULT, DEFAULT, DEFAULT, false), THX_FLOAT,
                SHAPE(1, 1, 1, 5), 2, 7, 3, 3, 9);
    ASSERT_X_IS(EVAL(mkldnn_max_pool3d, cube, THX_DIMS(1, 1, 5), DEFAULT, DEFAULT, DEFAULT, false), THX_FLOAT,
                SHAPE(1, 1, 2, 1), 9, 8);
    ASSERT_X(EVAL(max_pool1d, VIEW(narrow, x, 0, 0, 0), PAIRS), THX_FLOAT, SHAPE(0, 2, 2), NULL, EXACT);

    OK(THXTensor_setNames(x, THX_NAMES("C", "H", "W")));
    ck_assert_str_eq(THXTensor_names(EVAL(max_pool2d, x, PAIRS))[2], "W");
    ASSERT_REFUSED(THX_max_pool3d(y, x, PAIRS), "rank 4 or 5");
    ASSERT_REFUSED(THX_max_pool2d(y, VIEW(narrow, x, 0, 0, 0), PAIRS), "only the batch may be empty");
    ASSERT_REFUSED(THX_max_pool1d(y, x, THX_DIMS(2, 2), DEFAULT, DEFAULT, DEFAULT, false), "kernel_size has 2 entries");
    ASSERT_REFUSED(THX_max_pool1d(y, x, THX_DIMS(2), THX_DIMS(0), DEFAULT, DEFAULT, false), "stride must be from 1");
    ASSERT_REFUSED(THX_max_pool1d_with_indices(y, NULL, x, PAIRS), "indices is NULL");
    ASSERT_REFUSED(THX_max_pool1d_backward(y, x, x, PAIRS, NULL), "grad_output must be");
    ASSERT_X_IS(y, THX_FLOAT, SHAPE(1, 2, 2), 7, 3, 2, 2);
}

THX_TEST(averages_count_padding_only_if_asked)
{
    const THXTensor *x = X_OF(THX_HALF, SHAPE(1, 3), 2, 4, 7), *whole = X_OF(THX_LONG, SHAPE(1, 1, 2), -2, -5);
    ASSERT_X_IS(EVAL(avg_pool1d, x, THX_DIMS(2), DEFAULT, THX_DIMS(1), false, true, 0), THX_HALF, SHAPE(1, 2), 1, 5.5);
    ASSERT_X_IS(EVAL(avg_pool1d, x, THX_DIMS(2), DEFAULT, THX_DIMS(1), false, false, 0), THX_HALF, SHAPE(1, 2), 2, 5.5);
    ASSERT_X_IS(EVAL(avg_pool1d, x, THX_DIMS(3), DEFAULT, DEFAULT, false, false, 4), THX_HALF, SHAPE(1, 1), 3.25);
    ASSERT_X_IS(EVAL(avg_pool2d, whole, THX_DIMS(1, 2), DEFAULT, DEFAULT, false, true, 0), THX_LONG, SHAPE(1, 1, 1),
                -3);
}

THX_TEST(quantised_tensors_round_saturate_and_pool)
{
    const THXTensor *x = X_OF(THX_FLOAT, SHAPE(1, 2, 2), 0.25, 0.75, -100, 1e10);
    const THXTensor *q = EVAL(quantize_per_tensor, x, 0.5, 10, THX_QUINT8);
    ASSERT_X_IS(EVAL(int_repr, q), THX_BYTE, SHAPE(1, 2, 2), 10, 12, 0, 255);
    ASSERT_X_IS(EVAL(int_repr, EVAL(quantize_per_tensor, x, 0.5, 1, THX_QINT32)), THX_INT, SHAPE(1, 2, 2), 1, 3, -199,
                INT32_MAX);
    ASSERT_X_IS(EVAL(dequantize, EVAL(quantized_max_pool1d, q, PAIRS)), THX_FLOAT, SHAPE(1, 2, 1), 1, 122.5);

    THXTensor *y = EVAL(make_per_tensor_quantized_tensor, X_OF(THX_CHAR, SHAPE(1, 2, 2), -9, -3, -128, -4), 2, -1);
    OK(THX_quantized_max_pool2d(y, y, PAIRS));
    ASSERT_REFUSED(THX_quantized_max_pool2d(y, x, PAIRS), "must be quantised, not Float");
    ASSERT_REFUSED(THX_quantize_per_tensor(y, x, 0, 0, THX_QINT8), "scale must be positive");
    ASSERT_REFUSED(THX_quantize_per_tensor(y, x, 1, 128, THX_QINT8), "zero point 128");
    ASSERT_REFUSED(THX_make_per_tensor_quantized_tensor(y, x, 1, 0), "Byte, Char or Int");
    ASSERT_REFUSED(THX_dequantize(y, x), "must be quantised");
    ck_assert(THXTensor_type(y) == THX_QINT8 && THXTensor_scale(y) == 2 && THXTensor_zeroPoint(y) == -1);
    ASSERT_X_IS(EVAL(dequantize, y), THX_FLOAT, SHAPE(1, 1, 1), -4);
}

THX_TEST(convolutions_take_their_settings_in_each_names_order)
{
    const THXTensor *x = X_OF(THX_FLOAT, SHAPE(1, 2, 3), 1, 2, 3, 4, 5, 6), *b = X_VECTOR(THX_FLOAT, 100, 200);
    const THXTensor *w = X_OF(THX_FLOAT, SHAPE(2, 1, 2), 1, 10, 2, 0);
    const value *strided = VALUES(110, 132, 200, 210),
                *spread = VALUES(110, 102, 120, 103, 130, 200, 210, 200, 212, 200);
    THXTensor *const plain[] = {
        EVAL(conv1d, x, w, b, THX_DIMS(2), THX_DIMS(1), DEFAULT, 2),
        EVAL(convolution, x, w, b, THX_DIMS(2), THX_DIMS(1), DEFAULT, false, DEFAULT, 2),
        EVAL(mkldnn_convolution, x, w, b, THX_DIMS(1), THX_DIMS(2), DEFAULT, 2),
        EVAL(miopen_convolution, x, w, b, THX_DIMS(1), THX_DIMS(2), DEFAULT, 2, false, false),
        EVAL(miopen_depthwise_convolution, x, w, b, THX_DIMS(1), THX_DIMS(2), DEFAULT, 2, true, true),
    };
    for (int i = 0; i < TH_COUNT_OF(plain); i++)
        ASSERT_X(plain[i], THX_FLOAT, SHAPE(1, 2, 2), strided, EXACT);
    ASSERT_X(
        EVAL(miopen_convolution_transpose, x, w, b, THX_DIMS(1), THX_DIMS(1), THX_DIMS(2), DEFAULT, 2, false, false),
        THX_FLOAT, SHAPE(1, 2, 5), spread, EXACT);
    ASSERT_X(EVAL(conv_transpose1d, VIEW(select, x, 0, 0), w, b, THX_DIMS(2), THX_DIMS(1), THX_DIMS(1), 2, DEFAULT),
             THX_FLOAT, SHAPE(2, 5), spread, EXACT);
    ASSERT_X_IS(EVAL(conv2d, x, VIEW(unsqueeze, VIEW(transpose, w, 0, 1), 0), NULL, DEFAULT, DEFAULT, DEFAULT, 1),
                THX_FLOAT, SHAPE(1, 1, 2), 29, 42);

    THXTensor *y = plain[0], *of_bias = x_fresh();
    const THXTensor *none = VIEW(narrow, x, 0, 0, 0), *nothing = EVAL(conv1d, none, w, b, DEFAULT, DEFAULT, DEFAULT, 2);
    OK(THX_convolution_backward(NULL, plain[1], of_bias, nothing, none, w, DEFAULT, DEFAULT, DEFAULT, false, DEFAULT,
                                2));
    ASSERT_X_IS(plain[1], THX_FLOAT, SHAPE(2, 1, 2), 0, 0, 0, 0);
    ASSERT_X_IS(of_bias, THX_FLOAT, SHAPE(2), 0, 0);
    ASSERT_REFUSED(THX_conv1d(y, x, w, b, DEFAULT, DEFAULT, DEFAULT, 0), "into 0 groups");
    ASSERT_REFUSED(THX_conv1d(y, x, w, b, DEFAULT, DEFAULT, DEFAULT, 1), "needs 1 input channels");
    ASSERT_REFUSED(THX_conv1d(y, x, w, x, DEFAULT, DEFAULT, DEFAULT, 2), "bias must be [2]");
    ASSERT_REFUSED(THX_conv3d(y, x, w, b, DEFAULT, DEFAULT, DEFAULT, 2), "weight must have rank 5");
    ASSERT_X(y, THX_FLOAT, SHAPE(1, 2, 2), strided, EXACT);
}

/* Checks that `gradient` is that of sum(weights * output) at `variable`. */
static void check_differences(const THXTensor *gradient, THXTensor *variable, const THXTensor *weights,
                              THXTensor *(*output)(THXTensor *const inputs[]), THXTensor *const inputs[])
{
    const double step = 1e-6;
    const int64_t count = THXTensor_numel(variable);
    const value *w = x_values(weights), *x = x_values(variable);
    const THXTensor *flat = VIEW(view, variable, THX_DIMS(-1));
    value *slopes = test_alloc(count, sizeof *slopes);
    for (int64_t i = 0; i < count; i++) {
        THXTensor *element = VIEW(select, flat, 0, i);
        for (int side = -1; side <= 1; side += 2) {
            OK(THX_fill(element, (double)x[i] + side * step));
            const value *y = x_values(output(inputs));
            for (int64_t k = 0; k < THXTensor_numel(weights); k++)
                slopes[i] += side * w[k] * y[k] / (2 * step);
        }
        OK(THX_fill(element, (double)x[i]));
    }
    ASSERT_X(gradient, THX_DOUBLE, x_shape(variable), slopes, WITHIN(1e9, 1));
}

#define OVERLAPPING THX_DIMS(2), THX_DIMS(1, 2, 1), THX_DIMS(0, 1, 0)
#define SLIDING(transposed) THX_DIMS(2, 1), THX_DIMS(1), THX_DIMS(1, 2), transposed, THX_DIMS(transposed, 0), 2

static THXTensor *maxima(THXTensor *const t[])
{
    return EVAL(max_pool3d, t[0], OVERLAPPING, DEFAULT, true);
}

static THXTensor *means(THXTensor *const t[])
{
    return EVAL(avg_pool3d, t[0], OVERLAPPING, true, false, 0);
}

static THXTensor *convolved(THXTensor *const t[])
{
    return EVAL(convolution, t[0], t[1], t[2], SLIDING(false));
}

static THXTensor *transposed(THXTensor *const t[])
{
    return EVAL(convolution, t[0], t[1], t[2], SLIDING(true));
}

THX_TEST(gradients_match_finite_differences)
{
    THXTensor *x = x_random(THX_DOUBLE, SHAPE(1, 4, 3, 2), DENSE, -1, 1);
    const THXTensor *y = maxima(&x), *g = x_random(THX_DOUBLE, x_shape(y), ANY_INPUT, -1, 1);
    check_differences(EVAL(mkldnn_max_pool3d_backward, g, y, x, OVERLAPPING, DEFAULT, true), x, g, maxima, &x);
    THXTensor *places = x_fresh();
    OK(THX_max_pool3d_with_indices(x_fresh(), places, x, OVERLAPPING, DEFAULT, true));
    check_differences(EVAL(max_pool3d_backward, g, x, OVERLAPPING, DEFAULT, true, places), x, g, maxima, &x);
    check_differences(EVAL(avg_pool3d_backward, g, x, OVERLAPPING, true, false, 0), x, g, means, &x);

    for (int turned = 0; turned < 2; turned++) {
        THXTensor *const t[] = {x, x_random(THX_DOUBLE, SHAPE(4, 2, 2, 2), DENSE, -1, 1),
                                x_random(THX_DOUBLE, SHAPE(4), DENSE, -1, 1)};
        THXTensor *const of[] = {x_fresh(), x_fresh(), x_fresh()};
        g = x_random(THX_DOUBLE, x_shape(turned ? transposed(t) : convolved(t)), ANY_INPUT, -1, 1);
        OK(THX_convolution_backward(of[0], of[1], of[2], g, t[0], t[1], SLIDING(turned)));
        for (int i = 0; i < 3; i++)
            check_differences(of[i], t[i], g, turned ? transposed : convolved, t);
    }
}

enum { SIDE = 6, CLASSES = 2, PICTURES = 16, FILTERS = 6 };

/* Noisy pictures of one row (class 0) or one column (class 1), and their classes one-hot. */
static void draw_bars(THXTensor **pictures, THXTensor **classes)
{
    value pixels[PICTURES][SIDE][SIDE], hot[PICTURES][CLASSES] = {0};
    for (int n = 0; n < PICTURES; n++) {
        hot[n][n % 2] = 1;
        const int64_t bar = random_int(0, SIDE - 1);
        for (int i = 0; i < SIDE * SIDE; i++)
            pixels[n][i / SIDE][i % SIDE] = ((n % 2 ? i % SIDE : i / SIDE) == bar) + random_real(-0.1, 0.1);
    }
    *pictures = x_tensor(THX_FLOAT, SHAPE(PICTURES, 1, SIDE, SIDE), DENSE, (value *)pixels);
    *classes = x_tensor(THX_FLOAT, SHAPE(PICTURES, CLASSES, 1, 1), DENSE, (value *)hot);
}

THX_TEST(a_small_convolutional_network_learns_to_tell_rows_from_columns)
{
#define SAME DEFAULT, THX_DIMS(1), DEFAULT, false, DEFAULT, 1
#define VALID DEFAULT, DEFAULT, DEFAULT, false, DEFAULT, 1
    const shape shapes[] = {SHAPE(FILTERS, 1, 3, 3), SHAPE(FILTERS), SHAPE(CLASSES, FILTERS, 3, 3), SHAPE(CLASSES)};
    THXTensor *p[4], *dp[4], *x = NULL, *target = NULL, *hidden = x_fresh(), *pooled = x_fresh(), *y = x_fresh(),
                             *g = x_fresh();
    for (int i = 0; i < 4; i++) {
        p[i] = x_random(THX_FLOAT, shapes[i], DENSE, i % 2 ? 0 : -0.3, i % 2 ? 0.1 : 0.3);
        dp[i] = x_fresh();
    }
    for (int step = 0; step < 100; step++) {
        draw_bars(&x, &target);
        OK(THX_convolution(hidden, x, p[0], p[1], SAME));
        OK(THX_relu(hidden, hidden));
        OK(THX_max_pool2d(pooled, hidden, PAIRS));
        OK(THX_convolution(y, pooled, p[2], p[3], VALID));
        OK(THX_sigmoid(y, y));
        OK(THX_sub(y, y, target)); /* the gradient of the logistic loss */

        OK(THX_convolution_backward(g, dp[2], dp[3], y, pooled, p[2], VALID));
        OK(THX_max_pool2d_backward(g, g, hidden, PAIRS, NULL));
        OK(THX_relu_backward(g, g, hidden));
        OK(THX_convolution_backward(NULL, dp[0], dp[1], g, x, p[0], SAME));
        for (int i = 0; i < 4; i++)
            OK(THX_add_scaled(p[i], p[i], dp[i], -0.3 / PICTURES));
    }
    /* The last pictures were new to it. */
    const value *error = x_values(y);
    for (int i = 0; i < PICTURES * CLASSES; i++)
        ck_assert_double_lt(fabs((double)error[i]), 0.25);
}
