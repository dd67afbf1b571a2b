/* Long rows go to the body as they lie. Short or crossing ones are packed, a tile at a time, into one long row. */
#include "TH/kernels/rows.h"

#include "TH/kernels/blocks.h"
#include "TH/kernels/streaming.h"

enum { SHORT_ROW = 128, FEW_ROWS = 8, SMALL_LAYER = 32, TILE_SIDE = 64, PLAIN_TILE_ELEMENTS = 16384 };
/* The buffers are on the stack, of which docs/reliability.md promises to need little. */
enum { TILE_RANK = 3, BUFFER_BYTES = 16384 };
enum { SMALL_LOOP = 1 << 18 }; /* elements, too few to outgrow the cache */

/* The first dimensions of the loop are cut into tiles. */
typedef struct {
    th_loop loop;
    int64_t extent[TILE_RANK], tiles[TILE_RANK], width[TH_MAX_OPERANDS];
    int64_t start[TH_MAX_OPERANDS + 1]; /* of each operand's buffer, which is empty unless it is packed */
    th_row_body *body;
    const void *context;
    bool streams, goes_on[TH_MAX_OPERANDS];
} tiling;

typedef struct {
    char *address[TH_MAX_OPERANDS];
    int64_t first[TILE_RANK], size[TILE_RANK];
} tile;

static tile tile_at(const tiling *t, int64_t number)
{
    tile found;
    int64_t step = 0, inner = 1;
    for (int d = 0; d < TILE_RANK; d++) {
        const int64_t first = found.first[d] = number % t->tiles[d] * t->extent[d];
        found.size[d] = th_min(t->extent[d], t->loop.size[d] - first);
        step += first * inner;
        inner *= t->loop.size[d];
        number /= t->tiles[d];
    }
    th_loop_addresses(&t->loop, step + number * inner, found.address);
    return found;
}

/* Moves on to the tile of that number, unless that is the end, mostly without a division. */
static void advance(const tiling *t, tile *now, int64_t number, int64_t end)
{
    if (number == end)
        return;
    for (int d = 0; d < TILE_RANK; d++) {
        const bool wraps = now->first[d] + t->extent[d] >= t->loop.size[d];
        const int64_t steps = wraps ? -now->first[d] : t->extent[d];
        now->first[d] += steps;
        now->size[d] = th_min(t->extent[d], t->loop.size[d] - now->first[d]);
        for (int k = 0; k < t->loop.operands; k++)
            now->address[k] += steps * t->loop.stride[d][k] * t->width[k];
        if (!wraps)
            return;
    }
    *now = tile_at(t, number);
}

static void run_row(const tiling *t, char *const address[], const int64_t stride[], int64_t count)
{
    if (t->streams)
        th_stream_row(&t->loop, t->goes_on, t->body, t->context, address, stride, count);
    else
        t->body(t->context, address, stride, count);
}

static void run_in_place(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const tiling *t = context;
    const th_loop *loop = &t->loop;
    int64_t down[TH_MAX_OPERANDS] = {0};
    for (int k = 0; k < loop->operands; k++)
        down[k] = loop->stride[1][k] * t->width[k];
    for (tile now = tile_at(t, first); first < end; advance(t, &now, ++first, end)) {
        char *address[TH_MAX_OPERANDS];
        for (int k = 0; k < TH_MAX_OPERANDS; k++)
            address[k] = now.address[k < loop->operands ? k : 0];
        for (int64_t row = 0; row < now.size[1]; row++) {
            run_row(t, address, loop->stride[0], now.size[0]);
#pragma GCC unroll 4
            for (int k = 0; k < TH_MAX_OPERANDS; k++)
                address[k] += down[k];
        }
    }
    if (t->streams)
        th_end_streams();
}

/* Whether one stride takes an operand through each whole tile, and it is 0 or 1. */
static bool is_flat(const tiling *t, int k)
{
    int64_t expected = t->loop.stride[0][k];
    bool flat = expected == 0 || expected == 1;
    for (int d = 1; d < TILE_RANK; d++) {
        expected *= t->loop.size[d - 1];
        flat &= t->extent[d] == 1 || (t->loop.stride[d][k] == expected && (!expected || t->tiles[d - 1] == 1));
    }
    return flat;
}

