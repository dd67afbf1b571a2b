/* Factorisations and solvers: the primitive. */
#pragma once

#include "core/base/call.h"

TH_BEGIN_C

/* Each is named with the LAPACK routine that defines it. Those marked * take a batch. */
typedef enum {
    TH_LU,               /* getrf*: of a square a; does not pivot if `pivots` is NULL */
    TH_LU_SOLVE,         /* getrs*: b = op(a) \ b */
    TH_LU_DETERMINANT,   /* *: `signs`, and the logarithms of the magnitudes in `values` */
    TH_CHOLESKY,         /* potrf */
    TH_CHOLESKY_INVERSE, /* potri */
    TH_PIVOTED_CHOLESKY, /* pstrf, on the CPU alone */
    TH_TRIANGULAR_SOLVE, /* trtrs: with the top square of a and as many rows of b */
    TH_QR,               /* geqrf: tau is `values` */
    TH_FORM_Q,           /* orgqr: from a reflector in each column of a */
    TH_APPLY_Q,          /* ormqr: the same reflectors times b */
    TH_SYMMETRIC_EIGEN,  /* syevd* */
    TH_GENERAL_EIGEN,    /* geev: `values` has the real parts and then the imaginary ones, b the right vectors */
    TH_SVD,              /* gesdd*: b is U and vt is V', both thin or both square; a is wide on the CPU alone */
    TH_KEEP_TRIANGLE,    /* *: zeroes the other triangle of a */
    TH_MIRROR_TRIANGLE,  /* *: makes a symmetric */
} th_routine;

/* Column-major matrices, each straight after the one before. */
typedef struct {
    void *data;
    int rows, columns, leading;
} th_columns;

/* The type is Float or Double. All pointers are to where kernels run, and the arrays of a batch are dense. */
struct th_lapack {
    th_routine routine;
    th_type type;
    int batches;
    th_columns a, b;
    void *values, *signs, *vt;
    int vt_rows;
    int *pivots; /* from 1 */
    int *info;   /* LAPACK's, for each matrix, from the routines that can fail; never negative */
    bool upper, transposed, unit_diagonal, from_right, vectors;
    double tolerance;
};
TH_PRIMITIVE(lapack);

/* The same problem for `count` of its matrices. */
struct th_lapack th_lapack_part(const struct th_lapack *problem, int first, int count);

TH_END_C
