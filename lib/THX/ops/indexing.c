/* Joining, and picking by index or by mask. */
#include "THX/ops/index_gradients.h"

static void cat(THXScope *s, THXTensor *result, thx_tensors list, int64_t dim)
{
    REQUIRE(list.count > 0, "the list of tensors is empty");
    /* PyTorch lets a tensor of the shape [0] join any other. */
    const thx_shape *const nothing = THX_SHAPE(0);
    const THXTensor *const *tensors = list.items, *model = tensors[0];
    for (int i = 1; i < list.count && thx_same_sizes(&model->shape, nothing); i++)
        model = tensors[i];
    REQUIRE(model->shape.rank > 0, "tensors of rank 0 cannot be joined");
    const int d = thx_same_sizes(&model->shape, nothing) ? 0 : thx_dim(s, &model->shape, dim);

    thx_shape shape = model->shape;
    THXType type = THX_BOOL;
    int64_t length = 0;
    for (int i = 0; i < list.count; i++) {
        const thx_shape *part = &tensors[i]->shape;
        type = thx_promote_types(type, tensors[i]->type);
        if (thx_same_sizes(part, nothing))
            continue;
        shape.size[d] = part->size[d];
        REQUIRE(thx_same_sizes(part, &shape), "tensor %d is %s, which does not join %s along dimension %d", i,
                THX_TEXT(part), THX_TEXT(&model->shape), d);
        shape = thx_broadcast(s, &shape, part);
        REQUIRE(!__builtin_add_overflow(length, part->size[d], &length), "the joined size overflows");
    }
    shape.size[d] = length;

    const THXTensor *joined = OUTPUT(result, &shape, type, THX_CASTS);
    bool are_plain = thx_count(&shape) > 0;
    for (int i = 0; i < list.count; i++)
        are_plain &= tensors[i]->type == joined->type && !thx_may_hold_any_byte(tensors[i]);
    if (are_plain) {
        void *typed = thx_typed_list(s, list, list.count, joined->type);
        THX_TYPED(ALL, joined->type, catArray, OUT(joined), typed, list.count, d);
        return;
    }
    THXTensor place = *joined; /* a view that owns nothing, so that no step between the copies can fail */
    for (int i = 0; i < list.count && thx_ok(s); i++) {
        if (thx_count(&tensors[i]->shape) == 0)
            continue;
        place.shape.size[d] = tensors[i]->shape.size[d];
        thx_assign(s, &place, tensors[i]);
        place.offset += place.shape.size[d] * place.stride[d];
    }
}

static void stack(THXScope *s, THXTensor *result, thx_tensors list, int64_t dim)
{
    const THXTensor **layers = thx_host_memory(s, list.count, sizeof(void *));
    for (int i = 0; i < list.count; i++) {
        const thx_shape *first = &list.items[0]->shape, *shape = &list.items[i]->shape;
        REQUIRE(thx_same_sizes(shape, first), "tensor %d is %s, but tensor 0 is %s", i, THX_TEXT(shape),
                THX_TEXT(first));
        layers[i] = thx_unsqueeze(s, list.items[i], dim);
    }
    cat(s, result, (thx_tensors){layers, list.count, list.name}, dim);
}

/* The index as Long. The typed functions cannot see that no index fits a dimension of size 0. */
static const THXTensor *positions(THXScope *s, const THXTensor *index, const THXTensor *self, int dim)
{
    if (CHECK(index->type == THX_LONG || index->type == THX_INT, "index must be Long or Int, not %s",
              THXType_name(index->type)) &&
        thx_count(&index->shape) > 0 && thx_length(self, dim) == 0)
        thx_fail(s, TH_BAD_INDEX, "no index fits dimension %d of the shape %s", dim, THX_TEXT(&self->shape));
    return thx_converted(s, index, THX_LONG);
}

/* The shape of the slices of `self` that a vector of positions picks. */
static thx_shape picked_shape(THXScope *s, const THXTensor *self, int dim, const THXTensor *index)
{
    thx_shape shape = self->shape;
    if (CHECK(index->shape.rank <= 1, "index must be a vector, but is %s", THX_TEXT(&index->shape)) &&
        CHECK(self->shape.rank > 0 || thx_count(&index->shape) == 1, "self has rank 0, so index must have one element"))
        shape.size[dim] = thx_count(&index->shape);
    return shape;
}

static void index_select(THXScope *s, THXTensor *result, const THXTensor *self, int64_t dim, const THXTensor *index)
{
    const int d = thx_dim(s, &self->shape, dim);
    index = positions(s, index, self, d);
    const thx_shape shape = picked_shape(s, self, d, index);
    const THXTensor *picked = OUTPUT(result, &shape, self->type, THX_ONE_CALL);
    if (thx_count(&shape) > 0)
        THX_TYPED(ALL, self->type, indexSelect, OUT(picked), IN(self), d, IN(index));
}

