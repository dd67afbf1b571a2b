/* From a product with any strides to one that a BLAS library takes. */
#include <limits.h>

#include "core/base/copy.h"
#include "core/ops/blas.h"

static bool runs_forwards(th_matrices m)
{
    return m.batch_stride >= 0 && m.row_stride >= 0 && m.column_stride >= 0;
}

bool th_suits_gemm(const struct th_product *product)
{
    return th_is_floating(product->type) && product->depth > 0 &&
           th_max(th_max(product->batches, product->depth), th_max(product->rows, product->columns)) <= INT_MAX &&
           runs_forwards(product->a) && runs_forwards(product->b) && runs_forwards(product->c);
}

/* The stride of a dimension of size 1 means nothing. */
bool th_describe_for_gemm(th_matrices m, int64_t rows, int64_t columns, th_gemm_operand *operand)
{
    const int64_t column_gap = columns == 1 ? rows : m.column_stride, row_gap = rows == 1 ? columns : m.row_stride;
    if ((rows == 1 || m.row_stride == 1) && column_gap >= rows && column_gap <= INT_MAX)
        *operand = (th_gemm_operand){m.data, false, (int)column_gap, m.batch_stride};
    else if ((columns == 1 || m.column_stride == 1) && row_gap >= columns && row_gap <= INT_MAX)
        *operand = (th_gemm_operand){m.data, true, (int)row_gap, m.batch_stride};
    else
        return false;
    return true;
}

static THStatus prepare_factor(th_call *call, const struct th_product *product, th_matrices m, int64_t rows,
                               int64_t columns, th_gemm_operand *operand)
{
    if (th_describe_for_gemm(m, rows, columns, operand))
        return TH_OK;
    th_view view = th_view_of_matrices(call, product->type, m, m.batch_stride ? product->batches : 1, rows, columns);
    TH_TRY(th_make_private(call, &view, view.type));
    *operand = (th_gemm_operand){view.data, false, (int)rows, m.batch_stride ? rows * columns : 0};
    return TH_OK;
}

THStatus th_product_by_gemm(th_call *call, const struct th_product *product,
                            THStatus (*gemm)(th_call *call, const th_gemm *problem))
{
    const int mark = call->scratch_count;
    const int64_t batches = product->batches, rows = product->rows, columns = product->columns;
    th_gemm problem = {.type = product->type,
                       .batches = (int)batches,
                       .m = (int)rows,
                       .n = (int)columns,
                       .k = (int)product->depth,
                       .alpha = product->alpha.f,
                       .beta = product->beta.f};
    TH_TRY(prepare_factor(call, product, product->a, rows, product->depth, &problem.a));
    TH_TRY(prepare_factor(call, product, product->b, product->depth, columns, &problem.b));

    const th_view result = th_view_of_matrices(call, product->type, product->c, batches, rows, columns);
    th_view sum = result;
    if (!th_describe_for_gemm(product->c, rows, columns, &problem.c) || problem.c.transposed) {
        TH_TRY(th_scratch_view(call, &sum, result.type, &result.shape));
        problem.c = (th_gemm_operand){sum.data, false, (int)rows, rows * columns};
    }
    if (problem.beta != 0 && product->addend.data != sum.data) {
        const th_view addend = th_view_of_matrices(call, product->type, product->addend, batches, rows, columns);
        TH_TRY(th_copy_view(call, &sum, &addend));
    }
    TH_TRY(gemm(call, &problem));
    if (sum.data != result.data)
        TH_TRY(th_copy_view(call, &result, &sum));
    th_release_scratch(call, mark);
    return TH_OK;
}
