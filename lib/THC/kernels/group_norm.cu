/* Group norm and its gradients, with one read of planes of any size. */
#include "THC/kernels/group_norm.cuh"

#include "THC/kernels/group_norm_stream.cuh"
#include "THC/kernels/group_norm_tile.cuh"
#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_formulas.cuh"
#include "THC/kernels/normalize_operands.cuh"
#include "THC/kernels/shared_memory.cuh"

namespace thc::planes
{
namespace
{

template <typename Number>
struct Norm : th_normalize {
    Plan plan;
    Number share;        /* 1 / length */
    Post<Number> *board; /* [rows x pieces], or NULL if a row has one block or a cluster */
    Number *partial;     /* [samples x cuts x 2 x channels], the runs' part of the vectors' gradients, or NULL */
    int64_t period;      /* if not 0, a block's rows are that many samples apart, and share their part */
};

/* What a thread keeps from one of its rows to the next. */
template <typename Number>
struct Rounds {
    int done;
    Couple<Number> sums;
};

/* Where a thread's run lies in the batch. A pass reads its numbers first, or they would wait behind the tile. */
template <typename T>
struct Run {
    using Number = number_t<T>;
    const Norm<Number> &p;
    int64_t sample, channel;

    __device__ Run(const Norm<Number> &problem, const Tile<T> &tile)
        : p(problem), sample(tile.row / p.groups),
          channel((tile.row - sample * p.groups) * p.plan.channels + p.plan.by_cuts.quotient(tile.run) * p.plan.span)
    {
    }

    __device__ static Number read(const Tile<T> &tile, const void *vector, int64_t index, Number otherwise)
    {
        return vector && tile.has_run() ? static_cast<const Number *>(vector)[index] : otherwise;
    }
};

template <typename T>
struct Forward {
    using Element = T;
    using Number = number_t<T>;
    static constexpr int OPERANDS = 1;
    int64_t channel;
    Couple<Number> first;

    __device__ Forward(const Norm<Number> &p, const Tile<T> &tile, Rounds<Number> &)
        : channel(Run<T>(p, tile).channel), first(terms(p, tile, 0))
    {
    }

    /* The weight and bias of one of the run's planes. */
    __device__ Couple<Number> terms(const Norm<Number> &p, const Tile<T> &tile, int plane) const
    {
        return {Run<T>::read(tile, p.weight, channel + plane, 1),
                Run<T>::read(tile, p.bias, channel + plane, Number(-0.0))};
    }

    __device__ static Tally<Number> joined(Tally<Number> a, Tally<Number> b) { return Tally<Number>::pooled(a, b); }

    /* Wide types would show what an outlier as the centre cancels, so they go round again with the thread's mean. */
    __device__ Tally<Number> summarise(const Norm<Number> &, const Tile<T> &tile) const
    {
        const Tally<Number> rough = tally_around<Number>(tile, [](Number element) { return element; });
        return is_narrow<T> ? rough : tally_around<Number>(tile, [&](Number) { return rough.first; });
    }

    __device__ void finish(const Norm<Number> &p, const Tile<T> &tile, Tally<Number> all) const
    {
        const auto standard = Standard<Number>::of(all, p.share, p.eps);
        if (tile.run == 0 && tile.member() == 0 && tile.has_run())
            write_statistics(p, tile.row, standard.mean, standard.rstd);
        Couple<Number> next = first;
#pragma unroll 1
        for (int plane = 0; plane < p.plan.span && tile.has_run(); plane++) {
            const Number weight = next.first, bias = next.second;
            if (plane + 1 < p.plan.span)
                next = terms(p, tile, plane + 1);
            tile.for_each_from(tile.run_begin + plane * unsigned(p.inner), p.inner, [&](auto place) {
                const auto x = tile.at(0, place);
                tile.at(0, place) = x.of([&](int k) { return standard(x[k]) * weight + bias; });
            });
        }
    }
};

template <typename T>
struct Backward {
    using Element = T;
    using Number = number_t<T>;
    static constexpr int OPERANDS = 2;
    Number weight, *partial;
    Standard<Number> standard;
    Couple<Number> &so_far;

    __device__ Backward(const Norm<Number> &p, const Tile<T> &tile, Rounds<Number> &rounds) : so_far(rounds.sums)
    {
        const Run<T> run(p, tile);
        weight = run.read(tile, p.weight, run.channel, 1);
        standard = {run.read(tile, p.mean, tile.row, 0), run.read(tile, p.rstd, tile.row, 0)};
        const Divider &cuts = p.plan.by_cuts;
        const int64_t part = (run.sample - rounds.done * p.period - cuts.quotient(tile.run)) * cuts.divisor + tile.run;
        partial = p.partial + part * 2 * p.groups * p.plan.channels + run.channel;
    }

    __device__ static Tally<Number> joined(Tally<Number> a, Tally<Number> b) { return Tally<Number>::added(a, b); }

