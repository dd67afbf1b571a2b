/* Attention. THTensorAttention.h explains the terms. */
#pragma once

#include "TH/THCausality.h"
#include "core/base/call.h"

TH_BEGIN_C

/* A tensor of [batch x heads x rows x columns], whose sizes the problem gives. */
typedef struct {
    char *data;        /* NULL if it is left out */
    int64_t stride[4]; /* in elements; 0 where it broadcasts */
} th_heads;

/* Plain data, which a kernel can take whole. `log_sum` is dense, of the computed type, and may be NULL forward. */
struct th_attention {
    th_type type;
    bool backward;
    int64_t batch, heads, key_heads, queries, keys, size, value_size;
    int64_t reach; /* query i sees the keys up to i + reach; from 0 to keys - 1 */
    bool from_end; /* the queries continue a sequence, so the next call may well have more keys */
    double scale, dropout;
    const int64_t *seed;
    const int64_t *last; /* NULL, or for a single query forward, the last key that each entry's sees */
    void *log_sum;
    th_heads query, key, value, output, bias, mask;
    struct {
        th_heads query, key, value, output;
        th_heads bias; /* of the computed type, and added to */
    } gradient;
};
TH_PRIMITIVE(attention);

TH_INLINE bool th_is_causal(const struct th_attention *p)
{
    return p->reach < p->keys - 1;
}

/* How many of an entry's keys count. A `last` that is out of range has been reported, and leaves none. */
TH_INLINE int64_t th_length_of_entry(const struct th_attention *p, int64_t entry)
{
    return !p->last ? p->keys : (uint64_t)p->last[entry] < (uint64_t)p->keys ? p->last[entry] + 1 : 0;
}

/* In elements. */
TH_INLINE int64_t th_row_offset(const th_heads *tensor, int64_t entry, int64_t head, int64_t row)
{
    return entry * tensor->stride[0] + head * tensor->stride[1] + row * tensor->stride[2];
}

static inline th_heads th_heads_of(const th_view *view)
{
    th_heads heads = {view->data, {0}};
    for (int d = 0; d < view->shape.rank; d++)
        heads.stride[d] = view->shape.size[d] > 1 ? view->stride[d] : 0;
    return heads;
}

static inline th_view th_view_of_heads(const th_call *call, th_type type, const th_heads *tensor, const th_shape *shape)
{
    th_view view = th_dense_view(tensor->data, type, call->device, shape);
    for (int d = 0; d < 4; d++)
        view.stride[d] = tensor->stride[d];
    return view;
}

/* The public functions' arguments, in their order. */
typedef struct {
    th_arg output, log_sum, query, key, value, bias, mask, seed;
    double scale;
    THCausality causality;
    double dropout;
} th_attention_args;

typedef struct {
    th_arg query, key, value, bias, output;
} th_attention_gradients;

THStatus th_attend(th_call *call, const th_attention_args *args);
THStatus th_attend_backward(th_call *call, const th_attention_gradients *gradients, const th_attention_args *args);

TH_END_C
