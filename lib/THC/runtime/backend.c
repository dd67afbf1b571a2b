#include "THC/runtime/backend.h"

#include "THC/runtime/cache.h"
#include "THC/runtime/capture.h"
#include "THC/runtime/host_graph.h"
#include "THC/runtime/runtime.h"

/* The header of every primitive's problem. */
#include "core/base/copy.h"
#include "core/linalg/lapack.h"
#include "core/linalg/matrix_exp.h"
#include "core/ops/arrange.h"
#include "core/ops/attention.h"
#include "core/ops/attention_step.h"
#include "core/ops/batch_norm.h"
#include "core/ops/blas.h"
#include "core/ops/chain.h"
#include "core/ops/convolve.h"
#include "core/ops/cross.h"
#include "core/ops/cross_entropy.h"
#include "core/ops/factory.h"
#include "core/ops/gated.h"
#include "core/ops/index.h"
#include "core/ops/map.h"
#include "core/ops/mask.h"
#include "core/ops/multinomial.h"
#include "core/ops/normalize.h"
#include "core/ops/order.h"
#include "core/ops/philox.h"
#include "core/ops/pool.h"
#include "core/ops/projection.h"
#include "core/ops/recurrent.h"
#include "core/ops/reduce.h"
#include "core/ops/rotation.h"
#include "core/ops/scan.h"
#include "core/ops/softmax.h"
#include "core/ops/sparse.h"
#include "core/ops/update.h"
#include "core/ops/window.h"

const th_backend th_cuda_backend = {
#define PRIMITIVE(name) .name = th_cuda_##name,
#include "core/base/primitives.def"
#undef PRIMITIVE
};

typedef enum {
#define PRIMITIVE(name) IS_##name,
#include "core/base/primitives.def"
#undef PRIMITIVE
} primitive;

typedef THStatus runner(th_call *call, const void *problem);

/* The routines that iterate consult the host, and those of Cholesky are always followed by a look at their outcome. */
static bool routine_waits(th_routine routine)
{
    return routine == TH_SYMMETRIC_EIGEN || routine == TH_GENERAL_EIGEN || routine == TH_SVD ||
           routine == TH_CHOLESKY || routine == TH_CHOLESKY_INVERSE;
}

static bool waits(primitive which, const void *problem)
{
    return which == IS_dot || which == IS_tally || which == IS_differ ||
           (which == IS_reduce && ((const struct th_reduce *)problem)->to_host) ||
           (which == IS_lapack && routine_waits(((const struct th_lapack *)problem)->routine));
}

/* The graph holds the memory that its primitives touch. */

static THStatus hold(const th_call *call, const void *address)
{
    return address ? THC_STATUS(thc_cache_hold(&thc_device_cache, address, thc_stream(call))) : TH_OK;
}

static THStatus hold_tensor(const th_call *call, th_arg arg)
{
    return arg.tensor->storage && !arg.on_host ? hold(call, arg.tensor->storage->data) : TH_OK;
}

static THStatus hold_all(const th_call *call, const char *const *addresses, int count)
{
    for (int i = 0; i < count; i++)
        TH_TRY(hold(call, addresses[i]));
    return TH_OK;
}

static THStatus hold_loop(const th_call *call, const th_loop *loop)
{
    return hold_all(call, (const char *const *)loop->data, loop->operands);
}

/* Most primitives touch only scratch memory and what came through th_read and th_write. These five also serve storages,
 * lists of tensors and raw memory. */
