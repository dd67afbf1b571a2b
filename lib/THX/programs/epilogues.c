/* Has a product do what is next done to its result. Some of these give a product a second result, which no row of
 * patterns.def can. */
#include "THX/programs/layers.h"
#include "THX/programs/passes.h"

extern const thx_op thx_op_add, thx_op_gelu, thx_op_gelu_backward, thx_op_relu, thx_op_sum, thx_op_to, thx_op_wide_mm;

enum { MOST_STEPS_BACK = 8 };

/* A layer whose result a step reads whole, and element for element with its own. */
typedef struct {
    thx_layer layer;
    thx_program_step step;
    int position; /* among the steps that are kept */
    bool is_shared;
} source;

static const thx_value *value_at(const thx_pass *pass, int value)
{
    return &pass->b.p->values.items[value];
}

/* Whether an operand has the elements of the result, in the same order. */
static bool runs_along(const thx_pass *pass, int operand, int result)
{
    const thx_value *given = value_at(pass, operand), *made = value_at(pass, result);
    return operand && thx_lies_as(given, made->rank, made->sizes, made->strides) && thx_is_reshaped(pass->b.p, result);
}

static bool finds_source(thx_pass *pass, const thx_program_step *step, int k, source *found)
{
    const int operand = step->operands[k].value;
    const thx_program_step *maker = operand ? thx_maker_of(pass, operand) : NULL;
    if (!thx_is_layer(pass->b.p, maker, &found->layer) || !thx_is_reshaped(pass->b.p, operand) ||
        !runs_along(pass, operand, step->results[0]))
        return false;
    found->step = *maker;
    found->position = (int)(maker - pass->b.p->steps.items);
    found->is_shared = thx_facts_of(pass, operand)->reads > 1;
    return true;
}

/* A new base in the shape of the product, which becomes the memory of the step's result. */
static int result_for(thx_pass *pass, const source *from, const thx_program_step *step)
{
    THXTensor layout = thx_layout_of(pass->b.p, from->step.results[0]);
    layout.type = value_at(pass, step->results[0])->type;
    const int made = thx_add_steady(pass->b.s, pass->b.p, 0, &layout);
    if (made)
        thx_merge(pass, step->results[0], made);
    return made;
}

static thx_term view_of(thx_pass *pass, int model, THXTensor layout)
{
    layout.offset = value_at(pass, model)->offset;
    return thx_term_of(pass->b.p, thx_add_steady(pass->b.s, pass->b.p, value_at(pass, model)->base, &layout));
}

static thx_term weight_of(thx_pass *pass, const source *from, bool transposed)
{
    return view_of(pass, from->layer.weight, thx_weight_layout(pass->b.p, &from->layer, transposed));
}

static thx_term shaped_as_product(thx_pass *pass, const source *from, int value)
{
    return view_of(pass, value, thx_layout_of(pass->b.p, from->step.results[0]));
}

static void emit_layer(thx_pass *pass, const source *from, thx_term residual, const char *activation)
{
    const THXProgram *draft = pass->b.p;
    const thx_term weight = weight_of(pass, from, false);
    THX_EMIT(&pass->b, "fused_linear", thx_term_of(draft, from->layer.input), weight,
             thx_optional_term(draft, from->layer.bias), residual, THX_A_TEXT(activation));
}

/* The step that has been emitted runs where the layer did, if it reads no more than that. */
static void replace_source(thx_pass *pass, const source *from, const thx_program_step *step)
{
    const thx_program_step fused = thx_emitted(&pass->b, &from->step, result_for(pass, from, step));
    STOP_UNLESS(fused.op);
    if (from->is_shared)
        ((int *)fused.results)[1] = from->step.results[0];
    thx_count_reads(pass, step, -1);
    pass->b.p->steps.items[from->position] = fused;
    thx_facts_of(pass, fused.results[0])->made_at = from->position + 1;
}

/* Otherwise it runs here, and the layer is dead. */
static void replace_step(thx_pass *pass, const source *from, const thx_program_step *step)
{
    const thx_program_step fused = thx_emitted(&pass->b, &from->step, result_for(pass, from, step));
    STOP_UNLESS(fused.op);
    thx_keep_step(pass, fused);
}

static const char *gelu_named(thx_term approximate)
{
    return strcmp(approximate.constant.as.text, "tanh") == 0 ? "gelu_tanh" : "gelu";
}

static bool joins_activation(thx_pass *pass, const thx_program_step *step)
{
    source from;
    if ((step->op != &thx_op_relu && step->op != &thx_op_gelu) || !finds_source(pass, step, 0, &from))
        return false;
    emit_layer(pass, &from, thx_optional_term(pass->b.p, from.layer.residual),
               step->op == &thx_op_relu ? "relu" : gelu_named(step->operands[1]));
    replace_source(pass, &from, step);
    return true;
}

/* Whether operand `k` is a layer's for this step alone, and the other of the first two is like it. */
static bool pairs_with_source(thx_pass *pass, const thx_program_step *step, int k, source *from)
{
    const int other = step->operands[1 - k].value;
    return finds_source(pass, step, k, from) && !from->is_shared && !from->layer.residual &&
           runs_along(pass, other, step->results[0]) &&
           value_at(pass, other)->type == value_at(pass, step->operands[k].value)->type;
}

