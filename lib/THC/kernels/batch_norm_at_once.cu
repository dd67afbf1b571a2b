/* The time of these kernels is one of waiting for memory, so they ask for all that they need at the start. */
#include <cuda_pipeline_primitives.h>

#include "THC/kernels/batch_norm_at_once.cuh"

#include "THC/kernels/ahead.cuh"
#include "THC/kernels/cluster.cuh"
#include "THC/kernels/team.cuh"
#include "THC/kernels/words.cuh"

namespace thc::channels
{
namespace
{

using Sums = struct th_channel_sums;
using Map = struct th_channel_map;

constexpr int PACK = 4, MAP_THREADS = 256, MOST_THREADS = 512, MOST_CHANNELS = WARP; /* of a block */

__device__ float value_at(const void *array, unsigned channel, float if_absent)
{
    return array ? static_cast<const float *>(array)[channel] : if_absent;
}

struct Coefficients {
    float mean, scale, bias;

    /* The backward pass finds the same sign. */
    __device__ float result(const Map &map, float x, float addend) const
    {
        const float y = fma(x - mean, scale, bias), sum = map.addend ? y + addend : y;
        return map.rectifies && sum <= 0 ? 0 : sum;
    }
};

/* A thread has one pack, of one channel or of several. */
template <typename T, int CHANNELS>
__global__ void __launch_bounds__(MAP_THREADS)
    map_packs(const __grid_constant__ Map map, Divider inner, Divider length, unsigned count)
{
    using P = Words<T, PACK>;
    const unsigned first = (blockIdx.x * MAP_THREADS + threadIdx.x) * PACK;
    unsigned channel[CHANNELS];
#pragma unroll
    for (int k = 0; k < CHANNELS; k++) {
        const unsigned run = inner.quotient(first + k);
        channel[k] = run - length.quotient(run) * length.divisor;
    }
    await_turn();
    if (first >= count)
        return;
    const P x = P::load(static_cast<const T *>(map.values) + first);
    const P addend = map.addend ? P::load(static_cast<const T *>(map.addend) + first) : P{};
    Coefficients of[CHANNELS];
    float spread[CHANNELS];
#pragma unroll
    for (int k = 0; k < CHANNELS; k++) {
        of[k] = {value_at(map.mean, channel[k], 0), value_at(map.weight, channel[k], 1),
                 value_at(map.bias, channel[k], 0)};
        spread[k] = value_at(map.variance ? map.variance : map.invstd, channel[k], 1);
    }
#pragma unroll
    for (int k = 0; k < CHANNELS; k++)
        of[k].scale *= map.variance ? rsqrt(spread[k] + float(map.eps)) : spread[k];
    P::store(static_cast<T *>(map.out) + first, [&](int k) { return of[k % CHANNELS].result(map, x[k], addend[k]); });
}

/* The operands as [outer x groups x run] packs. A group is a channel, or with the channels last, a pack of them. A
 * cluster takes 2^width_bits groups, and each of its blocks `share` of their packs. */
struct Holding {
    Divider run;
    unsigned groups, packs, share;
    int width_bits, parts;
    bool by_channel;
};

/* A thread's packs, which it keeps in shared memory. */
template <typename T, int N>
struct Held {
    using P = Words<T, N>;
    const Holding &h;
    P *slots;
    unsigned group, first, step, count;

    __device__ Held(const Holding &holding, void *memory) : h(holding), slots(static_cast<P *>(memory) + threadIdx.x)
    {
        group = (blockIdx.y << h.width_bits) + (threadIdx.x & ((1 << h.width_bits) - 1));
        first = blockIdx.x * h.share + (threadIdx.x >> h.width_bits);
        step = blockDim.x >> h.width_bits;
        const unsigned end = min((blockIdx.x + 1) * h.share, h.packs);
        count = group < h.groups && first < end ? (end - first + step - 1) / step : 0;
    }

