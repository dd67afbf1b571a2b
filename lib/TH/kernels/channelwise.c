/* Pooling and depthwise convolution, in which channels do not mix: a lane has one to itself. Planes, and
 * images of few channels, go by boxes. Images with many channels last are read where they lie. */
#include <math.h>

#include "TH/kernels/box_methods.h"
#include "TH/kernels/boxes.h"
#include "TH/kernels/deinterleave.h"

#ifdef TH_HAVE_LANES

enum { MOST_FLOATS = 98304, RUN_FLOATS = 16384, MOST_LANES = 512, MANY_CHANNELS = TH_VECTOR * TH_VECTOR };

enum { MOST_NEIGHBOURS = 4 };

typedef enum { MAXIMA, AVERAGES, WEIGHTED } fold;

typedef struct {
    fold fold;
    th_boxes boxes;           /* not planned if there are runs */
    int64_t lanes;            /* channels are taken in slices of so many */
    int64_t run, runs, pitch; /* or an image has runs of windows, whose results wait `pitch` apart */
    const th_sliding *sliding;
    int64_t windows, taps;
    char *result;
    int32_t *starts, *distances;
    float *divisors; /* for each window of a plane */
    /* A row for each tap, and one for the bias. Rows go round again after `filters`, as a batch's planes do. */
    float *weights;
    int64_t filters, weights_pitch;
} job;

typedef struct {
    int64_t element, weights;
} inner_tap;

TH_AVX2 TH_INLINE th_lanes take_tap(fold how, th_lanes so_far, th_lanes value, th_lanes weight)
{
    if (how == MAXIMA) /* the instruction keeps `so_far` if it is equal, or if either is NaN */
        return _mm256_blendv_ps(_mm256_max_ps(value, so_far), value, _mm256_cmp_ps(value, value, _CMP_UNORD_Q));
    if (how == AVERAGES)
        return so_far + value;
    return _mm256_fmadd_ps(value, weight, so_far);
}

TH_AVX2 TH_INLINE th_lanes before_taps(fold how, const job *j, const float *weights)
{
    return how == WEIGHTED ? _mm256_loadu_ps(weights + j->taps * j->weights_pitch)
                           : _mm256_set1_ps(how == MAXIMA ? -INFINITY : 0);
}

/* TH_VECTOR channels of as many windows, of which `count` are real. */
TH_AVX2 TH_INLINE void fold_windows(fold how, const job *j, const float *copy, const int32_t *starts, int64_t count,
                                    const float *weights, th_lanes v[TH_VECTOR])
{
    const float *window[TH_VECTOR];
    TH_UNROLLED (k, TH_VECTOR) {
        window[k] = copy + starts[k < count ? k : 0];
        v[k] = before_taps(how, j, weights);
    }
    for (int64_t tap = 0; tap < j->taps; tap++) {
        const int64_t distance = j->distances[tap];
        const th_lanes weight =
            how == WEIGHTED ? _mm256_loadu_ps(weights + tap * j->weights_pitch) : _mm256_setzero_ps();
        TH_UNROLLED (k, TH_VECTOR)
            v[k] = take_tap(how, v[k], _mm256_loadu_ps(window[k] + distance), weight);
    }
}

/* Up to TH_VECTOR channels of a box. The first goes to `plane` of the result. */
TH_AVX2 TH_INLINE void fold_box(th_type type, const job *j, const th_box *box, const float *copy, int64_t plane,
                                int64_t lanes)
{
    const int64_t count = box->windows, gap = j->windows, first = plane * gap + box->window;
    const float *weights = j->fold == WEIGHTED ? j->weights + plane % j->filters : NULL;
    char *result = j->result;
    for (int64_t next = 0; next < count; next += TH_VECTOR) {
        const int64_t i = th_max(th_min(next, count - TH_VECTOR), 0);
        th_lanes v[TH_VECTOR];
        if (weights)
            fold_windows(WEIGHTED, j, copy, j->starts + i, count, weights, v);
        else if (j->fold == MAXIMA)
            fold_windows(MAXIMA, j, copy, j->starts + i, count, NULL, v);
        else
            fold_windows(AVERAGES, j, copy, j->starts + i, count, NULL, v);
        th_transpose_lanes(v);
        if (j->fold == AVERAGES)
            TH_UNROLLED (lane, TH_VECTOR)
                v[lane] /= _mm256_loadu_ps(j->divisors + box->window + i);
        TH_UNROLLED (lane, TH_VECTOR)
            if (lane < lanes)
                th_store_lanes(type, result, first + lane * gap + i, v[lane], count);
    }
}

