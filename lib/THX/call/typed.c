#include "THX/call/typed.h"

#include "THX/call/intercept.h"

void *thx_expanded_header_of(thx_header *header, const THXTensor *tensor, const thx_shape *shape)
{
    header->size[0] = header->stride[0] = 1;
    bool empty = false;
    for (int d = 0, own = tensor->shape.rank - shape->rank; d < shape->rank; d++, own++) {
        empty |= shape->size[d] == 0;
        header->size[d] = shape->size[d];
        header->stride[d] = own >= 0 && tensor->shape.size[own] == shape->size[d] ? tensor->stride[own] : 0;
    }
    const int rank = empty ? 0 : THMax(shape->rank, 1);
    header->typed = (th_tensor){header->size, header->stride, rank, tensor->storage, tensor->offset, 1, 0};
    return &header->typed;
}

void *thx_header_of(thx_header *header, const THXTensor *tensor)
{
    if (thx_interception)
        thx_interception->has_missed = true;
    return tensor ? thx_expanded_header_of(header, tensor, &tensor->shape) : NULL;
}

void *thx_next_header_of(thx_header **next, const THXTensor *tensor)
{
    return thx_header_of((*next)++, tensor);
}

THXTensor *thx_adopt(THXScope *s, th_tensor *typed, THXType type)
{
    THXTensor made = {.type = type, .device = thx_device(s), .storage = typed->storage, .shape = *THX_SHAPE(0)};
    made.state = made.device == THX_CPU ? NULL : s->state;
    made.shape.rank = THMax(typed->nDimension, 1);
    for (int d = 0; d < typed->nDimension; d++) {
        made.shape.size[d] = typed->size[d];
        made.stride[d] = typed->stride[d];
    }
    THXTensor *adopted = thx_shared(s, &made);
    thx_release(&made);
    THFree(typed->size);
    THFree(typed->stride);
    return adopted;
}

void *thx_typed_list(THXScope *s, thx_tensors list, int count, THXType type)
{
    CHECK(list.count == count, "%s has %d tensors, not %d", list.name, list.count, count);
    thx_header *headers = thx_host_memory(s, count, sizeof *headers);
    void **typed = thx_host_memory(s, count, sizeof *typed);
    for (int i = 0; i < count && thx_ok(s); i++) {
        CHECK(!list.items[i] || list.items[i]->type == type, "%s[%d] must be %s, not %s", list.name, i,
              THXType_name(type), THXType_name(list.items[i]->type));
        typed[i] = thx_header_of(&headers[i], list.items[i]);
    }
    return typed;
}
