#include "THC/kernels/convolve_implicit.cuh"

#include "THC/kernels/convolve_tiles.cuh"
#include "THC/kernels/window.cuh"
#include "core/base/copy.h"

namespace thc::tiles
{
namespace
{

/* Channels that do not fill whole chunks are joined with those of the other taps in a window's row, and padded. This
 * makes batch x rows x windows x chunks of an array of batch x channels x rows x length, in either layout. */
struct Joining {
    const void *from;
    Chunk *to;
    int count;
    Divider chunks, windows, rows, channels;
    int taps, image_step, channel_step, pixel_step;
    Problem::Axis x;
};

/* The images and the filters at once. */
template <typename Bits>
__global__ void join_taps(const __grid_constant__ Joining images, const __grid_constant__ Joining filters)
{
    await_turn();
    const Joining &j = blockIdx.y ? filters : images;
    const int index = blockIdx.x * WINDOW_THREADS + threadIdx.x;
    if (index >= j.count)
        return;
    int image = index;
    const int chunk = split(j.chunks, image), window = split(j.windows, image), row = split(j.rows, image);
    const Bits *line = static_cast<const Bits *>(j.from) + image * j.image_step + row * j.x.length * j.pixel_step;
    Pack<Bits> pack;
#pragma unroll
    for (int k = 0; k < pack.size; k++) {
        int tap = chunk * pack.size + k;
        const int channel = split(j.channels, tap), x = window * j.x.stride + j.x.start + tap * j.x.step;
        pack.at[k] = (tap < j.taps) & is_below(x, j.x.length) ? line[channel * j.channel_step + x * j.pixel_step] : 0;
    }
    reinterpret_cast<Pack<Bits> *>(j.to)[index] = pack;
}

Problem::Axis axis_of(const th_window_axis &a, bool turned)
{
    const int64_t start = turned ? th_window_span(&a) - 1 - a.padding : -a.padding;
    return {int(a.length), int(a.stride), int(start), int(turned ? -a.dilation : a.dilation)};
}

/* A convolution from `in` to `out`, whichever of the images and the features those are. */
struct Direction {
    bool back;
    th_sliding s;
    int64_t inputs, outputs;
    char *in, *out;
    bool is_in_last, is_out_last;

