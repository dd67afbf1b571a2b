#include "support/fixture.h"

static THLongTensor *random_longs(shape s, layout l)
{
    return random_tensor(HOST(Long), s, l, -99, 99);
}

static shape reversed(shape s)
{
    shape result = s;
    for (int d = 0; d < s.rank; d++)
        result.size[d] = s.size[s.rank - 1 - d];
    return result;
}

TEST(apply_visits_each_tensor_in_its_own_order)
{
    for (int trial = 0; trial < 200; trial++) {
        const shape s = random_shape(4, 5);
        THLongTensor *a = random_longs(s, ANY_INPUT), *b = random_longs(reversed(s), ANY_INPUT);
        THDoubleTensor *r = poisoned_tensor(HOST(Double), s, ANY_OUTPUT);
        const value *x = VALUES_OF(a), *y = VALUES_OF(b);
        value *want = test_alloc(count_of(s), sizeof *want);
        int64_t n = 0;
        TH_TENSOR_APPLY(int64_t, a, want[n] = *a_data * 1000 + y[n]; n++;)
        ck_assert_int_eq(n, count_of(s));
        TH_TENSOR_APPLY3(double, r, int64_t, a, int64_t, b, *r_data = (double)(*a_data * 1000 + *b_data););
        ASSERT_VALUES(r, want, n, EXACT);
        TH_TENSOR_APPLY2(double, r, int64_t, a, *r_data = (double)*a_data;)
        ASSERT_VALUES(r, x, n, EXACT);
    }
}

TEST(apply_d_gives_the_index_along_a_dimension)
{
    const shape s = SHAPE(2, 3, 4);
    for (int dim = 0, inner = 12; dim < 3; inner /= dim < 2 ? (int)s.size[dim + 1] : 1, dim++) {
        THLongTensor *t = random_longs(s, ANY_INPUT);
        int n = 0;
        TH_TENSOR_APPLY_D(int64_t, t, dim, ck_assert_int_eq(*t_dimOffset, n / inner % s.size[dim]); n++;)
        ck_assert_int_eq(n, 24);
    }
}

TEST(break_ends_a_run_and_the_flag_ends_the_loop)
{
    THLongTensor *t = OWN(THLongTensor_newNarrow(random_longs(SHAPE(3, 5), DENSE), 1, 0, 4));
    THLongTensor *empty = empty_tensor(HOST(Long));
    int runs = 0, visits = 0;
    TH_TENSOR_APPLY(int64_t, t, runs++; break;)
    TH_TENSOR_APPLY(int64_t, t, visits++; TH_TENSOR_APPLY_hasFinished = 1; break;)
    TH_TENSOR_APPLY(int64_t, empty, visits++;)
    ck_assert(runs == 3 && visits == 1);
}

TEST(parallel_apply_covers_every_element_once)
{
    const shape s = SHAPE(37, 41, 29);
    THLongTensor *a = random_longs(s, TRANSPOSED), *b = random_longs(s, NARROWED), *r = random_longs(s, STRIDED);
    value *want = VALUES_OF(r), total = 0;
    const value *x = VALUES_OF(a), *y = VALUES_OF(b);
    for (int64_t i = 0; i < count_of(s); i++)
        total += want[i] += x[i] + x[i] * y[i];
    int64_t sum = 0;
    TH_TENSOR_APPLY2_OMP(0, 0, 0, int64_t, r, int64_t, a, *r_data += *a_data;)
    TH_TENSOR_APPLY3_OMP(0, 0, 0, 0, int64_t, r, int64_t, a, int64_t, b, *r_data += *a_data * *b_data;)
    TH_TENSOR_APPLY_REDUCTION_OMP(int64_t, r, + : sum, sum += *r_data;)
    ASSERT_VALUES(r, want, count_of(s), EXACT);
    ck_assert(sum == total);
}

TEST(dim_apply_visits_slices_with_the_first_dimension_fastest)
{
    THLongTensor *x = random_longs(SHAPE(2, 5, 3), ANY_INPUT), *last = random_longs(SHAPE(2, 1, 3), ANY_OUTPUT);
    THLongTensor *order = random_longs(SHAPE(2, 1, 3), ANY_OUTPUT);
    const value *v = VALUES_OF(x);
    int n = 0;
    TH_TENSOR_DIM_APPLY(int64_t, x, 1, ck_assert_int_eq(TH_TENSOR_DIM_APPLY_counter[2], n / 2); n++;)
    TH_TENSOR_DIM_APPLY2(int64_t, last, int64_t, x, 1, *last_data = x_data[(x_size - 1) * x_stride];)
    ASSERT_ELEMENTS(last, v[12], v[13], v[14], v[27], v[28], v[29]);
    TH_TENSOR_DIM_APPLY3(int64_t, order, int64_t, last, int64_t, x, 1, TH_TENSOR_DIM_APPLY3_SIZE_EQ_EXCEPT_DIM,
                         *order_data = n++;)
    ASSERT_ELEMENTS(order, 6, 8, 10, 7, 9, 11);
}

static void apply_to(THLongTensor *a, THLongTensor *b)
{
    TH_TENSOR_APPLY2(int64_t, a, int64_t, b, *a_data = *b_data;)
}

static void apply_to_slices(THLongTensor *a, THLongTensor *b, int dim)
{
    TH_TENSOR_DIM_APPLY2(int64_t, a, int64_t, b, dim, *a_data = *b_data;)
}

TEST(loops_refuse_tensors_that_do_not_match)
{
    THLongTensor *a = random_longs(SHAPE(2, 3), DENSE), *b = random_longs(SHAPE(2, 4), DENSE);
    ASSERT_RAISES(apply_to(a, b), "a has 6 elements, but b [2 x 4] has 8");
    ASSERT_RAISES(apply_to_slices(a, b, 0), "differ outside dimension 0");
    ASSERT_RAISES(apply_to_slices(a, b, 2), "invalid dimension 2");
    ASSERT_RAISES(apply_to_slices(a, LONGS(1, 2), 0), "a has 2 dimensions, but b has 1");
}

TEST(fast_access_follows_strides_and_offset)
{
    THLongTensor *t = random_longs(SHAPE(2, 3, 2, 3, 2), STRIDED), *v = random_longs(SHAPE(4), OFFSET);
    THTensor_fastSet5d(t, 1, 2, 0, 1, 1, 500);
    THTensor_fastSet1d(v, 3, THTensor_fastGet5d(t, 1, 2, 0, 1, 1) + 1);
    ck_assert(VALUES_OF(t)[63] == 500 && VALUES_OF(v)[3] == 501);
}
