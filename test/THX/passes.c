/* The passes over programs, against the plain run. patterns.c has the rows of the table of patterns. */
#include "THX/support/programs.h"

/* Random programs on square matrices, which are large enough for their memory to be used again. */

enum { SIDE = 48, STEPS = 28, GIVEN = 4, OUTPUTS = 3, KINDS = 36, READING_KINDS = 27 };

typedef struct {
    int kind, a, b;
} move;

typedef struct {
    THXTensor *values[GIVEN + STEPS];
    bool is_expanded[GIVEN + STEPS];
    THXTensor *place;
    int count;
    bool draws;
} table;

static THXTensor *read_only(THXScope *s, table *t, move m)
{
    THXTensor *a = t->values[m.a], *b = t->values[m.b];
    switch (m.kind) {
    case 0:
        return thx_sin(s, a);
    case 1:
        return thx_add(s, a, b);
    case 2:
        return thx_mul(s, a, b);
    case 3:
        return thx_sigmoid(s, a);
    case 4:
        return thx_silu(s, a);
    case 5:
        return thx_mul_scalar(s, a, 1 - m.b % 2 * 0.5);
    case 6:
        return thx_mm(s, thx_div_scalar(s, a, SIDE), thx_tanh(s, b));
    case 7:
        return thx_add(s, a, thx_select(s, b, m.a % 2, 1));
    case 8:
    case 9:
        return thx_clone(s, a);
    case 10:
        return thx_contiguous(s, a);
    case 11:
        return thx_t(s, a);
    case 12:
        return thx_view(s, thx_flatten(s, a, 0, 1), THX_DIMS(SIDE, SIDE));
    case 13:
        return thx_as_strided(s, thx_contiguous(s, a), THX_DIMS(SIDE, SIDE), THX_DIMS(1, SIDE), -1);
    case 14:
        return thx_expand(s, thx_narrow(s, a, m.b % 2, m.b, 1), THX_DIMS(SIDE, SIDE));
    case 15:
        return thx_full(s, THX_DIMS(SIDE, SIDE), m.b % 2, THX_DOUBLE, device);
    case 16:
        return thx_tril(s, thx_ones_like(s, a, THX_AUTO, device), 0);
    case 17:
        return thx_cat(s, LIST(thx_narrow(s, a, 0, 1, SIDE - 1), thx_narrow(s, b, 0, 0, 1)), 0);
    case 18:
        return thx_mul(s, a, thx_sigmoid(s, a));
    case 19: /* a view whose place depends on data */
        return thx_expand(s, thx_narrow_tensor(s, a, 0, t->place, 1), THX_DIMS(SIDE, SIDE));
    case 20:
        t->draws = true;
        return m.b % 2 ? thx_rand_like(s, a, THX_AUTO, device) : thx_dropout(s, a, 0.5, true);
    case 21:
        return thx_where(s, thx_gt_scalar(s, thx_select(s, b, m.a % 2, 2), 0.37), a, b);
    case 22: /* through other types, in which it is exact */
        return thx_add(s, a, thx_to(s, thx_to(s, thx_lt_scalar(s, b, 0.61), THX_HALF, device), THX_INT, device));
    case 23:
        return thx_mish(s, a);
    case 24:
        return thx_mul(s, a, thx_cos(s, thx_narrow(s, b, m.b % 2, m.a, 1)));
    case 25: {
        THXTensor *flat = thx_neg(s, thx_reshape(s, thx_add(s, a, thx_select(s, b, 0, 3)), THX_DIMS(-1, 4, 6)));
        return thx_reshape(s, thx_abs(s, thx_transpose(s, flat, m.b % 2, 2)), THX_DIMS(SIDE, SIDE));
    }
    case 26:
        return thx_masked_fill(s, thx_neg(s, a), thx_isnan(s, b), 2);
    default:
        return NULL;
    }
}

