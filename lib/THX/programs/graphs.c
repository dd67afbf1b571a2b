#include "THX/programs/graphs.h"

#include "THX/programs/arena.h"
#include "THX/programs/draft.h"
#include "THX/training/buffer.h"

#if THX_HAS_THC
enum { MOST_GRAPHS = 8, COSTLY_COPY = 1 << 20, LARGE_ARENA = 1 << 30 };

/* A graph reads and writes the same memory at each launch, so each stream has its own. */
typedef struct {
    int64_t *key; /* what the captured kernels depend on; NULL if the entry is free */
    uint64_t last_use;
    bool is_refused;
    THCGraph *graph;
    thx_plan *plan; /* that was captured, whose constants the graph reads; or NULL */
    const THXProgram *calls;
    int end; /* of those that the graph has */
    THXTensor **inputs;
    int input_count;
    thx_arena *arena;
    THXArgument *slots; /* with the values that a launch leaves */
} entry;

typedef struct thx_graphs {
    THCState *state;
    int device;
    uint64_t uses;
    entry entries[MOST_GRAPHS];
} cache;

static void drop_graph(const cache *c, entry *e)
{
    const THErrorMode mode = THSetErrorMode(TH_ERRORS_RETURN);
    if (e->graph) { /* a stream may still be copying its outputs */
        const int caller_gpu = THCudaPushDevice(c->state, c->device);
        THCudaDrain(c->state);
        THCudaPopDevice(c->state, caller_gpu);
    }
    thx_free_slots(e->calls, e->slots);
    thx_free_arena(e->arena);
    for (int i = 0; i < e->input_count; i++)
        THXTensor_free(e->inputs[i]);
    THCGraph_free(e->graph);
    thx_release_plan(e->plan);
    THFree(e->inputs);
    THSetErrorMode(mode);
    *e = (entry){e->key, .last_use = e->last_use};
}

static void free_cache(cache *c)
{
    for (entry *e = c->entries; e < c->entries + MOST_GRAPHS; e++) {
        drop_graph(c, e);
        THFree(e->key);
    }
    THFree(c);
}

static bool clashes(const THXProgram *p, const thx_port *a, const THXTensor *x, const thx_port *b, const THXTensor *y)
{
    const bool is_written = p->values.items[a->value].written_until || p->values.items[b->value].written_until;
    return is_written && (x == y || thx_may_overlap(x, y));
}

/* Whether an input shares memory that is written with another or with a weight, as its copy in a graph would not. */
static bool shares_a_write(const THXProgram *p, const THXTensor *const *inputs)
{
    bool shares = false;
    for (int i = 0; i < p->inputs.count; i++) {
        for (int k = 0; k < i; k++)
            shares |= clashes(p, &p->inputs.items[i], inputs[i], &p->inputs.items[k], inputs[k]);
        for (const thx_port *weight = p->weights.items; weight < p->weights.items + p->weights.count; weight++)
            shares |= clashes(p, &p->inputs.items[i], inputs[i], weight, weight->tensor);
    }
    return shares;
}

/* NULL for a key that is new, which takes the place of the one that has been idle longest. */
static entry *entry_for(THXScope *s, cache *c, const int64_t *key)
{
    const size_t bytes = key[0] * sizeof *key;
    entry *idlest = c->entries;
    for (entry *e = c->entries; e < c->entries + MOST_GRAPHS; e++) {
        if (thx_same_keys(e->key, key)) {
            e->last_use = ++c->uses;
            return e;
        }
        if (thx_is_outdated(e->key, key))
            drop_graph(c, e);
        idlest = e->last_use < idlest->last_use ? e : idlest;
    }
    drop_graph(c, idlest);
    THFree(idlest->key);
    *idlest = (entry){thx_host_allocation(s, bytes), .last_use = ++c->uses};
    if (idlest->key)
        memcpy(idlest->key, key, bytes);
    return NULL;
}

