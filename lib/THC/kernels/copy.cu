/* The copy primitive, and the join of pieces that lie alike. */
#include "THC/kernels/copy.cuh"

#include "THC/kernels/convert.cuh"
#include "THC/kernels/tiles.cuh"
#include "core/base/copy.h"
#include "core/ops/map.h"

namespace thc
{
namespace
{

template <typename To, typename From>
struct Convert {
    using Out = To;
    using X = From;
    using Y = From;
    using Number = number_t<From>;
    static constexpr int inputs = 1;

    __device__ number_t<To> operator()(Number x, Number, Number) const { return convert<number_t<To>>(x); }
};

/* The sign of an integer destination does not change its bits. */
template <typename T>
using bits_t = typename std::conditional_t<is_floating<T>, std::common_type<T>, std::make_unsigned<T>>::type;

/* For the tiled kernel. Copy i reads from[i], and writes `pitch` bytes after the one before it. */
template <typename T>
struct Move {
    using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    static constexpr int inputs = 1, per_thread = sizeof(T) <= 2 ? 16 : 32 / sizeof(T), blocks = sizeof(T) <= 2 ? 4 : 6;
    using Tile = thc::Tile<per_thread, 2>;

    int64_t pitch;
    const char *from[TH_MAX_PIECES];

    __device__ void load(Word (&words)[per_thread], const Tile &tile, int k) const
    {
        const auto offsets = tile.offsets(k);
        const T *data = reinterpret_cast<const T *>(from[tile.copy]);
#pragma unroll
        for (int i = 0; i < per_thread; i++)
            words[i] = data[offsets.at[i]];
    }

    __device__ void finish(Word (&words)[inputs][per_thread], const Tile &tile) const
    {
        T elements[per_thread];
#pragma unroll
        for (int i = 0; i < per_thread; i++)
            elements[i] = T(words[0][i]);
        tile.store(tile.plan.data[0] + tile.copy * pitch, elements);
    }
};

THStatus move_in_tiles(th_call *call, const th_loop &loop, const char *const from[], int count, int64_t pitch)
{
    return with_width(loop.type[0], [&](auto zero) {
        Move<decltype(zero)> move = {pitch, {}};
        memcpy(move.from, from, count * sizeof *from);
        return launch_in_tiles(call, loop, move, count);
    });
}

/* A pointwise op converts its operands as a copy does. */
THStatus convert_in_tiles(th_call *call, const th_loop &loop)
{
    const th_type type = th_is_narrow(loop.type[0]) ? TH_Float : loop.type[0];
    const th_map times_1 = {{TH_OP_mul, th_scalar_of(type, 1), {}}, type, loop, false};
    return th_cuda_map(call, &times_1);
}

THStatus copy_part(th_call *call, const th_loop &loop)
{
    if (loop.type[0] == loop.type[1])
        return with_width(loop.type[0], [&](auto zero) {
            using Op = Convert<decltype(zero), decltype(zero)>;
            return suits_packs(loop, pack_size<Op>) ? launch_elementwise(call, loop, Op())
                                                    : move_in_tiles(call, loop, &loop.data[1], 1, 0);
        });
    return with_type(loop.type[0], [&](auto to) {
        return with_type(loop.type[1], [&](auto from) {
            using Op = Convert<bits_t<decltype(to)>, decltype(from)>;
            if constexpr (!std::is_same_v<decltype(to), decltype(from)>)
                if (suits_packs(loop, pack_size<Op>))
                    return launch_elementwise(call, loop, Op());
            return convert_in_tiles(call, loop);
        });
    });
}

} // namespace

THStatus join_alike(th_call *call, const th_join &join)
{
    return for_each_part(join.loop, [&](const th_loop &part) {
        const char *from[TH_MAX_PIECES];
        for (int i = 0; i < join.count; i++)
            from[i] = join.piece[i] + (part.data[1] - join.loop.data[1]);
        return move_in_tiles(call, part, from, join.count, join.pitch);
    });
}

} // namespace thc

THStatus th_cuda_copy(th_call *call, const th_copy *problem)
{
    return thc::for_each_part(problem->loop, [&](const th_loop &part) { return thc::copy_part(call, part); });
}
