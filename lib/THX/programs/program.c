#include "THX/programs/program.h"

#include "THX/programs/sizes.h"

typedef struct thx_block {
    struct thx_block *older;
    size_t used, size;
    max_align_t bytes[];
} thx_block;

enum { BLOCK_BYTES = 1 << 14, MOST_ITEMS = 1 << 28 };

void *thx_host_allocation(THXScope *s, size_t bytes)
{
    void *memory = thx_ok(s) ? THTryAlloc((ptrdiff_t)bytes) : NULL;
    if (!memory)
        thx_fail(s, TH_NO_MEMORY, "out of host memory for %zu bytes", bytes);
    return memory;
}

THXProgram *thx_new_program(THXScope *s, int device)
{
    THXProgram *p = thx_host_allocation(s, sizeof *p);
    if (!p)
        return NULL;
    *p = (THXProgram){.most_bytes = SIZE_MAX,
                      .most_steps = MOST_ITEMS,
                      .device = device,
                      .turn = PTHREAD_MUTEX_INITIALIZER,
                      .passes = THX_DEFAULT_PASSES,
                      .uses_graphs = true,
                      .graphs_lock = PTHREAD_MUTEX_INITIALIZER};
    if (THX_APPEND(p->values, (thx_value){.rank = -1, .is_given = true}) &&
        THX_APPEND(p->symbols, (thx_symbol){.name = NULL}))
        return p;
    THXProgram_free(p);
    return NULL;
}

void THXProgram_free(THXProgram *self)
{
    if (!self)
        return;
    if (self->graphs)
        self->free_graphs(self->graphs);
    if (self->plans)
        self->free_plans(self->plans);
    for (int i = self->borrowed_weights; i < self->weights.count; i++)
        THXTensor_free(self->weights.items[i].tensor);
    for (thx_block *block = self->memory, *older; block; block = older) {
        older = block->older;
        THFree(block);
    }
    void *const parts[] = {self->values.items,
                           self->steps.items,
                           self->symbols.items,
                           self->inputs.items,
                           self->outputs.items,
                           self->weights.items,
                           self};
    for (int i = 0; i < TH_COUNT_OF(parts); i++)
        THFree(parts[i]);
}

static bool spend(THXScope *s, THXProgram *p, size_t bytes)
{
    p->bytes += bytes;
    return CHECK(p->bytes <= p->most_bytes, "its calls take over %zu MiB", p->most_bytes >> 20);
}

void *thx_program_memory(THXScope *s, THXProgram *p, int64_t count, size_t item_bytes)
{
    if (!CHECK(count >= 0 && count <= MOST_ITEMS, "a list of %" PRId64 " items is too long", count))
        return NULL;
    const size_t unit = _Alignof(max_align_t), bytes = (count * item_bytes + unit - 1) / unit * unit;
    if (!p->memory || bytes > p->memory->size - p->memory->used) {
        const size_t size = THMax(bytes, (size_t)BLOCK_BYTES);
        thx_block *block = spend(s, p, size) ? thx_host_allocation(s, sizeof *block + size) : NULL;
        if (!block)
            return NULL;
        *block = (thx_block){p->memory, 0, size};
        p->memory = block;
    }
    void *memory = (char *)p->memory->bytes + p->memory->used;
    p->memory->used += bytes;
    return memset(memory, 0, bytes);
}

void *thx_program_copy(THXScope *s, THXProgram *p, const void *items, int64_t count, size_t item_bytes)
{
    void *copy = thx_program_memory(s, p, count, item_bytes);
    return copy && items ? memcpy(copy, items, count * item_bytes) : copy;
}

const char *thx_program_text(THXScope *s, THXProgram *p, const char *text, size_t length)
{
    char *copy = thx_program_memory(s, p, (int64_t)length + 1, 1);
    return copy ? memcpy(copy, text, length) : "";
}