/* Checks that `index` has the rank of `tensor` and is no larger, except perhaps in dimension `free`. */
static bool check_within(THXScope *s, const THXTensor *index, const THXTensor *tensor, const char *name, int free)
{
    bool fits = THMax(index->shape.rank, 1) == THMax(tensor->shape.rank, 1);
    for (int d = 0; fits && d < index->shape.rank; d++)
        fits = d == free || index->shape.size[d] <= thx_length(tensor, d);
    return CHECK(fits || thx_count(&index->shape) == 0, "index is %s, which does not fit %s of the shape %s",
                 THX_TEXT(&index->shape), name, THX_TEXT(&tensor->shape));
}

static void gather(THXScope *s, THXTensor *result, const THXTensor *self, int64_t dim, const THXTensor *index)
{
    const int along = thx_dim(s, &self->shape, dim);
    index = positions(s, index, self, along);
    check_within(s, index, self, "self", along);
    const THXTensor *gathered = OUTPUT(result, &index->shape, self->type, THX_ONE_CALL);
    STOP_UNLESS(thx_count(&index->shape) > 0);
    THXTensor *corner = thx_shared(s, self);
    for (int d = 0; d < corner->shape.rank; d++)
        corner->shape.size[d] = d == along ? self->shape.size[d] : thx_length(index, d);
    THX_TYPED(ALL, self->type, gather, OUT(gathered), IN(corner), along, IN(index));
}

static void masked_select(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *mask)
{
    REQUIRE_TYPE(mask, THX_BOOL);
    const thx_shape shape = thx_broadcast(s, &self->shape, &mask->shape);
    self = thx_expanded(s, self, &shape);
    mask = thx_expanded(s, mask, &shape);
    th_tensor selected = {0};
    if (thx_count(&shape) > 0)
        THX_TYPED(ALL, self->type, maskedSelect, (void *)&selected, IN(self), IN(mask));
    DELIVER(result, thx_adopt(s, &selected, self->type), THX_SAME_TYPE);
}

static void nonzero(THXScope *s, THXTensor *result, const THXTensor *self)
{
    th_tensor places = {0};
    if (thx_count(&self->shape) > 0)
        THX_TYPED(ALL, self->type, nonzero, (void *)&places, IN(self));
    const THXTensor *found = thx_adopt(s, &places, THX_LONG);
    const bool empty = found->shape.size[0] == 0 || self->shape.rank == 0;
    DELIVER(result, empty ? thx_blank(s, THX_SHAPE(found->shape.size[0], self->shape.rank), THX_LONG) : found,
            THX_SAME_TYPE);
}

typedef enum { COPY_SLICES, ADD_SLICES, COPY_ELEMENTS, ADD_ELEMENTS } update;

/* Whether indexAdd itself rounds a narrow sum once on the CPU. */
static bool has_long_runs(const THXTensor *self, int dim, const THXTensor *source)
{
    int64_t run = 1;
    for (int d = self->shape.rank - 1; d > dim && self->stride[d] == run && source->stride[d] == run; d--)
        run *= self->shape.size[d];
    return run >= 32;
}

static void write_at(THXScope *s, THXTensor *self, int64_t dim, const THXTensor *index, const THXTensor *source,
                     update how)
{
    REQUIRE_TYPE(source, self->type);
    const int d = thx_dim(s, &self->shape, dim);
    index = positions(s, index, self, d);
    if (how == COPY_SLICES || how == ADD_SLICES) {
        const thx_shape shape = picked_shape(s, self, d, index);
        REQUIRE_SHAPE(source, &shape);
    } else {
        STOP_UNLESS(check_within(s, index, self, "self", d) && check_within(s, index, source, "source", -1));
    }
    STOP_UNLESS(thx_count(&index->shape) > 0 && thx_count(&source->shape) > 0);

    /* Bool adds as "or", so its sums are counted in a type that cannot wrap to 0. The CPU rounds a narrow sum once. */
    const bool rounds_here = self->device == THX_CPU && !(how == ADD_SLICES && has_long_runs(self, d, source));
    const THXType sums = self->type == THX_BOOL ? THX_LONG : rounds_here ? thx_wide_type(self->type) : self->type;
    const bool widens = sums != self->type && (how == ADD_SLICES || how == ADD_ELEMENTS);
    const THXTensor *target = widens ? thx_copied(s, self, sums) : self;
    source = thx_converted(s, source, target->type);
    if (how == COPY_SLICES)
        THX_TYPED(ALL, target->type, indexCopy, INOUT(target), d, IN(index), IN(source));
    else if (how == ADD_SLICES)
        THX_TYPED(ALL, target->type, indexAdd, INOUT(target), d, IN(index), IN(source));
    else if (how == COPY_ELEMENTS)
        THX_TYPED(ALL, target->type, scatter, INOUT(target), d, IN(index), IN(source));
    else
        THX_TYPED(ALL, target->type, scatterAdd, INOUT(target), d, IN(index), IN(source));
    if (widens)
        thx_assign(s, self, target);
}

