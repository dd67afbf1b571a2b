/* Matrix products. */
#include "THX/ops/product_gradients.h"
#include "THX/ops/sparse_products.h"
#include "THX/ops/steps.h"

/* A term to add to a product, and the product's own factor. */
typedef struct {
    const THXTensor *addend; /* in the shape of the product; may be NULL if beta is 0 */
    thx_number beta, alpha;
} scaling;

static const scaling plain = {NULL, 0, 1};

/* All are matrices, or all are batches of rank 3. */
static void multiply(THXScope *s, const THXTensor *product, scaling by, const THXTensor *a, const THXTensor *b)
{
    const THXTensor *addend = by.beta != 0 ? by.addend : product;
    STOP_UNLESS(thx_count(&product->shape) > 0);
    if (thx_count(&a->shape) == 0 && by.beta == 0)
        thx_set(s, product, 0);
    else if (thx_count(&a->shape) == 0)
        THX_TYPED(ALL, a->type, mul, OUT(product), IN(addend), REAL(by.beta));
    else if (product->shape.rank == 2)
        THX_TYPED(ALL, a->type, addmm, OUT(product), REAL(by.beta), IN(addend), REAL(by.alpha), IN(a), IN(b));
    else
        THX_TYPED(ALL, a->type, baddbmm, OUT(product), REAL(by.beta), IN(addend), REAL(by.alpha), IN(a), IN(b));
}

static thx_shape batch_of(const thx_shape *shape)
{
    thx_shape batch = {.rank = THMax(shape->rank - 2, 0)};
    memcpy(batch.size, shape->size, batch.rank * sizeof *batch.size);
    memcpy(batch.name, shape->name, batch.rank * sizeof *batch.name);
    return batch;
}

static void append_dim(thx_shape *shape, const thx_shape *from, int dim)
{
    shape->size[shape->rank] = from->size[from->rank + dim];
    shape->name[shape->rank++] = from->name[from->rank + dim];
}

/* Checks that two operands fit, and gives the shape of their product. */
static thx_shape product_shape(THXScope *s, const THXTensor *left, const THXTensor *right)
{
    const thx_shape *a = &left->shape, *b = &right->shape;
    if (!CHECK(left->type == right->type && left->type != THX_BOOL, "cannot multiply %s by %s",
               THXType_name(left->type), THXType_name(right->type)) ||
        !CHECK(a->rank > 0 && b->rank > 0 && a->size[a->rank - 1] == b->size[THMax(b->rank - 2, 0)],
               "cannot multiply the shape %s by %s", THX_TEXT(a), THX_TEXT(b)))
        return *THX_SCALAR_SHAPE;
    const thx_shape a_batch = batch_of(a), b_batch = batch_of(b);
    thx_shape shape = thx_broadcast(s, &a_batch, &b_batch);
    if (a->rank > 1)
        append_dim(&shape, a, -2);
    if (b->rank > 1)
        append_dim(&shape, b, -1);
    thx_check_distinct_names(s, &shape);
    thx_check_shape(s, &shape);
    return shape;
}

/* The matrices of a tensor, broadcast to the batch dimensions, as one batch of rank 3. */
static THXTensor *as_batch(THXScope *s, const THXTensor *matrices, thx_shape batch)
{
    const int64_t count = thx_count(&batch), *size = matrices->shape.size + matrices->shape.rank;
    append_dim(&batch, &matrices->shape, -2);
    append_dim(&batch, &matrices->shape, -1);
    return thx_reshaped(s, thx_expanded(s, matrices, &batch), THX_SHAPE(count, size[-2], size[-1]));
}

/* Computes a product of the given shape into `result`. An addend must be a vector unless the product is a matrix or
 * a batch of rank 3. */
