/* A team of threads streams through a row, or through a piece of one if the rows are too few to fill the device. For
 * the loss and its gradient together, a block or a cluster holds the row in its registers. */
#include "THC/kernels/exponentials.cuh"
#include "THC/kernels/share.cuh"
#include "core/ops/cross_entropy.h"

namespace thc
{
namespace
{

constexpr int THREADS = 256, MAX_THREADS = 1024;

/* How many packs of N elements a thread takes at a time. */
template <int N>
constexpr int HELD = N == 1 ? 16 : 4;

template <int N>
using Own = Share<N, HELD<N>>;

/* Block b takes piece b % pieces of the rows from b / pieces * teams on. */
struct Plan {
    int team, teams, piece_length;
    unsigned pieces;
    bool is_clustered;
    Divider by_team, by_pieces;

    Plan(int threads, int64_t length, int64_t most, bool may_cluster)
        : team(threads), teams(threads > WARP ? 1 : THREADS / 2 / threads), piece_length(int(th_min(most, length))),
          pieces(unsigned(th_ceil_div(length, most))), is_clustered(may_cluster && pieces > 1 && pieces <= MAX_CLUSTER),
          by_team(threads), by_pieces(pieces)
    {
    }

    Grid grid(int64_t rows) const
    {
        return {unsigned(th_ceil_div(rows, teams) * pieces), unsigned(teams * team), 0, is_clustered ? pieces : 1};
    }
};

/* Where a thread stands. A row past the last has no elements. */
struct Piece {
    unsigned index, member, length;
    int64_t row, left;

    __device__ Piece(const struct th_cross_entropy &p, const Plan &plan)
    {
        const unsigned part = plan.by_pieces.quotient(blockIdx.x), team = plan.by_team.quotient(threadIdx.x);
        index = blockIdx.x - part * plan.pieces;
        member = threadIdx.x - team * plan.team;
        row = int64_t(part) * plan.teams + team;
        left = int64_t(index) * plan.piece_length;
        length = row < p.rows ? unsigned(th_min(plan.piece_length, p.classes.length - left)) : 0;
    }

    template <typename T, typename Void>
    __device__ T *in(Void *rows, int64_t stride) const
    {
        return static_cast<T *>(rows) + row * stride + left;
    }

