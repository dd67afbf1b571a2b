#ifndef ONCE
#define ONCE

/* The reference: a statistic of n values, in long double. */
typedef value statistic(const value *x, int64_t n, value p);

static value sum_of(const value *x, int64_t n, value p TH_UNUSED)
{
    value sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += x[i];
    return sum;
}

static value mean_of(const value *x, int64_t n, value p)
{
    return sum_of(x, n, p) / n;
}

static value product_of(const value *x, int64_t n, value p TH_UNUSED)
{
    value product = 1;
    for (int64_t i = 0; i < n; i++)
        product *= x[i];
    return product;
}

/* p is 1 for the greatest and -1 for the least. */
static value best_index(const value *x, int64_t n, value p)
{
    int64_t best = 0;
    for (int64_t i = 1; i < n && !isnan(x[best]); i++)
        if (isnan(x[i]) || x[i] * p > x[best] * p)
            best = i;
    return best;
}

static value best_value(const value *x, int64_t n, value p)
{
    return x[(int64_t)best_index(x, n, p)];
}

static value variance_of(const value *x, int64_t n, value biased)
{
    const value mean = mean_of(x, n, 0);
    value sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += (x[i] - mean) * (x[i] - mean);
    return sum / (n - !biased);
}

static value deviation_of(const value *x, int64_t n, value biased)
{
    return sqrtl(variance_of(x, n, biased));
}

static value norm_of(const value *x, int64_t n, value p)
{
    value sum = p < 0 && isinf(p) ? INFINITY : 0;
    for (int64_t i = 0; i < n; i++) {
        if (isinf(p))
            sum = (p > 0 ? fmaxl : fminl)(sum, fabsl(x[i]));
        else
            sum += p == 0 ? x[i] != 0 : p == 2 ? x[i] * x[i] : pow(fabs((double)x[i]), (double)p);
    }
    return p == 0 || isinf(p) ? sum : powl(sum, 1 / p);
}

static value nanmean_of(const value *x, int64_t n, value p TH_UNUSED)
{
    value sum = 0, count = 0;
    for (int64_t i = 0; i < n; i++)
        if (!isnan(x[i]))
            sum += x[i], count++;
    return sum / count;
}

static value logsumexp_of(const value *x, int64_t n, value p TH_UNUSED)
{
    value sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += exp((double)x[i]);
    return logl(sum);
}

/* A tensor's values, slice after slice. */
typedef struct {
    value *x;
    int64_t count, length;
    shape kept, dropped;
} slices;

static slices slices_of(const value *values, shape s, const int *dims, int dim_count)
{
    slices all = {test_alloc(count_of(s), sizeof(value)), 0, 0, s, {0, {1}}};
    bool reduced[25] = {false};
    for (int d = 0; d < s.rank; d++) {
        for (int i = 0; i < dim_count; i++)
            reduced[d] |= dims[i] == d;
        if ((reduced[d] |= dim_count == 0))
            all.kept.size[d] = 1;
        else
            all.dropped.size[all.dropped.rank++] = s.size[d];
    }
    all.dropped.rank += all.dropped.rank == 0;
    all.count = count_of(all.kept);
    all.length = count_of(s) / all.count;
    for (int64_t i = 0; i < all.count * all.length; i++) {
        int64_t place = 0, weight[] = {all.length, 1}, rest = i;
        for (int d = s.rank - 1; d >= 0; rest /= s.size[d--]) {
            place += rest % s.size[d] * weight[reduced[d]];
            weight[reduced[d]] *= s.size[d];
        }
        all.x[place] = values[i];
    }
    return all;
}

static value *of_each(slices all, statistic *f, value p)
{
    value *want = test_alloc(all.count, sizeof *want);
    for (int64_t i = 0; i < all.count; i++)
        want[i] = f(all.x + i * all.length, all.length, p);
    return want;
}

typedef struct {
    shape s;
    layout l;
    int dims[3], count;
} problem;

