/* Torch7's nn layers in evaluation mode, on THX, driven by the fields of their saved modules. */
#pragma once

#include <TH/TH.h>
#include <THX/THX.h>

/* What passes between layers: a tensor, or else a table of activities. */
typedef struct activity {
    THXTensor *tensor;
    int count;
    struct activity *items;
} activity;

typedef const THT7Value *module;

/* The program defines these. What they return lasts until it ends, and any failure ends it. */
TH_NO_RETURN static void fail(const char *format, ...);
static void check(THStatus status);
static THXTensor *keep(THXTensor *handle);
static THXTensor *to_tensor(const THT7Value *value); /* NULL for nil */
static activity new_table(int64_t count);
static activity forward_child(module container, int index, activity input);

#define OP(name, ...) RESULT_OF(TH_CONCAT_2(result_, __COUNTER__), THX_##name, __VA_ARGS__)
#define VIEW(name, ...) VIEW_OF(TH_CONCAT_2(view_, __COUNTER__), THX_##name, __VA_ARGS__)
// clang-format off
#define RESULT_OF(r, op, ...) __extension__({ THXTensor *r = keep(THXTensor_new()); check(op(r, __VA_ARGS__)); r; })
#define VIEW_OF(v, op, ...)   __extension__({ THXTensor *v = NULL; check(op(&v, __VA_ARGS__)); keep(v); })
// clang-format on

/* Fields */

static double number(module m, const char *name, double fallback)
{
    const THT7Value *field = THT7_find(m, name);
    return field ? THT7_number(field) : fallback;
}

static int64_t integer(module m, const char *name, int64_t fallback)
{
    const double value = number(m, name, (double)fallback);
    if (!(fabs(value) <= INT_MAX) || value != floor(value))
        fail("its %s is %g", name, value);
    return (int64_t)value;
}

#define FIELD(name) to_tensor(THT7_find(m, #name))
#define PAIR(prefix, fallback) THX_DIMS(integer(m, #prefix "H", fallback), integer(m, #prefix "W", fallback))

/* Lua counts from 1, and from the end if negative. An input above `sample_rank` has a batch dimension in front. */
static int64_t dimension(module m, const char *name, const char *sample_rank, const THXTensor *x)
{
    const int64_t dim = integer(m, name, 1);
    return dim < 0 ? dim : dim - 1 + (THXTensor_rank(x) > integer(m, sample_rank, INT_MAX));
}

/* Layers from a tensor to a tensor */

static THXTensor *convolution(module m, THXTensor *x)
{
    THXTensor *weight = VIEW(reshape, FIELD(weight),
                             THX_DIMS(integer(m, "nOutputPlane", 0), -1, integer(m, "kH", 0), integer(m, "kW", 0)));
    return OP(conv2d, x, weight, FIELD(bias), PAIR(d, 1), PAIR(pad, integer(m, "padding", 0)), PAIR(dilation, 1),
              integer(m, "groups", 1));
}

static THXTensor *average_pooling(module m, THXTensor *x)
{
    return OP(avg_pool2d, x, PAIR(k, 0), PAIR(d, 1), PAIR(pad, 0), integer(m, "ceil_mode", 0),
              integer(m, "count_include_pad", 1), /*divisor_override=*/!integer(m, "divide", 1));
}

static THXTensor *batch_norm(module m, THXTensor *x)
{
    /* Early versions kept 1 / sqrt(variance + eps), under the name running_std. */
    const bool old = !THT7_find(m, "running_var");
    THXTensor *variance = old ? OP(pow_scalar, FIELD(running_std), -2) : FIELD(running_var);
    return OP(batch_norm, keep(THXTensor_new()), keep(THXTensor_new()), x, FIELD(weight), FIELD(bias),
              FIELD(running_mean), variance,
              /*training=*/false, /*momentum=*/0, old ? 0 : number(m, "eps", 1e-5));
}

static THXTensor *prelu(module m, THXTensor *x)
{
    const THXTensor *slopes = FIELD(weight);
    const int rank = THXTensor_rank(x);
    if (rank == 1 || (rank == 3 && THXTensor_size(x, 1) != THXTensor_numel(slopes))) /* not a batch */
        return VIEW(squeeze, OP(prelu, VIEW(unsqueeze, x, 0), slopes), 0);
    return OP(prelu, x, slopes);
}

static THXTensor *elu(module m, THXTensor *x)
{
    return OP(where, OP(gt_scalar, x, 0), x, OP(mul_scalar, OP(expm1, x), number(m, "alpha", 1)));
}

/* Vectors and images come alone or in a batch. cudnn.SoftMax treats a whole image as one vector. */
static THXTensor *softmax(module m, THXTensor *x, bool logarithm)
{
    const int dim = THXTensor_rank(x) % 2 == 0;
    const char *mode = THT7_bytes(THT7_find(m, "mode"), NULL);
    THXTensor *rows = mode && strstr(mode, "INSTANCE") ? VIEW(flatten, x, dim, -1) : x;
    THXTensor *y = logarithm ? OP(log_softmax, rows, dim, THX_AUTO) : OP(softmax, rows, dim, THX_AUTO);
    return VIEW(reshape, y, THXTensor_sizes(x), THXTensor_rank(x));
}

