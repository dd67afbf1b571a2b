/* Calls under stream capture, THC's own and a client's. */
#include <unistd.h>

#include "runtime.h"

#define WAITS "must wait for the device"

typedef struct {
    THCGraph *thc;
    cudaGraphExec_t own;
} graph;

static THCState *s;
/* Whether the test captures with CUDA's own functions, and in their strictest mode. */
static bool by_hand;

static void begin(void)
{
    if (by_hand)
        THCudaCheck(cudaStreamBeginCapture(THCState_getCurrentStream(s), cudaStreamCaptureModeGlobal));
    else
        THCGraph_begin(s);
    ck_assert(THCGraph_isCapturing(s));
}

static graph end(void)
{
    graph g = {0};
    if (by_hand) {
        cudaGraph_t captured = NULL;
        THCudaCheck(cudaStreamEndCapture(THCState_getCurrentStream(s), &captured));
        THCudaCheck(cudaGraphInstantiateWithFlags(&g.own, captured, 0));
        THCudaCheck(cudaGraphDestroy(captured));
    } else {
        g.thc = THCGraph_end(s);
    }
    ck_assert(!THCGraph_isCapturing(s));
    return g;
}

static void launch(graph g)
{
    if (by_hand)
        THCudaCheck(cudaGraphLaunch(g.own, THCState_getCurrentStream(s)));
    else
        THCGraph_launch(s, g.thc);
}

static void destroy(graph g)
{
    if (by_hand)
        THCudaCheck(cudaGraphExecDestroy(g.own));
    else
        THCGraph_free(g.thc);
}

/* So that one failure does not bring down the tests after it. */
static void end_capture_of_failed_test(void)
{
    cudaGraph_t captured = NULL;
    const THErrorMode mode = THSetErrorMode(TH_ERRORS_RETURN);
    if (s && THCGraph_isCapturing(s) && by_hand)
        cudaStreamEndCapture(THCState_getCurrentStream(s), &captured);
    else if (s && THCGraph_isCapturing(s))
        THCGraph_free(THCGraph_end(s));
    THSetErrorMode(mode);
}

/* In a new state, which has no library handles yet. */
static void run(void (*body)(void), bool hand)
{
    end_capture_of_failed_test();
    by_hand = hand;
    s = caching_state();
    body();
    end_state(s);
    s = NULL;
}

