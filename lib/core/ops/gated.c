#include "core/ops/gated.h"

#include "core/base/backend.h"
#include "core/base/operand.h"

THStatus th_gated_gradients(th_call *call, th_op forward, th_op backward, th_arg at_gate, th_arg at_t, th_arg gradient,
                            th_arg gate, th_arg t)
{
    th_view slopes, gates, values, out[2];
    TH_TRY(th_read(call, gradient, &slopes));
    TH_TRY(th_read(call, gate, &gates));
    TH_TRY(th_read(call, t, &values));
    TH_TRY(th_check_shape(gate, &gates, &slopes.shape));
    TH_TRY(th_check_shape(t, &values, &slopes.shape));
    TH_TRY(th_write(call, at_gate, &slopes.shape, TH_ANY_LAYOUT, &out[0]));
    TH_TRY(th_write(call, at_t, &slopes.shape, TH_ANY_LAYOUT, &out[1]));
    if (slopes.shape.rank == 0)
        return TH_OK;

    struct th_gated problem = {.at_gate = {.formula.op = backward, .type = slopes.type},
                               .at_t = {.formula.op = forward, .type = slopes.type},
                               .lie_alike = true};
    for (int d = 0; d < slopes.shape.rank; d++)
        problem.lie_alike &= out[0].stride[d] == out[1].stride[d];
    const bool gate_is_last = forward == TH_OP_glu;
    th_plan(&problem.at_gate.loop, (const th_view *[]){&out[0], &slopes, &gates, &values}, 4, TH_MEMORY_ORDER);
    th_plan(&problem.at_t.loop,
            (const th_view *[]){&out[1], gate_is_last ? &slopes : &gates, gate_is_last ? &gates : &slopes}, 3,
            TH_MEMORY_ORDER);
    return call->backend->gated(call, &problem);
}
