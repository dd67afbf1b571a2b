/* Histograms and pairwise distances, which only TH has. */

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)
/** Counts the elements in equal bins from `low` to `high`, both included, and ignores the rest. Equal bounds stand for
 * the range of the data, widened by 1 each way if that is a single value. */
TH_API void THTensor_(histc)(THTensor *result, THTensor *t, int64_t bins, real low, real high);
/** One histogram for each row of a matrix, all over the same range. */
TH_API void THTensor_(bhistc)(THTensor *result, THTensor *t, int64_t bins, real low, real high);
#endif

/** result[i][j] is `gain` times the squared distance between the slices a[i] and b[j]. */
TH_API void THTensor_(match)(THTensor *result, THTensor *a, THTensor *b, real gain);
