/* Ops allocate their results as ever, and an allocation of a result's type and size gets its place. So no op has to
 * copy into a result that it is given. A place is given only while nothing lives there, whatever the plan expected. */
#include "THX/programs/arena.h"

#include "THX/tensor/dispatch.h"

/* The allocator serves smaller values as well. The limit keeps planning quick, since it is quadratic. */
enum { FEWEST_BYTES = 1 << 14, ALIGNMENT = 512, MOST_PLACES = 4096 };

typedef struct {
    int value, first, last; /* the steps for which it is needed, by the value and its heirs */
    int64_t offset, bytes;
    bool is_taken;
} place;

struct thx_arena {
    thx_supplier supplier;
    const THXProgram *draft;
    int end, position;
    int64_t bytes;
    THXTensor *block;
    THX_ARRAY(place) places; /* by offset */
};

/* The plan. */

static void list_places(THXScope *s, thx_arena *a)
{
    const THXProgram *draft = a->draft;
    int *place_of = thx_host_memory(s, draft->values.count, sizeof *place_of); /* from 1 */
    STOP_UNLESS(place_of);
    memset(place_of, 0, draft->values.count * sizeof *place_of);
    for (int position = 0; position < a->end; position++) {
        const thx_program_step *step = &draft->steps.items[position];
        for (const int *made = step->results; !step->overwrites && made < step->results + step->result_count; made++) {
            const thx_value *value = &draft->values.items[*made];
            if (!value->strides || value->base != *made || thx_bytes_of(value) < FEWEST_BYTES)
                continue;
            const int64_t bytes = th_ceil_div(thx_bytes_of(value), ALIGNMENT) * ALIGNMENT;
            place_of[*made] = place_of[thx_ancestor_of(draft, *made, position)];
            if (place_of[*made] && a->places.items)
                a->places.items[place_of[*made] - 1].last = value->last_use;
            else if (THX_APPEND(a->places, (place){*made, position, value->last_use, .bytes = bytes}))
                place_of[*made] = a->places.count;
        }
    }
}

static int largest_first(const void *first, const void *second)
{
    const place *a = first, *b = second;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes) : a->value - b->value;
}

/* Each takes the lowest gap that the larger ones leave during its life. */
static void choose_offsets(thx_arena *a)
{
    place *places = a->places.items;
    qsort(places, a->places.count, sizeof *places, largest_first);
    a->places.count = THMin(a->places.count, (int)MOST_PLACES);
    for (int placed = 0; placed < a->places.count; placed++) {
        place next = places[placed];
        for (const place *p = places; p < places + placed && p->offset < next.offset + next.bytes; p++)
            if (p->first <= next.last && next.first <= p->last)
                next.offset = th_max(next.offset, p->offset + p->bytes);
        int i = placed;
        for (; i > 0 && places[i - 1].offset > next.offset; i--)
            places[i] = places[i - 1];
        places[i] = next;
        a->bytes = th_max(a->bytes, next.offset + next.bytes);
    }
}

/* The run. */

#if THX_HAS_THC
static cudaError_t vacate(void *context, TH_UNUSED void *data)
{
    ((place *)context)->is_taken = false;
    return cudaSuccess;
}

static cudaError_t refuse_to_grow(TH_UNUSED void *context, TH_UNUSED void **data, TH_UNUSED size_t bytes,
                                  TH_UNUSED cudaStream_t stream)
{
    return cudaErrorMemoryAllocation;
}

static THCDeviceAllocator allocator = {.malloc = refuse_to_grow, .free = vacate};
#else
static THAllocator allocator;
#endif

static bool is_vacant(const thx_arena *a, const place *wanted)
{
    for (const place *p = a->places.items; p < a->places.items + a->places.count; p++)
        if (p->is_taken && p->offset < wanted->offset + wanted->bytes && wanted->offset < p->offset + p->bytes)
            return false;
    return true;
}

static bool supply(thx_supplier *supplier, THXTensor *tensor)
{
    thx_arena *a = (thx_arena *)supplier;
    const int64_t count = thx_count(&tensor->shape);
    for (place *p = a->places.items; p < a->places.items + a->places.count; p++) {
        const thx_value *value = &a->draft->values.items[p->value];
        if (p->first != a->position || value->type != tensor->type || tensor->device != a->block->device ||
            thx_bytes_of(value) / THXType_size(value->type) != count || !is_vacant(a, p))
            continue;
        void *data = (char *)thx_data(a->block) + p->offset, *owner = &allocator;
        THX_FOR_TENSOR(tensor, tensor->storage = (void *), Storage_newWithDataAndAllocator, data, count, owner, p)
        p->is_taken = tensor->storage;
        return true;
    }
    return false;
}

static void follow(TH_UNUSED THXScope *s, void *arena, int position, TH_UNUSED bool was_taken,
                   TH_UNUSED const THXArgument *slots)
{
    ((thx_arena *)arena)->position = position + 1;
}

thx_arena *thx_plan_arena(THXScope *s, const THXProgram *draft, int end)
{
    thx_arena *a = thx_host_allocation(s, sizeof *a);
    if (!a)
        return NULL;
    *a = (thx_arena){{supply}, draft, .end = end};
    list_places(s, a);
    if (a->places.count > 0)
        choose_offsets(a);
    return a;
}

int64_t thx_arena_bytes(const thx_arena *arena)
{
    return arena ? arena->bytes : 0;
}

THXArgument *thx_begin_run_in(THXScope *s, thx_arena *arena, const THXTensor *const *inputs)
{
    if (!(arena->block = thx_take_out(s, thx_blank(s, THX_SHAPE(arena->bytes), THX_BYTE))))
        return NULL;
    thx_supply = &arena->supplier;
    THXArgument *slots = thx_begin_run(s, arena->draft, inputs, arena->end,
                                       (thx_run_options){.observer = follow, .context = arena, .has_heirs = true});
    thx_supply = NULL;
    return slots;
}

void thx_free_arena(thx_arena *arena)
{
    STOP_UNLESS(arena);
    THXTensor_free(arena->block);
    THFree(arena->places.items);
    THFree(arena);
}
