/* Loops over the elements of CPU tensors that have equally many, each in its own row-major order:
 *
 *     TH_TENSOR_APPLY2(float, y, double, x, *y_data += *x_data;)
 *
 * A tensor is given as its element type and an identifier, `t` say. The code then sees:
 *
 *     t_data                        the address of the element
 *     t_size, t_stride, t_i         the length and stride of the run of evenly spaced elements, and the place in it
 *     t_dimOffset                   in the _D forms, the address of the element's index along `dim`
 *     t_counter                     NULL: the loop allocates nothing, but old code frees this before it raises
 *     TH_TENSOR_APPLY_hasFinished   set it and `break` to end the loop; `break` alone skips to the next run
 */
#ifndef TH_TENSOR_APPLY_INC
#define TH_TENSOR_APPLY_INC

#include "THGeneral.h"

#define TH_TENSOR_APPLY(T, t, ...) TH_APPLY((1, T, t), -1, __VA_ARGS__)
#define TH_TENSOR_APPLY2(T1, t1, T2, t2, ...) TH_APPLY((2, T1, t1, T2, t2), -1, __VA_ARGS__)
#define TH_TENSOR_APPLY3(T1, t1, T2, t2, T3, t3, ...) TH_APPLY((3, T1, t1, T2, t2, T3, t3), -1, __VA_ARGS__)

#define TH_TENSOR_APPLY_D(T, t, dim, ...) TH_APPLY((1, T, t), dim, __VA_ARGS__)
#define TH_TENSOR_APPLY2_D(T1, t1, T2, t2, dim, ...) TH_APPLY((2, T1, t1, T2, t2), dim, __VA_ARGS__)
#define TH_TENSOR_APPLY3_D(T1, t1, T2, t2, T3, t3, dim, ...) TH_APPLY((3, T1, t1, T2, t2, T3, t3), dim, __VA_ARGS__)

#ifdef _OPENMP
#include <omp.h>

/* These share the elements among threads, so their code may neither raise nor `break`. They read the count and the
 * contiguity from the tensors, whatever the leading arguments say. `operation` is an OpenMP reduction, such as +:sum.
 */
#define TH_TENSOR_APPLY2_OMP(count, contiguous1, contiguous2, T1, t1, T2, t2, ...) \
    TH_APPLY_PARALLEL((2, T1, t1, T2, t2), (count) + (contiguous1) + (contiguous2), , __VA_ARGS__)
#define TH_TENSOR_APPLY3_OMP(count, contiguous1, contiguous2, contiguous3, T1, t1, T2, t2, T3, t3, ...)       \
    TH_APPLY_PARALLEL((3, T1, t1, T2, t2, T3, t3), (count) + (contiguous1) + (contiguous2) + (contiguous3), , \
                      __VA_ARGS__)
#define TH_TENSOR_APPLY_REDUCTION_OMP(T, t, operation, ...) \
    TH_APPLY_PARALLEL((1, T, t), 0, reduction(operation), __VA_ARGS__)
#endif

/* The rest is how they work, and may change. */

enum { TH_APPLY_MAX_DIMS = 25, TH_APPLY_SERIAL_COUNT = 32768 };

typedef struct THApplyLoop {
    const char *file;
    int line;
    int dim;           /* which no run may merge with another, or -1 */
    const char *first; /* the name of the first tensor */
    int64_t count;     /* and its number of elements */
} THApplyLoop;

/* Steps through one tensor's runs. The leading `outer` dimensions count them; the others make up a run. */
typedef struct THApplyCursor {
    const int64_t *size, *stride;
    int outer;
    int64_t runSize, runStride, offset;
    int64_t index[TH_APPLY_MAX_DIMS];
} THApplyCursor;

