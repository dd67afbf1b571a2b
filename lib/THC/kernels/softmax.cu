/* A row that fits in registers or in shared memory is read once. Other slices are read twice: for their summary, which
 * is rescaled whenever the peak rises, and for their results. */
#include <cfloat>
#include <cuda_pipeline_primitives.h>

#include "THC/kernels/team.cuh"
#include "core/softmax.h"

namespace thc
{
namespace
{

constexpr int THREADS = 256, MAX_THREADS = 1024;
constexpr int HELD_PACKS = 4;

/* A slice has a peak (forward only) and a sum of terms, which gives it a factor. Results follow from those two. */
template <typename T, bool BACKWARD>
struct Softmax {
    using Element = T;
    using Number = number_t<T>;
    static constexpr bool backward = BACKWARD;
    /* The peak starts finite, so that leading elements of minus infinity add zeros and not NaN. */
    static constexpr Number LOWEST = std::is_same_v<T, double> ? -DBL_MAX : -FLT_MAX;

    T *out;
    const T *values, *gradient;
    bool logarithm;
    th_axis axis;

    __device__ Number term(Number x, Number g, Number peak) const
    {
        return !BACKWARD ? exp(x - peak) : logarithm ? g : g * x;
    }

    __device__ Number factor(Number sum) const { return BACKWARD ? sum : logarithm ? log(sum) : 1 / sum; }

