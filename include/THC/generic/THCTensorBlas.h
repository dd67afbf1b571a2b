/* Products. Each add... function sets `result` to beta * t + alpha * the product. t must have the shape of the result
 * (expand it to broadcast), and its values are ignored if beta is 0. `result` may be any of the inputs.
 * Half and BFloat16 accumulate in float. */

/** The sum of the products of corresponding elements. The shapes may differ, and empty tensors give 0. */
THC_API accreal THCTensor_(dot)(THCState *state, THCTensor *t, THCTensor *src);
/** A matrix times a vector. */
THC_API void THCTensor_(addmv)(THCState *state, THCTensor *result, real beta, THCTensor *t, real alpha, THCTensor *mat,
                               THCTensor *vec);
/** The outer product of two vectors. */
THC_API void THCTensor_(addr)(THCState *state, THCTensor *result, real beta, THCTensor *t, real alpha, THCTensor *vec1,
                              THCTensor *vec2);
/** A matrix times a matrix. */
THC_API void THCTensor_(addmm)(THCState *state, THCTensor *result, real beta, THCTensor *t, real alpha, THCTensor *mat1,
                               THCTensor *mat2);
/** [b x m x k] times [b x k x n], matrix by matrix. baddbmm gives [b x m x n], and addbmm their sum, [m x n]. */
THC_API void THCTensor_(baddbmm)(THCState *state, THCTensor *result, real beta, THCTensor *t, real alpha,
                                 THCTensor *batch1, THCTensor *batch2);
THC_API void THCTensor_(addbmm)(THCState *state, THCTensor *result, real beta, THCTensor *t, real alpha,
                                THCTensor *batch1, THCTensor *batch2);

/** A sparse matrix of `height` rows times a dense one. Entry i has values[i] at (rows[i], columns[i]), counted from 0;
 * `rows` must not descend, and entries in one place add up. The result repeats bit for bit. */
THC_API void THCTensor_(sparseMm)(THCState *state, THCTensor *result, int64_t height, THCudaLongTensor *rows,
                                  THCudaLongTensor *columns, THCTensor *values, THCTensor *dense);

#ifdef THC_REAL_IS_FLOATING
/** activation(input * weight' + bias + residual), for matrices input [n x in], weight [out x in] and residual [n x
 * out]. `sums` receives the activation's argument. It, `bias` and `residual` may be NULL. */
THC_API void THCTensor_(linear)(THCState *state, THCTensor *result, THCTensor *sums, THCTensor *input,
                                THCTensor *weight, THCTensor *bias, THCTensor *residual, THActivation activation);
/** gradOutput * weight, times the activation's slope at `sums`: the gradient through a linear layer and the activation
 * in front of it. */
THC_API void THCTensor_(linearBackward)(THCState *state, THCTensor *gradSums, THCTensor *gradOutput, THCTensor *weight,
                                        THCTensor *sums, THActivation activation);
#endif
#ifdef THC_REAL_IS_NARROW
/** A matrix times a matrix, without rounding the sums: the gradient of Float weights in mixed precision. That of the
 * bias is the sum of each row of mat1, or of each column of mat2. Those two results may be NULL. */
THC_API void THCTensor_(mmWide)(THCState *state, THCudaTensor *result, THCudaTensor *rowSums, THCudaTensor *columnSums,
                                THCTensor *mat1, THCTensor *mat2);
#endif
