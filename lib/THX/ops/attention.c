/* Attention and rotary embedding: broadcasting, empty tensors and mixed types, around the typed functions. */
#include "THX/ops/steps.h"

typedef struct {
    const THXTensor *query, *key, *value, *mask, *seed; /* the last two may be NULL */
    double dropout;
    int64_t causality;
    double scale;
} request;

/* The sizes in front of the last two, after broadcasting. */
typedef struct {
    thx_shape of_queries, of_keys, of_mask;
    THXType type; /* of the typed function */
} plan;

static double usual_scale(const THXTensor *query)
{
    return 1 / sqrt((double)th_max(THXTensor_size(query, -1), 1));
}

static thx_shape batch_of(const THXTensor *tensor)
{
    return thx_leading(&tensor->shape, tensor->shape.rank - 2);
}

static int64_t heads_of(const thx_shape *batch)
{
    return batch->rank ? batch->size[batch->rank - 1] : 1;
}

static bool check_request(THXScope *s, const request *r)
{
    const THXTensor *query = r->query, *key = r->key, *value = r->value;
    const THXType mask_type = r->mask ? r->mask->type : THX_BOOL;
    return CHECK_FLOATING(query) && CHECK_TYPE(key, query->type) && CHECK_TYPE(value, query->type) &&
           CHECK(query->shape.rank >= 2 && key->shape.rank >= 2 && value->shape.rank >= 2 &&
                     THXTensor_size(key, -1) == THXTensor_size(query, -1) &&
                     THXTensor_size(key, -2) == THXTensor_size(value, -2),
                 "query %s, key %s and value %s do not fit", THX_TEXT(&query->shape), THX_TEXT(&key->shape),
                 THX_TEXT(&value->shape)) &&
           CHECK(mask_type == THX_BOOL || mask_type == THX_FLOAT || mask_type == query->type,
                 "attn_mask must be Bool, Float or of the queries' type, not %s", THXType_name(mask_type)) &&
           CHECK(r->dropout >= 0 && r->dropout <= 1, "dropout_p is %g, which is no probability", r->dropout) &&
           CHECK(r->dropout == 0 || (r->seed && r->seed->type == THX_LONG && thx_count(&r->seed->shape) == 1),
                 "dropout needs a seed of one Long") &&
           CHECK(r->causality >= 0 && r->causality <= TH_CAUSAL_FROM_END, "causality must be 0, 1 or 2, not %" PRId64,
                 r->causality) &&
           CHECK(r->causality != TH_CAUSAL_FROM_END || THXTensor_size(query, -2) <= THXTensor_size(key, -2),
                 "query %s has more positions than key %s", THX_TEXT(&query->shape), THX_TEXT(&key->shape));
}

static bool make_plan(THXScope *s, const request *r, plan *p)
{
    if (!check_request(s, r))
        return false;
    const thx_shape of_key = batch_of(r->key), of_value = batch_of(r->value);
    const thx_shape of_cache = thx_broadcast(s, &of_key, &of_value);
    thx_shape of_query = batch_of(r->query);
    const int64_t many = heads_of(&of_query), few = heads_of(&of_cache);
    if (!CHECK(many == 1 || (few > 0 ? many % few == 0 : many == 0),
               "the %" PRId64 " heads of query are no multiple of the %" PRId64 " of key", many, few))
        return false;
    const int64_t group = many > 1 ? many / few : 1;
    of_query.size[THMax(of_query.rank - 1, 0)] = many > 0 ? many / group : few;
    p->of_queries = p->of_keys = thx_broadcast(s, &of_query, &of_cache);
    p->of_queries.size[THMax(p->of_queries.rank - 1, 0)] *= many > 0 ? group : 0;
    p->type = r->mask && r->mask->type == THX_FLOAT ? thx_wide_type(r->query->type) : r->query->type;
    if (r->mask) {
        thx_expanded(s, r->mask, EXTENDED(&p->of_queries, THXTensor_size(r->query, -2), THXTensor_size(r->key, -2)));
        p->of_mask = batch_of(r->mask);
        if (thx_count(&p->of_mask) != heads_of(&p->of_mask) &&
            p->of_queries.rank > 2) { /* the batch becomes one size */
            const int64_t heads = heads_of(&p->of_mask);
            p->of_mask = p->of_queries;
            p->of_mask.size[p->of_mask.rank - 1] = heads;
        }
    }
    return thx_ok(s);
}

