/* Reductions and scans. */
#include "THX/ops/reduction_gradients.h"

/* What a reduction takes from its input's shape. */
typedef struct {
    uint32_t set;
    int list[TH_MAX_RANK], count; /* the same dimensions, for typed functions */
    bool keep;
    int64_t length;  /* of a slice */
    thx_shape shape; /* of the result */
} reduction;

static const reduction *reduction_of(reduction *r, const THXTensor *self, uint32_t set, bool keepdim)
{
    const thx_shape *shape = &self->shape;
    r->set = set ? set : ~0U;
    r->keep = keepdim;
    r->length = 1;
    for (int d = 0; d < shape->rank; d++) {
        if (r->set >> d & 1) {
            r->list[r->count++] = d;
            r->length *= shape->size[d];
        }
    }
    r->shape = thx_reduced(shape, r->set, keepdim);
    return r;
}

/* For rows, which have `self` and `keepdim`. */
#define NUMBERED(dims) reduction_of(&(reduction){0}, self, thx_dim_set(s, &self->shape, dims), keepdim)
#define NAMED(dims) reduction_of(&(reduction){0}, self, thx_named_dim_set(s, &self->shape, dims), keepdim)

#define DIMS(r) (r)->list, (r)->count, (r)->keep

/* Whether there is anything to compute. If the slices are empty, `out` gets the value that stands for them. */
static bool has_elements(THXScope *s, const THXTensor *self, const THXTensor *out, thx_number otherwise)
{
    if (thx_count(&self->shape) == 0)
        thx_set(s, out, otherwise);
    return thx_count(&self->shape) > 0;
}

/* For typed functions that reduce one dimension: the input with a last dimension that holds each slice. */
static const THXTensor *in_rows(THXScope *s, const THXTensor *self, const reduction *r)
{
    int64_t order[TH_MAX_RANK];
    int kept = 0;
    for (int d = 0; d < self->shape.rank; d++)
        if (!(r->set >> d & 1))
            order[kept++] = d;
    for (int i = 0; i < r->count; i++)
        order[kept + i] = r->list[i];
    const THXTensor *permuted = thx_permute(s, self, order, self->shape.rank);
    thx_shape shape = thx_unnamed(&permuted->shape);
    shape.size[kept] = r->length;
    shape.rank = kept + 1;
    return thx_reshaped(s, permuted, &shape);
}

/* Calls such a function; the arguments after the input are written in terms of `last`. */
#define CALL_ON_ROWS(types, function, out, self, r, ...)                                   \
    do {                                                                                   \
        const THXTensor *rows = in_rows(s, self, r);                                       \
        const int last = THMax(rows->shape.rank - 1, 0);                                   \
        const thx_shape flat = thx_reduced(&rows->shape, 1U << last, false);               \
        const THXTensor *values = thx_viewed(s, out, &flat);                               \
        THX_TYPED(types, rows->type, function, OUT(values), IN(rows), __VA_ARGS__, false); \
    } while (0)

static THXType computed_type(THXScope *s, const THXTensor *result, THXType dtype, THXType usual)
{
    return thx_type_or(s, dtype, THXTensor_type(result) == THX_AUTO ? usual : thx_type_or(s, result->type, usual));
}

static THXType accumulated_type(THXScope *s, const THXTensor *result, const THXTensor *self, THXType dtype)
{
    return computed_type(s, result, dtype, thx_is_floating(self->type) ? self->type : THX_LONG);
}

static void sum(THXScope *s, THXTensor *result, const THXTensor *self, const reduction *r, THXType dtype)
{
    const THXType type = accumulated_type(s, result, self, dtype);
    const THXTensor *out = OUTPUT(result, &r->shape, type, THX_ONE_CALL);
    STOP_UNLESS(has_elements(s, self, out, 0));
    if (type == THX_LONG && !thx_is_floating(self->type)) {
        THX_TYPED(INTEGERS, self->type, sumDimsLong, OUT(out), IN(self), DIMS(r));
        return;
    }
    self = thx_converted(s, self, type);
    if (type == THX_BOOL)
        THX_TYPED(INTEGERS, type, amax, OUT(out), IN(self), DIMS(r));
    else
        THX_TYPED(ALL, type, sumDims, OUT(out), IN(self), DIMS(r));
}

