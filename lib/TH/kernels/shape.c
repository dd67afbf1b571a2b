/* Sequences, concatenation, bands and cross products. */
#include <math.h>
#include <string.h>

#include "TH/THGeneral.h"
#include "TH/kernels/blocks.h"
#include "TH/kernels/rows.h"
#include "core/base/copy.h"
#include "core/ops/arrange.h"
#include "core/ops/cross.h"
#include "core/ops/factory.h"

#define TH_GENERIC_FILE "TH/kernels/generic/shape.c"
#include "TH/THGenerateEveryType.h"

THStatus th_cpu_sequence(th_call *call TH_UNUSED, const struct th_sequence *problem)
{
    enum { COST_OF_POWER = 16 };
    static th_range_body *const fill[] = TH_BY_TYPE(fill_sequence);
    th_parallel_for(th_count(&problem->out.shape), problem->exponential ? COST_OF_POWER : 1, fill[problem->out.type],
                    problem);
    return TH_OK;
}

/* A thread takes a band of rows that the cache holds, or some columns of a row that it does not. It is large enough
 * for the prefetcher to follow each piece. */
static int64_t band_bytes(const struct th_join *join)
{
    enum { PIECE_BYTES = 16384, MOST_PIECES = 16, ENOUGH_BANDS = 16 };
    const int64_t shares = join->rows * join->edge[join->count] / PIECE_BYTES / ENOUGH_BANDS;
    return PIECE_BYTES * th_max(th_min(th_min(join->count, MOST_PIECES), shares), 1);
}

static int64_t rows_of_band(const struct th_join *join)
{
    return th_max(band_bytes(join) / join->edge[join->count], 1);
}

static void join_bands(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_join *join = context;
    const int64_t band = band_bytes(join), height = rows_of_band(join),
                  across = th_ceil_div(join->edge[join->count], band);
    for (int64_t number = first, taken; number < end; number += taken) {
        const int64_t row = number / across * height, left = number % across * band;
        taken = th_min(end - number, across - number % across);
        for (int i = 0; i < join->count; i++) {
            const int64_t width = join->edge[i + 1] - join->edge[i];
            const int64_t from = th_max(left, join->edge[i]), to = th_min(left + taken * band, join->edge[i + 1]);
            if (from < to)
                th_move_block((th_grid){join->out + row * join->pitch + from, 1, join->pitch},
                              (th_grid){(char *)join->piece[i] + row * width + from - join->edge[i], 1, width},
                              to - from, th_min(height, join->rows - row), 1);
        }
    }
}

/* Copies some layers, which are steps of the loop's last dimension, of every piece. */
static void join_layers(const struct th_join *join, int64_t first, int64_t count)
{
    struct th_copy copy = {join->loop, false};
    th_loop *loop = &copy.loop;
    const int last = loop->rank - 1;
    const int64_t *stride = loop->stride[last], start = first * th_width(loop->type[0]);
    loop->count = loop->count / loop->size[last] * count;
    loop->size[last] = count;
    for (int i = 0; i < join->count; i++) {
        loop->data[0] = join->out + i * join->pitch + start * stride[0];
        loop->data[1] = (char *)join->piece[i] + start * stride[1];
        th_cpu_copy(NULL, &copy);
    }
}

/* So many fill what a core's cache holds of the result. They read whole lines of each piece. */
static int64_t layers_of_slab(const struct th_join *join)
{
    enum { SLAB_BYTES = 128 << 10, RUN_BYTES = 128 };
    const th_loop *loop = &join->loop;
    const int64_t width = th_width(loop->type[0]), *stride = loop->stride[loop->rank - 1];
    return th_max(SLAB_BYTES / th_max(stride[0] * width, 1), th_ceil_div(RUN_BYTES, th_max(stride[1] * width, 1)));
}

static void join_slabs(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_join *join = context;
    const int64_t layers = join->loop.size[join->loop.rank - 1], each = layers_of_slab(join);
    for (int64_t slab = first; slab < end; slab++)
        join_layers(join, slab * each, th_min(each, layers - slab * each));
}

/* Pieces that take turns in the result go a slab at a time, so that its lines are fetched once. */
static void join_alike(const struct th_join *join)
{
    const th_loop *loop = &join->loop;
    const int64_t layers = loop->size[loop->rank - 1], slabs = layers / layers_of_slab(join);
    const bool take_turns = loop->stride[loop->rank - 1][0] * th_width(loop->type[0]) > join->pitch;
    if (take_turns && slabs >= 2L * THGetNumThreads())
        th_parallel_for(th_ceil_div(layers, layers_of_slab(join)), loop->count / slabs * join->count, join_slabs, join);
    else
        join_layers(join, 0, layers);
}

THStatus th_cpu_join(th_call *call TH_UNUSED, const struct th_join *problem)
{
    if (problem->are_alike) {
        join_alike(problem);
        return TH_OK;
    }
    const int64_t width = problem->edge[problem->count];
    const int64_t bands = th_ceil_div(problem->rows, rows_of_band(problem)) * th_ceil_div(width, band_bytes(problem));
    th_parallel_for(bands, th_ceil_div(problem->rows * width / bands, sizeof(float)), join_bands, problem);
    return TH_OK;
}

static void keep_band_of_rows(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_band *band = context;
    const th_view *out = &band->out, *in = &band->in;
    const int64_t columns = out->shape.size[1], width = th_width(out->type), step = out->stride[1];
    th_convert_row *copy = th_converter(out->type, out->type);
    const int64_t zero = 0;
    for (int64_t row = first; row < end; row++) {
        const int64_t left = th_min(th_max(row + band->lowest, 0), columns);
        const int64_t right = th_min(th_max(row + band->highest + 1, left), columns);
        char *target = out->data + row * out->stride[0] * width;
        copy(target, step, &zero, 0, left);
        if (in->data != out->data)
            copy(target + left * step * width, step, in->data + (row * in->stride[0] + left * in->stride[1]) * width,
                 in->stride[1], right - left);
        copy(target + right * step * width, step, &zero, 0, columns - right);
    }
}

THStatus th_cpu_band(th_call *call TH_UNUSED, const struct th_band *problem)
{
    th_parallel_for(problem->out.shape.size[0], problem->out.shape.size[1], keep_band_of_rows, problem);
    return TH_OK;
}

THStatus th_cpu_cross(th_call *call TH_UNUSED, const struct th_cross *problem)
{
    enum { COST = 8 };
    static th_row_body *const cross[] = TH_BY_TYPE(cross_vectors);
    th_for_each_row(&problem->loop, TH_WALK_IN_PLACE, COST, cross[problem->loop.type[0]], problem->stride);
    return TH_OK;
}
