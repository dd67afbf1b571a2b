#include "THX/tensor/tensor.h"

#include "THX/tensor/dispatch.h"

enum { EXPOSED = 1 << 6 }; /* a bit of a storage's flag that the typed library does not use */

static const THXTensor fresh = {.device = THX_CPU};

static void (*after_release)(const THXTensor *);
_Thread_local thx_supplier *thx_supply;

static const THXTensor *or_fresh(const THXTensor *self)
{
    return self ? self : &fresh;
}

THXTensor *THXTensor_new(void)
{
    THXTensor *self = THTryAlloc(sizeof *self);
    if (self)
        *self = fresh;
    return self;
}

void thx_allocate(THXTensor *tensor)
{
    thx_set_contiguous_strides(tensor);
    const int64_t count = thx_count(&tensor->shape);
    if (count > 0 && !(tensor->device != THX_CPU && thx_supply && thx_supply->supply(thx_supply, tensor))) {
        THX_FOR_TENSOR(tensor, tensor->storage = (void *), Storage_newWithSize, count)
    }
}

bool thx_share(THXTensor *to, const THXTensor *from)
{
    *to = *from;
    to->indices = to->values = NULL;
    to->is_fixed = to->is_leaf = false;
    to->origin = (thx_edge){0};
    if (to->storage) {
        THX_FOR_TENSOR(to, , Storage_retain, (void *)to->storage)
    }
    return !from->values || ((to->indices = THXTensor_new()) && thx_share(to->indices, from->indices) &&
                             (to->values = THXTensor_new()) && thx_share(to->values, from->values));
}

void thx_release(const THXTensor *tensor)
{
    if (tensor->storage && tensor->storage->flag & TH_STORAGE_REFCOUNTED) {
        const THErrorMode mode = THSetErrorMode(TH_ERRORS_RETURN);
        THX_FOR_TENSOR(tensor, , Storage_free, (void *)tensor->storage)
        THSetErrorMode(mode);
    }
    if (tensor->indices) {
        THXTensor_free(tensor->indices);
        THXTensor_free(tensor->values);
    }
    void (*const forget)(const THXTensor *) = __atomic_load_n(&after_release, __ATOMIC_RELAXED);
    if (forget)
        forget(tensor);
}

void thx_after_release(void (*forget)(const THXTensor *tensor))
{
    __atomic_store_n(&after_release, forget, __ATOMIC_RELAXED);
}

uint64_t thx_serial_number(void)
{
    static uint64_t last;
    return __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
}

void THXTensor_clear(THXTensor *self)
{
    if (self) {
        thx_release(self);
        *self = fresh;
    }
}

void THXTensor_free(THXTensor *self)
{
    if (self)
        thx_release(self);
    THFree(self);
}

THXType THXTensor_type(const THXTensor *self)
{
    return or_fresh(self)->type;
}

int THXTensor_device(const THXTensor *self)
{
    return or_fresh(self)->device;
}

struct THCState *THXTensor_state(const THXTensor *self)
{
    return or_fresh(self)->state;
}

int THXTensor_rank(const THXTensor *self)
{
    return or_fresh(self)->shape.rank;
}

int64_t THXTensor_numel(const THXTensor *self)
{
    return THXTensor_type(self) == THX_AUTO ? 0 : thx_count(&self->shape);
}

const int64_t *THXTensor_sizes(const THXTensor *self)
{
    return or_fresh(self)->shape.size;
}

const int64_t *THXTensor_strides(const THXTensor *self)
{
    return or_fresh(self)->stride;
}

const char *const *THXTensor_names(const THXTensor *self)
{
    return or_fresh(self)->shape.name;
}

int64_t THXTensor_size(const THXTensor *self, int64_t dim)
{
    const int rank = THXTensor_rank(self);
    return dim < -rank || dim >= rank ? -1 : self->shape.size[dim < 0 ? dim + rank : dim];
}

void *thx_data(const THXTensor *tensor)
{
    return tensor->storage && thx_count(&tensor->shape) > 0
               ? tensor->storage->data + tensor->offset * th_width(thx_stored_type(tensor->type))
               : NULL;
}

