#include "core/ops/index.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "TH/kernels/cpu.h"
#include "TH/kernels/index_layout.h"
#include "TH/kernels/narrow_slices.h"
#include "core/base/copy.h"

/* What one thread does: all of `loop`, but of whole rows only those at the positions [first, end). */
typedef struct {
    th_index_action action;
    th_index_range range;
    th_loop loop;
    const th_loop *places;
    uint64_t first, end;
} index_work;

/* Runs the two innermost dimensions of the loop. */
typedef void index_plane(const index_work *work, char *const address[]);

/* Whether each row of the loop has a single index. */
static bool moves_rows(const th_loop *loop)
{
    return loop->stride[0][TH_INDEX] == 0;
}

static inline int64_t offset_of(const th_loop *places, uint64_t position)
{
    uint64_t offset = 0;
    for (int d = 0; d < places->rank - 1; position /= places->size[d++])
        offset += position % places->size[d] * places->stride[d][0];
    return (int64_t)(offset + position * places->stride[places->rank - 1][0]);
}

/* The processor cannot foresee the next row, but streams a long one once it has begun. */
enum { ROWS_AHEAD = 12, OWN_ROWS = 128, ELEMENTS_AHEAD = 32, PREFETCH_BYTES = 256 };
enum { BAND = 64, BAND_ROWS_AHEAD = 4 }; /* the fewest columns that are done together */

static inline void prefetch_row(const void *row, int64_t bytes)
{
    for (int64_t i = 0; i < th_min(bytes, PREFETCH_BYTES); i += TH_CACHE_LINE)
        __builtin_prefetch((const char *)row + i);
}

/* Gathers rows of `piece` to twice that many bytes. */
TH_INLINE void gather_rows_by(int64_t piece, const index_work *work, char *const address[])
{
    const th_loop *loop = &work->loop;
    const int64_t width = th_width(loop->type[TH_TABLE]), bytes = loop->size[0] * width, rows = loop->size[1];
    const int64_t pitch = work->places->stride[0][0] * width, base = work->range.base;
    const int64_t values_down = loop->stride[1][TH_VALUES] * width, table_down = loop->stride[1][TH_TABLE] * width;
    const int64_t index_down = loop->stride[1][TH_INDEX], *index = (const int64_t *)address[TH_INDEX];
    char *values = address[TH_VALUES];
    const char *table = address[TH_TABLE];
    for (int64_t row = 0; row < rows; row++, values += values_down, index += index_down, table += table_down) {
        if (piece >= TH_CACHE_LINE / 2 && row + ROWS_AHEAD < rows)
            prefetch_row(table + (index[ROWS_AHEAD * index_down] - base) * pitch, 2 * piece);
        const char *entries = table + (*index - base) * pitch;
        memcpy(values, entries, piece);
        memcpy(values + bytes - piece, entries + bytes - piece, piece);
    }
}

/* Dense rows that are too short to pay for a call of memcpy. */
TH_VECTORIZED static void gather_short_rows(const index_work *work, char *const address[])
{
    const int64_t bytes = work->loop.size[0] * th_width(work->loop.type[TH_TABLE]);
    if (bytes > 64)
        gather_rows_by(64, work, address);
    else if (bytes > 32)
        gather_rows_by(32, work, address);
    else if (bytes > 16)
        gather_rows_by(16, work, address);
    else if (bytes > 8)
        gather_rows_by(8, work, address);
    else
        gather_rows_by(4, work, address);
}

static bool has_short_dense_rows(const index_work *work)
{
    const int64_t *along = work->loop.stride[0], bytes = work->loop.size[0] * th_width(work->loop.type[TH_TABLE]);
    return along[TH_INDEX] == 0 && along[TH_VALUES] == 1 && along[TH_TABLE] == 1 && work->places->rank == 1 &&
           !work->range.wraps && bytes >= 4 && bytes <= 128;
}

#define TH_GENERIC_FILE "TH/kernels/generic/index.c"
#include "TH/THGenerateEveryType.h"

typedef struct {
    th_index_range range;
    th_loop loop;
    atomic_int_fast64_t *first_bad; /* a step of the loop */
} index_search;

TH_VECTORIZED static bool has_bad_index(const int64_t *index, int64_t stride, int64_t count, th_index_range range)
{
    const uint64_t lowest = th_lowest_index(range), span = th_highest_index(range) - lowest;
    uint64_t bad = 0;
    if (stride == 1)
        for (int64_t i = 0; i < count; i++)
            bad |= index[i] - lowest > span;
    else
        for (int64_t i = 0; i < count; i++)
            bad |= index[i * stride] - lowest > span;
    return bad;
}

