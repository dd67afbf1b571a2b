/* Softmax, and the losses over classes on top of it. */
#include "THX/ops/class_losses.h"
#include "THX/ops/map.h"
#include "THX/ops/steps.h"

#define SUM_ALONG(tensor, dim) thx_sum(s, tensor, THX_DIMS(dim), true, THX_AUTO)

static void softmax(THXScope *s, THXTensor *result, const THXTensor *self, int64_t dim, THXType type, bool logarithm)
{
    const int d = thx_dim(s, &self->shape, dim);
    self = thx_converted(s, self, thx_type_or(s, type, self->type));
    const THXTensor *y = OUTPUT(result, &self->shape, self->type, THX_ONE_CALL);
    STOP_UNLESS(thx_count(&self->shape) > 0); /* PyTorch then takes any type */
    REQUIRE_FLOATING(self);
    if (logarithm)
        THX_TYPED(FLOATS, self->type, logSoftmax, OUT(y), IN(self), d);
    else
        THX_TYPED(FLOATS, self->type, softmax, OUT(y), IN(self), d);
}

static void widening_softmax(THXScope *s, THXTensor *result, const THXTensor *self, int64_t dim, bool half_to_float,
                             bool logarithm)
{
    REQUIRE(!half_to_float || thx_is_narrow(self->type), "self must be Half or BFloat16, not %s",
            THXType_name(self->type));
    softmax(s, result, self, dim, half_to_float ? THX_FLOAT : THX_AUTO, logarithm);
}

static void safe_softmax(THXScope *s, THXTensor *result, const THXTensor *self, int64_t dim, THXType dtype)
{
    const THXTensor *is_masked = thx_all(s, thx_isneginf(s, self), &dim, 1, true);
    DELIVER(result, thx_masked_fill_(s, thx_softmax(s, self, dim, dtype), is_masked, 0), THX_SAME_TYPE);
}

static void softmax_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *output,
                             int64_t dim, THXType input_type, bool logarithm)
{
    REQUIRE_FLOATING(output);
    REQUIRE_TYPE(grad_output, output->type);
    REQUIRE_SHAPE(grad_output, &output->shape);
    const int d = thx_dim(s, &output->shape, dim);
    const THXType type = thx_type_or(s, input_type, output->type);
    REQUIRE(type == output->type || thx_wide_type(type) == output->type,
            "an input of type %s cannot have had a %s output", THXType_name(type), THXType_name(output->type));
    const THXTensor *target = OUTPUT(result, &output->shape, type, THX_ONE_CALL);
    const THXTensor *y = type == output->type ? target : thx_blank(s, &output->shape, output->type);
    if (logarithm)
        THX_TYPED(FLOATS, y->type, logSoftmaxBackward, OUT(y), IN(grad_output), IN(output), d);
    else
        THX_TYPED(FLOATS, y->type, softmaxBackward, OUT(y), IN(grad_output), IN(output), d);
    if (y != target)
        thx_assign(s, target, y);
}

/* A classification problem. `target`, `counts` and `index` have the rank of the logits, with one class. */
typedef struct {
    const THXTensor *logits, *target;
    const THXTensor *weights; /* NULL, or of the classes, in the wide type and the logits' shape */
    const THXTensor *counts;  /* Bool: whether the target is not ignored */
    const THXTensor *index;   /* the target, or 0 if it is ignored */
    int dim;
    thx_shape each, loss_shape; /* of the targets, and of the reduced loss */
} classes;

/* Sets all but what read_weights does, and tells whether all is well. */
static bool read_classes(THXScope *s, classes *c, const THXTensor *input, const THXTensor *target,
                         const THXTensor *weight, int64_t reduction)
{
    if (!thx_check_logits(s, input, weight, reduction))
        return false;
    *c = (classes){.logits = thx_without_names(s, input), .dim = input->shape.rank > 1};
    c->each = thx_reduced(&c->logits->shape, 1U << c->dim, false);
    c->loss_shape = reduction == THX_REDUCE_NONE ? c->each : *THX_SCALAR_SHAPE;
    if (target->type == THX_BYTE)
        target = thx_converted(s, target, THX_LONG);
    if (c->each.rank == 0 && thx_same_sizes(&target->shape, THX_SHAPE(1)))
        target = thx_squeeze(s, target, 0);
    if (CHECK_TYPE(target, THX_LONG) && CHECK_SHAPE(target, &c->each))
        c->target = thx_unsqueeze(s, thx_without_names(s, target), c->dim);
    return thx_ok(s);
}

