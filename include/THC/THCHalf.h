/* The GPU's 16-bit float. In C, `half` is CUDA's plain struct of the bits, and is passed just as C++'s class is. */
#ifndef THC_HALF_CONVERSION_INC
#define THC_HALF_CONVERSION_INC

#include "THCGeneral.h"

#include <cuda_fp16.h>

#define CUDA_HALF_TENSOR 1

#ifndef __cplusplus
typedef __half_raw half;
#endif

/** Convert `count` elements of device memory, on the current stream. */
THC_API void THCFloat2Half(THCState *state, half *out, float *in, ptrdiff_t count);
THC_API void THCHalf2Float(THCState *state, float *out, half *in, ptrdiff_t count);

#if defined(__cplusplus) && defined(__clang__)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif
/** Convert one value on the host, to nearest with ties to even. */
THC_API half THC_float2half(float value);
THC_API float THC_half2float(half value);
#if defined(__cplusplus) && defined(__clang__)
#pragma clang diagnostic pop
#endif

/** Whether the current device has half arithmetic, and whether that is at least as fast as float's. */
THC_API int THC_nativeHalfInstructions(THCState *state);
THC_API int THC_fastHalfInstructions(THCState *state);

#endif
