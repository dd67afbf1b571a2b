/* A chain that is being put together, from the formulas that pointwise steps of a draft (draft.h) consist of. */
#pragma once

#include "TH/THChain.h"
#include "THX/programs/draft.h"

/* Elements of a base, seen in the chain's shape. A stride is 0 where the size is 1. */
typedef struct {
    int base;
    int64_t offset, stride[TH_MAX_RANK];
    int link;    /* of an output: whose value it takes, which has its type */
    bool is_new; /* likewise: the chain makes the base, and does not write into one that exists */
} thx_access;

/* Every input is read before any output is written. An operand of a link is an earlier one, or ~k for input k. */
typedef struct {
    int rank;
    int64_t size[TH_MAX_RANK];
    int calls; /* typed ones, that it takes the place of */
    int link_count, input_count, output_count;
    struct thx_link {
        THLink link;
        int operand_count;
    } links[TH_CHAIN_MOST_LINKS];
    thx_access inputs[TH_CHAIN_MOST_INPUTS], outputs[TH_CHAIN_MOST_RESULTS];
} thx_links;

/* Tells whether the step is nothing but formulas, and if so gives them. */
bool thx_lower_step(THXScope *s, const THXProgram *draft, const thx_program_step *step, thx_links *chain);

bool thx_same_accesses(const thx_access *a, const thx_access *b);
/* Gives the operand for an input, which is added unless the chain has it. False if there is no room. */
bool thx_add_input(thx_links *chain, const thx_access *input, int *operand);
