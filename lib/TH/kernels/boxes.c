#include "TH/kernels/boxes.h"

#ifdef TH_HAVE_LANES

enum { LINE = TH_LINE_FLOATS, X = TH_BOX_AXES - 1 };

static int64_t extent(const th_window_axis *axis, int64_t windows)
{
    return (windows - 1) * axis->stride + th_window_span(axis);
}

int64_t th_pitch_of_lanes(int64_t lanes)
{
    if (lanes <= TH_VECTOR)
        return lanes;
    const int64_t lines = th_ceil_div(lanes, LINE);
    return (lines < 4 ? lines : lines | 1) * LINE;
}

bool th_plan_boxes(th_boxes *b, const th_sliding *sliding, int64_t lanes, int64_t most_windows, int64_t most_floats)
{
    enum { MOST_COPIED_PER_READ = 4 };
    int64_t floats = th_pitch_of_lanes(lanes), stride = b->channels_last ? b->channels : 1; /* of a box of one window */
    for (int d = X; d >= 0; d--) {
        struct th_box_axis *a = &b->axis[d];
        a->of_copy = a->of_images = d ? sliding->axis[d - 1] : (th_window_axis){b->batch, b->batch, 1, 1, 0, 1};
        a->step = a->of_copy.taps == 1 ? a->of_copy.stride : 1;
        a->of_copy.stride /= a->step;
        a->stride = d ? stride : b->channels * sliding->length;
        stride *= a->of_images.length;
        if (th_window_span(&a->of_copy) > most_floats / floats)
            return false;
        floats *= th_window_span(&a->of_copy);
    }
    b->count = b->windows = 1;
    b->floats = th_pitch_of_lanes(lanes);
    for (int d = X; d >= 0; d--) {
        struct th_box_axis *a = &b->axis[d];
        th_window_axis *copy = &a->of_copy;
        floats /= th_window_span(copy);
        const int64_t fit = (most_floats / floats - th_window_span(copy)) / copy->stride + 1;
        a->boxes = th_ceil_div(copy->windows, b->count > 1 ? 1 : th_min(fit, most_windows / b->windows));
        copy->windows = th_ceil_div(copy->windows, a->boxes);
        copy->length = extent(copy, copy->windows);
        a->pitch = b->floats;
        floats *= copy->length;
        b->floats *= copy->length;
        b->windows *= copy->windows;
        b->count *= a->boxes;
    }
    const int64_t elements = b->floats / b->axis[X].pitch;
    b->floats = th_ceil_div(b->floats + TH_VECTOR, LINE) * LINE; /* the last vector may overhang */
    return elements <= MOST_COPIED_PER_READ * b->windows * sliding->taps;
}

th_box th_box_at(const th_boxes *b, int64_t number)
{
    th_box box = {.windows = 1};
    for (int64_t d = X, inner = 1; d >= 0; inner *= b->axis[d--].of_images.windows) {
        const struct th_box_axis *a = &b->axis[d];
        if (a->boxes > 1) {
            box.first[d] = number % a->boxes * a->of_copy.windows;
            number /= a->boxes;
        }
        box.size[d] = th_min(a->of_copy.windows, a->of_images.windows - box.first[d]);
        box.window += d ? box.first[d] * inner : 0;
        box.windows *= d ? box.size[d] : 1;
    }
    return box;
}

static void list_places(const th_boxes *b, bool of_taps, int32_t *places)
{
    places[0] = 0;
    for (int64_t d = X, count = 1; d >= 0; d--) {
        const th_window_axis *a = &b->axis[d].of_copy;
        const int64_t size = of_taps ? a->taps : a->windows, gap = of_taps ? a->dilation : a->stride;
        for (int64_t i = count; i < count * size; i++)
            places[i] = (int32_t)(places[i - count] + gap * b->axis[d].pitch);
        count *= size;
    }
}

void th_list_windows(const th_boxes *b, int32_t *starts)
{
    list_places(b, false, starts);
}

void th_list_taps(const th_boxes *b, int32_t *distances)
{
    list_places(b, true, distances);
}

TH_AVX2 TH_INLINE void gather_as(th_type type, const void *data, int64_t first, int64_t gap, int64_t lanes,
                                 int64_t step, int64_t count, float *to, int64_t pitch)
{
    for (int64_t i = 0; i < count; i++) {
        th_lanes v = {0};
        TH_UNROLLED (lane, TH_VECTOR)
            v[lane] = th_load_lane(type, data, first + th_min(lane, lanes - 1) * gap + i * step);
        _mm256_storeu_ps(to + i * pitch, v);
    }
}

/* The way that needs no whole vectors. */
static TH_AVX2 __attribute__((noinline)) void gather(th_type type, const void *data, int64_t first, int64_t gap,
                                                     int64_t lanes, int64_t step, int64_t count, float *to,
                                                     int64_t pitch)
{
    TH_WITH_LANE_TYPE(type, gather_as, data, first, gap, lanes, step, count, to, pitch);
}

TH_AVX2 TH_INLINE void interleave_square(th_type type, const void *data, int64_t first, int64_t gap, int64_t lanes,
                                         int64_t count, float *to, int64_t pitch)
{
    th_lanes v[TH_VECTOR];
    th_load_columns(type, data, first, gap, lanes, v);
    TH_UNROLLED (i, TH_VECTOR)
        if (i < count)
            _mm256_storeu_ps(to + i * pitch, v[i]);
}

/* For up to TH_VECTOR lanes. Vectors are written in order, so with a pitch below that each mends the last's overhang.
 */
