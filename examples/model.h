/* A character-level language model: the embeddings of the last few characters, one hidden layer, and a softmax. */
#pragma once

#include <THC/THC.h>

enum { CONTEXT = 12, EMBEDDING = 24, HIDDEN = 384 };
enum { EMBED, WEIGHT1, BIAS1, WEIGHT2, BIAS2, PARAMETERS };

static THCState *state;

/* Every parameter is a view of one vector, and so is every gradient, so an update is a few calls however many there
 * are. The other tensors keep their memory from step to step. */
typedef struct {
    THCudaTensor *weights, *gradients, *momentum, *variance;
    THCudaTensor *weight[PARAMETERS], *gradient[PARAMETERS];
    THCudaLongTensor *positions, *contexts, *targets;
    THCudaByteTensor *bytes;
    THCudaTensor *inputs, *hidden, *outputs, *scratch, *expanded, *minus_one;
    int steps;
} model;

static THCudaTensor *new_zeros(int64_t count)
{
    THCudaTensor *t = THCudaTensor_newWithSize1d(state, count);
    THCudaTensor_zero(state, t);
    return t;
}

static model new_model(int vocabulary)
{
    const int64_t rows[PARAMETERS] = {vocabulary, (int64_t)CONTEXT * EMBEDDING, 1, HIDDEN, 1};
    const int64_t columns[PARAMETERS] = {EMBEDDING, HIDDEN, HIDDEN, vocabulary, vocabulary};
    const double deviation[PARAMETERS] = {0.5, 1 / sqrt(CONTEXT * EMBEDDING), 0.01, 0.01, 0.01};
    int64_t offset[PARAMETERS + 1] = {0};
    for (int p = 0; p < PARAMETERS; p++)
        offset[p + 1] = offset[p] + rows[p] * columns[p];

    model m = {.steps = 0};
    for (THCudaTensor ***t = (THCudaTensor * *[]){&m.weights, &m.gradients, &m.momentum, &m.variance, NULL}; *t; t++)
        **t = new_zeros(offset[PARAMETERS]);
    for (THCudaTensor ***t =
             (THCudaTensor * *[]){&m.inputs, &m.hidden, &m.outputs, &m.scratch, &m.expanded, &m.minus_one, NULL};
         *t; t++)
        **t = new_zeros(1);
    for (int p = 0; p < PARAMETERS; p++) {
        m.weight[p] = THCudaTensor_newWithStorage2d(state, m.weights->storage, offset[p], rows[p], -1, columns[p], -1);
        m.gradient[p] =
            THCudaTensor_newWithStorage2d(state, m.gradients->storage, offset[p], rows[p], -1, columns[p], -1);
        THCudaTensor_normal(state, m.weight[p], 0, deviation[p]);
    }
    THCudaTensor_fill(state, m.minus_one, -1);
    m.positions = THCudaLongTensor_new(state);
    m.contexts = THCudaLongTensor_new(state);
    m.targets = THCudaLongTensor_new(state);
    m.bytes = THCudaByteTensor_new(state);
    return m;
}

/* A view of one row, repeated. It lasts until the next call. */
static THCudaTensor *repeated(model *m, THCudaTensor *row, int64_t count)
{
    THCudaTensor_setStorage2d(state, m->expanded, row->storage, row->storageOffset, count, 0,
                              THCudaTensor_nElement(state, row), 1);
    return m->expanded;
}

/* Makes a batch: for each of `places` in the text, the token there as the target, and those before it as the context.
 */
static void load_batch(model *m, THCudaByteTensor *text, THCudaLongTensor *places)
{
    const int64_t batch = places->size[0];
    THCudaByteTensor *windows = THCudaByteTensor_newUnfold(state, text, 0, CONTEXT + 1, 1);
    THCudaLongTensor_sub(state, m->positions, places, CONTEXT);
    THCudaByteTensor_indexSelect(state, m->bytes, windows, 0, m->positions);
    THCudaByteTensor_narrow(state, windows, m->bytes, 1, 0, CONTEXT);
    THCudaLongTensor_resize1d(state, m->contexts, batch * CONTEXT);
    THCudaLongTensor_copyCudaByte(state, m->contexts, windows);
    THCudaByteTensor_narrow(state, windows, m->bytes, 1, CONTEXT, 1);
    THCudaLongTensor_resize2d(state, m->targets, batch, 1);
    THCudaLongTensor_copyCudaByte(state, m->targets, windows);
    THCudaByteTensor_free(state, windows);
}

