/* The least that a CUDA program can take to start: latency.cu times this one. */
#include <cuda_runtime.h>

int main(void)
{
    return cudaFree(0) != cudaSuccess;
}
