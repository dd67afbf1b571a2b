/* Joining, and picking by index or by mask. Indices are Long or Int, count from 0 and are not negative. On a GPU one
 * out of range is reported by the thread's next call that waits for the device, such as THXSynchronize. */
#ifndef THX_INDEXING_INC
#define THX_INDEXING_INC

#include "THXTensor.h"

/** Joins tensors along a dimension that they have, or along a new one. Their types promote. */
THX_API THStatus THX_cat(THXTensor *result, const THXTensor *const *tensors, int count, int64_t dim);
THX_API THStatus THX_stack(THXTensor *result, const THXTensor *const *tensors, int count, int64_t dim);

THX_API THStatus THX_index_select(THXTensor *result, const THXTensor *self, int64_t dim, const THXTensor *index);
THX_API THStatus THX_gather(THXTensor *result, const THXTensor *self, int64_t dim, const THXTensor *index);
/** These two wait for the device, to learn the size of the result. `mask` is Bool, and broadcasts. */
THX_API THStatus THX_masked_select(THXTensor *result, const THXTensor *self, const THXTensor *mask);
THX_API THStatus THX_nonzero(THXTensor *result, const THXTensor *self);

/* These change `self` in place, as PyTorch's forms with a trailing underscore do. */

THX_API THStatus THX_index_add(THXTensor *self, int64_t dim, const THXTensor *index, const THXTensor *source);
THX_API THStatus THX_index_copy(THXTensor *self, int64_t dim, const THXTensor *index, const THXTensor *source);
THX_API THStatus THX_index_fill(THXTensor *self, int64_t dim, const THXTensor *index, double value);
THX_API THStatus THX_scatter(THXTensor *self, int64_t dim, const THXTensor *index, const THXTensor *source);
THX_API THStatus THX_scatter_add(THXTensor *self, int64_t dim, const THXTensor *index, const THXTensor *source);

#endif
