#include "THC/libraries/chain_source.h"

#include <stdarg.h>

#include "core/formulas/arithmetic.h"

enum { PACK_BYTES = 16, MOST_ELEMENTS = 8 }; /* that a thread takes of each view */

typedef struct {
    int64_t size, stride[TH_MOST_CHAINED];
} dimension;

/* Dimension 0 is the innermost. In the end it counts packs, whose elements are `spacing` apart. */
typedef struct {
    int rank, views, pack, packs;
    bool is_wide; /* steps or offsets need 64 bits */
    int64_t spacing[TH_MOST_CHAINED];
    dimension dim[TH_MAX_RANK + 1];
} loop;

/* The layout. */

static void insert_dim(loop *l, int place, dimension dim)
{
    memmove(&l->dim[place + 1], &l->dim[place], (l->rank++ - place) * sizeof dim);
    l->dim[place] = dim;
}

static dimension remove_dim(loop *l, int place)
{
    const dimension dim = l->dim[place];
    memmove(&l->dim[place], &l->dim[place + 1], (--l->rank - place) * sizeof dim);
    return dim;
}

/* In the first result's order in memory, with those merged that are contiguous in every view. */
static void order_dims(loop *l, const struct th_chain *chain)
{
    const int leader = chain->input_count;
    for (int d = 0; d < chain->views[0].shape.rank; d++) {
        dimension dim = {.size = chain->views[0].shape.size[d]};
        for (int k = 0; k < l->views; k++)
            dim.stride[k] = chain->views[k].stride[d];
        int place = 0;
        while (place < l->rank && l->dim[place].stride[leader] < dim.stride[leader])
            place++;
        if (dim.size > 1)
            insert_dim(l, place, dim);
    }
    for (int d = l->rank - 1; d > 0; d--) {
        bool continues = true;
        for (int k = 0; k < l->views; k++)
            continues &= l->dim[d].stride[k] == l->dim[d - 1].stride[k] * l->dim[d - 1].size;
        if (continues)
            l->dim[d - 1].size *= remove_dim(l, d).size;
    }
    if (l->rank == 0)
        insert_dim(l, 0, (dimension){.size = 1});
}

static bool suits_packs(const loop *l, const struct th_chain *chain, int pack)
{
    bool suits = l->dim[0].size % pack == 0;
    for (int k = 0; k < l->views; k++) {
        if (l->dim[0].stride[k] != 1)
            continue;
        suits &= (uintptr_t)chain->views[k].data % (pack * th_width(chain->views[k].type)) == 0;
        for (int d = 1; d < l->rank; d++)
            suits &= l->dim[d].stride[k] % pack == 0;
    }
    return suits;
}

/* A thread has as many bytes under way with short packs as with whole ones. */
static void choose_packs(loop *l, const struct th_chain *chain)
{
    int64_t widest = PACK_BYTES / MOST_ELEMENTS;
    for (int k = 0; k < l->views; k++)
        if (l->dim[0].stride[k] != 0)
            widest = th_max(widest, th_width(chain->views[k].type));
    const int elements = l->dim[0].size > 1 ? (int)(PACK_BYTES / widest) : 1;
    l->pack = elements;
    while (l->pack > 1 && !suits_packs(l, chain, l->pack))
        l->pack /= 2;
    l->packs = elements / l->pack;
    l->dim[0].size /= l->pack;
    for (int k = 0; k < l->views; k++) {
        l->spacing[k] = l->dim[0].stride[k];
        l->dim[0].stride[k] *= l->pack;
    }
}

/* Where a view is transposed, a warp takes a few packs from each of several rows, so that all use whole sectors. */
static void make_tiles(loop *l)
{
    int across = 0;
    for (int k = 0; k < l->views; k++)
        for (int d = 1; d < l->rank; d++)
            across = l->spacing[k] > 1 && l->dim[d].stride[k] == 1 ? d : across;
    int64_t along = l->pack >= 4 ? 4 : 8;
    while (l->dim[0].size % along != 0)
        along--;
    if (!across)
        return;
    dimension rest = {.size = l->dim[0].size / along};
    for (int k = 0; k < l->views; k++)
        rest.stride[k] = l->dim[0].stride[k] * along;
    l->dim[0].size = along;
    insert_dim(l, 1, remove_dim(l, across));
    insert_dim(l, 2, rest);
}

/* The parameters. */

static void write_loop(thc_chain_launch *launch, const loop *l, const struct th_chain *chain)
{
    const int64_t count = th_count(&chain->views[0].shape) / l->pack;
    int64_t *word = launch->loop;
    for (int k = 0; k < l->views; k++)
        *word++ = (intptr_t)chain->views[k].data;
    *word++ = count;
    for (int k = 0; k < l->views; k++)
        *word++ = l->spacing[k];
    for (const dimension *dim = l->dim; dim < l->dim + l->rank; dim++) {
        const int shift = dim->size > 1 && !l->is_wide ? 64 - __builtin_clzll(dim->size - 1) : 0;
        *word++ = dim->size;
        *word++ = l->is_wide ? 0 : ((((int64_t)1 << shift) - dim->size) << 32) / dim->size + 1;
        *word++ = shift;
        for (int k = 0; k < l->views; k++)
            *word++ = dim->stride[k];
    }
    launch->blocks = th_ceil_div(count, THC_CHAIN_THREADS * l->packs);
}