void *THXTensor_data(const THXTensor *self)
{
    thx_expose(or_fresh(self));
    return thx_data(or_fresh(self));
}

void thx_expose(const THXTensor *tensor)
{
    if (tensor->type == THX_BOOL && tensor->storage && !thx_may_hold_any_byte(tensor))
        __atomic_fetch_or(&tensor->storage->flag, EXPOSED, __ATOMIC_RELAXED);
}

bool thx_may_hold_any_byte(const THXTensor *tensor)
{
    return tensor->type == THX_BOOL && tensor->storage &&
           __atomic_load_n(&tensor->storage->flag, __ATOMIC_RELAXED) & EXPOSED;
}

bool THXTensor_isSparse(const THXTensor *self)
{
    return or_fresh(self)->values;
}

bool THXTensor_isCoalesced(const THXTensor *self)
{
    return or_fresh(self)->coalesced;
}

double THXTensor_scale(const THXTensor *self)
{
    return thx_is_quantized(THXTensor_type(self)) ? self->scale : 0;
}

int64_t THXTensor_zeroPoint(const THXTensor *self)
{
    return thx_is_quantized(THXTensor_type(self)) ? self->zero_point : 0;
}

THXType thx_result_type(const THXTensor *const tensors[], int count)
{
    const THXTensor *first = tensors[0], *last = tensors[count - 1];
    if (count <= 2 && !first->is_number && (last->is_number ? thx_is_floating(first->type) : last->type == first->type))
        return first->type; /* as below, but sooner */
    enum { DIMENSIONED, RANK_0, NUMBER, TIERS };
    THXType widest[TIERS] = {THX_AUTO, THX_AUTO, THX_AUTO};
    for (int i = 0; i < count; i++) {
        const THXTensor *tensor = tensors[i];
        const int tier = tensor->is_number ? NUMBER : tensor->shape.rank == 0 ? RANK_0 : DIMENSIONED;
        widest[tier] =
            thx_promote_types(widest[tier], tier == NUMBER && tensor->type == THX_DOUBLE ? THX_FLOAT : tensor->type);
    }
    THXType type = THX_AUTO;
    for (int tier = 0; tier < TIERS; tier++)
        if (thx_types[widest[tier]].category > thx_types[type].category)
            type = widest[tier];
    return type;
}

bool THXTensor_isContiguous(const THXTensor *self)
{
    const th_view view = thx_core_view(or_fresh(self));
    return !or_fresh(self)->values && th_is_dense(&view);
}

void thx_set_contiguous_strides(THXTensor *tensor)
{
    int64_t stride = 1;
    for (int d = tensor->shape.rank - 1; d >= 0; d--) {
        tensor->stride[d] = stride;
        stride *= th_max(tensor->shape.size[d], 1);
    }
}

th_view thx_core_view(const THXTensor *tensor)
{
    th_view view;
    view.data = thx_data(tensor);
    view.type = thx_stored_type(tensor->type);
    view.device = tensor->device;
    view.shape.rank = THXTensor_numel(tensor) > 0 ? THMax(tensor->shape.rank, 1) : 0;
    view.shape.size[0] = view.stride[0] = 1;
    memcpy(view.shape.size, tensor->shape.size, tensor->shape.rank * sizeof(int64_t));
    memcpy(view.stride, tensor->stride, tensor->shape.rank * sizeof(int64_t));
    return view;
}

bool thx_may_overlap(const THXTensor *a, const THXTensor *b)
{
    if (b->values)
        return thx_may_overlap(a, b->values) || thx_may_overlap(a, b->indices);
    const th_view a_view = thx_core_view(a), b_view = thx_core_view(b);
    return a_view.data && b_view.data && th_may_overlap(&a_view, &b_view);
}

bool thx_may_overlap_itself(const THXTensor *tensor)
{
    const th_view view = thx_core_view(tensor);
    return th_may_overlap_itself(&view);
}
