/* Tensor cores convolve with the channels last. So convolutions get their results and their filters in that layout, and
 * the steps that take any layout pass it on. A base changes only if each view of it can show the same elements after.
 */
#include "THX/programs/conditions.h"
#include "THX/programs/functions.h"
#include "THX/programs/passes.h"
#include "THX/tensor/channels.h"

extern const thx_op thx_op_cat, thx_op_convolution_backward, thx_op_convolution_backward_masked, thx_op_to;

typedef struct {
    int next; /* a base leads to those of its views that are used, one by one */
    bool is_listed, must_stay;
} notes;

typedef struct {
    THXProgram *draft;
    notes *of; /* by value */
    int64_t *room;
    bool takes_float;
} arranger;

/* Views. */

/* Dimensions of a base that lie together in the same order, both before and after. */
typedef struct {
    int64_t size, old_stride, new_stride;
} run;

/* By rising old stride. */
static int runs_of(run *runs, const THXTensor *old, const THXTensor *new)
{
    int count = 0;
    for (int64_t stride = 1, d = 0; d < old->shape.rank; d++) {
        const int64_t size = old->shape.size[d];
        if (size == 1 || old->stride[d] != stride)
            continue;
        if (count > 0 && new->stride[d] == runs[count - 1].new_stride * runs[count - 1].size)
            runs[count - 1].size *= size;
        else
            runs[count++] = (run){size, stride, new->stride[d]};
        stride *= size;
        d = -1;
    }
    return count;
}

/* It fails if a dimension of the view goes from one run into another. */
static bool translate(THXTensor *view, const run *runs, int count)
{
    int64_t reach[TH_MAX_RANK], offset = 0;
    for (int i = 0; i < count; i++) {
        reach[i] = view->offset / runs[i].old_stride % runs[i].size;
        offset += reach[i] * runs[i].new_stride;
    }
    view->offset = offset;
    for (int d = 0; d < view->shape.rank; d++) {
        int i = count - 1;
        while (i >= 0 && runs[i].old_stride > view->stride[d])
            i--;
        if (i < 0 || view->shape.size[d] <= 1)
            continue;
        const int64_t step = view->stride[d] / runs[i].old_stride;
        if (view->stride[d] % runs[i].old_stride != 0 || (reach[i] += step * (view->shape.size[d] - 1)) >= runs[i].size)
            return false;
        view->stride[d] = step * runs[i].new_stride;
    }
    return true;
}

/* Gives a base the strides of `layout` if it can, and tells whether that has changed it. */
static bool rearranges(THXScope *s, const arranger *a, int base, const THXTensor *layout)
{
    THXProgram *draft = a->draft;
    const thx_value *whole = &draft->values.items[base];
    if (a->of[base].must_stay || thx_bytes_of(whole) == 0 ||
        thx_lies_as(whole, whole->rank, whole->sizes, layout->stride))
        return false;
    run runs[TH_MAX_RANK];
    THXTensor view = thx_layout_of(draft, base);
    const int count = runs_of(runs, &view, layout);
    for (int changes = 0; changes <= 1; changes++) {
        for (int value = a->of[base].next; value; value = a->of[value].next) {
            view = thx_layout_of(draft, value);
            if (!translate(&view, runs, count))
                return false;
            if (changes)
                thx_set_layout(s, draft, value, base, &view, view.offset);
        }
    }
    thx_set_layout(s, draft, base, base, layout, 0);
    return draft->values.items[base].is_rearranged = true;
}

static bool puts_channels_last(THXScope *s, const arranger *a, int base)
{
    if (!base || a->draft->values.items[base].rank < 3)
        return false;
    THXTensor layout = thx_layout_of(a->draft, base);
    thx_set_channels_last(&layout);
    return rearranges(s, a, base, &layout);
}

/* Steps. */

static bool has_channels_last(const THXProgram *draft, int value)
{
    const thx_value *images = &draft->values.items[value];
    return images->rank >= 3 && images->sizes[1] > 1 && images->strides[1] == 1;
}

/* The draft's own constants give way to their copies, so only the program's weights need room. */
static void arrange_filters(THXScope *s, const arranger *a, int filters)
{
    THXProgram *draft = a->draft;
    const int base = draft->values.items[filters].base;
    const thx_value old = draft->values.items[base];
    STOP_UNLESS(thx_is_whole(draft, filters) && (old.constant || !old.is_given));
    int port = 0;
    while (old.constant && draft->weights.items[port].value != base)
        port++;
    const bool is_borrowed = old.constant && port < draft->borrowed_weights;
    STOP_UNLESS(!is_borrowed || (THXTensor_isContiguous(old.constant) && thx_bytes_of(&old) <= *a->room));
    STOP_UNLESS(puts_channels_last(s, a, base) && old.constant);
    const int64_t mark = THXScope_mark(s);
    THXTensor *copy =
        thx_view_in(s, thx_empty_like(s, old.constant, THX_AUTO, THX_DEFAULT_DEVICE), &draft->values.items[base]);
    DO(THX_copy(copy, old.constant));
    if (is_borrowed) { /* a run takes the last of a value's ports */
        thx_make_constant(s, draft, base, copy);
        *a->room -= thx_bytes_of(&old);
    } else if (thx_ok(s)) {
        THXTensor *own = draft->weights.items[port].tensor, replaced = *own;
        *own = *copy;
        *copy = replaced;
    }
    THXScope_rewind(s, mark, NULL);
}

