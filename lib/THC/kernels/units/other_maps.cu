#include "THC/kernels/map_terms.cuh"

#define Real Half
#include "THC/kernels/generic/map.cu"
#define Real BFloat16
#include "THC/kernels/generic/map.cu"
#define Real Double
#include "THC/kernels/generic/map.cu"
