#include "THC/kernels/lapack.cu"
#include "THC/kernels/matrix_exp.cu"
#include "THC/kernels/small_lu.cu"
#include "THC/kernels/sparse.cu"
