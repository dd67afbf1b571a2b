#include "THC/kernels/attention_single.cu"
#include "THC/kernels/rotation.cu"
