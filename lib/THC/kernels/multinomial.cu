#include "THC/kernels/common.cuh"
#include "core/ops/multinomial.h"

namespace thc
{
namespace
{

constexpr int DRAW_THREADS = 128;

template <typename Problem, void (*work)(const Problem *, int64_t)>
__global__ void __launch_bounds__(DRAW_THREADS) each_item(const __grid_constant__ Problem problem, int64_t items)
{
    await_turn();
    const int64_t item = int64_t(blockIdx.x) * DRAW_THREADS + threadIdx.x;
    if (item < items)
        work(&problem, item);
}

template <typename Problem, void (*work)(const Problem *, int64_t)>
THStatus run(th_call *call, const Problem *problem, int64_t items)
{
    return launch(call, each_item<Problem, work>, {unsigned(th_ceil_div(items, DRAW_THREADS)), DRAW_THREADS}, *problem,
                  items);
}

} // namespace
} // namespace thc

THStatus th_cuda_weigh(th_call *call, const th_weigh *problem)
{
    const th_forest &forest = problem->forest;
    return thc::run<th_weigh, th_weigh_item>(call, problem, forest.rows * forest.level[problem->level].width);
}

THStatus th_cuda_choose(th_call *call, const th_choose *problem)
{
    const int64_t items = problem->forest.rows * problem->samples / th_draws_per_item(problem);
    return thc::run<th_choose, th_choose_item>(call, problem, items);
}

THStatus th_cuda_choose_alias(th_call *call, const th_choose_alias *problem)
{
    return thc::run<th_choose_alias, th_choose_alias_item>(call, problem, problem->count);
}
