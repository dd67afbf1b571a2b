/* Recording and replay. test/programs has the tests of .pt2 files, which need PyTorch to write them. */
#include <pthread.h>

#include "THX/support/programs.h"
#include "THX/support/samples.h"
#include "support/process.h"

/* Every op. */

static sample_inputs contiguous_inputs(const sample *call)
{
    sample_inputs inputs = inputs_of(call, THX_DOUBLE);
    for (int i = 0; i < inputs.count; i++)
        inputs.tensors[i] = EVAL(clone, inputs.tensors[i]);
    return inputs;
}

/* The line's results and, if it has one, the gradient of their sum. */
static sample_results differentiated(THXScope *s, const sample *call, const sample_inputs *inputs)
{
    OK(THXManualSeed(1));
    sample_inputs leaves = *inputs;
    THXTensor *wanted[MOST_SAMPLE_TENSORS];
    int count = 0;
    for (int i = 0; i < inputs->count; i++) {
        leaves.tensors[i] = thx_clone(s, inputs->tensors[i]);
        if (inputs->takes_gradient[i])
            OK(THXTensor_requireGrad(wanted[count++] = leaves.tensors[i], true));
    }
    const sample_results all = run_sample(s, call, &leaves);
    sample_results results = {0};
    for (int i = 0; i < all.count; i++)
        if (THXTensor_type(all.tensors[i]) != THX_AUTO)
            results.tensors[results.count++] = all.tensors[i];
    THXTensor *first = results.tensors[0];
    if (THXScope_status(s) != TH_OK || !THXTensor_requiresGrad(first) || THXTensor_isSparse(first))
        return results;
    THXTensor **gradients = results.tensors + results.count;
    for (int i = 0; i < count; i++)
        gradients[i] = thx_new(s);
    if (THXTape_gradients(gradients, first, thx_ones_like(s, first, THX_AUTO, device), wanted, count, THX_TAPE_SPEND) ==
        TH_OK)
        results.count += count;
    return results;
}

/* A graph's draws are a sequence apart from those of plain calls. */
static bool draws(const sample *call)
{
    static const char *const words[] = {"rand", "dropout", "uniform(", "normal(", "bernoulli", "multinomial"};
    bool found = false;
    for (int i = 0; i < TH_COUNT_OF(words); i++)
        found |= strstr(call->text, words[i]) != NULL;
    return found;
}

