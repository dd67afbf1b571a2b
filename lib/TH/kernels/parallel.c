#include <omp.h>

#include "TH/kernels/cpu.h"

/* Below this much work for each, waking threads costs more than it saves. */
enum { WORK_PER_THREAD = 32768 };

int th_thread_count(int64_t count, int64_t cost)
{
    int64_t work = 0;
    if (__builtin_mul_overflow(count, cost, &work))
        work = INT64_MAX;
    if (work / WORK_PER_THREAD < 2 || omp_in_parallel())
        return 1;
    return (int)th_min(th_min(count, work / WORK_PER_THREAD), THGetNumThreads());
}

void th_parallel_for(int64_t count, int64_t cost, th_range_body *body, const void *context)
{
    const int threads = th_thread_count(count, cost);
    if (threads == 1) {
        body(context, 0, count, 0);
        return;
    }
    const int64_t share = count / threads, extra = count % threads;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int t = 0; t < threads; t++)
        body(context, t * share + th_min(t, extra), (t + 1) * share + th_min(t + 1, extra), t);
}
