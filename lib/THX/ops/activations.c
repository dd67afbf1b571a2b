/* Activations and their gradients. The hot ones are one formula; the others are composed. */
#include "THX/ops/map.h"
#include "THX/ops/pointwise_gradients.h"

/* Above this, softplus(x) is x even in Double. */
enum { LINEAR_SOFTPLUS = 40 };
static const double SELU_ALPHA = 1.6732632423543772, SELU_SCALE = 1.0507009873554805;

static bool uses_tanh(THXScope *s, const char *approximate)
{
    return CHECK(approximate && (strcmp(approximate, "none") == 0 || strcmp(approximate, "tanh") == 0),
                 "approximate is %.20s, but must be none or tanh", approximate ? approximate : "NULL") &&
           strcmp(approximate, "tanh") == 0;
}

static void gelu(THXScope *s, THXTensor *result, const THXTensor *self, const char *approximate)
{
    if (uses_tanh(s, approximate))
        MAP(geluTanh, FLOATS_ONLY, self);
    else
        MAP(gelu, FLOATS_ONLY, self);
}

static void gelu_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                          const char *approximate)
{
    if (uses_tanh(s, approximate))
        MAP(geluTanhBackward, FLOATS_ONLY, grad_output, self);
    else
        MAP(geluBackward, FLOATS_ONLY, grad_output, self);
}

/* The floating type of a backward op's result. */
static THXType gradient_type(THXScope *s, const THXTensor *grad_output, const THXTensor *self)
{
    const THXType type = thx_result_type(INPUTS(grad_output, self));
    if (!thx_is_floating(type))
        thx_refuse_type(s, type);
    return type;
}

static const THXTensor *half_of(THXScope *s, const THXTensor *self, int64_t dim, int which)
{
    const int64_t length = thx_length(self, thx_dim(s, &self->shape, dim));
    if (!CHECK(length % 2 == 0, "self is %s, so dim %" PRId64 " has no halves", THX_TEXT(&self->shape), dim))
        return s->nothing;
    return thx_narrow(s, self, dim, which * (length / 2), length / 2);
}

static void glu(THXScope *s, THXTensor *result, const THXTensor *self, int64_t dim)
{
    MAP(glu, FLOATS_ONLY, half_of(s, self, dim, 0), half_of(s, self, dim, 1));
}

static void glu_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                         int64_t dim)
{
    REQUIRE_FLOATING(self);
    REQUIRE_TYPE(grad_output, self->type);
    const THXTensor *input = half_of(s, self, dim, 0);
    REQUIRE_SHAPE(grad_output, &input->shape);
    STOP_UNLESS(thx_ok(s));
    const THXTensor *both = OUTPUT(result, &self->shape, self->type, THX_CASTS), *gate = half_of(s, self, dim, 1);
    const THXTensor *at_input = half_of(s, both, dim, 0), *at_gate = half_of(s, both, dim, 1);
    if (thx_count(&self->shape) > 0)
        THX_TYPED(FLOATS, self->type, gluGradients, OUT(at_gate), OUT(at_input), IN(grad_output), IN(gate), IN(input));
}

typedef enum { SWIGLU, GEGLU, GEGLU_TANH } gating;

static void gated_backward(THXScope *s, THXTensor *grad_gate, THXTensor *grad_input, const THXTensor *grad_output,
                           const THXTensor *gate, const THXTensor *input, gating kind)
{
    REQUIRE_SHAPE(input, &gate->shape);
    REQUIRE_SHAPE(grad_output, &gate->shape);
    const THXType type = thx_result_type(INPUTS(grad_output, gate, input));
    const THXTensor *g = thx_converted(s, grad_output, type), *x = thx_converted(s, gate, type);
    input = thx_converted(s, input, type);
    const THXTensor *at_gate = OUTPUT(grad_gate, &gate->shape, type, THX_CASTS);
    const THXTensor *at_input = OUTPUT(grad_input, &gate->shape, type, THX_CASTS);
#define GRADIENTS(name) THX_TYPED(FLOATS, type, name##Gradients, OUT(at_gate), OUT(at_input), IN(g), IN(x), IN(input))
    if (kind == SWIGLU)
        GRADIENTS(swiglu);
    else if (kind == GEGLU)
        GRADIENTS(geglu);
    else
        GRADIENTS(gegluTanh);
#undef GRADIENTS
}

