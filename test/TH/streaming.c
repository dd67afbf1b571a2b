/* Results too large for the cache, which some CPUs write past it. One thread has the least cache to outgrow. */
#include "support/fixture.h"

enum { ROWS = 4200, COLUMNS = 2051, UNTOUCHED = -1 };

/* Element (i, j) is 3 i + j. */
static THFloatTensor *ramps(void)
{
    THFloatTensor *t = OWN(THFloatTensor_newWithSize2d(ROWS, COLUMNS));
    float *data = THFloatTensor_data(t);
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++)
            data[i * COLUMNS + j] = (float)(3 * i + j);
    return t;
}

/* A view of `room` whose rows begin anywhere in a cache line, with `gap` elements after each. */
static THFloatTensor *result_in(THFloatTensor *room, int64_t columns, int gap)
{
    THFloatTensor_resize1d(room, 1 + ROWS * (columns + gap) + 16);
    THFloatTensor_fill(room, UNTOUCHED);
    return OWN(THFloatTensor_newWithStorage2d(room->storage, 1, ROWS, columns + gap, columns, 1));
}

static void assert_ramps(THFloatTensor *room, int64_t columns, int gap, int down, int across)
{
    const float *data = THFloatTensor_data(room);
    int64_t wrong = data[0] != UNTOUCHED, at = 1;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < columns + gap; j++)
            wrong += data[at++] != (float)(j < columns ? down * i + across * j : UNTOUCHED);
    while (at < room->size[0])
        wrong += data[at++] != UNTOUCHED;
    ck_assert_int_eq(wrong, 0);
}

TEST(large_results_are_whole_and_stay_in_their_views)
{
    const int usual_threads = THGetNumThreads();
    THFloatTensor *x = ramps(), *room = OWN(THFloatTensor_new());
    THFloatTensor *row = OWN(THFloatTensor_newWithStorage2d(x->storage, 0, ROWS, 0, COLUMNS, 1));
    THFloatTensor *column = OWN(THFloatTensor_newWithStorage2d(x->storage, 0, ROWS, COLUMNS, COLUMNS, 0));
    THIntTensor *integers = OWN(THIntTensor_newWithSize2d(ROWS, COLUMNS));
    THIntTensor_copyFloat(integers, x);
    for (int gap = 0; gap <= 3; gap += 3) {
        THSetNumThreads(gap ? 1 : 2);
        THFloatTensor_mul(result_in(room, COLUMNS, gap), x, 2);
        assert_ramps(room, COLUMNS, gap, 6, 2);
        THFloatTensor_cadd(result_in(room, COLUMNS, gap), x, 4, row);
        assert_ramps(room, COLUMNS, gap, 3, 5);
        THFloatTensor_cadd(result_in(room, COLUMNS, gap), x, 4, column);
        assert_ramps(room, COLUMNS, gap, 15, 1);
        THFloatTensor_copyInt(result_in(room, COLUMNS, gap), integers);
        assert_ramps(room, COLUMNS, gap, 3, 1);
    }
    THSetNumThreads(usual_threads);
}

TEST(a_large_result_of_short_rows_is_whole)
{
    enum { SHORT = 7, LONG = ROWS * (COLUMNS / SHORT) };
    const int usual_threads = THGetNumThreads();
    THFloatTensor *x = OWN(THFloatTensor_newWithStorage2d(ramps()->storage, 0, LONG, SHORT, SHORT, 1));
    THFloatTensor *row = OWN(THFloatTensor_newWithStorage2d(x->storage, 0, LONG, 0, SHORT, 1));
    THFloatTensor *sums = OWN(THFloatTensor_new());
    THSetNumThreads(1);
    THFloatTensor_cadd(sums, x, 1, row);
    THSetNumThreads(usual_threads);
    const float *terms = THFloatTensor_data(x), *got = THFloatTensor_data(sums);
    int64_t wrong = 0;
    for (int i = 0; i < LONG * SHORT; i++)
        wrong += got[i] != terms[i] + (float)(i % SHORT);
    ck_assert_int_eq(wrong, 0);
}
