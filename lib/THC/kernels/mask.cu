/* Tallying and compaction. A warp holds the flags of a tile as bits, 32 neighbours to a lane, and a block takes a part.
 */
#include <cub/block/block_scan.cuh>

#include "THC/kernels/common.cuh"
#include "core/base/memory.h"
#include "core/ops/mask.h"

namespace thc
{
namespace
{

constexpr int PART_THREADS = 256, WARPS = PART_THREADS / WARP;
constexpr int TILE = WARP * WARP, PART = WARPS * TILE;

/* The tally saves the bits of the first parts, so that compaction need not read those flags again. This many take
 * 3 MB, which bounds the scratch memory. */
constexpr int64_t SAVED_PARTS = 3072;

struct Flags {
    const void *data;
    int64_t count;
    int width;
    uint64_t value_bits; /* all but the sign of a floating type */
    Offsets<1> offsets;

    Flags(const th_view &view, const th_loop &loop)
        : data(view.data), count(loop.count), width(int(th_width(view.type))),
          value_bits(UINT64_MAX >> (64 - 8 * width + th_is_floating(view.type))), offsets(loop)
    {
    }

    template <typename Word>
    __device__ uint32_t bits_as(int64_t tile) const
    {
        constexpr int BATCH = 16;
        const Word *words = static_cast<const Word *>(data);
        const int lane = threadIdx.x % WARP;
        const int64_t first = tile * TILE + lane;
        uint32_t bits = 0;
        const auto vote = [&](int row, Word word) {
            const uint32_t votes = __ballot_sync(ALL_LANES, (word & Word(value_bits)) != 0);
            bits = row == lane ? votes : bits;
        };
        if (is_contiguous(tile)) {
#pragma unroll
            for (int row = 0; row < WARP; row += BATCH) {
                Word batch[BATCH];
#pragma unroll
                for (int i = 0; i < BATCH; i++)
                    batch[i] = words[first + (row + i) * WARP];
#pragma unroll
                for (int i = 0; i < BATCH; i++)
                    vote(row + i, batch[i]);
            }
            return bits;
        }
#pragma unroll 1
        for (int row = 0; row < WARP && tile * TILE + row * WARP < count; row++) {
            int64_t offset[1];
            offsets.at(first + row * WARP, offset);
            vote(row, first + row * WARP < count ? words[offset[0]] : 0);
        }
        return bits;
    }

    /* Contiguous bytes need no votes: a lane reads its own in two loads. */
    __device__ uint32_t bits_of_bytes(int64_t tile) const
    {
        using Bytes = Pack<uint32_t, WARP / 4>;
        const Bytes own = static_cast<const Bytes *>(data)[tile * WARP + threadIdx.x % WARP];
        uint32_t bits = 0;
#pragma unroll
        for (int i = 0; i < Bytes::size; i++) /* the product gathers a bit of each byte in the top one */
            bits |= (__vcmpne4(own.at[i], 0) & 0x08040201) * 0x01010101 >> 24 << 4 * i;
        return bits;
    }

    __device__ bool is_contiguous(int64_t tile) const
    {
        return offsets.rank == 1 && offsets.dim[0].stride[0] == 1 && (tile + 1) * TILE <= count;
    }

