/* Products with epilogues, and each way that a GPU has for a product. The rows of one factor and the columns of the
 * other repeat, so that the reference for a large product is cheap. */
#include "support/matrix.h"

#if IS_FLOATING

#ifndef LINEAR_TEST_HELPERS
#define LINEAR_TEST_HELPERS
enum { ROW_PERIOD = 13, COLUMN_PERIOD = 11 };

typedef struct {
    matrix a, b, product; /* of one period */
    int64_t rows, depth, columns;
} factors;

/* Multiples of 1/8, whose products Float adds up exactly. */
static factors random_factors(const int64_t size[3])
{
    factors f = {random_matrix(ROW_PERIOD, size[1]), random_matrix(size[1], COLUMN_PERIOD), .rows = size[0],
                 .depth = size[1], .columns = size[2]};
    f.product = times(f.a, f.b);
    return f;
}

static value *repeated(matrix period, int64_t rows, int64_t columns)
{
    const matrix whole = zero_matrix(rows, columns);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            CELL(whole, i, j) = CELL(period, i % period.rows, j % period.columns);
    return whole.at;
}

static void *tensor_with_period(kind k, matrix period, int64_t rows, int64_t columns, layout l)
{
    return tensor_of(k, SHAPE(rows, columns), l, repeated(period, rows, columns));
}

static value activation_of(THActivation activation, value x)
{
    const value curve = activation == TH_ACTIVATION_GELU ? erfl(x / sqrtl(2))
                                                         : tanhl(sqrtl(2 / acosl(-1)) * (x + 0.044715L * x * x * x));
    return activation == TH_ACTIVATION_NONE ? x : activation == TH_ACTIVATION_RELU ? fmaxl(x, 0) : x * (1 + curve) / 2;
}

/* From the left, at a kink. */
static value slope_of(THActivation activation, value x)
{
    const value step = 0x1p-20L;
    if (activation == TH_ACTIVATION_RELU)
        return x > 0;
    return (activation_of(activation, x + step) - activation_of(activation, x - step)) / (2 * step);
}

/* {rows, depth, columns}: a vector, parts of a tile, and depths that a cluster shares. Then, for cuBLAS, one that is
 * aligned and two that are not. */
static const int64_t linear_sizes[][3] = {{1, 40, 9},    {7, 3, 5},         {33, 136, 70},     {5, 1031, 37},
                                          {40, 4160, 8}, {520, 1024, 1040}, {515, 1024, 1037}, {515, 1021, 1037}};

static int linear_size_count(void)
{
    return TH_COUNT_OF(linear_sizes) - (on_cuda() ? 0 : 3);
}
#endif

#define PERIODIC(period, rows, columns, l) ((Tensor *)tensor_with_period(OF(Real), period, rows, columns, l))

TYPED_TEST(linear_adds_a_bias_and_a_residual_and_activates)
{
    for (int trial = 0; trial < 4 * linear_size_count(); trial++) {
        const factors f = random_factors(linear_sizes[trial / 4]);
        const THActivation activation = trial % 4;
        const bool is_plain = random_int(0, 1) || (f.rows > 100 && trial % 2);
        const layout in = is_plain ? DENSE : ANY_OUTPUT;
        const matrix vector = random_matrix(1, COLUMN_PERIOD), addend = random_matrix(ROW_PERIOD, COLUMN_PERIOD);
        Tensor *bias =
            random_int(0, 3) ? tensor_of(OF(Real), SHAPE(f.columns), in, repeated(vector, 1, f.columns)) : NULL;
        Tensor *residual = random_int(0, 1) ? PERIODIC(addend, f.rows, f.columns, in) : NULL;
        Tensor *result = POISONED(SHAPE(f.rows, f.columns), in), *sums = random_int(0, 1) ? EMPTY() : NULL;
        CALL(linear, result, sums, PERIODIC(f.a, f.rows, f.depth, in),
             PERIODIC(transposed(f.b), f.columns, f.depth, in), bias, residual, activation);

        const matrix want = zero_matrix(ROW_PERIOD, COLUMN_PERIOD);
        for (int i = 0; i < ROW_PERIOD * COLUMN_PERIOD; i++) {
            f.product.at[i] += (bias ? vector.at[i % COLUMN_PERIOD] : 0) + (residual ? addend.at[i] : 0);
            want.at[i] = activation_of(activation, f.product.at[i]);
        }
        if (sums)
            ASSERT_VALUES(sums, repeated(f.product, f.rows, f.columns), f.rows * f.columns, WITHIN(1, 1));
        /* GELU's lower tail cancels, so it has the bound that pointwise.c gives it. */
        ASSERT_VALUES(result, repeated(want, f.rows, f.columns), f.rows * f.columns,
                      activation == TH_ACTIVATION_GELU ? WITHIN(5, 4) : WITHIN(4, 1));
    }
}

TYPED_TEST(linear_hands_on_a_nan)
{
    for (int trial = 0; trial < 4 * linear_size_count(); trial++) {
        const int64_t *size = linear_sizes[trial / 4];
        Tensor *result = EMPTY();
        CALL(linear, result, NULL, POISONED(SHAPE(size[0], size[1]), DENSE),
             PERIODIC(identity_matrix(1), size[2], size[1], DENSE), NULL, NULL, trial % 4);
        ASSERT_VALUES(result, VALUES_OF(POISONED(SHAPE(size[0], size[2]), DENSE)), size[0] * size[2], EXACT);
    }
}

