/* Layer, RMS, group and instance norm. */
#include "THX/ops/norm_gradients.h"
#include "THX/ops/steps.h"

/* How a norm sees its input. */
typedef struct {
    enum { LAYER_NORM, RMS_NORM, GROUP_NORM } kind;
    thx_shape input, rows;         /* the input and a statistic, as the typed functions take them */
    thx_shape statistics, weights; /* as the user has them */
} layout;

static const layout *layers_of(THXScope *s, layout *l, const THXTensor *input, thx_integers normalized_shape)
{
    const thx_shape sample = thx_shape_of(s, normalized_shape);
    const thx_shape batch = thx_leading(&input->shape, input->shape.rank - sample.rank);
    const bool fits = sample.rank > 0 && sample.rank <= input->shape.rank &&
                      !memcmp(input->shape.size + batch.rank, sample.size, sample.rank * sizeof *sample.size);
    if (CHECK_FLOATING(input) && CHECK(fits, "normalized_shape is %s, but must be the last sizes of input %s",
                                       THX_TEXT(&sample), THX_TEXT(&input->shape))) {
        l->input = batch;
        l->input.size[l->input.rank++] = thx_count(&sample);
        l->rows = *THX_SHAPE(thx_count(&batch));
        l->statistics = thx_reduced(&input->shape, ~0U << batch.rank, true);
        l->weights = sample;
    }
    return l;
}

static thx_shape channels_of(THXScope *s, const THXTensor *input)
{
    const thx_shape plane = thx_reduced(&input->shape, 3, false);
    if (CHECK_FLOATING(input))
        (void)CHECK(input->shape.rank >= 2, "input must be [batch x channels x ...], but is %s",
                    THX_TEXT(&input->shape));
    return *THX_SHAPE(THXTensor_size(input, 0), THXTensor_size(input, 1), thx_count(&plane));
}

/* `claimed` is NULL, or what the user says that the channels are. */
static const layout *groups_of(THXScope *s, layout *l, const THXTensor *input, int64_t groups, const thx_shape *claimed)
{
    l->input = channels_of(s, input);
    const int64_t *size = l->input.size;
    if (CHECK(!claimed || thx_same_sizes(claimed, &l->input), "N, C and HxW are %s, but input is %s", THX_TEXT(claimed),
              THX_TEXT(&input->shape)) &&
        CHECK(groups > 0 && size[1] % groups == 0, "the channels of input %s do not make %" PRId64 " groups",
              THX_TEXT(&input->shape), groups) &&
        thx_check_shape(s, THX_SHAPE(size[0], groups))) {
        l->rows = l->statistics = *THX_SHAPE(size[0], groups);
        l->weights = *THX_SHAPE(size[1]);
    }
    return l;
}

/* For rows, by their parameters' names. */
#define LAYERS layers_of(s, &(layout){.kind = LAYER_NORM}, input, normalized_shape)
#define RMS layers_of(s, &(layout){.kind = RMS_NORM}, input, normalized_shape)
#define GROUPS(count, claimed) groups_of(s, &(layout){.kind = GROUP_NORM}, input, count, claimed)
#define NATIVE_GROUPS GROUPS(group, THX_SHAPE(N, C, HxW))
#define RESULTS(...) ((THXTensor *[3]){__VA_ARGS__})
#define WANTED ((bool[]){d_input, d_weight, d_bias})
#define GRADIENTS RESULTS(grad_input, grad_weight, grad_bias)

/* The types that have typed functions for Float weights. */
#define THX_EACH_NARROWS(X, ...) X(Half, __VA_ARGS__) X(BFloat16, __VA_ARGS__)

static const THXTensor *shaped(THXScope *s, const THXTensor *tensor, const thx_shape *shape)
{
    return !tensor || thx_same_sizes(&tensor->shape, shape) ? tensor : thx_reshaped(s, tensor, shape);
}

static const THXTensor *as_vector(THXScope *s, const THXTensor *tensor, THXType type)
{
    return tensor ? shaped(s, thx_converted(s, tensor, type), THX_SHAPE(thx_count(&tensor->shape))) : NULL;
}

