#include "THX/programs/layers.h"

extern const thx_op thx_op_addmm, thx_op_fused_linear, thx_op_linear, thx_op_matmul, thx_op_mm;

static bool is_one(thx_term factor)
{
    return thx_scalar_of(&factor.constant).value == 1;
}

bool thx_is_layer(const THXProgram *draft, const thx_program_step *step, thx_layer *layer)
{
    if (!step || !step->op)
        return false;
    const thx_term *o = step->operands;
    if (step->op == &thx_op_linear)
        *layer = (thx_layer){o[0].value, o[1].value, o[2].value, 0, false};
    else if (step->op == &thx_op_fused_linear && strcmp(o[4].constant.as.text, "none") == 0 && !step->results[1])
        *layer = (thx_layer){o[0].value, o[1].value, o[2].value, o[3].value, false};
    else if (step->op == &thx_op_mm || step->op == &thx_op_matmul)
        *layer = (thx_layer){o[0].value, o[1].value, 0, 0, true};
    else if (step->op == &thx_op_addmm && o[0].value && is_one(o[3]) && is_one(o[4]))
        *layer = (thx_layer){o[1].value, o[2].value, o[0].value, 0, true};
    else
        return false;
    if (!layer->input || !layer->weight || !thx_is_pure(draft, step))
        return false;
    const thx_value *values = draft->values.items, *result = &values[step->results[0]], *bias = &values[layer->bias];
    return values[layer->weight].rank == 2 && thx_is_floating(result->type) && thx_bytes_of(result) > 0 &&
           thx_is_reshaped(draft, step->results[0]) &&
           (!layer->bias || (bias->rank == 1 && bias->sizes[0] == result->sizes[result->rank - 1]));
}

THXTensor thx_weight_layout(const THXProgram *draft, const thx_layer *layer, bool transposed)
{
    const THXTensor given = thx_layout_of(draft, layer->weight);
    THXTensor layout = given;
    for (int d = 0; d < 2 && transposed != layer->is_transposed; d++) {
        layout.shape.size[d] = given.shape.size[1 - d];
        layout.stride[d] = given.stride[1 - d];
    }
    return layout;
}

thx_program_step thx_emitted(thx_builder *b, const thx_program_step *source, int result)
{
    THXScope *s = b->s;
    if (!thx_ok(s) || !CHECK(!b->lacks, "no op fits in place of %s", source->op->name))
        return (thx_program_step){.op = NULL};
    thx_program_step step = b->p->steps.items[--b->p->steps.count];
    step.source = source->source;
    for (int i = 0; i < step.result_count; i++)
        ((int *)step.results)[i] = i == 0 ? result : 0;
    return step;
}