static void write_into(THXScope *s, THXTensor *a, THXTensor *b, int way)
{
    switch (way % 8) {
    case 0:
        thx_add_(s, a, b);
        break;
    case 1:
        thx_cos_(s, a);
        break;
    case 2:
        thx_copy(s, a, b);
        break;
    case 3:
        thx_fill(s, thx_select(s, a, 1, 2), 0.25);
        break;
    case 4:
        THXScope_check(s, THX_tanh(a, b));
        break;
    case 5:
        thx_addcmul_(s, thx_mul_scalar_(s, a, 0.5), b, b, 0.25);
        break;
    case 6:
        thx_hardsigmoid_(s, thx_t(s, a));
        break;
    default:
        thx_sub_(s, thx_narrow(s, a, 0, 1, 2), thx_narrow(s, b, 0, 0, 2));
    }
}

/* Mostly a recent one, so that there are chains. */
static int some_value(const table *t)
{
    return (int)random_int(random_int(0, 2) ? THMax(t->count - 3, 0) : 0, t->count - 1);
}

/* The first two that are given are inputs, and the others weights. */
static THXProgram *random_program(THXScope *s, table *t, THXTensor *const *given)
{
    const int kinds = random_int(0, 3) ? KINDS : READING_KINDS;
    move moves[STEPS];
    memcpy(t->values, given, (t->count = GIVEN) * sizeof(void *));
    OK(THXProgram_beginRecording(NULL, given, 2));
    t->place = thx_argmax(s, thx_select(s, given[0], 0, 0), 0, false);
    for (int i = 0; i < STEPS; i++) {
        const move m = moves[i] = i > 0 && random_int(0, 4) == 0
                                      ? moves[random_int(THMax(i - 4, 0), i - 1)]
                                      : (move){(int)random_int(0, kinds - 1), some_value(t), some_value(t)};
        THXTensor *made = read_only(s, t, m);
        SOUND(s);
        if (made) {
            t->is_expanded[t->count] = THXTensor_strides(made)[0] == 0 || THXTensor_strides(made)[1] == 0;
            t->values[t->count++] = made;
        } else if (!t->is_expanded[m.a]) {
            write_into(s, t->values[m.a], t->values[m.b], m.kind + m.b);
        }
    }
    return ended(s, LIST(t->values[t->count - 1], t->values[some_value(t)], t->values[some_value(t)]));
}

/* The outputs, and then what has become of the tensors that it was given. */
static THXTensor *outcome(THXScope *s, THXProgram *program, THXTensor *const *given, THXTensor *start, int second)
{
    THXTensor *all[OUTPUTS + GIVEN];
    for (int i = 0; i < OUTPUTS + GIVEN; i++)
        all[i] = i < OUTPUTS ? thx_new(s) : thx_copy(s, given[i - OUTPUTS], thx_select(s, start, 0, i - OUTPUTS));
    OK(THXManualSeed(1));
    OK(THXProgram_run(program, all, OUTPUTS, NULL, LIST(given[0], given[second])));
    THXTensor *joined = thx_stack(s, all, OUTPUTS + GIVEN, 0);
    for (int i = 0; i < OUTPUTS; i++) /* which must reach nothing that a later run reads */
        thx_fill(s, all[i], NAN);
    return joined;
}

