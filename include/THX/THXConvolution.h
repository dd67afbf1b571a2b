/* Convolution over the last 1, 2 or 3 dimensions of channels x space, with or without a batch in front. It takes the
 * floating types, and on the CPU the integers too.
 *
 * `weight` is out x in / groups x window, or in x out / groups x window if transposed. `bias` may be NULL. Each list
 * has an entry for each dimension of the window, or one for all; an empty one means 1 for strides and dilations, else
 * 0. */
#ifndef THX_CONVOLUTION_INC
#define THX_CONVOLUTION_INC

#include "THXTensor.h"

THX_API THStatus THX_conv1d(THXTensor *result, const THXTensor *input, const THXTensor *weight, const THXTensor *bias,
                            const int64_t *stride, int stride_count, const int64_t *padding, int padding_count,
                            const int64_t *dilation, int dilation_count, int64_t groups);
THX_API THStatus THX_conv2d(THXTensor *result, const THXTensor *input, const THXTensor *weight, const THXTensor *bias,
                            const int64_t *stride, int stride_count, const int64_t *padding, int padding_count,
                            const int64_t *dilation, int dilation_count, int64_t groups);
THX_API THStatus THX_conv3d(THXTensor *result, const THXTensor *input, const THXTensor *weight, const THXTensor *bias,
                            const int64_t *stride, int stride_count, const int64_t *padding, int padding_count,
                            const int64_t *dilation, int dilation_count, int64_t groups);

THX_API THStatus THX_conv_transpose1d(THXTensor *result, const THXTensor *input, const THXTensor *weight,
                                      const THXTensor *bias, const int64_t *stride, int stride_count,
                                      const int64_t *padding, int padding_count, const int64_t *output_padding,
                                      int output_padding_count, int64_t groups, const int64_t *dilation,
                                      int dilation_count);
THX_API THStatus THX_conv_transpose2d(THXTensor *result, const THXTensor *input, const THXTensor *weight,
                                      const THXTensor *bias, const int64_t *stride, int stride_count,
                                      const int64_t *padding, int padding_count, const int64_t *output_padding,
                                      int output_padding_count, int64_t groups, const int64_t *dilation,
                                      int dilation_count);
THX_API THStatus THX_conv_transpose3d(THXTensor *result, const THXTensor *input, const THXTensor *weight,
                                      const THXTensor *bias, const int64_t *stride, int stride_count,
                                      const int64_t *padding, int padding_count, const int64_t *output_padding,
                                      int output_padding_count, int64_t groups, const int64_t *dilation,
                                      int dilation_count);

/** Any of the above, for an input with a batch dimension. */
THX_API THStatus THX_convolution(THXTensor *result, const THXTensor *input, const THXTensor *weight,
                                 const THXTensor *bias, const int64_t *stride, int stride_count, const int64_t *padding,
                                 int padding_count, const int64_t *dilation, int dilation_count, bool transposed,
                                 const int64_t *output_padding, int output_padding_count, int64_t groups);
/** Its gradients. Those that are not wanted are NULL. */
THX_API THStatus THX_convolution_backward(THXTensor *grad_input, THXTensor *grad_weight, THXTensor *grad_bias,
                                          const THXTensor *grad_output, const THXTensor *input, const THXTensor *weight,
                                          const int64_t *stride, int stride_count, const int64_t *padding,
                                          int padding_count, const int64_t *dilation, int dilation_count,
                                          bool transposed, const int64_t *output_padding, int output_padding_count,
                                          int64_t groups);

/** THX_convolution under its vendors' names. The two flags change nothing: these results always repeat. */
THX_API THStatus THX_mkldnn_convolution(THXTensor *result, const THXTensor *self, const THXTensor *weight,
                                        const THXTensor *bias, const int64_t *padding, int padding_count,
                                        const int64_t *stride, int stride_count, const int64_t *dilation,
                                        int dilation_count, int64_t groups);
THX_API THStatus THX_miopen_convolution(THXTensor *result, const THXTensor *self, const THXTensor *weight,
                                        const THXTensor *bias, const int64_t *padding, int padding_count,
                                        const int64_t *stride, int stride_count, const int64_t *dilation,
                                        int dilation_count, int64_t groups, bool benchmark, bool deterministic);
THX_API THStatus THX_miopen_depthwise_convolution(THXTensor *result, const THXTensor *self, const THXTensor *weight,
                                                  const THXTensor *bias, const int64_t *padding, int padding_count,
                                                  const int64_t *stride, int stride_count, const int64_t *dilation,
                                                  int dilation_count, int64_t groups, bool benchmark,
                                                  bool deterministic);
THX_API THStatus THX_miopen_convolution_transpose(THXTensor *result, const THXTensor *self, const THXTensor *weight,
                                                  const THXTensor *bias, const int64_t *padding, int padding_count,
                                                  const int64_t *output_padding, int output_padding_count,
                                                  const int64_t *stride, int stride_count, const int64_t *dilation,
                                                  int dilation_count, int64_t groups, bool benchmark,
                                                  bool deterministic);

#endif
