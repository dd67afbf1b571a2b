/* Orders for every scalar type. */
#ifndef THC_SORT_UTILS_INC
#define THC_SORT_UTILS_INC

#include "THCReduceApplyUtils.cuh"

template <typename T>
struct LTComp {
    __host__ __device__ bool operator()(const T &a, const T &b) const { return THCNumerics<T>::lt(a, b); }
};

template <typename T>
struct GTComp {
    __host__ __device__ bool operator()(const T &a, const T &b) const { return THCNumerics<T>::gt(a, b); }
};

#endif