/* The first few are either side of the kernels' thresholds: packs, lanes, leaves, lines, groups and parts. */
static problem problem_at(int trial, bool one_dim)
{
    const problem fixed[] = {
        {SHAPE(140001), OFFSET, {0}, 1},          {SHAPE(3, 17001), DENSE, {1}, 1},
        {SHAPE(9001, 17), DENSE, {0}, 1},         {SHAPE(5, 1030), OFFSET, {0}, 1},
        {SHAPE(1030, 5), DENSE, {1}, 1},          {SHAPE(9, 1000), DENSE, {1}, 1},
        {SHAPE(3, 2100, 3), DENSE, {1}, 1},       {SHAPE(300, 70), NARROWED, {0}, 1},
        {SHAPE(40, 33), STRIDED, {1}, 1},         {SHAPE(33, 31), OFFSET, {1}, 1},
        {SHAPE(1700, 11, 4), DENSE, {1}, 1},      {SHAPE(35, 7, 37), NARROWED, {1}, 1},
        {SHAPE(30, 5, 3, 6), TRANSPOSED, {1}, 1}, {SHAPE(261, 523), OFFSET, {0}, 1},
        {SHAPE(2, 9000), STRIDED, {1}, 1},        {SHAPE(300, 2, 3), DENSE, {0, 2}, 2},
        {SHAPE(600, 3, 49), DENSE, {2, 0}, 2},    {SHAPE(2, 2, 20011), DENSE, {0, 2}, 2},
        {SHAPE(70, 3, 60, 9), DENSE, {0, 2}, 2},  {SHAPE(700, 190), NARROWED, {0}, 0},
    };
    if (trial < TH_COUNT_OF(fixed) && (!one_dim || fixed[trial].count == 1))
        return fixed[trial];
    problem p = {random_shape(4, 7), ANY_INPUT, {0}, 0};
    for (int d = p.s.rank - 1; d >= 0 && p.count < 3; d--)
        if (random_int(0, 1))
            p.dims[p.count++] = d;
    if (one_dim)
        p.count = 1;
    return p;
}

enum { FIRST_RANDOM = 20, TRIALS = 30 };

/* Declares t, its slices `all`, dim and keepdim. */
#define SET_UP(one_dim, low, high)                                             \
    const problem task = problem_at(trial, one_dim);                           \
    Tensor *t = RANDOM(task.s, task.l, low, high);                             \
    const slices all = slices_of(VALUES_OF(t), task.s, task.dims, task.count); \
    const int dim TH_UNUSED = task.dims[0], keepdim = trial % 2
#define RESULT_SHAPE (keepdim ? all.kept : all.dropped)
#define CHECK(statement, f, p, allowed)                                            \
    do {                                                                           \
        Tensor *result = trial % 3 ? POISONED(RESULT_SHAPE, ANY_OUTPUT) : EMPTY(); \
        statement;                                                                 \
        ASSERT_SHAPE(result, RESULT_SHAPE);                                        \
        ASSERT_VALUES(result, of_each(all, f, p), all.count, allowed);             \
    } while (0)
#define OVER_DIMS t, task.dims, task.count, keepdim
#define LOW (IS_TYPE(Byte) ? 0 : -100)
#define ROUNDING(floor) WITHIN(IS_TYPE(Double) ? 200 : 2, floor)
#define ACCUMULATED (!IS_FLOATING ? TH_Long : sizeof(accreal) == sizeof(float) ? TH_Float : TH_Double)
#endif

TYPED_TEST(sums_and_ranges_over_any_dimensions)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        SET_UP(false, LOW, 100);
        CHECK(CALL(sumDims, result, OVER_DIMS), sum_of, 0, ROUNDING(100 * sqrt(all.length)));
        CHECK(CALL(amin, result, OVER_DIMS), best_value, -1, EXACT);
        CHECK(CALL(amax, result, OVER_DIMS), best_value, 1, EXACT);
        Tensor *max = EMPTY();
        CHECK(CALL(aminmax, result, max, OVER_DIMS), best_value, -1, EXACT);
        ASSERT_VALUES(max, of_each(all, best_value, 1), all.count, EXACT);
#if IS_FLOATING
        CHECK(CALL(meanDims, result, OVER_DIMS), mean_of, 0, ROUNDING(10));
#else
        LongTensor *sums = empty_tensor(OF(Long));
        CALL(sumDimsLong, sums, OVER_DIMS);
        ASSERT_VALUES(sums, of_each(all, sum_of, 0), all.count, EXACT);
#endif
    }
}

