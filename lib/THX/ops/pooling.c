/* Max and average pooling. */
#include "THX/ops/window.h"

static const THPooling *with_window(THXScope *s, THPooling *pooling, thx_integers size, thx_integers stride,
                                    thx_integers padding, thx_integers dilation)
{
    if (CHECK(size.count != 0, "%s is empty", size.name)) {
        thx_read_window(s, pooling->size, pooling->dims, size);
        thx_read_window(s, pooling->stride, pooling->dims, stride.count != 0 ? stride : size);
        thx_read_window(s, pooling->padding, pooling->dims, padding);
        thx_read_window(s, pooling->dilation, pooling->dims, dilation);
    }
    return pooling;
}

/* For rows, by their parameters' names. */
#define SETTINGS(n, dilations, ...)                                                                                 \
    with_window(s, &(THPooling){n, .dilation = {1, 1, 1}, .ceilMode = ceil_mode, __VA_ARGS__}, kernel_size, stride, \
                padding, dilations)
#define MAXIMA(n) SETTINGS(n, dilation, )
#define MEANS(n) SETTINGS(n, (thx_integers){0}, .countsPadding = count_include_pad, .divisor = divisor_override)

static thx_shape pooled_shape(THXScope *s, const THXTensor *self, const THPooling *pooling)
{
    thx_shape shape = self->shape;
    if (thx_check_images(s, self, pooling->dims)) {
        int64_t *plane = shape.size + shape.rank - pooling->dims;
        THPooling_resultPlane(plane, plane, pooling);
        thx_check_typed(s);
    }
    return shape;
}

/* `indices` may be NULL. */
static void max_pool(THXScope *s, THXTensor *result, THXTensor *indices, const THXTensor *self,
                     const THPooling *pooling)
{
    const thx_shape shape = pooled_shape(s, self, pooling);
    THXTensor *maxima = IMAGES(result, &shape, self->type, self, pooling->dims);
    const THXTensor *places = indices ? IMAGES(indices, &shape, THX_LONG, self, pooling->dims) : NULL;
    if (thx_count(&shape) > 0)
        THX_TYPED(ALL, self->type, maxPool, OUT(maxima), OUT(places), IN(self), pooling);
    STOP_UNLESS(thx_ok(s));
    maxima->scale = self->scale;
    maxima->zero_point = self->zero_point;
}

static void quantized_max_pool(THXScope *s, THXTensor *result, const THXTensor *self, const THPooling *pooling)
{
    REQUIRE(thx_is_quantized(self->type), "self must be quantised, not %s", THXType_name(self->type));
    max_pool(s, result, NULL, self, pooling);
}

static bool check_gradient(THXScope *s, const THXTensor *grad_output, const THXTensor *self, const THPooling *pooling)
{
    const thx_shape shape = pooled_shape(s, self, pooling);
    return CHECK_FLOATING(self) && CHECK_TYPE(grad_output, self->type) && CHECK_SHAPE(grad_output, &shape);
}

/* `indices` and `output` may be NULL. */
static void max_pool_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                              const THXTensor *indices, const THXTensor *output, const THPooling *pooling)
{
    const thx_shape *shape = &grad_output->shape;
    STOP_UNLESS(check_gradient(s, grad_output, self, pooling) && (!output || CHECK_SHAPE(output, shape)) &&
                (!indices || (CHECK_TYPE(indices, THX_LONG) && CHECK_SHAPE(indices, shape))));
    const THXTensor *gradient = IMAGES(result, &self->shape, self->type, grad_output, pooling->dims);
    STOP_UNLESS(thx_count(shape) > 0);
    if (!indices) {
        const THXTensor *maxima = thx_blank(s, shape, self->type);
        indices = thx_blank(s, shape, THX_LONG);
        THX_TYPED(FLOATS, self->type, maxPool, OUT(maxima), OUT(indices), IN(self), pooling);
    }
    THX_TYPED(FLOATS, self->type, maxPoolBackward, OUT(gradient), IN(grad_output), IN(indices), IN(self), pooling);
}

static THXTensor *means_in_double(THXScope *s, const THXTensor *self, const thx_shape *shape, const THPooling *pooling)
{
    THXTensor *means = thx_blank(s, shape, THX_DOUBLE);
    self = thx_converted(s, self, THX_DOUBLE);
    THX_TYPED(REALS, THX_DOUBLE, avgPool, OUT(means), IN(self), pooling);
    return means;
}

/* Truncated. The numbers are summed 22 bits at a time, which Double does exactly. */
static THXTensor *whole_means(THXScope *s, const THXTensor *self, const thx_shape *shape, const THPooling *pooling)
{
    enum { PIECE = 22 };
    THPooling summing = *pooling;
    summing.divisor = 1;
    THXTensor *sums = thx_filled(s, shape, THX_LONG, 0);
    for (int low = 0; low < 64; low += PIECE) {
        THXTensor *piece = thx_remainder_integer_(s, thx_floor_divide_integer(s, self, INT64_C(1) << low), 1 << PIECE);
        const THXTensor *part = thx_converted(s, means_in_double(s, piece, shape, &summing), THX_LONG);
        thx_add_scaled_integer_(s, sums, part, INT64_C(1) << low);
    }
    const THXTensor *ones = thx_expanded(s, thx_filled(s, THX_SCALAR_SHAPE, THX_DOUBLE, 1), &self->shape);
    THXTensor *counts =
        thx_div_(s, means_in_double(s, ones, shape, &summing), means_in_double(s, ones, shape, pooling));
    return thx_div_mode(s, sums, thx_converted(s, thx_round_(s, counts), THX_LONG), "trunc");
}

static void avg_pool(THXScope *s, THXTensor *result, const THXTensor *self, const THPooling *pooling)
{
    const thx_shape shape = pooled_shape(s, self, pooling);
    STOP_UNLESS(self->type == THX_LONG || CHECK_FLOATING(self)); /* Long is PyTorch's one integer type here */
    const THXTensor *means = IMAGES(result, &shape, self->type, self, pooling->dims);
    STOP_UNLESS(thx_count(&shape) > 0);
    if (self->type == THX_LONG)
        thx_assign(s, means, whole_means(s, self, &shape, pooling));
    else
        THX_TYPED(FLOATS, self->type, avgPool, OUT(means), IN(self), pooling);
}

static void avg_pool_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                              const THPooling *pooling)
{
    check_gradient(s, grad_output, self, pooling);
    const THXTensor *gradient = IMAGES(result, &self->shape, self->type, grad_output, pooling->dims);
    if (thx_count(&self->shape) > 0)
        THX_TYPED(FLOATS, self->type, avgPoolBackward, OUT(gradient), IN(grad_output), IN(self), pooling);
}

/* For derivatives. */
#define MAX_WINDOW LIST(kernel_size), LIST(stride), LIST(padding), LIST(dilation), ceil_mode
#define MEAN_WINDOW LIST(kernel_size), LIST(stride), LIST(padding), ceil_mode, count_include_pad, divisor_override
#define PLACES(n, tensor) thx_max_pool##n##d_with_indices(s, thx_detach(s, tensor), MAX_WINDOW).indices

#include "ops/pooling.inc"
