/* Tests of fit, which a true sample fails less than once in 10^5 tries. */
#pragma once

#include "support/fixture.h"

/* Kolmogorov and Smirnov's test, and one for correlation between neighbours. It reorders `values`. */
void assert_distributed(value *values, int64_t count, double (*cdf)(double));
/* Pearson's test that the whole numbers from `first` occur in proportion to `weights`, and no other value at all. */
void assert_frequencies(const value *values, int64_t count, int64_t first, const value *weights, int64_t classes);
