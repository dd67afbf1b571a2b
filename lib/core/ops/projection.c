#include "core/ops/projection.h"

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/operand.h"
#include "core/ops/blas.h"
#include "core/ops/map.h"
#include "core/ops/normalize.h"

static THStatus normalize(th_call *call, const struct th_projection *p, th_view *rows)
{
    th_view given = *rows;
    TH_TRY(th_make_dense(call, &given, given.type));
    TH_TRY(th_scratch_view(call, rows, given.type, &given.shape));
    const struct th_normalize problem = {.type = given.type,
                                         .rows = given.shape.size[0],
                                         .length = given.shape.size[1],
                                         .eps = p->eps,
                                         .out = rows->data,
                                         .values = given.data,
                                         .values_stride = given.shape.size[1],
                                         .groups = 1,
                                         .inner = 1,
                                         .vector_type = given.type,
                                         .weight = p->norm_weight.data,
                                         .branch_type = given.type};
    return call->backend->normalize(call, &problem);
}

THStatus th_project_in_parts(th_call *call, const struct th_projection *p)
{
    const th_type type = p->input.type;
    const th_scalar one = th_scalar_of(type, 1);
    th_view rows = p->input, products[TH_MOST_PROJECTIONS];
    if (p->norm_weight.data)
        TH_TRY(normalize(call, p, &rows));
    for (int64_t i = 0, first = 0; i < p->count; i++) {
        th_view weight = p->weights[i], bias = p->biases[i];
        products[i] = p->result;
        if (p->gated && i > 0)
            TH_TRY(th_scratch_view(call, &products[i], type, &p->result.shape));
        else
            th_narrow(&products[i], 1, first, weight.shape.size[0]);
        first += weight.shape.size[0];
        th_transpose(&weight, 0, 1);
        th_insert_dim(&bias, 0, rows.shape.size[0], 0);
        TH_TRY(th_multiply(call, &products[i], th_scalar_of(type, bias.data != NULL), bias.data ? &bias : NULL, one,
                           &rows, &weight));
    }
    if (p->gated)
        TH_TRY(th_map_views(call, (th_formula){.op = TH_OP_swiglu}, &p->result, &p->result, &products[1], NULL));
    if (!p->residual.data)
        return TH_OK;
    return th_map_views(call, (th_formula){.op = TH_OP_cadd, .p = one}, &p->result, &p->result, &p->residual, NULL);
}

static THStatus read_vector(th_call *call, th_arg arg, int64_t length, th_view *vector)
{
    if (!arg.tensor)
        return TH_OK;
    TH_TRY(th_read(call, arg, vector));
    TH_TRY(th_check_shape(arg, vector, TH_SHAPE(length)));
    return th_make_dense(call, vector, vector->type);
}

THStatus th_project(th_call *call, const th_projection_args *args)
{
    const int norm_position = args->norm_weight.position;
    TH_REQUIRE(args->count >= 1 && args->count <= TH_MOST_PROJECTIONS, norm_position - 1,
               "there must be from 1 to %d weights, not %d", TH_MOST_PROJECTIONS, args->count);
    TH_REQUIRE(!args->norm_weight.tensor || args->eps >= 0, norm_position + 1, "eps must not be %g", args->eps);
    struct th_projection p = {.count = args->count, .gated = args->gated, .eps = args->eps};
    TH_TRY(th_read(call, args->input, &p.input));
    TH_TRY(th_check_rank(args->input, &p.input, 2));
    const int64_t depth = p.input.shape.size[1];
    TH_TRY(read_vector(call, args->norm_weight, depth, &p.norm_weight));
    th_shape shape = *TH_SHAPE(p.input.shape.size[0], 0);
    for (int i = 0; i < p.count; i++) {
        const th_shape *of_weight = &p.weights[i].shape;
        TH_TRY(th_read(call, args->weights[i], &p.weights[i]));
        TH_REQUIRE(of_weight->rank == 2 && of_weight->size[1] == depth &&
                       of_weight->size[0] <= INT64_MAX - shape.size[1],
                   args->weights[i].position, "weight %d of size %s does not fit input of size %s", i,
                   TH_TEXT(of_weight), TH_TEXT(&p.input.shape));
        TH_TRY(read_vector(call, args->biases[i], of_weight->size[0], &p.biases[i]));
        shape.size[1] += p.gated && i > 0 ? 0 : of_weight->size[0];
    }
    TH_REQUIRE(!p.gated || (p.count == 2 && th_same_shape(&p.weights[0].shape, &p.weights[1].shape)), norm_position + 2,
               "a gate needs two weights of one size");
    if (args->residual.tensor) {
        TH_TRY(th_read(call, args->residual, &p.residual));
        TH_TRY(th_check_shape(args->residual, &p.residual, &shape));
    }
    TH_TRY(th_write(call, args->result, &shape, TH_ANY_LAYOUT, &p.result));
    return call->backend->projection(call, &p);
}
