/* Joins calls that pass over the same rows: a norm with the sum before it and the cast after it, the same backward, and
 * cross-entropy with its gradient. These have several results, which patterns.def cannot say. A step joins an earlier
 * one and goes, so what it reads must be there by then. */
#include "THX/programs/conditions.h"
#include "THX/programs/passes.h"

extern const thx_op thx_op_add, thx_op_to, thx_op_add_norm, thx_op_add_norm_backward, thx_op_layer_norm,
    thx_op_fused_layer_norm, thx_op_native_layer_norm, thx_op_rms_norm, thx_op_fused_rms_norm,
    thx_op_native_layer_norm_backward, thx_op_fused_rms_norm_backward, thx_op_fused_cross_entropy,
    thx_op_fused_cross_entropy_backward, thx_op_cross_entropy_into_gradient;

enum { MOST_OPERANDS = 8, MOST_RESULTS = 4, MOST_STEPS_BETWEEN = 64 };

/* The operands and results of add_norm, and of its backward op. */
enum { INPUT, ADDEND, SHAPE, WEIGHT, BIAS, EPS, CENTRED, DTYPE };
enum { RESULT, SUM, MEAN, RSTD };
enum { GRAD_OUT, GRAD_SUM, SAVED_SUM, SAVED_WEIGHT = 6 };
enum { GRAD_INPUT, GRAD_ADDEND, GRAD_WEIGHT, GRAD_BIAS };

/* A step that can be edited. */
typedef struct {
    const thx_op *op;
    thx_term operands[MOST_OPERANDS];
    int results[MOST_RESULTS];
} call;

static const thx_value *value_of(const thx_pass *pass, int value)
{
    return &pass->b.p->values.items[value];
}

static bool is_absent_or(const thx_pass *pass, int value, THXType type)
{
    return !value || value_of(pass, value)->type == type;
}

/* Whether an operand is a tensor of that type that lies as the kernels want it, with the sizes of `model`. */
static bool has_rows(const thx_pass *pass, thx_term operand, THXType type, int model)
{
    if (!operand.value || value_of(pass, operand.value)->type != type)
        return false;
    const THXTensor layout = thx_layout_of(pass->b.p, operand.value);
    return THXTensor_isContiguous(&layout) && thx_has_sizes_of(pass->b.p, operand.value, model);
}

/* The kept step that has made a value's base, which nothing has written since; or NULL. */
static thx_program_step *source_of(thx_pass *pass, int value, const thx_program_step *user)
{
    const thx_facts facts = *thx_facts_of(pass, value);
    thx_program_step *step =
        value && facts.made_at && !facts.written_at ? &pass->b.p->steps.items[facts.made_at - 1] : NULL;
    return step && step->without_tape == user->without_tape ? step : NULL;
}

/* Whether a value, unless it is none, was before a kept step what it is now. */
static bool precedes(thx_pass *pass, int value, const thx_program_step *step)
{
    const THXProgram *draft = pass->b.p;
    const int position = (int)(step - draft->steps.items), made_at = thx_facts_of(pass, value)->made_at;
    return !value || ((value_of(pass, value_of(pass, value)->base)->is_given || (made_at && made_at <= position)) &&
                      thx_facts_of(pass, thx_memory_of(draft, value))->written_at <= position);
}

static void rewrite(thx_pass *pass, thx_program_step *step, const call *c)
{
    THXScope *s = pass->b.s;
    const thx_term *operands = thx_program_copy(s, pass->b.p, c->operands, c->op->parameter_count, sizeof *operands);
    const int *results = thx_program_copy(s, pass->b.p, c->results, c->op->result_count, sizeof *results);
    STOP_UNLESS(thx_ok(s));
    *step = (thx_program_step){THX_CALL,
                               c->op,
                               .operand_count = c->op->parameter_count,
                               .result_count = c->op->result_count,
                               .operands = operands,
                               .results = results,
                               .without_tape = step->without_tape,
                               .source = step->source};
}

/* The same for a kept step, and says that it has done so. */
static bool rewrite_kept(thx_pass *pass, thx_program_step *step, const call *c)
{
    rewrite(pass, step, c);
    for (int i = 0; i < MOST_RESULTS; i++)
        if (c->results[i])
            thx_facts_of(pass, c->results[i])->made_at = (int)(step - pass->b.p->steps.items) + 1;
    return true;
}

/* Norms. */

static call call_of(const thx_program_step *step)
{
    call c = {.op = step->op};
    memcpy(c.operands, step->operands, step->operand_count * sizeof *c.operands);
    memcpy(c.results, step->results, step->result_count * sizeof *c.results);
    return c;
}

