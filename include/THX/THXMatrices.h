/* Matrix products and functions. The operands of a product have one type, which is not Bool. A "batch" is a tensor of
 * rank 2 or more, whose last two dimensions are matrices. */
#ifndef THX_MATRICES_INC
#define THX_MATRICES_INC

#include "THXTensor.h"

/** Batches broadcast. A vector counts as a row on the left and a column on the right, and the result lacks that
 * dimension. One operand of a product of two matrices, or of a matrix and a vector, may be sparse, as for THX_mm. */
THX_API THStatus THX_matmul(THXTensor *result, const THXTensor *self, const THXTensor *other);
/** Two matrices. Either may be sparse; if both are, so is the result. */
THX_API THStatus THX_mm(THXTensor *result, const THXTensor *self, const THXTensor *mat2);
/** A matrix, which may be sparse, and a vector. */
THX_API THStatus THX_mv(THXTensor *result, const THXTensor *self, const THXTensor *vec);
/** beta * self + alpha * mat1 * mat2. `self` broadcasts, and its values are ignored if beta is 0. */
THX_API THStatus THX_addmm(THXTensor *result, const THXTensor *self, const THXTensor *mat1, const THXTensor *mat2,
                           double beta, double alpha);
/** input [... x in] times the transpose of weight [out x in], plus bias [out], which may be NULL. */
THX_API THStatus THX_linear(THXTensor *result, const THXTensor *input, const THXTensor *weight, const THXTensor *bias);
/** result[i] = the sum over j of coefficients[i][j] * input[j]. */
THX_API THStatus THX_compute_linear_combination(THXTensor *result, const THXTensor *input,
                                                const THXTensor *coefficients);
/** Adds the same to `self`, as PyTorch's out= form does. */
THX_API THStatus THX_compute_linear_combination_add(THXTensor *self, const THXTensor *input,
                                                    const THXTensor *coefficients);

/* Functions of each matrix of a Float or Double batch. All but the rank need square ones. */

/** A singular matrix is a TH_NUMERICAL error. */
THX_API THStatus THX_inverse(THXTensor *result, const THXTensor *self);
/** The determinant's sign, and the logarithm of its magnitude: 0 and -infinity for a singular matrix. */
THX_API THStatus THX_slogdet(THXTensor *sign, THXTensor *logabsdet, const THXTensor *self);
/** NaN where the determinant is negative. */
THX_API THStatus THX_logdet(THXTensor *result, const THXTensor *self);
/** How many singular values exceed the largest times epsilon times the longer side, as Long. If `symmetric`, only the
 * lower triangle is read. A NaN or an infinity is a TH_NUMERICAL error. */
THX_API THStatus THX_matrix_rank(THXTensor *result, const THXTensor *self, bool symmetric);
/** How many exceed `tol`. */
THX_API THStatus THX_matrix_rank_tol(THXTensor *result, const THXTensor *self, double tol, bool symmetric);
/** A negative power inverts first; any other takes every type that products take. */
THX_API THStatus THX_matrix_power(THXTensor *result, const THXTensor *self, int64_t n);
/** These two take Half too. The second is the gradient for `self`, given that for its exponential. */
THX_API THStatus THX_matrix_exp(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_matrix_exp_backward(THXTensor *result, const THXTensor *self, const THXTensor *grad);

#endif
