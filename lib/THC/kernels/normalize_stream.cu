/* Norms and their gradients as passes of a row stream. */
#include "THC/kernels/normalize_stream.cuh"

#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_operands.cuh"
#include "THC/kernels/normalize_stream_vectors.cuh"
#include "THC/kernels/row_stream.cuh"

namespace thc::stream
{
namespace
{

template <typename T, bool CHANNELS>
struct Forward {
    using Element = T;
    using Problem = Norm;
    struct alignas(8) Note {
        float mean, rstd;
    };
    static constexpr int N = Pack<T>::size, OPERANDS = 1, STAGES = 7, LAG = 5;
    const Norm &p;
    const Columns<T> &own;
    Vector<T, CHANNELS> weight, bias;

    __device__ Forward(const Norm &problem, const Block &block, const Columns<T> &columns)
        : p(problem), own(columns), weight(p, block, own, p.weight, 1), bias(p, block, own, p.bias, -0.0F)
    {
    }

    __device__ static const T *operand(const Norm &p, int, int row)
    {
        return static_cast<const T *>(p.values) + row * p.values_stride;
    }

    __device__ Tally summarise(int, Stage<T> stage, Note) const
    {
        const float centre = p.centred ? own.any_element(stage(0, own.packs > 1)) : 0;
        float sum = 0, squares = 0;
        own.for_each([&](int i) {
            const Words<T> x = stage(0, i);
#pragma unroll
            for (int k = 0; k < N; k++) {
                const float d = own.has(i, k) ? x[k] - centre : 0;
                sum += d;
                squares += d * d;
            }
        });
        return p.centred ? Tally::around(centre, own.count(), sum, squares) : Tally{float(own.count()), 0, squares};
    }

    __device__ static Tally joined(Tally a, Tally b)
    {
        return Tally::pooled(a, b);
    }

    __device__ static Note opened(const Norm &, int)
    {
        return {};
    }

    __device__ static void close(const Norm &p, int row, int piece, Tally all, Note &note)
    {
        note = {all.first, rsqrtf(all.second * p.share + float(p.eps))};
        if (piece == 0)
            write_statistics(p, row, note.mean, note.rstd);
    }

    __device__ void finish(int row, Stage<T> stage, Note note)
    {
        if (CHANNELS) { /* there are registers for the others to stay unpacked */
            weight.turn_to(row, 1);
            bias.turn_to(row, 1);
        }
        const auto out = own.in(static_cast<T *>(p.out) + row * p.length);
        weight.divide([&](auto is_in_first) {
            own.for_each([&](int i) {
                const Words<T> x = stage(0, i);
                own.store(out(i), i, [&](int k) {
                    return (x[k] - note.mean) * note.rstd * weight(i, k, is_in_first(i, k)) +
                           bias(i, k, is_in_first(i, k));
                });
            });
        });
    }

    __device__ void conclude(int, void *) const {}
};

template <typename T, bool CHANNELS>
struct Backward {
    using Element = T;
    using Problem = Norm;
    struct alignas(16) Note {
        float mean, rstd, drift, slope;
    };
    static constexpr int N = Pack<T>::size, OPERANDS = 2, STAGES = 4, LAG = 3;
    const Norm &p;
    const Columns<T> &own;
    Vector<T, CHANNELS> weight;
    Couple<float> of_columns[PACKS][N] = {}; /* the weight's and the bias's gradients */
    int cut;                                 /* which of a sample's parts the warp writes */

    __device__ Backward(const Norm &problem, const Block &block, const Columns<T> &columns)
        : p(problem), own(columns), weight(p, block, own, p.weight, 1),
          cut((block.piece * p.piece_warps + threadIdx.x / WARP) % p.cuts)
    {
    }

    __device__ static const T *operand(const Norm &p, int index, int row)
    {
        return index ? static_cast<const T *>(p.gradient) + row * p.gradient_stride
                     : static_cast<const T *>(p.values) + row * p.values_stride;
    }

    __device__ Tally summarise(int row, Stage<T> stage, Note note)
    {
        weight.turn_to(row, 0);
        Couple<float> of_channels[2] = {};
        Tally tally = {};
        weight.divide([&](auto is_in_first) {
            own.for_each([&](int i) {
                const Words<T> x = stage(0, i), gradient = stage(1, i);
#pragma unroll
                for (int k = 0; k < N; k++) {
                    const float g = own.has(i, k) ? gradient[k] : 0,
                                y = own.has(i, k) ? (x[k] - note.mean) * note.rstd : 0;
                    const auto add_to = [&](Couple<float> &sums) { sums = sums + Couple<float>{g * y, g}; };
                    if constexpr (CHANNELS) {
                        is_in_first(i, k) ? add_to(of_channels[0]) : add_to(of_channels[1]);
                    } else {
                        add_to(of_columns[i][k]);
                        tally = joined(tally, {0, g * weight(i, k), g * weight(i, k) * y});
                    }
                }
            });
        });
        if constexpr (CHANNELS) {
            tally = of_channel(row, 0, of_channels[0], weight.held.first);
            if (weight.has_two)
                tally = joined(tally, of_channel(row, 1, of_channels[1], weight.held.second));
        }
        return tally;
    }