#define GRAPH_TEST(name)         \
    static void name(void);      \
    TEST(name##_in_thcs_capture) \
    {                            \
        run(name, false);        \
    }                            \
    TEST(name##_in_a_clients)    \
    {                            \
        if (!on_cuda())          \
            SKIP("needs a GPU"); \
        run(name, true);         \
    }                            \
    static void name(void)

/* ASSERT_RAISES would wait for the device. */
#define ASSERT_FAILS(statement, status, fragment)                                                               \
    do {                                                                                                        \
        const THErrorMode mode = THSetErrorMode(TH_ERRORS_RETURN);                                              \
        THClearError();                                                                                         \
        statement;                                                                                              \
        ck_assert_msg(THLastStatus() == (status) && strstr(THLastError(), fragment), #statement " gave \"%s\"", \
                      THLastError());                                                                           \
        THClearError();                                                                                         \
        THSetErrorMode(mode);                                                                                   \
    } while (0)

static THCudaTensor *filled(int64_t count, float number)
{
    THCudaTensor *t = THCudaTensor_newWithSize1d(s, count);
    THCudaTensor_fill(s, t, number);
    return t;
}

static THCudaTensor *own(THCudaTensor *t)
{
    return OWN(t);
}

static void empty_cache(void)
{
    THCudaCheck(THCCachingAllocator_get()->emptyCache(NULL));
}

static uint64_t cached_bytes(void)
{
    return THCCachingAllocator_currentMemoryCached(THCudaGetDevice(s));
}

/* CUDA tells of a graph's end in its own time. */
static bool cache_empties_to(uint64_t bytes)
{
    for (int tries = 0; empty_cache(), tries < 5000 && cached_bytes() > bytes; tries++)
        usleep(1000);
    return cached_bytes() <= bytes;
}

GRAPH_TEST(captured_calls_run_at_each_launch_and_not_before)
{
    THCudaTensor *x = VECTOR_OF(OF(Float), 1, 2, 3), *sums = OWN(THCudaTensor_new(s));
    begin();
    THCudaTensor_mul(s, x, x, 2);
    THCudaTensor_cumsum(s, sums, x, 0);
    const graph g = end();
    ASSERT_ELEMENTS(x, 1, 2, 3);
    launch(g);
    ASSERT_ELEMENTS(sums, 2, 6, 12);
    launch(g);
    destroy(g);
    ASSERT_ELEMENTS(sums, 4, 12, 24);
}

GRAPH_TEST(memory_that_a_graph_uses_serves_nothing_else_until_it_is_destroyed)
{
    for (int64_t count = 100; count <= MEGABYTE; count *= 100) {
        THCudaTensor *sum = own(filled(count, 0));
        empty_cache();
        const uint64_t before = cached_bytes();
        THCudaTensor *freed_during = filled(count, 1), *freed_after = filled(count, 2), *copied = filled(count, 4);
        THCudaTensor *resized = filled(count, 8);
        begin();
        THCudaTensor *result = THCudaTensor_newClone(s, copied), *temporary = THCudaTensor_new(s);
        THCudaTensor_cadd(s, temporary, freed_during, 1, freed_after);
        THCudaTensor_free(s, freed_during);
        THCudaTensor_cadd(s, result, result, 1, temporary);
        THCudaTensor_free(s, temporary);
        THCudaTensor_cadd(s, sum, result, 1, resized);
        const graph g = end();
        THCudaTensor_free(s, freed_after);
        THCudaTensor_free(s, copied);
        THCudaTensor_free(s, result);
        THCudaTensor_resize1d(s, resized, 3 * count);
        THCudaTensor_free(s, resized);

        for (int round = 0; round < 2; round++) {
            THCudaTensor *guards[8];
            for (int i = 0; i < 8; i++)
                guards[i] = filled(count, -1);
            THCudaTensor_zero(s, sum);
            launch(g);
            ck_assert(THCudaTensor_minall(s, sum) == 15 && THCudaTensor_maxall(s, sum) == 15);
            for (int i = 0; i < 8; i++) {
                ck_assert(THCudaTensor_maxall(s, guards[i]) == -1);
                THCudaTensor_free(s, guards[i]);
            }
            empty_cache();
        }
        destroy(g);
        ck_assert(cache_empties_to(before));
    }
}

GRAPH_TEST(a_block_waits_for_every_graph_that_uses_it_and_a_result_outlives_its_graph)
{
    THCudaTensor *x = filled(MEGABYTE, 3), *results[2];
    graph graphs[2];
    for (int i = 0; i < 2; i++) {
        begin();
        results[i] = own(THCudaTensor_newClone(s, x));
        graphs[i] = end();
    }
    THCudaTensor_free(s, x);
    for (int i = 0; i < 2; i++) {
        launch(graphs[i]);
        destroy(graphs[i]);
        THCudaSynchronize(s);
        own(filled(MEGABYTE, -1));
        empty_cache();
    }
    ck_assert(THCudaTensor_minall(s, results[0]) == 3 && THCudaTensor_minall(s, results[1]) == 3);
}

GRAPH_TEST(a_graph_holds_the_tensors_of_a_list_and_raw_memory)
{
    THCudaTensor *pieces[] = {filled(2, 1), filled(1, 2)}, *summed = filled(2, 3), *raw = filled(1, 4);
    THCudaTensor *joined = empty_tensor(OF(Float)), *square = own(filled(1, 0));
    THCudaDoubleTensor *total = empty_tensor(OF(Double));
    float *factor = raw->storage->data;
    begin();
    THCudaTensor_catArray(s, joined, pieces, 2, 0);
    THCudaTensor_sumOfSquares(s, total, &summed, 1);
    THCudaBlas_Sgemm(s, 'n', 'n', 1, 1, 1, 1, factor, 1, factor, 1, 0, square->storage->data, 1);
    const graph g = end();
    THCudaTensor *const freed[] = {pieces[0], pieces[1], summed, raw};
    for (int i = 0; i < 4; i++)
        THCudaTensor_free(s, freed[i]);
    for (int i = 0; i < 8; i++)
        own(filled(2, -1));
    launch(g);
    ASSERT_ELEMENTS(joined, 1, 1, 2);
    ASSERT_ELEMENTS(total, 18);
    ASSERT_ELEMENTS(square, 16);
    destroy(g);
}

GRAPH_TEST(a_capture_reuses_its_own_memory)
{
    const uint64_t before = cached_bytes();
    begin();
    for (int i = 0; i < 20; i++)
        THCudaTensor_free(s, filled(MEGABYTE, 1));
    destroy(end());
    ck_assert_uint_le(cached_bytes(), before + sizeof(float) * MEGABYTE);
}

GRAPH_TEST(a_block_that_the_stream_used_earlier_may_be_freed_during_its_capture)
{
    THCState_setStream(s, THCStream_defaultStream(THCudaGetDevice(s)));
    THCudaTensor *used = filled(10, 1), *declared = filled(MEGABYTE, 1);
    THCCachingAllocator_recordStream(used->storage->data, use_new_stream(s));
    const float *address = declared->storage->data;
    begin();
    THCudaTensor_free(s, used);
    THCCachingAllocator_recordStream(declared->storage->data, THCState_getStream(s));
    THCudaTensor_free(s, declared);
    empty_cache();
    const graph g = end();
    empty_cache();
    ck_assert_ptr_eq(THCCachingAllocator_getBaseAllocation((void *)address, NULL), address);
    destroy(g);
}

GRAPH_TEST(host_operands_are_captured_by_value)
{
    THCudaTensor *x = VECTOR_OF(OF(Float), 0, 0, 0), *picked = OWN(THCudaTensor_new(s));
    THFloatTensor *values = VECTOR_OF(HOST(Float), 5, 6, 7);
    THLongTensor *indices = VECTOR_OF(HOST(Long), 2, 0);
    begin();
    THCudaTensor_copyFloat(s, x, values);
    THCudaTensor_set1d(s, x, 0, 9);
    THCudaTensor_indexSelect_long(s, picked, x, 0, indices);
    const graph g = end();
    THFloatTensor_zero(values);
    THLongTensor_zero(indices);
    THCCachingHostAllocator_emptyCache();
    THCudaHostFree(s, memset(THCudaHostAlloc(s, 4096), 0, 4096));
    launch(g);
    ASSERT_ELEMENTS(picked, 7, 9);
    destroy(g);
}

GRAPH_TEST(an_asynchronous_copy_reads_and_writes_pinned_memory_at_each_launch)
{
    THFloatStorage *pinned = THFloatStorage_newWithAllocator(2, THCState_getCudaHostAllocator(s), NULL);
    THFloatTensor *on_host = OWN(THFloatTensor_newWithStorage1d(pinned, 0, 2, 1));
    THFloatStorage_free(pinned);
    THCudaTensor *x = own(filled(2, 0));
    THFloatTensor *pageable = VECTOR_OF(HOST(Float), 0, 0);
    begin();
    THCudaTensor_copyAsyncCPU(s, x, on_host);
    THCudaTensor_add(s, x, x, 1);
    THFloatTensor_copyAsyncCuda(s, on_host, x);
    ASSERT_FAILS(THFloatTensor_copyAsyncCuda(s, pageable, x), TH_UNAVAILABLE, WAITS);
    const graph g = end();
    THFloatTensor_fill(on_host, 10);
    launch(g);
    launch(g);
    THCudaSynchronize(s);
    ASSERT_ELEMENTS(on_host, 12, 12);
    destroy(g);
}

GRAPH_TEST(a_call_that_must_wait_is_refused_and_the_capture_goes_on)
{
    THCudaTensor *x = VECTOR_OF(OF(Float), 1, 2), *other = empty_tensor(OF(Float)), *vectors = empty_tensor(OF(Float));
    THCudaTensor *matrix = tensor_of(OF(Float), SHAPE(2, 2), DENSE, VALUES(2, 1, 1, 2));
    THCudaLongTensor *places = empty_tensor(OF(Long));
    THFloatTensor *on_host = VECTOR_OF(HOST(Float), 0, 0);
    begin();
    THCudaTensor_add(s, x, x, 1);
    ASSERT_FAILS(THCudaTensor_sumall(s, x), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCudaTensor_medianall(s, x), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCudaTensor_dot(s, x, x), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCudaTensor_equal(s, x, x), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCudaTensor_get1d(s, x, 0), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THFloatTensor_copyCuda(s, on_host, x), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCudaTensor_nonzero(s, places, x), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCudaTensor_getri(s, other, matrix), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCudaTensor_syev(s, other, vectors, matrix, "V", "U"), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCRandom_manualSeed(s, 1), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCudaSynchronize(s), TH_UNAVAILABLE, WAITS);
    ASSERT_FAILS(THCGraph_begin(s), TH_BAD_ARGUMENT, "capturing already");
    THCudaDrain(s);
    THCudaTensor_mul(s, x, x, 10);
    const graph g = end();
    launch(g);
    ASSERT_ELEMENTS(x, 20, 30);
    ck_assert(other->nDimension == 0 && places->nDimension == 0);
    destroy(g);
}

enum { DRAWS = 9 };

static bool same_draws(const value *a, const value *b)
{
    bool same = true;
    for (int i = 0; i < DRAWS; i++)
        same &= a[i] == b[i];
    return same;
}

GRAPH_TEST(each_launch_draws_new_numbers_that_the_seed_decides)
{
    THCudaTensor *dense = poisoned_tensor(OF(Float), SHAPE(DRAWS), DENSE);
    THCudaTensor *strided = poisoned_tensor(OF(Float), SHAPE(DRAWS), STRIDED);
    THCRandom_manualSeed(s, 7);
    begin();
    THCudaTensor_uniform(s, dense, 0, 1);
    THCudaTensor_uniform(s, strided, 0, 1);
    const graph g = end();

    const value *draws[2][9];
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < 9; i += 3) {
            launch(g);
            draws[pass][i] = VALUES_OF(dense);
            draws[pass][i + 1] = VALUES_OF(strided);
            THCudaTensor_uniform(s, dense, 0, 1);
            draws[pass][i + 2] = VALUES_OF(dense);
        }
        THCRandom_manualSeed(s, 7);
    }
    for (int i = 0; i < 9; i++)
        for (int k = 0; k < 9; k++)
            ck_assert(same_draws(draws[0][i], draws[1][k]) == (i == k));
    for (int i = 2; i < 9; i += 3) { /* plain calls draw as if there were no graph */
        THCudaTensor_uniform(s, dense, 0, 1);
        ASSERT_VALUES(dense, draws[0][i], DRAWS, EXACT);
    }
    THCRandom_manualSeed(s, 8);
    launch(g);
    ck_assert(!same_draws(VALUES_OF(dense), draws[0][0]));
    destroy(g);
}

