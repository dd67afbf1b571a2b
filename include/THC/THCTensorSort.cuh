/* What a sort through Thrust needs. */
#ifndef THC_TENSOR_SORT_INC
#define THC_TENSOR_SORT_INC

#include <thrust/device_ptr.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>

#include "THCSortUtils.cuh"
#include "THCThrustAllocator.cuh"

template <typename T>
struct ThrustLTOp : LTComp<T> {
};

template <typename T>
struct ThrustGTOp : GTComp<T> {
};

#endif