static bool has_scores(const request *r, const plan *p)
{
    return thx_count(&p->of_queries) > 0 && THXTensor_size(r->query, -2) > 0 && THXTensor_size(r->key, -2) > 0;
}

/* A tensor's own last two sizes after those of `batch`. */
static thx_shape spread_shape(THXScope *s, const THXTensor *tensor, const thx_shape *batch)
{
    const int rank = tensor->shape.rank;
    return *EXTENDED(batch, rank > 1 ? tensor->shape.size[rank - 2] : 1, rank > 0 ? tensor->shape.size[rank - 1] : 1);
}

/* The same as [batch x heads x rows x columns]. Typed tensors cannot be empty, so no columns become one. */
static thx_shape typed_shape(const thx_shape *spread, const thx_shape *batch)
{
    const int64_t heads = heads_of(batch), *last = spread->size + batch->rank;
    return *THX_SHAPE(thx_count(batch) / heads, heads, last[0], th_max(last[1], 1));
}

/* NULL stays NULL, and a Bool stays one. */
static const THXTensor *as_operand(THXScope *s, const THXTensor *tensor, const thx_shape *batch, THXType type)
{
    if (!tensor || !thx_ok(s))
        return NULL;
    const thx_shape spread = spread_shape(s, tensor, batch), typed = typed_shape(&spread, batch);
    if (thx_count(&spread) == 0)
        return thx_filled(s, &typed, type, 0);
    tensor = tensor->type == THX_BOOL ? tensor : thx_converted(s, tensor, type);
    if (thx_count(&tensor->shape) != thx_count(&spread))
        tensor = thx_expanded(s, tensor, &spread);
    return thx_same_sizes(&tensor->shape, &typed) ? tensor : thx_reshaped(s, tensor, &typed);
}

/* Where a typed function is to write `out`, which may be NULL: there, or else in a temporary for `settle`. */
static const THXTensor *room_for(THXScope *s, const THXTensor *out, const thx_shape *batch, THXType type)
{
    if (!out || !thx_ok(s))
        return NULL;
    const thx_shape spread = spread_shape(s, out, batch), typed = typed_shape(&spread, batch);
    const bool fits = out->type == type && thx_count(&out->shape) == thx_count(&typed);
    const THXTensor *view = !fits ? NULL : thx_same_sizes(&out->shape, &typed) ? out : thx_viewed(s, out, &typed);
    return view ? view : thx_blank(s, &typed, type);
}

/* It sums over the dimensions in which `out` was broadcast. */
static void settle(THXScope *s, const THXTensor *out, const THXTensor *room, const thx_shape *batch)
{
    STOP_UNLESS(thx_ok(s) && out && room->storage != out->storage && thx_count(&out->shape) > 0);
    const thx_shape spread = spread_shape(s, out, batch);
    int64_t dims[TH_MAX_RANK];
    int count = 0;
    for (int d = 0, own = out->shape.rank - spread.rank; d < spread.rank; d++, own++)
        if (spread.size[d] != (own < 0 ? 1 : out->shape.size[own]))
            dims[count++] = d;
    const THXTensor *value = thx_reshaped(s, room, &spread);
    thx_assign(s, out, thx_reshaped(s, count ? thx_sum(s, value, dims, count, true, THX_AUTO) : value, &out->shape));
}

/* As OUTPUT. If the heads of `model` interleave, as those of a projection do, so do those of a fresh result. */
#define OUTPUT_LIKE(result, shape, model) output_like(s, result, #result, shape, model)

