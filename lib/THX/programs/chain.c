#include "THX/programs/chain.h"

#include "THX/call/typed.h"

/* It is the step's first operand, as the text that it begins with. */
typedef struct {
    char text[16];
    int link_count, new_count, written_count;
    THLink *links;
    int link_of[TH_CHAIN_MOST_RESULTS]; /* for each new result, and then for each tensor that is written */
    struct {
        thx_value base, seen; /* the latter in the chain's shape */
    } * made;
} recipe;

enum { RECIPE, INPUTS, WRITTEN };

static const recipe *recipe_in(const THXArgument *arguments)
{
    return (const recipe *)arguments[RECIPE].as.text;
}

static int64_t new_count(const THXArgument *arguments)
{
    return recipe_in(arguments)->new_count;
}

static const THXTensor *output_for(THXScope *s, THXTensor *result, const thx_value *base, const thx_value *seen)
{
    thx_shape shape = {.rank = base->rank};
    memcpy(shape.size, base->sizes, base->rank * sizeof *base->sizes);
    const bool is_fresh = result->type == THX_AUTO;
    THXTensor *out = OUTPUT(result, &shape, base->type, THX_ONE_CALL);
    if (is_fresh)
        memcpy(out->stride, base->strides, base->rank * sizeof *base->strides);
    return thx_view_in(s, out, seen);
}

static THOperand operand_for(thx_header **next, const THXTensor *tensor)
{
    return (THOperand){thx_next_header_of(next, tensor), (THType)thx_stored_type(tensor->type)};
}

static void run(THXScope *s, const THXArgument *arguments, void *const *results)
{
    const recipe *r = recipe_in(arguments);
    const thx_tensors inputs = thx_inputs(s, &arguments[INPUTS], "inputs", THX_PLAIN);
    thx_header headers[TH_CHAIN_MOST_INPUTS + TH_CHAIN_MOST_RESULTS], *next = headers;
    THLink links[TH_CHAIN_MOST_LINKS];
    THOperand operands[TH_CHAIN_MOST_INPUTS];
    memcpy(links, r->links, r->link_count * sizeof *links);
    for (int k = 0; k < inputs.count && thx_ok(s); k++)
        operands[k] = operand_for(&next, inputs.items[k]);
    for (int i = 0; i < r->new_count + r->written_count && thx_ok(s); i++) {
        const THXTensor *out =
            i < r->new_count ? output_for(s, ((THXTensor *const *)results[0])[i], &r->made[i].base, &r->made[i].seen)
                             : thx_input(s, arguments[WRITTEN].as.tensors[i - r->new_count], "written", THX_UPDATED);
        links[r->link_of[i]].result = operand_for(&next, out);
    }
    STOP_UNLESS(thx_ok(s));
    THX_WITH_THC(THCudaFormula_applyChain(s->state, links, r->link_count, operands, inputs.count));
    thx_check_typed(s);
}

static const thx_parameter parameters[] = {{.name = "links", .kind = THX_ARG_TEXT},
                                           {.name = "inputs", .kind = THX_ARG_TENSORS},
                                           {.name = "written", .kind = THX_ARG_TENSORS, .flags = THX_UPDATED}};
static const thx_result results[] = {{"results", true}};
static const thx_op pure_op = {"chain", "chain", 2, parameters, 1, results, .list_length = new_count, .body = run},
                    writing_op = {"chain", "chain", 3, parameters, 1, results, .list_length = new_count, .body = run};

static int view_for(THXScope *s, THXProgram *draft, const thx_links *chain, const thx_access *access)
{
    THXTensor layout = {draft->values.items[access->base].type, .offset = access->offset, .shape.rank = chain->rank};
    memcpy(layout.shape.size, chain->size, sizeof chain->size);
    for (int d = 0; d < chain->rank; d++)
        layout.stride[d] = chain->size[d] > 1 ? access->stride[d] : 1;
    return thx_add_steady(s, draft, access->base, &layout);
}

static thx_term list_of(THXScope *s, THXProgram *draft, const int *values, int count)
{
    return (thx_term){.constant = {.kind = THX_ARG_TENSORS, .count = count},
                      .items = thx_program_copy(s, draft, values, count, sizeof *values)};
}

thx_program_step thx_step_for(THXScope *s, THXProgram *draft, const thx_links *chain)
{
    recipe r = {.link_count = chain->link_count,
                .links = thx_program_memory(s, draft, chain->link_count, sizeof *r.links),
                .made = thx_program_memory(s, draft, chain->output_count, sizeof *r.made)};
    snprintf(r.text, sizeof r.text, "%d calls", chain->calls);
    for (int i = 0; r.links && i < chain->link_count; i++) {
        r.links[i] = chain->links[i].link;
        for (int k = 0, *operand = r.links[i].operands; k < chain->links[i].operand_count; k++, operand++)
            *operand = *operand < 0 ? ~*operand : chain->input_count + *operand;
    }
    int inputs[TH_CHAIN_MOST_INPUTS], made[TH_CHAIN_MOST_RESULTS], written[TH_CHAIN_MOST_RESULTS];
    for (int k = 0; k < chain->input_count; k++)
        inputs[k] = view_for(s, draft, chain, &chain->inputs[k]);
    for (const thx_access *output = chain->outputs; output < chain->outputs + chain->output_count; output++) {
        const int seen = output->is_new ? view_for(s, draft, chain, output) : 0;
        if (!seen || !r.made)
            continue;
        r.made[r.new_count].base = draft->values.items[output->base];
        r.made[r.new_count].seen = draft->values.items[seen];
        r.link_of[r.new_count] = output->link;
        made[r.new_count++] = output->base;
    }
    for (const thx_access *output = chain->outputs; output < chain->outputs + chain->output_count; output++) {
        if (output->is_new)
            continue;
        r.link_of[r.new_count + r.written_count] = output->link;
        written[r.written_count++] = view_for(s, draft, chain, output);
    }
    const thx_op *op = r.written_count > 0 ? &writing_op : &pure_op;
    const thx_term operands[] = {THX_A_TEXT(thx_program_copy(s, draft, &r, 1, sizeof r)),
                                 list_of(s, draft, inputs, chain->input_count),
                                 list_of(s, draft, written, r.written_count)};
    return (thx_program_step){THX_CALL,
                              op,
                              .operand_count = op->parameter_count,
                              .result_count = r.new_count,
                              .operands = thx_program_copy(s, draft, operands, op->parameter_count, sizeof *operands),
                              .results = thx_program_copy(s, draft, made, r.new_count, sizeof *made)};
}
