/* Group norm and its gradients as passes of a row stream, for long rows of wide planes. A slice's weights come with its
 * note, so a worker keeps none, and its columns may change from turn to turn. */
#include "THC/kernels/group_norm_stream.cuh"

#include "THC/kernels/normalize_backward.cuh"
#include "THC/kernels/normalize_stream_pass.cuh"

namespace thc::stream
{
namespace
{

struct GroupNorm : Norm {
    Divider by_groups, by_inner, by_cuts; /* a sample has `cuts` parts in `partial`, for the warps of one plane */
    int row_channels, slice_warps;

    __device__ int first_channel(int row) const
    {
        return (row - int(by_groups.quotient(row) * by_groups.divisor)) * row_channels;
    }
};

/* A weight or bias, for the planes of one slice. */
struct Terms {
    static constexpr unsigned COUNT = 16;
    float of_planes[COUNT];

    __device__ float operator[](unsigned plane) const { return of_planes[plane % COUNT]; }

    /* A lane's part in filling one. */
    struct Opening {
        unsigned plane;
        float term;

        __device__ Opening(const GroupNorm &p, Slice slice, const void *vector, float otherwise)
            : plane(p.by_inner.quotient(max(slice.left, 0)) + threadIdx.x % WARP),
              term(vector && int(plane) < p.row_channels
                       ? static_cast<const float *>(vector)[p.first_channel(slice.row) + plane]
                       : otherwise)
        {
        }

        __device__ void write(Terms &terms) const
        {
            if (threadIdx.x % WARP < COUNT)
                terms.of_planes[plane % COUNT] = term;
        }
    };
};

/* Some of a warp's part of a slice. Its places count from the slice's left, and those of that part from `origin`. */
template <typename T, int HELD>
struct Stretch {
    static constexpr int N = Pack<T>::size;
    const Stage<T> &stage;
    int origin, begin, end;

    template <int SIZE>
    __device__ Words<T, SIZE> at(int operand, Place<SIZE> place) const
    {
        return stage.template at<SIZE>(operand, place.at);
    }

    __device__ int place_of(int pack) const { return origin + (pack * WARP + int(threadIdx.x % WARP)) * N; }

    /* Calls body(place) for the lane's whole packs, and for one of the elements at the ends. */
    template <typename Body>
    __device__ void for_each(Body body) const
    {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            if (place_of(i) >= begin && place_of(i) + N <= end)
                body(Place<N>{i, unsigned(place_of(i))});
        if (((begin | end) & (N - 1)) == 0)
            return;
        const int lane = int(threadIdx.x % WARP), head = -begin & (N - 1);
        const int odd = lane < head ? begin + lane : max(end & -N, begin + head) + lane - head;
        if (odd < end)
            body(Place<1>{HELD, unsigned(odd)});
    }

    /* Calls body(plane, the stretch of it). */
    template <typename Body>
    __device__ void for_each_plane(const GroupNorm &p, Body body) const
    {
        Stretch part = {stage, origin, begin, begin};
#pragma unroll 1
        for (unsigned plane = p.by_inner.quotient(stage.left + begin); part.begin < end; plane++) {
            part.end = min(int((plane + 1) * p.by_inner.divisor) - stage.left, end);
            body(plane, part);
            part.begin = part.end;
        }
    }
};

template <typename T, int HELD>
struct WarpColumns {
    static constexpr int N = Pack<T>::size;
    int origin, limit, length;

    __device__ explicit WarpColumns(const Block &block)
        : origin(int(threadIdx.x / WARP) * block.plan.held * WARP * N),
          limit(min(origin + block.plan.held * WARP * N, block.plan.slice_length)), length(block.plan.length)
    {
    }

    __device__ Stretch<T, HELD> in(const Stage<T> &stage) const
    {
        return {stage, origin, max(origin, -stage.left), min(limit, length - stage.left)};
    }