static const THXTensor *output_like(THXScope *s, THXTensor *result, const char *name, const thx_shape *shape,
                                    const THXTensor *model)
{
    const bool is_fresh = THXTensor_type(result) == THX_AUTO;
    THXTensor *out = thx_output(s, result, name, shape, model->type, THX_SAME_TYPE);
    const int heads = shape->rank - 3, own = model->shape.rank - 3;
    if (thx_ok(s) && is_fresh && own >= 0 && thx_count(shape) > 0 && model->shape.size[own] > 1 &&
        model->stride[own] > 0 && model->stride[own] < model->stride[own + 1]) {
        out->stride[heads] = shape->size[heads + 2];
        out->stride[heads + 1] = shape->size[heads] * shape->size[heads + 2];
    }
    return out;
}

static request typed_request(THXScope *s, const request *r, const plan *p)
{
    return (request){as_operand(s, r->query, &p->of_queries, p->type),
                     as_operand(s, r->key, &p->of_keys, p->type),
                     as_operand(s, r->value, &p->of_keys, p->type),
                     as_operand(s, r->mask, &p->of_mask, p->type),
                     r->dropout > 0 ? thx_reshaped(s, r->seed, THX_SHAPE(1)) : NULL,
                     r->dropout,
                     r->causality,
                     r->scale};
}

#define MASK_IF(is_bool, t) IN((t).mask && ((t).mask->type == THX_BOOL) == (is_bool) ? (t).mask : NULL)
#define TYPED_REQUEST(t)                                                                                     \
    IN((t).query), IN((t).key), IN((t).value), MASK_IF(false, t), MASK_IF(true, t), IN((t).seed), (t).scale, \
        (THCausality)(t).causality, (t).dropout

static thx_shape typed_sums_shape(const request *r, const plan *p)
{
    const int64_t heads = heads_of(&p->of_queries);
    return *THX_SHAPE(thx_count(&p->of_queries) / heads, heads, THXTensor_size(r->query, -2));
}

/* Returns where the log-sum-exp is, if that is wanted. */
static const THXTensor *attend(THXScope *s, THXTensor *result, THXTensor *logsumexp, const request *r)
{
    plan p;
    if (!make_plan(s, r, &p))
        return NULL;
    const thx_shape *rows = EXTENDED(&p.of_queries, THXTensor_size(r->query, -2));
    const THXTensor *out = OUTPUT_LIKE(result, EXTENDED(rows, THXTensor_size(r->value, -1)), r->query);
    const THXTensor *sums = logsumexp ? OUTPUT(logsumexp, rows, thx_wide_type(p.type), THX_CONTIGUOUS) : NULL;
    if (!has_scores(r, &p)) {
        thx_set(s, out, 0);
        if (sums)
            thx_set(s, sums, INFINITY);
        return sums;
    }
    const request typed = typed_request(s, r, &p);
    const THXTensor *room = room_for(s, out, &p.of_queries, p.type);
    if (!thx_ok(s))
        return NULL;
    const thx_shape of_sums = typed_sums_shape(r, &p);
    const THXTensor *typed_sums = sums ? thx_viewed(s, sums, &of_sums) : NULL;
    THX_TYPED(FLOATS, p.type, attention, OUT(room), OUT(typed_sums), TYPED_REQUEST(typed));
    settle(s, out, room, &p.of_queries);
    return sums;
}

