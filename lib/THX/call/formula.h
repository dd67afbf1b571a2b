/* The typed library's pointwise formulas, on operands of any types, which convert as they are loaded and stored. */
#pragma once

#include "THX/call/typed.h"

/* The row of pointwise.def with that name. */
#define FORMULA(name)                     \
    __extension__({                       \
        static const THFormula *found_;   \
        thx_find_formula(&found_, #name); \
    })

static inline const THFormula *thx_find_formula(const THFormula **found, const char *name)
{
    const THFormula *formula = __atomic_load_n(found, __ATOMIC_RELAXED);
    if (!formula)
        __atomic_store_n(found, formula = THFormula_named(name), __ATOMIC_RELAXED);
    return formula;
}

enum { THX_MOST_INPUTS = 3 };
enum { THX_UNEQUAL = TH_LESS | TH_GREATER | TH_UNORDERED };

typedef struct thx_map {
    const THFormula *formula;
    THXType type; /* that it computes in */
    th_scalar p, q;
    int count;
    const THXTensor *in[THX_MOST_INPUTS]; /* on the op's device; each must broadcast to the output */
} thx_map;

void thx_apply(THXScope *s, const THXTensor *out, const thx_map *map);