    __device__ Tally<Number> summarise(const Norm<Number> &p, const Tile<T> &tile) const
    {
        const Couple<Number> of_run = across_lanes(gradient_sums(tile, standard), p.plan.team, Add());
        if (tile.member() || !tile.has_run())
            return {};
        if (p.partial) {
            so_far = p.period ? so_far + of_run : of_run;
            partial[0] = so_far.second;
            partial[p.groups * p.plan.channels] = so_far.first;
        }
        return {0, of_run.first * weight, of_run.second * weight};
    }

    __device__ void finish(const Norm<Number> &p, const Tile<T> &tile, Tally<Number> all) const
    {
        const auto slopes = Slopes<Number>::of(standard, all, p.share, true);
        tile.for_each([&](auto place) {
            const auto x = tile.at(0, place), g = tile.at(1, place);
            tile.at(0, place) = x.of([&](int k) { return slopes(x[k], weighted(g[k], weight)); });
        });
    }
};

/* See across_team. Joining rounds by its order, so all take the first lane's result. */
template <typename Pass, typename Number>
__device__ Tally<Number> of_team(Tally<Number> own, int team, unsigned first = 0)
{
    const auto join = [](Tally<Number> a, Tally<Number> b) { return Pass::joined(a, b); };
    own = across_team(own, team, Tally<Number>(), join, first);
    const int lanes = min(team, WARP);
    return {0, __shfl_sync(ALL_LANES, own.first, 0, lanes), __shfl_sync(ALL_LANES, own.second, 0, lanes)};
}

/* Tells the other blocks of the row about this one's piece, and gives the tally of the whole row. */
template <typename Pass, typename Number>
__device__ Tally<Number> of_row(const Norm<Number> &p, Exchange<Number> &exchange, int64_t row, unsigned piece,
                                Tally<Number> own)
{
    const Plan &plan = p.plan;
    const auto count_of = [&](unsigned i) {
        const auto left = [&](unsigned which) { return plan.column_of(min(which * plan.piece_runs, plan.runs)); };
        return Number(left(i + 1) - left(i));
    };
    Tally<Number> dealt = {};
    if (p.board) {
        Post<Number> *posts = p.board + row * plan.pieces(), seen;
        if (threadIdx.x == 0)
            posts[piece].write(own);
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < plan.pieces(); i += blockDim.x) {
            do
                seen = posts[i].read();
            while (seen.is_blank());
            dealt = Pass::joined(dealt, seen.of(count_of(i)));
        }
    } else {
        exchange.await_others();
        const Couple<Number> sums = exchange.share({own.first, own.second}, {0, 0});
        dealt = {count_of(threadIdx.x % MAX_CLUSTER), sums.first, sums.second};
    }
    return of_team<Pass>(dealt, p.board ? blockDim.x : MAX_CLUSTER);
}

template <typename Pass, typename T = typename Pass::Element, typename Number = number_t<T>>
__global__ void THC_LAUNCH_BOUNDS(MOST_THREADS, 4) normalize_tiles(const __grid_constant__ Norm<Number> p)
{
    __shared__ Exchange<Number> exchange;
    const Plan &plan = p.plan;
    if (plan.pieces() > 1 && !p.board && p.out)
        exchange.open();
    const unsigned part = plan.by_pieces.quotient(blockIdx.x), piece = blockIdx.x - part * plan.pieces();
    const unsigned runs = min(plan.piece_runs, plan.runs - piece * plan.piece_runs);
    const int tiles = runs > plan.tile_runs ? int((runs - 1) / plan.tile_runs) + 1 : 1;
    const int64_t step = int64_t(plan.by_pieces.quotient(gridDim.x)) * plan.tile_rows;
    Rounds<Number> rounds = {};
    await_turn();
#pragma unroll 1
    for (int64_t row = int64_t(part) * plan.tile_rows; row < p.rows; row += step, rounds.done++) {
        Tally<Number> tally = {};
        /* Out to the piece's last tile with the first pass, and back from that with the second. */
#pragma unroll 1
        for (int turn = 1 - tiles; turn < (p.out ? tiles : 1); turn++) {
            const Tile<T> tile(p, plan, row, piece * plan.piece_runs + (tiles - 1 - abs(turn)) * plan.tile_runs);
            const Pass pass(p, tile, rounds);
#pragma unroll
            for (int operand = 0; operand < Pass::OPERANDS; operand++)
                tile.load(operand, operand ? p.gradient : p.values, p.rows * p.length);
            end_batch();
            await_batches<0>();
            __syncthreads();
            if (turn <= 0)
                tally = Pass::joined(tally, pass.summarise(p, tile));
            if (turn == 0 && p.out) {
                tally = of_team<Pass>(tally, plan.row_team, unsigned(tile.row - row) * plan.row_team);
                if (plan.pieces() > 1)
                    tally = of_row<Pass>(p, exchange, row, piece, tally);
            }
            if (turn >= 0 && p.out) {
                /* Fetching the next row ahead pays only backward, and only after a wait for other blocks. */
                const bool fetches = p.gradient && p.board && tiles == 1 && row + step < p.rows;
                for (int operand = 0; operand < Pass::OPERANDS && fetches; operand++)
                    tile.prefetch(operand ? p.gradient : p.values, step * p.length);
                pass.finish(p, tile, tally);
                __syncthreads();
                tile.store(p.out);
            }
            if (tiles > 1 || row + step < p.rows)
                __syncthreads();
        }
    }
}

/* Tiles are small while they are too few for the device, and large where that lets a cluster hold a row. */
Plan plan_tiles(const th_call *call, const struct th_normalize &p)
{
    constexpr int FEWEST_PACKS = 4, THREADS_AT_WORK = 512;
    const int pack = 16 / int(th_width(p.type)), most_packs = p.gradient ? 8 : 16;
    const int64_t fair = p.rows * p.length / pack / (THREADS_AT_WORK * multiprocessors(call));
    int each = max(power_of_two_for(fair, most_packs), FEWEST_PACKS);
    Plan plan(p, pack, each, MOST_THREADS / 2);
    const auto enlarge_if_it_fits = [&] {
        if (const Plan larger(p, pack, each, MOST_THREADS); larger.shared_bytes <= most_shared_bytes(call))
            plan = larger;
    };
    if (plan.pieces() > 1 && plan.pieces() <= MAX_CLUSTER / 2) /* so few would be part empty */
        enlarge_if_it_fits();
    for (; each <= most_packs && plan.pieces() > MAX_CLUSTER; each *= 2)
        enlarge_if_it_fits();
    return plan;
}

/* The sums of a small plane take a good share of the traffic. So while there are tiles to spare, a block adds up those
 * of a few samples. */
int64_t rounds_for(const th_call *call, const struct th_normalize &p, int64_t tiles)
{
    constexpr int MOST_ROUNDS = 4, BLOCKS_OF_MULTIPROCESSOR = 24, SMALL_PLANE_BYTES = 256;
    if (p.inner * th_width(p.type) > SMALL_PLANE_BYTES)
        return 1;
    return th_min(tiles / th_max(BLOCKS_OF_MULTIPROCESSOR * multiprocessors(call), p.groups), MOST_ROUNDS);
}

template <typename Number>
THStatus run(th_call *call, const struct th_normalize &problem, void (*kernel)(Norm<Number>))
{
    Norm<Number> p = {problem, plan_tiles(call, problem), 1 / Number(problem.length), nullptr, nullptr, 0};
    Plan &plan = p.plan;
    Grid grid = {1, unsigned(plan.tile_rows * plan.row_team), plan.shared_bytes};
    TH_TRY(allow_shared_bytes(call, kernel, grid.shared_bytes));

    int64_t parts = th_min(th_ceil_div(p.rows, plan.tile_rows), INT32_MAX / plan.pieces());
    const bool has_vectors = p.weight_gradient || p.bias_gradient;
    const bool is_shared = plan.pieces() > 1 && p.out;
    if (is_shared && plan.pieces() <= MAX_CLUSTER && has_hopper_code(call) && parts == p.rows) {
        grid.cluster = plan.pieces();
    } else if (is_shared) {
        if (const THStatus status = group_norm_streamed(call, problem); status != TH_UNAVAILABLE)
            return status;
        int resident = 0;
        TH_TRY(THC_STATUS(
            cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, int(grid.threads.x), grid.shared_bytes)));
        resident *= multiprocessors(call);
        plan.share_among(resident);
        parts = th_min(parts, resident / plan.pieces());
        grid.is_cooperative = true;
        TH_TRY(make_board(call, p.rows * plan.pieces(), &p.board));
    } else if (const int64_t rounds = rounds_for(call, p, parts); rounds > 1 && has_vectors) {
        parts = th_ceil_div(parts, rounds * p.groups) * p.groups;
        p.period = parts / p.groups * plan.tile_rows;
    }
    grid.blocks.x = unsigned(parts * plan.pieces());

    const int64_t vector_parts = (p.period ? p.period : p.rows / p.groups) * plan.by_cuts.divisor;
    if (has_vectors)
        TH_TRY(th_scratch(call, vector_parts * p.groups * plan.channels, 2 * sizeof(Number), &p.partial));
    TH_TRY(launch(call, kernel, grid, p));
    return p.partial ? add_vector_parts(call, p, p.partial, vector_parts) : TH_OK;
}

} // namespace
} // namespace thc::planes

THStatus thc::group_norm(th_call *call, const struct th_normalize &problem)
{
    using namespace planes;
    if (problem.length / problem.inner > MOST_CHANNELS)
        return th_fail(TH_BAD_ARGUMENT, "on a GPU, a group has at most %d channels", MOST_CHANNELS);
    return with_floating_type(problem.type, [&](auto zero) {
        using T = decltype(zero);
        return run(call, problem, problem.gradient ? normalize_tiles<Backward<T>> : normalize_tiles<Forward<T>>);
    });
}
