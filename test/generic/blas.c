/* Tensor products. Factors are small whole numbers, so every order of summation gives the exact result. */
#include "support/matrix.h"

#define FACTOR(s, l) ((Tensor *)whole_tensor(OF(Real), s, l))

typedef void TYPED(product)(STATE Tensor *, real, Tensor *, real, Tensor *, Tensor *);

/* The sizes are batches, rows, depth and columns. The result has one matrix for each batch, or their sum. */
static void TYPED(check_product)(TYPED(product) * multiply, const int64_t size[4], shape result, Tensor *a, Tensor *b)
{
    const int64_t rows = size[1], depth = size[2], columns = size[3], count = count_of(result);
    const int beta = (int)random_int(0, 2), alpha = (int)random_int(1, 2), target = (int)random_int(0, 2);
    Tensor *t = beta ? FACTOR(result, target ? ANY_INPUT : ANY_OUTPUT) : POISONED(result, ANY_OUTPUT);
    Tensor *r = target == 0 ? t : target == 1 ? EMPTY() : POISONED(result, ANY_OUTPUT);

    value *want = VALUES_OF(t), *left = VALUES_OF(a), *right = VALUES_OF(b);
    for (int64_t i = 0; i < count; i++)
        want[i] = beta ? beta * want[i] : 0;
    for (int64_t batch = 0; batch < size[0]; batch++) {
        const matrix p = times((matrix){rows, depth, left + batch * rows * depth},
                               (matrix){depth, columns, right + batch * depth * columns});
        for (int64_t i = 0; i < rows * columns; i++)
            want[(batch * rows * columns + i) % count] += alpha * p.at[i];
    }
    multiply(PASS_STATE r, REAL(beta), t, REAL(alpha), a, b);
    ASSERT_SHAPE(r, result);
    ASSERT_VALUES(r, want, count, EXACT);
}

TYPED_TEST(addmm_in_any_layout_across_tile_edges)
{
    const int64_t edges[][3] = {{32, 64, 32},  {33, 17, 65},  {70, 65, 5},   {3, 130, 70},   {260, 3, 33},
                                {129, 70, 66}, {130, 4, 130}, {130, 5, 130}, {128, 32, 128}, {31, 40, 9}};
    for (int trial = 0; trial < 60; trial++) {
        const int64_t small[] = {random_int(1, 5), random_int(1, 5), random_int(1, 5)};
        const int64_t *s = trial < TH_COUNT_OF(edges) ? edges[trial] : small;
        TYPED(check_product)
        (TENSOR(addmm), (int64_t[]){1, s[0], s[1], s[2]}, SHAPE(s[0], s[2]), FACTOR(SHAPE(s[0], s[1]), ANY_INPUT),
         FACTOR(SHAPE(s[1], s[2]), ANY_INPUT));
    }
}

TYPED_TEST(addmm_takes_each_layout_of_a_large_factor)
{
    for (layout l = DENSE; l <= EXPANDED; l++)
        TYPED(check_product)
    (TENSOR(addmm), (int64_t[]){1, 40, 24, 36}, SHAPE(40, 36), FACTOR(SHAPE(40, 24), l),
     FACTOR(SHAPE(24, 36), EXPANDED - l));
}

#if IN_THC
TYPED_TEST(addmm_copies_no_operand_that_blas_can_describe)
{
    for (layout l = DENSE; l < STRIDED; l++) {
        Tensor *a = FACTOR(SHAPE(70, 80), l), *b = FACTOR(SHAPE(80, 60), NARROWED - l), *t = FACTOR(SHAPE(70, 60), l);
        THCCachingAllocator_resetPeaks(0);
        CALL(addmm, t, REAL(1), t, REAL(1), a, b);
        ck_assert_uint_eq(THCCachingAllocator_maxMemoryAllocated(0), THCCachingAllocator_currentMemoryAllocated(0));
    }
}
#endif

