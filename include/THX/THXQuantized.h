/* Quantised tensors: an integer q of type QUInt8, QInt8 or QInt32 means (q - zero_point) * scale. */
#ifndef THX_QUANTIZED_INC
#define THX_QUANTIZED_INC

#include "THXTensor.h"

/** The nearest such values to those of a Float tensor. Halves go to the even neighbour. */
THX_API THStatus THX_quantize_per_tensor(THXTensor *result, const THXTensor *self, double scale, int64_t zero_point,
                                         THXType type);
/** The values, as Float. */
THX_API THStatus THX_dequantize(THXTensor *result, const THXTensor *self);

/** A copy of the integers, as Byte, Char or Int; and the way back. */
THX_API THStatus THX_int_repr(THXTensor *result, const THXTensor *self);
THX_API THStatus THX_make_per_tensor_quantized_tensor(THXTensor *result, const THXTensor *self, double scale,
                                                      int64_t zero_point);

/** Both are 0 for a tensor that is not quantised. */
THX_API double THXTensor_scale(const THXTensor *self);
THX_API int64_t THXTensor_zeroPoint(const THXTensor *self);

#endif
