/* Every op captured into a graph, by the samples of test/samples. Each test prints all those that fail. */
#include <regex.h>

#include "THX/support/samples.h"

#if IN_THC

enum { GROUP = 48, LAUNCHES = 3, MOST_DRAWS = 64, SMALL_GUARDS = 8 * GROUP, LARGE_GUARDS = 6 };

/* The only ops that may be refused, as the size or the success of a call can depend on its data. */
#define MAY_WAIT                                                                                                   \
    "^(nonzero|masked_(scatter|select)|index|index_put|bincount|narrow_tensor|repeat_interleave_(indices|tensor)|" \
    "unique.*|sparse_coo_tensor|to_sparse|inverse|matrix_(exp|power|rank.*)|cholesky_.*|"                          \
    "linalg_(cholesky|eig.*|svd.*|pinv.*|lstsq.*|solve.*|lu_factor|lu_solve))$"
/* And those whose gradients solve a system. */
#define GRADIENT_MAY_WAIT "^linalg_(qr|lu_factor_ex)$"

typedef struct {
    const sample *call;
    sample_inputs inputs;
    bool backward;
    sample_results plain, launched;
    bool is_random;
    struct THCGraph *graph; /* NULL once it has failed, or if there is nothing to launch */
} trial;

static int faults, captured, refused, random_ones;

static void report(trial *t, const char *fault)
{
    printf("%s: %s\n    %s%s\n", t->call->place, t->call->text, t->backward ? "with its gradients, " : "", fault);
    THXGraph_free(t->graph);
    t->graph = NULL;
    faults++;
}

static bool calls_one_of(const sample *call, const char *names)
{
    regex_t pattern;
    bool calls = false;
    ck_assert(regcomp(&pattern, names, REG_EXTENDED | REG_NOSUB) == 0);
    for (const op_row *row = op_rows; row < op_rows + op_row_count; row++)
        calls |= calls_op(call, row->name) && regexec(&pattern, row->name, 0, NULL, 0) == 0;
    regfree(&pattern);
    return calls;
}

static bool may_wait(const trial *t)
{
    return calls_one_of(t->call, MAY_WAIT) || (t->backward && calls_one_of(t->call, GRADIENT_MAY_WAIT));
}

/* Doubles that share memory with nothing else, and belong to `keeper`. */
static THXTensor *private_copy(THXScope *keeper, THXScope *s, const THXTensor *tensor)
{
    const THXType type = THXTensor_type(tensor);
    if (THXTensor_isSparse(tensor))
        tensor = thx_values(s, tensor);
    else if (type == THX_QUINT8 || type == THX_QINT8 || type == THX_QINT32)
        tensor = thx_int_repr(s, tensor);
    THXTensor *values = thx_detach(s, thx_to(s, tensor, THX_DOUBLE, device));
    THXScope_check(s, values ? THXTensor_setNames(values, NULL, 0) : TH_OK);
    return THXScope_status(s) == TH_OK ? thx_clone(keeper, values) : NULL;
}

static void add_gradients(THXScope *s, const sample_inputs *inputs, sample_results *results)
{
    THXTensor *sum = NULL, *leaves[MOST_SAMPLE_TENSORS];
    for (int i = 0; i < results->count; i++) {
        THXTensor *result = results->tensors[i];
        if (THXTensor_requiresGrad(result) && !THXTensor_isSparse(result)) {
            THXTensor *squares = thx_sum(s, thx_mul(s, result, result), NULL, 0, false, THX_AUTO);
            sum = sum ? thx_add(s, sum, squares) : squares;
        }
    }
    results->count = 0;
    for (int i = 0; sum && i < inputs->count; i++) {
        if (inputs->takes_gradient[i]) {
            leaves[results->count] = inputs->tensors[i];
            results->tensors[results->count++] = thx_zeros_like(s, inputs->tensors[i], THX_AUTO, THX_DEFAULT_DEVICE);
        }
    }
    if (sum && THXScope_status(s) == TH_OK)
        THXScope_check(s, THXTape_gradients(results->tensors, sum, NULL, leaves, results->count, THX_TAPE_SPEND));
}

/* The sample's results or gradients. Everything else that it makes is freed; `error` gets any. */
static sample_results evaluate(THXScope *keeper, const trial *t, sample_inputs inputs, char error[static 256])
{
    THXScope *s = THXScope_new();
    for (int i = 0; t->backward && i < inputs.count; i++) {
        inputs.tensors[i] = thx_detach(s, inputs.tensors[i]);
        if (inputs.takes_gradient[i])
            THXScope_check(s, THXTensor_requireGrad(inputs.tensors[i], true));
    }
    sample_results results = run_sample(s, t->call, &inputs), copies = {0};
    if (t->backward)
        add_gradients(s, &inputs, &results);
    for (int i = 0; i < results.count && THXScope_status(s) == TH_OK; i++)
        if (results.tensors[i])
            copies.tensors[copies.count++] = private_copy(keeper, s, results.tensors[i]);
    snprintf(error, 256, "%s", THXScope_error(s));
    THXScope_free(s);
    return copies;
}

