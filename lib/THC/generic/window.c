/* Pooling and convolution. */
#include "core/ops/convolve.h"
#include "core/ops/pool.h"

void TENSOR(maxPool)(STATE Tensor *result, LongTensor *indices, Tensor *input, const THPooling *pooling)
{
    RUN(th_pool_forward(call, false, ARG(1, result), ARG(2, indices), ARG(3, input), pooling));
}

#if IS_FLOATING
void TENSOR(avgPool)(STATE Tensor *result, Tensor *input, const THPooling *pooling)
{
    RUN(th_pool_forward(call, true, ARG(1, result), (th_arg){0}, ARG(2, input), pooling));
}

void TENSOR(maxPoolBackward)(STATE Tensor *gradInput, Tensor *gradOutput, LongTensor *indices, Tensor *input,
                             const THPooling *pooling)
{
    RUN(th_pool_backward(call, false, ARG(1, gradInput), ARG(2, gradOutput), ARG(3, indices), ARG(4, input), pooling));
}

void TENSOR(avgPoolBackward)(STATE Tensor *gradInput, Tensor *gradOutput, Tensor *input, const THPooling *pooling)
{
    RUN(th_pool_backward(call, true, ARG(1, gradInput), ARG(2, gradOutput), (th_arg){0}, ARG(3, input), pooling));
}
#endif

#if IS_FLOATING || !IN_THC
void TENSOR(convolution)(STATE Tensor *result, Tensor *input, Tensor *weight, Tensor *bias,
                         const THConvolution *settings)
{
    RUN(th_convolution(call, ARG(1, result), ARG(2, input), ARG(3, weight), ARG(4, bias), (th_arg){0}, settings,
                       false));
}

void TENSOR(fusedConvolution)(STATE Tensor *result, Tensor *input, Tensor *weight, Tensor *bias, Tensor *addend,
                              const THConvolution *settings, int relu)
{
    RUN(th_convolution(call, ARG(1, result), ARG(2, input), ARG(3, weight), ARG(4, bias), ARG(5, addend), settings,
                       relu));
}

void TENSOR(convolutionBackward)(STATE Tensor *gradInput, Tensor *gradWeight, Tensor *gradBias, Tensor *gradOutput,
                                 Tensor *input, Tensor *weight, const THConvolution *settings)
{
    RUN(th_convolution_backward(call, ARG(1, gradInput), ARG(2, gradWeight), ARG(3, gradBias), ARG(4, gradOutput),
                                ARG(5, input), ARG(6, weight), settings));
}
#endif
