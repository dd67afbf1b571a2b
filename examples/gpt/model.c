#include "model.h"

#include "../chat/settings.h"

/* cuBLAS's fast kernels need aligned rows, so GPT-2's 50,257 logits would take copies. */
enum { ROW_MULTIPLE = 64, NOT_IN_A_BLOCK = -1 };
enum { TOKENS_AT_ONCE = 8192 };
static const double DEVIATION = 0.02, NO_CHANCE = -60000;

/* The forward pass. Scopes are rewound as it goes, so that only what the tape saved stays alive. */

static THXTensor *norm(THXScope *s, const gpt *model, affine ln, const THXTensor *x)
{
    return thx_layer_norm(s, x, THX_DIMS(model->config.width), ln.weight, ln.bias, model->config.epsilon);
}

/* GPT-2 keeps these weights as [in x out]. */
static THXTensor *project(THXScope *s, affine layer, const THXTensor *x)
{
    return thx_addmm(s, layer.bias, x, layer.weight, 1, 1);
}

static double dropout_of(const gpt *model)
{
    return THXTape_isEnabled() ? model->dropout : 0;
}

static THXTensor *drop(THXScope *s, const gpt *model, THXTensor *x)
{
    return dropout_of(model) > 0 ? thx_dropout(s, x, model->dropout, true) : x;
}

/* The queries, keys and values are views of one projection, and joining the heads again is a view too. */
static THXTensor *attention(THXScope *s, const gpt *model, const block *b, const THXTensor *x, int64_t length)
{
    const int heads = model->config.heads, width = model->config.width;
    THXTensor *qkv[3];
    thx_unbind(s, qkv, 3, thx_view(s, project(s, b->c_attn, x), THX_DIMS(-1, length, 3, heads, width / heads)), 2);
    for (int i = 0; i < 3; i++)
        qkv[i] = thx_transpose(s, qkv[i], 1, 2);
    x = thx_scaled_dot_product_attention(s, qkv[0], qkv[1], qkv[2], NULL, dropout_of(model), true, false);
    return drop(s, model, project(s, b->attn_proj, thx_reshape(s, thx_transpose(s, x, 1, 2), THX_DIMS(-1, width))));
}

static THXTensor *mlp(THXScope *s, const gpt *model, const block *b, const THXTensor *x)
{
    return drop(s, model, project(s, b->mlp_proj, thx_gelu(s, project(s, b->c_fc, x), "tanh")));
}

THXTensor *features_of(THXScope *s, const gpt *model, const THXTensor *tokens)
{
    const int64_t mark = THXScope_mark(s), length = THXTensor_size(tokens, 1);
    THXTensor *x = thx_add(s, thx_embedding(s, model->wte, tokens), thx_narrow(s, model->wpe, 0, 0, length));
    x = drop(s, model, thx_flatten(s, x, 0, 1));
    for (const block *b = model->blocks; b < model->blocks + model->config.layers; b++) {
        x = thx_add(s, x, attention(s, model, b, norm(s, model, b->ln_1, x), length));
        x = thx_add(s, x, mlp(s, model, b, norm(s, model, b->ln_2, x)));
        THXScope_rewind(s, mark, x);
    }
    return THXScope_rewind(s, mark, norm(s, model, model->ln_f, x));
}

/* The tape need not see the padding filled: a logit without a chance gets no gradient anyway. */
THXTensor *logits_of(THXScope *s, const gpt *model, const THXTensor *features)
{
    THXTensor *logits = thx_linear(s, features, model->wte, NULL);
    const bool was_taping = THXTape_enable(false);
    thx_fill(s, thx_slice(s, logits, 1, model->config.vocabulary, INT64_MAX, 1), NO_CHANCE);
    THXTape_enable(was_taping);
    return logits;
}

