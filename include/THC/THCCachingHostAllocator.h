/* The default allocator of pinned host memory. It keeps freed blocks, because pinning is slow and unpinning waits for
 * the device. */
#ifndef THC_CACHING_HOST_ALLOCATOR_INC
#define THC_CACHING_HOST_ALLOCATOR_INC

#include "THCGeneral.h"
#include "THCStream.h"

THC_API THAllocator THCCachingHostAllocator;

/** Keeps the block that holds `ptr` from being reused, once freed, until `stream` has done what is queued now. Memory
 * from elsewhere is ignored. */
THC_API cudaError_t THCCachingHostAllocator_recordEvent(void *ptr, THCStream *stream);
/** Unpins and frees the blocks that are not in use. */
THC_API void THCCachingHostAllocator_emptyCache(void);

#endif
