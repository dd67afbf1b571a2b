/* A row that fits in registers or in shared memory is read once. Other slices are read twice: for their summary, which
 * is rescaled whenever the peak rises, and for their results. */
#include <cuda_pipeline_primitives.h>

#include "THC/kernels/exponentials.cuh"
#include "THC/kernels/words.cuh"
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
    static constexpr Number LOWEST = thc::LOWEST<Number>;

    T *out;
    const T *values, *gradient;
    bool logarithm;
    th_axis axis;

    /* For results, which unlike terms must not lose BFloat16's smallest numbers. */
    __device__ static Number chance(Number x)
    {
        return std::is_same_v<T, __nv_bfloat16> ? __expf(x) : exponential<T>(x);
    }

    __device__ Number term(Number x, Number g, Number peak) const
    {
        return !BACKWARD ? exponential<T>(x - peak) : logarithm ? g : g * x;
    }

    __device__ Number factor(Number sum) const { return BACKWARD ? sum : logarithm ? log(sum) : 1 / sum; }

    __device__ Number result(Number x, Number g, Number peak, Number by) const
    {
        if (BACKWARD)
            return logarithm ? g - chance(x) * by : x * (g - by);
        return logarithm ? x - peak - by : chance(x - peak) * by;
    }
};

/* Backward, the peak does not rise, and the sum is a plain one. */
template <typename Op>
using Summary = Exponentials<typename Op::Element>;

/* A thread's view of a row whose operands are aligned alike: whole packs, and one of the elements around them, if there
 * are enough. It takes HELD_PACKS packs at a time: `first`, first + team, and so on. */
template <typename Op>
struct Row {
    using T = typename Op::Element;
    using Number = typename Op::Number;
    using P = Words<T>;
    using Packs = P[HELD_PACKS];

    const Op &op;
    int team, packs, odd; /* `odd` counts from the first pack */
    int64_t start;
    bool has_odd;
    T odd_x = T(Op::backward ? 0 : -INFINITY), odd_g = T(0); /* these have no term */

    /* Of `length` elements from `offset`. */
    __device__ Row(const Op &of, int64_t offset, int length, int member, int members) : op(of), team(members)
    {
        const int head = min(length, int(-reinterpret_cast<uintptr_t>(op.out + offset) % sizeof(P) / sizeof(T)));
        start = offset + head;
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
                highest = fmax(highest, x[i][k]);
        });
        return highest;
    }

    __device__ Number sum(const Packs &x, const Packs &g, int first, Number highest) const
    {
        Number total = 0;
        for_each(first, [&](int i, int) {
            for (int k = 0; k < P::size; k++)
                total += op.term(x[i][k], g[i][k], highest);
        });
        return total;
    }

    __device__ Number total(Number own, Number highest) const
    {
        if (has_odd)
            own += op.term(odd_x, odd_g, highest);
        return across_team(own, team, Number(0), Add());
    }

    /* As `sum`, but the elements become their terms, of which the results are multiples. */
    __device__ Number keep_terms(Packs &x, int first, Number highest) const
    {
        Number total = 0;
        for_each(first, [&](int i, int) {
            for (int k = 0; k < P::size; k++)
                total += x[i].words.at[k] = op.term(x[i][k], 0, highest);
        });
        return total;
    }

    __device__ void write_multiples(const Packs &terms, int first, Number factor) const
    {
        for_each(first, [&](int i, int pack) {
            reinterpret_cast<P *>(op.out + start)[pack] = P::of([&](int k) { return terms[i][k] * factor; });
        });
    }

    /* Writes the odd element's result, and returns the factor. */
    __device__ Number conclude(Summary<Op> summary) const
    {
        const Number factor = op.factor(summary.sum);
        if (has_odd)
            op.out[start + odd] = T(op.result(odd_x, odd_g, summary.peak, factor));
        return factor;
    }

    __device__ void write(const Packs &x, const Packs &g, int first, Number highest, Number factor) const
    {
        for_each(first, [&](int i, int pack) {
            reinterpret_cast<P *>(op.out + start)[pack] =
                P::of([&](int k) { return op.result(x[i][k], g[i][k], highest, factor); });
        });
    }
};

