#include "core/ops/apply.h"

#include <assert.h>

#include "core/base/backend.h"
#include "core/base/operand.h"
#include "core/ops/chain.h"
#include "core/ops/map.h"
#include "core/ops/power.h"

enum { FORMULA = 1, COMPUTED_TYPE, RESULT, INPUTS, COUNT, P, Q };

static THStatus check_type(int position, const char *name, THType type)
{
    TH_REQUIRE((unsigned)type < TH_TYPE_COUNT, position, "%s has the unknown type %d", name, (int)type);
    return TH_OK;
}

static THStatus arg_of(const th_call *call, int position, const char *name, THOperand operand, th_arg *arg)
{
    *arg = (th_arg){operand.tensor, name, (short)position, !call->state, (th_type)operand.type};
    return check_type(position, name, operand.type);
}

/* A few rows count with a scalar. */
static THStatus check_scalars(const th_formula *formula, th_type type, int p_position, int q_position)
{
    const th_op op = formula->op;
    if (op == TH_OP_compare || op == TH_OP_ccompare || op == TH_OP_compareT || op == TH_OP_ccompareT) {
        const double q = th_scalar_value(type, formula->q);
        TH_REQUIRE(q >= 1 && q <= (TH_LESS | TH_EQUAL | TH_GREATER | TH_UNORDERED), q_position,
                   "q is %g, but must be a set of outcomes such as TH_LESS", q);
    }
    return op == TH_OP_mvlgamma ? th_check_gamma_order(p_position, th_scalar_value(type, formula->p)) : TH_OK;
}

THStatus th_apply_formula(th_call *call, const THFormula *row, THType type, THOperand result, const THOperand *inputs,
                          int count, THScalar p, THScalar q)
{
    static const char *const names[TH_MAX_OPERANDS - 1] = {"inputs[0]", "inputs[1]", "inputs[2]"};
    TH_REQUIRE(row, FORMULA, "formula is NULL");
    TH_TRY(check_type(COMPUTED_TYPE, "the formula", type));
    TH_REQUIRE(count == row->inputs, COUNT, "%s takes %d input%s, not %d", row->name, row->inputs,
               row->inputs == 1 ? "" : "s", count);
    TH_REQUIRE(inputs || count == 0, INPUTS, "inputs is NULL");

    assert(count < TH_MAX_OPERANDS);
    th_arg out, in[TH_MAX_OPERANDS - 1];
    TH_TRY(arg_of(call, RESULT, "result", result, &out));
    for (int k = 0; k < count; k++)
        TH_TRY(arg_of(call, INPUTS, names[k], inputs[k], &in[k]));
    TH_REQUIRE(!row->is_masked || (count > 1 && in[1].type == TH_Byte), INPUTS,
               "inputs[1] is the mask of %s, so it must be Byte", row->name);

    const th_formula formula = {row->op, {p.i}, {q.i}};
    TH_TRY(check_scalars(&formula, (th_type)type, P, Q));
    call->type = (th_type)result.type; /* of the storage that an empty result may need */
    return th_pointwise_in(call, (th_type)type, formula, out, in);
}

/* Chains. */

enum { LINKS = 1, LINK_COUNT, CHAINED_INPUTS, INPUT_COUNT };

static th_type type_of_operand(const struct th_chain *chain, int operand)
{
    return operand < chain->input_count ? chain->views[operand].type
                                        : th_type_of_value(&chain->links[operand - chain->input_count]);
}

