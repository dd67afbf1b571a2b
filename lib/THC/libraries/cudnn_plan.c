/* A thread's plans for cuDNN's graphs, and running them. */
#include "THC/libraries/cudnn_descriptors.h"

#ifdef THC_HAS_CUDNN_GRAPHS

#include <pthread.h>
#include <stdio.h>

#include "TH/kernels/headroom.h"
#include "THC/libraries/handles.h"
#include "THC/runtime/capture.h"
#include "THC/runtime/platform.h"

enum { MOST_CANDIDATES = 32, PLANS = 256, COMPILER_STACK = 4 << 20 };

typedef struct {
    __typeof__(((thc_graph_task *)0)->describe) describe; /* NULL if the place is free */
    thc_graph_settings settings;
    thc_layout layouts[THC_GRAPH_OPERANDS];
    descriptor descriptor; /* NULL if cuDNN declined */
    int64_t workspace_bytes;
    uint64_t last_use;
    bool captured; /* a CUDA graph may run its kernels at any time, so it is never destroyed */
    char failure[REASON_BYTES];
} plan;

typedef struct {
    cudnnHandle_t handle;
    uint64_t uses;
    plan plans[PLANS];
} context;

static uint32_t notes_on(thc_graph *g, descriptor engine, cudnnBackendAttributeName_t name,
                         cudnnBackendAttributeType_t type)
{
    int notes[32];
    int64_t count = 0;
    uint32_t bits = 0;
    if (DNN(g, BackendGetAttribute, engine, name, type, TH_COUNT_OF(notes), &count, notes))
        for (int i = 0; i < th_min(count, TH_COUNT_OF(notes)); i++)
            bits |= notes[i] < 32 ? 1U << notes[i] : 0;
    return bits;
}

