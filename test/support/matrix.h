/* Plain row-major matrices of exact values: the reference for products and factorisations. */
#pragma once

#include "support/fixture.h"

typedef struct {
    int64_t rows, columns;
    value *at;
} matrix;

#define CELL(m, row, column) (m).at[(row) * (m).columns + (column)]

/* All of these last until the test ends. */
matrix zero_matrix(int64_t rows, int64_t columns);
matrix identity_matrix(int64_t n);
/* Multiples of 1/8 in [-1, 1], which every floating type holds. */
matrix random_matrix(int64_t rows, int64_t columns);
/* Well conditioned, and in need of pivoting. */
matrix regular_matrix(int64_t n);
matrix definite_matrix(int64_t n);
matrix diagonal_matrix(const value *diagonal, int64_t n);
/* A vector is one column, and the matrices of a batch lie on top of each other. */
matrix read_matrix(kind k, const void *tensor);
#define MATRIX_OF(t) read_matrix(KIND_OF(t), t)

/* Small whole numbers, of any type. */
void *whole_tensor(kind k, shape s, layout l);

matrix times(matrix a, matrix b);
matrix transposed(matrix a);
matrix block_of(matrix a, int64_t top, int64_t rows, int64_t left, int64_t columns);
matrix triangle_of(matrix a, bool upper);
/* The matrix that has these LU factors, after the swaps in `pivots`, which may be NULL. */
matrix from_lu(matrix factors, const value *pivots);

/* Passes if no element is further from `want` than a few roundings for each row, relative to the largest. */
void assert_close(const char *file, int line, th_type type, matrix got, matrix want);
#define ASSERT_CLOSE(got, want) assert_close(__FILE__, __LINE__, TYPE, got, want)

/* Whether the library under test can factorise. */
bool has_lapack(void);
#define NEEDS_LAPACK() \
    if (!has_lapack()) \
    SKIP("the build has no LAPACK")