#if IS_TYPE(Byte) || IS_TYPE(Half) || IS_TYPE(Double)
/* The first two go across the runs and then along them. A GPU gives a thread several slices of the last. */
TYPED_TEST(slices_have_many_short_runs_or_a_few)
{
    const problem tasks[] = {{SHAPE(420, 560, 9), DENSE, {0, 2}, 2},
                             {SHAPE(600, 300, 3, 4), OFFSET, {3, 0, 2}, 3},
                             {SHAPE(3, 530, 5, 270), NARROWED, {0, 2}, 2}};
    for (int trial = 0; trial < TH_COUNT_OF(tasks); trial++) {
        const problem task = tasks[trial];
        Tensor *t = RANDOM(task.s, task.l, LOW, 100);
        const slices all = slices_of(VALUES_OF(t), task.s, task.dims, task.count);
        const int keepdim = trial % 2;
        CHECK(CALL(sumDims, result, OVER_DIMS), sum_of, 0, ROUNDING(100 * sqrt(all.length)));
        CHECK(CALL(amin, result, OVER_DIMS), best_value, -1, EXACT);
        CHECK(CALL(amax, result, OVER_DIMS), best_value, 1, EXACT);
#if IS_FLOATING
        CHECK(CALL(meanDims, result, OVER_DIMS), mean_of, 0, ROUNDING(10));
#endif
    }
}
#endif

#if IS_TYPE(Float)
TYPED_TEST(sums_of_a_few_columns_or_of_long_rows)
{
    const shape shapes[] = {SHAPE(5, 33, 8), SHAPE(5, 40, 13), SHAPE(3, 9, 31), SHAPE(2, 2503, 9), SHAPE(5, 1003, 1)};
    for (int trial = 0; trial < TH_COUNT_OF(shapes); trial++) {
        const problem task = {shapes[trial], DENSE, {1}, 1};
        Tensor *t = RANDOM(task.s, task.l, LOW, 100);
        const slices all = slices_of(VALUES_OF(t), task.s, task.dims, task.count);
        const int keepdim = trial % 2;
        CHECK(CALL(sumDims, result, OVER_DIMS), sum_of, 0, ROUNDING(100 * sqrt(all.length)));
    }
}
#endif

TYPED_TEST(extremes_of_a_few_layers_keep_nan)
{
    for (int trial = 0; trial < 8; trial++) {
        const problem task = {SHAPE(3, 2 + trial / 2, 37), trial % 2 ? NARROWED : DENSE, {1}, 1};
        value *x = VALUES_OF((Tensor *)RANDOM(task.s, DENSE, LOW, 100));
        for (int64_t layer = 0; layer < task.s.size[1] && IS_FLOATING; layer++)
            x[layer * 37 + layer] = NAN;
        Tensor *t = tensor_of(OF(Real), task.s, task.l, x);
        const slices all = slices_of(x, task.s, task.dims, task.count);
        const int keepdim = trial % 2;
        CHECK(CALL(amin, result, OVER_DIMS), best_value, -1, EXACT);
        CALL(amax, t, OVER_DIMS);
        ASSERT_VALUES(t, of_each(all, best_value, 1), all.count, EXACT);
    }
}

TYPED_TEST(min_and_max_give_the_first_index)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        SET_UP(true, LOW, 100);
        LongTensor *indices = poisoned_tensor(OF(Long), RESULT_SHAPE, ANY_OUTPUT);
        CHECK(CALL(min, result, indices, t, dim, keepdim), best_value, -1, EXACT);
        ASSERT_VALUES(indices, of_each(all, best_index, -1), all.count, EXACT);
        CHECK(CALL(max, result, indices, t, dim, keepdim), best_value, 1, EXACT);
        ASSERT_VALUES(indices, of_each(all, best_index, 1), all.count, EXACT);
    }
}

/* Enough for a GPU to give a thread eight small columns, or several short slices. */
TYPED_TEST(many_columns_and_short_slices)
{
    const problem tasks[] = {{SHAPE(9, 8, 7400), DENSE, {1}, 1},
                             {SHAPE(8300, 64), DENSE, {0}, 1},
                             {SHAPE(7, 300, 264), DENSE, {1}, 1},
                             {SHAPE(520, 3, 270), NARROWED, {1}, 1},
                             {SHAPE(520, 2, 270), TRANSPOSED, {1}, 1}};
    for (int trial = 0; trial < (on_cuda() ? TH_COUNT_OF(tasks) : 0); trial++) {
        const problem task = tasks[trial];
        Tensor *t = RANDOM(task.s, task.l, LOW, 100);
        const slices all = slices_of(VALUES_OF(t), task.s, task.dims, 1);
        const int keepdim = trial % 2;
        LongTensor *indices = empty_tensor(OF(Long));
        CHECK(CALL(sumDims, result, OVER_DIMS), sum_of, 0, ROUNDING(100 * sqrt(all.length)));
        CHECK(CALL(amin, result, OVER_DIMS), best_value, -1, EXACT);
        CHECK(CALL(max, result, indices, t, task.dims[0], keepdim), best_value, 1, EXACT);
        ASSERT_VALUES(indices, of_each(all, best_index, 1), all.count, EXACT);
#if IS_NARROW
        CHECK(CALL(var, result, t, task.dims[0], 0, keepdim), variance_of, 0, ROUNDING(1));
#endif
    }
}