static void compare_passes(int number)
{
    static const int sets[] = {THX_PASS_SIMPLIFY,
                               THX_PASS_FOLD,
                               THX_PASS_FUSE,
                               THX_PASS_GENERATE,
                               THX_PASS_REUSE,
                               THX_DEFAULT_PASSES,
                               THX_DEFAULT_PASSES | THX_PASS_FREEZE};
    enum { ROUNDS = 3 };
    THXScope *s = THXScope_new();
    THXTensor *given[GIVEN], *starts[ROUNDS], *wanted[ROUNDS];
    OK(THXManualSeed(random_int(0, 1 << 30)));
    for (int i = 0; i < GIVEN; i++)
        given[i] = thx_zeros(s, THX_DIMS(SIDE, SIDE), THX_DOUBLE, device);
    for (int round = 0; round < ROUNDS; round++)
        starts[round] = thx_rand(s, THX_DIMS(GIVEN, SIDE, SIDE), THX_DOUBLE, device);
    table t = {0};
    THXProgram *program = random_program(s, &t, given);
    THXProgram_useGraphs(program, !t.draws);
    const int seconds[ROUNDS] = {1, 1, (int)random_int(0, 2)}; /* an input may be the other, or a weight */
    THXProgram_usePasses(program, 0);
    for (int round = 0; round < ROUNDS; round++)
        wanted[round] = outcome(s, program, given, starts[round], seconds[round]);
    for (int i = 0; i < TH_COUNT_OF(sets); i++) {
        const int64_t mark = THXScope_mark(s);
        THXProgram_usePasses(program, sets[i]);
        for (int round = 0; round < ROUNDS; round++) {
            const int which = sets[i] & THX_PASS_FREEZE ? ROUNDS - 1 : round;
            const THXTensor *got = outcome(s, program, given, starts[which], seconds[which]);
            const THXTensor *agree = thx_isclose(s, got, wanted[which], 1e-7, 1e-7, true);
            ck_assert_msg(thx_item(s, thx_all(s, agree, NULL, 0, false)) == 1, "program %d, passes %d, run %d: %s",
                          number, sets[i], round, THXScope_error(s));
        }
        THXScope_rewind(s, mark, NULL);
    }
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(random_programs_give_the_same_with_each_pass)
{
    const int count = getenv("PROGRAMS") ? (int)strtol(getenv("PROGRAMS"), NULL, 10) : device == THX_CPU ? 60 : 20;
    for (int number = 0; number < count; number++)
        compare_passes(number);
}

/* Each pass. launches.c has more on THX_PASS_GENERATE. */

/* Whose calls can be counted alike on each device. */
static THXProgram *without_chains(THXProgram *program)
{
    THXProgram_usePasses(program, THX_DEFAULT_PASSES & ~THX_PASS_GENERATE);
    return program;
}

THX_TEST(dead_and_repeated_calls_and_needless_copies_are_dropped)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    thx_exp(s, x);
    THXTensor *first = thx_neg(s, x), *again = thx_neg(s, thx_view(s, x, THX_DIMS(2)));
    THXTensor *copy = thx_clone(s, thx_add(s, first, again));
    THXProgram *program = without_chains(ended(s, LIST(thx_add_(s, copy, thx_clone(s, x)))));
    ck_assert_int_eq(calls_in(program, LIST(x), "all"), 3);
    ASSERT_X_IS(replayed(program, LIST(X_VECTOR(THX_FLOAT, 3, 4))), THX_FLOAT, SHAPE(2), -3, -4);
    THXProgram_usePasses(program, 0);
    ck_assert_int_eq(calls_in(program, LIST(x), "all"), 8);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(a_value_that_is_computed_again_to_save_memory_stays_so)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXTensor *later = thx_sin(s, thx_exp(s, x));
    THXProgram *program = without_chains(ended(s, LIST(thx_add(s, later, thx_exp(s, x)))));
    ck_assert_int_eq(calls_in(program, LIST(x), "exp"), 2);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(constants_are_folded_with_the_writes_that_make_them)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2, 3);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXTensor *ramp = thx_arange(s, 0, 3, 1, THX_FLOAT, device), *sum = thx_zeros_like(s, x, THX_AUTO, device);
    thx_fill(s, thx_select(s, ramp, 0, 0), 5);
    THXProgram *program = without_chains(ended(s, LIST(thx_add_(s, sum, thx_mul(s, x, ramp)))));
    ck_assert_int_eq(calls_in(program, LIST(x), "all"), 3);
    for (int round = 0; round < 3; round++)
        ASSERT_X_IS(replayed(program, LIST(x)), THX_FLOAT, SHAPE(3), 5, 2, 6);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(a_constant_past_the_limit_is_not_kept)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_LONG, 0);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXTensor *large = thx_empty(s, THX_DIMS((device == THX_CPU ? 65 : 257) << 20), THX_BYTE, device);
    thx_fill(s, thx_select(s, large, 0, 0), 1);
    THXProgram *program = without_chains(ended(s, LIST(thx_index_select(s, large, 0, x))));
    ck_assert_int_eq(calls_in(program, LIST(x), "fill"), 1);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(weights_are_folded_only_while_they_are_frozen)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1), *weight = X_VECTOR(THX_FLOAT, 2);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXProgram *program = without_chains(ended(s, LIST(thx_mul(s, x, thx_neg(s, weight)))));
    ck_assert_int_eq(calls_in(program, LIST(x), "neg"), 1);
    for (int round = 0; round < 3; round++) {
        OK(THX_fill(weight, round));
        THXProgram_usePasses(program, THX_USUAL_PASSES | THX_PASS_FREEZE);
        for (int run = 0; run < 3; run++)
            ASSERT_X_IS(replayed(program, LIST(x)), THX_FLOAT, SHAPE(1), -(value)round);
        ck_assert_int_eq(calls_in(program, LIST(x), "neg"), 0);
    }
    OK(THXTensor_requireGrad(THXProgram_weight(program, 0), true));
    ck_assert_int_eq(calls_in(program, LIST(x), "neg"), 1);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(a_graph_keeps_its_constants_when_its_plan_gives_way)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2), *weight = thx_zeros(s, THX_DIMS(12), THX_FLOAT, device);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXTensor *product = thx_mul(s, x, thx_arange(s, 3, 5, 1, THX_FLOAT, device));
    THXProgram *program =
        without_chains(ended(s, LIST(thx_add(s, product, thx_sum(s, weight, NULL, 0, false, THX_AUTO)))));
    for (int round = 0; round < 3; round++)
        replayed(program, LIST(x));
    OK(THXTensor_setFixed(THXProgram_weight(program, 0), false));
    for (int size = 1; size <= 12; size++) { /* a profile makes a plan, but no graph */
        OK(THX_resize(THXProgram_weight(program, 0), THX_DIMS(size)));
        ck_assert_int_eq(calls_in(program, LIST(x), "arange"), 0);
    }
    ASSERT_X_IS(replayed(program, LIST(x)), THX_FLOAT, SHAPE(2), 3, 8);
    ck_assert_int_eq(THXProgram_launchCount(program), device == THX_CPU ? 0 : 3);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(a_call_that_is_dropped_fails_only_in_the_first_run)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2), *good = X_VECTOR(THX_LONG, 1), *bad = X_VECTOR(THX_LONG, 2);
    THXTensor *y = x_fresh();
    OK(THXProgram_beginRecording(NULL, LIST(good, bad)));
    thx_index_select(s, x, 0, good);
    THXProgram *program = without_chains(ended(s, LIST(thx_index_select(s, x, 0, thx_sub_integer(s, bad, 1)))));
    ASSERT_REFUSED(THXProgram_run(program, &y, 1, NULL, LIST(bad, bad)), "ind");
    replayed(program, LIST(good, bad));
    ASSERT_X_IS(replayed(program, LIST(bad, bad)), THX_FLOAT, SHAPE(1), 2);
    ASSERT_REFUSED(THXProgram_run(program, &y, 1, NULL, LIST(good, X_VECTOR(THX_LONG, 3))),
                   device == THX_CPU ? "(in call 2, index_select)" : "ind");
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(prepared_calls_that_cannot_be_captured_give_way_to_the_plain_ones)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 0, 2);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    thx_exp(s, x);
    THXProgram *program = without_chains(ended(s, LIST(thx_nonzero(s, x))));
    ck_assert_int_eq(calls_in(program, LIST(x), "exp"), 0);
    for (int round = 0; round < 3; round++)
        ASSERT_X_IS(replayed(program, LIST(X_VECTOR(THX_FLOAT, round % 2, !(round % 2)))), THX_LONG, SHAPE(1, 1),
                    !(round % 2));
    ck_assert_int_eq(calls_in(program, LIST(x), "exp"), device != THX_CPU);
    THXProgram_free(program);
    THXScope_free(s);
}