GRAPH_TEST(a_saved_generator_covers_launches_too)
{
    THCudaTensor *x = own(filled(DRAWS, 0));
    THByteTensor *saved = empty_tensor(HOST(Byte));
    begin();
    THCudaTensor_normal(s, x, 0, 1);
    const graph g = end();
    launch(g);
    const value *earlier = VALUES_OF(x);
    THCRandom_getRNGState(s, saved);
    ck_assert_int_eq(THByteTensor_nElement(saved), 40);
    launch(g);
    const value *launched = VALUES_OF(x);
    THCudaTensor_normal(s, x, 0, 1);
    const value *plain = VALUES_OF(x);
    ck_assert(!same_draws(earlier, launched));

    THCRandom_setRNGState(s, saved);
    launch(g);
    ASSERT_VALUES(x, launched, DRAWS, EXACT);
    THCudaTensor_normal(s, x, 0, 1);
    ASSERT_VALUES(x, plain, DRAWS, EXACT);
    destroy(g);
}

GRAPH_TEST(multinomial_draws_by_the_weights_of_the_launch)
{
    THCudaTensor *weights = VECTOR_OF(OF(Float), 0, 1, 0);
    THCudaLongTensor *classes = empty_tensor(OF(Long));
    begin();
    THCudaTensor_multinomial(s, classes, weights, 2, 1);
    const graph g = end();
    launch(g);
    ASSERT_ELEMENTS(classes, 1, 1);
    THCudaTensor_copy(s, weights, VECTOR_OF(OF(Float), 0, 0, 5));
    launch(g);
    ASSERT_ELEMENTS(classes, 2, 2);
    THCudaTensor_set1d(s, weights, 0, -1);
    ASSERT_FAILS((launch(g), THCudaSynchronize(s)), TH_BAD_INDEX, "THCudaTensor_multinomial");
    ASSERT_ELEMENTS(classes, -1, -1);
    destroy(g);
}

