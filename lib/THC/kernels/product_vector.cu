/* Matrix times vector, and the inner product as its case of one row. Sums are formed in a fixed order. */
#include "THC/kernels/product_terms.cuh"
#include "THC/kernels/product_vector.cuh"
#include "core/base/memory.h"

namespace thc::product
{
namespace
{

/* How matrix times vector is shared out. An output is one row of one batch. Some bits of a thread's number choose its
 * output, and the others its slot among the threads that share that output; blockIdx.y chooses a part of the depth. */
struct Sharing {
    int output_shift, output_bits, slot_shift, slot_bits;
    int64_t outputs, part_depth;
    int parts;
    int tail;           /* if the depth counts packs, the elements after the last */
    th_scalar *partial; /* [outputs][parts], or NULL if there is one part */
    th_scalar *total;   /* unless it is NULL, takes the plain sum in place of c */
};

constexpr int THREAD_BITS = 8, LOADS = 8, SECTOR_BYTES = 32;

template <typename Sum>
__device__ void store_scalar(th_scalar &scalar, Sum sum)
{
    if constexpr (std::is_floating_point_v<Sum>)
        scalar.f = sum;
    else
        scalar.i = int64_t(sum);
}

template <typename T>
__device__ void store_output(const th_product &p, const Sharing &s, int64_t output, wide_t<T> sum)
{
    using Sum = wide_t<T>;
    if (s.total)
        return store_scalar(*s.total, sum);
    const int64_t batch = p.batches == 1 ? 0 : output / p.rows, row = output - batch * p.rows;
    *address<T>(p.c, batch, row, 0) = T(sum_of<Sum>(p.alpha) * sum + addend_at<T, Sum>(p, batch, row, 0));
}

/* The sum of the products of `count` packs. The matrix is read once, so it should not push the vector out of the cache.
 */
template <typename T, int N>
__device__ wide_t<T> inner_product(const T *a, int64_t a_step, const T *x, int64_t x_step, int64_t count)
{
    using Sum = wide_t<T>;
    using Word = std::conditional_t<N == 1, T, uint4>;
    constexpr int WORDS = N == 1 ? LOADS : LOADS / 2;
    Sum sum = 0;
    const auto add = [&](int terms) {
        Word from_a[WORDS], from_x[WORDS];
#pragma unroll
        for (int i = 0; i < WORDS; i++, a += a_step, x += x_step) {
            from_a[i] = i < terms ? __ldcs(reinterpret_cast<const Word *>(a)) : Word();
            from_x[i] = i < terms ? *reinterpret_cast<const Word *>(x) : Word();
        }
        Sum group = 0;
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            T left[N], right[N];
            memcpy(left, &from_a[i], sizeof left);
            memcpy(right, &from_x[i], sizeof right);
            for (int j = 0; j < N; j++)
                group += Sum(left[j]) * Sum(right[j]);
        }
        sum += group;
    };
#pragma unroll 1
    for (; count >= WORDS; count -= WORDS)
        add(WORDS);
    if (count > 0)
        add(int(count));
    return sum;
}

template <typename T, int N>
__global__ void __launch_bounds__(THREADS) multiply_vector(const __grid_constant__ th_product p, const Sharing s)
{
    await_turn();
    using Sum = wide_t<T>;
    __shared__ Sum sums[THREADS];
    const int slots = 1 << s.slot_bits, slot_mask = (slots - 1) << s.slot_shift;
    const int slot = (threadIdx.x & slot_mask) >> s.slot_shift;
    const int64_t output = (int64_t(blockIdx.x) << s.output_bits) + ((threadIdx.x & ~slot_mask) >> s.output_shift);

    Sum sum = 0;
    if (output < s.outputs) {
        const int64_t batch = p.batches == 1 ? 0 : output / p.rows, row = output - batch * p.rows;
        const int64_t start = blockIdx.y * s.part_depth + slot, end = th_min((blockIdx.y + 1) * s.part_depth, p.depth);
        sum = inner_product<T, N>(address<T>(p.a, batch, row, start), p.a.column_stride * slots,
                                  address<T>(p.b, batch, start, 0), p.b.row_stride * slots,
                                  (end - start + slots - 1) >> s.slot_bits);
#pragma unroll 1
        for (int i = 0; N > 1 && start == 0 && i < s.tail; i++)
            sum += Sum(address<T>(p.a, batch, row, p.depth)[i]) * Sum(address<T>(p.b, batch, p.depth, 0)[i]);
    }
    for (int bit = 1; bit < WARP; bit *= 2)
        if (slot_mask & bit)
            sum += __shfl_xor_sync(ALL_LANES, sum, bit);
    if (const int warp_mask = slot_mask & -WARP) {
        sums[threadIdx.x] = sum;
        __syncthreads();
        for (int other = WARP; other < THREADS && slot == 0; other += WARP)
            if ((other & warp_mask) == other)
                sum += sums[threadIdx.x + other];
    }

    if (slot > 0 || output >= s.outputs)
        return;
    if (s.partial)
        store_scalar(s.partial[output * s.parts + blockIdx.y], sum);
    else
        store_output<T>(p, s, output, sum);
}

/* One warp for each output. */
template <typename T>
__global__ void __launch_bounds__(THREADS) add_parts(const __grid_constant__ th_product p, const Sharing s)
{
    await_turn();
    const int64_t output = (int64_t(blockIdx.x) * THREADS + threadIdx.x) / WARP;
    if (output >= s.outputs)
        return;
    wide_t<T> sum = 0;
#pragma unroll 8
    for (int part = threadIdx.x % WARP; part < s.parts; part += WARP)
        sum += sum_of<wide_t<T>>(s.partial[output * s.parts + part]);
    for (int bit = 1; bit < WARP; bit *= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, bit);
    if (threadIdx.x % WARP == 0)
        store_output<T>(p, s, output, sum);
}

int bits_to_count(int64_t count, int limit)
{
    return int(th_min(count > 1 ? 64 - __builtin_clzll(count - 1) : 0, limit));
}

/* Neighbouring threads follow the matrix's shorter stride. The depth is cut into parts if the device would idle. */
Sharing share(const th_call *call, const th_product &p, bool packed)
{
    Sharing s = {};
    s.outputs = p.batches * p.rows;
    /* Two packs side by side fill a sector of memory. */
    s.slot_bits = bits_to_count(th_max(th_ceil_div(p.depth, LOADS), packed ? 2 : 1), THREAD_BITS);
    if (p.rows > 1 && llabs(p.a.row_stride) < llabs(p.a.column_stride)) {
        /* Blocks are narrower if that makes enough of them, but read whole sectors. */
        const int64_t wanted = s.outputs / (4 * multiprocessors(call));
        const int width_bits = bits_to_count(th_max(wanted, SECTOR_BYTES / th_width(p.type)), 6);
        s.slot_bits = int(th_min(s.slot_bits, THREAD_BITS - bits_to_count(p.rows, width_bits)));
        s.slot_shift = THREAD_BITS - s.slot_bits;
    } else {
        /* More threads than the device holds would only have more sums to combine. */
        const int to_fill = bits_to_count(int64_t(multiprocessors(call)) * 1024 / s.outputs, THREAD_BITS);
        s.slot_bits = packed ? s.slot_bits : min(s.slot_bits, max(to_fill, 4));
        s.output_shift = s.slot_bits;
    }
    s.output_bits = THREAD_BITS - s.slot_bits;

    const int64_t blocks = th_ceil_div(s.outputs, 1 << s.output_bits), round = LOADS << s.slot_bits;
    const int64_t parts = th_max(th_min(16 * multiprocessors(call) / blocks, p.depth / (8 * round)), 1);
    s.part_depth = th_max(th_ceil_div(p.depth, parts * round), 1) * round;
    s.parts = int(th_max(th_ceil_div(p.depth, s.part_depth), 1));
    return s;
}

/* Whether every row and every vector is contiguous, and starts on a pack of `size` elements. */
bool takes_packs(const th_product &p, int size)
{
    const int64_t rows = p.rows > 1 ? p.a.row_stride : 0,
                  batches = p.batches > 1 ? p.a.batch_stride | p.b.batch_stride : 0;
    return p.a.column_stride == 1 && p.b.row_stride == 1 && p.depth >= 4 * size && (rows | batches) % size == 0 &&
           is_aligned(p.a.data, sizeof(uint4)) && is_aligned(p.b.data, sizeof(uint4));
}

template <typename T>
THStatus multiply_as(th_call *call, th_product p, th_scalar *total)
{
    constexpr int N = is_floating<T> ? Pack<T>::size : 1;
    const bool packed = N > 1 && takes_packs(p, N);
    const int tail = packed ? int(p.depth % N) : 0;
    if (packed) {
        p.depth /= N;
        p.a.column_stride = p.b.row_stride = N;
    }
    Sharing s = share(call, p, packed);
    s.tail = tail;
    s.total = total;

    const int mark = call->scratch_count;
    if (s.parts > 1)
        TH_TRY(th_scratch(call, s.outputs * s.parts, sizeof *s.partial, &s.partial));
    const dim3 blocks(th_ceil_div(s.outputs, 1 << s.output_bits), s.parts);
    TH_TRY(launch(call, packed ? multiply_vector<T, N> : multiply_vector<T, 1>, {blocks, THREADS}, p, s));
    if (s.parts > 1)
        TH_TRY(launch(call, add_parts<T>, {dim3(th_ceil_div(s.outputs, THREADS / WARP)), THREADS}, p, s));
    th_release_scratch(call, mark);
    return TH_OK;
}

THStatus multiply(th_call *call, const th_product &p, th_scalar *total)
{
    return with_type(p.type, [&](auto zero) { return multiply_as<decltype(zero)>(call, p, total); });
}

} // namespace

THStatus multiply_by_vector(th_call *call, const th_product &p)
{
    return multiply(call, p, nullptr);
}

} // namespace thc::product

THStatus th_cuda_dot(th_call *call, const th_dot *problem)
{
    th_product p = {};
    p.type = problem->type;
    p.batches = p.rows = p.columns = 1;
    p.depth = problem->count;
    p.a = {const_cast<char *>(problem->x), 0, 0, problem->x_stride};
    p.b = {const_cast<char *>(problem->y), 0, problem->y_stride, 0};

    th_scalar *total = nullptr;
    TH_TRY(th_result_scratch(call, &total));
    TH_TRY(thc::product::multiply(call, p, total));
    return th_download(call, problem->result, total, sizeof *total);
}