    /* Elements before the row lie in the one before, and may be read. */
    __device__ void fetch(const Stage<T> &stage, int operand, const T *row) const
    {
        const Stretch<T, HELD> all = in(stage);
        const T *from = settled(row + stage.left + all.place_of(0));
#pragma unroll
        for (int i = 0; i < HELD; i++)
            if (all.place_of(i) + N <= all.end)
                begin_copy(&stage.template at<N>(operand, all.place_of(i)), from + i * WARP * N, 16);
        if (const int last = all.end & -N; last >= origin && last < all.end && threadIdx.x % WARP == 0)
            begin_copy(&stage.template at<N>(operand, last), row + stage.left + last, (all.end - last) * sizeof(T));
    }

    template <int OPERANDS>
    __device__ void swap(const Stage<T> &stage, Words<T> (&packs)[HELD][OPERANDS]) const
    {
#pragma unroll
        for (int i = 0; i < HELD; i++)
#pragma unroll
            for (int operand = 0; operand < OPERANDS; operand++)
                if (const int place = in(stage).place_of(i); place < limit) {
                    const Words<T> staged = stage.template at<N>(operand, place);
                    stage.template at<N>(operand, place) = packs[i][operand];
                    packs[i][operand] = staged;
                }
    }
};

template <typename T>
__device__ T *out_of(const Norm &p, Slice slice)
{
    return settled(static_cast<T *>(p.out) + slice.row * p.length + slice.left);
}

/* A pass that PARKS holds longer rows: it fills its spare registers, and gives up a turn of slack. */
template <typename T, bool PARKS>
struct GroupForward : ForwardPass<T, GroupNorm> {
    static constexpr int N = Pack<T>::size;
    static constexpr Needs NEEDS = PARKS ? Needs{N, 1, 3, false, 1344, 4, 4} : Needs{N, 1, 4, false, 1344};
    using Columns = WarpColumns<T, NEEDS.most_held>;
    const GroupNorm &p;
    const Columns &own;

    struct Note : Standard<float> {
        Terms weights, biases;
    };

    struct Opening {
        Terms::Opening weight, bias;

        __device__ Opening(const GroupNorm &p, Slice slice)
            : weight(p, slice, p.weight, 1), bias(p, slice, p.bias, -0.0F)
        {
        }

        __device__ void write(Note &note) const
        {
            weight.write(note.weights);
            bias.write(note.biases);
        }
    };

    __device__ GroupForward(const GroupNorm &problem, const Columns &columns) : p(problem), own(columns) {}

    __device__ Tally summarise(const Stage<T> &stage, const Note &) const
    {
        return GroupForward::of_warp(tally_around<float>(own.in(stage), [](float element) { return element; }));
    }

    __device__ void finish(const Stage<T> &stage, const Note &note) const
    {
        const Standard<float> standard = note;
        T *out = out_of<T>(p, stage);
        own.in(stage).for_each_plane(p, [&](unsigned plane, const auto &run) {
            const float weight = note.weights[plane], bias = note.biases[plane];
            run.for_each([&](auto place) {
                const auto x = run.at(0, place);
                place.store(out, [&](int k) { return standard(x[k]) * weight + bias; });
            });
        });
    }
};

template <typename T, bool PARKS>
struct GroupBackward : BackwardPass<T, GroupNorm> {
    static constexpr int N = Pack<T>::size;
    static constexpr Needs NEEDS = PARKS ? Needs{N, 2, 2, false, 0, 3, 3} : Needs{N, 2, 3, false, 0};
    using Columns = WarpColumns<T, NEEDS.most_held>;
    const GroupNorm &p;
    const Columns &own;

    struct Note : Slopes<float> {
        Terms weights;
    };

    struct Opening {
        typename BackwardPass<T, GroupNorm>::Opening statistics;
        Terms::Opening weight;

        __device__ Opening(const GroupNorm &p, Slice slice) : statistics(p, slice), weight(p, slice, p.weight, 1) {}

        __device__ void write(Note &note) const
        {
            statistics.write(note);
            weight.write(note.weights);
        }
    };

    __device__ GroupBackward(const GroupNorm &problem, const Columns &columns) : p(problem), own(columns) {}