/* A weight, bias or statistic once it is checked. It may be NULL. */
#define CHECKED(tensor, shape) checked(s, input, tensor, #tensor, shape)
static const THXTensor *checked(THXScope *s, const THXTensor *input, const THXTensor *tensor, const char *name,
                                const thx_shape *shape)
{
    const bool fits =
        !tensor || (CHECK(tensor->type == input->type || tensor->type == thx_wide_type(input->type),
                          "%s is %s, but input is %s", name, THXType_name(tensor->type), THXType_name(input->type)) &&
                    CHECK(thx_same_sizes(&tensor->shape, shape), "%s must be %s, not %s", name, THX_TEXT(shape),
                          THX_TEXT(&tensor->shape)));
    return fits ? tensor : s->nothing;
}
#define VECTOR(tensor, shape) as_vector(s, CHECKED(tensor, shape), thx_wide_type(input->type))

/* RMS norm takes a weight of any floating type. */
static const THXTensor *checked_weight(THXScope *s, const THXTensor *input, const THXTensor *weight, const layout *l)
{
    if (l->kind == RMS_NORM && weight && weight->type != input->type && CHECK_FLOATING(weight))
        weight = thx_converted(s, weight, thx_wide_type(input->type));
    return CHECKED(weight, &l->weights);
}

static THXType parameter_type(const THXTensor *input, const THXTensor *weight, const THXTensor *bias)
{
    return weight ? weight->type : bias ? bias->type : input->type;
}

/* The type in which the typed function takes the weight and the bias. */
static THXType vector_type(const THXTensor *input, const THXTensor *weight, const THXTensor *bias, const layout *l)
{
    const bool alike = (!weight || weight->type == input->type) && (!bias || bias->type == input->type);
    return alike && l->kind != GROUP_NORM ? input->type : thx_wide_type(input->type);
}

/* A result, which may be left out, and what the typed function writes for it: a view, or a tensor of another type. */
typedef struct {
    const THXTensor *own, *written;
} output;

static output output_for(THXScope *s, THXTensor *result, const char *name, const thx_shape *shape, THXType type,
                         const thx_shape *written_shape, THXType written_type)
{
    if (!result)
        return (output){NULL, NULL};
    const int flags = thx_same_sizes(shape, written_shape) ? THX_ONE_CALL : THX_ONE_CALL | THX_CONTIGUOUS;
    const THXTensor *own = thx_output(s, result, name, shape, type, flags);
    return (output){own,
                    type == written_type ? shaped(s, own, written_shape) : thx_blank(s, written_shape, written_type)};
}

static void settle(THXScope *s, output out)
{
    if (out.own && thx_ok(s) && out.own->type != out.written->type)
        thx_assign(s, out.own, thx_viewed(s, out.written, &out.own->shape));
}

static void set_if_wanted(THXScope *s, output out, thx_number value)
{
    if (out.written)
        thx_set(s, out.written, value);
}

static double rms_epsilon(double eps, THXType type)
{
    return !isnan(eps) ? eps : type == THX_DOUBLE ? DBL_EPSILON : FLT_EPSILON;
}

/* The results are the norm and its statistics, which are wide unless they are `native`. */
static void standardize(THXScope *s, THXTensor *const results[3], const THXTensor *input, const THXTensor *weight,
                        const THXTensor *bias, const layout *l, double eps, bool native)
{
    weight = checked_weight(s, input, weight, l);
    bias = CHECKED(bias, &l->weights);
    REQUIRE(results[0], "result is NULL");
    const THXType type = input->type, wide = thx_wide_type(type), of_vectors = vector_type(input, weight, bias, l);
    const THXType saved = native ? parameter_type(input, weight, bias) : wide;
    const THXTensor *x = shaped(s, input, &l->input), *w = as_vector(s, weight, of_vectors),
                    *b = as_vector(s, bias, of_vectors);

    const output y = output_for(s, results[0], "result", &input->shape, type, &l->input, type);
    const output mean = output_for(s, results[1], "mean", &l->statistics, saved, &l->rows, wide);
    const output rstd = output_for(s, results[2], "rstd", &l->statistics, saved, &l->rows, wide);
    eps = l->kind == RMS_NORM ? rms_epsilon(eps, type) : eps;

#define LAYER_ARGUMENTS OUT(y.written), OUT(mean.written), OUT(rstd.written), IN(x), IN(w), IN(b)
#define RMS_ARGUMENTS OUT(y.written), OUT(rstd.written), IN(x), IN(w)
    if (thx_count(&input->shape) == 0) {
        set_if_wanted(s, mean, 0);
        set_if_wanted(s, rstd, NAN);
    } else if (l->kind == GROUP_NORM) {
        THX_TYPED(FLOATS, type, groupNorm, LAYER_ARGUMENTS, l->rows.size[1], eps);
    } else if (l->kind == LAYER_NORM && of_vectors == type) {
        THX_TYPED(FLOATS, type, layerNorm, LAYER_ARGUMENTS, eps);
    } else if (l->kind == LAYER_NORM) {
        THX_TYPED(NARROWS, type, layerNormMixed, LAYER_ARGUMENTS, eps);
    } else if (of_vectors == type) {
        THX_TYPED(FLOATS, type, rmsNorm, RMS_ARGUMENTS, eps);
    } else {
        THX_TYPED(NARROWS, type, rmsNormMixed, RMS_ARGUMENTS, eps);
    }
#undef LAYER_ARGUMENTS
#undef RMS_ARGUMENTS
    settle(s, mean);
    settle(s, rstd);
}

