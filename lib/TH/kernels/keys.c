#include "TH/kernels/keys.h"

typedef struct {
    th_slice first; /* with the memory of thread 0 */
    int64_t workspace_words;
    th_slice_body *body;
    const void *problem;
} slice_job;

static void run_slices(const void *context, int64_t first, int64_t end, int thread)
{
    const slice_job *job = context;
    th_slice slice = job->first;
    slice.workspace += thread * job->workspace_words;
    slice.team.tally += thread;
    for (int64_t step = first; step < end; step++) {
        char *address[TH_MAX_OPERANDS];
        th_loop_addresses(&slice.ordering->loop, step, address);
        slice.input = address[TH_ORDER_INPUT];
        slice.values = address[TH_ORDER_VALUES];
        slice.indices = (int64_t *)address[TH_ORDER_INDICES];
        job->body(job->problem, &slice);
    }
}

THStatus th_each_slice(th_call *call, const th_ordering *ordering, int64_t cost, int64_t workspace_words,
                       th_slice_body *body, const void *problem)
{
    const th_type type = ordering->loop.type[TH_ORDER_INPUT];
    const int64_t slices = ordering->loop.count, slice_cost = cost * ordering->length;
    const int within = th_thread_count(ordering->length, cost);
    const int team = within > slices ? within : 1, across = team > 1 ? 1 : th_thread_count(slices, slice_cost);
    slice_job job = {{.ordering = ordering,
                      .width = (int)th_width(type),
                      .code = th_key_code_of(type, ordering->descending),
                      .team.threads = team},
                     workspace_words,
                     body,
                     problem};
    TH_TRY(th_host_scratch(call, th_max(team, across), sizeof *job.first.team.tally, &job.first.team.tally));
    TH_TRY(th_host_scratch(call, workspace_words, across * sizeof(uint64_t), &job.first.workspace));
    if (team > 1)
        run_slices(&job, 0, slices, 0);
    else
        th_parallel_for(slices, slice_cost, run_slices, &job);
    return TH_OK;
}

typedef struct {
    int64_t count, part_length;
    th_range_body *body;
    const void *context;
} part_job;

static void run_parts(const void *context, int64_t first, int64_t end, __attribute__((unused)) int thread)
{
    const part_job *job = context;
    for (int64_t part = first; part < end; part++)
        job->body(job->context, th_min(job->count, part * job->part_length),
                  th_min(job->count, (part + 1) * job->part_length), (int)part);
}

void th_each_part(th_team team, int64_t count, th_range_body *body, const void *context)
{
    if (team.threads == 1)
        body(context, 0, count, 0);
    else
        th_parallel_for(team.threads, INT32_MAX, run_parts,
                        &(part_job){count, th_ceil_div(count, team.threads), body, context});
}

