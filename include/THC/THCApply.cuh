/* Runs a functor on every element of one, two or three tensors, of any types and layouts, on the current stream.
 *
 *     struct Square {
 *         __device__ void operator()(float *out, float *in) const { *out = *in * *in; }
 *     };
 *     THC_pointwiseApply2(state, result, input, Square());
 *
 * Elements are paired in row-major order. The result is false, and nothing is done, if their counts differ. These are
 * the client's own kernels, so they need a GPU. */
#ifndef THC_APPLY_INC
#define THC_APPLY_INC

#include <algorithm>

#include "THCReduceApplyUtils.cuh"

#define THC_APPLY_THREADS_PER_BLOCK 512

/** The block and the grid for a kernel that strides over `count` elements. */
inline dim3 getApplyBlock()
{
    return dim3(THC_APPLY_THREADS_PER_BLOCK);
}

inline bool getApplyGrid(THCState *state, ptrdiff_t count, dim3 &grid)
{
    const ptrdiff_t enough = 32 * THCState_getCurrentDeviceProperties(state)->multiProcessorCount;
    grid = dim3(unsigned(std::clamp<ptrdiff_t>(THCCeilDiv<ptrdiff_t>(count, THC_APPLY_THREADS_PER_BLOCK), 1, enough)));
    return true;
}

namespace thc_apply
{

template <int Dims, typename Op, typename Index, typename... T>
__global__ void __launch_bounds__(THC_APPLY_THREADS_PER_BLOCK)
    kernel(Op op, Index count, const TensorInfo<T, Index>... infos)
{
    for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        op(infos.data + IndexToOffset<T, Index, Dims>::get(i, infos)...);
}

/* A tensor to run on. One that is written and overlaps itself is replaced by a copy, so that no element sees the op
 * twice. */
template <typename Tensor>
struct Operand {
    using Utils = TensorUtils<Tensor>;
    Tensor *given;
    TensorArgType access;
    Tensor *used = given;

    void open(THCState *state)
    {
        if (access == ReadWrite && Utils::overlappingIndices(state, given))
            used = Utils::newContiguous(state, given);
    }

    void close(THCState *state)
    {
        if (used != given)
            Utils::freeCopyTo(state, used, given);
    }

    template <typename Index>
    TensorInfo<typename Utils::DataType, Index> info(THCState *state) const
    {
        auto layout = getTensorInfo<Tensor, Index>(state, used);
        layout.collapseDims();
        return layout;
    }
};

template <int Dims, typename Index, typename Op, typename... Tensor>
void launch(THCState *state, const Op &op, ptrdiff_t count, const Operand<Tensor> &...operands)
{
    dim3 grid;
    getApplyGrid(state, count, grid);
    kernel<Dims><<<grid, getApplyBlock(), 0, THCState_getCurrentStream(state)>>>(
        op, Index(count), operands.template info<Index>(state)...);
}

template <typename Op, typename... Tensor>
bool run(THCState *state, const Op &op, Operand<Tensor>... operands)
{
    const ptrdiff_t count = std::max({TensorUtils<Tensor>::getNumElements(state, operands.given)...});
    if (((TensorUtils<Tensor>::getNumElements(state, operands.given) != count) || ...))
        return false;
    if (count == 0)
        return true;
    if (strcmp(THCBackendName(), "cuda") != 0)
        THError("THC_pointwiseApply needs a GPU, and this is the host back end");
    THCAssertSameGPU(THCudaTensor_checkGPU(state, sizeof...(operands), operands.given...));

    (operands.open(state), ...);
    if (!(TensorUtils<Tensor>::canUse32BitIndexMath(state, operands.used) && ...))
        launch<-1, uint64_t>(state, op, count, operands...);
    else if ((TensorUtils<Tensor>::isContiguous(state, operands.used) && ...))
        launch<-2, uint32_t>(state, op, count, operands...);
    else
        launch<-1, uint32_t>(state, op, count, operands...);
    const cudaError_t launched = cudaGetLastError();
    (operands.close(state), ...);
    THCudaCheck(launched);
    return true;
}

} // namespace thc_apply

template <typename A, typename Op>
bool THC_pointwiseApply1(THCState *state, A *a, const Op &op, TensorArgType aType = ReadWrite)
{
    return thc_apply::run(state, op, thc_apply::Operand<A>{a, aType});
}

template <typename A, typename B, typename Op>
bool THC_pointwiseApply2(THCState *state, A *a, B *b, const Op &op, TensorArgType aType = ReadWrite,
                         TensorArgType bType = ReadOnly)
{
    return thc_apply::run(state, op, thc_apply::Operand<A>{a, aType}, thc_apply::Operand<B>{b, bType});
}

template <typename A, typename B, typename C, typename Op>
bool THC_pointwiseApply3(THCState *state, A *a, B *b, C *c, const Op &op, TensorArgType aType = ReadWrite,
                         TensorArgType bType = ReadOnly, TensorArgType cType = ReadOnly)
{
    return thc_apply::run(state, op, thc_apply::Operand<A>{a, aType}, thc_apply::Operand<B>{b, bType},
                          thc_apply::Operand<C>{c, cType});
}

#endif
