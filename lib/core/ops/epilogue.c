/* A product's epilogue as passes of its own. */
#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/ops/blas.h"
#include "core/ops/map.h"
#include "core/ops/reduce.h"

static th_view like_c(const th_call *call, const struct th_product *p, th_matrices m)
{
    return th_view_of_matrices(call, p->type, m, p->batches, p->rows, p->columns);
}

static THStatus add_up(th_call *call, float *sums, th_view factor, int dim)
{
    th_shape shape = factor.shape;
    shape.size[dim] = 1;
    const th_view result = th_dense_view(sums, TH_Float, call->device, &shape);
    return sums ? th_reduce_views(call, (th_statistic){.kind = TH_SUM}, &result, NULL, &factor) : TH_OK;
}

static THStatus peel_factors_sums(th_call *call, struct th_product p)
{
    TH_TRY(add_up(call, p.row_sums, th_view_of_matrices(call, p.type, p.a, 1, p.rows, p.depth), 1));
    TH_TRY(add_up(call, p.column_sums, th_view_of_matrices(call, p.type, p.b, 1, p.depth, p.columns), 2));
    p.row_sums = p.column_sums = NULL;
    return call->backend->product(call, &p);
}

static THStatus widen(th_call *call, const struct th_product *p, th_matrices *m, int64_t rows, int64_t columns)
{
    th_view view = th_view_of_matrices(call, p->type, *m, p->batches, rows, columns);
    TH_TRY(th_make_private(call, &view, TH_Float));
    *m = (th_matrices){view.data, rows * columns, 1, rows};
    return TH_OK;
}

static THStatus peel_width(th_call *call, struct th_product p)
{
    const int mark = call->scratch_count;
    TH_TRY(widen(call, &p, &p.a, p.rows, p.depth));
    TH_TRY(widen(call, &p, &p.b, p.depth, p.columns));
    p.type = TH_Float;
    p.is_wide = false;
    TH_TRY(call->backend->product(call, &p));
    th_release_scratch(call, mark);
    return TH_OK;
}

static THStatus peel_activation(th_call *call, struct th_product p)
{
    static const th_op formulas[][2] = {[TH_ACTIVATION_RELU] = {TH_OP_cmaxValue, TH_OP_reluBackward},
                                        [TH_ACTIVATION_GELU] = {TH_OP_gelu, TH_OP_geluBackward},
                                        [TH_ACTIVATION_GELU_TANH] = {TH_OP_geluTanh, TH_OP_geluTanhBackward}};
    const th_formula formula = {.op = formulas[p.activation][p.is_backward]};
    const th_view c = like_c(call, &p, p.c), sums = p.sums.data ? like_c(call, &p, p.sums) : c;
    const bool is_backward = p.is_backward;
    p.c = p.sums.data && !is_backward ? p.sums : p.c;
    p.activation = TH_ACTIVATION_NONE;
    p.sums.data = NULL;
    p.is_backward = false;
    TH_TRY(th_run_product(call, p));
    return th_map_views(call, formula, &c, is_backward ? &c : &sums, is_backward ? &sums : NULL, NULL);
}

static THStatus peel_bias(th_call *call, struct th_product p)
{
    const th_view c = like_c(call, &p, p.c), bias = like_c(call, &p, p.bias);
    p.bias.data = NULL;
    TH_TRY(call->backend->product(call, &p));
    return th_map_views(call, (th_formula){TH_OP_cadd, .p.f = 1}, &c, &c, &bias, NULL);
}

THStatus th_peel_epilogue(th_call *call, const struct th_product *product)
{
    if (product->row_sums || product->column_sums)
        return peel_factors_sums(call, *product);
    if (product->is_wide)
        return peel_width(call, *product);
    return product->activation ? peel_activation(call, *product) : peel_bias(call, *product);
}
