#include "THC/runtime/capture.h"

#include <pthread.h>
#include <unistd.h>

#include "THC/runtime/locks.h"

/* Graphs. */

typedef struct record {
    uint64_t graph;
    bool ended;
    struct record *next;
} record;

static record *records; /* under THC_GRAPHS_LOCK, the latest first */
uint64_t thc_ended_graphs;

/* CUDA calls this on a thread of its own, which must neither block nor call CUDA. */
static void note_end(void *argument)
{
    __atomic_store_n(&((record *)argument)->ended, true, __ATOMIC_RELEASE);
    __atomic_fetch_add(&thc_ended_graphs, 1, __ATOMIC_RELEASE);
}

/* Whether that graph lasts, or any does if it is 0. It forgets the ended ones that it passes. */
static bool find_record(uint64_t graph)
{
    for (record **link = &records; *link;) {
        record *r = *link;
        if (__atomic_load_n(&r->ended, __ATOMIC_ACQUIRE)) {
            *link = r->next;
            free(r);
        } else if (graph == 0 || r->graph == graph) {
            return true;
        } else {
            link = &r->next;
        }
    }
    return false;
}

static cudaError_t add_record(uint64_t graph, cudaGraph_t handle)
{
    record *added = malloc(sizeof *added);
    if (!added)
        return cudaErrorMemoryAllocation;
    *added = (record){.graph = graph, .next = records};
    records = added;
    return THC_PLATFORM(call_at_end(handle, note_end, added));
}

/* A stream that cannot be asked will refuse the caller's work too. */
static cudaError_t ask(cudaStream_t stream, bool *capturing)
{
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    const cudaError_t error = THC_PLATFORM(stream_is_capturing(stream, &status));
    if (error != cudaSuccess)
        THC_PLATFORM(get_last_error());
    *capturing = error == cudaSuccess && status != cudaStreamCaptureStatusNone;
    return error;
}

bool thc_ask_if_capturing(cudaStream_t stream)
{
    bool capturing = false;
    ask(stream, &capturing);
    return capturing;
}

cudaError_t thc_graph_of(cudaStream_t stream, uint64_t *graph)
{
    *graph = 0;
    if (!thc_is_capturing(stream))
        return cudaSuccess;
    unsigned long long id = 0;
    cudaGraph_t handle = NULL;
    cudaError_t error = THC_PLATFORM(stream_get_capture(stream, &id, &handle));
    if (error != cudaSuccess || !handle)
        return error;
    *graph = id + 1;
    thc_lock(THC_GRAPHS_LOCK);
    if (!find_record(*graph))
        error = add_record(*graph, handle);
    thc_unlock(THC_GRAPHS_LOCK);
    return error;
}

/* Asking would make a context on the current device. */
cudaError_t thc_graph_on(int device, cudaStream_t stream, uint64_t *graph)
{
    *graph = 0;
    if (!stream)
        return cudaSuccess;
    const int home = thc_swap_device(device);
    const cudaError_t error = thc_graph_of(stream, graph);
    thc_swap_device(home);
    return error;
}

bool thc_graph_lasts(uint64_t graph)
{
    thc_lock(THC_GRAPHS_LOCK);
    const bool lasts = find_record(graph);
    thc_unlock(THC_GRAPHS_LOCK);
    return lasts;
}

bool thc_any_graph_lasts(void)
{
    return thc_graph_lasts(0);
}

THStatus thc_refuse_to_wait(void)
{
    return th_fail(TH_UNAVAILABLE, "this call must wait for the device, so it cannot be captured into a graph; make it "
                                   "before or after the capture, which is still valid");
}

/* Keeping captures and waits for a whole device apart. Each side counts itself in before it looks for the other. */

static int own_captures[THC_MAX_DEVICES], device_waits[THC_MAX_DEVICES];

static void forget_waits(void)
{
    memset(device_waits, 0, sizeof device_waits);
}

__attribute__((constructor)) static void forget_waits_in_forks(void)
{
    pthread_atfork(NULL, NULL, forget_waits);
}

static void end_device_wait(int device)
{
    __atomic_fetch_sub(&device_waits[device], 1, __ATOMIC_SEQ_CST);
}