    explicit Direction(const th_convolve &c)
        : back(c.wanted == TH_IMAGES), s(back ? th_reversed(&c.sliding) : c.sliding),
          inputs(back ? c.filter_count : c.channels), outputs(back ? c.channels : c.filter_count),
          in(back ? c.features : c.images), out(back ? c.images : c.features),
          is_in_last(back ? c.channels_last.features : c.channels_last.images),
          is_out_last((back ? c.channels_last.images : c.channels_last.features) || s.windows == 1)
    {
    }
};

int64_t chunk_length(const th_convolve &c)
{
    return sizeof(Chunk) / th_width(c.type);
}

bool is_packed(const th_convolve &c, const Direction &d)
{
    return d.is_out_last && d.outputs % chunk_length(c) == 0 && is_aligned(d.out, sizeof(Chunk)) &&
           is_aligned(c.bias, sizeof(Chunk)) && is_aligned(c.addend, sizeof(Chunk));
}

THStatus join_rows(th_call *call, const th_convolve &c, Problem &p)
{
    const th_window_axis &y = c.sliding.axis[1], &x = c.sliding.axis[2];
    const int64_t chunks = th_ceil_div(x.taps * c.channels, chunk_length(c));
    const auto joining = [&](const void *from, bool is_last, int64_t batch, int64_t rows, Problem::Axis axis,
                             int64_t windows) {
        const int plane = int(rows) * axis.length, channels = int(c.channels);
        return Joining{from,
                       nullptr,
                       int(batch * rows * windows * chunks),
                       Divider(chunks),
                       Divider(windows),
                       Divider(rows),
                       Divider(channels),
                       int(x.taps),
                       channels * plane,
                       is_last ? 1 : plane,
                       is_last ? channels : 1,
                       axis};
    };
    Joining images = joining(c.images, c.channels_last.images, c.batch, y.length, p.x, x.windows);
    Joining filters = joining(c.filters, c.channels_last.filters, c.filter_count, y.taps, {int(x.taps), 1, 0, 1}, 1);
    TH_TRY(th_scratch(call, images.count, sizeof(Chunk), &images.to));
    TH_TRY(th_scratch(call, filters.count, sizeof(Chunk), &filters.to));
    p.images = images.to;
    p.filters = filters.to;
    p.x = {int(x.windows), 1, 0, 1};
    p.chunks = Divider(chunks);
    p.taps_x = Divider(1);
    Grid grid = one_thread_each(th_max(images.count, filters.count));
    grid.blocks.y = 2;
    return launch(call, th_is_narrow(c.type) ? join_taps<uint16_t> : join_taps<uint32_t>, grid, images, filters);
}

/* Going back, the filters are summed over, and the channels are the outputs. */
THStatus put_channels_last(th_call *call, const th_convolve &c, const Direction &d, Problem &p)
{
    char *in = d.in, *filters = c.filters;
    TH_TRY(th_lay_out(call, {c.type, c.batch, d.inputs, d.s.length}, &in, d.is_in_last, true, true));
    const th_planes each = {c.type, c.filter_count, c.channels, d.s.taps};
    if (d.back) {
        th_view from = th_planes_view(call, each, filters, c.channels_last.filters);
        th_transpose(&from, 0, 1);
        th_transpose(&from, 1, 2);
        TH_TRY(th_make_dense(call, &from, c.type));
        filters = from.data;
    } else {
        TH_TRY(th_lay_out(call, each, &filters, c.channels_last.filters, true, true));
    }
    p.images = reinterpret_cast<const Chunk *>(in);
    p.filters = reinterpret_cast<const Chunk *>(filters);
    p.chunks = Divider(d.inputs / chunk_length(c));
    p.taps_x = Divider(d.s.axis[2].taps);
    return TH_OK;
}

template <typename T, typename Shape>
THStatus launch_tiles(th_call *call, Problem &p)
{
    const int64_t across = th_ceil_div(p.columns, Shape::COLUMNS), tiles = across * th_ceil_div(p.rows, Shape::ROWS);
    const int64_t slabs = th_ceil_div(p.depth, LINE);
    const int64_t blocks = (is_narrow<T> && slabs < 16 ? 1 : 2) * multiprocessors(call);
    const int64_t wanted = th_min(th_min(MAX_CLUSTER, blocks / tiles), slabs / 2);
    p.slabs = int(th_ceil_div(slabs, th_max(wanted, 1)));
    p.parts = Divider(th_ceil_div(slabs, p.slabs));
    p.tiles_across = Divider(across);
    const auto kernel = convolve_tiles<T, Shape>;
    TH_TRY(THC_STATUS(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           int(Shape::shared_bytes(Shape::STAGES)))));
    return launch(call, kernel,
                  {unsigned(tiles * p.parts.divisor), THREADS, Shape::shared_bytes(p.slabs), p.parts.divisor}, p);
}

template <typename T>
THStatus multiply(th_call *call, Problem &p)
{
    const auto fills = [&](int rows, int columns) {
        return th_ceil_div(p.rows, rows) * th_ceil_div(p.columns, columns) >= 3 * multiprocessors(call) / 2;
    };
    if constexpr (is_narrow<T>)
        if (p.columns > 64 && p.depth > 4 * LINE && fills(128, 128))
            return launch_tiles<T, Shape<128, 128, 3>>(call, p);
    if (p.columns > 32 && (is_narrow<T> || p.depth > 4 * LINE || fills(64, 64)))
        return (fills(128, 64) ? launch_tiles<T, Shape<128, 64, 3>> : launch_tiles<T, Shape<64, 64, 4>>)(call, p);
    return (fills(128, 32) ? launch_tiles<T, Shape<128, 32, 3>> : launch_tiles<T, Shape<64, 32, 5>>)(call, p);
}

THStatus convolve(th_call *call, const th_convolve *problem)
{
    const th_convolve &c = *problem;
    const Direction d(c);
    Problem p = {};
    p.bias = c.bias;
    p.addend = c.addend;
    p.out = d.out;
    p.rows = int(c.batch * d.s.windows);
    p.columns = int(d.outputs);
    p.y = axis_of(d.s.axis[1], d.back);
    p.x = axis_of(d.s.axis[2], d.back);
    p.windows_x = Divider(d.s.axis[2].windows);
    p.windows = Divider(d.s.windows);
    p.row_step = d.is_out_last ? p.columns : 1;
    p.column_step = d.is_out_last ? 1 : int(d.s.windows);
    p.is_packed = is_packed(c, d);
    p.rectifies = c.rectifies;
    TH_TRY(d.inputs % chunk_length(c) ? join_rows(call, c, p) : put_channels_last(call, c, d, p));
    p.depth = int(d.s.axis[1].taps * p.taps_x.divisor * p.chunks.divisor);
    return c.type == TH_Float  ? multiply<float>(call, p)
           : c.type == TH_Half ? multiply<__half>(call, p)
                               : multiply<__nv_bfloat16>(call, p);
}

} // namespace
} // namespace thc::tiles

THStatus thc::convolve_implicitly(th_call *call, const th_convolve &c)
{
    using namespace tiles;
    constexpr int64_t MOST_JOINED = 128;
    if (!has_hopper_code(call) || c.type == TH_Double || c.groups > 1 || c.wanted == TH_FILTERS ||
        !th_is_flat(&c.sliding) || (c.wanted == TH_IMAGES && !th_has_unit_strides(&c.sliding)))
        return TH_UNAVAILABLE;
    const Direction d(c);
    const int64_t row = d.inputs * d.s.axis[2].taps;
    const bool joins = d.inputs % chunk_length(c) != 0;
    const bool can_read = joins ? !d.back && row <= MOST_JOINED && fits_int(c.batch * (row + chunk_length(c)), d.s) &&
                                      c.batch * d.s.axis[1].length * d.s.axis[2].windows < INT32_MAX / 2 / MOST_JOINED
                                : is_aligned(d.in, sizeof(Chunk)) && is_aligned(c.filters, sizeof(Chunk));
    if (!can_read || !fits_int(th_max(c.batch * th_max(d.inputs, d.outputs), 1), d.s) ||
        double(d.outputs + 128) * double(d.inputs + 8) * double(d.s.taps) > INT32_MAX / 2)
        return TH_UNAVAILABLE;
    return th_convolve_as(call, &c, c.channels_last, !c.addend || is_packed(c, d) ? TH_ENDS_ALL : TH_ADDS_BIAS,
                          convolve);
}