static bool joins_residual(thx_pass *pass, const thx_program_step *step)
{
    source from;
    for (int k = 0; k < 2 && step->op == &thx_op_add; k++) {
        if (pairs_with_source(pass, step, k, &from)) {
            emit_layer(pass, &from, shaped_as_product(pass, &from, step->operands[1 - k].value), "none");
            replace_step(pass, &from, step);
            return true;
        }
    }
    return false;
}

static bool joins_slope(thx_pass *pass, const thx_program_step *step)
{
    source from;
    if (step->op != &thx_op_gelu_backward || !pairs_with_source(pass, step, 0, &from) || from.layer.bias)
        return false;
    const thx_term weight = weight_of(pass, &from, true),
                   sums = shaped_as_product(pass, &from, step->operands[1].value);
    THX_EMIT(&pass->b, "fused_linear_backward", thx_term_of(pass->b.p, from.layer.input), weight, sums,
             THX_A_TEXT(gelu_named(step->operands[2])));
    replace_step(pass, &from, step);
    return true;
}

static bool widens(const thx_pass *pass, const thx_program_step *step)
{
    return step->op == &thx_op_to && step->operands[0].value && value_at(pass, step->results[0])->type == THX_FLOAT &&
           thx_is_narrow(value_at(pass, step->operands[0].value)->type);
}

static bool joins_widening(thx_pass *pass, const thx_program_step *step)
{
    source from;
    if (!widens(pass, step) || !finds_source(pass, step, 0, &from) || from.is_shared || from.layer.bias ||
        from.layer.residual || value_at(pass, from.layer.input)->rank != 2)
        return false;
    const thx_term weight = weight_of(pass, &from, true);
    THX_EMIT(&pass->b, "wide_mm", thx_term_of(pass->b.p, from.layer.input), weight);
    replace_source(pass, &from, step);
    return true;
}

static void consider(thx_pass *pass, thx_program_step step, TH_UNUSED void *context)
{
    if (!thx_is_pure(pass->b.p, &step) || !(joins_activation(pass, &step) || joins_residual(pass, &step) ||
                                            joins_slope(pass, &step) || joins_widening(pass, &step)))
        thx_keep_step(pass, step);
}

/* The gradient of a bias, which that of the weight can give. */

/* Whether a step adds up the rows of a row-major tensor, in its own type. */
static bool sums_rows(const thx_pass *pass, const thx_program_step *step)
{
    if (!step || step->op != &thx_op_sum || !step->operands[0].value)
        return false;
    const thx_value *terms = value_at(pass, step->operands[0].value), *sums = value_at(pass, step->results[0]);
    bool does = terms->rank > 1 && terms->type == sums->type && thx_is_reshaped(pass->b.p, step->operands[0].value) &&
                thx_length_of(step->operands[1]) == terms->rank - 1;
    for (int d = 0; does && d < terms->rank - 1; d++)
        does = thx_item_of(pass->b.p, step->operands[1], d).constant.as.integer == d;
    return does;
}

/* Whether a factor of wide_mm is those rows, along its depth. */
static bool shows_terms(const thx_pass *pass, int factor, int k, int terms)
{
    const thx_value *rows = value_at(pass, terms), *matrix = value_at(pass, factor);
    const int64_t length = rows->sizes[rows->rank - 1];
    return matrix->base == rows->base && thx_bytes_of(matrix) == thx_bytes_of(rows) && matrix->offset == 0 &&
           matrix->sizes[k] == length && matrix->strides[k] == 1 && matrix->strides[1 - k] == length;
}

static bool joins_sums(thx_pass *pass, const thx_program_step *step)
{
    const THXProgram *draft = pass->b.p;
    const thx_program_step *sum = widens(pass, step) ? thx_maker_of(pass, step->operands[0].value) : NULL;
    if (!sums_rows(pass, sum) || !thx_is_reshaped(draft, step->operands[0].value) ||
        !thx_is_reshaped(draft, step->results[0]))
        return false;
    const int terms = sum->operands[0].value;
    for (int at = draft->steps.count - 1; at >= THMax(draft->steps.count - MOST_STEPS_BACK, 0); at--) {
        const thx_program_step *product = &draft->steps.items[at];
        if (product->op != &thx_op_wide_mm || thx_maker_of(pass, product->results[0]) != product)
            continue;
        for (int k = 0; k < 2; k++) {
            if (product->results[1 + k] || !shows_terms(pass, product->operands[k].value, k, terms))
                continue;
            const int64_t length = value_at(pass, product->operands[k].value)->sizes[k];
            const THXTensor layout = {THX_FLOAT, .shape = *THX_SHAPE(length), .stride = {1}};
            const int made = ((int *)product->results)[1 + k] = thx_add_steady(pass->b.s, pass->b.p, 0, &layout);
            if (made)
                thx_merge(pass, step->results[0], made);
            return true;
        }
    }
    return false;
}

static void consider_sums(thx_pass *pass, thx_program_step step, TH_UNUSED void *context)
{
    if (!thx_is_pure(pass->b.p, &step) || !joins_sums(pass, &step))
        thx_keep_step(pass, step);
}

void thx_join_epilogues(THXScope *s, THXProgram *draft, TH_UNUSED int64_t *room)
{
    STOP_UNLESS(draft->device != THX_CPU);
    thx_run_pass(s, draft, consider, NULL);
    thx_run_pass(s, draft, consider_sums, NULL);
}
