#include "THC/kernels/cross_entropy.cu"
#include "THC/kernels/recurrent.cu"
#include "THC/kernels/update.cu"