TH_AVX2 TH_INLINE void interleave(th_type type, th_array array, int64_t first, int64_t gap, int64_t lanes, int64_t step,
                                  int64_t count, float *to, int64_t pitch)
{
    const int64_t readable = step == 1 ? array.count - first - (lanes - 1) * gap - (TH_VECTOR - 1) : 0;
    int64_t i = 0;
    for (; lanes == TH_VECTOR && step == 1 && i + TH_VECTOR <= count; i += TH_VECTOR)
        interleave_square(type, array.data, first + i, gap, TH_VECTOR, TH_VECTOR, to + i * pitch, pitch);
    for (; i < th_min(count, readable); i += TH_VECTOR)
        interleave_square(type, array.data, first + i, gap, lanes, count - i, to + i * pitch, pitch);
    if (i < count)
        gather(type, array.data, first + i * step, gap, lanes, step, count - i, to + i * pitch, pitch);
}

TH_AVX2 void th_interleave(const th_array *array, int64_t first, int64_t gap, int64_t lanes, int64_t count, float *to,
                           int64_t pitch)
{
    for (int64_t lane = 0; lane < lanes; lane += TH_VECTOR)
        TH_WITH_LANE_TYPE(array->type, interleave, *array, first + lane * gap, gap, th_min(lanes - lane, TH_VECTOR), 1,
                          count, to + lane, pitch);
}

/* For lanes that are adjacent already. */
TH_AVX2 TH_INLINE void widen(th_type type, th_array array, int64_t first, int64_t lanes, int64_t step, int64_t count,
                             float *to, int64_t pitch)
{
    if (lanes == step && lanes == pitch) {
        lanes *= count;
        count = 1;
    }
    for (int64_t i = 0; i < count; i++, first += step, to += pitch) {
        const int64_t readable = th_min(lanes, array.count - first - (TH_VECTOR - 1));
        int64_t lane = 0;
        for (; lane < readable; lane += TH_VECTOR)
            _mm256_storeu_ps(to + lane, th_load_lanes(type, array.data, first + lane));
        if (lane < lanes)
            gather(type, array.data, first + lane, 1, lanes - lane, 0, 1, to + lane, 0);
    }
}

TH_AVX2 TH_INLINE void pad(float value, int64_t lanes, int64_t count, float *to, int64_t pitch)
{
    for (int64_t i = 0; i < count; i++)
        for (int64_t lane = 0; lane < lanes; lane += TH_VECTOR)
            _mm256_storeu_ps(to + i * pitch + lane, _mm256_set1_ps(value));
}

/* Of a copy's `length` elements along an axis, those from `first` to `end` are not padding. */
typedef struct {
    int64_t first, end, length;
    int64_t origin, step; /* in the images */
} reach;

static reach reach_of(const struct th_box_axis *a, int64_t window, int64_t windows)
{
    const int64_t start = window * a->of_images.stride - a->of_images.padding, length = extent(&a->of_copy, windows);
    int64_t first = th_max(-start, 0), end = th_max(a->of_images.length - start, 0);
    if (a->step > 1) {
        first = th_ceil_div(first, a->step);
        end = th_ceil_div(end, a->step);
    }
    return (reach){th_min(first, length), th_min(end, length), length, start * a->stride, a->step * a->stride};
}

/* One image's part of a box. */
TH_AVX2 TH_INLINE void copy_rows(th_type type, const th_boxes *b, const reach r[], int64_t origin, int64_t gap,
                                 int64_t lanes, float *copy)
{
    const reach x = r[X];
    const int64_t pitch = b->axis[X].pitch, count = x.end - x.first;
    for (int64_t z = 0; z < r[1].length; z++) {
        for (int64_t y = 0; y < r[2].length; y++) {
            float *row = copy + z * b->axis[1].pitch + y * b->axis[2].pitch;
            if (z < r[1].first || z >= r[1].end || y < r[2].first || y >= r[2].end) {
                pad(b->padding, lanes, x.length, row, pitch);
                continue;
            }
            const int64_t first = origin + z * r[1].step + y * r[2].step + x.first * x.step;
            pad(b->padding, lanes, x.first, row, pitch);
            if (b->channels_last)
                widen(type, b->images, first, lanes, x.step, count, row + x.first * pitch, pitch);
            else
                interleave(type, b->images, first, gap, lanes, x.step, count, row + x.first * pitch, pitch);
            pad(b->padding, lanes, x.length - x.end, row + x.end * pitch, pitch);
        }
    }
}

TH_AVX2 void th_copy_box(const th_boxes *b, const th_box *box, int64_t channel, int64_t lanes, float *copy)
{
    const int64_t gap = b->channels_last ? 1 : b->axis[1].stride * b->axis[1].of_images.length;
    const int64_t together = b->channels_last ? lanes : TH_VECTOR;
    reach r[TH_BOX_AXES];
    int64_t origin = channel * gap;
    for (int d = 0; d < TH_BOX_AXES; d++) {
        r[d] = reach_of(&b->axis[d], box->first[d], box->size[d]);
        origin += r[d].origin;
    }
    for (int64_t image = 0; image < box->size[0]; image++)
        for (int64_t lane = 0; lane < lanes; lane += together)
            TH_WITH_LANE_TYPE(b->images.type, copy_rows, b, r, origin + image * r[0].step + lane * gap, gap,
                              th_min(together, lanes - lane), copy + image * b->axis[0].pitch + lane);
}

#endif