static void replay_sample(const sample *call)
{
    THXScope *s = THXScope_new();
    const sample_inputs first = contiguous_inputs(call);
    OK(THXProgram_beginRecording(NULL, first.tensors, first.count));
    const sample_results recorded = differentiated(s, call, &first);
    if (calls_op(call, "resize")) {
        ck_assert_ptr_nonnull(strstr(THXScope_error(s), "cannot be recorded"));
        OK(THXProgram_endRecording(NULL, NULL, NULL, 0));
        THXScope_free(s);
        return;
    }
    THXProgram *program = NULL;
    const THStatus status = THXProgram_endRecording(&program, NULL, recorded.tensors, recorded.count);
    ck_assert_msg(THXScope_status(s) == TH_OK, "%s: %s", call->text, THXScope_error(s));
    OK(status);
    THXScope_clear(s);
    THXProgram_useGraphs(program, !draws(call));

    for (int round = 0; round < 4; round++) { /* on a device, the later ones are graphs */
        const sample_inputs inputs = round < 3 ? contiguous_inputs(call) : first;
        THXTensor *got[MOST_SAMPLE_TENSORS] = {0};
        OK(THXManualSeed(1));
        if (THXProgram_run(program, got, recorded.count, NULL, inputs.tensors, inputs.count) != TH_OK) {
            ck_assert_msg(round < 3 && strstr(THLastError(), "were recorded for"), "%s: %s", call->text, THLastError());
            continue;
        }
        const sample_results want = differentiated(s, call, &inputs);
        SOUND(s);
        ck_assert_int_eq(want.count, recorded.count);
        for (int i = 0; i < want.count; i++)
            if (x_own(got[i]) && !strstr(call->text, "empty"))
                assert_alike(got[i], want.tensors[i], call->text);
        THXScope_clear(s);
    }
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(every_sample_and_its_gradient_replay_on_new_inputs)
{
    for (const sample *call = samples; call < samples + sample_count; call++)
        if (is_chosen(call))
            replay_sample(call);
}

/* Training. */

typedef struct {
    THXTensor *weights[3];
    THXOptimizer *optimizer;
} learner;

static void begin_learning(learner *l, THXTensor *const *weights)
{
    OK(THXOptimizer_newAdamW(&l->optimizer, 0.1, 0.9, 0.999, 1e-8, device));
    OK(THXOptimizer_setMaxNorm(l->optimizer, 0.5));
    OK(THXOptimizer_scaleLoss(l->optimizer, 4, 2));
    for (int i = 0; i < 3; i++)
        OK(THXOptimizer_add(l->optimizer, &"abc"[i], l -> weights[i] = EVAL(clone, weights[i]), 0.01 * i, 1));
}

static THXTensor *training_step(THXScope *s, const learner *l, THXTensor *x, THXTensor *classes, THXType autocast)
{
    OK(THXSetAutocast(autocast));
    THXTensor *hidden = thx_relu_(s, thx_linear(s, x, l->weights[0], l->weights[1]));
    thx_mul_scalar_(s, thx_select(s, hidden = thx_clone(s, hidden), 1, 0), 2);
    THXTensor *loss = thx_cross_entropy(s, thx_linear(s, hidden, l->weights[2], NULL), classes, 1, -100);
    OK(THXSetAutocast(THX_AUTO));
    SOUND(s);
    OK(THXOptimizer_backward(l->optimizer, loss));
    OK(THXOptimizer_step(l->optimizer));
    OK(THXOptimizer_clearGrads(l->optimizer));
    return loss;
}

static void train_both_ways(THXType autocast)
{
    THXScope *s = THXScope_new();
    THXTensor *const weights[] = {x_random(THX_FLOAT, SHAPE(5, 3), DENSE, -1, 1),
                                  x_random(THX_FLOAT, SHAPE(5), DENSE, 0, 1),
                                  x_random(THX_FLOAT, SHAPE(2, 5), DENSE, -1, 1)};
    learner plain, recorded;
    begin_learning(&plain, weights);
    begin_learning(&recorded, weights);
    THXProgram *program = NULL;
    for (int step = 0; step < 6; step++) {
        THXTensor *x = x_random(THX_FLOAT, SHAPE(4, 3), DENSE, -1, 1);
        THXTensor *classes = X_VECTOR(THX_LONG, 0, 1, step % 2, step > 2);
        OK(THXOptimizer_setRate(plain.optimizer, 0.1 / (1 + step)));
        OK(THXOptimizer_setRate(recorded.optimizer, 0.1 / (1 + step)));
        const THXTensor *wanted = training_step(s, &plain, x, classes, autocast);
        if (step == 0) {
            OK(THXProgram_beginRecording(NULL, LIST(x, classes)));
            THXTensor *loss = training_step(s, &recorded, x, classes, autocast);
            program = ended(s, &loss, 1);
            if (autocast) /* a fused product would not round the gradients as the plain step does */
                THXProgram_usePasses(program, THX_DEFAULT_PASSES & ~THX_PASS_FUSE);
        } else {
            assert_alike(replayed(program, LIST(x, classes)), wanted, "the loss");
        }
        for (int i = 0; i < 3; i++)
            assert_alike(recorded.weights[i], plain.weights[i], "a weight");
    }
    ck_assert_int_eq(THXProgram_launchCount(program), device == THX_CPU ? 0 : 4);
    THXProgram_free(program);
    THXOptimizer_free(plain.optimizer);
    THXOptimizer_free(recorded.optimizer);
    THXScope_free(s);
}

THX_TEST(a_replayed_training_step_trains_the_callers_weights)
{
    train_both_ways(THX_AUTO);
    train_both_ways(THX_BFLOAT16);
}

THX_TEST(a_replay_draws_anew_and_its_writes_are_seen_by_the_tape)
{
    THXScope *s = THXScope_new();
    THXTensor *noise = X_VECTOR(THX_DOUBLE, 0), *leaf = X_VECTOR(THX_DOUBLE, 1);
    OK(THXTensor_requireGrad(leaf, true));
    OK(THXProgram_beginRecording(NULL, NULL, 0));
    THXTensor *drawn = thx_uniform(s, noise, 0, 1);
    THXProgram *program = ended(s, &drawn, 1);
    for (int round = 0; round < 6; round++) {
        THXProgram_useGraphs(program, round < 4);
        const value before = x_values(noise)[0];
        const THXTensor *product = thx_mul(s, leaf, noise);
        ck_assert(x_values(replayed(program, NULL, 0))[0] != before);
        ck_assert_int_eq(THX_backward(product, NULL), TH_BAD_ARGUMENT);
    }
    ck_assert_int_eq(THXProgram_launchCount(program), device == THX_CPU ? 0 : 3);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(a_scalar_on_the_cpu_is_read_by_each_replay)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2), *factor = thx_zeros(s, NULL, 0, THX_FLOAT, THX_CPU);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXProgram *program = ended(s, LIST(thx_mul(s, x, factor)));
    for (int round = 1; round < 5; round++) {
        OK(THX_fill(factor, round));
        ASSERT_X_IS(replayed(program, LIST(x)), THX_FLOAT, SHAPE(2), round, 2 * round);
    }
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(an_input_may_be_another_or_a_weight_that_is_written)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 0), *y = X_VECTOR(THX_FLOAT, 0), *total = X_VECTOR(THX_FLOAT, 0);
    OK(THXProgram_beginRecording(NULL, LIST(x, y)));
    OK(THX_fill(x, 1));
    OK(THX_fill(total, 2));
    THXProgram *program = ended(s, LIST(thx_clone(s, y)));
    for (int round = 0; round < 4; round++) {
        OK(THX_zero(y));
        ASSERT_X_IS(replayed(program, LIST(x, y)), THX_FLOAT, SHAPE(1), 0);
        ASSERT_X_IS(replayed(program, LIST(y, y)), THX_FLOAT, SHAPE(1), 1);
        OK(THX_zero(total));
        ASSERT_X_IS(replayed(program, LIST(x, total)), THX_FLOAT, SHAPE(1), 2);
    }
    ck_assert_int_eq(THXProgram_launchCount(program), device == THX_CPU ? 0 : 3);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(a_weight_may_be_given_other_memory_or_another_shape)
{
    THXScope *s = THXScope_new();
    THXTensor *first = X_VECTOR(THX_FLOAT, 1, 2);
    OK(THXProgram_beginRecording(NULL, NULL, 0));
    THXProgram *program = ended(s, LIST(thx_neg(s, first)));
    THXTensor *weight = THXProgram_weight(program, 0);
    for (int round = 0; round < 3; round++)
        ASSERT_X_IS(replayed(program, NULL, 0), THX_FLOAT, SHAPE(2), -1, -2);
    THXTensor_clear(weight);
    OK(THX_clone(weight, X_VECTOR(THX_FLOAT, 3, 4)));
    for (int round = 0; round < 3; round++)
        ASSERT_X_IS(replayed(program, NULL, 0), THX_FLOAT, SHAPE(2), -3, -4);
    OK(THX_resize(weight, THX_DIMS(1)));
    for (int round = 0; round < 3; round++)
        ASSERT_REFUSED(THXProgram_run(program, (THXTensor *[1]){0}, 1, NULL, NULL, 0), "recorded for [2]");
    ck_assert_int_eq(THXProgram_launchCount(program), device == THX_CPU ? 0 : 4);
    THXProgram_free(program);
    THXScope_free(s);
}

