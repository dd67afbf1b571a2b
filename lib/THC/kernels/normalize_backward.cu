/* The gradients of a norm's input, weight and bias, in one pass and in a fixed order. T is the type of the input, and U
 * that of the result's gradient. */
#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_plan.cuh"

namespace thc
{
namespace
{

/* The columns of the weight's gradient are followed by those of the bias's. */
template <typename T>
__device__ void write_column(const struct th_normalize &p, int64_t column, number_t<T> total)
{
    void *vector = column < p.length ? p.weight_gradient : p.bias_gradient;
    const int64_t at = column < p.length ? column : column - p.length;
    if (vector && p.vector_type == p.type)
        static_cast<T *>(vector)[at] = T(total);
    else if (vector)
        static_cast<number_t<T> *>(vector)[at] = total;
}

/* Adds up the teams' sums for each column of the piece, in order. `first` is the vector's first column. */
template <typename T, int N, int PACKS, typename Sums>
__device__ void add_teams(const Piece<T, N, PACKS> &piece, const Sums &sums, int64_t first, number_t<T> *partial)
{
    extern __shared__ __align__(16) char buffer[];
    number_t<T> *of_teams = reinterpret_cast<number_t<T> *>(buffer);
    piece.share(true).for_each([&](auto place) {
#pragma unroll
        for (int k = 0; k < place.size; k++)
            of_teams[piece.team * piece.length + place.at + k] = sums[place.i][k];
    });
    __syncthreads();
#pragma unroll 1
    for (int column = threadIdx.x; column < piece.length; column += blockDim.x) {
        number_t<T> sum = 0;
#pragma unroll 1
        for (int team = 0; team < piece.plan.teams; team++)
            sum += of_teams[team * piece.length + column];
        if (partial)
            partial[2 * piece.p.length * piece.part + first + piece.left + column] = sum;
        else
            write_column<T>(piece.p, first + piece.left + column, sum);
    }
    __syncthreads();
}

/* A thread stays with its columns for many rows, and keeps their part of the vectors' gradients in registers. That
 * leaves room for few threads, so each asks for its next row early. The bound leaves registers for three blocks of
 * small teams, or five where rows are short. `partial` is [parts x 2 x length], or NULL if there is one part. */
template <typename T, typename U, int N, int PACKS>
__global__ __launch_bounds__(PACKS > 2 ? 3 * THREADS / 2 : 5 * THREADS / 2) void backward_rows(
    const __grid_constant__ struct th_normalize p, const __grid_constant__ Plan plan, Phase phase,
    Summary<number_t<T>> *summaries, number_t<T> *partial)
{
    using Number = number_t<T>;
    __shared__ Exchange<Number> exchange;
    if (phase == IN_CLUSTERS) {
        exchange.open();
        exchange.await_others();
    }
    const Piece<T, N, PACKS> piece(p, plan, phase);
    const int64_t step = int64_t(plan.parts) * plan.teams, end = p.rows + piece.team;
    constexpr int PLACES = Piece<T, N, PACKS>::Own::places;
    Number of_weight[PLACES][N] = {}, of_bias[PLACES][N] = {};
    const auto statistic = [&](const void *all, int64_t row) {
        return all && row < p.rows ? static_cast<const Number *>(all)[row] : 0;
    };
    await_turn();
    Number next_mean = statistic(p.mean, piece.first_row), next_rstd = statistic(p.rstd, piece.first_row);

    unsigned turn = 0;
#pragma unroll 1
    for (int64_t row = piece.first_row; row < end; row += step, turn++) { /* all teams take as many as the first */
        const auto own = piece.share(row < p.rows);
        const T *values = piece.template in<const T>(p.values, row, p.values_stride);
        const U *gradient = piece.template in<const U>(p.gradient, row, p.gradient_stride);
        const auto x = own.load(values);
        const auto g = own.load(gradient);
        const Number mean = next_mean, rstd = next_rstd;
        next_mean = statistic(p.mean, row + step);
        next_rstd = statistic(p.rstd, row + step);
        if (const int64_t next = row + step; next < p.rows) {
            own.prefetch(piece.template in<const T>(p.values, next, p.values_stride));
            own.prefetch(piece.template in<const U>(p.gradient, next, p.gradient_stride));
            if (p.addend && phase != SUMMARISE)
                own.prefetch(piece.template in<const T>(p.addend, next, p.length));
        }

        Number a[PLACES][N];
        own.for_all_elements([&](int i, int k) { a[i][k] = g.at(i, k); });
        own.for_each_element([&](int i, int k) {
            of_weight[i][k] += a[i][k] * ((x.at(i, k) - mean) * rstd);
            of_bias[i][k] += a[i][k];
        });
        if (!p.out)
            continue;
        const int64_t channel = th_channel_at(&p, row, piece.left);
        piece.for_each_of(own, p.weight, channel, [&](int i, int k, Number weight) { a[i][k] *= weight; });
        Summary<Number> sums = {0, 0};
        own.for_each_element([&](int i, int k) {
            sums = {sums.first + a[i][k], sums.second + a[i][k] * ((x.at(i, k) - mean) * rstd)};
        });
        if (phase != FINISH)
            sums = piece.total(sums);
        else
            sums = summaries[piece.first_summary(row)];
        if (phase == IN_CLUSTERS)
            sums = across_lanes(exchange.share(sums, {0, 0}, turn), MAX_CLUSTER, Add());
        if (phase == SUMMARISE) {
            if (piece.member == 0)
                summaries[piece.first_summary(row) + piece.index] = sums;
            continue;
        }

        const Number share = Number(plan.row_share), drift = p.centred ? sums.first * share : 0,
                     slope = sums.second * share;
        own.for_each_element(
            [&](int i, int k) { a[i][k] = (a[i][k] - drift - (x.at(i, k) - mean) * rstd * slope) * rstd; });
        if (p.addend) {
            const auto others = own.load(piece.template in<const T>(p.addend, row, p.length));
            own.for_each_element([&](int i, int k) { a[i][k] += others.at(i, k); });
        }
        own.store(piece.template in<T>(p.out, row, p.length), a);
        if (!std::is_same_v<T, U> && p.rounded)
            own.store(piece.template in<U>(p.rounded, row, p.length), a);
    }
    if (p.weight_gradient && phase != SUMMARISE)
        add_teams(piece, of_weight, 0, partial);
    if (p.bias_gradient && phase != SUMMARISE)
        add_teams(piece, of_bias, p.length, partial);
}

/* A block adds up `width` columns of the parts of the vectors' gradients. */
template <typename T>
__global__ __launch_bounds__(THREADS) void add_parts(const __grid_constant__ struct th_normalize p,
                                                     const number_t<T> *partial, int parts, int width)
{
    await_turn();
    const int64_t column = int64_t(blockIdx.x) * width + threadIdx.x % width;
    const bool is_wanted = column < 2 * p.length && (column < p.length ? p.weight_gradient : p.bias_gradient);
    const int count = is_wanted ? parts : 0;
    double sum = 0;
#pragma unroll 8
    for (int part = threadIdx.x / width; part < count; part += THREADS / width)
        sum += partial[part * 2 * p.length + column];
    sum = down_column<THREADS>(sum, width, Add());
    if (int(threadIdx.x) < width && is_wanted)
        write_column<T>(p, column, number_t<T>(sum));
}

/* How many parts can run at once. */
THStatus count_resident(th_call *call, const void *kernel, const Plan &plan, size_t shared_bytes, int *parts)
{
    const Grid grid = plan.grid(shared_bytes);
    if (plan.is_clustered) {
        cudaLaunchAttribute cluster = {};
        cluster.id = cudaLaunchAttributeClusterDimension;
        cluster.val.clusterDim = {grid.cluster, 1, 1};
        const cudaLaunchConfig_t launch = {grid.cluster, grid.threads, shared_bytes, nullptr, &cluster, 1};
        return THC_STATUS(cudaOccupancyMaxActiveClusters(parts, kernel, &launch));
    }
    TH_TRY(THC_STATUS(cudaOccupancyMaxActiveBlocksPerMultiprocessor(parts, kernel, int(grid.threads.x), shared_bytes)));
    *parts = int(*parts * multiprocessors(call) / plan.pieces);
    return TH_OK;
}

template <typename T, typename U, int N>
THStatus run_backward(th_call *call, struct th_normalize p, Pack<T, N>, U)
{
    /* The registers hold only one block of the largest team, which then waits alone at its barriers. */
    Plan plan(call, p, N, HELD<N>, {THREADS, 3 * THREADS / 4, 4});
    TH_TRY(skew_vectors(call, p, plan, N));
    const bool has_vectors = p.weight_gradient || p.bias_gradient;
    const size_t shared_bytes = has_vectors ? sizeof(number_t<T>) * plan.teams * plan.piece_length : 0;
    auto kernel = backward_rows<T, U, N, HELD<N>>;
    if constexpr (N == 8)
        kernel = plan.piece_length <= 2 * N * plan.team ? backward_rows<T, U, N, 2> : kernel;

    /* A block's sums are costly to combine, so there are only as many blocks as can run at once. A thread's rows must
     * all have their packs at the same columns. */
    int resident = 0;
    TH_TRY(count_resident(call, reinterpret_cast<const void *>(kernel), plan, shared_bytes, &resident));
    const int period = p.length % N ? N : 1;
    plan.cut_rows(th_min(plan.parts, max(resident / period, 1) * period));
    number_t<T> *partial = nullptr;
    if (has_vectors && plan.parts > 1)
        TH_TRY(th_scratch(call, plan.parts * p.length, 2 * sizeof *partial, &partial));
    TH_TRY(run_phases<number_t<T>>(call, p, plan, [&](Phase phase, auto *summaries) {
        return launch(call, kernel, plan.grid(shared_bytes), p, plan, phase, summaries, partial);
    }));
    if (!partial)
        return TH_OK;
    const int width = THREADS / power_of_two_for(plan.parts / 4, WARP);
    return launch(call, add_parts<T>, {unsigned(th_ceil_div(2 * p.length, width)), THREADS}, p, partial, plan.parts,
                  width);
}

} // namespace

THStatus normalize_backward(th_call *call, const struct th_normalize &problem)
{
    return with_pack(problem, [&](auto pack, auto branch) { return run_backward(call, problem, pack, branch); });
}

} // namespace thc
