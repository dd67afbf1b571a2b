#include "THC/kernels/normalize_runs.cuh"

#include "core/base/copy.h"
#include "core/ops/reduce.h"

namespace thc
{
namespace
{

constexpr int RUN_THREADS = 256, EACH = 16, LONGEST_RUN = RUN_THREADS * EACH;

/* A team takes a run. A channel of a sample has `cuts` of them. */
template <typename T>
__global__ __launch_bounds__(RUN_THREADS) void sum_runs(const __grid_constant__ struct th_normalize p,
                                                        const __grid_constant__ Runs runs, int64_t cuts, int team)
{
    using Number = number_t<T>;
    const int64_t run = int64_t(blockIdx.x) * (RUN_THREADS / team) + threadIdx.x / team;
    const int64_t channel = run / cuts, offset = run % cuts * LONGEST_RUN, first = channel * p.inner + offset;
    const int member = threadIdx.x % team, length = int(th_min(p.inner - offset, LONGEST_RUN));
    const T *values = static_cast<const T *>(p.values) + first, *gradient = static_cast<const T *>(p.gradient) + first;
    await_turn();
    Couple<Number> sums = {0, 0};
    if (run < runs.count) {
        const int64_t row = first / p.length;
        const Number mean = static_cast<const Number *>(p.mean)[row], rstd = static_cast<const Number *>(p.rstd)[row];
#pragma unroll 8
        for (int i = member; i < length; i += team)
            sums = sums + Couple<Number>{Number(gradient[i]) * ((Number(values[i]) - mean) * rstd), gradient[i]};
    }
    sums = across_team(sums, team, Couple<Number>(), Add(), threadIdx.x - member);
    runs.post(run, run < runs.count && member == 0, sums);
}

} // namespace

THStatus Runs::begin(th_call *call, struct th_normalize *p, int pack, int most_lanes)
{
    if (!th_wants_channel_gradients(p))
        return TH_OK;
    gradients[0] = p->weight_gradient;
    gradients[1] = p->bias_gradient;
    p->weight_gradient = p->bias_gradient = nullptr;
    const int64_t elements = p->rows * p->length, cuts = th_ceil_div(p->inner, LONGEST_RUN);
    const bool is_left = pack > 1 && p->inner % pack == 0 && p->out;
    if (is_left) {
        bits = min(__builtin_ctzll(p->inner), __builtin_ctz(pack * most_lanes));
        lanes = (1 << bits) / pack;
    }
    count = is_left ? elements >> bits : elements / p->inner * cuts;
    TH_TRY(th_scratch(call, 2 * count, th_width(p->vector_type), &sums));
    if (is_left)
        return TH_OK;

    const int team = power_of_two_for(th_ceil_div(p->inner, EACH), RUN_THREADS);
    TH_TRY(with_floating_type(p->type, [&](auto zero) {
        const Grid grid = {unsigned(th_ceil_div(count, RUN_THREADS / team)), RUN_THREADS};
        return launch(call, sum_runs<decltype(zero)>, grid, *p, *this, cuts, team);
    }));
    const Runs found = *this;
    sums = nullptr;
    return found.end(call, *p);
}

THStatus Runs::end(th_call *call, const struct th_normalize &p) const
{
    if (!sums)
        return TH_OK;
    const int64_t batch = p.rows / p.groups, channels = p.groups * p.length / p.inner;
    const th_shape of_runs = {3, {batch, channels, count / batch / channels}}, of_channels = {3, {1, channels, 1}};
    for (int i = 0; i < 2; i++) {
        void *terms = static_cast<char *>(sums) + i * count * th_width(p.vector_type);
        const th_view from = th_dense_view(terms, p.vector_type, call->device, &of_runs);
        const th_view to = th_dense_view(gradients[i], p.vector_type, call->device, &of_channels);
        if (gradients[i])
            TH_TRY(th_reduce_views(call, {TH_SUM, 0, 0, 0}, &to, nullptr, &from));
    }
    return TH_OK;
}

} // namespace thc
