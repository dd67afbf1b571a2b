/* The reduce kernels for each row of folds.def and each type that it takes. */
#include "THC/kernels/reduce.cuh"

using namespace thc;

THStatus th_cuda_reduce(th_call *call, const th_reduce *problem)
{
#define WITH_ALL with_type
#define WITH_FLOATS with_floating_type
    switch (problem->fold) {
#define FOLD(name, types, ...)                                                                   \
    case TH_FOLD_##name:                                                                         \
        return WITH_##types(problem->slices.type[TH_SLICE], [&](auto zero) {                     \
            using T = decltype(zero);                                                            \
            return launch_reduction(call, *problem, kernels_for<Fold_##name<number_t<T>>, T>()); \
        });
#include "core/formulas/folds.def"
#undef FOLD
    default:
        return th_fail(TH_BAD_ARGUMENT, "there is no reduction %d", problem->fold);
    }
}