TYPED_TEST(max_finds_a_late_element_and_the_lowest_value)
{
    const int64_t length = 200003;
    Tensor *t = POISONED(SHAPE(length), OFFSET), *values = EMPTY();
    LongTensor *indices = empty_tensor(OF(Long));
    const value lowest = IS_FLOATING ? -INFINITY : lowest_of(TYPE);
    CALL(fill, t, REAL(lowest));
    CALL(max, values, indices, t, 0, 0);
    ASSERT_ELEMENTS(values, lowest);
    ASSERT_ELEMENTS(indices, 0);
    for (int64_t i = length - 1; i > 0; i = i * 2 / 5) {
        CALL(set1d, t, i, REAL(IS_FLOATING && i < 1000 ? NAN : 1));
        CALL(max, values, indices, t, 0, 0);
        ASSERT_ELEMENTS(values, IS_FLOATING && i < 1000 ? NAN : 1);
        ASSERT_ELEMENTS(indices, i);
    }
}

TYPED_TEST(sum_prod_and_mean_along_a_dimension)
{
    for (int trial = FIRST_RANDOM; trial < TRIALS; trial++) {
        SET_UP(true, IS_TYPE(Byte) ? 0 : -4, 4);
        CHECK(CALL(sum, result, t, dim, keepdim), sum_of, 0, ROUNDING(1));
        CHECK(CALL(prod, result, t, dim, keepdim), product_of, 0, ROUNDING(1));
#if IS_FLOATING || IN_THC
        CHECK(CALL(mean, result, t, dim, keepdim), mean_of, 0, ROUNDING(1));
#endif
    }
}

TYPED_TEST(statistics_of_a_whole_tensor)
{
    for (int trial = FIRST_RANDOM - 2; trial < TRIALS; trial++) {
        const problem task = problem_at(trial, false);
        Tensor *t = RANDOM(task.s, task.l, 1, 100);
        const value *x = VALUES_OF(t);
        const int64_t n = count_of(task.s);
        const tolerance allowed = WITHIN(ACCUMULATED == TH_Double ? 200 : 2, 0);
        ASSERT_VALUE(ACCUMULATED, CALL(sumall, t), sum_of(x, n, 0), allowed);
        ASSERT_VALUE(TYPE, VALUE(CALL(minall, t)), best_value(x, n, -1), EXACT);
        ASSERT_VALUE(TYPE, VALUE(CALL(maxall, t)), best_value(x, n, 1), EXACT);
#if IS_FLOATING || IN_THC
        ASSERT_VALUE(ACCUMULATED, CALL(meanall, t), mean_of(x, n, 0), allowed);
#endif
#if IS_FLOATING
        ASSERT_VALUE(ACCUMULATED, CALL(varall, t, 0), variance_of(x, n, 0), WITHIN(allowed.ulps, 1000));
        ASSERT_VALUE(ACCUMULATED, CALL(stdall, t, 1), deviation_of(x, n, 1), WITHIN(allowed.ulps, 30));
        ASSERT_VALUE(ACCUMULATED, CALL(normall, t, REAL(2)), norm_of(x, n, 2), allowed);
#endif
    }
    ck_assert(CALL(prodall, VECTOR(100, 100, 100, 3)) == 3e6);
    ck_assert(CALL(trace, TENSOR_OF(SHAPE(2, 3), 100, 2, 3, 4, 120, 6)) == 220);
    ck_assert(CALL(trace, TENSOR_OF(SHAPE(3, 2), 1, 2, 3, 4, 5, 6)) == 5);
}

TYPED_TEST(empty_tensors_have_only_a_sum_and_a_product)
{
    ck_assert(CALL(sumall, EMPTY()) == 0);
    ck_assert(CALL(prodall, EMPTY()) == 1);
    ASSERT_RAISES(CALL(maxall, EMPTY()), "empty");
    ASSERT_RAISES(CALL(amax, EMPTY(), EMPTY(), NULL, 0, 0), "empty");
}

