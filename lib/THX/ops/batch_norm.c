/* Batch normalisation. The typed functions take its vectors as Float if the input is Half or BFloat16. */
#include "THX/ops/gradient_words.h"
#include "THX/tensor/channels.h"

static bool check_batch(THXScope *s, const THXTensor *input)
{
    return CHECK_FLOATING(input) &&
           CHECK(input->shape.rank >= 2, "input must be [batch x channels x ...], but is %s", THX_TEXT(&input->shape));
}

/* A checked vector in the type that the typed functions take, or NULL. */
#define VECTOR(tensor) vector_for(s, input, tensor, #tensor)
static const THXTensor *vector_for(THXScope *s, const THXTensor *input, const THXTensor *tensor, const char *name)
{
    const THXType type = thx_wide_type(input->type);
    if (!tensor)
        return NULL;
    if (!CHECK(tensor->type == input->type || tensor->type == type, "%s is %s, but input is %s", name,
               THXType_name(tensor->type), THXType_name(input->type)) ||
        !CHECK(thx_same_sizes(&tensor->shape, THX_SHAPE(input->shape.size[1])),
               "%s must have a value for each of %" PRId64 " channels, but is %s", name, input->shape.size[1],
               THX_TEXT(&tensor->shape)))
        return s->nothing;
    return thx_converted(s, tensor, type);
}

static const THXTensor *output_like(THXScope *s, THXTensor *result, const char *name, const THXTensor *input)
{
    const bool fresh = THXTensor_type(result) == THX_AUTO;
    THXTensor *out = thx_output(s, result, name, &input->shape, input->type, THX_ONE_CALL);
    if (fresh && thx_ok(s) && input->stride[1] == 1 && !THXTensor_isContiguous(input))
        thx_set_channels_last(out);
    return out;
}

static THXTensor *invstd_from(THXScope *s, const THXTensor *variance, double eps)
{
    return thx_rsqrt(s, thx_add_scalar(s, variance, eps));
}

static bool check_running(THXScope *s, const THXTensor *mean, const THXTensor *variance)
{
    return CHECK(mean && variance, "running_mean and running_var are needed outside training");
}

static const THXTensor *running_invstd(THXScope *s, const THXTensor *mean, const THXTensor *variance, double eps)
{
    return check_running(s, mean, variance) ? invstd_from(s, variance, eps) : s->nothing;
}

static bool check_like(THXScope *s, const THXTensor *tensor, const char *name, const THXTensor *input)
{
    return !tensor || CHECK(tensor->type == input->type && thx_same_sizes(&tensor->shape, &input->shape),
                            "%s is %s %s, but input is %s %s", name, THXType_name(tensor->type),
                            THX_TEXT(&tensor->shape), THXType_name(input->type), THX_TEXT(&input->shape));
}
#define CHECK_LIKE_INPUT(tensor) check_like(s, tensor, #tensor, input)

static bool check_elements(THXScope *s, const THXTensor *input)
{
    return CHECK(thx_count(&input->shape) > 0, "input is %s, and so has no statistics", THX_TEXT(&input->shape));
}

static void batch_norm_stats(THXScope *s, THXTensor *mean, THXTensor *invstd, const THXTensor *input, double eps)
{
    STOP_UNLESS(check_batch(s, input) && check_elements(s, input));
    const THXTensor *means = OUTPUT(mean, THX_SHAPE(input->shape.size[1]), thx_wide_type(input->type), THX_ONE_CALL);
    const THXTensor *invstds = OUTPUT(invstd, &means->shape, means->type, THX_SAME_TYPE);
    THX_TYPED(FLOATS, input->type, batchNormStats, OUT(means), OUT(invstds), IN(input), NULL, NULL, 0, eps);
}

static void normalize_by(THXScope *s, THXTensor *result, const THXTensor *input, const THXTensor *weight,
                         const THXTensor *bias, const THXTensor *mean, const THXTensor *invstd)
{
    STOP_UNLESS(check_batch(s, input));
    weight = VECTOR(weight);
    bias = VECTOR(bias);
    mean = VECTOR(mean);
    invstd = VECTOR(invstd);
    const THXTensor *y = output_like(s, result, "result", input);
    if (thx_count(&input->shape) > 0)
        THX_TYPED(FLOATS, input->type, batchNormApply, OUT(y), IN(input), IN(mean), IN(invstd), IN(weight), IN(bias));
}

typedef enum { PLAIN, NATIVE, RECTIFIED } variant;

