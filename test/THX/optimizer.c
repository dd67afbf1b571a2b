/* test/generic/update.c has the arithmetic, and test/gpt compares it with PyTorch's. */
#include <malloc.h>

#include "THX/support/training.h"

static THXOptimizer *descent(double rate)
{
    THXOptimizer *optimizer = NULL;
    OK(THXOptimizer_newSGD(&optimizer, rate, 0, 0, false, device));
    return optimizer;
}

static THXTensor *added(THXOptimizer *optimizer, const char *name, THXTensor *parameter, double decay, double factor)
{
    OK(THXOptimizer_add(optimizer, name, parameter, decay, factor));
    return parameter;
}

static double reading(THStatus (*read)(THXTensor *, const THXOptimizer *), const THXOptimizer *optimizer)
{
    THXTensor *result = x_fresh();
    OK(read(result, optimizer));
    return (double)*x_values(result);
}

#define GIVE(parameter, ...) OK(THXTensor_setGrad(parameter, X_VECTOR(THX_DOUBLE, __VA_ARGS__)))
#define ASSERT_IS(x, ...) ASSERT_X_IS(x, THXTensor_type(x), x_shape(x), __VA_ARGS__)

THX_TEST(groups_have_their_own_type_decay_and_rate)
{
    THXOptimizer *o = descent(0.5);
    THXTensor *plain = added(o, "plain", X_VECTOR(THX_FLOAT, 8, 16), 0, 1);
    THXTensor *decaying = added(o, "decaying", X_VECTOR(THX_FLOAT, 8), 0.5, 1);
    THXTensor *slow = added(o, "slow", x_tensor(THX_BFLOAT16, SHAPE(2), STRIDED, VALUES(8, 4)), 0, 0.5);
    THXTensor *idle = added(o, "idle", X_VECTOR(THX_FLOAT, 8), 0.5, 1);
    GIVE(plain, 2, 4);
    GIVE(decaying, 2);
    GIVE(slow, 4, 8);
    OK(THXOptimizer_step(o));
    ASSERT_IS(plain, 7, 14);
    ASSERT_IS(decaying, 5);
    ASSERT_IS(slow, 7, 2);
    ASSERT_IS(idle, 8);
    ck_assert(isnan(reading(THXOptimizer_norm, o)));

    OK(THXOptimizer_setRate(o, 1));
    OK(THXTensor_requireGrad(plain, false));
    OK(THXOptimizer_step(o));
    OK(THXOptimizer_clearGrads(o));
    OK(THXOptimizer_step(o));
    ASSERT_IS(plain, 7, 14);
    ASSERT_IS(slow, 5, -2);
    THXOptimizer_free(o);
}

THX_TEST(clipping_takes_the_norm_of_all_groups_and_skips_what_is_not_finite)
{
    THXOptimizer *o = descent(1);
    THXTensor *a = added(o, "a", X_VECTOR(THX_DOUBLE, 0), 0, 1), *b = added(o, "b", X_VECTOR(THX_HALF, 0), 0, 1);
    GIVE(a, 3);
    GIVE(b, 4);
    OK(THXOptimizer_setMaxNorm(o, 6));
    OK(THXOptimizer_step(o));
    ASSERT_IS(a, -3);
    OK(THXOptimizer_setMaxNorm(o, 2.5));
    OK(THXOptimizer_step(o));
    ck_assert(reading(THXOptimizer_norm, o) == 5);
    GIVE(a, INFINITY);
    OK(THXOptimizer_step(o));
    ASSERT_X(a, THX_DOUBLE, SHAPE(1), VALUES(-3 - 3 * 2.5L / (5 + 1e-6L)), WITHIN(4, 0));
    ASSERT_IS(b, -6);
    THXOptimizer_free(o);
}

THX_TEST(the_loss_scale_halves_on_overflow_and_doubles_after_a_calm)
{
    THXOptimizer *o = descent(1);
    THXTensor *x = added(o, "x", X_VECTOR(THX_FLOAT, 0), 0, 1);
    OK(THXOptimizer_scaleLoss(o, 65536, 2));
    const double scales[] = {32768, 16384, 16384, 32768, 16384}, values[] = {0, 0, -2, -4, -4};
    for (int i = 0; i < TH_COUNT_OF(scales); i++) {
        const THXTensor *doubled = EVAL(mul_scalar, EVAL(to, x, THX_HALF, device), 2);
        OK(THXOptimizer_backward(o, EVAL(to, doubled, THX_FLOAT, device)));
        OK(THXOptimizer_step(o));
        OK(THXOptimizer_clearGrads(o));
        ck_assert_double_eq(reading(THXOptimizer_lossScale, o), scales[i]);
        ASSERT_IS(x, values[i]);
    }
    THXOptimizer_free(o);
}