static const int64_t *index_at(const th_loop *loop, int64_t step)
{
    char *address = NULL;
    th_loop_addresses(loop, step, &address);
    return (const int64_t *)address;
}

static void note_bad_step(const index_search *search, int64_t step)
{
    while (!th_is_bad_index(search->range, *index_at(&search->loop, step)))
        step++;
    int_fast64_t known = *search->first_bad;
    while (step < known && !atomic_compare_exchange_weak(search->first_bad, &known, step))
        ;
}

/* It works backwards, a stretch at a time, which leaves in the cache the indices that are needed first. */
static void search_range(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    enum { STRETCH = 1 << 15 };
    const index_search *search = context;
    const th_loop *loop = &search->loop;
    for (int64_t run = 0; end > first; end -= run) {
        run = th_min(th_min(end - first, STRETCH), (end - 1) % loop->size[0] + 1);
        if (has_bad_index(index_at(loop, end - run), loop->stride[0][0], run, search->range))
            note_bad_step(search, end - run);
    }
}

static THStatus check_indices(const struct th_index *problem)
{
    const th_view index = th_distinct_indices(problem);
    atomic_int_fast64_t first_bad = INT64_MAX;
    index_search search;
    search.range = problem->range;
    search.first_bad = &first_bad;
    th_plan(&search.loop, (const th_view *[]){&index}, 1, TH_MEMORY_ORDER);
    th_parallel_for(search.loop.count, 1, search_range, &search);
    if (first_bad == INT64_MAX)
        return TH_OK;
    return th_fail_at(
        TH_BAD_INDEX, problem->index_arg.position, "index %" PRId64 " is out of range [%" PRId64 ", %" PRId64 "]",
        *index_at(&search.loop, first_bad), th_lowest_index(problem->range), th_highest_index(problem->range));
}

enum { BY_POSITION = -1, UNDIVIDED = -2 };

typedef struct {
    index_work whole;
    index_plane *plane;
    int split;    /* a dimension of the loop, or one of the above */
    int64_t band; /* the columns of a plane that are done together */
} index_job;

/* Threads must write apart, and meet repeated indices in order. So a scatter is never split along the indexed
 * dimension, in which the table stays put; but each thread can take the rows at its own share of the positions. */
static int choose_split(const index_work *work)
{
    enum { AMPLE = 256, ENOUGH_EACH = 8 };
    const th_loop *loop = &work->loop;
    const int64_t enough = (int64_t)ENOUGH_EACH * THGetNumThreads();
    int split = UNDIVIDED;
    for (int d = 0; d < loop->rank; d++) {
        const bool apart = work->action == TH_GATHER || loop->stride[d][TH_TABLE] != 0;
        if (apart && (split < 0 || loop->size[d] >= th_min(enough, loop->size[split])))
            split = d;
    }
    const bool cuts_short_rows = split == 0 && moves_rows(loop) && loop->size[0] < work->range.length * AMPLE;
    return cuts_short_rows && work->action != TH_GATHER ? BY_POSITION : split;
}

static void run_share(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const index_job *job = context;
    index_work work = job->whole;
    th_loop *loop = &work.loop;
    if (job->split == BY_POSITION) {
        work.first = first;
        work.end = end;
    } else if (job->split != UNDIVIDED) {
        for (int k = 0; k < TH_INDEX_OPERANDS; k++)
            loop->data[k] += first * loop->stride[job->split][k] * th_width(loop->type[k]);
        loop->count = loop->count / loop->size[job->split] * (end - first);
        loop->size[job->split] = end - first;
    }
    index_work band = work;
    const int64_t planes = loop->rank > 2 ? loop->size[2] : 1; /* which need no division to find */
    for (int64_t step = 0; step < loop->count; step += loop->size[0] * loop->size[1] * planes) {
        char *corner[TH_INDEX_OPERANDS], *address[TH_INDEX_OPERANDS];
        th_loop_addresses(loop, step, corner);
        for (int64_t plane = 0; plane < planes; plane++) {
            for (int64_t column = 0; column < loop->size[0]; column += band.loop.size[0]) {
                for (int k = 0; k < TH_INDEX_OPERANDS; k++)
                    address[k] = corner[k] + (column * loop->stride[0][k] + (plane ? plane * loop->stride[2][k] : 0)) *
                                                 th_width(loop->type[k]);
                band.loop.size[0] = th_min(job->band, loop->size[0] - column);
                job->plane(&band, address);
            }
        }
    }
}