    /* Calls body(share, the element at which that turn begins). */
    template <int N, typename T, typename Body>
    __device__ void walk(const T *x, unsigned team, Body body) const
    {
        const unsigned turn = team * HELD<N> * N;
#pragma unroll 1
        for (unsigned done = 0; done < length; done += turn)
            body(Own<N>(member, team, head_of<N>(x), min(turn, length - done)), done);
    }
};

__device__ void check_target(const struct th_cross_entropy &p, int64_t row, const thc_fault_sink &sink)
{
    if (th_is_bad_target(&p, row))
        report_bad_index(sink, p.targets[row], th_lowest_index(p.classes), th_highest_index(p.classes));
}

/* 0 if the row does not count. */
template <typename T>
__device__ number_t<T> logit_at(const struct th_cross_entropy &p, int64_t row, int64_t target)
{
    return target < 0 ? 0 : number_t<T>(static_cast<const T *>(p.logits)[row * p.logits_stride + target]);
}

template <typename T>
__device__ void write_loss(const struct th_cross_entropy &p, int64_t row, int64_t target, number_t<T> logit,
                           Exponentials<T> summary, const thc_fault_sink &sink)
{
    using Number = number_t<T>;
    if (target < 0)
        check_target(p, row, sink);
    const Number peak = target < 0 ? 0 : summary.peak, rest = target < 0 ? 0 : log(summary.sum);
    if (p.loss_type == p.type)
        static_cast<T *>(p.losses)[row] = T(peak - logit + rest);
    else
        static_cast<Number *>(p.losses)[row] = peak - logit + rest;
    if (p.log_sum_exp) {
        static_cast<Number *>(p.log_sum_exp)[2 * row] = peak;
        static_cast<Number *>(p.log_sum_exp)[2 * row + 1] = rest;
    }
}

/* `summaries` is NULL unless merge_pieces follows. */
template <typename T, int N>
__global__ __launch_bounds__(THREADS) void find_losses(const __grid_constant__ struct th_cross_entropy p,
                                                       const Plan plan, Exponentials<T> *summaries,
                                                       const thc_fault_sink sink)
{
    using Number = number_t<T>;
    __shared__ Exchange<Number> exchange;
    const bool is_clustered = N > 1 && plan.is_clustered;
    if (is_clustered)
        exchange.open();
    Piece piece(p, plan);
    const T *logits = piece.in<const T>(p.logits, p.logits_stride);
    const bool concludes = piece.member == 0 && piece.row < p.rows;
    await_turn();
    const int64_t given = piece.row < p.rows ? p.targets[piece.row] : p.ignore_index;
    Exponentials<T> summary;
    int64_t target = -1;
    Number logit = 0;
    piece.walk<N>(logits, plan.team, [&](const Own<N> &own, unsigned done) {
        const auto x = own.load(logits + done);
        if (done == 0) { /* the first loads have not waited for this */
            target = th_column_of(&p, given);
            logit = logit_at<T>(p, piece.row, concludes ? target : -1);
            piece.length = target < 0 ? 0 : piece.length;
        }
        Number peak = summary.peak, sum = 0;
        own.for_each_element([&](int i, int k) { peak = fmax(peak, x.at(i, k)); });
        own.for_each_element([&](int i, int k) { sum += exponential<T>(x.at(i, k) - peak); });
        if (done > 0)
            summary.raise(peak);
        summary = {peak, summary.sum + sum};
    });
    summary.join_team(plan.team);
    if (is_clustered) {
        exchange.await_others();
        summary.join_cluster(exchange);
    }
    if (concludes && summaries)
        summaries[piece.row * plan.pieces + piece.index] = summary;
    else if (concludes && piece.index == 0)
        write_loss(p, piece.row, target, logit, summary, sink);
}

/* A block takes the pieces of a row. */
template <typename T>
__global__ __launch_bounds__(THREADS) void merge_pieces(const __grid_constant__ struct th_cross_entropy p,
                                                        int64_t pieces, const Exponentials<T> *summaries,
                                                        const thc_fault_sink sink)
{
    await_turn();
    const int64_t target = th_target_of(&p, blockIdx.x);
    const number_t<T> logit = logit_at<T>(p, blockIdx.x, target);
    Exponentials<T> summary;
#pragma unroll 1
    for (int64_t i = threadIdx.x; i < pieces; i += THREADS)
        summary.add(summaries[blockIdx.x * pieces + i]);
    summary.join_team(THREADS);
    if (threadIdx.x == 0)
        write_loss(p, blockIdx.x, target, logit, summary, sink);
}

template <typename T, int N>
__global__ __launch_bounds__(THREADS) void find_slopes(const __grid_constant__ struct th_cross_entropy p,
                                                       const Plan plan, const thc_fault_sink sink)
{
    using Number = number_t<T>;
    const Piece piece(p, plan);
    await_turn();
    if (piece.row >= p.rows)
        return;
    const int64_t target = th_target_of(&p, piece.row);
    const Number *saved = static_cast<const Number *>(p.log_sum_exp) + 2 * piece.row, peak = saved[0], rest = saved[1];
    const Number scale = static_cast<const Number *>(p.gradient)[piece.row * p.gradient_stride];
    const T *logits = piece.in<const T>(p.logits, p.logits_stride);
    T *out = piece.in<T>(p.out, p.out_stride);
    if (target < 0) {
        if (piece.member == 0)
            check_target(p, piece.row, sink);
        for (unsigned at = piece.member; at < piece.length; at += plan.team)
            out[at] = T(0);
        return;
    }
    const unsigned column = unsigned(th_max(-1, th_min(target - piece.left, piece.length)));
    piece.walk<N>(out, plan.team, [&](const Own<N> &own, unsigned done) {
        auto x = own.load(logits + done);
        T *slopes = settled(out + done);
        own.for_each([&](auto place) {
            const unsigned hit = column - done - place.at;
            place.store(slopes,
                        [&](int k) { return (exponential<T>(x[place][k] - peak - rest) - Number(k == hit)) * scale; });
        });
    });
}

/* A block takes a piece in one turn. */
template <typename T>
__global__ __launch_bounds__(MAX_THREADS) void find_both(const __grid_constant__ struct th_cross_entropy p,
                                                         const Plan plan, const thc_fault_sink sink)
{
    using Number = number_t<T>;
    constexpr int N = Pack<T>::size;
    __shared__ Exchange<Number> exchange;
    if (plan.is_clustered)
        exchange.open();
    const Piece piece(p, plan);
    T *out = settled(piece.in<T>(p.out, p.out_stride));
    const Own<N> own(piece.member, plan.team, head_of<N>(out), piece.length);
    await_turn();
    const auto x = own.load(piece.in<const T>(p.logits, p.logits_stride));
    const Number scale = static_cast<const Number *>(p.gradient)[piece.row * p.gradient_stride];
    const int64_t target = th_target_of(&p, piece.row);
    const bool concludes = uint64_t(th_max(target, 0) - piece.left) < piece.length;
    const Number logit = logit_at<T>(p, piece.row, concludes && piece.member == 0 ? target : -1);
    if (plan.is_clustered)
        exchange.await_others();

    Number terms[own.places][N], peak = LOWEST<Number>, sum = 0;
    own.for_each_element([&](int i, int k) { peak = fmax(peak, x.at(i, k)); });
    own.for_each_element([&](int i, int k) { sum += terms[i][k] = exponential<T>(x.at(i, k) - peak); });
    Exponentials<T> summary = {peak, sum};
    summary.join_team(plan.team);
    if (plan.is_clustered)
        summary.join_cluster(exchange);
    const Number factor = scale / summary.sum, own_factor = exponential<T>(peak - summary.peak) * factor;
    own.for_each(
        [&](auto place) { place.store(out, [&](int k) { return target < 0 ? 0 : terms[place.i][k] * own_factor; }); });
    if (!concludes)
        return;
    __syncthreads();
    if (piece.member > 0)
        return;
    if (target >= 0)
        out[target - piece.left] = T((exponential<T>(logit - summary.peak) / summary.sum - 1) * scale);
    write_loss(p, piece.row, target, logit, summary, sink);
}

__global__ void check_targets(const __grid_constant__ struct th_cross_entropy p, const thc_fault_sink sink)
{
    await_turn();
    const int64_t row = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (row < p.rows)
        check_target(p, row, sink);
}

template <int N>
Plan streaming_plan(th_call *call, const struct th_cross_entropy &p)
{
    constexpr int64_t TURN = THREADS * HELD<N> * N, MAX_PIECE = 1 << 30, TURNS_WORTH_A_LAUNCH = 4;
    const int64_t length = p.classes.length, wanted = th_ceil_div(4 * multiprocessors(call), p.rows);
    /* Short rows get more threads while the device has them to spare. */
    const int64_t spare = int64_t(multiprocessors(call)) * 512 / p.rows;
    const int64_t least = th_max(th_ceil_div(length, HELD<N> * N), th_min(spare, length / N));
    const int team = least >= THREADS / 2 ? THREADS : max(power_of_two_for(least, WARP), N > 1 ? 2 * N : 1);
    const bool may_cluster = N > 1 && !p.gradient && has_hopper_code(call);
    int64_t turns = th_ceil_div(length, wanted * TURN);
    if (may_cluster && length <= MAX_CLUSTER * TURNS_WORTH_A_LAUNCH * TURN)
        turns = th_max(turns, th_ceil_div(length, MAX_CLUSTER * TURN));
    return Plan(team, length, p.gradient ? TURN : th_min(turns * TURN, MAX_PIECE), may_cluster);
}

template <typename T, int N>
THStatus run_forward(th_call *call, const struct th_cross_entropy &p, const thc_fault_sink &sink)
{
    const Plan plan = streaming_plan<N>(call, p);
    Exponentials<T> *summaries = nullptr;
    if (plan.pieces > 1 && !plan.is_clustered)
        TH_TRY(th_scratch(call, p.rows * plan.pieces, sizeof *summaries, &summaries));
    TH_TRY(launch(call, find_losses<T, N>, plan.grid(p.rows), p, plan, summaries, sink));
    return summaries ? launch(call, merge_pieces<T>, {unsigned(p.rows), THREADS}, p, plan.pieces, summaries, sink)
                     : TH_OK;
}

template <typename T, int N>
THStatus run_backward(th_call *call, const struct th_cross_entropy &p, const thc_fault_sink &sink)
{
    const Plan plan = streaming_plan<N>(call, p);
    return launch(call, find_slopes<T, N>, plan.grid(p.rows), p, plan, sink);
}

template <typename T>
THStatus run_both(th_call *call, const struct th_cross_entropy &p, const thc_fault_sink &sink)
{
    constexpr int N = Pack<T>::size, BY_WARP = WARP * HELD<N> * N;
    const int64_t length = p.classes.length, turns = th_ceil_div(length, THREADS * HELD<N> * N);
    const int64_t warps = th_ceil_div(length, BY_WARP * (has_hopper_code(call) ? th_min(turns, MAX_CLUSTER) : 1));
    Plan plan(int(warps * WARP), length, warps * BY_WARP, true);
    plan.teams = 1;
    return launch(call, find_both<T>, plan.grid(p.rows), p, plan, sink);
}

template <typename T>
THStatus run_cross_entropy(th_call *call, const struct th_cross_entropy &p, const thc_fault_sink &sink)
{
    constexpr int N = Pack<T>::size, FEWEST_PACKS = 24;
    const int64_t length = p.classes.length,
                  apart = reinterpret_cast<intptr_t>(p.out) - reinterpret_cast<intptr_t>(p.logits);
    const bool reads_packs = length >= FEWEST_PACKS * N;
    const bool writes_packs = reads_packs && apart % 16 == 0 && (p.out_stride - p.logits_stride) % N == 0;
    if (p.losses && p.gradient && writes_packs &&
        length <= MAX_THREADS * HELD<N> * N * (has_hopper_code(call) ? MAX_CLUSTER : 1))
        return run_both<T>(call, p, sink);

    struct th_cross_entropy pass = p;
    if (p.losses && p.gradient)
        TH_TRY(th_scratch(call, p.rows, 2 * sizeof(number_t<T>), &pass.log_sum_exp));
    pass.gradient = nullptr;
    if (p.losses)
        TH_TRY((reads_packs ? run_forward<T, N> : run_forward<T, 1>)(call, pass, sink));
    pass.gradient = p.gradient;
    return p.gradient ? (writes_packs ? run_backward<T, N> : run_backward<T, 1>)(call, pass, sink) : TH_OK;
}

} // namespace
} // namespace thc

THStatus th_cuda_cross_entropy(th_call *call, const struct th_cross_entropy *problem)
{
    using namespace thc;
    thc_fault_sink sink;
    TH_TRY(thc_open_fault_sink(call, &sink));
    if (thc_is_synchronous()) {
        TH_TRY(launch(call, check_targets, {unsigned(th_ceil_div(problem->rows, THREADS)), THREADS}, *problem, sink));
        TH_TRY(thc_wait(call));
    }
    return with_floating_type(problem->type,
                              [&](auto zero) { return run_cross_entropy<decltype(zero)>(call, *problem, sink); });
}