static void differentiate(THXScope *s, THXTensor *grad_query, THXTensor *grad_key, THXTensor *grad_value,
                          THXTensor *grad_mask, const THXTensor *grad_output, const THXTensor *output,
                          const THXTensor *logsumexp, const request *r)
{
    plan p;
    STOP_UNLESS(make_plan(s, r, &p));
    const thx_shape *rows = EXTENDED(&p.of_queries, THXTensor_size(r->query, -2));
    const thx_shape *whole = EXTENDED(rows, THXTensor_size(r->value, -1));
    STOP_UNLESS(CHECK_SHAPE(grad_output, whole) && CHECK_TYPE(grad_output, r->query->type) &&
                CHECK_SHAPE(output, whole) && CHECK_TYPE(output, r->query->type) && CHECK_SHAPE(logsumexp, rows) &&
                CHECK_TYPE(logsumexp, thx_wide_type(p.type)));
    if (!r->mask || r->mask->type == THX_BOOL)
        grad_mask = NULL;
    const THXTensor *out[] = {OUTPUT_LIKE(grad_query, &r->query->shape, r->query),
                              OUTPUT_LIKE(grad_key, &r->key->shape, r->key),
                              OUTPUT_LIKE(grad_value, &r->value->shape, r->value),
                              grad_mask ? OUTPUT(grad_mask, &r->mask->shape, r->mask->type, THX_SAME_TYPE) : NULL};
    const int count = grad_mask ? 4 : 3;
    if (!has_scores(r, &p)) {
        for (int i = 0; i < count; i++)
            thx_set(s, out[i], 0);
        return;
    }
    const thx_shape *batch[] = {&p.of_queries, &p.of_keys, &p.of_keys, &p.of_mask};
    const THXTensor *room[4] = {NULL};
    for (int i = 0; i < count; i++)
        room[i] = room_for(s, out[i], batch[i], p.type);
    const request typed = typed_request(s, r, &p);
    grad_output = as_operand(s, grad_output, &p.of_queries, p.type);
    output = as_operand(s, output, &p.of_queries, p.type);
    STOP_UNLESS(thx_ok(s));
    const thx_shape of_sums = typed_sums_shape(r, &p);
    logsumexp = thx_reshaped(s, logsumexp, &of_sums);
    THX_TYPED(FLOATS, p.type, attentionBackward, OUT(room[0]), OUT(room[1]), OUT(room[2]), OUT(room[3]),
              IN(grad_output), IN(output), IN(logsumexp), TYPED_REQUEST(typed));
    for (int i = 0; i < count; i++)
        settle(s, out[i], room[i], batch[i]);
}

/* What scaled_dot_product_attention adds to the rules of `attention`. It returns the seed, if there is dropout. */
static const THXTensor *begin_as_pytorch(THXScope *s, const THXTensor *query, const THXTensor *key,
                                         const THXTensor *value, const THXTensor *attn_mask, double dropout_p,
                                         bool is_causal, bool enable_gqa)
{
    if (!CHECK(query && key && value, "%s is NULL",
               !query ? "query"
               : !key ? "key"
                      : "value") ||
        !CHECK(THXTensor_type(attn_mask) == THX_AUTO || !is_causal, "attn_mask must be NULL if is_causal"))
        return NULL;
    const thx_shape of_query = batch_of(query), of_key = batch_of(key), of_value = batch_of(value);
    if (!enable_gqa) {
        thx_broadcast(s, &of_query, &of_key);
        thx_broadcast(s, &of_query, &of_value);
    } else {
        (void)CHECK(heads_of(&of_query) != 1 || heads_of(&of_key) <= 1,
                    "the 1 head of query is no multiple of the %" PRId64 " of key", heads_of(&of_key));
    }
    return dropout_p > 0 ? thx_randint(s, 0, INT64_MAX, THX_DIMS(1), THX_LONG, query->device) : NULL;
}
#define SEED begin_as_pytorch(s, query, key, value, attn_mask, dropout_p, is_causal, enable_gqa)
#define REQUEST(seed, causality, scale) (&(request){query, key, value, attn_mask, seed, dropout_p, causality, scale})

static void attend_as_flash(THXScope *s, THXTensor *output, THXTensor *logsumexp, const request *r)
{
    REQUIRE(r->dropout == 0, "dropout_p must be 0, not %g", r->dropout);
    const THXTensor *sums = attend(s, output, logsumexp, r);
    if (thx_ok(s) && r->mask)
        thx_masked_fill_(s, (THXTensor *)sums, thx_eq_scalar(s, sums, INFINITY), 0);
}

