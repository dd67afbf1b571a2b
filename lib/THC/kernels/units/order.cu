#include "THC/kernels/select.cu"
#include "THC/kernels/sort_long.cu"
#include "THC/kernels/sort_short.cu"