/* The same sums as fold_box gives, for TH_WIDE channels of a box of at least TH_VECTOR windows. */
TH_AVX512 static void weigh_box(const job *j, const th_box *box, const float *copy, int64_t plane)
{
    enum { BATCH = 64 };
    _Alignas(TH_LINE_BYTES) float sums[BATCH][TH_WIDE];
    const float *weights = j->weights + plane % j->filters;
    for (int64_t first = 0, count = 0; first < box->windows; first += count) {
        const int64_t rest = box->windows - first;
        count = rest <= BATCH ? rest : rest < 2L * BATCH ? rest / 2 : BATCH;
        for (int64_t next = 0; next < count; next += TH_VECTOR) {
            const int64_t i = th_min(next, count - TH_VECTOR);
            const float *window[TH_VECTOR];
            __m512 v[TH_VECTOR];
            TH_UNROLLED (k, TH_VECTOR) {
                window[k] = copy + j->starts[first + i + k];
                v[k] = _mm512_loadu_ps(weights + j->taps * j->weights_pitch);
            }
            for (int64_t tap = 0; tap < j->taps; tap++) {
                const int64_t distance = j->distances[tap];
                const __m512 weight = _mm512_loadu_ps(weights + tap * j->weights_pitch);
                TH_UNROLLED (k, TH_VECTOR)
                    v[k] = _mm512_fmadd_ps(_mm512_loadu_ps(window[k] + distance), weight, v[k]);
            }
            TH_UNROLLED (k, TH_VECTOR)
                _mm512_store_ps(sums[i + k], v[k]);
        }
        th_deinterleave(j->boxes.images.type, j->result, plane * j->windows + box->window + first, j->windows, TH_WIDE,
                        count, sums[0], TH_WIDE);
    }
}

TH_AVX2 static void fold_slice(const void *context, int64_t n, int64_t previous TH_UNUSED, float *copy)
{
    const job *j = context;
    const th_boxes *b = &j->boxes;
    const th_box box = th_box_at(b, n % b->count);
    const int64_t channel = n / b->count * j->lanes, lanes = th_min(j->lanes, b->channels - channel);
    const int64_t plane = box.first[0] * b->channels + channel;
    th_copy_box(b, &box, channel, lanes, copy);
    const bool goes_wide = j->fold == WEIGHTED && box.windows >= TH_WIDE && th_has_avx512();
    int64_t lane = 0;
    for (; goes_wide && lane + TH_WIDE <= lanes; lane += TH_WIDE)
        weigh_box(j, &box, copy + lane, plane + lane);
    for (; lane < lanes; lane += TH_VECTOR)
        TH_WITH_LANE_TYPE(b->images.type, fold_box, j, &box, copy + lane, plane + lane, lanes - lane);
}

TH_INLINE bool is_inside(const th_window_axis *axis, int64_t at)
{
    return at >= 0 && at < axis->length;
}

/* Lists the taps of a window from `start` on that are not padding, with distances from there. Returns how many. */
static int64_t list_inner_taps(const job *j, const int64_t start[TH_AXES], inner_tap *taps)
{
    const th_window_axis *z = j->sliding->axis, *y = z + 1, *x = z + 2;
    const int64_t channels = j->boxes.channels, gap = x->dilation * channels, pitch = j->weights_pitch;
    int64_t first = 0, end = x->taps, count = 0, row = 0;
    while (first < end && !is_inside(x, start[2] + first * x->dilation))
        first++;
    while (first < end && !is_inside(x, start[2] + (end - 1) * x->dilation))
        end--;
    for (int64_t i = 0; i < th_window_span(z); i += z->dilation) {
        for (int64_t k = 0; k < th_window_span(y); k += y->dilation, row += x->taps) {
            const int64_t element = (i * y->length + k) * x->length * channels;
            if (is_inside(z, start[0] + i) && is_inside(y, start[1] + k))
                for (int64_t m = first; m < end; m++)
                    taps[count++] = (inner_tap){element + m * gap, (row + m) * pitch};
        }
    }
    return count;
}

