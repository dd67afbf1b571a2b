/* The life and geometry of storages and tensors. */
#pragma once

#include "core/call.h"

/* A storage as a public function received it; generic files make one with STORAGE_ARG. */
typedef struct {
    th_storage *storage;
    const char *name;
    short position;
    bool on_host;
    th_type type;
} th_storage_arg;

/* Storages are made in the call's own memory and of its type. A NULL allocator means the default one. If `data` is
 * NULL, `size` elements are allocated; else the storage takes `data` over, if the call succeeds. */
THStatus th_storage_new(th_call *call, void *data, ptrdiff_t size, void *allocator, void *context, th_storage **result);
THStatus th_storage_resize(th_call *call, th_storage_arg arg, ptrdiff_t size);
void th_storage_retain(th_storage *storage);
THStatus th_storage_release(th_call *call, th_storage *storage);
/* All of a storage as a vector. */
THStatus th_storage_view(th_storage_arg arg, th_view *view);

/* An empty tensor in the call's own memory. */
THStatus th_tensor_new(th_call *call, th_tensor **result);
THStatus th_tensor_release(th_call *call, th_tensor *tensor);

/* Does all that can fail before the tensor takes `layout` at its present offset: makes room for the dimensions and
 * grows the storage. Sets the layout's data and device. The tensor still looks as it did. */
THStatus th_tensor_reserve(th_call *call, th_arg arg, th_view *layout);
/* Gives a reserved tensor the layout's sizes and strides. */
void th_tensor_set_layout(th_tensor *tensor, const th_view *layout);
/* The public resize. `strides` may be NULL, and a negative one is computed. */
THStatus th_tensor_resize(th_call *call, th_arg arg, const th_shape *shape, const int64_t *strides);
