/* Where the memory of a CPU storage comes from. */
#ifndef TH_ALLOCATOR_INC
#define TH_ALLOCATOR_INC

#include "THGeneral.h"

/** Each function takes the storage's allocatorContext first. malloc and realloc return NULL when they fail. */
typedef struct THAllocator {
    void *(*malloc)(void *context, ptrdiff_t size);
    void *(*realloc)(void *context, void *ptr, ptrdiff_t size); /**< may be NULL */
    void (*free)(void *context, void *ptr);
} THAllocator;

/** The heap, through THTryAlloc. */
TH_API THAllocator THDefaultAllocator;

/* Mapped files. With neither of the first two flags, the file must exist, and writes to the memory do not reach it. */

#define TH_ALLOCATOR_MAPPED_SHARED 1 /**< writes reach the file, which is created or extended as needed */
#define TH_ALLOCATOR_MAPPED_SHAREDMEM                                                                                \
    2                                   /**< the same for a POSIX shared memory object, unlinked when it is unmapped \
                                         */
#define TH_ALLOCATOR_MAPPED_EXCLUSIVE 4 /**< fail if it exists; needs one of the two above */
#define TH_ALLOCATOR_MAPPED_NOCREATE 8  /**< fail if it does not exist */
#define TH_ALLOCATOR_MAPPED_KEEPFD 16   /**< keep the descriptor open until the memory is unmapped */
#define TH_ALLOCATOR_MAPPED_FROMFD 32   /**< take over the context's descriptor, and open nothing */
#define TH_ALLOCATOR_MAPPED_UNLINK 64   /**< unlink the name as soon as it is mapped */

/** Describes one mapping. The allocator's `free` frees it along with the memory. */
typedef struct THMapAllocatorContext_ THMapAllocatorContext;

TH_API THMapAllocatorContext *THMapAllocatorContext_new(const char *filename, int flags);
/** `filename` may be NULL. */
TH_API THMapAllocatorContext *THMapAllocatorContext_newWithFd(const char *filename, int fd, int flags);
TH_API char *THMapAllocatorContext_filename(THMapAllocatorContext *ctx);
/** -1 once mapped, unless the descriptor is kept. */
TH_API int THMapAllocatorContext_fd(THMapAllocatorContext *ctx);
/** The bytes mapped. */
TH_API ptrdiff_t THMapAllocatorContext_size(THMapAllocatorContext *ctx);
/** For a context that has mapped nothing. */
TH_API void THMapAllocatorContext_free(THMapAllocatorContext *ctx);

/** Maps its context's file; a size of 0 takes all of it. Unlike other allocators it raises when it fails, and always
 * on realloc. */
TH_API THAllocator THMapAllocator;
/** The same for shared memory, behind a 64-byte header that counts the mappings of all processes. The last `free`
 * unlinks the name. Needs SHAREDMEM, and refuses KEEPFD, FROMFD and UNLINK. */
TH_API THAllocator THRefcountedMapAllocator;
/** These change that count, to keep the name alive while it travels. decref returns 1 if the count has reached 0. */
TH_API void THRefcountedMapAllocator_incref(THMapAllocatorContext *ctx, void *data);
TH_API int THRefcountedMapAllocator_decref(THMapAllocatorContext *ctx, void *data);

#endif
