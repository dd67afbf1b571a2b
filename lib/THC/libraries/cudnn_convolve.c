#include "THC/libraries/cudnn_convolve.h"

#include "THC/libraries/cudnn_graph.h"

#ifndef THC_HAS_CUDNN_GRAPHS
THStatus thc_cudnn_convolve(th_call *call TH_UNUSED, const struct th_convolve *problem TH_UNUSED)
{
    return TH_UNAVAILABLE;
}
#else

#include <stdio.h>

#include "THC/THCGeneral.h"
#include "THC/libraries/cudnn_descriptors.h"
#include "THC/libraries/cudnn_options.h"
#include "THC/libraries/gemm.h"

/* cuDNN is slow to load and to call, so it only gets problems of at least this many multiplications. */
static const double WORTHWHILE = 1 << 24;
static const int64_t MOST_WORKSPACE = (int64_t)2 << 30;

static bool suits(const struct th_convolve *p)
{
    const th_sliding *s = &p->sliding;
    for (int d = 0; d < TH_AXES; d++) {
        const th_window_axis *axis = &s->axis[d];
        if (axis->dilation < 1 ||
            axis->windows != (axis->length + 2 * axis->padding - th_window_span(axis)) / axis->stride + 1)
            return false;
    }
    const int64_t features = p->batch * p->groups * p->filter_count * s->windows;
    const int64_t weights = p->groups * p->filter_count * p->channels * s->taps;
    return th_max(th_max(features, weights), p->batch * p->groups * p->channels * s->length) <= INT32_MAX &&
           (double)features * (double)(p->channels * s->taps) >= WORTHWHILE &&
           ((uintptr_t)p->images | (uintptr_t)p->filters | (uintptr_t)p->features) % 16 == 0;
}

static void set_strides(thc_layout *l, int rank, bool is_last)
{
    int64_t stride = is_last ? l->size[1] : 1;
    for (int d = rank - 1; d > 1; stride *= l->size[d--])
        l->stride[d] = stride;
    l->stride[1] = is_last ? 1 : stride;
    l->stride[0] = is_last ? stride : stride * l->size[1];
}

static void describe_features(thc_graph *g, const thc_layout *layouts TH_UNUSED)
{
    thc_convolution(g, TH_FEATURES);
}

static void describe_images(thc_graph *g, const thc_layout *layouts TH_UNUSED)
{
    thc_convolution(g, TH_IMAGES);
}

static void describe_filters(thc_graph *g, const thc_layout *layouts TH_UNUSED)
{
    thc_convolution(g, TH_FILTERS);
}

/* Only the filters' gradient may differ from run to run, and Float keeps its digits unless TF32 is allowed. */
static uint32_t shunned_numerics(th_call *call, const struct th_convolve *p)
{
    const bool repeats = p->wanted != TH_FILTERS || THGetDeterministic();
    const bool is_exact = p->type == TH_Float && !THCState_getAllowTF32(call->state);
    return 1U << CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS | 1U << CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION |
           (unsigned)repeats << CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC |
           (unsigned)is_exact << CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
}

/* The three arrays lie alike. The number of groups follows from their channels. */
static THStatus convolve(th_call *call, const struct th_convolve *p)
{
    static const cudnnDataType_t types[] = {[TH_Half] = CUDNN_DATA_HALF,
                                            [TH_Float] = CUDNN_DATA_FLOAT,
                                            [TH_Double] = CUDNN_DATA_DOUBLE,
                                            [TH_BFloat16] = CUDNN_DATA_BFLOAT16};
    const int64_t filter_count = p->groups * p->filter_count;
    thc_graph_task task = {.describe = p->wanted == TH_FEATURES ? describe_features
                                       : p->wanted == TH_IMAGES ? describe_images
                                                                : describe_filters,
                           .settings = {.shunned_numerics = shunned_numerics(call, p),
                                        .shunned_behaviours = 1U << CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION},
                           .layouts = {[TH_IMAGES] = {{p->batch, p->groups * p->channels}, .type = types[p->type]},
                                       [TH_FILTERS] = {{filter_count, p->channels}, .type = types[p->type]},
                                       [TH_FEATURES] = {{p->batch, filter_count}, .type = types[p->type]}},
                           .data = {[TH_IMAGES] = p->images, [TH_FILTERS] = p->filters, [TH_FEATURES] = p->features},
                           .most_workspace = MOST_WORKSPACE};
    const int flat = th_is_flat(&p->sliding), dims = TH_AXES - flat;
    for (int d = 0; d < dims; d++) {
        const th_window_axis *axis = &p->sliding.axis[flat + d];
        task.layouts[TH_IMAGES].size[2 + d] = axis->length;
        task.layouts[TH_FILTERS].size[2 + d] = axis->taps;
        task.layouts[TH_FEATURES].size[2 + d] = axis->windows;
        task.settings.padding[d] = axis->padding;
        task.settings.stride[d] = axis->stride;
        task.settings.dilation[d] = axis->dilation;
    }
    for (th_convolved which = TH_FEATURES; which <= TH_FILTERS; which++)
        set_strides(&task.layouts[which], 2 + dims, p->channels_last.images);
    const THStatus status = thc_run_graph(call, &task);
    if (status == TH_UNAVAILABLE && thc_explains())
        fprintf(stderr, "THC: a convolution is not by cuDNN: %s\n", th_failure_message());
    return status == TH_NO_MEMORY ? TH_UNAVAILABLE : status; /* our own kernels need less */
}

THStatus thc_cudnn_convolve(th_call *call, const struct th_convolve *problem)
{
    if (!thc_may_use_cudnn() || !suits(problem) || !thc_libraries_take(call, problem->type))
        return TH_UNAVAILABLE;
    TH_TRY(thc_load_cudnn()); /* before any copy is made in vain */
    const bool last = problem->channels_last.images || problem->channels_last.features;
    return th_convolve_as(call, problem, (th_channels_last){last, last, last}, TH_ENDS_NOTHING, convolve);
}

#endif