static inline void THApply_join(THApplyLoop *loop, const char *name, int rank, const int64_t *size)
{
    if (rank > TH_APPLY_MAX_DIMS)
        _THError(loop->file, loop->line, "%s has %d dimensions, more than %d", name, rank, TH_APPLY_MAX_DIMS);
    int64_t count = rank > 0;
    for (int d = 0; d < rank; d++)
        count *= size[d];
    if (count > 0 && loop->dim >= rank)
        _THError(loop->file, loop->line, "invalid dimension %d: %s has %d", loop->dim, name, rank);
    if (!loop->first) {
        loop->first = name;
        loop->count = count;
    } else if (count != loop->count) {
        _THError(loop->file, loop->line, "inconsistent tensor size: %s has %lld elements, but %s %s has %lld",
                 loop->first, (long long)loop->count, name, _THSizeDesc(size, rank).str, (long long)count);
    }
}

static inline void THApply_start(THApplyCursor *cursor, int dim, int rank, const int64_t *size, const int64_t *stride)
{
    const int mergeable = dim < 0 ? 0 : dim == rank - 1 ? dim : dim + 1;
    cursor->size = size;
    cursor->stride = stride;
    cursor->runSize = cursor->runStride = 1;
    cursor->offset = 0;
    for (cursor->outer = rank; cursor->outer > mergeable; cursor->outer--) {
        const int d = cursor->outer - 1;
        if (size[d] == 1)
            continue;
        if (cursor->runSize == 1)
            cursor->runStride = stride[d];
        else if (stride[d] != cursor->runSize * cursor->runStride)
            break;
        cursor->runSize *= size[d];
    }
    for (int d = 0; d < cursor->outer; d++)
        cursor->index[d] = 0;
}

/* Returns 0 after the last run. */
static inline int THApply_nextRun(THApplyCursor *cursor)
{
    for (int d = cursor->outer - 1; d >= 0; d--) {
        cursor->offset += cursor->stride[d];
        if (++cursor->index[d] < cursor->size[d])
            return 1;
        cursor->offset -= cursor->size[d] * cursor->stride[d];
        cursor->index[d] = 0;
    }
    return 0;
}

/* Moves a new cursor to the run that holds an element, and returns the element's place in it. */
static inline int64_t THApply_seek(THApplyCursor *cursor, int64_t element)
{
    int64_t run = element / cursor->runSize;
    for (int d = cursor->outer - 1; d >= 0; run /= cursor->size[d--]) {
        cursor->index[d] = run % cursor->size[d];
        cursor->offset += cursor->index[d] * cursor->stride[d];
    }
    return element % cursor->runSize;
}

/* TH_FOR_TENSORS(M, (2, T1, t1, T2, t2)) is M(T1, t1) M(T2, t2). */
#define TH_FOR_TENSORS(M, tensors) TH_FOR_UNPACKED(M, TH_UNPACK tensors)
#define TH_UNPACK(...) __VA_ARGS__
#define TH_FOR_UNPACKED(M, ...) TH_FOR_COUNTED(M, __VA_ARGS__)
#define TH_FOR_COUNTED(M, n, ...) TH_FOR_##n(M, __VA_ARGS__)
#define TH_FOR_1(M, T, t) M(T, t)
#define TH_FOR_2(M, T, t, ...) M(T, t) TH_FOR_1(M, __VA_ARGS__)
#define TH_FOR_3(M, T, t, ...) M(T, t) TH_FOR_2(M, __VA_ARGS__)

