#include "core/ops/batch_norm.h"

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/operand.h"
#include "core/ops/map.h"

enum { CHANNELS = 1 };
typedef enum { REQUIRED, OPTIONAL } need;

static THStatus read_input(th_call *call, th_arg input, th_view *view)
{
    TH_TRY(th_read(call, input, view));
    TH_REQUIRE(view->shape.rank > CHANNELS, input.position, "%s must be [batch x channels x ...], but has size %s",
               input.name, TH_TEXT(&view->shape));
    return TH_OK;
}

static THStatus read_channels(th_call *call, th_arg arg, need needed, const th_view *input, const void **array)
{
    if (!arg.tensor && needed == OPTIONAL)
        return TH_OK;
    return th_read_array(call, arg, TH_SHAPE(input->shape.size[CHANNELS]), array);
}

static THStatus write_channels(th_call *call, th_arg arg, need needed, const th_view *input, void **array)
{
    th_view view;
    if (!arg.tensor && needed == OPTIONAL)
        return TH_OK;
    TH_TRY(th_write(call, arg, TH_SHAPE(input->shape.size[CHANNELS]), TH_DENSE, &view));
    *array = view.data;
    return TH_OK;
}

static THStatus update_channels(th_call *call, th_arg arg, const th_view *input, void **array)
{
    th_view view;
    if (!arg.tensor)
        return TH_OK;
    TH_TRY(th_update(call, arg, TH_DENSE, &view));
    *array = view.data;
    return th_check_shape(arg, &view, TH_SHAPE(input->shape.size[CHANNELS]));
}

/* An optional input of the size of `input`. Its view has no data if it is absent. */
static THStatus read_like(th_call *call, th_arg arg, need needed, const th_view *input, th_view *view)
{
    view->data = NULL;
    if (!arg.tensor && needed == OPTIONAL)
        return TH_OK;
    TH_TRY(th_read(call, arg, view));
    return th_check_shape(arg, view, &input->shape);
}

static THStatus arrange(th_call *call, const th_arrangement *arrangement, th_view *view, const void **array)
{
    if (view->data)
        TH_TRY(th_arrange_input(call, arrangement, view));
    *array = view->data;
    return TH_OK;
}

static THStatus write_statistics(th_call *call, const th_batch_norm_args *args, const th_view *input,
                                 struct th_channel_sums *sums)
{
    TH_TRY(update_channels(call, args->running_mean, input, &sums->running_mean));
    TH_TRY(update_channels(call, args->running_variance, input, &sums->running_variance));
    TH_TRY(write_channels(call, args->mean, REQUIRED, input, &sums->mean));
    return write_channels(call, args->invstd, REQUIRED, input, &sums->invstd);
}

THStatus th_batch_norm_stats(th_call *call, const th_batch_norm_args *args, double momentum, double eps)
{
    th_view input;
    TH_TRY(read_input(call, args->input, &input));
    struct th_channel_sums sums = {.type = input.type, .momentum = momentum, .eps = eps};
    TH_TRY(write_statistics(call, args, &input, &sums));
    const th_arrangement arrangement = th_arrange(&input, CHANNELS);
    sums.axis = arrangement.axis;
    TH_TRY(arrange(call, &arrangement, &input, &sums.values));
    return call->backend->channel_sums(call, &sums);
}

static THStatus read_coefficients(th_call *call, const th_batch_norm_args *args, bool with_statistics,
                                  const th_view *input, struct th_channel_map *map)
{
    *map = (struct th_channel_map){.type = input->type};
    if (with_statistics) {
        TH_TRY(read_channels(call, args->mean, REQUIRED, input, &map->mean));
        TH_TRY(read_channels(call, args->invstd, REQUIRED, input, &map->invstd));
    }
    TH_TRY(read_channels(call, args->weight, OPTIONAL, input, &map->weight));
    return read_channels(call, args->bias, OPTIONAL, input, &map->bias);
}

/* Runs the map into `out`, unless that has no data, and with `adds_up` the sums before it. */
static THStatus run(th_call *call, const th_arrangement *arrangement, struct th_channel_sums *sums, bool adds_up,
                    const th_view *out)
{
    th_view buffer = *out;
    if (out->data)
        TH_TRY(th_arrange_output(call, arrangement, out, &buffer));
    sums->axis = sums->map.axis = arrangement->axis;
    sums->map.out = buffer.data;
    if (adds_up)
        TH_TRY(call->backend->channel_sums(call, sums));
    else if (out->data)
        TH_TRY(call->backend->channel_map(call, &sums->map));
    return th_deliver_output(call, out, &buffer);
}

THStatus th_batch_norm_apply(th_call *call, const th_batch_norm_args *args)
{
    th_view input, out;
    struct th_channel_sums sums = {0};
    TH_TRY(read_input(call, args->input, &input));
    TH_TRY(read_coefficients(call, args, true, &input, &sums.map));
    TH_TRY(th_write(call, args->result, &input.shape, TH_IN_PLACE, &out));
    const th_arrangement arrangement = th_arrange(&out, CHANNELS);
    TH_TRY(arrange(call, &arrangement, &input, &sums.map.values));
    return run(call, &arrangement, &sums, false, &out);
}

