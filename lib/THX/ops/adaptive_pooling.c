/* Pooling to a given size, one dimension at a time, and unpooling. */
#include "THX/ops/derivatives.h"
#include "THX/ops/steps.h"
#include "THX/ops/window.h"

/* The windows along one dimension, each padded to the longest by repeating its last element. */
typedef struct {
    int64_t count, width;
    const THXTensor *first, *length; /* [count x 1] */
    const THXTensor *places;         /* [count * width] */
    const THXTensor *is_padding;     /* [count x width x 1] */
} windows;

static windows windows_of(THXScope *s, int64_t inputs, int64_t count)
{
    const int64_t width = count > 0 ? th_min(inputs, inputs / count + (inputs % count ? 2 : 0)) : 0;
    THXTensor *first = thx_mul_integer(s, thx_unsqueeze(s, thx_places(s, count, THX_LONG), 1), inputs);
    const THXTensor *last = thx_add_integer(s, first, inputs - 1);
    COMPUTE(first, THX_LONG, div, count, first);
    COMPUTE(last, THX_LONG, div, count, last);
    const THXTensor *places = thx_add(s, first, thx_places(s, width, THX_LONG));
    return (windows){count,
                     width,
                     first,
                     thx_add_integer_(s, thx_sub(s, last, first), 1),
                     thx_flatten(s, thx_minimum(s, places, last), 0, 1),
                     thx_unsqueeze(s, thx_gt(s, places, last), 2)};
}

/* From [outer x length x inner] to [outer x count x width x inner]. */
static THXTensor *gathered(THXScope *s, const THXTensor *x, const windows *w)
{
    const THXTensor *elements = thx_index_select(s, x, 1, w->places);
    return thx_viewed(s, elements, THX_SHAPE(THXTensor_size(x, 0), w->count, w->width, THXTensor_size(x, 2)));
}

static const THXTensor *around(THXScope *s, const THXTensor *x, const thx_shape *shape, int dim)
{
    const thx_shape three = thx_around(shape, dim);
    return thx_reshaped(s, x, &three);
}

/* The shape of `self` with another plane. */
static thx_shape with_plane(THXScope *s, const THXTensor *self, thx_integers output_size, int dims)
{
    thx_shape shape = thx_unnamed(&self->shape);
    if (CHECK(shape.rank == dims + 1 || shape.rank == dims + 2, "self must have rank %d or %d, but is %s", dims + 1,
              dims + 2, THX_TEXT(&shape)) &&
        CHECK(output_size.count != 0, "output_size is empty")) {
        const thx_shape plane = thx_reduced(&shape, (1U << (shape.rank - dims)) - 1, false);
        if (CHECK(thx_count(&plane) > 0, "self is %s, so its planes are empty", THX_TEXT(&shape)))
            thx_read_window(s, shape.size + shape.rank - dims, dims, output_size);
    }
    return thx_check_shape(s, &shape) ? shape : *THX_SCALAR_SHAPE;
}

static void check_gradient(THXScope *s, const THXTensor *grad_output, const THXTensor *self, int dims)
{
    STOP_UNLESS(CHECK_FLOATING(self) && CHECK_TYPE(grad_output, self->type) &&
                CHECK_RANK(grad_output, self->shape.rank));
    const int64_t *plane = grad_output->shape.size + THMax(self->shape.rank - dims, 0);
    const thx_shape shape = with_plane(s, self, (thx_integers){plane, dims, "grad_output"}, dims);
    REQUIRE_SHAPE(grad_output, &shape);
}

/* If the windows tile the planes: [batch x channels x count x width x count x width ...]. Else it has rank 0. */
static thx_shape tiles_of(const thx_shape *from, const thx_shape *to, int dims)
{
    const thx_shape planes = thx_leading(from, from->rank - dims);
    thx_shape tiles = *THX_SHAPE(planes.rank > 1 ? planes.size[0] : 1, planes.size[THMax(planes.rank - 1, 0)]);
    for (int d = planes.rank; d < from->rank; d++) {
        if (to->size[d] == 0 || from->size[d] % to->size[d] != 0)
            return *THX_SCALAR_SHAPE;
        tiles.size[tiles.rank++] = to->size[d];
        tiles.size[tiles.rank++] = from->size[d] / to->size[d];
    }
    return tiles;
}

static void average(THXScope *s, THXTensor *result, const THXTensor *self, thx_integers output_size, int dims)
{
    const thx_shape wanted = with_plane(s, self, output_size, dims);
    if (thx_count(&wanted) == 0) { /* PyTorch then takes any type */
        OUTPUT(result, &wanted, self->type, THX_SAME_TYPE);
        return;
    }
    REQUIRE_FLOATING(self);
    const thx_shape tiles = tiles_of(&self->shape, &wanted, dims);
    if (tiles.rank > 0) {
        const THXTensor *means =
            thx_mean(s, thx_reshaped(s, self, &tiles), (int64_t[]){3, 5, 7}, dims, false, THX_AUTO);
        DELIVER_AS(result, means, &wanted, self->type);
        return;
    }
    thx_shape shape = self->shape;
    const THXTensor *x = thx_converted(s, self, thx_wide_type(self->type));
    for (int d = shape.rank - dims; d < shape.rank && thx_ok(s); d++) {
        const windows w = windows_of(s, shape.size[d], wanted.size[d]);
        const THXTensor *terms = thx_masked_fill_(s, gathered(s, around(s, x, &shape, d), &w), w.is_padding, 0);
        x = thx_div_(s, thx_sum(s, terms, THX_DIMS(2), false, THX_AUTO), w.length);
        shape.size[d] = w.count;
    }
    DELIVER_AS(result, x, &wanted, self->type);
}

