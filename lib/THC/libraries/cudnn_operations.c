/* The operations that a graph of cuDNN is described in. */
#include "THC/libraries/cudnn_descriptors.h"

#ifdef THC_HAS_CUDNN_GRAPHS

#include <stdlib.h>

static int64_t rank_of(const thc_layout *l)
{
    return l->size[4] ? 5 : 4;
}

static descriptor make_tensor(thc_graph *g, const thc_layout *l, int64_t id, bool is_virtual)
{
    return MAKE(g, TENSOR, ONE(TENSOR_DATA_TYPE, DATA_TYPE, l->type),
                MANY(TENSOR_DIMENSIONS, INT64, rank_of(l), l->size), MANY(TENSOR_STRIDES, INT64, rank_of(l), l->stride),
                ONE(TENSOR_UNIQUE_ID, INT64, id), ONE(TENSOR_BYTE_ALIGNMENT, INT64, (int64_t)16),
                ONE(TENSOR_IS_VIRTUAL, BOOLEAN, is_virtual), ONE(TENSOR_IS_BY_VALUE, BOOLEAN, (bool)l->by_value));
}

thc_node thc_operand(thc_graph *g, int operand)
{
    if (!g->operands[operand])
        g->operands[operand] = make_tensor(g, &g->layouts[operand], id_of(operand), false);
    return (thc_node){g->operands[operand], g->layouts[operand]};
}

thc_node thc_virtual(thc_graph *g, thc_layout layout)
{
    return (thc_node){make_tensor(g, &layout, id_of(THC_GRAPH_OPERANDS + g->part_count), true), layout};
}

static thc_node add_operation(thc_graph *g, thc_node y, descriptor operation)
{
    if (g->operation_count == MOST_OPERATIONS)
        abort();
    g->operations[g->operation_count++] = operation;
    return y;
}

thc_node thc_matmul(thc_graph *g, thc_node y, thc_node a, thc_node b)
{
    descriptor how = MAKE(g, MATMUL, ONE(MATMUL_COMP_TYPE, DATA_TYPE, (cudnnDataType_t)CUDNN_DATA_FLOAT));
    return add_operation(g, y,
                         MAKE(g, OPERATION_MATMUL, PART(OPERATION_MATMUL_ADESC, a.descriptor),
                              PART(OPERATION_MATMUL_BDESC, b.descriptor), PART(OPERATION_MATMUL_CDESC, y.descriptor),
                              PART(OPERATION_MATMUL_DESC, how)));
}

thc_node thc_reduction(thc_graph *g, thc_node y, cudnnReduceTensorOp_t how, thc_node x)
{
    descriptor fold = MAKE(g, REDUCTION, ONE(REDUCTION_COMP_TYPE, DATA_TYPE, (cudnnDataType_t)CUDNN_DATA_FLOAT),
                           ONE(REDUCTION_OPERATOR, REDUCTION_OPERATOR_TYPE, how));
    return add_operation(g, y,
                         MAKE(g, OPERATION_REDUCTION, PART(OPERATION_REDUCTION_DESC, fold),
                              PART(OPERATION_REDUCTION_XDESC, x.descriptor),
                              PART(OPERATION_REDUCTION_YDESC, y.descriptor)));
}

thc_node thc_reshape(thc_graph *g, thc_node y, thc_node x)
{
    return add_operation(g, y,
                         MAKE(g, OPERATION_RESHAPE, PART(OPERATION_RESHAPE_XDESC, x.descriptor),
                              PART(OPERATION_RESHAPE_YDESC, y.descriptor)));
}

