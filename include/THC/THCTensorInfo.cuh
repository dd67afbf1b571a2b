/* A tensor's layout as a kernel argument, and the way from a row-major position to an element. */
#ifndef THC_TENSOR_INFO_INC
#define THC_TENSOR_INFO_INC

#include "THCGeneral.h"

#define MAX_CUTORCH_DIMS 25
#define CUTORCH_DIM_WARNING "tensor too large or too many (>25) dimensions"

template <typename T, typename IndexType>
struct TensorInfo {
    T *data;
    IndexType sizes[MAX_CUTORCH_DIMS];
    IndexType strides[MAX_CUTORCH_DIMS];
    int dims;

    TensorInfo() = default;

    template <typename Extent>
    TensorInfo(T *first, int rank, const Extent *size, const Extent *stride) : data(first), dims(rank)
    {
        THArgCheck(rank >= 0 && rank <= MAX_CUTORCH_DIMS, 2, CUTORCH_DIM_WARNING);
        for (int d = 0; d < rank; d++) {
            sizes[d] = IndexType(size[d]);
            strides[d] = IndexType(stride[d]);
        }
    }

    /** Gives a dimension size 1, so that positions count the slices along it. */
    void reduceDim(int dim)
    {
        THArgCheck(dim >= 0 && dim < dims, 1, "dimension %d is out of range [0, %d]", dim, dims - 1);
        sizes[dim] = 1;
    }

    /** Drops dimensions of size 1 and merges contiguous ones, apart from `excludeDim`, whose new number it returns. */
    int collapseDims(int excludeDim = -1)
    {
        THArgCheck(excludeDim >= -1 && excludeDim < dims, 1, "dimension %d is out of range [-1, %d]", excludeDim,
                   dims - 1);
        int kept = 0, excluded = -1;
        for (int d = 0; d < dims; d++) {
            if (d == excludeDim)
                excluded = kept;
            else if (sizes[d] == 1)
                continue;
            const bool merges =
                d != excludeDim && kept > 0 && kept - 1 != excluded && strides[kept - 1] == sizes[d] * strides[d];
            kept += !merges;
            sizes[kept - 1] = merges ? sizes[kept - 1] * sizes[d] : sizes[d];
            strides[kept - 1] = strides[d];
        }
        if (kept == 0 && dims > 0)
            sizes[0] = strides[0] = kept = 1;
        dims = kept;
        return excluded;
    }

    /** Exact once the dimensions are collapsed. */
    __host__ __device__ bool isContiguous() const { return dims == 1 && strides[0] == 1; }
};

/** get(position, info) is the offset of an element from info.data. `Dims` is info.dims if that is known when compiling,
 * -1 if it is not, and -2 for a contiguous tensor. */
template <typename T, typename IndexType, int Dims>
struct IndexToOffset {
    static __host__ __device__ IndexType get(IndexType position, const TensorInfo<T, IndexType> &info)
    {
        if constexpr (Dims == -2) {
            return position;
        } else {
            IndexType offset = 0;
            for (int d = (Dims == -1 ? info.dims : Dims) - 1; d > 0; d--) {
                offset += position % info.sizes[d] * info.strides[d];
                position /= info.sizes[d];
            }
            return offset + position * info.strides[0];
        }
    }
};

#endif