static void swiglu_backward(THXScope *s, THXTensor *grad_gate, THXTensor *grad_input, const THXTensor *grad_output,
                            const THXTensor *gate, const THXTensor *input)
{
    REQUIRE_FLOATING(gate);
    REQUIRE_TYPE(input, gate->type);
    REQUIRE_TYPE(grad_output, gate->type);
    gated_backward(s, grad_gate, grad_input, grad_output, gate, input, SWIGLU);
}

static void geglu(THXScope *s, THXTensor *result, const THXTensor *gate, const THXTensor *input,
                  const char *approximate)
{
    if (uses_tanh(s, approximate))
        MAP(gegluTanh, FLOATS_ONLY, gate, input);
    else
        MAP(geglu, FLOATS_ONLY, gate, input);
}

static void geglu_backward(THXScope *s, THXTensor *grad_gate, THXTensor *grad_input, const THXTensor *grad_output,
                           const THXTensor *gate, const THXTensor *input, const char *approximate)
{
    gated_backward(s, grad_gate, grad_input, grad_output, gate, input, uses_tanh(s, approximate) ? GEGLU_TANH : GEGLU);
}

static void softplus_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                              double beta, double threshold)
{
    const THXType type = gradient_type(s, grad_output, self);
    THXTensor *scaled = thx_mul_scalar(s, WIDE(self, type), beta);
    thx_masked_fill_(s, scaled, thx_gt_scalar(s, scaled, threshold), INFINITY);
    FINISH(thx_mul(s, WIDE(grad_output, type), thx_sigmoid_(s, scaled)), type);
}

static THXTensor *mish_gate(THXScope *s, const THXTensor *x)
{
    return thx_tanh_(s, thx_softplus(s, x, 1, LINEAR_SOFTPLUS));
}

static void mish(THXScope *s, THXTensor *result, const THXTensor *self)
{
    FINISH(thx_mul_(s, mish_gate(s, WIDE(self, self->type)), self), self->type);
}

static THXTensor *mish_slope(THXScope *s, const THXTensor *x)
{
    const THXTensor *gate = mish_gate(s, x);
    return thx_addcmul(s, gate, x, thx_tanh_backward(s, thx_sigmoid(s, x), gate), 1);
}

static void mish_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self)
{
    const THXType type = gradient_type(s, grad_output, self);
    FINISH(thx_mul(s, WIDE(grad_output, type), mish_slope(s, WIDE(self, type))), type);
}

static void elu(THXScope *s, THXTensor *result, const THXTensor *self, double alpha, double scale, double input_scale)
{
    if (scale == 1)
        MAP_WITH(elu, FLOATS_ONLY, alpha, input_scale, self);
    else
        FINISH(thx_mul_scalar_(s, thx_elu(s, WIDE(self, self->type), alpha, 1, input_scale), scale), self->type);
}

static void celu(THXScope *s, THXTensor *result, const THXTensor *self, double alpha)
{
    REQUIRE(alpha != 0, "alpha must not be 0");
    elu(s, result, self, alpha, 1, 1 / alpha);
}

static void elu_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, double alpha, double scale,
                         double input_scale, bool is_result, const THXTensor *self_or_result)
{
    REQUIRE(!is_result || alpha >= 0, "alpha is %g, so the result does not tell the input's sign", alpha);
    const THXType type = gradient_type(s, grad_output, self_or_result);
    const THXTensor *x = WIDE(self_or_result, type);
    THXTensor *slope = is_result ? thx_add_scalar(s, x, alpha * scale)
                                 : thx_mul_scalar_(s, thx_exp_(s, thx_mul_scalar(s, x, input_scale)), alpha * scale);
    thx_masked_fill_(s, thx_mul_scalar_(s, slope, input_scale), thx_gt_scalar(s, x, 0), scale);
    FINISH(thx_mul(s, WIDE(grad_output, type), slope), type);
}

