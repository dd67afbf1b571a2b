#include "THX/ops/steps.h"

enum { MOST_WEIGHTS = 3 };

/* That of the result. */
static thx_shape checked_shape(THXScope *s, const THXTensor *input, thx_tensors weights, thx_tensors biases, bool gated)
{
    thx_shape shape = {.rank = 0};
    if (!CHECK(input && input->shape.rank > 0, "input must have a dimension to sum over") ||
        !CHECK(weights.count >= 1 && weights.count <= MOST_WEIGHTS && biases.count == weights.count,
               "there must be from 1 to %d weights and as many biases, not %d and %d", MOST_WEIGHTS, weights.count,
               biases.count))
        return shape;
    int64_t columns = 0;
    for (int i = 0; i < weights.count; i++) {
        const THXTensor *weight = weights.items[i];
        if (!CHECK(THXTensor_rank(weight) == 2 && weight->shape.size[1] == THXTensor_size(input, -1) &&
                       weight->shape.size[0] <= INT64_MAX - columns,
                   "weights[%d] must be a matrix, [out x in], that fits input %s", i, THX_TEXT(&input->shape)))
            return shape;
        columns += gated && i > 0 ? 0 : weight->shape.size[0];
    }
    (void)CHECK(!gated || (weights.count == 2 && weights.items[1]->shape.size[0] == columns),
                "a gate needs two weights of one size");
    shape = thx_unnamed(&input->shape);
    shape.size[shape.rank - 1] = columns;
    return shape;
}

static THXTensor *in_parts(THXScope *s, const THXTensor *input, thx_tensors weights, thx_tensors biases,
                           const THXTensor *norm_weight, double eps, bool gated, const THXTensor *residual)
{
    const thx_shape shape = checked_shape(s, input, weights, biases, gated);
    const bool adds = THXTensor_type(residual) != THX_AUTO;
    if (!thx_ok(s) || (adds && !(CHECK_SHAPE(residual, &shape) && CHECK_TYPE(residual, input->type))))
        return NULL;
    if (THXTensor_type(norm_weight) != THX_AUTO)
        input = thx_rms_norm(s, input, THX_DIMS(THXTensor_size(input, -1)), norm_weight, eps);
    const THXTensor *products[MOST_WEIGHTS] = {NULL};
    for (int i = 0; i < weights.count; i++)
        products[i] = thx_linear(s, input, weights.items[i], biases.items[i]);
    THXTensor *joined = gated ? thx_swiglu(s, products[0], products[1]) : thx_cat(s, products, weights.count, -1);
    return adds ? thx_add(s, joined, residual) : joined;
}

static void projection(THXScope *s, THXTensor *result, const THXTensor *input, thx_tensors weights, thx_tensors biases,
                       const THXTensor *norm_weight, double eps, bool gated, const THXTensor *residual)
{
    const THXType type = input->type;
    const thx_shape shape = checked_shape(s, input, weights, biases, gated);
    STOP_UNLESS(thx_ok(s) && CHECK_FLOATING(input) && (!norm_weight || CHECK_TYPE(norm_weight, type)) &&
                (!residual || (CHECK_TYPE(residual, type) && CHECK_SHAPE(residual, &shape))));
    bool is_empty = thx_count(&input->shape) == 0; /* which no typed tensor can be */
    for (int i = 0; i < weights.count; i++)
        is_empty |= thx_count(&weights.items[i]->shape) == 0;
    if (is_empty) {
        DELIVER(result, in_parts(s, input, weights, biases, norm_weight, eps, gated, residual), THX_SAME_TYPE);
        return;
    }
    const int64_t depth = THXTensor_size(input, -1), rows = thx_count(&input->shape) / depth;
    const thx_shape flat = *THX_SHAPE(rows, shape.size[shape.rank - 1]);
    void *matrices = thx_typed_list(s, weights, weights.count, type);
    void *vectors = thx_typed_list(s, biases, weights.count, type);
    const THXTensor *x = thx_reshaped(s, input, THX_SHAPE(rows, depth));
    const THXTensor *addend = residual ? thx_reshaped(s, residual, &flat) : NULL;
    const THXTensor *out = thx_viewed(s, OUTPUT(result, &shape, type, THX_ONE_CALL | THX_CONTIGUOUS), &flat);
    THX_TYPED(FLOATS, type, project, OUT(out), IN(x), matrices, vectors, weights.count, IN(norm_weight), eps, gated,
              IN(addend));
}

#include "ops/projection.inc"
