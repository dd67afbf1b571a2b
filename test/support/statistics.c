#include "support/statistics.h"

/* The normal distribution's tail beyond this many deviations holds 3 in 10^6. */
static const double DEVIATIONS = 4.5;

static int ascending(const void *a, const void *b)
{
    return (*(const value *)a > *(const value *)b) - (*(const value *)a < *(const value *)b);
}

void assert_distributed(value *values, int64_t count, double (*cdf)(double))
{
    const double n = (double)count;
    for (int64_t i = 0; i < count; i++)
        values[i] = cdf((double)values[i]);
    for (int lag = 1; lag <= 8; lag *= 2) {
        value correlation = 0;
        for (int64_t i = lag; i < count; i++)
            correlation += 12 * (values[i] - 0.5) * (values[i - lag] - 0.5) / n;
        ck_assert_msg(fabsl(correlation) < DEVIATIONS / sqrt(n), "the correlation at lag %d is %Lg", lag, correlation);
    }
    qsort(values, count, sizeof *values, ascending);
    value distance = 0;
    for (int64_t i = 0; i < count; i++)
        distance = fmaxl(distance, fabsl(values[i] - ((double)i + 0.5) / n));
    ck_assert_msg(distance < 2.5 / sqrt(n), "the distribution function is off by %Lg", distance);
}

void assert_frequencies(const value *values, int64_t count, int64_t first, const value *weights, int64_t classes)
{
    int64_t *seen = test_alloc(classes, sizeof *seen);
    for (int64_t i = 0; i < count; i++) {
        const value k = values[i] - first;
        if (!(k >= 0 && k < classes && k == floorl(k) && weights[(int64_t)k] > 0))
            ck_abort_msg("element %ld is %Lg, which cannot occur", (long)i, values[i]);
        seen[(int64_t)k]++;
    }
    value total = 0, chi_square = 0, freedom = -1;
    for (int64_t k = 0; k < classes; k++)
        total += weights[k];
    for (int64_t k = 0; k < classes; k++) {
        const value expected = weights[k] / total * count;
        chi_square += expected > 0 ? (seen[k] - expected) * (seen[k] - expected) / expected : 0;
        freedom += expected > 0;
    }
    /* By Wilson and Hilferty, the cube root of the statistic is nearly normal. */
    const value variance = 2 / (9 * freedom);
    ck_assert_msg(freedom == 0 || cbrtl(chi_square / freedom) < 1 - variance + DEVIATIONS * sqrtl(variance),
                  "chi-square is %Lg with %Lg degrees of freedom", chi_square, freedom);
}
