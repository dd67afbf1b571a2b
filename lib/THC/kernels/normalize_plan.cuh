/* A team of threads holds a row in its registers, and so reads it once. A row too long for that is cut into pieces, and
 * the same kernels run twice: to summarise each piece, and after the summaries are merged, for the results. */
#pragma once

#include "THC/kernels/team.cuh"
#include "THC/kernels/words.cuh"
#include "core/ops/normalize.h"

namespace thc
{
namespace
{

constexpr int THREADS = 256;

/* How many packs of N elements a thread holds. */
template <int N>
constexpr int HELD = N == 1 ? 8 : 4;

enum Phase { WHOLE, SUMMARISE, FINISH };

/* Forward, a mean and the sum of squares around it. Backward, the sums of a and of a * y, where y is the standardised
 * input and a = gradient * weight. */
template <typename Number>
struct Summary {
    Number first, second;
};

/* Block b takes piece b % pieces of the rows from b / pieces * teams on. */
struct Plan {
    int team, teams, piece_length;
    unsigned pieces;
    double row_share, piece_share[2];     /* 1 / length: of a row, and of a piece before the last and the last */
    Divider by_team, by_pieces, by_inner; /* no piece can tell a longer run from one of 2^30 */

    Plan(const struct th_normalize &p, int pack, int held, int max_team)
    {
        const int packs = int(p.length / pack <= held * max_team ? p.length / pack : held * THREADS);
        /* The threads of a team should cover whole sectors, and better whole cache lines. */
        const int least = int(th_ceil_div(packs, held)), wide = power_of_two_for(packs > 2 ? packs / 2 : packs, 8);
        team = least > WARP ? int(th_ceil_div(least, WARP)) * WARP : max(power_of_two_for(least, WARP), wide);
        teams = team > WARP ? 1 : THREADS / 2 / team;
        piece_length = packs * pack;
        pieces = unsigned(th_ceil_div(p.length, piece_length));
        row_share = 1 / double(p.length);
        piece_share[0] = 1 / double(piece_length);
        piece_share[1] = 1 / double(length_of(pieces - 1, p.length));
        by_team = Divider(team);
        by_pieces = Divider(pieces);
        by_inner = Divider(th_min(p.inner, 1 << 30));
    }

    Grid grid(int64_t parts) const { return {unsigned(parts * pieces), unsigned(teams * team)}; }

    __host__ __device__ int length_of(int64_t piece, int64_t length) const
    {
        return int(th_min(piece_length, length - piece * piece_length));
    }
};

/* A thread's part of its block's piece. */
template <typename T, int N>
struct Piece {
    using Number = number_t<T>;

    const struct th_normalize &p;
    const Plan &plan;
    unsigned part, index, team, member;
    int64_t left;
    int length, skew = 0;

    __device__ Piece(const struct th_normalize &problem, const Plan &of)
        : p(problem), plan(of), part(of.by_pieces.quotient(blockIdx.x)), index(blockIdx.x - part * of.pieces),
          team(of.by_team.quotient(threadIdx.x)), member(threadIdx.x - team * of.team),
          left(int64_t(index) * of.piece_length), length(of.length_of(index, problem.length))
    {
        if (p.inner > 1)
            skew = int(th_max(0, plan.by_inner.divisor - (p.inner - left % p.inner)));
    }

    __device__ int64_t first_row() const { return int64_t(part) * plan.teams + team; }

    /* Calls body(i, at) for the thread's packs, where `at` counts elements from `left`. */
    template <typename Body>
    __device__ void for_each(bool active, Body body) const
    {
#pragma unroll
        for (int i = 0; i < HELD<N>; i++) {
            const unsigned at = (member + i * plan.team) * N;
            if (at < unsigned(active ? length : 0))
                body(i, at);
        }
    }

    __device__ const T *values(int64_t row) const
    {
        return static_cast<const T *>(p.values) + row * p.values_stride + left;
    }
    __device__ const T *gradient(int64_t row) const
    {
        return static_cast<const T *>(p.gradient) + row * p.gradient_stride + left;
    }
    __device__ T *out(int64_t row) const
    {
        return static_cast<T *>(p.out) + row * p.length + left;
    }

    /* Calls body(i, k) for the thread's elements. */
    template <typename Body>
    __device__ void for_each_element(bool active, Body body) const
    {
        for_each(active, [&](int i, unsigned) {
#pragma unroll
            for (int k = 0; k < N; k++)
                body(i, k);
        });
    }

