/* The LAPACK primitive on the GPU: which library takes a routine, and kernels for what neither has. */
#include "THC/kernels/flat_grid.cuh"
#include "THC/libraries/solver.h"

namespace thc
{
namespace
{

template <typename T>
__device__ T &element(const th_columns &m, int64_t batch, int64_t row, int64_t column)
{
    return static_cast<T *>(m.data)[(batch * m.columns + column) * m.leading + row];
}

template <typename T>
__global__ void replace_triangle(const __grid_constant__ th_lapack p)
{
    await_turn();
    const int64_t line = thread_number() / p.a.rows, row = thread_number() % p.a.rows;
    const int64_t batch = line / p.a.columns, column = line % p.a.columns;
    if (batch < p.batches && (p.upper ? row > column : row < column))
        element<T>(p.a, batch, row, column) = p.routine == TH_MIRROR_TRIANGLE ? element<T>(p.a, batch, column, row) : 0;
}

/* One warp for each matrix. */
template <typename T>
__global__ void determinants(const __grid_constant__ th_lapack p)
{
    await_turn();
    const int64_t batch = thread_number() / WARP;
    if (batch >= p.batches)
        return;
    double sum = 0;
    bool negative = false, singular = false;
    for (int i = threadIdx.x % WARP; i < p.a.rows; i += WARP) {
        const T pivot = element<T>(p.a, batch, i, i);
        sum += log(fabs(pivot));
        negative ^= (pivot < 0) != (p.pivots[batch * p.a.rows + i] != i + 1);
        singular |= pivot == 0;
    }
    for (int bit = 1; bit < WARP; bit *= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, bit);
    negative = __popc(__ballot_sync(ALL_LANES, negative)) % 2;
    singular = __any_sync(ALL_LANES, singular);
    if (threadIdx.x % WARP == 0) {
        static_cast<T *>(p.values)[batch] = singular ? -INFINITY : sum;
        static_cast<T *>(p.signs)[batch] = singular ? 0 : isnan(sum) ? sum : negative ? -1 : 1;
    }
}

__global__ void list_addresses(char **list, char *first, int64_t step_bytes, int count)
{
    await_turn();
    if (thread_number() < count)
        list[thread_number()] = first + thread_number() * step_bytes;
}

/* Replaces the matrices' data by a list of their addresses. */
THStatus by_address(th_call *call, const th_lapack &p, th_columns &m)
{
    char **list = nullptr;
    TH_TRY(th_scratch(call, p.batches, sizeof *list, &list));
    TH_TRY(launch(call, list_addresses, grid_for(p.batches), list, static_cast<char *>(m.data),
                  th_width(p.type) * m.leading * m.columns, p.batches));
    m.data = list;
    return TH_OK;
}

/* cuBLAS gives each matrix a block or so, and cuSOLVER gives one matrix at a time the whole device. */
THStatus lu_routine(th_call *call, th_lapack p)
{
    const int64_t size = th_max(p.a.rows, p.b.columns);
    if (p.routine == TH_LU && size <= THC_SMALL_LU)
        return thc_small_lu(call, &p, false);
    if (size > th_min(WARP * int64_t(p.batches), 512))
        return thc_cusolver(call, &p);
    TH_TRY(by_address(call, p, p.a));
    if (p.routine == TH_LU)
        return thc_lu_by_address(call, &p);
    TH_TRY(by_address(call, p, p.b));
    return thc_lu_solve_by_address(call, &p);
}

} // namespace
} // namespace thc

using namespace thc;

THStatus th_cuda_lapack(th_call *call, const th_lapack *problem)
{
    const th_lapack &p = *problem;
    const bool single = p.type == TH_Float;
    switch (p.routine) {
    case TH_LU:
    case TH_LU_SOLVE:
        return lu_routine(call, p);
    case TH_LU_DETERMINANT:
        return launch(call, single ? determinants<float> : determinants<double>, grid_for(int64_t(p.batches) * WARP),
                      p);
    case TH_TRIANGULAR_SOLVE:
        return thc_triangular_solve(call, problem);
    case TH_KEEP_TRIANGLE:
    case TH_MIRROR_TRIANGLE:
        return launch(call, single ? replace_triangle<float> : replace_triangle<double>,
                      grid_for(int64_t(p.batches) * p.a.rows * p.a.columns), p);
    default:
        return thc_cusolver(call, problem);
    }
}
