/* One call of a public function: where it runs, and what it holds. Whatever an op borrows through its call is given
 * back by th_finish, so ops return early with TH_TRY and never clean up. */
#pragma once

#include "core/base/arg.h"
#include "core/base/memory.h"
#include "core/base/view.h"

TH_BEGIN_C

enum { TH_MAX_INPUTS = 12, TH_MAX_OUTPUTS = 6, TH_MAX_SCRATCH = 48 };

typedef struct th_call {
    const char *function;
    th_type type; /* the function's scalar type */
    int device;   /* where kernels run: TH_HOST in TH, and the current device in THC on either back end */
    const struct th_backend *backend;
    const th_memory *memory; /* of `device` */
    struct THCState *state;  /* NULL in TH */

    /* The rest is private to call.c and operand.c. */
    int input_count, output_count, scratch_count;
    th_arg inputs[TH_MAX_INPUTS];
    struct th_scratch_block {
        void *data;
        const th_memory *memory;
    } scratch[TH_MAX_SCRATCH];
    struct th_output {
        th_arg arg;
        bool resized, staged;
        th_view target; /* the layout that the tensor is to have */
        th_view buffer; /* what the op writes instead, if staged */
    } outputs[TH_MAX_OUTPUTS];
} th_call;

/* Begins a call on the CPU. THC's counterpart is thc_begin, and th_finish in operand.h ends either. */
void th_begin(th_call *call, const char *function, th_type type);

/* Uninitialised memory for `count` items, aligned to at least 16 bytes, until the call ends. `pointer` is the address
 * of a pointer of any type. th_scratch is where kernels run; th_host_scratch is on the host. */
THStatus th_scratch(th_call *call, int64_t count, size_t item_bytes, void *pointer);
THStatus th_host_scratch(th_call *call, int64_t count, size_t item_bytes, void *pointer);
/* A dense view of new scratch memory. */
THStatus th_scratch_view(th_call *call, th_view *view, th_type type, const th_shape *shape);
/* Replaces a view by new scratch memory without gaps, whose dimensions lie in the order of the model's. */
THStatus th_scratch_in_order_of(th_call *call, th_view *view, const th_view *model);
/* For loops: frees the scratch memory taken since `call->scratch_count` was `mark`. */
void th_release_scratch(th_call *call, int mark);

/* Bytes between the host and where kernels run. A download waits for the device, and so reports a pending fault. */
THStatus th_upload(th_call *call, void *to, const void *from, size_t bytes);
THStatus th_download(th_call *call, void *to, const void *from, size_t bytes);

static inline const th_memory *th_memory_of(const th_call *call, bool on_host)
{
    return on_host ? &th_host_memory : call->memory;
}

enum { TH_RESULT_BYTES = 256 };

/* Room for a small result that a kernel stores (no atomics) and th_download then fetches, at the cost of the wait
 * alone. A thread has one such place, so download it before asking again. `pointer` is as for th_scratch. */
static inline THStatus th_result_scratch(th_call *call, void *pointer)
{
    if (call->memory->open_result)
        return call->memory->open_result(call, (void **)pointer);
    return th_scratch(call, 1, TH_RESULT_BYTES, pointer);
}

/* Declares both back ends' functions for the primitive whose problem is `struct th_<name>`. */
#define TH_PRIMITIVE(name)                                                  \
    THStatus th_cpu_##name(th_call *call, const struct th_##name *problem); \
    THStatus th_cuda_##name(th_call *call, const struct th_##name *problem)

TH_END_C
