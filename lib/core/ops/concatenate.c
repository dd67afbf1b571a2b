#include "TH/THGeneral.h"
#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/flavour.h"
#include "core/base/operand.h"
#include "core/ops/arrange.h"

/* From these sizes on, the CPU gives a piece a copy of its own. */
enum { LARGE_PIECE_BYTES = 1 << 22, LONG_ROW_BYTES = 256 };

/* There may be more inputs than th_read can keep track of, so this file looks for aliasing itself. */
static THStatus view_input(th_arg result, th_tensor *tensor, int rank, th_view *view)
{
    TH_TRY(th_view_of((th_arg){tensor, "an input", 2, result.on_host, result.type}, view));
    while (th_flavour.cat_pads_ranks && view->shape.rank > 0 && view->shape.rank < rank)
        th_insert_dim(view, view->shape.rank, 1, 1);
    return TH_OK;
}

static THStatus find_highest_rank(th_arg result, th_tensor *const tensors[], int count, int *rank)
{
    for (int i = 0; i < count; i++) {
        th_view piece;
        TH_TRY(view_input(result, tensors[i], 0, &piece));
        *rank = (int)th_max(*rank, piece.shape.rank);
    }
    return TH_OK;
}

/* A result that must be resized may come to use any of its storage. */
static bool may_be_overwritten(th_arg result, const th_shape *shape, const th_view *view)
{
    const th_storage *storage = result.tensor->storage;
    if (!storage || storage->size == 0)
        return false;
    th_view written = th_dense_view(storage->data, result.type, view->device, TH_SHAPE(storage->size)), own;
    if (th_may_overlap(&written, view) && th_view_of(result, &own) == TH_OK && th_same_shape(&own.shape, shape))
        written = own;
    return th_may_overlap(&written, view);
}

static THStatus append_shape(th_shape *total, const th_shape *piece, int index, int dim)
{
    th_shape expected = *total;
    expected.size[dim] = dim < piece->rank ? piece->size[dim] : 1;
    TH_REQUIRE(th_same_shape(piece, &expected), 2, "input %d must have size %s to join along dimension %d, but has %s",
               index, TH_TEXT(&expected), dim, TH_TEXT(piece));
    TH_REQUIRE(!__builtin_add_overflow(total->size[dim], piece->size[dim], &total->size[dim]), 2,
               "input %d of size %s overflows dimension %d", index, TH_TEXT(piece), dim);
    return TH_OK;
}

/* The pieces that will share a kernel. */
typedef struct {
    struct th_join join;
    const th_view *out;
    th_view first, first_place;
} batch;

static THStatus flush(th_call *call, batch *b)
{
    struct th_join *join = &b->join;
    THStatus status = TH_OK;
    if (join->count == 1) {
        status = th_copy_view(call, &b->first_place, &b->first);
    } else if (join->count > 1) {
        if (join->are_alike)
            th_plan(&join->loop, (const th_view *[]){&b->first_place, &b->first}, 2, TH_MEMORY_ORDER);
        status = call->backend->join(call, join);
    }
    join->count = 0;
    return status;
}

static bool lie_alike(const th_view *a, const th_view *b)
{
    bool alike = th_same_shape(&a->shape, &b->shape);
    for (int d = 0; alike && d < a->shape.rank; d++)
        alike = a->shape.size[d] == 1 || a->stride[d] == b->stride[d];
    return alike;
}

/* Copies a piece to its place at once, or adds it to the batch. */
static THStatus place_piece(th_call *call, batch *b, int dim, const th_view *place, const th_view *piece)
{
    struct th_join *join = &b->join;
    const int64_t bytes = th_count(&piece->shape) * th_width(piece->type), width = bytes / join->rows;
    const bool dense = th_is_dense(b->out) && th_is_dense(piece) && bytes <= INT32_MAX;
    const bool suits_cpu = !dense || bytes < LARGE_PIECE_BYTES || width < LONG_ROW_BYTES;
    if (piece->device != call->device || place->device != call->device || (call->device == TH_HOST && !suits_cpu)) {
        TH_TRY(flush(call, b));
        return th_copy_view(call, place, piece);
    }

    if (join->count == TH_MAX_PIECES || join->are_alike == dense ||
        (dense ? join->edge[join->count] * join->rows + bytes > INT32_MAX : !lie_alike(&b->first, piece)))
        TH_TRY(flush(call, b));
    if (join->count == 0) {
        b->first = *piece;
        b->first_place = *place;
        join->out = place->data;
        join->are_alike = !dense;
        join->pitch = th_width(piece->type) *
                      (dense ? th_count(&b->out->shape) / join->rows : piece->shape.size[dim] * place->stride[dim]);
    }
    join->piece[join->count] = piece->data;
    join->edge[join->count + 1] = join->edge[join->count] + width;
    join->count++;
    return TH_OK;
}

