/* A thread keeps a block of b in cache, and passes panels of a over it, each packed just before its one use. So a,
 * which in a network is the weights, comes from memory once and while the last panel is multiplied. The cache is the
 * second level's, unless streams_factor holds. */
#include "TH/kernels/panel_product.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "TH/kernels/blocks.h"
#include "TH/kernels/even_part.h"
#include "TH/kernels/lines.h"
#include "TH/kernels/pairs.h"

#ifdef TH_HAVE_PANELS

enum {
    MOST_DEPTH = 320,
    MOST_COLUMNS = 264,
    MOST_STREAMED_DEPTH = 1024, /* see streams_factor */
    MOST_STREAMED_COLUMNS = 528,
    MOST_PANELS = 64,
    STACK = TH_MOST_LANES / TH_LANES, /* panels that may be multiplied as one */
    FEW_PANELS = 4,                   /* that do not repay a copy of b */
    FEW_COLUMNS = 12,                 /* that do not repay packing a */
    MANY_COLUMNS = 64,                /* that repay the highest panels */
    CACHED_ELEMENTS = 16384,          /* of an a that is not worth fetching ahead */
    CROWDING_GAP = 512,               /* columns a multiple of this apart share few of the cache's sets */
    LONG_SHARE = 1 << 19,             /* of a thread, in steps of a panel and a column: over 0.1 ms */
    SHORTEST_CUT = 24,                /* of the columns, for the sake of more threads */
};

/* An item is one panel of the rows of a matrix, with one block of its columns. */
typedef struct {
    const struct th_product *problem;
    int64_t panels, depth, columns; /* of a whole block */
    int64_t down, across;           /* items in a matrix */
    int64_t copy_floats, sum_floats;
    float *scratch;
    int64_t threads, own; /* items that each thread has to itself */
    atomic_int_fast64_t *next_shared;
} job;

/* Part of one matrix. */
typedef struct {
    int64_t batch, top, left, rows, columns;
} block;

TH_INLINE char *corner(th_type type, th_matrices m, block at)
{
    return m.data + (at.batch * m.batch_stride + at.top * m.row_stride + at.left * m.column_stride) * th_width(type);
}

static th_lines columns_of(const struct th_product *p, th_matrices m, block at)
{
    return (th_lines){p->type, corner(p->type, m, at), m.row_stride, m.column_stride};
}

static th_lines as_lines(th_columns floats)
{
    return (th_lines){TH_Float, floats.data, 1, floats.gap};
}

static bool is_floats_by_columns(const struct th_product *p, th_matrices m)
{
    return p->type == TH_Float && m.row_stride == 1;
}

/* Copies a block of b, which may lie either way. */
static void copy_factor(const struct th_product *p, block at, th_columns copy)
{
    if (llabs(p->b.row_stride) <= llabs(p->b.column_stride)) {
        th_convert_lines(as_lines(copy), columns_of(p, p->b, at), at.columns, at.rows);
        return;
    }
    th_strip strip = {p->type, NULL, 0, at.columns, p->b.row_stride, p->b.column_stride};
    for (int64_t row = 0; row < at.rows; row += TH_LANES) {
        strip.data = corner(p->type, p->b, (block){.batch = at.batch, .top = at.top + row, .left = at.left});
        strip.lanes = th_min(TH_LANES, at.rows - row);
        th_pack_panel((th_columns){copy.data + row, copy.gap}, &strip);
    }
}

/* The same as pairs, with a zero after an odd number of rows. */
static void copy_pairs(const struct th_product *p, block at, th_columns copy)
{
    for (int64_t column = 0; column < at.columns && at.rows % 2; column++)
        copy.data[column * copy.gap + at.rows / 2] = 0;
    th_move_block((th_grid){(char *)copy.data, 1, 2 * copy.gap},
                  (th_grid){corner(p->type, p->b, at), p->b.row_stride, p->b.column_stride}, at.rows, at.columns,
                  sizeof(uint16_t));
}