static void multiply_into(THXScope *s, THXTensor *result, const thx_shape *shape, scaling by, const THXTensor *a,
                          const THXTensor *b)
{
    thx_shape batch = *shape;
    batch.rank -= (a->shape.rank > 1) + (b->shape.rank > 1);
    const THXTensor *product = OUTPUT(result, shape, a->type, THX_ONE_CALL | (batch.rank > 0 ? THX_CONTIGUOUS : 0));
    a = a->shape.rank == 1 ? thx_unsqueeze(s, a, 0) : a;
    b = b->shape.rank == 1 ? thx_unsqueeze(s, b, 1) : b;
    STOP_UNLESS(thx_ok(s));
    const int64_t count = thx_count(&batch), rows = THXTensor_size(a, -2), depth = THXTensor_size(a, -1);
    const int64_t columns = THXTensor_size(b, -1);

    /* If one matrix multiplies them all, the batch is one tall matrix, unless that takes a copy. */
    const THXTensor *tall = b->shape.rank > 2    ? NULL
                            : a->shape.rank == 2 ? a
                                                 : thx_viewed(s, a, THX_SHAPE(count * rows, depth));
    if (!tall || shape->rank != 2 || batch.rank > 0)
        product = thx_viewed(s, product, tall ? THX_SHAPE(count * rows, columns) : THX_SHAPE(count, rows, columns));
    by.addend = by.addend ? thx_expanded(s, by.addend, &product->shape) : NULL;
    multiply(s, product, by, tall ? tall : as_batch(s, a, batch), tall ? b : as_batch(s, b, batch));
}

static void matmul(THXScope *s, THXTensor *result, const THXTensor *a, const THXTensor *b)
{
    const thx_shape shape = product_shape(s, a, b);
    if (!a->values && !b->values) {
        multiply_into(s, result, &shape, plain, a, b);
        return;
    }
    REQUIRE(a->shape.rank <= 2 && b->shape.rank <= 2 && (!a->values || a->shape.rank == 2) &&
                (!b->values || b->shape.rank == 2),
            "a sparse product needs a sparse matrix and a matrix or a dense vector, not %s and %s", THX_TEXT(&a->shape),
            THX_TEXT(&b->shape));
    thx_multiply_sparse(s, result, &shape, a, b);
}

static void mm(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *mat2)
{
    if (CHECK_RANK(self, 2) && CHECK_RANK(mat2, 2))
        matmul(s, result, self, mat2);
}

static void mv(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *vec)
{
    if (CHECK_RANK(self, 2) && CHECK_RANK(vec, 1))
        matmul(s, result, self, vec);
}

/* Whether a factor would be rounded as the `real` of a typed function, where PyTorch keeps it in Float. */
static bool is_rounded(THXType type, thx_number factor)
{
    return thx_is_narrow(type) && thx_as_element(type, factor) != (float)factor;
}

/* The factors' ranks have been checked. */
static void add_product(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *a, const THXTensor *b,
                        thx_number beta, thx_number alpha)
{
    REQUIRE_TYPE(self, a->type);
    const thx_shape product = product_shape(s, a, b);
    const THXTensor *addend = thx_expanded(s, self, &product);
    const thx_shape shape = thx_broadcast(s, &product, &self->shape);
    if (!is_rounded(self->type, beta) && !is_rounded(self->type, alpha)) {
        addend = b->shape.rank == 1 ? thx_unsqueeze(s, addend, 1) : addend;
        multiply_into(s, result, &shape, (scaling){addend, beta, alpha}, a, b);
        return;
    }
    const THXTensor *wide = thx_matmul(s, thx_converted(s, a, THX_FLOAT), thx_converted(s, b, THX_FLOAT));
    COMPUTE(wide, THX_FLOAT, mul, alpha, wide);
    if (beta != 0)
        COMPUTE(wide, THX_FLOAT, cadd, beta, wide, self);
    thx_assign(s, OUTPUT(result, &shape, self->type, THX_ONE_CALL), wide);
}

static void addmm(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *mat1, const THXTensor *mat2,
                  thx_scalar beta, thx_scalar alpha)
{
    if (CHECK_RANK(mat1, 2) && CHECK_RANK(mat2, 2))
        add_product(s, result, self, mat1, mat2, beta.value, alpha.value);
}

static void addmv(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *mat, const THXTensor *vec,
                  thx_scalar beta, thx_scalar alpha)
{
    if (CHECK_RANK(mat, 2) && CHECK_RANK(vec, 1))
        add_product(s, result, self, mat, vec, beta.value, alpha.value);
}

static bool check_batches(THXScope *s, const thx_shape *a, const thx_shape *b)
{
    return CHECK(a->rank == 3 && b->rank == 3 && a->size[0] == b->size[0] && a->size[2] == b->size[1],
                 "cannot multiply the batch %s by %s", THX_TEXT(a), THX_TEXT(b));
}