/* The logits' gradient is as large as they are, so it is made for a part of the tokens at a time. */
THXTensor *loss_of(THXScope *s, const gpt *model, const THXTensor *windows)
{
    const int64_t mark = THXScope_mark(s);
    const THXTensor *features = features_of(s, model, thx_slice(s, windows, 1, 0, -1, 1));
    const THXTensor *targets = thx_flatten(s, thx_slice(s, windows, 1, 1, INT64_MAX, 1), 0, 1);
    const int64_t count = THXTensor_numel(targets);
    THXTensor *sum = NULL;
    for (int64_t first = 0; first < count; first += TOKENS_AT_ONCE) {
        const THXTensor *logits = logits_of(s, model, thx_slice(s, features, 0, first, first + TOKENS_AT_ONCE, 1));
        THXTensor *part = thx_cross_entropy(s, logits, thx_slice(s, targets, 0, first, first + TOKENS_AT_ONCE, 1),
                                            THX_REDUCE_SUM, -100);
        sum = sum ? thx_add(s, sum, part) : part;
    }
    return THXScope_rewind(s, mark, thx_div_scalar(s, sum, (double)count));
}

/* The parameters. */

typedef struct {
    THXScope *s;
    gpt *model;
    int layer;
} builder;

static THXTensor *zeros(builder b, const char *module, const char *name, const int64_t *sizes, int rank, double mean,
                        double deviation)
{
    parameter *p = &b.model->parameters[b.model->parameter_count++];
    THXTensor *tensor = thx_zeros(b.s, sizes, rank, THX_FLOAT, THX_DEFAULT_DEVICE);
    *p = (parameter){"", tensor, thx_detach(b.s, tensor), mean, deviation};
    if (b.layer == NOT_IN_A_BLOCK)
        snprintf(p->name, sizeof p->name, "transformer.%s.%s", module, name);
    else
        snprintf(p->name, sizeof p->name, "transformer.h.%d.%s.%s", b.layer, module, name);
    return tensor;
}

static affine new_norm(builder b, const char *module)
{
    THXTensor *weight = zeros(b, module, "weight", THX_DIMS(b.model->config.width), 1, 0);
    return (affine){weight, zeros(b, module, "bias", THX_DIMS(b.model->config.width), 0, 0)};
}

static affine new_projection(builder b, const char *module, int in, int out, double deviation)
{
    THXTensor *weight = zeros(b, module, "weight", THX_DIMS(in, out), 0, deviation);
    return (affine){weight, zeros(b, module, "bias", THX_DIMS(out), 0, 0)};
}

gpt new_gpt(THXScope *s, gpt_config c)
{
    gpt model = {c, .blocks = allocate(c.layers, sizeof(block)),
                 .parameters = allocate(4 + (size_t)12 * c.layers, sizeof(parameter))};
    builder b = {s, &model, NOT_IN_A_BLOCK};
    const int rows = (c.vocabulary + ROW_MULTIPLE - 1) / ROW_MULTIPLE * ROW_MULTIPLE;
    model.wte = zeros(b, "wte", "weight", THX_DIMS(rows, c.width), 0, DEVIATION);
    model.parameters->unpadded = thx_narrow(s, model.parameters->unpadded, 0, 0, c.vocabulary);
    model.wpe = zeros(b, "wpe", "weight", THX_DIMS(c.positions, c.width), 0, DEVIATION);
    model.ln_f = new_norm(b, "ln_f");
    const double into_the_sum = DEVIATION / sqrt(2.0 * c.layers);
    for (b.layer = 0; b.layer < c.layers && THXScope_status(s) == TH_OK; b.layer++) {
        block *next = &model.blocks[b.layer];
        next->ln_1 = new_norm(b, "ln_1");
        next->c_attn = new_projection(b, "attn.c_attn", c.width, 3 * c.width, DEVIATION);
        next->attn_proj = new_projection(b, "attn.c_proj", c.width, c.width, into_the_sum);
        next->ln_2 = new_norm(b, "ln_2");
        next->c_fc = new_projection(b, "mlp.c_fc", c.width, c.inner_width, DEVIATION);
        next->mlp_proj = new_projection(b, "mlp.c_proj", c.inner_width, c.width, into_the_sum);
    }
    return model;
}

void randomize(THXScope *s, const gpt *model)
{
    for (const parameter *p = model->parameters; p < model->parameters + model->parameter_count; p++)
        p->deviation > 0 ? thx_normal(s, p->unpadded, p->mean, p->deviation) : thx_fill(s, p->unpadded, p->mean);
}
