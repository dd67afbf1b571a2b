/* The fast kernels for narrow types need each line of each matrix to start at a multiple of 16 bytes, and to have such
 * a length. The others are several times slower, so a large product is first brought into line. */
#include "THC/libraries/product.h"

#include "THC/libraries/cublaslt.h"
#include "THC/libraries/gemm.h"
#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/ops/map.h"

enum { PACK = 8, PACK_BYTES = 16, LONG_LINE = 64, COSTLY_COPY = 1 << 23 };

/* The matrices of one operand. */
typedef struct {
    th_type type;
    int64_t batches, rows, columns;
} extent;

static int64_t in_packs(int64_t length)
{
    return th_ceil_div(length, PACK) * PACK;
}

static extent extent_of(const struct th_product *p, th_matrices m, int64_t rows, int64_t columns)
{
    return (extent){p->type, m.batch_stride ? p->batches : 1, rows, columns};
}

static extent extent_of_result(const struct th_product *p)
{
    return (extent){p->is_wide ? TH_Float : p->type, p->batches, p->rows, p->columns};
}

static th_view view_of(const th_call *call, th_matrices m, extent e)
{
    return th_view_of_matrices(call, e.type, m, e.batches, e.rows, e.columns);
}

static bool lies_by_rows(th_matrices m, extent e)
{
    th_gemm_operand operand;
    return th_describe_for_gemm(m, e.rows, e.columns, &operand) ? operand.transposed : m.column_stride < m.row_stride;
}

static bool starts_in_line(th_matrices m, extent e)
{
    th_gemm_operand operand;
    if (!th_describe_for_gemm(m, e.rows, e.columns, &operand))
        return false;
    const int64_t strides = operand.leading | (e.batches > 1 ? m.batch_stride : 0);
    return ((uintptr_t)m.data | strides * th_width(e.type)) % PACK_BYTES == 0;
}

static bool is_in_line(th_matrices m, extent e)
{
    return starts_in_line(m, e) && (lies_by_rows(m, e) ? e.columns : e.rows) % PACK == 0;
}

bool thc_product_is_in_line(const struct th_product *p)
{
    return is_in_line(p->a, extent_of(p, p->a, p->rows, p->depth)) &&
           is_in_line(p->b, extent_of(p, p->b, p->depth, p->columns)) && is_in_line(p->c, extent_of_result(p));
}

static THStatus make_room(th_call *call, extent e, bool by_rows, th_matrices *m)
{
    const int64_t length = by_rows ? e.columns : e.rows, lines = by_rows ? e.rows : e.columns;
    const int64_t unit = length > 4 * LONG_LINE ? LONG_LINE : PACK, leading = th_ceil_div(length, unit) * unit;
    *m = (th_matrices){NULL, e.batches > 1 ? leading * lines : 0, by_rows ? leading : 1, by_rows ? 1 : leading};
    return th_scratch(call, e.batches * lines, leading * th_width(e.type), &m->data);
}

static THStatus move(th_call *call, extent e, th_matrices to, th_matrices from)
{
    const th_view target = view_of(call, to, e), source = view_of(call, from, e);
    return th_copy_view(call, &target, &source);
}

/* Replaces matrices by a copy in the corner of larger ones, whose other elements are not set. */
static THStatus enlarge(th_call *call, th_matrices *m, extent e, int64_t rows, int64_t columns, bool by_rows)
{
    const th_matrices given = *m;
    TH_TRY(make_room(call, (extent){e.type, e.batches, rows, columns}, by_rows, m));
    return move(call, e, *m, given);
}

