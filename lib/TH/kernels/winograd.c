/* Winograd's F(4 x 4, 3 x 3). A tile of 6 x 6 elements and a filter are each turned into values at 36 points, where
 * they multiply, and the products are turned into 4 x 4 results: a quarter of the multiplications. Along an axis the
 * points are 0, 1, -1, 2, -2 and infinity. The windows of the boxes here are the tiles. */
#include <math.h>

#include "TH/kernels/box_methods.h"
#include "TH/kernels/deinterleave.h"
#include "TH/kernels/filter_panels.h"

#ifdef TH_HAVE_LANES

enum { TAPS = 3, TILE = 4, SIDE = TILE + TAPS - 1, POINTS = SIDE * SIDE };
enum {
    FEW_CHANNELS = 64, /* below this the transforms take what the products save */
    FEW_TILES = 4,
    MOST_TILES = 96, /* over which the filters' transform is spread */
    MOST_FLOATS = 1 << 19,
    MOST_RANGE = 100,            /* of the sizes of a tile's windows */
    WIDEST_PANEL = 2 * TH_PANEL, /* its points stay in the second cache */
    PART = 64,                   /* channels that are multiplied at once */
};

typedef struct {
    const struct th_convolve *problem;
    th_boxes boxes;
    int64_t width; /* of a panel */
    /* From one point to the next. An odd number of cache lines keeps the points from sharing a set. */
    int64_t tiles_pitch, filters_pitch, sums_pitch;
    int32_t starts[MOST_TILES], rows[MOST_TILES], distances[PART];
    bool *is_sound; /* until a thread finds data that the method would spoil */
} job;

/* A thread's memory. */
typedef struct {
    float *copy;
    float *tiles;   /* parts x points x tiles x PART */
    float *panel;   /* a part of the filters */
    float *filters; /* points x PART x width */
    float *sums;    /* points x tiles x width */
    float *strip;   /* TILE rows of results x width */
} room;

/* The transforms along one axis read and write vectors that are some floats apart. */
#define IN(i) _mm256_loadu_ps(from + (i)*from_gap)
#define OUT(i, value) _mm256_storeu_ps(to + (i)*to_gap, value)
#define PLUS(a, factor, b) _mm256_fmadd_ps(_mm256_set1_ps(factor), b, a)

TH_AVX2 TH_INLINE void elements_to_points(const float *from, int64_t from_gap, float *to, int64_t to_gap)
{
    const th_lanes d[] = {IN(0), IN(1), IN(2), IN(3), IN(4), IN(5)};
    const th_lanes even1 = PLUS(d[4], -4, d[2]), odd1 = PLUS(d[3], -4, d[1]), even2 = d[4] - d[2], odd2 = d[3] - d[1];
    OUT(0, PLUS(even2, 4, d[0] - d[2]));
    OUT(1, even1 + odd1);
    OUT(2, even1 - odd1);
    OUT(3, PLUS(even2, 2, odd2));
    OUT(4, PLUS(even2, -2, odd2));
    OUT(5, PLUS(d[5] - d[3], -4, odd2));
}

/* The filter's polynomial at each point. Interpolation's divisors are left to points_to_results. */
TH_AVX2 TH_INLINE void taps_to_points(const float *from, int64_t from_gap, float *to, int64_t to_gap)
{
    const th_lanes g[] = {IN(0), IN(1), IN(2)}, even1 = g[0] + g[2], even2 = PLUS(g[0], 4, g[2]);
    OUT(0, g[0]);
    OUT(1, even1 + g[1]);
    OUT(2, even1 - g[1]);
    OUT(3, PLUS(even2, 2, g[1]));
    OUT(4, PLUS(even2, -2, g[1]));
    OUT(5, g[2]);
}

