#include "THC/kernels/common.cuh"

static __global__ void spin(int64_t cycles)
{
    thc::await_turn();
    const int64_t start = clock64();
    while (clock64() - start < cycles) {
    }
}

extern "C" THStatus thc_spin(th_call *call, int64_t cycles)
{
    return thc::launch(call, spin, {1, 1}, cycles);
}
