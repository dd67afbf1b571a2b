/* What a program does on a device alone: chains of pointwise calls, memory by lifetimes, and outputs without a copy. */
#include "THX/support/programs.h"

#if IN_THC
#define DEVICE_TEST(name)       \
    static void name(void);     \
    TEST(name##_device)         \
    {                           \
        run_on(THX_CUDA, name); \
    }                           \
    static void name(void)

/* Checks how many chains and calls are left, and that a launch gives what the recording gave. */
static void check_joined(THXScope *s, THXTensor *const *inputs, int count, THXTensor *output, int chains, int calls)
{
    THXProgram *program = ended(s, LIST(output));
    THXProgram_usePasses(program, THX_PASS_GENERATE | THX_PASS_REUSE);
    ck_assert_int_eq(calls_in(program, inputs, count, "chain"), chains);
    ck_assert_int_eq(calls_in(program, inputs, count, "all"), calls);
    for (int round = 0; round < 2; round++)
        assert_alike(replayed(program, inputs, count), output, "a chain");
    ck_assert_int_eq(THXProgram_launchCount(program), 1);
    THXProgram_free(program);
}

#define JOINS(chains, calls, ...)                                  \
    do {                                                           \
        OK(THXProgram_beginRecording(NULL, LIST(x, y)));           \
        check_joined(s, LIST(x, y), (__VA_ARGS__), chains, calls); \
    } while (0)

DEVICE_TEST(pointwise_calls_are_joined_through_casts_views_and_writes)
{
    THXScope *s = THXScope_new();
    THXTensor *x = x_random(THX_FLOAT, SHAPE(64, 96), DENSE, -2, 2),
              *y = x_random(THX_BFLOAT16, SHAPE(96), DENSE, 1, 2);
    THXTensor *a = NULL;
    JOINS(0, 1, thx_add(s, x, y));
    JOINS(1, 1, thx_softshrink(s, x, 0.5));
    JOINS(1, 1, thx_to(s, thx_relu(s, thx_add(s, x, thx_mul_scalar(s, y, 3))), THX_HALF, device));
    JOINS(1, 1, thx_masked_fill(s, x, thx_gt(s, x, y), -INFINITY));
    JOINS(1, 1, thx_clone(s, thx_transpose(s, thx_view(s, thx_add(s, x, y), THX_DIMS(64, 4, 24)), 0, 2)));
    JOINS(1, 1, (a = thx_tanh(s, x), thx_add(s, thx_abs(s, a), thx_neg(s, a))));
    JOINS(1, 2, thx_relu(s, thx_add_(s, thx_cumsum(s, x, 0, THX_AUTO), y)));
    JOINS(1, 2, (a = thx_abs(s, x), thx_cat(s, LIST(a, thx_sqrt(s, a)), 0)));
    JOINS(2, 2, ({
              a = x;
              for (int i = 0; i < 40; i++)
                  a = thx_neg(s, a);
              a;
          }));
    THXScope_free(s);
}

DEVICE_TEST(calls_are_not_joined_where_that_would_change_them)
{
    THXScope *s = THXScope_new();
    THXTensor *x = x_random(THX_FLOAT, SHAPE(8, 8), DENSE, -2, 2), *y = x_random(THX_FLOAT, SHAPE(8), DENSE, 1, 2);
    THXTensor *a = NULL, *b = NULL;
    JOINS(0, 2, (a = thx_abs(s, x), thx_add(s, a, thx_t(s, a))));
    JOINS(0, 2, thx_neg(s, thx_narrow(s, thx_abs(s, x), 0, 1, 2)));
    JOINS(0, 2, thx_neg(s, thx_flatten(s, thx_add(s, x, y), 0, 1)));
    JOINS(0, 3, (a = thx_abs(s, x), thx_sub(s, a, thx_amax(s, a, THX_DIMS(0), false))));
    JOINS(0, 3, (a = thx_neg(s, y), thx_mv(s, thx_mul(s, x, a), a)));
    JOINS(0, 4,
          (a = thx_cumsum(s, x, 0, THX_AUTO), b = thx_abs(s, a), thx_fill(s, thx_select(s, a, 0, 1), 2),
           thx_add(s, a, b)));
    THXScope_free(s);
}

DEVICE_TEST(a_handwritten_update_of_weights_is_one_chain)
{
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1, 2), *both = X_OF(THX_FLOAT, SHAPE(2, 2), 0, 0, 100, 100);
    THXTensor *velocity = thx_select(s, both, 0, 0), *weight = thx_select(s, both, 0, 1);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    const THXTensor *slope = thx_cumsum(s, x, 0, THX_AUTO);
    thx_sub_(s, weight, thx_add_(s, thx_mul_scalar_(s, velocity, 2), slope));
    THXProgram *program = ended(s, LIST(weight));
    ck_assert_int_eq(calls_in(program, LIST(x), "all"), 2);
    for (int round = 0; round < 2; round++)
        replayed(program, LIST(x));
    ASSERT_X_IS(both, THX_FLOAT, SHAPE(2, 2), 31, 93, 43, -71);
    THXProgram_free(program);
    THXScope_free(s);
}

