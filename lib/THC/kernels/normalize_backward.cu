/* The gradients of a norm's input, weight and bias, in one pass and in a fixed order. T is the type of the input, and U
 * that of the result's gradient. */
#include <numeric>
#include <utility>

#include "THC/kernels/early.cuh"
#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_formulas.cuh"
#include "THC/kernels/normalize_plan.cuh"
#include "THC/kernels/shared_memory.cuh"

namespace thc
{
namespace
{

/* A thread's weights in shared memory. An odd number of 16 bytes keeps neighbours in different banks. */
template <typename Number, int N, int PACKS>
struct alignas(16) Weights {
    static constexpr int COUNT = Share<N, PACKS>::places * N - (N - 1);
    Number at[((COUNT * sizeof(Number) + 15) / 16 | 1) * 16 / sizeof(Number)];
};

/* Adds up the teams' sums for each column of the piece, in order. `first` is the vector's first column. */
template <typename T, int N, int PACKS, typename Sums>
__device__ void add_teams(const Piece<T, N, PACKS> &piece, const Sums &sums, int64_t first, number_t<T> *partial)
{
    extern __shared__ __align__(128) char buffer[];
    number_t<T> *of_teams = reinterpret_cast<number_t<T> *>(buffer);
    __syncthreads();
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
}

/* How many threads the registers are to hold, without spilling any. */
template <int PACKS>
constexpr int RESIDENT = PACKS == 2 ? 512 : 384;

/* A thread stays with its columns for many rows, and keeps their part of the vectors' gradients in registers. That
 * leaves room for few threads, so each asks for its next row early. */
template <typename T, typename U, int N, int PACKS>
__global__ __launch_bounds__(RESIDENT<PACKS>) void backward_rows(const __grid_constant__ struct th_normalize p,
                                                                 const __grid_constant__ Plan plan, Phase phase,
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
    extern __shared__ __align__(128) char buffer[];
    auto &weights = reinterpret_cast<Weights<Number, N, PACKS> *>(buffer)[threadIdx.x];
    Early<T, N, PACKS> values(sizeof weights);
    Early<U, N, PACKS> gradient(sizeof weights + values.BYTES);
    Early<T, N, PACKS> addend(sizeof weights + values.BYTES + gradient.BYTES);
    Standard<Number> next;
    const auto ask_for_operands = [&](int64_t row) {
        next = {statistic(p.mean, row), statistic(p.rstd, row)};
        values.ask(piece.share(row < p.rows), piece.template in<const T>(p.values, row, p.values_stride));
        gradient.ask(piece.share(row < p.rows), piece.template in<const U>(p.gradient, row, p.gradient_stride));
        end_batch();
    };
    const auto ask_for_addend = [&](int64_t row) {
        if (p.addend && phase != SUMMARISE)
            addend.ask(piece.share(row < p.rows), piece.template in<const T>(p.addend, row, p.length));
    };
    await_turn();
    ask_for_operands(piece.first_row);
    ask_for_addend(piece.first_row);
    Piece<T, N, PACKS>::Own::for_all_elements([&](int i, int k) { weights.at[i * N + k] = 1; });
    piece.for_each_of(piece.share(true), p.weight, piece.first_row,
                      [&](int i, int k, Number weight) { weights.at[i * N + k] = weight; });

    unsigned turn = 0;
#pragma unroll 1
    for (int64_t row = piece.first_row; row < end; row += step, turn++) { /* all teams take as many as the first */
        const auto own = piece.share(row < p.rows);
        end_batch(); /* the addend's, which may be empty */
        await_batches<1>();
        auto x = values.take(own);
        auto g = gradient.take(own);
        const Standard<Number> standard = next;
        ask_for_operands(row + step);

        Summary<Number> sums = {0, 0};
        own.for_each_element([&](int i, int k) {
            const Number y = standard(x.at(i, k));
            of_weight[i][k] += g.at(i, k) * y;
            of_bias[i][k] += g.at(i, k);
            const Number a = g.at(i, k) * weights.at[i * N + k];
            sums = {sums.first + a, sums.second + a * y};
        });
        if (!p.out)
            continue;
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

        const auto slopes =
            Slopes<Number>::of(standard, {0, sums.first, sums.second}, Number(plan.row_share), p.centred);
        if (p.addend)
            await_batches<1>();
        T *out = settled(piece.template in<T>(p.out, row, p.length));
        x.keep_packed();
        g.keep_packed();
        own.for_each([&](auto place) {
            Number results[place.size];
#pragma unroll
            for (int k = 0; k < place.size; k++)
                results[k] = slopes(x[place][k], weighted(g[place][k], weights.at[place.i * N + k]));
            if (p.addend) {
                const auto others = addend[place];
#pragma unroll
                for (int k = 0; k < place.size; k++)
                    results[k] += others[k];
            }
            place.store(out, [&](int k) { return results[k]; });
            if (!std::is_same_v<T, U> && p.rounded)
                place.store(piece.template in<U>(p.rounded, row, p.length), [&](int k) { return results[k]; });
        });
        ask_for_addend(row + step);
    }
    if (p.weight_gradient && phase != SUMMARISE)
        add_teams(piece, of_weight, 0, partial);
    if (p.bias_gradient && phase != SUMMARISE)
        add_teams(piece, of_bias, p.length, partial);
}

constexpr int AT_ONCE = 16;

/* A block adds up `width` columns of the parts of the vectors' gradients. */
template <typename T>
__global__ __launch_bounds__(THREADS) void add_parts(const __grid_constant__ struct th_normalize p,
                                                     const number_t<T> *partial, int64_t parts, int width)
{
    await_turn();
    const int64_t column = int64_t(blockIdx.x) * width + threadIdx.x % width;
    const bool is_wanted = column < 2 * p.length && (column < p.length ? p.weight_gradient : p.bias_gradient);
    const int64_t count = is_wanted ? parts : 0;
    double sum = 0;
    const int step = THREADS / width;
#pragma unroll 1
    for (int64_t first = threadIdx.x / width; first < count; first += AT_ONCE * step) {
        const number_t<T> *from = settled(partial + first * 2 * p.length + column);
        number_t<T> terms[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            terms[i] = i * step < count - first ? from[i * step * 2 * p.length] : 0;
        for (const number_t<T> term : terms)
            sum += term;
    }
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

/* Of shared memory. At the end, the teams' sums take the weights' place. */
template <typename T, typename U, int N, int PACKS>
size_t bytes_of_thread(const struct th_normalize &p)
{
    return sizeof(Weights<number_t<T>, N, PACKS>) + Early<U, N, PACKS>::BYTES +
           (p.addend ? 2 : 1) * Early<T, N, PACKS>::BYTES;
}

/* The kernel for threads with that many packs, and its bytes_of_thread. Only narrow packs are short of registers. */
template <typename T, typename U, int N, int PACKS = HELD<N>>
auto variant_for(const struct th_normalize &p, int64_t packs)
{
    if constexpr (N == 8 && PACKS > 2)
        if (packs < PACKS)
            return variant_for<T, U, N, PACKS - 1>(p, packs);
    return std::pair(backward_rows<T, U, N, PACKS>, bytes_of_thread<T, U, N, PACKS>(p));
}

/* For one multiprocessor. More bytes in flight than hide the latency only slow the memory down. Teams of one warp come
 * in fours, one for each scheduler. */
int enough_teams(int team, int row_bytes)
{
    constexpr int IN_FLIGHT = 32 << 10;
    const int step = team == WARP ? 4 : 1;
    return max((IN_FLIGHT + step * row_bytes / 2) / (step * row_bytes) * step, 2);
}

template <typename T, typename U, int N>
THStatus run_backward(th_call *call, struct th_normalize p, Pack<T, N>, U)
{
    /* The registers hold only one block of the largest team, which then waits alone at its barriers. */
    const size_t room = most_shared_bytes(call);
    const int most = bytes_of_thread<T, U, N, HELD<N>>(p) * THREADS <= room ? THREADS : THREADS / 2;
    Plan plan(call, p, N, HELD<N>, {most, 3 * most / 4, 16});
    TH_TRY(skew_vectors(call, p, plan, N));
    const bool has_vectors = p.weight_gradient || p.bias_gradient;
    const auto [kernel, thread_bytes] = variant_for<T, U, N>(p, th_ceil_div(plan.piece_length, N * plan.team));
    /* Many long rows share fewer and larger blocks, whose sums are less to write. */
    constexpr int LARGE = RESIDENT<HELD<N>>, FEWEST_TURNS = 4;
    if (plan.team >= WARP && plan.pieces == 1 && thread_bytes * LARGE <= room &&
        p.rows * plan.team >= FEWEST_TURNS * LARGE * multiprocessors(call)) {
        const int fitting = LARGE / plan.team; /* rows with odd ends take longer, and need them all */
        const int teams = p.length % N ? fitting : enough_teams(plan.team, int(p.length * (sizeof(T) + sizeof(U))));
        if (plan.team > WARP || teams < fitting)
            plan.teams = min(teams, fitting);
        plan.cut_rows(th_ceil_div(p.rows, plan.teams));
    }
    const size_t shared_bytes = thread_bytes * plan.team * plan.teams;
    TH_TRY(allow_shared_bytes(call, kernel, shared_bytes));

    /* A block's sums are costly to combine, so there are only as many blocks as can run at once. A thread's rows must
     * all have the same weights, and their packs at the same columns. */
    int resident = 0;
    TH_TRY(count_resident(call, reinterpret_cast<const void *>(kernel), plan, shared_bytes, &resident));
    const int64_t cycle = (p.length % N ? N : 1) * p.groups, period = cycle / std::gcd(cycle, plan.teams);
    plan.cut_rows(th_min(plan.parts, th_max(resident / period, 1) * period));
    number_t<T> *partial = nullptr;
    if (has_vectors && plan.parts > 1)
        TH_TRY(th_scratch(call, plan.parts * p.length, 2 * sizeof *partial, &partial));
    TH_TRY(run_phases<number_t<T>>(call, p, plan, [&, kernel = kernel](Phase phase, auto *summaries) {
        return launch(call, kernel, plan.grid(shared_bytes), p, plan, phase, summaries, partial);
    }));
    return partial ? add_vector_parts(call, p, partial, plan.parts) : TH_OK;
}

} // namespace

THStatus add_vector_parts(th_call *call, struct th_normalize p, const void *partial, int64_t parts)
{
    p.length = p.groups * p.length / p.inner;
    /* Only very many parts are worth reading less than a sector of each. */
    const int width =
        THREADS / power_of_two_for(th_ceil_div(parts, AT_ONCE), parts > 2 * AT_ONCE * WARP ? THREADS / 2 : WARP);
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