static void leaky_relu_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                                double negative_slope, bool self_is_result)
{
    REQUIRE(!self_is_result || negative_slope >= 0,
            "negative_slope is %g, so the result does not tell the input's sign", negative_slope);
    const THXType type = gradient_type(s, grad_output, self);
    const THXTensor *g = thx_converted(s, grad_output, type);
    FINISH(thx_where(s, thx_gt_scalar(s, self, 0), g, thx_mul_scalar(s, g, negative_slope)), type);
}

/* `value` where the mask is true, and else `kept`, in `type`. */
static void replace(THXScope *s, THXTensor *result, const THXTensor *mask, double value, const THXTensor *kept,
                    THXType type)
{
    thx_pointwise(s, result, &(thx_recipe){FORMULA(where), NO_BOOL, .type = type},
                  INPUTS(mask, thx_number_as(s, THX_DOUBLE, value), kept));
}

static void hardtanh(THXScope *s, THXTensor *result, const THXTensor *self, double min_val, double max_val)
{
    STOP_UNLESS(thx_check_held(s, self->type, min_val, "min_val") && thx_check_held(s, self->type, max_val, "max_val"));
    if (isnan(min_val) || isnan(max_val))
        MAP_WITH(mul, FLOATS_ONLY, NAN, 0, self);
    else
        MAP_WITH(clamp, NO_BOOL, fmin(min_val, max_val), max_val, self);
}

static void hardtanh_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                              double min_val, double max_val)
{
    const THXType type = gradient_type(s, grad_output, self);
    const THXTensor *x = WIDE(self, type);
    replace(s, result, thx_logical_or_(s, thx_le_scalar(s, x, min_val), thx_ge_scalar(s, x, max_val)), 0, grad_output,
            type);
}

static void replace_up_to(THXScope *s, THXTensor *result, const THXTensor *self, double threshold, double value,
                          const THXTensor *kept)
{
    const THXType type = thx_result_type(INPUTS(self, kept));
    STOP_UNLESS(thx_check_held(s, type, threshold, "threshold"));
    replace(s, result, thx_le(s, WIDE(self, type), thx_number_as(s, thx_wide_type(type), threshold)), value, kept,
            type);
}

static void threshold_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                               double threshold)
{
    if (threshold == 0 && thx_is_floating(self->type))
        MAP(reluBackward, KEEPS, grad_output, self);
    else
        replace_up_to(s, result, self, threshold, 0, grad_output);
}

static void hardsigmoid(THXScope *s, THXTensor *result, const THXTensor *self)
{
    REQUIRE_FLOATING(self);
    FINISH(thx_div_scalar_(s, thx_relu6_(s, thx_add_scalar(s, WIDE(self, self->type), 3)), 6), self->type);
}

static void hardsigmoid_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self)
{
    const THXType type = gradient_type(s, grad_output, self);
    const THXTensor *g = thx_div_scalar(s, WIDE(grad_output, type), 6);
    FINISH(ONLY(thx_lt_scalar(s, thx_abs(s, self), 3), g), type);
}

static void hardswish_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self)
{
    const THXType type = gradient_type(s, grad_output, self);
    const THXTensor *x = WIDE(self, type);
    THXTensor *slope = thx_masked_fill_(s, thx_add_scalar_(s, thx_div_scalar(s, x, 3), 0.5), thx_ge_scalar(s, x, 3), 1);
    replace(s, result, thx_le_scalar(s, x, -3), 0, thx_mul(s, WIDE(grad_output, type), slope), type);
}

static void zero_within(THXScope *s, THXTensor *result, const THXTensor *kept, const THXTensor *self, double lambd)
{
    replace(s, result, thx_le_scalar(s, thx_abs(s, self), lambd), 0, kept, gradient_type(s, kept, self));
}

static void softshrink(THXScope *s, THXTensor *result, const THXTensor *self, double lambd)
{
    REQUIRE_FLOATING(self);
    REQUIRE(lambd >= 0 && isfinite(thx_as_element(self->type, lambd)),
            "lambd is %g, but must be from 0 to the greatest %s", lambd, THXType_name(self->type));
    const THXTensor *x = WIDE(self, self->type);
    FINISH(thx_sub(s, x, thx_clamp(s, x, -lambd, lambd)), self->type);
}

#include "ops/activations.inc"
