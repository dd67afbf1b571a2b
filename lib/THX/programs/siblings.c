/* Makes one product of those that multiply the same input by constant weights, as for queries, keys and values. Their
 * results become blocks of its columns. */
#include "THX/programs/layers.h"
#include "THX/programs/passes.h"

/* The blocks stay aligned, and the joined weights leave room for the constants of other plans. */
enum { MOST_SIBLINGS = 16, COLUMN_MULTIPLE = 8, ROOM_LEFT = 64 << 20 };

typedef struct {
    bool is_bound;        /* a base must keep its layout */
    int first;            /* of an input's base: 1 more than the position of the first layer on it that may be joined */
    int next;             /* of such a layer's result: likewise for the next on that base */
    int joined;           /* of a result that has become a block: the whole */
    int64_t start, width; /* and its first column there, and how many it has */
} note;

static int64_t width_of(const thx_value *value)
{
    return value->sizes[value->rank - 1];
}

/* Whether each dimension of a view either steps by whole rows of its base, or stays within a row. */
static bool follows_rows(const thx_value *view, int64_t width)
{
    int64_t column = view->offset % width;
    for (int d = 0; d < view->rank; d++)
        column += view->strides[d] % width == 0 ? 0 : (view->sizes[d] - 1) * view->strides[d];
    return column < width;
}

static void note_bound_bases(const THXProgram *draft, note *notes)
{
    const thx_value *values = draft->values.items;
    for (const thx_program_step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++) {
        THX_FOR_OPERANDS (value, step) {
            const thx_value *base = &values[values[value].base];
            notes[values[value].base].is_bound |= !step->op || step->op->makes_views || !values[value].strides ||
                                                  !base->strides || base->rank == 0 || thx_bytes_of(base) == 0 ||
                                                  !follows_rows(&values[value], width_of(base));
        }
    }
    for (int i = 0; i < draft->outputs.count; i++)
        notes[values[draft->outputs.items[i].value].base].is_bound = true;
}

static bool is_constant(const THXProgram *draft, int value)
{
    return !value || draft->values.items[draft->values.items[value].base].constant;
}

static bool may_join(const THXProgram *draft, const note *notes, const thx_program_step *step, thx_layer *layer)
{
    const thx_value *values = draft->values.items;
    return thx_is_layer(draft, step, layer) && !layer->residual && is_constant(draft, layer->weight) &&
           is_constant(draft, layer->bias) && !values[values[layer->input].base].written_until &&
           !values[step->results[0]].written_until && !notes[step->results[0]].is_bound &&
           width_of(&values[step->results[0]]) % COLUMN_MULTIPLE == 0;
}

static const THXTensor *elements_of(THXScope *s, const THXProgram *draft, int value)
{
    const thx_value *view = &draft->values.items[value];
    return thx_view_in(s, draft->values.items[view->base].constant, view);
}

static thx_term joined_constant(THXScope *s, THXProgram *draft, const THXTensor **parts, int count, int64_t *room)
{
    THXTensor *whole = thx_cat(s, parts, count, 0);
    const int value = thx_ok(s) ? thx_add_steady(s, draft, 0, whole) : 0;
    thx_make_constant(s, draft, value, whole);
    *room -= value ? thx_bytes_of(&draft->values.items[value]) : 0;
    return thx_term_of(draft, value);
}

