#include "support/matrix.h"

matrix zero_matrix(int64_t rows, int64_t columns)
{
    return (matrix){rows, columns, test_alloc(rows * columns, sizeof(value))};
}

#define FOR_EACH_CELL(m, i, j)             \
    for (int64_t i = 0; i < (m).rows; i++) \
        for (int64_t j = 0; j < (m).columns; j++)

matrix diagonal_matrix(const value *diagonal, int64_t n)
{
    const matrix m = zero_matrix(n, n);
    for (int64_t i = 0; i < n; i++)
        CELL(m, i, i) = diagonal ? diagonal[i] : 1;
    return m;
}

matrix identity_matrix(int64_t n)
{
    return diagonal_matrix(NULL, n);
}

matrix random_matrix(int64_t rows, int64_t columns)
{
    const matrix m = zero_matrix(rows, columns);
    for (int64_t i = 0; i < rows * columns; i++)
        m.at[i] = (value)random_int(-8, 8) / 8;
    return m;
}

matrix regular_matrix(int64_t n)
{
    const matrix m = random_matrix(n, n);
    for (int64_t i = 0; i < n; i++)
        CELL(m, i, (i + 1) % n) = (value)(random_int(0, 1) ? n + 1 : -n - 1);
    return m;
}

matrix definite_matrix(int64_t n)
{
    const matrix m = random_matrix(n, n);
    FOR_EACH_CELL (m, i, j)
        CELL(m, i, j) = i == j ? (value)random_int(n + 1, 2 * n) : CELL(m, j, i);
    return m;
}

matrix read_matrix(kind k, const void *tensor)
{
    const shape s = shape_of(tensor);
    const int64_t columns = s.rank > 1 ? s.size[s.rank - 1] : 1;
    return (matrix){count_of(s) / columns, columns, read_values(k, tensor)};
}

void *whole_tensor(kind k, shape s, layout l)
{
    value *values = test_alloc(count_of(s), sizeof *values);
    for (int64_t i = count_of(s) - 1; i >= 0; i--)
        values[i] = (value)random_int(k.type == TH_Byte ? 0 : -2, 2);
    return tensor_of(k, s, l, values);
}

matrix times(matrix a, matrix b)
{
    ck_assert_int_eq(a.columns, b.rows);
    const matrix c = zero_matrix(a.rows, b.columns);
    FOR_EACH_CELL (c, i, j) {
        value sum = 0;
        for (int64_t k = 0; k < a.columns; k++)
            sum += CELL(a, i, k) * CELL(b, k, j);
        CELL(c, i, j) = sum;
    }
    return c;
}

matrix transposed(matrix a)
{
    const matrix t = zero_matrix(a.columns, a.rows);
    FOR_EACH_CELL (t, i, j)
        CELL(t, i, j) = CELL(a, j, i);
    return t;
}

matrix block_of(matrix a, int64_t top, int64_t rows, int64_t left, int64_t columns)
{
    ck_assert(top + rows <= a.rows && left + columns <= a.columns);
    const matrix block = zero_matrix(rows, columns);
    FOR_EACH_CELL (block, i, j)
        CELL(block, i, j) = CELL(a, top + i, left + j);
    return block;
}

matrix triangle_of(matrix a, bool upper)
{
    const matrix t = zero_matrix(a.rows, a.columns);
    FOR_EACH_CELL (t, i, j)
        CELL(t, i, j) = (upper ? i <= j : i >= j) ? CELL(a, i, j) : 0;
    return t;
}

matrix from_lu(matrix factors, const value *pivots)
{
    const matrix lower = triangle_of(factors, false);
    for (int64_t i = 0; i < lower.rows; i++)
        CELL(lower, i, i) = 1;
    const matrix a = times(lower, triangle_of(factors, true));
    for (int64_t i = a.rows - 1; pivots && i >= 0; i--) {
        for (int64_t j = 0, other = (int64_t)pivots[i] - 1; j < a.columns; j++) {
            const value kept = CELL(a, i, j);
            CELL(a, i, j) = CELL(a, other, j);
            CELL(a, other, j) = kept;
        }
    }
    return a;
}

void assert_close(const char *file, int line, th_type type, matrix got, matrix want)
{
    if (got.rows != want.rows || got.columns != want.columns)
        ck_abort_msg("%s:%d: got [%ld x %ld], expected [%ld x %ld]", file, line, got.rows, got.columns, want.rows,
                     want.columns);
    double largest = 1;
    for (int64_t i = 0; i < want.rows * want.columns; i++)
        largest = fmax(largest, fabs((double)want.at[i]));
    const tolerance allowed = WITHIN(16 + 2.0 * (double)th_max(want.rows, want.columns), largest);
    for (int64_t i = 0; i < want.rows * want.columns; i++)
        assert_value(file, line, type, got.at[i], want.at[i], allowed);
}

bool has_lapack(void)
{
    float one = 1;
    int info = -1;
    const THErrorMode mode = THSetErrorMode(TH_ERRORS_RETURN);
    THFloatLapack_potrf('U', 1, &one, 1, &info);
    THSetErrorMode(mode);
    return info == 0 || on_cuda();
}
