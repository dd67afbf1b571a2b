/* What the passes over products share. */
#pragma once

#include "THX/programs/match.h"

/* A product with one matrix, however it was spelt. Those that are absent are 0. */
typedef struct {
    int input, weight, bias, residual;
    bool is_transposed; /* the weight is [in x out] */
} thx_layer;

/* Whether a step is such a product, is pure, and gives floating elements in row-major order. It may be NULL. */
bool thx_is_layer(const THXProgram *draft, const thx_program_step *step, thx_layer *layer);
/* The weight as [out x in], or its transpose. */
THXTensor thx_weight_layout(const THXProgram *draft, const thx_layer *layer, bool transposed);

/* Takes back the step that THX_EMIT has just added, to stand for `source` and with only that first result. Its op is
 * NULL after a failure. */
thx_program_step thx_emitted(thx_builder *b, const thx_program_step *source, int result);

static inline thx_term thx_optional_term(const THXProgram *draft, int value)
{
    return value ? thx_term_of(draft, value) : THX_NONE;
}