TYPED_TEST(linearBackward_multiplies_by_the_slope)
{
    for (int trial = 0; trial < 4 * linear_size_count(); trial++) {
        const factors f = random_factors(linear_sizes[trial / 4]);
        const layout in = trial % 2 ? DENSE : ANY_OUTPUT;
        const matrix sums = random_matrix(ROW_PERIOD, COLUMN_PERIOD);
        Tensor *result = POISONED(SHAPE(f.rows, f.columns), in);
        CALL(linearBackward, result, PERIODIC(f.a, f.rows, f.depth, in), PERIODIC(f.b, f.depth, f.columns, in),
             PERIODIC(sums, f.rows, f.columns, in), trial % 4);
        for (int i = 0; i < ROW_PERIOD * COLUMN_PERIOD; i++)
            f.product.at[i] *= slope_of(trial % 4, sums.at[i]);
        ASSERT_VALUES(result, repeated(f.product, f.rows, f.columns), f.rows * f.columns,
                      WITHIN(IS_TYPE(Double) ? 1e5 : 4, sqrt((double)f.depth)));
    }
}

TYPED_TEST(linear_refuses_what_does_not_fit)
{
    Tensor *r = VECTOR(7), *m = RANDOM(SHAPE(2, 3), DENSE, 0, 1);
    ASSERT_RAISES(CALL(linear, r, NULL, m, RANDOM(SHAPE(3, 2), DENSE, 0, 1), NULL, NULL, 0), "does not fit weight");
    ASSERT_RAISES(CALL(linear, r, NULL, m, m, VECTOR(1, 2, 3), NULL, 0), "bias");
    ASSERT_RAISES(CALL(linear, r, NULL, m, m, NULL, m, 0), "residual");
    ASSERT_RAISES(CALL(linear, r, NULL, m, m, NULL, NULL, 4), "4 is no THActivation");
    ASSERT_RAISES(CALL(linearBackward, r, m, RANDOM(SHAPE(3, 2), DENSE, 0, 1), m, 1), "sums");
    ASSERT_ELEMENTS(r, 7);
}

#if IS_NARROW
TYPED_TEST(mmWide_rounds_nothing)
{
    for (int trial = 0; trial < 4 * linear_size_count(); trial++) {
        const factors f = random_factors(linear_sizes[trial / 4]);
        const matrix ones = {f.depth, 1, repeated(identity_matrix(1), f.depth, 1)};
        void *result = poisoned_tensor(OF(Float), SHAPE(f.rows, f.columns), trial % 3 ? DENSE : ANY_OUTPUT);
        void *of_rows = trial % 2 ? empty_tensor(OF(Float)) : NULL;
        void *of_columns = trial % 4 > 1 ? empty_tensor(OF(Float)) : NULL;
        CALL(mmWide, result, of_rows, of_columns, PERIODIC(f.a, f.rows, f.depth, trial % 3 ? TRANSPOSED : ANY_OUTPUT),
             PERIODIC(f.b, f.depth, f.columns, trial % 3 ? DENSE : ANY_OUTPUT));
        assert_values(__FILE__, __LINE__, OF(Float), result, repeated(f.product, f.rows, f.columns), f.rows * f.columns,
                      EXACT);
        if (of_rows)
            assert_values(__FILE__, __LINE__, OF(Float), of_rows, repeated(times(f.a, ones), f.rows, 1), f.rows, EXACT);
        if (of_columns)
            assert_values(__FILE__, __LINE__, OF(Float), of_columns,
                          repeated(times(transposed(ones), f.b), 1, f.columns), f.columns, EXACT);
    }
}

#if IN_THC
TYPED_TEST(large_weights_may_have_any_number_of_rows)
{
    if (!on_cuda() || !IS_NARROW)
        SKIP("only a GPU's narrow products treat these apart");
    const factors f = random_factors((int64_t[]){24, 1024, 8195});
    const matrix vector = random_matrix(1, COLUMN_PERIOD);
    Tensor *result = POISONED(SHAPE(f.rows, f.columns), DENSE);
    CALL(linear, result, NULL, PERIODIC(f.a, f.rows, f.depth, DENSE),
         PERIODIC(transposed(f.b), f.columns, f.depth, DENSE),
         tensor_of(OF(Real), SHAPE(f.columns), DENSE, repeated(vector, 1, f.columns)), NULL, TH_ACTIVATION_NONE);
    for (int i = 0; i < ROW_PERIOD * COLUMN_PERIOD; i++)
        f.product.at[i] += vector.at[i % COLUMN_PERIOD];
    ASSERT_VALUES(result, repeated(f.product, f.rows, f.columns), f.rows * f.columns, WITHIN(1, 1));
}

TYPED_TEST(a_large_result_may_have_rows_of_any_length)
{
    if (!on_cuda())
        SKIP("needs a GPU");
    for (int64_t columns = 2049; columns < 2056; columns += 3) {
        const factors f = random_factors((int64_t[]){columns - 1025, 149 + columns % 8, columns});
        Tensor *result = POISONED(SHAPE(f.rows, f.columns), DENSE);
        CALL(linear, result, NULL, PERIODIC(f.a, f.rows, f.depth, DENSE),
             PERIODIC(transposed(f.b), f.columns, f.depth, DENSE), NULL, NULL, TH_ACTIVATION_NONE);
        ASSERT_VALUES(result, repeated(f.product, f.rows, f.columns), f.rows * f.columns, EXACT);
    }
}
#endif
#endif

#undef PERIODIC
#endif
