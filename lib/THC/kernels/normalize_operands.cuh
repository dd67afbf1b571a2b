/* What all the norms' kernels know of their operands. */
#pragma once

#include <initializer_list>

#include "THC/kernels/common.cuh"
#include "core/ops/normalize.h"

namespace thc
{

/* Whether in all arrays each row's packs of 16 bytes lie at the columns where they would in a dense, aligned one. */
inline bool has_aligned_rows(const struct th_normalize &p, int pack)
{
    for (const void *rows :
         std::initializer_list<const void *>{p.out, p.values, p.gradient, p.addend, p.sum, p.rounded})
        if (!is_aligned(rows, 16))
            return false;
    return (p.values_stride - p.length) % pack == 0 && (!p.gradient || (p.gradient_stride - p.length) % pack == 0);
}

template <typename Number>
__device__ void write_statistics(const struct th_normalize &p, int64_t row, Number mean, Number rstd)
{
    if (p.mean)
        static_cast<Number *>(p.mean)[row] = mean;
    if (p.rstd)
        static_cast<Number *>(p.rstd)[row] = rstd;
}

/* The columns of the weight's gradient are followed by those of the bias's. */
template <typename T>
__device__ void write_column(const struct th_normalize &p, int64_t column, number_t<T> total)
{
    void *vector = column < p.length ? p.weight_gradient : p.bias_gradient;
    const int64_t at = column < p.length ? column : column - p.length;
    if (vector && p.vector_type == p.type)
        static_cast<T *>(vector)[at] = T(total);
    else if (vector)
        static_cast<number_t<T> *>(vector)[at] = total;
}

/* A column's sum over one part of the rows. `partial` is [parts x 2 x length], or NULL if there is one part. */
template <typename T>
__device__ void write_part(const struct th_normalize &p, number_t<T> *partial, int part, int64_t column,
                           number_t<T> sum)
{
    if (partial)
        partial[2 * p.length * part + column] = sum;
    else
        write_column<T>(p, column, sum);
}

} // namespace thc
