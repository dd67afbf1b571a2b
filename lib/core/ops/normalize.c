#include "core/ops/normalize.h"

#include <inttypes.h>

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/operand.h"
#include "core/ops/axis.h"

typedef struct {
    struct th_normalize problem;
    th_view input;
    th_shape statistics, channels;
} norm;

static THStatus read_input(th_call *call, const th_norm_args *args, norm *n)
{
    TH_TRY(th_read(call, args->input, &n->input));
    TH_TRY(th_check_not_empty(args->input, &n->input));
    const th_shape *shape = &n->input.shape;
    const int64_t count = th_count(shape);
    struct th_normalize *p = &n->problem;
    *p = (struct th_normalize){.type = n->input.type,
                               .centred = args->kind != TH_RMS_NORM,
                               .groups = 1,
                               .inner = 1,
                               .vector_type = args->weight.type};
    if (args->kind == TH_GROUP_NORM) {
        TH_REQUIRE(shape->rank > 1, args->input.position, "%s must be [batch x channels x ...], but has size %s",
                   args->input.name, TH_TEXT(shape));
        TH_REQUIRE(args->groups > 0 && shape->size[1] % args->groups == 0, args->groups_position,
                   "%" PRId64 " channels do not make %" PRId64 " groups", shape->size[1], args->groups);
        n->statistics = *TH_SHAPE(shape->size[0], args->groups);
        n->channels = *TH_SHAPE(shape->size[1]);
        p->groups = args->groups;
        p->inner = count / (shape->size[0] * shape->size[1]);
    } else {
        n->channels = *TH_SHAPE(shape->size[shape->rank - 1]);
        n->statistics = *TH_SHAPE(count / n->channels.size[0]);
    }
    p->rows = th_count(&n->statistics);
    p->length = count / p->rows;
    return TH_OK;
}

static THStatus read_if_given(th_call *call, th_arg arg, const th_shape *shape, const void **array)
{
    return arg.tensor ? th_read_array(call, arg, shape, array) : TH_OK;
}

static THStatus write_array(th_call *call, th_arg arg, const th_shape *shape, int flags, void **array)
{
    th_view view;
    TH_TRY(th_write(call, arg, shape, TH_DENSE | flags, &view));
    *array = view.data;
    return TH_OK;
}

static THStatus write_if_given(th_call *call, th_arg arg, const th_shape *shape, int flags, void **array)
{
    return arg.tensor ? write_array(call, arg, shape, flags, array) : TH_OK;
}

static THStatus as_rows(th_call *call, th_view *view, int64_t length, const void **data, int64_t *stride)
{
    TH_TRY(th_make_rows(call, view, length));
    *data = view->data;
    *stride = view->stride[0];
    return TH_OK;
}

/* A lone row's sum may be written where a vector lies, before that is read. */
static THStatus keep_from_sum(th_call *call, const struct th_normalize *p, const void **vector)
{
    if (!p->addend || !*vector || (*vector != p->sum && *vector != p->out))
        return TH_OK;
    th_view view = th_dense_view((void *)*vector, p->vector_type, call->device, TH_SHAPE(p->length));
    TH_TRY(th_make_private(call, &view, view.type));
    *vector = view.data;
    return TH_OK;
}

THStatus th_norm_forward(th_call *call, const th_norm_args *args, double eps)
{
    norm n;
    struct th_normalize *p = &n.problem;
    TH_TRY(read_input(call, args, &n));
    TH_TRY(read_if_given(call, args->weight, &n.channels, &p->weight));
    TH_TRY(read_if_given(call, args->bias, &n.channels, &p->bias));
    TH_TRY(read_if_given(call, args->addend, &n.input.shape, &p->addend));
    TH_REQUIRE(args->addend.tensor || !args->sum.tensor, args->sum.position, "%s must be NULL without an addend",
               args->sum.name);
    TH_TRY(write_array(call, args->result, &n.input.shape, TH_IN_PLACE, &p->out));
    TH_TRY(write_if_given(call, args->sum, &n.input.shape, TH_IN_PLACE, &p->sum));
    TH_TRY(keep_from_sum(call, p, &p->weight));
    TH_TRY(keep_from_sum(call, p, &p->bias));
    TH_TRY(write_if_given(call, args->mean, &n.statistics, 0, &p->mean));
    TH_TRY(write_if_given(call, args->rstd, &n.statistics, 0, &p->rstd));
    if (th_has_planes(p))
        TH_TRY(th_make_dense(call, &n.input, p->type));
    TH_TRY(as_rows(call, &n.input, p->length, &p->values, &p->values_stride));
    p->eps = eps;
    p->branch_type = args->result.type;
    return call->backend->normalize(call, p);
}

THStatus th_norm_backward(th_call *call, const th_norm_args *args)
{
    norm n;
    th_view gradient;
    struct th_normalize *p = &n.problem;
    TH_TRY(read_input(call, args, &n));
    TH_TRY(th_read(call, args->gradient, &gradient));
    TH_TRY(th_check_shape(args->gradient, &gradient, &n.input.shape));
    if (p->centred)
        TH_TRY(th_read_array(call, args->mean, &n.statistics, (const void **)&p->mean));
    TH_TRY(th_read_array(call, args->rstd, &n.statistics, (const void **)&p->rstd));
    TH_TRY(read_if_given(call, args->weight, &n.channels, &p->weight));
    TH_TRY(read_if_given(call, args->addend, &n.input.shape, &p->addend));
    if (args->result.tensor || args->addend.tensor || args->rounded.tensor)
        TH_TRY(write_array(call, args->result, &n.input.shape, TH_IN_PLACE, &p->out));
    TH_TRY(write_if_given(call, args->rounded, &n.input.shape, TH_IN_PLACE, &p->rounded));
    TH_TRY(write_if_given(call, args->weight_gradient, &n.channels, 0, &p->weight_gradient));
    TH_TRY(write_if_given(call, args->bias_gradient, &n.channels, 0, &p->bias_gradient));
    p->branch_type = gradient.type;

    if (th_has_planes(p)) {
        TH_TRY(th_make_dense(call, &n.input, p->type));
        TH_TRY(th_make_dense(call, &gradient, p->type));
    }
    TH_TRY(as_rows(call, &n.input, p->length, &p->values, &p->values_stride));
    TH_TRY(as_rows(call, &gradient, p->length, &p->gradient, &p->gradient_stride));
    return p->out || p->weight_gradient || p->bias_gradient ? call->backend->normalize(call, p) : TH_OK;
}
