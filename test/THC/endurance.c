/* What must still hold after many calls, many errors, and with many threads. */
#include <malloc.h>

#include "runtime.h"

enum { THREADS = 8, ROWS = 64, COLUMNS = 48 };

/* Allocates, draws, multiplies, indexes and compacts. Whatever the draw, the sum that it returns is `mark` * ROWS *
 * COLUMNS^2, so memory that another stream was still using would show. */
static double mixed_ops(float mark, int64_t spare_rows)
{
    THCudaTensor *a = THCudaTensor_newWithSize2d(state, ROWS + spare_rows, COLUMNS), *rows = THCudaTensor_new(state);
    THCudaTensor *b = THCudaTensor_newWithSize2d(state, COLUMNS, COLUMNS), *product = THCudaTensor_new(state);
    THCudaLongTensor *index = THCudaLongTensor_new(state);
    THCudaByteTensor *mask = THCudaByteTensor_new(state);
    THCudaTensor_uniform(state, a, 1, 2);
    THCudaTensor_gtValue(state, mask, a, 0);
    THCudaTensor_maskedFill(state, a, mask, mark);
    THCudaTensor_fill(state, b, 1);
    THCudaLongTensor_arange(state, index, 0, ROWS, 1);
    THCudaTensor_indexSelect(state, rows, a, 0, index);
    THCudaTensor_free(state, a);
    THCudaTensor_addmm(state, product, 0, rows, 1, rows, b);
    THCudaTensor_gtValue(state, mask, product, 0);
    THCudaTensor_maskedSelect(state, rows, product, mask);
    const double sum = THCudaTensor_sumall(state, rows);
    THCudaTensor_free(state, b);
    THCudaTensor_free(state, rows);
    THCudaTensor_free(state, product);
    THCudaLongTensor_free(state, index);
    THCudaByteTensor_free(state, mask);
    return sum / (ROWS * COLUMNS * COLUMNS);
}

/* Whether a bad index comes back, once, with its value. The thread must be in TH_ERRORS_RETURN mode. */
static bool meets_its_own_bad_index(int64_t bad)
{
    THCudaTensor *t = THCudaTensor_newWithSize1d(state, 4);
    THCudaLongTensor *index = THCudaLongTensor_newWithSize1d(state, 3);
    THCudaLongTensor_fill(state, index, bad);
    THCudaTensor_indexFill(state, t, 0, index, 1);
    THCudaSynchronize(state);
    char expected[64];
    snprintf(expected, sizeof expected, "index %ld is out", bad);
    const bool raised = THLastStatus() == TH_BAD_INDEX && strstr(THLastError(), expected);
    THClearError();
    THCudaSynchronize(state);
    THCudaTensor_free(state, t);
    THCudaLongTensor_free(state, index);
    return raised && THLastStatus() == TH_OK;
}

static bool works_and_fails_alone(int number)
{
    use_new_stream(state);
    bool passed = true;
    for (int round = 0; round < 30 && passed; round++) {
        passed = mixed_ops((float)number + 1, round % 7) == number + 1 && THLastStatus() == TH_OK;
        if (number % 2 && round % 3 == 0) {
            passed &= meets_its_own_bad_index(100 * number + round);
            passed &= !THCudaTensor_newWithSize1d(state, INT64_C(1) << 45) && THLastStatus() == TH_NO_MEMORY;
            THClearError();
        }
    }
    return passed;
}

TEST(threads_on_their_own_streams_see_only_their_own_results_and_errors)
{
    ck_assert(passes_on_threads(THREADS, works_and_fails_alone));
}

TEST(ops_are_right_after_a_thousand_bad_indices)
{
    THSetErrorMode(TH_ERRORS_RETURN);
    int met = 0;
    for (int i = 0; i < 1000; i++)
        met += meets_its_own_bad_index(4 + i);
    ck_assert_int_eq(met, 1000);
    ck_assert(mixed_ops(3, 0) == 3);
}

/* ROUNDS=50000 makes it a million calls. */
TEST(a_long_run_leaves_host_and_device_memory_flat)
{
    enum { WARM_UP = 14, HEAP_NOISE = 4096 };
    const char *setting = getenv("ROUNDS");
    const long rounds = setting ? strtol(setting, NULL, 10) : 500;
    for (int i = 0; i < WARM_UP; i++)
        mixed_ops(1, i % 7);
    const uint64_t cached = THCCachingAllocator_currentMemoryCached(0);
    const size_t heap = mallinfo2().uordblks;
    long right = 0;
    for (long i = 0; i < rounds; i++)
        right += mixed_ops(2, i % 7) == 2;
    const size_t heap_after = mallinfo2().uordblks;
    ck_assert_int_eq(right, rounds);
    ck_assert_uint_eq(THCCachingAllocator_currentMemoryCached(0), cached);
    ck_assert_uint_le(heap_after, heap + HEAP_NOISE);
}
