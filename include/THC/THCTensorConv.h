/* Torch's 2-D convolutions, for Float. TH/generic/THTensorConv.h gives the shapes. */
#ifndef THC_TENSOR_CONV_INC
#define THC_TENSOR_CONV_INC

#include "THCTensor.h"

/** `mode` is "v" (valid) or "f" (full), followed by "c" (convolution) or "x" (cross-correlation). */
THC_API void THCudaTensor_conv2Dmv(THCState *state, THCudaTensor *result, float beta, THCudaTensor *input,
                                   THCudaTensor *kernel, int64_t rowStride, int64_t columnStride, const char *mode);
THC_API void THCudaTensor_conv2Dmm(THCState *state, THCudaTensor *result, float beta, THCudaTensor *input,
                                   THCudaTensor *kernel, int64_t rowStride, int64_t columnStride, const char *mode);

THC_API void THCudaTensor_conv2DRevger(THCState *state, THCudaTensor *result, float beta, float alpha,
                                       THCudaTensor *input, THCudaTensor *kernel, int64_t rowStride,
                                       int64_t columnStride);
THC_API void THCudaTensor_conv2DRevgerm(THCState *state, THCudaTensor *result, float beta, float alpha,
                                        THCudaTensor *input, THCudaTensor *kernel, int64_t rowStride,
                                        int64_t columnStride);

/** Adds `fanIn` valid cross-correlations to each plane of `result`. For each of them in turn, `table` holds the numbers
 * of an input plane and of a kernel plane, counted from 1. It waits for the device. */
THC_API void THCudaTensor_conv2Dmap(THCState *state, THCudaTensor *result, THCudaTensor *input, THCudaTensor *kernel,
                                    int64_t columnStride, int64_t rowStride, THCudaTensor *table, int64_t fanIn);

#endif
