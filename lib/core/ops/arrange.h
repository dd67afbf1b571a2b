/* Ops that put the elements of tensors in other places: reshaping, concatenation, diagonals and triangles. */
#pragma once

#include "core/base/call.h"
#include "core/base/loop.h"

TH_BEGIN_C

enum { TH_MAX_PIECES = 64 };

/* Lays dense matrices of `rows` rows side by side. Widths are in bytes, and all the pieces hold fewer than 2^31.
 *
 * If `are_alike`, the pieces instead have any one layout. Then `loop` copies the first, and each of the others goes
 * `pitch` bytes after the one before it. */
struct th_join {
    char *out;
    int64_t rows, pitch;
    int count;
    const char *piece[TH_MAX_PIECES];
    int64_t edge[TH_MAX_PIECES + 1]; /* piece i fills a row from edge[i] to edge[i + 1] */
    bool are_alike;
    th_loop loop;
};
TH_PRIMITIVE(join);

/* Copies the elements of a matrix for which lowest <= column - row <= highest, and zeroes the rest of `out`, which
 * may be `in`. */
struct th_band {
    th_view out, in;
    int64_t lowest, highest;
};
TH_PRIMITIVE(band);

/* The k-th diagonal above a matrix's main one, which has rank 0 if it misses the matrix. */
th_view th_diagonal(const th_view *matrix, int64_t k);

/* `sizes` is a THLongStorage, the third argument. */
THStatus th_copy_reshaped(th_call *call, th_arg result, th_arg source, const void *sizes);
THStatus th_diag(th_call *call, th_arg result, th_arg source, int64_t k);
THStatus th_keep_band(th_call *call, th_arg result, th_arg source, int64_t lowest, int64_t highest);

/* `tensors` have the result's type and place. The dimension is the fourth argument. */
THStatus th_concatenate(th_call *call, th_arg result, th_tensor *const tensors[], int count, int dim);

TH_END_C