static bool is_shunned(thc_graph *g, descriptor candidate)
{
    const thc_graph_settings *s = g->settings;
    if (!s->shunned_numerics && !s->shunned_behaviours)
        return false;
    descriptor engine = thc_dnn_create(g, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    int64_t one = 0;
    (void)DNN(g, BackendGetAttribute, candidate, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &one,
              &engine);
    if (notes_on(g, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE) & s->shunned_numerics ||
        notes_on(g, engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE) & s->shunned_behaviours)
        snprintf(g->failure, REASON_BYTES, "its engines are ruled out");
    return g->failure[0];
}

/* Takes the first of the engines that cuDNN ranks which is allowed and builds within the limit. */
static void choose_engine(const context *c, thc_graph *g, descriptor whole, int64_t most_workspace, plan *p)
{
    descriptor ranking = MAKE(g, ENGINEHEUR, PART(ENGINEHEUR_OPERATION_GRAPH, whole),
                              ONE(ENGINEHEUR_MODE, HEUR_MODE, (cudnnBackendHeurMode_t)CUDNN_HEUR_MODE_A));
    descriptor candidates[MOST_CANDIDATES];
    for (int i = 0; i < MOST_CANDIDATES; i++)
        candidates[i] = thc_dnn_create(g, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    int64_t count = 0, one = 0;
    if (!DNN(g, BackendGetAttribute, ranking, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
             MOST_CANDIDATES, &count, candidates))
        return;
    snprintf(g->failure, REASON_BYTES, "it has no engine for this graph");
    for (int i = 0; i < th_min(count, MOST_CANDIDATES) && !p->descriptor; i++) {
        g->failure[0] = '\0';
        if (is_shunned(g, candidates[i]))
            continue;
        descriptor built = MAKE(g, EXECUTION_PLAN, ONE(EXECUTION_PLAN_HANDLE, HANDLE, c->handle),
                                PART(EXECUTION_PLAN_ENGINE_CONFIG, candidates[i]));
        if (!DNN(g, BackendGetAttribute, built, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &one,
                 &p->workspace_bytes))
            continue;
        if (p->workspace_bytes <= most_workspace)
            p->descriptor = g->parts[--g->part_count]; /* which is `built` */
        else
            snprintf(g->failure, REASON_BYTES, "its engines need too much memory");
    }
}

/* It may compile kernels, which takes most of a second. cuDNN's cache of them cannot be used: in 9.19, a plan that
 * finds its attention kernel there runs it with the sizes of the plan that put it there. */
static void make_plan(const context *c, const thc_graph_task *task, plan *p)
{
    thc_graph g = {.settings = &task->settings, .layouts = task->layouts};
    task->describe(&g, task->layouts);
    descriptor whole = MAKE(&g, OPERATIONGRAPH, ONE(OPERATIONGRAPH_HANDLE, HANDLE, c->handle),
                            MANY(OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, g.operation_count, g.operations));
    *p = (plan){.describe = task->describe, .settings = task->settings};
    memcpy(p->layouts, task->layouts, sizeof p->layouts);
    choose_engine(c, &g, whole, task->most_workspace, p);
    memcpy(p->failure, g.failure, sizeof p->failure);
    thc_dnn_destroy_parts(&g);
}

typedef struct {
    const context *context;
    const thc_graph_task *task;
    plan *plan;
    int device;
} errand;

static void *run_errand(void *argument)
{
    const errand *e = argument;
    enum cudaStreamCaptureMode relaxed = cudaStreamCaptureModeRelaxed;
    if (cudaThreadExchangeStreamCaptureMode(&relaxed) == cudaSuccess && cudaSetDevice(e->device) == cudaSuccess)
        make_plan(e->context, e->task, e->plan);
    return NULL;
}

/* The compiler recurses deeply, so a caller with a small stack has another thread do it. */
static void make_plan_on_enough_stack(errand e)
{
    if (th_stack_left() >= COMPILER_STACK) {
        make_plan(e.context, e.task, e.plan);
        return;
    }
    *e.plan = (plan){.failure = "there is no thread to compile on"};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 * (size_t)COMPILER_STACK);
    if (pthread_create(&thread, &attributes, run_errand, &e) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static cudaError_t destroy_once_idle(void *built)
{
    const cudaError_t error = cudaDeviceSynchronize();
    thc_dnn.BackendDestroyDescriptor(built);
    return error;
}

static THStatus replace_plan(th_call *call, const context *c, const thc_graph_task *task, plan *p)
{
    descriptor old = p->captured ? NULL : p->descriptor;
    make_plan_on_enough_stack((errand){c, task, p, call->device});
    return old ? THC_STATUS(thc_dispose(destroy_once_idle, old)) : TH_OK;
}

/* A new plan takes the place of the one that has been idle longest. */
static THStatus find_plan(th_call *call, context *c, const thc_graph_task *task, plan **found)
{
    plan *idlest = c->plans;
    for (plan *p = c->plans; p < c->plans + PLANS; p++) {
        if (p->describe == task->describe && memcmp(p->layouts, task->layouts, sizeof p->layouts) == 0 &&
            memcmp(&p->settings, &task->settings, sizeof p->settings) == 0) {
            *found = p;
            return TH_OK;
        }
        idlest = p->last_use < idlest->last_use ? p : idlest;
    }
    *found = idlest;
    return THC_RELAXED(replace_plan(call, c, task, idlest));
}

static void destroy_context(void *handle)
{
    context *c = handle;
    for (int i = 0; i < PLANS; i++)
        if (c->plans[i].descriptor && !c->plans[i].captured)
            thc_dnn.BackendDestroyDescriptor(c->plans[i].descriptor);
    thc_dnn.Destroy(c->handle);
    free(c);
}

static THStatus create_context(void **handle)
{
    TH_TRY(thc_load_cudnn());
    context *c = *handle = calloc(1, sizeof *c);
    const cudnnStatus_t status = c ? thc_dnn.Create(&c->handle) : CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
    if (status == CUDNN_STATUS_SUCCESS)
        return TH_OK;
    free(c);
    return th_fail(TH_UNAVAILABLE, "it did not start: %s", thc_dnn.GetErrorString(status));
}

static THStatus set_stream(void *handle, cudaStream_t stream)
{
    const cudnnStatus_t status = thc_dnn.SetStream(((context *)handle)->handle, stream);
    return status == CUDNN_STATUS_SUCCESS ? TH_OK : th_fail(TH_UNAVAILABLE, "%s", thc_dnn.GetErrorString(status));
}

static THStatus execute(const context *c, const plan *p, const thc_graph_task *task, void *workspace)
{
    int64_t ids[THC_GRAPH_OPERANDS], count = 0;
    void *data[THC_GRAPH_OPERANDS];
    for (int operand = 0; operand < THC_GRAPH_OPERANDS; operand++) {
        if (task->layouts[operand].size[0] > 0) {
            ids[count] = id_of(operand);
            data[count++] = task->data[operand];
        }
    }
    thc_graph g = {.layouts = NULL};
    descriptor pack =
        MAKE(&g, VARIANT_PACK, MANY(VARIANT_PACK_UNIQUE_IDS, INT64, count, ids),
             MANY(VARIANT_PACK_DATA_POINTERS, VOID_PTR, count, data), ONE(VARIANT_PACK_WORKSPACE, VOID_PTR, workspace));
    const bool ran = DNN(&g, BackendExecute, c->handle, p->descriptor, pack);
    thc_dnn_destroy_parts(&g);
    return ran ? TH_OK : th_fail(TH_UNAVAILABLE, "it failed to run: %s", g.failure);
}

THStatus thc_run_graph(th_call *call, const thc_graph_task *task)
{
    static const thc_handle_kind kind = {create_context, set_stream, destroy_context};
    context *c = NULL;
    TH_TRY(thc_handle(call, &kind, (void **)&c));
    plan *p = NULL;
    TH_TRY(find_plan(call, c, task, &p));
    p->last_use = ++c->uses;
    if (!p->descriptor)
        return th_fail(TH_UNAVAILABLE, "%s", p->failure);

    p->captured |= thc_is_capturing(thc_stream(call));
    void *workspace = NULL;
    TH_TRY(th_scratch(call, p->workspace_bytes, 1, &workspace));
    return execute(c, p, task, workspace);
}

#endif