static THStatus read_link(struct th_chain *chain, const THLink *given)
{
    const int i = chain->link_count++;
    const THFormula *row = given->formula;
    th_link *link = &chain->links[i];
    TH_TRY(check_type(LINKS, "a link", given->type));
    *link = (th_link){!row, {row ? row->op : TH_OP_fill, {given->p.i}, {given->q.i}}, .type = (th_type)given->type};
    for (int k = 0; k < th_operand_count(link); k++) {
        link->operands[k] = given->operands[k];
        TH_REQUIRE(link->operands[k] >= 0 && link->operands[k] < chain->input_count + i, LINKS,
                   "links[%d] has the operand %d, which is neither an input nor an earlier link", i, link->operands[k]);
    }
    if (!row)
        return TH_OK;
    TH_REQUIRE(row->types & (th_is_floating(link->type) ? TH_FOR_FLOATS : TH_FOR_INTEGERS), LINKS,
               "links[%d] is %s, which is not for %s", i, row->name, th_type_name(link->type));
    TH_REQUIRE(!row->is_masked || type_of_operand(chain, link->operands[1]) == TH_Byte, LINKS,
               "links[%d] is %s, whose second operand is its mask and must be Byte", i, row->name);
    if (row->op == TH_OP_pow)
        link->formula.op = th_cheapest_power(link->formula.p.f);
    return check_scalars(&link->formula, link->type, LINKS, LINKS);
}

static THStatus read_inputs(th_call *call, struct th_chain *chain, const THOperand *inputs)
{
    const th_shape *shape = &chain->views[0].shape;
    for (int k = 0; k < chain->input_count; k++) {
        th_arg arg;
        TH_TRY(arg_of(call, CHAINED_INPUTS, "an input", inputs[k], &arg));
        TH_TRY(th_read(call, arg, &chain->views[k]));
        TH_REQUIRE(th_same_shape(&chain->views[k].shape, shape), CHAINED_INPUTS,
                   "inputs[%d] is %s, but inputs[0] is %s", k, TH_TEXT(&chain->views[k].shape), TH_TEXT(shape));
    }
    return TH_OK;
}

THStatus th_apply_chain(th_call *call, const THLink *links, int link_count, const THOperand *inputs, int input_count)
{
    _Static_assert((int)TH_CHAIN_MOST_INPUTS <= TH_MAX_INPUTS && (int)TH_CHAIN_MOST_RESULTS <= TH_MAX_OUTPUTS &&
                       TH_CHAIN_MOST_LINKS + TH_CHAIN_MOST_RESULTS < TH_MAX_SCRATCH,
                   "a call has room for a chain");
    TH_REQUIRE(link_count >= 1 && link_count <= TH_CHAIN_MOST_LINKS, LINK_COUNT,
               "linkCount is %d, but must be from 1 to %d", link_count, TH_CHAIN_MOST_LINKS);
    TH_REQUIRE(input_count >= 1 && input_count <= TH_CHAIN_MOST_INPUTS, INPUT_COUNT,
               "inputCount is %d, but must be from 1 to %d", input_count, TH_CHAIN_MOST_INPUTS);
    TH_REQUIRE(links, LINKS, "links is NULL");
    TH_REQUIRE(inputs, CHAINED_INPUTS, "inputs is NULL");
    struct th_chain chain = {.input_count = input_count, .view_count = input_count};
    TH_TRY(read_inputs(call, &chain, inputs));
    th_arg results[TH_MOST_CHAINED];
    for (int i = 0; i < link_count; i++) {
        TH_TRY(read_link(&chain, &links[i]));
        if (!links[i].result.tensor)
            continue;
        TH_REQUIRE(chain.view_count - input_count < TH_CHAIN_MOST_RESULTS, LINKS, "a chain has at most %d results",
                   TH_CHAIN_MOST_RESULTS);
        chain.links[i].result = chain.view_count++;
        TH_TRY(arg_of(call, LINKS, "a link's result", links[i].result, &results[chain.links[i].result]));
    }
    for (int k = input_count; k < chain.view_count; k++) {
        call->type = results[k].type;
        TH_TRY(th_write(call, results[k], &chain.views[0].shape, TH_IN_PLACE, &chain.views[k]));
    }
    return chain.view_count > input_count && chain.views[0].shape.rank > 0 ? call->backend->chain(call, &chain) : TH_OK;
}
