/* Group norm's weight and bias gradients are batch norm's for each channel of each sample, summed over the samples. */
#include "TH/kernels/channel_gradients.h"

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/ops/batch_norm.h"
#include "core/ops/reduce.h"

/* Replaces a statistic of each group by a copy for each of its channels. */
static THStatus spread_over_channels(th_call *call, const struct th_normalize *p, void **statistic)
{
    th_view view = th_dense_view(*statistic, p->vector_type, call->device, TH_SHAPE(p->rows));
    th_insert_dim(&view, 1, p->length / p->inner, 0);
    TH_TRY(th_make_dense(call, &view, view.type));
    *statistic = view.data;
    return TH_OK;
}

THStatus th_channel_gradients(th_call *call, const struct th_normalize *problem)
{
    const struct th_normalize *p = problem;
    const int64_t batch = p->rows / p->groups, channels = p->groups * p->length / p->inner;
    th_view terms;
    TH_TRY(th_scratch_view(call, &terms, p->vector_type, TH_SHAPE(2, batch, channels)));
    struct th_channel_sums sums = {.type = p->type,
                                   .axis = {1, batch * channels, p->inner},
                                   .values = p->values,
                                   .gradient = p->gradient,
                                   .mean = p->mean,
                                   .invstd = p->rstd,
                                   .weight_gradient = terms.data,
                                   .bias_gradient = terms.data + terms.stride[0] * th_width(terms.type)};
    TH_TRY(spread_over_channels(call, p, &sums.mean));
    TH_TRY(spread_over_channels(call, p, &sums.invstd));
    TH_TRY(call->backend->channel_sums(call, &sums));
    void *const gradients[] = {p->weight_gradient, p->bias_gradient};
    for (int i = 0; i < 2; i++) {
        th_view from = terms;
        th_select(&from, 0, i);
        const th_view to = th_dense_view(gradients[i], from.type, from.device, TH_SHAPE(1, channels));
        if (to.data)
            TH_TRY(th_reduce_views(call, (th_statistic){.kind = TH_SUM}, &to, NULL, &from));
    }
    return TH_OK;
}
