/* Cholesky, QR, eigenvalues and singular values, with the pseudo-inverse and least squares. */
#include "THX/ops/factorization_gradients.h"
#include "THX/ops/matrices.h"

/* Runs a statement with `matrix` as each one of a batch of rank 3, unless they are empty. */
#define FOR_EACH_MATRIX(batch, ...)                                                 \
    for (int64_t i = 0, mark = THXScope_mark(s);                                    \
         thx_ok(s) && thx_count(&(batch)->shape) > 0 && i < (batch)->shape.size[0]; \
         i++, THXScope_rewind(s, mark, NULL)) {                                     \
        const THXTensor *matrix = thx_select(s, batch, 0, i);                       \
        __VA_ARGS__                                                                 \
    }

/* The typed functions choose their results' strides, so those are made for them and then copied into the batch. */
static void store(THXScope *s, const THXTensor *batch, int64_t i, th_tensor *typed, THXType type)
{
    const THXTensor *value = thx_adopt(s, typed, type);
    thx_assign(s, thx_select(s, batch, 0, i), value);
}

static bool is_option(const char *text, const char *option)
{
    return text && strcmp(text, option) == 0;
}

static void linalg_cholesky(THXScope *s, THXTensor *result, const THXTensor *self, bool upper)
{
    STOP_UNLESS(CHECK_REAL_OR_EMPTY(self, true) && CHECK_FLOATING(self));
    const THXTensor *matrices = thx_as_batch(s, self), *factors = thx_blank(s, &matrices->shape, self->type);
    FOR_EACH_MATRIX(matrices, {
        th_tensor factor = {0};
        THX_TYPED(REALS, self->type, potrf, (void *)&factor, IN(matrix), upper ? "U" : "L");
        store(s, factors, i, &factor, self->type);
    })
    DELIVER_AS(result, factors, &self->shape, self->type);
}

/* Columns of zeros add no reflections, so with them the reduced Q is the complete one. */
static void linalg_qr(THXScope *s, THXTensor *Q, THXTensor *R, const THXTensor *A, const char *mode)
{
    STOP_UNLESS(CHECK_REAL_MATRICES(A, false));
    const bool complete = is_option(mode, "complete"), r_alone = is_option(mode, "r");
    REQUIRE(complete || r_alone || is_option(mode, "reduced"), "mode must be \"reduced\", \"complete\" or \"r\"");
    const thx_shape batch = thx_batch_shape(A);
    const int64_t m = THXTensor_size(A, -2), n = THXTensor_size(A, -1), k = complete ? m : th_min(m, n);
    const THXTensor *matrices = k > n ? thx_squared_off(s, thx_as_batch(s, A)) : thx_as_batch(s, A);
    const THXTensor *qs = thx_blank(s, THX_SHAPE(thx_count(&batch), m, k), A->type);
    const THXTensor *rs = thx_blank(s, THX_SHAPE(thx_count(&batch), k, th_max(k, n)), A->type);
    FOR_EACH_MATRIX(matrices, {
        th_tensor q = {0};
        th_tensor r = {0};
        THX_TYPED(REALS, A->type, qr, (void *)&q, (void *)&r, IN(matrix));
        store(s, qs, i, &q, A->type);
        store(s, rs, i, &r, A->type);
    })
    if (r_alone)
        OUTPUT(Q, THX_SHAPE(0), A->type, THX_SAME_TYPE);
    else
        DELIVER_AS(Q, qs, EXTENDED(&batch, m, k), A->type);
    DELIVER_AS(R, thx_packed(s, thx_corner(s, rs, k, n)), EXTENDED(&batch, k, n), A->type);
}

static bool check_symmetric(THXScope *s, const THXTensor *self, const char *UPLO)
{
    return CHECK_REAL_OR_EMPTY(self, true) &&
           CHECK(UPLO && strlen(UPLO) == 1 && strchr("LUlu", *UPLO), "UPLO must be \"L\" or \"U\"");
}

