#include "core/ops/attention.h"
#include "core/ops/attention_step.h"
#include "core/ops/projection.h"
#include "core/ops/rotation.h"

#if IS_FLOATING

#if IS_NARROW
#define Computed FloatTensor
#else
#define Computed Tensor
#endif

void TENSOR(attention)(STATE Tensor *output, Computed *logSumExp, Tensor *query, Tensor *key, Tensor *value,
                       Tensor *bias, ByteTensor *mask, LongTensor *seed, double scale, THCausality causality,
                       double dropout)
{
    const th_attention_args args = {ARG(1, output), ARG(2, logSumExp), ARG(3, query), ARG(4, key),
                                    ARG(5, value),  ARG(6, bias),      ARG(7, mask),  ARG(8, seed),
                                    scale,          causality,         dropout};
    RUN(th_attend(call, &args));
}

void TENSOR(attentionBackward)(STATE Tensor *gradQuery, Tensor *gradKey, Tensor *gradValue, Tensor *gradBias,
                               Tensor *gradOutput, Tensor *output, Computed *logSumExp, Tensor *query, Tensor *key,
                               Tensor *value, Tensor *bias, ByteTensor *mask, LongTensor *seed, double scale,
                               THCausality causality, double dropout)
{
    const th_attention_gradients gradients = {ARG(1, gradQuery), ARG(2, gradKey), ARG(3, gradValue), ARG(4, gradBias),
                                              ARG(5, gradOutput)};
    const th_attention_args args = {ARG(6, output), ARG(7, logSumExp), ARG(8, query), ARG(9, key),
                                    ARG(10, value), ARG(11, bias),     ARG(12, mask), ARG(13, seed),
                                    scale,          causality,         dropout};
    RUN(th_attend_backward(call, &gradients, &args));
}

void TENSOR(attentionStep)(STATE Tensor *output, Tensor *keys, Tensor *values, Tensor *query, Tensor *key,
                           Tensor *value, LongTensor *position, Computed *cos, Computed *sin, double scale)
{
    const th_step_args args = {ARG(1, output), ARG(2, keys),     ARG(3, values), ARG(4, query), ARG(5, key),
                               ARG(6, value),  ARG(7, position), ARG(8, cos),    ARG(9, sin),   scale};
    RUN(th_attend_step(call, &args));
}

void TENSOR(project)(STATE Tensor *result, Tensor *input, Tensor **weights, Tensor **biases, int count,
                     Tensor *normWeight, double eps, int gated, Tensor *residual)
{
    th_projection_args args = {ARG(1, result), ARG(2, input),   .count = count, ARG(6, normWeight), eps,
                               gated,          ARG(9, residual)};
    for (int i = 0; i < count && i < TH_MOST_PROJECTIONS; i++) {
        Tensor *weight = weights ? weights[i] : NULL, *bias = biases ? biases[i] : NULL;
        args.weights[i] = ARG(3, weight);
        args.biases[i] = ARG(4, bias);
    }
    RUN(th_project(call, &args));
}

void TENSOR(rotaryEmbedding)(STATE Tensor *result, Tensor *input, Computed *cos, Computed *sin, int interleaved)
{
    RUN(th_rotate(call, ARG(1, result), ARG(2, input), ARG(3, cos), ARG(4, sin), interleaved, false));
}

void TENSOR(rotaryEmbeddingBackward)(STATE Tensor *gradInput, Tensor *gradOutput, Computed *cos, Computed *sin,
                                     int interleaved)
{
    RUN(th_rotate(call, ARG(1, gradInput), ARG(2, gradOutput), ARG(3, cos), ARG(4, sin), interleaved, true));
}

#undef Computed
#endif