/* The strip of a for the rows of a block from `row`, and the depth from `start`. Past either end it has no data. */
TH_INLINE th_strip strip_at(const job *j, block at, int64_t height, int64_t row, int64_t start)
{
    const struct th_product *p = j->problem;
    if (start >= p->depth)
        return (th_strip){.data = NULL};
    return (th_strip){p->type,
                      corner(p->type, p->a, (block){.batch = at.batch, .top = at.top + row, .left = start}),
                      th_min(height, at.rows - row),
                      th_min(j->depth, p->depth - start),
                      p->a.row_stride,
                      p->a.column_stride};
}

/* The highest panels do not fit the first cache, so packing them takes longer. */
static int64_t height_for(int64_t columns)
{
    return !th_has_avx512() ? TH_LANES : columns < MANY_COLUMNS ? TH_MOST_LANES / 2 : TH_MOST_LANES;
}

/* The highest panels take so long over each element of b that it can come from the last cache, where it lies. Blocks
 * are then larger, and so a is packed and c is passed over less often. */
static bool streams_factor(const struct th_product *p)
{
    return height_for(p->columns) == TH_MOST_LANES && is_floats_by_columns(p, p->b);
}

static void multiply_block(const job *j, block at, float *panel)
{
    const struct th_product *p = j->problem;
    float *copy = panel + j->depth * TH_MOST_LANES;
    const th_columns sums = j->sum_floats ? (th_columns){copy + j->copy_floats, at.rows}
                                          : (th_columns){(float *)corner(TH_Float, p->c, at), p->c.column_stride};
    th_panel_product step = {.columns = at.columns, .alpha = p->alpha.f, .beta = p->beta.f};
    th_columns addend = sums;
    if (step.beta != 0 && is_floats_by_columns(p, p->addend))
        addend = (th_columns){(float *)corner(TH_Float, p->addend, at), p->addend.column_stride};
    else if (step.beta != 0)
        th_convert_lines(as_lines(sums), columns_of(p, p->addend, at), at.columns, at.rows);

    step.is_paired = th_suits_pairs(p->type) && at.columns > FEW_COLUMNS;
    const int64_t height = step.is_paired ? TH_LANES : height_for(at.columns);
    const bool crowds_cache = p->b.column_stride % CROWDING_GAP == 0 && at.rows > FEW_PANELS * TH_LANES;
    const bool in_place = streams_factor(p) || (is_floats_by_columns(p, p->b) && !crowds_cache);
    const bool seldom_read = is_floats_by_columns(p, p->a) && at.columns <= FEW_COLUMNS;
    const bool fetches = p->rows * p->depth > CACHED_ELEMENTS;
    th_strip strip = strip_at(j, at, height, 0, 0);
    for (int64_t start = 0; start < p->depth; start += j->depth) {
        step.depth = step.is_paired ? th_ceil_div(strip.depth, 2) : strip.depth;
        const block part = {at.batch, start, at.left, strip.depth, at.columns};
        th_columns b = {copy, th_gap_for(step.depth)};
        if (in_place)
            b = (th_columns){(float *)corner(TH_Float, p->b, part), p->b.column_stride};
        else
            (step.is_paired ? copy_pairs : copy_factor)(p, part, b);
        step.b = b.data, step.b_step = 1, step.b_gap = b.gap;
        for (int64_t row = 0; row < at.rows; row += height) {
            step.lanes = strip.lanes;
            step.panel = (th_columns){panel, th_whole_lanes(strip.lanes)};
            if (seldom_read && strip.lanes == step.panel.gap)
                step.panel = (th_columns){(float *)strip.data, strip.depth_stride};
            else
                th_pack_panel(step.panel, &strip);
            if (step.is_paired)
                th_pair_rows(panel, strip.depth, 1);
            strip = row + height < at.rows ? strip_at(j, at, height, row + height, start)
                                           : strip_at(j, at, height, 0, start + j->depth);
            if (fetches)
                step.next = strip;
            step.c = (th_columns){sums.data + row, sums.gap};
            step.addend = (th_columns){addend.data + row, addend.gap};
            th_multiply_panel(&step);
        }
        addend = sums;
        step.beta = 1;
    }
    if (j->sum_floats)
        th_convert_lines(columns_of(p, p->c, at), as_lines(sums), at.columns, at.rows);
}

