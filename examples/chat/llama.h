/* A Llama-family model with a key-value cache, for one sequence. */
#pragma once

#include <THX/THX.h>

#include "config.h"

typedef struct {
    THXTensor *weight, *bias;
} linear;

typedef struct {
    THXTensor *attention_norm, *mlp_norm;
    linear query, key, value, output, gate, up, down;
    THXTensor *keys, *values; /* the cache: [1 x kv_heads x room x head_size] */
} layer;

typedef struct {
    config config;
    THXTensor *embedding, *norm, *head, *frequencies;
    layer *layers;
    int64_t length;   /* of the sequence so far */
    THXProgram *step; /* for one token, recorded with the present caches; or NULL */
} llama;

/* The scope owns the weights and the cache. THX_AUTO means the type that the embedding is stored in. */
llama load_llama(THXScope *s, const char *folder, config c, THXType type, int device);
/* Gives the logits of the token after these, whose places count on from the model's length. The caches must have room.
 */
THXTensor *forward(THXScope *s, const llama *model, THXTensor *tokens, THXTensor *places);
/* Continues the sequence, and chooses the token after these. It clears the scope. */
int64_t next_token(THXScope *s, llama *model, const int64_t *tokens, int64_t count);
