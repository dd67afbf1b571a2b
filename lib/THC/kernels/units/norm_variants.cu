#include "THC/kernels/batch_norm_at_once.cu"
#include "THC/kernels/group_norm.cu"
#include "THC/kernels/normalize_backward.cu"
#include "THC/kernels/normalize_stream.cu"