static void bmm(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *mat2)
{
    if (check_batches(s, &self->shape, &mat2->shape))
        matmul(s, result, self, mat2);
}

static void baddbmm(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *batch1,
                    const THXTensor *batch2, thx_scalar beta, thx_scalar alpha)
{
    if (check_batches(s, &batch1->shape, &batch2->shape))
        add_product(s, result, self, batch1, batch2, beta.value, alpha.value);
}

/* The sum is one product, of the left matrices side by side and the right ones on top of each other. */
static void addbmm(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *batch1,
                   const THXTensor *batch2, thx_scalar beta, thx_scalar alpha)
{
    if (check_batches(s, &batch1->shape, &batch2->shape))
        add_product(s, result, self, thx_flatten(s, thx_transpose(s, batch1, 0, 1), 1, 2), thx_flatten(s, batch2, 0, 1),
                    beta.value, alpha.value);
}

static void dot(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *tensor)
{
    if (CHECK_RANK(self, 1) && CHECK_RANK(tensor, 1))
        matmul(s, result, self, tensor);
}

static void outer(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *vec2)
{
    STOP_UNLESS(CHECK_RANK(self, 1) && CHECK_RANK(vec2, 1));
    const THXTensor *column = thx_unsqueeze(s, self, 1);
    THXTensor *out = OUTPUT(result, THX_SHAPE(THXTensor_size(self, 0), THXTensor_size(vec2, 0)),
                            thx_promote_types(self->type, vec2->type), THX_CONVERTS | THX_ONE_CALL);
    DO(THX_mul(out, column, vec2));
}

static void addr(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *vec1, const THXTensor *vec2,
                 thx_scalar beta, thx_scalar alpha)
{
    STOP_UNLESS(CHECK_RANK(vec1, 1) && CHECK_RANK(vec2, 1));
    const THXType type = thx_promote_types(self->type, thx_promote_types(vec1->type, vec2->type));
    REQUIRE(thx_is_floating(type) || (beta.value == truncl(beta.value) && alpha.value == truncl(alpha.value)),
            "beta and alpha must be whole for tensors of type %s", THXType_name(type));
    const bool logical = type == THX_BOOL; /* it counts the true terms */
    const THXType wide = logical ? THX_BYTE : thx_wide_type(type);
    const thx_shape *shape = THX_SHAPE(THXTensor_size(vec1, 0), THXTensor_size(vec2, 0));
    self = thx_expanded(s, self, shape);
    const THXTensor *sum = thx_blank(s, shape, wide);
    if (beta.value == 0)
        thx_set(s, sum, 0);
    else
        COMPUTE(sum, wide, mul, logical ? 1 : beta.value, self);
    COMPUTE(sum, wide, addcmul, logical ? alpha.value != 0 : alpha.value, sum, thx_unsqueeze(s, vec1, 1), vec2);
    DELIVER(result, thx_converted(s, sum, type), THX_CASTS);
}

static void cross(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *other, int64_t dim)
{
    STOP_UNLESS(CHECK_TYPE(other, self->type) && CHECK_RANK(other, self->shape.rank));
    const int d = thx_dim(s, &self->shape, dim);
    REQUIRE(thx_length(self, d) == 3 && thx_length(other, d) == 3,
            "self is %s and other is %s, but both must have size 3 in dim %d", THX_TEXT(&self->shape),
            THX_TEXT(&other->shape), d);
    if (self->type == THX_BOOL)
        thx_refuse_type(s, self->type);
    const thx_shape shape = thx_broadcast(s, &self->shape, &other->shape);
    const THXTensor *a = thx_expanded(s, self, &shape), *b = thx_expanded(s, other, &shape);
    const THXTensor *out = OUTPUT(result, &shape, self->type, THX_ONE_CALL);
    if (thx_count(&shape) > 0)
        THX_TYPED(ALL, self->type, cross, OUT(out), IN(a), IN(b), d);
}

