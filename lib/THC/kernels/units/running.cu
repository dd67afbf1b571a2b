#include "THC/kernels/mask.cu"
#include "THC/kernels/scan.cu"
#include "THC/kernels/softmax.cu"
