/* The tests of patterns for norms, products and convolutions. */
#include "THX/programs/conditions.h"

const THXTensor *thx_elements_of(thx_match *m, thx_term term)
{
    const thx_value *values = m->pass->b.p->values.items;
    const THXTensor *base = values[values[term.value].base].constant;
    return base ? thx_view_in(m->pass->b.s, base, &values[term.value]) : NULL;
}

thx_term thx_view_term(thx_match *m, thx_term model, const THXTensor *layout)
{
    THXProgram *draft = m->pass->b.p;
    return thx_term_of(draft, thx_add_steady(m->pass->b.s, draft, draft->values.items[model.value].base, layout));
}

thx_term thx_transposed_term(thx_match *m, thx_term matrices)
{
    const THXTensor old = thx_layout_of(m->pass->b.p, matrices.value);
    THXTensor layout = old;
    for (int i = 1, rank = old.shape.rank; i <= 2; i++) {
        layout.shape.size[rank - i] = old.shape.size[rank - 3 + i];
        layout.stride[rank - i] = old.stride[rank - 3 + i];
    }
    return thx_view_term(m, matrices, &layout);
}

bool thx_has_sizes_of(const THXProgram *draft, int value, int model)
{
    const thx_value *a = &draft->values.items[value], *b = &draft->values.items[model];
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, a->rank * sizeof *a->sizes) == 0;
}

bool thx_has_one_type(thx_match *m)
{
    const thx_value *values = m->pass->b.p->values.items;
    for (int i = 0; i < m->part_count; i++)
        THX_FOR_OPERANDS (value, &m->parts[i])
            if (values[value].type != values[m->result].type)
                return false;
    return true;
}

bool thx_keeps_type(thx_match *m)
{
    const THXProgram *draft = m->pass->b.p;
    const THXType type = draft->values.items[m->result].type;
    return VALUE(x).type == type && VALUE(y).type == type && thx_has_sizes_of(draft, LETTER(x).value, m->result);
}

bool thx_is_widened(thx_match *m)
{
    const THXType type = m->pass->b.p->values.items[m->result].type;
    return VALUE(x).type == type && VALUE(y).type == thx_wide_type(type);
}

bool thx_fits_norm(thx_match *m)
{
    if (!thx_has_one_type(m) || !(thx_scalar_of(&LETTER(e).constant).value >= 0))
        return false;
    LETTER(e) = THX_A_NUMBER((double)thx_scalar_of(&LETTER(e).constant).value);
    LETTER(n) = thx_list_of(&m->pass->b, &THX_AN_INTEGER(VALUE(x).sizes[VALUE(x).rank - 1]), 1);
    return true;
}

bool thx_fits_row(thx_match *m)
{
    const thx_value *values = m->pass->b.p->values.items, *rows = &values[m->parts[1].results[0]];
    return thx_has_one_type(m) && VALUE(v).rank == 1 && rows->rank > 0 &&
           VALUE(v).sizes[0] == rows->sizes[rows->rank - 1] &&
           (!(m->bound >> ('n' - 'a') & 1) || thx_length_of(LETTER(n)) == 1);
}

bool thx_fits_linear(thx_match *m)
{
    if (VALUE(w).rank != 2 || !thx_fits_row(m))
        return false;
    LETTER(w) = thx_transposed_term(m, LETTER(w));
    return true;
}

bool thx_repeats_matrix(thx_match *m)
{
    const thx_value batch = VALUE(w);
    if (batch.strides[0] != 0)
        return false;
    const THXTensor matrix = {batch.type, .offset = batch.offset, .shape = *THX_SHAPE(batch.sizes[1], batch.sizes[2]),
                              .stride = {batch.strides[1], batch.strides[2]}};
    LETTER(w) = thx_view_term(m, LETTER(w), &matrix);
    return true;
}

static thx_term constant_of(thx_match *m, const THXTensor *elements, THXType type)
{
    THXScope *s = m->pass->b.s;
    THXProgram *draft = m->pass->b.p;
    THXTensor *copy = thx_to(s, elements, type, THX_DEFAULT_DEVICE);
    const int value = thx_add_steady(s, draft, 0, copy);
    thx_make_constant(s, draft, value, copy);
    *m->room -= value ? thx_bytes_of(&draft->values.items[value]) : 0;
    return thx_term_of(draft, value);
}

/* In the type that the filters compute in, or `absent` of rank 0. */
static const THXTensor *widened(thx_match *m, thx_term vector, double absent)
{
    THXScope *s = m->pass->b.s;
    const THXType wide = thx_wide_type(VALUE(w).type);
    return vector.value ? thx_to(s, thx_elements_of(m, vector), wide, THX_DEFAULT_DEVICE)
                        : thx_scalar_tensor(s, absent, wide, m->pass->b.p->device);
}

bool thx_ends_convolution(thx_match *m)
{
    const THXProgram *draft = m->pass->b.p;
    const int addend = m->bound >> ('y' - 'a') & 1 ? LETTER(y).value : m->result;
    const THXTensor layout = thx_layout_of(draft, addend);
    return thx_has_one_type(m) && VALUE(x).rank == VALUE(w).rank &&
           thx_has_sizes_of(draft, addend, m->parts[1].results[0]) && !thx_may_overlap_itself(&layout);
}

/* Half has too little range for filters that are scaled. */
bool thx_folds_batch_norm(thx_match *m)
{
    THXScope *s = m->pass->b.s;
    const thx_value *values = m->pass->b.p->values.items, filters = VALUE(w);
    for (const char *letter = "wbacmv"; *letter; letter++) {
        const int value = m->letters[*letter - 'a'].value;
        if (value && !values[values[value].base].constant)
            return false;
    }
    if (VALUE(x).rank != filters.rank || filters.type == THX_HALF ||
        thx_bytes_of(&filters) > *m->room - filters.sizes[0] * (int64_t)sizeof(double))
        return false;
    const int64_t mark = THXScope_mark(s);
    const double eps = (double)thx_scalar_of(&LETTER(e).constant).value;
    const THXTensor *factor =
        thx_div(s, widened(m, LETTER(a), 1), thx_sqrt(s, thx_add_scalar(s, widened(m, LETTER(v), 0), eps)));
    const THXTensor *centred = thx_sub(s, widened(m, LETTER(b), 0), widened(m, LETTER(m), 0));
    LETTER(b) = constant_of(m, thx_addcmul(s, widened(m, LETTER(c), 0), centred, factor, 1), filters.type);
    const THXTensor *by_filter = thx_view(s, factor, (int64_t[]){-1, 1, 1, 1, 1}, filters.rank);
    LETTER(w) = constant_of(m, thx_mul(s, thx_elements_of(m, LETTER(w)), by_filter), filters.type);
    THXScope_rewind(s, mark, NULL);
    return true;
}
