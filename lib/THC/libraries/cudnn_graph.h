/* cuDNN's graphs of operations: describing one, and running it by a plan that the thread keeps. */
#pragma once

#if __has_include(<cudnn.h>)
#include <cudnn.h>
#endif
/* Earlier versions need workarounds for attention over some lengths. */
#define THC_GRAPH_VERSION 91600
#if CUDNN_VERSION >= THC_GRAPH_VERSION
#define THC_HAS_CUDNN_GRAPHS

#include "core/ops/convolve.h"

enum { THC_GRAPH_OPERANDS = 20 };

/* Of four dimensions, or five if it has a fifth size. It has no padding bytes, so memcmp compares it. */
typedef struct {
    int64_t size[5], stride[5];
    cudnnDataType_t type;
    int by_value; /* one number, on the host */
} thc_layout;

static inline thc_layout thc_dense_layout(cudnnDataType_t type, int64_t a, int64_t b, int64_t c, int64_t d)
{
    return (thc_layout){{a, b, c, d}, {b * c * d, c * d, d, 1}, type, false};
}

static inline thc_layout thc_transposed_layout(thc_layout l)
{
    return (thc_layout){{l.size[0], l.size[1], l.size[3], l.size[2]},
                        {l.stride[0], l.stride[1], l.stride[3], l.stride[2]},
                        l.type,
                        false};
}

/* Nor has this. */
typedef struct {
    int64_t padding[3], stride[3], dilation[3];    /* of a convolution */
    uint32_t shunned_numerics, shunned_behaviours; /* a bit for each of cuDNN's notes that rules an engine out */
} thc_graph_settings;

typedef struct thc_graph thc_graph;

typedef struct {
    cudnnBackendDescriptor_t descriptor;
    thc_layout layout;
} thc_node;

/* A graph follows from its settings and its operands' layouts. An operand that it does not have is all zeros. */
typedef struct {
    void (*describe)(thc_graph *graph, const thc_layout layouts[THC_GRAPH_OPERANDS]);
    thc_graph_settings settings;
    thc_layout layouts[THC_GRAPH_OPERANDS];
    void *data[THC_GRAPH_OPERANDS]; /* aligned to 16 bytes, unless by value */
    int64_t most_workspace;         /* in bytes */
} thc_graph_task;

/* If cuDNN is absent, declines or fails, it returns TH_UNAVAILABLE, and th_failure_message tells why. */
THStatus thc_run_graph(th_call *call, const thc_graph_task *task);

/* For `describe`. After a failure, these do nothing. An operation returns its result, `y`. */
thc_node thc_operand(thc_graph *graph, int operand);
/* A value that need never be in memory. */
thc_node thc_virtual(thc_graph *graph, thc_layout layout);
thc_node thc_matmul(thc_graph *graph, thc_node y, thc_node a, thc_node b);
thc_node thc_reduction(thc_graph *graph, thc_node y, cudnnReduceTensorOp_t how, thc_node x);
thc_node thc_reshape(thc_graph *graph, thc_node y, thc_node x);
/* Computes the operand `wanted` from the two others, which are numbered likewise. */
void thc_convolution(thc_graph *graph, th_convolved wanted);
/* Each element's index along `axis`. */
thc_node thc_indices(thc_graph *graph, thc_node x, int64_t axis);
/* It computes in the type of `y`, or Float for a narrow one. `inputs` end with a zeroed node, unless there are three.
 */
thc_node thc_pointwise(thc_graph *graph, thc_node y, cudnnPointwiseMode_t mode, const thc_node inputs[3]);

#endif