static THCudaTensor *table, *picked;
static THCudaLongTensor *indices;
static graph shared_graph;

static void make_lookup(void)
{
    table = VECTOR_OF(OF(Float), 10, 20);
    picked = VECTOR_OF(OF(Float), 0);
    indices = LONGS(1);
}

static void assert_reports_bad_indices(graph g)
{
    for (int round = 0; round < 2; round++) {
        THCudaLongTensor_fill(s, indices, 5);
        ASSERT_FAILS((launch(g), THCudaSynchronize(s)), TH_BAD_INDEX, "index 5 is out of range [0, 1]");
        THCudaLongTensor_fill(s, indices, round);
        launch(g);
        ck_assert(THCudaTensor_get1d(s, picked, 0) == (float)(10 + 10 * round));
    }
}

GRAPH_TEST(a_bad_index_is_reported_once_for_each_launch_that_meets_it)
{
    make_lookup();
    begin();
    THCudaTensor_indexSelect(s, picked, table, 0, indices);
    const graph g = end();
    assert_reports_bad_indices(g);
    destroy(g);
}

static THCudaTensor *square, *product;

static bool capture_lookup_and_product(int number TH_UNUSED)
{
    THCGraph_begin(s);
    THCudaTensor_indexSelect(s, picked, table, 0, indices);
    THCudaTensor_addmm(s, product, 0, product, 1, square, square);
    shared_graph.thc = THCGraph_end(s);
    return true;
}