/* Packs an input's tile into its buffer, or unpacks the output's, a layer at a time. Unless that spoils a
 * transposition, layers are cut the way that makes them fewest. */
static void move_tile(const th_loop *loop, int k, const tile *now, char *buffer)
{
    const bool is_one_layer = loop->stride[2][k] == now->size[1] * loop->stride[1][k];
    const int64_t size[] = {now->size[0], now->size[1] * (is_one_layer ? now->size[2] : 1),
                            is_one_layer ? 1 : now->size[2]};
    const int64_t packed_stride[TILE_RANK] = {1, size[0], size[0] * size[1]};
    const int bytes = (int)th_width(loop->type[k]);
    const bool may_turn = packed_stride[2] < SMALL_LAYER || loop->stride[0][k] <= 1;
    const int down = may_turn && size[2] > size[1] ? 2 : 1, deep = 3 - down;
    th_grid packed = {buffer, 1, packed_stride[down]};
    th_grid own = {now->address[k], loop->stride[0][k], loop->stride[down][k]};
    for (int64_t layer = 0; layer < size[deep]; layer++) {
        th_move_block(k == 0 ? own : packed, k == 0 ? packed : own, size[0], size[down], bytes);
        packed.data += packed_stride[deep] * bytes;
        own.data += loop->stride[deep][k] * bytes;
    }
}

static void run_packed(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const tiling *t = context;
    const th_loop *loop = &t->loop;
    const int64_t *start = t->start;
    _Alignas(TH_CACHE_LINE) char room[th_max(start[loop->operands], 1)];
    char *buffer[TH_MAX_OPERANDS] = {NULL};
    int64_t stride[TH_MAX_OPERANDS] = {0};
    for (int k = 0; k < loop->operands; k++) {
        buffer[k] = start[k + 1] > start[k] ? room + start[k] : NULL;
        stride[k] = buffer[k] ? 1 : loop->stride[0][k];
    }
    tile before = {.size = {0}};
    for (tile now = tile_at(t, first); first < end; advance(t, &now, ++first, end)) {
        const bool same_sizes = memcmp(before.size, now.size, sizeof now.size) == 0;
        char *address[TH_MAX_OPERANDS] = {NULL};
        for (int k = 0; k < loop->operands; k++) {
            address[k] = buffer[k] ? buffer[k] : now.address[k];
            if (k > 0 && buffer[k] && !(same_sizes && before.address[k] == now.address[k]))
                move_tile(loop, k, &now, buffer[k]);
        }
        run_row(t, address, stride, now.size[0] * now.size[1] * now.size[2]);
        if (buffer[0])
            move_tile(loop, 0, &now, buffer[0]);
        before = now;
    }
    if (t->streams)
        th_end_streams();
}

/* A flat operand stands in for the other's buffer. */
static void run_copies(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const tiling *t = context;
    const bool unpacks = !is_flat(t, 0), packs = !unpacks || !is_flat(t, 1);
    _Alignas(TH_CACHE_LINE) char room[packs && unpacks ? t->start[1] : 1];
    for (tile now = tile_at(t, first); first < end; advance(t, &now, ++first, end)) {
        char *packed = !packs ? now.address[1] : unpacks ? room : now.address[0];
        if (packs)
            move_tile(&t->loop, 1, &now, packed);
        if (unpacks)
            move_tile(&t->loop, 0, &now, packed);
    }
}

/* So few lines cannot crowd the cache, and need no buffer. */
static void run_copies_of_lines(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const tiling *t = context;
    const int64_t *across = t->loop.stride[0], *down = t->loop.stride[1];
    for (tile now = tile_at(t, first); first < end; advance(t, &now, ++first, end))
        th_move_block((th_grid){now.address[0], across[0], down[0]}, (th_grid){now.address[1], across[1], down[1]},
                      now.size[0], now.size[1], (int)t->width[0]);
}

