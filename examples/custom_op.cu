/* An op of your own on the GPU: swish, x * sigmoid(x), for any floating type and any layout. */
#include <THC/THCApply.cuh>

template <typename T>
struct Swish {
    __device__ void operator()(T *y, T *x) const
    {
        using N = THCNumerics<T>;
        *y = N::div(*x, N::add(ScalarConvert<int, T>::to(1), N::exp(N::neg(*x))));
    }
};

template <typename Tensor>
static void swish(THCState *state, Tensor *result, Tensor *input)
{
    TensorUtils<Tensor>::resizeAs(state, result, input);
    THC_pointwiseApply2(state, result, input, Swish<typename TensorUtils<Tensor>::DataType>());
}

int main()
{
    if (strcmp(THCBackendName(), "cuda") != 0) {
        puts("custom_op: skipped, since a kernel of one's own needs a GPU");
        return 0;
    }
    THCState *state = THCState_alloc();
    THCudaInit(state);

    THCudaTensor *x = THCudaTensor_newWithSize1d(state, 5), *y = THCudaTensor_new(state);
    for (int i = 0; i < 5; i++)
        THCudaTensor_set1d(state, x, i, float(i - 2));
    swish(state, y, x);
    for (int i = 0; i < 5; i++)
        printf("swish(%2g) = %7.4f\n", THCudaTensor_get1d(state, x, i), THCudaTensor_get1d(state, y, i));

    THCudaTensor_free(state, x);
    THCudaTensor_free(state, y);
    THCudaShutdown(state);
    THCState_free(state);
}
