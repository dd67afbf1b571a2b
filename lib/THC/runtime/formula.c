#include "THC/THCChain.h"
#include "THC/THCFormula.h"
#include "THC/runtime/call.h"
#include "core/ops/apply.h"

void THCudaFormula_apply(THCState *state, const THFormula *formula, THType type, THOperand result,
                         const THOperand *inputs, int count, THScalar p, THScalar q)
{
    THC_RUN(th_apply_formula(call, formula, type, result, inputs, count, p, q));
}

void THCudaFormula_applyChain(THCState *state, const THLink *links, int linkCount, const THOperand *inputs,
                              int inputCount)
{
    THC_RUN(th_apply_chain(call, links, linkCount, inputs, inputCount));
}
