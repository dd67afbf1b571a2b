/* An extension as they were written for PyTorch 0.3: a bare THC.h, the host program's state, struct fields read
 * directly, and its own kernels on the current stream. */
#include "THC.h"
#include "THCAtomics.cuh"
#include "THCDeviceUtils.cuh"

#include "kernels.cuh"

static __global__ void add_rows(float *sums, const float *matrix, int rows, int64_t row_stride, int64_t column_stride)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y;
    assert(rows > 0); /* with no <assert.h> of its own */
    if (row < rows)
        atomicAdd(&sums[column], matrix[row * row_stride + column * column_stride]);
}

static void column_sums(THCudaTensor *output, THCudaTensor *input)
{
    THArgCheck(input->nDimension == 2, 2, "expected a matrix");
    THCAssertSameGPU(THCudaTensor_checkGPU(state, 2, output, input));
    const int rows = input->size[0], columns = input->size[1], threads = 128;
    const size_t bytes = columns * sizeof(float);
    const cudaStream_t stream = THCState_getCurrentStream(state);
    THCudaTensor_resize1d(state, output, columns);

    float *sums = NULL;
    THCudaCheck(THCudaMalloc(state, (void **)&sums, bytes));
    THCudaCheck(cudaMemsetAsync(sums, 0, bytes, stream));
    add_rows<<<dim3(THCCeilDiv(rows, threads), columns), threads, 0, stream>>>(
        sums, input->storage->data + input->storageOffset, rows, input->stride[0], input->stride[1]);
    THCudaCheck(cudaGetLastError());
    THCudaCheck(cudaMemcpyAsync(THCudaTensor_data(state, output), sums, bytes, cudaMemcpyDeviceToDevice, stream));
    THCudaCheck(THCudaFree(state, sums));
}

TEST(an_extension_runs_in_order_with_the_library_on_the_current_stream)
{
    NEEDS_GPU();
    THCudaTensor *input = make({300, 2}, NARROWED, ramp(600, 0, 1)), *output = make({2}, DENSE, {0, 0});
    THCudaSynchronize(state);
    THCStream *stream = THCStream_new(cudaStreamNonBlocking);
    THCState_setStream(state, stream);
    THC_sleep(state, 20000000);
    THCudaTensor_add(state, input, input, 1);
    column_sums(output, input);
    THCudaTensor_mul(state, output, output, 2);
    THCudaSynchronize(state);
    THCState_setStream(state, THCStream_defaultStream(0));
    THCStream_free(stream);
    ASSERT_HOLDS(TH_Float, output, {180000, 180600});
}

TEST(an_extension_raises_through_the_handlers)
{
    THCudaTensor *vector = make({2}, DENSE, {1, 2});
    ASSERT_RAISES(column_sums(vector, vector), "expected a matrix");
}
