#include "TH/kernels/input_order.h"

#include "core/base/copy.h"

static bool is_in_order(const th_loop *loop, int k)
{
    for (int64_t d = 0, last = 0; d < loop->rank; d++) {
        const int64_t stride = loop->stride[d][k];
        if (stride != 0 && stride <= last)
            return false;
        last = th_max(last, stride);
    }
    return true;
}

static bool crosses_short_rows(const th_loop *loop, int k)
{
    enum { SHORT_ROW = 32 };
    return th_width(loop->type[k]) <= 2 && loop->size[0] < SHORT_ROW && loop->rank > 2 && loop->stride[0][k] > 1 &&
           loop->stride[1][k] > 1;
}

THStatus th_align_inputs(th_call *call, th_loop *loop)
{
    const int last = loop->rank - 1;
    for (int k = 1; k < loop->operands; k++) {
        th_view distinct = {.data = loop->data[k], .type = loop->type[k], .device = TH_HOST, .shape.rank = loop->rank};
        for (int d = 0; d <= last; d++) {
            distinct.shape.size[last - d] = loop->stride[d][k] ? loop->size[d] : 1;
            distinct.stride[last - d] = loop->stride[d][k];
        }
        if (is_in_order(loop, k) || (th_count(&distinct.shape) == loop->count && !crosses_short_rows(loop, k)))
            continue;
        TH_TRY(th_make_dense(call, &distinct, distinct.type));
        loop->data[k] = distinct.data;
        for (int d = 0; d <= last; d++)
            loop->stride[d][k] = loop->stride[d][k] ? distinct.stride[last - d] : 0;
    }
    return TH_OK;
}
