/* An op is run on blank tensors with its typed calls intercepted, so none has to describe itself. */
#include "THX/programs/links.h"

#include "THX/call/formula.h"
#include "THX/call/intercept.h"
#include "THX/programs/functions.h"
#include "THX/programs/plain.h"

enum { MOST_TENSORS = TH_CHAIN_MOST_LINKS + 16, UNWRITTEN = -1 };

/* What a storage holds, if it is seen with those strides in the chain's shape. */
typedef struct {
    const th_storage *storage;
    int64_t stride[TH_MAX_RANK];
    int value; /* the operand or result that it stands for, or 0 for the op's own */
    int link;  /* that has last written it */
    bool is_output;
} holding;

typedef struct {
    thx_interceptor interceptor;
    const THXProgram *draft;
    thx_links *chain;
    int count;
    holding holdings[MOST_TENSORS];
} probe;

bool thx_same_accesses(const thx_access *a, const thx_access *b)
{
    return a->base == b->base && a->offset == b->offset && memcmp(a->stride, b->stride, sizeof a->stride) == 0;
}

bool thx_add_input(thx_links *chain, const thx_access *input, int *operand)
{
    int k = 0;
    while (k < chain->input_count && !thx_same_accesses(&chain->inputs[k], input))
        k++;
    if (k == TH_CHAIN_MOST_INPUTS)
        return false;
    chain->inputs[k] = *input;
    chain->input_count += k == chain->input_count;
    *operand = ~k;
    return true;
}

/* False unless the sizes broadcast to the chain's. */
static bool expand(int64_t *expanded, const thx_links *chain, int rank, const int64_t *sizes, const int64_t *strides)
{
    bool fits = rank <= chain->rank;
    memset(expanded, 0, TH_MAX_RANK * sizeof *expanded);
    for (int own = 0, d = chain->rank - rank; fits && own < rank; own++, d++) {
        fits = sizes[own] == chain->size[d] || sizes[own] == 1;
        expanded[d] = sizes[own] > 1 ? strides[own] : 0;
    }
    return fits;
}

static thx_access access_to(const probe *b, int value)
{
    const thx_value *view = &b->draft->values.items[value];
    thx_access access = {.base = view->base, .offset = view->offset};
    expand(access.stride, b->chain, view->rank, view->sizes, view->strides);
    return access;
}

/* That of a tensor which the op reads or writes, or NULL if it sees only a part, or in another way. */
static holding *holding_of(probe *b, const THXTensor *tensor, bool writes)
{
    holding seen = {.storage = tensor->storage, .link = UNWRITTEN}, *h = b->holdings;
    while (h < b->holdings + b->count && h->storage != tensor->storage)
        h++;
    if (tensor->offset != 0 || h == b->holdings + MOST_TENSORS ||
        !expand(seen.stride, b->chain, tensor->shape.rank, tensor->shape.size, tensor->stride))
        return NULL;
    if (writes && h == b->holdings + b->count)
        b->holdings[b->count++] = seen;
    else if (writes && !h->value)
        *h = seen;
    return h < b->holdings + b->count && memcmp(h->stride, seen.stride, sizeof seen.stride) == 0 ? h : NULL;
}

static bool find_operand(probe *b, const THXTensor *tensor, int *operand)
{
    const holding *h = holding_of(b, tensor, false);
    if (!h || h->link != UNWRITTEN)
        return h && (*operand = h->link, true);
    const thx_access input = access_to(b, h->value);
    return thx_add_input(b->chain, &input, operand);
}

static bool add_link(thx_links *chain, struct thx_link link)
{
    if (chain->link_count == TH_CHAIN_MOST_LINKS)
        return false;
    chain->links[chain->link_count++] = link;
    return true;
}

/* A formula's value takes a second link to become another type, unless it is the 0 or 1 of a test. */
static bool add_call(probe *b, const THXTensor *out, const thx_map *map)
{
    thx_links *chain = b->chain;
    const THType type = (THType)thx_stored_type(map->type), out_type = (THType)thx_stored_type(out->type);
    struct thx_link made = {{map->formula, type, .p = {map->p.i}, .q = {map->q.i}}, map->count};
    for (int k = 0; k < map->count; k++)
        if (!find_operand(b, map->in[k], &made.link.operands[k]))
            return false;
    const struct thx_link cast = {{.type = out_type, .operands = {chain->link_count}}, 1};
    if (!add_link(chain, made) || (out_type != type && out->type != THX_BOOL && !add_link(chain, cast)))
        return false;
    holding *h = holding_of(b, out, true);
    if (h)
        h->link = chain->link_count - 1;
    chain->calls++;
    return h && (h->is_output || !h->value);
}

