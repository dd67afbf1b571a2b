#include "THC/libraries/cublaslt.h"

#include <cublasLt.h>

#include "THC/libraries/cublas.h"
#include "THC/libraries/gemm.h"
#include "THC/runtime/capture.h"
#include "THC/runtime/state.h"

// clang-format off
#define FUNCTIONS(X)                                                                                     \
    X(Create) X(Destroy) X(Matmul) X(MatmulAlgoGetHeuristic) X(MatmulAlgoConfigGetAttribute)             \
    X(MatmulDescInit_internal) X(MatmulDescSetAttribute) X(MatrixLayoutInit_internal)                    \
    X(MatrixLayoutSetAttribute) X(MatmulPreferenceInit_internal) X(MatmulPreferenceSetAttribute)
// clang-format on

#define POINTER_TO(name) __typeof__(cublasLt##name) *name;
static struct {
    FUNCTIONS(POINTER_TO)
} lt;

#define SYMBOL(name) {"cublasLt" #name, &lt.name},
static thc_library library = {
    .file = TH_CONCAT_STRING_2(libcublasLt.so., CUBLAS_VER_MAJOR),
    .symbols = (const struct thc_symbol[]){FUNCTIONS(SYMBOL){NULL, NULL}},
};

#define TRY_LT(name, ...) TH_TRY(THC_BLAS_STATUS(lt.name(__VA_ARGS__)))
#define SET(kind, descriptor, attribute, type, value) \
    TRY_LT(kind##SetAttribute, descriptor, CUBLASLT_##attribute, &(type){value}, sizeof(type))

/* In its words, D = epilogue(alpha * A * B + beta * C). */
enum { A, B, C, D, SUMS, VECTOR, OPERANDS };
enum { MOST_ALIGNMENT = 16, PLANS = 256, WAYS = 4 };

/* All that the choice of an algorithm depends on. It has no padding. */
typedef struct {
    int type, result_type, compute, epilogue;
    int batches, m, n, k;
    int adds, in_place;
    struct {
        int64_t batch_stride;
        int leading;
        short transposed, alignment;
    } operands[OPERANDS];
} form;

typedef struct {
    form form;
    void *data[OPERANDS];
    double alpha, beta;
} task;

typedef struct {
    form form;
    uint64_t last_use; /* 0 if the place is free */
    bool has_algorithm;
    cublasLtMatmulAlgo_t algorithm;
    size_t workspace_bytes;
} plan;

typedef struct {
    cublasLtHandle_t handle;
    uint64_t uses;
    plan plans[PLANS];
} context;

/* From a product to a task. */

static void set_operand(task *t, int which, th_gemm_operand operand)
{
    const uintptr_t bits = (uintptr_t)operand.data | MOST_ALIGNMENT;
    t->data[which] = operand.data;
    t->form.operands[which].batch_stride = t->form.batches > 1 ? operand.batch_stride : 0;
    t->form.operands[which].leading = operand.leading;
    t->form.operands[which].transposed = operand.transposed;
    t->form.operands[which].alignment = (short)(bits & -bits);
}

static bool takes_matrices(task *t, int which, th_matrices m, int64_t rows, int64_t columns)
{
    th_gemm_operand operand;
    if (m.batch_stride < 0 || !th_describe_for_gemm(m, rows, columns, &operand) || (which > B && operand.transposed))
        return false;
    set_operand(t, which, operand);
    return true;
}

static bool takes_addends(task *t, const struct th_product *p)
{
    const bool is_bias = thc_addend_is_bias(p);
    const th_matrices bias = is_bias ? p->addend : p->bias;
    t->beta = is_bias ? 0 : p->beta.f;
    if (bias.data) {
        if (bias.row_stride != 1 || bias.column_stride != 0 || (p->batches > 1 && bias.batch_stride != 0))
            return false;
        set_operand(t, VECTOR, (th_gemm_operand){.data = bias.data});
        t->form.epilogue = CUBLASLT_EPILOGUE_BIAS;
    }
    return takes_matrices(t, C, t->beta != 0 ? p->addend : p->c, p->rows, p->columns);
}

/* Its GELU is the one by tanh, and has no more digits than a narrow type needs. */
static bool takes_activation(task *t, const struct th_product *p)
{
    if (p->activation == TH_ACTIVATION_RELU && !p->sums.data) {
        t->form.epilogue |= CUBLASLT_EPILOGUE_RELU;
        return true;
    }
    if (p->activation != TH_ACTIVATION_GELU_TANH || !th_is_narrow(p->type) || (p->is_backward && t->form.epilogue))
        return !p->activation;
    t->form.epilogue |= p->is_backward ? CUBLASLT_EPILOGUE_DGELU
                        : p->sums.data ? CUBLASLT_EPILOGUE_GELU_AUX
                                       : CUBLASLT_EPILOGUE_GELU;
    return !p->sums.data || (p->batches == 1 && takes_matrices(t, SUMS, p->sums, p->rows, p->columns) &&
                             t->form.operands[SUMS].leading % 8 == 0);
}

static bool takes_factors_sums(task *t, const struct th_product *p)
{
    if (!p->row_sums == !p->column_sums)
        return !p->row_sums;
    t->form.epilogue = p->row_sums ? CUBLASLT_EPILOGUE_BGRADA : CUBLASLT_EPILOGUE_BGRADB;
    set_operand(t, VECTOR, (th_gemm_operand){.data = (char *)(p->row_sums ? p->row_sums : p->column_sums)});
    return true;
}

static bool makes_task(const th_call *call, const struct th_product *p, task *t)
{
    const bool allows_tf32 = p->type == TH_Float && __atomic_load_n(&call->state->allowTF32, __ATOMIC_RELAXED);
    *t = (task){.form = {.type = thc_data_type(p->type),
                         .result_type = thc_data_type(p->is_wide ? TH_Float : p->type),
                         .compute = p->type == TH_Double ? CUBLAS_COMPUTE_64F
                                    : allows_tf32        ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                         : CUBLAS_COMPUTE_32F,
                         .batches = (int)p->batches,
                         .m = (int)p->rows,
                         .n = (int)p->columns,
                         .k = (int)p->depth},
                .alpha = p->alpha.f};
    const bool fits = takes_matrices(t, A, p->a, p->rows, p->depth) &&
                      takes_matrices(t, B, p->b, p->depth, p->columns) &&
                      takes_matrices(t, D, p->c, p->rows, p->columns) && takes_addends(t, p) &&
                      takes_activation(t, p) && takes_factors_sums(t, p);
    t->form.adds = t->beta != 0;
    t->form.in_place = t->data[C] == t->data[D];
    return fits;
}

/* Its descriptors, which own nothing. */

typedef struct {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t layouts[D + 1];
} description;

static THStatus describe_matrices(const form *f, int which, cublasLtMatrixLayout_t layout)
{
    const int rows = which == B ? f->k : f->m, columns = which == A ? f->k : f->n;
    const bool transposed = f->operands[which].transposed;
    TRY_LT(MatrixLayoutInit_internal, layout, sizeof *layout, which > B ? f->result_type : f->type,
           transposed ? columns : rows, transposed ? rows : columns, f->operands[which].leading);
    if (f->batches > 1) {
        SET(MatrixLayout, layout, MATRIX_LAYOUT_BATCH_COUNT, int32_t, f->batches);
        SET(MatrixLayout, layout, MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, f->operands[which].batch_stride);
    }
    return TH_OK;
}

static THStatus describe(const task *t, description *d)
{
    const form *f = &t->form;
    cublasLtMatmulDesc_t operation = &d->operation;
    TRY_LT(MatmulDescInit_internal, operation, sizeof *operation, f->compute,
           f->type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F);
    SET(MatmulDesc, operation, MATMUL_DESC_TRANSA, int32_t, f->operands[A].transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    SET(MatmulDesc, operation, MATMUL_DESC_TRANSB, int32_t, f->operands[B].transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (f->epilogue)
        SET(MatmulDesc, operation, MATMUL_DESC_EPILOGUE, uint32_t, f->epilogue);
    if (t->data[VECTOR])
        SET(MatmulDesc, operation, MATMUL_DESC_BIAS_POINTER, void *, t->data[VECTOR]);
    if (t->data[SUMS]) {
        SET(MatmulDesc, operation, MATMUL_DESC_EPILOGUE_AUX_POINTER, void *, t->data[SUMS]);
        SET(MatmulDesc, operation, MATMUL_DESC_EPILOGUE_AUX_LD, int64_t, f->operands[SUMS].leading);
    }
    for (int which = A; which <= D; which++)
        TH_TRY(describe_matrices(f, which, &d->layouts[which]));
    return TH_OK;
}

static THStatus run(th_call *call, const context *c, const task *t, description *d, const plan *p)
{
    const int mark = call->scratch_count;
    void *workspace = NULL;
    if (p->workspace_bytes > 0)
        TH_TRY(thc_blas_workspace(call, p->workspace_bytes, &workspace));
    const bool wide = t->form.type == CUDA_R_64F;
    const float alpha = (float)t->alpha, beta = (float)t->beta;
    TRY_LT(Matmul, c->handle, &d->operation, wide ? (const void *)&t->alpha : &alpha, t->data[A], &d->layouts[A],
           t->data[B], &d->layouts[B], wide ? (const void *)&t->beta : &beta, t->data[C], &d->layouts[C], t->data[D],
           &d->layouts[D], &p->algorithm, workspace, p->workspace_bytes, thc_stream(call));
    th_release_scratch(call, mark);
    return TH_OK;
}

/* Plans. */

/* The partial sums of a split depth are never rounded to a narrow type. Given the room, it splits short sums of
 * Double at a loss. */
static THStatus state_preference(const th_call *call, const form *f, cublasLtMatmulPreference_t preference)
{
    const bool is_narrow = f->result_type == CUDA_R_16F || f->result_type == CUDA_R_16BF;
    const bool is_short_double = f->type == CUDA_R_64F && f->k < 1024;
    TRY_LT(MatmulPreferenceInit_internal, preference, sizeof *preference);
    SET(MatmulPreference, preference, MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t,
        is_short_double ? 1 << 20 : thc_most_blas_workspace(call));
    SET(MatmulPreference, preference, MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t,
        is_narrow ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_MASK);
    for (int which = A; which <= D; which++)
        SET(MatmulPreference, preference, MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + which, uint32_t,
            f->operands[which].alignment);
    return TH_OK;
}

static THStatus make_plan(th_call *call, const context *c, const task *t, description *d, plan *p)
{
    cublasLtMatmulPreferenceOpaque_t preference;
    TH_TRY(state_preference(call, &t->form, &preference));
    cublasLtMatmulHeuristicResult_t best = {0};
    int count = 0;
    const cublasStatus_t status =
        lt.MatmulAlgoGetHeuristic(c->handle, &d->operation, &d->layouts[A], &d->layouts[B], &d->layouts[C],
                                  &d->layouts[D], &preference, 1, &best, &count);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED && status != CUBLAS_STATUS_INVALID_VALUE)
        TH_TRY(THC_BLAS_STATUS(status));
    *p = (plan){t->form, 0, status == CUBLAS_STATUS_SUCCESS && count > 0, best.algo, best.workspaceSize};
    return TH_OK;
}

/* A form has a few places, and takes that of the plan which has been idle longest. */
static THStatus find_plan(th_call *call, context *c, const task *t, description *d, plan **found)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < sizeof t->form / sizeof hash; i++)
        hash = (hash ^ hash >> 15 ^ ((const uint32_t *)&t->form)[i]) * 0x9E3779B1U;
    plan *places = c->plans + (size_t)((hash >> 16) % (PLANS / WAYS)) * WAYS, *p = places;
    *found = places;
    for (; p < places + WAYS && memcmp(&p->form, &t->form, sizeof t->form) != 0; p++)
        *found = p->last_use < (*found)->last_use ? p : *found;
    if (p < places + WAYS)
        *found = p;
    else
        TH_TRY(make_plan(call, c, t, d, *found));
    (*found)->last_use = ++c->uses;
    return TH_OK;
}

