/* What the passes of all streamed norms have in common. Their Problem is a Norm, or derives from one. */
#pragma once

#include "THC/kernels/normalize_formulas.cuh"
#include "THC/kernels/normalize_operands.cuh"
#include "THC/kernels/row_stream.cuh"

namespace thc::stream
{

struct Norm : th_normalize {
    float share;    /* 1 / length */
    float *partial; /* see write_part */
};

template <typename T, typename Given>
struct NormPass {
    using Element = T;
    using Problem = Given;

    __device__ static const T *operand(const Norm &p, int index, int row)
    {
        return index ? static_cast<const T *>(p.gradient) + row * p.gradient_stride
                     : static_cast<const T *>(p.values) + row * p.values_stride;
    }

    __device__ void conclude(int, void *) const {}
};

/* Its Note is a Standard. */
template <typename T, typename Given>
struct ForwardPass : NormPass<T, Given> {
    __device__ static Tally joined(Tally a, Tally b) { return Tally::pooled(a, b); }
    __device__ static Tally of_warp(Tally own) { return Tally::pooled_in_warp(own); }

    __device__ static void close(const Norm &p, Slice slice, Tally all, Standard<float> &note)
    {
        note = Standard<float>::of(all, p.share, p.eps);
        if (slice.index == 0)
            write_statistics(p, slice.row, note.mean, note.rstd);
    }
};

/* Its Note is a Slopes. */
template <typename T, typename Given>
struct BackwardPass : NormPass<T, Given> {
    struct Opening {
        Standard<float> standard;

        __device__ Opening(const Norm &p, Slice slice)
            : standard{p.mean ? static_cast<const float *>(p.mean)[slice.row] : 0,
                       static_cast<const float *>(p.rstd)[slice.row]}
        {
        }

        __device__ void write(Slopes<float> &note) const
        {
            if (threadIdx.x % WARP == 0)
                note.standard = standard;
        }
    };

    __device__ static Tally joined(Tally a, Tally b) { return Tally::added(a, b); }
    __device__ static Tally of_warp(Tally own)
    {
        return across_lanes(own, WARP, [](Tally a, Tally b) { return joined(a, b); });
    }

    __device__ static void close(const Norm &p, Slice, Tally all, Slopes<float> &note)
    {
        note = Slopes<float>::of(note.standard, all, p.share, p.centred);
    }
};

} // namespace thc::stream
