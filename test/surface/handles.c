/* The arguments that only THX has. */
#include "surface/surface.h"

#if IN_THX
#include "THX/support/tensors.h"

enum { MOST_VIEWS = 100 }; /* of a list. spoil asks for 99, or for more than memory holds. */

static THXTensor *make_handle(const recipe *r, const struct ingredient *in)
{
    if (in->flaw == FRESH)
        return x_fresh();
    device = r->on_device != (in->flaw == ELSEWHERE) && IN_THC ? THX_CUDA : THX_CPU;
    const th_type stored = stored_type(in->type);
    struct ingredient elements = *in;
    elements.s = in->s.rank == 0 ? SHAPE(1) : in->s;
    value *values = make_values(r, &elements, stored);
    for (int64_t i = 0; i < count_of(elements.s) && in->type == THX_BOOL; i++)
        values[i] = fmodl(values[i], 2);
    THXTensor *handle = x_tensor(in->type, in->s, in->l, values);
    if (in->flaw == SPARSE && in->s.rank > 0)
        return EVAL(to_sparse, handle, in->s.rank);
    if (in->flaw == QUANTISED && in->type == THX_FLOAT)
        return EVAL(quantize_per_tensor, handle, 0.125, 3, THX_QUINT8);
    if (is_named(r->f, "_named$") && in->s.rank > 0)
        OK(THXTensor_setNames(handle, (const char *[25]){"N"}, in->s.rank));
    return handle;
}

datum make_dynamic_argument(const recipe *r, int i)
{
    const struct ingredient *in = &r->of[i];
    if (r->f->parameters[i].what == A_HANDLE)
        return (datum){make_handle(r, in)};
    if (r->f->parameters[i].what == NEW_HANDLE)
        return (datum){test_alloc(MOST_VIEWS + 1, sizeof(THXTensor *))};

    THXTensor **handles = test_alloc(2, sizeof(THXTensor *));
    handles[0] = make_handle(r, in);
    handles[1] = make_handle(r, in);
    return list_of(handles, 2);
}

snapshot look_at_handle(role what, datum d)
{
    const THXTensor *handle = d.pointer;
    if (what == NEW_HANDLE && d.pointer) {
        handle = NULL;
        for (THXTensor **place = d.pointer; *place; *place++ = NULL)
            handle = x_own(*place);
    }
    if (THXTensor_type(handle) == THX_AUTO)
        return (snapshot){SHAPE(-1), NULL};
    const bool readable = !THXTensor_isSparse(handle) && THXTensor_numel(handle) <= MAX_VALUES;
    return (snapshot){THXTensor_rank(handle) ? x_shape(handle) : SHAPE(1), readable ? x_values(handle) : NULL};
}

/* Whether a tensor that the op writes is read too. */
static bool is_updated(const function *f, const char *name)
{
    return strcmp(name, "self") == 0 || strstr(name, "running") ||
           (is_named(f, "_(attention_step|into_gradient)$") && strcmp(name, "result") != 0 &&
            strcmp(name, "loss") != 0);
}

void choose_type(const function *f, const struct parameter *p, struct ingredient *in)
{
    const bool is_index =
        strstr(p->name, "ind") || strstr(p->name, "start") || strstr(p->name, "repeats") || strstr(p->name, "offset") ||
        strstr(p->name, "sorter") || strstr(p->name, "seed") || strcmp(p->name, "position") == 0 ||
        (is_named(f, "_(one_hot|bincount)$") && strcmp(p->name, "self") == 0) ||
        (is_named(f, "THX_((fused_)?cross_entropy|nll_loss)") && strstr(p->name, "target")) || is_named(f, "_bitwise");
    const bool is_mask =
        (strstr(p->name, "mask") && !is_named(f, "_attention_backward$")) || strstr(p->name, "condition");
    in->type = is_index || random_int(0, 15) == 0 ? THX_LONG : is_mask ? THX_BOOL : THX_FLOAT;
    if (is_named(f, "_embedding_bag") && !is_index) /* in other types the size of offset2bag depends on the layout */
        in->type = THX_DOUBLE;
    if (is_named(f, "_make_per_tensor"))
        in->type = THX_BYTE;
    if (strcmp(p->name, "pivots") == 0)
        in->type = THX_INT;
    if (p->what == A_HANDLE && random_int(0, 1))
        in->flaw = is_named(f, "_(sparse.*|coalesce|indices|values|to_dense)$") ? SPARSE
                   : is_named(f, "_(quantized|dequantize|int_repr)")            ? QUANTISED
                                                                                : INTACT;
    if (p->what != NEW_HANDLE && p->is_written && strstr(p->type, "THXTensor") && !is_updated(f, p->name))
        in->flaw = FRESH;
    if (is_named(f, "^THX_(sgd|adam)_step$")) {
        in->flaw = INTACT;
        in->type = strcmp(p->name, "steps") == 0 ? THX_LONG : THX_DOUBLE;
    }
    if (p->what == SMALL_INTEGER && strstr(p->name, "type"))
        in->scalar.integer = random_int(0, 3) ? THX_AUTO : random_int(0, 1) ? THX_FLOAT : THX_QUINT8;
    if (p->what == SMALL_INTEGER && strcmp(p->name, "device") == 0)
        in->scalar.integer = THX_CPU;
}

bool spoil_handle(struct ingredient *in, int n)
{
    static const defect flaws[] = {ABSENT, FRESH, ELSEWHERE, SPARSE, QUANTISED, WILD_VALUES};
    static const THXType types[] = {THX_BOOL, THX_CHAR, THX_LONG, THX_HALF, THX_DOUBLE, THX_BFLOAT16};
    const shape shapes[] = {RANK_0, SHAPE(0), SHAPE(2, 0), SHAPE(0, 2, 2), SHAPE(7), SHAPE(5, 1), SHAPE(1, 5, 2)};
    in->flaw = n < TH_COUNT_OF(flaws) ? flaws[n] : INTACT;
    if ((n -= TH_COUNT_OF(flaws)) < 0)
        return true;
    if (n < TH_COUNT_OF(types))
        in->type = types[n];
    else if ((n -= TH_COUNT_OF(types)) < TH_COUNT_OF(shapes))
        in->s = shapes[n];
    else if ((n -= TH_COUNT_OF(shapes)) == 0)
        in->l = EXPANDED;
    else if (n <= in->s.rank)
        in->s.size[n - 1] = 0;
    else if (n <= 2 * in->s.rank)
        in->s.size[n - 1 - in->s.rank]++;
    else
        return false;
    return true;
}

static void do_nothing(void) {}

void free_handles(void)
{
    run_on(THX_CPU, do_nothing);
}
#endif