// clang-format off
#define TH_APPLY_JOIN(T, t) THApply_join(&TH_loop, #t, t->nDimension, t->size);
#define TH_APPLY_DECLARE(T, t)                                                                           \
    THApplyCursor TH_cursor_##t;                                                                         \
    THApply_start(&TH_cursor_##t, TH_loop.dim, t->nDimension, t->size, t->stride);                       \
    T *const TH_origin_##t = t->storage->data + t->storageOffset;                                        \
    T *t##_data = TH_origin_##t;                                                                         \
    int64_t t##_size = TH_cursor_##t.runSize, t##_stride = TH_cursor_##t.runStride, t##_i = 0;           \
    TH_UNUSED int64_t *t##_counter = NULL, *t##_dimOffset =                                              \
        TH_loop.dim < 0 || TH_loop.dim == t->nDimension - 1 ? &t##_i : &TH_cursor_##t.index[TH_loop.dim];
#define TH_APPLY_SEEK(T, t) t##_i = THApply_seek(&TH_cursor_##t, TH_next);
#define TH_APPLY_LOCATE(T, t) t##_data = TH_origin_##t + TH_cursor_##t.offset + t##_i * t##_stride;
#define TH_APPLY_IN_RUN(T, t) t##_i < t##_size &&
#define TH_APPLY_STEP(T, t) t##_i++, t##_data += t##_stride,
#define TH_APPLY_MEASURE(T, t) TH_skipped = THMin(TH_skipped, t##_size - t##_i);
#define TH_APPLY_ADVANCE(T, t)                                           \
    if ((t##_i += TH_skipped) >= t##_size) {                             \
        t##_i = 0;                                                       \
        TH_TENSOR_APPLY_hasFinished |= !THApply_nextRun(&TH_cursor_##t); \
    }

/* Runs the code until one of the tensors' runs ends, moves that tensor on, and repeats. */
#define TH_APPLY_RUNS(tensors, more, step, ...)                                                                  \
    for (int TH_TENSOR_APPLY_hasFinished = 0; !TH_TENSOR_APPLY_hasFinished && (more);) {                         \
        TH_FOR_TENSORS(TH_APPLY_LOCATE, tensors)                                                                 \
        for (; TH_FOR_TENSORS(TH_APPLY_IN_RUN, tensors) (more); TH_FOR_TENSORS(TH_APPLY_STEP, tensors) (step)) { \
            __VA_ARGS__                                                                                          \
        }                                                                                                        \
        int64_t TH_skipped = INT64_MAX;                                                                          \
        TH_FOR_TENSORS(TH_APPLY_MEASURE, tensors)                                                                \
        TH_FOR_TENSORS(TH_APPLY_ADVANCE, tensors)                                                                \
    }

#define TH_APPLY(tensors, dim, ...)                                      \
    {                                                                    \
        THApplyLoop TH_loop = {__FILE__, __LINE__, (int)(dim), NULL, 0}; \
        TH_FOR_TENSORS(TH_APPLY_JOIN, tensors)                           \
        if (TH_loop.count > 0) {                                         \
            TH_FOR_TENSORS(TH_APPLY_DECLARE, tensors)                    \
            TH_APPLY_RUNS(tensors, 1, (void)0, __VA_ARGS__)              \
        }                                                                \
    }

#define TH_APPLY_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define TH_APPLY_PARALLEL(tensors, ignored, clause, ...)                                     \
    {                                                                                        \
        THApplyLoop TH_loop = {__FILE__, __LINE__, -1, NULL, 0};                             \
        (void)(ignored);                                                                     \
        TH_FOR_TENSORS(TH_APPLY_JOIN, tensors)                                               \
        TH_APPLY_PRAGMA(omp parallel if(TH_loop.count > TH_APPLY_SERIAL_COUNT) clause)       \
        if (TH_loop.count > 0) {                                                             \
            const int64_t TH_share = (TH_loop.count - 1) / omp_get_num_threads() + 1;        \
            int64_t TH_next = TH_share * omp_get_thread_num();                               \
            const int64_t TH_end = THMin(TH_next + TH_share, TH_loop.count);                 \
            TH_FOR_TENSORS(TH_APPLY_DECLARE, tensors)                                        \
            TH_FOR_TENSORS(TH_APPLY_SEEK, tensors)                                           \
            TH_APPLY_RUNS(tensors, TH_next < TH_end, TH_next++, __VA_ARGS__)                 \
        }                                                                                    \
    }
// clang-format on

#endif
