/* The loops read dense rows of a type that they compute in. What lies otherwise is staged, a small block at a time.
 * Buffers are sized to the need, for the sake of small stacks. */
#include "TH/kernels/leaves.h"

#include "TH/kernels/blocks.h"

enum {
    VECTOR_BYTES = 32,
    STAGE_BYTES = 16384,
    STAGED_WIDTH = 256, /* the most folds side by side where they are gathered from apart */
    NARROW_WIDTH = 64,  /* fewer columns than this do not keep the vector units busy */
    SMALL_LINE = 4096,  /* elements, in a line of slices that does not pay for a group of its own */
    ROW_GROUP = 32768,  /* elements in the first runs of a group of rows */
    COLUMN_LEAF = 1024, /* elements that the fold of a column takes in a leaf */
};

typedef th_leaf_plan plan;
typedef th_seeded_group group;

/* Makes a dense matrix of read_type. */
static void stage(const plan *p, void *to, th_grid from, int width, int height)
{
    const int bytes = (int)th_width(p->type);
    if (p->read_type == p->type) {
        th_move_block((th_grid){to, 1, width}, from, width, height, bytes);
        return;
    }
    th_convert_row *convert = th_converter(p->read_type, p->type);
    if (from.across == 1 && from.down != width && width >= NARROW_WIDTH) {
        for (int64_t row = 0; row < height; row++)
            convert((float *)to + row * width, 1, from.data + row * from.down * bytes, 1, width);
        return;
    }
    const bool apart = from.across != 1 || (from.down != width && height > 1);
    _Alignas(64) uint16_t packed[apart ? width * height : 1];
    if (apart) {
        th_move_block((th_grid){(char *)packed, 1, width}, from, width, height, bytes);
        from.data = (char *)packed;
    }
    convert(to, 1, from.data, 1, (int64_t)width * height);
}

static int stage_elements(const plan *p)
{
    return STAGE_BYTES / (int)th_width(p->read_type);
}

void th_seed_group(const plan *p, int64_t index, group *g)
{
    const th_loop *slices = &p->groups.slices;
    g->place = th_group_at(&p->groups, index);
    g->count = g->place.width * g->place.height;
    const th_grid seeds = {g->place.address[TH_SEED], slices->stride[0][TH_SEED],
                           p->lanes > 1 ? 0 : slices->stride[1][TH_SEED]};
    if (p->seeded)
        stage(p, g->seeds, seeds, g->place.width, g->place.height * p->lanes);
}

/* Element `index` of the first slice of a line. */
static char *element_at(const plan *p, const group *g, int line, int64_t index)
{
    char *run = p->runs.data[0];
    if (index >= p->length) {
        th_loop_addresses(&p->runs, index / p->length, &run);
        index %= p->length;
    }
    return g->place.address[TH_SLICE] + (run - p->runs.data[0]) +
           (line * p->down + index * p->along) * th_width(p->type);
}

static char *seed_at(const plan *p, const void *seeds, int k)
{
    return (char *)seeds + k * th_width(p->read_type);
}

/* Merges `count` sets of `width` folds into the first, pairwise. */
static void merge_sets(const plan *p, int count, int width, th_scalar *a, th_scalar *b)
{
    for (; count > 1; count -= count / 2) {
        const int rest = (count - count / 2) * width;
        p->loops.merge(count / 2 * width, a, b, a + rest, b + rest);
    }
}

static void fold_rows(const plan *p, const void *seeds, th_grid from, int width, int height, th_scalar *a, th_scalar *b)
{
    _Alignas(64) char buffer[p->staged ? STAGE_BYTES : 1];
    const int batch = p->staged ? stage_elements(p) / width : height;
    for (int row = 0; row < height; row += batch) {
        const th_grid part = {from.data + row * from.down * th_width(p->type), from.across, from.down};
        th_leaf leaf = {part.data, width, THMin(batch, height - row), part.down};
        if (p->staged) {
            stage(p, buffer, part, width, leaf.height);
            leaf.data = buffer, leaf.pitch = width;
        }
        p->loops.rows(&(th_folds){.seeds = seed_at(p, seeds, row), .p = p->problem->statistic.p}, leaf, a + row,
                      b + row);
    }
}

/* Where whole runs outnumber the slices, those of each slice are the rows. */
static bool fold_runs(const plan *p, const group *g, int64_t first, int64_t end, th_scalar *a, th_scalar *b)
{
    const int64_t run = first / p->length, count = end / p->length - run, width = g->place.width;
    if (first % p->length || end % p->length || p->length > p->longest || count < width || count > STAGED_WIDTH ||
        run % p->runs.size[0] + count > p->runs.size[0])
        return false;
    th_scalar seeds[count], c[count], d[count];
    for (int k = 0; k < g->count; k++) {
        char *data = element_at(p, g, (int)(k / width), first) + k % width * p->across * th_width(p->type);
        if (p->seeded)
            th_move_block((th_grid){(char *)seeds, 1, 0}, (th_grid){seed_at(p, g->seeds, k), 0, 0}, count, 1,
                          (int)th_width(p->read_type));
        fold_rows(p, seeds, (th_grid){data, p->along, p->runs.stride[0][0]}, (int)p->length, (int)count, c, d);
        merge_sets(p, (int)count, 1, c, d);
        a[k] = c[0], b[k] = d[0];
    }
    return true;
}