TYPED_TEST(addmv_of_short_long_and_skinny_matrices)
{
    const int64_t shapes[][2] = {{1, 1},    {5, 3},    {1, 300},   {300, 1},   {700, 9}, {300, 16},
                                 {68, 272}, {67, 131}, {3, 20001}, {16, 4096}, {2101, 5}};
    for (int i = 0; i < TH_COUNT_OF(shapes) * 3; i++) {
        const int64_t m = shapes[i / 3][0], n = shapes[i / 3][1];
        TYPED(check_product)
        (TENSOR(addmv), (int64_t[]){1, m, n, 1}, SHAPE(m),
         FACTOR(SHAPE(m, n), i % 3 == 0   ? DENSE
                             : i % 3 == 1 ? TRANSPOSED
                                          : ANY_INPUT),
         FACTOR(SHAPE(n), i % 3 == 0 ? DENSE : ANY_INPUT));
    }
}

TYPED_TEST(addr_is_the_outer_product)
{
    const int64_t shapes[][2] = {{1, 1}, {1, 7}, {7, 1}, {5, 3}, {64, 128}, {131, 67}, {3, 2100}};
    for (int i = 0; i < TH_COUNT_OF(shapes) * 3; i++) {
        const int64_t m = shapes[i / 3][0], n = shapes[i / 3][1];
        TYPED(check_product)
        (TENSOR(addr), (int64_t[]){1, m, 1, n}, SHAPE(m, n), FACTOR(SHAPE(m), ANY_INPUT), FACTOR(SHAPE(n), ANY_INPUT));
    }
}

TYPED_TEST(a_plain_outer_product_ignores_the_old_values)
{
    Tensor *r = POISONED(SHAPE(2, 2, 3), ANY_OUTPUT);
    CALL(baddbmm, r, REAL(0), r, REAL(1), TENSOR_OF(SHAPE(2, 2, 1), 1, 2, 3, 4),
         TENSOR_OF(SHAPE(2, 1, 3), 1, 2, 3, 4, 5, 6));
    ASSERT_ELEMENTS(r, 1, 2, 3, 2, 4, 6, 12, 15, 18, 16, 20, 24);
}

TYPED_TEST(baddbmm_and_addbmm_in_any_layout)
{
    const int64_t edges[][4] = {{3, 34, 9, 35}, {70, 16, 16, 16}, {5, 40, 33, 1}, {4, 1, 33, 40}, {3, 40, 1, 37}};
    for (int trial = 0; trial < 30; trial++) {
        const int64_t small[] = {random_int(1, 4), random_int(1, 4), random_int(1, 4), random_int(1, 4)};
        const int64_t *s = trial < TH_COUNT_OF(edges) ? edges[trial] : small;
        Tensor *a = FACTOR(SHAPE(s[0], s[1], s[2]), ANY_INPUT), *b = FACTOR(SHAPE(s[0], s[2], s[3]), ANY_INPUT);
        TYPED(check_product)(TENSOR(baddbmm), s, SHAPE(s[0], s[1], s[3]), a, b);
        TYPED(check_product)(TENSOR(addbmm), s, SHAPE(s[1], s[3]), a, b);
    }
}

#if IS_FLOATING
TYPED_TEST(products_have_every_remainder_of_a_tile)
{
    for (int trial = 0; trial < 80; trial++) {
        const int64_t s[] = {random_int(1, 3), 2 + trial % 16, random_int(2, 37), random_int(2, trial % 2 ? 35 : 100)};
        const layout layouts[] = {DENSE, TRANSPOSED, ANY_INPUT};
        TYPED(check_product)
        (TENSOR(baddbmm), s, SHAPE(s[0], s[1], s[3]), FACTOR(SHAPE(s[0], s[1], s[2]), layouts[trial % 3]),
         FACTOR(SHAPE(s[0], s[2], s[3]), layouts[trial / 3 % 3]));
    }
}