    /* Also writes the warp's part of its channels' gradients. */
    __device__ Tally summarise(const Stage<T> &stage, const Note &note) const
    {
        const unsigned warp = stage.index * p.slice_warps + threadIdx.x / WARP;
        const int64_t channels = p.groups * p.row_channels;
        const int64_t part =
            (int64_t(p.by_groups.quotient(stage.row)) - p.by_cuts.quotient(warp)) * p.by_cuts.divisor + warp;
        Tally tally = {};
        own.in(stage).for_each_plane(p, [&](unsigned plane, const auto &run) {
            const Couple<float> sums = across_lanes(gradient_sums(run, note.standard), WARP, Add());
            if (p.partial && threadIdx.x % WARP < 2)
                p.partial[(2 * part + threadIdx.x % WARP) * channels + p.first_channel(stage.row) + plane] =
                    threadIdx.x % WARP ? sums.first : sums.second;
            tally = Tally::added(tally, {0, sums.first * note.weights[plane], sums.second * note.weights[plane]});
        });
        return tally;
    }

    __device__ void finish(const Stage<T> &stage, const Note &note) const
    {
        const Slopes<float> slopes = note;
        T *out = out_of<T>(p, stage);
        own.in(stage).for_each_plane(p, [&](unsigned plane, const auto &run) {
            const float weight = note.weights[plane];
            run.for_each([&](auto place) {
                const auto x = run.at(0, place), g = run.at(1, place);
                place.store(out, [&](int k) { return slopes(x[k], g[k] * weight); });
            });
        });
    }
};

template <typename Pass>
THStatus run_group_norm(th_call *call, const struct th_normalize &p)
{
    Plan plan;
    if (!has_aligned_rows(p, Pass::NEEDS.pack) || !make_plan<Pass>(call, p.rows, p.length, &plan))
        return TH_UNAVAILABLE;
    const int64_t channels = p.groups * p.length / p.inner;
    if (plan.slice_length > (Terms::COUNT - 1) * p.inner || channels > INT32_MAX)
        return TH_UNAVAILABLE;
    const int each = plan.held * WARP * Pass::NEEDS.pack, slice_warps = int(th_ceil_div(plan.slice_length, each));
    const int64_t cuts = p.inner / each + p.inner / plan.slice_length + 3, parts = p.rows / p.groups * cuts;
    GroupNorm norm = {{p, 1 / float(p.length), nullptr}, Divider(p.groups), Divider(p.inner), Divider(cuts),
                      int(p.length / p.inner),           slice_warps};
    if (p.weight_gradient || p.bias_gradient) {
        constexpr size_t BYTES = 2 * sizeof *norm.partial;
        TH_TRY(th_scratch(call, parts * channels, BYTES, &norm.partial));
        TH_TRY(THC_STATUS(cudaMemsetAsync(norm.partial, 0, parts * channels * BYTES, thc_stream(call))));
    }
    TH_TRY(run<Pass>(call, norm, plan));
    return norm.partial ? add_vector_parts(call, p, norm.partial, parts) : TH_OK;
}

/* A row that takes most of the rings would leave room for short turns only, or for none. */
template <template <typename, bool> typename Pass, typename T>
THStatus run_suitable(th_call *call, const struct th_normalize &p)
{
    const int64_t rings = int64_t(RING_BYTES / sizeof(T)) * most_blocks(call);
    return p.length * Pass<T, false>::NEEDS.operands > rings * 4 / 7 ? run_group_norm<Pass<T, true>>(call, p)
                                                                     : run_group_norm<Pass<T, false>>(call, p);
}

} // namespace
} // namespace thc::stream

THStatus thc::group_norm_streamed(th_call *call, const struct th_normalize &problem)
{
    using namespace stream;
    return with_floating_type(problem.type, [&](auto zero) {
        using T = decltype(zero);
        if constexpr (std::is_same_v<T, double>)
            return TH_UNAVAILABLE;
        else
            return problem.gradient ? run_suitable<GroupBackward, T>(call, problem)
                                    : run_suitable<GroupForward, T>(call, problem);
    });
}
