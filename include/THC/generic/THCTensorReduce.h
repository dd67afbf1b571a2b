/* Reductions and scans. With keepdim = 0 a reduced dimension is dropped, but at least one remains. Floating sums
 * accumulate pairwise or in double, and integer ones wrap in 64 bits. Reductions repeat bit for bit, and NaN
 * propagates. */

THC_API void THCTensor_(sum)(THCState *state, THCTensor *result, THCTensor *t, THCDim dim, int keepdim);
THC_API void THCTensor_(prod)(THCState *state, THCTensor *result, THCTensor *t, THCDim dim, int keepdim);
/** Among equal values, the first index wins. */
THC_API void THCTensor_(min)(THCState *state, THCTensor *values, THCudaLongTensor *indices, THCTensor *t, THCDim dim,
                             int keepdim);
THC_API void THCTensor_(max)(THCState *state, THCTensor *values, THCudaLongTensor *indices, THCTensor *t, THCDim dim,
                             int keepdim);

/** These reduce the `count` dimensions listed in `dims`, or all of them if `count` is 0. */
THC_API void THCTensor_(sumDims)(THCState *state, THCTensor *result, THCTensor *t, const int *dims, int count,
                                 int keepdim);
THC_API void THCTensor_(amin)(THCState *state, THCTensor *result, THCTensor *t, const int *dims, int count,
                              int keepdim);
THC_API void THCTensor_(amax)(THCState *state, THCTensor *result, THCTensor *t, const int *dims, int count,
                              int keepdim);
THC_API void THCTensor_(aminmax)(THCState *state, THCTensor *min, THCTensor *max, THCTensor *t, const int *dims,
                                 int count, int keepdim);

/** An empty tensor has a sum and a norm of 0 and a product of 1; its other statistics are errors. */
THC_API accreal THCTensor_(sumall)(THCState *state, THCTensor *t);
THC_API accreal THCTensor_(prodall)(THCState *state, THCTensor *t);
THC_API real THCTensor_(minall)(THCState *state, THCTensor *t);
THC_API real THCTensor_(maxall)(THCState *state, THCTensor *t);
/** The sum of a matrix's diagonal. */
THC_API accreal THCTensor_(trace)(THCState *state, THCTensor *t);
/** Whether the shapes and all the values are equal. NaN equals nothing. */
THC_API int THCTensor_(equal)(THCState *state, THCTensor *a, THCTensor *b);
/** Integer means round towards zero. */
THC_API void THCTensor_(mean)(THCState *state, THCTensor *result, THCTensor *t, THCDim dim, int keepdim);
THC_API accreal THCTensor_(meanall)(THCState *state, THCTensor *t);

#ifdef THC_REAL_IS_FLOATING
/** These divide by n if `biased`, and else by n - 1. */
THC_API void THCTensor_(var)(THCState *state, THCTensor *result, THCTensor *t, THCDim dim, int biased, int keepdim);
THC_API void THCTensor_(std)(THCState *state, THCTensor *result, THCTensor *t, THCDim dim, int biased, int keepdim);
THC_API accreal THCTensor_(varall)(THCState *state, THCTensor *t, int biased);
THC_API accreal THCTensor_(stdall)(THCState *state, THCTensor *t, int biased);

/** p = 0 counts the elements that are not zero, and an infinite p gives the greatest or least magnitude. */
THC_API void THCTensor_(norm)(THCState *state, THCTensor *result, THCTensor *t, real p, THCDim dim, int keepdim);
THC_API accreal THCTensor_(normall)(THCState *state, THCTensor *t, real p);
/** The p-norm of a - b, which need equal element counts. */
THC_API accreal THCTensor_(dist)(THCState *state, THCTensor *a, THCTensor *b, real p);
/** Scales down each sub-tensor select(t, dim, i) whose p-norm is above `max_norm`. */
THC_API void THCTensor_(renorm)(THCState *state, THCTensor *result, THCTensor *t, real p, THCDim dim, real max_norm);

/** These take dimensions as sumDims does. nanmean leaves NaN out, and logsumexp does not overflow. */
THC_API void THCTensor_(meanDims)(THCState *state, THCTensor *result, THCTensor *t, const int *dims, int count,
                                  int keepdim);
THC_API void THCTensor_(varDims)(THCState *state, THCTensor *result, THCTensor *t, const int *dims, int count,
                                 int biased, int keepdim);
THC_API void THCTensor_(stdDims)(THCState *state, THCTensor *result, THCTensor *t, const int *dims, int count,
                                 int biased, int keepdim);
THC_API void THCTensor_(nanmean)(THCState *state, THCTensor *result, THCTensor *t, const int *dims, int count,
                                 int keepdim);
THC_API void THCTensor_(logsumexp)(THCState *state, THCTensor *result, THCTensor *t, const int *dims, int count,
                                   int keepdim);
#else
/** As sumDims, without wrapping to the input's type. */
THC_API void THCTensor_(sumDimsLong)(THCState *state, THCudaLongTensor *result, THCTensor *t, const int *dims,
                                     int count, int keepdim);
#endif

#ifdef THC_REAL_IS_BYTE
/** Whether all, or any, of the elements are not zero. An empty tensor gives 1 and 0. */
THC_API int THCTensor_(logicalall)(THCState *state, THCTensor *t);
THC_API int THCTensor_(logicalany)(THCState *state, THCTensor *t);
#endif

/** Running sums and products along a dimension. `result` may be `t`. */
THC_API void THCTensor_(cumsum)(THCState *state, THCTensor *result, THCTensor *t, THCDim dim);
THC_API void THCTensor_(cumprod)(THCState *state, THCTensor *result, THCTensor *t, THCDim dim);
#ifdef THC_REAL_IS_FLOATING
/** The logarithm of the running sum of exponentials, without overflow. */
THC_API void THCTensor_(logcumsumexp)(THCState *state, THCTensor *result, THCTensor *t, int dim);
#endif
