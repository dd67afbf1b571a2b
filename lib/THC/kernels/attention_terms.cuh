/* The arithmetic that attention's kernels share. */
#pragma once

#include "THC/kernels/common.cuh"
#include "core/ops/attention_blocks.h"

namespace thc
{

/* Whether the rows are dense, and whole packs of 16 bytes. */
inline bool comes_in_packs(const th_heads &tensor, int64_t size, int64_t pack)
{
    return is_aligned(tensor.data, 16) && tensor.stride[3] == 1 &&
           (size | tensor.stride[0] | tensor.stride[1] | tensor.stride[2]) % pack == 0;
}

template <typename T>
__device__ T *row_of(const th_heads &tensor, int64_t entry, int64_t head, int64_t row)
{
    return reinterpret_cast<T *>(tensor.data) + th_row_offset(&tensor, entry, head, row);
}

/* The score of key j, with the bias and the mask. */
template <typename T>
__device__ number_t<T> masked(const th_attention &p, const th_query_place &place, int64_t j, number_t<T> score)
{
    if (p.bias.data)
        score += number_t<T>(reinterpret_cast<const T *>(p.bias.data)[place.bias + j * p.bias.stride[3]]);
    return !p.mask.data || p.mask.data[place.mask + j * p.mask.stride[3]] ? score : -INFINITY;
}

/* What to subtract from scores before exp, given their peak. */
template <typename Number>
__device__ Number shift_for(Number peak)
{
    return peak == -INFINITY ? 0 : peak;
}

template <typename Number>
__device__ void store_log_sum(const th_attention &p, int64_t query, Number peak, Number sum)
{
    if (p.log_sum)
        static_cast<Number *>(p.log_sum)[query] = sum == 0 ? INFINITY : peak + log(sum);
}

} // namespace thc
