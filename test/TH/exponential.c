/* The CPU's exp, whose polynomials are our own. */
#include <float.h>
#include <math.h>

#include "support/fixture.h"

static void check_exponentials(const value *arguments, int count, bool in_double)
{
    void *x = tensor_of(in_double ? HOST(Double) : HOST(Float), SHAPE(count), DENSE, arguments);
    value *want = read_values(in_double ? HOST(Double) : HOST(Float), x);
    for (int i = 0; i < count; i++)
        want[i] = expl(want[i]);
    if (in_double) {
        THDoubleTensor_exp(x, x);
        ASSERT_VALUES((THDoubleTensor *)x, want, count, WITHIN(1, DBL_MIN));
    } else {
        THFloatTensor_exp(x, x);
        ASSERT_VALUES((THFloatTensor *)x, want, count, WITHIN(1, FLT_MIN));
    }
}

TEST(exp_is_accurate_from_underflow_to_overflow)
{
    enum { COUNT = 40001 };
    value *arguments = test_alloc(COUNT, sizeof *arguments);
    for (int in_double = 0; in_double < 2; in_double++) {
        for (int i = 0; i < COUNT; i++)
            arguments[i] = random_real(-1, 1) * (i % 2 ? ldexp(1, (int)random_int(-60, 3)) : in_double ? 760 : 110);
        check_exponentials(arguments, COUNT, in_double);
    }
}

TEST(exp_keeps_its_limits_in_any_lane)
{
    const value limits[] = {NAN,    INFINITY, -INFINITY, 0,      -0.0,   1e30,   -1e30,  88.72,  88.73, -87.34,
                            -103.2, -103.9,   -104.1,    709.78, 709.79, -708.4, -744.4, -745.1, -745.2};
    value arguments[5 * TH_COUNT_OF(limits)];
    for (int i = 0; i < TH_COUNT_OF(arguments); i++)
        arguments[i] = limits[i % TH_COUNT_OF(limits)];
    check_exponentials(arguments, TH_COUNT_OF(arguments), false);
    check_exponentials(arguments, TH_COUNT_OF(arguments), true);
}