/* A last step that makes a large output stays out of the graph, so that it can write the caller's memory. */
static int end_of_graph(const THXProgram *calls)
{
    const int count = calls->steps.count;
    const thx_program_step *last = calls->is_draft && count > 0 ? &calls->steps.items[count - 1] : NULL;
    if (!last || last->result_count != 1 || !thx_is_pure(calls, last) || last->op->makes_views)
        return count;
    const thx_value *result = &calls->values.items[last->results[0]];
    return count - (result->last_use == INT_MAX && thx_bytes_of(result) >= COSTLY_COPY);
}

static void capture(THXScope *s, const THXProgram *p, entry *e, const THXTensor *const *inputs)
{
    s->is_spent = true;
    e->calls = e->plan ? e->plan->draft : p;
    e->end = end_of_graph(e->calls);
    STOP_UNLESS(thx_use_device(s, p->device, p->state));
    STOP_UNLESS(e->inputs = thx_host_allocation(s, (p->inputs.count + 1) * sizeof(void *)));
    for (int i = 0; i < p->inputs.count; i++)
        e->inputs[e->input_count++] = thx_take_out(s, thx_to(s, inputs[i], THX_AUTO, p->device));
    if (e->plan && thx_passes_in(e->key) & THX_PASS_REUSE)
        e->arena = thx_plan_arena(s, e->calls, e->end);
    STOP_UNLESS(thx_ok(s));
    if (thx_arena_bytes(e->arena) >= LARGE_ARENA) /* the plain runs have left about as much, which no graph can use */
        THCCachingAllocator_get()->emptyCache(THCCachingAllocator_get()->state);
    THCGraph_begin(s->state);
    STOP_UNLESS(thx_check_typed(s));
    const THXTensor *const *copies = (const THXTensor *const *)e->inputs;
    e->slots = e->arena ? thx_begin_run_in(s, e->arena, copies)
                        : thx_begin_run(s, e->calls, copies, e->end, (thx_run_options){0});
    e->graph = THCGraph_end(s->state);
    thx_check_typed(s);
}

/* A failure is no failure of the run, since nothing has happened on the device. */
static THStatus try_to_capture(const THXProgram *p, entry *e, const THXTensor *const *inputs)
{
    THX_RUN(capture(s, p, e, inputs));
}

/* Of the prepared calls, or else of the plain ones. */
static void make_graph(const THXProgram *p, entry *e, thx_plan *plan, const THXTensor *const *inputs)
{
    if (thx_stage_of(plan) == THX_PREPARED) {
        e->plan = thx_retain_plan(plan);
        STOP_UNLESS(try_to_capture(p, e, inputs) != TH_OK);
        drop_graph(p->graphs, e);
        thx_give_up(plan);
    }
    STOP_UNLESS(try_to_capture(p, e, inputs) != TH_OK);
    drop_graph(p->graphs, e);
    e->is_refused = true;
}

static bool is_row_major(const THXProgram *draft, int value)
{
    const THXTensor layout = thx_layout_of(draft, value);
    return THXTensor_isContiguous(&layout);
}

/* Where the step after the graph can write: in a result that the caller has given, if nothing else lies there. */
static const THXTensor *place_in(THXScope *s, const entry *e, THXTensor *const *given, int count)
{
    const THXProgram *draft = e->calls;
    const thx_value *values = draft->values.items;
    const int made = e->end < draft->steps.count ? draft->steps.items[e->end].results[0] : 0;
    int chosen = 0, showings = 0;
    for (int i = 0; made && i < count; i++) {
        showings += values[draft->outputs.items[i].value].base == made;
        chosen = values[draft->outputs.items[i].value].base == made ? i : chosen;
    }
    const THXTensor *result = showings == 1 ? given[chosen] : NULL;
    if (THXTensor_type(result) != values[made].type || !result || result->device != draft->device)
        return NULL;
    const int shown = draft->outputs.items[chosen].value;
    bool serves = thx_lies_as(&values[shown], result->shape.rank, result->shape.size, result->stride) &&
                  THXTensor_isContiguous(result) && result->offset == 0 && is_row_major(draft, made) &&
                  thx_bytes_of(&values[shown]) == thx_bytes_of(&values[made]) && !thx_has_names(&result->shape) &&
                  !THXTensor_requiresGrad(result);
    for (int i = 0; serves && i < count; i++)
        serves = i == chosen || THXTensor_type(given[i]) == THX_AUTO || !thx_may_overlap(result, given[i]);
    for (int i = 0; serves && i < draft->weights.count; i++)
        serves = !thx_may_overlap(result, draft->weights.items[i].tensor);
    return serves ? thx_view_in(s, result, &values[made]) : NULL;
}