static void average_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                             int dims)
{
    check_gradient(s, grad_output, self, dims);
    thx_shape shape = grad_output->shape;
    if (thx_count(&shape) == 0) {
        thx_set(s, OUTPUT(result, &self->shape, self->type, THX_SAME_TYPE), 0);
        return;
    }
    const THXType wide = thx_wide_type(self->type);
    const thx_shape tiles = thx_ok(s) ? tiles_of(&self->shape, &shape, dims) : *THX_SCALAR_SHAPE;
    if (tiles.rank > 0) {
        const thx_shape each = thx_reduced(&tiles, 1 << 3 | 1 << 5 | 1 << 7, true);
        const int64_t area = thx_count(&tiles) / thx_count(&each);
        grad_output = thx_reshaped(s, grad_output, &each);
        const THXTensor *gradient = OUTPUT(result, &self->shape, self->type, THX_CONTIGUOUS);
        COMPUTE(thx_viewed(s, gradient, &tiles), wide, div, area, grad_output);
        return;
    }
    const THXTensor *x = thx_converted(s, grad_output, wide);
    for (int d = shape.rank - 1; d >= shape.rank - dims && thx_ok(s); d--) {
        const windows w = windows_of(s, self->shape.size[d], shape.size[d]);
        const THXTensor *shares = thx_unsqueeze(s, thx_div(s, around(s, x, &shape, d), w.length), 2);
        const THXTensor *terms = thx_where(s, w.is_padding, thx_number_as(s, THX_DOUBLE, 0), shares);
        shape.size[d] = self->shape.size[d];
        const thx_shape sums = thx_around(&shape, d);
        x = thx_index_add(s, thx_filled(s, &sums, wide, 0), 1, w.places, thx_flatten(s, terms, 1, 2));
    }
    DELIVER_AS(result, x, &self->shape, self->type);
}

/* From the last dimension to the first, so that the first maximum in row-major order wins. */
static void maximize(THXScope *s, THXTensor *result, THXTensor *indices, const THXTensor *self,
                     thx_integers output_size, int dims)
{
    const thx_shape wanted = with_plane(s, self, output_size, dims);
    STOP_UNLESS(CHECK_FLOATING(self) && thx_check_images(s, self, dims));
    if (thx_count(&wanted) == 0) {
        OUTPUT(result, &wanted, self->type, THX_SAME_TYPE);
        OUTPUT(indices, &wanted, THX_LONG, THX_SAME_TYPE);
        return;
    }
    thx_shape shape = self->shape;
    const THXTensor *x = self, *places = NULL;
    int64_t stride = 1;
    for (int d = shape.rank - 1; d >= shape.rank - dims && thx_ok(s); d--) {
        const windows w = windows_of(s, shape.size[d], wanted.size[d]);
        const thx_max_results best = thx_max(s, gathered(s, around(s, x, &shape, d), &w), 2, false);
        const THXTensor *chosen = thx_add_(s, best.indices, w.first);
        places = places
                     ? thx_add_scaled_integer(s, thx_gather(s, around(s, places, &shape, d), 1, chosen), chosen, stride)
                     : chosen;
        x = best.values;
        stride *= shape.size[d];
        shape.size[d] = w.count;
    }
    STOP_UNLESS(thx_ok(s));
    DELIVER_AS(result, x, &wanted, self->type);
    DELIVER_AS(indices, places, &wanted, THX_LONG);
}

/* Puts values at their indices in planes of zeros. */
static void spread(THXScope *s, THXTensor *result, const thx_shape *shape, const THXTensor *values,
                   const THXTensor *indices, int dims, bool adds)
{
    STOP_UNLESS(CHECK_TYPE(indices, THX_LONG) && CHECK_SHAPE(indices, &values->shape));
    const THXType type = values->type, summed = adds ? thx_wide_type(type) : type;
    THXTensor *planes = thx_flatten(s, thx_filled(s, shape, summed, 0), -dims, -1);
    values = thx_flatten(s, thx_converted(s, values, summed), -dims, -1);
    indices = thx_flatten(s, indices, -dims, -1);
    DELIVER_AS(result, (adds ? thx_scatter_add : thx_scatter)(s, planes, -1, indices, values), shape, type);
}

static void maximum_backward(THXScope *s, THXTensor *result, const THXTensor *grad_output, const THXTensor *self,
                             const THXTensor *indices, int dims)
{
    check_gradient(s, grad_output, self, dims);
    spread(s, result, &self->shape, grad_output, indices, dims, true);
}

static void unpool(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *indices,
                   thx_integers output_size, int dims)
{
    const thx_shape shape = with_plane(s, self, output_size, dims);
    if (CHECK_FLOATING(self) && thx_check_images(s, self, dims))
        spread(s, result, &shape, self, indices, dims, false);
}

static void max_unpool3d(THXScope *s, THXTensor *result, const THXTensor *self, const THXTensor *indices,
                         thx_integers output_size, thx_integers stride, thx_integers padding)
{
    int64_t steps[] = {1, 1, 1}, margins[3];
    thx_read_window(s, steps, 3, stride);
    thx_read_window(s, margins, 3, padding);
    REQUIRE(steps[0] > 0 && steps[1] > 0 && steps[2] > 0, "stride must be positive");
    unpool(s, result, self, indices, output_size, 3);
}

/* For derivatives: lines as planes of one row, and the sizes of a tensor's planes. */
#define AS_PLANES(lines) thx_unsqueeze(s, lines, -2)
#define AS_LINES(planes) thx_squeeze(s, planes, -2)
#define PLANE(full, dims) (full).size + (full).rank - (dims), dims

#include "ops/adaptive_pooling.inc"
