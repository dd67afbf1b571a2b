/* Matrix and inner products. */
#pragma once

#include "TH/THActivation.h"
#include "core/base/call.h"

TH_BEGIN_C

/* A batch of matrices. The strides are in elements, and may be 0 or negative. */
typedef struct {
    char *data;
    int64_t batch_stride, row_stride, column_stride;
} th_matrices;

/* c = beta * addend + alpha * a * b for each matrix of a batch, where a is rows x depth and b is depth x columns.
 * The addend is c itself or apart from it, and is not read if beta is 0. The depth may be 0.
 * A back end gets the problem transposed, if need be, so that c is a column or runs fastest down its columns. */
struct th_product {
    th_type type;
    int64_t batches, rows, columns, depth;
    th_scalar alpha, beta;
    th_matrices c, addend, a, b;

    /* The epilogue, for floating types. What is not wanted is left zero. */
    th_matrices bias;              /* a second addend, without a factor, and apart from c */
    THActivation activation;       /* c receives this function of the sums */
    th_matrices sums;              /* receives them too, if there is an activation */
    bool is_backward;              /* instead, they are multiplied by the activation's slope at `sums` */
    bool is_wide;                  /* c is Float, though the type is narrow. There is then no addend or activation */
    float *row_sums, *column_sums; /* of a and of b, for one wide product */
};
TH_PRIMITIVE(product);

static inline bool th_has_epilogue(const struct th_product *p)
{
    return p->bias.data || p->activation || p->is_wide;
}

/* For a back end that has no kernel for the whole of an epilogue: computes the outermost part of it by other
 * primitives, and asks the back end for the product with the rest. */
THStatus th_peel_epilogue(th_call *call, const struct th_product *product);

/* The sum of x[i] * y[i], in 64 bits for integers and in at least float otherwise. `result` is on the host. */
struct th_dot {
    th_type type;
    int64_t count;
    const char *x, *y;
    int64_t x_stride, y_stride;
    th_scalar *result;
};
TH_PRIMITIVE(dot);

/* For composite ops: c = beta * addend + alpha * a * b. The views are of one type, with any strides. Each is a matrix
 * or a batch of them (rank 3); an input that is a matrix serves the whole batch. c is apart from a and b. The addend is
 * c or apart from it, and may be NULL if beta is 0. */
THStatus th_multiply(th_call *call, const th_view *c, th_scalar beta, const th_view *addend, th_scalar alpha,
                     const th_view *a, const th_view *b);
/* The same where a and b are batches, and the matrix c receives the sum of their products. */
THStatus th_multiply_and_sum(th_call *call, const th_view *c, th_scalar beta, const th_view *addend, th_scalar alpha,
                             const th_view *a, const th_view *b);
/* The problem that th_multiply runs, to which an epilogue can be added. */
struct th_product th_product_of(const th_view *c, th_scalar beta, const th_view *addend, th_scalar alpha,
                                const th_view *a, const th_view *b);
static inline th_matrices th_transposed_matrices(th_matrices m)
{
    const th_matrices transposed = {m.data, m.batch_stride, m.column_stride, m.row_stride};
    return transposed;
}
th_matrices th_matrices_of(const th_view *view);
/* The reverse, as [batches x columns x rows], whose dense form is column-major. */
static inline th_view th_view_of_matrices(const th_call *call, th_type type, th_matrices m, int64_t batches,
                                          int64_t rows, int64_t columns)
{
    const th_view view = {
        m.data, type, call->device, {3, {batches, columns, rows}}, {m.batch_stride, m.column_stride, m.row_stride}};
    return view;
}
/* Runs a product in either orientation, whose sizes may be 0. */
THStatus th_run_product(th_call *call, struct th_product product);

/* The public functions. */
typedef enum { TH_ADDMV, TH_ADDR, TH_ADDMM, TH_ADDBMM, TH_BADDBMM } th_product_form;
THStatus th_add_product(th_call *call, th_product_form form, th_arg result, th_scalar beta, th_arg addend,
                        th_scalar alpha, th_arg left, th_arg right);
THStatus th_dot_tensors(th_call *call, th_arg x, th_arg y, th_scalar *result);

/* For back ends: a product as a BLAS library takes it, c = beta * c + alpha * a * b with column-major matrices. */
typedef struct {
    char *data;
    bool transposed;
    int leading;
    int64_t batch_stride;
} th_gemm_operand;

typedef struct {
    th_type type;
    int batches, m, n, k;
    double alpha, beta;
    th_gemm_operand c, a, b;
} th_gemm;

/* Whether the type is floating, the sizes fit an int and no stride is negative. */
bool th_suits_gemm(const struct th_product *product);
/* Describes matrices as they lie, if BLAS can. */
bool th_describe_for_gemm(th_matrices m, int64_t rows, int64_t columns, th_gemm_operand *operand);
/* Computes such a product by `gemm`, copying only the operands whose layout BLAS cannot describe. */
THStatus th_product_by_gemm(th_call *call, const struct th_product *product,
                            THStatus (*gemm)(th_call *call, const th_gemm *problem));

TH_END_C
