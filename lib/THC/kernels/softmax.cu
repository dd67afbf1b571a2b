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

template <typename Number>
struct Summary {
    Number peak, sum;

    __device__ void raise(Number to)
    {
        if (to > peak)
            *this = {to, sum * exp(peak - to)};
    }
};

/* A row as packs that are aligned in `out`, and so reach past its ends. There they read as elements without a term. */
template <typename Op>
struct Row {
    using T = typename Op::Element;
    using Number = typename Op::Number;
    using P = Pack<T>;

    const Op &op;
    int64_t start; /* of the first pack */
    int begin, end;

    __device__ Row(const Op &of, int64_t row) : op(of)
    {
        begin = int(reinterpret_cast<uintptr_t>(op.out + row * op.axis.length) / sizeof(T) % P::size);
        start = row * op.axis.length - begin;
        end = row < op.axis.outer ? begin + int(op.axis.length) : 0;
    }

    __device__ bool has(int pack) const { return pack * P::size < end; }
    __device__ bool fills(int pack) const { return pack * P::size >= begin && (pack + 1) * P::size <= end; }
    __device__ bool contains(int i) const { return i >= begin && i < end; }

    __device__ P load(const T *operand, int pack) const
    {
        const T *from = operand + start + pack * P::size;
        if (fills(pack) && is_aligned(from, sizeof(P)))
            return *reinterpret_cast<const P *>(from);
        P loaded;
#pragma unroll
        for (int k = 0; k < P::size; k++)
            loaded.at[k] = contains(pack * P::size + k) ? from[k] : T(Op::backward ? 0 : -INFINITY);
        return loaded;
    }

    /* Adds the packs first, first + step, ... to a summary. */
    __device__ void add(Summary<Number> &summary, const P (&x)[HELD_PACKS], const P (&g)[HELD_PACKS], int first,
                        int step) const
    {
        Number sum = 0;
#pragma unroll
        for (int i = 0; i < HELD_PACKS; i++)
            if (has(first + i * step))
                for (int k = 0; k < P::size; k++)
                    sum += op.term(x[i].at[k], g[i].at[k], summary.peak);
        summary.sum += sum;
    }

    __device__ Number peak(const P (&x)[HELD_PACKS], int first, int step) const
    {
        Number highest = Op::LOWEST;
#pragma unroll
        for (int i = 0; i < HELD_PACKS; i++)
            if (has(first + i * step))
                for (int k = 0; k < P::size; k++)
                    highest = fmax(highest, Number(x[i].at[k]));
        return highest;
    }

    __device__ void finish(const P (&x)[HELD_PACKS], const P (&g)[HELD_PACKS], int first, int step, Number highest,
                           Number factor) const
    {
#pragma unroll
        for (int i = 0, pack = first; i < HELD_PACKS; i++, pack += step) {
            if (!has(pack))
                return;
            P result;
            for (int k = 0; k < P::size; k++)
                result.at[k] = op.result(x[i].at[k], g[i].at[k], highest, factor);
            T *to = op.out + start + pack * P::size;
            if (fills(pack))
                *reinterpret_cast<P *>(to) = result;
            else
                for (int k = 0; k < P::size; k++)
                    if (contains(pack * P::size + k))
                        to[k] = result.at[k];
        }
    }
};

/* Each team holds a row in its registers. */
template <typename Op>
__global__ __launch_bounds__(MAX_THREADS) void rows_in_registers(const __grid_constant__ Op op, int team)
{
    using Number = typename Op::Number;
    const int member = threadIdx.x % team;
    const Row<Op> row(op, int64_t(blockIdx.x) * (blockDim.x / team) + threadIdx.x / team);
    typename Row<Op>::P x[HELD_PACKS] = {}, g[HELD_PACKS] = {};
#pragma unroll
    for (int i = 0; i < HELD_PACKS; i++)
        if (row.has(member + i * team)) {
            x[i] = row.load(op.values, member + i * team);
            if (Op::backward)
                g[i] = row.load(op.gradient, member + i * team);
        }
    Summary<Number> summary = {Op::LOWEST, 0};
    if (!Op::backward)
        summary.peak = across_team(row.peak(x, member, team), team, Op::LOWEST, Greater());
    row.add(summary, x, g, member, team);
    row.finish(x, g, member, team, summary.peak, op.factor(across_team(summary.sum, team, Number(0), Add())));
}