/* A slice of one window's channels. */
TH_AVX2 TH_INLINE void fold_channels(th_type type, fold how, const job *j, int64_t origin, const inner_tap *taps,
                                     int64_t count, int64_t window, int64_t channel, int64_t lanes, float *results)
{
    for (int64_t next = 0; next < lanes; next += MANY_CHANNELS) {
        const int64_t lane = th_min(next, lanes - MANY_CHANNELS), first = channel + lane;
        const float *weights = how == WEIGHTED ? j->weights + first : NULL;
        th_lanes v[TH_VECTOR];
        TH_UNROLLED (k, TH_VECTOR)
            v[k] = before_taps(how, j, how == WEIGHTED ? weights + k * TH_VECTOR : NULL);
        for (const inner_tap *tap = taps; tap < taps + count; tap++)
            TH_UNROLLED (k, TH_VECTOR)
                v[k] = take_tap(
                    how, v[k], th_load_lanes(type, j->boxes.images.data, origin + tap->element + first + k * TH_VECTOR),
                    how == WEIGHTED ? _mm256_loadu_ps(weights + tap->weights + k * TH_VECTOR) : v[k]);
        if (how == AVERAGES)
            TH_UNROLLED (k, TH_VECTOR)
                v[k] /= j->divisors[window];
        TH_UNROLLED (k, TH_VECTOR)
            _mm256_storeu_ps(results + lane + k * TH_VECTOR, v[k]);
    }
}

/* Neighbouring windows of a row that have the same taps, and a slice of their channels. */
typedef struct {
    int64_t origin, windows, channel, lanes;
    const inner_tap *taps, *end;
    float *results;
} neighbours;

/* Weights take a second load for each tap, so they gain from wider vectors and from sharing. The sums are the same. */
TH_AVX512 TH_INLINE void weigh_channels_as(th_type type, const job *j, neighbours n, int windows)
{
    enum { VECTORS = MANY_CHANNELS / TH_WIDE };
    const char *images = j->boxes.images.data;
    const int64_t step = j->sliding->axis[2].stride * j->boxes.channels, pitch = j->pitch;
    for (int64_t next = 0; next < n.lanes; next += MANY_CHANNELS) {
        const int64_t lane = th_min(next, n.lanes - MANY_CHANNELS), first = n.origin + n.channel + lane;
        const float *weights = j->weights + n.channel + lane;
        __m512 v[MOST_NEIGHBOURS][VECTORS];
        TH_UNROLLED (w, windows)
            TH_UNROLLED (k, VECTORS)
                v[w][k] = _mm512_loadu_ps(weights + j->taps * j->weights_pitch + k * TH_WIDE);
        for (const inner_tap *tap = n.taps; tap < n.end; tap++)
            TH_UNROLLED (w, windows)
                TH_UNROLLED (k, VECTORS)
                    v[w][k] = _mm512_fmadd_ps(th_load_wide(type, images, first + w * step + tap->element + k * TH_WIDE),
                                              _mm512_loadu_ps(weights + tap->weights + k * TH_WIDE), v[w][k]);
        TH_UNROLLED (w, windows)
            TH_UNROLLED (k, VECTORS)
                _mm512_storeu_ps(n.results + w * pitch + lane + k * TH_WIDE, v[w][k]);
    }
}

TH_AVX512 static void weigh_channels(const job *j, const neighbours *n)
{
    const th_type type = j->boxes.images.type;
    if (n->windows == MOST_NEIGHBOURS)
        TH_WITH_LANE_TYPE(type, weigh_channels_as, j, *n, MOST_NEIGHBOURS);
    else if (n->windows == 2)
        TH_WITH_LANE_TYPE(type, weigh_channels_as, j, *n, 2);
    else
        TH_WITH_LANE_TYPE(type, weigh_channels_as, j, *n, 1);
}

/* How many of `most` windows to take together, from one at `start` in its row that meets neither end. */
static int64_t count_neighbours(const th_window_axis *x, int64_t start, int64_t most)
{
    int64_t count = MOST_NEIGHBOURS;
    while (count > most || start + (count - 1) * x->stride + th_window_span(x) > x->length)
        count /= 2;
    return count;
}

