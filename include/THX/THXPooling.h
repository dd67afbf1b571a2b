/* Pooling over the last 1, 2 or 3 dimensions of channels x space, with or without a batch in front.
 *
 * Each list has an entry for each of those dimensions, or one for all. An empty list means PyTorch's default: the
 * kernel size for the stride, 0 for the padding, and 1 for the dilation. */
#ifndef THX_POOLING_INC
#define THX_POOLING_INC

#include "THXTensor.h"

/** The largest element of each window, or NaN if it has one. `self` may be quantised. */
THX_API THStatus THX_max_pool1d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                int kernel_size_count, const int64_t *stride, int stride_count, const int64_t *padding,
                                int padding_count, const int64_t *dilation, int dilation_count, bool ceil_mode);
THX_API THStatus THX_max_pool2d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                int kernel_size_count, const int64_t *stride, int stride_count, const int64_t *padding,
                                int padding_count, const int64_t *dilation, int dilation_count, bool ceil_mode);
THX_API THStatus THX_max_pool3d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                int kernel_size_count, const int64_t *stride, int stride_count, const int64_t *padding,
                                int padding_count, const int64_t *dilation, int dilation_count, bool ceil_mode);

/** `indices` receives each maximum's first row-major position in its plane. */
THX_API THStatus THX_max_pool1d_with_indices(THXTensor *result, THXTensor *indices, const THXTensor *self,
                                             const int64_t *kernel_size, int kernel_size_count, const int64_t *stride,
                                             int stride_count, const int64_t *padding, int padding_count,
                                             const int64_t *dilation, int dilation_count, bool ceil_mode);
THX_API THStatus THX_max_pool2d_with_indices(THXTensor *result, THXTensor *indices, const THXTensor *self,
                                             const int64_t *kernel_size, int kernel_size_count, const int64_t *stride,
                                             int stride_count, const int64_t *padding, int padding_count,
                                             const int64_t *dilation, int dilation_count, bool ceil_mode);
THX_API THStatus THX_max_pool3d_with_indices(THXTensor *result, THXTensor *indices, const THXTensor *self,
                                             const int64_t *kernel_size, int kernel_size_count, const int64_t *stride,
                                             int stride_count, const int64_t *padding, int padding_count,
                                             const int64_t *dilation, int dilation_count, bool ceil_mode);

/** The gradient at `self`. Without `indices`, which may be NULL, the maxima are found again. */
THX_API THStatus THX_max_pool1d_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                                         const int64_t *kernel_size, int kernel_size_count, const int64_t *stride,
                                         int stride_count, const int64_t *padding, int padding_count,
                                         const int64_t *dilation, int dilation_count, bool ceil_mode,
                                         const THXTensor *indices);
THX_API THStatus THX_max_pool2d_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                                         const int64_t *kernel_size, int kernel_size_count, const int64_t *stride,
                                         int stride_count, const int64_t *padding, int padding_count,
                                         const int64_t *dilation, int dilation_count, bool ceil_mode,
                                         const THXTensor *indices);
THX_API THStatus THX_max_pool3d_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                                         const int64_t *kernel_size, int kernel_size_count, const int64_t *stride,
                                         int stride_count, const int64_t *padding, int padding_count,
                                         const int64_t *dilation, int dilation_count, bool ceil_mode,
                                         const THXTensor *indices);

/** The same ops under their vendor's name. `output` is only checked. */
THX_API THStatus THX_mkldnn_max_pool2d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                       int kernel_size_count, const int64_t *stride, int stride_count,
                                       const int64_t *padding, int padding_count, const int64_t *dilation,
                                       int dilation_count, bool ceil_mode);
THX_API THStatus THX_mkldnn_max_pool3d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                       int kernel_size_count, const int64_t *stride, int stride_count,
                                       const int64_t *padding, int padding_count, const int64_t *dilation,
                                       int dilation_count, bool ceil_mode);
THX_API THStatus THX_mkldnn_max_pool2d_backward(THXTensor *result, const THXTensor *grad_output,
                                                const THXTensor *output, const THXTensor *input,
                                                const int64_t *kernel_size, int kernel_size_count,
                                                const int64_t *stride, int stride_count, const int64_t *padding,
                                                int padding_count, const int64_t *dilation, int dilation_count,
                                                bool ceil_mode);
THX_API THStatus THX_mkldnn_max_pool3d_backward(THXTensor *result, const THXTensor *grad_output,
                                                const THXTensor *output, const THXTensor *input,
                                                const int64_t *kernel_size, int kernel_size_count,
                                                const int64_t *stride, int stride_count, const int64_t *padding,
                                                int padding_count, const int64_t *dilation, int dilation_count,
                                                bool ceil_mode);

/** These refuse a tensor that is not quantised. The result has its scale and zero point. */
THX_API THStatus THX_quantized_max_pool1d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                          int kernel_size_count, const int64_t *stride, int stride_count,
                                          const int64_t *padding, int padding_count, const int64_t *dilation,
                                          int dilation_count, bool ceil_mode);
THX_API THStatus THX_quantized_max_pool2d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                          int kernel_size_count, const int64_t *stride, int stride_count,
                                          const int64_t *padding, int padding_count, const int64_t *dilation,
                                          int dilation_count, bool ceil_mode);

/** The mean of each window. A `divisor_override` of 0 means none. */
THX_API THStatus THX_avg_pool1d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                int kernel_size_count, const int64_t *stride, int stride_count, const int64_t *padding,
                                int padding_count, bool ceil_mode, bool count_include_pad, int64_t divisor_override);
THX_API THStatus THX_avg_pool2d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                int kernel_size_count, const int64_t *stride, int stride_count, const int64_t *padding,
                                int padding_count, bool ceil_mode, bool count_include_pad, int64_t divisor_override);
THX_API THStatus THX_avg_pool3d(THXTensor *result, const THXTensor *self, const int64_t *kernel_size,
                                int kernel_size_count, const int64_t *stride, int stride_count, const int64_t *padding,
                                int padding_count, bool ceil_mode, bool count_include_pad, int64_t divisor_override);
THX_API THStatus THX_avg_pool1d_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                                         const int64_t *kernel_size, int kernel_size_count, const int64_t *stride,
                                         int stride_count, const int64_t *padding, int padding_count, bool ceil_mode,
                                         bool count_include_pad, int64_t divisor_override);
THX_API THStatus THX_avg_pool2d_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                                         const int64_t *kernel_size, int kernel_size_count, const int64_t *stride,
                                         int stride_count, const int64_t *padding, int padding_count, bool ceil_mode,
                                         bool count_include_pad, int64_t divisor_override);
THX_API THStatus THX_avg_pool3d_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                                         const int64_t *kernel_size, int kernel_size_count, const int64_t *stride,
                                         int stride_count, const int64_t *padding, int padding_count, bool ceil_mode,
                                         bool count_include_pad, int64_t divisor_override);

#endif
