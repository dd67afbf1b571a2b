#include "core/base/view.h"
#include "surface/surface.h"

enum { CALLS = 4 };

#define INTEGERS "(Byte|Char|Short|Int|Long)"
/* These need a special value, a GPU or another rank, or refuse the type. */
#define HARD_TO_CALL                                                                                                \
    "_(setRNGState|conv2Dmap|getTextureObject|send|receive)$|(Half|BFloat16|Float|Cuda|Double)Tensor_c?bit(and|or|" \
    "xor)$|" INTEGERS "Tensor_btri"
/* These are about layouts, or about which memory a tensor uses. */
#define SEES_LAYOUT                                                                                                 \
    "_(stride|newStrideOf|storageOffset|isContiguous|isSetTo|newView|newFoldBatchDim|copyAsync.*|begin_all_reduce|" \
    "beginAllReduce|"                                                                                               \
    "view|as_strided.*)$"

/* On a GPU, repeated indices race, and vectors may have either sign. */
#define HAS_SEVERAL_ANSWERS \
    "_(put|scatter|indexCopy.*|index_copy|index_put|max_unpool.d|syev|geev|gesvd2?|linalg_(svd|eigh))$"

static bool has_comparable_results(const function *f)
{
    if (is_named(f, HAS_SEVERAL_ANSWERS) && on_cuda())
        return false;
    return !is_named(f, HARD_TO_CALL) && !is_named(f, UNINITIALISED) && !is_named(f, SEES_LAYOUT);
}

/* Returns whether the call got as far as the n-th allocation. */
static bool fail_allocation(const recipe *r, int n, bool lastingly, THErrorMode mode)
{
    const trial *want = run_once(r);
    trial *t = prepare(r);
    plan_failure(n, lastingly);
    run(t, mode);
    const bool reached = failure_was_reached();
    plan_failure(0, false);
    if (t->status != TH_OK) {
        ck_assert_msg(t->status == TH_NO_MEMORY, "%s: allocation %d gave \"%s\"", describe(t), n, THLastError());
        for (int i = 0; i < r->f->count; i++)
            if (was_changed(want, i)) /* an output may be part written */
                t->before[i].values = NULL;
        assert_clean_refusal(t);
        run(t, mode);
    }
    ck_assert_msg(t->status == TH_OK, "%s: after allocation %d came \"%s\"", describe(t), n, THLastError());
    if (has_comparable_results(r->f) &&
        !is_named(r->f, "THX.*(batch_norm(_relu)?|into_gradient)$")) /* what those update may move twice */
        assert_same_outcome(t, want, r->f->count);
    end_trials();
    ck_assert_msg(blocks_held() == 0, "failing allocation %d leaked %d blocks", n, blocks_held());
    return reached;
}

static void vary_layouts(recipe *r)
{
    for (int i = 0; i < r->f->count; i++)
        if (r->f->parameters[i].what == A_TENSOR || r->f->parameters[i].what == A_HANDLE)
            r->of[i].l = (layout)random_int(DENSE, STRIDED);
}

PROMISE(survives_every_failed_allocation, !is_named(f, HARD_TO_CALL))
{
    for (int call = 0; call < 2; call++) {
        recipe r = valid_call(f, call);
        if (call > 0 && !is_named(f, SEES_LAYOUT))
            vary_layouts(&r);
        run_once(&r);
        end_trials();
        watch_allocations(); /* forgets what is made on first use and kept */
        for (int variant = 0; variant < 4; variant += 1 + IN_THX)
            for (int n = 1; fail_allocation(&r, n, variant / 2, variant % 2 ? TH_ERRORS_RAISE : TH_ERRORS_RETURN); n++)
                ;
    }
}

static bool must_be_refused(const recipe *r, int i)
{
    const struct parameter *p = &r->f->parameters[i];
    const int64_t integer = r->of[i].scalar.integer;
    const bool is_dimension = (p->what == SMALL_INTEGER || p->what == LARGE_INTEGER) && strncmp(p->name, "dim", 3) == 0;
    if (is_named(r->f, "_preserveReduceDimSemantics$")) /* it mostly has nothing to do */
        return false;
    return is_dimension && (integer > TH_MAX_RANK || (integer < -2 && !is_named(r->f, "_cross$")));
}

PROMISE(refuses_bad_arguments_cleanly, true)
{
    recipe valid = random_call(f, false);
    if (!is_named(f, HARD_TO_CALL))
        find_valid_call(f, 1, &valid);
    for (int i = 0; i < f->count; i++) {
        recipe r = valid;
        for (int n = 0; spoil(f->parameters[i].what, &r.of[i], n); n++, r = valid) {
            trial *t = prepare(&r);
            if (run(t, n % 2 ? TH_ERRORS_RAISE : TH_ERRORS_RETURN) != TH_OK)
                assert_clean_refusal(t);
            else if (must_be_refused(&r, i))
                ck_abort_msg("%s: the call was accepted", describe(t));
            end_trials();
        }
    }
}