/* On a GPU, a few columns are a batch of vectors, and a large shallow product is stored in packs. */
TYPED_TEST(products_have_few_columns_or_few_terms)
{
    const int64_t sizes[][4] = {
        {1, 2, 343, 131}, {1, 300, 256, 7}, {1, 4, 1100, 2100}, {3, 203, 3, 2004}, {1, 9001, 4, 132}};
    for (int trial = 0; trial < (on_cuda() ? 3 * TH_COUNT_OF(sizes) : 4); trial++) {
        const int64_t *s = sizes[on_cuda() ? trial / 3 : trial / 2];
        const layout l = trial % 2 ? TRANSPOSED : DENSE;
        TYPED(check_product)
        (TENSOR(baddbmm), s, SHAPE(s[0], s[1], s[3]), FACTOR(SHAPE(s[0], s[1], s[2]), l),
         FACTOR(SHAPE(s[0], s[2], s[3]), l));
    }
}

/* Some CPUs take a few samples and a layer's weights with the lanes along the depth, and pack nothing. */
TYPED_TEST(a_few_rows_meet_transposed_weights_of_any_size)
{
    for (int trial = 0; trial < 24; trial++) {
        const int64_t s[] = {random_int(1, 3), 1 + trial % 9, 64 + trial * 5, random_int(1, trial % 3 ? 140 : 9)};
        Tensor *weights = OWN(CALL(newTranspose, FACTOR(SHAPE(s[0], s[3], s[2]), trial % 5 ? DENSE : NARROWED), 1, 2));
        TYPED(check_product)
        (TENSOR(baddbmm), s, SHAPE(s[0], s[1], s[3]), FACTOR(SHAPE(s[0], s[1], s[2]), ANY_INPUT), weights);
    }
}

TYPED_TEST(products_cross_the_edges_of_blocks)
{
    const int64_t sizes[][4] = {
        {1, 270, 5, 275}, {1, 131, 3, 2100}, {2, 9, 650, 35}, {1, 70, 512, 70}, {41, 23, 19, 27}};
    for (int trial = 0; trial < 2 * TH_COUNT_OF(sizes); trial++) {
        const int64_t *s = sizes[trial / 2];
        const layout l = trial % 2 ? TRANSPOSED : DENSE;
        TYPED(check_product)
        (TENSOR(baddbmm), s, SHAPE(s[0], s[1], s[3]), FACTOR(SHAPE(s[0], s[1], s[2]), l),
         FACTOR(SHAPE(s[0], s[2], s[3]), l));
    }
}
#endif

#if IS_TYPE(Double)
TYPED_TEST(addbmm_sums_large_batches_in_steps)
{
    TYPED(check_product)
    (TENSOR(addbmm), (int64_t[]){3, 250, 500, 2}, SHAPE(250, 2), FACTOR(SHAPE(3, 250, 500), DENSE),
     FACTOR(SHAPE(3, 500, 2), DENSE));
}
#endif

TYPED_TEST(dot_needs_only_equal_counts_and_sums_widely)
{
    const shape shapes[] = {SHAPE(1), SHAPE(3, 5), SHAPE(17, 2, 31), SHAPE(70001)};
    for (int i = 0; i < TH_COUNT_OF(shapes) * 2; i++) {
        const int64_t count = count_of(shapes[i / 2]);
        const layout l = i % 2 ? ANY_INPUT : DENSE;
        Tensor *x = RANDOM(shapes[i / 2], l, 0, 15), *y = RANDOM(SHAPE(count), l, 0, 15);
        const value want = times(transposed((matrix){count, 1, VALUES_OF(x)}), MATRIX_OF(y)).at[0];
        ASSERT_VALUE(IS_FLOATING ? (IS_TYPE(Double) ? TH_Double : TH_Float) : TH_Long, CALL(dot, x, y), want,
                     WITHIN(16, 0));
    }
    ck_assert(CALL(dot, EMPTY(), EMPTY()) == 0);
}

TYPED_TEST(a_product_may_replace_its_factors)
{
    Tensor *m = TENSOR_OF(SHAPE(2, 2), 1, 2, 4, 5), *v = VECTOR(1, 2);
    CALL(addmv, v, REAL(1), v, REAL(1), m, v);
    ASSERT_ELEMENTS(v, 6, 16);
    CALL(addmm, m, REAL(0), m, REAL(1), m, m);
    ASSERT_ELEMENTS(m, 9, 12, 24, 33);
}

