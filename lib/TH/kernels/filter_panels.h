/* A panel is the weights of some filters as floats, with the filters last. Its width does not change any sum. */
#pragma once

#include "TH/kernels/boxes.h"
#include "core/ops/convolve.h"

#ifdef TH_HAVE_LANES

enum { TH_PANEL = 2 * TH_VECTOR, TH_WIDEST_PANEL = 4 * TH_PANEL }; /* the widths are multiples of the first */

/* Adds base[starts[row] + distances[k]] * panel[k][lane], summed over k, to sums[row][lane]. */
typedef struct {
    const float *base;
    const int32_t *starts, *distances;
    int64_t rows, depth, width;
    const float *panel;
    const float *bias; /* if not NULL, it replaces each row of the sums first */
    float *sums;
    bool is_paired; /* as in pairs.h */
} th_filter_product;
void th_multiply_filters(const th_filter_product *product);

/* Work is counted by box, then by group, then by panel. */
typedef struct {
    int64_t box, group;
    int64_t filter, filters; /* the first among those of all groups, and how many of the panel's are real */
    int64_t width;
    bool is_new_box; /* or a new group: whether the copy of the item before will not do */
    float bias[TH_WIDEST_PANEL];
} th_panel_item;
/* Of all panels but a group's last, which may be narrower. A wide one cannot be paired. */
int64_t th_panel_width(const struct th_convolve *p, const th_boxes *boxes, int64_t widest);
int64_t th_count_items(const struct th_convolve *p, const th_boxes *boxes, int64_t width);
th_panel_item th_item_at(const struct th_convolve *p, int64_t width, int64_t number, int64_t previous);

th_boxes th_boxes_of_images(const struct th_convolve *p);
/* Pointwise windows as one row, which is cut more evenly and copied in longer runs. Others stay as they are. */
th_sliding th_as_one_row(th_sliding s);
/* Fills a panel with `count` of each filter's weights, in the order in which they lie. */
void th_fill_panel(const struct th_convolve *p, const th_panel_item *item, int64_t first, int64_t count, float *panel);

#endif
