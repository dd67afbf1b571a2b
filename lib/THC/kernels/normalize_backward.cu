/* The gradients of a norm's input, weight and bias, in one pass and in a fixed order. */
#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_plan.cuh"

namespace thc
{
namespace
{

__device__ void prefetch(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

/* Adds up the teams' sums for each column of the piece, in order. */
template <typename T, int N>
__device__ void add_teams(const Piece<T, N> &piece, const Pack<number_t<T>, N> (&sums)[HELD<N>], number_t<T> *out)
{
    __shared__ Pack<number_t<T>, N> packs[THREADS * HELD<N>];
    const int own = piece.team * piece.length;
    piece.for_each(true, [&](int i, unsigned at) { packs[(own + at) / N] = sums[i]; });
    __syncthreads();
#pragma unroll 1
    for (int column = threadIdx.x; column < piece.length; column += blockDim.x) {
        number_t<T> sum = 0;
        for (int team = 0; team < piece.plan.teams; team++)
            sum += reinterpret_cast<const number_t<T> *>(packs)[team * piece.length + column];
        out[piece.left + column] = sum;
    }
    __syncthreads();
}

/* A thread stays with its columns for many rows, and keeps their part of the vectors' gradients in registers. That
 * leaves room for few threads, so each asks for its next row early. The bound leaves registers for three blocks of
 * small teams. `partial` is [parts x 2 x length], or NULL. */
template <typename T, int N>
__global__ __launch_bounds__(3 * THREADS / 2) void backward_rows(const __grid_constant__ struct th_normalize p,
                                                                 const __grid_constant__ Plan plan, Phase phase,
                                                                 Summary<number_t<T>> *summaries, number_t<T> *partial)
{
    await_turn();
    using Number = number_t<T>;
    const Piece<T, N> piece(p, plan);
    const int64_t step = int64_t(gridDim.x / plan.pieces) * plan.teams, end = p.rows + piece.team;
    const Number share = Number(plan.row_share);
    Pack<Number, N> of_weight[HELD<N>] = {}, of_bias[HELD<N>] = {};

#pragma unroll 1
    for (int64_t row = piece.first_row(); row < end; row += step) { /* all teams take as many turns as the first */
        const bool active = row < p.rows;
        const int64_t channel = th_channel_at(&p, row, piece.left);
        const T *values = piece.values(row), *gradient = piece.gradient(row);
        Words<T, N> x[HELD<N>] = {}, g[HELD<N>] = {};
        piece.for_each(active, [&](int i, unsigned at) {
            x[i] = Words<T, N>::load(values + at);
            g[i] = Words<T, N>::load(gradient + at);
        });
        const Number mean = active && p.centred ? static_cast<const Number *>(p.mean)[row] : 0;
        const Number rstd = active ? static_cast<const Number *>(p.rstd)[row] : 0;
        piece.for_each(row + step < p.rows, [&](int, unsigned at) {
            prefetch(values + step * p.values_stride + at);
            prefetch(gradient + step * p.gradient_stride + at);
        });

        const auto y = [&](int i, int k) { return (x[i][k] - mean) * rstd; };
        Number a[HELD<N>][N];
#pragma unroll
        for (int i = 0; i < HELD<N> * N; i++)
            a[i / N][i % N] = g[i / N][i % N];
        piece.for_each_element(active, [&](int i, int k) {
            of_weight[i].at[k] += a[i][k] * y(i, k);
            of_bias[i].at[k] += a[i][k];
        });
        if (!p.out)
            continue;
        piece.for_each_of(p.weight, channel, active, [&](int i, int k, Number weight) { a[i][k] *= weight; });
        Summary<Number> sums = {0, 0};
        piece.for_each_element(active, [&](int i, int k) {
            sums = {sums.first + a[i][k], sums.second + a[i][k] * y(i, k)};
        });
        if (phase != FINISH)
            sums = {p.centred ? piece.total(sums.first) : 0, piece.total(sums.second)};
        else if (active)
            sums = summaries[piece.first_summary(row)];
        if (phase == SUMMARISE && active && piece.member == 0)
            summaries[piece.first_summary(row) + piece.index] = sums;

        const Number drift = sums.first * share, slope = sums.second * share;
        T *out = piece.out(row);
        piece.for_each(active && phase != SUMMARISE, [&](int i, unsigned at) {
            Words<T, N>::store(out + at, [&](int k) { return (a[i][k] - drift - y(i, k) * slope) * rstd; });
        });
    }
    if (partial) {
        Number *own = partial + 2 * p.length * piece.part;
        add_teams(piece, of_weight, own);
        add_teams(piece, of_bias, own + p.length);
    }
}

/* A block adds up `width` columns of the parts of the vectors' gradients. */
template <typename T>
__global__ __launch_bounds__(THREADS) void add_parts(const __grid_constant__ struct th_normalize p,
                                                     const number_t<T> *partial, int parts, int width)
{
    await_turn();
    const int64_t column = int64_t(blockIdx.x) * width + threadIdx.x % width;
    const int count = column < 2 * p.length ? parts : 0;
    double sum = 0;
#pragma unroll 4
    for (int part = threadIdx.x / width; part < count; part += THREADS / width)
        sum += partial[part * 2 * p.length + column];
    const auto total = number_t<T>(down_column<THREADS>(sum, width, Add()));
    void *vector = column < p.length ? p.weight_gradient : p.bias_gradient;
    if (int(threadIdx.x) >= width || count == 0 || !vector)
        return;
    const int64_t at = column < p.length ? column : column - p.length;
    if (p.vector_type == p.type)
        static_cast<T *>(vector)[at] = T(total);
    else
        static_cast<number_t<T> *>(vector)[at] = total;
}

template <typename T, int N>
THStatus run_backward(th_call *call, const struct th_normalize &p, Pack<T, N>)
{
    /* A block's sums are costly to combine, so there are only as many blocks as can run at once. */
    const Plan plan(p, N, HELD<N>, THREADS);
    int resident = 0;
    TH_TRY(THC_STATUS(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, backward_rows<T, N>, plan.teams * plan.team, 0)));
    const int64_t room = th_max(1, resident * multiprocessors(call) / plan.pieces);
    const int parts = int(th_min(room, th_ceil_div(p.rows, plan.teams)));
    number_t<T> *partial = nullptr;
    if (p.weight_gradient || p.bias_gradient)
        TH_TRY(th_scratch(call, parts * p.length, 2 * sizeof *partial, &partial));
    TH_TRY(run_phases<number_t<T>>(call, p, plan, [&](Phase phase, auto *summaries) {
        return launch(call, backward_rows<T, N>, plan.grid(parts), p, plan, phase, summaries,
                      phase == SUMMARISE ? nullptr : partial);
    }));
    if (!partial)
        return TH_OK;
    const int width = THREADS / power_of_two_for(parts / 4, WARP);
    return launch(call, add_parts<T>, {unsigned(th_ceil_div(2 * p.length, width)), THREADS}, p, partial, parts, width);
}

} // namespace

THStatus normalize_backward(th_call *call, const struct th_normalize &problem)
{
    return with_pack(problem, [&](auto pack) { return run_backward(call, problem, pack); });
}

} // namespace thc
