/* A block computes a small square tile, so that small products fill the device. It takes the depth a chunk at a time,
 * and its warps each take a slice of that chunk for half of the tile. Where tiles are few, a cluster of blocks shares
 * the depth. Sums are formed in a fixed order. */
#include "THC/kernels/ahead.cuh"
#include "THC/kernels/cluster.cuh"
#include "THC/kernels/product_terms.cuh"
#include "THC/kernels/product_tiles.cuh"
#include "THC/libraries/product.h"
#include "core/formulas/arithmetic.h"

namespace thc::product
{
namespace
{

constexpr int TILE = 32, CHUNK_BYTES = 256, PACKS = CHUNK_BYTES / sizeof(uint4), SLICES = 4;
constexpr int WARPS = THREADS / WARP, OWN = TILE / WARPS; /* a thread finishes that many results */

/* A chunk of rows of a, or of columns of b. The spare pack spreads the lines over the banks. */
using Lines = uint4[TILE][PACKS + 1];

/* A thread's share of such lines, on its way from memory. Neighbouring threads follow the shorter stride. */
template <typename T, bool PACKED>
struct Share {
    using Bits = std::conditional_t<sizeof(T) == 1, uint8_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>>;
    using Item = std::conditional_t<PACKED, uint4, std::conditional_t<sizeof(T) == 8, uint64_t, Bits>>;
    static constexpr int ELEMENTS = sizeof(Item) / sizeof(T), ITEMS = CHUNK_BYTES / sizeof(Item);
    static constexpr int COUNT = TILE * ITEMS / THREADS, LINES_APART = THREADS / ITEMS;

    const Item *next;
    int64_t step, advance;
    int line, place, count;
    bool has_one_line;
    Item held[COUNT];

    __device__ Share(const T *corner, int64_t lines, int64_t line_stride, int64_t depth_stride)
    {
        has_one_line = !PACKED && llabs(line_stride) < llabs(depth_stride);
        line = has_one_line ? threadIdx.x % TILE : threadIdx.x / ITEMS;
        place = has_one_line ? threadIdx.x / TILE * COUNT : threadIdx.x % ITEMS;
        const int left = int(th_min(lines, TILE)) - line;
        count = has_one_line ? (left > 0 ? COUNT : 0) : (left + LINES_APART - 1) / LINES_APART;
        next = reinterpret_cast<const Item *>(corner + line * line_stride) + place * depth_stride;
        step = has_one_line ? depth_stride : LINES_APART * line_stride / ELEMENTS;
        advance = ITEMS * depth_stride;
    }

    /* Weights come from memory, and need not wait for the kernel before. Each sector of a few chunks is asked for. */
    __device__ void prefetch(int64_t depth) const
    {
#pragma unroll
        for (int chunk = 0; chunk < (PACKED ? 8 : 1); chunk++)
            if (place % COUNT < count && chunk * ITEMS + place < depth / ELEMENTS)
                fetch_ahead(next + chunk * advance + (PACKED ? place % COUNT * step : 0));
    }

    /* What lies beyond the lines or the chunk's `depth` becomes zeros. */
    __device__ void fetch(int depth)
    {
        const int left = depth / ELEMENTS - place, valid = has_one_line ? min(left, count) : left > 0 ? count : 0;
        const Item *from = next;
#pragma unroll
        for (int i = 0; i < COUNT; i++, from += step) {
            asm("" : "+l"(from)); /* so that each address takes an addition, and no product */
            __builtin_assume(__isGlobal(from));
            held[i] = i < valid ? *from : Item();
        }
        next += advance;
    }

    __device__ void put(Lines &lines) const
    {
        Pack<Item, COUNT> items;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            items.at[i] = held[i];
        Item *to = reinterpret_cast<Item *>(lines[line]) + place;
        if (has_one_line) {
            *reinterpret_cast<Pack<Item, COUNT> *>(to) = items;
            return;
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            to[i * LINES_APART * sizeof lines[0] / sizeof(Item)] = items.at[i];
    }
};

/* A warp's sums for 32 rows and 16 columns, laid out as the tensor cores have them. */
template <typename T>
struct Sums {
#if __CUDA_ARCH__ >= 800
    static constexpr bool USES_TENSOR_CORES = is_narrow<T>;
#else
    static constexpr bool USES_TENSOR_CORES = false;
#endif
    int group, member, half, slice;
    sum_t<T> at[4][4] = {};