static const THXTensor *without_nan(THXScope *s, const THXTensor *self)
{
    return thx_is_floating(self->type) ? thx_masked_fill(s, self, thx_isnan(s, self), 0) : self;
}

static void count_nonzero(THXScope *s, THXTensor *result, const THXTensor *self, thx_integers dim)
{
    const bool keepdim = false;
    sum(s, result, thx_converted(s, self, THX_BOOL), NUMBERED(dim), THX_LONG);
}

static void prod(THXScope *s, THXTensor *result, const THXTensor *self, const reduction *r, THXType dtype)
{
    const THXTensor *out = OUTPUT(result, &r->shape, accumulated_type(s, result, self, dtype), THX_ONE_CALL);
    if (has_elements(s, self, out, 1))
        CALL_ON_ROWS(ALL, prod, out, thx_converted(s, self, out->type), r, last);
}

static void mean(THXScope *s, THXTensor *result, const THXTensor *self, const reduction *r, THXType dtype,
                 bool skip_nan)
{
    if (dtype == THX_AUTO || skip_nan)
        REQUIRE_FLOATING(self);
    const THXType type = computed_type(s, result, dtype, self->type);
    REQUIRE(thx_is_floating(type), "a mean must be of a floating type, not %s", THXType_name(type));
    const THXTensor *out = OUTPUT(result, &r->shape, type, THX_ONE_CALL);
    STOP_UNLESS(has_elements(s, self, out, NAN));
    self = thx_converted(s, self, type);
    if (skip_nan)
        THX_TYPED(FLOATS, type, nanmean, OUT(out), IN(self), DIMS(r));
    else
        THX_TYPED(FLOATS, type, meanDims, OUT(out), IN(self), DIMS(r));
}

static void spread(THXScope *s, THXTensor *result, const THXTensor *self, const reduction *r, bool unbiased, bool root)
{
    REQUIRE_FLOATING(self);
    const THXTensor *out = OUTPUT(result, &r->shape, self->type, THX_CASTS | THX_ONE_CALL);
    STOP_UNLESS(has_elements(s, self, out, NAN));
    if (root)
        THX_TYPED(FLOATS, self->type, stdDims, OUT(out), IN(self), r->list, r->count, !unbiased, r->keep);
    else
        THX_TYPED(FLOATS, self->type, varDims, OUT(out), IN(self), r->list, r->count, !unbiased, r->keep);
}

static void corrected_spread(THXScope *s, THXTensor *result, const THXTensor *self, const reduction *r,
                             double correction, bool root)
{
    if (correction == 0 || correction == 1) {
        spread(s, result, self, r, correction == 1, root);
        return;
    }
    REQUIRE_FLOATING(self);
    const THXTensor *wide = thx_converted(s, self, thx_wide_type(self->type));
    THXTensor *spreads = thx_filled(s, &r->shape, wide->type, NAN);
    if (thx_count(&self->shape) > 0)
        THX_TYPED(FLOATS, wide->type, varDims, OUT(spreads), IN(wide), r->list, r->count, true, r->keep);
    thx_mul_scalar_(s, spreads, (double)r->length / fmax((double)r->length - correction, 0));
    DELIVER(result, thx_converted(s, root ? thx_sqrt_(s, spreads) : spreads, self->type), THX_CASTS);
}

/* The spread is only delivered at the end, since its result may be `self`. */
static void spread_and_mean(THXScope *s, THXTensor *result, THXTensor *mean, const THXTensor *self, const reduction *r,
                            double correction, bool root)
{
    int64_t dims[TH_MAX_RANK];
    for (int i = 0; i < r->count; i++)
        dims[i] = r->list[i];
    DELIVER(result, (root ? thx_std_correction : thx_var_correction)(s, self, dims, r->count, correction, r->keep),
            THX_CASTS);
    DELIVER(mean, thx_mean(s, self, dims, r->count, r->keep, THX_AUTO), THX_CASTS);
}

