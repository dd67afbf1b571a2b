/* The matrix exponential. A small matrix gets one block, with a thread for each element, and never leaves it. */
#include "THC/kernels/common.cuh"
#include "core/linalg/matrix_exp.h"

namespace thc
{
namespace
{

constexpr int LARGEST = 32;
constexpr int64_t GROUP_ELEMENTS = 1 << 24;

template <typename T>
__device__ T &own_element(const th_view &v)
{
    return reinterpret_cast<T *>(
        v.data)[blockIdx.x * v.stride[0] + threadIdx.y * v.stride[1] + threadIdx.x * v.stride[2]];
}

template <typename T>
__global__ void __launch_bounds__(LARGEST *LARGEST) exponentiate(const __grid_constant__ th_matrix_exp p)
{
    await_turn();
    __shared__ T left[LARGEST * LARGEST], right[LARGEST * LARGEST];
    __shared__ double column_sums[LARGEST];
    const int n = blockDim.x, row = threadIdx.y, column = threadIdx.x, own = row * n + column;
    const auto multiply = [&](T a, T b) {
        __syncthreads();
        left[own] = a;
        right[own] = b;
        __syncthreads();
        T sum = 0;
#pragma unroll 4
        for (int k = 0; k < n; k++)
            sum += left[row * n + k] * right[k * n + column];
        return sum;
    };

    const T given = left[own] = own_element<T>(p.matrices);
    __syncthreads();
    if (row == 0) {
        double sum = 0;
        for (int k = 0; k < n; k++)
            sum += fabs(left[k * n + column]);
        column_sums[column] = isnan(sum) ? INFINITY : sum;
    }
    __syncthreads();
    double norm = 0, factor = 0;
    for (int k = 0; k < n; k++)
        norm = fmax(norm, column_sums[k]);
    const int halvings = th_exp_halvings(p.result.type, norm, &factor);

    T powers[TH_EXP_TERMS + 1] = {T(row == column), given * T(factor)}, series = 0;
#pragma unroll
    for (int k = 2; k <= TH_EXP_TERMS; k++)
        powers[k] = multiply(powers[k - 1], powers[1]);
#pragma unroll
    for (int block = TH_EXP_TERMS - 1; block >= 0; block--) {
#pragma unroll
        for (int k = TH_EXP_TERMS - 1; k >= 0; k--)
            series += T(th_exp_coefficient(block * TH_EXP_TERMS + k)) * powers[k];
        if (block > 0)
            series = multiply(powers[TH_EXP_TERMS], series);
    }
    for (int k = 0; k < halvings; k++)
        series = multiply(series, series);
    own_element<T>(p.result) = series;
}

} // namespace
} // namespace thc

using namespace thc;

THStatus th_cuda_matrix_exp(th_call *call, const th_matrix_exp *problem)
{
    const int64_t batches = problem->result.shape.size[0], n = problem->result.shape.size[1];
    if (n > LARGEST)
        return th_exp_by_products(call, problem, GROUP_ELEMENTS);
    return launch(call, problem->result.type == TH_Float ? exponentiate<float> : exponentiate<double>,
                  {dim3(batches), dim3(n, n)}, *problem);
}
