#include "core/ops/attention_step.h"

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/operand.h"
#include "core/ops/index.h"
#include "core/ops/rotation.h"

/* Replaces a token's heads by turned ones in scratch memory. */
static THStatus turn(th_call *call, const struct th_attention_step *step, th_heads *token, int64_t heads)
{
    const struct th_attention *p = &step->attention;
    const th_view given = th_view_of_heads(call, p->type, token, TH_SHAPE(p->batch, heads, 1, p->size));
    const th_heads table = {(char *)step->cos, {step->pairs, 0, 0, 1}};
    const th_view cosines =
        th_view_of_heads(call, th_computed_type(p->type), &table, TH_SHAPE(p->batch, heads, 1, step->pairs));
    th_view sines = cosines, turned;
    sines.data = (char *)step->sin;
    TH_TRY(th_scratch_view(call, &turned, p->type, &given.shape));
    *token = th_heads_of(&turned);
    return th_rotate_views(call, turned, given, &cosines, &sines, false, false);
}

static THStatus remember(th_call *call, const struct th_attention_step *step, const th_heads *cache,
                         const th_heads *token, int64_t size)
{
    const struct th_attention *p = &step->attention;
    const th_shape shape = *TH_SHAPE(p->batch, p->key_heads, 1, size);
    const struct th_index problem = {
        .action = TH_SCATTER,
        .range = {.length = p->keys},
        .index_arg = step->position_arg,
        .dim = 2,
        .values = th_view_of_heads(call, p->type, token, &shape),
        .index = th_view_of_heads(call, TH_Long, &(th_heads){(char *)p->last, {1}}, &shape),
        .table = th_view_of_heads(call, p->type, cache, TH_SHAPE(p->batch, p->key_heads, p->keys, size))};
    return call->backend->index(call, &problem);
}

THStatus th_step_in_parts(th_call *call, const struct th_attention_step *problem)
{
    struct th_attention p = problem->attention;
    th_heads key = problem->key;
    if (problem->pairs > 0) {
        TH_TRY(turn(call, problem, &p.query, p.heads));
        TH_TRY(turn(call, problem, &key, p.key_heads));
    }
    TH_TRY(remember(call, problem, &p.key, &key, p.size));
    TH_TRY(remember(call, problem, &p.value, &problem->value, p.value_size));
    return call->backend->attention(call, &p);
}

/* [batch x heads x size], as one row for each head. */
static th_heads token_of(th_view view)
{
    th_insert_dim(&view, 2, 1, 0);
    return th_heads_of(&view);
}

static THStatus read_token(th_call *call, th_arg arg, th_heads *token, th_shape *shape)
{
    th_view view;
    TH_TRY(th_read(call, arg, &view));
    TH_TRY(th_check_rank(arg, &view, 3));
    *token = token_of(view);
    *shape = view.shape;
    return TH_OK;
}

static THStatus read_angles(th_call *call, const th_step_args *args, struct th_attention_step *step)
{
    if (!args->cos.tensor && !args->sin.tensor)
        return TH_OK;
    th_view cos;
    TH_TRY(th_view_of(args->cos, &cos));
    TH_REQUIRE(cos.shape.rank == 2 && cos.shape.size[1] <= step->attention.size / 2, args->cos.position,
               "cos of size %s must be a matrix, with at most one angle for each pair", TH_TEXT(&cos.shape));
    step->pairs = cos.shape.size[1];
    TH_TRY(th_read_array(call, args->cos, TH_SHAPE(step->attention.batch, step->pairs), &step->cos));
    return th_read_array(call, args->sin, TH_SHAPE(step->attention.batch, step->pairs), &step->sin);
}

static THStatus check_cache(th_arg arg, const struct th_attention *p, int64_t size)
{
    th_view view;
    TH_TRY(th_view_of(arg, &view));
    return th_check_shape(arg, &view, TH_SHAPE(p->batch, p->key_heads, p->keys, size));
}

static THStatus read_operands(th_call *call, const th_step_args *args, struct th_attention_step *step)
{
    struct th_attention *p = &step->attention;
    th_shape query, key, value;
    TH_TRY(read_token(call, args->query, &p->query, &query));
    TH_TRY(read_token(call, args->key, &step->key, &key));
    TH_REQUIRE(key.size[0] == query.size[0] && query.size[1] % key.size[1] == 0 && key.size[2] == query.size[2],
               args->key.position, "key of size %s does not fit query of size %s", TH_TEXT(&key), TH_TEXT(&query));
    TH_TRY(read_token(call, args->value, &step->value, &value));
    TH_REQUIRE(value.size[0] == key.size[0] && value.size[1] == key.size[1], args->value.position,
               "value of size %s does not fit key of size %s", TH_TEXT(&value), TH_TEXT(&key));
    th_view keys;
    TH_TRY(th_view_of(args->keys, &keys));
    TH_TRY(th_check_rank(args->keys, &keys, 4));
    p->batch = query.size[0], p->heads = query.size[1], p->queries = 1, p->size = query.size[2];
    p->key_heads = key.size[1], p->keys = keys.shape.size[2], p->value_size = value.size[2];
    p->reach = p->keys - 1;
    TH_TRY(check_cache(args->keys, p, p->size));
    TH_TRY(check_cache(args->values, p, p->value_size));
    const void *positions = NULL;
    TH_TRY(th_read_array(call, args->position, TH_SHAPE(p->batch), &positions));
    p->last = positions;
    return read_angles(call, args, step);
}

THStatus th_attend_step(th_call *call, const th_step_args *args)
{
    struct th_attention_step step = {.attention = {args->query.type, .from_end = true, .scale = args->scale},
                                     .position_arg = args->position};
    struct th_attention *p = &step.attention;
    TH_TRY(read_operands(call, args, &step));
    th_view keys, values, output;
    TH_TRY(th_update(call, args->keys, TH_ANY_LAYOUT, &keys));
    TH_TRY(th_update(call, args->values, TH_ANY_LAYOUT, &values));
    TH_TRY(th_write(call, args->output, TH_SHAPE(p->batch, p->heads, p->value_size), TH_ANY_LAYOUT, &output));
    p->key = th_heads_of(&keys);
    p->value = th_heads_of(&values);
    p->output = token_of(output);
    return call->backend->attention_step(call, &step);
}