/* What a recording follows. */

THX_TEST(a_replay_moves_running_statistics_of_any_layout)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_OF(THX_DOUBLE, SHAPE(2, 2), 1, 2, 3, 6), *mean = thx_zeros(s, THX_DIMS(2), THX_DOUBLE, device);
    OK(THXProgram_beginRecording(NULL, LIST(mean)));
    THXProgram *program = ended(s, LIST(thx_batch_norm(s, x, NULL, NULL, mean, NULL, true, 0.5, 0).result));
    mean = thx_select(s, thx_zeros(s, THX_DIMS(2, 2), THX_DOUBLE, device), 1, 0);
    replayed(program, LIST(mean));
    ASSERT_X_IS(mean, THX_DOUBLE, SHAPE(2), 1, 2);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(results_that_are_reused_resized_or_viewed_are_followed)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2), *total = X_VECTOR(THX_DOUBLE, 0, 0), *scratch = X_VECTOR(THX_DOUBLE, 0);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    OK(THX_mul_scalar(scratch, x, 3)); /* grows, and stays Double */
    OK(THX_add(total, total, scratch));
    OK(THX_ones(scratch, THX_DIMS(2), THX_AUTO, THX_DEFAULT_DEVICE));
    thx_add_(s, thx_narrow(s, scratch, 0, 1, 1), thx_tensor(s, (float[]){10}, THX_FLOAT, THX_DIMS(1), device));
    thx_neg_(s, x);
    THXProgram *program = ended(s, LIST(thx_add(s, scratch, total), x, total));
    THXScope_free(s);

    for (int round = 1; round <= 3; round++) {
        THXTensor *strided = x_tensor(THX_FLOAT, SHAPE(2), STRIDED, VALUES(1, 1)),
                  *outputs[3] = {NULL, x_fresh(), scratch};
        OK(THXProgram_run(program, outputs, 3, NULL, LIST(strided)));
        ASSERT_X_IS(x_own(outputs[0]), THX_DOUBLE, SHAPE(2), 4 + 3 * round, 17 + 3 * round);
        ASSERT_X_IS(strided, THX_FLOAT, SHAPE(2), -1, -1);
        OK(THX_zero(outputs[1]));
        ASSERT_X_IS(strided, THX_FLOAT, SHAPE(2), -1, -1);
        ASSERT_X_IS(total, THX_DOUBLE, SHAPE(2), 3 + 3 * round, 6 + 3 * round);
        assert_alike(scratch, total, "a given output");
    }
    THXProgram_free(program);
}