/* Sums by atomics may round differently. */
static bool are_alike(const sample_results *a, const sample_results *b)
{
    bool alike = a->count == b->count;
    for (int i = 0; alike && i < a->count; i++) {
        const int64_t count = THXTensor_numel(a->tensors[i]);
        double *x = malloc((2 * count + 1) * sizeof *x), *y = x + count;
        alike = count == THXTensor_numel(b->tensors[i]) &&
                THXTensor_toHost(x, count, THX_DOUBLE, a->tensors[i]) == TH_OK &&
                THXTensor_toHost(y, count, THX_DOUBLE, b->tensors[i]) == TH_OK;
        for (int64_t k = 0; alike && k < count; k++)
            alike = x[k] == y[k] || (isnan(x[k]) && isnan(y[k])) ||
                    fabs(x[k] - y[k]) <= 1e-5 * (1 + fmin(fabs(x[k]), fabs(y[k])));
        free(x);
    }
    return alike;
}

static uint64_t draws_so_far(void)
{
    uint64_t calls = 0;
    THByteTensor *saved = THByteTensor_new();
    THCRandom_getRNGState(state, saved);
    memcpy(&calls, THByteTensor_data(saved) + 32, sizeof calls);
    THByteTensor_free(saved);
    return calls;
}

/* Whether there is anything to compare. A sample is random if it draws numbers that show in its results. */
static bool call_plainly(THXScope *keeper, trial *t)
{
    char error[256];
    const uint64_t before = draws_so_far();
    t->plain = evaluate(keeper, t, t->inputs, error);
    if (*error && !strstr(error, "has no derivative"))
        report(t, error);
    for (int i = 0; !*error && !t->is_random && i < MOST_DRAWS / 8 && draws_so_far() != before; i++) {
        const sample_results again = evaluate(keeper, t, t->inputs, error);
        t->is_random = !are_alike(&t->plain, &again);
    }
    return !*error && (t->plain.count > 0 || !t->backward);
}

/* The gradients' inputs are copies, which are freed after the capture. The others have the fixture's guard elements. */
static void capture(THXScope *keeper, trial *t)
{
    THXScope *s = THXScope_new();
    sample_inputs inputs = t->inputs;
    for (int i = 0; t->backward && THCState_isCachingAllocatorEnabled(state) && i < inputs.count; i++)
        inputs.tensors[i] = thx_clone(s, inputs.tensors[i]);
    THXTensor *mark = thx_zeros(keeper, NULL, 0, THX_FLOAT, device);
    char error[256];
    OK(THXGraph_begin(device));
    t->launched = evaluate(keeper, t, inputs, error);
    thx_add_scalar_(s, mark, 1);
    const THStatus ended = THXGraph_end(&t->graph);
    THXScope_free(s);

    if (ended != TH_OK) {
        report(t, *error ? error : THLastError());
    } else if (*error && !(strstr(error, "must wait for the device") && may_wait(t))) {
        report(t, error);
    } else if (*error) {
        refused++;
        if (THXGraph_launch(t->graph) != TH_OK || thx_item(keeper, mark) != 1)
            report(t, "the capture did not go on after the refusal");
        THXGraph_free(t->graph);
        t->graph = NULL;
    } else {
        captured++;
        random_ones += t->is_random;
    }
}

static bool launch(trial *t)
{
    THXScope *s = THXScope_new();
    for (int i = 0; i < t->launched.count; i++)
        THXScope_check(s, THX_fill(t->launched.tensors[i], -12345));
    THXScope_check(s, THXGraph_launch(t->graph));
    THXScope_check(s, THXSynchronize(device));
    if (THXScope_status(s) != TH_OK)
        report(t, THXScope_error(s));
    THXScope_free(s);
    return t->graph;
}

static sample_results copy_of(THXScope *s, sample_results results)
{
    for (int i = 0; i < results.count; i++)
        results.tensors[i] = thx_clone(s, results.tensors[i]);
    return results;
}

/* A few draws may well repeat, but not for long. */
static const char *fault_in_draws(THXScope *s, trial *t)
{
    OK(THXManualSeed(test_seed() + 1));
    if (!launch(t))
        return NULL;
    const sample_results first = copy_of(s, t->launched);
    for (int i = 0; launch(t) && are_alike(&first, &t->launched); i++)
        if (i == MOST_DRAWS)
            return "each launch draws the same numbers";
    OK(THXManualSeed(test_seed() + 1));
    return !t->graph || !launch(t) || are_alike(&first, &t->launched) ? NULL : "the same seed gives other numbers";
}

static void check_launch(THXScope *s, trial *t)
{
    const char *fault = NULL;
    if (t->is_random)
        fault = fault_in_draws(s, t);
    else if (launch(t) && !strstr(t->call->text, "empty") && !are_alike(&t->plain, &t->launched))
        fault = "a launch differs from the plain call";
    if (fault)
        report(t, fault);
}

