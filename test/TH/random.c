/* The CPU's streams, word for word, and the random functions that only TH has. */
#include <pthread.h>

#include "support/statistics.h"

static THGenerator *seeded(int slot, uint64_t seed)
{
    static THGenerator *generators[2];
    if (!generators[slot])
        generators[slot] = THGenerator_new();
    THRandom_manualSeed(generators[slot], seed);
    return generators[slot];
}

static double next_unit(THGenerator *generator)
{
    const uint64_t high = THRandom_random(generator), low = THRandom_random(generator);
    return ldexp((double)((high << 32 | low) % (1ULL << 53)), -53);
}

static double next_unit_float(THGenerator *generator)
{
    return ldexp((double)(THRandom_random(generator) % (1 << 24)), -24);
}

TEST(the_generator_gives_the_published_mt19937_values)
{
    THGenerator *generator = seeded(0, 5489 + (7ULL << 32));
    ck_assert_uint_eq(THRandom_initialSeed(generator), 5489 + (7ULL << 32));
    ck_assert_uint_eq(THRandom_random(generator), 3499211612);
    ck_assert_uint_eq(THRandom_random64(generator), 581869302ULL << 32 | 3890346734);
    for (int i = 4; i < 10000; i++)
        THRandom_random(generator);
    ck_assert_uint_eq(THRandom_random(generator), 4123659995); /* the value that the C++ standard requires */
}

TEST(single_draws_use_the_stream_as_documented)
{
    THGenerator *generator = seeded(0, 1), *twin = seeded(1, 1);
    for (int i = 0; i < 100; i++) {
        ck_assert_double_eq(THRandom_standard_uniform(generator), next_unit(twin));
        ck_assert_double_eq(THRandom_uniform(generator, 2, 6), 2 + 4 * next_unit(twin));
        ck_assert_float_eq(THRandom_uniformFloat(generator, 0, 8), (float)(8 * next_unit_float(twin)));
        ck_assert_int_eq(THRandom_bernoulli(generator, 0.3), next_unit(twin) <= 0.3);
        ck_assert_int_eq(THRandom_geometric(generator, 0.9), (int)(log1p(-next_unit(twin)) / log(0.9)) + 1);
        ck_assert_double_eq_tol(THRandom_exponential(generator, 4), -log1p(-next_unit(twin)) / 4, 1e-12);
        ck_assert_double_eq_tol(atan(THRandom_cauchy(generator, 1, 1) - 1), M_PI * (next_unit(twin) - 0.5), 1e-12);
        const double angle = 2 * M_PI * next_unit(twin), radius = sqrt(-2 * log1p(-next_unit(twin)));
        ck_assert_double_eq_tol(THRandom_normal(generator, 1, 2), 1 + 2 * radius * cos(angle), 1e-12);
        ck_assert_double_eq_tol(log(THRandom_logNormal(generator, 0, 1)), radius * sin(angle), 1e-12);
    }
}

TEST(uniform_tensors_continue_the_stream_across_batches)
{
    THGenerator *generator = seeded(0, 2), *twin = seeded(1, 2);
    for (int count = 1; count < 5000; count = 3 * count + 2) {
        THFloatTensor *floats = poisoned_tensor(OF(Float), SHAPE(count), ANY_OUTPUT);
        THDoubleTensor *doubles = poisoned_tensor(OF(Double), SHAPE(count), ANY_OUTPUT);
        THFloatTensor_uniform(floats, generator, 0, 1);
        THDoubleTensor_uniform(doubles, generator, 0, 1);
        value *want = test_alloc((size_t)2 * count, sizeof *want);
        for (int i = 0; i < 2 * count; i++)
            want[i] = i < count ? next_unit_float(twin) : next_unit(twin);
        ASSERT_VALUES(floats, want, count, EXACT);
        ASSERT_VALUES(doubles, want + count, count, EXACT);
    }
}

static void make_normal_group(value *group)
{
    for (int i = 0; i < 8; i++) {
        const value radius = sqrtl(-2 * logl(1 - group[i])), angle = 2 * acosl(-1) * group[i + 8];
        group[i] = radius * cosl(angle);
        group[i + 8] = radius * sinl(angle);
    }
}

