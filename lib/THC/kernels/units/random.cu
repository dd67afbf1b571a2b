#include "THC/kernels/mtgp.cu"
#include "THC/kernels/multinomial.cu"
#include "THC/kernels/philox.cu"
