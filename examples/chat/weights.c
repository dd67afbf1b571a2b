/* Fills a model from its checkpoint, which must hold what config.json describes and nothing else. */
#include "llama.h"
#include "settings.h"

typedef struct {
    THXScope *s;
    THXSafetensors *checkpoint;
    THXType type;
    int device;
    char prefix[32];
    json_t *used;
} loader;

/* A vector if `columns` is 0. */
static THXTensor *load(loader *from, const char *module, const char *kind, int64_t rows, int64_t columns)
{
    char name[128];
    snprintf(name, sizeof name, "%s%s.%s", from->prefix, module, kind);
    json_object_set(from->used, name, json_true());
    THXTensor *t = thx_safetensor(from->s, from->checkpoint, name, from->type, from->device);
    if (!t)
        die("%s", THXScope_error(from->s));
    if (THXTensor_rank(t) != (columns ? 2 : 1) || THXTensor_size(t, 0) != rows ||
        (columns && THXTensor_size(t, 1) != columns))
        die("%s does not have the shape that config.json implies, %lld x %lld", name, (long long)rows,
            (long long)THMax(columns, 1));
    return t;
}

static linear load_linear(loader *from, const char *module, int64_t outputs, int64_t inputs, bool has_bias)
{
    THXTensor *weight = load(from, module, "weight", outputs, inputs);
    return (linear){weight, has_bias ? load(from, module, "bias", outputs, 0) : NULL};
}

static layer load_layer(loader *from, const config *c, int number)
{
    const int64_t queries = (int64_t)c->heads * c->head_size, keys = (int64_t)c->kv_heads * c->head_size;
    snprintf(from->prefix, sizeof from->prefix, "model.layers.%d.", number);
    return (layer){
        .attention_norm = load(from, "input_layernorm", "weight", c->width, 0),
        .mlp_norm = load(from, "post_attention_layernorm", "weight", c->width, 0),
        .query = load_linear(from, "self_attn.q_proj", queries, c->width, c->attention_bias),
        .key = load_linear(from, "self_attn.k_proj", keys, c->width, c->attention_bias),
        .value = load_linear(from, "self_attn.v_proj", keys, c->width, c->attention_bias),
        .output = load_linear(from, "self_attn.o_proj", c->width, queries, c->attention_bias),
        .gate = load_linear(from, "mlp.gate_proj", c->inner_width, c->width, c->mlp_bias),
        .up = load_linear(from, "mlp.up_proj", c->inner_width, c->width, c->mlp_bias),
        .down = load_linear(from, "mlp.down_proj", c->width, c->inner_width, c->mlp_bias),
        .keys = thx_empty(from->s, THX_DIMS(1, c->kv_heads, 0, c->head_size), from->type, from->device),
        .values = thx_empty(from->s, THX_DIMS(1, c->kv_heads, 0, c->head_size), from->type, from->device),
    };
}

llama load_llama(THXScope *s, const char *folder, config c, THXType type, int device)
{
    loader from = {s, NULL, type, device, "", json_object()};
    THXScope_check(s, THXSafetensors_open(&from.checkpoint, folder));
    llama model = {.config = c, .layers = allocate(c.layers, sizeof(layer))};
    model.embedding = load(&from, "model.embed_tokens", "weight", c.vocabulary, c.width);
    from.type = THXTensor_type(model.embedding);
    model.norm = load(&from, "model.norm", "weight", c.width, 0);
    model.head = c.tied && !THXSafetensors_has(from.checkpoint, "lm_head.weight")
                     ? model.embedding
                     : load(&from, "lm_head", "weight", c.vocabulary, c.width);
    model.frequencies = thx_tensor(s, c.frequencies, THX_FLOAT, THX_DIMS(c.head_size / 2), device);
    for (int i = 0; i < c.layers; i++)
        model.layers[i] = load_layer(&from, &c, i);

    const char *name;
    for (int64_t i = 0; (name = THXSafetensors_name(from.checkpoint, i)); i++)
        if (!json_object_get(from.used, name) && !strstr(name, "rotary_emb.inv_freq"))
            die("the checkpoint has %s, for which config.json's model has no place", name);
    json_decref(from.used);
    THXSafetensors_free(from.checkpoint);
    return model;
}