static THStatus hold_operands(const th_call *call, primitive which, const void *problem)
{
    for (int i = 0; i < call->input_count; i++)
        TH_TRY(hold_tensor(call, call->inputs[i]));
    for (int i = 0; i < call->output_count; i++)
        TH_TRY(hold_tensor(call, call->outputs[i].arg));
    if (which == IS_copy)
        return hold_loop(call, &((const struct th_copy *)problem)->loop);
    if (which == IS_map)
        return hold_loop(call, &((const struct th_map *)problem)->loop);
    if (which == IS_join) {
        const struct th_join *p = problem;
        return hold_all(call, p->piece, p->count);
    }
    if (which == IS_product) {
        const struct th_product *p = problem;
        return hold_all(call, (const char *[]){p->c.data, p->addend.data, p->a.data, p->b.data}, 4);
    }
    if (which == IS_sweep) {
        const struct th_sweep *p = problem;
        for (int i = 0; i < p->count; i++)
            TH_TRY(hold_all(call, (const char *const *)p->pieces[i].data, TH_PIECE_OPERANDS));
    }
    return TH_OK;
}

/* The host back end keeps a copy of the problem, and of what that points to on the host. */

/* `pointer` is the address of a pointer, which is made to point to the graph's own copy. */
static bool copy_target(cudaStream_t stream, void *pointer, size_t bytes)
{
    const void *target = NULL;
    memcpy((void *)&target, pointer, sizeof target);
    if (target && !(target = thc_host_add_copy(stream, target, bytes)))
        return false;
    memcpy(pointer, (const void *)&target, sizeof target);
    return true;
}

#define COPY_TARGET(pointer, count) copy_target(stream, (void *)&(pointer), (count) * sizeof *(pointer))

static bool copy_targets(cudaStream_t stream, primitive which, void *problem)
{
    if (which == IS_philox) {
        struct th_philox *p = problem;
        return COPY_TARGET(p->out, 1) && COPY_TARGET(p->chances, 1);
    }
    if (which == IS_scan) {
        struct th_scan *p = problem;
        return COPY_TARGET(p->output, 1) && COPY_TARGET(p->input, 1);
    }
    if (which == IS_recurrence) {
        th_sequence *sequence = &((struct th_recurrence *)problem)->sequence;
        return COPY_TARGET(sequence->batch_sizes, sequence->steps);
    }
    return true;
}

static THStatus add_step(th_call *call, primitive which, runner *run, const void *problem, size_t bytes)
{
    cudaStream_t stream = thc_stream(call);
    void *copy = thc_host_add_copy(stream, problem, bytes);
    if (!copy || !copy_targets(stream, which, copy) ||
        !thc_host_add_step(stream, (thc_step){run, copy, call->function, call->type}))
        return th_fail(TH_NO_MEMORY, "out of memory on the host");
    return TH_OK;
}

static THStatus capture(th_call *call, primitive which, runner *run, const void *problem, size_t bytes)
{
    if (waits(which, problem))
        return thc_refuse_to_wait();
    TH_TRY(hold_operands(call, which, problem));
    if (!thc_has_cuda())
        return add_step(call, which, run, problem, bytes);
    /* The libraries allocate what they need when they first need it, which a strict capture would forbid. */
    return THC_RELAXED(run(call, problem));
}

static const th_backend *plain_backend(void)
{
    return thc_has_cuda() ? &th_cuda_backend : &th_cpu_backend;
}

/* Outside a capture, the primitives that one calls need not ask again. */
#define PRIMITIVE(name)                                                             \
    static THStatus run_##name(th_call *call, const void *problem)                  \
    {                                                                               \
        return plain_backend()->name(call, problem);                                \
    }                                                                               \
                                                                                    \
    static THStatus run_or_capture_##name(th_call *call, const struct th_##name *p) \
    {                                                                               \
        if (thc_is_capturing(thc_stream(call)))                                     \
            return capture(call, IS_##name, run_##name, p, sizeof *p);              \
        call->backend = plain_backend();                                            \
        const THStatus status = call->backend->name(call, p);                       \
        call->backend = &thc_backend;                                               \
        return status;                                                              \
    }
#include "core/base/primitives.def"
#undef PRIMITIVE

const th_backend thc_backend = {
#define PRIMITIVE(name) .name = run_or_capture_##name,
#include "core/base/primitives.def"
#undef PRIMITIVE
};
