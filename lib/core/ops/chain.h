/* Chains of pointwise formulas. */
#pragma once

#include "TH/THChain.h"
#include "core/base/call.h"
#include "core/formulas/formula.h"

TH_BEGIN_C

enum { TH_MOST_CHAINED = TH_CHAIN_MOST_INPUTS + TH_CHAIN_MOST_RESULTS };

typedef struct {
    bool is_copy; /* it has no formula, and converts one operand */
    th_formula formula;
    th_type type;
    int operands[3]; /* as in a THLink */
    int result;      /* the view that takes its value, or 0 */
} th_link;

/* The views have one shape. The inputs come first, and a result is either apart from each or the same elements. */
struct th_chain {
    int link_count, input_count, view_count;
    th_link links[TH_CHAIN_MOST_LINKS];
    th_view views[TH_MOST_CHAINED];
};
TH_PRIMITIVE(chain);

static inline int th_operand_count(const th_link *link)
{
    return link->is_copy ? 1 : th_rows[link->formula.op].inputs;
}

static inline th_type th_type_of_value(const th_link *link)
{
    return !link->is_copy && th_rows[link->formula.op].is_test ? TH_Byte : link->type;
}

/* The primitive as one map or copy after another. */
THStatus th_chain_by_links(th_call *call, const struct th_chain *chain);

TH_END_C