/* The results are the gradients of the input, the weight and the bias. RMS norm has only two, and no `mean`. */
static void differentiate(THXScope *s, THXTensor *const results[3], const bool *wanted, const THXTensor *grad_out,
                          const THXTensor *input, const THXTensor *mean, const THXTensor *rstd, const THXTensor *weight,
                          const THXTensor *bias, const layout *l)
{
    STOP_UNLESS(CHECK_TYPE(grad_out, input->type) && CHECK_SHAPE(grad_out, &input->shape));
    const THXType type = input->type, given = parameter_type(input, weight, bias);
    weight = checked_weight(s, input, weight, l);
    const THXType of_vectors = vector_type(input, weight, CHECKED(bias, &l->weights), l);
    mean = shaped(s, VECTOR(mean, &l->statistics), &l->rows);
    rstd = shaped(s, VECTOR(rstd, &l->statistics), &l->rows);
    const THXTensor *x = shaped(s, input, &l->input), *g = shaped(s, grad_out, &l->input),
                    *w = as_vector(s, weight, of_vectors);
    const thx_shape *channels = THX_SHAPE(thx_count(&l->weights));
    const output dx = output_for(s, wanted[0] ? results[0] : NULL, "grad_input", &input->shape, type, &l->input, type);
    const output dw =
        output_for(s, wanted[1] ? results[1] : NULL, "grad_weight", &l->weights, given, channels, of_vectors);
    const output db = output_for(s, results[2] && wanted[2] ? results[2] : NULL, "grad_bias", &l->weights, given,
                                 channels, of_vectors);

#define LAYER_ARGUMENTS OUT(dx.written), OUT(dw.written), OUT(db.written), IN(g), IN(x), IN(mean), IN(rstd), IN(w)
#define RMS_ARGUMENTS OUT(dx.written), OUT(dw.written), IN(g), IN(x), IN(rstd), IN(w)
    if (thx_count(&input->shape) == 0) {
        set_if_wanted(s, dw, 0);
        set_if_wanted(s, db, 0);
    } else if (l->kind == GROUP_NORM) {
        THX_TYPED(FLOATS, type, groupNormBackward, LAYER_ARGUMENTS, l->rows.size[1]);
    } else if (l->kind == LAYER_NORM && of_vectors == type) {
        THX_TYPED(FLOATS, type, layerNormBackward, LAYER_ARGUMENTS);
    } else if (l->kind == LAYER_NORM) {
        THX_TYPED(NARROWS, type, layerNormMixedBackward, LAYER_ARGUMENTS);
    } else if (of_vectors == type) {
        THX_TYPED(FLOATS, type, rmsNormBackward, RMS_ARGUMENTS);
    } else {
        THX_TYPED(NARROWS, type, rmsNormMixedBackward, RMS_ARGUMENTS);
    }
#undef LAYER_ARGUMENTS
#undef RMS_ARGUMENTS
    settle(s, dw);
    settle(s, db);
}

/* Residual connections. Their typed functions take vectors of the sum's type. */

static bool check_branch_type(THXScope *s, THXType branch, const THXTensor *input)
{
    return CHECK(branch == input->type || (thx_is_narrow(branch) && input->type == THX_FLOAT),
                 "the result cannot be %s for a sum that is %s", THXType_name(branch), THXType_name(input->type));
}