/* Gives the statistics that are wanted outside training. */
static THStatus report_running(th_call *call, const struct th_channel_sums *sums, int64_t channels)
{
    const th_type type = th_computed_type(sums->type);
    th_view to = th_dense_view(sums->mean, type, call->device, TH_SHAPE(channels)), from = to;
    from.data = (char *)sums->map.mean;
    if (to.data)
        TH_TRY(th_copy_view(call, &to, &from));
    if (!(to.data = sums->invstd))
        return TH_OK;
    from.data = (char *)sums->map.variance;
    TH_TRY(
        th_map_views(call, (th_formula){.op = TH_OP_add, .p = th_scalar_of(type, sums->eps)}, &to, &from, NULL, NULL));
    return th_map_views(call, (th_formula){.op = TH_OP_rsqrt}, &to, &to, NULL, NULL);
}

THStatus th_batch_norm(th_call *call, const th_batch_norm_args *args, bool training, double momentum, double eps,
                       bool rectifies)
{
    th_view input, addend, out;
    TH_TRY(read_input(call, args->input, &input));
    TH_TRY(read_like(call, args->addend, OPTIONAL, &input, &addend));
    struct th_channel_sums sums = {.type = input.type, .momentum = momentum, .eps = eps};
    struct th_channel_map *map = &sums.map;
    TH_TRY(read_coefficients(call, args, false, &input, map));
    if (training) {
        TH_TRY(write_statistics(call, args, &input, &sums));
        map->mean = sums.mean;
        map->invstd = sums.invstd;
    } else {
        TH_TRY(read_channels(call, args->running_mean, REQUIRED, &input, &map->mean));
        TH_TRY(read_channels(call, args->running_variance, REQUIRED, &input, &map->variance));
        TH_TRY(write_channels(call, args->mean, OPTIONAL, &input, &sums.mean));
        TH_TRY(write_channels(call, args->invstd, OPTIONAL, &input, &sums.invstd));
    }
    TH_TRY(th_write(call, args->result, &input.shape, addend.data ? TH_ANY_LAYOUT : TH_IN_PLACE, &out));

    const th_arrangement arrangement = th_arrange(&out, CHANNELS);
    TH_TRY(arrange(call, &arrangement, &input, &sums.values));
    TH_TRY(arrange(call, &arrangement, &addend, &map->addend));
    map->values = sums.values;
    map->eps = eps;
    map->rectifies = rectifies;
    if (!training)
        TH_TRY(report_running(call, &sums, arrangement.axis.length));
    return run(call, &arrangement, &sums, training, &out);
}

THStatus th_batch_norm_backward(th_call *call, const th_batch_norm_args *args, bool training, bool rectifies)
{
    th_view input, gradient, more, output, out = {0}, of_addend = {0}, passed = {0};
    TH_TRY(read_input(call, args->input, &input));
    TH_TRY(read_like(call, args->gradient, REQUIRED, &input, &gradient));
    TH_TRY(read_like(call, args->more, OPTIONAL, &input, &more));
    TH_TRY(read_like(call, args->output, OPTIONAL, &input, &output));
    struct th_channel_sums sums = {.type = input.type, .rectifies = rectifies};
    struct th_channel_map *map = &sums.map;
    TH_TRY(read_coefficients(call, args, true, &input, map));
    TH_TRY(write_channels(call, args->weight_gradient, OPTIONAL, &input, &sums.weight_gradient));
    TH_TRY(write_channels(call, args->bias_gradient, OPTIONAL, &input, &sums.bias_gradient));
    if (args->result.tensor)
        TH_TRY(th_write(call, args->result, &input.shape, TH_IN_PLACE, &out));
    if (args->addend_gradient.tensor)
        TH_TRY(th_write(call, args->addend_gradient, &input.shape, TH_ANY_LAYOUT, &of_addend));
    else if (more.data || output.data)
        TH_TRY(th_scratch_view(call, &of_addend, input.type, &input.shape));

    const th_arrangement arrangement = th_arrange(&input, CHANNELS);
    TH_TRY(arrange(call, &arrangement, &input, &sums.values));
    TH_TRY(arrange(call, &arrangement, &gradient, &sums.gradient));
    TH_TRY(arrange(call, &arrangement, &more, &sums.more));
    TH_TRY(arrange(call, &arrangement, &output, &sums.output));
    if (args->addend_gradient.tensor)
        TH_TRY(th_arrange_output(call, &arrangement, &of_addend, &passed));
    else
        passed = of_addend;
    TH_TRY(th_scratch(call, arrangement.axis.length, sizeof(double), &sums.drift));
    TH_TRY(th_scratch(call, arrangement.axis.length, sizeof(double), &sums.slope));
    sums.mean = (void *)map->mean;
    sums.invstd = (void *)map->invstd;
    sums.passed = passed.data;
    if (training) {
        map->values = sums.values;
        map->gradient = sums.passed ? sums.passed : sums.gradient;
        map->drift = sums.drift;
        map->slope = sums.slope;
        map->rectifies = rectifies && !sums.passed;
    } else { /* the statistics are constants, so the gradient is only scaled */
        map->values = sums.gradient;
        map->mean = NULL;
    }
    TH_TRY(run(call, &arrangement, &sums, training || sums.weight_gradient || sums.bias_gradient, &out));
    return th_deliver_output(call, &of_addend, &passed);
}
