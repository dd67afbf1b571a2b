#include "TH/kernels/index_layout.h"

#include "TH/kernels/cpu.h"
#include "core/base/copy.h"

enum { FEW_ELEMENTS = 4096, NO_DIM = -1 };

/* Whether the values run along a dimension, or do so apart from a few elements, with a later one lying further out. */
static bool is_walked_first(const th_view *values, int d)
{
    const int64_t stride = values->stride[d];
    bool is_overtaken = false;
    for (int later = d + 1; later < values->shape.rank; later++)
        is_overtaken |= values->shape.size[later] > 1 && values->stride[later] > stride;
    return (stride == 1 || (stride < TH_SHORT_INDEX_ROW && is_overtaken)) &&
           stride * values->shape.size[d] > TH_SHORT_INDEX_ROW;
}

/* Whether a walk through the values would cross the lines of a dense table. Those may all compete for one cache set. */
static bool crosses_table(const struct th_index *problem)
{
    const th_view *values = &problem->values, *table = &problem->table;
    if (problem->action == TH_GATHER || problem->dim == TH_FLAT || !values->data || !th_is_dense(table))
        return false;
    bool crosses = false;
    for (int d = 0; d < values->shape.rank; d++) {
        if (values->shape.size[d] > 1 && values->stride[d] == 0)
            return false;
        crosses |= is_walked_first(values, d) &&
                   (d == problem->dim ? problem->all_or_nothing : problem->index.stride[d] == 0) &&
                   table->stride[d] * th_width(table->type) >= TH_CACHE_LINE;
    }
    return crosses;
}

static bool takes_most(const struct th_index *problem)
{
    return 2 * th_count(&problem->values.shape) >= th_count(&problem->table.shape);
}

/* Whether a gather takes most of a large table's elements along rows that do not lie together. */
static bool gathers_across(const struct th_index *problem)
{
    const th_view *table = &problem->table;
    const int64_t count = th_count(&table->shape), width = th_width(table->type);
    return problem->action == TH_GATHER && problem->dim == table->shape.rank - 1 && !problem->all_or_nothing &&
           table->stride[problem->dim] * width >= TH_CACHE_LINE && count * width > TH_NEAR_BYTES &&
           takes_most(problem) && th_is_dense(&problem->values);
}

/* The dimension in which a gather's table is adjacent, if the result is so in another. Eight bytes move about as fast
 * one by one as in tiles. */
static int dim_across_result(const struct th_index *problem)
{
    const th_view *table = &problem->table, *values = &problem->values;
    if (problem->action != TH_GATHER || problem->dim == TH_FLAT || th_width(table->type) == 8 ||
        th_count(&values->shape) <= FEW_ELEMENTS || !th_is_dense(values))
        return NO_DIM;
    bool is_innermost = true;
    for (int d = table->shape.rank - 1; d >= 0; is_innermost &= values->shape.size[d--] == 1)
        if (table->stride[d] == 1 && table->shape.size[d] > 1)
            return is_innermost ? NO_DIM : d;
    return NO_DIM;
}

THStatus th_align_index_operands(th_call *call, struct th_index *problem)
{
    const th_type type = problem->table.type;
    if (crosses_table(problem))
        return th_make_dense(call, &problem->values, type);
    const int crossing = dim_across_result(problem);
    if (crossing != NO_DIM && crossing != problem->dim && problem->all_or_nothing) /* slices move as they lie */
        return th_scratch_in_order_of(call, &problem->values, &problem->table);
    if (gathers_across(problem) || (crossing != NO_DIM && takes_most(problem)))
        return th_make_dense(call, &problem->table, type);
    return TH_OK;
}