/* Whether the current device is free of captures. If so, THC begins none there until end_device_wait. */
static bool begin_device_wait(int device)
{
    __atomic_fetch_add(&device_waits[device], 1, __ATOMIC_SEQ_CST);
    bool capturing = __atomic_load_n(&own_captures[device], __ATOMIC_SEQ_CST) > 0;
    for (const THCStream *s = NULL; !capturing && (s = thc_next_stream(device, s));)
        capturing = thc_is_capturing(s->stream);
    if (capturing)
        end_device_wait(device);
    return !capturing;
}

cudaError_t thc_begin_capture(const THCStream *stream)
{
    __atomic_fetch_add(&own_captures[stream->device], 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&device_waits[stream->device], __ATOMIC_SEQ_CST) > 0)
        usleep(50);
    const cudaError_t error = THC_PLATFORM(begin_capture(stream->stream));
    if (error != cudaSuccess)
        __atomic_fetch_sub(&own_captures[stream->device], 1, __ATOMIC_SEQ_CST);
    return error;
}

cudaError_t thc_end_capture(const THCStream *stream, cudaGraphExec_t *executable)
{
    const cudaError_t error = THC_PLATFORM(end_capture(stream->stream, executable));
    __atomic_fetch_sub(&own_captures[stream->device], 1, __ATOMIC_SEQ_CST);
    thc_finish_disposals();
    return error;
}

/* With driver 580, cudaStreamSynchronize on another thread's stream now and then makes its cudaGraphLaunch fail. */
static cudaError_t wait_by_event(cudaStream_t stream)
{
    cudaEvent_t event = NULL;
    cudaError_t error = THC_PLATFORM(event_mark(&event, stream));
    if (error != cudaSuccess)
        return error;
    error = THC_PLATFORM(event_synchronize(event));
    THC_PLATFORM(event_destroy(event));
    return error;
}

/* Asking about the default stream fails while a stream that it would wait for is being captured. */
static cudaError_t wait_unless_captured(cudaStream_t stream)
{
    bool capturing = false;
    const cudaError_t error = ask(stream, &capturing);
    return capturing || error == cudaErrorStreamCaptureImplicit ? cudaSuccess : wait_by_event(stream);
}

cudaError_t thc_wait_for_device(void)
{
    const int device = thc_current_device();
    if (begin_device_wait(device)) {
        const cudaError_t error = THC_PLATFORM(device_synchronize());
        end_device_wait(device);
        return error;
    }
    cudaError_t error = wait_unless_captured(NULL);
    for (const THCStream *s = NULL; error == cudaSuccess && (s = thc_next_stream(device, s));)
        error = wait_unless_captured(s->stream);
    return error;
}

/* Disposals. */

typedef struct disposal {
    cudaError_t (*dispose)(void *data);
    void *data;
    int device;
    struct disposal *next;
} disposal;

static disposal *put_off; /* changed under THC_GRAPHS_LOCK */

static bool try_to_dispose(const disposal *d, cudaError_t *error)
{
    if (!begin_device_wait(d->device))
        return false;
    *error = d->dispose(d->data);
    end_device_wait(d->device);
    return true;
}

static void put_disposal_off(disposal *d)
{
    thc_lock(THC_GRAPHS_LOCK);
    d->next = put_off;
    __atomic_store_n(&put_off, d, __ATOMIC_RELAXED);
    thc_unlock(THC_GRAPHS_LOCK);
}

cudaError_t thc_dispose(cudaError_t (*dispose)(void *data), void *data)
{
    const disposal wanted = {dispose, data, thc_current_device(), NULL};
    cudaError_t error = cudaSuccess;
    if (try_to_dispose(&wanted, &error))
        return error;
    disposal *kept = malloc(sizeof *kept);
    if (!kept)
        return cudaErrorMemoryAllocation;
    *kept = wanted;
    put_disposal_off(kept);
    return cudaSuccess;
}

void thc_finish_disposals(void)
{
    if (!__atomic_load_n(&put_off, __ATOMIC_RELAXED) || thc_is_forked)
        return;
    thc_lock(THC_GRAPHS_LOCK);
    disposal *d = __atomic_exchange_n(&put_off, NULL, __ATOMIC_RELAXED);
    thc_unlock(THC_GRAPHS_LOCK);
    for (disposal *next = NULL; d; d = next) {
        next = d->next;
        const int home = thc_swap_device(d->device);
        cudaError_t error = cudaSuccess;
        if (try_to_dispose(d, &error))
            free(d);
        else
            put_disposal_off(d);
        THCudaCheckWarn(error);
        thc_swap_device(home);
    }
}