THX_TEST(an_input_may_be_a_slice_of_a_tensor_that_is_also_used)
{
    THXScope *s = THXScope_new();
    THXTensor *data = EVAL(clone, X_VECTOR(THX_FLOAT, 1, 2, 3, 4, 5, 6)), *x = VIEW(narrow, data, 0, 2, 2);
    const THXTensor *last = VIEW(narrow, data, 0, 3, 1), *after = VIEW(narrow, data, 0, 4, 2);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    ASSERT_REFUSED(THX_neg(x_fresh(), data), "cannot repeat");
    const THXTensor *first = thx_as_strided(s, x, THX_DIMS(1), THX_DIMS(1), 2);
    THXProgram *program = ended(s, LIST(thx_add(s, thx_mul(s, after, last), first)));
    for (int round = 0; round < 3; round++)
        ASSERT_X_IS(replayed(program, LIST(VIEW(narrow, data, 0, 0, 2))), THX_FLOAT, SHAPE(2), 11, 13);
    THXProgram_free(program);
    THXScope_free(s);
}

THX_TEST(a_program_may_be_run_in_a_recording_and_prints)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, -2);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXProgram *inner = ended(s, LIST(thx_mul(s, x, X_VECTOR(THX_FLOAT, 2, 3)))), *outer = NULL;
    OK(THXProgram_beginRecording((const char *[]){"x"}, LIST(x)));
    THXTensor *y = replayed(inner, LIST(thx_relu_(s, replayed(inner, LIST(replayed(inner, LIST(x)))))));
    OK(THXProgram_endRecording(&outer, (const char *[]){"y"}, LIST(y)));
    THXProgram_free(inner);
    ASSERT_X_IS(replayed(outer, LIST(X_VECTOR(THX_FLOAT, -1, 1))), THX_FLOAT, SHAPE(2), 0, 27);

    char *text = NULL;
    OK(THXProgram_format(&text, outer, true));
    ck_assert_str_eq(text,
                     "input %1 x: Float [2]\noutput %5 y: Float of rank 1\nconstant %2 0: Float [2]\n"
                     "    0  %3 = mul(%1, %2)\n    1  %4 = mul(%3, %2)\n    2  relu_(%4)\n    3  %5 = mul(%4, %2)\n");
    THFree(text);
    OK(THXProgram_profile(&text, outer, NULL, LIST(x)));
    ck_assert_ptr_nonnull(strstr(text, device == THX_CPU ? "\nmul " : "\nchain "));
    THFree(text);
    THXProgram_free(outer);
    THXScope_free(s);
}