static void index_fill(THXScope *s, THXTensor *self, int64_t dim, const THXTensor *index, thx_scalar value)
{
    const int d = thx_dim(s, &self->shape, dim);
    index = positions(s, index, self, d);
    const thx_shape shape = picked_shape(s, self, d, index);
    thx_check_held(s, self->type, value.value, "value");
    if (thx_count(&shape) > 0)
        THX_TYPED(ALL, self->type, indexFill, INOUT(self), d, IN(index), REAL(thx_as_element(self->type, value.value)));
}

static void index_add_scaled(THXScope *s, THXTensor *self, int64_t dim, const THXTensor *index, const THXTensor *source,
                             thx_scalar alpha)
{
    REQUIRE_TYPE(source, self->type);
    const THXTensor *factor = thx_number_as(s, thx_wide_type(self->type), alpha.value);
    write_at(s, self, dim, index, thx_converted(s, thx_mul(s, source, factor), self->type), ADD_SLICES);
}

static void scatter_scalar(THXScope *s, THXTensor *self, int64_t dim, const THXTensor *index, thx_scalar value)
{
    const int d = thx_dim(s, &self->shape, dim);
    index = positions(s, index, self, d);
    check_within(s, index, self, "self", d);
    thx_check_held(s, self->type, value.value, "value");
    if (thx_count(&index->shape) > 0)
        THX_TYPED(ALL, self->type, scatterFill, INOUT(self), d, IN(index),
                  REAL(thx_as_element(self->type, value.value)));
}

static void take_along_dim(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *indices, int64_t dim)
{
    REQUIRE_RANK(indices, self->shape.rank);
    const int d = thx_dim(s, &self->shape, dim);
    thx_shape shape = self->shape;
    shape.size[d] = indices->shape.size[d];
    shape = thx_broadcast(s, &shape, &indices->shape);
    indices = positions(s, indices, self, d);
    indices = thx_add_scaled_integer(s, indices, thx_lt_integer(s, indices, 0), thx_length(self, d));
    indices = thx_expanded(s, indices, &shape);
    shape.size[d] = self->shape.size[d];
    STOP_UNLESS(thx_check_shape(s, &shape));
    gather(s, result, thx_expanded(s, self, &shape), d, indices);
}

static const THXTensor *flat_positions(THXScope *s, const THXTensor *index, const THXTensor *self)
{
    return positions(s, index, &(THXTensor){.shape = *THX_SHAPE(thx_count(&self->shape))}, 0);
}

static void take(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *index)
{
    index = flat_positions(s, index, self);
    const THXTensor *taken = OUTPUT(result, &index->shape, self->type, THX_ONE_CALL);
    if (thx_count(&index->shape) > 0)
        THX_TYPED(ALL, self->type, take, OUT(taken), IN(self), IN(index));
}

static void put(THXScope *s, THXTensor *self, const THXTensor *index, const THXTensor *source, bool accumulate)
{
    REQUIRE_TYPE(source, self->type);
    REQUIRE(thx_count(&source->shape) == thx_count(&index->shape), "source is %s, but index is %s",
            THX_TEXT(&source->shape), THX_TEXT(&index->shape));
    index = flat_positions(s, index, self);
    STOP_UNLESS(thx_count(&index->shape) > 0);
    const THXTensor *target = accumulate && self->type == THX_BOOL ? thx_copied(s, self, THX_LONG) : self;
    source = thx_converted(s, source, target->type);
    THX_TYPED(ALL, target->type, put, INOUT(target), IN(index), IN(source), accumulate);
    if (target != self)
        thx_assign(s, self, target);
}

static void one_hot(THXScope *s, THXTensor *result, const THXTensor *self, int64_t num_classes)
{
    REQUIRE_TYPE(self, THX_LONG);
    if (num_classes == -1 && CHECK(thx_count(&self->shape) > 0, "self is empty, so num_classes must be given"))
        num_classes = (int64_t)fminl(thx_value_of(s, thx_amax(s, self, NULL, 0, false)) + 1, INT64_MAX);
    REQUIRE(num_classes > 0, "num_classes is %" PRId64 ", but must be positive", num_classes);
    const THXTensor *classes = thx_unsqueeze(s, self, -1);
    STOP_UNLESS(thx_ok(s));
    thx_shape shape = classes->shape;
    shape.size[shape.rank - 1] = num_classes;
    STOP_UNLESS(thx_check_shape(s, &shape));
    THXTensor *hot = thx_filled(s, &shape, THX_LONG, 0);
    scatter_scalar(s, hot, -1, classes, (thx_scalar){1, true});
    DELIVER(result, hot, THX_SAME_TYPE);
}

static void masked_scatter(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *mask,
                           const THXTensor *source)
{
    REQUIRE_TYPE(mask, THX_BOOL);
    REQUIRE_TYPE(source, self->type);
    const thx_shape shape = thx_broadcast(s, &self->shape, &mask->shape);
    const THXTensor *y = thx_copied(s, thx_expanded(s, self, &shape), self->type);
    mask = thx_expanded(s, mask, &shape);
    if (thx_count(&shape) > 0)
        THX_TYPED(ALL, self->type, maskedCopy, INOUT(y), IN(mask), IN(source));
    DELIVER(result, y, THX_SAME_TYPE);
}

#include "ops/indexing.inc"
