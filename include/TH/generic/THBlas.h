/* Matrices are column-major, and `trans` is 'n', 't' or 'c' in either case. A leading dimension must be at least the
 * length of a column, unless there is only one. With a negative increment, a vector runs backwards from its far end.
 * A factor of 0 ignores what it multiplies, NaN included. An output must not overlap another array. */

TH_API void THBlas_(swap)(int64_t n, real *x, int64_t incx, real *y, int64_t incy);
/** x = a * x. */
TH_API void THBlas_(scal)(int64_t n, real a, real *x, int64_t incx);
/** y = x. */
TH_API void THBlas_(copy)(int64_t n, real *x, int64_t incx, real *y, int64_t incy);
/** y += a * x. */
TH_API void THBlas_(axpy)(int64_t n, real a, real *x, int64_t incx, real *y, int64_t incy);
TH_API real THBlas_(dot)(int64_t n, real *x, int64_t incx, real *y, int64_t incy);

/** y = alpha * op(a) * x + beta * y, where a is m x n. */
TH_API void THBlas_(gemv)(char trans, int64_t m, int64_t n, real alpha, real *a, int64_t lda, real *x, int64_t incx,
                          real beta, real *y, int64_t incy);
/** a += alpha * x * y', where a is m x n. */
TH_API void THBlas_(ger)(int64_t m, int64_t n, real alpha, real *x, int64_t incx, real *y, int64_t incy, real *a,
                         int64_t lda);
/** c = alpha * op(a) * op(b) + beta * c, where op(a) is m x k and op(b) is k x n. */
TH_API void THBlas_(gemm)(char transa, char transb, int64_t m, int64_t n, int64_t k, real alpha, real *a, int64_t lda,
                          real *b, int64_t ldb, real beta, real *c, int64_t ldc);
