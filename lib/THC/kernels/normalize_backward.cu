/* The gradients of a norm's input, weight and bias, in one pass and in a fixed order. T is the type of the input, and U
 * that of the result's gradient. */
#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_plan.cuh"
#include "THC/kernels/normalize_runs.cuh"

namespace thc
{
namespace
{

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
        write_part<T>(piece.p, partial, piece.part, first + piece.left + column, sum);
    }
    __syncthreads();
}

/* `terms(i, k)` are an element's, and `start` is the piece's place in the input. */
template <int N, int PACKS, typename Terms>
__device__ void post_runs(const Runs &runs, const Share<N, PACKS> &own, int64_t start, Terms terms)
{
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
        auto sums = terms(i, 0);
#pragma unroll
        for (int k = 1; k < N; k++)
            sums = sums + terms(i, k);
        const unsigned at = own.first + i * own.step;
        runs.post(start + at, at < own.end, sums);
    }
}

/* How many blocks of small teams the registers are to hold. */
template <int PACKS, bool COLUMNS>
constexpr int RESIDENT = !COLUMNS || PACKS == 2 ? 5
                         : PACKS == 3           ? 4
                                                : 3;

/* A thread stays with its columns for many rows, and if COLUMNS, keeps their part of the vectors' gradients in
 * registers. That leaves room for few threads, so each asks for its next row early. */
template <typename T, typename U, int N, int PACKS, bool COLUMNS = true>
__global__ __launch_bounds__((RESIDENT<PACKS, COLUMNS> * THREADS / 2)) void backward_rows(
    const __grid_constant__ struct th_normalize p, const __grid_constant__ Plan plan, Phase phase,
    Summary<number_t<T>> *summaries, number_t<T> *partial, const __grid_constant__ Runs runs)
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
        if constexpr (COLUMNS)
            own.for_each_element([&](int i, int k) {
                of_weight[i][k] += a[i][k] * ((x.at(i, k) - mean) * rstd);
                of_bias[i][k] += a[i][k];
            });
        else if (runs.sums && phase != SUMMARISE)
            post_runs(runs, own, row * p.length + piece.left, [&](int i, int k) {
                return Couple<Number>{a[i][k] * ((x.at(i, k) - mean) * rstd), a[i][k]};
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
    if (COLUMNS && p.weight_gradient && phase != SUMMARISE)
        add_teams(piece, of_weight, 0, partial);
    if (COLUMNS && p.bias_gradient && phase != SUMMARISE)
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
    Runs runs;
    TH_TRY(runs.begin(call, &p, N, min(plan.team, WARP)));
    TH_TRY(skew_vectors(call, p, plan, N));
    const bool has_vectors = p.weight_gradient || p.bias_gradient;
    if (!p.out && !has_vectors)
        return TH_OK;
    const size_t shared_bytes = has_vectors ? sizeof(number_t<T>) * plan.teams * plan.piece_length : 0;
    auto kernel = backward_rows<T, U, N, HELD<N>>;
    if constexpr (N == 8) {
        const int64_t held = th_ceil_div(plan.piece_length, N * plan.team);
        kernel = held <= 2 ? backward_rows<T, U, N, 2> : held == 3 ? backward_rows<T, U, N, 3> : kernel;
    }
    if constexpr (N > 1 && std::is_same_v<T, U>)
        if (!has_vectors)
            kernel = backward_rows<T, U, N, HELD<N>, false>;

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
        return launch(call, kernel, plan.grid(shared_bytes), p, plan, phase, summaries, partial, runs);
    }));
    return partial ? add_vector_parts(call, p, partial, plan.parts) : runs.end(call, p);
}

} // namespace

THStatus add_vector_parts(th_call *call, const struct th_normalize &p, const void *partial, int parts)
{
    const int width = THREADS / power_of_two_for(parts / 4, WARP);
    return with_floating_type(p.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(call, add_parts<T>, {unsigned(th_ceil_div(2 * p.length, width)), THREADS}, p,
                      static_cast<const number_t<T> *>(partial), parts, width);
    });
}

THStatus normalize_backward(th_call *call, const struct th_normalize &problem)
{
    return with_pack(problem, [&](auto pack, auto branch) { return run_backward(call, problem, pack, branch); });
}

} // namespace thc
