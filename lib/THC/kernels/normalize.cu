/* Layer, RMS and group norm. T is the type of the input, and U that of the result. */
#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_plan.cuh"

namespace thc
{
namespace
{

constexpr int MAX_FORWARD_TEAM = 1024;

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

template <typename Number>
__device__ void write_statistics(const struct th_normalize &p, int64_t row, Number mean, Number rstd)
{
    if (p.mean)
        static_cast<Number *>(p.mean)[row] = mean;
    if (p.rstd)
        static_cast<Number *>(p.rstd)[row] = rstd;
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
        own.for_each([&](auto place) { x[place] = x[place].of([&](int k) { return x[place][k] + addend[place][k]; }); });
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
    const int64_t channel = th_channel_at(&p, row, piece.left);
    own.for_each_element([&](int i, int k) { y[i][k] = (y[i][k] - shift) * rstd; });
    piece.for_each_of(own, p.weight, channel, [&](int i, int k, Number weight) { y[i][k] *= weight; });
    piece.for_each_of(own, p.bias, channel, [&](int i, int k, Number bias) { y[i][k] += bias; });
    own.store(piece.template in<U>(p.out, row, p.length), y);
}

/* Where the time is one of waiting: a block takes a row and a thread one pack, and all loads go out together. */
template <typename T, typename U, int N>
__global__ __launch_bounds__(MAX_FORWARD_TEAM) void few_rows(const __grid_constant__ struct th_normalize p, double share)
{
    using Number = number_t<T>;
    const int length = int(p.length), column = threadIdx.x * N;
    const int64_t row = blockIdx.x, at = row * length + column;
    const bool active = column < length;
    const T *weight = static_cast<const T *>(p.weight), *bias = static_cast<const T *>(p.bias);
    if (row == 0 && active && weight)
        prefetch(weight + column);
    if (row == 0 && active && bias)
        prefetch(bias + column);
    await_turn();
    Words<T, N> x = {}, w = {}, b = {};
    Words<U, N> addend = {};
    if (active)
        x = x.load(static_cast<const T *>(p.values) + row * p.values_stride + column);
    if (active && p.addend)
        addend = addend.load(static_cast<const U *>(p.addend) + at);
    if (active && weight)
        w = w.load(weight + column);
    if (active && bias)
        b = b.load(bias + column);
    if (p.addend)
        x = x.of([&](int k) { return x[k] + addend[k]; });
    if (active && p.sum)
        x.store(static_cast<T *>(p.sum) + at);

    const auto total = [&](auto value) { return across_team(value, blockDim.x, decltype(value)(), Add()); };
    Number y[N], sum = 0;
    for (int k = 0; k < N; k++)
        sum += x[k];
    const Number centre = p.centred ? mean_of(total(sum), length, share) : 0;
    Couple<Number> sums = {0, 0};
    for (int k = 0; k < N; k++) {
        y[k] = x[k] - (active ? centre : 0);
        sums = {sums.first + y[k], sums.second + y[k] * y[k]};
    }
    const Summary<Number> summary = corrected<T>(p.centred, centre, sums, length, share, total);
    const Number shift = summary.first - centre, rstd = rsqrt(summary.second * Number(share) + Number(p.eps));
    if (active)
        Words<U, N>::store(static_cast<U *>(p.out) + at, [&](int k) {
            return (y[k] - shift) * rstd * (weight ? w[k] : 1) + (bias ? b[k] : Number(-0.0));
        });
    if (threadIdx.x == 0)
        write_statistics(p, row, summary.first, rstd);
}

template <typename T, typename U, int N>
THStatus run_forward(th_call *call, struct th_normalize p, Pack<T, N>, U)
{
    if constexpr (N > 1) {
        const int64_t threads = th_ceil_div(p.length / N, WARP) * WARP;
        if (p.length % N == 0 && p.groups == 1 && p.inner == 1 && p.vector_type == p.type &&
            threads <= MAX_FORWARD_TEAM && p.rows * threads <= multiprocessors(call) * knob("R_FEW", MAX_FORWARD_TEAM))
            return launch(call, few_rows<T, U, N>, {unsigned(p.rows), unsigned(threads)}, p, 1 / double(p.length));
    }
    Plan plan(call, p, N, HELD<N>, {MAX_FORWARD_TEAM, knob("R_ALONE", MAX_FORWARD_TEAM / 2)});
    TH_TRY(skew_vectors(call, p, plan, N));
    return run_phases<number_t<T>>(call, p, plan, [&](Phase phase, auto *summaries) {
        return launch(call, forward_rows<T, U, N>, plan.grid(), p, plan, phase, summaries);
    });
}

} // namespace
} // namespace thc

THStatus th_cuda_normalize(th_call *call, const struct th_normalize *problem)
{
    using namespace thc;
    if (problem->gradient)
        return normalize_backward(call, *problem);
    return with_pack(*problem, [&](auto pack, auto branch) { return run_forward(call, *problem, pack, branch); });
}
