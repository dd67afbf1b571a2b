#include "THC/kernels/convolve.cu"
#include "THC/kernels/convolve_implicit.cu"
#include "THC/kernels/winograd.cu"