static void read_weights(THXScope *s, classes *c, const THXTensor *weight, int64_t ignore_index)
{
    c->counts = thx_ne_integer(s, c->target, ignore_index);
    c->index = thx_mul(s, c->target, c->counts);
    const thx_shape along_classes = thx_reduced(&c->logits->shape, ~(1U << c->dim), true);
    if (weight)
        c->weights = thx_expanded(s, thx_reshaped(s, WIDE(weight, c->logits->type), &along_classes), &c->logits->shape);
}

static THXTensor *total(THXScope *s, const THXTensor *tensor, THXType type)
{
    return thx_sum(s, tensor, NULL, 0, false, type);
}

static THXTensor *unless_ignored(THXScope *s, const classes *c, const THXTensor *values)
{
    return thx_where(s, c->counts, values, thx_number_as(s, THX_DOUBLE, 0));
}

/* Each target's weight, which without weights is a Bool. */
static const THXTensor *target_weights(THXScope *s, const classes *c)
{
    return c->weights ? unless_ignored(s, c, thx_gather(s, c->weights, c->dim, c->index)) : c->counts;
}

/* `total_weight` may be NULL. */
static void nll_loss(THXScope *s, THXTensor *output, THXTensor *total_weight, const THXTensor *self,
                     const THXTensor *target, const THXTensor *weight, int64_t reduction, int64_t ignore_index)
{
    classes c;
    STOP_UNLESS(read_classes(s, &c, self, target, weight, reduction));
    read_weights(s, &c, weight, ignore_index);
    const THXType type = self->type, wide = thx_wide_type(type);
    const THXTensor *weights = target_weights(s, &c);
    THXTensor *losses = thx_neg(s, WIDE(thx_gather(s, c.logits, c.dim, c.index), type));
    if (weight)
        thx_mul_(s, losses, weights);
    losses = unless_ignored(s, &c, losses);
    losses = reduction == THX_REDUCE_NONE ? thx_squeeze(s, losses, c.dim) : total(s, losses, wide);
    const THXTensor *divisor = total_weight || reduction == THX_REDUCE_MEAN ? total(s, weights, wide) : NULL;
    if (reduction == THX_REDUCE_MEAN)
        thx_div_(s, losses, divisor);
    DELIVER(output, thx_converted(s, losses, type), THX_SAME_TYPE);
    if (total_weight)
        DELIVER(total_weight,
                c.loss_shape.rank > 0 ? thx_filled(s, THX_SCALAR_SHAPE, type, 0) : thx_converted(s, divisor, type),
                THX_SAME_TYPE);
}

/* The gradient at each target's loss, in the wide type and in a shape that broadcasts with `index`. */
static const THXTensor *spread_gradient(THXScope *s, const classes *c, const THXTensor *grad_output)
{
    if (!CHECK_TYPE(grad_output, c->logits->type) || !CHECK_SHAPE(grad_output, &c->loss_shape))
        return s->nothing;
    const THXTensor *gradient = WIDE(thx_without_names(s, grad_output), c->logits->type);
    return gradient->shape.rank > 0 ? thx_unsqueeze(s, gradient, c->dim) : gradient;
}

static void nll_loss_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                              const THXTensor *target, const THXTensor *weight, int64_t reduction, int64_t ignore_index,
                              const THXTensor *total_weight)
{
    classes c;
    STOP_UNLESS(read_classes(s, &c, self, target, weight, reduction) && CHECK_RANK(total_weight, 0));
    read_weights(s, &c, weight, ignore_index);
    THXTensor *slopes = thx_neg_(s, thx_mul(s, target_weights(s, &c), spread_gradient(s, &c, grad_output)));
    if (reduction == THX_REDUCE_MEAN)
        thx_div_(s, slopes, total_weight);
    const THXTensor *at_targets = thx_converted(s, unless_ignored(s, &c, slopes), self->type);
    DELIVER(result, thx_scatter(s, thx_filled(s, &c.logits->shape, self->type, 0), c.dim, c.index, at_targets),
            THX_SAME_TYPE);
}

static const THXTensor *as_rows(THXScope *s, const classes *c)
{
    const thx_shape *rows = THX_SHAPE(thx_count(&c->each), c->logits->shape.size[c->dim]);
    if (rows->size[0] > 0 && rows->size[1] == 0)
        thx_fail(s, TH_BAD_INDEX, "no target fits an input without classes");
    return thx_reshaped(s, thx_movedim(s, c->logits, THX_DIMS(c->dim), THX_DIMS(-1)), rows);
}

