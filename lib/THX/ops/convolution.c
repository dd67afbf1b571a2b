/* Convolution, with its gradients. */
#include "THX/ops/gradient_words.h"
#include "THX/ops/window.h"

/* The settings as the user gave them. */
typedef struct {
    thx_integers stride, padding, dilation;
    int64_t groups;
    bool transposed;
    thx_integers output_padding;
    int dims; /* 0 if the weight tells, in which case the input must be a batch */
} request;

/* For rows, by their parameters' names. */
#define PLAIN(dims) (&(request){stride, padding, dilation, groups, false, {0}, dims})
#define GENERAL(transposed, dims) (&(request){stride, padding, dilation, groups, transposed, output_padding, dims})
#define WANTED(place, gradient) (output_mask && output_mask[place] ? (gradient) : NULL)

#define CALL_CONVOLUTION(type, ...)                         \
    do {                                                    \
        if (thx_device(s) == THX_CPU)                       \
            THX_TYPED_ON_HOST(ALL, type, __VA_ARGS__);      \
        else                                                \
            THX_TYPED_ON_DEVICE(FLOATS, type, __VA_ARGS__); \
    } while (0)

/* Checks the input and the weight, and finds the shape of the output. */
static void plan(THXScope *s, const THXTensor *input, const THXTensor *weight, const request *r,
                 THConvolution *settings, thx_shape *shape)
{
    *shape = thx_unnamed(&input->shape);
    const int dims = r->dims ? r->dims : weight->shape.rank - 2;
    REQUIRE(dims >= 1 && dims <= TH_MAX_WINDOW_DIMS, "weight must have rank 3 to 5, but is %s",
            THX_TEXT(&weight->shape));
    REQUIRE_RANK(weight, dims + 2);
    if (!r->dims)
        REQUIRE_RANK(input, dims + 2);
    if (thx_check_images(s, input, dims) && input->type == THX_BOOL)
        thx_refuse_type(s, input->type);
    REQUIRE_TYPE(weight, input->type);

    *settings = (THConvolution){{1, 1, 1}, .dilation = {1, 1, 1}, .groups = r->groups, .transposed = r->transposed};
    thx_read_window(s, settings->stride, dims, r->stride);
    thx_read_window(s, settings->padding, dims, r->padding);
    thx_read_window(s, settings->dilation, dims, r->dilation);
    thx_read_window(s, settings->outputPadding, dims, r->output_padding);
    STOP_UNLESS(thx_ok(s));
    const bool batched = shape->rank == dims + 2;
    THConvolution_resultImage(shape->size + batched, input->shape.size + batched, weight->shape.size, dims, settings);
    thx_check_typed(s);
}

static void convolve_and_end(THXScope *s, THXTensor *result, const THXTensor *input, const THXTensor *weight,
                             const THXTensor *bias, const THXTensor *addend, bool relu, const request *r)
{
    THConvolution settings;
    thx_shape shape;
    plan(s, input, weight, r, &settings, &shape);
    const bool batched = shape.rank == weight->shape.rank;
    if (bias) {
        REQUIRE_TYPE(bias, input->type);
        REQUIRE(thx_same_sizes(&bias->shape, THX_SHAPE(shape.size[batched])),
                "weight is %s, so bias must be [%" PRId64 "], not %s", THX_TEXT(&weight->shape), shape.size[batched],
                THX_TEXT(&bias->shape));
    }
    if (addend) {
        REQUIRE_TYPE(addend, input->type);
        REQUIRE_SHAPE(addend, &shape);
    }
    const THXTensor *output = IMAGES(result, &shape, input->type, input, weight->shape.rank - 2);
    if (!batched) {
        input = thx_unsqueeze(s, input, 0);
        output = thx_unsqueeze(s, output, 0);
    }
    STOP_UNLESS(thx_count(&shape) > 0);
    if (addend || relu)
        CALL_CONVOLUTION(input->type, fusedConvolution, OUT(output), IN(input), IN(weight), IN(bias), IN(addend),
                         &settings, relu);
    else
        CALL_CONVOLUTION(input->type, convolution, OUT(output), IN(input), IN(weight), IN(bias), &settings);
}

static void convolve(THXScope *s, THXTensor *result, const THXTensor *input, const THXTensor *weight,
                     const THXTensor *bias, const request *r)
{
    convolve_and_end(s, result, input, weight, bias, NULL, false, r);
}