static void make_product(void)
{
    square = OWN(THCudaTensor_newWithSize2d(s, 200, 200));
    product = OWN(THCudaTensor_newWithSize2d(s, 200, 200));
    THCudaTensor_fill(s, square, 1);
    THCudaSynchronize(s);
}

static void launch_what_a_thread_left(void)
{
    make_lookup();
    make_product();
    for (int thread = 0; thread < 2; thread++) {
        ck_assert(passes_on_threads(1, capture_lookup_and_product));
        THCudaTensor_zero(s, product);
        assert_reports_bad_indices(shared_graph);
        ck_assert(THCudaTensor_minall(s, product) == 200);
        destroy(shared_graph);
    }
}

TEST(a_graph_outlives_the_thread_that_captured_it)
{
    run(launch_what_a_thread_left, false);
}

/* Everything here would ruin a capture if it were done in the plainest way. */
static bool work_plainly(int number)
{
    if (number > 0)
        use_new_stream(s);
    THCudaTensor *x = filled(MEGABYTE, 2);
    const bool summed = THCudaTensor_sumall(s, x) == 2 * MEGABYTE;
    THCudaTensor_free(s, x);
    empty_cache();
    THCudaHostFree(s, THCudaHostAlloc(s, MEGABYTE));
    THCCachingHostAllocator_emptyCache();
    THCudaLongTensor *index = THCudaLongTensor_newWithSize1d(s, 1);
    THCudaLongTensor_fill(s, index, number);
    THCudaTensor_indexFill(s, table, 0, index, 3);
    THCudaLongTensor_free(s, index);
    if (number == 0)
        THCudaTensor_addmm(s, product, 0, product, 1, square, square);
    THCudaSynchronize(s);
    return summed && !THCGraph_isCapturing(s);
}

GRAPH_TEST(other_threads_work_and_end_during_a_capture)
{
    make_lookup();
    table = VECTOR_OF(OF(Float), 10, 20, 30, 40);
    make_product();
    THCudaTensor_addmm(s, product, 0, product, 1, square, square);
    THCudaTensor_zero(s, product);
    THCudaSynchronize(s);
    begin();
    THCudaTensor_add(s, picked, picked, 1);
    ck_assert(passes_on_threads(3, work_plainly));
    THCudaTensor_add(s, picked, picked, 1);
    const graph g = end();
    launch(g);
    ASSERT_ELEMENTS(picked, 2);
    ASSERT_ELEMENTS(table, 3, 3, 3, 40);
    ck_assert(THCudaTensor_minall(s, product) == 200);
    destroy(g);
}

/* On a GPU, enough rounds for one thread's wait to meet another's launch. */
static bool capture_and_launch_repeatedly(int number)
{
    const int rounds = on_cuda() ? 200 : 10;
    use_new_stream(s);
    THCudaTensor *total = filled(1000, 0);
    for (int round = 0; round < rounds; round++) {
        THCGraph_begin(s);
        THCudaTensor *term = filled(1000, (float)number);
        THCudaTensor_cadd(s, total, total, 1, term);
        THCudaTensor_free(s, term);
        THCGraph *g = THCGraph_end(s);
        THCGraph_launch(s, g);
        THCGraph_free(g);
        THCudaSynchronize(s);
        empty_cache();
    }
    const bool right = THCudaTensor_sumall(s, total) == 1000 * rounds * number;
    THCudaTensor_free(s, total);
    return right;
}

static void capture_on_several_threads(void)
{
    ck_assert(passes_on_threads(4, capture_and_launch_repeatedly));
}

TEST(threads_that_share_a_state_capture_at_once)
{
    run(capture_on_several_threads, false);
}

