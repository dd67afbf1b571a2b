/* Every thread stays with the same channels, so that it keeps their sums or coefficients in registers. */
#include "THC/kernels/team.cuh"
#include "core/ops/batch_norm.h"

namespace thc
{
namespace
{

constexpr int THREADS = 256, BATCH = 4;

/* The operands as [outer x groups x run] packs. If channels have long runs, a group is a channel. Otherwise a run is
 * one pack, whose elements may be of different channels. A block takes `width` groups, and one of `parts` of their
 * packs. */
struct Plan {
    th_axis axis;
    bool by_channel;
    int64_t groups, run, share;
    int width, parts;
    int64_t run_step, offset_step; /* from one of a thread's packs to its next */

    Plan(th_axis of, int pack, int64_t wanted_blocks, int64_t least_per_thread) : axis(of)
    {
        by_channel = axis.inner % pack == 0 && axis.inner / pack >= WARP;
        run = by_channel ? axis.inner / pack : 1;
        groups = axis.length * axis.inner / pack / run;
        const int depth = power_of_two_for(axis.outer * run / least_per_thread,
                                           by_channel ? THREADS : THREADS / power_of_two_for(groups, WARP));
        width = by_channel ? 1 : THREADS / depth;
        const int64_t stride = THREADS / width, most = axis.outer * run / (stride * least_per_thread);
        const int64_t wanted = th_max(1, th_min(th_min(wanted_blocks / th_ceil_div(groups, width), most), UINT16_MAX));
        share = th_ceil_div(th_ceil_div(axis.outer * run, wanted), stride) * stride;
        parts = int(th_ceil_div(axis.outer * run, share));
        run_step = stride % run;
        offset_step = stride / run * groups * run + run_step;
    }

    Grid grid() const { return {dim3(th_ceil_div(groups, width), parts), THREADS}; }

    __device__ int64_t group() const { return int64_t(blockIdx.x) * width + threadIdx.x % width; }

    __device__ int64_t channel(int64_t column) const { return axis.inner == 1 ? column : column / axis.inner; }