static bool lines_continue(const plan *p)
{
    return p->down == p->across * p->problem->slices.size[0];
}

/* Gives `count` elements of each slice of a line, or of all if they are joined, to its lanes in turn. */
static void feed_line(const plan *p, const group *g, const th_folds *folds, int first_fold, char *data, int count,
                      int done)
{
    const int lanes = p->lanes, width = p->joined ? g->count : g->place.width;
    const int64_t bytes = th_width(p->read_type);
    _Alignas(64) char buffer[p->staged ? bytes * count * width : 1];
    if (p->joined && !lines_continue(p))
        for (int64_t row = 0; row < count; row++)
            stage(p, buffer + row * width * bytes,
                  (th_grid){data + row * p->along * th_width(p->type), p->across, p->down}, g->place.width,
                  g->place.height);
    else if (p->staged)
        stage(p, buffer, (th_grid){data, p->across, p->along}, width, count);

    th_leaf leaf = {p->staged ? buffer : data, lanes * width, count / lanes, lanes * (p->staged ? width : p->along)};
    p->loops.columns(folds, first_fold, leaf, done);
    if (count % lanes) {
        const char *last = (const char *)leaf.data + leaf.height * leaf.pitch * bytes;
        p->loops.columns(folds, first_fold, (th_leaf){last, count % lanes * width, 1, 0}, done + leaf.height);
    }
}

static void feed_columns(const plan *p, const group *g, const th_folds *folds, int64_t first, int64_t end)
{
    const int width = p->joined ? g->count : g->place.width, total = g->count;
    const int batch = p->staged ? (stage_elements(p) / (p->lanes * width) & -4) * p->lanes : INT32_MAX;
    const int64_t line_bytes = p->down * th_width(p->type);
    const bool direct = !p->staged && p->lanes == 1;
    for (int64_t i = first, count = 0; i < end; i += count) {
        count = th_min(th_min(batch, end - i), p->length - i % p->length);
        const int done = (int)(i - first) / p->lanes;
        char *data = element_at(p, g, 0, i);
        for (int k = 0; k < total; k += width, data += line_bytes) {
            if (direct)
                p->loops.columns(folds, k, (th_leaf){data, width, (int)count, p->along}, done);
            else
                feed_line(p, g, folds, k, data, (int)count, done);
        }
    }
}

static void fold_columns(const plan *p, const group *g, int64_t first, int64_t end, th_scalar *a, th_scalar *b)
{
    const int lanes = p->lanes, count = g->count, shared = lanes > 1 ? lanes * count : 1;
    _Alignas(64) th_scalar as[lanes * count], bs[lanes * count], c[shared], d[shared];
    const th_folds folds = {lanes * count, g->seeds, p->problem->statistic.p, as, bs};
    p->loops.start(&folds);
    feed_columns(p, g, &folds, first, end);
    p->loops.finish(&folds, lanes > 1 ? c : a, lanes > 1 ? d : b);
    if (lanes == 1)
        return;
    for (int lane = 0; lane < lanes && th_gives_index(p->problem->fold); lane++)
        for (int k = lane * count; k < (lane + 1) * count; k++)
            d[k].i = d[k].i ? (d[k].i - 1) * lanes + lane + 1 : 0;
    merge_sets(p, lanes, count, c, d);
    memcpy(a, c, count * sizeof *a);
    memcpy(b, d, count * sizeof *b);
}

bool th_fold_leaf(const plan *p, const group *g, int64_t first, int64_t end, th_scalar *a, th_scalar *b)
{
    if (p->by_rows && first / p->length != (end - 1) / p->length)
        return fold_runs(p, g, first, end, a, b);
    if (end - first > p->longest)
        return false;
    const int count = g->count, width = g->place.width;
    for (int k = 0, line = 0; k < count && p->by_rows; k += width, line++)
        fold_rows(p, seed_at(p, g->seeds, k), (th_grid){element_at(p, g, line, first), p->along, p->across},
                  (int)(end - first), width, a + k, b + k);
    if (!p->by_rows)
        fold_columns(p, g, first, end, a, b);
    if (th_gives_index(p->problem->fold))
        for (int k = 0; k < count; k++)
            b[k].i += b[k].i ? first - 1 : 0;
    return true;
}