/* Refusals. */

THX_TEST(reading_a_value_back_is_refused_by_name)
{
    THXTensor *x = X_VECTOR(THX_LONG, 1);
    double number = 0;
    int64_t integer = 0;
    char *text = NULL;
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    ASSERT_REFUSED(THXTensor_item(&number, x), "THXTensor_item: a value cannot be read back");
    ASSERT_REFUSED(THXTensor_integerItem(&integer, x), "THXTensor_integerItem: a value");
    ASSERT_REFUSED(THXTensor_toHost(&number, 1, THX_DOUBLE, x), "THXTensor_toHost: a value");
    ASSERT_REFUSED(THXTensor_format(&text, x), "THXTensor_format: a value");
    ASSERT_REFUSED(THXSafetensors_save("/no/such/file", (const char *[]){"x"}, LIST(x), NULL), "_save: a value");
    ASSERT_REFUSED(THXProgram_beginRecording(NULL, NULL, 0), "recording already");
    OK(THXProgram_endRecording(NULL, NULL, NULL, 0));
    ASSERT_REFUSED(THXProgram_endRecording(NULL, NULL, NULL, 0), "not recording");
    OK(THXTensor_item(&number, x));
}

static THXTensor *thinned(THXScope *s, THXTensor *const *inputs, void *context TH_UNUSED)
{
    return thx_dropout(s, inputs[0], 0.5, true);
}

THX_TEST(what_a_replay_would_leave_out_is_refused_by_name)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1), *saved = x_fresh();
    OK(THXGetGeneratorState(saved, device));
    OK(THXTensor_requireGrad(x, true));
    OK(THXProgram_beginRecording(NULL, NULL, 0));
    ASSERT_REFUSED(THXGroup_send(x, 1), "THXGroup_send: a tensor cannot be sent while a program is being recorded");
    ASSERT_REFUSED(THXGroup_receive(x, 1), "THXGroup_receive: a tensor cannot be received while");
    ASSERT_REFUSED(THXGroup_barrier(), "THXGroup_barrier: the ranks cannot meet");
    ASSERT_REFUSED(THXSetGeneratorState(saved, device), "THXSetGeneratorState: the state of a generator cannot");
    thx_recomputed(s, thinned, &x, 1, NULL);
    ASSERT_REFUSED(THXScope_status(s), "thx_recomputed: the function cannot draw random numbers");
    OK(THXProgram_endRecording(NULL, NULL, NULL, 0));
    OK(THXSetGeneratorState(saved, device));
    THXScope_free(s);
}

THX_TEST(inputs_are_checked)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_OF(THX_FLOAT, SHAPE(2, 2), 1, 0, 0, 1), *y = NULL;
    ASSERT_REFUSED(THXProgram_beginRecording(NULL, LIST(VIEW(t, x))), "'0' must be contiguous");
    ASSERT_REFUSED(THXProgram_beginRecording(NULL, LIST(x, VIEW(select, x, 0, 1))), "'1' shares memory with '0'");
    OK(THXProgram_beginRecording((const char *[]){"x"}, LIST(x)));
    THXProgram *program = ended(s, LIST(thx_nonzero(s, x)));
    ASSERT_REFUSED(THXProgram_run(program, &y, 1, NULL, LIST(X_VECTOR(THX_FLOAT, 1))),
                   "'x' must be Float [2 x 2], not");
    ASSERT_REFUSED(THXProgram_run(program, &y, 1, NULL, LIST(x, x)), "takes 1 inputs, not 2");
    ASSERT_REFUSED(THXProgram_run(program, &y, 1, (const char *[]){"x", "x"}, LIST(x, x)), "given twice");
    ASSERT_REFUSED(THXProgram_run(program, (THXTensor *[2]){0}, 2, NULL, LIST(x)), "has 1 outputs");
    for (int round = 0; round < 3; round++) {
        ASSERT_REFUSED(THXProgram_run(program, &y, 1, NULL, LIST(EVAL(exp, x))),
                       "recorded for [2 x 2] (in call 0, nonzero)");
        ASSERT_X_IS(replayed(program, LIST(EVAL(rsub_integer, x, 1, 1))), THX_LONG, SHAPE(2, 2), 0, 1, 1, 0);
    }
    ck_assert_ptr_null(y);
    THXProgram_free(program);
    THXScope_free(s);
}

