/* cuDNN finds attention in a graph by its pattern, so the order of these operations, and even the product with 1, must
 * stay as they are. */
#include "THC/libraries/cudnn_attention.h"

#include <math.h>

#include "TH/THGeneral.h"
#include "THC/libraries/cudnn_graph.h"
#include "THC/libraries/cudnn_options.h"
#include "THC/runtime/runtime.h"
#include "core/base/copy.h"

enum { PACK = 8 }; /* elements in 16 bytes */

bool thc_cudnn_can_read(const th_heads *tensor, const th_shape *shape)
{
    bool fits = (uintptr_t)tensor->data % 16 == 0 && tensor->stride[3] == 1;
    int64_t extent = shape->size[3];
    for (int d = 0; d < 3; d++) {
        fits &= shape->size[d] == 1 || (tensor->stride[d] >= shape->size[3] && tensor->stride[d] % PACK == 0);
        extent += (shape->size[d] - 1) * tensor->stride[d];
    }
    return fits && extent <= INT32_MAX;
}

#ifndef THC_HAS_CUDNN_GRAPHS
const char *thc_cudnn_objection(th_call *call TH_UNUSED, const struct th_attention *problem TH_UNUSED)
{
    return "the build had no cuDNN from 9.16 on";
}

THStatus thc_cudnn_attention(th_call *call, const struct th_attention *problem)
{
    return th_fail(TH_UNAVAILABLE, "%s", thc_cudnn_objection(call, problem));
}
#else

enum { LONGEST_SIZE = 256, MOST_BLOCKS_ACROSS = 65535 };
static const double WORTH_A_KERNEL = 0x1p32; /* multiplications for the scores */

const char *thc_cudnn_objection(th_call *call, const struct th_attention *p)
{
    const bool is_masked = p->bias.data || p->mask.data;
    const int64_t size = th_max(p->size, p->value_size), major = thc_properties(call)->major;
    if (!thc_may_use_cudnn())
        return "THC_CUDNN is 0";
    if (!th_is_narrow(p->type) || major < 8)
        return "it needs Half or BFloat16, and compute capability 8.0";
    if (p->dropout > 0 || p->gradient.bias.data)
        return "it has another dropout, and stores all scores for a bias's gradient";
    if (p->size % PACK || p->value_size % PACK || size > (p->backward && major != 9 ? LONGEST_SIZE / 2 : LONGEST_SIZE))
        return "it does not take heads of this size";
    if (p->keys == 1 || th_max(p->batch, p->heads) > MOST_BLOCKS_ACROSS ||
        (double)(p->batch * p->heads) * (double)th_max(p->queries, p->keys) * (double)size > INT32_MAX)
        return "the problem is too small or too large";
    const double work = (double)(p->batch * p->heads * p->queries) * (double)(p->keys * size);
    if (p->queries == 1 ? !p->backward || th_is_causal(p) : p->from_end && !p->log_sum && work < WORTH_A_KERNEL)
        return "it would compile a kernel for each length of a growing cache";
    if (!((float)p->scale > 0) || !isfinite((float)p->scale))
        return "it needs a positive scale";
    if (p->backward && THGetDeterministic())
        return "its gradients do not repeat bit for bit";
    if (is_masked && th_is_causal(p) && p->reach > 0)
        return "it takes no mask with causality from the end";
    if (is_masked && p->backward)
        return "its masked gradients are wrong for some shapes";
    return NULL;
}

/* The operands. Keys, and backward the values too, are described transposed. */
enum {
    QUERY,
    KEY,
    VALUE,
    OUTPUT,
    LOG_SUM,
    BIAS,
    OF_QUERY,
    OF_KEY,
    OF_VALUE,
    OF_OUTPUT,
    QUERY_SUMS, /* where the queries' gradient accumulates in Float */
    ROW_SUMS,   /* of the output times its gradient */
    SCALE,
    ONE,
    MINUS_INFINITY, /* only if causal */
    QUERY_COUNT,    /* these two only if causal from the end */
    KEY_COUNT,
    OPERAND_COUNT
};
_Static_assert((int)OPERAND_COUNT <= (int)THC_GRAPH_OPERANDS, "a task has room for the operands");

