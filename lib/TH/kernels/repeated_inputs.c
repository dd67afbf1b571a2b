#include "TH/kernels/repeated_inputs.h"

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

THStatus th_align_repeated_inputs(th_call *call, th_loop *loop)
{
    const int last = loop->rank - 1;
    for (int k = 1; k < loop->operands; k++) {
        th_view distinct = {.data = loop->data[k], .type = loop->type[k], .device = TH_HOST, .shape.rank = loop->rank};
        for (int d = 0; d <= last; d++) {
            distinct.shape.size[last - d] = loop->stride[d][k] ? loop->size[d] : 1;
            distinct.stride[last - d] = loop->stride[d][k];
        }
        if (th_count(&distinct.shape) == loop->count || is_in_order(loop, k))
            continue;
        TH_TRY(th_make_dense(call, &distinct, distinct.type));
        loop->data[k] = distinct.data;
        for (int d = 0; d <= last; d++)
            loop->stride[d][k] = loop->stride[d][k] ? distinct.stride[last - d] : 0;
    }
    return TH_OK;
}
