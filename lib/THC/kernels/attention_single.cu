/* A block takes a span of one key head, for up to four of the heads that share it. A team of a few lanes reads a key, a
 * pack each, and keeps a softmax of its own over the keys that it has seen.
 *
 * Such a partial result is the peak score, the sum of exp(score - peak), and the values so weighted. A block joins
 * those of its teams, and if there are several spans a second kernel joins theirs. */
#include "THC/kernels/attention_single.cuh"

#include "THC/kernels/attention_terms.cuh"
#include "THC/kernels/team.cuh"

namespace thc
{
namespace
{

constexpr int THREADS = 128;
constexpr int KEYS = 4; /* that a team loads in one step */
constexpr int FEWEST_LANES = 4, MOST_HEADS = 4, MOST_SPANS = 128;
constexpr int JOINING_WARPS = 8;
enum { PEAK, SUM, WEIGHTED };

/* On a multiprocessor, so that nothing spills from the registers. */
template <int HEADS>
constexpr int RESIDENT_BLOCKS = HEADS < MOST_HEADS ? 4 : 3;

struct Spans {
    int lanes; /* in a team */
    int tiles; /* of heads, for one key head */
    int count;
    int64_t length, keys; /* of a span, and of all */
    void *partials;       /* [batch x heads x count x (WEIGHTED + value size)], unless there is one span */
};

/* One column of a partial result. */
template <typename Number>
struct Partial {
    Number peak, sum, weighted;
};

template <typename T>
__device__ Pack<T> pack_at(const T *address)
{
    return *reinterpret_cast<const Pack<T> *>(address);
}

/* A narrow result does not show the last bits of a float. */
template <typename T>
__device__ number_t<T> exponential(number_t<T> x)
{
    if constexpr (is_narrow<T>)
        return __expf(x);
    else
        return exp(x);
}

/* Of `count` partial results that are `gap` numbers apart. */
template <typename T, typename Number>
__device__ Partial<Number> join(const Number *partials, int count, int gap, int column)
{
    Partial<Number> all = {Number(-INFINITY), 0, 0};
#pragma unroll 4
    for (int i = 0; i < count; i++)
        all.peak = fmax(all.peak, partials[i * gap + PEAK]);
#pragma unroll 4
    for (int i = 0; i < count; i++) {
        const Number factor = exponential<T>(partials[i * gap + PEAK] - shift_for(all.peak));
        all.sum += factor * partials[i * gap + SUM];
        all.weighted += factor * partials[i * gap + WEIGHTED + column];
    }
    return all;
}

template <typename Number>
__device__ void store_partial(Number *partial, int column, Partial<Number> part)
{
    partial[WEIGHTED + column] = part.weighted;
    if (column == 0) {
        partial[PEAK] = part.peak;
        partial[SUM] = part.sum;
    }
}

template <typename T>
__device__ void store_result(const th_attention &p, int64_t entry, int64_t head, int column, Partial<number_t<T>> all)
{
    T *out = row_of<T>(p.output, entry, head, 0);
    out[column * p.output.stride[3]] = T(all.sum == 0 ? 0 : all.weighted / all.sum);
    if (column == 0)
        store_log_sum(p, entry * p.heads + head, all.peak, all.sum);
}

/* One lane's share of a team's partial result for one head. */
template <typename T>
struct Running {
    using Number = number_t<T>;
    static constexpr int N = Pack<T>::size;
    Number query[N], weighted[N], peak, sum;

    __device__ Number product_with(const Pack<T> &key) const
    {
        Number product = 0;
#pragma unroll
        for (int e = 0; e < N; e++)
            product += query[e] * Number(key.at[e]);
        return product;
    }