/* Whether add_norm can stand for a step, and how. */
static bool as_forward(const thx_pass *pass, const thx_program_step *step, call *c)
{
    const thx_term *a = step->operands, usual = THX_A_TYPE(THX_AUTO);
    const int *r = step->results, count = step->result_count;
    if (step->op == &thx_op_add_norm)
        *c = call_of(step);
    else if (step->op == &thx_op_layer_norm || step->op == &thx_op_fused_layer_norm ||
             step->op == &thx_op_native_layer_norm)
        *c = (call){&thx_op_add_norm,
                    {a[0], THX_NONE, a[1], a[2], a[3], a[4], THX_A_BOOLEAN(true), usual},
                    {r[0], 0, count > 1 ? r[1] : 0, count > 1 ? r[2] : 0}};
    else if (step->op == &thx_op_rms_norm || step->op == &thx_op_fused_rms_norm)
        *c = (call){&thx_op_add_norm,
                    {a[0], THX_NONE, a[1], a[2], THX_NONE, a[3], THX_A_BOOLEAN(false), usual},
                    {r[0], 0, 0, count > 1 ? r[1] : 0}};
    else
        return false;
    const THXType type = value_of(pass, a[0].value)->type, wide = thx_wide_type(type);
    return a[0].value && r[0] && is_absent_or(pass, c->operands[WEIGHT].value, type) &&
           is_absent_or(pass, c->operands[BIAS].value, type) && is_absent_or(pass, c->results[MEAN], wide) &&
           is_absent_or(pass, c->results[RSTD], wide);
}

/* That op has no derivative, which only a recording cannot be asked for. */
static bool as_backward(const thx_pass *pass, const thx_program_step *step, call *c)
{
    const thx_term *a = step->operands;
    const int *r = step->results;
    if (step->op == &thx_op_add_norm_backward)
        *c = call_of(step);
    else if (step->op == &thx_op_native_layer_norm_backward)
        *c = (call){&thx_op_add_norm_backward, {a[0], THX_NONE, a[1], a[2], a[3], a[4], a[5]}, {r[0], 0, r[1], r[2]}};
    else if (step->op == &thx_op_fused_rms_norm_backward)
        *c = (call){&thx_op_add_norm_backward, {a[0], THX_NONE, a[1], a[2], THX_NONE, a[3], a[4]}, {r[0], 0, r[1]}};
    else
        return false;
    const THXType type = value_of(pass, c->operands[SAVED_SUM].value)->type;
    return pass->b.p->is_recorded && r[0] && is_absent_or(pass, c->operands[SAVED_WEIGHT].value, type) &&
           is_absent_or(pass, c->results[GRAD_WEIGHT], type) && is_absent_or(pass, c->results[GRAD_BIAS], type);
}

static bool joins_norm_to_sum(thx_pass *pass, const thx_program_step *step)
{
    call c;
    if (!as_forward(pass, step, &c) || c.operands[ADDEND].value || c.results[SUM])
        return false;
    const int sum = c.operands[INPUT].value;
    thx_program_step *add = source_of(pass, sum, step);
    if (!add || add->op != &thx_op_add || !thx_is_whole(pass->b.p, sum) ||
        !precedes(pass, c.operands[WEIGHT].value, add) || !precedes(pass, c.operands[BIAS].value, add))
        return false;
    for (int k = 0; k < 2; k++) {
        if (has_rows(pass, add->operands[k], value_of(pass, sum)->type, sum) &&
            has_rows(pass, add->operands[!k], value_of(pass, c.results[RESULT])->type, sum)) {
            c.operands[INPUT] = add->operands[k];
            c.operands[ADDEND] = add->operands[!k];
            c.results[SUM] = thx_facts_of(pass, sum)->reads > 1 ? add->results[0] : 0;
            return rewrite_kept(pass, add, &c);
        }
    }
    return false;
}

static bool joins_sum_to_gradient(thx_pass *pass, const thx_program_step *add)
{
    const int total = add->results[0];
    const THXType type = value_of(pass, total)->type;
    for (int k = 0; k < 2; k++) {
        call c;
        const int own = add->operands[k].value;
        thx_program_step *norm = source_of(pass, own, add);
        if (norm && as_backward(pass, norm, &c) && !c.operands[GRAD_SUM].value && !c.results[GRAD_ADDEND] &&
            thx_same_views(pass->b.p, own, c.results[GRAD_INPUT]) && thx_facts_of(pass, own)->reads == 1 &&
            thx_same_layouts(pass->b.p, own, total) && has_rows(pass, add->operands[!k], type, total) &&
            precedes(pass, add->operands[!k].value, norm)) {
            c.operands[GRAD_SUM] = add->operands[!k];
            c.results[GRAD_INPUT] = total;
            return rewrite_kept(pass, norm, &c);
        }
    }
    return false;
}

static bool joins_rounding(thx_pass *pass, const thx_program_step *cast)
{
    call c;
    const int wide = cast->operands[0].value;
    const thx_value rounded = *value_of(pass, cast->results[0]);
    thx_program_step *norm = source_of(pass, wide, cast);
    if (!norm || norm->results[0] != value_of(pass, wide)->base || !thx_is_narrow(rounded.type) ||
        value_of(pass, wide)->type != THX_FLOAT || !thx_is_reshaped(pass->b.p, wide) ||
        !thx_is_reshaped(pass->b.p, cast->results[0]))
        return false;
    int *place = &c.results[GRAD_ADDEND];
    if (as_forward(pass, norm, &c) && !c.operands[ADDEND].value && thx_facts_of(pass, wide)->reads == 1) {
        c.operands[DTYPE] = THX_A_TYPE(rounded.type);
        place = &c.results[RESULT];
    } else if (!as_backward(pass, norm, &c) || *place ||
               value_of(pass, c.operands[GRAD_OUT].value)->type != rounded.type) {
        return false;
    }
    THXTensor layout = thx_layout_of(pass->b.p, norm->results[0]);
    layout.type = rounded.type;
    *place = thx_add_steady(pass->b.s, pass->b.p, 0, &layout);
    if (*place)
        thx_merge(pass, cast->results[0], *place);
    return rewrite_kept(pass, norm, &c);
}

