/* A storage is a reference-counted array of one type. */

typedef struct THStorage {
    real *data;
    ptrdiff_t size; /**< in elements */
    int refcount;
    char flag; /**< a set of TH_STORAGE_ flags */
    THAllocator *allocator;
    void *allocatorContext;
    struct THStorage *view; /**< released with this storage, if that has TH_STORAGE_VIEW */
} THStorage;

TH_API real *THStorage_(data)(const THStorage *storage);
TH_API ptrdiff_t THStorage_(size)(const THStorage *storage);
TH_API size_t THStorage_(elementSize)(void);

/** Both check the index. */
TH_API void THStorage_(set)(THStorage *storage, ptrdiff_t index, real value);
TH_API real THStorage_(get)(const THStorage *storage, ptrdiff_t index);

/** New storages have one reference, can be resized, and free their data. Their memory is not zeroed. */
TH_API THStorage *THStorage_(new)(void);
TH_API THStorage *THStorage_(newWithSize)(ptrdiff_t size);
TH_API THStorage *THStorage_(newWithAllocator)(ptrdiff_t size, THAllocator *allocator, void *allocatorContext);
/** A storage that holds the given values. */
TH_API THStorage *THStorage_(newWithSize1)(real value0);
TH_API THStorage *THStorage_(newWithSize2)(real value0, real value1);
TH_API THStorage *THStorage_(newWithSize3)(real value0, real value1, real value2);
TH_API THStorage *THStorage_(newWithSize4)(real value0, real value1, real value2, real value3);
/** Takes `data` over. To lend it instead, clear TH_STORAGE_FREEMEM. */
TH_API THStorage *THStorage_(newWithData)(real *data, ptrdiff_t size);
TH_API THStorage *THStorage_(newWithDataAndAllocator)(real *data, ptrdiff_t size, THAllocator *allocator,
                                                      void *allocatorContext);
/** Maps a file, with TH_ALLOCATOR_MAPPED_ flags; a size of 0 takes the whole file. The storage is not resizable. */
TH_API THStorage *THStorage_(newWithMapping)(const char *filename, ptrdiff_t size, int flags);

TH_API void THStorage_(setFlag)(THStorage *storage, const char flag);
TH_API void THStorage_(clearFlag)(THStorage *storage, const char flag);
/** Both are atomic, and do nothing to NULL or without TH_STORAGE_REFCOUNTED. */
TH_API void THStorage_(retain)(THStorage *storage);
TH_API void THStorage_(free)(THStorage *storage);
/** Exchanges everything but the reference counts. */
TH_API void THStorage_(swap)(THStorage *storage1, THStorage *storage2);
/** Keeps the elements that fit. `data` may move. */
TH_API void THStorage_(resize)(THStorage *storage, ptrdiff_t size);
TH_API void THStorage_(fill)(THStorage *storage, real value);
