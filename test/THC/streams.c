/* Streams, and one state used from many threads. */
#include "runtime.h"

TEST(a_thread_starts_on_the_legacy_default_stream)
{
    THCStream *stream = THCStream_defaultStream(0);
    ck_assert_ptr_null(stream->stream);
    ck_assert_ptr_eq(THCState_getStream(state), stream);
    ck_assert_ptr_null(THCState_getCurrentStream(state));
    ck_assert_int_eq(THCState_getCurrentStreamIndex(state), 0);
    THCStream_free(stream);
    THCStream_free(NULL);
    ck_assert_int_eq(stream->refcount, 1);
}

TEST(a_state_retains_its_current_stream)
{
    THCState *fresh = new_state();
    THCStream *stream = THCStream_newWithPriority(cudaStreamDefault, -1);
    THCState_setStream(fresh, stream);
    THCState_setStream(fresh, stream);
    ck_assert_int_eq(stream->refcount, 2);
    ck_assert_ptr_eq(THCState_getCurrentStreamOnDevice(fresh, 0), stream->stream);
    ck_assert_int_eq(THCState_getCurrentStreamIndex(fresh), -1);
    ck_assert_ptr_null(THCState_getCurrentStream(state));
    end_state(fresh);
    ck_assert_int_eq(stream->refcount, 1);
    THCStream_free(stream);
}

TEST(only_an_unreferenced_stream_of_the_same_kind_is_used_again)
{
    THCStream *first = THCStream_new(cudaStreamNonBlocking), *second = THCStream_new(cudaStreamNonBlocking);
    ck_assert_ptr_ne(first->stream, second->stream);
    THCStream_free(first);
    THCStream *blocking = THCStream_new(cudaStreamDefault), *third = THCStream_new(cudaStreamNonBlocking);
    ck_assert_ptr_ne(blocking, first);
    ck_assert_ptr_eq(third, first);
    THCStream_free(blocking);
    THCStream_free(second);
    THCStream_free(third);
}

TEST(numbered_streams_keep_their_numbers)
{
    THCState *fresh = new_state();
    THCState_reserveStreams(fresh, 1, 0);
    cudaStream_t first = THCState_getDeviceStream(fresh, 0, 1);
    THCState_reserveStreams(fresh, 3, 1);
    THCState_reserveStreams(fresh, 2, 1);
    ck_assert_int_eq(THCState_getNumStreams(fresh), 3);
    ck_assert_ptr_eq(THCState_getDeviceStream(fresh, 0, 1), first);
    for (int index = 3; index >= 0; index--) {
        THCState_setCurrentStreamIndex(fresh, index);
        ck_assert_int_eq(THCState_getCurrentStreamIndex(fresh), index);
        ck_assert_ptr_eq(THCState_getCurrentStream(fresh), THCState_getDeviceStream(fresh, 0, index));
    }
    if (on_cuda()) {
        unsigned flags = 0;
        THCudaCheck(cudaStreamGetFlags(THCState_getDeviceStream(fresh, 0, 2), &flags));
        ck_assert_uint_eq(flags, cudaStreamNonBlocking);
    }
    end_state(fresh);
}

TEST(bad_streams_are_refused)
{
    THCStream elsewhere = {.device = 7, .refcount = 1};
    ASSERT_RAISES(THCState_setStream(state, NULL), "stream is NULL");
    ASSERT_RAISES(THCState_setStream(state, &elsewhere), "stream belongs to device 7");
    ASSERT_RAISES(THCState_setCurrentStreamIndex(state, 1), "stream 1 is out of range [0, 0]");
    ASSERT_RAISES(THCState_getDeviceStream(state, 0, -1), "stream -1 is out of range");
    ASSERT_RAISES(THCState_getCurrentStreamOnDevice(state, 99), "device 99 is out of range");
    ASSERT_RAISES(THCStream_defaultStream(-1), "device -1 is out of range");
    ASSERT_RAISES(THCState_reserveStreams(state, 4097, 0), "the limit is 4096");
    ASSERT_RAISES(THCStream_new(6), "flags is 6");
}

