#include "core/ops/blas.h"

#include <stdlib.h>

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/operand.h"

/* The most memory that th_multiply_and_sum spends on joining small matrices into one product. */
enum { JOINED_BYTES = 2 << 20 };

THStatus th_run_product(th_call *call, struct th_product product)
{
    if (product.batches == 0 || product.rows == 0 || product.columns == 0)
        return TH_OK;
    /* As in BLAS, a factor of 0 hides any NaN in what it multiplies. */
    if (th_scalar_value(product.type, product.alpha) == 0 || product.depth == 0) {
        product.alpha = th_scalar_of(product.type, 0);
        product.depth = 0;
    }
    if (product.bias.data && product.beta.f == 0) { /* every kernel takes one addend */
        product.addend = product.bias;
        product.beta.f = 1;
        product.bias.data = NULL;
    }
    if (product.columns > 1 && (product.rows == 1 || llabs(product.c.column_stride) < llabs(product.c.row_stride))) {
        const struct th_product given = product;
        product.rows = given.columns;
        product.columns = given.rows;
        product.c = th_transposed_matrices(given.c);
        product.addend = th_transposed_matrices(given.addend);
        product.a = th_transposed_matrices(given.b);
        product.b = th_transposed_matrices(given.a);
        product.bias = th_transposed_matrices(given.bias);
        product.sums = th_transposed_matrices(given.sums);
        product.row_sums = given.column_sums;
        product.column_sums = given.row_sums;
    }
    return call->backend->product(call, &product);
}

th_matrices th_matrices_of(const th_view *view)
{
    const int rank = view->shape.rank;
    return (th_matrices){view->data, rank == 3 ? view->stride[0] : 0, view->stride[rank - 2], view->stride[rank - 1]};
}

struct th_product th_product_of(const th_view *c, th_scalar beta, const th_view *addend, th_scalar alpha,
                                const th_view *a, const th_view *b)
{
    const int rank = c->shape.rank;
    return (struct th_product){.type = c->type,
                               .batches = rank == 3 ? c->shape.size[0] : 1,
                               .rows = c->shape.size[rank - 2],
                               .columns = c->shape.size[rank - 1],
                               .depth = a->shape.size[a->shape.rank - 1],
                               .alpha = alpha,
                               .beta = beta,
                               .c = th_matrices_of(c),
                               .addend = th_matrices_of(addend ? addend : c),
                               .a = th_matrices_of(a),
                               .b = th_matrices_of(b)};
}

THStatus th_multiply(th_call *call, const th_view *c, th_scalar beta, const th_view *addend, th_scalar alpha,
                     const th_view *a, const th_view *b)
{
    return th_run_product(call, th_product_of(c, beta, addend, alpha, a, b));
}

static bool can_stack(const th_view *batch)
{
    const int64_t *size = batch->shape.size;
    return size[0] == 1 || size[1] == 1 || batch->stride[0] == size[1] * batch->stride[1];
}

/* `count` matrices of a batch as one, each below the one before. */
static THStatus stack(th_call *call, const th_view *batch, int64_t first, int64_t count, th_view *matrix)
{
    *matrix = *batch;
    th_narrow(matrix, 0, first, count);
    if (!can_stack(matrix))
        TH_TRY(th_make_private(call, matrix, matrix->type));
    th_reshape(matrix, TH_SHAPE(count * batch->shape.size[1], batch->shape.size[2]));
    return TH_OK;
}

/* A sum of products is the product of a's matrices side by side and b's on top of each other. */
THStatus th_multiply_and_sum(th_call *call, const th_view *c, th_scalar beta, const th_view *addend, th_scalar alpha,
                             const th_view *a, const th_view *b)
{
    th_view flipped = *a;
    th_transpose(&flipped, 1, 2);
    const int64_t batches = a->shape.size[0];
    const int64_t copied = th_max(can_stack(&flipped) ? 0 : th_count(&a->shape) / batches,
                                  can_stack(b) ? 0 : th_count(&b->shape) / batches);
    /* A narrow type takes one step at any price, since each step rounds c. */
    const int64_t step =
        copied == 0 || th_is_narrow(c->type) ? batches : th_max(JOINED_BYTES / th_width(c->type) / copied, 1);

    for (int64_t first = 0; first < batches; first += step) {
        const int mark = call->scratch_count;
        th_view left, right;
        TH_TRY(stack(call, &flipped, first, th_min(step, batches - first), &left));
        TH_TRY(stack(call, b, first, th_min(step, batches - first), &right));
        th_transpose(&left, 0, 1);
        TH_TRY(th_multiply(call, c, first ? th_scalar_of(c->type, 1) : beta, first ? c : addend, alpha, &left, &right));
        th_release_scratch(call, mark);
    }
    return TH_OK;
}