static void normalize(THXScope *s, THXTensor *result, THXTensor *save_mean, THXTensor *save_invstd,
                      const THXTensor *input, const THXTensor *weight, const THXTensor *bias, THXTensor *running_mean,
                      THXTensor *running_var, bool training, double momentum, double eps, const THXTensor *addend,
                      variant how)
{
    STOP_UNLESS(check_batch(s, input) && CHECK_LIKE_INPUT(addend));
    const bool native = how == NATIVE;
    const bool mixed = THXTensor_type(weight) == THX_FLOAT || THXTensor_type(bias) == THX_FLOAT ||
                       THXTensor_type(running_mean) == THX_FLOAT;
    const THXType wide = thx_wide_type(input->type);
    const thx_shape *channels = THX_SHAPE(input->shape.size[1]);
    weight = VECTOR(weight);
    bias = VECTOR(bias);
    const THXTensor *moving_mean = VECTOR(running_mean), *moving_var = VECTOR(running_var);
    if (training) {
        STOP_UNLESS(check_elements(s, input) &&
                    (!running_mean || thx_check_writable(s, running_mean, "running_mean")) &&
                    (!running_var || thx_check_writable(s, running_var, "running_var")));
        REQUIRE(thx_count(&input->shape) > channels->size[0] || !running_var,
                "input is %s, but a running variance needs more than one value for each channel",
                THX_TEXT(&input->shape));
    }

    const bool on_cpu = thx_device(s) == THX_CPU, saves = training || (native && !on_cpu);
    const THXType saved_type = native && on_cpu && !mixed ? input->type : wide;
    STOP_UNLESS(training || check_running(s, moving_mean, moving_var));
    const THXTensor *y = output_like(s, result, "result", input);
    const THXTensor *means = OUTPUT(save_mean, saves ? channels : THX_SHAPE(0), saved_type, THX_CASTS);
    const THXTensor *invstds = OUTPUT(save_invstd, &means->shape, saved_type, THX_CASTS);
    const THXTensor *mean = !saves ? NULL : saved_type == wide ? means : thx_blank(s, channels, wide);
    const THXTensor *invstd = !saves ? NULL : saved_type == wide ? invstds : thx_blank(s, channels, wide);
    if (thx_count(&input->shape) > 0) {
        THX_TYPED(FLOATS, input->type, batchNorm, OUT(y), OUT(mean), OUT(invstd), IN(input), IN(addend), IN(weight),
                  IN(bias), INOUT(moving_mean), INOUT(moving_var), training, momentum, eps, how == RECTIFIED);
        s->is_spent = thx_ok(s) && training && (running_mean || running_var);
    } else if (saves) {
        thx_assign(s, mean, moving_mean);
        thx_assign(s, invstd, invstd_from(s, moving_var, eps));
    }
    STOP_UNLESS(thx_ok(s));
    if (saves && mean != means) {
        thx_assign(s, means, mean);
        thx_assign(s, invstds, invstd);
    }
    if (training && moving_mean != running_mean)
        thx_assign(s, running_mean, moving_mean);
    if (training && moving_var != running_var)
        thx_assign(s, running_var, moving_var);
}

static void differentiate(THXScope *s, THXTensor *grad_input, THXTensor *grad_weight, THXTensor *grad_bias,
                          const THXTensor *input, const THXTensor *grad_output, const THXTensor *weight,
                          const THXTensor *running_mean, const THXTensor *running_var, const THXTensor *save_mean,
                          const THXTensor *save_invstd, double eps)
{
    STOP_UNLESS(check_batch(s, input));
    REQUIRE_TYPE(grad_output, input->type);
    REQUIRE_SHAPE(grad_output, &input->shape);
    const THXType wide = thx_wide_type(input->type), type = weight ? weight->type : wide;
    const thx_shape *channels = THX_SHAPE(input->shape.size[1]);
    weight = VECTOR(weight);
    const bool training = THXTensor_numel(save_mean) > 0 || THXTensor_numel(save_invstd) > 0;
    REQUIRE(!training || (save_mean && save_invstd), "%s is NULL", save_mean ? "save_invstd" : "save_mean");
    const THXTensor *mean = training ? VECTOR(save_mean) : VECTOR(running_mean);
    const THXTensor *invstd = training ? VECTOR(save_invstd) : running_invstd(s, mean, VECTOR(running_var), eps);

    const THXTensor *weights = thx_blank(s, channels, wide), *biases = thx_blank(s, channels, wide);
    const THXTensor *dx = grad_input ? output_like(s, grad_input, "grad_input", input) : NULL;
    const THXTensor *dw = grad_weight ? OUTPUT(grad_weight, channels, type, THX_SAME_TYPE) : weights;
    const THXTensor *db = grad_bias ? OUTPUT(grad_bias, channels, type, THX_SAME_TYPE) : biases;
    if (thx_count(&input->shape) == 0) {
        thx_set(s, dw, 0);
        thx_set(s, db, 0);
        return;
    }
    const bool narrows = type != wide;
    THX_TYPED(FLOATS, input->type, batchNormBackward, OUT(dx), OUT(narrows ? weights : dw), OUT(narrows ? biases : db),
              IN(grad_output), IN(input), IN(mean), IN(invstd), IN(weight), training);
    if (narrows) {
        thx_assign(s, dw, weights);
        thx_assign(s, db, biases);
    }
}