static void write_scalars(int64_t room[4], const th_link *link)
{
#define WRITE(Name)                                                                     \
    case TH_##Name: {                                                                   \
        const TH_JOIN(th_scalars_, TH_COMPUTED_OF(Name)) scalars =                      \
            TH_JOIN(th_scalars_of_, TH_COMPUTED_OF(Name))(&link->formula);              \
        _Static_assert(sizeof scalars <= 4 * sizeof *room, "the kernel has that room"); \
        memcpy(room, &scalars, sizeof scalars);                                         \
        break;                                                                          \
    }
    switch (link->type) {
        TH_EACH_TYPE(WRITE)
    default:;
    }
}

/* The source. */

typedef struct {
    char *next, *end;
} page;

__attribute__((format(printf, 2, 3))) static void say(page *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(out->next, out->end - out->next, format, arguments);
    va_end(arguments);
    out->next += th_min(length, out->end - out->next);
}

static const char *spacing_of(const loop *l, int view)
{
    return l->spacing[view] == 1 || l->pack == 1 ? "ADJACENT" : l->spacing[view] == 0 ? "SAME" : "APART";
}

/* The operands that a formula does not take repeat the first. */
static void say_link(page *out, const th_link *link, int value)
{
    const THFormula *row = &th_rows[link->formula.op];
    say(out, " X(%d, %s, %s, %s, %s, %s", value, link->is_copy ? "copy" : row->name, th_type_name(link->type),
        th_type_name(th_computed_type(link->type)), th_type_name(row->is_masked ? TH_Byte : link->type),
        th_type_name(th_type_of_value(link)));
    for (int k = 0; k < 3; k++)
        say(out, ", %d", link->operands[k < th_operand_count(link) ? k : 0]);
    say(out, ")");
}

static void say_types(page *out, const struct th_chain *chain)
{
    bool computes_in[TH_TYPE_COUNT] = {false};
    for (int i = 0; i < chain->link_count; i++)
        computes_in[th_computed_type(chain->links[i].type)] = true;
    say(out, "#include \"THC/kernels/chain_prelude.cuh\"\n#include \"core/formulas/arithmetic.h\"\n"
             "#define TH_GENERATING_MANY\n");
    for (int type = 0; type < TH_TYPE_COUNT; type++)
        if (computes_in[type])
            say(out, "#include \"TH/THGenerate%sType.h\"\n", th_type_name((th_type)type));
    say(out, "#define TYPES(X)");
    for (int type = 0; type < TH_TYPE_COUNT; type++)
        if (computes_in[type])
            say(out, " X(%s)", th_type_name((th_type)type));
}

static void say_source(page *out, const loop *l, const struct th_chain *chain)
{
    say_types(out, chain);
    say(out, "\ntypedef %s Index;\nconstexpr int THREADS = %d, RANK = %d, VIEWS = %d, PACK = %d, PACKS = %d;",
        l->is_wide ? "uint64_t" : "uint32_t", THC_CHAIN_THREADS, l->rank, l->views, l->pack, l->packs);
    say(out, "\n#define INPUTS(X)");
    for (int k = 0; k < chain->input_count; k++)
        say(out, " X(%d, %s, %s)", k, th_type_name(chain->views[k].type), spacing_of(l, k));
    say(out, "\n#define LINKS(X)");
    for (int i = 0; i < chain->link_count; i++)
        say_link(out, &chain->links[i], chain->input_count + i);
    say(out, "\n#define RESULTS(X)");
    for (int i = 0, k = 0; i < chain->link_count; i++)
        if ((k = chain->links[i].result))
            say(out, " X(%d, %s, %s, %d)", k, th_type_name(chain->views[k].type), spacing_of(l, k),
                chain->input_count + i);
    say(out, "\n#include \"THC/kernels/chain_kernel.cuh\"\n");
}

bool thc_plan_chain(thc_chain_launch *launch, const struct th_chain *chain)
{
    loop l = {.views = chain->view_count, .is_wide = th_count(&chain->views[0].shape) > INT32_MAX};
    for (int k = 0; k < l.views; k++)
        l.is_wide |= th_extent(&chain->views[k]) > INT32_MAX;
    order_dims(&l, chain);
    choose_packs(&l, chain);
    make_tiles(&l);
    if (l.rank > THC_CHAIN_MOST_DIMS)
        return false;
    write_loop(launch, &l, chain);
    for (int i = 0; i < chain->link_count; i++)
        write_scalars(launch->scalars[i], &chain->links[i]);
    page out = {launch->source, launch->source + sizeof launch->source};
    say_source(&out, &l, chain);
    return out.next < out.end;
}
