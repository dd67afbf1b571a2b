/* Reductions and scans. An empty list of dimensions means all of them, and a `_named` function takes them by name.
 * `dtype` is the type to compute in; THX_AUTO means the result's, or if that is fresh what PyTorch would choose. */
#ifndef THX_REDUCTIONS_INC
#define THX_REDUCTIONS_INC

#include "THXTensor.h"

/** Bool and the integers give Long. */
THX_API THStatus THX_sum(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool keepdim,
                         THXType dtype);
THX_API THStatus THX_sum_named(THXTensor *result, const THXTensor *self, const char *const *dims, int count,
                               bool keepdim, THXType dtype);
THX_API THStatus THX_prod(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool keepdim,
                          THXType dtype);

/** The mean of no elements is NaN. nanmean leaves NaNs out. */
THX_API THStatus THX_mean(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool keepdim,
                          THXType dtype);
THX_API THStatus THX_mean_named(THXTensor *result, const THXTensor *self, const char *const *dims, int count,
                                bool keepdim, THXType dtype);
THX_API THStatus THX_nanmean(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool keepdim,
                             THXType dtype);

/** These divide by n - 1 if `unbiased`, and else by n. */
THX_API THStatus THX_var(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool unbiased,
                         bool keepdim);
THX_API THStatus THX_std(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool unbiased,
                         bool keepdim);
THX_API THStatus THX_vector_norm(THXTensor *result, const THXTensor *self, double p, const int64_t *dims, int count,
                                 bool keepdim);

/** Bool and the integers give Float. */
THX_API THStatus THX_logsumexp(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool keepdim);
THX_API THStatus THX_logsumexp_named(THXTensor *result, const THXTensor *self, const char *const *dims, int count,
                                     bool keepdim);

/** Whether any, or all, of the elements are not zero. The result is Bool, but Byte for Byte. */
THX_API THStatus THX_any(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool keepdim);
THX_API THStatus THX_all(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool keepdim);

/* Extremes. A reduced dimension must not have size 0. NaN propagates, and among equal elements the first index wins. */

THX_API THStatus THX_amax(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool keepdim);
THX_API THStatus THX_amin(THXTensor *result, const THXTensor *self, const int64_t *dims, int count, bool keepdim);
THX_API THStatus THX_aminmax(THXTensor *min, THXTensor *max, const THXTensor *self, const int64_t *dims, int count,
                             bool keepdim);
THX_API THStatus THX_max(THXTensor *values, THXTensor *indices, const THXTensor *self, int64_t dim, bool keepdim);
THX_API THStatus THX_min(THXTensor *values, THXTensor *indices, const THXTensor *self, int64_t dim, bool keepdim);
THX_API THStatus THX_max_named(THXTensor *values, THXTensor *indices, const THXTensor *self, const char *dim,
                               bool keepdim);
THX_API THStatus THX_min_named(THXTensor *values, THXTensor *indices, const THXTensor *self, const char *dim,
                               bool keepdim);
THX_API THStatus THX_argmax(THXTensor *indices, const THXTensor *self, int64_t dim, bool keepdim);
THX_API THStatus THX_argmin(THXTensor *indices, const THXTensor *self, int64_t dim, bool keepdim);

/** The gradient of max, min, median or mode: zeros of the input's `sizes`, with `grad` at `indices`. */
THX_API THStatus THX_value_selecting_reduction_backward(THXTensor *result, const THXTensor *grad, int64_t dim,
                                                        const THXTensor *indices, const int64_t *sizes, int rank,
                                                        bool keepdim);

/* Running values along a dimension. */

THX_API THStatus THX_cumsum(THXTensor *result, const THXTensor *self, int64_t dim, THXType dtype);
THX_API THStatus THX_cumprod(THXTensor *result, const THXTensor *self, int64_t dim, THXType dtype);
THX_API THStatus THX_logcumsumexp(THXTensor *result, const THXTensor *self, int64_t dim);
THX_API THStatus THX_logcumsumexp_named(THXTensor *result, const THXTensor *self, const char *dim);

#endif
