#include "THC/libraries/generated.h"

#include <cuda.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "THC/libraries/cudnn_options.h"
#include "THC/libraries/nvrtc.h"
#include "THC/runtime/loader.h"
#include "THC/runtime/platform.h"
#include "THC/runtime/runtime.h"

enum { BUCKETS = 256, MOST_KERNELS = 4096 };

typedef struct entry {
    struct entry *next;
    CUkernel kernel; /* NULL if the source gives none */
    int architecture;
    char source[];
} entry;

/* Entries are only ever added, so nobody waits for another's compiler. Two threads may both add the same. */
static _Atomic(entry *) buckets[BUCKETS];
static atomic_int entry_count;

/* The runtime has these only from CUDA 12.8. A library serves every device, and needs no context. */
static __typeof__(cuLibraryLoadData) *load_library;
static __typeof__(cuLibraryGetKernel) *get_kernel;
static const struct thc_symbol symbols[] = {
    {"cuLibraryLoadData", (void *)&load_library}, {"cuLibraryGetKernel", (void *)&get_kernel}, {NULL, NULL}};
static thc_library driver = {.file = "libcuda.so.1", .symbols = symbols};

static THStatus load_kernel(CUkernel *kernel, const char *code, const char *name)
{
    CUlibrary library = NULL;
    CUresult result = load_library(&library, code, NULL, NULL, 0, NULL, NULL, 0);
    if (result == CUDA_SUCCESS)
        result = get_kernel(kernel, library, name);
    return result == CUDA_SUCCESS ? TH_OK : th_fail(TH_UNAVAILABLE, "the driver refused its code: error %d", result);
}

static THStatus make_kernel(entry *e, const char *name)
{
    const char *setting = getenv("THC_NVRTC");
    if (setting && strcmp(setting, "0") == 0)
        return th_fail(TH_UNAVAILABLE, "THC_NVRTC is 0");
    thc_bytes code;
    TH_TRY(thc_load_library(&driver));
    TH_TRY(thc_compile(&code, e->source, e->architecture));
    const THStatus status = THC_RELAXED(load_kernel(&e->kernel, code.data, name));
    free(code.data);
    return status;
}

const void *thc_generated_kernel(const th_call *call, const char *source, const char *name)
{
    const int architecture = 10 * thc_properties(call)->major + thc_properties(call)->minor;
    const size_t bytes = strlen(source) + 1;
    _Atomic(entry *) *bucket = &buckets[thc_hash(0, source, bytes) % BUCKETS];
    for (const entry *e = *bucket; e; e = e->next)
        if (e->architecture == architecture && strcmp(e->source, source) == 0)
            return e->kernel;

    entry *e = entry_count < MOST_KERNELS ? malloc(sizeof *e + bytes) : NULL;
    if (!e)
        return NULL;
    *e = (entry){*bucket, NULL, architecture};
    memcpy(e->source, source, bytes);
    const THStatus status = make_kernel(e, name);
    if (status != TH_OK && thc_explains())
        fprintf(stderr, "%s: no kernel is generated: %s\n", call->function, th_failure_message());
    if (status == TH_NO_MEMORY) { /* which may pass */
        free(e);
        return NULL;
    }
    entry_count++;
    while (!atomic_compare_exchange_weak(bucket, &e->next, e))
        continue;
    return e->kernel;
}