static void batch_norm_relu_backward(THXScope *s, THXTensor *grad_input, THXTensor *grad_weight, THXTensor *grad_bias,
                                     THXTensor *grad_addend, const THXTensor *input, const THXTensor *grad_output,
                                     const THXTensor *grad_more, const THXTensor *output, const THXTensor *weight,
                                     const THXTensor *bias, const THXTensor *save_mean, const THXTensor *save_invstd)
{
    STOP_UNLESS(check_batch(s, input) && check_elements(s, input) && CHECK_LIKE_INPUT(grad_output) &&
                CHECK_LIKE_INPUT(grad_more) && CHECK_LIKE_INPUT(output));
    const THXType wide = thx_wide_type(input->type), type = weight ? weight->type : wide;
    const thx_shape *channels = THX_SHAPE(input->shape.size[1]);
    weight = VECTOR(weight);
    bias = VECTOR(bias);
    const THXTensor *mean = VECTOR(save_mean), *invstd = VECTOR(save_invstd);
    const THXTensor *dx = grad_input ? output_like(s, grad_input, "grad_input", input) : NULL;
    const THXTensor *dw = grad_weight ? OUTPUT(grad_weight, channels, type, THX_SAME_TYPE) : NULL;
    const THXTensor *db = grad_bias ? OUTPUT(grad_bias, channels, type, THX_SAME_TYPE) : NULL;
    const THXTensor *da = grad_addend ? output_like(s, grad_addend, "grad_addend", input) : NULL;
    const THXTensor *weights = dw && type != wide ? thx_blank(s, channels, wide) : dw;
    const THXTensor *biases = db && type != wide ? thx_blank(s, channels, wide) : db;
    THX_TYPED(FLOATS, input->type, batchNormReluBackward, OUT(dx), OUT(weights), OUT(biases), OUT(da), IN(grad_output),
              IN(grad_more), IN(output), IN(input), IN(mean), IN(invstd), IN(weight), IN(bias));
    if (weights != dw)
        thx_assign(s, dw, weights);
    if (biases != db)
        thx_assign(s, db, biases);
}

/* For derivatives: the statistics of a call, as THX_batch_norm_backward takes them. */
#define RUNNING(vector) (training ? NULL : (vector))
#define SAVED(vector) (training ? (vector) : NULL)

/* The rest are ops in expressions, for the tape to go through. They work on [batch x channels x places], in a wide
 * type. */
static const THXTensor *by_channel(THXScope *s, const THXTensor *tensor)
{
    tensor = thx_as_type(s, tensor, thx_wide_type(tensor->type));
    if (tensor->shape.rank == 1)
        tensor = thx_unsqueeze(s, tensor, 0);
    return tensor->shape.rank > 2 ? thx_flatten(s, tensor, 2, -1) : thx_unsqueeze(s, tensor, 2);
}

static THXTensor *channel_means(THXScope *s, const THXTensor *x)
{
    return thx_mean(s, x, THX_DIMS(0, 2), true, THX_AUTO);
}

static thx_batch_norm_stats_results composed_stats(THXScope *s, const THXTensor *input, double eps)
{
    const thx_var_mean_results of = thx_var_mean(s, by_channel(s, input), THX_DIMS(0, 2), false, false);
    return (thx_batch_norm_stats_results){of.mean, invstd_from(s, of.var, eps)};
}

static THXTensor *composed_elemt(THXScope *s, const THXTensor *input, const THXTensor *weight, const THXTensor *bias,
                                 const THXTensor *mean, const THXTensor *invstd)
{
    const THXTensor *y = thx_mul(s, thx_sub(s, by_channel(s, input), by_channel(s, mean)), by_channel(s, invstd));
    y = weight ? thx_mul(s, y, by_channel(s, weight)) : y;
    return thx_reshape(s, bias ? thx_add(s, y, by_channel(s, bias)) : y, SIZES(input));
}

/* The saved statistics are functions of the input, so they are computed again. */
static void composed_backward(THXScope *s, THXTensor **grad_input, THXTensor **grad_weight, THXTensor **grad_bias,
                              const THXTensor *input, const THXTensor *grad_output, const THXTensor *weight,
                              const THXTensor *running_mean, const THXTensor *running_var, const THXTensor *save_mean,
                              double eps)
{
    const bool training = THXTensor_numel(save_mean) > 0;
    const thx_batch_norm_stats_results stats =
        training ? composed_stats(s, input, eps) : (thx_batch_norm_stats_results){0};
    const THXTensor *invstd =
        training ? by_channel(s, stats.invstd) : invstd_from(s, by_channel(s, thx_detach(s, running_var)), eps);
    const THXTensor *mean = by_channel(s, training ? stats.mean : thx_detach(s, running_mean));
    const THXTensor *g = by_channel(s, grad_output),
                    *normal = thx_mul(s, thx_sub(s, by_channel(s, input), mean), invstd);
    const THXTensor *products = CHAIN(normal);
    *grad_weight = thx_sum(s, products, THX_DIMS(0, 2), false, THX_AUTO);
    *grad_bias = thx_sum(s, g, THX_DIMS(0, 2), false, THX_AUTO);
    if (training)
        g = thx_addcmul(s, thx_sub(s, g, channel_means(s, g)), normal, channel_means(s, products), -1);
    *grad_input = thx_reshape(s, CHAIN(weight ? thx_mul(s, invstd, by_channel(s, weight)) : invstd), SIZES(input));
}

#include "ops/batch_norm.inc"