void thc_convolution(thc_graph *g, th_convolved wanted)
{
    const thc_node images = thc_operand(g, TH_IMAGES), filters = thc_operand(g, TH_FILTERS),
                   features = thc_operand(g, TH_FEATURES);
    const thc_graph_settings *s = g->settings;
    const int64_t dims = rank_of(&images.layout) - 2;
    const bool is_double = images.layout.type == CUDNN_DATA_DOUBLE;
    descriptor how = MAKE(
        g, CONVOLUTION,
        ONE(CONVOLUTION_COMP_TYPE, DATA_TYPE, (cudnnDataType_t)(is_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)),
        ONE(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, (cudnnConvolutionMode_t)CUDNN_CROSS_CORRELATION),
        MANY(CONVOLUTION_SPATIAL_DIMS, INT64, 1, &dims), MANY(CONVOLUTION_PRE_PADDINGS, INT64, dims, s->padding),
        MANY(CONVOLUTION_POST_PADDINGS, INT64, dims, s->padding), MANY(CONVOLUTION_DILATIONS, INT64, dims, s->dilation),
        MANY(CONVOLUTION_FILTER_STRIDES, INT64, dims, s->stride));
#define FACTOR(name, value) (is_double ? ONE(name, DOUBLE, (double)(value)) : ONE(name, FLOAT, (float)(value)))
#define PASS(kind, pass, x, w, y)                                                              \
    MAKE(g, OPERATION_CONVOLUTION_##kind, PART(OPERATION_CONVOLUTION_##pass##_CONV_DESC, how), \
         PART(OPERATION_CONVOLUTION_##pass##_##x, images.descriptor),                          \
         PART(OPERATION_CONVOLUTION_##pass##_##w, filters.descriptor),                         \
         PART(OPERATION_CONVOLUTION_##pass##_##y, features.descriptor),                        \
         FACTOR(OPERATION_CONVOLUTION_##pass##_ALPHA, 1), FACTOR(OPERATION_CONVOLUTION_##pass##_BETA, 0))
    add_operation(g, features,
                  wanted == TH_FEATURES ? PASS(FORWARD, FORWARD, X, W, Y)
                  : wanted == TH_IMAGES ? PASS(BACKWARD_DATA, BWD_DATA, DX, W, DY)
                                        : PASS(BACKWARD_FILTER, BWD_FILTER, X, DW, DY));
#undef PASS
#undef FACTOR
}

static thc_node add_pointwise(thc_graph *g, thc_node y, cudnnPointwiseMode_t mode, cudnnDataType_t computed,
                              int64_t axis, const thc_node in[3])
{
    descriptor formula =
        MAKE(g, POINTWISE, ONE(POINTWISE_MODE, POINTWISE_MODE, mode), ONE(POINTWISE_MATH_PREC, DATA_TYPE, computed),
             MANY(POINTWISE_AXIS, INT64, axis >= 0, &axis));
    return add_operation(
        g, y,
        MAKE(g, OPERATION_POINTWISE, PART(OPERATION_POINTWISE_PW_DESCRIPTOR, formula),
             PART(OPERATION_POINTWISE_XDESC, in[0].descriptor), PART(OPERATION_POINTWISE_YDESC, y.descriptor),
             PART(OPERATION_POINTWISE_BDESC, in[1].descriptor), PART(OPERATION_POINTWISE_TDESC, in[2].descriptor)));
}

thc_node thc_indices(thc_graph *g, thc_node x, int64_t axis)
{
    thc_layout layout = x.layout;
    layout.type = CUDNN_DATA_INT32;
    return add_pointwise(g, thc_virtual(g, layout), CUDNN_POINTWISE_GEN_INDEX, CUDNN_DATA_FLOAT, axis,
                         (thc_node[3]){x});
}

thc_node thc_pointwise(thc_graph *g, thc_node y, cudnnPointwiseMode_t mode, const thc_node inputs[3])
{
    const bool is_narrow = y.layout.type == CUDNN_DATA_HALF || y.layout.type == CUDNN_DATA_BFLOAT16;
    return add_pointwise(g, y, mode, is_narrow ? CUDNN_DATA_FLOAT : y.layout.type, -1, inputs);
}

#endif
