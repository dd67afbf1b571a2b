/* Elements picked by index or by mask. An index out of range is an error, which on a GPU is raised by the thread's next
 * wait for the device, or at the call if THC_SYNC=1. The index* functions then write nothing; the others may write
 * their valid elements. Where indices repeat, any one wins, though in an indexCopy of up to 32 slices it is the last.
 * Sums repeat bit for bit under THSetDeterministic. */

/** Slice i of `result` along `dim` becomes slice index[i] of `src`. `index` is a vector; `result` is resized. */
THC_API void THCTensor_(indexSelect)(THCState *state, THCTensor *result, THCTensor *src, int dim,
                                     THCudaLongTensor *index);
/** Slice index[i] of `self` along `dim` is set to slice i of `src`, has it added, or is filled. */
THC_API void THCTensor_(indexCopy)(THCState *state, THCTensor *self, int dim, THCudaLongTensor *index, THCTensor *src);
THC_API void THCTensor_(indexAdd)(THCState *state, THCTensor *self, int dim, THCudaLongTensor *index, THCTensor *src);
THC_API void THCTensor_(indexFill)(THCState *state, THCTensor *self, int dim, THCudaLongTensor *index, real value);
/** The same with the index on the host. */
THC_API void THCTensor_(indexSelect_long)(THCState *state, THCTensor *result, THCTensor *src, int dim,
                                          THLongTensor *index);
THC_API void THCTensor_(indexCopy_long)(THCState *state, THCTensor *self, int dim, THLongTensor *index, THCTensor *src);
THC_API void THCTensor_(indexAdd_long)(THCState *state, THCTensor *self, int dim, THLongTensor *index, THCTensor *src);
THC_API void THCTensor_(indexFill_long)(THCState *state, THCTensor *self, int dim, THLongTensor *index, real value);

/** For dim 0, result[i][j] = src[index[i][j]][j]. `index` has the shape of `src` outside `dim`, and `result` must
 * already have the shape of `index`. */
THC_API void THCTensor_(gather)(THCState *state, THCTensor *result, THCTensor *src, int dim, THCudaLongTensor *index);
/** For dim 0, self[index[i][j]][j] is set to src[i][j], has it added, or is set to `value`. `index` may be smaller
 * than `src`, and than `self` outside `dim`. */
THC_API void THCTensor_(scatter)(THCState *state, THCTensor *self, int dim, THCudaLongTensor *index, THCTensor *src);
THC_API void THCTensor_(scatterAdd)(THCState *state, THCTensor *self, int dim, THCudaLongTensor *index, THCTensor *src);
THC_API void THCTensor_(scatterFill)(THCState *state, THCTensor *self, int dim, THCudaLongTensor *index, real value);

/** These two count elements in row-major order, and from the end if an index is negative. `result` is resized to
 * `index`; put needs as many elements in `src` as in `index`. */
THC_API void THCTensor_(take)(THCState *state, THCTensor *result, THCTensor *src, THCudaLongTensor *index);
THC_API void THCTensor_(put)(THCState *state, THCTensor *self, THCudaLongTensor *index, THCTensor *src, int accumulate);

/** Fills `result`, which must have the right number of elements, with baseOffset plus the offset within `indexed` of
 * each element that `indexers` select. A NULL indexer takes its whole dimension; neighbouring ones advance together. */
THC_API void THCTensor_(calculateAdvancedIndexingOffsets)(THCState *state, THCudaLongTensor *result, THCTensor *indexed,
                                                          ptrdiff_t baseOffset, THCudaLongTensor **indexers);

/** A mask needs as many elements as the tensor, in any shape, and selects where it is not 0. */
THC_API void THCTensor_(maskedFill)(THCState *state, THCTensor *self, THCudaByteTensor *mask, real value);
/** The selected elements of `self` take the first elements of `src`, in row-major order. */
THC_API void THCTensor_(maskedCopy)(THCState *state, THCTensor *self, THCudaByteTensor *mask, THCTensor *src);
/** `result` becomes a vector of the selected elements, or empty. */
THC_API void THCTensor_(maskedSelect)(THCState *state, THCTensor *result, THCTensor *src, THCudaByteTensor *mask);
/** The same with the mask on the host. */
THC_API void THCTensor_(maskedFillByte)(THCState *state, THCTensor *self, THByteTensor *mask, real value);
THC_API void THCTensor_(maskedCopyByte)(THCState *state, THCTensor *self, THByteTensor *mask, THCTensor *src);
THC_API void THCTensor_(maskedSelectByte)(THCState *state, THCTensor *result, THCTensor *src, THByteTensor *mask);
/** `result` gets a row of coordinates for each element that is not zero, in row-major order, or becomes empty. */
THC_API void THCTensor_(nonzero)(THCState *state, THCudaLongTensor *result, THCTensor *src);