THX_TEST(the_tape_sees_a_step_write_what_it_saved)
{
    THXOptimizer *o = descent(1);
    THXTensor *other = added(o, "other", X_VECTOR(THX_FLOAT, 1), 0, 1),
              *x = added(o, "x", X_VECTOR(THX_FLOAT, 3), 0, 1);
    const THXTensor *square = EVAL(mul, x, x);
    GIVE(x, 1);
    OK(THXOptimizer_step(o));
    ASSERT_REFUSED(THX_backward(square, NULL), "sgd_step has since written");
    THXTensor *steps = X_VECTOR(THX_LONG, 0);
    ASSERT_REFUSED(THX_sgd_step(steps, &other, 1, &x, 1, NULL, 0, X_VECTOR(THX_DOUBLE, 1), NULL, 0, 0, 0, false),
                   "would write a leaf");
    THXOptimizer_free(o);
}

THX_TEST(an_optimizer_refuses_what_it_cannot_train)
{
    THXOptimizer *o = descent(1), *none = NULL;
    THXTensor *x = added(o, "x", X_VECTOR(THX_FLOAT, 1, 2), 0, 1), *y = X_VECTOR(THX_FLOAT, 1);
    ASSERT_REFUSED(THXOptimizer_add(o, "x", y, 0, 1), "'x' is given twice");
    ASSERT_REFUSED(THXOptimizer_add(o, "tied", VIEW(detach, x), 0, 1), "'tied' shares memory with 'x'");
    ASSERT_REFUSED(THXOptimizer_add(o, "training/y", y, 0, 1), "reserved");
    ASSERT_REFUSED(THXOptimizer_add(o, "y", y, -1, 1), "weightDecay must be");
    ASSERT_REFUSED(THXOptimizer_add(o, "y", X_VECTOR(THX_LONG, 1), 0, 1), "floating");
    ASSERT_REFUSED(THXOptimizer_add(o, "y", EVAL(neg, x), 0, 1), "'y' was computed");
    ASSERT_REFUSED(THXOptimizer_add(o, "y", VIEW(expand, y, THX_DIMS(3)), 0, 1), "y ");
    ASSERT_REFUSED(THXOptimizer_setRate(o, NAN), "rate must be");
    ASSERT_REFUSED(THXOptimizer_backward(o, x), "not one number");
    ASSERT_REFUSED(THXOptimizer_newSGD(&none, 1, 0, 0, true, device), "nesterov");
    ASSERT_REFUSED(THXOptimizer_newAdam(&none, 1, 0.9, 1, 0, device), "beta2");
    ck_assert(!none && !THXTensor_requiresGrad(y));
    THXTensor_clear(x);
    ASSERT_REFUSED(THXOptimizer_step(o), "'x' no longer has");
    THXOptimizer_free(o);
}

/* The step is recorded once if `replays`. The scale starts too high, so that the first steps are skipped. */
static const THXTensor *trained_in_half(bool replays)
{
    learner l;
    THXProgram *program = NULL;
    make_learner(&l, 1);
    OK(THXOptimizer_scaleLoss(l.optimizer, 65536, 3));
    OK(THXSetAutocast(THX_HALF));
    l.rows = EVAL(randn, THX_DIMS(EXAMPLES, FEATURES), THX_FLOAT, device); /* a graph would draw other numbers */
    if (replays)
        OK(THXProgram_beginRecording(NULL, (THXTensor **)NULL, 0));
    THXScope *s = THXScope_new();
    for (int step = 0; step < 20; step++, THXScope_clear(s)) {
        if (program)
            OK(THXProgram_run(program, NULL, 0, NULL, (THXTensor **)NULL, 0));
        else
            learn(s, &l);
        if (replays && !program) {
            OK(THXProgram_endRecording(&program, NULL, (THXTensor **)NULL, 0));
            THXProgram_usePasses(program, THX_DEFAULT_PASSES & ~THX_PASS_FUSE); /* fused, fewer gradients overflow */
        }
        OK(THXOptimizer_setRate(l.optimizer, 0.02 / (1 + step)));
        OK(THX_normal(l.rows, 0, 1));
    }
    OK(THXSetAutocast(THX_AUTO));
    THXScope_free(s);
    THXProgram_free(program);
    THXOptimizer_free(l.optimizer);
    return l.hidden;
}

THX_TEST(a_recorded_step_follows_the_rate_the_scale_and_the_count_of_steps)
{
    const value *want = x_values(trained_in_half(false));
    ASSERT_X(trained_in_half(true), THX_FLOAT, SHAPE(UNITS, FEATURES), want, WITHIN(8, 1));
}

static uint64_t device_bytes(void)
{
#if IN_THC
    return THCCachingAllocator_currentMemoryAllocated(0);
#else
    return 0;
#endif
}

THX_TEST(learning_for_ten_thousand_steps_leaves_host_and_device_memory_flat)
{
    learner l;
    make_learner(&l, 1);
    const double first = learn_until(&l, 1);
    learn_until(&l, 500);
    const uint64_t before = mallinfo2().uordblks, before_on_device = device_bytes();
    ck_assert_double_lt(learn_until(&l, 10000), first / 20);
    ck_assert_uint_lt(mallinfo2().uordblks, before + (size_t)8 * 9500); /* the least block is 24 bytes */
    ck_assert_uint_eq(device_bytes(), before_on_device);
    THXOptimizer_free(l.optimizer);
}
