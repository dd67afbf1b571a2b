#include "THC/libraries/cudnn_convolve.h"

#if !__has_include(<cudnn.h>)
THStatus thc_cudnn_convolve(th_call *call __attribute__((unused)),
                            const struct th_convolve *problem __attribute__((unused)))
{
    return TH_UNAVAILABLE;
}
#else

#include <cudnn.h>
#include <stdatomic.h>

#include "THC/THCGeneral.h"
#include "THC/libraries/cudnn_options.h"
#include "THC/libraries/gemm.h"
#include "THC/libraries/handles.h"

/* cuDNN is slow to load and to call, so it only gets problems of at least this many multiplications. */
static const double WORTHWHILE = 1 << 24;
static const size_t MAX_WORKSPACE = (size_t)2 << 30;
enum { RANK = 2 + TH_AXES, MAX_CANDIDATES = 16, REMEMBERED = 256 };

// clang-format off
#define OBJECT(X, name) X(Create##name##Descriptor) X(Destroy##name##Descriptor) X(Set##name##NdDescriptor)
#define PASS(X, name) X(Convolution##name) X(GetConvolution##name##Algorithm_v7) X(GetConvolution##name##WorkspaceSize)
#define FUNCTIONS(X)                                                                       \
    X(Create) X(Destroy) X(SetStream) X(SetConvolutionGroupCount) X(SetConvolutionMathType) \
    OBJECT(X, Tensor) OBJECT(X, Filter) OBJECT(X, Convolution) PASS(X, Forward) PASS(X, BackwardData) PASS(X, BackwardFilter)
// clang-format on

#define POINTER(name) __typeof__(cudnn##name) *name;
#define SYMBOL(name) {"cudnn" #name, (void *)&dnn.name},
static struct {
    FUNCTIONS(POINTER)
} dnn;
static const struct thc_symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};
static thc_library library = {.file = "libcudnn.so." TH_CONCAT_STRING_2(CUDNN_MAJOR, ), .symbols = symbols};

/* Whatever cuDNN fails at, our own kernels do instead. */
#define DNN(name, ...) (dnn.name(__VA_ARGS__) == CUDNN_STATUS_SUCCESS ? TH_OK : TH_UNAVAILABLE)

/* All that the choice of an algorithm depends on. It has no padding bytes, so memcmp compares it. */
typedef struct {
    int wanted, type, math, deterministic, groups, dims, channels_last;
    int images[RANK], filters[RANK], features[RANK];
    int padding[TH_AXES], stride[TH_AXES], dilation[TH_AXES];
} layout;

typedef struct {
    layout layout;
    int algorithm; /* -1 if there is none */
    size_t workspace_bytes;
} choice;

typedef struct {
    cudnnHandle_t handle;
    cudnnTensorDescriptor_t images, features;
    cudnnFilterDescriptor_t filters;
    cudnnConvolutionDescriptor_t convolution;
    choice choices[REMEMBERED];
    unsigned choices_made;
} context;

static void destroy_context(void *handle)
{
    context *c = handle;
    if (c->convolution)
        dnn.DestroyConvolutionDescriptor(c->convolution);
    if (c->filters)
        dnn.DestroyFilterDescriptor(c->filters);
    if (c->features)
        dnn.DestroyTensorDescriptor(c->features);
    if (c->images)
        dnn.DestroyTensorDescriptor(c->images);
    if (c->handle)
        dnn.Destroy(c->handle);
    free(c);
}

static THStatus start_context(context *c)
{
    TH_TRY(DNN(Create, &c->handle));
    TH_TRY(DNN(CreateTensorDescriptor, &c->images));
    TH_TRY(DNN(CreateTensorDescriptor, &c->features));
    TH_TRY(DNN(CreateFilterDescriptor, &c->filters));
    return DNN(CreateConvolutionDescriptor, &c->convolution);
}

static THStatus create_context(void **handle)
{
    static atomic_bool absent;
    if (absent || thc_load_library(&library) != TH_OK) {
        absent = true;
        return TH_UNAVAILABLE;
    }
    context *c = *handle = calloc(1, sizeof *c);
    const THStatus status = c ? start_context(c) : TH_UNAVAILABLE;
    if (c && status != TH_OK)
        destroy_context(c);
    return status;
}

static THStatus set_stream(void *handle, cudaStream_t stream)
{
    return DNN(SetStream, ((context *)handle)->handle, stream);
}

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

static layout layout_of(th_call *call, const struct th_convolve *p)
{
    static const cudnnDataType_t types[] = {[TH_Half] = CUDNN_DATA_HALF,
                                            [TH_Float] = CUDNN_DATA_FLOAT,
                                            [TH_Double] = CUDNN_DATA_DOUBLE,
                                            [TH_BFloat16] = CUDNN_DATA_BFLOAT16};
    const bool flat = th_is_flat(&p->sliding);
    const int filters = (int)(p->groups * p->filter_count);
    layout l = {
        .wanted = p->wanted,
        .type = types[p->type],
        .math = th_is_narrow(p->type)                                        ? CUDNN_TENSOR_OP_MATH
                : p->type == TH_Float && !THCState_getAllowTF32(call->state) ? CUDNN_FMA_MATH
                                                                             : CUDNN_DEFAULT_MATH,
        .deterministic = p->wanted != TH_FILTERS || THGetDeterministic(),
        .groups = (int)p->groups,
        .dims = TH_AXES - flat,
        .channels_last = p->channels_last.images,
        .images = {(int)p->batch, (int)(p->groups * p->channels)},
        .filters = {filters, (int)p->channels},
        .features = {(int)p->batch, filters},
    };
    for (int d = 0; d < l.dims; d++) {
        const th_window_axis *axis = &p->sliding.axis[flat + d];
        l.images[2 + d] = (int)axis->length;
        l.filters[2 + d] = (int)axis->taps;
        l.features[2 + d] = (int)axis->windows;
        l.padding[d] = (int)axis->padding;
        l.stride[d] = (int)axis->stride;
        l.dilation[d] = (int)axis->dilation;
    }
    return l;
}

