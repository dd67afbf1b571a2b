#include "THC/kernels/convolve_planes.cu"
#include "THC/kernels/interleaved.cu"
#include "THC/kernels/pool.cu"
