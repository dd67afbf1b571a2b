/* Layer and RMS norm and their gradients as passes of a row stream. */
#include "THC/kernels/normalize_stream.cuh"

#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_stream_columns.cuh"
#include "THC/kernels/normalize_stream_pass.cuh"

namespace thc::stream
{
namespace
{

template <typename T>
struct Forward : ForwardPass<T, Norm> {
    using Columns = stream::Columns<T>;
    using Note = Standard<float>;
    static constexpr int N = Pack<T>::size;
    static constexpr Needs NEEDS = {N, 1, 4, true, 1216};
    const Norm &p;
    const Columns &own;
    Words<T> weight[PACKS], bias[PACKS];

    struct Opening {
        __device__ Opening(const Norm &, Slice) {}
        __device__ void write(Note &) const {}
    };

    __device__ Forward(const Norm &problem, const Columns &columns) : p(problem), own(columns)
    {
        own.load(weight, static_cast<const T *>(p.weight), int(p.length), 1);
        own.load(bias, static_cast<const T *>(p.bias), int(p.length), -0.0F);
    }

    __device__ Tally summarise(const Stage<T> &stage, const Note &) const
    {
        const float centre = p.centred ? own.any_element(stage) : 0;
        float sum = 0, squares = 0;
        own.for_each([&](int i) {
            const Words<T> x = own.of(stage, 0, i);
#pragma unroll
            for (int k = 0; k < N; k++) {
                const float d = own.has(i, k) ? x[k] - centre : 0;
                sum += d;
                squares += d * d;
            }
        });
        return Forward::of_warp(p.centred ? Tally::around(centre, own.count(), sum, squares)
                                          : Tally{float(own.count()), 0, squares});
    }

    __device__ void finish(const Stage<T> &stage, const Note standard) const
    {
        const auto out = own.in(static_cast<T *>(p.out) + stage.row * p.length);
        own.for_each([&](int i) {
            const Words<T> x = own.of(stage, 0, i);
            own.store(out(i), i, [&](int k) { return standard(x[k]) * weight[i][k] + bias[i][k]; });
        });
    }
};

template <typename T>
struct Backward : BackwardPass<T, Norm> {
    using Columns = stream::Columns<T>;
    using Note = Slopes<float>;
    static constexpr int N = Pack<T>::size;
    static constexpr Needs NEEDS = {N, 2, 3, true, 768};
    const Norm &p;
    const Columns &own;
    Words<T> weight[PACKS];
    Couple<float> of_columns[PACKS][N] = {}; /* the weight's and the bias's gradients */

    __device__ Backward(const Norm &problem, const Columns &columns) : p(problem), own(columns)
    {
        own.load(weight, static_cast<const T *>(p.weight), int(p.length), 1);
    }

    __device__ Tally summarise(const Stage<T> &stage, const Note &note)
    {
        const Standard<float> standard = note.standard;
        Tally tally = {};
        own.for_each([&](int i) {
            const Words<T> x = own.of(stage, 0, i), gradient = own.of(stage, 1, i);
            weight[i].keep_packed();
#pragma unroll
            for (int k = 0; k < N; k++) {
                const float g = own.has(i, k) ? gradient[k] : 0, y = own.has(i, k) ? standard(x[k]) : 0;
                of_columns[i][k] = of_columns[i][k] + Couple<float>{g * y, g};
                tally = Tally::added(tally, {0, g * weight[i][k], g * weight[i][k] * y});
            }
        });
        return Backward::of_warp(tally);
    }

    __device__ void finish(const Stage<T> &stage, const Note slopes)
    {
        const auto out = own.in(static_cast<T *>(p.out) + stage.row * p.length);
        own.for_each([&](int i) {
            const Words<T> x = own.of(stage, 0, i), g = own.of(stage, 1, i);
            weight[i].keep_packed();
            own.store(out(i), i, [&](int k) { return slopes(x[k], g[k] * weight[i][k]); });
        });
    }

    /* The sums go through shared memory, so that neighbouring threads write neighbouring columns. */
    __device__ void conclude(int part, void *room) const
    {
        if (!p.weight_gradient && !p.bias_gradient)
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
    Norm norm = {p, 1 / float(p.length), nullptr};
    if ((p.weight_gradient || p.bias_gradient) && plan.parts > 1)
        TH_TRY(th_scratch(call, plan.parts * p.length, 2 * sizeof *norm.partial, &norm.partial));
    TH_TRY(run<Pass>(call, norm, plan));
    return norm.partial ? add_vector_parts(call, p, norm.partial, plan.parts) : TH_OK;
}

/* Shorter rows do better in registers: those of a block, or if they are whole packs and go forward, of a cluster. */
bool suits(const struct th_normalize &p)
{
    const int pack = 16 / int(th_width(p.type));
    const int most_held = p.gradient ? 624 : p.length % pack ? 1280 : 5120;
    const bool is_long = th_ceil_div(p.length, pack) > most_held;
    const bool has_plain_vectors = p.groups == 1 && p.vector_type == p.type;
    return is_long && p.out && !p.addend && !p.rounded && p.branch_type == p.type && has_plain_vectors &&
           has_aligned_rows(p, pack);
}

} // namespace
} // namespace thc::stream

THStatus thc::normalize_streamed(th_call *call, const struct th_normalize &problem)
{
    using namespace stream;
    if (!suits(problem))
        return TH_UNAVAILABLE;
    return with_floating_type(problem.type, [&](auto zero) {
        using T = decltype(zero);
        if constexpr (std::is_same_v<T, double>)
            return TH_UNAVAILABLE;
        else
            return problem.gradient ? run_norm<Backward<T>>(call, problem) : run_norm<Forward<T>>(call, problem);
    });
}