static void linalg_eigh(THXScope *s, THXTensor *eigenvalues, THXTensor *eigenvectors, const THXTensor *self,
                        const char *UPLO)
{
    STOP_UNLESS(check_symmetric(s, self, UPLO));
    const THXTensor *matrices = thx_as_batch(s, self), *bases = thx_blank(s, &matrices->shape, self->type);
    const thx_shape flat = thx_leading(&matrices->shape, 2), shape = thx_leading(&self->shape, self->shape.rank - 1);
    const THXTensor *spectra = thx_blank(s, &flat, self->type);
    FOR_EACH_MATRIX(matrices, {
        th_tensor values = {0};
        th_tensor vectors = {0};
        THX_TYPED(REALS, self->type, syev, (void *)&values, (void *)&vectors, IN(matrix), "V", UPLO);
        store(s, spectra, i, &values, self->type);
        store(s, bases, i, &vectors, self->type);
    })
    DELIVER_AS(eigenvalues, spectra, &shape, self->type);
    DELIVER_AS(eigenvectors, bases, &self->shape, self->type);
}

/* Eigenvalues, or singular values if `UPLO` is NULL. */
static void find_values(THXScope *s, THXTensor *result, const THXTensor *self, const char *UPLO)
{
    const thx_shape batch = thx_batch_shape(self);
    const int64_t k = th_min(THXTensor_size(self, -2), THXTensor_size(self, -1));
    const THXTensor *matrices = thx_as_batch(s, self),
                    *values = thx_blank(s, THX_SHAPE(thx_count(&batch), k), self->type);
    if (thx_count(&self->shape) > 0 && UPLO)
        THX_TYPED(REALS, self->type, batchEigenvalues, OUT(values), IN(matrices), UPLO);
    else if (thx_count(&self->shape) > 0)
        THX_TYPED(REALS, self->type, batchSingularValues, OUT(values), IN(matrices));
    DELIVER_AS(result, values, EXTENDED(&batch, k), self->type);
}

static void linalg_eigvalsh(THXScope *s, THXTensor *result, const THXTensor *self, const char *UPLO)
{
    if (check_symmetric(s, self, UPLO))
        find_values(s, result, self, UPLO);
}

static void linalg_svdvals(THXScope *s, THXTensor *result, const THXTensor *A)
{
    if (CHECK_REAL_OR_EMPTY(A, false) && CHECK_FLOATING(A))
        find_values(s, result, A, NULL);
}

static void linalg_svd(THXScope *s, THXTensor *U, THXTensor *S, THXTensor *Vh, const THXTensor *A, bool full_matrices)
{
    STOP_UNLESS(CHECK_REAL_OR_EMPTY(A, false) && CHECK_FLOATING(A));
    const thx_shape batch = thx_batch_shape(A);
    const int64_t count = thx_count(&batch), m = THXTensor_size(A, -2), n = THXTensor_size(A, -1), k = th_min(m, n);
    const int64_t lefts = full_matrices ? m : k, rights = full_matrices ? n : k;
    const THXTensor *matrices = thx_as_batch(s, A), *spectra = thx_blank(s, THX_SHAPE(count, k), A->type);
    const THXTensor *us = thx_blank(s, THX_SHAPE(count, m, lefts), A->type);
    const THXTensor *vs = thx_transposes(s, thx_blank(s, THX_SHAPE(count, rights, n), A->type));
    if (k == 0) {
        thx_set_identity(s, us);
        thx_set_identity(s, vs);
    }
    FOR_EACH_MATRIX(matrices, {
        th_tensor u = {0};
        th_tensor values = {0};
        th_tensor v = {0};
        THX_TYPED(REALS, A->type, gesvd, (void *)&u, (void *)&values, (void *)&v, IN(matrix),
                  full_matrices ? "A" : "S");
        store(s, us, i, &u, A->type);
        store(s, spectra, i, &values, A->type);
        store(s, vs, i, &v, A->type);
    })
    DELIVER_AS(U, us, EXTENDED(&batch, m, lefts), A->type);
    DELIVER_AS(S, spectra, EXTENDED(&batch, k), A->type);
    DELIVER_AS(Vh, thx_transposes(s, vs), EXTENDED(&batch, rights, n), A->type);
}

/* The pseudo-inverse is left * right. */
typedef struct {
    const THXTensor *left, *right;
    const THXTensor *values, *counts; /* the singular values, and whether each is taken not to be 0 */
} inversion;

/* Inverting multiplies a factorisation's error by the condition number. So small matrices, whose time goes to the
 * calls and not to arithmetic, are factorised in Double. */
