/* A tensor is a strided view of a storage. One with no dimensions is empty; there are no sizes of 0. A list of sizes
 * ends at the first that is 0 or less, and a stride that is negative or missing is computed. */

typedef struct THCTensor {
    int64_t *size;
    int64_t *stride; /**< in elements */
    int nDimension;
    THCStorage *storage;
    ptrdiff_t storageOffset;
    int refcount;
    char flag;
} THCTensor;

/** Does not retain the storage. */
THC_API THCStorage *THCTensor_(storage)(THCState *state, const THCTensor *self);
THC_API ptrdiff_t THCTensor_(storageOffset)(THCState *state, const THCTensor *self);
THC_API int THCTensor_(nDimension)(THCState *state, const THCTensor *self);
THC_API int64_t THCTensor_(size)(THCState *state, const THCTensor *self, int dim);
THC_API int64_t THCTensor_(stride)(THCState *state, const THCTensor *self, int dim);
THC_API ptrdiff_t THCTensor_(nElement)(THCState *state, const THCTensor *self);
THC_API THLongStorage *THCTensor_(newSizeOf)(THCState *state, THCTensor *self);
THC_API THLongStorage *THCTensor_(newStrideOf)(THCState *state, THCTensor *self);
/** The address of the first element. */
THC_API real *THCTensor_(data)(THCState *state, const THCTensor *self);

/** Whether the elements are adjacent and in row-major order. Dimensions of size 1 do not count. */
THC_API int THCTensor_(isContiguous)(THCState *state, const THCTensor *self);
THC_API int THCTensor_(isSameSizeAs)(THCState *state, const THCTensor *self, const THCTensor *src);
/** Whether both have the same storage, offset, sizes and strides. */
THC_API int THCTensor_(isSetTo)(THCState *state, const THCTensor *self, const THCTensor *src);
THC_API int THCTensor_(isSize)(THCState *state, const THCTensor *self, const THLongStorage *dims);

/** "torch.CudaTensor of size 2x3", and "[2 x 3]". */
THC_API THCDescBuff THCTensor_(desc)(THCState *state, const THCTensor *tensor);
THC_API THCDescBuff THCTensor_(sizeDesc)(THCState *state, const THCTensor *tensor);

/** Each new tensor has one reference, which the caller frees. New memory is not zeroed. */
THC_API THCTensor *THCTensor_(new)(THCState *state);
THC_API THCTensor *THCTensor_(newWithSize)(THCState *state, THLongStorage *size, THLongStorage *stride);
THC_API THCTensor *THCTensor_(newWithSize1d)(THCState *state, int64_t size0);
THC_API THCTensor *THCTensor_(newWithSize2d)(THCState *state, int64_t size0, int64_t size1);
THC_API THCTensor *THCTensor_(newWithSize3d)(THCState *state, int64_t size0, int64_t size1, int64_t size2);
THC_API THCTensor *THCTensor_(newWithSize4d)(THCState *state, int64_t size0, int64_t size1, int64_t size2,
                                             int64_t size3);
/** A contiguous copy. */
THC_API THCTensor *THCTensor_(newClone)(THCState *state, THCTensor *self);
/** `tensor` itself, retained, if it is contiguous; else a clone. */
THC_API THCTensor *THCTensor_(newContiguous)(THCState *state, THCTensor *tensor);

THC_API void THCTensor_(setFlag)(THCState *state, THCTensor *self, const char flag);
THC_API void THCTensor_(clearFlag)(THCState *state, THCTensor *self, const char flag);
/** Both are atomic, and do nothing to NULL or without TH_TENSOR_REFCOUNTED. */
THC_API void THCTensor_(retain)(THCState *state, THCTensor *self);
THC_API void THCTensor_(free)(THCState *state, THCTensor *self);
/** Copies `self` into `dst` unless they are one tensor, then frees `self`. */
THC_API void THCTensor_(freeCopyTo)(THCState *state, THCTensor *self, THCTensor *dst);

/** Resizing to the present shape keeps the strides. Any other resize makes them contiguous, keeps the offset and the
 * storage's contents, and grows the storage if it must. */