/* Gives each dimension in turn as much as is left, but the first no more than `widest`. Returns the tiles' number. */
static int64_t cut(tiling *t, int rank, int64_t elements, int64_t widest)
{
    int64_t count = t->loop.count;
    for (int d = 0; d < TILE_RANK; d++) {
        const int64_t size = t->loop.size[d];
        t->extent[d] = d < rank ? th_min(size, d == 0 ? widest : elements) : 1;
        t->tiles[d] = th_ceil_div(size, t->extent[d]);
        elements /= t->extent[d];
        count = count / size * t->tiles[d];
    }
    return count;
}

static void place_buffers(tiling *t)
{
    for (int k = 0; k < t->loop.operands; k++) {
        const int64_t bytes = t->extent[0] * t->extent[1] * t->extent[2] * th_width(t->loop.type[k]);
        t->start[k + 1] = t->start[k] + (is_flat(t, k) ? 0 : th_ceil_div(bytes, TH_CACHE_LINE) * TH_CACHE_LINE);
    }
}

/* The most elements that a tile may have, as a power of two. */
static int64_t packed_elements(const th_loop *loop)
{
    int64_t bytes = 0, elements = (int64_t)TILE_SIDE * TILE_SIDE * 2;
    for (int k = 0; k < loop->operands; k++)
        bytes += th_width(loop->type[k]);
    while (elements * bytes > BUFFER_BYTES)
        elements /= 2;
    return elements;
}

/* Packing moves a repeated row once, and a repeated element no more than the body would. Other rows move an extra time,
 * which only the shortest repay. */
static bool has_short_rows(const th_loop *loop)
{
    bool moves_more = false;
    int64_t per_word = 1; /* elements of the narrowest input */
    for (int k = 0; k < loop->operands; k++) {
        moves_more |= loop->stride[0][k] != 0 && loop->stride[1][k] != 0 && loop->stride[1][k] != loop->size[0];
        per_word = th_max(per_word, k > 0 ? 4 / th_width(loop->type[k]) : 1);
    }
    return loop->size[0] < (moves_more ? per_word : 8) * SHORT_ROW;
}

/* For a nimble body. It takes the elements past a row's last vector one at a time. */
static bool repay_a_call(int64_t length, int64_t width)
{
    enum { VECTOR_BYTES = 32, BYTES_PER_CALL = 256, BYTES_PER_LEFTOVER = 64 };
    return length * width >= BYTES_PER_CALL + length % (VECTOR_BYTES / width) * BYTES_PER_LEFTOVER;
}

static void move_inwards(th_loop *loop, int from, int to)
{
    for (int d = from; d > to; d--)
        th_swap_loop_dims(loop, d - 1, d);
}

/* An input runs along dimension 1. If that ends within a cache line, the tiles' third dimension is the one in which the
 * input goes on. Returns the length of its runs in a tile. */
static int64_t follow_crossing_input(th_loop *loop)
{
    const int64_t length = loop->size[1];
    for (int k = 1; k < loop->operands; k++) {
        const bool is_short = length * th_width(loop->type[k]) < TH_CACHE_LINE && length < loop->size[0];
        for (int d = 2; d < loop->rank && is_short && loop->stride[1][k] == 1; d++) {
            if (loop->stride[d][k] == length && loop->stride[0][k] > length) {
                move_inwards(loop, d, 2);
                return length * loop->size[2];
            }
        }
    }
    return length;
}

static int64_t distinct_elements(const th_loop *loop, int k)
{
    int64_t count = 1;
    for (int d = 0; d < loop->rank; d++)
        count *= loop->stride[d][k] ? loop->size[d] : 1;
    return count;
}

/* An input that repeats, and is small enough to stay in the cache, is not worth short rows of all the others. */
static int crossing_dim(const th_loop *loop)
{
    enum { CACHED_BYTES = 128 << 10, FEWEST_REPEATS = 8 };
    const int crossing = th_crossing_dim(loop);
    if (crossing < 2 || loop->size[crossing] >= FEW_ROWS)
        return crossing;
    th_loop others = *loop;
    for (int k = 1; k < loop->operands; k++) {
        const int64_t distinct = distinct_elements(loop, k);
        if (distinct * th_width(loop->type[k]) <= CACHED_BYTES && distinct <= loop->count / FEWEST_REPEATS)
            others.stride[0][k] = 0;
    }
    return th_crossing_dim(&others);
}

