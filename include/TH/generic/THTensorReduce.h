/* Reductions and scans. With keepdim = 0 a reduced dimension is dropped, but at least one remains. Floating sums
 * accumulate pairwise or in double, and integer ones wrap in 64 bits. Reductions repeat bit for bit, and NaN
 * propagates. */

TH_API void THTensor_(sum)(THTensor *result, THTensor *t, int dim, int keepdim);
TH_API void THTensor_(prod)(THTensor *result, THTensor *t, int dim, int keepdim);
/** Among equal values, the first index wins. */
TH_API void THTensor_(min)(THTensor *values, THLongTensor *indices, THTensor *t, int dim, int keepdim);
TH_API void THTensor_(max)(THTensor *values, THLongTensor *indices, THTensor *t, int dim, int keepdim);

/** These reduce the `count` dimensions listed in `dims`, or all of them if `count` is 0. */
TH_API void THTensor_(sumDims)(THTensor *result, THTensor *t, const int *dims, int count, int keepdim);
TH_API void THTensor_(amin)(THTensor *result, THTensor *t, const int *dims, int count, int keepdim);
TH_API void THTensor_(amax)(THTensor *result, THTensor *t, const int *dims, int count, int keepdim);
TH_API void THTensor_(aminmax)(THTensor *min, THTensor *max, THTensor *t, const int *dims, int count, int keepdim);

/** An empty tensor has a sum and a norm of 0 and a product of 1; its other statistics are errors. */
TH_API accreal THTensor_(sumall)(THTensor *t);
TH_API accreal THTensor_(prodall)(THTensor *t);
TH_API real THTensor_(minall)(THTensor *t);
TH_API real THTensor_(maxall)(THTensor *t);
/** The sum of a matrix's diagonal. */
TH_API accreal THTensor_(trace)(THTensor *t);
/** Whether the shapes and all the values are equal. NaN equals nothing. */
TH_API int THTensor_(equal)(THTensor *a, THTensor *b);
/** Unless `keepdim`, gives a result of rank input_rank - 1 the dimension `dim` back, with size 1. */
TH_API void THTensor_(preserveReduceDimSemantics)(THTensor *result, int input_rank, int dim, int keepdim);

#ifdef TH_REAL_IS_FLOATING
TH_API void THTensor_(mean)(THTensor *result, THTensor *t, int dim, int keepdim);
TH_API accreal THTensor_(meanall)(THTensor *t);
/** These divide by n if `biased`, and else by n - 1. */
TH_API void THTensor_(var)(THTensor *result, THTensor *t, int dim, int biased, int keepdim);
TH_API void THTensor_(std)(THTensor *result, THTensor *t, int dim, int biased, int keepdim);
TH_API accreal THTensor_(varall)(THTensor *t, int biased);
TH_API accreal THTensor_(stdall)(THTensor *t, int biased);

/** p = 0 counts the elements that are not zero, and an infinite p gives the greatest or least magnitude. */
TH_API void THTensor_(norm)(THTensor *result, THTensor *t, real p, int dim, int keepdim);
TH_API accreal THTensor_(normall)(THTensor *t, real p);
/** The p-norm of a - b, which need equal element counts. */
TH_API accreal THTensor_(dist)(THTensor *a, THTensor *b, real p);
/** Scales down each sub-tensor select(t, dim, i) whose p-norm is above `max_norm`. */
TH_API void THTensor_(renorm)(THTensor *result, THTensor *t, real p, int dim, real max_norm);

/** These take dimensions as sumDims does. nanmean leaves NaN out, and logsumexp does not overflow. */
TH_API void THTensor_(meanDims)(THTensor *result, THTensor *t, const int *dims, int count, int keepdim);
TH_API void THTensor_(varDims)(THTensor *result, THTensor *t, const int *dims, int count, int biased, int keepdim);
TH_API void THTensor_(stdDims)(THTensor *result, THTensor *t, const int *dims, int count, int biased, int keepdim);
TH_API void THTensor_(nanmean)(THTensor *result, THTensor *t, const int *dims, int count, int keepdim);
TH_API void THTensor_(logsumexp)(THTensor *result, THTensor *t, const int *dims, int count, int keepdim);
#else
/** As sumDims, without wrapping to the input's type. */
TH_API void THTensor_(sumDimsLong)(THLongTensor *result, THTensor *t, const int *dims, int count, int keepdim);
#endif

#ifdef TH_REAL_IS_BYTE
/** Whether all, or any, of the elements are not zero. An empty tensor gives 1 and 0. */
TH_API int THTensor_(logicalall)(THTensor *t);
TH_API int THTensor_(logicalany)(THTensor *t);
#endif

/** Running sums and products along a dimension. `result` may be `t`. */
TH_API void THTensor_(cumsum)(THTensor *result, THTensor *t, int dim);
TH_API void THTensor_(cumprod)(THTensor *result, THTensor *t, int dim);
#ifdef TH_REAL_IS_FLOATING
/** The logarithm of the running sum of exponentials, without overflow. */
TH_API void THTensor_(logcumsumexp)(THTensor *result, THTensor *t, int dim);
#endif
