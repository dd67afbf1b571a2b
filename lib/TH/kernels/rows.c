#include "TH/kernels/rows.h"

#include "TH/kernels/cpu.h"

enum { SHORT_ROW = 8, TILE_ROWS = 32, TILE_ELEMENTS = 2048, PLAIN_TILE_ELEMENTS = 16384 };

/* Dimensions 0 and 1 are cut into tiles of `width` by `height`. */
typedef struct {
    th_loop loop;
    int64_t width, height, across, down;
    th_row_body *body;
    const void *context;
} tiling;

static void run_tiles(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const tiling *t = context;
    const th_loop *loop = &t->loop;
    for (int64_t tile = first; tile < end; tile++) {
        const int64_t band = tile / t->across, column = tile % t->across * t->width;
        const int64_t plane = band / t->down, row = band % t->down * t->height;
        char *address[TH_MAX_OPERANDS];
        th_loop_addresses(loop, (plane * loop->size[1] + row) * loop->size[0] + column, address);
        for (int64_t rows = th_min(t->height, loop->size[1] - row); rows > 0; rows--) {
            t->body(t->context, address, loop->stride[0], th_min(t->width, loop->size[0] - column));
            for (int k = 0; k < loop->operands; k++)
                address[k] += loop->stride[1][k] * th_width(loop->type[k]);
        }
    }
}

void th_for_each_row(const th_loop *loop, bool in_order, int64_t cost, th_row_body *body, const void *context)
{
    if (loop->rank == 1 && (in_order || th_thread_count(loop->count, cost) == 1)) {
        body(context, loop->data, loop->stride[0], loop->count);
        return;
    }

    tiling t = {.loop = *loop, .body = body, .context = context};
    int64_t *size = t.loop.size;
    if (loop->rank == 1) {
        size[1] = 1;
        memset(t.loop.stride[1], 0, sizeof t.loop.stride[1]);
    }
    const int crossing = in_order ? 0 : th_crossing_dim(loop);
    if (crossing)
        th_swap_loop_dims(&t.loop, 1, crossing);
    const bool turn = !in_order && size[0] < SHORT_ROW && size[1] > size[0];
    if (turn)
        th_swap_loop_dims(&t.loop, 0, 1);

    if (crossing || turn) {
        t.height = th_min(size[1], TILE_ROWS);
        t.width = th_min(size[0], TILE_ELEMENTS / t.height);
    } else {
        t.width = th_min(size[0], PLAIN_TILE_ELEMENTS);
        t.height = th_min(size[1], PLAIN_TILE_ELEMENTS / t.width);
    }
    t.across = th_ceil_div(size[0], t.width);
    t.down = th_ceil_div(size[1], t.height);
    const int64_t tiles = t.across * t.down * (loop->count / size[0] / size[1]);
    th_parallel_for(tiles, in_order ? 0 : cost * (loop->count / tiles), run_tiles, &t);
}