static THStatus create_context(void **handle)
{
    TH_TRY(thc_load_library(&library));
    context *c = *handle = calloc(1, sizeof *c);
    const THStatus status = THC_BLAS_STATUS(c ? lt.Create(&c->handle) : CUBLAS_STATUS_ALLOC_FAILED);
    if (status != TH_OK)
        free(c);
    return status;
}

/* Each product is given the stream. */
static THStatus ignore_stream(TH_UNUSED void *handle, TH_UNUSED cudaStream_t stream)
{
    return TH_OK;
}

static void destroy_context(void *handle)
{
    lt.Destroy(((context *)handle)->handle);
    free(handle);
}

THStatus thc_try_lt_product(th_call *call, const struct th_product *product, bool *is_done)
{
    static const thc_handle_kind kind = {create_context, ignore_stream, destroy_context};
    task t;
    if (!(*is_done = makes_task(call, product, &t)))
        return TH_OK;
    context *c = NULL;
    description d;
    plan *p = NULL;
    TH_TRY(thc_handle(call, &kind, (void **)&c));
    TH_TRY(describe(&t, &d));
    TH_TRY(find_plan(call, c, &t, &d, &p));
    *is_done = p->has_algorithm;
    return *is_done ? run(call, c, &t, &d, p) : TH_OK;
}
