#include "core/ops/pool.h"

#include <inttypes.h>

#include "core/base/backend.h"
#include "core/base/operand.h"

THStatus th_pool_as(th_call *call, const struct th_pool *problem, bool planes_last, bool windows_last,
                    THStatus (*method)(th_call *call, const struct th_pool *problem))
{
    const struct th_pool *p = problem;
    const int64_t batch = p->plane_count / p->channels;
    const th_planes planes = {p->type, batch, p->channels, p->sliding.length},
                    windows = {p->type, batch, p->channels, p->sliding.windows},
                    places = {TH_Long, batch, p->channels, p->sliding.windows};
    struct th_pool own = *p;
    char *indices = (char *)p->indices;
    TH_TRY(th_lay_out(call, planes, &own.planes, p->channels_last.planes, planes_last, !p->backward));
    TH_TRY(th_lay_out(call, windows, &own.windows, p->channels_last.windows, windows_last, p->backward));
    TH_TRY(th_lay_out(call, places, &indices, p->channels_last.indices, windows_last, p->backward));
    own.indices = (int64_t *)indices;
    own.channels_last.planes = planes_last;
    own.channels_last.windows = own.channels_last.indices = windows_last;
    TH_TRY(method(call, &own));
    if (p->backward)
        return th_lay_back(call, planes, p->planes, p->channels_last.planes, own.planes);
    TH_TRY(th_lay_back(call, windows, p->windows, p->channels_last.windows, own.windows));
    return th_lay_back(call, places, (char *)p->indices, p->channels_last.indices, indices);
}

static THStatus plan(struct th_pool *pool, th_arg input, const th_shape *shape, const THPooling *pooling,
                     th_shape *pooled)
{
    const int position = input.position + 1;
    TH_REQUIRE(pooling, position, "pooling is NULL");
    const int dims = pooling->dims, first = shape->rank - (int)th_max(dims, 0);
    TH_REQUIRE(first >= 0, input.position, "%s of size %s has too few dimensions for a window of %d", input.name,
               TH_TEXT(shape), dims);
    *pooled = *shape;
    TH_TRY(th_plan_pooling(position, pooling, shape->size + first, pooled->size + first, &pool->sliding));
    for (int d = 0; d < dims && pool->averages; d++)
        TH_REQUIRE(pooling->dilation[d] == 1, position, "an average needs a dilation of 1, not %" PRId64,
                   pooling->dilation[d]);
    pool->type = input.type;
    pool->plane_count = th_count(shape) / pool->sliding.length;
    pool->channels = first > 0 ? shape->size[first - 1] : 1;
    pool->divisor = pooling->divisor;
    pool->counts_padding = pooling->countsPadding;
    return TH_OK;
}

THStatus th_pool_forward(th_call *call, bool averages, th_arg result, th_arg indices, th_arg input,
                         const THPooling *pooling)
{
    struct th_pool pool = {.averages = averages};
    th_view in, out, places = {0};
    th_shape pooled;
    TH_TRY(th_read(call, input, &in));
    TH_TRY(plan(&pool, input, &in.shape, pooling, &pooled));
    const int channels = in.shape.rank - pooling->dims - 1;
    TH_TRY(th_take_planes(call, &in, channels, &pool.channels_last.planes));
    TH_TRY(th_write_planes(call, result, &pooled, channels, &out, &pool.channels_last.windows));
    if (indices.tensor)
        TH_TRY(th_write_planes(call, indices, &pooled, channels, &places, &pool.channels_last.indices));
    pool.planes = in.data;
    pool.windows = out.data;
    pool.indices = (int64_t *)places.data;
    return call->backend->pool(call, &pool);
}

static THStatus read_planes(th_call *call, th_arg arg, const th_shape *shape, int channels, th_view *view,
                            bool *is_last)
{
    TH_TRY(th_read(call, arg, view));
    TH_TRY(th_check_shape(arg, view, shape));
    return th_take_planes(call, view, channels, is_last);
}

THStatus th_pool_backward(th_call *call, bool averages, th_arg grad_input, th_arg grad_output, th_arg indices,
                          th_arg input, const THPooling *pooling)
{
    struct th_pool pool = {.averages = averages, .backward = true};
    th_view in, gradient, out, places = {0};
    th_shape pooled;
    TH_TRY(th_view_of(input, &in));
    TH_TRY(plan(&pool, input, &in.shape, pooling, &pooled));
    const int channels = in.shape.rank - pooling->dims - 1;
    TH_TRY(read_planes(call, grad_output, &pooled, channels, &gradient, &pool.channels_last.windows));
    if (!averages)
        TH_TRY(read_planes(call, indices, &pooled, channels, &places, &pool.channels_last.indices));
    TH_TRY(th_write_planes(call, grad_input, &in.shape, channels, &out, &pool.channels_last.planes));
    pool.planes = out.data;
    pool.windows = gradient.data;
    pool.indices = (int64_t *)places.data;
    return call->backend->pool(call, &pool);
}
