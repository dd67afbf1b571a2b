/* A team of threads streams through a row, or through a piece of one if the rows are too few to fill the device. Rows
 * may begin anywhere: each has whole packs in its middle, and single elements at its ends. */
#include <cfloat>

#include "THC/kernels/team.cuh"
#include "THC/kernels/words.cuh"
#include "core/ops/cross_entropy.h"

namespace thc
{
namespace
{

constexpr int THREADS = 256, BATCH = 4;

/* The peak starts finite, so that leading elements of minus infinity add zeros and not NaN. */
template <typename Number>
constexpr Number LOWEST = std::is_same_v<Number, double> ? -DBL_MAX : -FLT_MAX;

/* Narrow elements arrive faster than the exact function could take them, and have far fewer digits than either. */
template <typename T>
__device__ number_t<T> exponential(number_t<T> x)
{
    if constexpr (is_narrow<T>)
        asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * float(M_LOG2E)));
    else
        x = exp(x);
    return x;
}

/* The sum of exp(x - peak). */
template <typename T>
struct Summary {
    using Number = number_t<T>;
    Number peak, sum;

    __device__ void raise(Number to)
    {
        if (to > peak)
            *this = {to, sum * exponential<T>(peak - to)};
    }

    __device__ void add(Summary other)
    {
        raise(other.peak);
        sum += other.sum * exponential<T>(other.peak - peak);
    }

    __device__ void join_team(int team)
    {
        raise(across_team(peak, team, LOWEST<Number>, Greater()));
        sum = across_team(sum, team, Number(0), Add());
    }
};

/* Block b takes piece b % pieces of the rows from b / pieces * (THREADS / team) on. */
struct Plan {
    int team, piece_length;
    unsigned pieces;

    Plan(th_call *call, const struct th_cross_entropy &p, int pack)
    {
        constexpr int64_t BLOCKS_PER_MULTIPROCESSOR = 16, MAX_PIECE = 1 << 30;
        const int64_t length = p.classes.length, turn = THREADS * BATCH * pack;
        team = length >= turn / 2 ? THREADS : power_of_two_for(length / pack / 2, WARP);
        const int64_t wanted = th_ceil_div(BLOCKS_PER_MULTIPROCESSOR * multiprocessors(call), p.rows);
        piece_length = int(th_min(th_ceil_div(th_ceil_div(length, wanted), turn) * turn, MAX_PIECE));
        pieces = unsigned(th_ceil_div(length, piece_length));
    }

    Grid grid(int64_t rows) const { return {unsigned(th_ceil_div(rows, THREADS / team) * pieces), THREADS}; }

    __device__ int64_t row() const { return int64_t(blockIdx.x / pieces) * (THREADS / team) + threadIdx.x / team; }
    __device__ int64_t left() const { return int64_t(blockIdx.x % pieces) * piece_length; }
    __device__ int length(int64_t classes) const { return int(th_min(piece_length, classes - left())); }
};

/* Calls single(at, x) or packed(at, pack) for a thread's share of `length` elements. The packs are where those of
 * `model` are aligned. */
