/* The way from some tokens to the next. That for one token is recorded, so that a GPU takes it as one launch. */
#include "llama.h"
#include "settings.h"

enum { LEAST_ROOM = 512 };

/* Draws from the top_k likeliest tokens, less those that come after top_p of the probability. */
static THXTensor *sample(THXScope *s, const config *c, THXTensor *logits)
{
    if (c->temperature < 1e-6)
        return thx_argmax(s, logits, 0, false);
    const thx_topk_results top =
        thx_topk(s, thx_to(s, logits, THX_FLOAT, THXTensor_device(logits)), c->top_k, 0, true, true);
    THXTensor *p = thx_softmax(s, thx_div_scalar(s, top.values, c->temperature), 0, THX_AUTO);
    THXTensor *is_late = thx_gt_scalar(s, thx_sub(s, thx_cumsum(s, p, 0, THX_AUTO), p), c->top_p);
    return thx_gather(s, top.indices, 0, thx_multinomial(s, thx_masked_fill(s, p, is_late, 0), 1, false));
}

static void extend(THXScope *s, THXTensor *cache, int64_t places)
{
    const int64_t mark = THXScope_mark(s);
    THXTensor *more = thx_zeros(s, THX_DIMS(1, THXTensor_size(cache, 1), places, THXTensor_size(cache, 3)),
                                THXTensor_type(cache), THXTensor_device(cache));
    if (more)
        THXScope_check(s, THX_cat(cache, (THXTensor *[]){cache, more}, 2, 2));
    THXScope_rewind(s, mark, NULL);
}

/* The caches at least double when they are full. That moves them, so the step has to be recorded again. */
static void make_room(THXScope *s, llama *model, int64_t length)
{
    const int64_t room = THXTensor_size(model->layers[0].keys, 2), more = THMax(THMax(room, LEAST_ROOM), length - room);
    if (length <= room)
        return;
    THXProgram_free(model->step);
    model->step = NULL;
    for (int i = 0; i < model->config.layers; i++) {
        extend(s, model->layers[i].keys, more);
        extend(s, model->layers[i].values, more);
    }
}

static THXTensor *after_several(THXScope *s, const llama *model, const int64_t *tokens, int64_t count)
{
    const int device = THXTensor_device(model->embedding);
    THXTensor *places = thx_arange_integer(s, model->length, model->length + count, 1, THX_LONG, device);
    return sample(s, &model->config,
                  forward(s, model, thx_tensor(s, tokens, THX_LONG, THX_DIMS(count), device), places));
}

/* The program's input is the token and its place. */
static THXTensor *after_one(THXScope *s, llama *model, int64_t token)
{
    THXTensor *input = thx_tensor(s, (int64_t[]){token, model->length}, THX_LONG, THX_DIMS(2), THX_CPU),
              *next = thx_new(s);
    if (model->step) {
        THXScope_check(s, THXProgram_run(model->step, &next, 1, NULL, &input, 1));
        return next;
    }
    input = thx_to(s, input, THX_AUTO, THXTensor_device(model->embedding));
    THXScope_check(s, THXProgram_beginRecording(NULL, &input, 1));
    next = sample(s, &model->config, forward(s, model, thx_narrow(s, input, 0, 0, 1), thx_narrow(s, input, 0, 1, 1)));
    THXScope_check(s, THXProgram_endRecording(&model->step, NULL, &next, 1));
    return next;
}

int64_t next_token(THXScope *s, llama *model, const int64_t *tokens, int64_t count)
{
    make_room(s, model, model->length + count);
    const double token =
        thx_item(s, count == 1 ? after_one(s, model, *tokens) : after_several(s, model, tokens, count));
    if (THXScope_status(s) != TH_OK)
        die("%s", THXScope_error(s));
    THXScope_clear(s);
    model->length += count;
    return (int64_t)token;
}
