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

#endif
