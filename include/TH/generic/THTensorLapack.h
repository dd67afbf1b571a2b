/* Factorisations and solvers. Results come first, and may be the inputs. A matrix result becomes column-major, unless
 * it has its shape already and is an input or not contiguous; qr's r and batches are laid out like any other op's
 * result. A right-hand side b may be a vector, which counts as one column. `uplo` is "U" or "L", and names the one
 * triangle that is read. Pivots count from 1.
 *
 * A singular or indefinite matrix is a TH_NUMERICAL error, and so is a NaN or an infinity in a Cholesky, eigenvalue or
 * singular value problem. An error leaves every argument as it was. */

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)

/** Solves a * x = b. `lu` gets the factors of a with its rows permuted: U, and L below the diagonal. */
TH_API void THTensor_(gesv)(THTensor *x, THTensor *lu, THTensor *b, THTensor *a);
TH_API void THTensor_(getri)(THTensor *inverse, THTensor *a);
/** For an m x n matrix of full rank: the least-squares solution of a * x = b, or the shortest one if m < n. x has
 * max(m, n) rows; in each column, those after the first n have the norm of the residual. `factors` gets QR or LQ. */
TH_API void THTensor_(gels)(THTensor *x, THTensor *factors, THTensor *b, THTensor *a);
/** Solves a * x = b, or a' * x = b if trans is "T", with a triangle of a. If diag is "U" and not "N", the diagonal is
 * taken to be ones. `copy` gets a. */
TH_API void THTensor_(trtrs)(THTensor *x, THTensor *copy, THTensor *b, THTensor *a, const char *uplo, const char *trans,
                             const char *diag);

/** Cholesky: a = U' * U or L * L'. The other triangle of the factor is zero. */
TH_API void THTensor_(potrf)(THTensor *factor, THTensor *a, const char *uplo);
/** Solves a * x = b, given potrf's factor of a. */
TH_API void THTensor_(potrs)(THTensor *x, THTensor *b, THTensor *factor, const char *uplo);
/** The whole inverse of a, given potrf's factor of it. */
TH_API void THTensor_(potri)(THTensor *inverse, THTensor *factor, const char *uplo);
/** potrf of a with its rows and columns in the order `pivots`. It is an error if a pivot falls to `tol`; a negative
 * one means n * epsilon * the largest element of the diagonal. */
TH_API void THTensor_(pstrf)(THTensor *factor, THIntTensor *pivots, THTensor *a, const char *uplo, real tol);

/** a = q * r, where q is m x k and orthonormal, r is k x n and upper triangular, and k = min(m, n). */
TH_API void THTensor_(qr)(THTensor *q, THTensor *r, THTensor *a);
/** The same in LAPACK's form: r in the upper triangle, and q as k reflectors below it with their factors in tau. */
TH_API void THTensor_(geqrf)(THTensor *reflectors, THTensor *tau, THTensor *a);
/** Copies geqrf's `reflectors`, and replaces one column for each element of tau by that of its q. */
TH_API void THTensor_(orgqr)(THTensor *q, THTensor *reflectors, THTensor *tau);
/** Multiplies c by geqrf's square q, from side "L" or "R"; by q' if trans is "T" and not "N". */
TH_API void THTensor_(ormqr)(THTensor *result, THTensor *reflectors, THTensor *tau, THTensor *c, const char *side,
                             const char *trans);

/** The eigenvalues of a symmetric matrix, ascending. The columns of `vectors` are its eigenvectors if jobz is "V", and
 * zeros if it is "N". */
TH_API void THTensor_(syev)(THTensor *values, THTensor *vectors, THTensor *a, const char *jobz, const char *uplo);
/** Eigenvalues as n rows of real and imaginary part. Right eigenvectors if jobvr is "V" ("N" leaves `vectors` alone):
 * the two columns of a conjugate pair hold the real and the imaginary part of its first vector. */
TH_API void THTensor_(geev)(THTensor *values, THTensor *vectors, THTensor *a, const char *jobvr);
/** a = u * diag(s) * v', with s descending and v row-major. With jobu "A", u and v are square; with "S" they have
 * min(m, n) columns; with "N" they have as many, of zeros. */
TH_API void THTensor_(gesvd)(THTensor *u, THTensor *s, THTensor *v, THTensor *a, const char *jobu);
/** As gesvd; `copy` gets a. */
TH_API void THTensor_(gesvd2)(THTensor *u, THTensor *s, THTensor *v, THTensor *copy, THTensor *a, const char *jobu);

/* For each matrix of a batch [b x m x n], which is square unless said otherwise. */

/** Row-major inverses. */
TH_API void THTensor_(batchInverse)(THTensor *inverses, THTensor *a);
/** Matrix exponentials. That of a matrix with a NaN or an infinity is all NaN, unless it is 1 x 1. */
TH_API void THTensor_(batchExp)(THTensor *exponentials, THTensor *a);
/** Each determinant as its sign and the logarithm of its magnitude. A singular matrix is no error: it gives 0 and
 * -infinity. */
TH_API void THTensor_(batchLogDet)(THTensor *signs, THTensor *logs, THTensor *a);
/** Of symmetric matrices: [b x n], ascending. */
TH_API void THTensor_(batchEigenvalues)(THTensor *values, THTensor *a, const char *uplo);
/** Of matrices of any shape: [b x min(m, n)], descending. */
TH_API void THTensor_(batchSingularValues)(THTensor *values, THTensor *a);

/** The LU factors of each matrix of [b x n x n], and [b x n] pivots: row i was swapped with row pivots[i], in turn.
 * `info` may be NULL. If not, it gets 0 or the number of a matrix's first zero pivot, which is then no error. */
TH_API void THTensor_(btrifact)(THTensor *lu, THIntTensor *pivots, THIntTensor *info, int pivot, THTensor *a);
/** Solves each system, given btrifact's results. b is [b x n] or [b x n x k], and x has its shape. */
TH_API void THTensor_(btrisolve)(THTensor *x, THTensor *b, THTensor *lu, THIntTensor *pivots);

#endif
