/* Sorting and selection along `dim`. NaN counts as the largest value, and -0 equals 0. `values` and `indices` are
 * resized, and the indices lead to the values. */

/** A stable sort: equal elements keep their order, in either direction. */
TH_API void THTensor_(sort)(THTensor *values, THLongTensor *indices, THTensor *t, int dim, int descending);
/** The first k elements that sort would give, in that order only if `sorted`. */
TH_API void THTensor_(topk)(THTensor *values, THLongTensor *indices, THTensor *t, int64_t k, int dim, int largest,
                            int sorted);

/* These give one value of each slice, and the first index at which it occurs. `indices` may be NULL. */

/** The k-th smallest, counting from 1. */
TH_API void THTensor_(kthvalue)(THTensor *values, THLongTensor *indices, THTensor *t, int64_t k, int dim, int keepdim);
/** The middle of the sorted slice; the lower one if there are two. */
TH_API void THTensor_(median)(THTensor *values, THLongTensor *indices, THTensor *t, int dim, int keepdim);
/** As median, but NaN for a slice that holds any. */
TH_API void THTensor_(medianOrNaN)(THTensor *values, THLongTensor *indices, THTensor *t, int dim, int keepdim);
/** The median of the elements that are not NaN; NaN if there are none. */
TH_API void THTensor_(nanmedian)(THTensor *values, THLongTensor *indices, THTensor *t, int dim, int keepdim);
/** The most frequent value; the smallest of them if there are several. All NaNs count as one value. */
TH_API void THTensor_(mode)(THTensor *values, THLongTensor *indices, THTensor *t, int dim, int keepdim);

/** The median of all the elements. An empty tensor is an error. */
TH_API real THTensor_(medianall)(THTensor *t);
