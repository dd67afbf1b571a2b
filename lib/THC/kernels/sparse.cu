/* Sparse products. The entries are cut into chunks of one length, so the work is even however they fall into rows. A
 * chunk stores the rows that begin in it; its part of an earlier row is a carry, which a second kernel adds in order.
 */
#include "THC/kernels/flat_grid.cuh"
#include "core/ops/sparse.h"

namespace thc
{
namespace
{

constexpr int LOADS = 4;

/* Integers come as unsigned, so that they wrap. */
template <typename T>
using sum_t = std::conditional_t<is_floating<T>, number_t<T>, std::common_type_t<number_t<T>, uint32_t>>;

__device__ bool is_below(int64_t index, int64_t size)
{
    return uint64_t(index) < uint64_t(size);
}

__device__ bool has_carry(const th_sparse_product &p, int64_t first)
{
    return first > 0 && p.rows[first] == p.rows[first - 1];
}

__global__ void check_entries(const __grid_constant__ th_sparse_product p, const thc_fault_sink sink)
{
    await_turn();
    th_bounded_index bad;
    if (thread_number() < p.entries && th_is_bad_entry(&p, thread_number(), &bad))
        report_bad_index(sink, bad.index, bad.lowest, bad.highest);
}

/* A thread has N columns of one chunk. */
template <typename T, int N>
__global__ void __launch_bounds__(FLAT_THREADS)
    multiply_chunks(const __grid_constant__ th_sparse_product p, int length, sum_t<T> *carries)
{
    await_turn();
    using Sum = sum_t<T>;
    const int64_t packs = p.width / N, chunk = thread_number() / packs, pack = thread_number() - chunk * packs;
    const int64_t first = chunk * length, end = th_min(first + length, p.entries);
    if (first >= end)
        return;

    int64_t row = p.rows[first];
    bool is_carry = has_carry(p, first);
    Pack<Sum, N> sum = {};
    const auto store_row = [&] {
        Pack<T, N> rounded;
        for (int j = 0; j < N; j++)
            rounded.at[j] = T(sum.at[j]);
        if (is_carry)
            reinterpret_cast<Pack<Sum, N> *>(carries)[thread_number()] = sum;
        else if (is_below(row, p.height))
            reinterpret_cast<Pack<T, N> *>(p.result)[row * packs + pack] = rounded;
    };

#pragma unroll 1
    for (int64_t start = first; start < end; start += LOADS) {
        int64_t rows[LOADS];
        T values[LOADS];
        Pack<T, N> dense[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const int64_t entry = th_min(start + i, end - 1), column = p.columns[entry];
            rows[i] = p.rows[entry];
            values[i] = reinterpret_cast<const T *>(p.values)[entry * p.value_stride];
            dense[i] =
                reinterpret_cast<const Pack<T, N> *>(p.dense)[(is_below(column, p.depth) ? column : 0) * packs + pack];
        }
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            if (rows[i] != row) {
                store_row();
                row = rows[i];
                is_carry = false;
                sum = {};
            }
            for (int j = 0; j < N; j++)
                sum.at[j] += start + i < end ? Sum(values[i]) * Sum(dense[i].at[j]) : Sum(0);
        }
    }
    store_row();
}

/* A thread has one column of one chunk. If that holds the first carry of a row, it adds them all. */
template <typename T>
__global__ void __launch_bounds__(FLAT_THREADS)
    add_carries(const __grid_constant__ th_sparse_product p, int length, const sum_t<T> *carries)
{
    await_turn();
    const int64_t chunk = thread_number() / p.width, column = thread_number() - chunk * p.width;
    if (chunk * length >= p.entries || !has_carry(p, chunk * length))
        return;
    const int64_t row = p.rows[chunk * length];
    if (!is_below(row, p.height) || (chunk > 1 && p.rows[(chunk - 1) * length - 1] == row))
        return;
    T &result = reinterpret_cast<T *>(p.result)[row * p.width + column];
    sum_t<T> sum = result;
    /* Knowing the row's last chunk, by galloping, lets the loads overlap. */
    int64_t last = chunk;
    for (int64_t leap = 1; leap > 0;) {
        const bool inside = (last + leap) * length < p.entries && p.rows[(last + leap) * length] == row;
        last += inside ? leap : 0;
        leap = inside ? leap * 2 : leap / 2;
    }
#pragma unroll 16
    for (int64_t next = chunk; next <= last; next++)
        sum += carries[next * p.width + column];
    result = T(sum);
}

template <typename T>
THStatus multiply(th_call *call, const th_sparse_product &p)
{
    constexpr int N = is_floating<T> ? Pack<T>::size : 1;
    const bool packed = p.width % N == 0 && is_aligned(p.dense, 16) && is_aligned(p.result, 16);
    /* Shorter chunks have more carries, but fill the device. */
    const int64_t ENOUGH_THREADS = 1 << 17, SHORTEST = 16;
    int length = 64;
    while (length > SHORTEST && p.entries / length * (packed ? p.width / N : p.width) < ENOUGH_THREADS)
        length /= 2;
    const int64_t sums = th_ceil_div(p.entries, length) * p.width;
    sum_t<T> *carries = nullptr;
    TH_TRY(th_scratch(call, sums, sizeof *carries, &carries));
    TH_TRY(THC_STATUS(cudaMemsetAsync(p.result, 0, p.height * p.width * sizeof(T), thc_stream(call))));
    TH_TRY(launch(call, packed ? multiply_chunks<T, N> : multiply_chunks<T, 1>, grid_for(packed ? sums / N : sums), p,
                  length, carries));
    return launch(call, add_carries<T>, grid_for(sums), p, length, carries);
}

} // namespace
} // namespace thc

using namespace thc;

THStatus th_cuda_sparse_product(th_call *call, const th_sparse_product *problem)
{
    thc_fault_sink sink;
    TH_TRY(thc_open_fault_sink(call, &sink));
    TH_TRY(launch(call, check_entries, grid_for(problem->entries), *problem, sink));
    if (thc_is_synchronous())
        TH_TRY(thc_wait(call));
    const auto run = [&](auto zero) { return multiply<decltype(zero)>(call, *problem); };
    return th_is_floating(problem->type) ? with_floating_type(problem->type, run) : with_width(problem->type, run);
}
