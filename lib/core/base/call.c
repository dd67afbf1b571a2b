#include "core/base/call.h"

#include <inttypes.h>

#include "core/base/backend.h"

void th_begin(th_call *call, const char *function, th_type type)
{
    call->function = function;
    call->type = type;
    call->device = TH_HOST;
    call->backend = &th_cpu_backend;
    call->memory = &th_host_memory;
    call->state = NULL;
    call->input_count = call->output_count = call->scratch_count = 0;
}

static THStatus borrow(th_call *call, const th_memory *memory, int64_t count, size_t item_bytes, void **data)
{
    ptrdiff_t bytes = 0;
    if (count < 0 || __builtin_mul_overflow(count, item_bytes, &bytes))
        return th_fail(TH_NO_MEMORY, "out of memory: the size of %" PRId64 " items of %zu bytes overflows", count,
                       item_bytes);
    if (call->scratch_count == TH_MAX_SCRATCH)
        return th_fail(TH_NO_MEMORY, "the call needs more than %d temporaries", TH_MAX_SCRATCH);
    TH_TRY(memory->allocate(call, th_max(bytes, 1), data));
    call->scratch[call->scratch_count++] = (struct th_scratch_block){*data, memory};
    return TH_OK;
}

THStatus th_scratch(th_call *call, int64_t count, size_t item_bytes, void *pointer)
{
    return borrow(call, call->memory, count, item_bytes, pointer);
}

THStatus th_host_scratch(th_call *call, int64_t count, size_t item_bytes, void *pointer)
{
    return borrow(call, &th_host_memory, count, item_bytes, pointer);
}

THStatus th_scratch_view(th_call *call, th_view *view, th_type type, const th_shape *shape)
{
    TH_TRY(th_check_count(0, shape));
    *view = th_dense_view(NULL, type, call->device, shape);
    return th_scratch(call, th_count(&view->shape), th_width(type), &view->data);
}

THStatus th_scratch_in_order_of(th_call *call, th_view *view, const th_view *model)
{
    const th_shape shape = view->shape;
    TH_TRY(th_scratch_view(call, view, view->type, &shape));
    for (int d = 0; d < shape.rank; d++) {
        view->stride[d] = 1;
        for (int other = 0; other < shape.rank; other++)
            if (model->stride[other] < model->stride[d] + (other > d))
                view->stride[d] *= shape.size[other];
    }
    return TH_OK;
}

void th_release_scratch(th_call *call, int mark)
{
    while (call->scratch_count > mark) {
        const struct th_scratch_block *block = &call->scratch[--call->scratch_count];
        block->memory->release(call, block->data);
    }
}

THStatus th_upload(th_call *call, void *to, const void *from, size_t bytes)
{
    return call->memory->transfer(call, to, call->device, from, TH_HOST, bytes);
}

THStatus th_download(th_call *call, void *to, const void *from, size_t bytes)
{
    return call->memory->transfer(call, to, TH_HOST, from, call->device, bytes);
}