/* Values of falling sizes, which the allocator would each give a segment. */
DEVICE_TEST(a_graph_takes_the_memory_of_the_values_that_live_at_once)
{
    enum { MIB = 1 << 20, COUNT = 12 * MIB / 4 };
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1);
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    const int64_t mark = THXScope_mark(s);
    THXTensor *last = x;
    for (int parts = 1; parts <= 3; parts++) {
        THXTensor *large = thx_flip(s, thx_exp(s, thx_expand(s, last, THX_DIMS(COUNT / parts))), THX_DIMS(0));
        last = THXScope_rewind(s, mark, thx_amax(s, thx_log(s, large), THX_DIMS(0), true));
    }
    THXProgram *program = ended(s, LIST(last));
    uint64_t held[2];
    for (int reuses = 0; reuses < 2; reuses++) {
        THXProgram_usePasses(program, THX_PASS_GENERATE | (reuses ? THX_PASS_REUSE : 0));
        THCDeviceAllocator *cache = THCCachingAllocator_get();
        for (int round = 0; round < 3; round++) {
            if (round == 1) {
                cache->emptyCache(cache->state);
                held[reuses] = -THCCachingAllocator_currentMemoryCached(device);
            }
            assert_alike(replayed(program, LIST(x)), x, "the result");
        }
        held[reuses] += THCCachingAllocator_currentMemoryCached(device);
    }
    ck_assert_uint_lt(held[1], held[0]);
    THXProgram_free(program);
    THXScope_free(s);
}

DEVICE_TEST(a_large_output_is_the_callers_own_and_is_written_where_it_lies)
{
    enum { COUNT = 1 << 18 };
    THXScope *s = THXScope_new();
    THXTensor *x = X_VECTOR(THX_FLOAT, 1), *weight = thx_arange(s, 0, COUNT, 1, THX_FLOAT, device), *kept[4];
    OK(THXProgram_beginRecording(NULL, LIST(x)));
    THXTensor *total = thx_cumsum(s, x, 0, THX_AUTO), *rows = thx_view(s, weight, THX_DIMS(2, -1));
    THXProgram *program = ended(s, LIST(thx_flatten(s, thx_mul(s, rows, total), 0, 1), total));
    for (int round = 0; round < 4; round++)
        kept[round] = replayed(program, LIST(X_VECTOR(THX_FLOAT, round)));
    for (int round = 0; round < 4; round++)
        ck_assert(thx_item(s, thx_amax(s, thx_abs(s, thx_sub_scaled(s, kept[round], weight, round)), NULL, 0, false)) ==
                  0);

    THXTensor *wide = thx_zeros(s, THX_DIMS(COUNT + 1, 2), THX_FLOAT, device), *flat = thx_flatten(s, wide, 0, 1);
    THXTensor *places[] = {kept[0], thx_narrow(s, flat, 0, 2, COUNT),
                           thx_select(s, thx_narrow(s, wide, 0, 0, COUNT), 1, 1)};
    for (int i = 0; i < TH_COUNT_OF(places); i++) {
        const void *data = THXTensor_data(places[i]);
        OK(THXProgram_run(program, LIST(places[i], thx_new(s)), NULL, LIST(X_VECTOR(THX_FLOAT, 3))));
        ck_assert(THXTensor_data(places[i]) == data);
        ck_assert(thx_item(s, thx_all(s, thx_eq(s, places[i], kept[3]), NULL, 0, false)) == 1);
    }
    /* The later of two results that overlap wins, and a weight is read before it is written. */
    OK(THXProgram_run(program, LIST(weight, thx_narrow(s, weight, 0, 0, 1)), NULL, LIST(X_VECTOR(THX_FLOAT, 3))));
    ASSERT_X_IS(thx_narrow(s, weight, 0, 0, 3), THX_FLOAT, SHAPE(3), 3, 3, 6);
    ck_assert_int_eq(THXProgram_launchCount(program), 7);
    THXProgram_free(program);
    THXScope_free(s);
}
#endif
