#ifndef THC_DEVICE_TENSOR_UTILS_INC
#define THC_DEVICE_TENSOR_UTILS_INC

#include "THCDeviceTensor.cuh"
#include "THCTensorTypeUtils.cuh"

/** A tensor of exactly `Dim` dimensions, for a kernel. One that IndexT is too narrow for is refused. */
template <typename T, int Dim, typename IndexT = int, typename Tensor>
THCDeviceTensor<T, Dim, IndexT> toDeviceTensor(THCState *state, Tensor *t)
{
    if (t->nDimension != Dim)
        THError("toDeviceTensor: the tensor has %d dimensions, not %d", t->nDimension, Dim);
    if (sizeof(IndexT) < sizeof(int64_t) && !TensorUtils<Tensor>::canUse32BitIndexMath(state, t))
        THError("toDeviceTensor: the tensor is too large for 32-bit indices; use int64_t as the index type");
    IndexT size[Dim], stride[Dim];
    for (int d = 0; d < Dim; d++) {
        size[d] = IndexT(t->size[d]);
        stride[d] = IndexT(t->stride[d]);
    }
    return {TensorUtils<Tensor>::getData(state, t), size, stride};
}

#endif