    /* This lane's bits of a tile. The whole warp must ask. */
    __device__ uint32_t bits(int64_t tile) const
    {
        if (width == 1 && is_contiguous(tile) && is_aligned(data, sizeof(uint4)))
            return bits_of_bytes(tile);
        return width == 1   ? bits_as<uint8_t>(tile)
               : width == 2 ? bits_as<uint16_t>(tile)
               : width == 4 ? bits_as<uint32_t>(tile)
                            : bits_as<uint64_t>(tile);
    }
};

using PartScan = cub::BlockScan<int, PART_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;

__global__ void THC_LAUNCH_BOUNDS(PART_THREADS, 6)
    tally_parts(const __grid_constant__ Flags flags, const th_flag_counts counts, int64_t *total)
{
    await_turn();
    __shared__ PartScan::TempStorage storage;
    const int64_t part = blockIdx.x;
    const uint32_t bits = flags.bits(part * WARPS + threadIdx.x / WARP);
    if (part < SAVED_PARTS)
        counts.bits[part * PART_THREADS + threadIdx.x] = bits;
    int running;
    PartScan(storage).InclusiveSum(__popc(bits), running);
    if (threadIdx.x == PART_THREADS - 1)
        counts.ends[part] = running;
    if (threadIdx.x == PART_THREADS - 1 && counts.parts == 1)
        *total = running;
}

constexpr int SUM_THREADS = 1024, SUM_BATCH = 8;

/* One block turns the parts' counts into running counts. */
__global__ void __launch_bounds__(SUM_THREADS) sum_parts(const th_flag_counts counts, int64_t *total)
{
    await_turn();
    using Scan = cub::BlockScan<int, SUM_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage;
    int64_t before = 0;
    for (int64_t start = 0; start < counts.parts; start += SUM_THREADS * SUM_BATCH) {
        const int64_t first = start + threadIdx.x * SUM_BATCH;
        int batch[SUM_BATCH], sum;
        for (int i = 0; i < SUM_BATCH; i++)
            batch[i] = first + i < counts.parts ? int(counts.ends[first + i]) : 0;
        Scan(storage).InclusiveSum(batch, batch, sum);
        for (int i = 0; i < SUM_BATCH; i++)
            if (first + i < counts.parts)
                counts.ends[first + i] = before + batch[i];
        before += sum;
        __syncthreads();
    }
    if (threadIdx.x == 0)
        *total = before;
}

/* The set flags of a part, for an action on which the whole block works. `found` counts from `first_element`, and the
 * first has `first_place` among the packed. */
struct Found {
    const uint16_t *found;
    int count;
    int64_t first_element, first_place;
};

template <th_compact_action ACTION, typename Word>
struct Move {
    Word *spread, *packed;
    int64_t packed_stride;
    Offsets<1> offsets;

    __device__ void operator()(const Found &part) const
    {
        constexpr int BATCH = 8;
        for (int first = threadIdx.x; first < part.count; first += PART_THREADS * BATCH) {
            Word batch[BATCH];
            const auto address = [&](int i, bool of_spread) {
                if (!of_spread)
                    return packed + (part.first_place + i) * packed_stride;
                int64_t offset[1] = {(part.first_element + part.found[i]) * offsets.dim[0].stride[0]};
                if (offsets.rank > 1)
                    offsets.at(part.first_element + part.found[i], offset);
                return spread + offset[0];
            };
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (first + i * PART_THREADS < part.count)
                    batch[i] = *address(first + i * PART_THREADS, ACTION == TH_PACK);
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (first + i * PART_THREADS < part.count)
                    *address(first + i * PART_THREADS, ACTION == TH_UNPACK) = batch[i];
        }
    }
};

struct Coordinates {
    int64_t *rows, down, along, base;
    Offsets<1> shape; /* only its sizes matter */

