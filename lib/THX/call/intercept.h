/* Finds out which formulas an op is made of, by running it with its pointwise typed calls on a GPU intercepted. */
#pragma once

#include "THX/tensor/tensor.h"

struct thx_map;

typedef struct thx_interceptor {
    /* In place of the call. A map without a formula is a copy. */
    void (*take)(struct thx_interceptor *self, const THXTensor *out, const struct thx_map *map);
    bool has_missed; /* a typed call of another kind, which has run as usual */
} thx_interceptor;

/* The thread's, which is usually NULL. */
extern _Thread_local thx_interceptor *thx_interception;

static inline bool thx_is_intercepted(const THXTensor *out)
{
    return out->device != THX_CPU && thx_interception;
}