enum { GUARDS = 2 * (SMALL_GUARDS + LARGE_GUARDS), GUARD_VALUE = 77 };

/* Fills what is idle in the cache, gives the rest back, and then takes from CUDA what it may have been given. */
static void set_guards(THXScope *s, THXTensor *guards[GUARDS])
{
    for (int i = 0; i < GUARDS; i++) {
        if (i == GUARDS / 2)
            THCudaCheck(THCCachingAllocator_get()->emptyCache(NULL));
        const int64_t size = i % (GUARDS / 2) < SMALL_GUARDS ? 128 : 1 << 18;
        guards[i] = thx_full(s, &size, 1, GUARD_VALUE, THX_FLOAT, device);
    }
}

static void launch_among_guards(trial *group, int count)
{
    THXScope *s = THXScope_new();
    THXTensor *guards[GUARDS];
    set_guards(s, guards);
    for (trial *t = group; t < group + count; t++)
        if (t->graph)
            check_launch(s, t);
    const THXTensor *changed = thx_ne_scalar(s, thx_cat(s, guards, GUARDS, 0), GUARD_VALUE);
    if (thx_item(s, thx_any(s, changed, NULL, 0, false)) != 0 && ++faults)
        printf("a sample from %s to %s wrote a guard tensor\n", group->call->place, group[count - 1].call->place);
    ck_assert_msg(THXScope_status(s) == TH_OK, "%s", THXScope_error(s));
    THXScope_free(s);
}

/* Samples go in groups, since emptying the cache is slow. */
static void capture_all(bool backward)
{
    static trial group[GROUP];
    faults = captured = refused = random_ones = 0;
    OK(THXManualSeed(test_seed()));
    OK(THXSetDevice(device));
    for (const sample *call = samples; call < samples + sample_count;) {
        THXScope *keeper = THXScope_new();
        int count = 0;
        for (; call < samples + sample_count && count < GROUP; call++) {
            if (!is_chosen(call))
                continue;
            group[count] = (trial){call, inputs_of(call, THX_FLOAT), .backward = backward};
            if (call_plainly(keeper, &group[count]))
                capture(keeper, &group[count++]);
        }
        for (int i = 0; count > 0 && i < LAUNCHES; i++)
            launch_among_guards(group, count);
        for (int i = 0; i < count; i++)
            THXGraph_free(group[i].graph);
        ck_assert_msg(THXScope_status(keeper) == TH_OK, "%s", THXScope_error(keeper));
        THXScope_free(keeper);
    }
    OK(THXSetDevice(THX_CPU));
    printf("%d samples were captured, %d of them random, and %d refused\n", captured, random_ones, refused);
    ck_assert_int_eq(faults, 0);
    ck_assert(getenv("SAMPLES") || random_ones > 0);
}

static void capture_results(void)
{
    capture_all(false);
}

static void capture_gradients(void)
{
    capture_all(true);
}

TEST(every_op_launches_as_it_runs_or_is_refused)
{
    run_on(THX_CUDA, capture_results);
}

TEST(so_does_every_backward_pass)
{
    run_on(THX_CUDA, capture_gradients);
}

/* A GPU's blocks wait for each other's sums, which every launch must find cleared. */
static void capture_long_rows(void)
{
    const int64_t size[] = {on_cuda() ? 64 : 2, 70000};
    THXTensor *x = x_fresh(), *y = x_fresh();
    struct THCGraph *graph = NULL;
    OK(THX_randn(x, size, 2, THX_FLOAT, device));
    OK(THXGraph_begin(device));
    OK(THX_layer_norm(y, x, size + 1, 1, NULL, NULL, 0));
    OK(THX_neg(y, y));
    OK(THXGraph_end(&graph));
    for (int launch = 0; launch < 2; launch++) {
        OK(THX_mul_(x, x));
        OK(THXGraph_launch(graph));
        THXTensor *sum = EVAL(add, y, EVAL(layer_norm, x, size + 1, 1, NULL, NULL, 0));
        ASSERT_X_IS(EVAL(any, sum, NULL, 0, false), THX_BOOL, RANK_0, 0);
    }
    THXGraph_free(graph);
}

TEST(a_captured_norm_of_many_long_rows_follows_its_input)
{
    run_on(THX_CUDA, capture_long_rows);
}

#endif

THX_TEST(a_capture_needs_a_gpu_and_may_be_thrown_away)
{
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2);
    if (device == THX_CPU) {
        ASSERT_REFUSED(THXGraph_begin(device), "the CPU has no streams");
        return;
    }
    OK(THXGraph_begin(device));
    OK(THX_mul_(x, x));
    OK(THXGraph_end(NULL));
    ASSERT_X_IS(x, THX_FLOAT, SHAPE(2), 1, 2);
    ASSERT_REFUSED(THXGraph_end(NULL), "no capture");
    ASSERT_REFUSED(THXGraph_launch(NULL), "graph is NULL");
}