    __device__ void operator()(const Found &part) const
    {
        /* The pairs of a matrix go as one store, so that a warp writes whole sectors. */
        if (shape.rank == 2 && shape.narrow && down == 2 && along == 1 && is_aligned(rows, sizeof(longlong2))) {
            const Divider columns = shape.dim[0].divider;
            for (int i = threadIdx.x; i < part.count; i += PART_THREADS) {
                const uint32_t element = uint32_t(part.first_element) + part.found[i], row = columns.quotient(element);
                reinterpret_cast<longlong2 *>(rows)[part.first_place + i] = {row + base,
                                                                             element - row * columns.divisor + base};
            }
            return;
        }
        for (int i = threadIdx.x; i < part.count; i += PART_THREADS) {
            int64_t *row = rows + (part.first_place + i) * down, rest = part.first_element + part.found[i];
            for (int d = 0; d < shape.rank - 1; d++) {
                const auto &dim = shape.dim[d];
                const int64_t outer = shape.narrow ? dim.divider.quotient(uint32_t(rest)) : rest / dim.size;
                row[(shape.rank - 1 - d) * along] = rest - outer * dim.size + base;
                rest = outer;
            }
            row[0] = rest + base;
        }
    }
};

/* Lists the set flags of a part in shared memory, so that all threads share the work evenly however sparse they are.
 * The last parts go first, while the cache still has them from the tally. */
template <typename Action>
__global__ void THC_LAUNCH_BOUNDS(PART_THREADS, 6)
    compact_parts(const __grid_constant__ Flags flags, const th_flag_counts counts,
                  const __grid_constant__ Action action)
{
    await_turn();
    __shared__ PartScan::TempStorage storage;
    __shared__ uint16_t found[PART];
    const int64_t part = gridDim.x - 1 - blockIdx.x, first_place = part > 0 ? counts.ends[part - 1] : 0;
    uint32_t bits = part < SAVED_PARTS ? counts.bits[part * PART_THREADS + threadIdx.x]
                                       : flags.bits(part * WARPS + threadIdx.x / WARP);
    int place, count;
    PartScan(storage).ExclusiveSum(__popc(bits), place, count);
    for (; bits != 0; bits &= bits - 1)
        found[place++] = threadIdx.x * WARP + __ffs(bits) - 1;
    __syncthreads();
    action(Found{found, count, part * PART, first_place});
}

th_loop row_major(const th_view &view)
{
    const th_view *const views[] = {&view};
    th_loop loop;
    th_plan(&loop, views, 1, TH_ROW_MAJOR);
    return loop;
}

template <typename Action>
THStatus compact(th_call *call, const struct th_compact &problem, const Action &action)
{
    return launch(call, compact_parts<Action>, {unsigned(problem.counts.parts), PART_THREADS},
                  Flags(problem.flags, row_major(problem.flags)), problem.counts, action);
}

THStatus write_coordinates(th_call *call, const struct th_compact &problem)
{
    const th_shape &shape = problem.flags.shape;
    th_loop unmerged = {};
    unmerged.rank = shape.rank;
    unmerged.count = th_count(&shape);
    for (int d = 0; d < shape.rank; d++)
        unmerged.size[d] = shape.size[shape.rank - 1 - d];
    const th_view &rows = problem.packed;
    return compact(call, problem,
                   Coordinates{reinterpret_cast<int64_t *>(rows.data), rows.stride[0], rows.stride[1],
                               problem.index_base, Offsets<1>(unmerged)});
}

} // namespace
} // namespace thc

THStatus th_cuda_tally(th_call *call, const struct th_tally *problem)
{
    using namespace thc;
    const Flags flags(problem->flags, row_major(problem->flags));
    th_flag_counts &counts = *problem->counts;
    counts.parts = th_ceil_div(flags.count, PART);
    TH_TRY(th_scratch(call, counts.parts, sizeof *counts.ends, &counts.ends));
    TH_TRY(th_scratch(call, th_min(counts.parts, SAVED_PARTS) * PART_THREADS, sizeof *counts.bits, &counts.bits));
    int64_t *total = nullptr;
    TH_TRY(th_result_scratch(call, &total));
    TH_TRY(launch(call, tally_parts, {unsigned(counts.parts), PART_THREADS}, flags, counts, total));
    if (counts.parts > 1)
        TH_TRY(launch(call, sum_parts, {1, SUM_THREADS}, counts, total));
    return th_download(call, &counts.count, total, sizeof counts.count);
}

THStatus th_cuda_compact(th_call *call, const struct th_compact *problem)
{
    using namespace thc;
    if (problem->action == TH_COORDINATES)
        return write_coordinates(call, *problem);
    return with_width(problem->spread.type, [&](auto zero) {
        using Word = decltype(zero);
        auto *spread = reinterpret_cast<Word *>(problem->spread.data);
        auto *packed = reinterpret_cast<Word *>(problem->packed.data);
        const int64_t stride = problem->packed.stride[0];
        const Offsets<1> offsets(row_major(problem->spread));
        return problem->action == TH_PACK
                   ? compact(call, *problem, Move<TH_PACK, Word>{spread, packed, stride, offsets})
                   : compact(call, *problem, Move<TH_UNPACK, Word>{spread, packed, stride, offsets});
    });
}
