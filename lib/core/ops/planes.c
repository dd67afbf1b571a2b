#include "core/ops/planes.h"

#include "core/base/copy.h"
#include "core/base/operand.h"

static bool is_channels_last(const th_view *view, int channels)
{
    if (channels < 0 || th_is_dense(view))
        return false;
    th_view moved = *view;
    for (int d = channels; d < view->shape.rank - 1; d++)
        th_transpose(&moved, d, d + 1);
    return th_is_dense(&moved);
}

THStatus th_take_planes(th_call *call, th_view *view, int channels, bool *is_last)
{
    *is_last = is_channels_last(view, channels);
    return *is_last ? TH_OK : th_make_dense(call, view, view->type);
}

THStatus th_write_planes(th_call *call, th_arg arg, const th_shape *shape, int channels, th_view *view, bool *is_last)
{
    const bool may_stay = arg.tensor && th_tensor_layout(arg, view) == TH_OK && th_same_shape(&view->shape, shape) &&
                          is_channels_last(view, channels);
    TH_TRY(th_write(call, arg, shape, may_stay ? TH_ANY_LAYOUT : TH_DENSE, view));
    *is_last = !th_is_dense(view);
    return TH_OK;
}

th_view th_planes_view(const th_call *call, th_planes planes, char *data, bool is_last)
{
    th_view view =
        th_dense_view(data, planes.type, call->device, TH_SHAPE(planes.batch, planes.channels, planes.length));
    if (is_last) {
        view.stride[1] = 1;
        view.stride[2] = planes.channels;
    }
    return view;
}

static THStatus transpose(th_call *call, th_planes planes, char *to, bool is_last, char *from)
{
    const th_view target = th_planes_view(call, planes, to, is_last),
                  source = th_planes_view(call, planes, from, !is_last);
    return th_copy_view(call, &target, &source);
}

THStatus th_lay_out(th_call *call, th_planes planes, char **data, bool is_last, bool wants_last, bool is_read)
{
    char *given = *data;
    if (!given || is_last == wants_last || planes.channels == 1 || planes.length == 1)
        return TH_OK;
    TH_TRY(th_scratch(call, planes.batch * planes.channels * planes.length, th_width(planes.type), data));
    return is_read ? transpose(call, planes, *data, wants_last, given) : TH_OK;
}

THStatus th_lay_back(th_call *call, th_planes planes, char *result, bool is_last, char *computed)
{
    return computed == result ? TH_OK : transpose(call, planes, result, is_last, computed);
}