#define DEFINE_WIDTH(bits)                                                                                          \
    TH_DEFINE_KEY(key_##bits, uint##bits##_t)                                                                       \
                                                                                                                    \
    TH_VECTORIZED static void load_##bits(uint64_t *restrict keys, const void *from, int64_t stride, int64_t count, \
                                          th_key_code code)                                                         \
    {                                                                                                               \
        const uint##bits##_t *elements = from;                                                                      \
        if (stride == 1)                                                                                            \
            for (int64_t i = 0; i < count; i++)                                                                     \
                keys[i] = key_##bits(code, elements[i]);                                                            \
        else                                                                                                        \
            for (int64_t i = 0; i < count; i++)                                                                     \
                keys[i] = key_##bits(code, elements[i * stride]);                                                   \
    }                                                                                                               \
                                                                                                                    \
    static void gather_##bits(void *to, int64_t to_stride, const void *from, int64_t from_stride,                   \
                              const uint64_t *positions, int64_t count)                                             \
    {                                                                                                               \
        for (int64_t i = 0; i < count; i++)                                                                         \
            ((uint##bits##_t *)to)[i * to_stride] = ((const uint##bits##_t *)from)[positions[i] * from_stride];     \
    }

DEFINE_WIDTH(8)
DEFINE_WIDTH(16)
DEFINE_WIDTH(32)
DEFINE_WIDTH(64)

#define BY_WIDTH(name, width) \
    ((width) == 4 ? name##_32 : (width) == 8 ? name##_64 : (width) == 2 ? name##_16 : name##_8)

void th_load_keys(const th_slice *slice, int64_t first, int64_t count, uint64_t *keys)
{
    const int64_t stride = slice->ordering->stride[TH_ORDER_INPUT];
    BY_WIDTH(load, slice->width)(keys, slice->input + first * stride * slice->width, stride, count, slice->code);
}

uint64_t th_key_at(const th_slice *slice, int64_t position)
{
    uint64_t key;
    th_load_keys(slice, position, 1, &key);
    return key;
}

int64_t th_find_key(const th_slice *slice, uint64_t key)
{
    uint64_t keys[256];
    for (int64_t first = 0;; first += TH_COUNT_OF(keys)) {
        const int64_t count = th_min(TH_COUNT_OF(keys), slice->ordering->length - first);
        th_load_keys(slice, first, count, keys);
        for (int64_t i = 0; i < count; i++)
            if (keys[i] == key)
                return first + i;
    }
}

void th_write_results(const th_slice *slice, int64_t first, int64_t count, const uint64_t *positions)
{
    const int64_t *stride = slice->ordering->stride;
    const int64_t index_stride = stride[TH_ORDER_INDICES], base = slice->ordering->index_base;
    char *values = slice->values + first * stride[TH_ORDER_VALUES] * slice->width;
    int64_t *indices = slice->indices + first * index_stride;
    BY_WIDTH(gather, slice->width)
    (values, stride[TH_ORDER_VALUES], slice->input, stride[TH_ORDER_INPUT], positions, count);
    for (int64_t i = 0; i < count; i++)
        indices[i * index_stride] = (int64_t)positions[i] + base;
}

void th_permute_results(const th_slice *slice, uint64_t *positions, uint64_t *spare)
{
    const int64_t *stride = slice->ordering->stride, count = slice->ordering->length;
    BY_WIDTH(gather, slice->width)(spare, 1, slice->values, stride[TH_ORDER_VALUES], positions, count);
    gather_64(positions, 1, slice->indices, stride[TH_ORDER_INDICES], positions, count);
    for (int64_t i = 0; i < count; i++) {
        slice->indices[i * stride[TH_ORDER_INDICES]] = (int64_t)positions[i];
        positions[i] = (uint64_t)i;
    }
    BY_WIDTH(gather, slice->width)(slice->values, stride[TH_ORDER_VALUES], spare, 1, positions, count);
}

static inline uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t greater(uint64_t a, uint64_t b)
{
    return a < b ? b : a;
}

TH_VECTORIZED static th_span span_of(const uint64_t *keys, int64_t count)
{
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (int64_t i = 0; i < count; i++) {
        lowest = lesser(lowest, keys[i]);
        highest = greater(highest, keys[i]);
    }
    return (th_span){lowest, highest};
}

th_span th_span_of(const uint64_t *keys, int64_t count)
{
    return span_of(keys, count);
}

void th_insert_keys(uint64_t *to, const uint64_t *from, int64_t count)
{
    /* The largest keys so far stay in registers, so that most insertions take no branch. */
    enum { HELD = 4 };
    uint64_t held[HELD] = {0};
    for (int64_t i = 0; i < count + HELD; i++) {
        uint64_t key = i < count ? from[i] : UINT64_MAX;
#pragma GCC unroll 4
        for (int h = 0; h < HELD; h++) {
            const uint64_t larger = greater(held[h], key);
            key = lesser(held[h], key);
            held[h] = larger;
        }
        if (i < HELD)
            continue;
        int64_t place = i - HELD;
        for (; place > 0 && to[place - 1] > key; place--)
            to[place] = to[place - 1];
        to[place] = key;
    }
}
