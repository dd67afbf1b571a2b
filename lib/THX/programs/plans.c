#include "THX/programs/plans.h"

#include "THX/programs/passes.h"
#include "THX/training/modes.h"
#include "core/base/lock.h"

/* The constants of all plans may take that much, more on a GPU, and that share of the weights' size. */
enum { MOST_PLANS = 8, BYTES_FOR_CONSTANTS = 64 << 20, BYTES_ON_A_GPU = 256 << 20, SHARE_FOR_CONSTANTS = 8 };

typedef struct {
    thx_plan *kept[MOST_PLANS];
    thx_pool *idle_pools;
} contents;

typedef struct thx_plans {
    contents has;
    uint64_t uses;
    int64_t kept_bytes;
    bool is_preparing; /* one thread at a time, so that it knows the room for constants */
} cache;

/* Over every program's cache. Nothing is computed or freed under it. */
TH_STATIC_MUTEX(plans_lock);

thx_plan *thx_retain_plan(thx_plan *plan)
{
    if (plan)
        __atomic_add_fetch(&plan->references, 1, __ATOMIC_RELAXED);
    return plan;
}

void thx_release_plan(thx_plan *plan)
{
    if (!plan || __atomic_sub_fetch(&plan->references, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    __atomic_sub_fetch(&plan->home->kept_bytes, plan->kept_bytes, __ATOMIC_RELAXED);
    THXProgram_free(plan->draft);
    THFree(plan);
}

void thx_give_up(thx_plan *plan)
{
    __atomic_store_n(&plan->stage, THX_GIVEN_UP, __ATOMIC_RELEASE);
}

static void free_contents(contents old)
{
    for (int i = 0; i < MOST_PLANS; i++)
        thx_release_plan(old.kept[i]);
    for (thx_pool *pool; (pool = old.idle_pools); thx_free_pool(pool))
        old.idle_pools = pool->next;
}

static void free_cache(cache *c)
{
    free_contents(c->has);
    THFree(c);
}

/* That of the key's plan, or else of none or of the one that has been idle longest. */
static thx_plan **place_for(cache *c, const int64_t *key)
{
    thx_plan **idlest = c->has.kept;
    for (thx_plan **place = c->has.kept; place < c->has.kept + MOST_PLANS; place++) {
        if (*place && thx_same_keys((*place)->key, key))
            return place;
        idlest = *idlest && (!*place || (*place)->last_use < (*idlest)->last_use) ? place : idlest;
    }
    return idlest;
}

static int64_t room_for_constants(const THXProgram *p)
{
    double weight_bytes = 0; /* a view counts for no more than its storage */
    for (int i = 0; i < p->weights.count; i++) {
        const THXTensor *weight = p->weights.items[i].tensor;
        if (weight->storage)
            weight_bytes += (double)th_min(THXTensor_numel(weight), weight->storage->size) *
                            (double)th_width(thx_stored_type(weight->type));
    }
    return (p->device == THX_CPU ? BYTES_FOR_CONSTANTS : BYTES_ON_A_GPU) +
           (int64_t)(weight_bytes / SHARE_FOR_CONSTANTS) - __atomic_load_n(&p->plans->kept_bytes, __ATOMIC_RELAXED);
}

/* Folding hides how a rotary table is made, and shows what a mask holds. So fusing comes both before and after. */
static void run_passes(THXScope *s, const THXProgram *p, thx_plan *plan)
{
    static const struct {
        THXPass name;
        void (*run)(THXScope *s, THXProgram *draft, int64_t *room);
    } order[] = {
        {THX_PASS_SIMPLIFY, thx_simplify},
        {THX_PASS_FUSE, thx_rename_writes},
        {THX_PASS_FUSE, thx_fuse},
        {THX_PASS_SIMPLIFY, thx_simplify},
        {THX_PASS_FOLD, thx_fold},
        {THX_PASS_FUSE, thx_fuse},
        {THX_PASS_FUSE, thx_join_projections},
        {THX_PASS_FUSE, thx_join_rows},
        {THX_PASS_FUSE, thx_rectify_norms},
        {THX_PASS_LAYOUT, thx_keep_channels_last},
        {THX_PASS_FUSE, thx_read_heads_in_place},
        {THX_PASS_FUSE, thx_join_siblings},
        {THX_PASS_FUSE, thx_join_epilogues},
        {THX_PASS_FUSE, thx_write_heads_in_place},
        {THX_PASS_GENERATE, thx_generate},
    };
    const int64_t before = room_for_constants(p);
    int64_t room = before;
    for (int i = 0; i < TH_COUNT_OF(order) && thx_ok(s); i++) {
        const int64_t mark = THXScope_mark(s);
        if (thx_passes_in(plan->key) & order[i].name)
            order[i].run(s, plan->draft, &room);
        THXScope_rewind(s, mark, NULL);
    }
    plan->kept_bytes = thx_ok(s) ? before - room : 0;
    __atomic_add_fetch(&p->plans->kept_bytes, plan->kept_bytes, __ATOMIC_RELAXED);
}

/* A failure leaves the run plain. Only a bad index fails it, since a wait for a GPU reports that of any earlier call,
 * and just once. The key then starts afresh. */
static void prepare(THXScope *s, const THXProgram *p, thx_plan *plan)
{
    THX_UNTAPED(run_passes(s, p, plan));
    if (!thx_ok(s)) {
        THXProgram_free(plan->draft);
        plan->draft = NULL;
    }
    if (!thx_ok(s) && s->status != TH_BAD_INDEX) {
        s->status = TH_OK;
        s->errors = THErrorCount();
    }
    pthread_mutex_lock(&plans_lock);
    __atomic_store_n(&plan->stage, plan->draft ? THX_PREPARED : THX_GIVEN_UP, __ATOMIC_RELEASE);
    plan->is_forgotten = !thx_ok(s);
    p->plans->is_preparing = false;
    pthread_mutex_unlock(&plans_lock);
}

thx_plan *thx_find_plan(THXScope *s, THXProgram *p, const int64_t *key)
{
    pthread_mutex_lock(&plans_lock);
    thx_plan *plan = p->plans ? *place_for(p->plans, key) : NULL;
    plan = plan && !plan->is_forgotten && thx_same_keys(plan->key, key) ? thx_retain_plan(plan) : NULL;
    const bool prepares = plan && thx_stage_of(plan) == THX_DRAFTED && !p->plans->is_preparing;
    if (plan) {
        plan->last_use = ++p->plans->uses;
        p->plans->is_preparing |= prepares;
    }
    pthread_mutex_unlock(&plans_lock);
    if (prepares)
        prepare(s, p, plan);
    if (thx_ok(s))
        return plan;
    thx_release_plan(plan);
    return NULL;
}

void thx_add_plan(THXScope *s, THXProgram *p, const int64_t *key, THXProgram *draft)
{
    thx_plan *old = NULL;
    pthread_mutex_lock(&plans_lock);
    if (!p->plans && (p->plans = thx_host_allocation(s, sizeof *p->plans))) {
        *p->plans = (cache){.uses = 0};
        p->free_plans = free_cache;
    }
    thx_plan *plan = p->plans ? thx_host_allocation(s, sizeof *plan + key[0] * sizeof *key) : NULL;
    if (plan) {
        *plan = (thx_plan){draft, p->plans, .last_use = ++p->plans->uses, .references = 1,
                           .stage = draft ? THX_DRAFTED : THX_GIVEN_UP};
        memcpy(plan->key, key, key[0] * sizeof *key);
        thx_plan **place = place_for(p->plans, key);
        old = *place;
        *place = plan;
    }
    pthread_mutex_unlock(&plans_lock);
    thx_release_plan(old);
    if (!plan)
        THXProgram_free(draft);
}

thx_pool *thx_take_pool(THXScope *s, THXProgram *p)
{
    pthread_mutex_lock(&plans_lock);
    thx_pool *pool = p->plans->has.idle_pools;
    p->plans->has.idle_pools = pool ? pool->next : NULL;
    pthread_mutex_unlock(&plans_lock);
    return pool ? pool : thx_new_pool(s);
}

void thx_return_pool(THXProgram *p, thx_pool *pool)
{
    STOP_UNLESS(pool);
    thx_trim_pool(pool);
    pthread_mutex_lock(&plans_lock);
    pool->next = p->plans->has.idle_pools;
    p->plans->has.idle_pools = pool;
    pthread_mutex_unlock(&plans_lock);
}

void THXProgram_usePasses(THXProgram *self, int passes)
{
    STOP_UNLESS(self);
    contents old = {.idle_pools = NULL};
    pthread_mutex_lock(&plans_lock);
    __atomic_store_n(&self->passes, passes & (THX_DEFAULT_PASSES | THX_PASS_FREEZE), __ATOMIC_RELAXED);
    __atomic_add_fetch(&self->edition, 1, __ATOMIC_RELEASE);
    if (self->plans) {
        old = self->plans->has;
        self->plans->has = (contents){.idle_pools = NULL};
    }
    pthread_mutex_unlock(&plans_lock);
    free_contents(old);
}