    __device__ P &operator[](unsigned i) const { return slots[i * blockDim.x]; }

    __device__ unsigned element(unsigned i) const
    {
        const unsigned pack = first + i * step;
        return (pack + (h.run.quotient(pack) * (h.groups - 1) + group) * h.run.divisor) * N;
    }

    /* Calls visit(i, its pack of the array), with several loads in flight. */
    template <int BATCH, typename Visit>
    __device__ void read(const void *array, Visit visit) const
    {
#pragma unroll 1
        for (unsigned i = 0; i < count; i += BATCH) {
            P packs[BATCH] = {};
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (array && i + k < count)
                    packs[k] = P::load(static_cast<const T *>(array) + element(i + k));
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (i + k < count)
                    visit(i + k, packs[k]);
        }
    }

    __device__ void fetch(const void *values) const
    {
        if constexpr (sizeof(P) < 4) {
            read<16>(values, [&](unsigned i, P pack) { (*this)[i] = pack; });
        } else {
#pragma unroll 2
            for (unsigned i = 0; i < count; i++)
                __pipeline_memcpy_async(&(*this)[i], static_cast<const T *>(values) + element(i), sizeof(P));
            __pipeline_commit();
        }
    }

    /* A thread's few terms are summed in Float, about the first of them. */
    __device__ void sum(const float (&centre)[N], th_moments (&sums)[N]) const
    {
        __pipeline_wait_prior(0);
        const P start = count > 0 ? (*this)[0] : P{};
        float own[N], plain[N] = {}, squares[N] = {};
#pragma unroll
        for (int k = 0; k < N; k++)
            own[k] = isfinite(start[k]) ? start[k] : 0;
#pragma unroll 4
        for (unsigned i = 0; i < count; i++) {
            const P x = (*this)[i];
#pragma unroll
            for (int k = 0; k < N; k++) {
                plain[k] += x[k] - own[k];
                squares[k] += (x[k] - own[k]) * (x[k] - own[k]);
            }
        }
#pragma unroll
        for (int k = 0; k < N; k++) {
            const double gap = double(own[k]) - (isfinite(centre[k]) ? centre[k] : 0), first = plain[k] + count * gap;
            sums[k] = {first, squares[k] + gap * (plain[k] + first)};
        }
    }
};

__device__ void operator+=(th_moments &sum, th_moments term)
{
    sum = {sum.first + term.first, sum.second + term.second};
}

/* Gives each of the first `channels` threads the sums of that channel over the block. */
template <int N>
__device__ th_moments sum_of_block(const Holding &h, int channels, th_moments (&sums)[N])
{
    __shared__ th_moments of_warp[MOST_THREADS / WARP][MOST_CHANNELS];
    const int kept = h.by_channel ? 1 : N, lane = threadIdx.x % WARP;
#pragma unroll
    for (int k = 1; k < N; k++)
        if (h.by_channel)
            sums[0] += sums[k];
#pragma unroll 1
    for (int offset = 1 << h.width_bits; offset < WARP; offset *= 2) {
#pragma unroll
        for (int k = 0; k < N; k++)
            if (k < kept)
                sums[k] += {of_partner(sums[k].first, offset), of_partner(sums[k].second, offset)};
    }
#pragma unroll
    for (int k = 0; k < N; k++)
        if (k < kept && lane >> h.width_bits == 0)
            of_warp[threadIdx.x / WARP][lane * kept + k] = sums[k];
    __syncthreads();
    th_moments sum = {0, 0};
#pragma unroll 4
    for (int warp = 0; threadIdx.x < channels && warp < blockDim.x / WARP; warp++)
        sum += of_warp[warp][lane];
    return sum;
}

/* The whole of a training step's forward pass, which reads each element once. */
template <typename T, int N>
__global__ void THC_LAUNCH_BOUNDS(MOST_THREADS, 2)
    normalize_held(const __grid_constant__ Sums problem, const __grid_constant__ Holding h)
{
    extern __shared__ uint4 memory[];
    __shared__ Inbox inbox;
    alignas(16) __shared__ th_moments of_part[MAX_CLUSTER][MOST_CHANNELS];
    __shared__ Coefficients of_channel[MOST_CHANNELS];
    const Map &map = problem.map;
    const Held<T, N> held(h, memory);
    const unsigned channels = h.by_channel ? 1 : N << h.width_bits, length = unsigned(problem.axis.length);
    const unsigned channel = blockIdx.y * channels + threadIdx.x;
    const bool concludes = threadIdx.x < channels && channel < length;
    const auto own = [&](int k) { return h.by_channel ? 0 : (threadIdx.x * N + k) & (channels - 1); };
    const auto first_of = [&](unsigned which) {
        return float(static_cast<const T *>(problem.values)[min(which, length - 1) * unsigned(problem.axis.inner)]);
    };
    if (h.parts > 1)
        inbox.open(h.parts * channels * sizeof(th_moments));
    await_turn();

    held.fetch(problem.values);
    float centre[N];
#pragma unroll
    for (int k = 0; k < N; k++)
        centre[k] = first_of(blockIdx.y * channels + own(k));
    const unsigned known = concludes ? channel : 0;
    const float first = first_of(known), weight = value_at(map.weight, known, 1), bias = value_at(map.bias, known, 0);
    const float mean = value_at(problem.running_mean, known, 0),
                variance = value_at(problem.running_variance, known, 0);
#pragma unroll 1
    for (unsigned i = 0; map.addend && i < held.count; i++)
        fetch_ahead(static_cast<const T *>(map.addend) + held.element(i));

    th_moments sums[N];
    held.sum(centre, sums);
    th_moments sum = sum_of_block(h, channels, sums);
    if (h.parts > 1 && threadIdx.x < channels) {
#pragma unroll 1
        for (int part = 0; part < h.parts; part++)
            inbox.send(part, &of_part[blockIdx.x][threadIdx.x], sum);
        inbox.await_all();
        sum = {0, 0};
#pragma unroll 4
        for (int part = 0; part < h.parts; part++)
            sum += of_part[part][threadIdx.x];
    }
    th_channel_statistics statistics;
    if (concludes) {
        statistics = th_statistics_of(&problem, isfinite(first) ? first : 0, sum);
        of_channel[threadIdx.x] = {float(statistics.mean), weight * float(statistics.invstd), bias};
    }
    __syncthreads();

    Coefficients of[N];
#pragma unroll
    for (int k = 0; k < N; k++)
        of[k] = of_channel[own(k)];
    held.template read<4>(map.addend, [&](unsigned i, Words<T, N> addend) {
        const Words<T, N> x = held[i];
        x.store(static_cast<T *>(map.out) + held.element(i), [&](int k) { return of[k].result(map, x[k], addend[k]); });
    });
    if (concludes && blockIdx.x == 0)
        th_keep_statistics(&problem, channel, statistics, mean, variance);
}

/* With the channels last, blocks are as wide as leaves enough of them, but read whole sectors. */
int width_bits_for(const th_call *call, int64_t groups, int pack, int pack_bytes)
{
    constexpr int SECTOR_BYTES = 32;
    int width = power_of_two_for(groups, MOST_CHANNELS / pack);
    while (width * pack_bytes > SECTOR_BYTES &&
           th_ceil_div(groups, width) * MAX_CLUSTER < multiprocessors(call) * 9 / 10)
        width /= 2;
    return __builtin_ctz(width);
}

template <typename T, int N>
THStatus normalize_as(th_call *call, const Sums &problem)
{
    constexpr int64_t STATIC_BYTES = 14 << 10;
    const th_axis axis = problem.axis;
    Holding h;
    h.by_channel = axis.inner > 1;
    h.run = Divider(h.by_channel ? axis.inner / N : 1);
    h.groups = unsigned(h.by_channel ? axis.length : axis.length / N);
    h.packs = unsigned(axis.outer * h.run.divisor);
    h.width_bits = h.by_channel ? 0 : width_bits_for(call, h.groups, N, N * sizeof(T));

    /* Blocks share a group to fill the device, or to leave room for others that load while they store. */
    constexpr int64_t LEAST_PACKS = 512, USUAL_BYTES = 64 << 10;
    const int64_t columns = th_ceil_div(h.groups, 1 << h.width_bits), packs = int64_t(h.packs) << h.width_bits;
    const int64_t to_fill = th_min(multiprocessors(call) / columns, packs / LEAST_PACKS);
    const int64_t to_fit = th_ceil_div(packs * N * sizeof(T), USUAL_BYTES);
    h.parts = int(th_min(th_max(to_fill, to_fit), has_hopper_code(call) ? MAX_CLUSTER : 1));
    h.share = unsigned(th_ceil_div(h.packs, h.parts));

    /* Three launches beat long work on a small part of the device, or in short rows. */
    constexpr int64_t LONG_PACKS = 12288, LONG_BYTES = 120 << 10;
    const int64_t own = int64_t(h.share) << h.width_bits, bytes = own * N * sizeof(T);
    const int64_t room = int64_t(thc_properties(call)->sharedMemPerBlockOptin) - STATIC_BYTES;
    const bool idles = 2 * columns * h.parts < multiprocessors(call);
    if (bytes > room || columns > UINT16_MAX || (idles && own > LONG_PACKS) || (!h.by_channel && bytes > LONG_BYTES))
        return TH_UNAVAILABLE;
    const int threads = max(power_of_two_for(own / 2, own > 4096 ? MOST_THREADS : MOST_THREADS / 2), 2 * WARP);
    const auto kernel = normalize_held<T, N>;
    if (bytes + STATIC_BYTES > 48 << 10)
        TH_TRY(THC_STATUS(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(room))));
    return launch(call, kernel, {dim3(h.parts, columns), unsigned(threads), size_t(bytes), unsigned(h.parts)}, problem,
                  h);
}

template <typename Body>
THStatus with_float_or_narrow(th_type type, Body body)
{
    return type == TH_Float ? body(float()) : type == TH_Half ? body(__half()) : body(__nv_bfloat16());
}

int64_t count_of(th_axis axis)
{
    return axis.outer * axis.length * axis.inner;
}

} // namespace

