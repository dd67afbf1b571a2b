#include "core/ops/convolve.h"

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/operand.h"
#include "core/ops/map.h"
#include "core/ops/reduce.h"

bool th_has_unit_strides(const th_sliding *sliding)
{
    return sliding->axis[0].stride == 1 && sliding->axis[1].stride == 1 && sliding->axis[2].stride == 1;
}

th_sliding th_reversed(const th_sliding *sliding)
{
    th_sliding back = {.length = sliding->windows, .windows = sliding->length, .taps = sliding->taps};
    for (int d = 0; d < TH_AXES; d++) {
        const th_window_axis *a = &sliding->axis[d];
        back.axis[d] =
            (th_window_axis){a->windows, a->length, a->taps, 1, th_window_span(a) - 1 - a->padding, a->dilation};
    }
    return back;
}

/* One of a problem's three arrays. */
typedef struct {
    th_planes planes;
    char **data;
    bool *is_last;
} array;

static array array_of(struct th_convolve *c, th_convolved which)
{
    const int64_t filters = c->groups * c->filter_count;
    if (which == TH_FEATURES)
        return (array){{c->type, c->batch, filters, c->sliding.windows}, &c->features, &c->channels_last.features};
    if (which == TH_IMAGES)
        return (array){
            {c->type, c->batch, c->groups * c->channels, c->sliding.length}, &c->images, &c->channels_last.images};
    return (array){{c->type, filters, c->channels, c->sliding.taps}, &c->filters, &c->channels_last.filters};
}

static THStatus end(th_call *call, struct th_convolve *c)
{
    const array result = array_of(c, c->wanted);
    const th_view sum = th_planes_view(call, result.planes, *result.data, *result.is_last);
    const th_view terms[] = {{c->bias, c->type, call->device, sum.shape, {0, 1, 0}},
                             th_planes_view(call, result.planes, c->addend, *result.is_last)};
    for (int i = 0; i < TH_COUNT_OF(terms); i++)
        if (terms[i].data)
            TH_TRY(th_map_views(call, (th_formula){.op = TH_OP_cadd, .p = th_scalar_of(c->type, 1)}, &sum, &sum,
                                &terms[i], NULL));
    return c->rectifies ? th_map_views(call, (th_formula){.op = TH_OP_cmaxValue}, &sum, &sum, NULL, NULL) : TH_OK;
}

static THStatus run_as(th_call *call, struct th_convolve *given, struct th_convolve *own, th_convolver *method)
{
    for (th_convolved which = TH_FEATURES; which <= TH_FILTERS; which++) {
        const array a = array_of(own, which);
        TH_TRY(th_lay_out(call, a.planes, a.data, *array_of(given, which).is_last, *a.is_last, which != own->wanted));
    }
    const array result = array_of(given, own->wanted), computed = array_of(own, own->wanted);
    TH_TRY(th_lay_out(call, result.planes, &own->addend, *result.is_last, *computed.is_last, true));
    TH_TRY(method(call, own));
    return th_lay_back(call, result.planes, *result.data, *result.is_last, *computed.data);
}

THStatus th_convolve_as(th_call *call, const struct th_convolve *problem, th_channels_last layouts, th_ending ending,
                        th_convolver *method)
{
    struct th_convolve own = *problem, rest = *problem;
    struct th_convolve *other = ending == TH_ENDS_ALL ? &rest : &own;
    own.channels_last = layouts;
    other->addend = NULL;
    other->rectifies = false;
    (ending == TH_ADDS_BIAS && own.wanted == TH_FEATURES ? &rest : other)->bias = NULL;
    const int mark = call->scratch_count;
    const THStatus status = run_as(call, &rest, &own, method);
    th_release_scratch(call, mark);
    return status == TH_OK ? end(call, &rest) : status;
}

typedef struct {
    th_shape input, weight, output;
} shapes;

static THStatus take(th_call *call, array a, th_view *view)
{
    TH_TRY(th_take_planes(call, view, 1, a.is_last));
    *a.data = view->data;
    return TH_OK;
}