TH_AVX2 static void fold_run(const void *context, int64_t n, int64_t previous TH_UNUSED, float *results)
{
    const job *j = context;
    const th_window_axis *axis = j->sliding->axis;
    const th_type type = j->boxes.images.type;
    const int64_t channels = j->boxes.channels, slices = channels / j->lanes;
    const int64_t channel = n % slices * j->lanes, lanes = n % slices == slices - 1 ? channels - channel : j->lanes;
    const int64_t plane = n / slices / j->runs * channels, first = n / slices % j->runs * j->run;
    const int64_t windows = th_min(j->run, j->windows - first), row = first / axis[2].windows;
    int64_t place[] = {row / axis[1].windows, row % axis[1].windows, first % axis[2].windows}, count = 0;
    inner_tap *taps = (inner_tap *)(results + j->run * j->pitch);
    bool is_listed = false; /* a list serves along a row, until a window meets either end */
    const bool goes_wide = j->fold == WEIGHTED && th_has_avx512();
    for (int64_t i = 0, taken = 0; i < windows; i += taken) {
        int64_t start[TH_AXES], element = 0;
        TH_UNROLLED (d, TH_AXES) {
            start[d] = place[d] * axis[d].stride - axis[d].padding;
            element = element * axis[d].length + start[d];
        }
        const bool is_clear = start[2] >= 0 && start[2] + th_window_span(&axis[2]) <= axis[2].length;
        if (!is_listed || !is_clear || place[2] == 0)
            count = list_inner_taps(j, start, taps);
        is_listed = is_clear;
        const int64_t left = th_min(windows - i, axis[2].windows - place[2]);
        taken = goes_wide && is_clear ? count_neighbours(&axis[2], start[2], left) : 1;
        const int64_t origin = plane * j->sliding->length + element * j->boxes.channels;
        float *to = results + i * j->pitch;
        if (j->fold == MAXIMA)
            TH_WITH_LANE_TYPE(type, fold_channels, MAXIMA, j, origin, taps, count, first + i, channel, lanes, to);
        else if (j->fold == AVERAGES)
            TH_WITH_LANE_TYPE(type, fold_channels, AVERAGES, j, origin, taps, count, first + i, channel, lanes, to);
        else if (goes_wide)
            weigh_channels(j, &(neighbours){origin, taken, channel, lanes, taps, taps + count, to});
        else
            TH_WITH_LANE_TYPE(type, fold_channels, WEIGHTED, j, origin, taps, count, first + i, channel, lanes, to);
        place[2] += taken - 1;
        for (int d = TH_AXES - 1; d >= 0 && ++place[d] == axis[d].windows; d--)
            place[d] = 0;
    }
    th_deinterleave(type, j->result, (plane + channel) * j->windows + first, j->windows, lanes, windows, results,
                    j->pitch);
}

static bool plan(job *j, th_type type, const char *images, int64_t planes, int64_t interleaved, const th_sliding *s)
{
    enum { MOST_GROWTH = 16 }; /* past this nearly all taps are padding, which the kernels of planes skip */
    const int64_t channels = interleaved ? interleaved : planes;
    /* Idle lanes cost less than turning all of an image into planes, of which strides pass over most. */
    const bool fills_lanes =
        channels >= TH_VECTOR || (interleaved && s->axis[2].stride > 1 && s->taps * s->windows <= 2 * s->length);
    if (!th_suits_lanes(type) || !fills_lanes || th_max(s->taps, s->windows) / MOST_GROWTH > s->length)
        return false;
    j->boxes = (th_boxes){{type, images, planes * s->length},
                          planes / channels,
                          channels,
                          interleaved,
                          .padding = j->fold == MAXIMA ? -INFINITY : 0};
    j->sliding = s;
    j->windows = s->windows;
    j->taps = s->taps;
    /* A run lists the taps of each window at a border, which takes as long as using them on MANY_CHANNELS. */
    const bool is_mostly_border =
        j->fold == WEIGHTED && s->axis[2].windows < 3 * s->axis[2].taps && s->axis[2].padding > 0;
    if (interleaved >= (is_mostly_border ? 2 * MANY_CHANNELS : MANY_CHANNELS)) {
        j->lanes = th_min(channels, MOST_LANES);
        j->pitch = th_pitch_of_lanes(j->lanes + channels % j->lanes); /* the last slice takes the rest */
        j->run = th_min(th_ceil_div(RUN_FLOATS / TH_LINE_FLOATS, j->pitch) * TH_LINE_FLOATS, s->windows);
        j->runs = th_ceil_div(s->windows, j->run);
        return true;
    }
    j->lanes = interleaved ? channels : TH_VECTOR; /* each plane is a stream to the prefetcher */
    return th_plan_boxes(&j->boxes, s, j->lanes, s->windows, MOST_FLOATS);
}

