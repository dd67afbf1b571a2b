#include <pthread.h>

#include "support/fixture.h"

#define ASSERT_NEAR(got, want) ck_assert_double_eq_tol(got, want, 1e-13 * fabs(want))

static void *count_up(void *counter)
{
    for (int i = 0; i < 50000; i++)
        THAtomicAddLong(counter, 1);
    return NULL;
}

TEST(atomic_additions_from_threads_all_count)
{
    int64_t counter = 0;
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, count_up, &counter);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(THAtomicGetLong(&counter), 200000);
}

#define CHECK_ATOMICS(type, Suffix)                                                                            \
    do {                                                                                                       \
        type a = 0;                                                                                            \
        THAtomicSet##Suffix(&a, 5);                                                                            \
        ck_assert_int_eq(THAtomicAdd##Suffix(&a, 2), 5);                                                       \
        ck_assert(!THAtomicCompareAndSwap##Suffix(&a, 5, 8) && THAtomicCompareAndSwap##Suffix(&a, 7, 9) == 1); \
        ck_assert_int_eq(THAtomicGet##Suffix(&a), 9);                                                          \
    } while (0)

TEST(atomics_return_what_they_found)
{
    CHECK_ATOMICS(int32_t, );
    CHECK_ATOMICS(int64_t, Long);
    CHECK_ATOMICS(ptrdiff_t, Ptrdiff);
    int32_t references = 1;
    THAtomicIncrementRef(&references);
    ck_assert_int_eq(THAtomicDecrementRef(&references), 0);
    ck_assert_int_eq(THAtomicDecrementRef(&references), 1);
}

TEST(logarithms_add_and_subtract_without_overflow)
{
    ASSERT_NEAR(THLogAdd(log(2), log(3)), log(5));
    ASSERT_NEAR(THLogAdd(1000, 1000), 1000 + log(2));
    ASSERT_NEAR(THLogSub(log(5), log(3)), log(2));
    ASSERT_NEAR(THLogSub(log(50), log(3)), log(47));
    ASSERT_NEAR(THLog2Pi, log(2 * M_PI));
    ck_assert(THLogAdd(THLogZero, 3) == 3 && THLogAdd(-INFINITY, -INFINITY) == -INFINITY && isnan(THLogAdd(NAN, 1)));
    ck_assert(THLogSub(3, 3) == THLogZero && THLogOne == 0);
    ASSERT_RAISES(THLogSub(1, 2), "log_a (1) is below log_b (2)");
    for (int i = 0; i < 200; i++)
        ck_assert_double_eq_tol(THExpMinusApprox(i / 10.0), exp(-i / 10.0), 5e-5);
}

TEST(inline_functions_match_known_values)
{
    const double euler = 0.57721566490153286;
    ASSERT_NEAR(TH_digamma(1), -euler);
    ASSERT_NEAR(TH_digamma(-0.5), 2 - euler - 2 * log(2));
    ASSERT_NEAR(TH_trigamma(1), M_PI * M_PI / 6);
    ASSERT_NEAR(TH_trigamma(-0.5), M_PI * M_PI / 2 + 4);
    ASSERT_NEAR(TH_erfinv(erf(-1.25)), -1.25);
    ASSERT_NEAR(TH_sigmoid(log(3)), 0.75);
    ck_assert(TH_frac(-2.25) == -0.25 && TH_rsqrt(4) == 0.5 && TH_lerp(2, 6, 0.25) == 3);
    ck_assert(TH_fracf(-2.25f) == -0.25 && TH_rsqrtf(4) == 0.5 && TH_lerpf(2, 6, 0.25f) == 3 && TH_sigmoidf(0) == 0.5);
    ck_assert(TH_digammaf(1) == (float)-euler && TH_trigammaf(1) == (float)(M_PI * M_PI / 6));
}