#define HAS(operand) (l[operand].size[0] > 0)
#define GIVEN(operand) thc_operand(g, operand)
#define INTO(y, mode, ...) thc_pointwise(g, y, CUDNN_POINTWISE_##mode, (thc_node[3]){__VA_ARGS__})
/* The result is laid out as the first input, and is of the type given. */
#define MAP(type, mode, ...) map(g, CUDNN_DATA_##type, CUDNN_POINTWISE_##mode, (thc_node[3]){__VA_ARGS__})

static thc_node like(thc_graph *g, thc_layout layout, cudnnDataType_t type)
{
    layout.type = type;
    return thc_virtual(g, layout);
}

static thc_node map(thc_graph *g, cudnnDataType_t type, cudnnPointwiseMode_t mode, const thc_node inputs[3])
{
    return thc_pointwise(g, like(g, inputs[0].layout, type), mode, inputs);
}

/* With a row for each query. */
static thc_node new_rows(thc_graph *g, const thc_layout *l, int64_t columns)
{
    const int64_t *size = l[QUERY].size;
    return thc_virtual(g, thc_dense_layout(CUDNN_DATA_FLOAT, size[0], size[1], size[2], columns));
}

static thc_node scores_of(thc_graph *g, const thc_layout *l)
{
    const thc_node products = thc_matmul(g, new_rows(g, l, l[KEY].size[3]), GIVEN(QUERY), GIVEN(KEY));
    const thc_node scores = MAP(FLOAT, MUL, products, GIVEN(SCALE));
    return HAS(BIAS) ? MAP(FLOAT, ADD, scores, GIVEN(BIAS)) : scores;
}

static thc_node hide_future(thc_graph *g, const thc_layout *l, thc_node scores)
{
    if (!HAS(MINUS_INFINITY))
        return scores;
    thc_node position = thc_indices(g, scores, 2);
    const thc_node key = thc_indices(g, scores, 3);
    if (HAS(KEY_COUNT)) {
        position = MAP(INT32, ADD, position, GIVEN(KEY_COUNT));
        position = MAP(INT32, SUB, position, GIVEN(QUERY_COUNT));
    }
    const thc_node seen = MAP(BOOLEAN, CMP_GE, position, key);
    return MAP(FLOAT, BINARY_SELECT, scores, GIVEN(MINUS_INFINITY), seen);
}

static void describe_forward(thc_graph *g, const thc_layout *l)
{
    const thc_node scores = hide_future(g, l, scores_of(g, l));
    const thc_node peak = thc_reduction(g, new_rows(g, l, 1), CUDNN_REDUCE_TENSOR_MAX, scores);
    const thc_node terms = MAP(FLOAT, EXP, MAP(FLOAT, SUB, scores, peak));
    const thc_node sum = thc_reduction(g, new_rows(g, l, 1), CUDNN_REDUCE_TENSOR_ADD, terms);
    const thc_node logarithm = MAP(FLOAT, LOG, sum);
    INTO(GIVEN(LOG_SUM), ADD, peak, logarithm);
    const thc_node weights = INTO(like(g, terms.layout, l[QUERY].type), DIV, terms, sum);
    thc_matmul(g, GIVEN(OUTPUT), weights, GIVEN(VALUE));
}

/* The transpose of `factors` times `rows`, summed over each group of heads. */
static void gather_for_keys(thc_graph *g, thc_node result, thc_node factors, thc_node rows)
{
    const thc_node turned = thc_reshape(g, like(g, thc_transposed_layout(factors.layout), rows.layout.type), factors);
    const int64_t heads = rows.layout.size[1], *size = result.layout.size;
    if (heads == size[1]) {
        thc_matmul(g, result, turned, rows);
        return;
    }
    const thc_node of_each = thc_virtual(g, thc_dense_layout(rows.layout.type, size[0], heads, size[2], size[3]));
    thc_reduction(g, result, CUDNN_REDUCE_TENSOR_ADD, thc_matmul(g, of_each, turned, rows));
}

