/* What CPU kernels share. They serve TH, and THC's host back end. */
#pragma once

#include "TH/THBFloat16.h"
#include "TH/THHalf.h"
#include "core/base/half.h"
#include "core/base/loop.h"

enum { TH_CACHE_LINE = 64 }; /* bytes */

/* Compiles a function for each vector instruction set; the loader picks one. Put it on innermost loops only. */
#if !defined(__x86_64__) || defined(__clang__) || defined(__SANITIZE_THREAD__)
#define TH_VECTORIZED
#elif __GNUC__ >= 12
#define TH_VECTORIZED __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else /* it can choose by one feature, but not by level */
#define TH_VECTORIZED __attribute__((target_clones("default", "avx2", "avx512f")))
#endif

/* Splits the items [0, count) into one range for each thread worth starting, and runs `body` on each. `cost` is the
 * work in one item, in units of one element of a cheap pointwise op. A body must not fail or raise. */
typedef void th_range_body(const void *context, int64_t first, int64_t end, int thread);
void th_parallel_for(int64_t count, int64_t cost, th_range_body *body, const void *context);
/* How many threads that call would use, for sizing their scratch memory. */
int th_thread_count(int64_t count, int64_t cost);
/* The same with the numbers given. A body's `thread` is the number of its range, and there may be fewer threads. */
void th_run_ranges(int64_t count, int ranges, int threads, th_range_body *body, const void *context);

/* Converts `count` elements; strides are in elements. */
typedef void th_convert_row(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t count);
th_convert_row *th_converter(th_type to, th_type from);

/* Inside a generic file: `number` is what arithmetic on `real` is done in, which is float for a narrow type.
 * LOAD turns a real into a number, and STORE a number into a real. */
#define number TYPED(th_number)
#define LOAD(value) TYPED(th_load)(value)
#define STORE(value) TYPED(th_store)(value)
#define NUMBER_OF(scalar) (IS_FLOATING ? (number)(scalar).f : (number)(scalar).i)

#define TH_DEFINE_NUMBER(Name)                                                                              \
    typedef TH_ELEMENT_OF(TH_COMPUTED_OF(Name)) th_number_##Name;                                           \
    TH_INLINE th_number_##Name th_load_##Name(TH_ELEMENT_OF(Name) value)                                    \
    {                                                                                                       \
        return TH_BY_KIND(Name, value, th_narrow_to_float(TH_##Name, value.x), value);                      \
    }                                                                                                       \
    TH_INLINE TH_ELEMENT_OF(Name) th_store_##Name(th_number_##Name value)                                   \
    {                                                                                                       \
        return (TH_ELEMENT_OF(Name)){TH_BY_KIND(Name, value, th_float_to_narrow(TH_##Name, value), value)}; \
    }
TH_EACH_TYPE(TH_DEFINE_NUMBER)
