/* Slices go through the cache a tile at a time. Those too long for that are cut into pieces by their length alone, and
 * read twice: for the pieces' summaries, and for the results. */
#include "core/ops/softmax.h"

#include "TH/kernels/blocks.h"
#include "TH/kernels/even_part.h"
#include "TH/kernels/lines.h"
#include "TH/kernels/slices.h"

enum {
    SMALL_TILE = 4096,
    LARGE_TILE = 65536,
    FEW_LANES = 16,        /* with fewer slices side by side in memory, a tile is transposed */
    WIDE_RUN = 128,        /* of a tile's rows, so that they are worth fetching from far apart */
    STRIP = 256,           /* rows that are transposed together */
    SQUARE_BYTES = 16,     /* shorter ones go an element at a time */
    CROWDING_BYTES = 4096, /* rows a multiple of this apart share few of the cache's sets */
    COST = 3,
};

typedef enum { WHOLE, SUMMARIES, RESULTS } pass;

/* An item is one piece of a group of slices. */
typedef struct {
    const struct th_softmax *problem;
    th_type type; /* to compute in */
    bool side_by_side;
    int64_t span, pieces;
    int64_t stretch, slices; /* groups of so many slices are cut from stretches, each on its own */
    pass pass;
    int64_t buffers; /* that a thread has, each for one tile */
    char *scratch;
    th_summary *summaries; /* [pieces x all the slices] */
} job;

typedef struct {
    int64_t start, count, length;
} tile;

typedef enum { IN, OUT } direction;

static void move(direction way, th_lines data, th_lines buffer, int64_t count, int64_t length)
{
    th_convert_lines(way == IN ? buffer : data, way == IN ? data : buffer, count, length);
}

/* Between dense [blocks x length x inner] numbers and a tile. */
static void transpose(const job *j, direction way, tile at, char *dense, char *buffer)
{
    const int64_t inner = j->problem->axis.inner, width = th_width(j->type);
    const int64_t blocks = at.count / inner, block = at.length * inner;
    if (!j->side_by_side && inner * width >= SQUARE_BYTES) {
        for (int64_t start = 0; start < blocks * block; start += block) {
            for (int64_t top = 0; top < at.length; top += STRIP) {
                char *rows = dense + (start + top * inner) * width, *columns = buffer + (start + top) * width;
                const int64_t length = th_min(STRIP, at.length - top);
                if (way == IN)
                    th_move_block((th_grid){columns, 1, at.length}, (th_grid){rows, inner, 1}, length, inner,
                                  (int)width);
                else
                    th_move_block((th_grid){rows, 1, inner}, (th_grid){columns, at.length, 1}, inner, length,
                                  (int)width);
            }
        }
        return;
    }
    for (int64_t c = 0; c < inner; c++, dense += width) {
        if (j->side_by_side)
            move(way, (th_lines){j->type, dense, block, inner},
                 (th_lines){j->type, buffer + c * width, inner, at.count}, at.length, blocks);
        else
            move(way, (th_lines){j->type, dense, inner, block},
                 (th_lines){j->type, buffer + c * at.length * width, 1, block}, blocks, at.length);
    }
}

static void move_tile(const job *j, direction way, tile at, char *data, char *buffer, char *spare)
{
    const int64_t inner = j->problem->axis.inner, count = at.count * at.length;
    const th_lines own = {j->problem->type, data, 1, inner}, tiled = {j->type, buffer, 1, at.count};
    const th_lines converted = {j->type, spare, 1, 0};
    if (inner == 1 && !j->side_by_side) {
        move(way, own, tiled, 1, count);
    } else if (j->side_by_side && at.count <= inner) {
        move(way, own, tiled, at.length, at.count);
    } else if (own.type == j->type) {
        transpose(j, way, at, data, buffer);
    } else if (way == IN) {
        move(IN, own, converted, 1, count);
        transpose(j, IN, at, spare, buffer);
    } else {
        transpose(j, OUT, at, spare, buffer);
        move(OUT, own, converted, 1, count);
    }
}

