#ifndef __clang__
#pragma GCC optimize("no-tree-pre") /* it turns the NaN tests of argmin and argmax into branches */
#endif

#include "TH/kernels/vector_math.h"

#include "TH/kernels/folds.h"
#include "core/formulas/arithmetic.h"
#include "core/formulas/fold.h"

enum { LANES = 16 };

/* One pass over `width` folds, each of which takes row `first`, and three more `repeat` apart unless that is 0. The
 * index of row 0 is `base`. */
typedef struct {
    int width;
    int64_t pitch;
    int seed_stride, base, first, repeat;
} patch;

#define HAS_OWN_COLUMNS(fold) ((fold) == TH_FOLD_logsumexp)
#define HAS_OWN_ROWS(fold)                                                                                    \
    (HAS_OWN_COLUMNS(fold) || (fold) == TH_FOLD_sum || (fold) == TH_FOLD_range || (fold) == TH_FOLD_argmin || \
     (fold) == TH_FOLD_argmax)
#define IS_NONE(value) _Generic(value, th_none : true, default : false)
#define IS_FLOAT(value) _Generic(value, float : true, double : true, default : false)
#define PUT(scalar, value) (IS_FLOAT(value) ? (void)((scalar).f = (value)) : (void)((scalar).i = (int64_t)(value)))
#define GET(Type, scalar) (IS_NONE((Type)0) ? 0 : IS_FLOAT((Type)0) ? (Type)(scalar).f : (Type)(scalar).i)

#define TH_GENERIC_FILE "TH/kernels/generic/folds.c"
#include "TH/THGenerateAllTypes.h"

const th_fold_loops *th_loops_of(th_type type, th_fold fold)
{
    static const th_fold_loops *const loops[TH_TYPE_COUNT] = {TH_EACH_INTEGER_TYPE(TH_TYPED_ENTRY, loops)
                                                                  TH_EACH_NATIVE_FLOATING_TYPE(TH_TYPED_ENTRY, loops)};
    return &loops[type][fold];
}

/* Constants let the loop vectorise. */
#define CONCLUDE_EACH(statistic, fold, floating) \
    for (int k = 0; k < count; k++)              \
    th_conclude(&(statistic), fold, floating, length, &as[k], &bs[k])

TH_VECTORIZED static void conclude(th_statistic statistic, th_fold fold, bool floating, int64_t length, int count,
                                   th_scalar *restrict as, th_scalar *restrict bs)
{
    static const th_statistic mean = {.kind = TH_MEAN};
    if (statistic.kind == TH_MEAN && floating)
        CONCLUDE_EACH(mean, TH_FOLD_sum, true);
    else if (fold == TH_FOLD_moments)
        CONCLUDE_EACH(statistic, TH_FOLD_moments, true);
    else if (fold == TH_FOLD_logsumexp)
        CONCLUDE_EACH(statistic, TH_FOLD_logsumexp, true);
    else if (th_gives_index(fold))
        CONCLUDE_EACH(statistic, TH_FOLD_argmax, floating);
    else if (fold == TH_FOLD_range && floating)
#pragma omp simd
        for (int k = 0; k < count; k++)
            bs[k].i |= as[k].i & -(int64_t)(as[k].f != as[k].f); /* a choice would become a slow masked store */
    else if (statistic.kind != TH_SUM && fold != TH_FOLD_range)
        CONCLUDE_EACH(statistic, fold, floating);
}

void th_conclude_folds(const th_statistic *statistic, th_fold fold, bool floating, int64_t length, int count,
                       th_scalar *as, th_scalar *bs)
{
    conclude(*statistic, fold, floating, length, count, as, bs);
}
