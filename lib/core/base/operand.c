#include "core/base/operand.h"

#include <assert.h>

#include "core/base/copy.h"

static bool is_remote(const th_call *call, th_arg arg)
{
    return arg.on_host && call->device != TH_HOST;
}

THStatus th_read(th_call *call, th_arg arg, th_view *view)
{
    TH_TRY(th_view_of(arg, view));
    TH_TRY(th_check_reachable(call, arg.position, arg.name, view));
    if (is_remote(call, arg) && view->shape.rank > 0)
        return th_make_private(call, view, view->type);
    assert(call->input_count < TH_MAX_INPUTS);
    call->inputs[call->input_count++] = arg;
    return TH_OK;
}

THStatus th_read_array(th_call *call, th_arg arg, const th_shape *shape, const void **array)
{
    th_view view;
    TH_TRY(th_read(call, arg, &view));
    TH_TRY(th_check_shape(arg, &view, shape));
    TH_TRY(th_make_dense(call, &view, view.type));
    *array = view.data;
    return TH_OK;
}

static bool ends_before(th_arg first, th_arg second)
{
    const th_storage *a = first.tensor->storage, *b = second.tensor->storage;
    return (uintptr_t)a->data + (__uint128_t)(size_t)a->size * th_width(first.type) <= (uintptr_t)b->data;
}

/* The usual case, which needs no look at layouts. */
static bool have_separate_memory(th_arg a, th_arg b)
{
    return !a.tensor->storage || !b.tensor->storage || ends_before(a, b) || ends_before(b, a);
}

/* Whether writing an output could change an input or an earlier output, or growing its storage could move them. */
static bool disturbs_others(const th_call *call, const struct th_output *output, int flags)
{
    const th_arg arg = output->arg;
    const th_view *target = &output->target;
    const bool grows = !th_fits_storage(arg.tensor, target), may_coincide = flags & (TH_POINTWISE | TH_IN_PLACE);
    for (int i = 0; i < call->input_count; i++) {
        th_view input;
        if (call->inputs[i].tensor == arg.tensor && may_coincide && !output->resized)
            continue;
        if (grows) {
            if (call->inputs[i].tensor->storage == arg.tensor->storage)
                return true;
        } else if (!have_separate_memory(arg, call->inputs[i]) && th_view_of(call->inputs[i], &input) == TH_OK &&
                   th_may_overlap(target, &input)) {
            if (!may_coincide || !th_same_elements(target, &input))
                return true;
        }
    }
    for (int i = 0; i < call->output_count; i++) {
        const struct th_output *other = &call->outputs[i];
        if (grows ? other->arg.tensor->storage == arg.tensor->storage : th_may_overlap(target, &other->target))
            return true;
    }
    return false;
}

static bool is_input(const th_call *call, th_arg arg)
{
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i].tensor == arg.tensor)
            return true;
    return false;
}

static void make_column_major(th_view *view)
{
    const int columns = view->shape.rank - 1, rows = columns - 1;
    if (rows >= 0) {
        view->stride[rows] = 1;
        view->stride[columns] = view->shape.size[rows];
    }
}

THStatus th_write(th_call *call, th_arg arg, const th_shape *shape, int flags, th_view *view)
{
    assert(call->output_count < TH_MAX_OUTPUTS);
    for (int i = 0; i < call->output_count; i++)
        TH_REQUIRE(call->outputs[i].arg.tensor != arg.tensor, arg.position, "%s and %s must be different tensors",
                   call->outputs[i].arg.name, arg.name);

    struct th_output *output = &call->outputs[call->output_count];
    th_view *target = &output->target;
    TH_TRY(th_tensor_layout(arg, target));
    output->arg = arg;
    output->resized = !th_same_shape(&target->shape, shape) ||
                      (flags & TH_COLUMN_MAJOR && th_is_dense(target) && !is_input(call, arg));
    if (output->resized) {
        TH_TRY(th_check_count(arg.position, shape));
        *target = th_dense_view(NULL, arg.type, TH_HOST, shape);
        if (flags & TH_COLUMN_MAJOR)
            make_column_major(target);
    }
    th_locate(arg, target);
    if (target->data) /* else the storage is empty, and will grow on the current device */
        TH_TRY(th_check_reachable(call, arg.position, arg.name, target));

    const bool unsuitable = !output->resized && ((flags & TH_DENSE && !th_is_dense(target)) ||
                                                 (!(flags & TH_POINTWISE) && th_may_overlap_itself(target)));
    output->staged = shape->rank > 0 &&
                     (flags & TH_STAGED || unsuitable || is_remote(call, arg) || disturbs_others(call, output, flags));
    if (output->staged) {
        TH_TRY(th_scratch_view(call, &output->buffer, arg.type, shape));
        if (flags & TH_COLUMN_MAJOR)
            make_column_major(&output->buffer);
    } else if (output->resized || !th_fits_storage(arg.tensor, target)) {
        TH_TRY(th_tensor_reserve(call, arg, target));
        th_locate(arg, target);
    }
    *view = output->staged ? output->buffer : *target;
    call->output_count++;
    return TH_OK;
}

THStatus th_update(th_call *call, th_arg arg, int flags, th_view *view)
{
    th_view present;
    TH_TRY(th_view_of(arg, &present));
    TH_TRY(th_write(call, arg, &present.shape, flags, view));
    return call->outputs[call->output_count - 1].staged ? th_copy_view(call, view, &present) : TH_OK;
}

THStatus th_write_reduced(th_call *call, th_arg arg, const th_shape *input, uint32_t dims, bool keepdim, th_view *view)
{
    th_shape kept = *input, dropped = {.size = {1}};
    for (int d = 0; d < input->rank; d++) {
        if (dims >> d & 1)
            kept.size[d] = 1;
        else
            dropped.size[dropped.rank++] = input->size[d];
    }
    dropped.rank = (int)th_max(dropped.rank, 1);
    TH_TRY(th_write(call, arg, keepdim ? &kept : &dropped, TH_ANY_LAYOUT, view));
    th_reshape(view, &kept);
    return TH_OK;
}

static THStatus commit_outputs(th_call *call)
{
    struct th_output *const first = call->outputs, *const end = first + call->output_count;
    for (struct th_output *output = first; output < end; output++)
        if (output->staged)
            TH_TRY(th_tensor_reserve(call, output->arg, &output->target));
    for (struct th_output *output = first; output < end; output++) {
        if (output->staged) {
            th_locate(output->arg, &output->target);
            TH_TRY(th_copy_view(call, &output->target, &output->buffer));
        }
    }
    for (struct th_output *output = first; output < end; output++)
        if (output->resized)
            th_tensor_set_layout(output->arg.tensor, &output->target);
    return TH_OK;
}

bool th_finish(th_call *call, THStatus status)
{
    if (status == TH_OK && call->output_count > 0)
        status = commit_outputs(call);
    th_release_scratch(call, 0);
    return th_succeeds(call->function, status);
}