static bool check_elements(THXScope *s, const THXTensor *self, const reduction *r)
{
    return CHECK(r->length > 0, "self is %s, so the slices to reduce have no elements", THX_TEXT(&self->shape));
}

static void vector_norm(THXScope *s, THXTensor *result, const THXTensor *self, const reduction *r, double p)
{
    REQUIRE_FLOATING(self);
    if (p < 0 || isinf(p))
        check_elements(s, self, r);
    const THXTensor *out = OUTPUT(result, &r->shape, self->type, THX_ONE_CALL);
    STOP_UNLESS(has_elements(s, self, out, 0));
    const bool rounds = thx_is_narrow(self->type) && thx_as_element(self->type, p) != p; /* as the function's `real` */
    const THXTensor *norms = rounds ? thx_blank(s, &r->shape, THX_FLOAT) : out;
    CALL_ON_ROWS(FLOATS, norm, norms, thx_converted(s, self, norms->type), r, REAL(p), last);
    if (rounds)
        thx_assign(s, out, norms);
}

static void logsumexp(THXScope *s, THXTensor *result, const THXTensor *self, const reduction *r)
{
    const THXType type = thx_floating_type(self->type);
    const THXTensor *out = OUTPUT(result, &r->shape, type, THX_CASTS | THX_ONE_CALL);
    STOP_UNLESS(has_elements(s, self, out, -INFINITY));
    self = thx_converted(s, self, type);
    THX_TYPED(FLOATS, type, logsumexp, OUT(out), IN(self), DIMS(r));
}

static void find_extreme(THXScope *s, const THXTensor *out, const THXTensor *self, const reduction *r, bool greatest)
{
    if (greatest)
        THX_TYPED(ALL, self->type, amax, OUT(out), IN(self), DIMS(r));
    else
        THX_TYPED(ALL, self->type, amin, OUT(out), IN(self), DIMS(r));
}

static void logical(THXScope *s, THXTensor *result, const THXTensor *self, const reduction *r, bool any)
{
    const THXTensor *out = OUTPUT(result, &r->shape, self->type == THX_BYTE ? THX_BYTE : THX_BOOL, THX_ONE_CALL);
    if (has_elements(s, self, out, !any))
        find_extreme(s, out, thx_converted(s, self, THX_BOOL), r, any);
}

static void extreme(THXScope *s, THXTensor *result, const THXTensor *self, const reduction *r, bool greatest)
{
    check_elements(s, self, r);
    const THXTensor *out = OUTPUT(result, &r->shape, self->type, THX_ONE_CALL);
    if (thx_count(&r->shape) > 0)
        find_extreme(s, out, self, r, greatest);
}

static void aminmax(THXScope *s, THXTensor *min, THXTensor *max, const THXTensor *self, const reduction *r)
{
    check_elements(s, self, r);
    const THXTensor *least = OUTPUT(min, &r->shape, self->type, THX_ONE_CALL);
    const THXTensor *greatest = OUTPUT(max, &r->shape, self->type, THX_ONE_CALL);
    if (thx_count(&r->shape) > 0)
        THX_TYPED(ALL, self->type, aminmax, OUT(least), OUT(greatest), IN(self), DIMS(r));
}

static void locate(THXScope *s, THXTensor *values, THXTensor *indices, const THXTensor *self, const reduction *r,
                   bool greatest)
{
    check_elements(s, self, r);
    const THXTensor *best = OUTPUT(values, &r->shape, self->type, THX_ONE_CALL);
    const THXTensor *where = OUTPUT(indices, &r->shape, THX_LONG, THX_ONE_CALL);
    STOP_UNLESS(thx_count(&r->shape) > 0);
    if (greatest)
        THX_TYPED(ALL, self->type, max, OUT(best), OUT(where), IN(self), r->list[0], r->keep);
    else
        THX_TYPED(ALL, self->type, min, OUT(best), OUT(where), IN(self), r->list[0], r->keep);
}

