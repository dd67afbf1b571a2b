/* Stands in for the part of the compiler's runtime that asks an x86 for its features, and finds none. A library linked
 * with it takes the plain path at each __builtin_cpu_supports, and the default form of each TH_VECTORIZED function.
 * With FIND_AVX2 in the environment, __builtin_cpu_supports finds AVX2 and FMA, and still no AVX-512. */
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
unsigned __cpu_model[4], __cpu_features2[16];

int __cpu_indicator_init(void)
{
    return 0;
}

__attribute__((constructor)) static void find_avx2(void)
{
    enum { FEATURES = 3, AVX2 = 1 << 10, FMA = 1 << 14 }; /* fixed by libgcc's ABI */
    __cpu_model[FEATURES] = getenv("FIND_AVX2") ? AVX2 | FMA : 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)