static void describe_backward(thc_graph *g, const thc_layout *l)
{
    const thc_node terms = INTO(new_rows(g, l, l[OUTPUT].size[3]), MUL, GIVEN(OF_OUTPUT), GIVEN(OUTPUT));
    const thc_node sums = thc_reduction(g, new_rows(g, l, 1), CUDNN_REDUCE_TENSOR_ADD, terms);
    INTO(GIVEN(ROW_SUMS), MUL, sums, GIVEN(ONE));

    const thc_node shifted = MAP(FLOAT, SUB, scores_of(g, l), GIVEN(LOG_SUM));
    const thc_node weights = MAP(FLOAT, EXP, hide_future(g, l, shifted));
    gather_for_keys(g, GIVEN(OF_VALUE), weights, GIVEN(OF_OUTPUT));

    const thc_node of_weights = thc_matmul(g, new_rows(g, l, l[KEY].size[3]), GIVEN(OF_OUTPUT), GIVEN(VALUE));
    const thc_node of_scores = MAP(FLOAT, MUL, MAP(FLOAT, SUB, of_weights, GIVEN(ROW_SUMS)), weights);
    const thc_node of_products = MAP(FLOAT, MUL, of_scores, GIVEN(SCALE));
    gather_for_keys(g, GIVEN(OF_KEY), of_products, GIVEN(QUERY));

    const thc_node keys = thc_reshape(g, like(g, thc_transposed_layout(l[KEY]), CUDNN_DATA_FLOAT), GIVEN(KEY));
    INTO(GIVEN(OF_QUERY), IDENTITY, thc_matmul(g, GIVEN(QUERY_SUMS), of_products, keys));
}

static void set_operand(thc_graph_task *task, int operand, void *data, thc_layout layout)
{
    task->data[operand] = data;
    task->layouts[operand] = layout;
}

static void set_number(thc_graph_task *task, int operand, void *number, cudnnDataType_t type)
{
    set_operand(task, operand, number, (thc_layout){{1, 1, 1, 1}, {1, 1, 1, 1}, type, true});
}

/* A size of 1 gets a stride that steps past all the rest. */
static void set_view(thc_graph_task *task, int operand, const th_view *view)
{
    thc_layout layout = {.type = view->type == TH_Half ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16};
    for (int64_t d = 3, whole = 1; d >= 0; d--) {
        layout.size[d] = view->shape.size[d];
        layout.stride[d] = layout.size[d] > 1 ? view->stride[d] : whole;
        whole = th_max(whole, th_ceil_div(layout.size[d] * layout.stride[d], PACK) * PACK);
    }
    set_operand(task, operand, view->data, layout);
}

static THStatus set_sums(th_call *call, thc_graph_task *task, int operand, int64_t columns)
{
    const int64_t *size = task->layouts[QUERY].size;
    task->layouts[operand] = thc_dense_layout(CUDNN_DATA_FLOAT, size[0], size[1], size[2], columns);
    return th_scratch(call, size[0] * size[1] * size[2] * columns, sizeof(float), &task->data[operand]);
}

typedef struct {
    int operand;
    bool is_result;
    const th_heads *tensor;
    int64_t heads, rows, columns;
} tensor_row;

static th_view view_of(const th_call *call, const struct th_attention *p, const tensor_row *row)
{
    return th_view_of_heads(call, p->type, row->tensor, TH_SHAPE(p->batch, row->heads, row->rows, row->columns));
}

/* What cuDNN cannot take where it lies, it gets in scratch memory. */
static THStatus set_tensor(th_call *call, const struct th_attention *p, thc_graph_task *task, const tensor_row *row)
{
    th_view view = view_of(call, p, row);
    const th_shape shape = view.shape;
    if (!thc_cudnn_can_read(row->tensor, &shape))
        TH_TRY(row->is_result ? th_scratch_view(call, &view, p->type, &shape) : th_make_private(call, &view, p->type));
    set_view(task, row->operand, &view);
    if (row->operand == KEY || (row->operand == VALUE && p->backward))
        task->layouts[row->operand] = thc_transposed_layout(task->layouts[row->operand]);
    return TH_OK;
}