static THXTensor *room_for_losses(THXScope *s, const classes *c)
{
    return thx_blank(s, THX_SHAPE(thx_count(&c->each)), thx_wide_type(c->logits->type));
}

/* The wide loss of each target, as a vector. `log_sum_exp` is NULL, or [targets x 2]. */
static THXTensor *target_losses(THXScope *s, const classes *c, const THXTensor *log_sum_exp, int64_t ignore_index)
{
    THXTensor *losses = room_for_losses(s, c);
    const THXTensor *rows = as_rows(s, c), *targets = thx_reshaped(s, c->target, &losses->shape);
    if (thx_count(&c->each) > 0)
        THX_TYPED(FLOATS, rows->type, crossEntropy, OUT(losses), OUT(log_sum_exp), IN(rows), IN(targets), ignore_index);
    return losses;
}

/* What a mean divides by, or NULL for another reduction. */
static const THXTensor *divisor_of(THXScope *s, const classes *c, int64_t reduction, int64_t ignore_index)
{
    return reduction == THX_REDUCE_MEAN ? thx_counted_targets(s, c->target, ignore_index) : NULL;
}

static THXTensor *reduced(THXScope *s, const classes *c, const THXTensor *losses, int64_t reduction,
                          const THXTensor *divisor)
{
    if (reduction == THX_REDUCE_NONE)
        return thx_viewed(s, losses, &c->each);
    THXTensor *sum = total(s, losses, THX_AUTO);
    return divisor ? thx_div_(s, sum, divisor) : sum;
}

static THXTensor *reduced_loss(THXScope *s, const classes *c, const THXTensor *log_sum_exp, int64_t reduction,
                               int64_t ignore_index)
{
    const THXTensor *losses = target_losses(s, c, log_sum_exp, ignore_index);
    return reduced(s, c, losses, reduction, divisor_of(s, c, reduction, ignore_index));
}

static void unreduced_loss(THXScope *s, THXTensor *result, const classes *c, int64_t ignore_index)
{
    const thx_shape *each = THX_SHAPE(thx_count(&c->each));
    const THXTensor *rows = as_rows(s, c), *targets = thx_reshaped(s, c->target, each);
    const THXTensor *losses = thx_viewed(s, OUTPUT(result, &c->each, rows->type, THX_CONTIGUOUS), each);
    if (thx_count(each) > 0)
        THX_TYPED(FLOATS, rows->type, crossEntropyRounded, OUT(losses), IN(rows), IN(targets), ignore_index);
}

static void cross_entropy(THXScope *s, THXTensor *result, const THXTensor *input, const THXTensor *target,
                          int64_t reduction, int64_t ignore_index)
{
    classes c;
    STOP_UNLESS(read_classes(s, &c, input, target, NULL, reduction));
    if (reduction == THX_REDUCE_NONE)
        unreduced_loss(s, result, &c, ignore_index);
    else
        DELIVER(result, thx_converted(s, reduced_loss(s, &c, NULL, reduction, ignore_index), input->type),
                THX_SAME_TYPE);
}

static void fused_cross_entropy(THXScope *s, THXTensor *loss, THXTensor *log_sum_exp, const THXTensor *input,
                                const THXTensor *target, int64_t reduction, int64_t ignore_index)
{
    classes c;
    STOP_UNLESS(read_classes(s, &c, input, target, NULL, reduction));
    const THXTensor *saved = thx_blank(s, THX_SHAPE(thx_count(&c.each), 2), thx_wide_type(input->type));
    DELIVER(loss, reduced_loss(s, &c, saved, reduction, ignore_index), THX_SAME_TYPE);
    DELIVER(log_sum_exp, thx_viewed(s, saved, EXTENDED(&c.each, 2)), THX_SAME_TYPE);
}

/* The gradient of each target's loss, as a vector. `gradient` is that of the reduced loss, in the wide type. */
static const THXTensor *target_scales(THXScope *s, const classes *c, const THXTensor *gradient,
                                      const THXTensor *divisor)
{
    gradient = divisor ? thx_div(s, gradient, divisor) : gradient;
    return thx_reshaped(s, thx_expanded(s, gradient, &c->each), THX_SHAPE(thx_count(&c->each)));
}

