/* A block takes a key head, and the rows that attend to it: the queries of each head in its group. */
#include "THC/kernels/attention_short.cuh"

#include "THC/kernels/attention_terms.cuh"
#include "THC/kernels/team.cuh"

namespace thc
{
namespace
{

constexpr int SHORT_THREADS = 256, QUAD = 4, MOST_BYTES = 48 << 10;

using Quad = Pack<float, QUAD>;

/* Rows of one head or of several, in shared memory. An odd pitch spreads them over the banks. */
struct Rows {
    int first, heads, each, size;

    __host__ __device__ int count() const { return heads * each; }
    __host__ __device__ int quads() const { return (size + QUAD - 1) / QUAD; }
    __host__ __device__ int pitch() const { return quads() | 1; }
    __host__ __device__ int end() const { return first + count() * pitch(); }
};

struct Layout {
    Rows query, slope, key, value;

    explicit Layout(const th_attention &p)
    {
        const int group = int(p.heads / p.key_heads);
        query = {0, group, int(p.queries), int(p.size)};
        slope = {query.end(), group, int(p.queries), int(p.value_size)};
        key = {slope.end(), 1, int(p.keys), int(p.size)};
        value = {key.end(), 1, int(p.keys), int(p.value_size)};
    }

    /* The weights and their slopes follow the rows. */
    size_t bytes() const { return value.end() * sizeof(Quad) + 2 * query.count() * key.count() * sizeof(float); }
};

template <typename T>
struct Block {
    Quad *memory;
    int64_t entry, key_head;

    __device__ Quad &at(const Rows &rows, int row, int quad) const
    {
        return memory[rows.first + row * rows.pitch() + quad];
    }

    /* Calls body(row, quad, its first element in the tensor, how many it has). */
    template <typename Body>
    __device__ void for_each_quad(const Rows &rows, const th_heads &tensor, Body body) const
    {
        for (int i = threadIdx.x; i < rows.count() * rows.quads(); i += SHORT_THREADS) {
            const int row = i / rows.quads(), quad = i % rows.quads();
            T *start = row_of<T>(tensor, entry, key_head * rows.heads + row / rows.each, row % rows.each);
            body(row, quad, start + quad * QUAD * tensor.stride[3], rows.size - quad * QUAD);
        }
    }

    __device__ void load(const Rows &rows, const th_heads &tensor) const
    {
        for_each_quad(rows, tensor, [&](int row, int quad, const T *from, int count) {
            Quad values;
            for (int k = 0; k < QUAD; k++)
                values.at[k] = k < count ? float(from[k * tensor.stride[3]]) : 0;
            at(rows, row, quad) = values;
        });
    }

    __device__ float dot(const Rows &a, int i, const Rows &b, int j) const
    {
        float sum = 0;
        for (int quad = 0; quad < a.quads(); quad++) {
            const Quad x = at(a, i, quad), y = at(b, j, quad);
            for (int k = 0; k < QUAD; k++)
                sum += x.at[k] * y.at[k];
        }
        return sum;
    }

    /* Row i of the result is the sum over j of factors[i * across + j * along] times row j of `terms`. */
    __device__ void store_mixed(const Rows &rows, const th_heads &result, const float *factors, int across, int along,
                                const Rows &terms) const
    {
        for_each_quad(rows, result, [&](int row, int quad, T *to, int count) {
            Quad sum = {};
            for (int j = 0; j < terms.count(); j++) {
                const Quad term = at(terms, j, quad);
                for (int k = 0; k < QUAD; k++)
                    sum.at[k] += factors[row * across + j * along] * term.at[k];
            }
            for (int k = 0; k < QUAD; k++)
                if (k < count)
                    to[k * result.stride[3]] = T(sum.at[k]);
        });
    }
};

/* A warp turns a row's scores into weights, and their slopes into those of the products. A hidden key gets zeros. */
__device__ void weigh(float *scores, float *slopes, int keys, float scale)
{
    const int lane = threadIdx.x % WARP;
    float peak = -INFINITY;
    for (int j = lane; j < keys; j += WARP)
        peak = fmaxf(peak, scores[j]);
    peak = shift_for(across_lanes(peak, WARP, Greater()));
    Couple<float> sums = {0, 0};
    for (int j = lane; j < keys; j += WARP) {
        scores[j] = expf(scores[j] - peak);
        sums = sums + Couple<float>{scores[j], scores[j] * slopes[j]};
    }
    sums = across_lanes(sums, WARP, Add());
    const float factor = sums.first == 0 ? 0 : 1 / sums.first;
    for (int j = lane; j < keys; j += WARP) {
        scores[j] *= factor;
        slopes[j] = scale * scores[j] * (slopes[j] - sums.second * factor);
    }
}

template <typename T>
__global__ void __launch_bounds__(SHORT_THREADS) differentiate(const __grid_constant__ th_attention p, const Layout l)
{
    extern __shared__ Quad memory[];
    const Block<T> block = {memory, blockIdx.x / unsigned(p.key_heads), blockIdx.x % unsigned(p.key_heads)};
    const int rows = l.query.count(), keys = l.key.count();
    float *weights = reinterpret_cast<float *>(memory + l.value.end()), *slopes = weights + rows * keys;
    await_turn();
    block.load(l.query, p.query);
    block.load(l.slope, p.gradient.output);
    block.load(l.key, p.key);
    block.load(l.value, p.value);
    __syncthreads();
    for (int i = threadIdx.x; i < rows * keys; i += SHORT_THREADS) {
        const int row = i / keys, j = i % keys;
        const th_query_place place =
            th_place_of_query(&p, block.entry, block.key_head * l.query.heads + row / l.query.each, row % l.query.each);
        const bool is_seen = j < place.seen;
        weights[i] = is_seen ? masked<T>(p, place, j, float(p.scale) * block.dot(l.query, row, l.key, j)) : -INFINITY;
        slopes[i] = is_seen ? block.dot(l.slope, row, l.value, j) : 0;
    }
    __syncthreads();
    for (int row = threadIdx.x / WARP; row < rows; row += SHORT_THREADS / WARP)
        weigh(weights + row * keys, slopes + row * keys, keys, float(p.scale));
    __syncthreads();
    block.store_mixed(l.query, p.gradient.query, slopes, keys, 1, l.key);
    block.store_mixed(l.key, p.gradient.key, slopes, 1, keys, l.query);
    block.store_mixed(l.value, p.gradient.value, weights, 1, keys, l.slope);
}

} // namespace

bool is_short(const th_attention &p)
{
    constexpr int64_t LONGEST = 1 << 10;
    return p.backward && p.type != TH_Double && p.dropout == 0 && !p.gradient.bias.data &&
           th_max(th_max(p.heads / p.key_heads * p.queries, p.keys), th_max(p.size, p.value_size)) <= LONGEST &&
           p.batch * p.key_heads <= INT32_MAX && Layout(p).bytes() <= MOST_BYTES;
}

THStatus differentiate_short(th_call *call, const th_attention &p)
{
    const Layout layout(p);
    const auto kernel = p.type == TH_Half       ? differentiate<__half>
                        : p.type == TH_BFloat16 ? differentiate<__nv_bfloat16>
                                                : differentiate<float>;
    return launch(call, kernel, {unsigned(p.batch * p.key_heads), SHORT_THREADS, layout.bytes()}, p, layout);
}

} // namespace thc
