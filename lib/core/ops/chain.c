#include "core/ops/chain.h"

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/ops/map.h"

/* A value lies in an input, in its result, or in a block of scratch memory, which serves others after it. */
typedef struct {
    const struct th_chain *chain;
    int last_use[TH_CHAIN_MOST_INPUTS + TH_CHAIN_MOST_LINKS]; /* a link, or link_count if it is yet to be stored */
    char *scratch[TH_CHAIN_MOST_LINKS];                       /* of each link, or NULL */
    bool is_passed_on[TH_CHAIN_MOST_LINKS];
} placement;

static th_view view_of(const placement *at, int value)
{
    const struct th_chain *chain = at->chain;
    if (value < chain->input_count)
        return chain->views[value];
    const th_link *link = &chain->links[value - chain->input_count];
    char *data = at->scratch[value - chain->input_count];
    return data ? th_dense_view(data, th_type_of_value(link), chain->views[0].device, &chain->views[0].shape)
                : chain->views[link->result];
}

static bool goes_straight_to_result(const placement *at, int position)
{
    const struct th_chain *chain = at->chain;
    const th_link *link = &chain->links[position];
    bool goes = link->result && chain->views[link->result].type == th_type_of_value(link);
    for (int k = 0; goes && k < chain->input_count; k++)
        goes = chain->views[k].data != chain->views[link->result].data || at->last_use[k] < position + !link->is_copy;
    return goes;
}

static THStatus find_scratch(th_call *call, placement *at, int position)
{
    const struct th_chain *chain = at->chain;
    const int64_t width = th_width(th_type_of_value(&chain->links[position]));
    for (int old = 0; old < position; old++) {
        if (at->scratch[old] && !at->is_passed_on[old] && at->last_use[chain->input_count + old] < position &&
            th_width(th_type_of_value(&chain->links[old])) == width) {
            at->is_passed_on[old] = true;
            at->scratch[position] = at->scratch[old];
            return TH_OK;
        }
    }
    return th_scratch(call, th_count(&chain->views[0].shape), width, &at->scratch[position]);
}

static THStatus compute(th_call *call, const placement *at, int position)
{
    const th_link *link = &at->chain->links[position];
    th_view views[TH_MAX_OPERANDS] = {view_of(at, at->chain->input_count + position)};
    for (int k = 0; k < th_operand_count(link); k++)
        views[1 + k] = view_of(at, link->operands[k]);
    if (link->is_copy)
        return th_copy_view(call, &views[0], &views[1]);
    struct th_map map = {.formula = link->formula, .type = link->type};
    th_plan(&map.loop, (const th_view *[]){views, views + 1, views + 2, views + 3}, 1 + th_operand_count(link),
            TH_MEMORY_ORDER);
    return call->backend->map(call, &map);
}

THStatus th_chain_by_links(th_call *call, const struct th_chain *chain)
{
    placement at = {.chain = chain};
    int *last_use_of_link = at.last_use + chain->input_count;
    for (int i = 0; i < chain->link_count; i++)
        for (int k = 0; k < th_operand_count(&chain->links[i]); k++)
            at.last_use[chain->links[i].operands[k]] = i;
    for (int i = 0; i < chain->link_count; i++) { /* all of it first, so that a failure has written nothing */
        if (chain->links[i].result)
            last_use_of_link[i] = chain->link_count;
        if (!goes_straight_to_result(&at, i))
            TH_TRY(find_scratch(call, &at, i));
    }
    for (int i = 0; i < chain->link_count; i++)
        TH_TRY(compute(call, &at, i));
    for (int i = 0; i < chain->link_count; i++) {
        const th_view value = view_of(&at, chain->input_count + i);
        if (chain->links[i].result && at.scratch[i])
            TH_TRY(th_copy_view(call, &chain->views[chain->links[i].result], &value));
    }
    return TH_OK;
}
