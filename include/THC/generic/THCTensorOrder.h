/* Sorting and selection along `dim`. NaN counts as the largest value, and -0 equals 0. `values` and `indices` are
 * resized, and the indices lead to the values. */

/** A stable sort: equal elements keep their order, in either direction. */
THC_API void THCTensor_(sort)(THCState *state, THCTensor *values, THCudaLongTensor *indices, THCTensor *t, int dim,
                              int descending);
/** Sorts `keys` stably, and moves `values`, which has the same shape, with them. */
THC_API void THCTensor_(sortKeyValueInplace)(THCState *state, THCTensor *keys, THCudaLongTensor *values, int dim,
                                             int descending);
/** The first k elements that sort would give, in that order only if `sorted`. */
THC_API void THCTensor_(topk)(THCState *state, THCTensor *values, THCudaLongTensor *indices, THCTensor *t, int64_t k,
                              int dim, int largest, int sorted);

/* These give one value of each slice, and the first index at which it occurs. `indices` may be NULL. */

/** The k-th smallest, counting from 1. */
THC_API void THCTensor_(kthvalue)(THCState *state, THCTensor *values, THCudaLongTensor *indices, THCTensor *t,
                                  int64_t k, int dim, int keepdim);
/** The middle of the sorted slice; the lower one if there are two. */
THC_API void THCTensor_(median)(THCState *state, THCTensor *values, THCudaLongTensor *indices, THCTensor *t, THCDim dim,
                                int keepdim);
/** As median, but NaN for a slice that holds any. */
THC_API void THCTensor_(medianOrNaN)(THCState *state, THCTensor *values, THCudaLongTensor *indices, THCTensor *t,
                                     int dim, int keepdim);
/** The median of the elements that are not NaN; NaN if there are none. */
THC_API void THCTensor_(nanmedian)(THCState *state, THCTensor *values, THCudaLongTensor *indices, THCTensor *t, int dim,
                                   int keepdim);
/** The most frequent value; the smallest of them if there are several. All NaNs count as one value. */
THC_API void THCTensor_(mode)(THCState *state, THCTensor *values, THCudaLongTensor *indices, THCTensor *t, int dim,
                              int keepdim);

/** The median of all the elements. An empty tensor is an error. */
THC_API real THCTensor_(medianall)(THCState *state, THCTensor *t);
