/* Whether two tensors differ. A thread stops at its first difference. */
#include "THC/kernels/common.cuh"
#include "core/base/memory.h"
#include "core/ops/reduce.h"

namespace thc
{
namespace
{

constexpr int DIFFER_THREADS = 256;
constexpr int BLOCKS_PER_MULTIPROCESSOR = 64;

/* The first `packs` * 16 bytes are contiguous and aligned in both operands. */
template <typename T>
__global__ void __launch_bounds__(DIFFER_THREADS) differ(const __grid_constant__ Offsets<2> offsets, const T *x,
                                                         const T *y, int64_t count, int64_t packs, int *result)
{
    await_turn();
    const int64_t first = blockIdx.x * DIFFER_THREADS + threadIdx.x, threads = gridDim.x * DIFFER_THREADS;
    bool found = false;
    for (int64_t i = first; i < packs && !found; i += threads) {
        const Pack<T> a = reinterpret_cast<const Pack<T> *>(x)[i], b = reinterpret_cast<const Pack<T> *>(y)[i];
#pragma unroll
        for (int k = 0; k < a.size; k++)
            found |= number_t<T>(a.at[k]) != number_t<T>(b.at[k]);
    }
    for (int64_t i = packs * Pack<T>::size + first; i < count && !found; i += threads) {
        int64_t offset[2];
        offsets.at(i, offset);
        found = number_t<T>(x[offset[0]]) != number_t<T>(y[offset[1]]);
    }
    if (__syncthreads_or(found) && threadIdx.x == 0)
        *result = 1;
}

} // namespace
} // namespace thc

using namespace thc;

THStatus th_cuda_differ(th_call *call, const th_differ *problem)
{
    const th_loop &loop = problem->loop;
    const bool packed = loop.rank == 1 && loop.stride[0][0] == 1 && loop.stride[0][1] == 1 &&
                        is_aligned(loop.data[0], 16) && is_aligned(loop.data[1], 16);
    const int64_t packs = packed ? loop.count * th_width(loop.type[0]) / 16 : 0;
    const unsigned blocks = th_min(th_ceil_div(packs ? packs : loop.count, DIFFER_THREADS),
                                   multiprocessors(call) * BLOCKS_PER_MULTIPROCESSOR);

    int *result = nullptr; /* in mapped host memory */
    TH_TRY(th_result_scratch(call, &result));
    *result = 0;
    const auto compare = [&](auto zero) {
        using T = decltype(zero);
        return launch(call, differ<T>, {blocks, DIFFER_THREADS}, Offsets<2>(loop),
                      reinterpret_cast<const T *>(loop.data[0]), reinterpret_cast<const T *>(loop.data[1]), loop.count,
                      packs, result);
    };
    TH_TRY(th_is_floating(loop.type[0]) ? with_floating_type(loop.type[0], compare)
                                        : with_width(loop.type[0], compare));
    TH_TRY(thc_wait(call));
    *problem->result = *result;
    return TH_OK;
}