    /* Also writes the warp's part of that channel's gradients. */
    __device__ Tally of_channel(int row, int which, Couple<float> sums, float factor) const
    {
        if (p.partial) {
            const Couple<float> of_warp = across_lanes(sums, WARP, Add());
            const int64_t channels = p.groups * p.row_channels,
                          part = int64_t(p.by_groups.quotient(row)) * p.cuts + cut;
            float *place = p.partial + part * 2 * channels + weight.channel_in(row) + which;
            if (threadIdx.x % WARP == 0 && own.packs) {
                place[0] = of_warp.first;
                place[channels] = of_warp.second;
            }
        }
        return own.packs ? Tally{0, sums.second * factor, sums.first * factor} : Tally();
    }

    __device__ static Tally joined(Tally a, Tally b)
    {
        return Tally::added(a, b);
    }

    __device__ static Note opened(const Norm &p, int row)
    {
        return {p.mean ? static_cast<const float *>(p.mean)[row] : 0, static_cast<const float *>(p.rstd)[row], 0, 0};
    }

    __device__ static void close(const Norm &p, int, int, Tally all, Note &note)
    {
        note.drift = p.centred ? all.first * p.share : 0;
        note.slope = all.second * p.share * note.rstd;
    }

    __device__ void finish(int row, Stage<T> stage, Note note)
    {
        weight.turn_to(row, 1);
        const auto out = own.in(static_cast<T *>(p.out) + row * p.length);
        weight.divide([&](auto is_in_first) {
            own.for_each([&](int i) {
                const Words<T> x = stage(0, i), g = stage(1, i);
                own.store(out(i), i, [&](int k) {
                    return (g[k] * weight(i, k, is_in_first(i, k)) - note.drift - (x[k] - note.mean) * note.slope) *
                           note.rstd;
                });
            });
        });
    }

    /* The sums go through shared memory, so that neighbouring threads write neighbouring columns. */
    __device__ void conclude(int part, void *room) const
    {
        if (CHANNELS || !(p.weight_gradient || p.bias_gradient))
            return;
        Couple<float> *sums = static_cast<Couple<float> *>(room);
        meet_workers();
        own.for_each([&](int i) {
#pragma unroll
            for (int k = 0; k < N; k++)
                sums[own.at(i) - own.left + k] = of_columns[i][k];
        });
        meet_workers();
#pragma unroll 2
        for (int at = max(-own.left, 0) + int(threadIdx.x); at < own.length; at += WORKERS) {
            if (p.weight_gradient)
                write_part<T>(p, p.partial, part, own.left + at, sums[at].first);
            if (p.bias_gradient)
                write_part<T>(p, p.partial, part, p.length + own.left + at, sums[at].second);
        }
    }
};

template <typename Pass>
THStatus run_norm(th_call *call, const struct th_normalize &p)
{
    Plan plan;
    if (!make_plan<Pass>(call, p.rows, p.length, &plan))
        return TH_UNAVAILABLE;
    const int each = plan.held * WARP * Pass::N, channels = int(p.length / p.inner);
    const int piece_warps = int(th_ceil_div(plan.piece_length, each));
    const int cuts = int(p.inner / each + p.inner / plan.piece_length) + 3;
    Norm norm = {p, 1 / float(p.length), Divider(p.groups), Divider(p.inner), channels, piece_warps, cuts, nullptr};
    const int64_t parts = p.inner > 1 ? p.rows / p.groups * cuts : plan.parts, sums = 2 * parts * p.groups * channels;
    if ((p.weight_gradient || p.bias_gradient) && parts > 1)
        TH_TRY(th_scratch(call, sums, sizeof *norm.partial, &norm.partial));
    if (norm.partial && p.inner > 1)
        TH_TRY(THC_STATUS(cudaMemsetAsync(norm.partial, 0, sums * sizeof *norm.partial, thc_stream(call))));
    TH_TRY(run<Pass>(call, norm, plan));
    return norm.partial ? add_vector_parts(call, p, norm.partial, parts) : TH_OK;
}

template <typename T, bool CHANNELS>
THStatus run_either(th_call *call, const struct th_normalize &p)
{
    return p.gradient ? run_norm<Backward<T, CHANNELS>>(call, p) : run_norm<Forward<T, CHANNELS>>(call, p);
}

/* Shorter rows do better in registers: those of a block, or if they are whole packs and go forward, of a cluster. */
bool suits(const struct th_normalize &p)
{
    const int pack = 16 / int(th_width(p.type));
    const int most_held = p.gradient ? 768 : p.length % pack ? 1280 : 5120;
    const bool is_long = th_ceil_div(p.length, pack) > most_held;
    const bool has_plain_vectors = p.groups == 1 && p.inner == 1 && p.vector_type == p.type;
    const bool has_wide_planes =
        p.inner >= PACKS * WARP * pack && p.length % pack == 0 && p.groups * p.length / p.inner <= INT32_MAX;
    return is_long && p.out && !p.addend && !p.rounded && p.branch_type == p.type &&
           (has_plain_vectors || has_wide_planes) && has_aligned_rows(p, pack);
}

} // namespace
} // namespace thc::stream

THStatus thc::normalize_streamed(th_call *call, const struct th_normalize &problem)
{
    using namespace stream;
    if (!suits(problem) || !has_hopper_code(call))
        return TH_UNAVAILABLE;
    return with_floating_type(problem.type, [&](auto zero) {
        using T = decltype(zero);
        if constexpr (std::is_same_v<T, double>)
            return TH_UNAVAILABLE;
        else
            return problem.inner > 1 ? run_either<T, true>(call, problem) : run_either<T, false>(call, problem);
    });
}
