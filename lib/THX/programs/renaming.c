/* Networks often add and rectify in place, which hides those steps from the patterns. So after a convolution or a batch
 * norm, such a step makes a new value, which stands for the old one from there on. */
#include "THX/programs/match.h"
#include "THX/programs/passes.h"

extern const thx_op thx_op_add, thx_op_relu;

/* Of a base, as it was before the pass. */
typedef struct {
    int now; /* the base that stands for it, or 0 */
    bool is_image, is_pinned;
} name;

typedef struct {
    THXProgram *draft;
    name *names;
} renamer;

static name *name_of(const renamer *r, int value)
{
    return &r->names[r->draft->values.items[value].base];
}

static int renamed(THXScope *s, const renamer *r, int value)
{
    const int now = name_of(r, value)->now;
    if (!now || r->draft->values.items[value].base == value)
        return now ? now : value;
    const THXTensor layout = thx_layout_of(r->draft, value);
    return thx_add_steady(s, r->draft, now, &layout);
}

static const int *all_renamed(THXScope *s, const renamer *r, const int *values, int count)
{
    int *copy = thx_program_copy(s, r->draft, values, count, sizeof *values);
    for (int i = 0; copy && i < count; i++)
        copy[i] = renamed(s, r, copy[i]);
    return copy ? copy : values;
}

static void rename_in(THXScope *s, const renamer *r, thx_program_step *step)
{
    bool has_old = false;
    THX_FOR_OPERANDS (value, step)
        has_old |= name_of(r, value)->now != 0;
    if (step->overwrites)
        step->results = all_renamed(s, r, step->results, step->result_count);
    thx_term *operands =
        has_old ? thx_program_copy(s, r->draft, step->operands, step->operand_count, sizeof *operands) : NULL;
    STOP_UNLESS(operands);
    for (thx_term *operand = operands; operand < operands + step->operand_count; operand++) {
        operand->value = renamed(s, r, operand->value);
        if (operand->items)
            operand->items = all_renamed(s, r, operand->items, operand->constant.count);
    }
    step->operands = operands;
}

static bool continues_images(const renamer *r, const thx_program_step *step)
{
    if ((step->op != &thx_op_add && step->op != &thx_op_relu) || !thx_has_steady_operands(r->draft, step))
        return false;
    bool continues = false;
    THX_FOR_OPERANDS (value, step)
        continues |= name_of(r, value)->is_image;
    return continues;
}

static bool can_make_anew(const renamer *r, const thx_program_step *step)
{
    const thx_value *values = r->draft->values.items;
    const int self = step->operands[0].value, other = step->operands[step->operand_count - 1].value;
    return other && values[other].type == values[self].type && thx_is_whole(r->draft, self) &&
           !values[values[self].base].is_given && !name_of(r, self)->is_pinned;
}

static void consider(THXScope *s, const renamer *r, thx_program_step *step, bool is_in_choice)
{
    const bool continues = !is_in_choice && continues_images(r, step);
    const bool makes_images =
        continues || (step->op && (strstr(step->op->name, "conv") || strstr(step->op->name, "batch_norm")));
    if (makes_images && step->result_count > 0 && step->results[0])
        name_of(r, step->results[0])->is_image = true;
    const int self = continues && step->in_place && can_make_anew(r, step) ? step->operands[0].value : 0;
    rename_in(s, r, step);
    STOP_UNLESS(self);
    const THXTensor layout = thx_layout_of(r->draft, self);
    const int made = thx_add_steady(s, r->draft, 0, &layout);
    STOP_UNLESS(step->results = thx_program_copy(s, r->draft, &made, 1, sizeof made));
    step->result_count = 1;
    step->in_place = false;
    *name_of(r, self) = (name){made, .is_image = true};
}

void thx_rename_writes(THXScope *s, THXProgram *draft, TH_UNUSED int64_t *room)
{
    const renamer r = {draft, thx_host_memory(s, draft->values.count, sizeof *r.names)};
    STOP_UNLESS(r.names);
    memset(r.names, 0, draft->values.count * sizeof *r.names);
    thx_program_step *steps = draft->steps.items;
    for (int i = 0; i < draft->steps.count; i++)
        THX_FOR_OPERANDS (value, &steps[i])
            name_of(&r, value)->is_pinned |= !steps[i].op || steps[i].op->makes_views;
    for (int i = 0, depth = 0; i < draft->steps.count && thx_ok(s); i++) {
        depth += (steps[i].kind == THX_IF) - (steps[i].kind == THX_END);
        consider(s, &r, &steps[i], depth > 0);
    }
    for (int i = 0; i < draft->outputs.count && thx_ok(s); i++)
        draft->outputs.items[i].value = renamed(s, &r, draft->outputs.items[i].value);
    if (thx_ok(s))
        thx_finish_program(draft);
}
