#include "llama.h"

/* The new tokens' places in the sequence, and the rotation that goes with them. */
typedef struct {
    int64_t start, count;
    THXTensor *places, *cos, *sin;
} positions;

static THXTensor *project(THXScope *s, linear by, THXTensor *x)
{
    return thx_linear(s, x, by.weight, by.bias);
}

static THXTensor *normalize(THXScope *s, const config *c, THXTensor *weight, THXTensor *x)
{
    return thx_rms_norm(s, x, THX_DIMS(c->width), weight, c->epsilon);
}

/* From [tokens x width] to [tokens x heads x head_size]. */
static THXTensor *split_heads(THXScope *s, const config *c, THXTensor *x)
{
    return thx_view(s, x, THX_DIMS(THXTensor_size(x, 0), -1, c->head_size));
}

/* Adds to a cache, and gives all that it holds. */
static THXTensor *remember(THXScope *s, THXTensor *cache, THXTensor *x, positions at)
{
    thx_copy(s, thx_narrow(s, cache, 2, at.start, at.count), x);
    return thx_narrow(s, cache, 2, 0, at.start + at.count);
}

/* What thx_attention_step does for one token, for any number. */
static THXTensor *attend(THXScope *s, const layer *l, THXTensor *q, THXTensor *k, THXTensor *v, positions at)
{
    q = thx_rotary_embedding(s, thx_transpose(s, q, 0, 1), at.cos, at.sin, false);
    k = thx_rotary_embedding(s, thx_transpose(s, k, 0, 1), at.cos, at.sin, false);
    v = thx_transpose(s, v, 0, 1);
    THXTensor *y = thx_cached_attention(s, q, remember(s, l->keys, k, at), remember(s, l->values, v, at));
    return thx_transpose(s, thx_select(s, y, 0, 0), 0, 1);
}

static THXTensor *attention(THXScope *s, const config *c, const layer *l, THXTensor *x, positions at)
{
    THXTensor *q = split_heads(s, c, project(s, l->query, x));
    THXTensor *k = split_heads(s, c, project(s, l->key, x));
    THXTensor *v = split_heads(s, c, project(s, l->value, x));
    THXTensor *y = at.count == 1 ? thx_attention_step(s, q, k, v, l->keys, l->values, at.places, at.cos, at.sin)
                                 : attend(s, l, q, k, v, at);
    return project(s, l->output, thx_flatten(s, y, 1, 2));
}

static THXTensor *mlp(THXScope *s, const layer *l, THXTensor *x)
{
    return project(s, l->down, thx_swiglu(s, project(s, l->gate, x), project(s, l->up, x)));
}

static THXTensor *block(THXScope *s, const config *c, const layer *l, THXTensor *x, positions at)
{
    x = thx_add(s, x, attention(s, c, l, normalize(s, c, l->attention_norm, x), at));
    return thx_add(s, x, mlp(s, l, normalize(s, c, l->mlp_norm, x)));
}

THXTensor *forward(THXScope *s, const llama *model, THXTensor *tokens, THXTensor *places)
{
    const config *c = &model->config;
    THXTensor *angles = thx_mul(s, thx_unsqueeze(s, places, 1), model->frequencies);
    const positions at = {model->length, THXTensor_size(tokens, 0), places, thx_cos(s, angles), thx_sin(s, angles)};

    const int64_t mark = THXScope_mark(s);
    THXTensor *x = thx_embedding(s, model->embedding, tokens);
    for (int i = 0; i < c->layers; i++)
        x = THXScope_rewind(s, mark, block(s, c, &model->layers[i], x, at));
    return thx_linear(s, normalize(s, c, model->norm, thx_select(s, x, 0, -1)), model->head, NULL);
}
