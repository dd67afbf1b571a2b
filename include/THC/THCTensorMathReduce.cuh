/* Functors for reduceBlock and Thrust. */
#ifndef THC_TENSOR_MATH_REDUCE_INC
#define THC_TENSOR_MATH_REDUCE_INC

#include "THCReduceApplyUtils.cuh"

/** Adds an element to a sum, which may have a wider type. */
template <typename In, typename Sum = In>
struct ReduceAdd {
    __host__ __device__ Sum operator()(Sum sum, In x) const
    {
        return THCNumerics<Sum>::add(sum, ScalarConvert<In, Sum>::to(x));
    }
};

template <typename T>
struct ReduceMin {
    __host__ __device__ T operator()(T a, T b) const { return THCNumerics<T>::lt(a, b) ? a : b; }
};

template <typename T>
struct ReduceMax {
    __host__ __device__ T operator()(T a, T b) const { return THCNumerics<T>::gt(a, b) ? a : b; }
};

#endif
