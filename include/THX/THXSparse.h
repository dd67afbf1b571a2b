/* Sparse tensors, in coordinate (COO) form. Entry i has the place indices[:, i] in the first `sparse_dim` dimensions,
 * and the value values[i], which spans any other dimensions. Entries in one place add up. A tensor is coalesced if its
 * places are known to be distinct and in row-major order. A sparse result needs a fresh or a sparse handle.
 *
 * THX_to, THX_clone, printing and the properties take sparse tensors too. */
#ifndef THX_SPARSE_INC
#define THX_SPARSE_INC

#include "THXTensor.h"

/** Copies Long indices [sparse_dim x entries] and values [entries x ...]. An index out of range is an error. */
THX_API THStatus THX_sparse_coo_tensor(THXTensor *result, const THXTensor *indices, const THXTensor *values,
                                       const int64_t *sizes, int rank);
/** Coalesced, with an entry for each place in the first `sparse_dim` dimensions that holds anything but zeros. */
THX_API THStatus THX_to_sparse(THXTensor *result, const THXTensor *self, int64_t sparse_dim);
THX_API THStatus THX_to_dense(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_coalesce(THXTensor *result, const THXTensor *self);

THX_API bool THXTensor_isSparse(const THXTensor *self);
THX_API bool THXTensor_isCoalesced(const THXTensor *self);
/** New handles on the two parts. The indices must not be written. */
THX_API THStatus THX_indices(THXTensor **view, const THXTensor *self);
THX_API THStatus THX_values(THXTensor **view, const THXTensor *self);

/** The same as THX_mm. */
THX_API THStatus THX_sparse_mm(THXTensor *result, const THXTensor *sparse, const THXTensor *dense);
/** Coalesced, with an entry wherever two entries meet, even if the products cancel. */
THX_API THStatus THX_sparse_sparse_matmul(THXTensor *result, const THXTensor *self, const THXTensor *other);
/** The values of the sparse `t` at the places mask_indices[:, i], with zeros where it has no entry. */
THX_API THStatus THX_sparse_mask_helper(THXTensor *result, const THXTensor *t, const THXTensor *mask_indices);

#endif
