/* Reductions within a block, and grids of many blocks. */
#ifndef THC_REDUCE_APPLY_UTILS_INC
#define THC_REDUCE_APPLY_UTILS_INC

#include "THCDeviceUtils.cuh"
#include "THCTensorTypeUtils.cuh"

/** What an op does with a tensor. */
enum TensorArgType { ReadWrite, ReadOnly };

/** Combines `value` over the first `count` threads of a one-dimensional block; none gives `init`. Every thread must
 * call it, and gets the result. `shared` has room for `count` values, and is free again on return. */
template <typename T, typename ReduceOp>
__device__ T reduceBlock(T *shared, int count, T value, ReduceOp combine, T init)
{
    const int thread = threadIdx.x;
    if (count == 0)
        return init;
    if (thread < count)
        shared[thread] = value;
    __syncthreads();
    while (count > 1) {
        const int kept = (count + 1) / 2;
        if (thread + kept < count)
            shared[thread] = combine(shared[thread], shared[thread + kept]);
        count = kept;
        __syncthreads();
    }
    const T result = shared[0];
    __syncthreads();
    return result;
}

/** A grid of at least `tiles` blocks, which getLinearBlockId numbers. */
inline bool THC_getGridFromTiles(ptrdiff_t tiles, dim3 &grid)
{
    const ptrdiff_t rows = THCCeilDiv<ptrdiff_t>(tiles, INT32_MAX);
    if (rows < 1 || rows > UINT16_MAX)
        return false;
    grid = dim3(unsigned(THCCeilDiv(tiles, rows)), unsigned(rows));
    return true;
}

template <typename IndexType>
__device__ IndexType getLinearBlockId()
{
    return (IndexType(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

#endif