static void check_linear(THXScope *s, const THXTensor *input, const THXTensor *weight, const THXTensor *bias)
{
    REQUIRE_RANK(weight, 2);
    REQUIRE(THXTensor_size(input, -1) == weight->shape.size[1], "weight is %s, [out x in], which does not fit input %s",
            THX_TEXT(&weight->shape), THX_TEXT(&input->shape));
    if (bias) {
        REQUIRE_TYPE(bias, weight->type);
        REQUIRE(thx_same_sizes(&bias->shape, THX_SHAPE(weight->shape.size[0])),
                "weight is %s, [out x in], which does not fit bias %s", THX_TEXT(&weight->shape),
                THX_TEXT(&bias->shape));
    }
}

static void linear(THXScope *s, THXTensor *result, const THXTensor *input, const THXTensor *weight,
                   const THXTensor *bias)
{
    check_linear(s, input, weight, bias);
    STOP_UNLESS(thx_ok(s));
    const THXTensor *transposed = thx_transpose(s, weight, 0, 1);
    const thx_shape shape = product_shape(s, input, transposed);
    multiply_into(s, result, &shape, (scaling){bias, bias != NULL, 1}, input, transposed);
}

/* Products with epilogues. The typed functions take matrices that have elements, and the rest are composed. */

static THActivation activation_named(THXScope *s, const char *name)
{
    static const char *const names[] = {[TH_ACTIVATION_NONE] = "none",
                                        [TH_ACTIVATION_RELU] = "relu",
                                        [TH_ACTIVATION_GELU] = "gelu",
                                        [TH_ACTIVATION_GELU_TANH] = "gelu_tanh"};
    for (int i = 0; name && i < TH_COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    (void)CHECK(false, "activation is %.20s, but must be none, relu, gelu or gelu_tanh", name ? name : "NULL");
    return TH_ACTIVATION_NONE;
}

static THXTensor *activated(THXScope *s, const THXTensor *sums, const char *name)
{
    const THActivation kind = activation_named(s, name);
    return kind == TH_ACTIVATION_NONE   ? thx_clone(s, sums)
           : kind == TH_ACTIVATION_RELU ? thx_relu(s, sums)
                                        : thx_gelu(s, sums, kind == TH_ACTIVATION_GELU ? "none" : "tanh");
}

static THXTensor *times_slope(THXScope *s, THXTensor *gradient, const THXTensor *sums, const char *name)
{
    const THActivation kind = activation_named(s, name);
    return kind == TH_ACTIVATION_NONE ? gradient
           : kind == TH_ACTIVATION_RELU
               ? thx_relu_backward(s, gradient, sums)
               : thx_gelu_backward(s, gradient, sums, kind == TH_ACTIVATION_GELU ? "none" : "tanh");
}

/* A view, if the tensor is contiguous. NULL stays NULL. */
static const THXTensor *as_rows(THXScope *s, const THXTensor *tensor)
{
    const int64_t length = tensor ? THXTensor_size(tensor, -1) : 0;
    return length > 0 ? thx_reshaped(s, tensor, THX_SHAPE(thx_count(&tensor->shape) / length, length)) : NULL;
}

static void fused_linear(THXScope *s, THXTensor *result, THXTensor *sums, const THXTensor *input,
                         const THXTensor *weight, const THXTensor *bias, const THXTensor *residual,
                         const char *activation)
{
    const THActivation kind = activation_named(s, activation);
    check_linear(s, input, weight, bias);
    STOP_UNLESS(thx_ok(s) && CHECK_FLOATING(input));
    const thx_shape shape = product_shape(s, input, thx_transpose(s, weight, 0, 1));
    STOP_UNLESS(!residual || (CHECK_TYPE(residual, input->type) && CHECK_SHAPE(residual, &shape)));
    if (thx_count(&shape) == 0 || thx_count(&input->shape) == 0) {
        const THXTensor *product = thx_linear(s, input, weight, bias);
        product = residual ? thx_add(s, product, residual) : product;
        DELIVER(result, activated(s, product, activation), THX_SAME_TYPE);
        if (sums)
            DELIVER(sums, product, THX_SAME_TYPE);
        return;
    }
    const THXTensor *out = as_rows(s, OUTPUT(result, &shape, input->type, THX_CONTIGUOUS));
    const THXTensor *kept = sums ? as_rows(s, OUTPUT(sums, &shape, input->type, THX_CONTIGUOUS)) : NULL;
    input = as_rows(s, input);
    residual = as_rows(s, residual);
    THX_TYPED(FLOATS, weight->type, linear, OUT(out), OUT(kept), IN(input), IN(weight), IN(bias), IN(residual), kind);
}

static void fused_linear_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *weight,
                                  const THXTensor *sums, const char *activation)
{
    const THActivation kind = activation_named(s, activation);
    STOP_UNLESS(CHECK_RANK(weight, 2) && CHECK_FLOATING(weight) && CHECK_TYPE(sums, weight->type));
    const thx_shape shape = product_shape(s, grad_output, weight);
    REQUIRE_SHAPE(sums, &shape);
    if (thx_count(&shape) == 0 || thx_count(&grad_output->shape) == 0) {
        DELIVER(result, thx_matmul(s, grad_output, weight), THX_SAME_TYPE);
        return;
    }
    const THXTensor *out = as_rows(s, OUTPUT(result, &shape, weight->type, THX_CONTIGUOUS));
    grad_output = as_rows(s, grad_output);
    sums = as_rows(s, sums);
    THX_TYPED(FLOATS, weight->type, linearBackward, OUT(out), IN(grad_output), IN(weight), IN(sums), kind);
}

