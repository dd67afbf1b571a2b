/* Errors, the heap, settings and lists of sizes. */
#include <sys/wait.h>
#include <unistd.h>

#include "support/fixture.h"

static jmp_buf caught;
static int blamed_argument;

static void catch_general(const char *message TH_UNUSED, void *data)
{
    blamed_argument = *(int *)data;
    longjmp(caught, 1);
}

static void catch_argument(int position, const char *message TH_UNUSED, void *data TH_UNUSED)
{
    blamed_argument = position;
    longjmp(caught, 1);
}

TEST(the_threads_handlers_come_before_the_default)
{
    static int none = -1, for_argument;
    THFloatTensor *t = VECTOR_OF(HOST(Float), 1, 2);
    THSetErrorHandler(catch_general, &none);
    THSetArgErrorHandler(catch_argument, NULL);
    if (!setjmp(caught))
        THFloatTensor_narrow(t, NULL, 0, 0, 3);
    for_argument = blamed_argument;
    if (!setjmp(caught))
        THError("%d apples", 3);
    THSetErrorHandler(NULL, NULL);
    THSetArgErrorHandler(NULL, NULL);
    ck_assert(for_argument == 5 && blamed_argument == -1 && THLastStatus() == TH_FAILED);
    ck_assert_ptr_nonnull(strstr(THLastError(), "3 apples at test/TH/general.c:"));
}

TEST(the_built_in_handler_prints_and_exits_with_255)
{
    int ends[2], status = 0;
    char printed[256] = "";
    ck_assert_int_eq(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        THSetDefaultArgErrorHandler(NULL, NULL);
        THFloatStorage_newWithSize(-5);
        _exit(0);
    }
    close(ends[1]);
    ck_assert_int_gt(read(ends[0], printed, sizeof printed - 1), 0);
    close(ends[0]);
    waitpid(child, &status, 0);
    ck_assert_int_eq(WEXITSTATUS(status), 255);
    ck_assert_ptr_nonnull(strstr(printed, "Invalid argument 1: THFloatStorage_newWithSize: size -5 is negative"));
}

TEST(in_return_mode_errors_wait_to_be_read)
{
    THClearError();
    ck_assert_int_eq(THSetErrorMode(TH_ERRORS_RETURN), TH_ERRORS_RAISE);
    THIntTensor *t = VECTOR_OF(HOST(Int), 4);
    ck_assert_ptr_null(THIntTensor_newNarrow(t, 0, 1, 1));
    ck_assert_int_eq(THIntTensor_get1d(t, 0), 4);
    ck_assert_int_eq(THLastStatus(), TH_BAD_INDEX);
    THClearError();
    ck_assert(THLastStatus() == TH_OK && THLastError()[0] == '\0');
    ASSERT_RAISES(THAssertMsg(1 > 2, "in %s mode", "any"), "Assertion `1 > 2' failed. in any mode");
}

static void count_collection(void *count)
{
    ++*(int *)count;
}

TEST(a_failed_allocation_collects_garbage_once_and_keeps_the_old_block)
{
    static int collections;
    char *block = THAlloc(6000);
    ck_assert(THAlloc(0) == NULL && (uintptr_t)block % 64 == 0);
    block[5999] = 7;
    THSetGCHandler(count_collection, &collections);
    ASSERT_RAISES(THRealloc(block, PTRDIFF_MAX / 2), "out of memory");
    THSetGCHandler(NULL, NULL);
    ASSERT_RAISES(THAlloc(-1), "negative");
    char *grown = THRealloc(block, 5 << 20);
    ck_assert(collections == 1 && grown[5999] == 7 && (uintptr_t)grown % 64 == 0);
    ck_assert_ptr_null(THRealloc(grown, 0));
}

static void *counted_malloc(void *live, ptrdiff_t size)
{
    ++*(int *)live;
    return malloc(size);
}

static void counted_free(void *live, void *block)
{
    --*(int *)live;
    free(block);
}

TEST(an_allocator_needs_no_realloc)
{
    int live = 0;
    THAllocator allocator = {counted_malloc, NULL, counted_free};
    THIntStorage *s = THIntStorage_newWithAllocator(2, &allocator, &live);
    THIntStorage_fill(s, 3);
    THIntStorage_resize(s, 100);
    ck_assert(live == 1 && s->data[1] == 3);
    THIntStorage_free(s);
    THIntStorage_free(THIntStorage_newWithDataAndAllocator(counted_malloc(&live, 4), 1, &allocator, &live));
    ck_assert_int_eq(live, 0);
}

TEST(settings_read_back)
{
    const int threads = THGetNumThreads(), deterministic = THGetDeterministic();
    THSetNumThreads(3);
    THSetDeterministic(!deterministic);
    ck_assert(THGetNumThreads() == 3 && THGetDeterministic() == !deterministic && THGetNumCores() > 0);
    THSetNumThreads(threads);
    THSetDeterministic(deterministic);
    ASSERT_RAISES(THSetNumThreads(0), "num_threads is 0");
}

TEST(scalar_conversions_and_maths)
{
    unsigned short bits = 0;
    float back = 0;
    TH_float2halfbits(&(float){-1.5F}, &bits);
    TH_halfbits2float(&bits, &back);
    ck_assert(bits == 0xBE00 && back == -1.5F && TH_half2float(TH_float2half(2049)) == 2048);
    ck_assert(THLog1p(1e-20) == 1e-20 && THExpm1(1e-20) == 1e-20);
}

TEST(a_long_description_is_cut_short)
{
    const THDescBuff text = THLongStorage_sizeDesc(sizes_of(SHAPE(INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX)));
    ck_assert_str_eq(text.str + TH_DESC_BUFF_LEN - 5, "...]");
}

TEST(sizes_are_inferred_broadcast_and_expanded)
{
    THLongStorage *inferred = THLongStorage_newInferSize(sizes_of(SHAPE(2, -1)), 6);
    ck_assert_int_eq(inferred->data[1], 3);
    char message[100];
    ck_assert_int_eq(THLongStorage_inferSize2(inferred, (int64_t[]){5, 1, 3}, 3, (int64_t[]){4, 1}, 2, message, 100),
                     0);
    ck_assert(THSize_isSameSizeAs(inferred->data, inferred->size, (int64_t[]){5, 4, 3}, 3));
    ck_assert_int_eq(THLongStorage_inferSize2(inferred, (int64_t[]){2}, 1, (int64_t[]){3}, 1, message, 100), -1);
    ck_assert_str_eq(message, "sizes [2] and [3] do not broadcast");

    int64_t *sizes = NULL, *strides = NULL;
    ck_assert_int_eq(THLongStorage_inferExpandGeometry((int64_t[]){4, 1}, (int64_t[]){2, 1}, 2, inferred, &sizes,
                                                       &strides, message, 100),
                     0);
    ck_assert(THSize_nElement(3, sizes) == 60 && strides[0] == 0 && strides[1] == 2 && strides[2] == 0);
    THFree(sizes);
    THFree(strides);
    THLongStorage_free(inferred);
}
