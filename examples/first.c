#include <THC/THC.h>

int main(void)
{
    THCState *state = THCState_alloc();
    THCudaInit(state);
    THCudaTensor *t = THCudaTensor_newWithSize2d(state, 1000, 1000);
    THCudaTensor_fill(state, t, 1);
    THCudaTensor_add_scaled(state, t, t, 2, 3);
    printf("sum %.0f on %s\n", THCudaTensor_sumall(state, t), THCBackendName());
}
