/* On a GPU, attention reads and writes heads in any order at no cost. So the copies that rearrange them can go: before
 * it, and after it or its gradients. */
#include "THX/programs/layers.h"
#include "THX/programs/passes.h"

extern const thx_op thx_op_attention_backward, thx_op_cat, thx_op_clone, thx_op_mul_scalar,
    thx_op_scaled_dot_product_attention_scaled, thx_op_stack;

enum { QUERY, KEY, VALUE, SCALE = 6, MOST_PIECES = 3 };

/* The step that has made an operand, if it is of that op and nothing else reads the result. */
static const thx_program_step *private_maker(thx_pass *pass, int value, const thx_op *op)
{
    const thx_program_step *maker = value ? thx_maker_of(pass, value) : NULL;
    return maker && maker->op == op && thx_facts_of(pass, value)->reads == 1 ? maker : NULL;
}

static void skip_copy(thx_pass *pass, thx_term *operand)
{
    const thx_program_step *copy = private_maker(pass, operand->value, &thx_op_clone);
    STOP_UNLESS(copy && copy->operands[0].value && thx_is_whole(pass->b.p, operand->value));
    const thx_value *original = &pass->b.p->values.items[copy->operands[0].value];
    if (original->strides[original->rank - 1] == 1)
        *operand = copy->operands[0];
}

/* A factor near 1 cannot take the queries or the scores out of range. */
static void skip_factor(thx_pass *pass, thx_term *operands)
{
    THXProgram *draft = pass->b.p;
    const thx_program_step *product = private_maker(pass, operands[QUERY].value, &thx_op_mul_scalar);
    STOP_UNLESS(product && product->operands[0].value &&
                thx_same_layouts(draft, product->operands[0].value, product->results[0]));
    const double factor = (double)thx_scalar_of(&product->operands[1].constant).value;
    STOP_UNLESS(factor > 0x1p-7 && factor <= 1);
    const thx_value original = draft->values.items[product->operands[0].value];
    THXTensor layout = thx_layout_of(draft, operands[QUERY].value);
    layout.offset += original.offset;
    operands[QUERY] = thx_term_of(draft, thx_add_steady(pass->b.s, draft, original.base, &layout));
    operands[SCALE] = THX_A_NUMBER(factor * (double)thx_scalar_of(&operands[SCALE].constant).value);
}

static void consider_inputs(thx_pass *pass, thx_program_step step, TH_UNUSED void *context)
{
    if (step.op == &thx_op_scaled_dot_product_attention_scaled && thx_is_pure(pass->b.p, &step)) {
        for (int k = QUERY; k <= VALUE; k++)
            skip_copy(pass, (thx_term *)&step.operands[k]);
        skip_factor(pass, (thx_term *)step.operands);
    }
    thx_keep_step(pass, step);
}

void thx_read_heads_in_place(THXScope *s, THXProgram *draft, TH_UNUSED int64_t *room)
{
    if (draft->device != THX_CPU)
        thx_run_pass(s, draft, consider_inputs, NULL);
}

/* Turns `place`, where a piece is to go, into the same for its base, of which it must be a permutation. */
static bool places_base(const THXProgram *draft, int piece, THXTensor *place)
{
    const thx_value *view = &draft->values.items[piece], *base = &draft->values.items[view->base];
    const THXTensor of_piece = *place;
    place->shape = thx_layout_of(draft, view->base).shape;
    for (int d = 0; d < base->rank; d++) {
        int same = 0;
        while (same < view->rank && (view->sizes[same] != base->sizes[d] || view->strides[same] != base->strides[d]))
            same++;
        if (same == view->rank && base->sizes[d] > 1)
            return false;
        place->stride[d] = same < view->rank ? of_piece.stride[same] : 1;
    }
    return thx_bytes_of(view) == thx_bytes_of(base) && thx_bytes_of(base) > 0 && place->stride[base->rank - 1] == 1;
}

/* Where a clone, a cat or a stack puts a piece. `start` moves on along the dimension that is joined. */
static THXTensor place_of(const THXProgram *draft, const thx_program_step *step, int piece, int64_t *start)
{
    THXTensor place = thx_layout_of(draft, step->results[0]);
    if (step->op == &thx_op_clone)
        return place;
    const int rank = place.shape.rank, dim = (int)(step->operands[1].constant.as.integer + rank) % rank;
    place.offset = *start * place.stride[dim];
    *start += step->op == &thx_op_cat ? draft->values.items[piece].sizes[dim] : 1;
    if (step->op == &thx_op_stack)
        memmove(place.stride + dim, place.stride + dim + 1, (rank - dim - 1) * sizeof *place.stride);
    return place;
}

/* If the pieces are all the results of one attention, that runs here instead, and writes where they were to go. */
static bool places_results(thx_pass *pass, const thx_program_step *step)
{
    THXScope *s = pass->b.s;
    THXProgram *draft = pass->b.p;
    const int count = thx_length_of(step->operands[0]), whole = step->results[0];
    if (count != (step->op == &thx_op_clone ? 1 : MOST_PIECES))
        return false;
    const thx_op *op = count == 1 ? &thx_op_scaled_dot_product_attention_scaled : &thx_op_attention_backward;
    const thx_program_step *maker = private_maker(pass, thx_item_of(draft, step->operands[0], 0).value, op);
    if (!maker || (maker->result_count > count && maker->results[count]) || !thx_is_reshaped(draft, whole))
        return false;
    int results[MOST_PIECES + 1] = {0};
    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        const int piece = thx_item_of(draft, step->operands[0], i).value;
        if (private_maker(pass, piece, op) != maker ||
            draft->values.items[piece].type != draft->values.items[whole].type)
            return false;
        THXTensor place = place_of(draft, step, piece, &start);
        if (!places_base(draft, piece, &place))
            return false;
        for (int k = 0; k < count; k++)
            if (maker->results[k] == draft->values.items[piece].base)
                results[k] = thx_add_steady(s, draft, whole, &place);
    }
    thx_program_step placed = *maker;
    placed.results = thx_program_copy(s, draft, results, placed.result_count, sizeof *results);
    placed.overwrites = true;
    const thx_value *memory = &draft->values.items[whole];
    const thx_term sizes = {
        .constant = {.kind = THX_ARG_INTEGERS, .count = memory->rank, .as.integers = memory->sizes}};
    THX_EMIT(&pass->b, "empty", sizes, THX_A_TYPE(memory->type), THX_CONSTANT(DEVICE, integer, draft->device));
    const thx_program_step empty = thx_emitted(&pass->b, step, whole);
    if (empty.op) {
        thx_keep_step(pass, empty);
        thx_keep_step(pass, placed);
    }
    return true;
}

static void consider_results(thx_pass *pass, thx_program_step step, TH_UNUSED void *context)
{
    const bool moves = step.op == &thx_op_clone || step.op == &thx_op_cat || step.op == &thx_op_stack;
    if (!moves || !thx_is_pure(pass->b.p, &step) || !places_results(pass, &step))
        thx_keep_step(pass, step);
}

void thx_write_heads_in_place(THXScope *s, THXProgram *draft, TH_UNUSED int64_t *room)
{
    if (draft->device != THX_CPU)
        thx_run_pass(s, draft, consider_results, NULL);
}
