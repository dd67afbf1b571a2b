#include "THC/kernels/batch_norm.cu"
#include "THC/kernels/normalize.cu"
