#include "core/window.h"

#include <inttypes.h>

#include "core/operand.h"

THStatus th_complete_sliding(th_sliding *sliding, int dims)
{
    th_axis *a = sliding->axis;
    for (int d = 0; d < TH_AXES - dims; d++)
        a[d] = (th_axis){.length = 1, .windows = 1, .taps = 1, .stride = 1, .dilation = 1};
    TH_TRY(th_check_count(0, TH_SHAPE(a[0].length, a[1].length, a[2].length)));
    TH_TRY(th_check_count(0, TH_SHAPE(a[0].windows, a[1].windows, a[2].windows, a[0].taps, a[1].taps, a[2].taps)));
    sliding->length = a[0].length * a[1].length * a[2].length;
    sliding->windows = a[0].windows * a[1].windows * a[2].windows;
    sliding->taps = a[0].taps * a[1].taps * a[2].taps;
    return TH_OK;
}

/* The upper limit keeps products of two settings from overflowing. */
static THStatus check_setting(int position, const char *name, int64_t value, int lowest)
{
    TH_REQUIRE(value >= lowest && value <= INT32_MAX, position, "the %s must be from %d to %d, but is %" PRId64, name,
               lowest, INT32_MAX, value);
    return TH_OK;
}

THStatus th_check_axis(int position, const th_axis *axis)
{
    TH_TRY(check_setting(position, "window size", axis->taps, 1));
    TH_TRY(check_setting(position, "stride", axis->stride, 1));
    TH_TRY(check_setting(position, "padding", axis->padding, 0));
    return check_setting(position, "dilation", axis->dilation, 1);
}

THStatus th_count_windows(int position, th_axis *axis, bool ceil_mode)
{
    TH_TRY(th_check_axis(position, axis));
    const int64_t room = axis->length + 2 * axis->padding - th_window_span(axis) + (ceil_mode ? axis->stride - 1 : 0);
    TH_REQUIRE(room >= 0, position,
               "a window that spans %" PRId64 " does not fit a length of %" PRId64 " with a padding of %" PRId64,
               th_window_span(axis), axis->length, axis->padding);
    axis->windows = room / axis->stride + 1;
    if (ceil_mode && (axis->windows - 1) * axis->stride >= axis->length + axis->padding)
        axis->windows--; /* it would start past the input */
    return TH_OK;
}