static void run_tile(const job *j, tile at, int64_t slice, int64_t piece, int thread)
{
    const struct th_softmax *p = j->problem;
    const int64_t offset = at.start * th_width(p->type), bytes = j->slices * j->span * th_width(j->type);
    char *values = (char *)p->values + offset, *gradient = p->gradient ? (char *)p->gradient + offset : NULL;
    char *out = (char *)p->out + offset, *buffer = NULL;
    const int64_t gap = !j->side_by_side ? at.length : j->buffers > 0 ? at.count : p->axis.inner;
    th_slices s = {j->type, p->logarithm, j->side_by_side, at.count, at.length, gap, values, gradient, out};
    if (j->buffers > 0) {
        s.values = s.out = buffer = j->scratch + thread * j->buffers * bytes;
        move_tile(j, IN, at, values, buffer, buffer + bytes);
        if (gradient) {
            s.gradient = buffer + 2 * bytes;
            move_tile(j, IN, at, gradient, buffer + 2 * bytes, buffer + bytes);
        }
    }
    if (j->pass == WHOLE)
        th_softmax_of_slices(&s);
    else if (j->pass == SUMMARIES)
        th_summarise_slices(&s, j->summaries + piece * p->axis.outer * p->axis.inner + slice);
    else
        th_finish_slices(&s, j->summaries + slice);
    if (buffer && j->pass != SUMMARIES)
        move_tile(j, OUT, at, out, buffer, buffer + bytes);
}

static void run_items(const void *context, int64_t first, int64_t end, int thread)
{
    const job *j = context;
    const th_axis axis = j->problem->axis;
    const int64_t groups = th_ceil_div(j->stretch, j->slices);
    for (int64_t item = first; item < end; item++) {
        const int64_t left = item % groups * j->slices, piece = item / groups % j->pieces;
        const int64_t top = th_part_start(axis.length, j->pieces, piece);
        const int64_t slice = item / groups / j->pieces * j->stretch + left, column = slice % axis.inner;
        const tile at = {(slice - column) * axis.length + top * axis.inner + column,
                         th_min(j->slices, j->stretch - left), th_part_start(axis.length, j->pieces, piece + 1) - top};
        run_tile(j, at, slice, piece, thread);
    }
}

static job plan(const struct th_softmax *p)
{
    const th_axis axis = p->axis;
    job j = {p, th_computed_type(p->type), .side_by_side = axis.inner >= FEW_LANES || axis.length < TH_SHORTEST_ROW};
    const int64_t fitting = th_min(SMALL_TILE / axis.length, TH_MOST_SLICES);
    if (axis.inner >= FEW_LANES) {
        j.stretch = axis.inner;
        j.slices = th_min(axis.inner, th_max(fitting / FEW_LANES * FEW_LANES, WIDE_RUN));
    } else {
        j.stretch = axis.outer * axis.inner;
        j.slices = th_min(axis.outer, th_max(fitting / axis.inner, 1)) * axis.inner;
    }
    j.span = th_even_part(axis.length, LARGE_TILE / j.slices);
    j.pieces = th_ceil_div(axis.length, j.span);
    const bool crowds_cache = axis.length > FEW_LANES && axis.inner * th_width(j.type) % CROWDING_BYTES == 0;
    const bool in_place =
        p->type == j.type && (j.side_by_side ? axis.inner >= FEW_LANES && !crowds_cache : axis.inner == 1);
    j.buffers = in_place ? 0 : p->gradient ? 3 : 2;
    return j;
}

THStatus th_cpu_softmax(th_call *call, const struct th_softmax *problem)
{
    job j = plan(problem);
    const int64_t slices = problem->axis.outer * problem->axis.inner;
    const int64_t items = slices / j.stretch * j.pieces * th_ceil_div(j.stretch, j.slices);
    const int threads = th_thread_count(items, COST * j.slices * j.span);
    if (j.buffers > 0)
        TH_TRY(th_host_scratch(call, threads * j.buffers * j.slices * j.span, th_width(j.type), &j.scratch));
    if (j.pieces > 1) {
        TH_TRY(th_host_scratch(call, j.pieces * slices, sizeof *j.summaries, &j.summaries));
        j.pass = SUMMARIES;
        th_run_ranges(items, threads, threads, run_items, &j);
        for (int64_t at = slices; at < j.pieces * slices; at++)
            j.summaries[at % slices] = th_join_summaries(j.summaries[at % slices], j.summaries[at]);
        j.pass = RESULTS;
    }
    th_run_ranges(items, threads, threads, run_items, &j);
    return TH_OK;
}
