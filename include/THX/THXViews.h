/* Views. Each function makes a new handle, for the caller to free, on the memory of `self`. */
#ifndef THX_VIEWS_INC
#define THX_VIEWS_INC

#include "THXTensor.h"

THX_API THStatus THX_alias(THXTensor **view, const THXTensor *self);
/** `start` may count from the end. */
THX_API THStatus THX_narrow(THXTensor **view, const THXTensor *self, int64_t dim, int64_t start, int64_t length);
/** `start` is an integer tensor of rank 0. */
THX_API THStatus THX_narrow_tensor(THXTensor **view, const THXTensor *self, int64_t dim, const THXTensor *start,
                                   int64_t length);
/** Not a view: a contiguous copy of what THX_narrow shows. */
THX_API THStatus THX_narrow_copy(THXTensor *result, const THXTensor *self, int64_t dim, int64_t start, int64_t length);
/** Python's start:end:step, with a positive step. */
THX_API THStatus THX_slice(THXTensor **view, const THXTensor *self, int64_t dim, int64_t start, int64_t end,
                           int64_t step);
THX_API THStatus THX_select(THXTensor **view, const THXTensor *self, int64_t dim, int64_t index);
THX_API THStatus THX_transpose(THXTensor **view, const THXTensor *self, int64_t dim0, int64_t dim1);
THX_API THStatus THX_permute(THXTensor **view, const THXTensor *self, const int64_t *dims, int count);
/** A size of -1 keeps the dimension as it is. */
THX_API THStatus THX_expand(THXTensor **view, const THXTensor *self, const int64_t *sizes, int rank);
/** Drops `dim` if its size is 1. */
THX_API THStatus THX_squeeze(THXTensor **view, const THXTensor *self, int64_t dim);
THX_API THStatus THX_unsqueeze(THXTensor **view, const THXTensor *self, int64_t dim);
/** One size may be -1. Strides that do not allow the shape are refused. */
THX_API THStatus THX_view(THXTensor **view, const THXTensor *self, const int64_t *sizes, int rank);

/* These view a copy where the strides of `self` do not serve. */

THX_API THStatus THX_reshape(THXTensor **view, const THXTensor *self, const int64_t *sizes, int rank);
THX_API THStatus THX_flatten(THXTensor **view, const THXTensor *self, int64_t start_dim, int64_t end_dim);
THX_API THStatus THX_contiguous(THXTensor **view, const THXTensor *self);

#endif