    __device__ T result(Number x, Number g, Number peak, Number by) const
    {
        if (BACKWARD)
            return T(logarithm ? g - exp(x) * by : x * (g - by));
        return T(logarithm ? x - peak - by : exp(x - peak) * by);
    }
};

/* Each team holds a row of whole, aligned packs in its registers. */
template <typename Op>
__global__ __launch_bounds__(MAX_THREADS) void rows_in_registers(const Op op, int team)
{
    using Number = typename Op::Number;
    using P = Pack<typename Op::Element>;
    const int packs = int(op.axis.length / P::size), member = threadIdx.x % team;
    const int64_t row = int64_t(blockIdx.x) * (blockDim.x / team) + threadIdx.x / team, first = row * packs + member;
    const int left = row < op.axis.outer ? packs - member : 0;

    P x[HELD_PACKS] = {}, g[HELD_PACKS] = {};
#pragma unroll
    for (int i = 0; i < HELD_PACKS; i++)
        if (i * team < left) {
            x[i] = reinterpret_cast<const P *>(op.values)[first + i * team];
            if (Op::backward)
                g[i] = reinterpret_cast<const P *>(op.gradient)[first + i * team];
        }

    Number peak = Op::LOWEST, sum = 0;
    if (!Op::backward) {
#pragma unroll
        for (int i = 0; i < HELD_PACKS; i++)
            if (i * team < left)
                for (int k = 0; k < P::size; k++)
                    peak = fmax(peak, Number(x[i].at[k]));
        peak = across_team(peak, team, Op::LOWEST, Greater());
    }
#pragma unroll
    for (int i = 0; i < HELD_PACKS; i++)
        if (i * team < left)
            for (int k = 0; k < P::size; k++)
                sum += op.term(x[i].at[k], g[i].at[k], peak);
    const Number factor = op.factor(across_team(sum, team, Number(0), Add()));
#pragma unroll
    for (int i = 0; i < HELD_PACKS; i++)
        if (i * team < left) {
            P result;
            for (int k = 0; k < P::size; k++)
                result.at[k] = op.result(x[i].at[k], g[i].at[k], peak, factor);
            reinterpret_cast<P *>(op.out)[first + i * team] = result;
        }
}

/* Starts to copy elements into a buffer with 16 bytes to spare, and returns where they will be. They keep their
 * alignment, so that all but the ends can move as packs. */
template <typename T>
__device__ T *fetch(char *buffer, const T *from, int count)
{
    constexpr int N = Pack<T>::size;
    const int skew = int(reinterpret_cast<uintptr_t>(from) / sizeof(T) % N);
    T *to = reinterpret_cast<T *>(buffer) + skew;
    const int head = min(count, (N - skew) % N), tail = count - (count - head) % N;
    for (int i = head + threadIdx.x * N; i < tail; i += blockDim.x * N)
        __pipeline_memcpy_async(to + i, from + i, sizeof(Pack<T>));
    if (threadIdx.x < head + count - tail) {
        const int i = threadIdx.x < head ? threadIdx.x : tail + threadIdx.x - head;
        to[i] = from[i];
    }
    return to;
}

/* A block holds `rows` consecutive rows of any length and alignment in shared memory. */
template <typename Op>
__global__ __launch_bounds__(MAX_THREADS) void rows_in_shared_memory(const Op op, int team, int rows, int buffer_bytes)
{
    using T = typename Op::Element;
    using Number = typename Op::Number;
    extern __shared__ __align__(16) char buffers[];
    const int length = int(op.axis.length), member = threadIdx.x % team;
    const int64_t first_row = int64_t(blockIdx.x) * rows, start = first_row * length;
    const int count = int(th_min(rows, op.axis.outer - first_row)) * length;
    T *x = fetch(buffers, op.values + start, count), *out = op.out + start;
    const T *g = Op::backward ? fetch(buffers + buffer_bytes, op.gradient + start, count) : x;
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

    /* The stores of small teams would be scattered, so those go through shared memory too. */
    const bool direct = team >= WARP;
    T *to = direct ? out : x;
    for (int done = 0; done < count; done += blockDim.x / team * length) {
        const int row = done + threadIdx.x / team * length, end = min(row + length, count);
        Number peak = Op::LOWEST, sum = 0;
        if (!Op::backward) {
#pragma unroll 4
            for (int i = row + member; i < end; i += team)
                peak = fmax(peak, Number(x[i]));
            peak = across_team(peak, team, Op::LOWEST, Greater());
        }
#pragma unroll 4
        for (int i = row + member; i < end; i += team)
            sum += op.term(x[i], g[i], peak);
        const Number factor = op.factor(across_team(sum, team, Number(0), Add()));
#pragma unroll 4
        for (int i = row + member; i < end; i += team)
            to[i] = op.result(x[i], g[i], peak, factor);
    }
    if (direct)
        return;
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        out[i] = x[i];
}

template <typename Number>
struct Summary {
    Number peak, sum;
};

/* Slices that are split among blocks take three launches, which pass summaries through scratch memory. */
enum Phase { WHOLE, SUMMARISE_PARTS, MERGE_PARTS, FINISH_PARTS };

/* A block takes `width` packs of N adjacent slices, and the part of their length that blockIdx.y stands for. */
template <typename Op, int N>
__global__ __launch_bounds__(THREADS) void slices_in_two_passes(const Op op, Phase phase, int width, int parts,
                                                                Summary<typename Op::Number> *summaries)
{
    using Number = typename Op::Number;
    using P = Pack<typename Op::Element, N>;
    constexpr int BATCH = N == 1 ? 8 : 4;
    const int64_t length = op.axis.length, slices = op.axis.outer * op.axis.inner, stride = op.axis.inner / N;
    const int64_t column = int64_t(blockIdx.x) * width + threadIdx.x % width;
    const int depth = THREADS / width, member = threadIdx.x / width;
    const bool active = column * N < slices;
    const int64_t start = column / stride * stride * length + column % stride, share = th_ceil_div(length, parts);
    const int64_t first = blockIdx.y * share + member, end = active ? th_min((blockIdx.y + 1) * share, length) : 0;

    P x[BATCH] = {}, g[BATCH] = {};
    const auto load = [&](int64_t at) {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (at + i * depth < end) {
                x[i] = reinterpret_cast<const P *>(op.values)[start + (at + i * depth) * stride];
                if (Op::backward)
                    g[i] = reinterpret_cast<const P *>(op.gradient)[start + (at + i * depth) * stride];
            }
    };
    Summary<Number> total[N] = {};
    const auto raise = [&](int k, Number peak) {
        if (!Op::backward && peak > total[k].peak)
            total[k] = {peak, total[k].sum * exp(total[k].peak - peak)};
    };
#pragma unroll
    for (int k = 0; k < N; k++)
        total[k] = phase == FINISH_PARTS && active ? summaries[column * N + k] : Summary<Number>{Op::LOWEST, 0};

    if (phase == MERGE_PARTS) {
        for (int part = member; active && part < parts; part += depth)
#pragma unroll
            for (int k = 0; k < N; k++) {
                const Summary<Number> other = summaries[part * slices + column * N + k];
                raise(k, other.peak);
                total[k].sum += Op::backward ? other.sum : other.sum * exp(other.peak - total[k].peak);
            }
    } else if (phase != FINISH_PARTS) {
        for (int64_t at = first; at < end; at += BATCH * depth) {
            load(at);
#pragma unroll
            for (int k = 0; k < N; k++) {
                Number peak = Op::LOWEST, sum = 0;
                for (int i = 0; i < BATCH; i++)
                    peak = at + i * depth < end ? fmax(peak, Number(x[i].at[k])) : peak;
                raise(k, peak);
                for (int i = 0; i < BATCH; i++)
                    sum += at + i * depth < end ? op.term(x[i].at[k], g[i].at[k], total[k].peak) : 0;
                total[k].sum += sum;
            }
        }
    }
    if (phase != FINISH_PARTS) {
#pragma unroll
        for (int k = 0; k < N; k++) {
            if (!Op::backward)
                raise(k, down_column<THREADS>(total[k].peak, width, Greater()));
            total[k].sum = down_column<THREADS>(total[k].sum, width, Add());
            if (phase != WHOLE && active && member == 0)
                summaries[blockIdx.y * slices + column * N + k] = total[k];
        }
        if (phase != WHOLE)
            return;
    }

    Number factor[N];
#pragma unroll
    for (int k = 0; k < N; k++)
        factor[k] = op.factor(total[k].sum);
    for (int64_t at = first; at < end; at += BATCH * depth) {
        load(at);
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (at + i * depth < end) {
                P result;
                for (int k = 0; k < N; k++)
                    result.at[k] = op.result(x[i].at[k], g[i].at[k], total[k].peak, factor[k]);
                reinterpret_cast<P *>(op.out)[start + (at + i * depth) * stride] = result;
            }
    }
}

template <int N, typename Op>
THStatus run_in_two_passes(th_call *call, const Op &op)
{
    constexpr int MIN_PER_THREAD = 16, BLOCKS_PER_MULTIPROCESSOR = 16;
    const th_axis axis = op.axis;
    const int depth = power_of_two_for(axis.length / MIN_PER_THREAD, THREADS / power_of_two_for(axis.inner / N, WARP));
    const int width = THREADS / depth;
    const int64_t blocks = th_ceil_div(axis.outer * axis.inner / N, width);
    const int parts = int(
        th_min(BLOCKS_PER_MULTIPROCESSOR * multiprocessors(call) / blocks, axis.length / (2 * MIN_PER_THREAD * depth)));
    const auto kernel = slices_in_two_passes<Op, N>;
    const Grid whole = {unsigned(blocks), THREADS}, split = {dim3(blocks, parts), THREADS};
    if (parts < 2)
        return launch(call, kernel, whole, op, WHOLE, width, 1, nullptr);
    Summary<typename Op::Number> *summaries = nullptr;
    TH_TRY(th_scratch(call, parts * axis.outer * axis.inner, sizeof *summaries, &summaries));
    TH_TRY(launch(call, kernel, split, op, SUMMARISE_PARTS, width, parts, summaries));
    TH_TRY(launch(call, kernel, whole, op, MERGE_PARTS, width, parts, summaries));
    return launch(call, kernel, split, op, FINISH_PARTS, width, parts, summaries);
}

/* The threads that share a row of `count` items, at about `each` for a thread. */
int team_for(int64_t count, int each)
{
    const int64_t threads = th_ceil_div(count, each);
    return threads <= WARP ? power_of_two_for(threads, WARP)
                           : int(th_min(MAX_THREADS, th_ceil_div(threads, WARP) * WARP));
}

template <typename Op>
THStatus run(th_call *call, const Op &op)
{
    using T = typename Op::Element;
    constexpr int N = Pack<T>::size, COLUMNS = N < 4 ? N : 4, OPERANDS = Op::backward ? 2 : 1;
    const th_axis axis = op.axis;
    const bool aligned = is_aligned(op.out, 16) && is_aligned(op.values, 16) && is_aligned(op.gradient, 16);
    if (axis.inner > 1)
        return aligned && axis.inner % COLUMNS == 0 ? run_in_two_passes<COLUMNS>(call, op)
                                                    : run_in_two_passes<1>(call, op);

    if (aligned && axis.length % N == 0 && axis.length / N <= HELD_PACKS * MAX_THREADS) {
        /* Two threads side by side write whole sectors. */
        const int team = int(th_max(team_for(axis.length / N, HELD_PACKS), axis.length > N ? 2 : 1));
        const int threads = team > WARP ? team : THREADS;
        return launch(call, rows_in_registers<Op>,
                      {unsigned(th_ceil_div(axis.outer, threads / team)), unsigned(threads)}, op, team);
    }

    constexpr int PER_THREAD = 24, STATIC_BYTES = 1024;
    const int team = team_for(axis.length, PER_THREAD), threads = team > WARP ? team : THREADS;
    const int rows = threads / team * int(th_max(1, PER_THREAD * team / axis.length));
    const int64_t buffer_bytes = (th_ceil_div(rows * axis.length, N) + 1) * 16;
    const int limit = int(thc_properties(call)->sharedMemPerBlockOptin) - STATIC_BYTES;
    if (OPERANDS * buffer_bytes > limit)
        return run_in_two_passes<1>(call, op);
    if (OPERANDS * buffer_bytes > int64_t(thc_properties(call)->sharedMemPerBlock) - STATIC_BYTES)
        TH_TRY(THC_STATUS(
            cudaFuncSetAttribute(rows_in_shared_memory<Op>, cudaFuncAttributeMaxDynamicSharedMemorySize, limit)));
    const Grid grid = {unsigned(th_ceil_div(axis.outer, rows)), unsigned(threads), size_t(OPERANDS * buffer_bytes)};
    return launch(call, rows_in_shared_memory<Op>, grid, op, team, rows, int(buffer_bytes));
}

} // namespace
} // namespace thc

THStatus th_cuda_softmax(th_call *call, const struct th_softmax *problem)
{
    using namespace thc;
    return with_floating_type(problem->type, [&](auto zero) {
        using T = decltype(zero);
        T *out = static_cast<T *>(problem->out);
        const T *values = static_cast<const T *>(problem->values),
                *gradient = static_cast<const T *>(problem->gradient);
        return gradient ? run(call, Softmax<T, true>{out, values, gradient, problem->logarithm, problem->axis})
                        : run(call, Softmax<T, false>{out, values, nullptr, problem->logarithm, problem->axis});
    });
}
