#ifndef ONCE
#define ONCE

typedef enum { SUM, PRODUCT, LOGSUMEXP } operation;

static value *running(operation op, th_type type, const value *x, shape s, int dim)
{
    const int64_t count = count_of(s);
    int64_t inner = 1;
    for (int d = dim + 1; d < s.rank; d++)
        inner *= s.size[d];
    value *want = test_alloc(count, sizeof *want);
    for (int64_t i = 0; i < count; i++) {
        const value before = i / inner % s.size[dim] ? want[i - inner] : op == PRODUCT;
        if (op == PRODUCT && !th_is_floating(type))
            want[i] = (int64_t)((uint64_t)(int64_t)before * (uint64_t)(int64_t)x[i]);
        else
            want[i] = op == PRODUCT ? before * x[i] : before + (op == SUM ? x[i] : exp((double)x[i]));
    }
    for (int64_t i = 0; i < count && op == LOGSUMEXP; i++)
        want[i] = log((double)want[i]);
    return want;
}

typedef struct {
    shape s;
    layout l;
    int dim;
} problem;

/* The first few are either side of the kernels' thresholds: stretches, tiles, levels of the tree, groups and parts. */
static problem problem_at(int trial)
{
    const problem fixed[] = {
        {SHAPE(530001), OFFSET, 0},      {SHAPE(17500, 33), DENSE, 0},      {SHAPE(2, 26000), NARROWED, 1},
        {SHAPE(9000, 3), DENSE, 0},      {SHAPE(2, 8449), DENSE, 1},        {SHAPE(5, 1030), OFFSET, 0},
        {SHAPE(300, 5), DENSE, 1},       {SHAPE(9, 1100), STRIDED, 1},      {SHAPE(3, 300, 40), DENSE, 1},
        {SHAPE(70, 34), DENSE, 1},       {SHAPE(34, 200), DENSE, 0},        {SHAPE(700, 9, 3), DENSE, 1},
        {SHAPE(90, 5, 11), NARROWED, 1}, {SHAPE(40, 50, 9), TRANSPOSED, 2}, {SHAPE(70, 45), TRANSPOSED, 0},
        {SHAPE(512, 9), TRANSPOSED, 1},
    };
    if (trial < TH_COUNT_OF(fixed))
        return fixed[trial];
    const shape s = random_shape(4, 7);
    return (problem){s, ANY_INPUT, (int)random_int(0, s.rank - 1)};
}

enum { FIRST_SMALL = 2, TRIALS = 25 };

#define CHECK(name, op, t, task, allowed)                                                      \
    do {                                                                                       \
        const value *want = running(op, TYPE, VALUES_OF(t), (task).s, (task).dim);             \
        Tensor *result = trial % 3 == 1                       ? POISONED((task).s, ANY_OUTPUT) \
                         : trial % 3 && (task).l != ANY_INPUT ? t                              \
                                                              : EMPTY();                       \
        CALL(name, result, t, (task).dim);                                                     \
        ASSERT_SHAPE(result, (task).s);                                                        \
        ASSERT_VALUES(result, want, count_of((task).s), allowed);                              \
    } while (0)
#define ROUNDING(floor) WITHIN(IS_TYPE(Double) ? 500 : 4, floor)
#endif

TYPED_TEST(cumsum_in_any_layout)
{
    for (int trial = IS_TYPE(Float) || IS_TYPE(Short) ? 0 : FIRST_SMALL; trial < TRIALS; trial++) {
        const problem task = problem_at(trial);
        Tensor *t = RANDOM(task.s, task.l, 0, IS_FLOATING ? 1 : 100);
        CHECK(cumsum, SUM, t, task, ROUNDING(1));
    }
}

TYPED_TEST(a_large_scan_may_change_the_layout)
{
    const shape s = SHAPE(600, 450);
    for (int dim = 0; dim < 2; dim++) {
        Tensor *t = RANDOM(s, TRANSPOSED, 0, IS_FLOATING ? 1 : 100), *result = EMPTY();
        CALL(cumsum, result, t, dim);
        ASSERT_VALUES(result, running(SUM, TYPE, VALUES_OF(t), s, dim), count_of(s), ROUNDING(1));
    }
}

TYPED_TEST(cumprod_in_any_layout)
{
    for (int trial = IS_TYPE(Int) ? 1 : FIRST_SMALL; trial < TRIALS; trial++) {
        const problem task = problem_at(trial);
        /* Odd integers never wrap to zero. */
        value *x = test_alloc(count_of(task.s), sizeof *x);
        for (int64_t i = 0; i < count_of(task.s); i++)
            x[i] = IS_FLOATING ? random_real(0.99, 1.01) : 2 * random_int(0, 50) + 1;
        Tensor *t = tensor_of(OF(Real), task.s, task.l, x);
        CHECK(cumprod, PRODUCT, t, task, ROUNDING(0));
    }
}

TYPED_TEST(cumsum_leaves_no_stale_values)
{
    Tensor *result = POISONED(SHAPE(3, 1, 2), DENSE);
    CALL(cumsum, result, TENSOR_OF(SHAPE(3, 1, 2), 0, 0, 0, 0, 0, 0), 1);
    ASSERT_ELEMENTS(result, 0, 0, 0, 0, 0, 0);
}

TYPED_TEST(a_scan_may_overlap_its_input)
{
    Tensor *t = VECTOR(1, 2, 3, 4);
    CALL(cumsum, OWN(CALL(newNarrow, t, 0, 1, 3)), OWN(CALL(newNarrow, t, 0, 0, 3)), 0);
    ASSERT_ELEMENTS(t, 1, 1, 3, 6);
    ASSERT_RAISES(CALL(cumprod, t, t, 1), "dimension 1");
}

#if IS_FLOATING
TYPED_TEST(logcumsumexp_in_any_layout)
{
    for (int trial = FIRST_SMALL; trial < TRIALS; trial++) {
        const problem task = problem_at(trial);
        Tensor *t = RANDOM(task.s, task.l, -200, trial % 2 ? 200 : -195);
        CHECK(logcumsumexp, LOGSUMEXP, t, task, ROUNDING(4));
    }
}

TYPED_TEST(logcumsumexp_takes_nan_and_infinities)
{
    Tensor *t = VECTOR(-INFINITY, -INFINITY, -2000, 2000, INFINITY, INFINITY, 1, NAN, 1);
    CALL(logcumsumexp, t, t, 0);
    ASSERT_ELEMENTS(t, -INFINITY, -INFINITY, -2000, 2000, INFINITY, INFINITY, INFINITY, NAN, NAN);
}
#endif

#if IS_TYPE(Double)
/* Long enough for two levels of the GPU's tree. */
TYPED_TEST(a_long_scan_is_exact_and_repeats)
{
    const int64_t n = 1200000;
    Tensor *t = EMPTY(), *first = EMPTY(), *again = EMPTY();
    CALL(resize1d, t, n);
    CALL(fill, t, 3);
    CALL(cumsum, first, t, 0);
    for (int64_t i = n - 1; i >= 0; i -= 4001)
        ck_assert(CALL(get1d, first, i) == 3.0 * (i + 1));
    CALL(sin, t, first);
    CALL(cumsum, first, t, 0);
    CALL(cumsum, again, t, 0);
    ck_assert(CALL(equal, first, again));
}
#endif
