#include "THC/kernels/index_items.cu"
#include "THC/kernels/index_lines.cu"
#include "THC/kernels/index_ordered.cu"