    /* Calls visit(offset, x, g) for the thread's packs in `part`, with several loads in flight. */
    template <typename P, bool BACKWARD, typename Visit>
    __device__ void walk(int part, const void *values, const void *gradient, Visit visit) const
    {
        const int stride = THREADS / width;
        const int64_t first = part * share + threadIdx.x / width, row = by_channel ? first / run : first;
        int64_t left = th_min((part + 1) * share, axis.outer * run) - first;
        int64_t place = first - row * run, next = (row * groups + group()) * run + place;
        for (; left > 0; left -= BATCH * stride) {
            int64_t offset[BATCH];
            P x[BATCH] = {}, g[BATCH] = {};
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                offset[i] = next;
                if (i * stride < left) {
                    x[i] = static_cast<const P *>(values)[next];
                    if (BACKWARD)
                        g[i] = static_cast<const P *>(gradient)[next];
                }
                next += offset_step;
                place += run_step;
                if (place >= run) {
                    place -= run;
                    next += (groups - 1) * run;
                }
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (i * stride < left)
                    visit(offset[i], x[i], g[i]);
        }
    }
};

template <typename T>
__device__ double centre_of(const struct th_channel_sums &problem, int64_t channel)
{
    return th_channel_centre(&problem, channel,
                             number_t<T>(static_cast<const T *>(problem.values)[channel * problem.axis.inner]));
}

/* Writes [parts x channels] sums if the plan is by channel, and otherwise [parts x columns]. */
template <typename T, int N, bool BACKWARD>
__global__ __launch_bounds__(THREADS) void sum_parts(const __grid_constant__ struct th_channel_sums problem,
                                                     const __grid_constant__ Plan plan, th_moments *partial)
{
    await_turn();
    using P = Pack<T, N>;
    const int64_t group = plan.group();
    double centre[N] = {}, first[N] = {}, second[N] = {};
    if (group < plan.groups) {
#pragma unroll
        for (int k = 0; k < N; k++)
            centre[k] = centre_of<T>(problem, plan.by_channel ? group : plan.channel(group * N + k));
        plan.walk<P, BACKWARD>(blockIdx.y, problem.values, problem.gradient, [&](int64_t, const P &x, const P &g) {
#pragma unroll
            for (int k = 0; k < N; k++) {
                const double d = number_t<T>(x.at[k]) - centre[k], a = BACKWARD ? number_t<T>(g.at[k]) : d;
                first[k] += a;
                second[k] += a * d;
            }
        });
    }
    const int kept = plan.by_channel ? 1 : N;
#pragma unroll
    for (int k = N - 1; k >= 0; k--) {
        if (k >= kept) {
            first[0] += first[k];
            second[0] += second[k];
            continue;
        }
        const th_moments sum = {down_column<THREADS>(first[k], plan.width, Add()),
                                down_column<THREADS>(second[k], plan.width, Add())};
        if (threadIdx.x < plan.width && group < plan.groups)
            partial[(blockIdx.y * plan.groups + group) * kept + k] = sum;
    }
}

/* A team adds up a channel's `each` sums from every part. */
template <typename T>
__global__ __launch_bounds__(THREADS) void conclude(const __grid_constant__ struct th_channel_sums problem,
                                                    const th_moments *partial, int parts, int each, int team)
{
    await_turn();
    const int64_t channel = int64_t(blockIdx.x) * (THREADS / team) + threadIdx.x / team;
    const int member = threadIdx.x % team, count = channel < problem.axis.length ? parts * each : 0;
    th_moments sum = {0, 0};
#pragma unroll 4
    for (int i = member; i < count; i += team) {
        const th_moments part = partial[(i / each * problem.axis.length + channel) * each + i % each];
        sum = {sum.first + part.first, sum.second + part.second};
    }
    sum = {across_team(sum.first, team, 0.0, Add()), across_team(sum.second, team, 0.0, Add())};
    if (count > 0 && member == 0)
        th_conclude_channel(&problem, channel, centre_of<T>(problem, channel), sum);
}

/* It takes the parts last to first, since the sums have just left the last ones in the cache. */
template <typename T, int N, bool BACKWARD>
__global__ __launch_bounds__(THREADS) void map_channels(const __grid_constant__ struct th_channel_map problem,
                                                        const __grid_constant__ Plan plan)
{
    await_turn();
    using P = Pack<T, N>;
    using Number = number_t<T>;
    const int64_t group = plan.group();
    if (group >= plan.groups)
        return;
    Number mean[N], scale[N], shift[N], slope[N];
#pragma unroll
    for (int k = 0; k < N; k++) {
        const int64_t channel = plan.by_channel ? group : plan.channel(group * N + k);
        const auto from = [&](const void *array, Number if_absent) {
            return array ? static_cast<const Number *>(array)[channel] : if_absent;
        };
        mean[k] = from(problem.mean, 0);
        scale[k] = from(problem.invstd, 1) * from(problem.weight, 1);
        shift[k] = from(BACKWARD ? problem.drift : problem.bias, 0);
        slope[k] = from(problem.slope, 0);
    }
    const auto visit = [&](int64_t offset, const P &x, const P &g) {
        P result;
#pragma unroll
        for (int k = 0; k < N; k++) {
            const Number d = Number(x.at[k]) - mean[k];
            result.at[k] =
                T(BACKWARD ? (Number(g.at[k]) - shift[k] - d * slope[k]) * scale[k] : d * scale[k] + shift[k]);
        }
        static_cast<P *>(problem.out)[offset] = result;
    };
    plan.walk<P, BACKWARD>(plan.parts - 1 - blockIdx.y, problem.values, problem.gradient, visit);
}

template <typename T>
constexpr int WIDE = sizeof(T) == 8 ? 2 : 4;

/* Whether to use packs. Long runs that packs would straddle go element by element. */
template <typename T>
bool packs_fit(th_axis axis, const void *a, const void *b, const void *c)
{
    constexpr int N = WIDE<T>, BYTES = N * sizeof(T);
    return (axis.inner < N * WARP ? axis.length * axis.inner : axis.inner) % N == 0 && is_aligned(a, BYTES) &&
           is_aligned(b, BYTES) && is_aligned(c, BYTES);
}

template <typename T, int N>
THStatus sum_channels(th_call *call, const struct th_channel_sums &problem)
{
    /* A block's sums are costly to combine, so there are only as many blocks as can run at once. */
    const auto kernel = problem.gradient ? sum_parts<T, N, true> : sum_parts<T, N, false>;
    int resident = 0;
    TH_TRY(THC_STATUS(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, THREADS, 0)));
    const Plan plan(problem.axis, N, resident * multiprocessors(call), 4 * BATCH);
    const int each = plan.by_channel ? 1 : int(problem.axis.inner);
    th_moments *partial = nullptr;
    TH_TRY(th_scratch(call, plan.parts * problem.axis.length * each, sizeof *partial, &partial));
    TH_TRY(launch(call, kernel, plan.grid(), problem, plan, partial));
    const int team = plan.parts * each > 4 * WARP ? THREADS : power_of_two_for(plan.parts * each, WARP);
    return launch(call, conclude<T>, {unsigned(th_ceil_div(problem.axis.length, THREADS / team)), THREADS}, problem,
                  partial, plan.parts, each, team);
}

template <typename T, int N>
THStatus map(th_call *call, const struct th_channel_map &problem)
{
    const Plan plan(problem.axis, N, INT32_MAX, BATCH);
    return launch(call, problem.gradient ? map_channels<T, N, true> : map_channels<T, N, false>, plan.grid(), problem,
                  plan);
}

} // namespace
} // namespace thc

THStatus th_cuda_channel_sums(th_call *call, const struct th_channel_sums *problem)
{
    using namespace thc;
    return with_floating_type(problem->type, [&](auto zero) {
        using T = decltype(zero);
        return packs_fit<T>(problem->axis, problem->values, problem->gradient, nullptr)
                   ? sum_channels<T, WIDE<T>>(call, *problem)
                   : sum_channels<T, 1>(call, *problem);
    });
}

THStatus th_cuda_channel_map(th_call *call, const struct th_channel_map *problem)
{
    using namespace thc;
    return with_floating_type(problem->type, [&](auto zero) {
        using T = decltype(zero);
        return packs_fit<T>(problem->axis, problem->values, problem->gradient, problem->out)
                   ? map<T, WIDE<T>>(call, *problem)
                   : map<T, 1>(call, *problem);
    });
}