/* The layer's `size`, after a batch dimension unless `batch` is 0. */
static THXTensor *with_size(module m, THXTensor *x, int64_t batch)
{
    const THLongStorage *size = THLongStorage_fromT7(THT7_find(m, "size"));
    int64_t sizes[25] = {batch};
    if (!size || size->size < 1 || size->size >= 25)
        fail("its size is not a list of 1 to 24 numbers");
    memcpy(sizes + 1, size->data, size->size * sizeof *sizes);
    return VIEW(reshape, x, sizes + !batch, (int)size->size + !!batch);
}

static THXTensor *view(module m, THXTensor *x)
{
    const int64_t batch_rank = THXTensor_rank(x) - integer(m, "numInputDims", THXTensor_rank(x));
    const THLongStorage *size = THLongStorage_fromT7(THT7_find(m, "size"));
    int64_t batch = THXTensor_numel(x) / THMax(integer(m, "numElements", 1), 1);
    for (ptrdiff_t i = 0; size && i < size->size; i++)
        if (size->data[i] == -1) /* it takes up the rest of a sample */
            batch = batch_rank > 0 ? THXTensor_size(VIEW(flatten, x, 0, batch_rank - 1), 0) : 1;
    return with_size(m, x, batch > 1 || batch_rank > 0 ? batch : 0);
}

static THXTensor *reshape(module m, THXTensor *x)
{
    const bool looks_batched = THXTensor_numel(x) != integer(m, "nelement", 0) || THXTensor_size(x, 0) == 1;
    return with_size(m, x, integer(m, "batchMode", looks_batched) ? THXTensor_size(x, 0) : 0);
}

static THXTensor *narrow(module m, THXTensor *x)
{
    const int64_t dim = dimension(m, "dimension", "numInputDims", x), length = integer(m, "length", 1);
    const int64_t start = integer(m, "index", 1) - 1;
    if (start < 0)
        fail("its index counts from the end");
    return VIEW(narrow, x, dim, start, length < 0 ? THXTensor_size(x, dim) - start + length + 1 : length);
}

static THXTensor *replicate(module m, THXTensor *x)
{
    const int64_t dim = dimension(m, "dim", "ndim", x);
    THXTensor *thin = VIEW(unsqueeze, x, dim);
    int64_t sizes[25];
    for (int d = 0; d < THXTensor_rank(thin); d++)
        sizes[d] = d == dim ? integer(m, "nfeatures", 1) : -1;
    return VIEW(expand, thin, sizes, THXTensor_rank(thin));
}

/* Tables and containers */

static THXTensor *tensor_in(activity a)
{
    if (!a.tensor)
        fail("it got a table in place of a tensor");
    return a.tensor;
}

static activity item(activity table, int64_t index)
{
    if (index < 0 || index >= table.count)
        fail("it needs item %lld of %s", (long long)index + 1, table.tensor ? "a tensor" : "a shorter table");
    return table.items[index];
}

static int child_count(module m)
{
    return (int)THT7_count(THT7_find(m, "modules"));
}

static activity sequential(module m, activity a)
{
    for (int i = 0; i < child_count(m); i++)
        a = forward_child(m, i, a);
    return a;
}

/* Each child gets the whole input, or its own item. */
static activity branch(module m, activity a, bool parallel)
{
    const activity outputs = new_table(child_count(m));
    for (int i = 0; i < outputs.count; i++)
        outputs.items[i] = forward_child(m, i, parallel ? item(a, i) : a);
    return outputs;
}

static THXTensor *join(module m, activity table)
{
    const int64_t dim = dimension(m, "dimension", "nInputDims", tensor_in(item(table, 0)));
    const THXTensor **parts = THAlloc(table.count * (ptrdiff_t)sizeof(THXTensor *));
    for (int i = 0; i < table.count; i++)
        parts[i] = tensor_in(table.items[i]);
    THXTensor *joined = OP(cat, parts, table.count, dim);
    THFree(parts);
    return joined;
}

static activity split(module m, THXTensor *x)
{
    const int64_t dim = dimension(m, "dimension", "nInputDims", x);
    const activity slices = new_table(THXTensor_size(VIEW(transpose, x, 0, dim), 0));
    for (int i = 0; i < slices.count; i++)
        slices.items[i].tensor = VIEW(select, x, dim, i);
    return slices;
}

static activity select_item(module m, activity table)
{
    const int64_t index = integer(m, "index", 1);
    return item(table, index < 0 ? table.count + index : index - 1);
}

static activity narrow_table(module m, activity table)
{
    const activity part = new_table(integer(m, "length", 1));
    for (int i = 0; i < part.count; i++)
        part.items[i] = item(table, integer(m, "offset", 1) - 1 + i);
    return part;
}

/* Counts the tensors in nested tables, and lists them if `flat` has room. */
static int list_tensors(activity a, activity flat, int count)
{
    if (a.tensor && count < flat.count)
        flat.items[count] = a;
    for (int i = 0; i < a.count; i++)
        count = list_tensors(a.items[i], flat, count);
    return count + !!a.tensor;
}

