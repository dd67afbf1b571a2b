/* Windows that slide over planes, for pooling and convolution. A plane always has three axes; unused ones have size 1.
 */
#pragma once

#include "TH/THWindow.h"
#include "core/base/call.h"

TH_BEGIN_C

enum { TH_AXES = TH_MAX_WINDOW_DIMS };

/* Tap t of window w is at w * stride - padding + t * dilation. Strides and dilations are positive. */
typedef struct {
    int64_t length, windows, taps;
    int64_t stride, padding, dilation;
} th_window_axis;

typedef struct {
    th_window_axis axis[TH_AXES];
    int64_t length, windows, taps; /* in a whole plane */
} th_sliding;

/* Fills in the unused axes and the totals, once the last `dims` axes are set. */
THStatus th_complete_sliding(th_sliding *sliding, int dims);

/* Checks the settings of an axis, which came from the argument at `position`. */
THStatus th_check_axis(int position, const th_window_axis *axis);
/* Checks the settings and works out `windows`, of which there must be at least one. */
THStatus th_count_windows(int position, th_window_axis *axis, bool ceil_mode);

/* As THPooling_resultPlane and THConvolution_resultImage, with the settings at `position`. */
THStatus th_plan_pooling(int position, const THPooling *pooling, const int64_t plane[], int64_t result[],
                         th_sliding *sliding);
THStatus th_plan_convolution(int position, const THConvolution *settings, int dims, const int64_t image[],
                             const int64_t weight[], int64_t result[], th_sliding *sliding);

TH_INLINE int64_t th_window_span(const th_window_axis *axis)
{
    return (axis->taps - 1) * axis->dilation + 1;
}

/* Whether the outermost axis is unused. */
TH_INLINE bool th_is_flat(const th_sliding *sliding)
{
    const th_window_axis *depth = &sliding->axis[0];
    return depth->length == 1 && depth->windows == 1 && depth->taps == 1 && depth->padding == 0;
}

TH_END_C