static value *dense_normals(THGenerator *generator, int count, double (*next)(THGenerator *))
{
    value *values = test_alloc(count, sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = next(generator);
    for (int i = 0; i + 16 <= count; i += 16)
        make_normal_group(values + i);
    if (count % 16 != 0) {
        for (int i = count - 16; i < count; i++)
            values[i] = next(generator);
        make_normal_group(values + count - 16);
    }
    return values;
}

TEST(dense_normal_tensors_pair_elements_in_groups_of_16)
{
    THGenerator *generator = seeded(0, 3), *twin = seeded(1, 3);
    for (int count = 16; count < 100000; count = 13 * count + 1) {
        THFloatTensor *floats = poisoned_tensor(OF(Float), SHAPE(count), OFFSET);
        THDoubleTensor *doubles = poisoned_tensor(OF(Double), SHAPE(count), OFFSET);
        THFloatTensor_normal(floats, generator, 0, 1);
        ASSERT_VALUES(floats, dense_normals(twin, count, next_unit_float), count, WITHIN(3, 4));
        THDoubleVector_normal_fill(THDoubleTensor_data(doubles), count, generator, 0, 1);
        ASSERT_VALUES(doubles, dense_normals(twin, count, next_unit), count, WITHIN(6, 4));
    }
}

TEST(normal_fill_takes_short_and_integer_arrays)
{
    THGenerator *generator = seeded(0, 4), *twin = seeded(1, 4);
    int32_t values[3];
    THIntVector_normal_fill(values, 0, generator, 0, 1);
    THIntVector_normal_fill(values, 3, generator, 50, 1000);
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(values[i], (int32_t)THRandom_normal(twin, 50, 1000));
    ASSERT_RAISES(THIntVector_normal_fill(values, 3, NULL, 0, 1), "generator is NULL");
}

TEST(an_expanded_tensor_keeps_the_last_draw)
{
    THGenerator *generator = seeded(0, 5), *twin = seeded(1, 5);
    THDoubleTensor *t = poisoned_tensor(OF(Double), SHAPE(2), EXPANDED);
    THDoubleTensor_uniform(t, generator, 0, 1);
    next_unit(twin);
    const double last = next_unit(twin);
    ASSERT_ELEMENTS(t, last, last);
}

TEST(randperm_is_a_forward_shuffle)
{
    enum { N = 2500 };
    THGenerator *generator = seeded(0, 6), *twin = seeded(1, 6);
    value *want = test_alloc(N, sizeof *want);
    for (int i = 0; i < N; i++)
        want[i] = i;
    for (int i = 0; i < N - 1; i++) {
        const uint64_t partner = i + THRandom_random(twin) % (N - i);
        const value moved = want[partner];
        want[partner] = want[i];
        want[i] = moved;
    }
    THLongTensor *longs = empty_tensor(OF(Long));
    THLongTensor_randperm(longs, generator, N);
    ASSERT_VALUES(longs, want, N, EXACT);
    ck_assert_uint_eq(THRandom_random(generator), THRandom_random(twin));
    THFloatTensor *floats = poisoned_tensor(OF(Float), SHAPE(N), STRIDED);
    THFloatTensor_randperm(floats, seeded(0, 6), N);
    ASSERT_VALUES(floats, want, N, EXACT);
    ASSERT_RAISES(THFloatTensor_randperm(floats, generator, 0), "n must be above 0, but is 0");
}

static double gamma_half_cdf(double x)
{
    return erf(sqrt(x));
}

static double gamma_three_cdf(double x)
{
    return 1 - exp(-x) * (1 + x + x * x / 2);
}

TEST(gamma_samples_follow_their_distribution_and_are_never_zero)
{
    enum { N = 20000 };
    THGenerator *generator = seeded(0, 7);
    THFloatTensor *t = random_tensor(OF(Float), SHAPE(N), STRIDED, 0.5, 0.5);
    THFloatTensor_standard_gamma(t, generator, t);
    assert_distributed(VALUES_OF(t), N, gamma_half_cdf);
    value *values = test_alloc(N, sizeof *values);
    for (int i = 0; i < N; i++)
        values[i] = THRandom_standard_gamma(generator, 3);
    assert_distributed(values, N, gamma_three_cdf);

    THFloatTensor_standard_gamma(t, generator, VECTOR_OF(OF(Float), 0, 1e-20));
    ASSERT_ELEMENTS(t, FLT_MIN, FLT_MIN);
    ASSERT_RAISES(THFloatTensor_standard_gamma(t, generator, VECTOR_OF(OF(Float), 1, NAN)), "alpha must be finite");
    ASSERT_RAISES(THRandom_standard_gamma(generator, -1), "but is -1");
}

/* The integral from 0 to x of the Beta density times log(t) - shift, by the midpoint rule. `a` must be 3 or more. */
static value beta_moment(value x, value a, value b, value shift, bool with_log)
{
    enum { STEPS = 4000 };
    value sum = 0;
    for (int i = 0; i < STEPS; i++) {
        const value t = (i + 0.5) * x / STEPS;
        sum += powl(t, a - 1) * powl(1 - t, b - 1) * (with_log ? logl(t) - shift : 1);
    }
    return sum * x / STEPS;
}

TEST(dirichlet_grad_matches_numerical_integration)
{
    THDoubleTensor *result = empty_tensor(OF(Double));
    for (int trial = 0; trial < 12; trial++) {
        const double a = random_real(3, 40), b = trial % 2 ? random_real(3, 40) : 4;
        const double x = a / (a + b) * random_real(0.7, 1.05);
        const value mean_log = beta_moment(1, a, b, 0, true) / beta_moment(1, a, b, 0, false);
        const value want = -beta_moment(x, a, b, mean_log, true) / (powl(x, a - 1) * powl(1 - x, b));
        THDoubleTensor_dirichlet_grad(result, VECTOR_OF(OF(Double), x), VECTOR_OF(OF(Double), a),
                                      VECTOR_OF(OF(Double), a + b));
        ck_assert_ldouble_eq_tol(VALUES_OF(result)[0] / want, 1, 1e-4);
    }
}

TEST(dirichlet_grad_is_exact_where_there_is_a_formula)
{
    /* For Beta(a, 1), x = u^(1/a). */
    THDoubleTensor *x = VECTOR_OF(OF(Double), 0, 1e-9, 0.5, 0.99, 2);
    THDoubleTensor *alpha = VECTOR_OF(OF(Double), 0.25, 0.25, 0.25, 0.25, 0.25);
    value *want = VALUES_OF(x);
    for (int i = 1; i < 4; i++)
        want[i] = -want[i] * logl(want[i]) / 0.25 / (1 - want[i]);
    want[4] = NAN;
    THDoubleTensor_dirichlet_grad(x, x, alpha, VECTOR_OF(OF(Double), 1.25, 1.25, 1.25, 1.25, 1.25));
    ASSERT_VALUES(x, want, 5, WITHIN(1000, 0));
    ASSERT_RAISES(THDoubleTensor_dirichlet_grad(x, x, alpha, VECTOR_OF(OF(Double), 1)), "total must have size [5]");
}

TEST(a_saved_or_copied_generator_continues_with_its_waiting_normal)
{
    THGenerator *generator = seeded(0, 8), *copy = THGenerator_new();
    THByteTensor *saved = empty_tensor(OF(Byte));
    THRandom_normal(generator, 0, 1);
    THByteTensor_getRNGState(generator, saved);
    ASSERT_SHAPE(saved, SHAPE(5048));
    ck_assert_ptr_eq(THGenerator_copy(copy, generator), copy);
    THGenerator *restored = seeded(1, 0);
    THByteTensor_setRNGState(restored, saved);
    for (int i = 0; i < 700; i++) {
        const double want = THRandom_normal(generator, 0, 1);
        ck_assert(THRandom_normal(copy, 0, 1) == want && THRandom_normal(restored, 0, 1) == want);
    }
    const uint64_t seed = THRandom_seed(copy);
    ck_assert_uint_eq(THRandom_initialSeed(copy), seed);
    ck_assert_uint_ne(THRandom_seed(copy), seed);
    THGenerator_free(copy);
    THGenerator_free(NULL);
}

TEST(a_damaged_state_is_refused)
{
    THGenerator *generator = seeded(0, 9);
    THByteTensor *saved = empty_tensor(OF(Byte));
    THByteTensor_getRNGState(generator, saved);
    THGeneratorState good, *state = (THGeneratorState *)THByteTensor_data(saved);
    ck_assert(THGeneratorState_isValid(THGeneratorState_copy(&good, state)));
    for (int damage = 0; damage < 5; damage++) {
        *state = good;
        state->seeded = damage != 0;
        state->left = damage == 1 ? 0 : damage == 2 ? 625 : 600;
        state->next = damage == 3 ? 26 : 0;
        if (damage == 4)
            memset(state->state, 0, sizeof state->state);
        ASSERT_RAISES(THByteTensor_setRNGState(generator, saved), "damaged");
    }
    ASSERT_RAISES(THByteTensor_setRNGState(generator, BYTES(1, 2)), "must have 5048 bytes");
    ASSERT_RAISES(THGeneratorState_copy(&good, NULL), "from is NULL");
    ASSERT_RAISES(THRandom_random(NULL), "generator is NULL");
    ASSERT_RAISES(THRandom_uniformFloat(generator, NAN, 1), "must be finite");
    ASSERT_RAISES(THRandom_normal(generator, 0, -1), "stddev");
    ck_assert_uint_eq(THRandom_random(generator), THRandom_random(seeded(1, 9)));
}

enum { THREADS = 4, FILLS = 200, FILL_SIZE = 333 };

static void *fill_many(void *generator)
{
    THFloatTensor *t = THFloatTensor_newWithSize1d(FILL_SIZE);
    for (int i = 0; i < FILLS; i++)
        THFloatTensor_uniform(t, generator, 0, 1);
    THFloatTensor_free(t);
    return NULL;
}

TEST(threads_that_share_a_generator_use_each_word_once)
{
    THGenerator *generator = seeded(0, 10), *twin = seeded(1, 10);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, fill_many, generator);
    for (int i = 0; i < THREADS; i++) {
        fill_many(twin);
        pthread_join(threads[i], NULL);
    }
    ck_assert_uint_eq(THRandom_random64(generator), THRandom_random64(twin));
}
