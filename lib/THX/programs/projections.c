/* Products with one row: the tests of their patterns, and the pass that joins those with one input. */
#include <float.h>

#include "THX/programs/conditions.h"
#include "THX/programs/passes.h"

extern const thx_op thx_op_projection;

enum { INPUT, WEIGHTS, BIASES, NORM_WEIGHT, EPS, GATED, RESIDUAL, OPERAND_COUNT };
enum { MOST_WEIGHTS = 3 };

#define IS_BOUND(name) (m->bound >> (#name[0] - 'a') & 1)

static double number_of(thx_term term)
{
    return (double)thx_scalar_of(&term.constant).value;
}

static bool is_one_row(const thx_value *value)
{
    return value->rank > 0 && thx_bytes_of(value) > 0 &&
           thx_bytes_of(value) == value->sizes[value->rank - 1] * (int64_t)th_width(thx_stored_type(value->type));
}

bool thx_projects_row(thx_match *m)
{
    if (!thx_has_one_type(m) || !is_one_row(&VALUE(x)) || VALUE(x).type != VALUE(w).type || VALUE(w).strides[1] != 1)
        return false;
    if (!IS_BOUND(g))
        return true;
    if (isnan(number_of(LETTER(e))))
        LETTER(e) = THX_A_NUMBER(VALUE(x).type == THX_DOUBLE ? DBL_EPSILON : FLT_EPSILON);
    return LETTER(g).value && VALUE(g).type == VALUE(x).type && number_of(LETTER(e)) >= 0;
}

bool thx_gates_row(thx_match *m)
{
    return thx_projects_row(m) && thx_same_layouts(m->pass->b.p, LETTER(w).value, LETTER(u).value) &&
           (!IS_BOUND(f) || number_of(LETTER(e)) == number_of(LETTER(f)));
}

bool thx_adds_to_row(thx_match *m)
{
    return thx_projects_row(m) && thx_has_sizes_of(m->pass->b.p, LETTER(r).value, m->parts[1].results[0]);
}

/* The pass. The first of the projections comes to make one vector, of which each result is a part. */

typedef struct {
    int made_at; /* as in thx_facts, for the last projection that others may join */
    bool is_joined;
} leader;

static bool may_join(thx_pass *pass, const thx_program_step *step)
{
    return step->op == &thx_op_projection && thx_is_pure(pass->b.p, step) && step->operands[NORM_WEIGHT].value &&
           !step->operands[GATED].constant.as.integer && !step->operands[RESIDUAL].value &&
           is_one_row(&pass->b.p->values.items[step->results[0]]) && !thx_facts_of(pass, step->results[0])->is_pinned;
}

/* Whether the step would have given the same in the place of `first`. Number 0 knows of writes to inputs and weights.
 */
static bool can_move(thx_pass *pass, const thx_program_step *step, const thx_program_step *first, int made_at)
{
    const THXProgram *draft = pass->b.p;
    const thx_term *a = first->operands, *b = step->operands;
    bool can = thx_same_views(draft, a[INPUT].value, b[INPUT].value) &&
               thx_same_views(draft, a[NORM_WEIGHT].value, b[NORM_WEIGHT].value) &&
               number_of(a[EPS]) == number_of(b[EPS]) &&
               thx_length_of(a[WEIGHTS]) + thx_length_of(b[WEIGHTS]) <= MOST_WEIGHTS;
    THX_FOR_OPERANDS (value, step) {
        const bool is_there = draft->values.items[draft->values.items[value].base].is_given ||
                              thx_same_views(draft, value, a[INPUT].value) ||
                              thx_same_views(draft, value, a[NORM_WEIGHT].value);
        can &= is_there && thx_facts_of(pass, thx_memory_of(draft, value))->written_at < made_at;
    }
    return can;
}

static thx_term joined_lists(thx_builder *b, thx_term first, thx_term second)
{
    thx_term items[MOST_WEIGHTS];
    const int count = thx_length_of(first), all = count + thx_length_of(second);
    for (int i = 0; i < all; i++)
        items[i] = i < count ? thx_item_of(b->p, first, i) : thx_item_of(b->p, second, i - count);
    return thx_list_of(b, items, all);
}

/* Makes `part` the elements of `whole` from `offset` on. */
static void place_in(thx_pass *pass, int whole, int part, int64_t offset)
{
    THXTensor layout = thx_layout_of(pass->b.p, part);
    layout.offset = offset;
    const int view = thx_add_steady(pass->b.s, pass->b.p, whole, &layout);
    if (view)
        thx_merge(pass, part, view);
}

static void join(thx_pass *pass, leader *lead, const thx_program_step *step)
{
    THXScope *s = pass->b.s;
    THXProgram *draft = pass->b.p;
    thx_program_step *first = &draft->steps.items[lead->made_at - 1];
    THXTensor layout = thx_layout_of(draft, first->results[0]);
    const int last = layout.shape.rank - 1;
    const int64_t offset = layout.shape.size[last];
    layout.shape.size[last] += draft->values.items[step->results[0]].sizes[last];
    thx_set_contiguous_strides(&layout);
    const int whole = lead->is_joined ? first->results[0] : thx_add_steady(s, draft, 0, &layout);
    thx_set_layout(s, draft, whole, whole, &layout, 0);
    thx_term *operands = thx_program_copy(s, draft, first->operands, OPERAND_COUNT, sizeof *operands);
    STOP_UNLESS(thx_ok(s));
    operands[WEIGHTS] = joined_lists(&pass->b, operands[WEIGHTS], step->operands[WEIGHTS]);
    operands[BIASES] = joined_lists(&pass->b, operands[BIASES], step->operands[BIASES]);
    if (!lead->is_joined)
        place_in(pass, whole, first->results[0], 0);
    place_in(pass, whole, step->results[0], offset);
    first->operands = operands;
    *(int *)first->results = whole;
    lead->is_joined = true;
}

static void consider(thx_pass *pass, thx_program_step step, void *context)
{
    leader *lead = context;
    const THXProgram *draft = pass->b.p;
    const bool may = may_join(pass, &step);
    if (may && lead->made_at && can_move(pass, &step, &draft->steps.items[lead->made_at - 1], lead->made_at)) {
        join(pass, lead, &step);
        return;
    }
    thx_keep_step(pass, step);
    if (may)
        *lead = (leader){draft->steps.count, false};
}

void thx_join_projections(THXScope *s, THXProgram *draft, TH_UNUSED int64_t *room)
{
    thx_run_pass(s, draft, consider, &(leader){0});
}