/* Gives SCALE times the results, so that every factor is a whole number. */
enum { SCALE = 24 };
TH_AVX2 TH_INLINE void points_to_results(const float *from, int64_t from_gap, float *to, int64_t to_gap)
{
    const th_lanes m[] = {IN(0), IN(1), IN(2), IN(3), IN(4), IN(5)};
    const th_lanes even1 = (m[1] + m[2]) * -4, odd1 = (m[1] - m[2]) * -4, even2 = m[3] + m[4], odd2 = m[3] - m[4];
    OUT(0, PLUS(even1 + even2, 6, m[0]));
    OUT(1, PLUS(odd1, 2, odd2));
    OUT(2, PLUS(even1, 4, even2));
    OUT(3, PLUS(PLUS(odd1, 8, odd2), SCALE, m[5]));
}

/* Applies a transform from `ins` to `outs` vectors down the columns of a square, and then along its rows. */
#define BOTH_WAYS(transform, ins, outs, from, from_down, from_across, to, to_down, to_across)        \
    do {                                                                                             \
        _Alignas(th_lanes) float half[(outs) * (ins)*TH_VECTOR];                                     \
        TH_UNROLLED (x, ins)                                                                         \
            transform((from) + x * (from_across), from_down, half + x * TH_VECTOR, (ins)*TH_VECTOR); \
        TH_UNROLLED (y, outs)                                                                        \
            transform(half + y * (ins)*TH_VECTOR, TH_VECTOR, (to) + y * (to_down), to_across);       \
    } while (0)

/* Every result of a tile has errors in proportion to the tile's largest element, even one whose window lacks it. So the
 * `rows` x `columns` windows that are not overhang must be alike in size, which is that of their largest element. */
TH_AVX2 static bool is_level(const job *j, const float *tile, int64_t rows, int64_t columns)
{
    const int64_t down = j->boxes.axis[2].pitch, across = j->boxes.axis[3].pitch, channels = j->problem->channels;
    th_lanes sizes[SIDE] = {0}; /* a lane for each column */
    for (int y = 0; y < SIDE; y++) {
        th_lanes v[TH_VECTOR] = {0};
        for (int64_t c = 0; c < channels; c += TH_VECTOR) {
            const float *from = tile + y * down + th_min(c, channels - TH_VECTOR);
            TH_UNROLLED (x, SIDE)
                v[x] = _mm256_max_ps(v[x], _mm256_andnot_ps(_mm256_set1_ps(-0.0F), _mm256_loadu_ps(from + x * across)));
        }
        th_transpose_lanes(v);
        TH_UNROLLED (i, TH_VECTOR)
            sizes[y] = _mm256_max_ps(sizes[y], v[i]);
    }
    th_lanes least = _mm256_set1_ps(INFINITY), most = {0};
    for (int64_t y = 0; y < rows; y++) {
        const th_lanes tall = _mm256_max_ps(_mm256_max_ps(sizes[y], sizes[y + 1]), sizes[y + 2]);
        for (int x = 0; x < columns; x++) {
            th_lanes size = {0}; /* in every lane */
            TH_UNROLLED (tap, TAPS)
                size = _mm256_max_ps(size, _mm256_permutevar8x32_ps(tall, _mm256_set1_epi32(x + tap)));
            least = _mm256_min_ps(least, size);
            most = _mm256_max_ps(most, size);
        }
    }
    return most[0] <= MOST_RANGE * least[0];
}

/* Returns false if one is not level. */
TH_AVX2 static bool transform_tiles(const job *j, const room *r, const th_box *box)
{
    const th_window_axis *axis = j->problem->sliding.axis;
    const int64_t down = j->boxes.axis[2].pitch, across = j->boxes.axis[3].pitch, pitch = j->tiles_pitch;
    for (int64_t tile = 0; tile < box->size[0] * box->windows; tile++) {
        const int64_t top = (box->first[2] + tile / box->size[3] % box->size[2]) * TILE;
        const int64_t left = (box->first[3] + tile % box->size[3]) * TILE;
        if (!is_level(j, r->copy + j->starts[tile], th_min(TILE, axis[1].windows - top),
                      th_min(TILE, axis[2].windows - left)))
            return false;
        for (int64_t c = 0; c < j->problem->channels; c += TH_VECTOR) {
            const float *from = r->copy + j->starts[tile] + c;
            float *to = r->tiles + c / PART * POINTS * pitch + tile * PART + c % PART;
            BOTH_WAYS(elements_to_points, SIDE, SIDE, from, down, across, to, SIDE * pitch, pitch);
        }
    }
    return true;
}