/* This one leaves the earlier step dead instead. */
static void skip_widening(thx_pass *pass, thx_program_step *step)
{
    call c;
    STOP_UNLESS(as_backward(pass, step, &c) && !c.results[GRAD_ADDEND]);
    const int wide = c.operands[GRAD_OUT].value;
    const thx_program_step *cast = thx_maker_of(pass, wide);
    STOP_UNLESS(cast && cast->op == &thx_op_to && value_of(pass, wide)->type == THX_FLOAT &&
                thx_is_whole(pass->b.p, wide));
    const THXType narrow = value_of(pass, cast->operands[0].value)->type;
    STOP_UNLESS(thx_is_narrow(narrow) && has_rows(pass, cast->operands[0], narrow, wide));
    c.operands[GRAD_OUT] = cast->operands[0];
    thx_facts_of(pass, c.operands[GRAD_OUT].value)->reads++;
    rewrite(pass, step, &c);
}

/* Cross-entropy. */

static bool is_read_after(const thx_pass *pass, int base, const thx_program_step *step)
{
    const thx_program_step *end = pass->b.p->steps.items + pass->b.p->steps.count;
    if (end - step > MOST_STEPS_BETWEEN)
        return true;
    while (++step < end)
        THX_FOR_OPERANDS (value, step)
            if (value_of(pass, value)->base == base)
                return true;
    return false;
}

/* The gradient takes the place of logits that die. If the forward pass can give it, that is the only one. */
static bool joins_cross_entropy(thx_pass *pass, const thx_program_step *step)
{
    THXProgram *draft = pass->b.p;
    const thx_term *a = step->operands;
    const int scale = a[0].value, logits = a[1].value, target = a[2].value, saved = a[3].value,
              result = step->results[0];
    const int base = value_of(pass, logits)->base;
    thx_program_step *forward = (thx_program_step *)thx_maker_of(pass, saved);
    if (!forward || forward->op != &thx_op_fused_cross_entropy || !forward->results[0] || !scale ||
        !thx_same_views(draft, saved, forward->results[1]) ||
        !thx_same_views(draft, logits, forward->operands[0].value) ||
        !thx_same_views(draft, target, forward->operands[1].value) ||
        a[4].constant.as.integer != forward->operands[2].constant.as.integer ||
        a[5].constant.as.integer != forward->operands[3].constant.as.integer || value_of(pass, base)->is_given ||
        value_of(pass, base)->last_use != pass->position || value_of(pass, scale)->base == base ||
        thx_facts_of(pass, logits)->is_pinned || thx_facts_of(pass, result)->is_pinned ||
        !thx_same_layouts(draft, logits, result))
        return false;
    call c = {&thx_op_cross_entropy_into_gradient, {a[0], a[1], a[2], a[4], a[5]}, {forward->results[0]}};
    if (thx_facts_of(pass, saved)->reads == 1 && precedes(pass, scale, forward) &&
        !is_read_after(pass, base, forward)) {
        rewrite(pass, forward, &c);
        thx_facts_of(pass, c.results[0])->made_at = 0;
        thx_facts_of(pass, base)->written_at = draft->steps.count;
    } else {
        const THXTensor layout = thx_layout_of(draft, c.results[0]);
        thx_program_step second = *step;
        c.results[0] = thx_add_steady(pass->b.s, draft, 0, &layout);
        rewrite(pass, &second, &c);
        thx_keep_step(pass, second);
    }
    thx_merge(pass, result, logits);
    return true;
}

static bool joins(thx_pass *pass, thx_program_step *step)
{
    if (step->op == &thx_op_add)
        return joins_sum_to_gradient(pass, step);
    if (step->op == &thx_op_to)
        return joins_rounding(pass, step);
    if (step->op == &thx_op_fused_cross_entropy_backward)
        return joins_cross_entropy(pass, step);
    skip_widening(pass, step);
    return joins_norm_to_sum(pass, step);
}

/* No step moves into or out of the arm of a choice, since those are not steady. */
static void consider(thx_pass *pass, thx_program_step step, TH_UNUSED void *context)
{
    if (!thx_is_pure(pass->b.p, &step) || !joins(pass, &step))
        thx_keep_step(pass, step);
}

/* A narrow addend can join a Float norm only once the cast has. */
void thx_join_rows(THXScope *s, THXProgram *draft, TH_UNUSED int64_t *room)
{
    for (int round = 0; round < 2 && thx_ok(s); round++)
        thx_run_pass(s, draft, consider, NULL);
}