TYPED_TEST(a_reduction_may_overwrite_its_input)
{
    Tensor *t = TENSOR_OF(SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
    CALL(sum, OWN(CALL(newSelect, t, 0, 1)), t, 0, 0);
    ASSERT_ELEMENTS(t, 1, 2, 3, 5, 7, 9);
    CALL(sum, t, t, 1, 0);
    ASSERT_SHAPE(t, SHAPE(2));
    ASSERT_ELEMENTS(t, 6, 21);
}

TYPED_TEST(bad_dimensions_are_refused)
{
    Tensor *t = RANDOM(SHAPE(2, 3), DENSE, 0, 9), *result = VECTOR(7);
    ASSERT_RAISES(CALL(sum, result, t, 2, 0), "dimension 2");
    ASSERT_RAISES(CALL(sumDims, result, t, (int[]){1, 1}, 2, 0), "dimension 1 is listed twice");
    ASSERT_RAISES(CALL(sumDims, result, t, NULL, 1, 0), "dims is NULL");
    ASSERT_RAISES(CALL(sumDims, result, t, NULL, -1, 0), "count is -1");
    ASSERT_RAISES(CALL(aminmax, result, result, t, NULL, 0, 0), "different tensors");
    ASSERT_RAISES(CALL(trace, result), "dimension");
    ASSERT_ELEMENTS(result, 7);
}

TYPED_TEST(equal_compares_shapes_and_values)
{
    for (int trial = 0; trial < 8; trial++) {
        const shape s = trial < 2 ? SHAPE(70001) : random_shape(4, 6);
        Tensor *a = RANDOM(s, trial < 2 ? DENSE : ANY_INPUT, 0, 100);
        value *x = VALUES_OF(a);
        ck_assert(CALL(equal, a, tensor_of(OF(Real), s, trial < 2 ? DENSE : ANY_OUTPUT, x)));
        x[trial % 2 ? count_of(s) - 1 : random_int(0, count_of(s) - 1)] += 1;
        ck_assert(!CALL(equal, a, tensor_of(OF(Real), s, trial < 2 ? DENSE : ANY_OUTPUT, x)));
    }
    ck_assert(!CALL(equal, VECTOR(1, 2), TENSOR_OF(SHAPE(1, 2), 1, 2)));
    ck_assert(CALL(equal, EMPTY(), EMPTY()));
}

#if IS_TYPE(Byte)
TYPED_TEST(logical_reductions_take_any_nonzero_as_true)
{
    ck_assert(CALL(logicalall, VECTOR(1, 2, 255)) == 1 && CALL(logicalall, VECTOR(1, 0, 1)) == 0);
    ck_assert(CALL(logicalany, VECTOR(0, 2, 0)) == 1 && CALL(logicalany, VECTOR(0, 0)) == 0);
    ck_assert(CALL(logicalall, EMPTY()) == 1 && CALL(logicalany, EMPTY()) == 0);
}
#endif

#if !IN_THC
TYPED_TEST(preserve_reduce_dim_semantics_restores_the_dimension)
{
    Tensor *result = POISONED(SHAPE(2, 3), DENSE);
    CALL(preserveReduceDimSemantics, result, 3, 1, 1);
    ASSERT_SHAPE(result, SHAPE(2, 3));
    CALL(preserveReduceDimSemantics, result, 3, 1, 0);
    ASSERT_SHAPE(result, SHAPE(2, 1, 3));
}
#endif

#if IS_FLOATING
TYPED_TEST(variance_is_stable_far_from_zero)
{
    const double centre = IS_NARROW ? 100 : IS_TYPE(Float) ? 1e5 : 1e8;
    for (int trial = 0; trial < TRIALS; trial++) {
        SET_UP(true, centre - 4, centre + 4);
        CHECK(CALL(var, result, t, dim, 0, keepdim), variance_of, 0, ROUNDING(1));
        CHECK(CALL(std, result, t, dim, 1, keepdim), deviation_of, 1, ROUNDING(1));
    }
}

TYPED_TEST(variance_is_stable_when_a_slice_begins_far_from_the_rest)
{
    enum { LENGTH = 16000 };
    const int64_t counts[] = {1, LENGTH / 16, LENGTH / 2};
    for (int trial = 0; trial < TH_COUNT_OF(counts); trial++) {
        value *x = test_alloc(LENGTH, sizeof *x);
        for (int64_t i = 0; i < LENGTH; i++)
            x[i] = random_real(-1, 1) + (i < counts[trial] ? 200 : 0);
        Tensor *t = tensor_of(OF(Real), SHAPE(LENGTH), DENSE, x), *result = EMPTY();
        CALL(var, result, t, 0, 0, 0);
        const value want = variance_of(VALUES_OF(t), LENGTH, 0);
        ASSERT_VALUES(result, &want, 1, ROUNDING(1));
    }
}

TYPED_TEST(variance_and_deviation_over_any_dimensions)
{
    for (int trial = 14; trial < TRIALS; trial++) {
        SET_UP(false, -4, 4);
        const int biased = all.length == 1 || trial % 4 < 2;
        CHECK(CALL(varDims, result, t, task.dims, task.count, biased, keepdim), variance_of, biased, ROUNDING(1));
        CHECK(CALL(stdDims, result, t, task.dims, task.count, biased, keepdim), deviation_of, biased, ROUNDING(1));
    }
}

TYPED_TEST(norms_of_every_order)
{
    const value orders[] = {2, 1, 0, 3, INFINITY, -INFINITY, 1.5};
    for (int trial = 1; trial < TRIALS; trial++) {
        SET_UP(true, -2, 2);
        const value p = orders[trial % TH_COUNT_OF(orders)];
        CHECK(CALL(norm, result, t, REAL(p), dim, keepdim), norm_of, p, ROUNDING(0));
    }
    ck_assert(CALL(normall, VECTOR(0, -3, 0, 4), REAL(0)) == 2);
    ck_assert(CALL(normall, EMPTY(), REAL(2)) == 0);
}

TYPED_TEST(logsumexp_and_nanmean_over_any_dimensions)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        SET_UP(false, -20, 200);
        CHECK(CALL(logsumexp, result, OVER_DIMS), logsumexp_of, 0, ROUNDING(4));
        CALL(log, t, OWN(CALL(newClone, t)));
        const slices with_nan = slices_of(VALUES_OF(t), task.s, task.dims, task.count);
        memcpy(all.x, with_nan.x, all.count * all.length * sizeof *all.x);
        CHECK(CALL(nanmean, result, OVER_DIMS), nanmean_of, 0, ROUNDING(1));
    }
}

