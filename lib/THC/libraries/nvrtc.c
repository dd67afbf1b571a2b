#include "THC/libraries/nvrtc.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "THC/libraries/embedded.h"
#include "THC/runtime/loader.h"

enum { STACK_BYTES = 32 << 20, FIRST_WITH_A_CACHE = 1209 };

/* Declared here, so that a toolkit without NVRTC builds the same library. Each returns 0 for success. */
static struct {
    int (*Version)(int *major, int *minor);
    int (*CreateProgram)(void **program, const char *source, const char *name, int header_count,
                         const char *const *headers, const char *const *header_names);
    int (*CompileProgram)(void *program, int option_count, const char *const *options);
    int (*GetCUBINSize)(void *program, size_t *size);
    int (*GetCUBIN)(void *program, char *code);
    int (*GetProgramLogSize)(void *program, size_t *size);
    int (*GetProgramLog)(void *program, char *log);
    int (*DestroyProgram)(void **program);
} nvrtc;

// clang-format off
#define SYMBOL(name) {"nvrtc" #name, (void *)&nvrtc.name}
static const struct thc_symbol symbols[] = {
    SYMBOL(Version), SYMBOL(CreateProgram), SYMBOL(CompileProgram), SYMBOL(GetCUBINSize), SYMBOL(GetCUBIN),
    SYMBOL(GetProgramLogSize), SYMBOL(GetProgramLog), SYMBOL(DestroyProgram), {NULL, NULL}};
// clang-format on

static THStatus load(int *version)
{
    static thc_library library = {.file = CUDART_VERSION >= 13000 ? "libnvrtc.so.13" : "libnvrtc.so.12",
                                  .symbols = symbols};
    static atomic_bool absent;
    int major = 0, minor = 0;
    if (absent)
        return th_fail(TH_UNAVAILABLE, "%s did not load", library.file);
    if (thc_load_library(&library) != TH_OK) {
        absent = true;
        return TH_UNAVAILABLE;
    }
    nvrtc.Version(&major, &minor);
    *version = 100 * major + minor;
    return TH_OK;
}

typedef struct {
    const char *source;
    int architecture, version;
    thc_bytes output; /* the code, or else the log; without data if there is neither */
    bool has_compiled;
} job;

static void fetch_output(job *j, void *program)
{
    if ((j->has_compiled ? nvrtc.GetCUBINSize : nvrtc.GetProgramLogSize)(program, &j->output.size) != 0)
        return;
    j->output.data = malloc(j->output.size);
    if (j->output.data && (j->has_compiled ? nvrtc.GetCUBIN : nvrtc.GetProgramLog)(program, j->output.data) != 0) {
        free(j->output.data);
        j->output.data = NULL;
    }
}

/* NVRTC looks for this second library only where the system does, but takes one that is loaded already. */
static void load_builtins(int version)
{
    char file[48];
    snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", version / 100, version % 100);
    (void)dlopen(file, RTLD_LAZY | RTLD_LOCAL);
}

/* Unasked, NVRTC would change the process's limit on stacks, and keep a cache of its own in the home folder. */
static void *do_job(void *argument)
{
    job *j = argument;
    char target[32];
    snprintf(target, sizeof target, "--gpu-architecture=sm_%d", j->architecture);
    const char *const options[] = {target,
                                   "--std=c++17",
                                   "--minimal",
                                   "--device-as-default-execution-space",
                                   "--device-int128",
                                   "-w",
                                   "--no-source-include",
                                   "--modify-stack-limit=false",
                                   "--no-cache"};
    const int count = (int)(sizeof options / sizeof *options) - (j->version < FIRST_WITH_A_CACHE);
    void *program = NULL;
    load_builtins(j->version);
    if (nvrtc.CreateProgram(&program, j->source, "generated.cu", thc_embedded_count, thc_embedded_texts,
                            thc_embedded_names) != 0)
        return NULL;
    j->has_compiled = nvrtc.CompileProgram(program, count, options) == 0;
    fetch_output(j, program);
    nvrtc.DestroyProgram(&program);
    return NULL;
}

/* On a thread of its own, since the caller's stack may be too small for a compiler. */
static THStatus compile(job *j)
{
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) == 0) {
        if (pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0 &&
            pthread_create(&thread, &attributes, do_job, j) == 0)
            pthread_join(thread, NULL);
        pthread_attr_destroy(&attributes);
    }
    if (j->has_compiled && j->output.data)
        return TH_OK;
    const THStatus status = j->output.data ? th_fail(TH_UNAVAILABLE, "NVRTC refused the source: %s", j->output.data)
                                           : th_fail(TH_NO_MEMORY, "out of memory on the host");
    free(j->output.data);
    return status;
}

static uint64_t hash_of_headers(void)
{
    uint64_t hash = 0;
    for (int i = 0; i < thc_embedded_count; i++)
        hash = thc_hash(hash, thc_embedded_texts[i], strlen(thc_embedded_texts[i]) + 1);
    return hash;
}

THStatus thc_compile(thc_bytes *code, const char *source, int architecture)
{
    job j = {source, .architecture = architecture};
    char *key = NULL;
    TH_TRY(load(&j.version));
    const uint64_t headers = hash_of_headers();
    if (asprintf(&key, "NVRTC %d, sm_%d, headers %" PRIx64 "\n%s", j.version, architecture, headers, source) < 0)
        return th_fail(TH_NO_MEMORY, "out of memory on the host");
    THStatus status = TH_OK;
    if (!thc_find_in_cache(code, key) && (status = compile(&j)) == TH_OK)
        thc_add_to_cache(*code = j.output, key);
    free(key);
    return status;
}