    /* Without them, lanes that differ in either low bit share their loads from one factor. */
    __device__ Sums()
    {
        const int lane = threadIdx.x % WARP;
        group = USES_TENSOR_CORES ? lane / 4 : (lane & 1) | (lane >> 1 & 6);
        member = USES_TENSOR_CORES ? lane % 4 : (lane >> 1 & 1) | (lane >> 3 & 2);
        half = threadIdx.x / WARP / SLICES * (TILE / 2);
        slice = threadIdx.x / WARP % SLICES;
    }

    __device__ int row(int i) const
    {
        return group + 8 * i;
    }
    __device__ int column(int j) const
    {
        return half + j / 2 * 8 + 2 * member + j % 2;
    }
    __device__ int pack(int n) const
    {
        return slice / 2 * 8 + 2 * n + slice % 2;
    }

#define THC_MMA(type)                                                                    \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                           \
        ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                     \
        : "+f"(at[i][j]), "+f"(at[i][j + 1]), "+f"(at[i + 1][j]), "+f"(at[i + 1][j + 1]) \
        : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(right.x), "r"(right.y))

    __device__ void add_fragments(int i, int j, uint2 upper, uint2 lower, uint2 right)
    {
        if constexpr (std::is_same_v<T, __half>)
            THC_MMA("f16");
        else if constexpr (is_narrow<T>)
            THC_MMA("bf16");
    }

    /* The order along the depth is free so long as both factors have the same, so a lane's fragments are one pack. */
    __device__ void add_by_tensor_cores(const Lines &a, const Lines &b)
    {
#pragma unroll
        for (int i = 0; i < 4; i += 2) {
            const uint4 upper = a[row(i)][pack(member)], lower = a[row(i + 1)][pack(member)];
#pragma unroll
            for (int j = 0; j < 4; j += 2) {
                const uint4 right = b[half + 4 * j + group][pack(member)];
                add_fragments(i, j, {upper.x, upper.y}, {lower.x, lower.y}, {right.x, right.y});
                add_fragments(i, j, {upper.z, upper.w}, {lower.z, lower.w}, {right.z, right.w});
            }
        }
    }

    __device__ void add(const Lines &a, const Lines &b, int depth)
    {
        if constexpr (USES_TENSOR_CORES) {
            add_by_tensor_cores(a, b);
        } else {
#pragma unroll(is_floating <T> ? 2 : 1)
            for (int n = 0; n < PACKS / SLICES && pack(n) * Pack<T>::size < depth; n++) {
                Pack<T> left[4], right[4];
                for (int i = 0; i < 4; i++) {
                    left[i] = reinterpret_cast<const Pack<T> &>(a[row(i)][pack(n)]);
                    right[i] = reinterpret_cast<const Pack<T> &>(b[column(i)][pack(n)]);
                }
#pragma unroll
                for (int k = 0; k < Pack<T>::size; k++)
                    for (int i = 0; i < 4; i++)
                        for (int j = 0; j < 4; j++)
                            at[i][j] += sum_t<T>(left[i].at[k]) * sum_t<T>(right[j].at[k]);
            }
        }
    }
};

__device__ __noinline__ float activated(THActivation activation, float x)
{
    return activation == TH_ACTIVATION_RELU   ? th_cmaxValue_Float(x, 0, 0, {})
           : activation == TH_ACTIVATION_GELU ? th_gelu_Float(x, 0, 0, {})
                                              : th_geluTanh_Float(x, 0, 0, {});
}

/* A thread's elements of a row of the result, or of what has its shape. */
template <typename T>
struct Elements {
    T *first;
    int64_t step;

