#include "core/ops/rotation.h"

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/operand.h"

/* Gives a table a row for each of `shape`, or returns false. */
static bool spread(th_view *table, const th_shape *shape)
{
    if (table->shape.rank == 0 || table->shape.rank > shape->rank)
        return false;
    while (table->shape.rank < shape->rank)
        th_insert_dim(table, 0, 1, 0);
    const int last = shape->rank - 1;
    for (int d = 0; d < last; d++) {
        if (table->shape.size[d] == 1)
            table->stride[d] = 0;
        else if (table->shape.size[d] != shape->size[d])
            return false;
        table->shape.size[d] = shape->size[d];
    }
    return table->shape.size[last] <= shape->size[last] / 2;
}

THStatus th_rotate_views(th_call *call, th_view out, th_view x, const th_view *cosines, const th_view *sines,
                         bool interleaved, bool backward)
{
    const int last = x.shape.rank - 1;
    struct th_rotation problem = {
        .step = {out.stride[last], x.stride[last], cosines->stride[last], sines->stride[last]},
        .pairs = cosines->shape.size[last],
        .interleaved = interleaved,
        .backward = backward};
    th_plan_slices(&problem.rows, (const th_view *[]){&out, &x, cosines, sines}, 4, last, TH_MEMORY_ORDER);
    TH_TRY(call->backend->rotation(call, &problem));

    const int64_t rest = x.shape.size[last] - 2 * problem.pairs;
    if (rest == 0 || out.data == x.data)
        return TH_OK;
    th_narrow(&out, last, 2 * problem.pairs, rest);
    th_narrow(&x, last, 2 * problem.pairs, rest);
    return th_copy_view(call, &out, &x);
}

THStatus th_rotate(th_call *call, th_arg result, th_arg input, th_arg cos, th_arg sin, bool interleaved, bool backward)
{
    th_view out, x, cosines, sines;
    TH_TRY(th_read(call, input, &x));
    TH_TRY(th_read(call, cos, &cosines));
    TH_TRY(th_read(call, sin, &sines));
    const th_shape given = cosines.shape;
    TH_REQUIRE(x.shape.rank == 0 || spread(&cosines, &x.shape), cos.position,
               "cos of size %s must broadcast to %s of size %s, with at most one angle for each pair", TH_TEXT(&given),
               input.name, TH_TEXT(&x.shape));
    TH_TRY(th_check_shape(sin, &sines, &given));
    TH_TRY(th_write(call, result, &x.shape, TH_IN_PLACE, &out));
    if (x.shape.rank == 0)
        return TH_OK;
    spread(&sines, &x.shape);
    return th_rotate_views(call, out, x, &cosines, &sines, interleaved, backward);
}
