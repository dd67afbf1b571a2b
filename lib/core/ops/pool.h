/* Max and average pooling. */
#pragma once

#include "core/ops/planes.h"
#include "core/ops/window.h"

TH_BEGIN_C

/* All arrays are dense. Backwards, `windows` and `indices` are read and `planes` receives their gradient. */
struct th_pool {
    th_type type;
    bool averages, backward;
    th_sliding sliding;
    int64_t plane_count;
    char *planes, *windows;
    int64_t *indices; /* NULL if not wanted */
    int64_t divisor;  /* as in THPooling */
    bool counts_padding;
    int64_t channels; /* so many planes are an image */
    struct {
        bool planes, windows, indices;
    } channels_last;
};
TH_PRIMITIVE(pool);

/* For back ends: runs a method on the arrays in its layouts, with copies where those are not theirs. It has the indices
 * as it has the windows. */
THStatus th_pool_as(th_call *call, const struct th_pool *problem, bool planes_last, bool windows_last,
                    THStatus (*method)(th_call *call, const struct th_pool *problem));

/* One axis's factor in the divisor of a window's average. */
TH_INLINE int64_t th_averaged_taps(const th_window_axis *axis, int64_t window, bool counts_padding)
{
    const int64_t margin = counts_padding ? axis->padding : 0, start = window * axis->stride - axis->padding;
    return th_min(start + axis->taps, axis->length + margin) - th_max(start, -margin);
}

/* Of the average of the window at that place. */
TH_INLINE int64_t th_divisor(const struct th_pool *p, int64_t z, int64_t y, int64_t x)
{
    const th_window_axis *axis = p->sliding.axis;
    const bool padded = p->counts_padding;
    return p->divisor ? p->divisor
                      : th_averaged_taps(&axis[0], z, padded) * th_averaged_taps(&axis[1], y, padded) *
                            th_averaged_taps(&axis[2], x, padded);
}

/* The settings follow `input` among the arguments. An `indices` without a tensor is absent. */
THStatus th_pool_forward(th_call *call, bool averages, th_arg result, th_arg indices, th_arg input,
                         const THPooling *pooling);
THStatus th_pool_backward(th_call *call, bool averages, th_arg grad_input, th_arg grad_output, th_arg indices,
                          th_arg input, const THPooling *pooling);

TH_END_C
