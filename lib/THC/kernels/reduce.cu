/* One reduce kernel for each row of folds.def and each type that it takes. */
#include "THC/kernels/reduce.cuh"

using namespace thc;

namespace
{

using position = int64_t;

template <typename number>
using wide_t = std::conditional_t<is_floating<number>, double, uint64_t>;

#define FOLD(name, types, A, B, start_, step_, merge_)                                                               \
    template <typename number, typename wide = wide_t<number>>                                                       \
    struct Fold_##name {                                                                                             \
        static constexpr th_fold id = TH_FOLD_##name;                                                                \
        static constexpr bool has_two_values = !std::is_same_v<B, th_none>;                                          \
        static constexpr bool has_two_results = id == TH_FOLD_range || id == TH_FOLD_argmin || id == TH_FOLD_argmax; \
        A a;                                                                                                         \
        B b;                                                                                                         \
        __device__ void start(number x) { start_; }                                                                  \
        __device__ void step(number x, position i, number seed, number p) { step_; }                                 \
        __device__ void merge(const Fold_##name &other)                                                              \
        {                                                                                                            \
            const A c = other.a;                                                                                     \
            [[maybe_unused]] const B d = other.b;                                                                    \
            merge_;                                                                                                  \
        }                                                                                                            \
    };
#include "core/folds.def"
#undef FOLD

} // namespace

THStatus th_cuda_reduce(th_call *call, const th_reduce *problem)
{
#define WITH_ALL with_type
#define WITH_FLOATS with_floating_type
    switch (problem->fold) {
#define FOLD(name, types, ...)                                                                   \
    case TH_FOLD_##name:                                                                         \
        return WITH_##types(problem->slices.type[TH_SLICE], [&](auto zero) {                     \
            using Fold = Fold_##name<number_t<decltype(zero)>>;                                  \
            return launch_reduction(call, *problem, reduce<Fold, decltype(zero)>, sizeof(Fold)); \
        });
#include "core/folds.def"
#undef FOLD
    default:
        return th_fail(TH_BAD_ARGUMENT, "there is no reduction %d", problem->fold);
    }
}