TYPED_TEST(an_alpha_of_zero_ignores_the_factors)
{
    Tensor *r = EMPTY(), *t = FACTOR(SHAPE(40, 40), DENSE), *poison = POISONED(SHAPE(40, 40), DENSE);
    CALL(addmm, r, REAL(1), t, REAL(0), poison, poison);
    ASSERT_VALUES(r, VALUES_OF(t), 1600, EXACT);
    CALL(addmv, r, REAL(2), VECTOR(1, 2), REAL(0), POISONED(SHAPE(2, 3), DENSE), POISONED(SHAPE(3), DENSE));
    ASSERT_ELEMENTS(r, 2, 4);
}

TYPED_TEST(products_refuse_shapes_that_do_not_fit)
{
    Tensor *r = VECTOR(7), *m = FACTOR(SHAPE(2, 3), DENSE), *v = VECTOR(1, 2), *batch = FACTOR(SHAPE(2, 3, 3), DENSE);
    ASSERT_RAISES(CALL(addmm, r, REAL(1), m, REAL(1), m, m),
                  "size mismatch: cannot multiply mat1 of size [2 x 3] by mat2");
    ASSERT_RAISES(CALL(addmm, r, REAL(1), m, REAL(1), m, v), "mat2");
    ASSERT_RAISES(CALL(addmv, r, REAL(1), v, REAL(1), m, v), "cannot multiply");
    ASSERT_RAISES(CALL(addr, r, REAL(0), m, REAL(1), v, v), "[2 x 2]");
    ASSERT_RAISES(CALL(baddbmm, r, REAL(1), batch, REAL(1), batch, FACTOR(SHAPE(1, 3, 3), DENSE)), "cannot multiply");
    ASSERT_RAISES(CALL(addbmm, r, REAL(1), m, REAL(1), EMPTY(), batch), "batch1");
    ASSERT_RAISES(CALL(dot, m, v), "src");
    ASSERT_ELEMENTS(r, 7);
}

#if IS_NARROW
TYPED_TEST(addmv_down_the_columns_of_a_large_narrow_matrix)
{
    TYPED(check_product)
    (TENSOR(addmv), (int64_t[]){1, 4096, 1024, 1}, SHAPE(4096), FACTOR(SHAPE(4096, 1024), TRANSPOSED),
     FACTOR(SHAPE(1024), ANY_INPUT));
}

/* Sizes {batches, rows, depth, columns} that the CPU cuts into several tiles or panels, the last of them partial. */
TYPED_TEST(narrow_products_cross_the_edges_of_tiles_and_panels)
{
    const int64_t sizes[][4] = {{1, 515, 7, 33},   {2, 17, 1031, 19}, {1, 67, 515, 3},  {1, 3, 515, 67},
                                {3, 131, 40, 133}, {2, 67, 2085, 1},  {1, 1031, 35, 1}, {2, 1, 70, 1031}};
    for (int trial = 0; trial < 3 * TH_COUNT_OF(sizes); trial++) {
        const int64_t *s = sizes[trial / 3];
        const layout l = (layout[]){DENSE, TRANSPOSED, ANY_INPUT}[trial % 3];
        TYPED(check_product)
        (TENSOR(baddbmm), s, SHAPE(s[0], s[1], s[3]), FACTOR(SHAPE(s[0], s[1], s[2]), l),
         FACTOR(SHAPE(s[0], s[2], s[3]), l));
    }
}

TYPED_TEST(narrow_products_accumulate_in_float)
{
    Tensor *ones = RANDOM(SHAPE(40, 4096), DENSE, 1, 1), *r = POISONED(SHAPE(40, 40), DENSE);
    CALL(addmm, r, REAL(0), r, REAL(1), ones, OWN(CALL(newTranspose, ones, 0, 1)));
    ASSERT_VALUES(r, VALUES_OF(RANDOM(SHAPE(1600), DENSE, 4096, 4096)), 1600, EXACT);
    ck_assert(CALL(dot, ones, ones) == 40 * 4096);
}
#endif

#undef FACTOR
