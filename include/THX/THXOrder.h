/* Sorting and selection. NaN counts as the largest value, and among equal elements the first index wins. `indices` is
 * Long. A `_named` function takes its dimension by name. */
#ifndef THX_ORDER_INC
#define THX_ORDER_INC

#include "THXTensor.h"

/** Always stable. */
THX_API THStatus THX_sort(THXTensor *values, THXTensor *indices, const THXTensor *self, int64_t dim, bool descending);
THX_API THStatus THX_argsort(THXTensor *indices, const THXTensor *self, int64_t dim, bool descending);
/** The first k elements that a sort would give, in that order only if `sorted`. */
THX_API THStatus THX_topk(THXTensor *values, THXTensor *indices, const THXTensor *self, int64_t k, int64_t dim,
                          bool largest, bool sorted);

/* The median of all the elements: the lower middle. With none it is NaN, or the integer that PyTorch makes of NaN. */

/** NaN if any element is. */
THX_API THStatus THX_median(THXTensor *result, const THXTensor *self);
/** Leaves NaNs out. */
THX_API THStatus THX_nanmedian(THXTensor *result, const THXTensor *self);

/* One value of each slice along `dim`, which must not have size 0. `indices` may be NULL. */

THX_API THStatus THX_median_dim(THXTensor *values, THXTensor *indices, const THXTensor *self, int64_t dim,
                                bool keepdim);
THX_API THStatus THX_median_named(THXTensor *values, THXTensor *indices, const THXTensor *self, const char *dim,
                                  bool keepdim);
THX_API THStatus THX_nanmedian_dim(THXTensor *values, THXTensor *indices, const THXTensor *self, int64_t dim,
                                   bool keepdim);
THX_API THStatus THX_nanmedian_named(THXTensor *values, THXTensor *indices, const THXTensor *self, const char *dim,
                                     bool keepdim);
/** The most frequent value; the smallest of them if there are several. */
THX_API THStatus THX_mode(THXTensor *values, THXTensor *indices, const THXTensor *self, int64_t dim, bool keepdim);
THX_API THStatus THX_mode_named(THXTensor *values, THXTensor *indices, const THXTensor *self, const char *dim,
                                bool keepdim);
/** The k-th smallest, counting from 1. */
THX_API THStatus THX_kthvalue(THXTensor *values, THXTensor *indices, const THXTensor *self, int64_t k, int64_t dim,
                              bool keepdim);

#endif
