#include "THX/programs/reuse.h"

enum { FEWEST_BYTES = 1 << 14 }; /* malloc serves less as well */

thx_pool *thx_new_pool(THXScope *s)
{
    thx_pool *pool = thx_host_allocation(s, sizeof *pool);
    if (pool)
        pool->count = 0;
    return pool;
}

void thx_trim_pool(thx_pool *pool)
{
    int kept = 0;
    for (int i = 0; i < pool->count; i++) {
        if (!pool->saved[i].is_recent) {
            thx_release(&(THXTensor){pool->saved[i].type, THX_CPU, .storage = pool->saved[i].storage});
            continue;
        }
        pool->saved[kept] = pool->saved[i];
        pool->saved[kept++].is_recent = false;
    }
    pool->count = kept;
}

void thx_free_pool(thx_pool *pool)
{
    while (pool->count > 0)
        thx_trim_pool(pool);
    THFree(pool);
}

static bool is_sole_owner(const THXTensor *tensor)
{
    return tensor && tensor->storage && tensor->storage->flag & TH_STORAGE_RESIZABLE &&
           __atomic_load_n(&tensor->storage->refcount, __ATOMIC_ACQUIRE) == 1;
}

void thx_save_memory(thx_pool *pool, THXTensor *dead)
{
    STOP_UNLESS(is_sole_owner(dead) && pool->count < THX_MOST_SAVED &&
                dead->storage->size * (int64_t)th_width(thx_stored_type(dead->type)) >= FEWEST_BYTES);
    pool->saved[pool->count].storage = dead->storage;
    pool->saved[pool->count].type = dead->type;
    pool->saved[pool->count++].is_recent = true;
    dead->storage = NULL;
}

/* The least that is enough and at most twice that. Among equals it is the newest, which may still be in the cache. */
static th_storage *best_fit(thx_pool *pool, THXType type, int64_t count)
{
    int best = -1;
    for (int64_t i = pool->count - 1, limit = 2 * count + 1; i >= 0 && limit > count; i--) {
        const int64_t size = pool->saved[i].storage->size;
        if (pool->saved[i].type == type && size >= count && size < limit) {
            best = (int)i;
            limit = size;
        }
    }
    if (best < 0)
        return NULL;
    th_storage *storage = pool->saved[best].storage;
    memmove(&pool->saved[best], &pool->saved[best + 1], (--pool->count - best) * sizeof *pool->saved);
    return storage;
}

static const THXTensor *dying_operand(const THXProgram *p, const thx_program_step *step, const thx_value *result,
                                      const THXArgument *slots)
{
    const bool is_pointwise = step->op->parameters[0].flags & THX_HOST_SCALAR && step->result_count == 1;
    for (int k = 0; is_pointwise && k < step->operand_count; k++) {
        const thx_value *operand = &p->values.items[step->operands[k].value];
        if (operand->strides && operand->type == result->type && operand->offset == 0 &&
            p->values.items[operand->base].last_use == step - p->steps.items &&
            thx_lies_as(operand, result->rank, result->sizes, result->strides) &&
            is_sole_owner(slots[operand->base].as.tensor))
            return slots[operand->base].as.tensor;
    }
    return NULL;
}

/* An output gets new memory, since it leaves for good. */
void thx_reuse_memory(thx_pool *pool, THXTensor *handle, const THXProgram *p, const thx_program_step *step, int result,
                      const THXArgument *slots)
{
    const thx_value *value = &p->values.items[result];
    STOP_UNLESS(value->strides && value->last_use != INT_MAX && !step->op->makes_views &&
                thx_bytes_of(value) >= FEWEST_BYTES);
    THXTensor layout = thx_layout_of(p, result);
    const THXTensor *dying = dying_operand(p, step, value, slots);
    layout.storage = dying ? dying->storage : best_fit(pool, value->type, thx_count(&layout.shape));
    if (dying)
        thx_share(handle, &layout);
    else if (layout.storage)
        *handle = layout;
}

int thx_ancestor_of(const THXProgram *p, int result, int position)
{
    const thx_value *values = p->values.items;
    const int ancestor = values[result].heir_of;
    return values[ancestor].last_use == position && values[result].last_use != INT_MAX ? ancestor : 0;
}

void thx_inherit_memory(THXTensor *handle, const THXProgram *p, int result, int position, const THXArgument *slots)
{
    const THXTensor *dying = slots[thx_ancestor_of(p, result, position)].as.tensor;
    STOP_UNLESS(is_sole_owner(dying));
    THXTensor layout = thx_layout_of(p, result);
    layout.state = dying->state;
    layout.storage = dying->storage;
    thx_share(handle, &layout);
}