THC_API void THCTensor_(resize)(THCState *state, THCTensor *tensor, THLongStorage *size, THLongStorage *stride);
THC_API void THCTensor_(resizeAs)(THCState *state, THCTensor *tensor, THCTensor *src);
THC_API void THCTensor_(resizeNd)(THCState *state, THCTensor *tensor, int nDimension, int64_t *size, int64_t *stride);
THC_API void THCTensor_(resize1d)(THCState *state, THCTensor *tensor, int64_t size0);
THC_API void THCTensor_(resize2d)(THCState *state, THCTensor *tensor, int64_t size0, int64_t size1);
THC_API void THCTensor_(resize3d)(THCState *state, THCTensor *tensor, int64_t size0, int64_t size1, int64_t size2);
THC_API void THCTensor_(resize4d)(THCState *state, THCTensor *tensor, int64_t size0, int64_t size1, int64_t size2,
                                  int64_t size3);
THC_API void THCTensor_(resize5d)(THCState *state, THCTensor *tensor, int64_t size0, int64_t size1, int64_t size2,
                                  int64_t size3, int64_t size4);

/** Makes `self` a view of `storage`, which grows if it must. A NULL storage means a new one. */
THC_API void THCTensor_(setStorage)(THCState *state, THCTensor *self, THCStorage *storage, ptrdiff_t storageOffset,
                                    THLongStorage *size, THLongStorage *stride);
THC_API void THCTensor_(setStorageNd)(THCState *state, THCTensor *self, THCStorage *storage, ptrdiff_t storageOffset,
                                      int nDimension, int64_t *size, int64_t *stride);
THC_API void THCTensor_(setStorage1d)(THCState *state, THCTensor *self, THCStorage *storage, ptrdiff_t storageOffset,
                                      int64_t size0, int64_t stride0);
THC_API void THCTensor_(setStorage2d)(THCState *state, THCTensor *self, THCStorage *storage, ptrdiff_t storageOffset,
                                      int64_t size0, int64_t stride0, int64_t size1, int64_t stride1);
THC_API void THCTensor_(setStorage3d)(THCState *state, THCTensor *self, THCStorage *storage, ptrdiff_t storageOffset,
                                      int64_t size0, int64_t stride0, int64_t size1, int64_t stride1, int64_t size2,
                                      int64_t stride2);
THC_API void THCTensor_(setStorage4d)(THCState *state, THCTensor *self, THCStorage *storage, ptrdiff_t storageOffset,
                                      int64_t size0, int64_t stride0, int64_t size1, int64_t stride1, int64_t size2,
                                      int64_t stride2, int64_t size3, int64_t stride3);
THC_API THCTensor *THCTensor_(newWithStorage)(THCState *state, THCStorage *storage, ptrdiff_t storageOffset,
                                              THLongStorage *size, THLongStorage *stride);
THC_API THCTensor *THCTensor_(newWithStorage1d)(THCState *state, THCStorage *storage, ptrdiff_t storageOffset,
                                                int64_t size0, int64_t stride0);
THC_API THCTensor *THCTensor_(newWithStorage2d)(THCState *state, THCStorage *storage, ptrdiff_t storageOffset,
                                                int64_t size0, int64_t stride0, int64_t size1, int64_t stride1);
THC_API THCTensor *THCTensor_(newWithStorage3d)(THCState *state, THCStorage *storage, ptrdiff_t storageOffset,
                                                int64_t size0, int64_t stride0, int64_t size1, int64_t stride1,
                                                int64_t size2, int64_t stride2);
THC_API THCTensor *THCTensor_(newWithStorage4d)(THCState *state, THCStorage *storage, ptrdiff_t storageOffset,
                                                int64_t size0, int64_t stride0, int64_t size1, int64_t stride1,
                                                int64_t size2, int64_t stride2, int64_t size3, int64_t stride3);

/* Views share their source's storage. Where there is a `self`, it becomes the view, and a NULL `src` means `self`. */

/** The same view as the source. */
THC_API void THCTensor_(set)(THCState *state, THCTensor *self, THCTensor *src);
THC_API THCTensor *THCTensor_(newWithTensor)(THCState *state, THCTensor *tensor);
/** `size` positions of a dimension, from `firstIndex` on. */
THC_API void THCTensor_(narrow)(THCState *state, THCTensor *self, THCTensor *src, int dimension, int64_t firstIndex,
                                int64_t size);
