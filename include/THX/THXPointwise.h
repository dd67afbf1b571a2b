/* Pointwise ops. Inputs broadcast and promote as PyTorch's do, and a CPU tensor of rank 0 mixes with any device.
 * The result may be an input. A _scalar form takes what would be a Python float, and an _integer form a Python int. */
#ifndef THX_POINTWISE_INC
#define THX_POINTWISE_INC

#include "THXTensor.h"

/** How a loss combines its elements. */
enum { THX_REDUCE_NONE = 0, THX_REDUCE_MEAN = 1, THX_REDUCE_SUM = 2 };

/** self + alpha * other. For integer tensors alpha must be whole. */
THX_API THStatus THX_add_scaled(THXTensor *result, const THXTensor *self, const THXTensor *other, double alpha);
THX_API THStatus THX_add(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_add_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_add_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_sub(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_sub_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_sub_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_mul(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_mul_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_mul_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_multiply(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_multiply_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_multiply_integer(THXTensor *result, const THXTensor *self, int64_t other);
/** True division: integers become Float. */
THX_API THStatus THX_div(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_div_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_div_integer(THXTensor *result, const THXTensor *self, int64_t other);
/** With the sign of `other`, and with that of `self`. */
THX_API THStatus THX_remainder(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_remainder_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_remainder_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_fmod(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_fmod_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_fmod_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_pow(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_pow_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_pow_integer(THXTensor *result, const THXTensor *self, int64_t other);
/** NaN propagates. */
THX_API THStatus THX_maximum(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_minimum(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_atan2(THXTensor *result, const THXTensor *self, const THXTensor *other);
/** self * log(other), and 0 where self is 0 and other is not NaN. */
THX_API THStatus THX_xlogy(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_xlogy_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_xlogy_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_xlogy_scalar_self(THXTensor *result, double self, const THXTensor *other);

/* These give Bool. */

THX_API THStatus THX_eq(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_eq_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_eq_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_ne(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_ne_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_ne_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_lt(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_lt_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_lt_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_le(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_le_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_le_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_gt(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_gt_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_gt_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_ge(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_ge_scalar(THXTensor *result, const THXTensor *self, double other);
THX_API THStatus THX_ge_integer(THXTensor *result, const THXTensor *self, int64_t other);
THX_API THStatus THX_logical_and(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_logical_or(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_logical_xor(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_logical_not(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_isnan(THXTensor *result, const THXTensor *self);

/* For Bool and the integers. */

THX_API THStatus THX_bitwise_and(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_bitwise_or(THXTensor *result, const THXTensor *self, const THXTensor *other);
THX_API THStatus THX_bitwise_xor(THXTensor *result, const THXTensor *self, const THXTensor *other);

/* These keep the type. */

THX_API THStatus THX_abs(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_neg(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_sign(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_relu(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_ceil(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_floor(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_trunc(THXTensor *result, const THXTensor *self);
/** Halves go to the even neighbour. */
THX_API THStatus THX_round(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_where(THXTensor *result, const THXTensor *condition, const THXTensor *self,
                           const THXTensor *other);
THX_API THStatus THX_masked_fill(THXTensor *result, const THXTensor *self, const THXTensor *mask, double value);

/* These turn Bool and the integers into Float. */

THX_API THStatus THX_exp(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_expm1(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_log(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_log1p(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_sqrt(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_rsqrt(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_reciprocal(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_sin(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_cos(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_tan(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_asin(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_acos(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_atan(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_sinh(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_cosh(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_tanh(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_sigmoid(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_erf(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_erfinv(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_lgamma(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_clamp(THXTensor *result, const THXTensor *self, double min, double max);
/** The logarithm of the multivariate gamma function of dimension p. */
THX_API THStatus THX_mvlgamma(THXTensor *result, const THXTensor *self, int64_t p);

/* For floating types. */

THX_API THStatus THX_leaky_relu(THXTensor *result, const THXTensor *self, double negative_slope);
/** `weight` has one slope, or one for each place in dimension 1. */
THX_API THStatus THX_prelu(THXTensor *result, const THXTensor *self, const THXTensor *weight);
/** The gradient at an activation's input, from the gradient at its output and that output. */
THX_API THStatus THX_relu_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *output);
THX_API THStatus THX_tanh_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *output);
THX_API THStatus THX_sigmoid_backward(THXTensor *result, const THXTensor *grad_output, const THXTensor *output);

/** max(0, margin - target * (input1 - input2)), combined as `reduction` says. */
THX_API THStatus THX_margin_ranking_loss(THXTensor *result, const THXTensor *input1, const THXTensor *input2,
                                         const THXTensor *target, double margin, int64_t reduction);

#endif
