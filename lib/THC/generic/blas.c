#include "core/ops/blas.h"
#include "core/ops/linear.h"
#include "core/ops/sparse.h"

accreal TENSOR(dot)(STATE Tensor *t, Tensor *src)
{
    th_scalar sum = {0};
    RUN(th_dot_tensors(call, ARG(1, t), ARG(2, src), &sum));
    return TO_ACCREAL(sum);
}

void TENSOR(sparseMm)(STATE Tensor *result, int64_t height, LongTensor *rows, LongTensor *columns, Tensor *values,
                      Tensor *dense)
{
    RUN(th_sparse_mm(call, ARG(1, result), height, ARG(3, rows), ARG(4, columns), ARG(5, values), ARG(6, dense)));
}

#define DEFINE_PRODUCT(name, form, left, right)                                                                \
    void TENSOR(name)(STATE Tensor * result, real beta, Tensor * t, real alpha, Tensor * left, Tensor * right) \
    {                                                                                                          \
        RUN(th_add_product(call, form, ARG(1, result), SCALAR(beta), ARG(3, t), SCALAR(alpha), ARG(5, left),   \
                           ARG(6, right)));                                                                    \
    }

DEFINE_PRODUCT(addmv, TH_ADDMV, mat, vec)
DEFINE_PRODUCT(addr, TH_ADDR, vec1, vec2)
DEFINE_PRODUCT(addmm, TH_ADDMM, mat1, mat2)
DEFINE_PRODUCT(addbmm, TH_ADDBMM, batch1, batch2)
DEFINE_PRODUCT(baddbmm, TH_BADDBMM, batch1, batch2)

#undef DEFINE_PRODUCT

#if IS_FLOATING
void TENSOR(linear)(STATE Tensor *result, Tensor *sums, Tensor *input, Tensor *weight, Tensor *bias, Tensor *residual,
                    THActivation activation)
{
    RUN(th_linear(call, ARG(1, result), ARG(2, sums), ARG(3, input), ARG(4, weight), ARG(5, bias), ARG(6, residual),
                  activation));
}

void TENSOR(linearBackward)(STATE Tensor *gradSums, Tensor *gradOutput, Tensor *weight, Tensor *sums,
                            THActivation activation)
{
    RUN(th_linear_backward(call, ARG(1, gradSums), ARG(2, gradOutput), ARG(3, weight), ARG(4, sums), activation));
}
#endif

#if IS_NARROW
void TENSOR(mmWide)(STATE FloatTensor *result, FloatTensor *rowSums, FloatTensor *columnSums, Tensor *mat1,
                    Tensor *mat2)
{
    RUN(th_wide_product(call, ARG(1, result), ARG(2, rowSums), ARG(3, columnSums), ARG(4, mat1), ARG(5, mat2)));
}
#endif