/* Short runs of few slices are crossed instead, if that makes them longer. */
static void lengthen_runs(plan *p, int64_t short_run)
{
    th_loop *runs = &p->runs;
    const int64_t length = p->length, along = p->along;
    if (length >= th_min(short_run, runs->size[0]) || length * p->problem->slices.size[0] >= STAGED_WIDTH)
        return;
    p->length = runs->size[0];
    p->along = runs->stride[0][0];
    runs->count = runs->count / p->length * length;
    runs->size[0] = length;
    runs->stride[0][0] = along;
}

static void plan_rows(plan *p, th_row_loop *quick)
{
    if (quick) {
        p->loops.rows = quick;
        p->read_type = p->type;
        p->seeded = false;
    }
    p->staged = p->read_type != p->type || p->along != 1;
    p->longest = p->staged ? stage_elements(p) : TH_LONGEST_ROW;
    th_plan_groups(&p->groups, &p->problem->slices, th_min(th_ceil_div(ROW_GROUP, p->length), TH_MOST_FOLDS), true);
}

static void plan_columns(plan *p, th_column_loop *quick)
{
    const th_loop *slices = &p->problem->slices;
    const int64_t width = slices->size[0];
    if (quick) {
        p->loops.columns = quick;
        p->read_type = p->type;
    }
    /* The narrower a line, the sooner lanes serve it better. One that does not fill a vector is joined to others. */
    const bool thin = width * th_width(p->read_type) < VECTOR_BYTES;
    const int64_t small = thin ? SMALL_LINE / 8 : width < NARROW_WIDTH / 4 ? SMALL_LINE / 3 : SMALL_LINE;
    const bool stacked = slices->rank > 1 && ((lines_continue(p) && width * slices->size[1] >= NARROW_WIDTH) ||
                                              p->length * p->runs.count < small / width);
    p->joined = stacked && (lines_continue(p) || thin || width * p->length < NARROW_WIDTH);
    const bool in_registers = quick && p->type == TH_Float && p->across == 1 && !thin && width < TH_FEW_COLUMNS;
    while (!stacked && !in_registers && width < NARROW_WIDTH && 2L * p->lanes * width <= STAGED_WIDTH &&
           32L * p->lanes <= p->length)
        p->lanes *= 2;
    const bool gathered = (p->joined && !lines_continue(p)) || p->across != 1 || (p->lanes > 1 && p->along != width);
    p->staged = gathered || p->read_type != p->type;
    p->longest = (int64_t)COLUMN_LEAF * p->lanes;
    th_plan_groups(&p->groups, slices,
                   gathered    ? STAGED_WIDTH
                   : p->staged ? TH_MOST_FOLDS / 2
                               : TH_MOST_FOLDS,
                   stacked);
}

/* Below this, runs are faster side by side than one by one. */
static int64_t shortest_row(const plan *p)
{
    enum { FEW_SLICES = 8 };
    const th_fold fold = p->problem->fold;
    if (fold == TH_FOLD_sum)
        return 8;
    if (p->runs.count > 1 && p->problem->slices.size[0] < FEW_SLICES)
        return 16;
    return p->loops.rows || fold == TH_FOLD_logsumexp ? 128 : th_width(p->type) == 8 ? 16 : 32;
}

void th_plan_leaves(plan *p, const struct th_reduce *problem)
{
    const th_loop *slices = &problem->slices;
    const th_type type = slices->type[TH_SLICE];
    const th_fold fold = problem->fold;
    p->problem = problem;
    p->runs = problem->runs;
    p->length = problem->length;
    p->along = problem->stride;
    p->across = slices->stride[0][TH_SLICE];
    p->down = slices->rank > 1 ? slices->stride[1][TH_SLICE] : 0;
    p->type = type;
    p->read_type = th_computed_type(type);
    p->loops = *th_loops_of(p->read_type, fold);
    p->seeded = fold != TH_FOLD_sum;
    p->joined = false;
    p->lanes = 1;

    const int64_t short_run = shortest_row(p);
    if (fold == TH_FOLD_logsumexp) {
        p->loops.rows = th_logsumexp_rows(p->read_type);
        p->loops.columns = th_logsumexp_columns(p->read_type);
    }
    const bool rounded = slices->type[TH_FIRST_RESULT] != TH_Double;
    lengthen_runs(p, short_run);
    p->by_rows = p->length >= short_run && (slices->size[0] == 1 || p->along < p->across);
    if (p->by_rows && fold == TH_FOLD_range && !(slices->data[TH_FIRST_RESULT] && slices->data[TH_SECOND_RESULT]))
        plan_rows(p, th_one_end_of_rows(type, slices->data[TH_SECOND_RESULT] != NULL));
    else if (p->by_rows)
        plan_rows(p, th_quick_rows(type, fold, rounded));
    else
        plan_columns(p, th_quick_columns(type, fold, rounded));
}
