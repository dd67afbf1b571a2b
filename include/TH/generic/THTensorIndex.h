/* Elements picked by index or by mask. An index out of range is an error, raised before anything is written. Where
 * indices repeat, the last one wins, and sums are formed in their order. */

/** Slice i of `result` along `dim` becomes slice index[i] of `src`. `index` is a vector; `result` is resized. */
TH_API void THTensor_(indexSelect)(THTensor *result, THTensor *src, int dim, THLongTensor *index);
/** Slice index[i] of `self` along `dim` is set to slice i of `src`, has it added, or is filled. */
TH_API void THTensor_(indexCopy)(THTensor *self, int dim, THLongTensor *index, THTensor *src);
TH_API void THTensor_(indexAdd)(THTensor *self, int dim, THLongTensor *index, THTensor *src);
TH_API void THTensor_(indexFill)(THTensor *self, int dim, THLongTensor *index, real value);

/** For dim 0, result[i][j] = src[index[i][j]][j]. `index` has the shape of `src` outside `dim`, and `result` must
 * already have the shape of `index`. */
TH_API void THTensor_(gather)(THTensor *result, THTensor *src, int dim, THLongTensor *index);
/** For dim 0, self[index[i][j]][j] is set to src[i][j], has it added, or is set to `value`. `index` may be smaller
 * than `src`, and than `self` outside `dim`. */
TH_API void THTensor_(scatter)(THTensor *self, int dim, THLongTensor *index, THTensor *src);
TH_API void THTensor_(scatterAdd)(THTensor *self, int dim, THLongTensor *index, THTensor *src);
TH_API void THTensor_(scatterFill)(THTensor *self, int dim, THLongTensor *index, real value);

/** These two count elements in row-major order, and from the end if an index is negative. `result` is resized to
 * `index`; put needs as many elements in `src` as in `index`. */
TH_API void THTensor_(take)(THTensor *result, THTensor *src, THLongTensor *index);
TH_API void THTensor_(put)(THTensor *self, THLongTensor *index, THTensor *src, int accumulate);

/** A mask needs as many elements as the tensor, in any shape, and may hold only 0 and 1. */
TH_API void THTensor_(maskedFill)(THTensor *self, THByteTensor *mask, real value);
/** The selected elements of `self` take the first elements of `src`, in row-major order. */
TH_API void THTensor_(maskedCopy)(THTensor *self, THByteTensor *mask, THTensor *src);
/** `result` becomes a vector of the selected elements, or empty. */
TH_API void THTensor_(maskedSelect)(THTensor *result, THTensor *src, THByteTensor *mask);
/** `result` gets a row of coordinates for each element that is not zero, in row-major order, or becomes empty. */
TH_API void THTensor_(nonzero)(THLongTensor *result, THTensor *src);