/* In place of the first of the layers. */
static void join(THXScope *s, THXProgram *draft, note *notes, const int *positions, int count, int64_t *room)
{
    const THXTensor *weights[MOST_SIBLINGS], *biases[MOST_SIBLINGS];
    const thx_program_step first = draft->steps.items[positions[0]];
    THXTensor layout = thx_layout_of(draft, first.results[0]);
    int64_t *width = &layout.shape.size[layout.shape.rank - 1];
    thx_layer layer = {0};
    bool has_bias = false;
    *width = 0;
    for (int i = 0; i < count; i++) {
        const thx_program_step *step = &draft->steps.items[positions[i]];
        note *block = &notes[step->results[0]];
        thx_is_layer(draft, step, &layer);
        block->start = *width;
        block->width = width_of(&draft->values.items[step->results[0]]);
        *width += block->width;
        weights[i] = elements_of(s, draft, layer.weight);
        weights[i] = layer.is_transposed ? thx_t(s, weights[i]) : weights[i];
        biases[i] =
            layer.bias ? elements_of(s, draft, layer.bias) : thx_zeros(s, &block->width, 1, layout.type, draft->device);
        has_bias |= layer.bias != 0;
    }
    thx_set_contiguous_strides(&layout);
    const int joined = thx_add_steady(s, draft, 0, &layout);
    const thx_term weight = joined_constant(s, draft, weights, count, room);
    const thx_term bias = has_bias ? joined_constant(s, draft, biases, count, room) : THX_NONE;
    thx_builder b = {s, .p = draft};
    THX_EMIT(&b, "linear", thx_term_of(draft, layer.input), weight, bias);
    const thx_program_step step = thx_emitted(&b, &first, joined);
    STOP_UNLESS(step.op);
    for (int i = 0; i < count; i++)
        notes[draft->steps.items[positions[i]].results[0]].joined = joined;
    draft->steps.items[positions[0]] = step;
}

/* Takes the first layer off an input's list, with its siblings, as many as there is room for. */
static int take_siblings(const THXProgram *draft, note *notes, int *first, int *positions, int64_t room)
{
    int count = 0, input = 0;
    for (int *link = first; *link && count < MOST_SIBLINGS;) {
        const thx_program_step *step = &draft->steps.items[*link - 1];
        thx_layer layer;
        thx_is_layer(draft, step, &layer);
        input = input ? input : layer.input;
        if (!thx_same_views(draft, input, layer.input))
            break;
        const thx_value *weight = &draft->values.items[layer.weight];
        room -= thx_bytes_of(weight) + weight->sizes[layer.is_transposed] * (int64_t)sizeof(double);
        if (count == 0 || room >= ROOM_LEFT)
            positions[count++] = *link - 1;
        *link = notes[step->results[0]].next;
    }
    return count;
}

/* A row of the old base is now a part of a longer one. */
static void move_into_block(THXScope *s, THXProgram *draft, int value, const note *block)
{
    const int64_t whole = width_of(&draft->values.items[block->joined]), width = block->width;
    THXTensor layout = thx_layout_of(draft, value);
    for (int d = 0; d < layout.shape.rank; d++)
        layout.stride[d] = layout.stride[d] % width == 0 ? layout.stride[d] / width * whole : layout.stride[d];
    thx_set_layout(s, draft, value, block->joined, &layout,
                   layout.offset / width * whole + block->start + layout.offset % width);
}

void thx_join_siblings(THXScope *s, THXProgram *draft, int64_t *room)
{
    STOP_UNLESS(draft->device != THX_CPU);
    const int value_count = draft->values.count;
    note *notes = thx_host_memory(s, value_count, sizeof *notes);
    STOP_UNLESS(notes);
    memset(notes, 0, value_count * sizeof *notes);
    note_bound_bases(draft, notes);
    for (int position = draft->steps.count - 1; position >= 0; position--) {
        const thx_program_step *step = &draft->steps.items[position];
        thx_layer layer;
        if (may_join(draft, notes, step, &layer)) {
            int *first = &notes[draft->values.items[layer.input].base].first;
            notes[step->results[0]].next = *first;
            *first = position + 1;
        }
    }
    for (int v = 1, positions[MOST_SIBLINGS]; v < value_count; v++) {
        for (const int64_t mark = THXScope_mark(s); notes[v].first && thx_ok(s); THXScope_rewind(s, mark, NULL)) {
            const int count = take_siblings(draft, notes, &notes[v].first, positions, *room);
            if (count > 1)
                join(s, draft, notes, positions, count, room);
        }
    }
    STOP_UNLESS(thx_ok(s));
    int kept = 0;
    for (const thx_program_step *step = draft->steps.items; step < draft->steps.items + draft->steps.count; step++)
        if (step->result_count == 0 || step->results[0] >= value_count || !notes[step->results[0]].joined)
            draft->steps.items[kept++] = *step;
    draft->steps.count = kept;
    for (int v = 1; v < value_count; v++) {
        const thx_value *value = &draft->values.items[v];
        if (value->strides && value->base < value_count && notes[value->base].joined)
            move_into_block(s, draft, v, &notes[value->base]);
    }
    thx_finish_program(draft);
}