static thx_linalg_svd_results factorise_to_invert(THXScope *s, const THXTensor *self, bool hermitian)
{
    enum { SMALL_SIDE = 64 };
    const bool is_small = th_max(THXTensor_size(self, -2), THXTensor_size(self, -1)) <= SMALL_SIDE;
    const THXTensor *matrices = is_small ? thx_as_type(s, self, THX_DOUBLE) : self;
    thx_linalg_svd_results f;
    if (hermitian) {
        const thx_linalg_eigh_results eigen = thx_linalg_eigh(s, matrices, "L");
        f = (thx_linalg_svd_results){eigen.eigenvectors, eigen.eigenvalues, thx_transposes(s, eigen.eigenvectors)};
    } else {
        f = thx_linalg_svd(s, matrices, false);
    }
    if (matrices == self)
        return f;
    return (thx_linalg_svd_results){thx_to(s, f.U, self->type, self->device), thx_to(s, f.S, self->type, self->device),
                                    thx_to(s, f.Vh, self->type, self->device)};
}

/* `rcond` is NULL for the usual one. */
static inversion invert(THXScope *s, const THXTensor *self, bool hermitian, const double *rcond)
{
    const thx_linalg_svd_results f = factorise_to_invert(s, self, hermitian);
    const double epsilon = self->type == THX_FLOAT ? FLT_EPSILON : DBL_EPSILON;
    const double usual = epsilon * (double)th_max(THXTensor_size(self, -2), THXTensor_size(self, -1));
    const THXTensor *sizes = thx_abs(s, f.S);
    const THXTensor *largest = THXTensor_size(sizes, -1) > 0 ? thx_amax(s, sizes, THX_DIMS(-1), true) : sizes;
    const THXTensor *counts = thx_gt(s, sizes, thx_mul_scalar(s, largest, rcond ? fmax(*rcond, 0) : usual));
    const THXTensor *inverses = thx_where(s, counts, thx_reciprocal(s, f.S), thx_number_as(s, THX_DOUBLE, 0));
    return (inversion){thx_mul(s, thx_transposes(s, f.Vh), thx_unsqueeze(s, inverses, -2)), thx_transposes(s, f.U), f.S,
                       counts};
}

static void pinv(THXScope *s, THXTensor *result, const THXTensor *self, bool hermitian, const double *rcond)
{
    STOP_UNLESS(CHECK_REAL_MATRICES(self, hermitian));
    const inversion inverse = invert(s, self, hermitian, rcond);
    DELIVER(result, thx_matmul(s, inverse.left, inverse.right), THX_SAME_TYPE);
}

static void lstsq(THXScope *s, THXTensor *solution, THXTensor *residuals, THXTensor *rank, THXTensor *singular_values,
                  const THXTensor *self, const THXTensor *b, const char *driver, const double *rcond)
{
    STOP_UNLESS(CHECK_REAL_MATRICES(self, false) && CHECK_TYPE(b, self->type));
    const bool all = is_option(driver, "gelsd") || is_option(driver, "gelss"), unranked = is_option(driver, "gels");
    REQUIRE(all || unranked || !driver || is_option(driver, "gelsy"), "driver must be gels, gelsy, gelsd or gelss");
    const bool vectors = thx_are_vectors(b, self);
    const int64_t m = THXTensor_size(self, -2), n = THXTensor_size(self, -1);
    const THXTensor *sides = vectors ? thx_unsqueeze(s, b, -1) : b;
    REQUIRE(sides->shape.rank == self->shape.rank && THXTensor_size(sides, -2) == m,
            "b is %s, which does not fit self %s", THX_TEXT(&b->shape), THX_TEXT(&self->shape));
    const inversion inverse = invert(s, self, false, rcond);
    const THXTensor *x = thx_matmul(s, inverse.left, thx_matmul(s, inverse.right, sides));
    const bool fitted = (all || unranked) && m > n && thx_value_of(s, thx_all(s, inverse.counts, NULL, 0, false)) != 0;
    const THXTensor *errors = fitted ? thx_sub(s, thx_matmul(s, self, x), sides) : NULL;
    const THXTensor *none = thx_blank(s, THX_SHAPE(0), self->type);
    DELIVER(solution, vectors ? thx_squeeze(s, x, -1) : x, THX_SAME_TYPE);
    DELIVER(residuals, errors ? thx_sum(s, thx_mul(s, errors, errors), THX_DIMS(-2), false, THX_AUTO) : none,
            THX_SAME_TYPE);
    DELIVER(rank,
            unranked ? thx_blank(s, THX_SHAPE(0), THX_LONG) : thx_sum(s, inverse.counts, THX_DIMS(-1), false, THX_LONG),
            THX_SAME_TYPE);
    DELIVER(singular_values, all ? inverse.values : none, THX_SAME_TYPE);
}

#include "ops/factorizations.inc"