/* Each team holds a row in its registers, or each block of a cluster a piece of one. */
template <typename Op>
__global__ __launch_bounds__(MAX_THREADS) void rows_in_registers(const __grid_constant__ Op op, Divider by_team,
                                                                 int teams, Divider by_pieces, int piece_length)
{
    __shared__ Exchange<typename Op::Number> exchange;
    const bool is_clustered = by_pieces.divisor > 1;
    if (is_clustered)
        exchange.open();
    const int part = by_pieces.quotient(blockIdx.x), left = (blockIdx.x - part * by_pieces.divisor) * piece_length;
    const int team = by_team.divisor, own_team = by_team.quotient(threadIdx.x), member = threadIdx.x - own_team * team;
    const int64_t number = int64_t(part) * teams + own_team;
    const int length = number < op.axis.outer ? min(piece_length, int(op.axis.length) - left) : 0;
    await_turn();
    const Row<Op> row(op, number * op.axis.length + left, length, member, team);
    typename Row<Op>::Packs x = {}, g = {};
    row.load(x, op.values, member);
    if (Op::backward)
        row.load(g, op.gradient, member);
    Summary<Op> summary;
    if (!Op::backward)
        summary.peak = across_team(row.peak(x, member), team, Op::LOWEST, Greater());
    const auto own_peak = summary.peak;
    const bool keeps_terms = !Op::backward && !is_narrow<typename Op::Element> && !op.logarithm;
    summary.sum =
        row.total(keeps_terms ? row.keep_terms(x, member, own_peak) : row.sum(x, g, member, own_peak), own_peak);
    if (is_clustered) {
        exchange.await_others();
        summary.join_cluster(exchange);
    }
    const auto factor = row.conclude(summary);
    if (keeps_terms)
        row.write_multiples(x, member, is_clustered ? factor * op.chance(own_peak - summary.peak) : factor);
    else
        row.write(x, g, member, summary.peak, factor);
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
    const Row<Op> row(op, blockIdx.x * op.axis.length, int(op.axis.length), threadIdx.x, blockDim.x);
    const auto *operand = Op::backward ? op.gradient : op.values;
    typename Row<Op>::Packs held = {}, other = {};
    const auto &x = Op::backward ? other : held;

    Summary<Op> summary = {Op::LOWEST, 0};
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
    summary.sum = row.total(summary.sum, summary.peak);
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

template <typename T>
constexpr int HELD_ELEMENTS = sizeof(T) < 8 ? 16 : 8;

/* For a thread that has `count` elements of a slice, `gap` apart. across(value, op) reduces over the threads
 * that have the others. */
template <typename Op, typename T, typename Gap, typename Across>
__device__ void hold_elements(const Op &op, T *out, const T *values, const T *gradient, Gap gap, int count,
                              Across across)
{
    using Number = typename Op::Number;
    constexpr int HELD = HELD_ELEMENTS<T>;
    const auto for_each = [&](auto body) {
#pragma unroll
        for (int i = 0; i < HELD && (i % 4 > 0 || i < count); i++)
            if (i < count)
                body(i);
    };
    T x[HELD], g[HELD];
    for_each([&](int i) {
        x[i] = values[i * gap];
        if (Op::backward)
            g[i] = gradient[i * gap];
    });
    Number sum = 0;
    if constexpr (Op::backward) {
        for_each([&](int i) { sum += op.term(x[i], g[i], 0); });
        sum = across(sum, Add());
        for_each([&](int i) { out[i * gap] = T(op.result(x[i], g[i], 0, sum)); });
    } else {
        Number y[HELD], peak = Op::LOWEST;
        for_each([&](int i) { peak = fmax(peak, y[i] = Number(x[i])); });
        peak = across(peak, Greater());
        for_each([&](int i) {
            const Number term = op.chance(y[i] - peak);
            y[i] = op.logarithm ? y[i] - peak : term;
            sum += term;
        });
        const Number by = op.factor(across(sum, Add()));
        for_each([&](int i) { out[i * gap] = T(op.logarithm ? y[i] - by : y[i] * by); });
    }
}

/* Calls move(i, uint4()) or move(i, T()) for a thread's share of `count` elements: packs where `model` has them. */
template <typename T, typename Move>
__device__ void for_each_move(const T *model, int count, Move move)
{
    constexpr int N = Pack<T>::size;
    const int head = min(count, int(-reinterpret_cast<uintptr_t>(model) / sizeof(T) % N)),
              tail = count - (count - head) % N;
    for (int i = head + threadIdx.x * N; i < tail; i += THREADS * N)
        move(i, uint4());
    if (threadIdx.x < head + count - tail)
        move(threadIdx.x < head ? threadIdx.x : tail + threadIdx.x - head, T());
}

/* Starts to copy elements into a buffer with 16 bytes to spare, and returns where they will be. They keep their
 * alignment, so that all but the ends can move as packs. */
template <typename T>
__device__ T *fetch(char *buffer, const T *from, int count)
{
    T *to = reinterpret_cast<T *>(buffer + reinterpret_cast<uintptr_t>(from) % 16);
    for_each_move(from, count, [&](int i, auto item) {
        if constexpr (sizeof item == sizeof(T))
            to[i] = from[i];
        else
            __pipeline_memcpy_async(to + i, from + i, sizeof item);
    });
    return to;
}

/* A block passes `rows` consecutive rows through shared memory, where teams of 2^team_bits take them element by
 * element. */
template <typename Op>
__global__ __launch_bounds__(THREADS) void short_rows(const Op op, int team_bits, int rows, int buffer_bytes)
{
    using T = typename Op::Element;
    extern __shared__ __align__(16) char buffers[];
    const int length = int(op.axis.length), team = 1 << team_bits, member = threadIdx.x & (team - 1);
    const int64_t first_row = int64_t(blockIdx.x) * rows, start = first_row * length;
    const int count = int(th_min(rows, op.axis.outer - first_row)) * length,
              own = (length - member + team - 1) >> team_bits;
    await_turn();
    T *x = fetch(buffers, op.values + start, count), *out = op.out + start;
    const T *g = Op::backward ? fetch(buffers + buffer_bytes, op.gradient + start, count) : x;
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

#pragma unroll 1
    for (int done = 0; done < count; done += (THREADS >> team_bits) * length) {
        const int row = done + (threadIdx.x >> team_bits) * length, at = row + member;
        hold_elements(op, x + at, x + at, g + at, team, row < count ? own : 0,
                      [&](auto value, auto by) { return across_lanes(value, team, by); });
    }
    __syncthreads();
    if ((op.out - op.values) % Pack<T>::size == 0)
        for_each_move(out, count, [&](int i, auto item) {
            *reinterpret_cast<decltype(item) *>(out + i) = *reinterpret_cast<decltype(item) *>(x + i);
        });
    else
        for (int i = threadIdx.x; i < count; i += THREADS)
            out[i] = x[i];
}

/* A block holds 2^width_bits adjacent slices in its registers. */
template <typename Op>
__global__ __launch_bounds__(THREADS) void short_columns(const Op op, Divider by_inner, int width_bits)
{
    const int width = 1 << width_bits, depth = THREADS >> width_bits, member = threadIdx.x >> width_bits;
    const unsigned slice = (blockIdx.x << width_bits) + (threadIdx.x & (width - 1)), outer = by_inner.quotient(slice);
    const int64_t at = (outer * (op.axis.length - 1) + member) * op.axis.inner + slice;
    const int count = outer < op.axis.outer ? (int(op.axis.length) - member + depth - 1) * width / THREADS : 0;
    await_turn();
    hold_elements(op, op.out + at, op.values + at, op.gradient + at, depth * op.axis.inner, count,
                  [&](auto value, auto by) { return down_column<THREADS>(value, width, by); });
}

/* Slices that are split among blocks take three launches, which pass summaries through scratch memory. */
enum Phase { WHOLE, SUMMARISE_PARTS, MERGE_PARTS, FINISH_PARTS };

/* A block takes `width` packs of N adjacent slices, and the part of their length that blockIdx.y stands for. */
template <typename Op, int N>
__global__ __launch_bounds__(THREADS) void slices_in_two_passes(const Op op, Phase phase, int width, int parts,
                                                                Summary<Op> *summaries)
{
    await_turn();
    using Number = typename Op::Number;
    using P = Words<typename Op::Element, N>;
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
    Summary<Op> total[N] = {};
#pragma unroll
    for (int k = 0; k < N; k++)
        total[k] = phase == FINISH_PARTS && active ? summaries[column * N + k] : Summary<Op>{Op::LOWEST, 0};

    if (phase == MERGE_PARTS) {
        for (int part = member; active && part < parts; part += depth)
#pragma unroll
            for (int k = 0; k < N; k++)
                total[k].add(summaries[part * slices + column * N + k]);
    } else if (phase != FINISH_PARTS) {
        for (int64_t at = first; at < end; at += BATCH * depth) {
            load(at, !Op::backward || !op.logarithm);
#pragma unroll
            for (int k = 0; k < N; k++) {
                Number peak = Op::LOWEST, sum = 0;
                for (int i = 0; i < BATCH; i++)
                    peak = at + i * depth < end ? fmax(peak, x[i][k]) : peak;
                if (!Op::backward)
                    total[k].raise(peak);
                for (int i = 0; i < BATCH; i++)
                    sum += at + i * depth < end ? op.term(x[i][k], g[i][k], total[k].peak) : 0;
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
            if (at + i * depth < end)
                reinterpret_cast<P *>(op.out)[start + (at + i * depth) * stride] =
                    P::of([&](int k) { return op.result(x[i][k], g[i][k], total[k].peak, factor[k]); });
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
    Summary<Op> *summaries = nullptr;
    TH_TRY(th_scratch(call, parts * axis.outer * axis.inner, sizeof *summaries, &summaries));
    TH_TRY(launch(call, kernel, split, op, SUMMARISE_PARTS, width, parts, summaries));
    TH_TRY(launch(call, kernel, whole, op, MERGE_PARTS, width, parts, summaries));
    return launch(call, kernel, split, op, FINISH_PARTS, width, parts, summaries);
}

/* How many threads each slice can have before the device is busy enough. */
int64_t spare_threads(const th_call *call, th_axis axis)
{
    return int64_t(multiprocessors(call)) * 512 / (axis.outer * axis.inner);
}

/* How many threads hold a slice element by element, up to `limit`. */
template <typename Op>
int holders(const th_call *call, const Op &op, int limit)
{
    const int64_t least = th_ceil_div(op.axis.length, HELD_ELEMENTS<typename Op::Element>);
    return power_of_two_for(th_max(least, th_min(spare_threads(call, op.axis), op.axis.length / 4)), limit);
}

template <typename Op>
THStatus run_short_rows(th_call *call, const Op &op)
{
    constexpr int N = Pack<typename Op::Element>::size, PER_THREAD = 4 * N;
    const int length = int(op.axis.length), team = holders(call, op, WARP), teams = THREADS / team;
    const int64_t turns = th_min(PER_THREAD * team / length, op.axis.outer / (teams * 8 * multiprocessors(call)));
    const int rows = teams * int(th_max(turns, 1)), buffer_bytes = (rows * length / N + 2) * 16;
    const Grid grid = {unsigned(th_ceil_div(op.axis.outer, rows)), THREADS,
                       size_t(Op::backward ? 2 : 1) * buffer_bytes};
    return launch(call, short_rows<Op>, grid, op, __builtin_ctz(team), rows, buffer_bytes);
}

template <typename Op>
THStatus run_columns(th_call *call, const Op &op, bool aligned)
{
    using T = typename Op::Element;
    constexpr int COLUMNS = sizeof(T) < 8 ? 4 : 2;
    const int64_t slices = op.axis.outer * op.axis.inner;
    const int depth = holders(call, op, THREADS / power_of_two_for(op.axis.inner, 64 / sizeof(T))),
              width = THREADS / depth;
    const bool has_packs = aligned && op.axis.inner % COLUMNS == 0;
    if (op.axis.length <= depth * HELD_ELEMENTS<T> && slices <= INT32_MAX - THREADS)
        return launch(call, short_columns<Op>, {unsigned(th_ceil_div(slices, width)), THREADS}, op,
                      Divider(op.axis.inner), __builtin_ctz(width));
    return has_packs ? run_in_two_passes<COLUMNS>(call, op) : run_in_two_passes<1>(call, op);
}

template <typename Op>
THStatus run_in_registers(th_call *call, const Op &op)
{
    constexpr int N = Pack<typename Op::Element>::size;
    const int all = int(th_ceil_div(op.axis.length, N));
    const bool is_clustered = has_hopper_code(call) && all > HELD_PACKS * MAX_THREADS / 2;
    const int blocks = is_clustered ? int(th_min(th_ceil_div(all, HELD_PACKS * THREADS), MAX_CLUSTER)) : 1;
    const int packs = is_clustered ? int(th_ceil_div(all, blocks * WARP)) * WARP : all;
    const int pieces = int(th_ceil_div(all, packs));
    const int least = int(
        th_max(th_ceil_div(packs, HELD_PACKS), th_min(spare_threads(call, op.axis) / pieces, min(packs, MAX_THREADS))));
    /* The threads of a team should cover whole sectors, and better whole cache lines. */
    const int wide = power_of_two_for(packs > 2 || N == 2 ? packs / 2 : packs, 8);
    const int team = least > WARP ? int(th_ceil_div(least, WARP)) * WARP : max(power_of_two_for(least, WARP), wide);
    const int teams = team > WARP ? 1 : THREADS / 2 / team;
    const Grid grid = {unsigned(th_ceil_div(op.axis.outer, teams) * pieces), unsigned(teams * team), 0,
                       unsigned(pieces)};
    return launch(call, rows_in_registers<Op>, grid, op, Divider(team), teams, Divider(pieces), packs * N);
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
    constexpr int N = Pack<typename Op::Element>::size;
    constexpr int64_t SHORT_PACKS = 32, PACKS_WORTH_SPLITTING = 1 << 15, MAX_LENGTH = 1 << 30;
    const th_axis axis = op.axis;
    const bool aligned = is_aligned(op.out, 16) && is_aligned(op.values, 16) && is_aligned(op.gradient, 16);
    if (axis.inner > 1)
        return run_columns(call, op, aligned);

    /* A row of more than SHORT_PACKS has a team with a thread for each element outside its packs. */
    const int64_t packs = axis.length / N;
    if (packs <= SHORT_PACKS && !(aligned && axis.length % N == 0))
        return run_short_rows(call, op);
    const auto skew = [](const void *address) { return reinterpret_cast<uintptr_t>(address) % 16; };
    if (skew(op.values) != skew(op.out) || (Op::backward && skew(op.gradient) != skew(op.out)))
        return run_in_two_passes<1>(call, op);
    if (axis.length <= N * HELD_PACKS * MAX_THREADS * (has_hopper_code(call) ? MAX_CLUSTER : 1))
        return run_in_registers(call, op);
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
