/* Where tensors lie, copies that do not wait, and work across two GPUs. */
#include "runtime.h"

TEST(a_tensor_knows_its_device)
{
    THCudaTensor *t = VECTOR_OF(OF(Float), 1), *empty = empty_tensor(OF(Float));
    THCudaLongTensor *other = LONGS(1);
    ck_assert_int_eq(THCudaTensor_getDevice(state, t), 0);
    ck_assert_int_eq(THCudaStorage_getDevice(state, t->storage), 0);
    ck_assert(THCudaTensor_checkGPU(state, 4, t, empty, NULL, other));
    other->storage->device = 1;
    const int reached = THCudaTensor_checkGPU(state, 2, t, other);
    other->storage->device = 0;
    ck_assert(!reached);
    ASSERT_RAISES(THCudaTensor_getDevice(state, NULL), "self is NULL");
}

static THShortTensor *pinned_vector(int64_t size)
{
    THShortStorage *storage = THShortStorage_newWithAllocator(size, THCState_getCudaHostAllocator(state), NULL);
    THShortTensor *t = THShortTensor_newWithStorage1d(storage, 0, size, 1);
    THShortStorage_free(storage);
    return t;
}

TEST(asynchronous_copies_do_not_wait_and_keep_their_pinned_memory)
{
    THCudaShortTensor *device = poisoned_tensor(OF(Short), SHAPE(2, 2), OFFSET);
    THShortTensor *source = pinned_vector(4), *result = OWN(pinned_vector(4));
    THShortTensor_fill(source, 5);
    THC_sleep(state, A_WHILE);
    THCudaShortTensor_copyAsyncCPU(state, device, source);
    THShortTensor_free(source);
    THShortTensor_fill(OWN(pinned_vector(4)), -1);
    THShortTensor_copyAsyncCuda(state, result, device);
    if (on_cuda())
        ck_assert_int_eq(cudaStreamQuery(NULL), cudaErrorNotReady);
    THCudaSynchronize(state);
    ASSERT_ELEMENTS(result, 5, 5, 5, 5);
}

TEST(an_ordinary_copy_is_done_with_pinned_memory_when_it_returns)
{
    THCudaShortTensor *device = poisoned_tensor(OF(Short), SHAPE(3), DENSE);
    THShortTensor *source = OWN(pinned_vector(3));
    THShortTensor_fill(source, 5);
    THC_sleep(state, A_WHILE);
    THCudaShortTensor_copyShort(state, device, source);
    THShortTensor_fill(source, -1);
    ASSERT_ELEMENTS(device, 5, 5, 5);
}

TEST(asynchronous_copies_need_matching_contiguous_tensors)
{
    THCudaTensor *device = poisoned_tensor(OF(Float), SHAPE(4), DENSE);
    THFloatTensor *strided = poisoned_tensor(HOST(Float), SHAPE(4), STRIDED);
    ASSERT_RAISES(THCudaTensor_copyAsyncCPU(state, device, strided), "src must be contiguous");
    ASSERT_RAISES(THFloatTensor_copyAsyncCuda(state, strided, device), "self must be contiguous");
    ASSERT_RAISES(THCudaTensor_copyAsyncCPU(state, device, VECTOR_OF(HOST(Float), 1)), "elements");
    THCudaTensor_copyAsyncCPU(state, empty_tensor(OF(Float)), empty_tensor(HOST(Float)));
}

TEST(a_texture_needs_elements_and_a_gpu)
{
    ASSERT_RAISES(THCudaTensor_getTextureObject(state, empty_tensor(OF(Float))), "empty");
    if (!on_cuda())
        ASSERT_RAISES(THCudaTensor_getTextureObject(state, VECTOR_OF(OF(Float), 1)), "textures need a GPU");
}

static THCudaTensor *transposed_on(int device)
{
    THCudaSetDevice(state, device);
    THCudaTensor *t = random_tensor(OF(Float), SHAPE(10, 10), TRANSPOSED, -1, 1);
    THCudaSetDevice(state, 0);
    return t;
}

TEST(transposed_tensors_copy_between_gpus_without_peer_access)
{
    if (THCState_getNumDevices(state) < 2)
        SKIP("needs two GPUs");
    THCState *s = new_state();
    THCState_setPeerToPeerAccess(s, 0, 1, 0);
    THCState_setPeerToPeerAccess(s, 1, 0, 0);
    for (int from = 0; from < 2; from++) {
        THCudaTensor *source = transposed_on(from), *target = transposed_on(1 - from);
        THFloatTensor *result = poisoned_tensor(HOST(Float), SHAPE(10, 10), DENSE);
        THCudaTensor_copy(s, target, source);
        THFloatTensor_copyCuda(s, result, target);
        ASSERT_VALUES(result, VALUES_OF(source), 100, EXACT);
        ck_assert_int_eq(THCudaGetDevice(s), 0);
    }
    end_state(s);
}

TEST(kernels_reach_a_peer_only_when_allowed)
{
    if (THCState_getNumDevices(state) < 2)
        SKIP("needs two GPUs");
    THCState *s = new_state();
    THCudaTensor *remote = transposed_on(1);
    ck_assert_int_eq(THCudaTensor_getDevice(s, remote), 1);
    ASSERT_RAISES(THCudaTensor_add(s, remote, remote, 1), "device 1");
    THCState_setKernelPeerToPeerAccessEnabled(s, 1);
    ck_assert_int_eq(THCudaTensor_checkGPU(s, 1, remote), THCState_getPeerToPeerAccess(s, 0, 1));
    end_state(s);
}
