/* Recurrent networks of H units in each of L layers and D directions (2 if `bidirectional`), as in PyTorch.
 *
 * input        [steps x batch x features], or [batch x steps x features] if `batch_first`. With `batch_sizes` it is
 * packed: [rows x features] in order of time, where step t has the first batch_sizes[t] sequences. output       The
 * same with D * H features. weights      For each layer and then each direction: weight_ih, weight_hh and, in all or
 * none, bias_ih and bias_hh. hx, cx       The states before, [L * D x batch x H], or NULL for zeros. Only an LSTM has
 * cx; other cells give an empty cy. mode         A THCell. dropout      The chance that an input of a later layer is
 * zeroed, if `train`. It draws from the device's generator. reserve      What the backward function needs; empty unless
 * `train`.
 *
 * Any result but `output` may be NULL, and so may any gradient. */
#ifndef THX_RECURRENT_INC
#define THX_RECURRENT_INC

#include "../TH/THCell.h"
#include "THXTensor.h"

THX_API THStatus THX_rnn(THXTensor *output, THXTensor *hy, THXTensor *cy, THXTensor *reserve, const THXTensor *input,
                         const THXTensor *const *weights, int weight_count, const THXTensor *hx, const THXTensor *cx,
                         int64_t mode, int64_t num_layers, bool batch_first, double dropout, bool train,
                         bool bidirectional, const int64_t *batch_sizes, int batch_size_count);
/** The gradients of a THX_rnn call that had `train`, from its `reserve`. `grad_weights` has a handle for each weight.
 */
THX_API THStatus THX_rnn_backward(THXTensor *grad_input, THXTensor *grad_hx, THXTensor *grad_cx,
                                  THXTensor *const *grad_weights, const THXTensor *grad_output,
                                  const THXTensor *grad_hy, const THXTensor *grad_cy, const THXTensor *reserve,
                                  const THXTensor *input, const THXTensor *const *weights, int weight_count,
                                  int64_t mode, int64_t num_layers, bool batch_first, double dropout,
                                  bool bidirectional, const int64_t *batch_sizes, int batch_size_count);

/** The same with libtorch's arguments. `weight_stride0` is 2, or 4 with biases. The weights are used where they lie, so
 * `weight_buf` is empty; `dropout_state` is not used. */
THX_API THStatus THX_miopen_rnn(THXTensor *output, THXTensor *hy, THXTensor *cy, THXTensor *reserve,
                                THXTensor *weight_buf, const THXTensor *input, const THXTensor *const *weights,
                                int weight_count, int64_t weight_stride0, const THXTensor *hx, const THXTensor *cx,
                                int64_t mode, int64_t hidden_size, int64_t num_layers, bool batch_first, double dropout,
                                bool train, bool bidirectional, const int64_t *batch_sizes, int batch_size_count,
                                const THXTensor *dropout_state);
/** `output_mask` says which of the four results are wanted; the others are left alone. */
THX_API THStatus THX_miopen_rnn_backward(
    THXTensor *grad_input, THXTensor *grad_hx, THXTensor *grad_cx, THXTensor *const *grad_weights,
    const THXTensor *input, const THXTensor *const *weights, int weight_count, int64_t weight_stride0,
    const THXTensor *weight_buf, const THXTensor *hx, const THXTensor *cx, const THXTensor *output,
    const THXTensor *grad_output, const THXTensor *grad_hy, const THXTensor *grad_cy, int64_t mode, int64_t hidden_size,
    int64_t num_layers, bool batch_first, double dropout, bool train, bool bidirectional, const int64_t *batch_sizes,
    int batch_size_count, const THXTensor *dropout_state, const THXTensor *reserve, const bool output_mask[4]);

#endif
