#include "THX/call/formula.h"

#include "THX/call/intercept.h"

static inline THOperand operand(thx_header *header, const THXTensor *tensor, const thx_shape *shape)
{
    const thx_shape *own = &tensor->shape;
    if (own->rank > 0 && (own == shape || thx_same_sizes(own, shape))) /* a formula leaves these arrays as they are */
        header->typed = (th_tensor){
            (int64_t *)own->size, (int64_t *)tensor->stride, own->rank, tensor->storage, tensor->offset, 1, 0};
    else
        thx_expanded_header_of(header, tensor, shape);
    return (THOperand){&header->typed, (THType)thx_stored_type(tensor->type)};
}

void thx_apply(THXScope *s, const THXTensor *out, const thx_map *map)
{
    STOP_UNLESS(thx_ok(s) && thx_count(&out->shape) > 0);
    if (thx_is_intercepted(out)) {
        thx_interception->take(thx_interception, out, map);
        return;
    }
    thx_header headers[1 + THX_MOST_INPUTS];
    THOperand inputs[THX_MOST_INPUTS];
    for (int k = 0; k < map->count; k++)
        inputs[k] = operand(&headers[1 + k], map->in[k], &out->shape);
    const THOperand result = operand(&headers[0], out, &out->shape);
    const THType type = (THType)thx_stored_type(map->type);
    const THScalar p = {.i = map->p.i}, q = {.i = map->q.i};
    if (out->device == THX_CPU)
        THFormula_apply(map->formula, type, result, inputs, map->count, p, q);
    THX_WITH_THC(else THCudaFormula_apply(out->state, map->formula, type, result, inputs, map->count, p, q));
    thx_check_typed(s);
}