static bool check_connection(THXScope *s, const THXTensor *input, const THXTensor *addend, const THXTensor *weight,
                             const THXTensor *bias, bool centred, THXType branch)
{
    return CHECK_FLOATING(input) && check_branch_type(s, branch, input) &&
           CHECK(centred || !bias, "RMS norm has no bias") &&
           (!addend || (CHECK_TYPE(addend, branch) && CHECK_SHAPE(addend, &input->shape))) &&
           (!weight || CHECK_TYPE(weight, input->type)) && (!bias || CHECK_TYPE(bias, input->type));
}

static void add_then_norm(THXScope *s, THXTensor **result, THXTensor **sum, THXTensor **mean, THXTensor **rstd,
                          const THXTensor *input, const THXTensor *addend, thx_integers normalized_shape,
                          const THXTensor *weight, const THXTensor *bias, double eps, bool centred, THXType dtype)
{
    const THXType branch = thx_type_or(s, dtype, input->type);
    STOP_UNLESS(check_connection(s, input, addend, weight, bias, centred, branch));
    *sum = addend ? thx_add(s, input, addend) : thx_clone(s, input);
    if (centred)
        DO(THX_fused_layer_norm(*result, *mean, *rstd, *sum, LIST(normalized_shape), weight, bias, eps));
    else
        DO(THX_fused_rms_norm(*result, *rstd, *sum, LIST(normalized_shape), weight, eps));
    *result = (THXTensor *)thx_as_type(s, *result, branch);
}

static void add_norm(THXScope *s, THXTensor *result, THXTensor *sum, THXTensor *mean, THXTensor *rstd,
                     const THXTensor *input, const THXTensor *addend, thx_integers normalized_shape,
                     const THXTensor *weight, const THXTensor *bias, double eps, bool centred, THXType dtype)
{
    const THXType type = input->type, wide = thx_wide_type(type), branch = thx_type_or(s, dtype, type);
    STOP_UNLESS(check_connection(s, input, addend, weight, bias, centred, branch));
    REQUIRE(result, "result is NULL");
    const layout *l = LAYERS;
    const THXTensor *w = as_vector(s, CHECKED(weight, &l->weights), type),
                    *b = as_vector(s, CHECKED(bias, &l->weights), type);
    const THXTensor *x = shaped(s, input, &l->input), *other = shaped(s, addend, &l->input);
    if (sum && !addend)
        DELIVER(sum, input, THX_SAME_TYPE);
    const output y = output_for(s, result, "result", &input->shape, branch, &l->input, branch);
    const output total = output_for(s, addend ? sum : NULL, "sum", &input->shape, type, &l->input, type);
    const output means = output_for(s, centred ? mean : NULL, "mean", &l->statistics, wide, &l->rows, wide);
    const output rstds = output_for(s, rstd, "rstd", &l->statistics, wide, &l->rows, wide);
    eps = centred ? eps : rms_epsilon(eps, type);

#define ARGUMENTS \
    OUT(y.written), OUT(total.written), OUT(means.written), OUT(rstds.written), IN(x), IN(other), IN(w), IN(b)
    if (thx_count(&input->shape) == 0) {
        set_if_wanted(s, means, 0);
        set_if_wanted(s, rstds, NAN);
    } else if (branch == type) {
        THX_TYPED(FLOATS, type, addNorm, ARGUMENTS, eps, centred);
    } else {
        THX_TYPED(NARROWS, branch, addNormMixed, ARGUMENTS, eps, centred);
    }
#undef ARGUMENTS
}

