/* A tensor is a strided view of a storage. One with no dimensions is empty; there are no sizes of 0. A list of sizes
 * ends at the first that is 0 or less, and a stride that is negative or missing is computed. */

typedef struct THTensor {
    int64_t *size;
    int64_t *stride; /**< in elements */
    int nDimension;
    THStorage *storage;
    ptrdiff_t storageOffset;
    int refcount;
    char flag;
} THTensor;

/** Does not retain the storage. */
TH_API THStorage *THTensor_(storage)(const THTensor *self);
TH_API ptrdiff_t THTensor_(storageOffset)(const THTensor *self);
TH_API int THTensor_(nDimension)(const THTensor *self);
TH_API int64_t THTensor_(size)(const THTensor *self, int dim);
TH_API int64_t THTensor_(stride)(const THTensor *self, int dim);
TH_API ptrdiff_t THTensor_(nElement)(const THTensor *self);
TH_API THLongStorage *THTensor_(newSizeOf)(THTensor *self);
TH_API THLongStorage *THTensor_(newStrideOf)(THTensor *self);
/** The address of the first element. */
TH_API real *THTensor_(data)(const THTensor *self);

/** Whether the elements are adjacent and in row-major order. Dimensions of size 1 do not count. */
TH_API int THTensor_(isContiguous)(const THTensor *self);
TH_API int THTensor_(isSameSizeAs)(const THTensor *self, const THTensor *src);
/** Whether both have the same storage, offset, sizes and strides. */
TH_API int THTensor_(isSetTo)(const THTensor *self, const THTensor *src);
TH_API int THTensor_(isSize)(const THTensor *self, const THLongStorage *dims);

/** "torch.FloatTensor of size 2x3", and "[2 x 3]". */
TH_API THDescBuff THTensor_(desc)(const THTensor *tensor);
TH_API THDescBuff THTensor_(sizeDesc)(const THTensor *tensor);

/** Each new tensor has one reference, which the caller frees. New memory is not zeroed. */
TH_API THTensor *THTensor_(new)(void);
TH_API THTensor *THTensor_(newWithSize)(THLongStorage *size, THLongStorage *stride);
TH_API THTensor *THTensor_(newWithSize1d)(int64_t size0);
TH_API THTensor *THTensor_(newWithSize2d)(int64_t size0, int64_t size1);
TH_API THTensor *THTensor_(newWithSize3d)(int64_t size0, int64_t size1, int64_t size2);
TH_API THTensor *THTensor_(newWithSize4d)(int64_t size0, int64_t size1, int64_t size2, int64_t size3);
/** A contiguous copy. */
TH_API THTensor *THTensor_(newClone)(THTensor *self);
/** `tensor` itself, retained, if it is contiguous; else a clone. */
TH_API THTensor *THTensor_(newContiguous)(THTensor *tensor);

TH_API void THTensor_(setFlag)(THTensor *self, const char flag);
TH_API void THTensor_(clearFlag)(THTensor *self, const char flag);
/** Both are atomic, and do nothing to NULL or without TH_TENSOR_REFCOUNTED. */
TH_API void THTensor_(retain)(THTensor *self);
TH_API void THTensor_(free)(THTensor *self);
/** Copies `self` into `dst` unless they are one tensor, then frees `self`. */
TH_API void THTensor_(freeCopyTo)(THTensor *self, THTensor *dst);

/** Resizing to the present shape keeps the strides. Any other resize makes them contiguous, keeps the offset and the
 * storage's contents, and grows the storage if it must. */
TH_API void THTensor_(resize)(THTensor *tensor, THLongStorage *size, THLongStorage *stride);
TH_API void THTensor_(resizeAs)(THTensor *tensor, THTensor *src);
TH_API void THTensor_(resizeNd)(THTensor *tensor, int nDimension, int64_t *size, int64_t *stride);
TH_API void THTensor_(resize1d)(THTensor *tensor, int64_t size0);
TH_API void THTensor_(resize2d)(THTensor *tensor, int64_t size0, int64_t size1);
TH_API void THTensor_(resize3d)(THTensor *tensor, int64_t size0, int64_t size1, int64_t size2);
TH_API void THTensor_(resize4d)(THTensor *tensor, int64_t size0, int64_t size1, int64_t size2, int64_t size3);
TH_API void THTensor_(resize5d)(THTensor *tensor, int64_t size0, int64_t size1, int64_t size2, int64_t size3,
                                int64_t size4);

/** Makes `self` a view of `storage`, which grows if it must. A NULL storage means a new one. */
TH_API void THTensor_(setStorage)(THTensor *self, THStorage *storage, ptrdiff_t storageOffset, THLongStorage *size,
                                  THLongStorage *stride);
TH_API void THTensor_(setStorageNd)(THTensor *self, THStorage *storage, ptrdiff_t storageOffset, int nDimension,
                                    int64_t *size, int64_t *stride);
TH_API void THTensor_(setStorage1d)(THTensor *self, THStorage *storage, ptrdiff_t storageOffset, int64_t size0,
                                    int64_t stride0);
TH_API void THTensor_(setStorage2d)(THTensor *self, THStorage *storage, ptrdiff_t storageOffset, int64_t size0,
                                    int64_t stride0, int64_t size1, int64_t stride1);
