/* cuBLAS, which is loaded with the first handle: linking it would slow the start of every process. */
#pragma once

#include <cublas_v2.h>

#include "THC/libraries/handles.h"

// clang-format off
#define THC_CUBLAS_FUNCTIONS(X)                                                                \
    X(cublasCreate) X(cublasDestroy) X(cublasSetStream)                                        \
    X(cublasSetMathMode) X(cublasGetStatusString) X(cublasSetWorkspace)                        \
    X(cublasGemmEx) X(cublasGemmBatchedEx) X(cublasGemmStridedBatchedEx)                       \
    X(cublasSgetrfBatched) X(cublasSgetrsBatched) X(cublasSgetriBatched) X(cublasStrsm)        \
    X(cublasDgetrfBatched) X(cublasDgetrsBatched) X(cublasDgetriBatched) X(cublasDtrsm)
// clang-format on

/* Valid once thc_blas_handle has succeeded. */
extern struct thc_cublas {
#define THC_POINTER_TO(name) __typeof__(name) *name;
    THC_CUBLAS_FUNCTIONS(THC_POINTER_TO)
#undef THC_POINTER_TO
} thc_cublas;

extern const thc_handle_kind thc_blas_kind;

/* thc_handle for cuBLAS, in host pointer mode, and with TF32 as the state allows. Its workspace is new scratch memory
 * of the call, so a loop must release that. */
THStatus thc_blas_handle(th_call *call, cublasHandle_t *handle);

/* The size that NVIDIA recommends. */
size_t thc_most_blas_workspace(const th_call *call);
/* Scratch memory from the stream's cache. Like cuBLAS's own, it passes the state's allocator by. */
THStatus thc_blas_workspace(th_call *call, size_t bytes, void **workspace);

/* Turns a cuBLAS status into a recorded failure, unless it is success. */
THStatus thc_blas_status(cublasStatus_t status, const char *file, int line);
#define THC_BLAS_STATUS(expression) thc_blas_status(expression, __FILE__, __LINE__)
