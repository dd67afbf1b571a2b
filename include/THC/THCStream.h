/* Reference-counted CUDA streams. On the host back end they are distinct objects whose work is always done. */
#ifndef THC_STREAM_INC
#define THC_STREAM_INC

#include "THCGeneral.h"

struct THCStream {
    cudaStream_t stream;
    int device;
    int refcount;
};

/** A stream on the current device; `flags` and `priority` are those of cudaStreamCreateWithPriority. */
THC_API THCStream *THCStream_new(int flags);
THC_API THCStream *THCStream_newWithPriority(int flags, int priority);
/** CUDA's legacy default stream, which retain and free leave alone. */
THC_API THCStream *THCStream_defaultStream(int device);
THC_API void THCStream_retain(THCStream *self);
THC_API void THCStream_free(THCStream *self);

#endif