/* A block takes a row, and keeps the first `kept` packs of its values, or of its gradient, in shared memory. */
template <typename Op>
__global__ __launch_bounds__(MAX_THREADS) void long_rows(const __grid_constant__ Op op, int kept)
{
    using Number = typename Op::Number;
    using P = typename Row<Op>::P;
    extern __shared__ __align__(16) char buffers[];
    P *store = reinterpret_cast<P *>(buffers);
    const int team = blockDim.x;
    const Row<Op> row(op, blockIdx.x);
    const auto *operand = Op::backward ? op.gradient : op.values;
    P held[HELD_PACKS] = {}, other[HELD_PACKS] = {};
    const auto &x = Op::backward ? other : held;

    Summary<Number> summary = {Op::LOWEST, 0};
    for (int first = threadIdx.x; row.has(first); first += HELD_PACKS * team) {
#pragma unroll
        for (int i = 0, pack = first; i < HELD_PACKS; i++, pack += team)
            if (row.has(pack)) {
                held[i] = row.load(operand, pack);
                if (Op::backward && !op.logarithm)
                    other[i] = row.load(op.values, pack);
            }
        if (!Op::backward)
            summary.raise(row.peak(x, first, team));
        row.add(summary, x, held, first, team);
#pragma unroll
        for (int i = 0; i < HELD_PACKS; i++)
            if (first + i * team < kept)
                store[first + i * team] = held[i];
    }
    if (!Op::backward)
        summary.raise(across_team(summary.peak, team, Op::LOWEST, Greater()));
    const Number factor = op.factor(across_team(summary.sum, team, Number(0), Add()));

    /* Last to first, so that what was not kept is still in the cache. */
    const int chunk = HELD_PACKS * team;
    for (int first = row.end / P::size / chunk * chunk + threadIdx.x; first >= 0; first -= chunk) {
#pragma unroll
        for (int i = 0, pack = first; i < HELD_PACKS; i++, pack += team)
            if (row.has(pack)) {
                held[i] = pack < kept ? store[pack] : row.load(operand, pack);
                if (Op::backward)
                    other[i] = row.load(op.values, pack);
            }
        row.finish(x, held, first, team, summary.peak, factor);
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

/* A block passes `rows` consecutive rows through shared memory, where small teams can take them element by element. */
template <typename Op>
__global__ __launch_bounds__(THREADS) void short_rows(const Op op, int team, int rows, int buffer_bytes)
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
            x[i] = op.result(x[i], g[i], peak, factor);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        out[i] = x[i];
}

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
    const auto load = [&](int64_t at, bool with_values) {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (at + i * depth < end) {
                if (with_values)
                    x[i] = reinterpret_cast<const P *>(op.values)[start + (at + i * depth) * stride];
                if (Op::backward)
                    g[i] = reinterpret_cast<const P *>(op.gradient)[start + (at + i * depth) * stride];
            }
    };
    Summary<Number> total[N] = {};
#pragma unroll
    for (int k = 0; k < N; k++)
        total[k] = phase == FINISH_PARTS && active ? summaries[column * N + k] : Summary<Number>{Op::LOWEST, 0};

    if (phase == MERGE_PARTS) {
        for (int part = member; active && part < parts; part += depth)
#pragma unroll
            for (int k = 0; k < N; k++) {
                const Summary<Number> other = summaries[part * slices + column * N + k];
                total[k].raise(other.peak);
                total[k].sum += Op::backward ? other.sum : other.sum * exp(other.peak - total[k].peak);
            }
    } else if (phase != FINISH_PARTS) {
        for (int64_t at = first; at < end; at += BATCH * depth) {
            load(at, !Op::backward || !op.logarithm);
#pragma unroll
            for (int k = 0; k < N; k++) {
                Number peak = Op::LOWEST, sum = 0;
                for (int i = 0; i < BATCH; i++)
                    peak = at + i * depth < end ? fmax(peak, Number(x[i].at[k])) : peak;
                if (!Op::backward)
                    total[k].raise(peak);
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
                total[k].raise(down_column<THREADS>(total[k].peak, width, Greater()));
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
        load(at, true);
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

template <typename Op>
THStatus run_short_rows(th_call *call, const Op &op)
{
    constexpr int N = Pack<typename Op::Element>::size, PER_THREAD = 4 * N;
    const int length = int(op.axis.length), team = power_of_two_for(th_ceil_div(length, PER_THREAD), WARP);
    const int rows = THREADS / team * (PER_THREAD * team / length), buffer_bytes = (rows * length / N + 2) * 16;
    const Grid grid = {unsigned(th_ceil_div(op.axis.outer, rows)), THREADS,
                       size_t(Op::backward ? 2 : 1) * buffer_bytes};
    return launch(call, short_rows<Op>, grid, op, team, rows, buffer_bytes);
}

template <typename Op>
THStatus run_in_registers(th_call *call, const Op &op, int packs)
{
    /* The threads of a team should cover whole sectors, and better whole cache lines. */
    const int least = int(th_ceil_div(packs, HELD_PACKS)), wide = power_of_two_for(packs > 2 ? packs / 2 : packs, 8);
    const int team = least > WARP ? int(th_ceil_div(least, WARP)) * WARP : max(power_of_two_for(least, WARP), wide);
    const int threads = team > WARP ? team : THREADS;
    const Grid grid = {unsigned(th_ceil_div(op.axis.outer, threads / team)), unsigned(threads)};
    return launch(call, rows_in_registers<Op>, grid, op, team);
}

template <typename Op>
THStatus run_long_rows(th_call *call, const Op &op, int packs)
{
    constexpr int STATIC_BYTES = 1024;
    const int limit = int(thc_properties(call)->sharedMemPerBlockOptin) - STATIC_BYTES, kept = min(packs, limit / 16);
    TH_TRY(THC_STATUS(cudaFuncSetAttribute(long_rows<Op>, cudaFuncAttributeMaxDynamicSharedMemorySize, limit)));
    const unsigned threads = 2 * 16 * kept < limit ? MAX_THREADS / 2 : MAX_THREADS; /* two blocks, if they fit */
    return launch(call, long_rows<Op>, {unsigned(op.axis.outer), threads, size_t(16) * kept}, op, kept);
}

template <typename Op>
THStatus run(th_call *call, const Op &op)
{
    constexpr int N = Pack<typename Op::Element>::size, COLUMNS = N < 4 ? N : 4;
    constexpr int64_t SHORT_PACKS = 32, PACKS_WORTH_SPLITTING = 1 << 15, MAX_LENGTH = 1 << 30;
    const th_axis axis = op.axis;
    const bool aligned = is_aligned(op.out, 16) && is_aligned(op.values, 16) && is_aligned(op.gradient, 16);
    if (axis.inner > 1)
        return aligned && axis.inner % COLUMNS == 0 ? run_in_two_passes<COLUMNS>(call, op)
                                                    : run_in_two_passes<1>(call, op);

    const bool whole = aligned && axis.length % N == 0;
    const int64_t packs = whole ? axis.length / N : th_ceil_div(axis.length + N - 1, N);
    if (!whole && packs <= SHORT_PACKS)
        return run_short_rows(call, op);
    if (packs <= HELD_PACKS * MAX_THREADS)
        return run_in_registers(call, op, int(packs));
    if (axis.length > MAX_LENGTH || (packs > PACKS_WORTH_SPLITTING && axis.outer < multiprocessors(call) / 2))
        return run_in_two_passes<1>(call, op);
    return run_long_rows(call, op, int(packs));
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