    __device__ Elements(const th_matrices &m, int64_t batch, int64_t row, int64_t column)
        : first(address<T>(m, batch, row, column)), step(WARPS * m.column_stride)
    {
    }

    __device__ void load(T (&values)[OWN], int count) const
    {
        for (int j = 0; j < OWN; j++)
            values[j] = j < count ? first[j * step] : T();
    }

    template <typename Sum>
    __device__ void store(const Sum (&values)[OWN], int count) const
    {
        for (int j = 0; j < OWN; j++)
            if (j < count)
                first[j * step] = T(values[j]);
    }
};

template <typename Sum>
__device__ Sum sum_over_cluster(const Sum *own, int parts)
{
    Sum sum = 0;
#pragma unroll
    for (int part = 0; part < MAX_CLUSTER; part++)
        sum += part < parts ? *at_neighbour(own, part, parts) : 0;
    return sum;
}

struct Tiling {
    Divider row_tiles, column_tiles;
    int part_bits;
    int64_t part_depth;
};

template <typename T, bool PACKED>
__global__ void __launch_bounds__(THREADS, 2) multiply_tiles(const __grid_constant__ th_product p, const Tiling t)
{
    using Sum = sum_t<T>;
    constexpr int CHUNK = CHUNK_BYTES / sizeof(T);
    __shared__ union {
        Lines lines[2];
        Sum sums[SLICES][TILE][TILE + 4];
    } shared;
    const uint32_t parts = 1U << t.part_bits, part = blockIdx.x & (parts - 1), tile = blockIdx.x >> t.part_bits;
    const uint32_t strip = t.row_tiles.quotient(tile), batch = t.column_tiles.quotient(strip);
    const int64_t top = int64_t(tile - strip * t.row_tiles.divisor) * TILE;
    const int64_t left = int64_t(strip - batch * t.column_tiles.divisor) * TILE;
    const int64_t first = part * t.part_depth, end = th_min(first + t.part_depth, p.depth);
    Share<T, PACKED> a(address<T>(p.a, batch, top, first), p.rows - top, p.a.row_stride, p.a.column_stride);
    Share<T, PACKED> b(address<T>(p.b, batch, first, left), p.columns - left, p.b.column_stride, p.b.row_stride);

    /* Each warp of one of the cluster's blocks finishes some columns, whose addends it asks for early. */
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const int64_t row = top + lane, column = left + warp;
    const bool finishes = (warp & (parts - 1)) == part && row < p.rows;
    const int own = finishes ? (int(th_min(p.columns - column, TILE)) + WARPS - 1) / WARPS : 0;
    const Elements<T> of_addend(p.addend, batch, row, column), of_c(p.c, batch, row, column);
    const Sum beta = sum_of<Sum>(p.beta);
    if (left == 0)
        a.prefetch(end - first);
    await_turn();
    int depth = int(th_max(th_min(end - first, CHUNK), 0));
    a.fetch(depth);
    b.fetch(depth);
    T addends[OWN], biases[OWN] = {};
    of_addend.load(addends, beta != 0 ? own : 0);
    if (is_floating<T> && p.bias.data)
        Elements<T>(p.bias, batch, row, column).load(biases, own);

    /* One chunk is on its way while the one before it is multiplied. */
    Sums<T> sums;
#pragma unroll 1
    for (int64_t rest = end - first - CHUNK; depth > 0; rest -= CHUNK) {
        a.put(shared.lines[0]);
        b.put(shared.lines[1]);
        __syncthreads();
        const int next_depth = int(th_min(rest, CHUNK));
        if (next_depth > 0) {
            a.fetch(next_depth);
            b.fetch(next_depth);
        }
        if (left + sums.half < p.columns)
            sums.add(shared.lines[0], shared.lines[1], depth);
        __syncthreads();
        depth = next_depth;
    }

    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            shared.sums[sums.slice][sums.column(j)][sums.row(i)] = sums.at[i][j];
    __syncthreads();
    Sum totals[OWN] = {};
    for (int j = 0; j < OWN; j++)
        for (int slice = 0; slice < SLICES; slice++)
            totals[j] += shared.sums[slice][warp + j * WARPS][lane];
    if (is_floating<T> && parts > 1) {
        for (int j = 0; j < OWN; j++)
            shared.sums[0][warp + j * WARPS][lane] = totals[j];
        meet_neighbours(int(parts));
        for (int j = 0; j < OWN; j++)
            if (j < own)
                totals[j] = sum_over_cluster(&shared.sums[0][warp + j * WARPS][lane], int(parts));
        meet_neighbours(int(parts));
    }
    for (int j = 0; j < OWN; j++)
        totals[j] = sum_of<Sum>(p.alpha) * totals[j] + beta * Sum(addends[j]) + Sum(biases[j]);
    if constexpr (std::is_same_v<Sum, float>) {
        if (p.sums.data)
            Elements<T>(p.sums, batch, row, column).store(totals, own);
        for (int j = 0; j < OWN && p.activation; j++)
            totals[j] = activated(p.activation, totals[j]);
        if (is_narrow<T> && p.is_wide)
            return Elements<float>(p.c, batch, row, column).store(totals, own);
    }
    of_c.store(totals, own);
}

/* Whether both factors are of a narrow type, and contiguous along the depth in whole packs. */
bool is_packed(const th_product &p)
{
    const int64_t strides = p.a.row_stride | p.b.column_stride | p.a.batch_stride | p.b.batch_stride;
    return th_is_narrow(p.type) && p.a.column_stride == 1 && p.b.row_stride == 1 && (strides | p.depth) % 8 == 0 &&
           is_aligned(p.a.data, sizeof(uint4)) && is_aligned(p.b.data, sizeof(uint4));
}

int64_t tiles_of(const th_product &p)
{
    return p.batches * th_ceil_div(p.rows, TILE) * th_ceil_div(p.columns, TILE);
}

int64_t chunks_of(const th_product &p)
{
    return th_ceil_div(p.depth * th_width(p.type), CHUNK_BYTES);
}

int part_bits_for(const th_call *call, const th_product &p)
{
    int bits = 0;
    while (th_is_floating(p.type) && has_hopper_code(call) && 1 << bits < MAX_CLUSTER && chunks_of(p) >= 4 << bits &&
           2 * tiles_of(p) << bits <= multiprocessors(call))
        bits++;
    return bits;
}

} // namespace

/* The load is in chunks for each multiprocessor, and a tile costs a few more. cuBLAS starts later, and is far slower on
 * narrow matrices that are out of line. */
bool tiles_are_quicker(const th_call *call, const th_product &p)
{
    const auto load_is_within = [&](int64_t most, int more) {
        return double(tiles_of(p)) * double(chunks_of(p) + more) <= double(most * multiprocessors(call));
    };
    if (!th_is_narrow(p.type))
        return load_is_within(p.type == TH_Double ? 5 : 6, 1);
    return !thc_product_is_in_line(&p) ? load_is_within(12, 3) : load_is_within(is_packed(p) ? 6 : 1, 1);
}

THStatus multiply_by_tiles(th_call *call, const th_product &p)
{
    const int bits = part_bits_for(call, p);
    TH_REQUIRE(tiles_of(p) << bits <= INT32_MAX, 0, "the product is too large");
    const Tiling tiling = {Divider(th_ceil_div(p.rows, TILE)), Divider(th_ceil_div(p.columns, TILE)), bits,
                           th_ceil_div(chunks_of(p), 1 << bits) * CHUNK_BYTES / th_width(p.type)};
    const Grid grid = {unsigned(tiles_of(p) << bits), THREADS, 0, 1U << bits};
    const auto body = [&](auto zero) {
        using T = decltype(zero);
        return launch(call, is_packed(p) ? multiply_tiles<T, is_narrow<T>> : multiply_tiles<T, false>, grid, p, tiling);
    };
    return th_is_floating(p.type) ? with_floating_type(p.type, body) : with_width(p.type, body);
}

} // namespace thc::product
