#include "THC/kernels/map_terms.cuh"

#define Real Float
#include "THC/kernels/generic/map.cu"