/* The same for a factor with `width` rows and a column for each term, if it must be. More terms are zeros. */
static THStatus line_up_factor(th_call *call, const struct th_product *p, th_matrices *m, int64_t width,
                               int64_t padded_width, int64_t padded_depth, bool by_rows)
{
    extent e = extent_of(p, *m, width, p->depth);
    if (width == padded_width && p->depth == padded_depth && starts_in_line(*m, e))
        return TH_OK;
    TH_TRY(enlarge(call, m, e, padded_width, padded_depth, by_rows));
    e.columns = padded_depth - p->depth;
    th_view more = view_of(call, *m, e);
    more.data += p->depth * m->column_stride * th_width(p->type);
    return e.columns ? th_fill_view(call, &more, th_scalar_of(p->type, 0)) : TH_OK;
}

/* With a bias, cuBLASLt has only slow kernels for long sums of Double. */
static bool repays_a_pass_for_the_bias(const struct th_product *p)
{
    return p->type == TH_Double && thc_addend_is_bias(p) && p->depth >= 1024 &&
           (double)th_max(p->rows, 32) * (double)th_max(p->columns, 32) * (double)p->depth >= 8e7;
}

static THStatus multiply(th_call *call, const struct th_product *p)
{
    bool is_done = false;
    if (!repays_a_pass_for_the_bias(p))
        TH_TRY(thc_try_lt_product(call, p, &is_done));
    if (is_done)
        return TH_OK;
    return th_has_epilogue(p) ? th_peel_epilogue(call, p) : th_product_by_gemm(call, p, thc_gemm);
}

/* Into scratch memory of that many rows and columns, which the factors have, and then into the result. */
static THStatus multiply_elsewhere(th_call *call, const struct th_product *given, int64_t rows, int64_t columns)
{
    struct th_product p = *given;
    p.rows = rows;
    p.columns = columns;
    TH_TRY(make_room(call, extent_of_result(&p), false, &p.c));
    const bool is_bias = thc_addend_is_bias(given);
    th_matrices *bias = is_bias ? &p.addend : &p.bias;
    if (bias->data && rows > given->rows) {
        TH_TRY(enlarge(call, bias, (extent){p.type, 1, given->rows, 1}, rows, 1, false));
        bias->column_stride = 0;
    }
    if (p.beta.f != 0 && !is_bias) {
        TH_TRY(move(call, extent_of_result(given), p.c, p.addend));
        p.addend = p.c;
    }
    TH_TRY(multiply(call, &p));
    return move(call, extent_of_result(given), given->c, p.c);
}

/* A large result needs no copy, whatever its columns' stride: every eighth column is in line, from some row on. So
 * there are eight products, each of which begins `shift` rows below the one before. They read a eight times. */
static bool suits_staggering(const struct th_product *p)
{
    return p->batches == 1 && p->beta.f == 0 && !th_has_epilogue(p) && p->c.row_stride == 1 &&
           p->c.column_stride % PACK != 0 && p->a.column_stride == 1 && p->b.row_stride == 1 &&
           (uintptr_t)p->c.data % PACK_BYTES == 0 && p->rows >= 32 * PACK * PACK &&
           p->columns >= th_max(2 * p->depth, 128 * PACK);
}

/* It has no sums of its factors. */
static THStatus multiply_part(th_call *call, struct th_product p, int64_t top, int64_t rows, int64_t left,
                              int64_t columns)
{
    const int64_t width = th_width(p.type);
    p.a.data += top * p.a.row_stride * width;
    p.b.data += left * p.b.column_stride * width;
    p.c.data += (top * p.c.row_stride + left * p.c.column_stride) * th_width(extent_of_result(&p).type);
    th_matrices *const like_c[] = {&p.addend, &p.bias, &p.sums};
    for (int i = 0; i < TH_COUNT_OF(like_c); i++)
        if (like_c[i]->data)
            like_c[i]->data += (top * like_c[i]->row_stride + left * like_c[i]->column_stride) * width;
    p.rows = rows;
    p.columns = columns;
    return th_run_product(call, p);
}