template <typename T, typename Single, typename Packed>
__device__ void walk(const T *x, const T *model, int length, int team, Single single, Packed packed)
{
    using P = Words<T>;
    const int member = threadIdx.x % team, step = team * P::size;
    const int head = min(length, int(-reinterpret_cast<uintptr_t>(model) % sizeof(P) / sizeof(T)));
    const int tail = length - (length - head) % P::size;
    const bool aligned = is_aligned(x + head, sizeof(P));
#pragma unroll 1
    for (int first = head + member * P::size; first < tail; first += BATCH * step) {
        P packs[BATCH] = {};
        if (aligned) {
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (first + i * step < tail)
                    packs[i] = P::load(x + first + i * step);
        } else {
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (first + i * step < tail)
                    packs[i] = P::gather(x + first + i * step);
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (first + i * step < tail)
                packed(first + i * step, packs[i]);
    }
#pragma unroll 1
    for (int i = member; i < head + length - tail; i += team) {
        const int at = i < head ? i : tail + i - head;
        single(at, number_t<T>(x[at]));
    }
}

template <typename T>
__device__ void write_loss(const struct th_cross_entropy &p, int64_t row, Summary<T> summary)
{
    using Number = number_t<T>;
    const int64_t target = th_target_of(&p, row);
    Number peak = 0, rest = 0, loss = 0;
    if (target >= 0) {
        peak = summary.peak;
        rest = log(summary.sum);
        loss = peak - Number(static_cast<const T *>(p.logits)[row * p.logits_stride + target]) + rest;
    }
    static_cast<Number *>(p.losses)[row] = loss;
    if (p.log_sum_exp) {
        static_cast<Number *>(p.log_sum_exp)[2 * row] = peak;
        static_cast<Number *>(p.log_sum_exp)[2 * row + 1] = rest;
    }
}

/* `summaries` is NULL if rows are whole. */
template <typename T>
__global__ __launch_bounds__(THREADS) void find_losses(const __grid_constant__ struct th_cross_entropy p,
                                                       const Plan plan, Summary<T> *summaries)
{
    await_turn();
    using Number = number_t<T>;
    const int64_t row = plan.row();
    Summary<T> summary = {LOWEST<Number>, 0};
    if (row < p.rows && th_target_of(&p, row) >= 0) {
        const T *x = static_cast<const T *>(p.logits) + row * p.logits_stride + plan.left();
        const auto single = [&](int, Number value) {
            summary.raise(value);
            summary.sum += exponential<T>(value - summary.peak);
        };
        walk(x, x, plan.length(p.classes.length), plan.team, single, [&](int, const Words<T> &pack) {
            Number peak = summary.peak, sum = 0;
            for (int k = 0; k < pack.size; k++)
                peak = fmax(peak, pack[k]);
            summary.raise(peak);
            for (int k = 0; k < pack.size; k++)
                sum += exponential<T>(pack[k] - peak);
            summary.sum += sum;
        });
    }
    summary.join_team(plan.team);
    if (row >= p.rows || threadIdx.x % plan.team != 0)
        return;
    if (summaries)
        summaries[row * plan.pieces + blockIdx.x % plan.pieces] = summary;
    else
        write_loss(p, row, summary);
}

/* A block takes the pieces of a row. */
template <typename T>
__global__ __launch_bounds__(THREADS) void merge_pieces(const __grid_constant__ struct th_cross_entropy p,
                                                        int64_t pieces, const Summary<T> *summaries)
{
    await_turn();
    Summary<T> summary = {LOWEST<number_t<T>>, 0};
#pragma unroll 1
    for (int64_t i = threadIdx.x; i < pieces; i += THREADS)
        summary.add(summaries[blockIdx.x * pieces + i]);
    summary.join_team(THREADS);
    if (threadIdx.x == 0)
        write_loss(p, blockIdx.x, summary);
}

template <typename T>
__global__ __launch_bounds__(THREADS) void find_slopes(const __grid_constant__ struct th_cross_entropy p,
                                                       const Plan plan)
{
    await_turn();
    using Number = number_t<T>;
    const int64_t row = plan.row();
    if (row >= p.rows)
        return;
    const int64_t target = th_target_of(&p, row);
    const int length = plan.length(p.classes.length);
    T *out = static_cast<T *>(p.out) + row * p.out_stride + plan.left();
    if (target < 0) {
        for (int at = threadIdx.x % plan.team; at < length; at += plan.team)
            out[at] = T(0);
        return;
    }
    const Number *saved = static_cast<const Number *>(p.log_sum_exp) + 2 * row, peak = saved[0], rest = saved[1];
    const Number scale = static_cast<const Number *>(p.gradient)[row * p.gradient_stride];
    const int place = int(th_max(-1, th_min(target - plan.left(), length)));
    const auto slope = [&](int at, Number value) {
        return (exponential<T>(value - peak - rest) - Number(at == place)) * scale;
    };
    const T *x = static_cast<const T *>(p.logits) + row * p.logits_stride + plan.left();
    const auto single = [&](int at, Number value) { out[at] = T(slope(at, value)); };
    walk(x, out, length, plan.team, single, [&](int at, const Words<T> &pack) {
        Words<T>::store(out + at, [&](int k) { return slope(at + k, pack[k]); });
    });
}

__global__ void check_targets(const __grid_constant__ struct th_cross_entropy p, const thc_fault_sink sink)
{
    await_turn();
    const int64_t row = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (row < p.rows && th_is_bad_target(&p, row))
        report_bad_index(sink, p.targets[row], th_lowest_index(p.classes), th_highest_index(p.classes));
}

template <typename T>
THStatus run_cross_entropy(th_call *call, const struct th_cross_entropy &p)
{
    const Plan plan(call, p, Pack<T>::size);
    if (p.gradient)
        return launch(call, find_slopes<T>, plan.grid(p.rows), p, plan);
    Summary<T> *summaries = nullptr;
    if (plan.pieces > 1)
        TH_TRY(th_scratch(call, p.rows * plan.pieces, sizeof *summaries, &summaries));
    TH_TRY(launch(call, find_losses<T>, plan.grid(p.rows), p, plan, summaries));
    return summaries ? launch(call, merge_pieces<T>, {unsigned(p.rows), THREADS}, p, plan.pieces, summaries) : TH_OK;
}

} // namespace
} // namespace thc

THStatus th_cuda_cross_entropy(th_call *call, const struct th_cross_entropy *problem)
{
    using namespace thc;
    thc_fault_sink sink;
    TH_TRY(thc_open_fault_sink(call, &sink));
    TH_TRY(launch(call, check_targets, {unsigned(th_ceil_div(problem->rows, THREADS)), THREADS}, *problem, sink));
    if (thc_is_synchronous())
        TH_TRY(thc_wait(call));
    return with_floating_type(problem->type,
                              [&](auto zero) { return run_cross_entropy<decltype(zero)>(call, *problem); });
}
