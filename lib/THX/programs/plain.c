#include "THX/programs/plain.h"

#include <time.h>

#include "THX/programs/sizes.h"

/* A run has a slot for each value, and owns the handles that its steps put there. */
typedef struct {
    const THXProgram *p;
    THXArgument *slots;
    int position;
    thx_run_options options;
    const THXArgument *begun; /* NULL, or the slots of the run's first part, whose handles it only borrows */
} run;

static bool is_borrowed(const run *r, int value)
{
    return r->p->values.items[value].is_given || (r->begun && r->begun[value].as.tensor);
}

static THXArgument value_at(THXScope *s, const run *r, int value)
{
    if (!thx_is_implicit(r->p, value))
        return r->slots[value];
    const thx_value *view = &r->p->values.items[value];
    return (THXArgument){.kind = THX_ARG_TENSOR, .as.tensor = thx_view_in(s, r->slots[view->base].as.tensor, view)};
}

static THXArgument list_of(THXScope *s, const run *r, const thx_term *operand)
{
    THXArgument list = operand->constant;
    union {
        const THXTensor *tensor;
        int64_t integer;
        double number;
    } *items = thx_host_memory(s, list.count, sizeof *items);
    _Static_assert(sizeof *items == sizeof(void *), "one array serves for every kind of item");
    for (int i = 0; items && i < list.count; i++) {
        const THXArgument *slot = &r->slots[operand->items[i]];
        if (list.kind == THX_ARG_TENSORS)
            items[i].tensor = value_at(s, r, operand->items[i]).as.tensor;
        else if (list.kind == THX_ARG_INTEGERS)
            items[i].integer = operand->items[i] ? slot->as.integer : list.as.integers[i];
        else
            items[i].number = operand->items[i] ? (double)thx_scalar_of(slot).value : list.as.numbers[i];
    }
    list.as.tensors = (const void *)items;
    return list;
}

static THXArgument argument_of(THXScope *s, const run *r, const thx_term *operand)
{
    return operand->value   ? value_at(s, r, operand->value)
           : operand->items ? list_of(s, r, operand)
                            : operand->constant;
}

THXArgument thx_as_parameter(THXScope *s, THXArgument given, int kind)
{
    if (!thx_is_number_kind(given.kind) || (kind != THX_ARG_TENSOR && kind != THX_ARG_NUMBER))
        return given;
    const thx_scalar number = thx_scalar_of(&given);
    if (kind == THX_ARG_NUMBER)
        return (THXArgument){.kind = kind, .as.number = (double)number.value};
    const THXTensor *tensor = given.kind == THX_ARG_BOOLEAN ? thx_number_as(s, THX_BOOL, number.value) : NUMBER(number);
    return (THXArgument){.kind = kind, .as.tensor = tensor};
}

/* The steps that follow count on the layout, though another op may now make the value. */
static void keep_layout(THXScope *s, const thx_value *value, THXTensor *made)
{
    REQUIRE(made->type == value->type, "a result is %s, not %s", THXType_name(made->type), THXType_name(value->type));
    STOP_UNLESS(thx_bytes_of(value) > 0);
    STOP_UNLESS(made->offset != 0 || !thx_lies_as(value, made->shape.rank, made->shape.size, made->stride));
    THXTensor *moved = thx_view_in(s, thx_empty_like(s, made, THX_AUTO, THX_DEFAULT_DEVICE), value);
    DO(THX_copy(moved, made));
    STOP_UNLESS(thx_ok(s));
    const THXTensor old = *made;
    *made = *moved;
    *moved = old;
}

static void settle(THXScope *s, const thx_value *value, THXTensor *made, bool is_old)
{
    if (value->names)
        DO(THXTensor_setNames(made, value->names, value->rank));
    STOP_UNLESS(value->sizes);
    thx_shape shape = {.rank = value->rank};
    memcpy(shape.size, value->sizes, shape.rank * sizeof *shape.size);
    REQUIRE(thx_same_sizes(&made->shape, &shape), "a result is %s, but the calls that follow were recorded for %s",
            THX_TEXT(&made->shape), THX_TEXT(&shape));
    if (value->strides && !value->is_given && made->storage && !is_old)
        keep_layout(s, value, made);
}

