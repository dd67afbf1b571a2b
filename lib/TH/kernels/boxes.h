/* Windows are taken a box at a time. A thread copies the elements under a box to memory that stays in its cache: as
 * floats, channels last, and with the padding filled in. There each tap is a fixed distance from its window's start,
 * whatever the layout, type, strides and borders were, and lanes run across channels. */
#pragma once

#include "TH/kernels/items.h"
#include "TH/kernels/lanes.h"
#include "core/ops/window.h"

#ifdef TH_HAVE_LANES

/* Whole vectors are read wherever they end inside the array. */
typedef struct {
    th_type type;
    const char *data;
    int64_t count;
} th_array;

enum { TH_BOX_AXES = 1 + TH_AXES }; /* the batch comes first */

typedef struct {
    th_array images;
    int64_t batch, channels;
    bool channels_last;
    float padding;

    /* The rest is th_plan_boxes's. */
    int64_t count, windows, floats; /* how many boxes there are, and the windows and the copy of a whole one */
    struct th_box_axis {
        th_window_axis of_images, of_copy; /* the copy's length and windows are those of a whole box */
        int64_t boxes, step;               /* the copy has every step-th element */
        int64_t stride, pitch;             /* between elements of the images, and of the copy */
    } axis[TH_BOX_AXES];
} th_boxes;

/* It has all the windows of its inner axes and one of its outer ones, so they follow each other in a result, and are
 * the first of a whole box's. */
typedef struct {
    int64_t first[TH_BOX_AXES], size[TH_BOX_AXES];
    int64_t window, windows; /* the first in its plane, and how many it has in each image */
} th_box;

/* Cuts the windows evenly into boxes whose copies have `lanes` channels. Returns false if a copy would be too large,
 * or mostly unread. */
bool th_plan_boxes(th_boxes *b, const th_sliding *sliding, int64_t lanes, int64_t most_windows, int64_t most_floats);
th_box th_box_at(const th_boxes *b, int64_t number);
/* Where each window of a whole box starts in the copy, and how far from there each tap is. */
void th_list_windows(const th_boxes *b, int32_t *starts);
void th_list_taps(const th_boxes *b, int32_t *distances);
void th_copy_box(const th_boxes *b, const th_box *box, int64_t channel, int64_t lanes, float *copy);

/* Floats to allow for so many lanes. An odd number of cache lines spreads a lane over the cache's sets. */
int64_t th_pitch_of_lanes(int64_t lanes);
/* to[i * pitch + lane] = array[first + lane * gap + i], for i below `count`. Lanes up to the next multiple of TH_VECTOR
 * receive copies of the last. */
void th_interleave(const th_array *array, int64_t first, int64_t gap, int64_t lanes, int64_t count, float *to,
                   int64_t pitch);

#endif
