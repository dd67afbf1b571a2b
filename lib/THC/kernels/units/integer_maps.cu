#include "THC/kernels/map_terms.cuh"

#define Real Byte
#include "THC/kernels/generic/map.cu"
#define Real Char
#include "THC/kernels/generic/map.cu"
#define Real Short
#include "THC/kernels/generic/map.cu"
#define Real Int
#include "THC/kernels/generic/map.cu"
#define Real Long
#include "THC/kernels/generic/map.cu"
