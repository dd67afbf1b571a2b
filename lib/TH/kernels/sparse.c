/* Sparse products on the CPU. Threads share the entries, and each takes the rows that begin in its share. */
#include "core/ops/sparse.h"

#include <inttypes.h>

#include "TH/THGeneral.h"
#include "TH/kernels/cpu.h"

/* How many columns are summed at a time, and how many entries early a row of the dense matrix is fetched. */
enum { STRIP = 256, LOOK_AHEAD = 4 };

/* The first entry of a row, at or after `entry`. */
static int64_t row_start(const struct th_sparse_product *p, int64_t entry)
{
    while (entry > 0 && entry < p->entries && p->rows[entry] == p->rows[entry - 1])
        entry++;
    return entry;
}

/* Zeroes the rows between those of an entry and the one before it. */
static void zero_gap(const struct th_sparse_product *p, int64_t entry)
{
    const int64_t first = entry > 0 ? p->rows[entry - 1] + 1 : 0, end = entry < p->entries ? p->rows[entry] : p->height;
    const int64_t row_bytes = p->width * th_width(p->type);
    memset(p->result + first * row_bytes, 0, (end - first) * row_bytes);
}

#define TH_GENERIC_FILE "TH/kernels/generic/sparse.c"
#include "TH/THGenerateEveryType.h"

typedef void row_product(const struct th_sparse_product *p, int64_t first, int64_t end, int64_t left);

static void multiply_rows(const void *context, int64_t first, int64_t end, TH_UNUSED int thread)
{
    static row_product *const multiply_row[] = TH_BY_TYPE(multiply_row);
    const struct th_sparse_product *p = context;
    for (int64_t entry = row_start(p, first), next = 0; entry < end; entry = next) {
        next = row_start(p, entry + 1);
        zero_gap(p, entry);
        for (int64_t left = 0; left < p->width; left += STRIP)
            multiply_row[p->type](p, entry, next, left);
    }
}

THStatus th_cpu_sparse_product(TH_UNUSED th_call *call, const struct th_sparse_product *problem)
{
    th_bounded_index bad;
    for (int64_t entry = 0; entry < problem->entries; entry++)
        if (th_is_bad_entry(problem, entry, &bad))
            return th_fail(TH_BAD_INDEX, "index %" PRId64 " is out of range [%" PRId64 ", %" PRId64 "]", bad.index,
                           bad.lowest, bad.highest);
    th_parallel_for(problem->entries, problem->width, multiply_rows, problem);
    zero_gap(problem, problem->entries);
    return TH_OK;
}