bool thx_make_room(THXScope *s, void **items, int count, int *room, size_t item_bytes)
{
    if (count < *room || !CHECK(count < MOST_ITEMS, "the program is too long"))
        return thx_ok(s);
    const int wider = THMax(2 * count, 8);
    void *moved = thx_host_allocation(s, wider * item_bytes);
    if (!moved)
        return false;
    if (count > 0)
        memcpy(moved, *items, count * item_bytes);
    THFree(*items);
    *items = moved;
    *room = wider;
    return true;
}

int thx_add_value(THXScope *s, THXProgram *p, THXArgumentKind kind, THXType type, int rank)
{
    const int number = p->values.count;
    const thx_value value = {kind, type, rank, .base = number};
    return spend(s, p, sizeof value) && THX_APPEND(p->values, value) ? number : 0;
}

int thx_add_weight(THXScope *s, THXProgram *p, const char *name, const THXTensor *tensor, bool is_parameter)
{
    const thx_port weight = {thx_program_text(s, p, name, strlen(name)),
                             thx_add_value(s, p, THX_ARG_TENSOR, tensor->type, tensor->shape.rank),
                             .tensor = thx_take_out(s, thx_shared(s, tensor)), .is_parameter = is_parameter};
    if (!weight.tensor || !THX_APPEND(p->weights, weight)) {
        THXTensor_free(weight.tensor);
        return 0;
    }
    weight.tensor->is_fixed = true;
    p->values.items[weight.value].is_given = true;
    return weight.value;
}

static void note_bases(thx_value *values, const thx_program_step *step)
{
    const int viewed = step->op && step->op->makes_views ? step->operands[0].value : 0;
    for (int i = 0; viewed && i < step->result_count; i++)
        if (step->results[i])
            values[step->results[i]].base = values[viewed].base;
}

void thx_add_step(THXScope *s, THXProgram *p, thx_program_step step)
{
    REQUIRE(p->steps.count < p->most_steps, "it makes over %d calls", p->most_steps);
    step.operands = thx_program_copy(s, p, step.operands, step.operand_count, sizeof *step.operands);
    step.results = thx_program_copy(s, p, step.results, step.result_count, sizeof *step.results);
    if (THX_APPEND(p->steps, step))
        note_bases(p->values.items, &step);
}

static void lay_out(THXTensor *tensor, const thx_value *value)
{
    tensor->offset += value->offset;
    tensor->shape.rank = value->rank;
    memcpy(tensor->shape.size, value->sizes, value->rank * sizeof *value->sizes);
    memcpy(tensor->stride, value->strides, value->rank * sizeof *value->strides);
}

THXTensor thx_layout_of(const THXProgram *p, int value)
{
    THXTensor layout = {p->values.items[value].type, .device = p->device};
    lay_out(&layout, &p->values.items[value]);
    return layout;
}

THXTensor *thx_view_in(THXScope *s, const THXTensor *base, const thx_value *value)
{
    THXTensor *view = thx_shared(s, base);
    if (thx_ok(s))
        lay_out(view, value);
    return view;
}

int64_t thx_bytes_of(const thx_value *value)
{
    uint64_t bytes = th_width(thx_stored_type(value->type));
    for (int d = 0; d < value->rank; d++)
        bytes *= value->sizes[d];
    return (int64_t)bytes;
}

bool thx_lies_as(const thx_value *value, int rank, const int64_t *sizes, const int64_t *strides)
{
    bool same = value->rank == rank;
    for (int d = 0; same && d < rank; d++)
        same = value->sizes[d] == sizes[d] && (sizes[d] <= 1 || value->strides[d] == strides[d]);
    return same;
}

THXArgument thx_constant_item(const THXArgument *list, int i)
{
    switch (list->kind) {
    case THX_ARG_INTEGERS:
        return (THXArgument){.kind = THX_ARG_INTEGER, .as.integer = list->as.integers[i]};
    case THX_ARG_NUMBERS:
        return (THXArgument){.kind = THX_ARG_NUMBER, .as.number = list->as.numbers[i]};
    case THX_ARG_BOOLEANS:
        return (THXArgument){.kind = THX_ARG_BOOLEAN, .as.integer = list->as.booleans[i]};
    case THX_ARG_TEXTS:
        return (THXArgument){.kind = THX_ARG_TEXT, .as.text = list->as.texts[i]};
    default:
        return (THXArgument){.kind = THX_ARG_NONE};
    }
}

