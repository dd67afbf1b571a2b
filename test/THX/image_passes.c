/* The passes for convolutional networks: renamed writes, rectified norms, and channels last. */
#include "THX/support/programs.h"

enum { BATCH = 3, CHANNELS = 8, SIDE = 5 };

static THXTensor *convolved(THXScope *s, THXTensor *x, THXTensor *filters)
{
    return thx_conv2d(s, x, filters, NULL, NULL, 0, THX_DIMS(THXTensor_size(filters, 2) / 2), NULL, 0, 1);
}

/* Sums of a few of these are exact in Half. */
static THXTensor *whole_numbers(THXType type, shape sizes)
{
    return EVAL(round, x_random(type, sizes, DENSE, -1.4, 1.4));
}

static THXTensor *random_step(THXScope *s, THXTensor *x, THXTensor *earlier)
{
    switch (random_int(0, 11)) {
    case 0:
        return thx_relu_(s, x);
    case 1:
        return thx_add_(s, x, earlier);
    case 2:
        return thx_relu(s, thx_add(s, earlier, x));
    case 3:
        return thx_max_pool2d(s, x, THX_DIMS(3), THX_DIMS(1), THX_DIMS(1), NULL, 0, false);
    case 4:
        return thx_transpose(s, x, 2, 3);
    case 5:
        return thx_narrow(s, thx_cat(s, LIST(x, earlier), 1), 1, random_int(0, CHANNELS), CHANNELS);
    case 6:
        thx_neg_(s, thx_select(s, thx_narrow(s, x, 1, 2, 3), (int)random_int(0, 3), 1));
        return x;
    case 7: /* the channels and the rows as one dimension, which channels last cannot show */
        return thx_reshape(s, thx_flip(s, thx_flatten(s, x, 1, 2), THX_DIMS(1)), THX_DIMS(BATCH, CHANNELS, SIDE, SIDE));
    case 8:
        return thx_reshape(s, thx_transpose(s, thx_neg(s, thx_transpose(s, thx_flatten(s, x, 2, 3), 1, 2)), 1, 2),
                           THX_DIMS(BATCH, CHANNELS, SIDE, SIDE));
    default: {
        const int64_t taps = 1 + 2 * random_int(0, 1);
        return convolved(s, thx_sign(s, x), whole_numbers(THX_HALF, SHAPE(CHANNELS, CHANNELS, taps, taps)));
    }
    }
}

THX_TEST(random_convolutional_programs_give_what_their_plain_runs_do)
{
    enum { STEPS = 7 };
    for (int trial = 0; trial < 40; trial++) {
        THXScope *s = THXScope_new();
        THXTensor *x = whole_numbers(THX_HALF, SHAPE(BATCH, CHANNELS, SIDE, SIDE)), *values[STEPS + 1];
        OK(THXProgram_beginRecording(NULL, LIST(x)));
        values[0] = convolved(s, x, whole_numbers(THX_HALF, SHAPE(CHANNELS, CHANNELS, 3, 3)));
        for (int i = 0; i < STEPS; i++)
            values[i + 1] = random_step(s, values[i], values[random_int(0, i)]);
        THXTensor *other = values[random_int(0, STEPS)], *want[2] = {NULL};
        THXProgram *program =
            ended(s, LIST(trial % 2 ? values[STEPS] : thx_sum(s, values[STEPS], THX_DIMS(0), false, THX_FLOAT), other));
        THXProgram_usePasses(program, THX_USUAL_PASSES | THX_PASS_LAYOUT | (trial % 4 < 2 ? THX_PASS_FREEZE : 0));
        for (int run = 0; run < 3; run++) {
            THXTensor *got[2] = {NULL};
            OK(THXProgram_run(program, got, 2, NULL, LIST(x)));
            for (int i = 0; i < 2; i++) {
                want[i] = want[i] ? want[i] : got[i];
                ck_assert(THXTensor_isContiguous(x_own(got[i])));
                assert_alike(got[i], want[i], "a prepared run");
            }
        }
        THXProgram_free(program);
        THXScope_free(s);
    }
}

