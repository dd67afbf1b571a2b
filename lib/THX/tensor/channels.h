/* The layout of batch x channels x ... in which the channels are last in memory. */
#pragma once

#include "THX/tensor/tensor.h"

static inline void thx_set_channels_last(THXTensor *tensor)
{
    const thx_shape *shape = &tensor->shape;
    int64_t stride = th_max(shape->size[1], 1);
    for (int d = shape->rank - 1; d > 1; stride *= th_max(shape->size[d--], 1))
        tensor->stride[d] = stride;
    tensor->stride[0] = stride;
    tensor->stride[1] = 1;
}

/* Whether a tensor of rank 3 or more lies just so, and is not contiguous too. */
static inline bool thx_has_channels_last(const THXTensor *tensor)
{
    const thx_shape *shape = &tensor->shape;
    int64_t stride = shape->size[1];
    bool lies_so = tensor->stride[1] == 1 && !THXTensor_isContiguous(tensor);
    for (int d = shape->rank - 1; lies_so && d > 1; stride *= shape->size[d--])
        lies_so = shape->size[d] == 1 || tensor->stride[d] == stride;
    return lies_so && (shape->size[0] == 1 || tensor->stride[0] == stride);
}
