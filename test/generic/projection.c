#if IS_FLOATING

#ifndef PROJECTION_CASE
#define PROJECTION_CASE
typedef struct {
    int64_t rows, depth, most_columns;
    layout in, out;
} projection_case;
#endif

/* Multiplies the rows in place by the weight, and divides them by their root mean square. */
static void TYPED(normalize_slowly)(value *x, const projection_case *c, const value *weight, double eps)
{
    for (value *row = x; row < x + c->rows * c->depth; row += c->depth) {
        value squares = 0;
        for (int64_t k = 0; k < c->depth; k++)
            squares += row[k] * row[k];
        for (int64_t k = 0; k < c->depth; k++)
            row[k] *= weight[k] / sqrtl(squares / c->depth + eps);
    }
}

/* The bits of `form` ask for a norm, a gate and a residual. */
static void TYPED(check_projection)(projection_case c, int form)
{
    const bool gated = form & 2;
    const int count = gated ? 2 : (int)random_int(1, 3);
    const double bound = 1 / sqrt((double)c.depth), eps = 0.125;
    Tensor *weights[3], *biases[3];
    int64_t heights[3], columns = 0;
    for (int i = 0; i < count; i++) {
        heights[i] = gated && i > 0 ? heights[0] : random_int(1, c.most_columns);
        weights[i] = RANDOM(SHAPE(heights[i], c.depth), c.in, -bound, bound);
        biases[i] = random_int(0, 1) ? RANDOM(SHAPE(heights[i]), c.in, -1, 1) : NULL;
        columns += gated && i > 0 ? 0 : heights[i];
    }
    Tensor *input = RANDOM(SHAPE(c.rows, c.depth), c.in, -1, 1);
    Tensor *norm = form & 1 ? RANDOM(SHAPE(c.depth), c.in, 0.5, 1) : NULL;
    Tensor *residual = form & 4 ? RANDOM(SHAPE(c.rows, columns), c.out, -1, 1) : NULL;
    value *x = VALUES_OF(input), *want = test_alloc(c.rows * columns, sizeof *want);
    if (norm)
        TYPED(normalize_slowly)(x, &c, VALUES_OF(norm), eps);
    for (int64_t i = 0, first = 0; i < count; first += gated ? 0 : heights[i], i++) {
        const value *w = VALUES_OF(weights[i]), *b = biases[i] ? VALUES_OF(biases[i]) : NULL;
        for (int64_t n = 0; n < c.rows * heights[i]; n++) {
            const int64_t row = n / heights[i], column = n % heights[i];
            value sum = b ? b[column] : 0, *y = want + row * columns + first + column;
            for (int64_t k = 0; k < c.depth; k++)
                sum += x[row * c.depth + k] * w[column * c.depth + k];
            *y = gated && i > 0 ? *y / (1 + expl(-*y)) * sum : sum;
        }
    }
    const value *added = residual ? VALUES_OF(residual) : NULL;
    for (int64_t n = 0; added && n < c.rows * columns; n++)
        want[n] += added[n];
    Tensor *result = residual && random_int(0, 3) == 0 ? residual : POISONED(SHAPE(c.rows, columns), c.out);
    CALL(project, result, input, weights, biases, count, norm, eps, gated, residual);
    ASSERT_VALUES(result, want, c.rows * columns, WITHIN(IS_NARROW ? 3 : 16, 2));
}

TYPED_TEST(projection_takes_any_layout)
{
    for (int trial = 0; trial < 48; trial++)
        TYPED(check_projection)
    ((projection_case){random_int(1, 3), random_int(1, 17), 5, ANY_INPUT, ANY_OUTPUT}, trial);
}

/* A GPU's kernel takes these, in one or several rounds of loads. */
TYPED_TEST(projection_takes_one_row_of_whole_vectors)
{
    static const int depths[] = {8, 248, 576, 1032, 3080};
    for (int trial = 0; trial < 40; trial++)
        TYPED(check_projection)((projection_case){1, depths[trial % TH_COUNT_OF(depths)], 21, DENSE, DENSE}, trial);
}

TYPED_TEST(projection_checks_its_arguments)
{
    Tensor *r = VECTOR(7), *x = RANDOM(SHAPE(1, 3), DENSE, 0, 1), *w = RANDOM(SHAPE(2, 3), DENSE, 0, 1);
    Tensor *weights[] = {w, x, w, w}, *biases[] = {r};
    ASSERT_RAISES(CALL(project, r, x, weights, NULL, 4, NULL, 0, 0, NULL), "from 1 to 3 weights, not 4");
    ASSERT_RAISES(CALL(project, r, x, NULL, NULL, 1, NULL, 0, 0, NULL), "weight is NULL");
    ASSERT_RAISES(CALL(project, r, x, biases, NULL, 1, NULL, 0, 0, NULL), "does not fit input");
    ASSERT_RAISES(CALL(project, r, x, weights, biases, 1, NULL, 0, 0, NULL), "bias must have size [2]");
    ASSERT_RAISES(CALL(project, r, x, weights, NULL, 2, NULL, 0, 1, NULL), "two weights of one size");
    ASSERT_RAISES(CALL(project, r, x, weights, NULL, 1, r, 0, 0, NULL), "normWeight must have size [3]");
    ASSERT_RAISES(CALL(project, r, x, weights, NULL, 1, VECTOR(1, 1, 1), -1, 0, NULL), "eps must not be -1");
    ASSERT_RAISES(CALL(project, r, x, weights, NULL, 1, NULL, 0, 0, x), "residual must have size [1 x 2]");
    ASSERT_ELEMENTS(r, 7);
}

#endif