THStatus normalize_at_once(th_call *call, const Sums &problem, bool aligned)
{
    const th_axis axis = problem.axis;
    if (count_of(axis) > INT32_MAX)
        return TH_UNAVAILABLE;
    const bool packed = aligned && (axis.inner > 1 ? axis.inner : axis.length) % PACK == 0;
    return with_float_or_narrow(problem.type, [&](auto zero) {
        return (packed ? normalize_as<decltype(zero), PACK> : normalize_as<decltype(zero), 1>)(call, problem);
    });
}

THStatus map_at_once(th_call *call, const Map &map, bool aligned)
{
    const int64_t count = count_of(map.axis);
    const bool by_channel = map.axis.inner % PACK == 0;
    /* Threads that stay with the same packs of channels save loads, which tells when there are many. */
    const bool has_packs_of_channels = !by_channel && map.axis.length * map.axis.inner % PACK == 0;
    if (!aligned || count % PACK || count > (has_packs_of_channels ? 3 << 19 : INT32_MAX - PACK * MAP_THREADS))
        return TH_UNAVAILABLE;
    return with_float_or_narrow(map.type, [&](auto zero) {
        return launch(call, by_channel ? map_packs<decltype(zero), 1> : map_packs<decltype(zero), PACK>,
                      {unsigned(th_ceil_div(count, PACK * MAP_THREADS)), MAP_THREADS}, map, Divider(map.axis.inner),
                      Divider(map.axis.length), unsigned(count));
    });
}

} // namespace thc::channels
