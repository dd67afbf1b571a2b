/* Batch normalisation. A channel is one index along the axis. Arrays with a value for each channel are dense, and are
 * double if the elements are, and float otherwise. */
#pragma once

#include <math.h>

#include "core/ops/axis.h"

TH_BEGIN_C

/* Without a gradient, out = y + addend, where y = (x - mean) * invstd * weight + bias.
 * With one, out = (gradient - drift - (x - mean) * slope) * invstd * weight.
 * `out` may be x or the gradient. An array that is NULL is left out. */
struct th_channel_map {
    th_type type;
    th_axis axis;
    void *out;
    const void *values, *gradient, *addend;
    const void *mean, *invstd, *weight, *bias, *drift, *slope;
    const void *variance; /* in place of invstd, which is then 1 / sqrt(variance + eps) */
    double eps;
    bool rectifies; /* `out` is at least 0; or, only after sums, the gradient counts as 0 where y is at most that */
};
TH_PRIMITIVE(channel_map);

/* One pass over the elements, whose sums th_conclude_channel turns into the results. */
struct th_channel_sums {
    th_type type;
    th_axis axis;
    const void *values;
    const void *gradient; /* NULL for the forward pass */
    void *mean, *invstd;  /* written forward, and read backward */

    /* Forward. The arrays may be NULL. */
    void *running_mean, *running_variance;
    double momentum, eps;

    /* Backward. The first two may be NULL, and the others are for the map. */
    void *weight_gradient, *bias_gradient, *drift, *slope;
    /* Through a rectifier: the gradient plus `more` counts as 0 where `output`, or without that the map's y, is at most
     * 0. `passed` receives what counts. The arrays may be NULL, but the last only if all are. */
    bool rectifies;
    const void *more, *output;
    void *passed;

    struct th_channel_map map; /* follows, unless its `out` is NULL */
};
TH_PRIMITIVE(channel_sums);

/* The public functions' arguments. Those that one does not take, or was not given, have no tensor. */
typedef struct {
    th_arg result, input, gradient, addend, more, output, addend_gradient;
    th_arg mean, invstd, weight, bias, running_mean, running_variance, weight_gradient, bias_gradient;
} th_batch_norm_args;

THStatus th_batch_norm_stats(th_call *call, const th_batch_norm_args *args, double momentum, double eps);
THStatus th_batch_norm_apply(th_call *call, const th_batch_norm_args *args);
THStatus th_batch_norm(th_call *call, const th_batch_norm_args *args, bool training, double momentum, double eps,
                       bool rectifies);
THStatus th_batch_norm_backward(th_call *call, const th_batch_norm_args *args, bool training, bool rectifies);

TH_END_C

/* The rest is for back ends. */

TH_INLINE double th_channel_value(th_type type, const void *array, int64_t channel, double if_absent)
{
    return !array ? if_absent : type == TH_Double ? ((const double *)array)[channel] : ((const float *)array)[channel];
}

TH_INLINE void th_set_channel(th_type type, void *array, int64_t channel, double value)
{
    if (array && type == TH_Double)
        ((double *)array)[channel] = value;
    else if (array)
        ((float *)array)[channel] = (float)value;
}

/* With d = x - centre, the sums of a and of a * d, where a is the gradient if there is one, and otherwise d. */
typedef struct {
    double first, second;
} th_moments;

/* Forward, the centre is the channel's first element, which keeps the variance from cancelling when the mean is large.
 */
TH_INLINE double th_channel_centre(const struct th_channel_sums *problem, int64_t channel, double first_element)
{
    if (problem->gradient)
        return th_channel_value(problem->type, problem->mean, channel, 0);
    return isfinite(first_element) ? first_element : 0;
}

typedef struct {
    double mean, invstd, squares;
} th_channel_statistics;

TH_INLINE th_channel_statistics th_statistics_of(const struct th_channel_sums *problem, double centre, th_moments sum)
{
    const double count = (double)(problem->axis.outer * problem->axis.inner), average = sum.first / count;
    const double difference = sum.second - sum.first * average, squares = difference < 0 ? 0 : difference;
    const double padded = squares / count + problem->eps;
    const th_channel_statistics statistics = {centre + average, padded == 0 ? 0 : 1 / sqrt(padded), squares};
    return statistics;
}

/* `mean` and `variance` are the running ones so far. */
TH_INLINE void th_keep_statistics(const struct th_channel_sums *problem, int64_t channel, th_channel_statistics of,
                                  double mean, double variance)
{
    const th_type type = problem->type;
    const double count = (double)(problem->axis.outer * problem->axis.inner), share = problem->momentum;
    th_set_channel(type, problem->mean, channel, of.mean);
    th_set_channel(type, problem->invstd, channel, of.invstd);
    th_set_channel(type, problem->running_mean, channel, (1 - share) * mean + share * of.mean);
    th_set_channel(type, problem->running_variance, channel,
                   (1 - share) * variance + share * (of.squares / (count - 1)));
}

TH_INLINE void th_conclude_channel(const struct th_channel_sums *problem, int64_t channel, double centre,
                                   th_moments sum)
{
    const th_type type = problem->type;
    if (!problem->gradient) {
        th_keep_statistics(problem, channel, th_statistics_of(problem, centre, sum),
                           th_channel_value(type, problem->running_mean, channel, 0),
                           th_channel_value(type, problem->running_variance, channel, 0));
        return;
    }
    const double count = (double)(problem->axis.outer * problem->axis.inner);
    const double invstd = th_channel_value(type, problem->invstd, channel, 1);
    th_set_channel(type, problem->weight_gradient, channel, sum.second * invstd);
    th_set_channel(type, problem->bias_gradient, channel, sum.first);
    th_set_channel(type, problem->drift, channel, sum.first / count);
    th_set_channel(type, problem->slope, channel, sum.second * invstd * invstd / count);
}