TYPED_TEST(a_few_slices_have_runs_of_a_vector_or_two)
{
    const int64_t lengths[] = {15, 16, 17, 33, 127};
    for (int trial = 0; trial < TH_COUNT_OF(lengths); trial++) {
        const problem task = {SHAPE(2, 43, 1 + trial, lengths[trial]), NARROWED, {1, 3}, 2};
        Tensor *t = RANDOM(task.s, task.l, -4, 4);
        const slices all = slices_of(VALUES_OF(t), task.s, task.dims, task.count);
        const int keepdim = trial % 2;
        CHECK(CALL(logsumexp, result, OVER_DIMS), logsumexp_of, 0, ROUNDING(4));
        CHECK(CALL(varDims, result, t, task.dims, task.count, 0, keepdim), variance_of, 0, ROUNDING(1));
        CHECK(CALL(amax, result, OVER_DIMS), best_value, 1, EXACT);
    }
}

TYPED_TEST(nan_and_infinities_propagate)
{
    Tensor *t = TENSOR_OF(SHAPE(5, 2), -INFINITY, -INFINITY, INFINITY, INFINITY, -INFINITY, 3, 1, NAN, NAN, INFINITY);
    Tensor *result = EMPTY();
    CALL(logsumexp, result, t, (int[]){1}, 1, 0);
    ASSERT_ELEMENTS(result, -INFINITY, INFINITY, 3, NAN, NAN);
    CALL(amax, result, t, (int[]){1}, 1, 0);
    ASSERT_ELEMENTS(result, -INFINITY, INFINITY, 3, NAN, NAN);
    CALL(norm, result, t, REAL(INFINITY), 1, 0);
    ASSERT_ELEMENTS(result, INFINITY, INFINITY, INFINITY, NAN, NAN);
    ck_assert(isnan(VALUE(CALL(minall, VECTOR(1, NAN, 1)))) && isnan(VALUE(CALL(maxall, VECTOR(NAN)))));
    ck_assert(!CALL(equal, t, t) && CALL(equal, VECTOR(0.0), VECTOR(-0.0)));
}

