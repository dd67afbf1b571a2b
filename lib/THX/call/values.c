#include "THX/call/values.h"

#include "THX/call/intercept.h"

static bool check_expands(THXScope *s, const thx_shape *from, const thx_shape *to)
{
    bool fits = to->rank >= from->rank;
    for (int own = 0, d = to->rank - from->rank; fits && own < from->rank; own++, d++)
        fits = from->size[own] == to->size[d] || from->size[own] == 1;
    return CHECK(fits, "the shape %s does not expand to %s", THX_TEXT(from), THX_TEXT(to));
}

THXTensor *thx_expanded(THXScope *s, const THXTensor *tensor, const thx_shape *shape)
{
    check_expands(s, &tensor->shape, shape);
    THXTensor *view = thx_shared(s, tensor);
    if (thx_ok(s)) {
        thx_header header;
        thx_expanded_header_of(&header, tensor, shape);
        view->shape = *shape;
        memcpy(view->stride, header.stride, shape->rank * sizeof *view->stride);
    }
    return view;
}

THXTensor *thx_viewed(THXScope *s, const THXTensor *tensor, const thx_shape *shape)
{
    if (!CHECK(thx_count(shape) == thx_count(&tensor->shape), "the shape %s cannot become %s", THX_TEXT(&tensor->shape),
               THX_TEXT(shape)))
        return s->nothing;
    THXTensor *view = thx_shared(s, tensor);
    view->shape = *shape;
    thx_set_contiguous_strides(view);
    if (!thx_ok(s) || THXTensor_isContiguous(tensor))
        return view;
    th_view layout = thx_core_view(tensor);
    const th_view wanted = thx_core_view(view);
    if (!th_reshape(&layout, &wanted.shape))
        return NULL;
    memcpy(view->stride, layout.stride, shape->rank * sizeof(int64_t));
    return view;
}

THXTensor *thx_without_names(THXScope *s, const THXTensor *tensor)
{
    THXTensor *view = thx_shared(s, tensor);
    view->shape = thx_unnamed(&view->shape);
    return view;
}

THXTensor *thx_reshaped(THXScope *s, const THXTensor *tensor, const thx_shape *shape)
{
    THXTensor *view = thx_viewed(s, tensor, shape);
    return view ? view : thx_viewed(s, thx_packed(s, tensor), shape);
}

/* The typed copies are named after both types. */
#define TO(Name, Prefix, function, ...)                        \
    case TH_##Name:                                            \
        switch (thx_stored_type(from->type)) {                 \
            TH_TYPE_NAMES(FROM, Prefix, function, __VA_ARGS__) \
        default:;                                              \
        }                                                      \
        break;