static THStatus multiply_staggered(th_call *call, const struct th_product *p)
{
    const int64_t shift = PACK - p->c.column_stride % PACK, lowest_start = (PACK - 1) * shift;
    struct th_product most = *p;
    most.batches = PACK;
    most.rows = (p->rows - lowest_start) / PACK * PACK;
    most.columns = p->columns / PACK;
    most.a.batch_stride = shift * p->a.row_stride;
    most.b = (th_matrices){p->b.data, p->b.column_stride, 1, PACK * p->b.column_stride};
    most.c = (th_matrices){p->c.data, p->c.column_stride + shift, 1, PACK * p->c.column_stride};
    TH_TRY(multiply(call, &most));
    const int64_t columns = most.columns * PACK;
    TH_TRY(multiply_part(call, *p, 0, lowest_start, 0, columns));
    TH_TRY(multiply_part(call, *p, most.rows, p->rows - most.rows, 0, columns));
    return multiply_part(call, *p, 0, p->rows, columns, p->columns - columns);
}

static THStatus multiply_in_line(th_call *call, struct th_product p)
{
    th_matrices flipped = th_transposed_matrices(p.b);
    const extent of_a = extent_of(&p, p.a, p.rows, p.depth);
    const bool a_by_rows = lies_by_rows(p.a, of_a),
               b_by_rows = lies_by_rows(p.b, extent_of(&p, p.b, p.depth, p.columns));
    const int64_t depth = a_by_rows || !b_by_rows ? in_packs(p.depth) : p.depth;
    const int64_t rows = suits_staggering(&p) ? p.rows : in_packs(p.rows),
                  columns = b_by_rows ? in_packs(p.columns) : p.columns;
    const bool grows = rows > p.rows || columns > p.columns;
    const bool has_odd_bias = p.bias.data && (p.bias.row_stride != 1 || p.bias.column_stride || p.batches > 1);
    if (grows && (p.sums.data || p.row_sums || p.column_sums || has_odd_bias))
        return th_peel_epilogue(call, &p);
    /* Reading b again for the last few rows costs less than copying a large a. */
    if (rows > p.rows && p.rows > th_max(p.columns, PACK) && of_a.batches * p.rows * p.depth >= COSTLY_COPY &&
        depth == p.depth && starts_in_line(p.a, of_a)) {
        TH_TRY(multiply_part(call, p, 0, rows - PACK, 0, p.columns));
        return multiply_part(call, p, rows - PACK, p.rows - (rows - PACK), 0, p.columns);
    }
    const bool staggers = suits_staggering(&p);
    TH_TRY(line_up_factor(call, &p, &p.a, p.rows, rows, depth, a_by_rows));
    TH_TRY(line_up_factor(call, &p, &flipped, p.columns, columns, depth, !b_by_rows));
    p.b = th_transposed_matrices(flipped);
    p.depth = depth;
    if (staggers)
        return multiply_staggered(call, &p);
    return !grows && is_in_line(p.c, extent_of_result(&p)) ? multiply(call, &p)
                                                           : multiply_elsewhere(call, &p, rows, columns);
}

/* A depth that is padded takes more launches, and an even one is not as slow without. In a batch all three
 * matrices may be copied, which takes many multiplications for each element to repay. */
static bool is_worth_lining_up(const th_call *call, const struct th_product *p)
{
    const double rows = (double)p->rows, columns = (double)p->columns, depth = (double)p->depth;
    const double work = (double)p->batches * rows * columns * depth, reuse = 1 / (1 / rows + 1 / columns + 1 / depth);
    if (!th_is_narrow(p->type) || thc_properties(call)->major < 9 || th_min(p->rows, p->columns) < PACK ||
        (p->batches > 1 && reuse < 80))
        return false;
    return work >= (p->depth % 2 ? 6e8 : p->depth % PACK ? 1.2e9 : 1e8);
}

THStatus thc_library_product(th_call *call, const struct th_product *product)
{
    if (!is_worth_lining_up(call, product))
        return multiply(call, product);
    const int mark = call->scratch_count;
    TH_TRY(multiply_in_line(call, *product));
    th_release_scratch(call, mark);
    return TH_OK;
}
