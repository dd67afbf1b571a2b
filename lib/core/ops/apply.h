/* THFormula_apply, THFormula_applyChain and their twins, whose arguments are all run-time values and so are checked. */
#pragma once

#include "TH/THChain.h"
#include "core/base/call.h"
#include "core/formulas/formula.h"

THStatus th_apply_formula(th_call *call, const THFormula *row, THType type, THOperand result, const THOperand *inputs,
                          int count, THScalar p, THScalar q);
THStatus th_apply_chain(th_call *call, const THLink *links, int link_count, const THOperand *inputs, int input_count);
