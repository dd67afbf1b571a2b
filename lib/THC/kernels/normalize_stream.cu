/* Norms and their gradients as passes of a row stream. CHANNELS tells whether the vectors are group norm's. */
#include "THC/kernels/normalize_stream.cuh"

#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_operands.cuh"
#include "THC/kernels/normalize_runs.cuh"
#include "THC/kernels/row_stream.cuh"

namespace thc::stream
{
namespace
{

struct Norm : th_normalize {
    float share; /* 1 / length */
    Divider by_groups, by_inner;
    int row_channels;
    float *partial; /* see write_part */
    Runs runs;
};

/* A thread's elements of a weight or bias, or `otherwise` if that is NULL. */
template <typename T, bool CHANNELS>
struct Vector {
    Words<T> held[PACKS];

    __device__ Vector(const Norm &p, const Columns<T> &own, const void *vector, float otherwise)
    {
        own.load(held, static_cast<const T *>(vector), int(p.length), otherwise);
    }

    /* Before a pass over a row. */
    __device__ void turn_to(const Norm &, int)
    {
        for (Words<T> &pack : held)
            pack.keep_packed();
    }

    __device__ float operator()(int i, int k) const { return held[i][k]; }
};

/* A pack lies in one channel. */
template <typename T>
struct Vector<T, true> {
    const float *all;
    unsigned channel[PACKS];
    float held[PACKS];

    __device__ Vector(const Norm &p, const Columns<T> &own, const void *vector, float otherwise)
        : all(static_cast<const float *>(vector))
    {
        for (int i = 0; i < PACKS; i++) {
            channel[i] = own.exists(i) ? p.by_inner.quotient(own.at(i)) : 0;
            held[i] = otherwise;
        }
    }

    __device__ void turn_to(const Norm &p, int row)
    {
        const unsigned first = (row - p.by_groups.quotient(row) * p.by_groups.divisor) * p.row_channels;
        for (int i = 0; i < PACKS && all; i++)
            held[i] = all[first + channel[i]];
    }

    __device__ float operator()(int i, int) const { return held[i]; }
};

/* A Tally has a mean, and the sum of squares around it. */
template <typename T, bool CHANNELS>
struct Forward {
    using Element = T;
    using Problem = Norm;
    struct alignas(8) Note {
        float mean, rstd;
    };
    static constexpr int N = Pack<T>::size, OPERANDS = 1, STAGES = 8, LAG = 5;
    const Norm &p;
    const Columns<T> &own;
    Vector<T, CHANNELS> weight, bias;

    __device__ Forward(const Norm &problem, const Columns<T> &columns)
        : p(problem), own(columns), weight(p, own, p.weight, 1), bias(p, own, p.bias, -0.0F)
    {
    }

    __device__ static const T *operand(const Norm &p, int, int row)
    {
        return static_cast<const T *>(p.values) + row * p.values_stride;
    }

    /* Deviations from one of a thread's few elements cannot cancel by much. */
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
        const float count = float(own.count()), shift = __fdividef(sum, fmaxf(count, 1));
        return p.centred ? Tally{count, centre + shift, squares - shift * sum} : Tally{count, 0, squares};
    }

    __device__ static Tally joined(Tally a, Tally b)
    {
        const float count = a.count + b.count, d = b.first - a.first;
        const float share = a.count > 0 ? __fdividef(b.count, count) : 1;
        return {count, a.first + share * d, a.second + b.second + a.count * share * d * d};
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
            weight.turn_to(p, row);
            bias.turn_to(p, row);
        }
        const auto out = own.in(static_cast<T *>(p.out) + row * p.length);
        own.for_each([&](int i) {
            const Words<T> x = stage(0, i);
            own.store(out(i), i, [&](int k) { return (x[k] - note.mean) * note.rstd * weight(i, k) + bias(i, k); });
        });
    }

    __device__ void conclude(int, void *) const {}
};

/* A Tally has the sums of a and of a * y, where y is the standardised input and a = gradient * weight. */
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

    __device__ Backward(const Norm &problem, const Columns<T> &columns)
        : p(problem), own(columns), weight(p, own, p.weight, 1)
    {
    }

    __device__ static const T *operand(const Norm &p, int index, int row)
    {
        return index ? static_cast<const T *>(p.gradient) + row * p.gradient_stride
                     : static_cast<const T *>(p.values) + row * p.values_stride;
    }

    __device__ Tally summarise(int row, Stage<T> stage, Note note)
    {
        weight.turn_to(p, row);
        Couple<float> of_packs[PACKS] = {};
        Tally tally = {};
        own.for_each([&](int i) {
            const Words<T> x = stage(0, i), gradient = stage(1, i);
#pragma unroll
            for (int k = 0; k < N; k++) {
                const float g = own.has(i, k) ? gradient[k] : 0, y = own.has(i, k) ? (x[k] - note.mean) * note.rstd : 0;
                Couple<float> &sums = CHANNELS ? of_packs[i] : of_columns[i][k];
                sums = sums + Couple<float>{g * y, g};
                if (!CHANNELS)
                    tally = joined(tally, {0, g * weight(i, k), g * weight(i, k) * y});
            }
        });
#pragma unroll
        for (int i = 0; i < PACKS && CHANNELS; i++) {
            if (own.exists(i))
                tally = joined(tally, {0, of_packs[i].second * weight(i, 0), of_packs[i].first * weight(i, 0)});
            if (p.runs.sums)
                p.runs.post(row * p.length + own.at(i), own.exists(i), of_packs[i]);
        }
        return tally;
    }

    __device__ static Tally joined(Tally a, Tally b)
    {
        return {0, a.first + b.first, a.second + b.second};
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
        weight.turn_to(p, row);
        const auto out = own.in(static_cast<T *>(p.out) + row * p.length);
        own.for_each([&](int i) {
            const Words<T> x = stage(0, i), g = stage(1, i);
            own.store(out(i), i, [&](int k) {
                return (g[k] * weight(i, k) - note.drift - (x[k] - note.mean) * note.slope) * note.rstd;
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
    Norm norm = {p, 1 / float(p.length), Divider(p.groups), Divider(p.inner), int(p.length / p.inner), nullptr, {}};
    TH_TRY(norm.runs.begin(call, &norm, Pass::N, WARP));
    if ((norm.weight_gradient || norm.bias_gradient) && plan.parts > 1)
        TH_TRY(th_scratch(call, plan.parts * p.length, 2 * sizeof *norm.partial, &norm.partial));
    TH_TRY(run<Pass>(call, norm, plan));
    return norm.partial ? add_vector_parts(call, p, norm.partial, plan.parts) : norm.runs.end(call, p);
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
    const int most_held = p.gradient || p.length % pack ? 1024 : p.inner > 1 ? 8192 : 4096;
    const bool is_long = th_ceil_div(p.length, pack) > most_held;
    const bool has_plain_vectors = p.groups == 1 && p.inner == 1 && p.vector_type == p.type;
    return is_long && p.out && !p.addend && !p.rounded && p.branch_type == p.type &&
           (has_plain_vectors || p.inner % pack == 0) && has_aligned_rows(p, pack);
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
