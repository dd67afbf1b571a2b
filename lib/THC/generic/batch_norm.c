#include "core/ops/batch_norm.h"

#if IS_FLOATING

#if IS_NARROW
#define Channels FloatTensor
#else
#define Channels Tensor
#endif

void TENSOR(batchNormStats)(STATE Channels *mean, Channels *invstd, Tensor *input, Channels *runningMean,
                            Channels *runningVar, double momentum, double eps)
{
    const th_batch_norm_args args = {.mean = ARG(1, mean),
                                     .invstd = ARG(2, invstd),
                                     .input = ARG(3, input),
                                     .running_mean = ARG(4, runningMean),
                                     .running_variance = ARG(5, runningVar)};
    RUN(th_batch_norm_stats(call, &args, momentum, eps));
}

void TENSOR(batchNormApply)(STATE Tensor *result, Tensor *input, Channels *mean, Channels *invstd, Channels *weight,
                            Channels *bias)
{
    const th_batch_norm_args args = {.result = ARG(1, result),
                                     .input = ARG(2, input),
                                     .mean = ARG(3, mean),
                                     .invstd = ARG(4, invstd),
                                     .weight = ARG(5, weight),
                                     .bias = ARG(6, bias)};
    RUN(th_batch_norm_apply(call, &args));
}

void TENSOR(batchNormBackward)(STATE Tensor *gradInput, Channels *gradWeight, Channels *gradBias, Tensor *gradOutput,
                               Tensor *input, Channels *mean, Channels *invstd, Channels *weight, int training)
{
    const th_batch_norm_args args = {.result = ARG(1, gradInput),
                                     .weight_gradient = ARG(2, gradWeight),
                                     .bias_gradient = ARG(3, gradBias),
                                     .gradient = ARG(4, gradOutput),
                                     .input = ARG(5, input),
                                     .mean = ARG(6, mean),
                                     .invstd = ARG(7, invstd),
                                     .weight = ARG(8, weight)};
    RUN(th_batch_norm_backward(call, &args, training, false));
}

void TENSOR(batchNorm)(STATE Tensor *result, Channels *mean, Channels *invstd, Tensor *input, Tensor *addend,
                       Channels *weight, Channels *bias, Channels *runningMean, Channels *runningVar, int training,
                       double momentum, double eps, int relu)
{
    const th_batch_norm_args args = {.result = ARG(1, result),
                                     .mean = ARG(2, mean),
                                     .invstd = ARG(3, invstd),
                                     .input = ARG(4, input),
                                     .addend = ARG(5, addend),
                                     .weight = ARG(6, weight),
                                     .bias = ARG(7, bias),
                                     .running_mean = ARG(8, runningMean),
                                     .running_variance = ARG(9, runningVar)};
    RUN(th_batch_norm(call, &args, training, momentum, eps, relu));
}

void TENSOR(batchNormReluBackward)(STATE Tensor *gradInput, Channels *gradWeight, Channels *gradBias,
                                   Tensor *gradAddend, Tensor *gradOutput, Tensor *gradMore, Tensor *output,
                                   Tensor *input, Channels *mean, Channels *invstd, Channels *weight, Channels *bias)
{
    const th_batch_norm_args args = {.result = ARG(1, gradInput),
                                     .weight_gradient = ARG(2, gradWeight),
                                     .bias_gradient = ARG(3, gradBias),
                                     .addend_gradient = ARG(4, gradAddend),
                                     .gradient = ARG(5, gradOutput),
                                     .more = ARG(6, gradMore),
                                     .output = ARG(7, output),
                                     .input = ARG(8, input),
                                     .mean = ARG(9, mean),
                                     .invstd = ARG(10, invstd),
                                     .weight = ARG(11, weight),
                                     .bias = ARG(12, bias)};
    RUN(th_batch_norm_backward(call, &args, true, true));
}

#undef Channels
#endif
