#include "THC/kernels/product.cu"
#include "THC/kernels/product_tiles.cu"
#include "THC/kernels/product_vector.cu"
#include "THC/kernels/projection.cu"
