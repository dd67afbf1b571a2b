/* The CPU's lgamma of Floats, whose series are our own. */
#include <math.h>
#include <string.h>

#include "support/fixture.h"

static void check_log_gammas(const value *arguments, int count)
{
    THFloatTensor *x = tensor_of(HOST(Float), SHAPE(count), DENSE, arguments);
    value *want = VALUES_OF(x);
    for (int i = 0; i < count; i++)
        want[i] = lgammal(want[i]);
    THFloatTensor_lgamma(x, x);
    ASSERT_VALUES(x, want, count, WITHIN(4, 0));
}

TEST(lgamma_is_accurate_at_every_magnitude)
{
    enum { COUNT = 40001 };
    value *arguments = test_alloc(COUNT, sizeof *arguments);
    for (int i = 0; i < COUNT; i++) {
        const uint32_t bits = (uint32_t)random_int(0, UINT32_MAX);
        float any = 0;
        memcpy(&any, &bits, sizeof any);
        arguments[i] = i % 2 ? any : random_real(-12, 12);
    }
    check_log_gammas(arguments, COUNT);
}

TEST(lgamma_is_accurate_beside_its_zeros_and_poles)
{
    enum { NEIGHBOURS = 300 };
    const float places[] = {1, 2, -2.4570247F, -2.7476826F, 0, -0.0F, -1, -7, 8, -0x1p23F, INFINITY, -INFINITY};
    for (int p = 0; p < TH_COUNT_OF(places); p++) {
        value arguments[2 * NEIGHBOURS];
        float below = places[p], above = places[p];
        for (int i = 0; i < NEIGHBOURS; i++) {
            arguments[i] = below, arguments[NEIGHBOURS + i] = above;
            below = nextafterf(below, -INFINITY), above = nextafterf(above, INFINITY);
        }
        check_log_gammas(arguments, 2 * NEIGHBOURS);
    }
}