    __device__ void add(const Number (&scores)[KEYS], const Pack<T> (&values)[KEYS])
    {
        const Number before = peak;
#pragma unroll
        for (int k = 0; k < KEYS; k++)
            peak = fmax(peak, scores[k]);
        const Number shift = shift_for(peak), fade = exponential<T>(before - shift);
        sum *= fade;
#pragma unroll
        for (int e = 0; e < N; e++)
            weighted[e] *= fade;
#pragma unroll
        for (int k = 0; k < KEYS; k++) {
            const Number weight = exponential<T>(scores[k] - shift);
            sum += weight;
#pragma unroll
            for (int e = 0; e < N; e++)
                weighted[e] += weight * Number(values[k].at[e]);
        }
    }
};

/* Whatever is past an edge (a key, a pack or a head) is read from the last that there is, and counts for nothing. */
template <typename T, int HEADS>
__global__ void THC_LAUNCH_BOUNDS(THREADS, RESIDENT_BLOCKS<HEADS>)
    attend_span(const __grid_constant__ th_attention p, const __grid_constant__ Spans spans)
{
    await_turn();
    using Number = number_t<T>;
    constexpr int N = Pack<T>::size;
    const int lanes = spans.lanes, teams = THREADS / lanes, team = threadIdx.x / lanes, own = threadIdx.x % lanes * N;
    const unsigned tile = blockIdx.x % spans.tiles, span = blockIdx.x / spans.tiles % spans.count;
    const unsigned pair = blockIdx.x / spans.tiles / spans.count, group = unsigned(p.heads) / unsigned(p.key_heads);
    const unsigned entry = pair / unsigned(p.key_heads), key_head = pair % unsigned(p.key_heads);
    const int first_head = key_head * group + tile * HEADS, heads = min(HEADS, int(group - tile * HEADS));
    const int size = int(p.size), value_size = int(p.value_size);

    Running<T> of_head[HEADS];
#pragma unroll
    for (int h = 0; h < HEADS; h++) {
        const Pack<T> query =
            pack_at(row_of<T>(p.query, entry, first_head + min(h, heads - 1), 0) + min(own, size - N));
#pragma unroll
        for (int e = 0; e < N; e++) {
            of_head[h].query[e] = own < size ? Number(query.at[e]) * Number(p.scale) : 0;
            of_head[h].weighted[e] = 0;
        }
        of_head[h].peak = -INFINITY;
        of_head[h].sum = 0;
    }

    const int64_t start = span * spans.length;
    const int length = int(th_min(spans.length, th_min(spans.keys, th_length_of_entry(&p, entry)) - start));
    const T *keys = row_of<T>(p.key, entry, key_head, start) + min(own, size - N);
    const T *values = row_of<T>(p.value, entry, key_head, start) + min(own, value_size - N);
    for (int first = 0; first < length; first += KEYS * teams) {
        Pack<T> key[KEYS], value[KEYS];
#pragma unroll
        for (int k = 0; k < KEYS; k++) {
            const int j = min(first + k * teams + team, length - 1);
            key[k] = pack_at(keys + j * p.key.stride[2]);
            value[k] = pack_at(values + j * p.value.stride[2]);
        }
        Number scores[HEADS][KEYS];
#pragma unroll
        for (int i = 0; i < HEADS * KEYS; i++)
            scores[i % HEADS][i / HEADS] = of_head[i % HEADS].product_with(key[i / HEADS]);
#pragma unroll 1
        for (int offset = lanes / 2; offset > 0; offset /= 2) {
#pragma unroll
            for (int i = 0; i < HEADS * KEYS; i++)
                scores[i / KEYS][i % KEYS] += __shfl_xor_sync(ALL_LANES, scores[i / KEYS][i % KEYS], offset);
        }
        if (p.bias.data || p.mask.data || first + KEYS * teams > length) {
            Number added[KEYS];
#pragma unroll
            for (int h = 0; h < HEADS; h++) {
                if (h == 0 || p.bias.stride[1] || p.mask.stride[1]) {
                    const th_query_place place = th_place_of_query(&p, entry, first_head + min(h, heads - 1), 0);
#pragma unroll
                    for (int k = 0; k < KEYS; k++) {
                        const int j = first + k * teams + team;
                        added[k] = masked<T>(p, place, start + min(j, length - 1), j < length ? 0 : -INFINITY);
                    }
                }
#pragma unroll
                for (int k = 0; k < KEYS; k++)
                    scores[h][k] = added[k] == -INFINITY ? added[k] : scores[h][k] + added[k];
            }
        }
#pragma unroll
        for (int h = 0; h < HEADS; h++)
            of_head[h].add(scores[h], value);
    }

    __shared__ Number partials[HEADS][THREADS * N + THREADS / FEWEST_LANES * WEIGHTED];
    const int gap = WEIGHTED + lanes * N;
#pragma unroll
    for (int i = 0; i < HEADS * N; i++) {
        const Running<T> &r = of_head[i / N];
        store_partial(partials[i / N] + team * gap, own + i % N, {r.peak, r.sum, r.weighted[i % N]});
    }
    __syncthreads();
    for (int i = threadIdx.x; i < heads * value_size; i += THREADS) {
        const int head = first_head + i / value_size, column = i % value_size;
        const Partial<Number> all = join<T>(partials[i / value_size], teams, gap, column);
        const int64_t place = ((entry * p.heads + head) * spans.count + span) * (WEIGHTED + value_size);
        if (spans.count == 1)
            store_result<T>(p, entry, head, column, all);
        else
            store_partial(static_cast<Number *>(spans.partials) + place, column, all);
    }
}

/* A block takes a warp's width of the columns of one head, and each of its warps some of the spans. */
template <typename T>
__global__ void __launch_bounds__(JOINING_WARPS *WARP)
    join_spans(const __grid_constant__ th_attention p, const __grid_constant__ Spans spans)
{
    await_turn();
    using Number = number_t<T>;
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, gap = WEIGHTED + int(p.value_size);
    const int column = blockIdx.y * WARP + lane, count = (spans.count - warp + JOINING_WARPS - 1) / JOINING_WARPS;
    const Number *first =
        static_cast<const Number *>(spans.partials) + (int64_t(blockIdx.x) * spans.count + warp) * gap;
    __shared__ Number partials[JOINING_WARPS * (WEIGHTED + WARP)];
    store_partial(partials + warp * (WEIGHTED + WARP), lane,
                  join<T>(first, count, JOINING_WARPS * gap, min(column, int(p.value_size) - 1)));
    __syncthreads();
    if (warp == 0 && column < p.value_size)
        store_result<T>(p, blockIdx.x / unsigned(p.heads), blockIdx.x % unsigned(p.heads), column,
                        join<T>(partials, JOINING_WARPS, WEIGHTED + WARP, lane));
}

/* Enough spans to fill the card once if they may be short, or a few times if they stay long, which evens out the load.
 * A second launch is not worth it for a few steps. */
int64_t span_count(int64_t steps, int64_t blocks, int64_t room)
{
    constexpr int64_t FEW_STEPS = 4, SHORT = 2, LONG = 16, WAVES = 4;
    const int64_t to_fill = th_min(room / blocks, steps / SHORT);
    const int64_t to_balance = th_min(th_ceil_div(WAVES * room, blocks), steps / LONG);
    return steps <= FEW_STEPS ? 1 : th_min(th_max(th_max(to_fill, to_balance), 1), MOST_SPANS);
}

template <typename T, int HEADS>
THStatus attend(th_call *call, const th_attention &p)
{
    Spans spans = {};
    spans.lanes = max(power_of_two_for(th_max(p.size, p.value_size) / Pack<T>::size, WARP), FEWEST_LANES);
    spans.tiles = int(th_ceil_div(p.heads / p.key_heads, HEADS));
    spans.keys = p.reach + 1;
    const int64_t step = THREADS / spans.lanes * KEYS, steps = th_ceil_div(spans.keys, step);
    const int64_t blocks = p.batch * p.key_heads * spans.tiles;
    spans.length = step * th_ceil_div(steps, span_count(steps, blocks, multiprocessors(call) * RESIDENT_BLOCKS<HEADS>));
    spans.count = int(th_ceil_div(spans.keys, spans.length));
    if (spans.count > 1)
        TH_TRY(th_scratch(call, p.batch * p.heads * spans.count * (WEIGHTED + p.value_size), sizeof(number_t<T>),
                          &spans.partials));
    TH_TRY(launch(call, attend_span<T, HEADS>, {unsigned(blocks * spans.count), THREADS}, p, spans));
    const dim3 columns(unsigned(p.batch * p.heads), unsigned(th_ceil_div(p.value_size, WARP)));
    return spans.count == 1 ? TH_OK : launch(call, join_spans<T>, {columns, JOINING_WARPS * WARP}, p, spans);
}

} // namespace

bool suits_single_query(const th_attention &p)
{
    const int64_t pack = 16 / th_width(p.type);
    return p.queries == 1 && !p.backward && p.dropout == 0 && th_max(p.batch * p.heads, p.keys) <= INT32_MAX / 2 &&
           th_max(p.size, p.value_size) <= WARP * pack && comes_in_packs(p.query, p.size, pack) &&
           comes_in_packs(p.key, p.size, pack) && comes_in_packs(p.value, p.value_size, pack);
}

THStatus attend_single_query(th_call *call, const th_attention &p)
{
    const int64_t group = p.heads / p.key_heads;
    return with_floating_type(p.type, [&](auto zero) {
        using T = decltype(zero);
        return group == 1 ? attend<T, 1>(call, p) : attend<T, MOST_HEADS>(call, p);
    });
}

} // namespace thc
