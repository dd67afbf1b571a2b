/* Optimisers' steps and the norm of gradients. A block takes a chunk, and a second, small kernel finishes. */
#include "THC/kernels/team.cuh"
#include "core/ops/update.h"

namespace thc
{
namespace
{

using Problem = th_sweep;
static_assert(sizeof(Problem) + sizeof(void *) <= 4096, "the limit of a kernel's parameters");

template <typename real>
struct Step {
    using number = number_t<real>;
#pragma push_macro("TYPED")
#undef TYPED
#define TYPED(name) name
#define LOAD number
#define STORE real
#include "core/formulas/step.h"
#pragma pop_macro("TYPED")
};

constexpr int UPDATE_THREADS = 256;

template <typename T, th_update_job JOB>
__global__ void __launch_bounds__(UPDATE_THREADS) step_chunks(const __grid_constant__ Problem p)
{
    await_turn();
    __shared__ typename Step<T>::weights shared;
    if (th_skips_step(&p))
        return;
    const th_chunk chunk = th_chunk_at(&p, blockIdx.x);
    const th_piece piece = *chunk.piece;
    if (threadIdx.x == 0)
        shared = Step<T>::weights_of(&p, &piece);
    __syncthreads();
    const auto weights = shared;
    for (int64_t i = chunk.first + threadIdx.x; i < chunk.end; i += UPDATE_THREADS)
        Step<T>::step_element(JOB, &weights, &piece, i);
}

__global__ void __launch_bounds__(TH_MOST_PIECES) count_steps(const __grid_constant__ Problem p)
{
    await_turn();
    if (int(threadIdx.x) < p.count && !th_skips_step(&p))
        ++*p.pieces[threadIdx.x].steps;
}

template <typename T>
__global__ void __launch_bounds__(UPDATE_THREADS) square_chunks(const __grid_constant__ Problem p, double *sums)
{
    await_turn();
    constexpr int AT_ONCE = 8;
    const th_chunk chunk = th_chunk_at(&p, blockIdx.x);
    const T *values = static_cast<const T *>(chunk.piece->data[0]);
    double sum = 0;
    for (int64_t i = chunk.first + threadIdx.x; i < chunk.end; i += AT_ONCE * UPDATE_THREADS) {
        number_t<T> loaded[AT_ONCE];
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++)
            loaded[k] = i + k * UPDATE_THREADS < chunk.end ? number_t<T>(values[i + k * UPDATE_THREADS]) : 0;
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++)
            sum += double(loaded[k]) * double(loaded[k]);
    }
    sum = across_team(sum, UPDATE_THREADS, 0.0, Add());
    if (threadIdx.x == 0)
        sums[blockIdx.x] = sum;
}

__global__ void __launch_bounds__(UPDATE_THREADS) add_up(double *total, bool adds, const double *sums, int64_t count)
{
    await_turn();
    double sum = 0;
    for (int64_t i = threadIdx.x; i < count; i += UPDATE_THREADS)
        sum += sums[i];
    sum = across_team(sum, UPDATE_THREADS, 0.0, Add());
    if (threadIdx.x == 0)
        *total = adds ? *total + sum : sum;
}

template <typename T>
THStatus sum_squares(th_call *call, const Problem &p)
{
    double *sums = nullptr;
    TH_TRY(th_scratch(call, p.chunks + 1, sizeof *sums, &sums));
    if (p.chunks > 0)
        TH_TRY(launch(call, square_chunks<T>, {unsigned(p.chunks), UPDATE_THREADS}, p, sums));
    return launch(call, add_up, {1, UPDATE_THREADS}, p.total, p.adds, sums, p.chunks);
}

template <typename T>
THStatus step(th_call *call, const Problem &p)
{
    const auto kernel = p.rule.job == TH_ADAPT     ? step_chunks<T, TH_ADAPT>
                        : p.rule.job == TH_DESCEND ? step_chunks<T, TH_DESCEND>
                                                   : step_chunks<T, TH_DESCEND_WITH_MOMENTUM>;
    if (p.chunks > 0)
        TH_TRY(launch(call, kernel, {unsigned(p.chunks), UPDATE_THREADS}, p));
    return launch(call, count_steps, {1, TH_MOST_PIECES}, p);
}

} // namespace
} // namespace thc

THStatus th_cuda_sweep(th_call *call, const struct th_sweep *problem)
{
    return thc::with_floating_type(problem->type, [&](auto zero) {
        using T = decltype(zero);
        return problem->rule.job == TH_SUM_SQUARES ? thc::sum_squares<T>(call, *problem) : thc::step<T>(call, *problem);
    });
}