/* Reads the input and the weight into `c`. Of one that is not used, only the shape counts. */
static THStatus plan(th_call *call, struct th_convolve *c, th_arg input, th_arg weight, int position,
                     const THConvolution *settings, bool input_used, bool weight_used, shapes *shape)
{
    th_view in, filters;
    TH_TRY(th_read(call, input, &in));
    TH_TRY(th_read(call, weight, &filters));
    const int dims = in.shape.rank - 2;
    TH_REQUIRE(dims >= 1 && dims <= TH_AXES, input.position, "%s must have 3 to 5 dimensions, but has size %s",
               input.name, TH_TEXT(&in.shape));
    TH_TRY(th_check_rank(weight, &filters, in.shape.rank));
    *shape = (shapes){in.shape, filters.shape, in.shape};
    TH_TRY(th_plan_convolution(position, settings, dims, in.shape.size + 1, filters.shape.size, shape->output.size + 1,
                               &c->sliding));

    c->type = in.type;
    c->batch = in.shape.size[0];
    c->groups = settings->groups;
    c->channels = filters.shape.size[1];
    c->filter_count = filters.shape.size[0] / c->groups;
    if (input_used)
        TH_TRY(take(call, array_of(c, settings->transposed ? TH_FEATURES : TH_IMAGES), &in));
    return weight_used ? take(call, array_of(c, TH_FILTERS), &filters) : TH_OK;
}

/* Makes a result the array that a problem wants. */
static THStatus want(th_call *call, struct th_convolve *c, th_convolved wanted, th_arg result, const th_shape *shape)
{
    const array a = array_of(c, c->wanted = wanted);
    th_view view;
    TH_TRY(th_write_planes(call, result, shape, 1, &view, a.is_last));
    *a.data = view.data;
    return TH_OK;
}

THStatus th_convolution(th_call *call, th_arg result, th_arg input, th_arg weight, th_arg bias, th_arg addend,
                        const THConvolution *settings, bool rectifies)
{
    struct th_convolve c = {.rectifies = rectifies};
    shapes shape;
    th_view view;
    bool is_addend_last = false;
    TH_TRY(plan(call, &c, input, weight, THMax(bias.position, addend.position) + 1, settings, true, true, &shape));
    if (bias.tensor) {
        TH_TRY(th_read(call, bias, &view));
        TH_TRY(th_check_shape(bias, &view, TH_SHAPE(shape.output.size[1])));
        TH_TRY(th_make_dense(call, &view, c.type));
        c.bias = view.data;
    }
    if (addend.tensor) {
        TH_TRY(th_read(call, addend, &view));
        TH_TRY(th_check_shape(addend, &view, &shape.output));
        TH_TRY(th_take_planes(call, &view, 1, &is_addend_last));
        c.addend = view.data;
    }
    TH_TRY(want(call, &c, settings->transposed ? TH_IMAGES : TH_FEATURES, result, &shape.output));
    const array out = array_of(&c, c.wanted);
    TH_TRY(th_lay_out(call, out.planes, &c.addend, is_addend_last, *out.is_last, true));
    return call->backend->convolve(call, &c);
}

static THStatus sum_by_channel(th_call *call, th_view *sums, array gradient)
{
    const th_view terms = th_planes_view(call, gradient.planes, *gradient.data, *gradient.is_last);
    th_reshape(sums, TH_SHAPE(1, gradient.planes.channels, 1));
    return th_reduce_views(call, (th_statistic){.kind = TH_SUM}, sums, NULL, &terms);
}

THStatus th_convolution_backward(th_call *call, th_arg grad_input, th_arg grad_weight, th_arg grad_bias,
                                 th_arg grad_output, th_arg input, th_arg weight, const THConvolution *settings)
{
    struct th_convolve c = {0};
    shapes shape;
    th_view view;
    TH_TRY(plan(call, &c, input, weight, weight.position + 1, settings, grad_weight.tensor, grad_input.tensor, &shape));
    const array gradient = array_of(&c, settings->transposed ? TH_IMAGES : TH_FEATURES);
    TH_TRY(th_read(call, grad_output, &view));
    TH_TRY(th_check_shape(grad_output, &view, &shape.output));
    TH_TRY(take(call, gradient, &view));

    struct th_convolve of_input = c, of_weight = c;
    if (grad_input.tensor)
        TH_TRY(want(call, &of_input, settings->transposed ? TH_FEATURES : TH_IMAGES, grad_input, &shape.input));
    if (grad_weight.tensor)
        TH_TRY(want(call, &of_weight, TH_FILTERS, grad_weight, &shape.weight));
    if (grad_bias.tensor)
        TH_TRY(th_write(call, grad_bias, TH_SHAPE(shape.output.size[1]), TH_DENSE, &view));

    if (grad_input.tensor)
        TH_TRY(call->backend->convolve(call, &of_input));
    if (grad_weight.tensor)
        TH_TRY(call->backend->convolve(call, &of_weight));
    return grad_bias.tensor ? sum_by_channel(call, &view, gradient) : TH_OK;
}