TH_API void THTensor_(setStorage3d)(THTensor *self, THStorage *storage, ptrdiff_t storageOffset, int64_t size0,
                                    int64_t stride0, int64_t size1, int64_t stride1, int64_t size2, int64_t stride2);
TH_API void THTensor_(setStorage4d)(THTensor *self, THStorage *storage, ptrdiff_t storageOffset, int64_t size0,
                                    int64_t stride0, int64_t size1, int64_t stride1, int64_t size2, int64_t stride2,
                                    int64_t size3, int64_t stride3);
TH_API THTensor *THTensor_(newWithStorage)(THStorage *storage, ptrdiff_t storageOffset, THLongStorage *size,
                                           THLongStorage *stride);
TH_API THTensor *THTensor_(newWithStorage1d)(THStorage *storage, ptrdiff_t storageOffset, int64_t size0,
                                             int64_t stride0);
TH_API THTensor *THTensor_(newWithStorage2d)(THStorage *storage, ptrdiff_t storageOffset, int64_t size0,
                                             int64_t stride0, int64_t size1, int64_t stride1);
TH_API THTensor *THTensor_(newWithStorage3d)(THStorage *storage, ptrdiff_t storageOffset, int64_t size0,
                                             int64_t stride0, int64_t size1, int64_t stride1, int64_t size2,
                                             int64_t stride2);
TH_API THTensor *THTensor_(newWithStorage4d)(THStorage *storage, ptrdiff_t storageOffset, int64_t size0,
                                             int64_t stride0, int64_t size1, int64_t stride1, int64_t size2,
                                             int64_t stride2, int64_t size3, int64_t stride3);

/* Views share their source's storage. Where there is a `self`, it becomes the view, and a NULL `src` means `self`. */

/** The same view as the source. */
TH_API void THTensor_(set)(THTensor *self, THTensor *src);
TH_API THTensor *THTensor_(newWithTensor)(THTensor *tensor);
/** `size` positions of a dimension, from `firstIndex` on. */
TH_API void THTensor_(narrow)(THTensor *self, THTensor *src, int dimension, int64_t firstIndex, int64_t size);
TH_API THTensor *THTensor_(newNarrow)(THTensor *tensor, int dimension, int64_t firstIndex, int64_t size);
/** One slice, without that dimension. A vector is refused. */
TH_API void THTensor_(select)(THTensor *self, THTensor *src, int dimension, int64_t sliceIndex);
TH_API THTensor *THTensor_(newSelect)(THTensor *tensor, int dimension, int64_t sliceIndex);
TH_API void THTensor_(transpose)(THTensor *self, THTensor *src, int dimension1, int dimension2);
TH_API THTensor *THTensor_(newTranspose)(THTensor *tensor, int dimension1, int dimension2);
/** Windows of `size` positions, `step` apart along a dimension. A new last dimension runs through each window. */
TH_API void THTensor_(unfold)(THTensor *self, THTensor *src, int dimension, int64_t size, int64_t step);
TH_API THTensor *THTensor_(newUnfold)(THTensor *tensor, int dimension, int64_t size, int64_t step);
/** Drops dimensions of size 1, all of them or the one named, but never the only dimension. */
TH_API void THTensor_(squeeze)(THTensor *self, THTensor *src);
TH_API void THTensor_(squeeze1d)(THTensor *self, THTensor *src, int dimension);
/** Inserts a dimension of size 1. */
TH_API void THTensor_(unsqueeze1d)(THTensor *self, THTensor *src, int dimension);
/** The same elements in another shape, if the strides allow it. One size may be -1, to be inferred. */
TH_API THTensor *THTensor_(newView)(THTensor *tensor, THLongStorage *size);
/** Repeats dimensions of size 1, and adds leading ones, with a stride of 0. A size of -1 keeps a dimension. */
TH_API void THTensor_(expand)(THTensor *self, THTensor *src, THLongStorage *size);
TH_API THTensor *THTensor_(newExpand)(THTensor *tensor, THLongStorage *size);
/** Makes each of `results` its operand, expanded to the shape to which all the operands broadcast. */
TH_API void THTensor_(expandNd)(THTensor **results, THTensor **operands, int count);

/** One element. Both the number of dimensions and the position are checked. */
TH_API real THTensor_(get1d)(const THTensor *tensor, int64_t x0);
TH_API real THTensor_(get2d)(const THTensor *tensor, int64_t x0, int64_t x1);
TH_API real THTensor_(get3d)(const THTensor *tensor, int64_t x0, int64_t x1, int64_t x2);
TH_API real THTensor_(get4d)(const THTensor *tensor, int64_t x0, int64_t x1, int64_t x2, int64_t x3);
TH_API void THTensor_(set1d)(THTensor *tensor, int64_t x0, real value);
TH_API void THTensor_(set2d)(THTensor *tensor, int64_t x0, int64_t x1, real value);
TH_API void THTensor_(set3d)(THTensor *tensor, int64_t x0, int64_t x1, int64_t x2, real value);
TH_API void THTensor_(set4d)(THTensor *tensor, int64_t x0, int64_t x1, int64_t x2, int64_t x3, real value);