static void launch(THXScope *s, const THXProgram *p, const entry *e, const THXTensor *const *inputs,
                   THXTensor **outputs, int count)
{
    for (int i = 0; i < p->inputs.count; i++)
        DO(THX_copy(e->inputs[i], inputs[i]));
    STOP_UNLESS(thx_ok(s));
    THCGraph_launch(s->state, e->graph);
    STOP_UNLESS(thx_check_typed(s));
    for (int i = 0; p->writes_weights && i < p->weights.count; i++)
        if (p->values.items[p->weights.items[i].value].written_until && p->weights.items[i].tensor->storage)
            thx_note_write(p->weights.items[i].tensor->storage, "a program");
    for (int i = 0; i < p->inputs.count; i++)
        if (p->values.items[p->inputs.items[i].value].written_until)
            DO(THX_copy((THXTensor *)inputs[i], e->inputs[i]));
    thx_end_run(s, e->calls, e->slots, e->end, outputs, count,
                (thx_run_options){.place = place_in(s, e, outputs, count)});
}

static bool run_from_cache(THXScope *s, THXProgram *p, const int64_t *key, thx_plan *plan,
                           const THXTensor *const *inputs, THXTensor **outputs, int count)
{
    if (!p->graphs && (p->graphs = thx_host_allocation(s, sizeof *p->graphs))) {
        *p->graphs = (cache){s->state, .device = p->device};
        p->free_graphs = free_cache;
    }
    entry *e = p->graphs ? entry_for(s, p->graphs, key) : NULL;
    if (e && !e->graph && !e->is_refused && (thx_stage_of(plan) != THX_DRAFTED || !thx_passes_in(key)))
        make_graph(p, e, plan, inputs);
    s->errors = THErrorCount(); /* none so far is the launch's */
    if (e && e->graph)
        launch(s, p, e, inputs, outputs, count);
    return e && e->graph;
}

bool thx_run_as_graph(THXScope *s, THXProgram *p, const int64_t *key, thx_plan *plan, const THXTensor *const *inputs,
                      THXTensor **outputs, int count)
{
    if (p->device == THX_CPU || p->needs_host || !__atomic_load_n(&p->uses_graphs, __ATOMIC_RELAXED) ||
        shares_a_write(p, inputs))
        return false;
    pthread_mutex_lock(&p->graphs_lock);
    const bool has_run = run_from_cache(s, p, key, plan, inputs, outputs, count);
    __atomic_add_fetch(&p->launches, has_run, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&p->graphs_lock);
    return has_run;
}
#else
bool thx_run_as_graph(TH_UNUSED THXScope *s, TH_UNUSED THXProgram *p, TH_UNUSED const int64_t *key,
                      TH_UNUSED thx_plan *plan, TH_UNUSED const THXTensor *const *inputs, TH_UNUSED THXTensor **outputs,
                      TH_UNUSED int count)
{
    return false;
}
#endif

void THXProgram_useGraphs(THXProgram *self, bool allowed)
{
    if (self)
        __atomic_store_n(&self->uses_graphs, allowed, __ATOMIC_RELAXED);
}

int64_t THXProgram_launchCount(const THXProgram *self)
{
    return self ? __atomic_load_n(&self->launches, __ATOMIC_RELAXED) : 0;
}