static THStatus deliver(th_call *call, const struct th_attention *p, const thc_graph_task *task, const tensor_row *row)
{
    if (!row->is_result || task->data[row->operand] == row->tensor->data)
        return TH_OK;
    const th_view result = view_of(call, p, row);
    const th_view written = th_dense_view(task->data[row->operand], p->type, call->device, &result.shape);
    return th_copy_view(call, &result, &written);
}

static THStatus run(th_call *call, const struct th_attention *p, thc_graph_task *task)
{
    float scale = (float)p->scale, one = 1, minus_infinity = -INFINITY;
    int32_t queries = (int32_t)p->queries, keys = (int32_t)p->keys;
    set_number(task, SCALE, &scale, CUDNN_DATA_FLOAT);
    if (th_is_causal(p))
        set_number(task, MINUS_INFINITY, &minus_infinity, CUDNN_DATA_FLOAT);
    if (th_is_causal(p) && p->reach > 0) {
        set_number(task, QUERY_COUNT, &queries, CUDNN_DATA_INT32);
        set_number(task, KEY_COUNT, &keys, CUDNN_DATA_INT32);
    }
    if (p->backward) {
        set_number(task, ONE, &one, CUDNN_DATA_FLOAT);
        TH_TRY(set_sums(call, task, QUERY_SUMS, p->size));
        TH_TRY(set_sums(call, task, ROW_SUMS, 1));
    }
    /* Room for a few Float copies of the operands, which rules out engines that store the scores. */
    task->most_workspace =
        (16 << 20) + 16 * p->batch * p->heads * (p->queries + p->keys + 256) * (p->size + p->value_size);
    return thc_run_graph(call, task);
}

THStatus thc_cudnn_attention(th_call *call, const struct th_attention *p)
{
    enum { FORWARD_ROWS = 4 };
    const tensor_row rows[] = {{QUERY, false, &p->query, p->heads, p->queries, p->size},
                               {KEY, false, &p->key, p->key_heads, p->keys, p->size},
                               {VALUE, false, &p->value, p->key_heads, p->keys, p->value_size},
                               {OUTPUT, !p->backward, &p->output, p->heads, p->queries, p->value_size},
                               {OF_QUERY, true, &p->gradient.query, p->heads, p->queries, p->size},
                               {OF_KEY, true, &p->gradient.key, p->key_heads, p->keys, p->size},
                               {OF_VALUE, true, &p->gradient.value, p->key_heads, p->keys, p->value_size},
                               {OF_OUTPUT, false, &p->gradient.output, p->heads, p->queries, p->value_size}};
    const int count = p->backward ? TH_COUNT_OF(rows) : FORWARD_ROWS;
    thc_graph_task task = {.describe = p->backward ? describe_backward : describe_forward};
    for (int i = 0; i < count; i++)
        TH_TRY(set_tensor(call, p, &task, &rows[i]));
    if (p->bias.data) {
        const th_shape shape = thc_shape_of_mask(p, &p->bias);
        const th_view bias = th_view_of_heads(call, p->type, &p->bias, &shape);
        set_view(&task, BIAS, &bias);
    }
    const th_view log_sum = th_dense_view(p->log_sum, TH_Float, call->device, TH_SHAPE(p->batch, p->heads, p->queries));
    th_view aligned = log_sum;
    if ((uintptr_t)p->log_sum % 16)
        TH_TRY(th_make_private(call, &aligned, TH_Float));
    set_operand(&task, LOG_SUM, aligned.data, thc_dense_layout(CUDNN_DATA_FLOAT, p->batch, p->heads, p->queries, 1));

    TH_TRY(run(call, p, &task));
    for (int i = 0; i < count; i++)
        TH_TRY(deliver(call, p, &task, &rows[i]));
    return p->backward || aligned.data == log_sum.data ? TH_OK : th_copy_view(call, &log_sum, &aligned);
}

#endif
