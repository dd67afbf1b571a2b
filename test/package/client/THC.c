#include <THC/THC.h>

/* The index base shows in the library's own result, so a program that loads the wrong flavour is found out. */
int main(void)
{
    THCState *state = THCState_alloc();
    THCudaInit(state);
    THCudaTensor *t = THCudaTensor_newWithSize1d(state, 4);
    THCudaLongTensor *index = THCudaLongTensor_new(state);
    THCudaTensor_fill(state, t, 2);
    THCudaTensor_median(state, t, index, t, 0, 1);
    printf("median %g, index base %d\n", THCudaTensor_get1d(state, t, 0), (int)THCudaLongTensor_get1d(state, index, 0));
    THCudaLongTensor_free(state, index);
    THCudaTensor_free(state, t);
    THCudaShutdown(state);
    THCState_free(state);
    return 0;
}
