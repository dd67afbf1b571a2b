#include "core/base/operand.h"
#include "core/ops/apply.h"

const THFormula *THFormula_named(const char *name)
{
    if (!TH_IS_GIVEN(1, name))
        return NULL;
    for (int op = 0; op < TH_OP_COUNT; op++)
        if (strcmp(th_rows[op].name, name) == 0)
            return &th_rows[op];
    return NULL;
}

void THFormula_apply(const THFormula *formula, THType type, THOperand result, const THOperand *inputs, int count,
                     THScalar p, THScalar q)
{
    th_call call;
    th_begin(&call, __func__, TH_Byte);
    th_finish(&call, th_apply_formula(&call, formula, type, result, inputs, count, p, q));
}

void THFormula_applyChain(const THLink *links, int linkCount, const THOperand *inputs, int inputCount)
{
    th_call call;
    th_begin(&call, __func__, TH_Byte);
    th_finish(&call, th_apply_chain(&call, links, linkCount, inputs, inputCount));
}