/* An output that is also an input has been fetched anyway. */
static bool suits_streaming(const th_loop *loop)
{
    int64_t traffic = 0;
    for (int k = 0; k < loop->operands; k++) {
        if (k > 0 && loop->data[k] == loop->data[0])
            return false;
        traffic += distinct_elements(loop, k) * th_width(loop->type[k]);
    }
    return loop->stride[0][0] == 1 && th_should_stream(traffic);
}

void th_for_each_row(const th_loop *loop, th_walk walk, int64_t cost, th_row_body *body, const void *context)
{
    const bool in_order = walk == TH_WALK_IN_ORDER, copies = walk == TH_WALK_COPYING;
    const bool is_free = copies || walk == TH_WALK_FREELY || walk == TH_WALK_NIMBLY;
    /* A plain copy is left to the C library, which does not fetch the lines that it fills. */
    const bool may_stream = is_free && !copies && loop->count >= SMALL_LOOP && suits_streaming(loop);
    if (loop->rank == 1 && !may_stream && (in_order || th_thread_count(loop->count, cost) == 1)) {
        body(context, loop->data, loop->stride[0], loop->count);
        return;
    }

    tiling t = {.loop = *loop, .body = body, .context = context};
    const int64_t *size = t.loop.size;
    for (int d = loop->rank; d < TILE_RANK; d++) {
        t.loop.size[d] = 1;
        memset(t.loop.stride[d], 0, sizeof t.loop.stride[d]);
    }
    for (int k = 0; k < loop->operands; k++)
        t.width[k] = th_width(loop->type[k]);
    const int crossing = is_free ? crossing_dim(loop) : 0;
    move_inwards(&t.loop, crossing, 1);
    const int64_t across = crossing ? follow_crossing_input(&t.loop) : 0;

    /* Of a few interleaved lines, 8-byte ones gain nothing by shuffles, and an image's bytes get theirs when converted.
     */
    const bool few_lines = across > 1 && across <= TH_FEW_LINES;
    const bool moves_lines = few_lines && copies && t.width[0] < 8 && size[0] >= SHORT_ROW;
    const bool packs_lines = few_lines && !copies && (loop->operands > 2 || t.width[1] > 1);
    const bool are_short = has_short_rows(&t.loop) && !(walk == TH_WALK_NIMBLY && repay_a_call(size[0], t.width[0]));
    const bool packs = is_free && !moves_lines && (are_short || across >= FEW_ROWS || packs_lines);
    const int64_t least = packs || crossing ? packed_elements(loop) : PLAIN_TILE_ELEMENTS;
    int64_t tiles = 0;
    /* Operands that need no buffer leave room for larger tiles. */
    for (int64_t elements = packs ? 4 * least : least;; elements /= 2) {
        const int64_t widest =
            crossing ? th_max(elements / th_min(across, TILE_SIDE), across > size[1] ? TILE_SIDE / 4 : TILE_SIDE)
                     : elements;
        tiles = cut(&t, packs ? TILE_RANK : 2, elements, widest);
        if (packs)
            place_buffers(&t);
        const int64_t bytes = copies ? th_max(t.start[1], t.start[2] - t.start[1]) : t.start[loop->operands];
        if (elements == least || bytes <= BUFFER_BYTES)
            break;
    }
    const int64_t row_length = t.extent[0] * (packs ? t.extent[1] * t.extent[2] : 1);
    t.streams = may_stream && t.start[1] == 0 && row_length * t.width[0] >= TH_SHORTEST_STREAM;
    for (int k = 1; k < loop->operands && t.streams; k++)
        t.goes_on[k] =
            t.start[k + 1] == t.start[k] && t.loop.stride[0][k] == 1 && (size[1] == 1 || t.loop.stride[1][k] != 0);
    th_range_body *run = moves_lines ? run_copies_of_lines : !packs ? run_in_place : copies ? run_copies : run_packed;
    th_parallel_for(tiles, in_order ? 0 : cost * (loop->count / tiles), run, &t);
}