TH_AVX2 static void transform_filters(const job *j, const room *r, const th_panel_item *item, int64_t channel,
                                      int64_t count)
{
    const struct th_convolve *p = j->problem;
    const int64_t width = item->width, pitch = j->filters_pitch;
    const bool last = p->channels_last.filters;
    const int64_t across = (last ? count : 1) * width, next = (last ? 1 : TAPS * TAPS) * width;
    if (last) {
        for (int tap = 0; tap < TAPS * TAPS; tap++)
            th_fill_panel(p, item, tap * p->channels + channel, count, r->panel + tap * across);
    } else {
        th_fill_panel(p, item, channel * TAPS * TAPS, count * TAPS * TAPS, r->panel);
    }
    for (int64_t c = 0; c < count; c++) {
        for (int lane = 0; lane < width; lane += TH_VECTOR) {
            const float *from = r->panel + c * next + lane;
            float *to = r->filters + c * width + lane;
            BOTH_WAYS(taps_to_points, TAPS, SIDE, from, TAPS * across, across, to, SIDE * pitch, pitch);
        }
    }
}

/* Turns `count` tiles side by side into the strip. Returns whether all their results are finite. */
TH_AVX2 static bool transform_sums(const job *j, const float *sums, int64_t count, const th_panel_item *item,
                                   float *strip)
{
    const int64_t width = item->width, down = count * TILE * width, pitch = j->sums_pitch;
    th_lanes marks = {0};
    for (int64_t tile = 0; tile < count; tile++) {
        for (int lane = 0; lane < width; lane += TH_VECTOR) {
            th_lanes scaled[TILE * TILE];
            const th_lanes offset = _mm256_loadu_ps(item->bias + lane);
            const float *from = sums + tile * width + lane;
            float *to = strip + tile * TILE * width + lane;
            BOTH_WAYS(points_to_results, SIDE, TILE, from, SIDE * pitch, pitch, (float *)scaled, TILE * TH_VECTOR,
                      TH_VECTOR);
            for (int i = 0; i < TILE * TILE; i++) {
                marks = th_mark_non_finite(marks, scaled[i]);
                _mm256_storeu_ps(to + i / TILE * down + i % TILE * width, scaled[i] / (SCALE * SCALE) + offset);
            }
        }
    }
    return th_is_unmarked(marks);
}

static void write_results(const job *j, const room *r, const th_box *box, const th_panel_item *item)
{
    const struct th_convolve *p = j->problem;
    const int64_t height = p->sliding.axis[1].windows, width = p->sliding.axis[2].windows;
    const int64_t tiles = box->size[3], left = box->first[3] * TILE;
    for (int64_t strip = 0; strip < box->size[0] * box->size[2]; strip++) {
        const int64_t image = box->first[0] + strip / box->size[2], top = (box->first[2] + strip % box->size[2]) * TILE;
        const int64_t plane = image * p->groups * p->filter_count + item->filter;
        if (!transform_sums(j, r->sums + strip * tiles * item->width, tiles, item, r->strip))
            __atomic_store_n(j->is_sound, false, __ATOMIC_RELAXED);
        for (int64_t y = 0; y < th_min(TILE, height - top); y++)
            th_deinterleave(p->type, p->features, (plane * height + top + y) * width + left, height * width,
                            item->filters, th_min(tiles * TILE, width - left),
                            r->strip + y * tiles * TILE * item->width, item->width);
    }
}

/* Returns the floats that a thread needs, and with `floats` shares them out. */
static int64_t lay_out(const job *j, float *floats, room *r)
{
    const struct {
        float **part;
        int64_t count;
    } parts[] = {{&r->copy, j->boxes.floats},
                 {&r->tiles, th_ceil_div(j->problem->channels, PART) * POINTS * j->tiles_pitch},
                 {&r->panel, PART * TAPS * TAPS * j->width},
                 {&r->filters, POINTS * j->filters_pitch},
                 {&r->sums, POINTS * j->sums_pitch},
                 {&r->strip, j->boxes.windows * TILE * TILE * j->width}};
    int64_t total = 0;
    for (int i = 0; i < TH_COUNT_OF(parts); total += parts[i++].count)
        *parts[i].part = floats ? floats + total : NULL;
    return total;
}