/* From the contexts to the next token's probabilities, in `outputs`. */
static void forward(model *m)
{
    const int64_t batch = m->contexts->size[0] / CONTEXT;
    THCudaTensor_indexSelect(state, m->inputs, m->weight[EMBED], 0, m->contexts);
    THCudaTensor_resize2d(state, m->inputs, batch, (int64_t)CONTEXT * EMBEDDING);
    THCudaTensor_addmm(state, m->hidden, 1, repeated(m, m->weight[BIAS1], batch), 1, m->inputs, m->weight[WEIGHT1]);
    THCudaTensor_cmaxValue(state, m->hidden, m->hidden, 0);
    THCudaTensor_addmm(state, m->outputs, 1, repeated(m, m->weight[BIAS2], batch), 1, m->hidden, m->weight[WEIGHT2]);
    THCudaTensor_softmax(state, m->outputs, m->outputs, 1);
}

/* The batch's total cross-entropy, after forward. It waits for the device. */
static inline double total_loss(model *m)
{
    THCudaTensor_resize2d(state, m->scratch, m->targets->size[0], 1);
    THCudaTensor_gather(state, m->scratch, m->outputs, 1, m->targets);
    THCudaTensor_log(state, m->scratch, m->scratch);
    return -THCudaTensor_sumall(state, m->scratch);
}

/* result = a^T b, or a b^T. */
static void multiply(THCudaTensor *result, THCudaTensor *a, int transpose_a, THCudaTensor *b)
{
    THCudaTensor *transposed = THCudaTensor_newTranspose(state, transpose_a ? a : b, 0, 1);
    THCudaTensor_addmm(state, result, 0, result, 1, transpose_a ? transposed : a, transpose_a ? b : transposed);
    THCudaTensor_free(state, transposed);
}

/* The gradients of the total loss, after forward. Each layer's values give way to their gradients. */
static void backward(model *m)
{
    const int64_t batch = m->targets->size[0];
    THCudaTensor_scatterAdd(state, m->outputs, 1, m->targets, repeated(m, m->minus_one, batch));
    multiply(m->gradient[WEIGHT2], m->hidden, 1, m->outputs);
    THCudaTensor_sum(state, m->gradient[BIAS2], m->outputs, 0, 1);

    THCudaTensor_resizeAs(state, m->scratch, m->hidden);
    multiply(m->scratch, m->outputs, 0, m->weight[WEIGHT2]);
    THCudaTensor_reluBackward(state, m->hidden, m->scratch, m->hidden);
    multiply(m->gradient[WEIGHT1], m->inputs, 1, m->hidden);
    THCudaTensor_sum(state, m->gradient[BIAS1], m->hidden, 0, 1);

    multiply(m->inputs, m->hidden, 0, m->weight[WEIGHT1]);
    THCudaTensor_resize2d(state, m->inputs, batch * CONTEXT, EMBEDDING);
    THCudaTensor_zero(state, m->gradient[EMBED]);
    THCudaTensor_indexAdd(state, m->gradient[EMBED], 0, m->contexts, m->inputs);
}

/* A step of Adam. */
static void update(model *m, double rate)
{
    const float forget = 0.1F, forget_square = 0.01F;
    m->steps++;
    rate *= sqrt(1 - pow(1 - forget_square, m->steps)) / (1 - pow(1 - forget, m->steps));
    THCudaTensor_lerp(state, m->momentum, m->momentum, m->gradients, forget);
    THCudaTensor_cmul(state, m->gradients, m->gradients, m->gradients);
    THCudaTensor_lerp(state, m->variance, m->variance, m->gradients, forget_square);
    THCudaTensor_sqrt(state, m->gradients, m->variance);
    THCudaTensor_add(state, m->gradients, m->gradients, 1e-3F);
    THCudaTensor_addcdiv(state, m->weights, m->weights, (float)-rate, m->momentum, m->gradients);
}

static THCudaByteTensor *upload_tokens(const uint8_t *tokens, int64_t length)
{
    THByteTensor *host = THByteTensor_newWithSize1d(length);
    memcpy(THByteTensor_data(host), tokens, length);
    THCudaByteTensor *device = THCudaByteTensor_newWithSize1d(state, length);
    THCudaByteTensor_copyByte(state, device, host);
    THByteTensor_free(host);
    return device;
}
