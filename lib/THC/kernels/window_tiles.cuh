/* Kernels for the small square windows that networks use most. A thread has a tile of them, and loads each of its
 * elements once. Ops are as in window.cuh, and also say what `padding()` is equal to. */
#pragma once

#include "THC/kernels/window.cuh"

namespace thc
{

constexpr int PACKED_COLUMNS = 4;
/* Blocks for each multiprocessor. Half as many as fit leaves the registers to have a whole tile's loads in flight. */
constexpr int TILE_BLOCKS = 8;

/* Loads N elements of a row from column `left` on, which may stick out. With PACKED, those from the LEAD-th on begin
 * with an aligned pack that lies in the row. */
template <bool PACKED, int LEAD, typename T, int N>
__device__ void load_row(number_t<T> (&values)[N], const T *row, bool exists, int left, int width, T padding)
{
    Pack<T, PACKED_COLUMNS> pack = {{padding, padding, padding, padding}};
    if (PACKED && exists)
        pack = *reinterpret_cast<const decltype(pack) *>(row + left + LEAD);
#pragma unroll
    for (int x = 0; x < N; x++) {
        if (PACKED && x >= LEAD && x < LEAD + PACKED_COLUMNS)
            values[x] = pack.at[(x - LEAD) % PACKED_COLUMNS];
        else
            values[x] = exists & is_below(left + x, width) ? row[left + x] : padding;
    }
}

/* Windows of SIZE x SIZE, and of that depth too if SOLID. */
template <int SIZE, int STRIDE, bool SOLID = false>
struct Square {
    static constexpr int size = SIZE, stride = STRIDE, depth = SOLID ? SIZE : 1, lead = (SIZE - 1) / 2;

    static bool matches(const th_sliding &s)
    {
        for (int d = SOLID ? 0 : 1; d < TH_AXES; d++)
            if (s.axis[d].taps != SIZE || s.axis[d].stride != STRIDE || s.axis[d].dilation != 1)
                return false;
        return SOLID || th_is_flat(&s);
    }

    template <typename T>
    static bool packs(const th_sliding &s, const T *elements, const T *windows)
    {
        const th_window_axis &x = s.axis[2];
        return x.padding == lead && x.length == x.windows * STRIDE && x.length % PACKED_COLUMNS == 0 &&
               is_aligned(elements, PACKED_COLUMNS * sizeof(T)) && is_aligned(windows, PACKED_COLUMNS * sizeof(T));
    }
};

template <typename Window, bool PACKED>
struct Tile {
    static constexpr int TAPS = Window::depth * Window::size * Window::size;
    static constexpr int COLUMNS = PACKED ? PACKED_COLUMNS / Window::stride : 1;
    static constexpr int BLOCKS = TAPS > 32 ? TILE_BLOCKS / 2 : TILE_BLOCKS;
    /* As many as fit the registers. */
    static constexpr int ROWS = TAPS * COLUMNS > 64 || Window::depth > 1    ? 2
                                : TAPS == 9 && Window::stride *COLUMNS == 1 ? 8
                                                                            : 4;

    static Planes<int> all(int64_t planes, const th_sliding &s)
    {
        return {planes, s.axis[0].windows, th_ceil_div(s.axis[1].windows, ROWS), s.axis[2].windows / COLUMNS};
    }

    /* The window in a row and a column of a tile. */
    static __device__ Place<int> window(const Sliding<int> &s, const Place<int> &tile, int row, int column)
    {
        const int y = tile.at[1] * ROWS + row, x = tile.at[2] * COLUMNS + column;
        return {tile.plane * s.windows + (tile.at[0] * s.axis[1].windows + y) * s.axis[2].windows + x,
                tile.plane,
                {tile.at[0], y, x}};
    }