#define WIDENED(tensor) thx_as_type(s, tensor, thx_wide_type((tensor)->type))
#define THX_EACH_NARROW(X, ...) X(Half, __VA_ARGS__) X(BFloat16, __VA_ARGS__)

static void wide_mm(THXScope *s, THXTensor *result, THXTensor *row_sums, THXTensor *column_sums, const THXTensor *self,
                    const THXTensor *mat2)
{
    STOP_UNLESS(CHECK_RANK(self, 2) && CHECK_RANK(mat2, 2) && CHECK_FLOATING(self));
    const thx_shape shape = product_shape(s, self, mat2);
    STOP_UNLESS(thx_ok(s));
    if (!thx_is_narrow(self->type) || thx_count(&shape) == 0 || thx_count(&self->shape) == 0) {
        DELIVER(result, thx_mm(s, WIDENED(self), WIDENED(mat2)), THX_SAME_TYPE);
        if (row_sums)
            DELIVER(row_sums, thx_sum(s, WIDENED(self), THX_DIMS(1), false, THX_AUTO), THX_SAME_TYPE);
        if (column_sums)
            DELIVER(column_sums, thx_sum(s, WIDENED(mat2), THX_DIMS(0), false, THX_AUTO), THX_SAME_TYPE);
        return;
    }
    const THXTensor *out = OUTPUT(result, &shape, THX_FLOAT, THX_SAME_TYPE);
    const THXTensor *of_rows = row_sums ? OUTPUT(row_sums, THX_SHAPE(shape.size[0]), THX_FLOAT, THX_SAME_TYPE) : NULL;
    const THXTensor *of_columns =
        column_sums ? OUTPUT(column_sums, THX_SHAPE(shape.size[1]), THX_FLOAT, THX_SAME_TYPE) : NULL;
    THX_TYPED(NARROW, self->type, mmWide, OUT(out), OUT(of_rows), OUT(of_columns), IN(self), IN(mat2));
}

static void combine(THXScope *s, THXTensor *result, const THXTensor *input, const THXTensor *coefficients, bool add)
{
    REQUIRE_RANK(coefficients, 2);
    REQUIRE(input->shape.rank > 0, "input must have a dimension to sum over");
    thx_shape shape = thx_unnamed(&input->shape);
    shape.size[0] = 1;
    const THXTensor *terms = thx_reshaped(s, input, THX_SHAPE(input->shape.size[0], thx_count(&shape)));
    const thx_shape flat = product_shape(s, coefficients, terms);
    shape.size[0] = flat.size[0];
    REQUIRE(!add || thx_same_sizes(&result->shape, &shape), "self must be %s, not %s", THX_TEXT(&shape),
            THX_TEXT(&result->shape));
    const scaling by = {add ? thx_reshaped(s, result, &flat) : NULL, add, 1};
    const THXTensor *out = OUTPUT(result, &shape, input->type, THX_ONE_CALL | THX_CONTIGUOUS);
    multiply(s, thx_viewed(s, out, &flat), by, coefficients, terms);
}

#include "ops/products.inc"