/* Fresh, unless there is memory to use again, or the op would not choose the value's layout. */
static void make_slot(THXScope *s, run *r, const thx_program_step *step, int value)
{
    const thx_value *made = &r->p->values.items[value];
    THXTensor *handle = made->is_rearranged
                            ? thx_view_in(s, thx_empty(s, made->sizes, made->rank, made->type, r->p->device), made)
                            : thx_fresh(s);
    if (r->options.pool && thx_ok(s))
        thx_reuse_memory(r->options.pool, handle, r->p, step, value, r->slots);
    else if (r->options.place && r->position == r->p->steps.count - 1 && thx_ok(s))
        thx_share(handle, r->options.place);
    else if (r->options.has_heirs && thx_ok(s))
        thx_inherit_memory(handle, r->p, value, r->position, r->slots);
    r->slots[value] = (THXArgument){.kind = THX_ARG_TENSOR, .as.tensor = thx_take_out(s, handle)};
}

static void call(THXScope *s, run *r, const thx_program_step *step)
{
    const thx_op *op = step->op;
    for (const int *made = step->results; made < step->results + step->result_count; made++)
        if (*made && !thx_is_implicit(r->p, *made) && !r->slots[*made].as.tensor)
            make_slot(s, r, step, *made);
    THXArgument arguments[THX_MOST_PARAMETERS];
    for (int k = 0; k < op->parameter_count; k++)
        arguments[k] = thx_as_parameter(s, argument_of(s, r, &step->operands[k]), op->parameters[k].kind);
    STOP_UNLESS(thx_ok(s));
    if (step->in_place) {
        DO(thx_run_in_place(op, s->function, arguments));
        return;
    }

    const int64_t count = thx_handle_count(op, arguments);
    REQUIRE(count == step->result_count, "there are %" PRId64 " results, but the program has %d", count,
            step->result_count);
    THXTensor *few[THX_MOST_RESULTS];
    THXTensor **handles = count <= THX_MOST_RESULTS ? few : thx_host_memory(s, count, sizeof(void *));
    STOP_UNLESS(handles);
    for (int i = 0; i < count; i++)
        handles[i] = (THXTensor *)value_at(s, r, step->results[i]).as.tensor;
    void *results[THX_MOST_RESULTS] = {0};
    const int singles = op->result_count - (op->list_length != NULL);
    for (int i = 0; i < count; i++)
        if (handles[i])
            results[THMin(i, singles)] = i < singles ? (void *)handles[i] : &handles[singles];
    DO(thx_run(op, s->function, arguments, results));
    for (int i = 0; i < count && thx_ok(s); i++)
        settle(s, &r->p->values.items[step->results[i]], handles[i], thx_is_implicit(r->p, step->results[i]));
}

static void compute(THXScope *s, run *r, const thx_program_step *step)
{
    THXArgument operands[THX_MOST_SIZE_OPERANDS] = {0};
    for (int k = 0; k < step->operand_count; k++)
        operands[k] = argument_of(s, r, &step->operands[k]);
    const int result = step->results[0];
    STOP_UNLESS(thx_ok(s));
    r->slots[result] = thx_compute(s, step->function, operands, r->p->values.items[result].kind);
}

static void free_value(const run *r, int value)
{
    if (r->slots[value].kind == THX_ARG_TENSOR && !is_borrowed(r, value)) {
        if (r->options.pool && r->p->values.items[value].strides)
            thx_save_memory(r->options.pool, (THXTensor *)r->slots[value].as.tensor);
        THXTensor_free((THXTensor *)r->slots[value].as.tensor);
        r->slots[value].as.tensor = NULL;
    }
}

static void free_if_done(int value, void *context)
{
    const run *r = context;
    value = thx_is_implicit(r->p, value) ? r->p->values.items[value].base : value;
    if (r->p->values.items[value].last_use == r->position)
        free_value(r, value);
}