/* One doubtful argument is often caught by a check of shapes. When all are alike, they get further. */
PROMISE(copes_with_degenerate_tensors, true)
{
    const shape shapes[] = {{0},         SHAPE(1),    SHAPE(1, 1), SHAPE(1, 1, 1), SHAPE(0),
                            SHAPE(0, 0), SHAPE(2, 0), SHAPE(0, 2), SHAPE(0, 2, 2), SHAPE(2, 0, 2)};
    for (int n = 0; n < 3 * (IN_THX ? TH_COUNT_OF(shapes) : 4); n++) {
        recipe r = random_call(f, false);
        for (int i = 0; i < f->count; i++)
            if (f->parameters[i].what == A_TENSOR || f->parameters[i].what == A_HANDLE ||
                f->parameters[i].what == TENSOR_LIST)
                r.of[i].s = shapes[n / 3];
        const trial *t = run_once(&r);
        if (t->status != TH_OK)
            assert_clean_refusal(t);
        end_trials();
    }
}

/* As in the original, TH draws normal values by another method for a contiguous tensor. */
static bool is_free_of_layout(const function *f)
{
    return has_comparable_results(f) &&
           !is_named(f, "(TH(Half|BFloat16|Float|Double)Tensor|THX)_(normal|randn|logNormal)");
}

PROMISE(gives_one_result_in_any_layout, is_free_of_layout(f))
{
    for (int call = 0; call < CALLS; call++) {
        recipe r = valid_call(f, call);
        const trial *want = run_once(&r);
        for (int variant = 0; variant < 3; variant++) {
            vary_layouts(&r);
            assert_same_outcome(run_once(&r), want, f->count);
        }
    }
}

/* One tensor at a time, so that none seems to overlap another. On a GPU it takes 35 GB, so it waits to be asked. */
PROMISE(reaches_across_a_huge_storage, is_free_of_layout(f) && (!on_cuda() || getenv("HUGE")))
{
    for (int call = 1; call < CALLS; call += 2) {
        const recipe valid = valid_call(f, call);
        const trial *want = run_once(&valid);
        for (int i = 0; i < f->count; i++) {
            recipe r = valid;
            r.of[i].l = SCATTERED;
            if (f->parameters[i].what == A_TENSOR || f->parameters[i].what == A_HANDLE)
                assert_same_outcome(run_once(&r), want, f->count);
        }
    }
}

static bool is_tensor_like(const struct parameter *p, const struct parameter *other)
{
    return p->what == other->what && (!IN_THX || !p->is_written) && p->k.type == other->k.type &&
           p->k.on_host == other->k.on_host;
}

PROMISE(lets_its_output_be_an_input,
        has_comparable_results(f) && f->count > 1 && f->parameters[0].what == (IN_THX ? A_HANDLE : A_TENSOR))
{
    for (int call = 0; call < CALLS; call++) {
        const recipe valid = valid_call(f, call);
        for (int i = 1; i < f->count; i++) {
            if (!is_tensor_like(&f->parameters[i], &f->parameters[0]))
                continue;
            recipe r = valid;
            r.of[0] = r.of[i];
            const trial *want = run_once(&r);
            r.of[i].is_first = true;
            if (want->status != TH_OK || was_changed(want, i))
                continue;
            const trial *got = run_once(&r);
            if (strstr(THLastError(), "must be different tensors")) /* it is an output too, unchanged by chance */
                assert_clean_refusal(got);
            else
                assert_same_outcome(got, want, 1);
        }
    }
}

#if IN_THC
/* Each device has its own order for the results of a topk that need not be sorted, and its own dropout. */
static recipe call_with_one_answer(const function *f, int n)
{
    recipe r = valid_call(f, n);
    for (int i = 0; i < f->count; i++) {
        if (strcmp(f->parameters[i].name, "sorted") == 0)
            r.of[i].scalar.integer = 1;
        if (strcmp(f->parameters[i].name, "dropout_p") == 0)
            r.of[i].scalar.fraction = 0;
    }
    return r;
}
#endif

#if IN_THX && IN_THC
/* The devices have generators of their own, and as in PyTorch only a GPU saves statistics outside training. */
#define DIFFERS_ON_PURPOSE \
    "_(native_batch_norm(_no_training)?|rand.*|uniform|normal|bernoulli|multinomial|.*dropout.*|.*rnn.*)$"

PROMISE(agrees_on_both_devices, has_comparable_results(f) && !is_named(f, DIFFERS_ON_PURPOSE))
{
    for (int call = 0; call < CALLS; call++) {
        recipe r = call_with_one_answer(f, call);
        const trial *want = run_once(&r);
        r.on_device = !r.on_device;
        assert_same_outcome(run_once(&r), want, f->count);
    }
}
#elif IN_THC
/* The TH function of the same name and parameters. Random ones have none, since they take a generator. */
static const function *twin_of(const function *f)
{
    char name[128];
    if (strncmp(f->name, "THCuda", 6) != 0)
        return NULL;
    snprintf(name, sizeof name, "TH%s%s", is_named(f, "^THCuda(Tensor|Storage)") ? "Float" : "", f->name + 6);
    for (const function *twin = functions; twin < functions + function_count; twin++)
        if (strcmp(twin->name, name) == 0 && twin->count == f->count)
            return twin;
    return NULL;
}

/* On integers, THC divides before it scales. */
#define DIFFERS_ON_PURPOSE INTEGERS "Tensor_addcdiv$"

PROMISE(agrees_with_TH, has_comparable_results(f) && twin_of(f) && !is_named(f, DIFFERS_ON_PURPOSE))
{
    for (int call = 0; call < CALLS; call++) {
        recipe r = call_with_one_answer(twin_of(f), call);
        const trial *want = run_once(&r);
        r.f = f;
        assert_same_outcome(run_once(&r), want, f->count);
    }
}
#endif
