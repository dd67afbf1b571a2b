/* What lib/THX/programs/join_rows.c joins, what it leaves, and that both give what the plain run does. */
#include "THX/support/programs.h"

enum { ROWS = 5, WIDTH = 8, OUTPUTS = 4 };

typedef struct {
    THXTensor *x, *weight, *bias, *matrix, *target;
} operands;

static THXTensor *random_rows(THXType type)
{
    return x_random(type, SHAPE(ROWS, WIDTH), DENSE, -2, 2);
}

static operands operands_of(THXType type)
{
    return (operands){random_rows(type), x_random(type, SHAPE(WIDTH), DENSE, 1, 2),
                      x_random(type, SHAPE(WIDTH), DENSE, -1, 1), x_random(type, SHAPE(WIDTH, WIDTH), DENSE, -1, 1),
                      X_VECTOR(THX_LONG, 1, 7, -100, 0, 3)};
}

/* Frees the program. */
static void assert_as_plain(THXProgram *program, THXTensor *x, int count, double allowed)
{
    THXTensor *got[OUTPUTS] = {0}, *want[OUTPUTS] = {0};
    x = random_rows(THXTensor_type(x));
    OK(THXProgram_run(program, got, count, NULL, LIST(x)));
    THXProgram_usePasses(program, 0);
    OK(THXProgram_run(program, want, count, NULL, LIST(x)));
    for (int i = 0; i < count; i++) {
        const THXTensor *are_close = EVAL(isclose, x_own(got[i]), x_own(want[i]), allowed, allowed, false);
        ASSERT_X_IS(EVAL(all, are_close, NULL, 0, false), THX_BOOL, RANK_0, 1);
    }
    THXProgram_free(program);
}

THX_TEST(a_sum_joins_the_norm_that_follows)
{
    enum {
        LAYER,
        RMS,
        SUM_UNUSED,
        SUM_READ_FIRST,
        JOINS,
        BROADCAST = JOINS,
        SUM_WRITTEN,
        LATE_WEIGHT,
        WEIGHT_WRITTEN,
        VARIANTS
    };
    for (int variant = 0; variant < VARIANTS; variant++) {
        THXScope *s = THXScope_new();
        const operands o = operands_of(THX_DOUBLE);
        OK(THXProgram_beginRecording(NULL, LIST(o.x)));
        THXTensor *weight = variant == WEIGHT_WRITTEN ? thx_neg(s, o.weight) : o.weight;
        THXTensor *sum = thx_add(s, o.x, variant == BROADCAST ? o.bias : thx_sin(s, o.x));
        THXTensor *other = variant == SUM_UNUSED ? o.x : variant == SUM_READ_FIRST ? thx_cos(s, sum) : sum;
        if (variant == SUM_WRITTEN || variant == WEIGHT_WRITTEN)
            thx_abs_(s, variant == SUM_WRITTEN ? sum : weight);
        weight = variant == LATE_WEIGHT ? thx_neg(s, weight) : weight;
        THXTensor *y = variant == RMS ? thx_rms_norm(s, sum, THX_DIMS(WIDTH), weight, NAN)
                                      : thx_layer_norm(s, sum, THX_DIMS(WIDTH), weight, o.bias, 0.1);
        THXProgram *program = ended(s, LIST(y, other));
        THXProgram_usePasses(program, THX_USUAL_PASSES); /* or a sum that is left would join a chain */
        ck_assert_int_eq(calls_in(program, LIST(o.x), "add_norm"), variant < JOINS);
        ck_assert_int_eq(calls_in(program, LIST(o.x), "add"), variant >= JOINS);
        assert_as_plain(program, o.x, 2, 1e-12);
        THXScope_free(s);
    }
}

static THXTensor *norm_of(THXScope *s, const operands *o, const THXTensor *x, bool centred)
{
    return centred ? thx_layer_norm(s, x, THX_DIMS(WIDTH), o->weight, o->bias, 0.1)
                   : thx_rms_norm(s, x, THX_DIMS(WIDTH), o->weight, 0.1);
}