/* Where the rows of a plane meet the same lines of the table, a band of columns keeps those in the cache. The order
 * along the indexed dimension stays as it is. */
static int64_t choose_band(th_loop *loop, const th_loop *places)
{
    const int64_t pitch = places->stride[0][0], bytes = th_width(loop->type[TH_TABLE]);
    const bool along_index = loop->stride[0][TH_TABLE] == 0;
    /* Short rows that all take the same indices are turned, so that each index moves a run, unless they move whole. */
    const bool whole = moves_rows(loop) && loop->stride[0][TH_TABLE] == 1;
    if (!whole && loop->stride[1][TH_INDEX] == 0 && loop->size[0] < TH_SHORT_INDEX_ROW &&
        loop->size[1] >= 4 * loop->size[0]) {
        th_swap_loop_dims(loop, 0, 1);
        return 4L * BAND;
    }
    int partner = 0; /* if the rows lie along the index, the table's closest dimension; otherwise the indexed one */
    for (int d = 1; d < loop->rank; d++) {
        const int64_t stride = loop->stride[d][TH_TABLE];
        if (along_index ? stride != 0 && stride < (partner ? loop->stride[partner][TH_TABLE] : pitch)
                        : stride == 0 && loop->size[d] > 1)
            partner = d;
    }
    if (moves_rows(loop) || !partner || places->count * pitch * bytes <= TH_NEAR_BYTES)
        return INT64_MAX;
    th_swap_loop_dims(loop, 1, partner);
    return along_index ? 2L * BAND : th_max(BAND, TH_NEAR_BYTES / (places->count * bytes));
}

static void move_all(const struct th_index *problem)
{
    static index_plane *const row_planes[] = TH_BY_TYPE(move_rows), *const element_planes[] = TH_BY_TYPE(move_elements);
    static index_plane *const short_sums[] = TH_BY_TYPE(add_short_rows);
    th_loop places;
    index_job job = {{problem->action, problem->range, .places = &places, .end = problem->range.length}, NULL, 0, 0};
    th_loop *loop = &job.whole.loop;
    th_plan_index(problem, loop, &places);
    if (loop->rank == 1) {
        memset(loop->stride[1], 0, sizeof loop->stride[1]);
        loop->size[loop->rank++] = 1;
    }

    const th_type type = problem->table.type;
    int64_t fill = 0;
    if (!problem->values.data) {
        loop->data[TH_VALUES] = th_store(type, &fill, problem->fill);
        for (int d = 0; d < loop->rank; d++)
            loop->stride[d][TH_VALUES] = 0;
    }

    if (problem->action == TH_GATHER && moves_rows(loop) && loop->rank > 2 &&
        loop->size[1] < th_min(TH_SHORT_INDEX_ROW, loop->size[2]))
        th_swap_loop_dims(loop, 1, 2); /* for longer planes */
    job.band = problem->dim == TH_FLAT ? INT64_MAX : choose_band(loop, &places);
    job.plane = (moves_rows(loop) ? row_planes : element_planes)[type];
    job.split = choose_split(&job.whole);
    const bool is_short = has_short_dense_rows(&job.whole) && job.split != 0 && job.split != BY_POSITION;
    const bool is_near = places.count * places.stride[0][0] * th_width(type) <= TH_NEAR_BYTES;
    if (is_short && problem->action == TH_GATHER)
        job.plane = gather_short_rows;
    else if (is_short && is_near && problem->action == TH_SCATTER_ADD)
        job.plane = short_sums[type];
    const int64_t shares = job.split >= 0 ? loop->size[job.split] : job.split == BY_POSITION ? places.count : 1;
    th_parallel_for(shares, th_ceil_div(loop->count, shares) * (moves_rows(loop) ? 1 : 4), run_share, &job);
}

THStatus th_cpu_index(th_call *call, const struct th_index *problem)
{
    TH_TRY(check_indices(problem));
    if (problem->action == TH_CHECK_INDEX)
        return TH_OK;
    if (th_adds_narrow_runs(problem))
        return th_add_narrow_runs(call, problem);
    struct th_index aligned = *problem;
    TH_TRY(th_align_index_operands(call, &aligned));
    move_all(&aligned);
    const bool is_staged = problem->action == TH_GATHER && aligned.values.data != problem->values.data;
    return is_staged ? th_copy_view(call, &problem->values, &aligned.values) : TH_OK;
}