static void attention_step(THXScope *s, THXTensor *result, const THXTensor *query, const THXTensor *key,
                           const THXTensor *value, THXTensor *keys, THXTensor *values, const THXTensor *position,
                           const THXTensor *cos, const THXTensor *sin)
{
    const THXType type = query->type;
    STOP_UNLESS(CHECK_FLOATING(query) && CHECK_TYPE(key, type) && CHECK_TYPE(value, type) && CHECK_TYPE(keys, type) &&
                CHECK_TYPE(values, type) && CHECK_TYPE(position, THX_LONG));
    REQUIRE_RANK(query, 3);
    REQUIRE_RANK(value, 3);
    REQUIRE(!cos == !sin, "cos and sin go together");
    if (cos) {
        STOP_UNLESS(CHECK_FLOATING(cos) && CHECK_FLOATING(sin));
        cos = thx_converted(s, cos, thx_wide_type(type));
        sin = thx_converted(s, sin, thx_wide_type(type));
    }
    const thx_shape *shape = THX_SHAPE(query->shape.size[0], query->shape.size[1], value->shape.size[2]);
    const THXTensor *out = OUTPUT(result, shape, type, THX_ONE_CALL);
    THX_TYPED(FLOATS, type, attentionStep, OUT(out), INOUT(keys), INOUT(values), IN(query), IN(key), IN(value),
              IN(position), IN(cos), IN(sin), usual_scale(query));
}

/* The backward op computes the first three, wanted or not. */
#define OR_SPARE(gradient) ((gradient) ? (gradient) : thx_fresh(s))
#define GRADIENTS OR_SPARE(d_query), OR_SPARE(d_key), OR_SPARE(d_value), d_attn_mask

static void rotate(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *cos, const THXTensor *sin,
                   bool interleaved, bool backward)
{
    STOP_UNLESS(CHECK_FLOATING(self) && CHECK_FLOATING(cos) && CHECK_FLOATING(sin) && CHECK_SHAPE(sin, &cos->shape));
    const int64_t pairs = THXTensor_size(cos, -1);
    REQUIRE(self->shape.rank > 0 && cos->shape.rank > 0 && pairs <= THXTensor_size(self, -1) / 2,
            "cos is %s, but must have at most one angle for each pair in the last dimension of self %s",
            THX_TEXT(&cos->shape), THX_TEXT(&self->shape));
    thx_shape angles = thx_unnamed(&self->shape);
    angles.size[angles.rank - 1] = pairs;
    cos = thx_expanded(s, thx_converted(s, cos, thx_wide_type(self->type)), &angles);
    sin = thx_expanded(s, thx_converted(s, sin, thx_wide_type(self->type)), &angles);
    const THXTensor *out = OUTPUT_LIKE(result, &self->shape, self);
    if (thx_count(&angles) == 0)
        thx_assign(s, out, self);
    else if (backward)
        THX_TYPED(FLOATS, self->type, rotaryEmbeddingBackward, OUT(out), IN(self), IN(cos), IN(sin), interleaved);
    else
        THX_TYPED(FLOATS, self->type, rotaryEmbedding, OUT(out), IN(self), IN(cos), IN(sin), interleaved);
}

/* The product of one element of each pair of `a` and one of each pair of `b`; a side is 0 or 1. */
static THXTensor *sides_times(THXScope *s, const THXTensor *a, int a_side, const THXTensor *b, int b_side,
                              const THXTensor *table, bool interleaved)
{
    const int64_t pairs = THXTensor_size(table, -1), apart = interleaved ? 1 : pairs, step = 1 + interleaved;
    return thx_mul(s, thx_slice(s, a, -1, a_side * apart, a_side * apart + step * pairs, step),
                   thx_slice(s, b, -1, b_side * apart, b_side * apart + step * pairs, step));
}

static THXTensor *dots_of_pairs(THXScope *s, const THXTensor *a, const THXTensor *b, const THXTensor *table,
                                bool interleaved)
{
    return thx_add(s, sides_times(s, a, 0, b, 0, table, interleaved), sides_times(s, a, 1, b, 1, table, interleaved));
}

static THXTensor *crosses_of_pairs(THXScope *s, const THXTensor *a, const THXTensor *b, const THXTensor *table,
                                   bool interleaved)
{
    return thx_sub(s, sides_times(s, a, 0, b, 1, table, interleaved), sides_times(s, a, 1, b, 0, table, interleaved));
}

#include "ops/attention.inc"