static void take_step(THXScope *s, run *r, const thx_program_step *step)
{
    const int64_t mark = THXScope_mark(s);
    const bool was_taping = step->without_tape && THXTape_enable(false);
    if (step->kind == THX_CALL)
        call(s, r, step);
    else
        compute(s, r, step);
    if (was_taping)
        THXTape_enable(true);
    THXScope_rewind(s, mark, NULL);
    if (!thx_ok(s) && step->kind == THX_CALL) {
        const THStatus status = s->status;
        const thx_reason reason = thx_take_back_failure(s);
        thx_fail(s, status, "%s (in call %d, %s)", reason.text, r->p->is_draft ? step->source : r->position,
                 step->op->name);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void take_steps(THXScope *s, run *r, int end)
{
    double *seconds = r->options.seconds;
    int skipping = 0; /* how many choices deep we are in an arm that was not chosen */
    for (; r->position < end && thx_ok(s); r->position++) {
        const thx_program_step *step = &r->p->steps.items[r->position];
        const double began = seconds ? now() : 0;
        const bool is_taken = !skipping;
        if (step->kind == THX_IF)
            skipping += skipping || !argument_of(s, r, step->operands).as.integer;
        else if (step->kind == THX_ELSE)
            skipping = skipping > 1 ? skipping : !skipping;
        else if (step->kind == THX_END)
            skipping -= skipping > 0;
        else if (!skipping)
            take_step(s, r, step);
        if (r->options.observer && thx_ok(s))
            r->options.observer(s, r->options.context, r->position, is_taken, r->slots);
        thx_visit_values(step, free_if_done, r);
        if (seconds) {
            DO(THXSynchronize(r->p->device));
            seconds[r->position] = now() - began;
        }
    }
}

/* An output takes over its slot's handle if that memory is the run's own, and no later output has it. */
static THXTensor *output_at(THXScope *s, run *r, int value, bool is_last)
{
    const int64_t mark = THXScope_mark(s);
    THXTensor *tensor = (THXTensor *)value_at(s, r, value).as.tensor;
    if (!is_last || !tensor || is_borrowed(r, value) || is_borrowed(r, r->p->values.items[value].base) ||
        !THXTensor_isContiguous(tensor))
        return THXScope_rewind(s, mark, thx_clone(s, tensor)); /* so that no view of borrowed memory stays */
    THXTensor *output = thx_fresh(s);
    if (thx_ok(s)) {
        *output = *tensor;
        *tensor = THX_FRESH;
    }
    return output;
}

static void take_outputs(THXScope *s, run *r, THXTensor **outputs, int count)
{
    const thx_port *ports = r->p->outputs.items;
    int *last = count > 1 ? thx_host_memory(s, r->p->values.count, sizeof *last) : NULL; /* for each base */
    for (int i = 0; last && i < count; i++)
        last[r->p->values.items[ports[i].value].base] = i;
    for (int i = 0; i < count && thx_ok(s); i++)
        outputs[i] = output_at(s, r, ports[i].value, !last || last[r->p->values.items[ports[i].value].base] == i);
}

static void fill_slots(const run *r, const THXTensor *const *inputs)
{
    const THXProgram *p = r->p;
    memset(r->slots, 0, p->values.count * sizeof *r->slots);
    for (int i = 0; i < p->inputs.count; i++)
        r->slots[p->inputs.items[i].value] = (THXArgument){.kind = THX_ARG_TENSOR, .as.tensor = inputs[i]};
    for (const thx_port *weight = p->weights.items; weight < p->weights.items + p->weights.count; weight++)
        r->slots[weight->value] = (THXArgument){.kind = THX_ARG_TENSOR, .as.tensor = weight->tensor};
}

static void free_values(const run *r)
{
    for (int value = 1; value < r->p->values.count; value++)
        free_value(r, value);
}

static void finish(THXScope *s, run *r, THXTensor **outputs, int count)
{
    take_steps(s, r, r->p->steps.count);
    take_outputs(s, r, outputs, count);
    free_values(r);
}

void thx_run_plainly(THXScope *s, const THXProgram *p, const THXTensor *const *inputs, THXTensor **outputs, int count,
                     thx_run_options options)
{
    run r = {p, thx_host_memory(s, p->values.count, sizeof *r.slots), .options = options};
    STOP_UNLESS(r.slots);
    fill_slots(&r, inputs);
    finish(s, &r, outputs, count);
}

THXArgument *thx_begin_run(THXScope *s, const THXProgram *p, const THXTensor *const *inputs, int end,
                           thx_run_options options)
{
    run r = {p, thx_host_allocation(s, p->values.count * sizeof *r.slots), .options = options};
    if (r.slots) {
        fill_slots(&r, inputs);
        take_steps(s, &r, end);
    }
    return r.slots;
}

void thx_end_run(THXScope *s, const THXProgram *p, const THXArgument *begun, int end, THXTensor **outputs, int count,
                 thx_run_options options)
{
    run r = {p, thx_host_memory(s, p->values.count, sizeof *r.slots), end, options, begun};
    STOP_UNLESS(r.slots);
    memcpy(r.slots, begun, p->values.count * sizeof *r.slots);
    finish(s, &r, outputs, count);
}

void thx_free_slots(const THXProgram *p, THXArgument *slots)
{
    if (slots)
        free_values(&(run){p, .slots = slots});
    THFree(slots);
}
