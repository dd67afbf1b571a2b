/* Softmax, cross-entropy and batch normalisation, with their gradients. */
#ifndef THX_NORMALIZATION_INC
#define THX_NORMALIZATION_INC

#include "THXTensor.h"

/** The input is first converted to `type`, which must be floating, unless that is THX_AUTO. */
THX_API THStatus THX_softmax(THXTensor *result, const THXTensor *self, int64_t dim, THXType type);
THX_API THStatus THX_log_softmax(THXTensor *result, const THXTensor *self, int64_t dim, THXType type);
THX_API THStatus THX_log_softmax_named(THXTensor *result, const THXTensor *self, const char *dim, THXType type);
/** With `half_to_float`, the input must be Half and the result is Float. */
THX_API THStatus THX_log_softmax_widening(THXTensor *result, const THXTensor *self, int64_t dim, bool half_to_float);
/** The gradient of the input, which had `input_type`: that of the output (or THX_AUTO), or Half for a Float output. */
THX_API THStatus THX_softmax_backward_data(THXTensor *result, const THXTensor *grad_output, const THXTensor *output,
                                           int64_t dim, THXType input_type);
THX_API THStatus THX_log_softmax_backward_data(THXTensor *result, const THXTensor *grad_output, const THXTensor *output,
                                               int64_t dim, THXType input_type);

/** The loss of logits [classes] or [batch x classes x ...] for a Long `target` of that shape without the classes.
 * Targets equal to `ignore_index` (PyTorch's default is -100) do not count. `reduction` is a THX_REDUCE_ value. */
THX_API THStatus THX_cross_entropy(THXTensor *result, const THXTensor *input, const THXTensor *target,
                                   int64_t reduction, int64_t ignore_index);
/** The gradient of the logits. A NULL `grad_output` means ones. */
THX_API THStatus THX_cross_entropy_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *input,
                                            const THXTensor *target, int64_t reduction, int64_t ignore_index);

/* Batch normalisation of [batch x channels x ...]. The other tensors are vectors with a value for each channel, of the
 * input's type, or Float for a Half input. Weights, biases and running statistics may be NULL. A fresh result keeps the
 * layout of a channels-last input. */

/** Each channel's mean and 1 / sqrt(biased variance + eps); Float for a Half input. */
THX_API THStatus THX_batch_norm_stats(THXTensor *mean, THXTensor *invstd, const THXTensor *input, double eps);
/** (input - mean) * invstd * weight + bias. As in PyTorch, `eps` has no effect. */
THX_API THStatus THX_batch_norm_elemt(THXTensor *result, const THXTensor *input, const THXTensor *weight,
                                      const THXTensor *bias, const THXTensor *mean, const THXTensor *invstd,
                                      double eps);
/** In training, it uses and saves the batch's statistics, and moves the running ones towards them by `momentum`.
 * Otherwise it uses the running ones, and the saved ones are empty. */
THX_API THStatus THX_batch_norm(THXTensor *result, THXTensor *save_mean, THXTensor *save_invstd, const THXTensor *input,
                                const THXTensor *weight, const THXTensor *bias, THXTensor *running_mean,
                                THXTensor *running_var, bool training, double momentum, double eps);
THX_API THStatus THX_miopen_batch_norm(THXTensor *result, THXTensor *save_mean, THXTensor *save_invstd,
                                       const THXTensor *input, const THXTensor *weight, const THXTensor *bias,
                                       THXTensor *running_mean, THXTensor *running_var, bool training, double momentum,
                                       double eps);
/** The same, but with the saved statistics that PyTorch's op has on each device: on a GPU they are never empty, and on
 * the CPU they are Half if all else is. */
THX_API THStatus THX_native_batch_norm(THXTensor *result, THXTensor *save_mean, THXTensor *save_invstd,
                                       const THXTensor *input, const THXTensor *weight, const THXTensor *bias,
                                       THXTensor *running_mean, THXTensor *running_var, bool training, double momentum,
                                       double eps);
/** The gradients of a training step, or, if the saved statistics are NULL or empty, of one that used the running
 * statistics. Results that are not wanted may be NULL. */
THX_API THStatus THX_batch_norm_backward(THXTensor *grad_input, THXTensor *grad_weight, THXTensor *grad_bias,
                                         const THXTensor *input, const THXTensor *grad_output, const THXTensor *weight,
                                         const THXTensor *running_mean, const THXTensor *running_var,
                                         const THXTensor *save_mean, const THXTensor *save_invstd, double eps);
THX_API THStatus THX_miopen_batch_norm_backward(THXTensor *grad_input, THXTensor *grad_weight, THXTensor *grad_bias,
                                                const THXTensor *input, const THXTensor *grad_output,
                                                const THXTensor *weight, const THXTensor *running_mean,
                                                const THXTensor *running_var, const THXTensor *save_mean,
                                                const THXTensor *save_invstd, double eps);

#endif
