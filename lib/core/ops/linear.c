#include "core/ops/linear.h"

#include "core/base/copy.h"
#include "core/base/operand.h"
#include "core/ops/blas.h"

static const th_scalar zero = {.f = 0}, one = {.f = 1};

typedef struct {
    th_view a, b;
    th_shape shape; /* of their product */
} factors;

static THStatus read_factors(th_call *call, th_arg left, th_arg right, bool transposes_right, factors *f)
{
    TH_TRY(th_read(call, left, &f->a));
    TH_TRY(th_read(call, right, &f->b));
    TH_TRY(th_check_rank(left, &f->a, 2));
    TH_TRY(th_check_rank(right, &f->b, 2));
    TH_REQUIRE(f->a.shape.size[1] == f->b.shape.size[transposes_right], right.position,
               "size mismatch: %s of size %s does not fit %s of size %s", left.name, TH_TEXT(&f->a.shape), right.name,
               TH_TEXT(&f->b.shape));
    if (transposes_right)
        th_transpose(&f->b, 0, 1);
    f->shape = *TH_SHAPE(f->a.shape.size[0], f->b.shape.size[1]);
    return TH_OK;
}

static THStatus read_shaped(th_call *call, th_arg arg, const th_shape *shape, th_view *view)
{
    TH_TRY(th_read(call, arg, view));
    return th_check_shape(arg, view, shape);
}

static THStatus check_activation(int position, THActivation activation)
{
    TH_REQUIRE((unsigned)activation <= TH_ACTIVATION_GELU_TANH, position, "%d is no THActivation", activation);
    return TH_OK;
}

THStatus th_linear(th_call *call, th_arg result, th_arg sums, th_arg input, th_arg weight, th_arg bias, th_arg residual,
                   THActivation activation)
{
    factors f;
    th_view c, kept, vector, addend;
    TH_TRY(check_activation(7, activation));
    TH_TRY(read_factors(call, input, weight, true, &f));
    if (bias.tensor)
        TH_TRY(read_shaped(call, bias, TH_SHAPE(f.shape.size[1]), &vector));
    if (residual.tensor)
        TH_TRY(read_shaped(call, residual, &f.shape, &addend));
    TH_TRY(th_write(call, result, &f.shape, TH_ANY_LAYOUT, &c));
    if (sums.tensor)
        TH_TRY(th_write(call, sums, &f.shape, TH_ANY_LAYOUT, &kept));

    struct th_product p =
        th_product_of(&c, residual.tensor ? one : zero, residual.tensor ? &addend : NULL, one, &f.a, &f.b);
    p.activation = activation;
    if (bias.tensor)
        p.bias = (th_matrices){vector.data, 0, 0, vector.stride[0]};
    if (sums.tensor && activation)
        p.sums = th_matrices_of(&kept);
    TH_TRY(th_run_product(call, p));
    return sums.tensor && !activation ? th_copy_view(call, &kept, &c) : TH_OK;
}

THStatus th_linear_backward(th_call *call, th_arg result, th_arg gradient, th_arg weight, th_arg sums,
                            THActivation activation)
{
    factors f;
    th_view c, kept;
    TH_TRY(check_activation(5, activation));
    TH_TRY(read_factors(call, gradient, weight, false, &f));
    TH_TRY(read_shaped(call, sums, &f.shape, &kept));
    TH_TRY(th_write(call, result, &f.shape, TH_ANY_LAYOUT, &c));

    struct th_product p = th_product_of(&c, zero, NULL, one, &f.a, &f.b);
    if (activation) {
        p.activation = activation;
        p.sums = th_matrices_of(&kept);
        p.is_backward = true;
    }
    return th_run_product(call, p);
}

static THStatus write_sums(th_call *call, th_arg arg, int64_t count, float **sums)
{
    th_view view = {0};
    if (arg.tensor)
        TH_TRY(th_write(call, arg, TH_SHAPE(count), TH_DENSE, &view));
    *sums = (float *)view.data;
    return TH_OK;
}

THStatus th_wide_product(th_call *call, th_arg result, th_arg row_sums, th_arg column_sums, th_arg left, th_arg right)
{
    factors f;
    th_view c;
    TH_TRY(read_factors(call, left, right, false, &f));
    TH_TRY(th_write(call, result, &f.shape, TH_ANY_LAYOUT, &c));

    struct th_product p = th_product_of(&c, zero, NULL, one, &f.a, &f.b);
    p.type = f.a.type;
    p.is_wide = true;
    TH_TRY(write_sums(call, row_sums, p.rows, &p.row_sums));
    TH_TRY(write_sums(call, column_sums, p.columns, &p.column_sums));
    return th_run_product(call, p);
}