static activity flatten_table(activity table)
{
    const activity flat = new_table(list_tensors(table, (activity){0}, 0));
    list_tensors(table, flat, 0);
    return flat;
}

static THXTensor *fold(THStatus (*op)(THXTensor *, const THXTensor *, const THXTensor *), activity table)
{
    THXTensor *total = OP(clone, tensor_in(item(table, 0)));
    for (int i = 1; i < table.count; i++)
        check(
            op(total, total, VIEW(reshape, tensor_in(table.items[i]), THXTensor_sizes(total), THXTensor_rank(total))));
    return total;
}

/* `name` is a class without its "nn." or "cudnn.". */
static activity run_layer(const char *name, module m, activity a)
{
#define X tensor_in(a)
#define TABLE_LAYER(class, expression) \
    if (strcmp(name, #class) == 0)     \
        return expression;
#define LAYER(class, expression) TABLE_LAYER(class, (activity){.tensor = (expression)})
    // clang-format off
    LAYER(Linear,                    OP(linear, X, FIELD(weight), FIELD(bias)))
    LAYER(SpatialConvolution,        convolution(m, X))
    LAYER(SpatialConvolutionMM,      convolution(m, X))
    LAYER(SpatialDilatedConvolution, convolution(m, X))
    LAYER(SpatialMaxPooling,         OP(max_pool2d, X, PAIR(k, 0), PAIR(d, 1), PAIR(pad, 0), THX_DIMS(1, 1),
                                        integer(m, "ceil_mode", 0)))
    LAYER(SpatialAveragePooling,     average_pooling(m, X))
    LAYER(BatchNormalization,        batch_norm(m, X))
    LAYER(SpatialBatchNormalization, batch_norm(m, X))
    LAYER(ReLU,                      OP(relu, X))
    LAYER(ReLU6,                     OP(clamp, X, 0, 6))
    LAYER(LeakyReLU,                 OP(leaky_relu, X, number(m, "negval", 0.01)))
    LAYER(PReLU,                     prelu(m, X))
    LAYER(ELU,                       elu(m, X))
    LAYER(Threshold,                 OP(masked_fill, X, OP(le_scalar, X, number(m, "threshold", 0)), number(m, "val", 0)))
    LAYER(HardTanh,                  OP(clamp, X, number(m, "min_val", -1), number(m, "max_val", 1)))
    LAYER(Tanh,                      OP(tanh, X))
    LAYER(Sigmoid,                   OP(sigmoid, X))
    LAYER(Abs,                       OP(abs, X))
    LAYER(AddConstant,               OP(add_scalar, X, number(m, "constant_scalar", 0)))
    LAYER(MulConstant,               OP(mul_scalar, X, number(m, "constant_scalar", 1)))
    LAYER(SoftMax,                   softmax(m, X, false))
    LAYER(SpatialSoftMax,            softmax(m, X, false))
    LAYER(LogSoftMax,                softmax(m, X, true))
    LAYER(SpatialLogSoftMax,         softmax(m, X, true))
    LAYER(Dropout,                   integer(m, "v2", 0) ? X : OP(mul_scalar, X, 1 - number(m, "p", 0.5)))
    LAYER(SpatialDropout,            OP(mul_scalar, X, 1 - number(m, "p", 0.5)))
    LAYER(View,                      view(m, X))
    LAYER(Reshape,                   reshape(m, X))
    LAYER(Narrow,                    narrow(m, X))
    LAYER(Replicate,                 replicate(m, X))
    LAYER(Contiguous,                X)
    LAYER(Concat,                    join(m, branch(m, a, false)))
    LAYER(DepthConcat,               join(m, branch(m, a, false)))
    LAYER(JoinTable,                 join(m, a))
    LAYER(CAddTable,                 fold(THX_add, a))
    LAYER(CSubTable,                 fold(THX_sub, a))
    LAYER(CMulTable,                 fold(THX_mul, a))
    LAYER(CDivTable,                 fold(THX_div, a))
    LAYER(CMaxTable,                 fold(THX_maximum, a))
    LAYER(DotProduct,                VIEW(flatten, OP(sum, fold(THX_mul, a), THX_DIMS(-1), true, THX_AUTO), 0, -1))
    TABLE_LAYER(Identity,            a)
    TABLE_LAYER(Sequential,          sequential(m, a))
    TABLE_LAYER(ConcatTable,         branch(m, a, false))
    TABLE_LAYER(ParallelTable,       branch(m, a, true))
    TABLE_LAYER(SplitTable,          split(m, X))
    TABLE_LAYER(SelectTable,         select_item(m, a))
    TABLE_LAYER(NarrowTable,         narrow_table(m, a))
    TABLE_LAYER(FlattenTable,        flatten_table(a))
    TABLE_LAYER(DataParallelTable,   forward_child(m, 0, a))
    TABLE_LAYER(GPU,                 forward_child(m, 0, a))
    // clang-format on
    fail("this example lacks that layer");
}
