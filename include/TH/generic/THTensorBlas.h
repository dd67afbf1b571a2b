/* Products. Each add... function sets `result` to beta * t + alpha * the product. t must have the shape of the result
 * (expand it to broadcast), and its values are ignored if beta is 0. `result` may be any of the inputs. */

/** The sum of the products of corresponding elements. The shapes may differ, and empty tensors give 0. */
TH_API accreal THTensor_(dot)(THTensor *t, THTensor *src);
/** A matrix times a vector. */
TH_API void THTensor_(addmv)(THTensor *result, real beta, THTensor *t, real alpha, THTensor *mat, THTensor *vec);
/** The outer product of two vectors. */
TH_API void THTensor_(addr)(THTensor *result, real beta, THTensor *t, real alpha, THTensor *vec1, THTensor *vec2);
/** A matrix times a matrix. */
TH_API void THTensor_(addmm)(THTensor *result, real beta, THTensor *t, real alpha, THTensor *mat1, THTensor *mat2);
/** [b x m x k] times [b x k x n], matrix by matrix. baddbmm gives [b x m x n], and addbmm their sum, [m x n]. */
TH_API void THTensor_(baddbmm)(THTensor *result, real beta, THTensor *t, real alpha, THTensor *batch1,
                               THTensor *batch2);
TH_API void THTensor_(addbmm)(THTensor *result, real beta, THTensor *t, real alpha, THTensor *batch1, THTensor *batch2);

/** A sparse matrix of `height` rows times a dense one. Entry i has values[i] at (rows[i], columns[i]), counted from 0;
 * `rows` must not descend, and entries in one place add up. The result repeats bit for bit. */
TH_API void THTensor_(sparseMm)(THTensor *result, int64_t height, THLongTensor *rows, THLongTensor *columns,
                                THTensor *values, THTensor *dense);

#ifdef TH_REAL_IS_FLOATING
/** activation(input * weight' + bias + residual), for matrices input [n x in], weight [out x in] and residual [n x
 * out]. `sums` receives the activation's argument. It, `bias` and `residual` may be NULL. */
TH_API void THTensor_(linear)(THTensor *result, THTensor *sums, THTensor *input, THTensor *weight, THTensor *bias,
                              THTensor *residual, THActivation activation);
/** gradOutput * weight, times the activation's slope at `sums`: the gradient through a linear layer and the activation
 * in front of it. */
TH_API void THTensor_(linearBackward)(THTensor *gradSums, THTensor *gradOutput, THTensor *weight, THTensor *sums,
                                      THActivation activation);
#endif
#ifdef TH_REAL_IS_NARROW
/** A matrix times a matrix, without rounding the sums: the gradient of Float weights in mixed precision. That of the
 * bias is the sum of each row of mat1, or of each column of mat2. Those two results may be NULL. */
TH_API void THTensor_(mmWide)(THFloatTensor *result, THFloatTensor *rowSums, THFloatTensor *columnSums, THTensor *mat1,
                              THTensor *mat2);
#endif