/* Checks that the factors fit each other, makes vectors into matrices, and gives the shape of the result. */
static THStatus match_factors(th_product_form form, th_arg left, th_view *a, th_arg right, th_view *b, th_shape *shape)
{
    const bool batched = form == TH_ADDBMM || form == TH_BADDBMM;
    TH_TRY(th_check_rank(left, a, batched ? 3 : form == TH_ADDR ? 1 : 2));
    TH_TRY(th_check_rank(right, b, batched ? 3 : form == TH_ADDMM ? 2 : 1));
    const int64_t *a_size = a->shape.size + batched, *b_size = b->shape.size + batched;
    TH_REQUIRE(form == TH_ADDR || (a_size[1] == b_size[0] && (!batched || a->shape.size[0] == b->shape.size[0])),
               right.position, "size mismatch: cannot multiply %s of size %s by %s of size %s", left.name,
               TH_TEXT(&a->shape), right.name, TH_TEXT(&b->shape));

    if (form == TH_ADDMV) {
        th_insert_dim(b, 1, 1, 1);
    } else if (form == TH_ADDR) {
        th_insert_dim(a, 1, 1, 1);
        th_insert_dim(b, 0, 1, 1);
    }
    shape->rank = 0;
    if (form == TH_BADDBMM)
        shape->size[shape->rank++] = a->shape.size[0];
    shape->size[shape->rank++] = a_size[0];
    if (form != TH_ADDMV)
        shape->size[shape->rank++] = b_size[1];
    return TH_OK;
}

THStatus th_add_product(th_call *call, th_product_form form, th_arg result, th_scalar beta, th_arg addend,
                        th_scalar alpha, th_arg left, th_arg right)
{
    th_view c, t, a, b;
    th_shape shape;
    TH_TRY(th_read(call, addend, &t));
    TH_TRY(th_read(call, left, &a));
    TH_TRY(th_read(call, right, &b));
    TH_TRY(match_factors(form, left, &a, right, &b, &shape));
    TH_TRY(th_check_shape(addend, &t, &shape));
    TH_TRY(th_write(call, result, &shape, TH_IN_PLACE, &c));
    /* Working in place suits the addend alone. */
    if (th_may_overlap(&c, &a))
        TH_TRY(th_make_private(call, &a, a.type));
    if (th_may_overlap(&c, &b))
        TH_TRY(th_make_private(call, &b, b.type));

    if (form == TH_ADDMV) {
        th_insert_dim(&c, 1, 1, 1);
        th_insert_dim(&t, 1, 1, 1);
    }
    return (form == TH_ADDBMM ? th_multiply_and_sum : th_multiply)(call, &c, beta, &t, alpha, &a, &b);
}

THStatus th_dot_tensors(th_call *call, th_arg x, th_arg y, th_scalar *result)
{
    th_view a, b;
    TH_TRY(th_read(call, x, &a));
    TH_TRY(th_read(call, y, &b));
    TH_TRY(th_check_same_count(y, &b, x, &a));
    *result = th_scalar_of(a.type, 0);
    if (a.shape.rank == 0)
        return TH_OK;
    TH_TRY(th_make_shaped(call, &a, TH_SHAPE(th_count(&a.shape))));
    TH_TRY(th_make_shaped(call, &b, &a.shape));
    return call->backend->dot(
        call, &(struct th_dot){a.type, a.shape.size[0], a.data, b.data, a.stride[0], b.stride[0], result});
}
