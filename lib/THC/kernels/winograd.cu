/* 3 x 3 convolution by Winograd's minimal filtering (Lavin and Gray, 2015). A 6 x 6 tile of an image and a filter are
 * both evaluated at 36 points; there, summing over channels is a matrix product; and 4 x 4 features are interpolated
 * from the results. That is a quarter of the multiplications, for about one decimal digit of accuracy. */
#include "THC/THCGeneral.h"
#include "THC/kernels/window_tiles.cuh"
#include "THC/kernels/winograd.cuh"
#include "core/ops/blas.h"

namespace thc::winograd
{

constexpr int TAPS = 3, OUTPUTS = 4, SIDE = OUTPUTS + TAPS - 1, POINTS = SIDE * SIDE;

/* The points along an axis are 0, A, -A, B, -B and infinity. These lose less to rounding than the usual 1 and 2. */
constexpr float A = 0.625F, B = 1.5F, AA = A * A, BB = B * B;

/* A row of a filter. */
__device__ void transform(float (&out)[SIDE], const float (&g)[TAPS])
{
    const float even_a = g[0] + AA * g[2], even_b = g[0] + BB * g[2];
    out[0] = g[0] / (AA * BB);
    out[1] = (even_a + A * g[1]) / (2 * AA * (AA - BB));
    out[2] = (even_a - A * g[1]) / (2 * AA * (AA - BB));
    out[3] = (even_b + B * g[1]) / (2 * BB * (BB - AA));
    out[4] = (even_b - B * g[1]) / (2 * BB * (BB - AA));
    out[5] = g[2];
}

/* A row of an image's tile. */
__device__ void transform(float (&out)[SIDE], const float (&d)[SIDE])
{
    const float even_a = d[4] - BB * d[2], odd_a = d[3] - BB * d[1], even_b = d[4] - AA * d[2],
                odd_b = d[3] - AA * d[1];
    out[0] = AA * BB * d[0] - (AA + BB) * d[2] + d[4];
    out[1] = even_a + A * odd_a;
    out[2] = even_a - A * odd_a;
    out[3] = even_b + B * odd_b;
    out[4] = even_b - B * odd_b;
    out[5] = AA * BB * d[1] - (AA + BB) * d[3] + d[5];
}

/* A row of products, back to features. */
__device__ void transform(float (&out)[OUTPUTS], const float (&m)[SIDE])
{
    const float even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    out[0] = m[0] + even_a + even_b;
    out[1] = A * odd_a + B * odd_b;
    out[2] = AA * even_a + BB * even_b;
    out[3] = AA * A * odd_a + BB * B * odd_b + m[5];
}

/* Along both axes, which also transposes: the points are numbered column by column. */
template <int M, int N>
__device__ void transform_square(float (&out)[M][M], const float (&in)[N][N])
{
    float rows[N][M];
#pragma unroll
    for (int i = 0; i < N; i++)
        transform(rows[i], in[i]);
#pragma unroll
    for (int j = 0; j < M; j++) {
        float column[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            column[i] = rows[i][j];
        transform(out[j], column);
    }
}

template <int N>
__device__ void store_points(float *first, int64_t step, const float (&square)[N][N])
{
    float points[SIDE][SIDE];
    transform_square(points, square);
#pragma unroll
    for (int k = 0; k < POINTS; k++)
        first[k * step] = points[k / SIDE][k % SIDE];
}

/* Keeps the order of the filters. */
__global__ void transform_filters(float *out, const float *weights, int count, bool turned)
{
    await_turn();
    const int index = blockIdx.x * WINDOW_THREADS + threadIdx.x;
    if (index >= count)
        return;
    float filter[TAPS][TAPS];
#pragma unroll
    for (int k = 0; k < TAPS * TAPS; k++)
        filter[k / TAPS][k % TAPS] = weights[int64_t(index) * TAPS * TAPS + (turned ? TAPS * TAPS - 1 - k : k)];
    store_points(out + index, count, filter);
}

/* The tiles of some images, for which `points` is POINTS x channels x pitch. A block's y is its channel. */
struct Tiles {
    float *points;
    int pitch;
    Planes<int> places;
    Sliding<int> s;

    __device__ int64_t point_step() const { return int64_t(gridDim.y) * pitch; }
    __device__ float *first_point(const Place<int> &tile) const
    {
        return points + int64_t(blockIdx.y) * pitch + tile.index;
    }
    static __device__ int plane(const Place<int> &tile) { return tile.plane * gridDim.y + blockIdx.y; }
};

template <bool PACKED>
__global__ void THC_LAUNCH_BOUNDS(WINDOW_THREADS, TILE_BLOCKS) transform_images(Tiles tiles, const float *images)
{
    await_turn();
    const Place<int> tile = tiles.places.locate_thread();
    if (tile.index >= tiles.places.count)
        return;
    const auto &Y = tiles.s.axis[1], &X = tiles.s.axis[2];
    const int top = tile.at[1] * OUTPUTS - Y.padding, left = tile.at[2] * OUTPUTS - X.padding;
    images += tiles.plane(tile) * tiles.s.length;
    float square[SIDE][SIDE];
#pragma unroll
    for (int y = 0; y < SIDE; y++)
        load_row<PACKED, 1>(square[y], images + (top + y) * X.length, is_below(top + y, Y.length), left, X.length,
                            0.0F);
    store_points(tiles.first_point(tile), tiles.point_step(), square);
}

template <bool PACKED>
__global__ void THC_LAUNCH_BOUNDS(WINDOW_THREADS, TILE_BLOCKS)
    interpolate_features(Tiles tiles, float *features, const float *bias)
{
    await_turn();
    const Place<int> tile = tiles.places.locate_thread();
    if (tile.index >= tiles.places.count)
        return;
    float points[SIDE][SIDE], square[OUTPUTS][OUTPUTS];
#pragma unroll
    for (int k = 0; k < POINTS; k++)
        points[k / SIDE][k % SIDE] = tiles.first_point(tile)[k * tiles.point_step()];
    const float offset = bias ? bias[blockIdx.y] : 0;
    transform_square(square, points);

    const int height = tiles.s.axis[1].windows, width = tiles.s.axis[2].windows;
    const int top = tile.at[1] * OUTPUTS, left = tile.at[2] * OUTPUTS;
#pragma unroll
    for (int y = 0; y < OUTPUTS; y++) {
        float *out = features + (tiles.plane(tile) * height + top + y) * width + left;
        Pack<float, OUTPUTS> row;
#pragma unroll
        for (int x = 0; x < OUTPUTS; x++) {
            row.at[x] = square[y][x] + offset;
            if (!PACKED && top + y < height && left + x < width)
                out[x] = row.at[x];
        }
        if (PACKED && top + y < height)
            *reinterpret_cast<decltype(row) *>(out) = row;
    }
}

/* A convolution from `in` to `out`, whichever of the images and the features those are. */
struct Problem {
    th_sliding s;
    int64_t batch, inputs, outputs;
    const float *in, *bias;
    float *out;

    int64_t tiles_along(int axis) const { return th_ceil_div(s.axis[axis].windows, OUTPUTS); }
    int64_t tiles() const { return tiles_along(1) * tiles_along(2); }
};

/* `filters` is POINTS x outputs x inputs. */
THStatus convolve_images(th_call *call, const Problem &p, const th_view &filters)
{
    const Planes<int> places(p.batch, 1, p.tiles_along(1), p.tiles_along(2));
    const int pitch = int(th_ceil_div(places.count, WARP) * WARP);
    const th_shape in_shape = {3, {POINTS, p.inputs, pitch}}, out_shape = {3, {POINTS, p.outputs, pitch}};
    th_view in, out;
    if (th_scratch_view(call, &in, TH_Float, &in_shape) != TH_OK ||
        th_scratch_view(call, &out, TH_Float, &out_shape) != TH_OK)
        return TH_UNAVAILABLE;
    th_narrow(&in, 2, 0, places.count);
    th_narrow(&out, 2, 0, places.count);

    const bool packed = Square<TAPS, 1>::packs(p.s, p.in, p.out);
    const unsigned blocks = one_thread_each(places.count).blocks.x;
    TH_TRY(launch(call, packed ? transform_images<true> : transform_images<false>,
                  {dim3(blocks, p.inputs), WINDOW_THREADS}, {reinterpret_cast<float *>(in.data), pitch, places, p.s},
                  p.in));
    TH_TRY(th_multiply(call, &out, th_scalar_of(TH_Float, 0), nullptr, th_scalar_of(TH_Float, 1), &filters, &in));
    return launch(call, packed ? interpolate_features<true> : interpolate_features<false>,
                  {dim3(blocks, p.outputs), WINDOW_THREADS}, {reinterpret_cast<float *>(out.data), pitch, places, p.s},
                  p.out, p.bias);
}

/* With fewer channels the transforms cost more than they save, and so do tiles that are mostly outside the plane. */
bool pays(const Problem &p)
{
    constexpr int64_t FEWEST_CHANNELS = 64, MOST_CHANNELS = 8192, FEWEST_TILES = 64;
    const int64_t widest = th_max(p.inputs, p.outputs);
    return th_min(p.inputs, p.outputs) >= FEWEST_CHANNELS && widest <= MOST_CHANNELS &&
           fits_int(p.batch * widest, p.s) && p.batch * p.tiles() >= FEWEST_TILES &&
           2 * p.s.windows >= p.tiles() * OUTPUTS * OUTPUTS;
}

Problem whole_of(const th_convolve &c)
{
    float *images = reinterpret_cast<float *>(c.images), *features = reinterpret_cast<float *>(c.features);
    if (c.wanted == TH_IMAGES)
        return {th_reversed(&c.sliding), c.batch, c.filter_count, c.channels, features, nullptr, images};
    return {c.sliding, c.batch, c.channels, c.filter_count, images, reinterpret_cast<float *>(c.bias), features};
}

THStatus convolve(th_call *call, const th_convolve *problem)
{
    constexpr int64_t SCRATCH_BYTES = 1 << 30;
    const th_convolve &c = *problem;
    const bool back = c.wanted == TH_IMAGES;
    const Problem whole = whole_of(c);
    const int mark = call->scratch_count;
    const th_shape shape = {3, {POINTS, c.filter_count, c.channels}};
    th_view filters;
    TH_TRY(th_scratch_view(call, &filters, TH_Float, &shape));
    TH_TRY(launch(call, transform_filters, one_thread_each(c.filter_count * c.channels),
                  reinterpret_cast<float *>(filters.data), reinterpret_cast<float *>(c.filters),
                  int(c.filter_count * c.channels), back));
    if (back)
        th_transpose(&filters, 1, 2);

    const int64_t bytes = c.batch * whole.tiles() * POINTS * (c.channels + c.filter_count) * th_width(TH_Float);
    const int64_t step = th_ceil_div(c.batch, th_ceil_div(bytes, SCRATCH_BYTES));
    THStatus status = TH_OK;
    for (int64_t first = 0; first < c.batch && status == TH_OK; first += step) {
        Problem part = whole;
        part.batch = th_min(step, c.batch - first);
        part.in += first * part.inputs * part.s.length;
        part.out += first * part.outputs * part.s.windows;
        status = convolve_images(call, part, filters);
        th_release_scratch(call, mark + 1);
    }
    return status;
}

} // namespace thc::winograd

THStatus thc::convolve_by_winograd(th_call *call, const th_convolve &c)
{
    using namespace winograd;
    if (c.type != TH_Float || c.groups > 1 || c.wanted == TH_FILTERS || !Square<TAPS, 1>::matches(c.sliding) ||
        !pays(whole_of(c)) || THCState_getAllowTF32(call->state))
        return TH_UNAVAILABLE;
    return th_convolve_as(call, &c, {}, TH_ADDS_BIAS, convolve);
}