    /* Calls body(row, column, value, tap, element) for each tap of each window, a window's taps in row-major order. */
    template <typename T, typename Body>
    static __device__ void for_each_tap(const T *plane, const Sliding<int> &s, const Place<int> &tile, T padding,
                                        Body body)
    {
        constexpr int SIZE = Window::size, STRIDE = Window::stride;
        const auto &Z = s.axis[0], &Y = s.axis[1], &X = s.axis[2];
        const int front = Window::depth > 1 ? tile.at[0] * STRIDE - Z.padding : 0;
        const int top = tile.at[1] * ROWS * STRIDE - Y.padding, left = tile.at[2] * COLUMNS * STRIDE - X.padding;
#pragma unroll
        for (int z = 0; z < Window::depth; z++) {
#pragma unroll
            for (int y = 0; y < (ROWS - 1) * STRIDE + SIZE; y++) {
                const int start = ((front + z) * Y.length + top + y) * X.length;
                const bool exists = (Window::depth == 1 || is_below(front + z, Z.length)) & is_below(top + y, Y.length);
                number_t<T> values[(COLUMNS - 1) * STRIDE + SIZE];
                load_row<PACKED, Window::lead>(values, plane + start, exists, left, X.length, padding);
#pragma unroll
                for (int k = 0; k < ROWS * COLUMNS * SIZE; k++) {
                    const int row = k / SIZE / COLUMNS, column = k / SIZE % COLUMNS, tap_row = y - row * STRIDE;
                    const int x = column * STRIDE + k % SIZE;
                    if (tap_row >= 0 && tap_row < SIZE)
                        body(row, column, values[x], (z * SIZE + tap_row) * SIZE + k % SIZE, start + left + x);
                }
            }
        }
    }
};

template <typename T, typename Op, typename Tile>
__global__ void THC_LAUNCH_BOUNDS(WINDOW_THREADS, Tile::BLOCKS)
    reduce_tiles(T *out, const T *in, Op op, Sliding<int> s, Planes<int> tiles)
{
    await_turn();
    const Place<int> tile = tiles.locate_thread();
    if (tile.index >= tiles.count)
        return;
    in += op.enter(tile.plane) * s.length;
    decltype(op.template start<int>()) sums[Tile::ROWS][Tile::COLUMNS];
#pragma unroll
    for (int k = 0; k < Tile::ROWS * Tile::COLUMNS; k++) {
        const Place<int> window = Tile::window(s, tile, k / Tile::COLUMNS, k % Tile::COLUMNS);
        int first = 0;
#pragma unroll
        for (int d = 0; d < TH_AXES; d++)
            first = first * s.axis[d].length + max(s.axis[d].at(window.at[d], 0), 0);
        op.visit(sums[k / Tile::COLUMNS][k % Tile::COLUMNS] = op.template start<int>(), first);
    }
    Tile::for_each_tap(in, s, tile, T(op.padding()), [&](int row, int column, number_t<T> value, int tap, int element) {
        op.add(sums[row][column], value, tap, element);
    });
#pragma unroll
    for (int row = 0; row < Tile::ROWS; row++) {
        const Place<int> first = Tile::window(s, tile, row, 0);
        if (first.at[1] < s.axis[1].windows) {
            Pack<T, Tile::COLUMNS> results;
#pragma unroll
            for (int column = 0; column < Tile::COLUMNS; column++)
                results.at[column] = T(op.finish(sums[row][column], s, Tile::window(s, tile, row, column)));
            *reinterpret_cast<decltype(results) *>(out + first.index) = results;
        }
    }
}

/* Returns body(Tile()) for the first of the Windows that matches, or else `otherwise()`. */
template <typename Window, typename... Windows, typename T, typename Body, typename Otherwise>
THStatus with_tile(int64_t planes, const th_sliding &s, const T *elements, const T *windows, Body body,
                   Otherwise otherwise)
{
    if constexpr (!std::is_same_v<number_t<T>, float>)
        return otherwise();
    else if (Window::matches(s) && fits_int(planes, s))
        return Window::packs(s, elements, windows) ? body(Tile<Window, true>()) : body(Tile<Window, false>());
    else if constexpr (sizeof...(Windows) > 0)
        return with_tile<Windows...>(planes, s, elements, windows, body, otherwise);
    else
        return otherwise();
}

/* As `slide`, but in tiles for the given Windows. */
template <typename... Windows, typename T, typename Op>
THStatus slide_tiles(th_call *call, T *out, const T *in, const Op &op, int64_t planes, const th_sliding &s)
{
    const auto in_tiles = [&](auto tile) {
        const Planes<int> tiles = tile.all(planes, s);
        return launch(call, reduce_tiles<T, Op, decltype(tile)>, one_thread_each(tiles.count), out, in, op, s, tiles);
    };
    return with_tile<Windows...>(planes, s, in, out, in_tiles, [&] { return slide(call, out, in, op, planes, s); });
}

} // namespace thc
