/* Layer and RMS norm. T is the type of the input, and U that of the result. */
#include "THC/kernels/group_norm.cuh"
#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_plan.cuh"
#include "THC/kernels/normalize_stream.cuh"

namespace thc
{
namespace
{

constexpr int MAX_FORWARD_TEAM = 1024;

/* The registers hold four such teams of narrow elements. */
constexpr int MAX_PACKED_TEAM = 320;

/* It is exact for a constant, without the registers that a division takes. */
template <typename Number>
__device__ Number mean_of(Number sum, int count, double share)
{
    const Number rough = sum * Number(share);
    return fma(fma(-rough, Number(count), sum), Number(share), rough);
}

/* From the sums of the deviations from `centre`, a first estimate of the mean, and of their squares. Their own mean
 * corrects it, though by less than narrow elements could show. */
template <typename T, typename Total, typename Number = number_t<T>>
__device__ Summary<Number> corrected(bool centred, Number centre, Couple<Number> sums, int count, double share,
                                     Total total)
{
    if constexpr (is_narrow<T>)
        return {centre, total(sums.second)};
    sums = total(sums);
    const Number shift = centred ? mean_of(sums.first, count, share) : 0;
    const Number squares = sums.second - shift * shift * Number(count);
    return {centre + shift, squares < 0 ? 0 : squares};
}

/* Lane i of each MAX_CLUSTER has the summary of piece i. */
template <typename Number>
__device__ Summary<Number> of_cluster(const Plan &plan, Summary<Number> piece)
{
    const unsigned index = threadIdx.x % MAX_CLUSTER;
    const Number length = index < plan.pieces ? plan.length_of(index) : 0;
    const Number centre = __shfl_sync(ALL_LANES, piece.first, 0);
    const Number offset = index < plan.pieces ? piece.first - centre : 0;
    const Number shift = across_lanes(offset * length, MAX_CLUSTER, Add()) * Number(plan.row_share), d = offset - shift;
    return {centre + shift, across_lanes(piece.second + d * d * length, MAX_CLUSTER, Add())};
}

template <typename T, typename U, int N>
__global__ __launch_bounds__(MAX_FORWARD_TEAM) void forward_rows(const __grid_constant__ struct th_normalize p,
                                                                 const __grid_constant__ Plan plan, Phase phase,
                                                                 Summary<number_t<T>> *summaries)
{
    using Number = number_t<T>;
    __shared__ Exchange<Number> exchange;
    if (phase == IN_CLUSTERS)
        exchange.open();
    const Piece<T, N> piece(p, plan, phase);
    const int64_t row = piece.first_row;
    const auto own = piece.share(row < p.rows);
    await_turn();
    auto x = own.load(piece.template in<const T>(p.values, row, p.values_stride));
    if (p.addend) {
        auto addend = own.load(piece.template in<const U>(p.addend, row, p.length));
        own.for_each(
            [&](auto place) { x[place] = x[place].of([&](int k) { return x[place][k] + addend[place][k]; }); });
        if (p.sum && phase != SUMMARISE) {
            T *sum = settled(piece.template in<T>(p.sum, row, p.length));
            own.for_each([&](auto place) { x[place].store(sum + place.at); });
        }
    }
    if (phase == IN_CLUSTERS)
        exchange.await_others();

    Number y[own.places][N], sum = 0;
    own.for_all_elements([&](int i, int k) { sum += y[i][k] = x.at(i, k); });
    Summary<Number> summary = {0, 0};
    Number centre = 0;
    if (phase != FINISH) {
        const double share = plan.piece_share[piece.index == plan.pieces - 1];
        centre = p.centred ? mean_of(piece.total(sum), piece.length, share) : 0;
        Couple<Number> sums = {0, 0};
        own.for_each_element([&](int i, int k) {
            y[i][k] -= centre;
            sums = {sums.first + y[i][k], sums.second + y[i][k] * y[i][k]};
        });
        summary = corrected<T>(p.centred, centre, sums, piece.length, share, [&](auto v) { return piece.total(v); });
    }
    if (phase == IN_CLUSTERS)
        summary = of_cluster(plan, exchange.share(summary, {0, 0}));
    if (row >= p.rows)
        return;
    if (phase == SUMMARISE) {
        if (piece.member == 0)
            summaries[piece.first_summary(row) + piece.index] = summary;
        return;
    }
    if (phase == FINISH)
        summary = summaries[piece.first_summary(row)];

    const Number shift = summary.first - centre, rstd = rsqrt(summary.second * Number(plan.row_share) + Number(p.eps));
    if (piece.member == 0 && piece.index == 0)
        write_statistics(p, row, summary.first, rstd);
    own.for_each_element([&](int i, int k) { y[i][k] = (y[i][k] - shift) * rstd; });
    piece.for_each_of(own, p.weight, row, [&](int i, int k, Number weight) { y[i][k] *= weight; });
    piece.for_each_of(own, p.bias, row, [&](int i, int k, Number bias) { y[i][k] += bias; });
    own.store(piece.template in<U>(p.out, row, p.length), y);
}

/* A team takes a row of whole packs, whose vectors have its type. */
enum Rows {
    PLAIN,
    CUT, /* or a cluster does */
    ODD, /* or the row has odd elements, and no addend */
};

/* The usual rows, in fewer instructions and registers. One pack for each thread suits few rows, where the time is one
 * of waiting, so all its loads go out together. */
template <typename T, typename U, int N, int PACKS, Rows KIND = PLAIN>
__global__ void THC_LAUNCH_BOUNDS(PACKS > 1 ? MAX_PACKED_TEAM : MAX_FORWARD_TEAM, PACKS == 1 ? 1 : 3 + is_narrow<T>)
    packed_rows(const __grid_constant__ struct th_normalize p, const __grid_constant__ Plan plan)
{
    using Number = number_t<T>;
    __shared__ Exchange<Number> exchange;
    constexpr bool is_cut = KIND == CUT;
    if (is_cut)
        exchange.open();
    const unsigned part = is_cut ? plan.by_minor.quotient(blockIdx.x) : blockIdx.x,
                   piece = is_cut ? blockIdx.x - part * plan.pieces : 0;
    const unsigned team = plan.team, index = plan.by_team.quotient(threadIdx.x), member = threadIdx.x - index * team;
    const int left = piece * plan.piece_length, length = is_cut ? plan.length_of(piece) : plan.piece_length;
    const int64_t row = int64_t(part) * plan.teams + index, start = row * p.length + left;
    const double share = is_cut ? plan.piece_share[piece == plan.pieces - 1] : plan.row_share;
    const unsigned head = KIND == ODD ? -unsigned(start) % N : 0;
    const Share<N, PACKS> own(member, team, head, row < p.rows ? length : 0);
    const bool has_odd = KIND == ODD && own.odd < own.length;
    const int64_t column = left + head * plan.vector_gap;
    const T *weight = static_cast<const T *>(p.weight), *bias = static_cast<const T *>(p.bias);
    if (PACKS == 1 && row == 0)
        for (const T *vector : {weight, bias})
            if (vector)
                own.for_each_pack([&](auto place) { fetch_ahead(vector + place.at); });
    await_turn();

    using Packs = Words<T, N>[PACKS];
    const auto load = [&](auto &packs, const auto *from) {
        from = settled(from);
        own.for_each_pack([&](auto place) { packs[place.i] = place.load(from); });
    };
    Packs x = {}, w = {}, b = {};
    const T *values = static_cast<const T *>(p.values) + row * p.values_stride + left;
    load(x, values);
    const Number odd = has_odd ? values[own.odd] : T(0);
    if (PACKS == 1 && weight)
        load(w, weight);
    if (PACKS == 1 && bias)
        load(b, bias);
    if (KIND != ODD && p.addend) {
        Words<U, N> addend[PACKS] = {};
        load(addend, static_cast<const U *>(p.addend) + start);
        own.for_each_pack([&](auto place) {
            Words<T, N> &sum = x[place.i];
            sum = sum.of([&](int k) { return sum[k] + addend[place.i][k]; });
            if (p.sum)
                sum.store(static_cast<T *>(p.sum) + start + place.at);
        });
    }

    if (is_cut)
        exchange.await_others();

    const auto total = [&](auto value) { return across_team(value, team, decltype(value)(), Add(), index * team); };
    Number centre = 0;
    if (p.centred) {
#pragma unroll
        for (int i = 0; i < PACKS * N; i++)
            centre += x[i / N][i % N];
        centre = mean_of(total(KIND == ODD ? centre + odd : centre), length, share);
    }
    Couple<Number> sums = {0, 0};
    own.for_each_pack([&](auto place) {
        x[place.i].keep_packed();
#pragma unroll
        for (int k = 0; k < N; k++) {
            const Number y = x[place.i][k] - centre;
            sums = {sums.first + y, sums.second + y * y};
        }
    });
    if (has_odd)
        sums = sums + Couple<Number>{odd - centre, (odd - centre) * (odd - centre)};
    Summary<Number> summary = corrected<T>(p.centred, centre, sums, length, share, total);
    if (is_cut)
        summary = of_cluster(plan, exchange.share(summary, {0, 0}));
    const Number shift = summary.first - centre, rstd = rsqrt(summary.second * Number(plan.row_share) + Number(p.eps));
    if (member == 0 && piece == 0 && row < p.rows)
        write_statistics(p, row, summary.first, rstd);

    U *out = settled(static_cast<U *>(p.out) + start);
    const auto standard = [&](Number y) { return (is_narrow<T> ? y - summary.first : y - centre - shift) * rstd; };
    if (has_odd)
        out[own.odd] = U(standard(odd) * (weight ? Number(weight[column + own.odd]) : 1) +
                         (bias ? Number(bias[column + own.odd]) : Number(-0.0)));
    own.for_each_pack([&](auto place) {
        const int i = place.i;
        x[i].keep_packed();
        if (PACKS > 1 || !weight)
            w[i] = weight ? place.load(weight + column) : w[i].of([](int) { return Number(1); });
        if (PACKS > 1 || !bias)
            b[i] = bias ? place.load(bias + column) : b[i].of([](int) { return Number(-0.0); });
        place.store(out, [&](int k) { return standard(x[i][k]) * w[i][k] + b[i][k]; });
    });
}

template <typename T, typename U, int N>
THStatus run_forward(th_call *call, struct th_normalize p, Pack<T, N>, U)
{
    Plan plan(call, p, N, HELD<N>, {MAX_FORWARD_TEAM, MAX_PACKED_TEAM, 8});
    [[maybe_unused]] const bool has_plain_vectors = p.groups == 1 && p.vector_type == p.type;
    if constexpr (N > 1) {
        const bool is_plain = p.length % N == 0 && has_plain_vectors;
        const int64_t threads = th_ceil_div(p.length / N, WARP) * WARP;
        if (is_plain && threads <= MAX_FORWARD_TEAM && p.rows * threads <= multiprocessors(call) * MAX_FORWARD_TEAM) {
            const Plan few(call, p, N, 1, {MAX_FORWARD_TEAM, MAX_FORWARD_TEAM, 8});
            return launch(call, packed_rows<T, U, N, 1>, few.grid(), p, few);
        }
        const bool is_held = (plan.pieces == 1 || plan.is_clustered) && plan.team <= MAX_PACKED_TEAM;
        if (is_held && is_plain && !plan.is_clustered)
            return launch(call, packed_rows<T, U, N, HELD<N>>, plan.grid(), p, plan);
        if constexpr (std::is_same_v<T, U>)
            if (is_held && is_plain)
                return launch(call, packed_rows<T, U, N, HELD<N>, CUT>, plan.grid(), p, plan);
    }
    TH_TRY(skew_vectors(call, p, plan, N));
    if constexpr (N > 1 && std::is_same_v<T, U>)
        if (has_plain_vectors && p.length % N && !p.addend && plan.pieces == 1 && plan.team <= MAX_PACKED_TEAM)
            return launch(call, packed_rows<T, U, N, HELD<N>, ODD>, plan.grid(), p, plan);
    return run_phases<number_t<T>>(call, p, plan, [&](Phase phase, auto *summaries) {
        return launch(call, forward_rows<T, U, N>, plan.grid(), p, plan, phase, summaries);
    });
}

} // namespace
} // namespace thc

THStatus th_cuda_normalize(th_call *call, const struct th_normalize *problem)
{
    using namespace thc;
    if (th_has_planes(problem))
        return group_norm(call, *problem);
    if (const THStatus status = normalize_streamed(call, *problem); status != TH_UNAVAILABLE)
        return status;
    if (problem->gradient)
        return normalize_backward(call, *problem);
    return with_pack(*problem, [&](auto pack, auto branch) { return run_forward(call, *problem, pack, branch); });
}
