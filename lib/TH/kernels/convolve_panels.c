/* Convolution as products of panels with a box's copy, whose patches are read where they lie and never unfolded. */
#include "TH/kernels/box_methods.h"
#include "TH/kernels/deinterleave.h"
#include "TH/kernels/even_part.h"
#include "TH/kernels/filter_panels.h"
#include "TH/kernels/pairs.h"

#ifdef TH_HAVE_LANES

enum {
    MOST_DEPTH = 256,   /* a narrow panel stays in the first cache, and no sum in a register has more terms */
    MOST_WINDOWS = 512, /* over which filling a panel is spread */
    FEW_WINDOWS = 16,   /* below this it is not worth filling */
    MOST_FLOATS = 1 << 18,
};

typedef struct {
    const struct th_convolve *problem;
    th_boxes boxes;
    int32_t *starts, *distances; /* the latter for each weight of a filter, or pair of them */
    bool in_place;               /* whether the images serve as their own copy */
    int64_t width;
    int64_t part;     /* of the depth, for each panel */
    int64_t pair_gap; /* between a filter's weights for neighbouring channels, if they are paired; else 0 */
} job;

static void convolve_item(const void *context, int64_t n, int64_t previous, float *copy)
{
    const job *j = context;
    const struct th_convolve *p = j->problem;
    const int64_t depth = p->channels * p->sliding.taps, terms = j->pair_gap ? 2 : 1;
    float *panel = copy + j->boxes.floats, *sums = panel + MOST_DEPTH * j->width;
    const th_panel_item item = th_item_at(p, j->width, n, previous);
    const th_box box = th_box_at(&j->boxes, item.box);
    if (j->in_place)
        copy = (float *)p->images +
               ((box.first[0] * p->sliding.length + box.window) * p->groups + item.group) * p->channels;
    else if (item.is_new_box)
        th_copy_box(&j->boxes, &box, item.group * p->channels, p->channels, copy);
    if (item.is_new_box && j->pair_gap)
        th_pair_neighbours(copy, j->boxes.floats);
    for (int64_t k = 0; k < depth; k += j->part) {
        const int64_t count = th_min(j->part, depth - k);
        th_fill_panel(p, &item, k, count, panel);
        if (j->pair_gap)
            th_pair_rows(panel, count, j->pair_gap);
        th_multiply_filters(&(th_filter_product){copy, j->starts, j->distances + k / terms, box.size[0] * box.windows,
                                                 count / terms, item.width, panel, k == 0 ? item.bias : NULL, sums,
                                                 j->pair_gap > 0});
    }
    for (int64_t image = 0; image < box.size[0]; image++) {
        const int64_t plane = (box.first[0] + image) * p->groups * p->filter_count + item.filter;
        th_deinterleave(p->type, p->features, plane * p->sliding.windows + box.window, p->sliding.windows, item.filters,
                        box.windows, sums + image * box.windows * item.width, item.width);
    }
}

/* Planes that are their own patches go as a plain product. That wins if a panel would be part empty, or with wider
 * vectors. */
static bool is_for_product(const struct th_convolve *p)
{
    return th_is_pointwise(&p->sliding) && !p->channels_last.images &&
           (p->filter_count < TH_PANEL || (p->channels >= TH_VECTOR && th_has_avx512()));
}

/* Pairs halve every distance. */
static void plan_parts(job *j, int64_t depth)
{
    const struct th_convolve *p = j->problem;
    const int64_t gap = p->channels_last.filters ? 1 : p->sliding.taps;
    const bool pairs = th_suits_pairs(p->type) && p->channels % 2 == 0 && 2 * gap <= MOST_DEPTH;
    const int64_t unit = pairs ? 2 * gap : 1;
    j->pair_gap = pairs ? gap : 0;
    j->part = th_even_part(depth / unit, MOST_DEPTH / unit) * unit;
    for (int64_t i = 0; pairs && i < j->boxes.windows; i++)
        j->starts[i] /= 2;
    for (int64_t i = 0; pairs && i < depth / 2; i++)
        j->distances[i] = j->distances[th_row_of_pair(i, gap)] / 2;
}

THStatus th_convolve_by_panels(th_call *call, const struct th_convolve *p, bool *done)
{
    const th_sliding s = th_as_one_row(p->sliding);
    job j = {p, .boxes = th_boxes_of_images(p)};
    const th_boxes *b = &j.boxes;
    *done = p->wanted == TH_FEATURES && p->filter_count >= TH_VECTOR && th_suits_lanes(p->type) && !is_for_product(p) &&
            th_plan_boxes(&j.boxes, &s, p->channels, MOST_WINDOWS, MOST_FLOATS) && b->windows >= FEW_WINDOWS;
    if (!*done)
        return TH_OK;

    const int64_t depth = p->channels * s.taps;
    TH_TRY(th_host_scratch(call, b->windows + depth + s.taps, sizeof *j.starts, &j.starts));
    j.distances = j.starts + b->windows;
    int32_t *taps = j.distances + depth;
    th_list_windows(b, j.starts);
    j.in_place = p->type == TH_Float && p->channels_last.images && th_is_pointwise(&p->sliding) &&
                 p->groups * p->channels <= INT32_MAX / MOST_WINDOWS;
    for (int64_t i = 0; j.in_place && i < b->windows; i++)
        j.starts[i] = (int32_t)(i * p->groups * p->channels);
    th_list_taps(b, taps);
    for (int64_t tap = 0; tap < s.taps; tap++)
        for (int32_t c = 0; c < p->channels; c++)
            j.distances[p->channels_last.filters ? tap * p->channels + c : c * s.taps + tap] = taps[tap] + c;
    plan_parts(&j, depth);
    j.width = j.pair_gap ? TH_PANEL : th_panel_width(p, b, TH_WIDEST_PANEL);
    const int64_t cost = b->windows * (depth + TH_PANEL) * j.width / TH_PANEL;
    return th_for_each_item(call, th_count_items(p, b, j.width), cost, b->floats + (MOST_DEPTH + b->windows) * j.width,
                            convolve_item, &j);
}

#endif