static THStatus run(th_call *call, job *j)
{
    const th_boxes *b = &j->boxes;
    if (j->runs)
        return th_for_each_item(
            call, b->batch * j->runs * (b->channels / j->lanes), j->run * j->lanes * (j->taps + 4) / 4,
            j->run * j->pitch + j->taps * (int64_t)(sizeof(inner_tap) / sizeof(float)), fold_run, j);
    TH_TRY(th_host_scratch(call, b->windows + j->taps, sizeof *j->starts, &j->starts));
    j->distances = j->starts + b->windows;
    th_list_windows(b, j->starts);
    th_list_taps(b, j->distances);
    return th_for_each_item(call, b->count * th_ceil_div(b->channels, j->lanes),
                            b->floats + b->windows * j->lanes * j->taps / 4, b->floats, fold_slice, j);
}

/* Rows whose first divisors agree are the same throughout. */
static void list_divisors(const struct th_pool *p, float *divisor)
{
    const th_window_axis *axis = p->sliding.axis;
    const int64_t width = axis[2].windows;
    for (int64_t z = 0; z < axis[0].windows; z++) {
        for (int64_t y = 0; y < axis[1].windows; y++, divisor += width) {
            if (y > 0 && th_divisor(p, z, y, 0) == th_divisor(p, z, y - 1, 0))
                memcpy(divisor, divisor - width, width * sizeof *divisor);
            else
                for (int64_t x = 0; x < width; x++)
                    divisor[x] = (float)th_divisor(p, z, y, x);
        }
    }
    for (int i = 0; i < TH_VECTOR; i++)
        divisor[i] = 1;
}

THStatus th_pool_by_boxes(th_call *call, const struct th_pool *p, bool *done)
{
    job j = {p->averages ? AVERAGES : MAXIMA, .result = p->windows};
    *done = !p->backward && !p->indices &&
            plan(&j, p->type, p->planes, p->plane_count, p->channels_last.planes ? p->channels : 0, &p->sliding);
    if (*done && p->averages) {
        TH_TRY(th_host_scratch(call, j.windows + TH_VECTOR, sizeof *j.divisors, &j.divisors));
        list_divisors(p, j.divisors);
    }
    return *done ? run(call, &j) : TH_OK;
}

/* Boxes multiply the padding and runs skip it, so with other weights the layout would change a result. */
TH_AVX2 static bool has_finite_weights(const job *j)
{
    th_lanes marks = {0};
    for (int64_t tap = 0; tap < j->taps; tap++)
        for (int64_t i = 0; i < j->filters; i += TH_VECTOR)
            marks = th_mark_non_finite(marks, _mm256_loadu_ps(j->weights + tap * j->weights_pitch + i));
    return th_is_unmarked(marks);
}

THStatus th_convolve_depthwise(th_call *call, const struct th_convolve *p, bool *done)
{
    job j = {WEIGHTED, .result = p->features, .filters = p->groups,
             .weights_pitch = th_pitch_of_lanes(p->groups + TH_VECTOR)};
    *done = p->wanted == TH_FEATURES && p->channels == 1 && p->filter_count == 1 &&
            plan(&j, p->type, p->images, p->batch * p->groups, p->channels_last.images ? p->groups : 0, &p->sliding);
    if (!*done)
        return TH_OK;
    TH_TRY(th_host_scratch(call, (j.taps + 1) * j.weights_pitch + TH_LINE_FLOATS, sizeof *j.weights, &j.weights));
    j.weights += -(uintptr_t)j.weights % TH_LINE_BYTES / sizeof *j.weights;
    float *bias = memset(j.weights + j.taps * j.weights_pitch, 0, j.filters * sizeof *bias);
    if (p->bias)
        th_converter(TH_Float, p->type)(bias, 1, p->bias, 1, j.filters);
    const th_array filters = {p->type, p->filters, j.filters * j.taps};
    th_interleave(&filters, 0, j.taps, j.filters, j.taps, j.weights, j.weights_pitch);
    for (float *row = j.weights; row <= bias; row += j.weights_pitch)
        for (int i = 0; i < TH_VECTOR; i++)
            row[j.filters + i] = row[i];
    *done = has_finite_weights(&j);
    return *done ? run(call, &j) : TH_OK;
}

#endif
