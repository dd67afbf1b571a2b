/* Allocators that go straight to CUDA, without a cache. */
#ifndef THC_ALLOCATOR_INC
#define THC_ALLOCATOR_INC

#include "THCGeneral.h"

/** For CPU storages: pinned memory, and managed memory that every device can address too. */
THC_API THAllocator THCudaHostAllocator;
THC_API THAllocator THCUVAAllocator;
/** For GPU storages over a pointer from cudaIpcOpenMemHandle, which it closes. It cannot allocate. The context is the
 * device's number. */
THC_API THCDeviceAllocator THCIpcAllocator;

#endif
