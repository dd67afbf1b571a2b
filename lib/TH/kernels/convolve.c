/* Convolution: by boxes where that suits, and else a plane at a time or as products with patches. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("version-loops-for-strides", "peel-loops") /* for steps of 1, and for sums in registers */
#endif

#include "TH/THGeneral.h"
#include "TH/kernels/box_methods.h"
#include "TH/kernels/planes.h"

/* With strides of 1, a tap is a fixed distance in a padded copy of the plane, so a plane's windows are one long run. */
typedef struct {
    struct th_convolve convolution; /* from the images to the features */
    bool turned;                    /* whether to take the filters' taps last first */
    th_sliding padding;             /* its windows are the elements of the copy */
} padded_problem;

/* The sums of this many windows stay in registers. */
enum { BLOCK = 64 };

typedef struct {
    th_plane_kernel *patches[2];   /* by `folds` */
    th_plane_kernel *planewise[3]; /* by `wanted` */
    th_plane_kernel *padded;
} kernels;

#define TH_GENERIC_FILE "TH/kernels/generic/convolve.c"
#include "TH/THGenerateEveryType.h"

static const kernels *const kernels_by_type[] = TH_BY_TYPE(&kernels);

THStatus th_cpu_patches(th_call *call, const struct th_patches *problem)
{
    const th_plane_job j = {problem, &problem->sliding,
                            .kernel = kernels_by_type[problem->type]->patches[problem->folds]};
    return th_run_planes(call, j, problem->batch * problem->channels, problem->folds ? problem->sliding.length : 1);
}

/* Returns false if the problem has no such form, or if the copy would be mostly padding. */
static bool plan_padded(const struct th_convolve *problem, padded_problem *padded)
{
    enum { MOST_GROWTH = 3 };
    const bool back = problem->wanted == TH_IMAGES;
    if (problem->wanted == TH_FILTERS || !th_has_unit_strides(&problem->sliding) || (back && problem->filter_count > 1))
        return false;
    *padded = (padded_problem){*problem, back, .padding = {.windows = 1, .taps = 1}};
    if (back) {
        padded->convolution.sliding = th_reversed(&problem->sliding);
        padded->convolution.images = problem->features;
        padded->convolution.features = problem->images;
    }
    const th_sliding *s = &padded->convolution.sliding;
    for (int d = 0; d < TH_AXES; d++) {
        const th_window_axis *a = &s->axis[d];
        const int64_t length = a->windows + th_window_span(a) - 1;
        if (length > MOST_GROWTH * s->windows / padded->padding.windows)
            return false;
        padded->padding.axis[d] = (th_window_axis){a->length, length, 1, 1, a->padding, 1};
        padded->padding.windows *= length;
    }
    return true;
}

static THStatus convolve_planes(th_call *call, const struct th_convolve *problem)
{
    enum { FEW_FILTERS = 4, PATCH_BYTES = 8 << 20 };
    if (problem->channels > 1 || problem->filter_count > FEW_FILTERS)
        return th_convolve_by_products(call, problem, PATCH_BYTES);

    const int64_t filters = problem->groups * problem->filter_count;
    padded_problem padded;
    if (plan_padded(problem, &padded)) {
        const th_plane_job j = {&padded, &padded.padding, .kernel = kernels_by_type[problem->type]->padded};
        return th_run_planes(call, j, problem->batch * filters, padded.padding.windows + BLOCK);
    }
    const th_sliding *s = &problem->sliding;
    const th_plane_job j = {problem, s, .kernel = kernels_by_type[problem->type]->planewise[problem->wanted]};
    if (problem->wanted == TH_FEATURES)
        return th_run_planes(call, j, problem->batch * filters, s->windows);
    if (problem->wanted == TH_IMAGES)
        return th_run_planes(call, j, problem->batch * problem->groups, s->length);
    return th_run_planes(call, j, filters, s->taps);
}

static THStatus convolve_boxes(th_call *call TH_UNUSED, const struct th_convolve *problem TH_UNUSED, bool *done)
{
    *done = false;
#ifdef TH_HAVE_LANES
    static th_box_convolution *const methods[] = {th_convolve_depthwise, th_convolve_pointwise, th_convolve_by_winograd,
                                                  th_convolve_by_panels};
    const int mark = call->scratch_count;
    for (int i = 0; i < TH_COUNT_OF(methods) && !*done; i++) {
        TH_TRY(methods[i](call, problem, done));
        th_release_scratch(call, mark);
    }
#endif
    return TH_OK;
}

/* Only computed features, which are planar, may come from arrays that are not. */
static THStatus convolve(th_call *call, const struct th_convolve *problem)
{
    bool done = false;
    TH_TRY(convolve_boxes(call, problem, &done));
    if (done)
        return TH_OK;
    if (!problem->channels_last.images && !problem->channels_last.filters)
        return convolve_planes(call, problem);
    return th_convolve_as(call, problem, (th_channels_last){0}, TH_ADDS_BIAS, convolve);
}

THStatus th_cpu_convolve(th_call *call, const struct th_convolve *problem)
{
    const bool forward = problem->wanted == TH_FEATURES;
    const th_channels_last layouts = {forward && problem->channels_last.images,
                                      forward && problem->channels_last.filters, false};
    return th_convolve_as(call, problem, layouts, TH_ADDS_BIAS, convolve);
}
