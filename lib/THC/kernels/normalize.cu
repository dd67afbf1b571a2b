/* Layer, RMS and group norm. */
#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_plan.cuh"

namespace thc
{
namespace
{

constexpr int MAX_FORWARD_TEAM = 1024;

template <typename T, int N>
__global__ __launch_bounds__(MAX_FORWARD_TEAM) void forward_rows(const __grid_constant__ struct th_normalize p,
                                                                 const __grid_constant__ Plan plan, Phase phase,
                                                                 Summary<number_t<T>> *summaries)
{
    await_turn();
    using Number = number_t<T>;
    const Piece<T, N> piece(p, plan);
    const int64_t row = piece.first_row();
    const bool active = row < p.rows;
    const T *values = piece.values(row);
    Words<T, N> x[HELD<N>] = {};
    piece.for_each(active, [&](int i, unsigned at) { x[i] = Words<T, N>::load(values + at); });

    Number y[HELD<N>][N], sum = 0;
#pragma unroll
    for (int i = 0; i < HELD<N> * N; i++)
        sum += y[i / N][i % N] = x[i / N][i % N];

    /* The elements become deviations from a first estimate of the mean. Their own mean corrects it, though by less than
     * narrow elements could show. */
    Summary<Number> summary = {0, 0};
    Number centre = 0;
    if (phase != FINISH) {
        centre = p.centred ? piece.mean(sum) : 0;
        Number deviations = 0, squares = 0;
        piece.for_each_element(active, [&](int i, int k) {
            y[i][k] -= centre;
            deviations += y[i][k];
            squares += y[i][k] * y[i][k];
        });
        const Number shift = !is_narrow<T> && p.centred ? piece.mean(deviations) : 0;
        squares = piece.total(squares) - shift * shift * Number(piece.length);
        summary = {centre + shift, squares < 0 ? 0 : squares};
    }
    if (!active)
        return;
    if (phase == SUMMARISE) {
        if (piece.member == 0)
            summaries[piece.first_summary(row) + piece.index] = summary;
        return;
    }
    if (phase == FINISH)
        summary = summaries[piece.first_summary(row)];

    const Number shift = summary.first - centre, rstd = rsqrt(summary.second * Number(plan.row_share) + Number(p.eps));
    if (piece.member == 0 && piece.index == 0) {
        if (p.mean)
            static_cast<Number *>(p.mean)[row] = summary.first;
        if (p.rstd)
            static_cast<Number *>(p.rstd)[row] = rstd;
    }
    const int64_t channel = th_channel_at(&p, row, piece.left);
    piece.for_each_element(true, [&](int i, int k) { y[i][k] = (y[i][k] - shift) * rstd; });
    piece.for_each_of(p.weight, channel, true, [&](int i, int k, Number weight) { y[i][k] *= weight; });
    piece.for_each_of(p.bias, channel, true, [&](int i, int k, Number bias) { y[i][k] += bias; });
    T *out = piece.out(row);
    piece.for_each(true, [&](int i, unsigned at) { Words<T, N>::store(out + at, [&](int k) { return y[i][k]; }); });
}

template <typename T, int N>
THStatus run_forward(th_call *call, const struct th_normalize &p, Pack<T, N>)
{
    const Plan plan(p, N, HELD<N>, MAX_FORWARD_TEAM);
    const Grid grid = plan.grid(th_ceil_div(p.rows, plan.teams));
    return run_phases<number_t<T>>(call, p, plan, [&](Phase phase, auto *summaries) {
        return launch(call, forward_rows<T, N>, grid, p, plan, phase, summaries);
    });
}

} // namespace
} // namespace thc

THStatus th_cuda_normalize(th_call *call, const struct th_normalize *problem)
{
    using namespace thc;
    if (problem->gradient)
        return normalize_backward(call, *problem);
    return with_pack(*problem, [&](auto pack) { return run_forward(call, *problem, pack); });
}
