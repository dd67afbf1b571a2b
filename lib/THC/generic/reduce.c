/* The reductions. Each line binds a public name to a statistic of core/ops/reduce.h. */
#include "core/ops/reduce.h"
#include "core/base/flavour.h"
#include "core/ops/geometry.h"

#define STATISTIC(name, ...) ((th_statistic){.kind = TH_##name, __VA_ARGS__})
#define ONE_DIM(position) ((th_dims){&dim, 1, position, keepdim})
#define DIMS(position) ((th_dims){dims, count, position, keepdim})
#define PARAMETERS(...) __VA_ARGS__

#define ALONG(name, statistic, dim_position, ...)                                                        \
    void TENSOR(name)(STATE Tensor * result, Tensor * t, __VA_ARGS__, int keepdim)                       \
    {                                                                                                    \
        RUN(th_reduce_tensor(call, statistic, &ARG(1, result), NULL, ARG(2, t), ONE_DIM(dim_position))); \
    }
#define OVER(name, Result, statistic, first, second)                                              \
    void TENSOR(name)(STATE Result * result, Tensor * t, const int *dims, int count, int keepdim) \
    {                                                                                             \
        RUN(th_reduce_tensor(call, statistic, first, second, ARG(2, t), DIMS(3)));                \
    }
#define OVER_DIMS(name, Result, statistic) OVER(name, Result, statistic, &ARG(1, result), NULL)
#define SPREAD_OVER_DIMS(name, which)                                                                           \
    void TENSOR(name)(STATE Tensor * result, Tensor * t, const int *dims, int count, int biased, int keepdim)   \
    {                                                                                                           \
        RUN(th_reduce_tensor(call, STATISTIC(which, .p = !biased), &ARG(1, result), NULL, ARG(2, t), DIMS(3))); \
    }
#define WITH_INDEX(name, which)                                                                                   \
    void TENSOR(name)(STATE Tensor * values, LongTensor * indices, Tensor * t, int dim, int keepdim)              \
    {                                                                                                             \
        RUN(th_reduce_tensor(call, STATISTIC(which, .index_base = th_returned_index_base(call)), &ARG(1, values), \
                             &ARG(2, indices), ARG(3, t), ONE_DIM(4)));                                           \
    }
#define TO_SCALAR(Result, name, parameters, expression, result) \
    Result TENSOR(name)(STATE PARAMETERS parameters)            \
    {                                                           \
        th_scalar results[2] = {{0}, {0}};                      \
        RUN(expression);                                        \
        return result;                                          \
    }
#define TO_ACCUMULATOR(name, parameters, expression) \
    TO_SCALAR(accreal, name, parameters, expression, TO_ACCREAL(results[0]))
#define WHOLE(statistic) th_reduce_all(call, statistic, ARG(1, t), results)

// clang-format off
ALONG(sum, STATISTIC(SUM), 3, int dim)
ALONG(prod, STATISTIC(PRODUCT), 3, int dim)
WITH_INDEX(min, ARGMIN)
WITH_INDEX(max, ARGMAX)

OVER_DIMS(sumDims, Tensor, STATISTIC(SUM))
OVER(amin, Tensor, STATISTIC(MIN_MAX), &ARG(1, result), NULL)
OVER(amax, Tensor, STATISTIC(MIN_MAX), NULL, &ARG(1, result))

TO_ACCUMULATOR(sumall, (Tensor *t), WHOLE(STATISTIC(SUM)))
TO_ACCUMULATOR(prodall, (Tensor *t), WHOLE(STATISTIC(PRODUCT)))
TO_ACCUMULATOR(trace, (Tensor *t), th_trace(call, ARG(1, t), results))
TO_SCALAR(real, minall, (Tensor *t), WHOLE(STATISTIC(MIN_MAX)), TO_REAL(results[0]))
TO_SCALAR(real, maxall, (Tensor *t), WHOLE(STATISTIC(MIN_MAX)), TO_REAL(results[1]))

#if IS_FLOATING || IN_THC
ALONG(mean, STATISTIC(MEAN), 3, int dim)
TO_ACCUMULATOR(meanall, (Tensor *t), WHOLE(STATISTIC(MEAN)))
#endif

#if IS_FLOATING
ALONG(var, STATISTIC(VARIANCE, .p = !biased), 3, int dim, int biased)
ALONG(std, STATISTIC(DEVIATION, .p = !biased), 3, int dim, int biased)
ALONG(norm, STATISTIC(NORM, .p = SCALAR(p).f), 4, real p, int dim)

OVER_DIMS(meanDims, Tensor, STATISTIC(MEAN))
OVER_DIMS(nanmean, Tensor, STATISTIC(NANMEAN))
OVER_DIMS(logsumexp, Tensor, STATISTIC(LOGSUMEXP))
SPREAD_OVER_DIMS(varDims, VARIANCE)
SPREAD_OVER_DIMS(stdDims, DEVIATION)

TO_ACCUMULATOR(varall, (Tensor *t, int biased), WHOLE(STATISTIC(VARIANCE, .p = !biased)))
TO_ACCUMULATOR(stdall, (Tensor *t, int biased), WHOLE(STATISTIC(DEVIATION, .p = !biased)))
TO_ACCUMULATOR(normall, (Tensor *t, real p), WHOLE(STATISTIC(NORM, .p = SCALAR(p).f)))
TO_ACCUMULATOR(dist, (Tensor *a, Tensor *b, real p), th_distance(call, ARG(1, a), ARG(2, b), SCALAR(p).f, results))

void TENSOR(renorm)(STATE Tensor *result, Tensor *t, real p, int dim, real max_norm)
{
    RUN(th_renorm(call, ARG(1, result), ARG(2, t), SCALAR(p).f, dim, SCALAR(max_norm).f));
}
#else
OVER_DIMS(sumDimsLong, LongTensor, STATISTIC(SUM))
#endif

void TENSOR(aminmax)(STATE Tensor *min, Tensor *max, Tensor *t, const int *dims, int count, int keepdim)
{
    RUN(th_reduce_tensor(call, STATISTIC(MIN_MAX), &ARG(1, min), &ARG(2, max), ARG(3, t), DIMS(4)));
}
// clang-format on

int TENSOR(equal)(STATE Tensor *a, Tensor *b)
{
    bool equal = false;
    RUN(th_equal(call, ARG(1, a), ARG(2, b), &equal));
    return equal;
}

#if IS_TYPE(Byte)
int TENSOR(logicalall)(STATE Tensor *t)
{
    bool any = false, all = false;
    RUN(th_any_and_all(call, ARG(1, t), &any, &all));
    return all;
}

int TENSOR(logicalany)(STATE Tensor *t)
{
    bool any = false, all = false;
    RUN(th_any_and_all(call, ARG(1, t), &any, &all));
    return any;
}
#endif

#if !IN_THC
void TENSOR(preserveReduceDimSemantics)(Tensor *result, int input_rank, int dim, int keepdim)
{
    if (result && !keepdim && result->nDimension > 0 && result->nDimension == input_rank - 1)
        RUN(th_tensor_unsqueeze(call, ARG(1, result), ARG(1, result), dim));
}
#endif