static void add_norm_backward(THXScope *s, THXTensor *grad_input, THXTensor *grad_addend, THXTensor *grad_weight,
                              THXTensor *grad_bias, const THXTensor *grad_out, const THXTensor *grad_sum,
                              const THXTensor *sum, thx_integers normalized_shape, const THXTensor *mean,
                              const THXTensor *rstd, const THXTensor *weight)
{
    const THXTensor *input = sum;
    const THXType type = sum->type, branch = grad_out->type;
    const layout *l = LAYERS;
    STOP_UNLESS(check_branch_type(s, branch, sum) && CHECK_SHAPE(grad_out, &sum->shape) &&
                (!grad_sum || (CHECK_TYPE(grad_sum, type) && CHECK_SHAPE(grad_sum, &sum->shape))) &&
                (!weight || CHECK_TYPE(weight, type)) && CHECK(grad_input, "grad_input is NULL"));
    mean = shaped(s, VECTOR(mean, &l->statistics), &l->rows);
    rstd = shaped(s, VECTOR(rstd, &l->statistics), &l->rows);
    const THXTensor *x = shaped(s, sum, &l->input), *g = shaped(s, grad_out, &l->input),
                    *other = shaped(s, grad_sum, &l->input), *w = as_vector(s, CHECKED(weight, &l->weights), type);
    const thx_shape *channels = THX_SHAPE(thx_count(&l->weights));
    const output dx = output_for(s, grad_input, "grad_input", &sum->shape, type, &l->input, type);
    const output da = output_for(s, grad_addend, "grad_addend", &sum->shape, branch, &l->input, branch);
    const output dw = output_for(s, grad_weight, "grad_weight", &l->weights, type, channels, type);
    const output db = output_for(s, grad_bias, "grad_bias", &l->weights, type, channels, type);

#define ARGUMENTS OUT(dw.written), OUT(db.written), IN(g), IN(other), IN(x), IN(mean), IN(rstd), IN(w)
    if (thx_count(&sum->shape) == 0) {
        set_if_wanted(s, dw, 0);
        set_if_wanted(s, db, 0);
    } else if (branch == type) {
        THX_TYPED(FLOATS, type, addNormBackward, OUT(dx.written), ARGUMENTS);
        if (da.written)
            thx_assign(s, da.written, dx.written);
    } else {
        THX_TYPED(NARROWS, branch, addNormMixedBackward, OUT(dx.written), OUT(da.written), ARGUMENTS);
    }
#undef ARGUMENTS
}

/* A copy of a vector of the channels for each sample, or NULL. */
static THXTensor *for_each_sample(THXScope *s, const THXTensor *vector, const thx_shape *channels)
{
    const thx_shape pairs = thx_leading(channels, 2);
    return vector ? thx_viewed(s, thx_copied(s, thx_expanded(s, vector, &pairs), vector->type),
                               THX_SHAPE(thx_count(&pairs)))
                  : NULL;
}

static const THXTensor *mean_of_samples(THXScope *s, const THXTensor *vectors, const thx_shape *channels)
{
    const thx_shape pairs = thx_leading(channels, 2);
    return vectors ? thx_mean(s, thx_viewed(s, vectors, &pairs), THX_DIMS(0), false, THX_AUTO) : NULL;
}

static void instance_norm(THXScope *s, THXTensor *result, const THXTensor *input, const THXTensor *weight,
                          const THXTensor *bias, THXTensor *running_mean, THXTensor *running_var, bool use_input_stats,
                          double momentum, double eps)
{
    const thx_shape channels = channels_of(s, input), *each = THX_SHAPE(channels.size[1]);
    weight = for_each_sample(s, VECTOR(weight, each), &channels);
    bias = for_each_sample(s, VECTOR(bias, each), &channels);
    THXTensor *means = for_each_sample(s, VECTOR(running_mean, each), &channels);
    THXTensor *variances = for_each_sample(s, VECTOR(running_var, each), &channels);
    STOP_UNLESS(thx_ok(s) && (!running_mean || thx_check_writable(s, running_mean, "running_mean")) &&
                (!running_var || thx_check_writable(s, running_var, "running_var")));
    if (thx_count(&channels) == 0) {
        OUTPUT(result, &input->shape, input->type, THX_SAME_TYPE);
        return;
    }
    const THXTensor *rows = thx_reshaped(s, input, THX_SHAPE(1, channels.size[0] * channels.size[1], channels.size[2]));
    const THXTensor *y = thx_batch_norm(s, rows, weight, bias, means, variances, use_input_stats, momentum, eps).result;
    DELIVER_AS(result, y, &input->shape, input->type);
    STOP_UNLESS(use_input_stats);
    const THXTensor *mean = mean_of_samples(s, means, &channels), *variance = mean_of_samples(s, variances, &channels);
    if (running_mean)
        thx_assign(s, running_mean, mean);
    if (running_var)
        thx_assign(s, running_var, variance);
}

#include "ops/norms.inc"
