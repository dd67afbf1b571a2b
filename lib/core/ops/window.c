#include "core/ops/window.h"

#include <inttypes.h>

THStatus th_complete_sliding(th_sliding *sliding, int dims)
{
    th_window_axis *a = sliding->axis;
    for (int d = 0; d < TH_AXES - dims; d++)
        a[d] = (th_window_axis){.length = 1, .windows = 1, .taps = 1, .stride = 1, .dilation = 1};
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

THStatus th_check_axis(int position, const th_window_axis *axis)
{
    TH_TRY(check_setting(position, "window size", axis->taps, 1));
    TH_TRY(check_setting(position, "stride", axis->stride, 1));
    TH_TRY(check_setting(position, "padding", axis->padding, 0));
    return check_setting(position, "dilation", axis->dilation, 1);
}

THStatus th_count_windows(int position, th_window_axis *axis, bool ceil_mode)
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

static THStatus check_dims(int position, int dims)
{
    TH_REQUIRE(dims >= 1 && dims <= TH_AXES, position, "a window has 1 to %d dimensions, not %d", TH_AXES, dims);
    return TH_OK;
}

THStatus th_plan_pooling(int position, const THPooling *pooling, const int64_t plane[], int64_t result[],
                         th_sliding *sliding)
{
    TH_REQUIRE(pooling, position, "pooling is NULL");
    TH_TRY(check_dims(position, pooling->dims));
    for (int d = 0; d < pooling->dims; d++) {
        th_window_axis *axis = &sliding->axis[TH_AXES - pooling->dims + d];
        *axis = (th_window_axis){
            plane[d], 0, pooling->size[d], pooling->stride[d], pooling->padding[d], pooling->dilation[d]};
        TH_TRY(th_count_windows(position, axis, pooling->ceilMode));
        TH_REQUIRE(axis->padding <= axis->taps / 2, position,
                   "a padding of %" PRId64 " is more than half the window size of %" PRId64, axis->padding, axis->taps);
        result[d] = axis->windows;
    }
    return th_complete_sliding(sliding, pooling->dims);
}

static THStatus measure_transposed(int position, th_window_axis *axis, int64_t extra)
{
    TH_TRY(th_check_axis(position, axis));
    TH_REQUIRE(extra >= 0 && extra < th_max(axis->stride, axis->dilation), position,
               "an output padding of %" PRId64 " must be below the stride or the dilation, and not negative", extra);
    TH_TRY(th_check_count(position, TH_SHAPE(axis->windows, axis->stride, 2)));
    axis->length = (axis->windows - 1) * axis->stride + th_window_span(axis) - 2 * axis->padding + extra;
    TH_REQUIRE(axis->length > 0, position, "a padding of %" PRId64 " leaves no output", axis->padding);
    return TH_OK;
}

THStatus th_plan_convolution(int position, const THConvolution *settings, int dims, const int64_t image[],
                             const int64_t weight[], int64_t result[], th_sliding *sliding)
{
    TH_REQUIRE(settings, position, "settings is NULL");
    TH_TRY(check_dims(position, dims));
    const int64_t groups = settings->groups;
    TH_REQUIRE(weight[0] > 0 && weight[1] > 0, 0, "the weight has no channels");
    TH_REQUIRE(groups > 0 && weight[0] % groups == 0, position,
               "a weight of %" PRId64 " filters cannot be split into %" PRId64 " groups", weight[0], groups);
    const int64_t inputs = settings->transposed ? weight[0] : groups * weight[1];
    TH_REQUIRE(image[0] == inputs, position,
               "a weight of %" PRId64 " x %" PRId64 " in %" PRId64 " groups needs %" PRId64
               " input channels, not %" PRId64,
               weight[0], weight[1], groups, inputs, image[0]);
    result[0] = settings->transposed ? groups * weight[1] : weight[0];
    for (int d = 0; d < dims; d++) {
        th_window_axis *axis = &sliding->axis[TH_AXES - dims + d];
        *axis = (th_window_axis){image[1 + d],        image[1 + d],         weight[2 + d],
                                 settings->stride[d], settings->padding[d], settings->dilation[d]};
        TH_TRY(settings->transposed ? measure_transposed(position, axis, settings->outputPadding[d])
                                    : th_count_windows(position, axis, false));
        result[1 + d] = settings->transposed ? axis->length : axis->windows;
    }
    return th_complete_sliding(sliding, dims);
}