static void take(thx_interceptor *interceptor, const THXTensor *out, const thx_map *map)
{
    interceptor->has_missed = interceptor->has_missed || !add_call((probe *)interceptor, out, map);
}

static THXTensor *stand_in(THXScope *s, probe *b, int value, bool is_output)
{
    const THXTensor layout = thx_layout_of(b->draft, value);
    THXTensor *blank = thx_blank(s, &layout.shape, layout.type);
    holding *h = thx_ok(s) && blank->storage ? holding_of(b, blank, true) : NULL;
    const bool is_whole = layout.shape.rank == b->chain->rank && !thx_may_overlap_itself(&layout) &&
                          memcmp(layout.shape.size, b->chain->size, sizeof b->chain->size) == 0;
    b->interceptor.has_missed |= !h || (is_output && !is_whole);
    if (h) {
        h->value = value;
        h->is_output = is_output;
    }
    return blank;
}

static bool may_be_pointwise(const THXProgram *draft, const thx_program_step *step)
{
    if (step->kind != THX_CALL || step->op->list_length || step->op->makes_views ||
        step->result_count > TH_CHAIN_MOST_RESULTS || !thx_is_repeatable(draft, step))
        return false;
    bool may = step->op->parameters[0].flags & THX_HOST_SCALAR ||
               thx_is_one_of(step->op->name, "to clone copy fill zero zeros ones full scalar_tensor zeros_like "
                                             "ones_like full_like");
    for (int k = 0; k < step->operand_count; k++)
        may &= !step->operands[k].items && (k == 0 || !thx_writes_operand(step, k));
    for (int i = 0; i < step->result_count; i++)
        may &= step->results[i] != 0;
    return may && (step->result_count > 0) != thx_writes_operand(step, 0);
}

static void run_intercepted(THXScope *s, probe *b, const thx_program_step *step)
{
    THXArgument arguments[THX_MOST_PARAMETERS];
    void *results[THX_MOST_RESULTS] = {0};
    for (int k = 0; k < step->operand_count; k++) {
        arguments[k] = thx_as_parameter(s, step->operands[k].constant, step->op->parameters[k].kind);
        if (step->operands[k].value)
            arguments[k].as.tensor = stand_in(s, b, step->operands[k].value, thx_writes_operand(step, k));
    }
    for (int i = 0; i < step->result_count; i++)
        results[i] = stand_in(s, b, step->results[i], true);
    STOP_UNLESS(!b->interceptor.has_missed);
    thx_interception = &b->interceptor;
    DO(step->in_place ? thx_run_in_place(step->op, s->function, arguments)
                      : thx_run(step->op, s->function, arguments, results));
    thx_interception = NULL;
}

bool thx_lower_step(THXScope *s, const THXProgram *draft, const thx_program_step *step, thx_links *chain)
{
    if (!may_be_pointwise(draft, step))
        return false;
    const thx_value *first = &draft->values.items[step->result_count > 0 ? step->results[0] : step->operands[0].value];
    *chain = (thx_links){.rank = first->rank};
    memcpy(chain->size, first->sizes, first->rank * sizeof *chain->size);
    probe b = {{.take = take}, draft, .chain = chain};
    const int64_t mark = THXScope_mark(s);
    run_intercepted(s, &b, step);
    THXScope_rewind(s, mark, NULL);

    for (const holding *h = b.holdings; h < b.holdings + b.count; h++) {
        if (!h->is_output)
            continue;
        thx_access *output = &chain->outputs[chain->output_count++];
        *output = access_to(&b, h->value);
        output->link = h->link;
        output->is_new = step->result_count > 0 && !step->overwrites;
        b.interceptor.has_missed |= h->link == UNWRITTEN;
    }
    return thx_ok(s) && !b.interceptor.has_missed;
}
