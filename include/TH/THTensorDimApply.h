/* Loops over the slices along `dim` of CPU tensors whose other dimensions agree. The first dimension varies fastest:
 *
 *     TH_TENSOR_DIM_APPLY2(float, last, float, x, dim, *last_data = x_data[(x_size - 1) * x_stride];)
 *
 * A tensor is given as its element type and an identifier, `t` say. The code then sees:
 *
 *     t_data, t_size, t_stride          the slice's start, length and stride
 *     TH_TENSOR_DIM_APPLY_counter[]     the slice's position; code that returns or raises must THFree it first
 *     TH_TENSOR_DIM_APPLY_hasFinished   set it, or `break`, to end the loop
 */
#ifndef TH_TENSOR_DIM_APPLY_INC
#define TH_TENSOR_DIM_APPLY_INC

#include "THTensorApply.h"

#define TH_TENSOR_DIM_APPLY(T, t, dim, ...) TH_DIM_APPLY((1, T, t), t, dim, (), __VA_ARGS__)
#define TH_TENSOR_DIM_APPLY2(T1, t1, T2, t2, dim, ...) \
    TH_DIM_APPLY((2, T1, t1, T2, t2), t1, dim, (TH_DIM_APPLY_MATCH(t1, t2, dim)), __VA_ARGS__)
#ifdef TH_TORCH7
#define TH_TENSOR_DIM_APPLY3(T1, t1, T2, t2, T3, t3, dim, ...)                                                     \
    TH_DIM_APPLY((3, T1, t1, T2, t2, T3, t3), t1, dim, (TH_TENSOR_DIM_APPLY3_SIZE_EQ_EXCEPT_DIM(t1, t2, t3, dim)), \
                 __VA_ARGS__)
#else
/** `sizeCheck` names a macro of (t1, t2, t3, dim) that raises for bad shapes: the next one, or the client's own, which
 * may count with TH_TENSOR_DIM_APPLY_i. The loop covers the slices of `t1`. */
#define TH_TENSOR_DIM_APPLY3(T1, t1, T2, t2, T3, t3, dim, sizeCheck, ...) \
    TH_DIM_APPLY((3, T1, t1, T2, t2, T3, t3), t1, dim, (sizeCheck(t1, t2, t3, dim)), __VA_ARGS__)
#endif
#define TH_TENSOR_DIM_APPLY3_SIZE_EQ_EXCEPT_DIM(t1, t2, t3, dim) \
    TH_DIM_APPLY_MATCH(t1, t2, dim) TH_DIM_APPLY_MATCH(t1, t3, dim)

/* The rest is how they work, and may change. */

typedef struct THDimApplyLoop {
    const char *file;
    int line;
    int dim;
    const char *first; /* the name, rank and sizes of the first tensor */
    int rank;
    const int64_t *size;
} THDimApplyLoop;

static inline void THDimApply_join(const THDimApplyLoop *loop, const char *name, int rank)
{
    if (rank != loop->rank)
        _THError(loop->file, loop->line, "inconsistent tensor size: %s has %d dimensions, but %s has %d", loop->first,
                 loop->rank, name, rank);
    if (loop->dim < 0 || loop->dim >= rank)
        _THError(loop->file, loop->line, "invalid dimension %d: %s has %d", loop->dim, name, rank);
}

static inline int THDimApply_agree(int rank, const int64_t *a, const int64_t *b, int dim)
{
    for (int d = 0; d < rank; d++)
        if (d != dim && a[d] != b[d])
            return 0;
    return 1;
}

static inline int64_t *THDimApply_newCounter(const THDimApplyLoop *loop)
{
    const size_t bytes = (size_t)loop->rank * sizeof(int64_t);
    void *counter = THTryAlloc((ptrdiff_t)bytes);
    if (!counter)
        _THError(loop->file, loop->line, "not enough memory for a loop counter");
    return (int64_t *)memset(counter, 0, bytes);
}

static inline int64_t THDimApply_offset(const THDimApplyLoop *loop, const int64_t *counter, const int64_t *stride)
{
    int64_t offset = 0;
    for (int d = 0; d < loop->rank; d++)
        offset += counter[d] * stride[d];
    return offset;
}

/* Returns 0 after the last slice. */
static inline int THDimApply_next(const THDimApplyLoop *loop, int64_t *counter)
{
    for (int d = 0; d < loop->rank; d++) {
        if (d != loop->dim && ++counter[d] < loop->size[d])
            return 1;
        counter[d] = 0;
    }
    return 0;
}

// clang-format off
#define TH_DIM_APPLY_JOIN(T, t) THDimApply_join(&TH_slices, #t, t->nDimension);
#define TH_DIM_APPLY_MATCH(a, b, dim)                                                              \
    if (!THDimApply_agree(a->nDimension, a->size, b->size, (int)(dim)))                            \
        THError("inconsistent tensor size: %s %s and %s %s differ outside dimension %d",           \
                #a, _THSizeDesc(a->size, a->nDimension).str, #b, _THSizeDesc(b->size, b->nDimension).str, (int)(dim));
#define TH_DIM_APPLY_DECLARE(T, t)                                                                 \
    TH_UNUSED T *t##_data = t->storage->data + t->storageOffset +                                  \
                            THDimApply_offset(&TH_slices, TH_TENSOR_DIM_APPLY_counter, t->stride); \
    TH_UNUSED int64_t t##_size = t->size[TH_slices.dim], t##_stride = t->stride[TH_slices.dim];

#define TH_DIM_APPLY(tensors, first, dim, check, ...)                                                              \
    {                                                                                                              \
        const THDimApplyLoop TH_slices = {__FILE__, __LINE__, (int)(dim), #first, first->nDimension, first->size}; \
        TH_UNUSED int TH_TENSOR_DIM_APPLY_i, TH_TENSOR_DIM_APPLY_hasFinished = 0;                                  \
        TH_FOR_TENSORS(TH_DIM_APPLY_JOIN, tensors)                                                                 \
        { TH_UNPACK check }                                                                                        \
        int64_t *TH_TENSOR_DIM_APPLY_counter = THDimApply_newCounter(&TH_slices);                                  \
        do {                                                                                                       \
            TH_FOR_TENSORS(TH_DIM_APPLY_DECLARE, tensors)                                                          \
            { __VA_ARGS__ }                                                                                        \
        } while (!TH_TENSOR_DIM_APPLY_hasFinished && THDimApply_next(&TH_slices, TH_TENSOR_DIM_APPLY_counter));    \
        THFree(TH_TENSOR_DIM_APPLY_counter);                                                                       \
    }
// clang-format on

#endif