TYPED_TEST(logsumexp_of_long_slices_takes_nan_and_infinities)
{
    enum { LENGTH = 171 };
    const value backgrounds[] = {-INFINITY, -INFINITY, INFINITY, 1, 1, -2000};
    const value guests[] = {-INFINITY, 3, -INFINITY, NAN, INFINITY, 2000};
    value x[TH_COUNT_OF(guests) * LENGTH];
    for (int64_t row = 0; row < TH_COUNT_OF(guests); row++) {
        for (int i = 0; i < LENGTH; i++)
            x[row * LENGTH + i] = backgrounds[row];
        x[row * LENGTH + random_int(0, LENGTH - 1)] = guests[row];
    }
    Tensor *rows = tensor_of(OF(Real), SHAPE(TH_COUNT_OF(guests), LENGTH), DENSE, x), *result = EMPTY();
    for (int dim = 0; dim < 2; dim++) {
        CALL(logsumexp, result, dim ? rows : OWN(CALL(newContiguous, OWN(CALL(newTranspose, rows, 0, 1)))), &dim, 1, 0);
        ASSERT_ELEMENTS(result, -INFINITY, 3, INFINITY, NAN, INFINITY, 2000);
    }
}

TYPED_TEST(logsumexp_fills_a_row_of_another_matrix)
{
    Tensor *matrix = TENSOR_OF(SHAPE(2, 2), 7, 7, 7, 7), *t = TENSOR_OF(SHAPE(2, 2), 1000, -1000, -1000, 2000);
    CALL(logsumexp, OWN(CALL(newSelect, matrix, 0, 1)), t, (int[]){0}, 1, 0);
    ASSERT_ELEMENTS(matrix, 7, 7, 1000, 2000);
}

TYPED_TEST(extremes_of_long_rows_take_one_sign_both_zeros_and_nan)
{
    enum { LENGTH = 403 };
    const value backgrounds[] = {-3, 3, -INFINITY, 0.0, -0.0}, guests[] = {-2, 2, -0.0, 0.0, NAN, -NAN, INFINITY};
    const shape s = SHAPE(TH_COUNT_OF(backgrounds) * TH_COUNT_OF(guests), LENGTH);
    value *x = test_alloc(count_of(s), sizeof *x);
    for (int64_t row = 0; row < s.size[0]; row++) {
        for (int i = 0; i < LENGTH; i++)
            x[row * LENGTH + i] = backgrounds[row / TH_COUNT_OF(guests)];
        x[row * LENGTH + random_int(0, LENGTH - 1)] = guests[row % TH_COUNT_OF(guests)];
        x[(row + 1) * LENGTH - 1] = guests[random_int(0, 3)];
    }
    Tensor *t = tensor_of(OF(Real), s, OFFSET, x);
    LongTensor *indices = empty_tensor(OF(Long));
    const slices all = slices_of(x, s, (int[]){1}, 1);
    for (int trial = 0, keepdim = 0; trial < 2; trial++) {
        const value sign = trial ? 1 : -1;
        CHECK((trial ? TENSOR(amax) : TENSOR(amin))(PASS_STATE result, t, (int[]){1}, 1, 0), best_value, sign, EXACT);
        CHECK((trial ? TENSOR(max) : TENSOR(min))(PASS_STATE result, indices, t, 1, 0), best_value, sign, EXACT);
        ASSERT_VALUES(indices, of_each(all, best_index, sign), all.count, EXACT);
    }
}

#if IS_TYPE(Float) || IS_TYPE(BFloat16)
TYPED_TEST(column_sums_survive_partial_sums_past_the_types_range)
{
    enum { ROWS = 130, MOST_COLUMNS = 67 };
    value *x = test_alloc((int64_t)ROWS * MOST_COLUMNS, sizeof *x), want[MOST_COLUMNS];
    for (int columns = MOST_COLUMNS; columns > 0; columns -= 54) {
        for (int i = 0; i < ROWS * columns; i++)
            x[i] = i % columns % 2 ? 1 : i < 64 * columns ? 0x1p127L : i < 128 * columns ? -0x1p127L : 0x1p99L;
        for (int j = 0; j < columns; j++)
            want[j] = j % 2 ? ROWS : 0x1p100L;
        Tensor *r = EMPTY();
        CALL(sum, r, tensor_of(OF(Real), SHAPE(ROWS, columns), DENSE, x), 0, 0);
        ASSERT_VALUES(r, want, columns, EXACT);
    }
}

TYPED_TEST(a_sum_survives_partial_sums_past_the_types_range)
{
    value elements[130] = {[129] = 0x1p100L};
    for (int i = 0; i < 128; i++)
        elements[i] = i < 64 ? 0x1p127L : -0x1p127L;
    Tensor *r = EMPTY();
    CALL(sum, r, tensor_of(OF(Real), SHAPE(130), DENSE, elements), 0, 0);
    ASSERT_ELEMENTS(r, 0x1p100L);
}
#endif