static THStatus fill_from(th_call *call, th_arg result, const th_view *out, th_tensor *const tensors[], int count,
                          int dim)
{
    batch b = {.join.rows = 1, .out = out};
    for (int d = 0; d < dim; d++)
        b.join.rows *= out->shape.size[d];
    int64_t filled = 0;
    for (int i = 0; i < count; i++) {
        th_view piece, place = *out;
        TH_TRY(view_input(result, tensors[i], out->shape.rank, &piece));
        if (piece.shape.rank == 0)
            continue;
        th_narrow(&place, dim, filled, piece.shape.size[dim]);
        filled += piece.shape.size[dim];
        TH_TRY(place_piece(call, &b, dim, &place, &piece));
    }
    return flush(call, &b);
}

/* Whether a piece has short rows in the result, and itself runs along a dimension before `dim`. */
static bool scatters_short_rows(const th_view *piece, int dim, int pieces)
{
    const int64_t short_row = pieces > 2 ? 64 : 16; /* bytes; a cache line, or for two pieces a vector */
    int64_t row_bytes = th_width(piece->type);
    bool crosses = false;
    for (int d = 0; d < piece->shape.rank; d++) {
        row_bytes *= d >= dim ? piece->shape.size[d] : 1;
        crosses |= d < dim && piece->stride[d] == 1 && piece->shape.size[d] > 1 && piece->stride[dim] > 1;
    }
    return crosses && row_bytes < short_row;
}

/* Such pieces are joined as they lie, and then turned together. */
static THStatus fill_and_turn(th_call *call, th_arg result, const th_view *out, th_tensor *const tensors[], int count,
                              int dim, const th_view *model)
{
    th_view joined = *out;
    TH_TRY(th_scratch_in_order_of(call, &joined, model));
    TH_TRY(fill_from(call, result, &joined, tensors, count, dim));
    return th_copy_view(call, out, &joined);
}

THStatus th_concatenate(th_call *call, th_arg result, th_tensor *const tensors[], int count, int dim)
{
    TH_REQUIRE(result.tensor, result.position, "%s is NULL", result.name);
    TH_REQUIRE(tensors, 2, "inputs is NULL");
    TH_REQUIRE(count > 0, 3, "the number of inputs must be positive, but is %d", count);

    int rank = 0;
    TH_TRY(find_highest_rank(result, tensors, count, &rank));
    if (dim == -1 - th_flavour.index_base)
        dim = rank - 1;
    if (dim < TH_MAX_RANK)
        rank = (int)th_max(rank, dim + 1);

    th_shape total = {0};
    for (int i = 0; i < count; i++) {
        th_view piece;
        TH_TRY(view_input(result, tensors[i], rank, &piece));
        if (piece.shape.rank == 0)
            continue;
        if (total.rank == 0) {
            TH_TRY(th_check_dim(4, dim, (th_arg){.name = "an input"}, &piece));
            total = piece.shape;
        } else {
            TH_TRY(append_shape(&total, &piece.shape, i, dim));
        }
    }

    int flags = TH_ANY_LAYOUT;
    for (int i = 0; i < count; i++) {
        th_view piece;
        TH_TRY(view_input(result, tensors[i], rank, &piece));
        if (piece.shape.rank > 0 && may_be_overwritten(result, &total, &piece))
            flags = TH_STAGED;
    }

    th_view out, first;
    TH_TRY(th_write(call, result, &total, flags, &out));
    TH_TRY(view_input(result, tensors[0], rank, &first));
    if (dim < first.shape.rank && first.shape.size[dim] == 1 && first.stride[dim] <= 1)
        first.stride[dim] = INT32_MAX; /* a piece does not run along a dimension that it has one of */
    if (call->device == TH_HOST && count > 1 && th_is_dense(&out) && scatters_short_rows(&first, dim, count))
        return fill_and_turn(call, result, &out, tensors, count, dim, &first);
    return total.rank > 0 ? fill_from(call, result, &out, tensors, count, dim) : TH_OK;
}
