#include "TH/kernels/streaming.h"

#include <string.h>

#include "TH/THGeneral.h"
#include "TH/kernels/avx2.h"
#include "TH/kernels/cpu.h"

enum { BUFFER_BYTES = 4096 };

/* The last cache of a group of cores. sysconf gives the sum over a socket, which a few threads cannot reach. */
typedef struct {
    _Alignas(int64_t) int32_t kilobytes; /* 0 where streaming is not known to pay */
    int32_t sharers;
} cache;

#ifdef __x86_64__
#include <cpuid.h>

static cache find_cache(void)
{
    const unsigned topology_leaf = 0x8000001D, level = 3;
    unsigned kind = 0, shape = 0, sets = 0, flags = 0;
    if (!__builtin_cpu_is("amd") || !th_has_avx2() ||
        !__get_cpuid_count(topology_leaf, level, &kind, &shape, &sets, &flags) || (kind >> 5 & 7) != level)
        return (cache){0, 1};
    const int64_t ways = (shape >> 22) + 1, partitions = (shape >> 12 & 0x3FF) + 1, line = (shape & 0xFFF) + 1;
    return (cache){(int32_t)(ways * partitions * line * (sets + 1) >> 10), (int32_t)(kind >> 14 & 0xFFF) + 1};
}

TH_AVX2 static void stream_lines(char *to, const char *from, int64_t bytes)
{
    for (int64_t at = 0; at < bytes; at += sizeof(__m256i))
        _mm256_stream_si256((void *)(to + at), _mm256_loadu_si256((const void *)(from + at)));
}

void th_end_streams(void)
{
    _mm_sfence();
}
#else
#define find_cache() ((cache){0, 1})
#define stream_lines memcpy

void th_end_streams(void) {}
#endif

/* Up to twice its size, the cache still holds enough of the lines that ordinary stores win. */
bool th_should_stream(int64_t traffic)
{
    static _Atomic cache known;
    cache last = known;
    if (last.sharers == 0)
        known = last = find_cache();
    return last.kilobytes > 0 && traffic >> 10 >= 2L * last.kilobytes * th_ceil_div(THGetNumThreads(), last.sharers);
}

/* Lines that it does not fill get ordinary stores. */
static void stream(char *to, const char *from, int64_t bytes)
{
    const int64_t head = th_min((int64_t)(-(uintptr_t)to % TH_CACHE_LINE), bytes),
                  tail = bytes - (bytes - head) % TH_CACHE_LINE;
    memcpy(to, from, head);
    stream_lines(to + head, from + head, tail - head);
    memcpy(to + tail, from + tail, bytes - tail);
}

/* The body fills a buffer. While that goes out, the inputs' next stretch comes in. */
void th_stream_row(const th_loop *loop, const bool goes_on[], th_row_body *body, const void *context,
                   char *const address[], const int64_t stride[], int64_t count)
{
    _Alignas(TH_CACHE_LINE) char buffer[BUFFER_BYTES];
    const int64_t width = th_width(loop->type[0]);
    char *stretch[TH_MAX_OPERANDS] = {buffer};
    for (int64_t done = 0, length = 0; done < count; done += length) {
        char *to = address[0] + done * width;
        length = th_min((BUFFER_BYTES - (int64_t)((uintptr_t)to % TH_CACHE_LINE)) / width, count - done);
        for (int k = 1; k < loop->operands; k++)
            stretch[k] = address[k] + done * stride[k] * th_width(loop->type[k]);
        body(context, stretch, stride, length);
        for (int k = 1; k < loop->operands; k++) {
            const int64_t bytes = goes_on[k] ? length * th_width(loop->type[k]) : 0;
            for (int64_t at = 0; at < bytes; at += TH_CACHE_LINE)
                __builtin_prefetch(stretch[k] + bytes + at);
        }
        stream(to, buffer, length * width);
    }
}
