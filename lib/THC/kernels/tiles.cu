/* Planning for the tiled kernel. */
#include <algorithm>

#include "THC/kernels/tiles.cuh"

namespace thc
{
namespace
{

/* A dimension, or a part of one, that belongs to a side of the tiles. */
struct Axis {
    int64_t size, stride[TH_MAX_OPERANDS + 1];
};

/* Deals a loop's dimensions to the two sides of the tiles. */
struct Sides {
    const th_loop &loop;
    Axis axes[2][TH_MAX_RANK + 1] = {};
    int rank[2] = {};
    int64_t length[2] = {1, 1}, room = 0;
    bool taken[TH_MAX_RANK] = {};

    void add(int side, const Axis &axis)
    {
        axes[side][rank[side]++] = axis;
        length[side] *= axis.size;
    }

    Axis take(int d)
    {
        Axis axis = {loop.size[d], {}};
        std::copy_n(loop.stride[d], loop.operands, axis.stride);
        taken[d] = true;
        return axis;
    }

    /* The free dimension along which operand k is closest packed, or -1 if there is none. */
    int closest(int k) const
    {
        const auto spacing = [&](int d) { return uint64_t(loop.stride[d][k] - 1); };
        int best = -1;
        for (int d = 0; d < loop.rank; d++)
            if (!taken[d] && (best < 0 || spacing(d) < spacing(best)))
                best = d;
        return best;
    }

    /* Side A follows the output, and side B that input. */
    void cross(int input)
    {
        for (int dealt = 0; dealt < loop.rank; dealt++) {
            const int side = length[A] <= length[B] ? A : B;
            add(side, take(closest(side == A ? 0 : input)));
        }
        room = length[A];
    }

    /* Side A has the inner dimensions, and as much of the next as best fills whole blocks. */
    void follow_rows(int input)
    {
        constexpr int MAX_BLOCKS = 8;
        int d = 0;
        for (; d < loop.rank - 1 && length[A] * loop.size[d] < TILE_THREADS; d++)
            add(A, take(d));
        Axis inner = take(d), outer = inner;
        const auto cost = [&](int64_t part) {
            return th_ceil_div(loop.size[d], part) * th_ceil_div(length[A] * part, TILE_THREADS);
        };
        for (int blocks = 1; blocks <= MAX_BLOCKS; blocks++) {
            const int64_t part = th_min(loop.size[d], blocks * TILE_THREADS / length[A]);
            if (blocks == 1 || cost(part) * 17 < cost(inner.size) * 16)
                inner.size = part;
        }
        outer.size = th_ceil_div(loop.size[d], inner.size);
        for (int k = 0; k < loop.operands; k++)
            outer.stride[k] *= inner.size;
        room = length[A] * loop.size[d];
        add(A, inner);
        outer.stride[ROOM] = length[A];

        /* What an input interleaves with that dimension is read by the same block. */
        for (int next; input > 0 && (next = closest(input)) >= 0 && loop.stride[next][input] > 0 &&
                       loop.stride[next][input] < loop.stride[d][input];)
            add(B, take(next));
        if (outer.size > 1)
            add(B, outer);
        for (int next; (next = closest(0)) >= 0;)
            add(B, take(next));
    }
};

/* Short runs on either side would leave much of a tile empty, and are so few to a warp that the cache serves. */
bool is_worth_turning(const th_loop &loop, int input)
{
    const int64_t MIN_RUN = 12;
    int64_t run = 1;
    for (int d = 0; d < closest_dim(loop, input); d++)
        run *= loop.size[d];
    return run >= MIN_RUN && loop.stride[0][input] >= MIN_RUN;
}

/* The length of side A, as a power of 2, that wastes the least on partial tiles and on the ends of short runs. */
int best_shift(const int64_t (&length)[2], int area)
{
    constexpr double RUN_END = 16;
    int best = 0;
    double least = 0;
    for (int shift = 3; 1 << shift <= TILE_THREADS; shift++) {
        const int64_t a = 1 << shift, b = area >> shift;
        const double cost = double(th_ceil_div(length[A], a) * th_ceil_div(length[B], b)) *
                            (1 + RUN_END / double(th_min(a, length[A])) + RUN_END / double(th_min(b, length[B])));
        if (a * TILE_THREADS >= area && (best == 0 || cost <= least)) {
            best = shift;
            least = cost;
        }
    }
    return best;
}

} // namespace

THStatus launch_tiles(th_call *call, const th_loop &loop, int per_thread, int copies, const void *kernel,
                      const void *formula)
{
    const int input = crossing_input(loop), area = TILE_THREADS * per_thread;
    const bool turns = input > 0 && is_worth_turning(loop, input);
    Sides sides = {loop};
    turns ? sides.cross(input) : sides.follow_rows(input);

    TilePlan plan = {};
    plan.inputs = loop.operands - 1;
    plan.backwards = runs_backwards(call, loop);
    plan.room = int32_t(sides.room);
    for (int k = 0; k < loop.operands; k++) {
        plan.data[k] = loop.data[k];
        plan.type[k] = loop.type[k];
        plan.width[k] = int(th_width(loop.type[k]));
        plan.last[k] = uint32_t(last_offset(loop, k));
        const int64_t across = turns && k > 0 ? sides.axes[B][0].stride[k] : 0;
        plan.turned |= uint32_t(across > 0 && across < sides.axes[A][0].stride[k]) << k;
    }
    for (const int side : {A, B}) {
        plan.length[side] = int32_t(sides.length[side]);
        plan.first_axis[side + 1] = plan.first_axis[side] + sides.rank[side];
        for (int d = 0; d < sides.rank[side]; d++) {
            auto &axis = plan.axis[plan.first_axis[side] + d];
            axis.size = Divider(sides.axes[side][d].size);
            std::copy_n(sides.axes[side][d].stride, ROOM + 1, axis.stride);
        }
    }

    /* A block takes several tiles along side B, if that leaves many blocks. */
    plan.shift[A] = turns ? best_shift(sides.length, area) : __builtin_ctz(TILE_THREADS);
    plan.shift[B] = __builtin_ctz(area) - plan.shift[A];
    int64_t blocks[2];
    for (const int side : {A, B})
        blocks[side] = th_ceil_div(sides.length[side], 1 << plan.shift[side]);
    const int64_t spare = blocks[A] * blocks[B] * copies / (multiprocessors(call) * 8);
    const int64_t most = std::clamp<int64_t>(spare, 1, th_min(4, TILE_THREADS >> plan.shift[B]));
    const int64_t rounds = th_ceil_div(blocks[B], th_ceil_div(blocks[B], most));
    blocks[B] = th_ceil_div(blocks[B], rounds);
    plan.span[A] = 1 << plan.shift[A];
    plan.span[B] = int(rounds << plan.shift[B]);

    /* Neighbours in either direction share sectors, so they should run at nearly the same time. */
    plan.fast_side = turns && blocks[B] < blocks[A] ? B : A;
    plan.fast_blocks = Divider(blocks[plan.fast_side]);
    plan.copies = Divider(copies);
    void *arguments[] = {&plan, const_cast<void *>(formula)};
    return launch_kernel(call, kernel, {unsigned(blocks[A] * blocks[B] * copies), TILE_THREADS}, arguments);
}

} // namespace thc