static THStatus describe_tensor(cudnnTensorDescriptor_t tensor, const layout *l, const int sizes[])
{
    int strides[RANK], stride = l->channels_last ? sizes[1] : 1;
    for (int d = l->dims + 1; d > 1; stride *= sizes[d--])
        strides[d] = stride;
    strides[1] = l->channels_last ? 1 : stride;
    strides[0] = l->channels_last ? stride : stride * sizes[1];
    return DNN(SetTensorNdDescriptor, tensor, l->type, 2 + l->dims, sizes, strides);
}

static THStatus describe(context *c, const layout *l)
{
    TH_TRY(describe_tensor(c->images, l, l->images));
    TH_TRY(describe_tensor(c->features, l, l->features));
    TH_TRY(DNN(SetFilterNdDescriptor, c->filters, l->type, l->channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
               2 + l->dims, l->filters));
    TH_TRY(DNN(SetConvolutionNdDescriptor, c->convolution, l->dims, l->padding, l->stride, l->dilation,
               CUDNN_CROSS_CORRELATION, l->type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT));
    TH_TRY(DNN(SetConvolutionGroupCount, c->convolution, l->groups));
    return DNN(SetConvolutionMathType, c->convolution, l->math);
}

/* The three passes have functions and types of their own, which differ only in name and in the order of operands. */
#define DEFINE_PASS(name, Pass, Ranking, first, second, result)                                                     \
    static void choose_##name(context *c, choice *chosen)                                                           \
    {                                                                                                               \
        Ranking ranked[MAX_CANDIDATES];                                                                             \
        int count = 0;                                                                                              \
        if (DNN(GetConvolution##Pass##Algorithm_v7, c->handle, c->first, c->second, c->convolution, c->result,      \
                MAX_CANDIDATES, &count, ranked) != TH_OK)                                                           \
            return;                                                                                                 \
        for (int i = 0; i < count && chosen->algorithm < 0; i++)                                                    \
            if (ranked[i].status == CUDNN_STATUS_SUCCESS &&                                                         \
                (ranked[i].determinism == CUDNN_DETERMINISTIC || !chosen->layout.deterministic) &&                  \
                DNN(GetConvolution##Pass##WorkspaceSize, c->handle, c->first, c->second, c->convolution, c->result, \
                    ranked[i].algo, &chosen->workspace_bytes) == TH_OK &&                                           \
                chosen->workspace_bytes <= MAX_WORKSPACE)                                                           \
                chosen->algorithm = ranked[i].algo;                                                                 \
    }                                                                                                               \
                                                                                                                    \
    static THStatus run_##name(context *c, const choice *chosen, const struct th_convolve *p, void *workspace)      \
    {                                                                                                               \
        return DNN(Convolution##Pass, c->handle, factor(p->type, 1), c->first, p->first, c->second, p->second,      \
                   c->convolution, chosen->algorithm, workspace, chosen->workspace_bytes, factor(p->type, 0),       \
                   c->result, p->result);                                                                           \
    }

static const void *factor(th_type type, int value)
{
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    return type == TH_Double ? (const void *)&doubles[value] : &floats[value];
}

DEFINE_PASS(features, Forward, cudnnConvolutionFwdAlgoPerf_t, images, filters, features)
DEFINE_PASS(images, BackwardData, cudnnConvolutionBwdDataAlgoPerf_t, filters, features, images)
DEFINE_PASS(filters, BackwardFilter, cudnnConvolutionBwdFilterAlgoPerf_t, images, features, filters)

static const struct {
    __typeof__(choose_features) *choose;
    __typeof__(run_features) *run;
} passes[] = {[TH_FEATURES] = {choose_features, run_features},
              [TH_IMAGES] = {choose_images, run_images},
              [TH_FILTERS] = {choose_filters, run_filters}};

static const choice *choose(context *c, const layout *l)
{
    for (int i = 0; i < REMEMBERED; i++)
        if (memcmp(&c->choices[i].layout, l, sizeof *l) == 0)
            return &c->choices[i];
    choice *chosen = &c->choices[c->choices_made++ % REMEMBERED];
    *chosen = (choice){*l, -1, 0};
    passes[l->wanted].choose(c, chosen);
    return chosen;
}

static const thc_handle_kind kind = {create_context, set_stream, destroy_context};

/* The three arrays lie alike. */
static THStatus convolve(th_call *call, const struct th_convolve *problem)
{
    context *c = NULL;
    const layout l = layout_of(call, problem);
    TH_TRY(thc_handle(call, &kind, (void **)&c));
    TH_TRY(describe(c, &l));
    const choice *chosen = choose(c, &l);
    void *workspace = NULL;
    if (chosen->algorithm < 0 || th_scratch(call, 1, chosen->workspace_bytes + 1, &workspace) != TH_OK)
        return TH_UNAVAILABLE;
    return passes[l.wanted].run(c, chosen, problem, workspace);
}

THStatus thc_cudnn_convolve(th_call *call, const struct th_convolve *problem)
{
    if (!thc_may_use_cudnn() || !suits(problem) || !thc_libraries_take(call, problem->type))
        return TH_UNAVAILABLE;
    context *c = NULL;
    TH_TRY(thc_handle(call, &kind, (void **)&c)); /* before any copy is made in vain */
    const bool last = problem->channels_last.images || problem->channels_last.features;
    return th_convolve_as(call, problem, (th_channels_last){last, last, last}, TH_ENDS_NOTHING, convolve);
}

#endif
