/* A team of threads holds a row in its registers, and so reads it once. A longer row is cut into pieces, for the blocks
 * of a cluster. If those are too few, the same kernels run twice: to summarise each piece, and after the summaries are
 * merged, for the results. Many long rows go to normalize_stream.cu instead. */
#pragma once

#include "THC/kernels/cluster.cuh"
#include "THC/kernels/normalize_operands.cuh"
#include "THC/kernels/share.cuh"
#include "core/base/copy.h"

namespace thc
{
namespace
{

constexpr int THREADS = 256;

/* How many packs of N elements a thread holds. */
template <int N>
constexpr int HELD = N == 1 ? 8 : 4;

enum Phase { WHOLE, IN_CLUSTERS, SUMMARISE, FINISH };

/* Forward, a mean and the sum of squares around it. Backward, the sums of a and of a * y, where y is the standardised
 * input and a = gradient * weight. */
template <typename Number>
using Summary = Couple<Number>;

/* How many threads a team has at most, beyond how many a cluster does better, and how many a short row is given for the
 * sake of wide accesses. */
struct TeamLimits {
    int most, alone, spread;
};

/* A block takes one piece of the rows of one part: `teams` rows at a time. */
struct Plan {
    int team, teams, piece_length, last_length;
    unsigned pieces, parts;
    bool is_clustered;
    int64_t vector_gap = 0;           /* see skew_vectors */
    double row_share, piece_share[2]; /* 1 / length: of a row, and of a piece before the last and the last */
    Divider by_team, by_minor;

    Plan(const th_call *call, const struct th_normalize &p, int pack, int held, TeamLimits limits)
    {
        const int64_t all = th_ceil_div(p.length, pack);
        is_clustered = has_hopper_code(call) && all > held * limits.alone && all <= held * limits.most * MAX_CLUSTER;
        /* With clusters of three, the backward kernel runs at half the speed. */
        const int64_t blocks = power_of_two_for(th_ceil_div(all, held * limits.alone), MAX_CLUSTER);
        const int packs = int(is_clustered                ? th_ceil_div(all, blocks * WARP) * WARP
                              : all <= held * limits.most ? all
                                                          : held * min(limits.most, THREADS));
        /* The threads of a team should cover whole sectors, and better whole cache lines. */
        const int least = int(th_ceil_div(packs, held));
        const int wide = p.length % pack ? 2 * pack : power_of_two_for(packs > 2 ? packs / 2 : packs, limits.spread);
        team = least > WARP ? int(th_ceil_div(least, WARP)) * WARP : max(power_of_two_for(least, WARP), wide);
        piece_length = int(th_min(packs * pack, p.length));
        pieces = unsigned(th_ceil_div(p.length, piece_length));
        last_length = int(p.length - int64_t(pieces - 1) * piece_length);
        teams = pieces > 1 ? 1 : max(1, THREADS / 2 / team);
        row_share = 1 / double(p.length);
        piece_share[0] = 1 / double(piece_length);
        piece_share[1] = 1 / double(last_length);
        by_team = Divider(team);
        cut_rows(th_ceil_div(p.rows, teams));
    }

    /* A cluster's blocks are neighbours. Otherwise those of one piece are, so that its weights stay in the cache. */
    void cut_rows(int64_t count)
    {
        parts = unsigned(count);
        by_minor = Divider(is_clustered ? pieces : parts);
    }

    Grid grid(size_t shared_bytes = 0) const
    {
        return {parts * pieces, unsigned(teams * team), shared_bytes, is_clustered ? pieces : 1};
    }

    __device__ int length_of(unsigned piece) const { return piece == pieces - 1 ? last_length : piece_length; }
};

/* Where a thread stands in its block's piece. */
template <typename T, int N, int PACKS = HELD<N>>
struct Piece {
    using Number = number_t<T>;
    using Own = Share<N, PACKS>;

    const struct th_normalize &p;
    const Plan &plan;
    unsigned part, index, team, member, head;
    int64_t left, first_row;
    int length;

    __device__ Piece(const struct th_normalize &problem, const Plan &of, Phase phase) : p(problem), plan(of)
    {
        /* The second pass begins with what the first has left in the cache. */
        const unsigned block = phase == FINISH ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
        const unsigned major = plan.by_minor.quotient(block), minor = block - major * plan.by_minor.divisor;
        part = plan.is_clustered ? major : minor;
        index = plan.is_clustered ? minor : major;
        team = plan.by_team.quotient(threadIdx.x);
        member = threadIdx.x - team * plan.team;
        left = int64_t(index) * plan.piece_length;
        length = plan.length_of(index);
        first_row = int64_t(part) * plan.teams + team;
        head = -(unsigned(first_row) * unsigned(p.length)) % N;
    }

