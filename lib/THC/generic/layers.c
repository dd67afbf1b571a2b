#include "core/ops/cross_entropy.h"
#include "core/ops/embedding.h"
#include "core/ops/normalize.h"

#if IS_FLOATING

#if IS_NARROW
#define Wide FloatTensor
#else
#define Wide Tensor
#endif

/* Layer and RMS norm, for weights of the type `Vector`. */
#define DEFINE_NORMS(Form, Vector)                                                                                 \
    void TENSOR(layerNorm##Form)(STATE Tensor * result, Wide * mean, Wide * rstd, Tensor * input, Vector * weight, \
                                 Vector * bias, double eps)                                                        \
    {                                                                                                              \
        const th_norm_args args = {TH_LAYER_NORM,        .result = ARG(1, result), .mean = ARG(2, mean),           \
                                   .rstd = ARG(3, rstd), .input = ARG(4, input),   .weight = ARG(5, weight),       \
                                   .bias = ARG(6, bias)};                                                          \
        RUN(th_norm_forward(call, &args, eps));                                                                    \
    }                                                                                                              \
    void TENSOR(layerNorm##Form##Backward)(STATE Tensor * gradInput, Vector * gradWeight, Vector * gradBias,       \
                                           Tensor * gradOutput, Tensor * input, Wide * mean, Wide * rstd,          \
                                           Vector * weight)                                                        \
    {                                                                                                              \
        const th_norm_args args = {TH_LAYER_NORM,                                                                  \
                                   .result = ARG(1, gradInput),                                                    \
                                   .weight_gradient = ARG(2, gradWeight),                                          \
                                   .bias_gradient = ARG(3, gradBias),                                              \
                                   .gradient = ARG(4, gradOutput),                                                 \
                                   .input = ARG(5, input),                                                         \
                                   .mean = ARG(6, mean),                                                           \
                                   .rstd = ARG(7, rstd),                                                           \
                                   .weight = ARG(8, weight)};                                                      \
        RUN(th_norm_backward(call, &args));                                                                        \
    }                                                                                                              \
    void TENSOR(rmsNorm##Form)(STATE Tensor * result, Wide * rstd, Tensor * input, Vector * weight, double eps)    \
    {                                                                                                              \
        const th_norm_args args = {TH_RMS_NORM, .result = ARG(1, result), .rstd = ARG(2, rstd),                    \
                                   .input = ARG(3, input), .weight = ARG(4, weight)};                              \
        RUN(th_norm_forward(call, &args, eps));                                                                    \
    }                                                                                                              \
    void TENSOR(rmsNorm##Form##Backward)(STATE Tensor * gradInput, Vector * gradWeight, Tensor * gradOutput,       \
                                         Tensor * input, Wide * rstd, Vector * weight)                             \
    {                                                                                                              \
        const th_norm_args args = {TH_RMS_NORM,                                                                    \
                                   .result = ARG(1, gradInput),                                                    \
                                   .weight_gradient = ARG(2, gradWeight),                                          \
                                   .gradient = ARG(3, gradOutput),                                                 \
                                   .input = ARG(4, input),                                                         \
                                   .rstd = ARG(5, rstd),                                                           \
                                   .weight = ARG(6, weight)};                                                      \
        RUN(th_norm_backward(call, &args));                                                                        \
    }

DEFINE_NORMS(, Tensor)
#if IS_NARROW
DEFINE_NORMS(Mixed, FloatTensor)
#endif

/* A residual connection whose sum and weights are of the type `Stream`. */
#define DEFINE_ADD_NORM(Form, Stream)                                                                         \
    void TENSOR(addNorm##Form)(STATE Tensor * result, Stream * sum, Wide * mean, Wide * rstd, Stream * input, \
                               Tensor * addend, Stream * weight, Stream * bias, double eps, int centred)      \
    {                                                                                                         \
        const th_norm_args args = {centred ? TH_LAYER_NORM : TH_RMS_NORM,                                     \
                                   .result = ARG(1, result),                                                  \
                                   .sum = ARG(2, sum),                                                        \
                                   .mean = ARG(3, mean),                                                      \
                                   .rstd = ARG(4, rstd),                                                      \
                                   .input = ARG(5, input),                                                    \
                                   .addend = ARG(6, addend),                                                  \
                                   .weight = ARG(7, weight),                                                  \
                                   .bias = ARG(8, bias)};                                                     \
        RUN(th_norm_forward(call, &args, eps));                                                               \
    }

DEFINE_ADD_NORM(, Tensor)

void TENSOR(addNormBackward)(STATE Tensor *gradInput, Tensor *gradWeight, Tensor *gradBias, Tensor *gradOutput,
                             Tensor *gradSum, Tensor *sum, Wide *mean, Wide *rstd, Tensor *weight)
{
    const th_norm_args args = {mean ? TH_LAYER_NORM : TH_RMS_NORM,
                               .result = ARG(1, gradInput),
                               .weight_gradient = ARG(2, gradWeight),
                               .bias_gradient = ARG(3, gradBias),
                               .gradient = ARG(4, gradOutput),
                               .addend = ARG(5, gradSum),
                               .input = ARG(6, sum),
                               .mean = ARG(7, mean),
                               .rstd = ARG(8, rstd),
                               .weight = ARG(9, weight)};
    RUN(th_norm_backward(call, &args));
}

#if IS_NARROW
DEFINE_ADD_NORM(Mixed, FloatTensor)

void TENSOR(addNormMixedBackward)(STATE Wide *gradInput, Tensor *gradAddend, Wide *gradWeight, Wide *gradBias,
                                  Tensor *gradOutput, Wide *gradSum, Wide *sum, Wide *mean, Wide *rstd, Wide *weight)
{
    const th_norm_args args = {mean ? TH_LAYER_NORM : TH_RMS_NORM,
                               .result = ARG(1, gradInput),
                               .rounded = ARG(2, gradAddend),
                               .weight_gradient = ARG(3, gradWeight),
                               .bias_gradient = ARG(4, gradBias),
                               .gradient = ARG(5, gradOutput),
                               .addend = ARG(6, gradSum),
                               .input = ARG(7, sum),
                               .mean = ARG(8, mean),
                               .rstd = ARG(9, rstd),
                               .weight = ARG(10, weight)};
    RUN(th_norm_backward(call, &args));
}
#endif

void TENSOR(groupNorm)(STATE Tensor *result, Wide *mean, Wide *rstd, Tensor *input, Wide *weight, Wide *bias,
                       int64_t groups, double eps)
{
    const th_norm_args args = {TH_GROUP_NORM,        .result = ARG(1, result), .mean = ARG(2, mean),
                               .rstd = ARG(3, rstd), .input = ARG(4, input),   .weight = ARG(5, weight),
                               .bias = ARG(6, bias), .groups = groups,         .groups_position = 7};
    RUN(th_norm_forward(call, &args, eps));
}

void TENSOR(groupNormBackward)(STATE Tensor *gradInput, Wide *gradWeight, Wide *gradBias, Tensor *gradOutput,
                               Tensor *input, Wide *mean, Wide *rstd, Wide *weight, int64_t groups)
{
    const th_norm_args args = {TH_GROUP_NORM,
                               .result = ARG(1, gradInput),
                               .weight_gradient = ARG(2, gradWeight),
                               .bias_gradient = ARG(3, gradBias),
                               .gradient = ARG(4, gradOutput),
                               .input = ARG(5, input),
                               .mean = ARG(6, mean),
                               .rstd = ARG(7, rstd),
                               .weight = ARG(8, weight),
                               .groups = groups,
                               .groups_position = 9};
    RUN(th_norm_backward(call, &args));
}

void TENSOR(crossEntropy)(STATE Wide *losses, Wide *logSumExp, Tensor *logits, LongTensor *target, int64_t ignoreIndex)
{
    RUN(th_cross_entropy_forward(call, ARG(1, losses), ARG(2, logSumExp), ARG(3, logits), ARG(4, target), ignoreIndex));
}

void TENSOR(crossEntropyBackward)(STATE Tensor *gradInput, Wide *gradLosses, Tensor *logits, LongTensor *target,
                                  Wide *logSumExp, int64_t ignoreIndex)
{
    RUN(th_cross_entropy_backward(call, ARG(1, gradInput), ARG(2, gradLosses), ARG(3, logits), ARG(4, target),
                                  ARG(5, logSumExp), ignoreIndex));
}

void TENSOR(crossEntropyWithGradient)(STATE Wide *losses, Tensor *gradInput, Wide *gradLosses, Tensor *logits,
                                      LongTensor *target, int64_t ignoreIndex)
{
    RUN(th_cross_entropy_both(call, ARG(1, losses), ARG(2, gradInput), ARG(3, gradLosses), ARG(4, logits),
                              ARG(5, target), ignoreIndex));
}

void TENSOR(crossEntropyRounded)(STATE Tensor *losses, Tensor *logits, LongTensor *target, int64_t ignoreIndex)
{
    RUN(th_cross_entropy_forward(call, ARG(1, losses), (th_arg){0}, ARG(2, logits), ARG(3, target), ignoreIndex));
}

void TENSOR(embeddingBackward)(STATE Tensor *gradWeight, Tensor *gradOutput, LongTensor *index, int64_t rows,
                               int64_t paddingIndex)
{
    RUN(th_embedding_backward(call, ARG(1, gradWeight), ARG(2, gradOutput), ARG(3, index), rows, paddingIndex));
}

#undef DEFINE_NORMS
#undef DEFINE_ADD_NORM
#undef Wide
#endif
