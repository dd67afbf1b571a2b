/* Pooling: by boxes where that suits, and else a plane at a time. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("version-loops-for-strides", "peel-loops") /* for steps of 1, and for sums in registers */
#endif

#include <inttypes.h>
#include <math.h>

#include "TH/THGeneral.h"
#include "TH/kernels/box_methods.h"
#include "TH/kernels/planes.h"

#define TH_GENERIC_FILE "TH/kernels/generic/pool.c"
#include "TH/THGenerateEveryType.h"

static THStatus check_indices(const struct th_pool *p)
{
    for (int64_t i = 0; i < p->plane_count * p->sliding.windows; i++)
        if (p->indices[i] < 0 || p->indices[i] >= p->sliding.length)
            return th_fail(TH_BAD_INDEX, "index %" PRId64 " is out of range [0, %" PRId64 "]", p->indices[i],
                           p->sliding.length - 1);
    return TH_OK;
}

static THStatus pool_planes(th_call *call, const struct th_pool *p)
{
    static th_plane_kernel *const(*const kernels[])[2] = TH_BY_TYPE(kernels);
    if (p->backward && !p->averages)
        TH_TRY(check_indices(p));
    const th_plane_job j = {p, &p->sliding, .kernel = kernels[p->type][p->averages][p->backward]};
    return th_run_planes(call, j, p->plane_count, p->sliding.windows + (p->backward ? p->sliding.length : 0));
}

/* The windows are planar, and so are planes that are computed. */
static THStatus pool(th_call *call, const struct th_pool *problem)
{
#ifdef TH_HAVE_LANES
    bool done = false;
    TH_TRY(th_pool_by_boxes(call, problem, &done));
    if (done)
        return TH_OK;
#endif
    return problem->channels_last.planes ? th_pool_as(call, problem, false, false, pool) : pool_planes(call, problem);
}

THStatus th_cpu_pool(th_call *call, const struct th_pool *problem)
{
    return th_pool_as(call, problem, !problem->backward && problem->channels_last.planes, false, pool);
}