THX_TEST(a_result_on_a_gpu_has_its_channels_last_if_the_input_has)
{
    THXScope *s = THXScope_new();
    THXTensor *planar = x_random(THX_FLOAT, SHAPE(BATCH, SIDE, SIDE, CHANNELS), DENSE, -1, 1);
    THXTensor *last = thx_permute(s, planar, THX_DIMS(0, 3, 1, 2));
    THXTensor *filters = x_random(THX_FLOAT, SHAPE(CHANNELS, CHANNELS, 3, 3), DENSE, -1, 1);
    THXTensor *const inputs[] = {thx_clone(s, last), last}, *results[2][2];
    for (int i = 0; i < 2; i++) {
        results[i][0] = convolved(s, inputs[i], filters);
        results[i][1] = thx_avg_pool2d(s, inputs[i], THX_DIMS(2), NULL, 0, NULL, 0, false, true, 0);
    }
    SOUND(s);
    for (int k = 0; k < 2; k++) {
        ck_assert(THXTensor_isContiguous(results[0][k]));
        ck_assert(THXTensor_isContiguous(device == THX_CPU ? results[1][k]
                                                           : thx_permute(s, results[1][k], THX_DIMS(0, 2, 3, 1))));
        assert_alike(results[1][k], results[0][k], "channels last");
    }
    THXScope_free(s);
}

static THXTensor *gradient_of(const THXTensor *leaf)
{
    THXTensor *gradient = x_own(THXTensor_new());
    OK(THXTensor_grad(gradient, leaf));
    return gradient;
}

/* A residual block, forward and back. With `spoils`, a bias changes in between, so it cannot give the ReLU's mask. */
static THXProgram *training_step(THXScope *s, THXTensor *x, bool spoils)
{
    enum { NORMS = 3 };
    THXTensor *leaves[NORMS][3], *running[NORMS][2], *outputs[NORMS * 3];
    for (int i = 0; i < NORMS; i++) {
        for (int k = 0; k < 3; k++) {
            leaves[i][k] = x_random(THX_DOUBLE, k ? SHAPE(CHANNELS) : SHAPE(CHANNELS, CHANNELS, 3, 3), DENSE, -1, 1);
            OK(THXTensor_requireGrad(leaves[i][k], true));
        }
        for (int k = 0; k < 2; k++)
            running[i][k] = x_random(THX_DOUBLE, SHAPE(CHANNELS), DENSE, 1, 2);
    }
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXTensor *y = x, *shortcut = NULL;
    for (int i = 0; i < NORMS; i++) {
        y = thx_native_batch_norm(s, convolved(s, y, leaves[i][0]), leaves[i][1], leaves[i][2], running[i][0],
                                  running[i][1], true, 0.1, 1e-3)
                .result;
        y = i == NORMS - 1 ? thx_relu_(s, thx_add_(s, y, shortcut)) : thx_relu(s, y);
        shortcut = shortcut ? shortcut : y;
    }
    THXTensor *bias = thx_detach(s, leaves[1][2]);
    if (spoils)
        thx_neg_(s, bias);
    OK(THX_backward(thx_sum(s, thx_mul(s, y, x), NULL, 0, false, THX_AUTO), NULL));
    if (spoils)
        thx_neg_(s, bias);
    for (int i = 0; i < NORMS * 3; i++)
        outputs[i] = thx_flatten(s, gradient_of(leaves[i / 3][i % 3]), 0, -1);
    return ended(s, LIST(thx_cat(s, outputs, NORMS * 3, 0)));
}

THX_TEST(on_a_gpu_a_batch_norm_takes_in_its_addition_and_relu_both_ways)
{
    for (int spoils = 0; spoils <= 1; spoils++) {
        THXScope *s = THXScope_new();
        THXTensor *x = x_random(THX_DOUBLE, SHAPE(BATCH, CHANNELS, SIDE, SIDE), DENSE, -1, 1);
        THXProgram *program = training_step(s, x, spoils);
        const THXTensor *want = replayed(program, LIST(x));
        for (int run = 0; run < 2; run++)
            assert_alike(replayed(program, LIST(x)), want, "the gradients");
        ck_assert_int_eq(calls_in(program, LIST(x), "batch_norm_relu"), device == THX_CPU ? 0 : 3);
        ck_assert_int_eq(calls_in(program, LIST(x), "batch_norm_relu_backward"), device == THX_CPU ? 0 : 3);
        ck_assert(device == THX_CPU || calls_in(program, LIST(x), "add") == 0);
        THXProgram_free(program);
        THXScope_free(s);
    }
}