static void convolve_item(const void *context, int64_t n, int64_t previous, float *floats)
{
    static const float zeros[WIDEST_PANEL];
    const job *j = context;
    const struct th_convolve *p = j->problem;
    if (!__atomic_load_n(j->is_sound, __ATOMIC_RELAXED))
        return;
    room r;
    lay_out(j, floats, &r);
    const th_panel_item item = th_item_at(p, j->width, n, previous);
    const th_box box = th_box_at(&j->boxes, item.box);
    const int64_t tiles = box.size[0] * box.windows;
    if (item.is_new_box) {
        th_copy_box(&j->boxes, &box, item.group * p->channels, p->channels, r.copy);
        if (!transform_tiles(j, &r, &box)) {
            __atomic_store_n(j->is_sound, false, __ATOMIC_RELAXED);
            return;
        }
    }
    for (int64_t c = 0; c < p->channels; c += PART) {
        const int64_t count = th_min(PART, p->channels - c);
        transform_filters(j, &r, &item, c, count);
        for (int point = 0; point < POINTS; point++)
            th_multiply_filters(&(th_filter_product){
                r.tiles + (c / PART * POINTS + point) * j->tiles_pitch, j->rows, j->distances, tiles, count, item.width,
                r.filters + point * j->filters_pitch, c == 0 ? zeros : NULL, r.sums + point * j->sums_pitch, false});
    }
    write_results(j, &r, &box, &item);
}

/* Returns false unless the windows are plain ones of 3 x 3, and their tiles are not mostly overhang. */
static bool tile_windows(th_sliding *s)
{
    const int64_t windows = s->windows;
    for (int d = 1; d < TH_AXES; d++) {
        th_window_axis *a = &s->axis[d];
        if (a->taps != TAPS || a->stride != 1 || a->dilation != 1)
            return false;
        *a = (th_window_axis){a->length, th_ceil_div(a->windows, TILE), SIDE, TILE, a->padding, 1};
    }
    s->windows = s->axis[1].windows * s->axis[2].windows;
    s->taps = POINTS;
    return s->axis[0].windows == 1 && s->axis[0].taps == 1 && s->windows * TILE * TILE <= 2 * windows;
}

/* An outlier, an infinity or a NaN would spoil its whole tile, so then the problem is left to another method. */
THStatus th_convolve_by_winograd(th_call *call, const struct th_convolve *p, bool *done)
{
    th_sliding tiles = p->sliding;
    job j = {p, th_boxes_of_images(p), .is_sound = done};
    const th_boxes *b = &j.boxes;
    *done = p->wanted == TH_FEATURES && th_min(p->channels, p->filter_count) >= FEW_CHANNELS &&
            th_suits_lanes(p->type) && tile_windows(&tiles) &&
            th_plan_boxes(&j.boxes, &tiles, p->channels, MOST_TILES, MOST_FLOATS) && b->windows >= FEW_TILES;
    if (!*done)
        return TH_OK;

    j.width = th_panel_width(p, b, WIDEST_PANEL);
    j.tiles_pitch = th_pitch_of_lanes(b->windows * PART);
    j.filters_pitch = th_pitch_of_lanes(PART * j.width);
    j.sums_pitch = th_pitch_of_lanes(b->windows * j.width);
    th_list_windows(b, j.starts);
    for (int tile = 0; tile < MOST_TILES; tile++)
        j.rows[tile] = tile * PART;
    for (int c = 0; c < PART; c++)
        j.distances[c] = c;
    const int64_t count = th_count_items(p, b, j.width), cost = POINTS * b->windows * p->channels;
    return th_for_each_item(call, count, cost, lay_out(&j, NULL, &(room){0}), convolve_item, &j);
}

#endif