/* Two residual blocks and their gradients. */
static THXProgram *training_step(THXScope *s, const operands *o, THXType autocast, bool centred)
{
    OK(THXTensor_requireGrad(o->weight, true));
    OK(THXTensor_requireGrad(o->matrix, true));
    OK(THXProgram_beginRecording(NULL, LIST(o->x)));
    OK(THXSetAutocast(autocast));
    THXTensor *x = thx_mul(s, o->x, o->weight), *gradients[] = {x_own(THXTensor_new()), x_own(THXTensor_new())};
    for (int block = 0; block < 2; block++)
        x = thx_add(s, x, thx_mm(s, norm_of(s, o, x, centred), o->matrix));
    THXTensor *loss =
        thx_cross_entropy(s, thx_mm(s, norm_of(s, o, x, centred), o->matrix), o->target, THX_REDUCE_MEAN, -100);
    OK(THXSetAutocast(THX_AUTO));
    OK(THXTape_gradients(gradients, loss, NULL, LIST(o->weight, o->matrix), THX_TAPE_SPEND));
    return ended(s, LIST(loss, gradients[0], gradients[1]));
}

THX_TEST(a_training_step_passes_over_each_residual_once_each_way)
{
    for (int variant = 0; variant < 4; variant++) {
        THXScope *s = THXScope_new();
        const bool is_mixed = variant / 2;
        const operands o = operands_of(is_mixed ? THX_FLOAT : THX_DOUBLE);
        THXProgram *program = training_step(s, &o, is_mixed ? THX_BFLOAT16 : THX_AUTO, variant % 2);
        ck_assert_int_eq(calls_in(program, LIST(o.x), "add_norm"), 2 + is_mixed);
        ck_assert_int_eq(calls_in(program, LIST(o.x), "add_norm_backward"), 2 + is_mixed);
        ck_assert_int_eq(calls_in(program, LIST(o.x), "cross_entropy_into_gradient"), 1);
        ck_assert_int_eq(calls_in(program, LIST(o.x), "fused_cross_entropy"), 0);
        assert_as_plain(program, o.x, 3, is_mixed ? 0.03 : 1e-12);
        THXScope_free(s);
    }
}

THX_TEST(a_gradient_takes_the_place_only_of_logits_that_die)
{
    enum {
        AT_ONCE,
        LATE_SCALE,
        READ_BETWEEN,
        JOINS,
        READ_AFTER = JOINS,
        GIVEN,
        OTHER_TARGET,
        WRITTEN_BETWEEN,
        VARIANTS
    };
    for (int variant = 0; variant < VARIANTS; variant++) {
        THXScope *s = THXScope_new();
        const operands o = operands_of(THX_DOUBLE);
        THXTensor *scale = x_random(THX_DOUBLE, RANK_0, DENSE, 1, 2), *others = X_VECTOR(THX_LONG, 2, 2, 2, 2, 2);
        OK(THXProgram_beginRecording(NULL, LIST(o.x)));
        THXTensor *logits = variant == GIVEN ? o.x : thx_sin(s, o.x);
        const __auto_type forward = thx_fused_cross_entropy(s, logits, o.target, THX_REDUCE_MEAN, -100);
        THXTensor *extra = variant == READ_BETWEEN ? thx_cos(s, logits) : variant == READ_AFTER ? logits : o.x;
        if (variant == WRITTEN_BETWEEN)
            thx_neg_(s, logits);
        THXTensor *slopes = thx_fused_cross_entropy_backward(s, variant == LATE_SCALE ? forward.loss : scale, logits,
                                                             variant == OTHER_TARGET ? others : o.target,
                                                             forward.log_sum_exp, THX_REDUCE_MEAN, -100);
        THXProgram *program = ended(s, LIST(forward.loss, slopes, extra));
        ck_assert_int_eq(calls_in(program, LIST(o.x), "cross_entropy_into_gradient"), variant < JOINS);
        ck_assert_int_eq(calls_in(program, LIST(o.x), "fused_cross_entropy"), variant != AT_ONCE);
        assert_as_plain(program, o.x, 3, 1e-12);
        THXScope_free(s);
    }
}