TEST(each_stream_has_its_own_scratch_space)
{
    THCState *fresh = new_state();
    THCState_reserveStreams(fresh, 1, 1);
    void *on_default = THCState_getCurrentDeviceScratchSpace(fresh);
    THCState_setCurrentStreamIndex(fresh, 1);
    uint8_t *space = THCState_getCurrentDeviceScratchSpace(fresh);
    ck_assert_ptr_ne(space, on_default);
    ck_assert_ptr_eq(THCState_getDeviceScratchSpace(fresh, 0, 0), on_default);
    ck_assert_ptr_eq(THCState_getDeviceScratchSpace(fresh, 0, 1), space);

    const ptrdiff_t size = (ptrdiff_t)THCState_getCurrentDeviceScratchSpaceSize(fresh);
    ck_assert_int_eq(THCState_getDeviceScratchSpaceSize(fresh, 0), size);
    THCudaByteStorage *over = THCudaByteStorage_newWithData(fresh, space, size);
    THCudaByteStorage_clearFlag(fresh, over, TH_STORAGE_FREEMEM);
    THCudaByteStorage_fill(fresh, over, 9);
    ck_assert_int_eq(THCudaByteStorage_get(fresh, over, size - 1), 9);
    THCudaByteStorage_free(fresh, over);
    end_state(fresh);
}

TEST(ops_queue_on_the_current_stream_and_only_a_read_waits)
{
    THCState *fresh = new_state();
    THCudaTensor *t = VECTOR_OF(OF(Float), 0, 0);
    THFloatTensor *host = VECTOR_OF(HOST(Float), 1, 2);
    const THCStream *stream = use_new_stream(fresh);
    THCudaTensor_add(fresh, t, t, 0); /* loading a kernel waits for the device */
    THC_sleep(fresh, A_WHILE);
    THCudaTensor_copyFloat(fresh, t, host);
    THFloatTensor_fill(host, -1);
    THCudaTensor_add(fresh, t, t, 10);
    if (on_cuda()) {
        ck_assert_int_eq(cudaStreamQuery(stream->stream), cudaErrorNotReady);
        ck_assert_int_eq(cudaStreamQuery(NULL), cudaSuccess);
    }
    ck_assert_float_eq(THCudaTensor_get1d(fresh, t, 1), 12);
    end_state(fresh);
}

static THCStream *stream_of_thread;

static bool takes_a_stream(int number TH_UNUSED)
{
    const bool started_on_default = THCState_getCurrentStream(state) == NULL;
    THCState_setStream(state, stream_of_thread);
    return started_on_default && THCState_getStream(state) == stream_of_thread;
}

TEST(a_thread_has_its_own_stream_and_releases_it_when_it_ends)
{
    stream_of_thread = THCStream_new(cudaStreamDefault);
    ck_assert(passes_on_threads(4, takes_a_stream));
    ck_assert_ptr_null(THCState_getCurrentStream(state));
    ck_assert_int_eq(stream_of_thread->refcount, 1);
    THCStream_free(stream_of_thread);
}

static bool computes_on_its_own_tensors(int number)
{
    if (number % 2)
        use_new_stream(state);
    bool right = true;
    for (int round = 1; round <= 100; round++) {
        const int64_t size = 1 + (round * 7919 + number * 104729) % 3000;
        THCudaIntTensor *a = THCudaIntTensor_newWithSize1d(state, size), *b = THCudaIntTensor_new(state);
        THCudaIntTensor_fill(state, a, number);
        THCudaIntTensor_mul(state, b, a, round);
        THCudaIntTensor_free(state, a);
        right &= THCudaIntTensor_get1d(state, b, size - 1) == number * round;
        THCudaIntTensor_free(state, b);
    }
    return right;
}

TEST(many_threads_may_share_a_state)
{
    ck_assert(passes_on_threads(8, computes_on_its_own_tensors));
}
