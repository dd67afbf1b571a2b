/* A storage is a reference-counted array of one type. */

typedef struct THCStorage {
    real *data;
    ptrdiff_t size; /**< in elements */
    int refcount;
    char flag; /**< a set of TH_STORAGE_ flags */
    THCDeviceAllocator *allocator;
    void *allocatorContext;
    struct THCStorage *view; /**< released with this storage, if that has TH_STORAGE_VIEW */
    int device;
} THCStorage;

THC_API real *THCStorage_(data)(THCState *state, const THCStorage *storage);
THC_API ptrdiff_t THCStorage_(size)(THCState *state, const THCStorage *storage);
THC_API int THCStorage_(elementSize)(THCState *state);
THC_API int THCStorage_(getDevice)(THCState *state, const THCStorage *storage);

/** Both check the index, and wait for the current stream. */
THC_API void THCStorage_(set)(THCState *state, THCStorage *storage, ptrdiff_t index, real value);
THC_API real THCStorage_(get)(THCState *state, const THCStorage *storage, ptrdiff_t index);

/** New storages have one reference, can be resized, and free their data. Their memory is not zeroed. */
THC_API THCStorage *THCStorage_(new)(THCState *state);
THC_API THCStorage *THCStorage_(newWithSize)(THCState *state, ptrdiff_t size);
THC_API THCStorage *THCStorage_(newWithAllocator)(THCState *state, ptrdiff_t size, THCDeviceAllocator *allocator,
                                                  void *allocatorContext);
/** A storage that holds the given values. */
THC_API THCStorage *THCStorage_(newWithSize1)(THCState *state, real value0);
THC_API THCStorage *THCStorage_(newWithSize2)(THCState *state, real value0, real value1);
THC_API THCStorage *THCStorage_(newWithSize3)(THCState *state, real value0, real value1, real value2);
THC_API THCStorage *THCStorage_(newWithSize4)(THCState *state, real value0, real value1, real value2, real value3);
/** Takes `data` over. To lend it instead, clear TH_STORAGE_FREEMEM. */
THC_API THCStorage *THCStorage_(newWithData)(THCState *state, real *data, ptrdiff_t size);
THC_API THCStorage *THCStorage_(newWithDataAndAllocator)(THCState *state, real *data, ptrdiff_t size,
                                                         THCDeviceAllocator *allocator, void *allocatorContext);
/** Reads a file into device memory; a size of 0 takes the whole file. A `shared` mapping is refused. */
THC_API THCStorage *THCStorage_(newWithMapping)(THCState *state, const char *filename, ptrdiff_t size, int shared);

THC_API void THCStorage_(setFlag)(THCState *state, THCStorage *storage, const char flag);
THC_API void THCStorage_(clearFlag)(THCState *state, THCStorage *storage, const char flag);
/** Both are atomic, and do nothing to NULL or without TH_STORAGE_REFCOUNTED. */
THC_API void THCStorage_(retain)(THCState *state, THCStorage *storage);
THC_API void THCStorage_(free)(THCState *state, THCStorage *storage);
/** Keeps the elements that fit. `data` may move. */
THC_API void THCStorage_(resize)(THCState *state, THCStorage *storage, ptrdiff_t size);
THC_API void THCStorage_(fill)(THCState *state, THCStorage *storage, real value);
