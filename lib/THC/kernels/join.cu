/* The join primitive. Threads follow the result, 16 bytes each, so that narrow pieces still give whole sectors. */
#include "THC/kernels/common.cuh"
#include "THC/kernels/copy.cuh"

namespace thc
{
namespace
{

constexpr int JOIN_THREADS = 256;

/* Everything is in units of the widest word that every address allows. */
struct alignas(16) Piece {
    const char *origin; /* where the piece would begin if its rows began at the result's first column */
    uint32_t width, right;
};

struct Pieces {
    int count;
    uint32_t units;
    Divider width;
    int64_t pitch;
    bool is_flat; /* the result is contiguous and aligned */
    Piece piece[TH_MAX_PIECES];
};

template <typename Unit>
__global__ void __launch_bounds__(JOIN_THREADS) join_pieces(Unit *out, const __grid_constant__ Pieces pieces)
{
    constexpr int N = sizeof(uint4) / sizeof(Unit);
    /* Threads of a warp may want different pieces, which parameters would give one at a time. */
    __shared__ Piece table[TH_MAX_PIECES];
    if (threadIdx.x < pieces.count)
        table[threadIdx.x] = pieces.piece[threadIdx.x];
    __syncthreads();
    const uint32_t first = (blockIdx.x * JOIN_THREADS + threadIdx.x) * N;
    if (first >= pieces.units)
        return;
    const uint32_t count = min(pieces.units - first, N);
    uint32_t row = pieces.width.quotient(first), column = first - row * pieces.width.divisor;
    int i = 0;
    for (int span = pieces.count; span > 1; span -= span / 2)
        i += table[i + span / 2 - 1].right <= column ? span / 2 : 0;
    Piece piece = table[i];
    const auto source = [&] { return reinterpret_cast<const Unit *>(piece.origin) + (row * piece.width + column); };
    await_turn();

    Pack<Unit> values;
    if (N == 1 || column + N <= piece.right) {
        const Unit *from = source();
#pragma unroll
        for (int k = 0; k < N; k++)
            values.at[k] = from[k];
    } else {
#pragma unroll
        for (int k = 0; k < N; k++) {
            values.at[k] = k < count ? *source() : Unit();
            i += ++column == piece.right;
            if (i == pieces.count) {
                column = i = 0;
                row++;
            }
            piece = table[i];
        }
    }

    if (pieces.is_flat && count == N) {
        *reinterpret_cast<Pack<Unit> *>(out + first) = values;
        return;
    }
#pragma unroll
    for (int k = 0; k < N; k++) {
        row = pieces.width.quotient(first + k);
        if (k < count)
            out[row * pieces.pitch + (first + k - row * pieces.width.divisor)] = values.at[k];
    }
}

template <typename Unit>
THStatus join_in_units(th_call *call, const th_join &join)
{
    constexpr int64_t BYTES = sizeof(Unit);
    const int64_t width = join.edge[join.count], bytes = width * join.rows;
    const bool is_flat = (join.rows == 1 || join.pitch == width) && is_aligned(join.out, sizeof(uint4));
    Pieces pieces = {join.count, uint32_t(bytes / BYTES), Divider(width / BYTES), join.pitch / BYTES, is_flat, {}};
    for (int i = 0; i < join.count; i++)
        pieces.piece[i] = {reinterpret_cast<const char *>(reinterpret_cast<uintptr_t>(join.piece[i]) - join.edge[i]),
                           uint32_t((join.edge[i + 1] - join.edge[i]) / BYTES), uint32_t(join.edge[i + 1] / BYTES)};
    return launch(call, join_pieces<Unit>, {unsigned(th_ceil_div(bytes, JOIN_THREADS * sizeof(uint4))), JOIN_THREADS},
                  reinterpret_cast<Unit *>(join.out), pieces);
}

} // namespace
} // namespace thc

THStatus th_cuda_join(th_call *call, const th_join *problem)
{
    using namespace thc;
    if (problem->are_alike)
        return join_alike(call, *problem);
    uintptr_t bits = reinterpret_cast<uintptr_t>(problem->out) | (problem->rows > 1 ? problem->pitch : 0);
    for (int i = 0; i < problem->count; i++)
        bits |= reinterpret_cast<uintptr_t>(problem->piece[i]) | problem->edge[i + 1];
    if (bits % sizeof(uint4) == 0)
        return join_in_units<uint4>(call, *problem);
    const th_type widest = bits % 8 == 0 ? TH_Long : bits % 4 == 0 ? TH_Int : bits % 2 == 0 ? TH_Short : TH_Byte;
    return with_width(widest, [&](auto zero) { return join_in_units<decltype(zero)>(call, *problem); });
}