static void locate_in_rows(THXScope *s, THXTensor *indices, const THXTensor *self, const reduction *r, bool greatest)
{
    STOP_UNLESS(check_elements(s, self, r));
    const THXTensor *found = (greatest ? thx_argmax : thx_argmin)(s, in_rows(s, self, r), -1, false);
    DELIVER(indices, thx_reshaped(s, found, &r->shape), THX_SAME_TYPE);
}

static void value_selecting_reduction_backward(THXScope *s, THXTensor *result, const THXTensor *grad, int64_t dim,
                                               const THXTensor *indices, thx_integers sizes, bool keepdim)
{
    const thx_shape shape = thx_shape_of(s, sizes);
    const int d = thx_dim(s, &shape, dim);
    if (!keepdim && shape.rank > 0) {
        grad = thx_unsqueeze(s, grad, d);
        indices = thx_unsqueeze(s, indices, d);
    }
    DELIVER(result, thx_scatter(s, thx_filled(s, &shape, grad->type, 0), d, indices, grad), THX_SAME_TYPE);
}

static void accumulate(THXScope *s, THXTensor *result, const THXTensor *self, int64_t dim, THXType dtype, bool product)
{
    const int d = thx_dim(s, &self->shape, dim);
    const THXType type = accumulated_type(s, result, self, dtype);
    if (type == THX_BOOL && self->shape.rank > 0 && thx_count(&self->shape) > 0)
        thx_refuse_type(s, type);
    const THXTensor *out = OUTPUT(result, &self->shape, type, THX_ONE_CALL);
    STOP_UNLESS(thx_count(&self->shape) > 0);
    self = thx_converted(s, self, type);
    if (product)
        THX_TYPED(ALL, type, cumprod, OUT(out), IN(self), d);
    else
        THX_TYPED(ALL, type, cumsum, OUT(out), IN(self), d);
}

typedef THXTensor *update(THXScope *s, THXTensor *self, const THXTensor *other);

/* Scans in place. Each pass doubles the stretch that an element stands for. */
static THXTensor *scan_by_doubling(THXScope *s, THXTensor *values, int dim, update *combine)
{
    const int64_t length = thx_count(&values->shape) > 0 ? thx_length(values, dim) : 0;
    for (int64_t reach = 1; reach < length && thx_ok(s); reach *= 2)
        combine(s, thx_narrow(s, values, dim, reach, length - reach), thx_narrow(s, values, dim, 0, length - reach));
    return values;
}

static void running_extreme(THXScope *s, THXTensor *values, THXTensor *indices, const THXTensor *self, int64_t dim,
                            update *combine)
{
    const int d = thx_dim(s, &self->shape, dim);
    const THXTensor *best = scan_by_doubling(s, thx_copied(s, self, self->type), d, combine);
    const thx_shape unnamed = thx_unnamed(&self->shape), along = thx_reduced(&unnamed, ~(1U << d), true);
    const THXTensor *places = thx_arange_integer(s, 0, thx_length(self, d), 1, THX_LONG, thx_device(s));
    const THXTensor *is_record = thx_logical_or_(s, thx_eq(s, self, best), thx_isnan(s, self));
    THXTensor *records = thx_mul(s, is_record, thx_reshaped(s, places, &along));
    DELIVER(values, best, THX_SAME_TYPE);
    DELIVER(indices, scan_by_doubling(s, records, d, thx_maximum_), THX_SAME_TYPE);
}

/* As in PyTorch, any type will do if there is nothing to compute. */
static void logcumsumexp(THXScope *s, THXTensor *result, const THXTensor *self, int64_t dim)
{
    const int d = thx_dim(s, &self->shape, dim);
    const THXTensor *out = OUTPUT(result, &self->shape, self->type, THX_ONE_CALL);
    if (self->shape.rank == 0)
        thx_assign(s, out, self);
    else if (thx_count(&self->shape) > 0)
        THX_TYPED(FLOATS, self->type, logcumsumexp, OUT(out), IN(self), d);
}

#include "ops/reductions.inc"