/* Threads. */

typedef struct {
    THXProgram *program;
    int device, wrong;
    float number;
} job;

static void *replay_often(void *context)
{
    job *j = context;
    struct THCStream *stream = NULL;
    if (j->device != THX_CPU)
        j->wrong += THXStream_new(&stream, j->device) != TH_OK || THXSetStream(j->device, stream) != TH_OK;
    THXScope *s = THXScope_new();
    for (int round = 0; round < 50; round++, THXScope_clear(s)) {
        THXTensor *x = thx_full(s, THX_DIMS(64), j->number + round, THX_FLOAT, j->device), *y = thx_new(s);
        THXScope_check(s, THXProgram_run(j->program, &y, 1, NULL, &x, 1));
        j->wrong += thx_item(s, y) != 128 * (j->number + (float)round);
    }
    THXScope_free(s);
    if (stream)
        j->wrong += THXSetStream(j->device, NULL) != TH_OK;
    THXStream_free(stream);
    return NULL;
}

THX_TEST(threads_share_a_program_and_a_recording_is_one_threads)
{
    THXScope *s = THXScope_new();
    THXTensor *x = x_random(THX_FLOAT, SHAPE(64), DENSE, 0, 1);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXProgram *program = ended(s, LIST(thx_sum(s, thx_add(s, x, x), NULL, 0, false, THX_AUTO)));
    OK(THXSynchronize(device));
    OK(THXProgram_beginRecording(NULL, NULL, 0));
    pthread_t threads[4];
    job jobs[4];
    for (int i = 0; i < 4; i++) {
        jobs[i] = (job){program, device, 0, 100.0F * (float)i};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, replay_often, &jobs[i]), 0);
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        ck_assert_int_eq(jobs[i].wrong, 0);
    }
    OK(THXProgram_endRecording(NULL, NULL, NULL, 0));
    THXProgram_free(program);
    THXScope_free(s);
}

/* Starts afresh, so that its three runs draft, prepare and use a plan. */
static bool runs_from_the_start(void *program)
{
    THXScope *s = THXScope_new();
    THXTensor *x = thx_ones(s, THX_DIMS(2), THX_FLOAT, THX_CPU), *y = thx_new(s);
    bool is_right = true;
    THXProgram_usePasses(program, THX_DEFAULT_PASSES);
    for (int round = 0; round < 3; round++)
        is_right &= THXProgram_run(program, &y, 1, NULL, &x, 1) == TH_OK && thx_item(s, y) == 1;
    THXScope_free(s);
    return is_right;
}

static bool should_stop;

static void *keep_preparing(void *context)
{
    job *j = context;
    while (!__atomic_load_n(&should_stop, __ATOMIC_RELAXED))
        j->wrong += !runs_from_the_start(j->program);
    return NULL;
}

static void while_a_thread_prepares(bool forks)
{
    THXScope *s = THXScope_new();
    THXTensor *x = thx_ones(s, THX_DIMS(2), THX_FLOAT, THX_CPU);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXTensor *product = thx_mul(s, x, thx_arange(s, 0, 2, 1, THX_FLOAT, THX_CPU));
    job other = {.program = ended(s, LIST(thx_sum(s, product, NULL, 0, false, THX_AUTO)))};
    pthread_t thread;
    should_stop = false;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_preparing, &other), 0);
    bool is_right = true;
    for (int i = 0; i < (forks ? 32 : 500) && is_right; i++)
        is_right = forks ? in_child(runs_from_the_start, other.program) == 0 : runs_from_the_start(other.program);
    __atomic_store_n(&should_stop, true, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
    ck_assert(is_right && other.wrong == 0);
    THXProgram_free(other.program);
    THXScope_free(s);
}

TEST(threads_prepare_and_drop_the_same_plans)
{
    while_a_thread_prepares(false);
}

TEST(a_child_can_run_a_program_that_its_parent_was_preparing)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    SKIP("a sanitizer's own locks do not survive a fork");
#endif
    while_a_thread_prepares(true);
}