    /* Calls body(i, k, its weight or bias), unless the vector is NULL. `channel` is that of the piece's first element.
     */
    template <typename Body>
    __device__ void for_each_of(const void *vector, int64_t channel, bool active, Body body) const
    {
        const auto visit = [&](auto load) {
            for_each(active, [&](int i, unsigned at) {
                const auto coefficients = load(at);
#pragma unroll
                for (int k = 0; k < N; k++)
                    body(i, k, coefficients[coefficients.size == 1 ? 0 : k]);
            });
        };
        if (!vector)
            return;
        const Number *wide = static_cast<const Number *>(vector) + channel;
        if (p.inner > 1)
            visit([&](unsigned at) { return Words<Number, 1>::load(wide + plan.by_inner.quotient(skew + at)); });
        else if (is_narrow<T> && p.vector_type == p.type)
            visit([&](unsigned at) { return Words<T, N>::load(static_cast<const T *>(vector) + channel + at); });
        else
            visit([&](unsigned at) { return Words<Number, N>::load(wide + at); });
    }

    __device__ Number total(Number value) const
    {
        return across_team(value, plan.team, Number(0), Add());
    }

    /* The total over the piece's length. It is exact for a constant, without the registers that a division takes. */
    __device__ Number mean(Number value) const
    {
        const Number sum = total(value), share = Number(plan.piece_share[index == plan.pieces - 1]),
                     rough = sum * share;
        return fma(fma(-rough, Number(length), sum), share, rough);
    }

    /* A row's summaries are its pieces', and once merged, the first is its own. */
    __device__ int64_t first_summary(int64_t row) const
    {
        return row * plan.pieces;
    }
};

/* A team makes the summary of a row from those of its pieces. */
template <typename Number>
__global__ __launch_bounds__(THREADS) void merge_summaries(const __grid_constant__ struct th_normalize p,
                                                           const __grid_constant__ Plan plan, int team,
                                                           Summary<Number> *summaries)
{
    await_turn();
    const int64_t row = int64_t(blockIdx.x) * (THREADS / team) + threadIdx.x / team;
    const int64_t pieces = row < p.rows ? plan.pieces : 0, member = threadIdx.x % team;
    double first = 0, second = 0;
    for (int64_t i = member; i < pieces; i += team)
        first += double(summaries[row * pieces + i].first) * (p.gradient ? 1 : plan.length_of(i, p.length));
    first = across_team(first, team, 0.0, Add()) / (p.gradient ? 1 : double(p.length));
    for (int64_t i = member; i < pieces; i += team) {
        const Summary<Number> own = summaries[row * pieces + i];
        const double d = p.gradient ? 0 : own.first - first;
        second += own.second + d * d * plan.length_of(i, p.length);
    }
    second = across_team(second, team, 0.0, Add());
    if (pieces > 0 && member == 0)
        summaries[row * pieces] = {Number(first), Number(second)};
}

/* Calls run(phase, summaries) as often as the plan needs. */
template <typename Number, typename Run>
THStatus run_phases(th_call *call, const struct th_normalize &p, const Plan &plan, Run run)
{
    Summary<Number> *summaries = nullptr;
    if (plan.pieces == 1 || !p.out)
        return run(WHOLE, summaries);
    TH_TRY(th_scratch(call, p.rows * plan.pieces, sizeof *summaries, &summaries));
    TH_TRY(run(SUMMARISE, summaries));
    const int team = plan.pieces > 4 * WARP ? THREADS : power_of_two_for(plan.pieces, WARP);
    TH_TRY(launch(call, merge_summaries<Number>, {unsigned(th_ceil_div(p.rows, THREADS / team)), THREADS}, p, plan,
                  team, summaries));
    return run(FINISH, summaries);
}

/* Calls `body` with a Pack of the kind that the operands allow. */
template <typename Body>
THStatus with_pack(const struct th_normalize &p, Body body)
{
    return with_floating_type(p.type, [&](auto zero) {
        using T = decltype(zero);
        constexpr int N = Pack<T>::size;
        const bool fits = (p.inner == 1 ? p.length : p.inner) % N == 0 && p.values_stride % N == 0 &&
                          p.gradient_stride % N == 0 && is_aligned(p.out, 16) && is_aligned(p.values, 16) &&
                          is_aligned(p.gradient, 16) &&
                          (p.inner > 1 || (is_aligned(p.weight, 16) && is_aligned(p.bias, 16)));
        return fits ? body(Pack<T>()) : body(Pack<T, 1>());
    });
}

} // namespace
} // namespace thc
