/* What pooling and convolution share. */
#pragma once

#include "THX/call/table.h"
#include "THX/tensor/channels.h"

/* Fills `dims` entries from a list with an entry for each, or one for all. An empty list leaves them as they are. */
static inline void thx_read_window(THXScope *s, int64_t *entries, int dims, thx_integers list)
{
    REQUIRE(list.count == 0 || list.count == 1 || list.count == dims,
            "%s has %d entries, but the window has %d dimensions", list.name, list.count, dims);
    REQUIRE(list.items || list.count == 0, "%s is NULL", list.name);
    for (int d = 0; d < dims && list.count > 0; d++)
        entries[d] = list.items[d % list.count];
}

/* Checks for channels x space, or a batch of them, in which only the batch may be empty. */
static inline bool thx_check_images(THXScope *s, const THXTensor *images, int dims)
{
    const thx_shape *shape = &images->shape;
    const bool batched = shape->rank == dims + 2;
    bool filled = true;
    for (int d = batched; d < shape->rank; d++)
        filled &= shape->size[d] > 0;
    return CHECK(batched || shape->rank == dims + 1, "the input must have rank %d or %d, but is %s", dims + 1, dims + 2,
                 THX_TEXT(shape)) &&
           CHECK(filled, "only the batch may be empty, but the input is %s", THX_TEXT(shape));
}

/* OUTPUT for one call. On a GPU, a fresh result has its channels last if `model`, a batch of planes or volumes, has. */
#define IMAGES(result, shape, type, model, dims) thx_images_output(s, result, #result, shape, type, model, dims)
static inline THXTensor *thx_images_output(THXScope *s, THXTensor *result, const char *name, const thx_shape *shape,
                                           THXType type, const THXTensor *model, int dims)
{
    const bool fresh = THXTensor_type(result) == THX_AUTO;
    THXTensor *out = thx_output(s, result, name, shape, type, THX_ONE_CALL);
    if (fresh && thx_ok(s) && out->device != THX_CPU && dims > 1 && shape->rank == dims + 2 &&
        thx_has_channels_last(model))
        thx_set_channels_last(out);
    return out;
}

/* The elements of each plane at the positions that a max pooling gave. */
static inline THXTensor *thx_picked_from_planes(THXScope *s, const THXTensor *planes, const THXTensor *indices,
                                                int dims)
{
    const THXTensor *picked = thx_gather(s, thx_flatten(s, planes, -dims, -1), -1, thx_flatten(s, indices, -dims, -1));
    return thx_reshape(s, picked, indices->shape.size, indices->shape.rank);
}
