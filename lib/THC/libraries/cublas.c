#include "THC/libraries/cublas.h"

#include "THC/runtime/cache.h"
#include "THC/runtime/state.h"
#include "core/base/memory.h"

struct thc_cublas thc_cublas;

#define SYMBOL(name) {TH_CONCAT_STRING_2(name, ), &thc_cublas.name},
static thc_library cublas_library = {
    .file = TH_CONCAT_STRING_2(libcublas.so., CUBLAS_VER_MAJOR),
    .symbols = (const struct thc_symbol[]){THC_CUBLAS_FUNCTIONS(SYMBOL){NULL, NULL}},
};

THStatus thc_blas_status(cublasStatus_t status, const char *file, int line)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return TH_OK;
    TH_TRY(thc_load_library(&cublas_library));
    th_record_failure(file, line, 0, "cublas runtime error (%d): %s", status, thc_cublas.cublasGetStatusString(status));
    return status == CUBLAS_STATUS_ALLOC_FAILED ? TH_NO_MEMORY : TH_DEVICE_ERROR;
}

void __THCublasCheck(cublasStatus_t status, const char *file, const int line)
{
    th_succeeds("THCublasCheck", thc_blas_status(status, file, line));
}

static THStatus create_blas(void **handle)
{
    TH_TRY(thc_load_library(&cublas_library));
    return THC_BLAS_STATUS(thc_cublas.cublasCreate((cublasHandle_t *)handle));
}

/* It also makes cuBLAS forget the workspace. */
static THStatus set_blas_stream(void *handle, cudaStream_t stream)
{
    return THC_BLAS_STATUS(thc_cublas.cublasSetStream(handle, stream));
}

static void destroy_blas(void *handle)
{
    thc_cublas.cublasDestroy(handle);
}

const thc_handle_kind thc_blas_kind = {create_blas, set_blas_stream, destroy_blas};

static THStatus allocate_workspace(th_call *call, size_t bytes, void **data)
{
    return THC_STATUS(thc_cache_allocate_uncounted(&thc_device_cache, call->device, thc_stream(call), bytes, data));
}

static void release_workspace(th_call *call TH_UNUSED, void *data)
{
    thc_cache_free(&thc_device_cache, data);
}

size_t thc_most_blas_workspace(const th_call *call)
{
    return (size_t)(thc_properties(call)->major >= 9 ? 32 : 4) << 20;
}

THStatus thc_blas_workspace(th_call *call, size_t bytes, void **workspace)
{
    static const th_memory workspaces = {.allocate = allocate_workspace, .release = release_workspace};
    const th_memory *usual = call->memory;
    call->memory = &workspaces;
    const THStatus status = th_scratch(call, 1, bytes, workspace);
    call->memory = usual;
    return status;
}

/* cuBLAS's own workspace is shared among streams, and it picks other algorithms when that is taken. */
static THStatus lend_workspace(th_call *call, cublasHandle_t handle)
{
    const size_t bytes = thc_most_blas_workspace(call);
    void *workspace = NULL;
    const THStatus status = thc_blas_workspace(call, bytes, &workspace);
    if (status != TH_OK)
        return status == TH_NO_MEMORY && !THGetDeterministic() ? TH_OK : status;
    return THC_BLAS_STATUS(thc_cublas.cublasSetWorkspace(handle, workspace, bytes));
}

THStatus thc_blas_handle(th_call *call, cublasHandle_t *handle)
{
    const cublasMath_t mode =
        __atomic_load_n(&call->state->allowTF32, __ATOMIC_RELAXED) ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
    TH_TRY(thc_handle(call, &thc_blas_kind, (void **)handle));
    TH_TRY(lend_workspace(call, *handle));
    return THC_BLAS_STATUS(
        thc_cublas.cublasSetMathMode(*handle, mode | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
}