/* `compute` is first called in a capture, so that its library starts there. */
static void assert_captures_first_use(void (*compute)(THCudaTensor *result, THCudaTensor *input), shape size)
{
    THCudaTensor *input = random_tensor(OF(Float), size, DENSE, -1, 1);
    THCudaTensor *captured = empty_tensor(OF(Float)), *plain = empty_tensor(OF(Float));
    begin();
    compute(captured, input);
    const graph g = end();
    compute(plain, input);
    const value *want = VALUES_OF(plain);
    for (int round = 0; round < 2; round++) {
        empty_cache();
        THCudaTensor_zero(s, captured);
        launch(g);
        ASSERT_VALUES(captured, want, count_of(shape_of(plain)), WITHIN(256, 1));
    }
    destroy(g);
}

static void multiply(THCudaTensor *result, THCudaTensor *input)
{
    THCudaTensor_resize2d(s, result, input->size[0], input->size[0]);
    THCudaTensor_addmm(s, result, 0, result, 1, input, own(THCudaTensor_newTranspose(s, input, 0, 1)));
}

static void factorise(THCudaTensor *result, THCudaTensor *input)
{
    THCudaTensor_qr(s, result, own(THCudaTensor_new(s)), input);
}

/* Each image is a filter too. */
static void convolve(THCudaTensor *result, THCudaTensor *input)
{
    THCudaTensor *rows = own(THCudaTensor_newNarrow(s, input, 2, 0, 5));
    THCudaTensor_conv2Dmm(s, result, 0, input, own(THCudaTensor_newNarrow(s, rows, 3, 0, 5)), 1, 1, "vx");
}

/* In Half, for which cuDNN compiles a kernel. */
static void attend(THCudaTensor *result, THCudaTensor *input)
{
    THCudaHalfTensor *x =
        THCudaHalfTensor_newWithSize4d(s, input->size[0], input->size[1], input->size[2], input->size[3]);
    THCudaHalfTensor *output = THCudaHalfTensor_new(s);
    THCudaHalfTensor_copyCudaFloat(s, x, input);
    THCudaHalfTensor_attention(s, output, NULL, x, x, x, NULL, NULL, NULL, 0.125, TH_CAUSAL, 0);
    THCudaTensor_resizeAs(s, result, input);
    THCudaTensor_copyCudaHalf(s, result, output);
    THCudaHalfTensor_free(s, output);
    THCudaHalfTensor_free(s, x);
}

GRAPH_TEST(cublas_starts)
{
    assert_captures_first_use(multiply, SHAPE(48, 4096));
}

GRAPH_TEST(cusolver_starts)
{
    assert_captures_first_use(factorise, SHAPE(200, 100));
}

GRAPH_TEST(cudnn_starts)
{
    assert_captures_first_use(convolve, SHAPE(16, 8, 28, 28));
}

GRAPH_TEST(cudnn_plans_attention)
{
    assert_captures_first_use(attend, SHAPE(2, 4, 256, 64));
}

TEST(a_capture_begins_on_any_stream_and_gives_it_back)
{
    THCudaTensor *x = VECTOR_OF(OF(Float), 1);
    ASSERT_RAISES(THCGraph_end(state), "no capture");
    ASSERT_RAISES(THCGraph_launch(state, NULL), "graph is NULL");
    THCStream *stream = THCState_getStream(state);
    THCGraph_begin(state);
    THCGraph *empty = THCGraph_end(state);
    THCGraph_begin(state);
    ASSERT_FAILS(THCGraph_launch(state, empty), TH_BAD_ARGUMENT, "during a capture");
    THCudaTensor *doubled = THCudaTensor_new(state);
    THCudaTensor_mul(state, doubled, x, 2);
    THCudaTensor_copy(state, x, doubled);
    THCudaTensor_free(state, doubled);
    THCGraph *g = THCGraph_end(state);
    ck_assert_ptr_eq(THCState_getStream(state), stream);
    THCGraph_launch(state, empty);
    THCGraph_launch(state, g);
    ASSERT_ELEMENTS(x, 2);
    THCGraph_free(g);
    THCGraph_free(empty);
    THCGraph_free(NULL);
}

static bool leave_a_capture_open(int number TH_UNUSED)
{
    THCGraph_begin(s);
    THCudaTensor_free(s, filled(MEGABYTE, 1));
    return true;
}

static void end_a_capturing_thread(void)
{
    const uint64_t before = cached_bytes();
    ck_assert(passes_on_threads(1, leave_a_capture_open));
    ck_assert(cache_empties_to(before));
}

TEST(a_capture_ends_with_its_thread)
{
    run(end_a_capturing_thread, false);
}
