/* Batch normalisation: sums in parts, their conclusion and a map. */
#include "THC/kernels/batch_norm_at_once.cuh"
#include "THC/kernels/batch_norm_plan.cuh"

namespace thc::channels
{
namespace
{

using Sums = struct th_channel_sums;
using Map = struct th_channel_map;

/* Those of a map, for each element of a thread's packs. */
template <typename T, int N>
struct Coefficients {
    using Number = number_t<T>;
    Number mean[N], scale[N], bias[N], drift[N], slope[N];

    __device__ Coefficients(const Map &map, const Plan &plan, int64_t group)
    {
#pragma unroll
        for (int k = 0; k < N; k++) {
            const int64_t channel = plan.channel<N>(group, k);
            const auto from = [&](const void *array, Number if_absent) {
                return array ? static_cast<const Number *>(array)[channel] : if_absent;
            };
            mean[k] = from(map.mean, 0);
            scale[k] = from(map.weight, 1) * from(map.invstd, 1);
            bias[k] = from(map.bias, 0);
            drift[k] = from(map.drift, 0);
            slope[k] = from(map.slope, 0);
        }
    }

    /* The backward pass finds the same sign as the forward pass did. */
    __device__ Number normalized(int k, Number x) const
    {
        return fma(x - mean[k], scale[k], bias[k]);
    }
};

template <typename T>
__device__ double centre_of(const Sums &problem, int64_t channel)
{
    return th_channel_centre(&problem, channel,
                             number_t<T>(static_cast<const T *>(problem.values)[channel * problem.axis.inner]));
}

template <typename T, int N>
__device__ void add_values(const Sums &problem, const Plan &plan, int64_t group, int part, th_moments (&sums)[N])
{
    double centre[N];
#pragma unroll
    for (int k = 0; k < N; k++) {
        const number_t<T> first = static_cast<const T *>(problem.values)[plan.channel<N>(group, k) * plan.axis.inner];
        centre[k] = isfinite(first) ? first : 0;
    }
    plan.walk<T, N>(group, part, {problem.values}, [&](int64_t, const Words<T, N>(&x)[1]) {
#pragma unroll
        for (int k = 0; k < N; k++) {
            const double d = x[0][k] - centre[k];
            sums[k] = {sums[k].first + d, sums[k].second + d * d};
        }
    });
}

template <typename T, int N>
__device__ void add_gradients(const Sums &problem, const Plan &plan, int64_t group, int part, th_moments (&sums)[N])
{
    using Number = number_t<T>;
    enum { X, GRADIENT, MORE, OUTPUT, ARRAYS };
    const Coefficients<T, N> of(problem.map, plan, group);
    double centre[N];
#pragma unroll
    for (int k = 0; k < N; k++)
        centre[k] = static_cast<const Number *>(problem.mean)[plan.channel<N>(group, k)];
    const auto visit = [&](int64_t element, const Words<T, N>(&in)[ARRAYS]) {
        Number passed[N];
#pragma unroll
        for (int k = 0; k < N; k++) {
            const Number y = problem.output ? in[OUTPUT][k] : of.normalized(k, in[X][k]);
            const Number g = problem.more ? Number(T(in[GRADIENT][k] + in[MORE][k])) : in[GRADIENT][k];
            const double a = passed[k] = problem.rectifies && y <= 0 ? 0 : g;
            sums[k] = {sums[k].first + a, sums[k].second + a * (in[X][k] - centre[k])};
        }
        if (problem.passed)
            Words<T, N>::store(static_cast<T *>(problem.passed) + element, [&](int k) { return passed[k]; });
    };
    plan.walk<T, N>(group, part, {problem.values, problem.gradient, problem.more, problem.output}, visit);
}

__device__ th_moments sum_of(th_moments a, th_moments b)
{
    return {a.first + b.first, a.second + b.second};
}

/* Stores the sums of a block's channels if the plan is by channel, and otherwise of its columns of elements. */
template <int N>
__device__ void store_sums(th_moments *to, const Plan &plan, int64_t group, th_moments (&sums)[N])
{
    __shared__ th_moments of_thread[THREADS * N];
    const int kept = plan.by_channel ? 1 : N, width = plan.width, step = max(width, WARP);
#pragma unroll
    for (int k = 1; k < N; k++)
        if (plan.by_channel)
            sums[0] = sum_of(sums[0], sums[k]);
#pragma unroll 1
    for (int offset = width; offset < WARP; offset *= 2) {
#pragma unroll
        for (int k = 0; k < N; k++)
            if (k < kept)
                sums[k] = sum_of(sums[k], {of_partner(sums[k].first, offset), of_partner(sums[k].second, offset)});
    }
#pragma unroll
    for (int k = 0; k < N; k++)
        if (k < kept && threadIdx.x % step < width)
            of_thread[threadIdx.x * kept + k] = sums[k];
    __syncthreads();
    const int columns = int(th_min(width, plan.groups - (group - plan.column())));
    for (int i = threadIdx.x; i < columns * kept; i += THREADS) {
        th_moments sum = of_thread[i];
#pragma unroll 7
        for (int thread = step; thread < THREADS; thread += step)
            sum = sum_of(sum, of_thread[thread * kept + i]);
        to[i] = sum;
    }
}

template <typename T, int N, bool BACKWARD>
__global__ __launch_bounds__(THREADS) void sum_parts(const __grid_constant__ Sums problem,
                                                     const __grid_constant__ Plan plan, th_moments *partial)
{
    await_turn();
    const int64_t group = plan.group(blockIdx.x), first = blockIdx.y * plan.groups + int64_t(blockIdx.x) * plan.width;
    th_moments sums[N] = {};
    if (group < plan.groups) {
        if constexpr (BACKWARD)
            add_gradients<T>(problem, plan, group, blockIdx.y, sums);
        else
            add_values<T>(problem, plan, group, blockIdx.y, sums);
    }
    store_sums(partial + first * (plan.by_channel ? 1 : N), plan, group, sums);
}

/* A team adds up a channel's `each` sums from every part. */
template <typename T>
__global__ __launch_bounds__(THREADS) void conclude(const __grid_constant__ Sums problem, const th_moments *partial,
                                                    int parts, int each, int team)
{
    await_turn();
    const int64_t channel = int64_t(blockIdx.x) * (THREADS / team) + threadIdx.x / team;
    const int member = threadIdx.x % team, count = channel < problem.axis.length ? parts * each : 0;
    const double centre = count > 0 ? centre_of<T>(problem, channel) : 0;
    th_moments sum = {0, 0};
#pragma unroll 4
    for (int i = member; i < count; i += team)
        sum = sum_of(sum, partial[(i / each * problem.axis.length + channel) * each + i % each]);
    sum = {across_team(sum.first, team, 0.0, Add()), across_team(sum.second, team, 0.0, Add())};
    if (count > 0 && member == 0)
        th_conclude_channel(&problem, channel, centre, sum);
}

template <typename T, int N, bool BACKWARD>
__device__ void map_part(const Map &map, const Plan &plan, int64_t group, int part, const Coefficients<T, N> &of)
{
    const auto visit = [&](int64_t element, const Words<T, N>(&in)[2]) {
        Words<T, N>::store(static_cast<T *>(map.out) + element, [&](int k) {
            const number_t<T> x = in[0][k], other = in[1][k], y = of.normalized(k, x);
            if (BACKWARD)
                return ((map.rectifies && y <= 0 ? 0 : other) - of.drift[k] - (x - of.mean[k]) * of.slope[k]) *
                       of.scale[k];
            const number_t<T> sum = map.addend ? y + other : y;
            return map.rectifies && sum <= 0 ? 0 : sum;
        });
    };
    plan.walk<T, N>(group, part, {map.values, BACKWARD ? map.gradient : map.addend}, visit);
}

template <typename T, int N, bool BACKWARD>
__global__ __launch_bounds__(THREADS) void map_channels(const __grid_constant__ Map map,
                                                        const __grid_constant__ Plan plan)
{
    await_turn();
    using Number = number_t<T>;
    const int64_t group = plan.group(blockIdx.x);
    if (group >= plan.groups)
        return;
    Coefficients<T, N> of(map, plan, group);
    if (!BACKWARD && map.variance) {
#pragma unroll
        for (int k = 0; k < N; k++)
            of.scale[k] *=
                rsqrt(static_cast<const Number *>(map.variance)[plan.channel<N>(group, k)] + Number(map.eps));
    }
    map_part<T, N, BACKWARD>(map, plan, group, blockIdx.y, of);
}

template <typename T>
constexpr int WIDE = sizeof(T) == 8 ? 2 : 4;

template <typename T>
bool are_aligned(const Sums &p)
{
    const void *arrays[] = {p.values,  p.gradient,   p.more,         p.output,    p.passed,
                            p.map.out, p.map.values, p.map.gradient, p.map.addend};
    uintptr_t bits = 0;
    for (const void *array : arrays)
        bits |= reinterpret_cast<uintptr_t>(array);
    return bits % (WIDE<T> * sizeof(T)) == 0;
}

Plan plan_for(th_axis axis, int pack, int64_t blocks, int64_t per_thread, bool backwards)
{
    Plan plan(axis, pack, axis.inner % pack == 0 && axis.inner / pack >= WARP);
    plan.set_width(WARP, THREADS, per_thread);
    plan.set_parts(blocks / plan.columns_of_blocks(), per_thread, backwards);
    return plan;
}

Grid grid_of(const Plan &plan)
{
    return {dim3(plan.columns_of_blocks(), plan.parts), THREADS};
}

/* It goes backwards, since the op before it has left the last elements in the cache, and the map begins with the first.
 */
template <typename T, int N>
THStatus sum_channels(th_call *call, const Sums &problem)
{
    /* A block's sums are costly to combine, so there are only as many blocks as can run at once. */
    const auto kernel = problem.gradient ? sum_parts<T, N, true> : sum_parts<T, N, false>;
    int resident = 0;
    TH_TRY(THC_STATUS(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, THREADS, 0)));
    const Plan plan = plan_for(problem.axis, N, resident * multiprocessors(call), 2 * BATCH, true);
    const int each = plan.by_channel ? 1 : int(problem.axis.inner);
    th_moments *partial = nullptr;
    TH_TRY(th_scratch(call, plan.parts * problem.axis.length * each, sizeof *partial, &partial));
    TH_TRY(launch(call, kernel, grid_of(plan), problem, plan, partial));
    const int team = plan.parts * each > 4 * WARP ? THREADS : power_of_two_for(plan.parts * each, WARP);
    return launch(call, conclude<T>, {unsigned(th_ceil_div(problem.axis.length, THREADS / team)), THREADS}, problem,
                  partial, plan.parts, each, team);
}

template <typename T, int N>
THStatus map_all(th_call *call, const Map &map)
{
    const int64_t packs = map.axis.outer * map.axis.length * map.axis.inner / N,
                  full = 4 * THREADS * multiprocessors(call);
    const Plan plan = plan_for(map.axis, N, INT32_MAX, th_min(th_ceil_div(packs, full), 2 * BATCH), false);
    return launch(call, map.gradient ? map_channels<T, N, true> : map_channels<T, N, false>, grid_of(plan), map, plan);
}

template <typename T, int N>
THStatus sum_and_map(th_call *call, const Sums &problem)
{
    if (problem.values)
        TH_TRY((sum_channels<T, N>(call, problem)));
    return problem.map.out ? map_all<T, N>(call, problem.map) : TH_OK;
}

/* Without values, there is only the map. */
template <typename T>
THStatus run(th_call *call, const Sums &problem)
{
    constexpr int N = WIDE<T>;
    const th_axis axis = problem.axis;
    const bool aligned = are_aligned<T>(problem);
    if (problem.type != TH_Double && !problem.gradient && !problem.map.gradient && problem.map.out) {
        const THStatus status =
            problem.values ? normalize_at_once(call, problem, aligned) : map_at_once(call, problem.map, aligned);
        if (status != TH_UNAVAILABLE)
            return status;
    }
    /* Long runs that packs would straddle go element by element. */
    const bool packed = aligned && (axis.inner < N * WARP ? axis.length * axis.inner : axis.inner) % N == 0;
    return (packed ? sum_and_map<T, N> : sum_and_map<T, 1>)(call, problem);
}

} // namespace
} // namespace thc::channels

THStatus th_cuda_channel_sums(th_call *call, const struct th_channel_sums *problem)
{
    return thc::with_floating_type(problem->type,
                                   [&](auto zero) { return thc::channels::run<decltype(zero)>(call, *problem); });
}

THStatus th_cuda_channel_map(th_call *call, const struct th_channel_map *problem)
{
    struct th_channel_sums only_map = {};
    only_map.type = problem->type;
    only_map.axis = problem->axis;
    only_map.map = *problem;
    return th_cuda_channel_sums(call, &only_map);
}