bool thx_writes_operand(const thx_program_step *step, int k)
{
    if (!step->op)
        return false;
    const thx_term *flag = &step->operands[step->op->derivative.updated_if];
    const bool this_time = step->op->derivative.updated >> k & 1 && (flag->value || flag->constant.as.integer);
    return this_time || step->op->parameters[k].flags & THX_UPDATED || (k == 0 && step->in_place);
}

void thx_visit_values(const thx_program_step *step, void (*visit)(int value, void *context), void *context)
{
    for (const thx_term *operand = step->operands; operand < step->operands + step->operand_count; operand++) {
        if (operand->value)
            visit(operand->value, context);
        for (int i = 0; operand->items && i < operand->constant.count; i++)
            if (operand->items[i])
                visit(operand->items[i], context);
    }
    for (int i = 0; i < step->result_count; i++)
        if (step->results[i])
            visit(step->results[i], context);
}

typedef struct {
    thx_value *values;
    int position;
} place;

static void note_use(int value, void *context)
{
    const place *at = context;
    value = at->values[value].strides ? at->values[value].base : value;
    at->values[value].last_use = at->values[value].is_given ? INT_MAX : at->position;
}

static void note_writes(thx_value *values, const thx_program_step *step, int position)
{
    for (int i = 0; step->overwrites && i < step->result_count; i++)
        values[values[step->results[i]].base].written_until = position + 1;
    for (int k = 0; k < step->operand_count; k++) {
        const thx_term *operand = &step->operands[k];
        if (!thx_writes_operand(step, k))
            continue;
        values[values[operand->value].base].written_until = position + 1;
        for (int i = 0; operand->items && i < operand->constant.count; i++)
            values[values[operand->items[i]].base].written_until = position + 1;
    }
}

void thx_finish_program(THXProgram *p)
{
    thx_value *values = p->values.items;
    for (int v = 0; v < p->values.count; v++)
        values[v].written_until = 0;
    for (int i = 0; i < p->steps.count; i++) {
        thx_visit_values(&p->steps.items[i], note_use, &(place){values, i});
        note_bases(values, &p->steps.items[i]);
        note_writes(values, &p->steps.items[i], i);
        p->needs_host |= p->steps.items[i].function && p->steps.items[i].function->waits;
    }
    for (int i = 0; i < p->outputs.count; i++)
        note_use(p->outputs.items[i].value, &(place){values, INT_MAX});
    p->writes_weights = false;
    for (int i = 0; i < p->weights.count; i++)
        p->writes_weights |= values[p->weights.items[i].value].written_until > 0;
}

const char *thx_step_name(const thx_program_step *step)
{
    static const char *const words[] = {[THX_IF] = "if", [THX_ELSE] = "else", [THX_END] = "end"};
    return step->op ? step->op->name : step->function ? step->function->name : words[step->kind];
}

thx_reason thx_take_back_failure(THXScope *s)
{
    thx_reason reason;
    const char *colon = strstr(THLastError(), ": ");
    snprintf(reason.text, sizeof reason.text, "%s", colon ? colon + 2 : THLastError());
    s->status = TH_OK;
    return reason;
}

static const thx_port *port_at(const thx_ports *ports, int index)
{
    static const thx_port none;
    return ports && index >= 0 && index < ports->count ? &ports->items[index] : &none;
}

const char *THXProgram_inputName(const THXProgram *self, int index)
{
    return port_at(self ? &self->inputs : NULL, index)->name;
}

const char *THXProgram_outputName(const THXProgram *self, int index)
{
    return port_at(self ? &self->outputs : NULL, index)->name;
}

const char *THXProgram_weightName(const THXProgram *self, int index)
{
    return port_at(self ? &self->weights : NULL, index)->name;
}

THXTensor *THXProgram_weight(const THXProgram *self, int index)
{
    return port_at(self ? &self->weights : NULL, index)->tensor;
}

bool THXProgram_isParameter(const THXProgram *self, int index)
{
    return port_at(self ? &self->weights : NULL, index)->is_parameter;
}