/* Groups of one channel have no use for tensor cores, so they only follow. */
static void arrange_convolution(THXScope *s, const arranger *a, const thx_program_step *step, bool is_backward)
{
    const thx_value *values = a->draft->values.items;
    const int images = step->operands[0].value, filters = step->operands[1 + is_backward].value;
    const bool mixes = values[filters].sizes[1] > 1;
    const bool leads =
        mixes && (thx_is_narrow(values[images].type) || (values[images].type == THX_FLOAT && a->takes_float));
    STOP_UNLESS(values[images].rank == values[filters].rank && (leads || has_channels_last(a->draft, images)));
    for (int i = 0; i < THMin(step->result_count, 1 + mixes); i++)
        puts_channels_last(s, a, step->results[i]);
    if (mixes && step->results[0])
        arrange_filters(s, a, filters);
}

/* As the first operand of its sizes that has changed. */
static void follow_order(THXScope *s, const arranger *a, const thx_program_step *step)
{
    const thx_value *values = a->draft->values.items;
    const int result = step->results[0];
    THX_FOR_OPERANDS (value, step) {
        const thx_value *model = &values[value];
        if (!values[model->base].is_rearranged || !thx_has_sizes_of(a->draft, value, result))
            continue;
        THXTensor layout = thx_layout_of(a->draft, value);
        if (thx_may_overlap_itself(&layout))
            continue;
        for (int d = 0; d < model->rank; d++) {
            layout.stride[d] = 1;
            for (int other = 0; other < model->rank; other++)
                layout.stride[d] *= model->strides[other] < model->strides[d] ? model->sizes[other] : 1;
        }
        layout.type = values[result].type;
        rearranges(s, a, result, &layout);
        return;
    }
}

static void consider(THXScope *s, const arranger *a, const thx_program_step *step)
{
    const thx_op *op = step->op;
    const bool is_backward = op == &thx_op_convolution_backward || op == &thx_op_convolution_backward_masked;
    const int first = thx_item_of(a->draft, step->operands[0], 0).value;
    if (is_backward ||
        thx_is_one_of(
            op->name,
            "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution fused_convolution")) {
        arrange_convolution(s, a, step, is_backward);
    } else if (op == &thx_op_cat || strstr(op->name, "batch_norm") || strncmp(op->name, "max_pool", 8) == 0 ||
               strncmp(op->name, "avg_pool", 8) == 0) {
        const bool follows = first && a->draft->values.items[a->draft->values.items[first].base].is_rearranged &&
                             has_channels_last(a->draft, first);
        for (int i = 0; follows && i < step->result_count; i++)
            puts_channels_last(s, a, step->results[i]);
    } else if ((op->parameters[0].flags & THX_HOST_SCALAR || op == &thx_op_to) && step->results[0]) {
        follow_order(s, a, step);
    }
}

/* The whole. */

typedef struct {
    const arranger *a;
    bool minds;
} use;

static void note_use(int value, void *context)
{
    const use *u = context;
    notes *of = u->a->of;
    const int base = u->a->draft->values.items[value].base;
    of[base].must_stay |= u->minds || !u->a->draft->values.items[value].strides;
    if (value != base && !of[value].is_listed) {
        of[value] = (notes){of[base].next, .is_listed = true};
        of[base].next = value;
    }
}

/* Whether a step draws in the order of memory, minds its place there, or takes lists, as optimisers do, which would
 * copy what is not contiguous. */
static bool minds_layouts(const THXProgram *draft, const thx_program_step *step)
{
    bool minds = !thx_is_repeatable(draft, step) || step->op->makes_views;
    for (int k = 0; k < step->operand_count; k++)
        minds |= step->operands[k].constant.kind == THX_ARG_TENSORS && step->op != &thx_op_cat;
    return minds;
}

void thx_keep_channels_last(THXScope *s, THXProgram *draft, int64_t *room)
{
    STOP_UNLESS(draft->device != THX_CPU);
    arranger a = {draft, thx_host_memory(s, draft->values.count, sizeof *a.of), room, false};
    STOP_UNLESS(a.of);
    memset(a.of, 0, draft->values.count * sizeof *a.of);
#if THX_HAS_THC
    a.takes_float = THCState_getAllowTF32(s->state);
#endif
    const thx_program_step *steps = draft->steps.items, *end = steps + draft->steps.count;
    for (const thx_program_step *step = steps; step < end; step++)
        thx_visit_values(step, note_use, &(use){&a, minds_layouts(draft, step)});
    for (int i = 0; i < draft->outputs.count; i++)
        note_use(draft->outputs.items[i].value, &(use){&a, true});
    for (const thx_program_step *step = steps; step < end && thx_ok(s); step++)
        if (thx_is_repeatable(draft, step) && !step->overwrites && step->result_count > 0 && step->operand_count > 0)
            consider(s, &a, step);
}
