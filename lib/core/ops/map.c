#include "core/ops/map.h"

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/operand.h"
#include "core/ops/power.h"

/* views[0] is the output. The inputs may be reordered. */
static THStatus run(th_call *call, th_type type, const th_formula *formula, const th_view *views[])
{
    if (views[0]->shape.rank == 0)
        return TH_OK;
    struct th_map map;
    map.formula = *formula;
    map.type = type;
    if (formula->op == TH_OP_pow)
        map.formula.op = th_cheapest_power(formula->p.f);
    if (formula->op == TH_OP_where && views[1]->type == TH_Byte) { /* which then needs no converting */
        const th_view *condition = views[1];
        views[1] = views[2];
        views[2] = condition;
        map.formula.op = TH_OP_masked_choice;
    }
    map.in_order = th_may_overlap_itself(views[0]);
    th_plan(&map.loop, views, 1 + th_rows[formula->op].inputs, map.in_order ? TH_ROW_MAJOR : TH_MEMORY_ORDER);
    return call->backend->map(call, &map);
}

THStatus th_map_views(th_call *call, th_formula formula, const th_view *out, const th_view *x, const th_view *y,
                      const th_view *z)
{
    return run(call, (x ? x : out)->type, &formula, (const th_view *[]){out, x, y, z});
}

THStatus th_fill_view(th_call *call, const th_view *out, th_scalar value)
{
    return th_map_views(call, (th_formula){.op = TH_OP_fill, .p = value}, out, NULL, NULL, NULL);
}

THStatus th_storage_fill(th_call *call, th_storage_arg arg, th_scalar value)
{
    th_view view;
    TH_TRY(th_storage_view(arg, &view));
    TH_TRY(th_check_reachable(call, arg.position, arg.name, &view));
    return th_fill_view(call, &view, value);
}

static bool reshape_all(th_view views[], int count, th_shape shape)
{
    for (int k = 0; k < count; k++)
        if (!th_reshape(&views[k], &shape))
            return false;
    return true;
}

/* Gives views with equal element counts one shape. Any of their shapes will do; failing those, inputs are packed. */
static THStatus conform(th_call *call, th_view views[], int count)
{
    bool same = true;
    for (int k = 1; k < count; k++)
        same &= th_same_shape(&views[0].shape, &views[k].shape);
    if (same)
        return TH_OK;

    th_shape shapes[TH_MAX_OPERANDS];
    for (int k = 0; k < count; k++)
        shapes[k] = views[k].shape;
    for (int k = 0; k < count; k++)
        if (reshape_all(views, count, shapes[k]))
            return TH_OK;
    for (int k = 1; k < count; k++)
        TH_TRY(th_make_shaped(call, &views[k], &views[0].shape));
    return TH_OK;
}

THStatus th_pointwise_in(th_call *call, th_type type, th_formula formula, th_arg out, const th_arg inputs[])
{
    const int count = th_rows[formula.op].inputs;
    if (!(th_rows[formula.op].types & (th_is_floating(type) ? TH_FOR_FLOATS : TH_FOR_INTEGERS)))
        return th_fail(TH_BAD_ARGUMENT, "this op is for %s types, not for %s",
                       th_is_floating(type) ? "integer" : "floating", th_type_name(type));

    th_view views[TH_MAX_OPERANDS];
    for (int k = 0; k < count; k++) {
        TH_TRY(th_read(call, inputs[k], &views[1 + k]));
        if (k > 0)
            TH_TRY(th_check_same_count(inputs[k], &views[1 + k], inputs[0], &views[1]));
    }
    if (count > 0)
        TH_TRY(th_write(call, out, &views[1].shape, TH_POINTWISE, &views[0]));
    else
        TH_TRY(th_update(call, out, TH_POINTWISE, &views[0]));
    TH_TRY(conform(call, views, 1 + count));
    return run(call, type, &formula, (const th_view *[]){&views[0], &views[1], &views[2], &views[3]});
}

THStatus th_check_gamma_order(int position, double order)
{
    TH_REQUIRE(order >= 1 && order <= 1 << 20, position, "p is %.0f, but must be from 1 to 2^20", order);
    return TH_OK;
}