/* Takes the log-sum-exp from the forward pass, or else makes that pass too, for `losses`. */
static void write_slopes(THXScope *s, const THXTensor *out, const THXTensor *losses, const classes *c,
                         const THXTensor *scales, const THXTensor *log_sum_exp, int64_t ignore_index)
{
    const int64_t count = thx_count(&c->each);
    const THXTensor *rows = as_rows(s, c), *targets = thx_reshaped(s, c->target, THX_SHAPE(count));
    const THXTensor *saved = log_sum_exp ? thx_reshaped(s, log_sum_exp, THX_SHAPE(count, 2)) : NULL;
    STOP_UNLESS(thx_ok(s) && count > 0);
    const THXTensor *classes_last = thx_movedim(s, out, THX_DIMS(c->dim), THX_DIMS(-1));
    const THXTensor *view = thx_viewed(s, classes_last, &rows->shape),
                    *y = view ? view : thx_blank(s, &rows->shape, out->type);
    if (saved)
        THX_TYPED(FLOATS, out->type, crossEntropyBackward, OUT(y), IN(scales), IN(rows), IN(targets), IN(saved),
                  ignore_index);
    else
        THX_TYPED(FLOATS, out->type, crossEntropyWithGradient, OUT(losses), OUT(y), IN(scales), IN(rows), IN(targets),
                  ignore_index);
    if (!view)
        thx_assign(s, classes_last, thx_viewed(s, y, &classes_last->shape));
}

/* `log_sum_exp` may be NULL. */
static void logit_gradient(THXScope *s, THXTensor *result, const classes *c, const THXTensor *gradient,
                           const THXTensor *log_sum_exp, int64_t reduction, int64_t ignore_index)
{
    const THXTensor *scales = target_scales(s, c, gradient, divisor_of(s, c, reduction, ignore_index));
    const THXTensor *out = OUTPUT(result, &c->logits->shape, c->logits->type, THX_ONE_CALL);
    write_slopes(s, out, log_sum_exp ? NULL : room_for_losses(s, c), c, scales, log_sum_exp, ignore_index);
}

static void cross_entropy_into_gradient(THXScope *s, THXTensor *loss, const THXTensor *grad_output, THXTensor *input,
                                        const THXTensor *target, int64_t reduction, int64_t ignore_index)
{
    classes c;
    STOP_UNLESS(read_classes(s, &c, input, target, NULL, reduction) &&
                CHECK_TYPE(grad_output, thx_wide_type(input->type)) && CHECK_SHAPE(grad_output, &c.loss_shape) &&
                thx_check_writable(s, input, "input"));
    const THXTensor *divisor = divisor_of(s, &c, reduction, ignore_index), *losses = room_for_losses(s, &c);
    const THXTensor *out = OUTPUT(loss, &c.loss_shape, grad_output->type, THX_SAME_TYPE);
    write_slopes(s, c.logits, losses, &c, target_scales(s, &c, grad_output, divisor), NULL, ignore_index);
    s->is_spent = thx_ok(s);
    thx_assign(s, out, reduced(s, &c, losses, reduction, divisor));
}

static void fused_cross_entropy_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output,
                                         const THXTensor *input, const THXTensor *target, const THXTensor *log_sum_exp,
                                         int64_t reduction, int64_t ignore_index)
{
    classes c;
    const THXType wide = thx_wide_type(input->type);
    STOP_UNLESS(read_classes(s, &c, input, target, NULL, reduction) && CHECK_TYPE(grad_output, wide) &&
                CHECK_SHAPE(grad_output, &c.loss_shape) && CHECK_TYPE(log_sum_exp, wide) &&
                CHECK_SHAPE(log_sum_exp, EXTENDED(&c.each, 2)));
    logit_gradient(s, result, &c, grad_output, log_sum_exp, reduction, ignore_index);
}

static void cross_entropy_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *input,
                                   const THXTensor *target, int64_t reduction, int64_t ignore_index)
{
    classes c;
    STOP_UNLESS(read_classes(s, &c, input, target, NULL, reduction) &&
                (!grad_output || (CHECK_TYPE(grad_output, input->type) && CHECK_SHAPE(grad_output, &c.loss_shape))));
    const THXTensor *gradient =
        grad_output ? WIDE(grad_output, input->type) : thx_filled(s, THX_SCALAR_SHAPE, thx_wide_type(input->type), 1);
    logit_gradient(s, result, &c, gradient, NULL, reduction, ignore_index);
}

#include "ops/softmax.inc"