TYPED_TEST(a_long_sum_stays_accurate_and_repeats)
{
    const int64_t n = 1 << 19;
    Tensor *t = POISONED(SHAPE(n), DENSE);
    CALL(fill, t, REAL(0.1));
    const accreal sum = CALL(sumall, t);
    ASSERT_VALUE(ACCUMULATED, sum, stored_as(TYPE, 0.1) * n, WITHIN(ACCUMULATED == TH_Double ? 200 : 1, 0));
    const int threads = THGetNumThreads();
    THSetNumThreads(threads == 3 ? 1 : 3);
    ck_assert(CALL(sumall, t) == sum);
    THSetNumThreads(threads);
}

TYPED_TEST(dist_is_the_norm_of_the_difference)
{
    Tensor *a = TENSOR_OF(SHAPE(2, 2), 1, 2, 3, 4), *b = tensor_of(OF(Real), SHAPE(2, 2), STRIDED, VALUES(1, 5, 3, 0));
    ck_assert(CALL(dist, a, b, REAL(2)) == 5);
    ck_assert(CALL(dist, VECTOR(1, 2, 3, 4), OWN(CALL(newTranspose, b, 0, 1)), REAL(1)) == 7);
    ck_assert(CALL(dist, VECTOR(49152), VECTOR(-49152), REAL(1)) == 98304);
    ck_assert(CALL(dist, EMPTY(), EMPTY(), REAL(1)) == 0);
    ASSERT_RAISES(CALL(dist, a, VECTOR(1), REAL(2)), "elements");
}

TYPED_TEST(renorm_scales_only_what_is_too_long)
{
    Tensor *t = TENSOR_OF(SHAPE(2, 2, 1), 30, 1, 40, 2);
    CALL(renorm, t, t, REAL(2), 1, REAL(5));
    const value scale = 5 / (50 + 1e-7L);
    ASSERT_VALUES(t, VALUES(30 * scale, 1, 40 * scale, 2), 4, WITHIN(2, 0));
    ASSERT_RAISES(CALL(renorm, t, t, REAL(0), 1, REAL(5)), "p is 0");
    ASSERT_RAISES(CALL(renorm, t, VECTOR(1), REAL(2), 0, REAL(5)), "at least 2 dimensions");
}
#endif

#if IS_NARROW
TYPED_TEST(a_distance_in_several_pieces_is_that_of_the_whole)
{
    const int64_t half_count = on_cuda() ? 2200000 : 140000;
    Tensor *a = OWN(CALL(newWithSize3d, 1, 2, half_count)), *b = OWN(CALL(newWithSize1d, 2 * half_count));
    CALL(fill, a, REAL(3));
    CALL(fill, b, REAL(1));
    CALL(set3d, a, 0, 0, 5, REAL(1));
    CALL(set1d, b, 2 * half_count - 1, REAL(-4));
    const value twos = 2 * half_count - 2;
    const value cases[][2] = {
        {0, twos + 1}, {1, 2 * twos + 7}, {2, sqrtl(4 * twos + 49)}, {INFINITY, 7}, {-INFINITY, 0}};
    for (int i = 0; i < TH_COUNT_OF(cases); i++)
        ASSERT_VALUE(TH_Float, CALL(dist, a, b, REAL(cases[i][0])), cases[i][1], WITHIN(1, 0));
    CALL(set1d, b, 0, REAL(NAN));
    ck_assert(isnan(CALL(dist, a, b, REAL(INFINITY))));
}
#endif

#if IS_NARROW && IN_THC
TYPED_TEST(reductions_and_scans_make_no_wide_copy)
{
    enum { SIDE = 1024 };
    Tensor *t = OWN(CALL(newWithSize2d, SIDE, SIDE)), *sums = POISONED(SHAPE(SIDE), DENSE);
    CALL(fill, t, REAL(1));
    THCCachingAllocator_resetPeaks(0);
    CALL(cumsum, t, t, 1);
    CALL(sum, sums, t, 0, 0);
    ck_assert(VALUE(CALL(get1d, sums, SIDE - 1)) == stored_as(TYPE, SIDE * SIDE));
    ck_assert_uint_lt(THCCachingAllocator_maxMemoryAllocated(0) - THCCachingAllocator_currentMemoryAllocated(0),
                      sizeof(float) * SIDE * SIDE);
}
#endif
