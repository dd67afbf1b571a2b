/* Projections of one row. A warp takes an element of the result, and so one row of a weight, or two with a gate. The
 * norm's divisor is the same for all terms, so each warp finds it on the way and applies it to the sum.
 *
 * A block fetches its rows into the cache as soon as it has a place, which may be while earlier kernels still run. So
 * in a chain of these the memory works through the pauses between them. */
#include "core/ops/projection.h"

#include "THC/kernels/ahead.cuh"
#include "THC/kernels/words.cuh"

namespace thc
{
namespace
{

constexpr int THREADS = 256, RESIDENT_BLOCKS = 3;
constexpr int LOADS = 12; /* of a lane, that are under way together */

constexpr unsigned BYTES_AHEAD = 8192; /* for each warp */

template <typename T>
struct Projection {
    struct Part {
        const T *weight, *bias;
        int64_t stride;
        int first; /* of its elements of the result, or INT32_MAX if it has none to itself */
    } parts[TH_MOST_PROJECTIONS];
    const T *input, *norm_weight, *residual;
    T *result;
    int columns, depth;
    float share; /* 1 / depth */
    float eps;
};

/* A weight is read once, so it should not push out of the cache what has been fetched ahead. */
template <typename T>
__device__ Words<T> load_once(const T *from)
{
    const uint4 bits = __ldcs(reinterpret_cast<const uint4 *>(from));
    Words<T> words;
    memcpy(&words, &bits, sizeof words);
    return words;
}

template <typename T, bool NORMED, bool GATED>
__global__ void THC_LAUNCH_BOUNDS(THREADS, RESIDENT_BLOCKS) project(const __grid_constant__ Projection<T> p)
{
    constexpr int N = Pack<T>::size, ROWS = 1 + GATED, PACKS = LOADS / (ROWS + 1 + NORMED);
    const int lane = threadIdx.x % WARP, own = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP;
    const int column = min(own, p.columns - 1);
    const auto *part = &p.parts[(column >= p.parts[1].first) + (column >= p.parts[2].first)];
    const int row = column - part->first;
    const T *rows[ROWS];
    for (int r = 0; r < ROWS; r++) {
        rows[r] = part[r].weight + row * part[r].stride;
        const unsigned bytes = min(p.depth * unsigned(sizeof(T)), BYTES_AHEAD / ROWS);
        if (lane == 0)
            fetch_ahead(rows[r], bytes);
        if (part[r].bias && lane == 0)
            fetch_ahead(part[r].bias + row);
    }
    if (NORMED && blockIdx.x == 0 && threadIdx.x == 0)
        fetch_ahead(p.norm_weight, p.depth * sizeof(T));
    let_next_start();
    await_turn();

    T biases[ROWS];
    for (int r = 0; r < ROWS; r++)
        biases[r] = part[r].bias ? part[r].bias[row] : T();
    const T residual = p.residual ? p.residual[column] : T();
    float sums[ROWS] = {}, squares = 0;
#pragma unroll 1
    for (int first = 0; first < p.depth; first += PACKS * WARP * N) {
        Words<T> weights[PACKS][ROWS] = {}, inputs[PACKS] = {}, factors[PACKS] = {};
#pragma unroll
        for (int i = 0; i < PACKS; i++) {
            const int at = first + (i * WARP + lane) * N;
            if (at >= p.depth)
                continue;
            for (int r = 0; r < ROWS; r++)
                weights[i][r] = load_once(rows[r] + at);
            inputs[i] = Words<T>::load(p.input + at);
            if (NORMED)
                factors[i] = Words<T>::load(p.norm_weight + at);
        }
        __syncwarp(); /* or the compiler puts some loads after the first sums */
#pragma unroll
        for (int i = 0; i < PACKS; i++) {
            float of_pack[ROWS] = {}, of_squares = 0;
#pragma unroll
            for (int e = 0; e < N; e++) {
                const float x = inputs[i][e], scaled = NORMED ? x * factors[i][e] : x;
                of_squares += x * x;
                for (int r = 0; r < ROWS; r++)
                    of_pack[r] += weights[i][r][e] * scaled;
            }
            squares += of_squares;
            for (int r = 0; r < ROWS; r++)
                sums[r] += of_pack[r];
        }
    }
#pragma unroll
    for (int offset = WARP / 2; offset > 0; offset /= 2) {
        if (NORMED)
            squares += __shfl_xor_sync(ALL_LANES, squares, offset);
        for (int r = 0; r < ROWS; r++)
            sums[r] += __shfl_xor_sync(ALL_LANES, sums[r], offset);
    }
    const float factor = NORMED ? rsqrtf(squares * p.share + p.eps) : 1;
    float value = sums[0] * factor + float(biases[0]);
    if constexpr (GATED)
        value = value / (1 + expf(-value)) * (sums[1] * factor + float(biases[1]));
    if (lane == 0 && own < p.columns)
        p.result[column] = T(value + float(residual));
}

bool is_dense_row(const th_view &view)
{
    return !view.data || view.shape.size[1] == 1 || view.stride[1] == 1;
}

/* A warp for each column must be enough to occupy the device, unless the rows are short. */
bool suits_kernel(const th_call *call, const th_projection &p)
{
    constexpr int64_t LONGEST = 1 << 24, SHORT_BYTES = 1 << 15;
    const int64_t width = th_width(p.input.type), depth = p.input.shape.size[1], columns = p.result.shape.size[1];
    const auto comes_in_packs = [&](const th_view &rows) {
        return is_aligned(rows.data, 16) && rows.stride[1] == 1 &&
               (rows.shape.size[0] == 1 || rows.stride[0] * width % 16 == 0);
    };
    bool suits = p.input.type != TH_Double && p.input.shape.size[0] == 1 && depth * width % 16 == 0 &&
                 th_max(depth, columns) <= LONGEST &&
                 (depth * width <= SHORT_BYTES || columns >= 8 * multiprocessors(call)) && comes_in_packs(p.input) &&
                 is_aligned(p.norm_weight.data, 16) && is_dense_row(p.result) && is_dense_row(p.residual);
    for (int i = 0; i < p.count; i++)
        suits &= comes_in_packs(p.weights[i]);
    return suits;
}

template <typename T>
THStatus project_row(th_call *call, const th_projection &p)
{
    const auto elements = [](const th_view &view) { return reinterpret_cast<T *>(view.data); };
    Projection<T> row = {{},
                         elements(p.input),
                         elements(p.norm_weight),
                         elements(p.residual),
                         elements(p.result),
                         int(p.result.shape.size[1]),
                         int(p.input.shape.size[1]),
                         1 / float(p.input.shape.size[1]),
                         float(p.eps)};
    for (int i = 0, first = 0; i < TH_MOST_PROJECTIONS; i++) {
        row.parts[i] = {elements(p.weights[i]), elements(p.biases[i]), p.weights[i].stride[0],
                        first < row.columns ? first : INT32_MAX};
        first += i < p.count ? int(p.weights[i].shape.size[0]) : 0;
    }
    const auto kernel = row.norm_weight ? (p.gated ? project<T, true, true> : project<T, true, false>)
                                        : (p.gated ? project<T, false, true> : project<T, false, false>);
    return launch(call, kernel, {unsigned(th_ceil_div(row.columns, THREADS / WARP)), THREADS}, row);
}

} // namespace
} // namespace thc

THStatus th_cuda_projection(th_call *call, const th_projection *problem)
{
    if (!thc::suits_kernel(call, *problem))
        return th_project_in_parts(call, problem);
    return problem->input.type == TH_Float  ? thc::project_row<float>(call, *problem)
           : problem->input.type == TH_Half ? thc::project_row<__half>(call, *problem)
                                            : thc::project_row<__nv_bfloat16>(call, *problem);
}