    __device__ Own share(bool active) const { return Own(member, plan.team, head, active ? length : 0); }

    template <typename Element, typename Void>
    __device__ Element *in(Void *operand, int64_t row, int64_t stride) const
    {
        return static_cast<Element *>(operand) + row * stride + left;
    }

    /* Calls body(i, k, its weight or bias), unless the vector is NULL. */
    template <typename Body>
    __device__ void for_each_of(const Own &own, const void *vector, int64_t row, Body body) const
    {
        const int64_t channel = p.groups == 1 ? left : row % p.groups * p.length + left;
        const auto visit = [&](const auto *coefficients) {
            coefficients = settled(coefficients + channel + head * plan.vector_gap);
            own.for_each([&](auto place) {
                const auto pack = place.load(coefficients);
#pragma unroll
                for (int k = 0; k < place.size; k++)
                    body(place.i, k, pack[k]);
            });
        };
        if (!vector)
            return;
        if (is_narrow<T> && p.vector_type == p.type)
            visit(static_cast<const T *>(vector));
        else
            visit(static_cast<const Number *>(vector));
    }

    template <typename Value>
    __device__ Value total(Value value) const
    {
        return across_team(value, plan.team, Value(), Add(), threadIdx.x - member);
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
        first += double(summaries[row * pieces + i].first) * (p.gradient ? 1 : plan.length_of(i));
    first = across_team(first, team, 0.0, Add()) / (p.gradient ? 1 : double(p.length));
    for (int64_t i = member; i < pieces; i += team) {
        const Summary<Number> own = summaries[row * pieces + i];
        const double d = p.gradient ? 0 : own.first - first;
        second += own.second + d * d * plan.length_of(i);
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
    if (plan.is_clustered)
        return run(IN_CLUSTERS, summaries);
    TH_TRY(th_scratch(call, p.rows * plan.pieces, sizeof *summaries, &summaries));
    TH_TRY(run(SUMMARISE, summaries));
    const int team = plan.pieces > 4 * WARP ? THREADS : power_of_two_for(plan.pieces, WARP);
    TH_TRY(launch(call, merge_summaries<Number>, {unsigned(th_ceil_div(p.rows, THREADS / team)), THREADS}, p, plan,
                  team, summaries));
    return run(FINISH, summaries);
}

/* Rows of an odd length have their packs at `pack` different columns. So each vector gets that many copies,
 * `vector_gap` apart, of which copy h has its packs from the column h. */
THStatus skew_vectors(th_call *call, struct th_normalize &p, Plan &plan, int pack)
{
    if (p.length % pack == 0)
        return TH_OK;
    plan.vector_gap = p.length / pack * pack + pack - 1;
    for (const void **vector : {&p.weight, &p.bias}) {
        if (!*vector)
            continue;
        const th_shape shape = {2, {pack, p.length}};
        th_view from = th_dense_view(const_cast<void *>(*vector), p.vector_type, call->device, &shape), to = from;
        TH_TRY(th_scratch(call, pack * plan.vector_gap, th_width(p.vector_type), &to.data));
        from.stride[0] = 0;
        to.stride[0] = plan.vector_gap;
        TH_TRY(th_copy_view(call, &to, &from));
        *vector = to.data;
    }
    return TH_OK;
}

bool takes_packs(const struct th_normalize &p, int pack)
{
    constexpr int64_t ROWS_WORTH_COPIES = 16, COUNT_WORTH_COPIES = 1 << 20, PACKS_WORTH_ODD_ENDS = 16;
    if (!has_aligned_rows(p, pack))
        return false;
    const bool reads_packs = p.weight || p.bias;
    if (p.length % pack == 0)
        return !reads_packs || (is_aligned(p.weight, 16) && is_aligned(p.bias, 16));
    return p.length >= PACKS_WORTH_ODD_ENDS * pack &&
           (!reads_packs || (p.groups == 1 && p.rows >= ROWS_WORTH_COPIES && p.rows * p.length >= COUNT_WORTH_COPIES));
}

/* Calls body(pack, branch) with a Pack of the kind that the operands allow, and a zero of the branch's type. */
template <typename Body>
THStatus with_pack(const struct th_normalize &p, Body body)
{
    return with_floating_type(p.branch_type, [&](auto branch) {
        const auto choose = [&](auto zero) {
            using T = decltype(zero);
            return takes_packs(p, Pack<T>::size) ? body(Pack<T>(), branch) : body(Pack<T, 1>(), branch);
        };
        return p.type == p.branch_type ? choose(branch) : choose(number_t<decltype(branch)>());
    });
}

} // namespace
} // namespace thc
