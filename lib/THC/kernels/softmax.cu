/* A row that fits in registers or in shared memory is read once. Other slices are read twice: for their summary, which
 * is rescaled whenever the peak rises, and for their results. */
#include <cfloat>
#include <cuda_pipeline_primitives.h>

#include "THC/kernels/team.cuh"
#include "core/ops/softmax.h"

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

/* A thread's view of a row whose operands are aligned alike: whole packs, and one of the elements around them, if there
 * are enough. It takes HELD_PACKS packs at a time: `first`, first + team, and so on. */
template <typename Op>
struct Row {
    using T = typename Op::Element;
    using Number = typename Op::Number;
    using P = Pack<T>;
    using Packs = P[HELD_PACKS];

    const Op &op;
    int team, packs, odd; /* `odd` counts from the first pack */
    int64_t start;
    bool has_odd;
    T odd_x = T(Op::backward ? 0 : -INFINITY), odd_g = T(0); /* these have no term */

    __device__ Row(const Op &of, int64_t row, int member, int members) : op(of), team(members)
    {
        const int length = row < op.axis.outer ? int(op.axis.length) : 0;
        const int head =
            int(-reinterpret_cast<uintptr_t>(op.out + row * length) % sizeof(P) / sizeof(T)) * (length > 0);
        start = row * length + head;
        packs = (length - head) / P::size;
        odd = member < head ? member - head : member - head + packs * P::size;
        has_odd = odd < length - head;
        if (has_odd) {
            odd_x = op.values[start + odd];
            odd_g = Op::backward ? op.gradient[start + odd] : odd_g;
        }
    }

    template <typename Body>
    __device__ void for_each(int first, Body body) const
    {
#pragma unroll
        for (int i = 0; i < HELD_PACKS; i++)
            if (first + i * team < packs)
                body(i, first + i * team);
    }

    __device__ void load(Packs &to, const T *operand, int first) const
    {
        for_each(first, [&](int i, int pack) { to[i] = reinterpret_cast<const P *>(operand + start)[pack]; });
    }

    __device__ Number peak(const Packs &x, int first) const
    {
        Number highest = fmax(Op::LOWEST, Number(odd_x));
        for_each(first, [&](int i, int) {
            for (int k = 0; k < P::size; k++)
                highest = fmax(highest, Number(x[i].at[k]));
        });
        return highest;
    }

    __device__ Number sum(const Packs &x, const Packs &g, int first, Number highest) const
    {
        Number total = 0;
        for_each(first, [&](int i, int) {
            for (int k = 0; k < P::size; k++)
                total += op.term(x[i].at[k], g[i].at[k], highest);
        });
        return total;
    }

    /* Completes the sums of the team, writes the odd element's result, and returns the factor. */
    __device__ Number conclude(Summary<Number> summary) const
    {
        const Number own = summary.sum + op.term(odd_x, odd_g, summary.peak);
        const Number factor = op.factor(across_team(own, team, Number(0), Add()));
        if (has_odd)
            op.out[start + odd] = op.result(odd_x, odd_g, summary.peak, factor);
        return factor;
    }

    __device__ void write(const Packs &x, const Packs &g, int first, Number highest, Number factor) const
    {
        for_each(first, [&](int i, int pack) {
            P result;
            for (int k = 0; k < P::size; k++)
                result.at[k] = op.result(x[i].at[k], g[i].at[k], highest, factor);
            reinterpret_cast<P *>(op.out + start)[pack] = result;
        });
    }
};

/* Each team holds a row in its registers. */
template <typename Op>
__global__ __launch_bounds__(MAX_THREADS) void rows_in_registers(const __grid_constant__ Op op, int team)
{
    await_turn();
    const int member = threadIdx.x % team;
    const Row<Op> row(op, int64_t(blockIdx.x) * (blockDim.x / team) + threadIdx.x / team, member, team);
    typename Row<Op>::Packs x = {}, g = {};
    row.load(x, op.values, member);
    if (Op::backward)
        row.load(g, op.gradient, member);
    const auto peak = Op::backward ? 0 : across_team(row.peak(x, member), team, Op::LOWEST, Greater());
    row.write(x, g, member, peak, row.conclude({peak, row.sum(x, g, member, peak)}));
}

/* A block takes a row, and keeps the first `kept` packs of its values, or of its gradient, in shared memory. */
template <typename Op>
__global__ __launch_bounds__(MAX_THREADS) void long_rows(const __grid_constant__ Op op, int kept)
{
    await_turn();
    using P = typename Row<Op>::P;
    extern __shared__ __align__(16) char buffers[];
    P *store = reinterpret_cast<P *>(buffers);
    const int chunk = HELD_PACKS * blockDim.x;
    const Row<Op> row(op, blockIdx.x, threadIdx.x, blockDim.x);
    const auto *operand = Op::backward ? op.gradient : op.values;
    typename Row<Op>::Packs held = {}, other = {};
    const auto &x = Op::backward ? other : held;

    Summary<typename Op::Number> summary = {Op::LOWEST, 0};
    for (int first = threadIdx.x; first < row.packs; first += chunk) {
        row.load(held, operand, first);
        if (Op::backward && !op.logarithm)
            row.load(other, op.values, first);
        if (!Op::backward)
            summary.raise(row.peak(x, first));
        summary.sum += row.sum(x, held, first, summary.peak);
        row.for_each(first, [&](int i, int pack) {
            if (pack < kept)
                store[pack] = held[i];
        });
    }
    if (!Op::backward)
        summary.raise(across_team(summary.peak, row.team, Op::LOWEST, Greater()));
    const auto factor = row.conclude(summary);

    /* Last to first, so that what was not kept is still in the cache. */
    const P *packs = reinterpret_cast<const P *>(operand + row.start);
    for (int first = row.packs / chunk * chunk + threadIdx.x; first >= 0; first -= chunk) {
        row.for_each(first, [&](int i, int pack) { held[i] = *(pack < kept ? store + pack : packs + pack); });
        if (Op::backward)
            row.load(other, op.values, first);
        row.write(x, held, first, summary.peak, factor);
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
    await_turn();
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
    await_turn();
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

    /* A row of more than SHORT_PACKS has a team with a thread for each element outside its packs. */
    const int64_t packs = axis.length / N;
    if (packs <= SHORT_PACKS && !(aligned && axis.length % N == 0))
        return run_short_rows(call, op);
    const auto skew = [](const void *address) { return reinterpret_cast<uintptr_t>(address) % 16; };
    if (skew(op.values) != skew(op.out) || (Op::backward && skew(op.gradient) != skew(op.out)))
        return run_in_two_passes<1>(call, op);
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
