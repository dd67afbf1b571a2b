/* A tensor of a fixed rank as a kernel argument, indexed like an array: t[i][j][k]. It owns nothing and checks no
 * index. toDeviceTensor, in THCDeviceTensorUtils.cuh, makes one. */
#ifndef THC_DEVICE_TENSOR_INC
#define THC_DEVICE_TENSOR_INC

#include "THCDeviceUtils.cuh"
#include "THCGeneral.h"

/** What is left of a tensor after some indices. `stride` points into the tensor. */
template <typename T, int Dim, typename IndexT>
struct THCDeviceSubTensor {
    T *first;
    const IndexT *stride;

    __host__ __device__ THCDeviceSubTensor<T, Dim - 1, IndexT> operator[](IndexT index) const
    {
        return {first + index * stride[0], stride + 1};
    }

    __host__ __device__ T *data() const { return first; }
    __host__ __device__ T *operator&() const { return first; }
};

/** One element, which stands in for a T &. */
template <typename T, typename IndexT>
struct THCDeviceSubTensor<T, 0, IndexT> {
    T *const element;

    __host__ __device__ THCDeviceSubTensor(T *address, const IndexT *) : element(address) {}
    THCDeviceSubTensor(const THCDeviceSubTensor &) = default;

    __host__ __device__ operator T &() const { return *element; }
    __host__ __device__ T &operator=(T value) const { return *element = value; }
    __host__ __device__ T &operator=(const THCDeviceSubTensor &other) const { return *element = *other.element; }
    __host__ __device__ T *data() const { return element; }
    __host__ __device__ T *operator&() const { return element; }
    /** The value, if no thread of the kernel writes it. */
    __device__ T ldg() const { return doLdg(element); }
};

template <typename T, int Dim, typename IndexT = int>
class THCDeviceTensor
{
public:
    enum { NumDim = Dim };
    typedef T DataType;
    typedef IndexT IndexType;

    /** No elements. */
    __host__ __device__ THCDeviceTensor() : first(nullptr), size(), stride() {}

    /** Contiguous, unless strides are given. */
    __host__ __device__ THCDeviceTensor(T *address, const IndexT *sizeList, const IndexT *strideList = nullptr)
        : first(address)
    {
        for (int d = Dim - 1; d >= 0; d--) {
            size[d] = sizeList[d];
            stride[d] = strideList ? strideList[d] : d == Dim - 1 ? 1 : stride[d + 1] * size[d + 1];
        }
    }

    __host__ __device__ THCDeviceSubTensor<T, Dim - 1, IndexT> operator[](IndexT index) const
    {
        return THCDeviceSubTensor<T, Dim, IndexT>{first, stride}[index];
    }

    __host__ __device__ T *data() const { return first; }
    __host__ __device__ IndexT getSize(int dim) const { return size[dim]; }
    __host__ __device__ IndexT getStride(int dim) const { return stride[dim]; }
    __host__ __device__ const IndexT *sizes() const { return size; }
    __host__ __device__ const IndexT *strides() const { return stride; }
    __host__ __device__ ptrdiff_t numElements() const { return countOf(0, Dim); }

    __host__ __device__ bool isContiguous() const
    {
        for (int d = 0; d < Dim; d++)
            if (size[d] > 1 && stride[d] != countOf(d + 1, Dim))
                return false;
        return true;
    }

    __host__ __device__ THCDeviceTensor transpose(int a, int b) const
    {
        THCDeviceTensor result = *this;
        result.size[a] = size[b];
        result.size[b] = size[a];
        result.stride[a] = stride[b];
        result.stride[b] = stride[a];
        return result;
    }

    /** The same elements with dimensions of size 1 added in front, or behind. */
    template <int NewDim>
    __host__ __device__ THCDeviceTensor<T, NewDim, IndexT> upcastOuter() const
    {
        return padded<NewDim>(NewDim - Dim);
    }

    template <int NewDim>
    __host__ __device__ THCDeviceTensor<T, NewDim, IndexT> upcastInner() const
    {
        return padded<NewDim>(0);
    }

    /** The same elements with the first, or the last, dimensions merged into one. Their strides must allow it. */
    template <int NewDim>
    THCDeviceTensor<T, NewDim, IndexT> downcastOuter() const
    {
        return merged<NewDim>(0);
    }

    template <int NewDim>
    THCDeviceTensor<T, NewDim, IndexT> downcastInner() const
    {
        return merged<NewDim>(NewDim - 1);
    }

    /** Clears a contiguous tensor. */
    void zero(cudaStream_t stream = nullptr) const
    {
        if (!isContiguous())
            THError("THCDeviceTensor::zero: the tensor must be contiguous");
        THCudaCheck(cudaMemsetAsync(first, 0, numElements() * sizeof(T), stream));
    }

private:
    T *first;
    IndexT size[Dim], stride[Dim];

    __host__ __device__ ptrdiff_t countOf(int begin, int end) const
    {
        ptrdiff_t count = 1;
        for (int d = begin; d < end; d++)
            count *= size[d];
        return count;
    }

    template <int NewDim>
    __host__ __device__ THCDeviceTensor<T, NewDim, IndexT> padded(int leading) const
    {
        static_assert(NewDim >= Dim, "an upcast adds dimensions");
        IndexT newSize[NewDim], newStride[NewDim];
        for (int d = 0; d < NewDim; d++) {
            const int old = d - leading;
            newSize[d] = old >= 0 && old < Dim ? size[old] : 1;
            newStride[d] = old < 0 ? size[0] * stride[0] : old < Dim ? stride[old] : 1;
        }
        return {first, newSize, newStride};
    }

    template <int NewDim>
    THCDeviceTensor<T, NewDim, IndexT> merged(int into) const
    {
        static_assert(NewDim >= 1 && NewDim <= Dim, "a downcast merges dimensions");
        IndexT newSize[NewDim], newStride[NewDim];
        for (int d = 0; d < NewDim; d++) {
            const int old = d < into ? d : d + Dim - NewDim;
            newSize[d] = size[old];
            newStride[d] = stride[old];
        }
        for (int d = into + Dim - NewDim - 1; d >= into; d--) {
            if (newSize[into] == 1)
                newStride[into] = stride[d];
            else if (size[d] > 1 && stride[d] != newSize[into] * newStride[into])
                THError("THCDeviceTensor: dimension %d cannot be merged with the next, as they are not contiguous", d);
            newSize[into] *= size[d];
        }
        return {first, newSize, newStride};
    }
};

#endif
