#include "TH/THAtomic.h"

#include <stdbool.h>

#define DEFINE_ATOMICS(Suffix, integer)                                                                        \
    void THAtomicSet##Suffix(integer volatile *a, integer newvalue)                                            \
    {                                                                                                          \
        __atomic_store_n(a, newvalue, __ATOMIC_SEQ_CST);                                                       \
    }                                                                                                          \
    integer THAtomicGet##Suffix(integer volatile *a)                                                           \
    {                                                                                                          \
        return __atomic_load_n(a, __ATOMIC_SEQ_CST);                                                           \
    }                                                                                                          \
    integer THAtomicAdd##Suffix(integer volatile *a, integer value)                                            \
    {                                                                                                          \
        return __atomic_fetch_add(a, value, __ATOMIC_SEQ_CST);                                                 \
    }                                                                                                          \
    integer THAtomicCompareAndSwap##Suffix(integer volatile *a, integer oldvalue, integer newvalue)            \
    {                                                                                                          \
        return __atomic_compare_exchange_n(a, &oldvalue, newvalue, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    }

DEFINE_ATOMICS(, int32_t)
DEFINE_ATOMICS(Long, int64_t)
DEFINE_ATOMICS(Ptrdiff, ptrdiff_t)

void THAtomicIncrementRef(int32_t volatile *a)
{
    THAtomicAdd(a, 1);
}

int32_t THAtomicDecrementRef(int32_t volatile *a)
{
    return THAtomicAdd(a, -1) == 1;
}