static int64_t floats_per_thread(const job *j)
{
    return th_ceil_div(j->depth * TH_MOST_LANES + j->copy_floats + j->sum_floats, TH_LANES) * TH_LANES;
}

static int64_t in_stacks(int64_t panels)
{
    return th_ceil_div(panels, STACK) * STACK;
}

static void multiply_items(const void *context, int64_t first, int64_t end, int thread)
{
    const job *j = context;
    for (int64_t panels = 0; first < end; first += panels) {
        const int64_t top = first % j->down * TH_LANES, left = first / j->down % j->across * j->columns;
        const int64_t rest = th_min(end - first, j->down - first % j->down);
        panels = th_min(rest, in_stacks(th_even_part(rest, j->panels)));
        const block at = {first / j->down / j->across, top, left, th_min(panels * TH_LANES, j->problem->rows - top),
                          th_min(j->columns, j->problem->columns - left)};
        multiply_block(j, at, j->scratch + thread * floats_per_thread(j));
    }
}

/* Cores differ in speed and in load, so the last items go in shrinking lots to whoever is free. */
static void multiply_share(const void *context, int64_t first TH_UNUSED, int64_t end TH_UNUSED, int thread)
{
    const job *j = context;
    const int64_t items = j->problem->batches * j->down * j->across;
    multiply_items(j, thread * j->own, (thread + 1) * j->own, thread);
    for (;;) {
        const int64_t lot = in_stacks(th_max((items - *j->next_shared) / (j->threads + 1), 1));
        const int64_t start = atomic_fetch_add(j->next_shared, lot);
        if (start >= items)
            return;
        multiply_items(j, start, th_min(start + lot, items), thread);
    }
}

/* Into how many blocks to cut the columns, so that the threads have equal shares or so many that it hardly matters. */
static int64_t count_blocks(const struct th_product *p, int64_t strips, int64_t threads)
{
    int64_t blocks = th_ceil_div(p->columns, streams_factor(p) ? MOST_STREAMED_COLUMNS : MOST_COLUMNS);
    if (p->batches == 1 && blocks >= threads) /* no two threads then read the same block */
        return th_ceil_div(blocks, threads) * threads;
    while (strips * blocks % threads != 0 && strips * blocks < 8 * threads && p->columns / (blocks + 1) >= SHORTEST_CUT)
        blocks++;
    return blocks;
}

THStatus th_product_by_panels(th_call *call, const struct th_product *problem)
{
    const struct th_product *p = problem;
    job j = {p, .depth = th_even_part(p->depth, streams_factor(p) ? MOST_STREAMED_DEPTH : MOST_DEPTH),
             .down = th_ceil_div(p->rows, TH_LANES)};
    const int64_t strips = p->batches * j.down;
    /* Packing costs as much as a few more columns, and storing as a few more steps. */
    int threads = th_thread_count(strips * (p->columns + 4), 2 * (th_min(p->depth, INT32_MAX) + 8));
    j.columns = th_ceil_div(p->columns, count_blocks(p, strips, threads));
    j.across = th_ceil_div(p->columns, j.columns);
    threads = (int)th_min(threads, strips * j.across);
    /* With few columns the time goes to reading a, which is faster along few rows at once. */
    j.panels = in_stacks(th_min(MOST_PANELS, th_max(FEW_PANELS, j.columns / 2)));
    j.copy_floats = streams_factor(p) ? 0 : th_gap_for(j.depth) * j.columns;
    j.sum_floats = is_floats_by_columns(p, p->c) ? 0 : th_min(p->rows, j.panels * TH_LANES) * j.columns;

    const int mark = call->scratch_count;
    TH_TRY(th_host_scratch(call, threads * floats_per_thread(&j), sizeof *j.scratch, &j.scratch));
    const int64_t share = strips * j.across / threads;
    j.threads = threads, j.own = share * 3 / 4 / STACK * STACK;
    atomic_int_fast64_t next_shared = j.own * threads;
    j.next_shared = &next_shared;
    const bool is_long = threads > 1 && share * j.columns > LONG_SHARE / p->depth;
    th_run_ranges(strips * j.across, threads, threads, is_long ? multiply_share : multiply_items, &j);
    th_release_scratch(call, mark);
    return TH_OK;
}

#endif