#define FROM(Name, Prefix, function, ...)             \
    case TH_##Name:                                   \
        TH_JOIN(Prefix, function##Name)(__VA_ARGS__); \
        break;
#define TO_HOST(Name, ...) TO(Name, TH##Name, __VA_ARGS__)
#define TO_DEVICE(Name, ...) TO(Name, TH_JOIN(TH, TH_THC_NAME_OF(Name)), __VA_ARGS__)
#define EACH_PAIR(...)                   \
    switch (thx_stored_type(to->type)) { \
        TH_EACH_TYPE(__VA_ARGS__)        \
    default:;                            \
    }

static void typed_copy(THXScope *s, const THXTensor *to, const THXTensor *from)
{
    STOP_UNLESS(thx_ok(s) && thx_count(&to->shape) > 0);
    if (thx_is_intercepted(to) && from->device == to->device) {
        thx_apply(s, to, &(thx_map){.type = to->type, .count = 1, .in = {from}});
        return;
    }
    thx_header headers[2];
    void *self = thx_header_of(&headers[0], to), *source = thx_expanded_header_of(&headers[1], from, &to->shape);
    if (!to->state && !from->state)
        EACH_PAIR(TO_HOST, Tensor_copy, self, source)
#if THX_HAS_THC
    else if (!to->state)
        EACH_PAIR(TO_HOST, Tensor_copyCuda, from->state, self, source)
    else if (!from->state)
        EACH_PAIR(TO_DEVICE, Tensor_copy, to->state, self, source)
    else
        EACH_PAIR(TO_DEVICE, Tensor_copyCuda, to->state, self, source)
#endif
    thx_check_typed(s);
}

/* The two are on one device, which is current. */
static void assign_truth(THXScope *s, const THXTensor *to, const THXTensor *from)
{
    const th_scalar unequal = th_scalar_of(thx_stored_type(from->type), THX_UNEQUAL);
    thx_apply(s, to, &(thx_map){FORMULA(compare), from->type, .q = unequal, .count = 1, .in = {from}});
}

/* On the tensor's own device, wherever the op runs. */
THXTensor *thx_truth_of(THXScope *s, const THXTensor *tensor)
{
    const int device = s->device;
    thx_use_device(s, tensor->device, tensor->state);
    THXTensor *truth = thx_blank(s, &tensor->shape, THX_BOOL);
    assign_truth(s, truth, tensor);
    if (device != THX_DEFAULT_DEVICE)
        thx_use_device(s, device, NULL);
    s->device = device;
    return truth;
}

void thx_assign(THXScope *s, const THXTensor *to, const THXTensor *from)
{
    STOP_UNLESS(check_expands(s, &from->shape, &to->shape));
    const int64_t mark = THXScope_mark(s);
    if (from->type == THX_BOOL ? !thx_may_hold_any_byte(from) : to->type != THX_BOOL)
        typed_copy(s, to, from);
    else if (to->type == THX_BOOL && to->device == from->device && to->device == thx_device(s))
        assign_truth(s, to, from);
    else
        typed_copy(s, to, thx_truth_of(s, from));
    THXScope_rewind(s, mark, NULL);
}

void thx_set(THXScope *s, const THXTensor *tensor, thx_number number)
{
    number = tensor->type == THX_BOOL ? number != 0 : number;
    if (thx_is_intercepted(tensor)) {
        const th_scalar element = thx_typed_scalar(thx_stored_type(tensor->type), thx_as_element(tensor->type, number));
        thx_apply(s, tensor, &(thx_map){FORMULA(fill), tensor->type, .p = element});
        return;
    }
    THX_TYPED(ALL, tensor->type, fill, OUT(tensor), REAL(number));
}

THXTensor *thx_copied(THXScope *s, const THXTensor *tensor, THXType type)
{
    THXTensor *copy = thx_blank(s, &tensor->shape, type);
    copy->scale = tensor->scale;
    copy->zero_point = tensor->zero_point;
    thx_assign(s, copy, tensor);
    return copy;
}

THXTensor *thx_filled(THXScope *s, const thx_shape *shape, THXType type, thx_number number)
{
    THXTensor *tensor = thx_blank(s, shape, type);
    thx_set(s, tensor, number);
    return tensor;
}

THXTensor *thx_number_as(THXScope *s, THXType type, thx_number number)
{
    static const thx_shape rank_0;
    THXTensor *tensor = thx_borrow_host(s, NULL, &rank_0, type);
    if (thx_ok(s)) {
        tensor->is_number = true;
        thx_store(thx_stored_type(type), thx_data(tensor), type == THX_BOOL ? number != 0 : number);
    }
    return tensor;
}

const THXTensor *thx_packed(THXScope *s, const THXTensor *tensor)
{
    return THXTensor_isContiguous(tensor) ? tensor : thx_copied(s, tensor, tensor->type);
}

const THXTensor *thx_converted(THXScope *s, const THXTensor *tensor, THXType type)
{
    if (tensor->type == type && tensor->device == thx_device(s))
        return tensor;
    if (tensor->device != THX_CPU || tensor->shape.rank > 0 || thx_is_quantized(type))
        return thx_copied(s, tensor, type);
    const thx_number number = thx_value_of(s, tensor); /* an upload would wait for the device */
    if (thx_device(s) != THX_CPU)
        return thx_filled(s, &tensor->shape, type, number);
    THXTensor *converted = thx_number_as(s, type, number);
    converted->is_number = false;
    return converted;
}

thx_number thx_value_of(THXScope *s, const THXTensor *tensor)
{
    if (!CHECK(thx_count(&tensor->shape) == 1, "a tensor of the shape %s is not one number", THX_TEXT(&tensor->shape)))
        return 0;
    if (tensor->device != THX_CPU) {
        const THXTensor *downloaded = thx_borrow_host(s, NULL, &tensor->shape, tensor->type);
        typed_copy(s, downloaded, tensor);
        tensor = downloaded;
    }
    return thx_ok(s) ? thx_load(thx_stored_type(tensor->type), thx_data(tensor)) : 0;
}