static void differentiate(THXScope *s, THXTensor *grad_input, THXTensor *grad_weight, THXTensor *grad_bias,
                          const THXTensor *grad_output, const THXTensor *input, const THXTensor *weight,
                          const request *r)
{
    THConvolution settings;
    thx_shape shape;
    plan(s, input, weight, r, &settings, &shape);
    const THXType type = input->type;
    REQUIRE_TYPE(grad_output, type);
    REQUIRE_SHAPE(grad_output, &shape);
    const THXTensor *of_input =
        grad_input ? IMAGES(grad_input, &input->shape, type, grad_output, shape.rank - 2) : NULL;
    const THXTensor *of_weight = grad_weight ? IMAGES(grad_weight, &weight->shape, type, weight, shape.rank - 2) : NULL;
    const THXTensor *of_bias = grad_bias ? OUTPUT(grad_bias, THX_SHAPE(shape.size[1]), type, THX_ONE_CALL) : NULL;
    if (thx_count(&shape) > 0) {
        CALL_CONVOLUTION(type, convolutionBackward, OUT(of_input), OUT(of_weight), OUT(of_bias), IN(grad_output),
                         IN(input), IN(weight), &settings);
    } else {
        if (of_weight)
            thx_set(s, of_weight, 0);
        if (of_bias)
            thx_set(s, of_bias, 0);
    }
}

#define SETTINGS(r) \
    LIST((r)->stride), LIST((r)->padding), LIST((r)->dilation), (r)->transposed, LIST((r)->output_padding), (r)->groups

/* Each of these two reads only the layout of the tensor whose gradient it gives. That is NULL if either other is. */
static THXTensor *input_gradient(THXScope *s, const THXTensor *g, const THXTensor *input, const THXTensor *weight,
                                 const request *r)
{
    if (!g || !weight)
        return NULL;
    input = BLANK(input);
    if (input->shape.rank < weight->shape.rank) { /* the pass drops the batch again */
        g = thx_unsqueeze(s, g, 0);
        input = thx_unsqueeze(s, input, 0);
    }
    THXTensor *gradient = thx_fresh(s);
    DO(THX_convolution_backward(gradient, NULL, NULL, g, input, weight, SETTINGS(r)));
    return gradient;
}

static THXTensor *weight_gradient(THXScope *s, const THXTensor *g, const THXTensor *input, const THXTensor *weight,
                                  const request *r)
{
    if (!g || !input)
        return NULL;
    if (input->shape.rank < weight->shape.rank) {
        g = thx_unsqueeze(s, g, 0);
        input = thx_unsqueeze(s, input, 0);
    }
    THXTensor *gradient = thx_fresh(s);
    weight = BLANK(weight);
    DO(THX_convolution_backward(NULL, gradient, NULL, g, input, weight, SETTINGS(r)));
    return gradient;
}

static THXTensor *bias_gradient(THXScope *s, const THXTensor *g, const THXTensor *weight)
{
    const bool batched = g->shape.rank == weight->shape.rank;
    return thx_sum(s, g, batched ? (int64_t[]){0, 2, 3, 4} : (int64_t[]){1, 2, 3}, g->shape.rank - 1, false, THX_AUTO);
}

/* How the output changes with changes of the three, of which any may be NULL. */
static const THXTensor *output_change(THXScope *s, const THXTensor *input, const THXTensor *weight,
                                      const THXTensor *of_input, const THXTensor *of_weight, const THXTensor *of_bias,
                                      const request *r)
{
    const THXTensor *sum = thx_plus(s, of_input ? thx_convolution(s, of_input, weight, NULL, SETTINGS(r)) : NULL,
                                    of_weight ? thx_convolution(s, input, of_weight, NULL, SETTINGS(r)) : NULL);
    return thx_plus(
        s, sum,
        of_bias ? thx_reshape(s, of_bias, (int64_t[]){THXTensor_size(of_bias, 0), 1, 1, 1}, weight->shape.rank - 1)
                : NULL);
}

static THXTensor *ended(THXScope *s, THXTensor *y, const THXTensor *addend, bool relu)
{
    y = addend ? thx_add(s, y, addend) : y;
    return relu ? thx_relu(s, y) : y;
}

#include "ops/convolution.inc"