THC_API THCTensor *THCTensor_(newNarrow)(THCState *state, THCTensor *tensor, int dimension, int64_t firstIndex,
                                         int64_t size);
/** One slice, without that dimension. A vector is refused. */
THC_API void THCTensor_(select)(THCState *state, THCTensor *self, THCTensor *src, int dimension, int64_t sliceIndex);
THC_API THCTensor *THCTensor_(newSelect)(THCState *state, THCTensor *tensor, int dimension, int64_t sliceIndex);
THC_API void THCTensor_(transpose)(THCState *state, THCTensor *self, THCTensor *src, int dimension1, int dimension2);
THC_API THCTensor *THCTensor_(newTranspose)(THCState *state, THCTensor *tensor, int dimension1, int dimension2);
/** Windows of `size` positions, `step` apart along a dimension. A new last dimension runs through each window. */
THC_API void THCTensor_(unfold)(THCState *state, THCTensor *self, THCTensor *src, int dimension, int64_t size,
                                int64_t step);
THC_API THCTensor *THCTensor_(newUnfold)(THCState *state, THCTensor *tensor, int dimension, int64_t size, int64_t step);
/** Drops dimensions of size 1, all of them or the one named, but never the only dimension. */
THC_API void THCTensor_(squeeze)(THCState *state, THCTensor *self, THCTensor *src);
THC_API void THCTensor_(squeeze1d)(THCState *state, THCTensor *self, THCTensor *src, int dimension);
/** Inserts a dimension of size 1. */
THC_API void THCTensor_(unsqueeze1d)(THCState *state, THCTensor *self, THCTensor *src, int dimension);
/** The same elements in another shape, if the strides allow it. One size may be -1, to be inferred. */
THC_API THCTensor *THCTensor_(newView)(THCState *state, THCTensor *tensor, THLongStorage *size);
/** Merges the first two dimensions of a contiguous tensor. */
THC_API THCTensor *THCTensor_(newFoldBatchDim)(THCState *state, THCTensor *input);
/** Repeats dimensions of size 1, and adds leading ones, with a stride of 0. A size of -1 keeps a dimension. */
THC_API void THCTensor_(expand)(THCState *state, THCTensor *self, THCTensor *src, THLongStorage *size);
THC_API THCTensor *THCTensor_(newExpand)(THCState *state, THCTensor *tensor, THLongStorage *size);
/** Makes each of `results` its operand, expanded to the shape to which all the operands broadcast. */
THC_API void THCTensor_(expandNd)(THCState *state, THCTensor **results, THCTensor **operands, int count);

/** One element. Both the number of dimensions and the position are checked. These wait for the current stream. */
THC_API real THCTensor_(get1d)(THCState *state, const THCTensor *tensor, int64_t x0);
THC_API real THCTensor_(get2d)(THCState *state, const THCTensor *tensor, int64_t x0, int64_t x1);
THC_API real THCTensor_(get3d)(THCState *state, const THCTensor *tensor, int64_t x0, int64_t x1, int64_t x2);
THC_API real THCTensor_(get4d)(THCState *state, const THCTensor *tensor, int64_t x0, int64_t x1, int64_t x2,
                               int64_t x3);
THC_API void THCTensor_(set1d)(THCState *state, THCTensor *tensor, int64_t x0, real value);
THC_API void THCTensor_(set2d)(THCState *state, THCTensor *tensor, int64_t x0, int64_t x1, real value);
THC_API void THCTensor_(set3d)(THCState *state, THCTensor *tensor, int64_t x0, int64_t x1, int64_t x2, real value);
THC_API void THCTensor_(set4d)(THCState *state, THCTensor *tensor, int64_t x0, int64_t x1, int64_t x2, int64_t x3,
                               real value);

/** The device of the tensor's storage. */
THC_API int THCTensor_(getDevice)(THCState *state, const THCTensor *self);
/** Whether kernels on the current device can reach all of the `nTensors` tensors that follow. */
THC_API int THCTensor_(checkGPU)(THCState *state, unsigned int nTensors, ...);
/** A texture over the whole storage, which the caller destroys. It needs a GPU. */
THC_API cudaTextureObject_t THCTensor_(getTextureObject)(THCState *state, THCTensor *self);
