/* The fast kernels for narrow types need each line of each matrix to start at a multiple of 16 bytes, and the others are
 * several times slower. So a product is first brought into line. */
#include "THC/libraries/product.h"

#include <stdlib.h>

#include "THC/libraries/cublaslt.h"
#include "THC/libraries/gemm.h"
#include "core/base/backend.h"
#include "core/base/copy.h"

enum { PACK = 8, PACK_BYTES = 16, LONG_LINE = 64 };

static th_type result_type(const struct th_product *p)
{
    return p->is_wide ? TH_Float : p->type;
}

static bool is_in_line(const struct th_product *p, th_type type, th_matrices m, int64_t rows, int64_t columns)
{
    th_gemm_operand operand;
    return th_describe_for_gemm(m, rows, columns, &operand) &&
           ((uintptr_t)m.data | (operand.leading | (p->batches > 1 ? m.batch_stride : 0)) * th_width(type)) %
                   PACK_BYTES ==
               0;
}

/* Scratch memory with gaps after its lines, which are columns unless `by_rows`. */
static THStatus make_room(th_call *call, th_type type, int64_t batches, int64_t rows, int64_t columns, bool by_rows,
                          th_matrices *m)
{
    const int64_t length = by_rows ? columns : rows, lines = by_rows ? rows : columns;
    const int64_t unit = length > 4 * LONG_LINE ? LONG_LINE : PACK, leading = th_ceil_div(length, unit) * unit;
    *m = (th_matrices){NULL, batches > 1 ? leading * lines : 0, by_rows ? leading : 1, by_rows ? 1 : leading};
    return th_scratch(call, batches * lines, leading * th_width(type), &m->data);
}

static THStatus move(th_call *call, th_type type, int64_t batches, int64_t rows, int64_t columns, th_matrices to,
                     th_matrices from)
{
    const th_view target = th_view_of_matrices(call, type, to, batches, rows, columns);
    const th_view source = th_view_of_matrices(call, type, from, batches, rows, columns);
    return th_copy_view(call, &target, &source);
}

static THStatus line_up_factor(th_call *call, const struct th_product *p, th_matrices *m, int64_t rows, int64_t columns)
{
    if (is_in_line(p, p->type, *m, rows, columns))
        return TH_OK;
    const th_matrices given = *m;
    const int64_t batches = given.batch_stride ? p->batches : 1;
    TH_TRY(make_room(call, p->type, batches, rows, columns, given.column_stride < given.row_stride, m));
    return move(call, p->type, batches, rows, columns, *m, given);
}

static THStatus multiply(th_call *call, const struct th_product *p)
{
    bool is_done = false;
    TH_TRY(thc_try_lt_product(call, p, &is_done));
    if (is_done)
        return TH_OK;
    return th_has_epilogue(p) ? th_peel_epilogue(call, p) : th_product_by_gemm(call, p, thc_gemm);
}

static THStatus multiply_elsewhere(th_call *call, struct th_product p)
{
    const th_matrices result = p.c;
    TH_TRY(make_room(call, result_type(&p), p.batches, p.rows, p.columns, false, &p.c));
    if (p.beta.f != 0 && !thc_addend_is_bias(&p)) {
        TH_TRY(move(call, p.type, p.batches, p.rows, p.columns, p.c, p.addend));
        p.addend = p.c;
    }
    TH_TRY(multiply(call, &p));
    return move(call, result_type(&p), p.batches, p.rows, p.columns, result, p.c);
}

/* A large result needs no copy, whatever its columns' stride: every eighth column is in line, from some row on. So
 * there are eight products, each of which begins `shift` rows below the one before. They read a eight times. */
static bool suits_staggering(const struct th_product *p)
{
    const char *knob = getenv("P_STAGGER");
    return p->batches == 1 && p->beta.f == 0 && !th_has_epilogue(p) && p->c.row_stride == 1 &&
           p->a.column_stride == 1 && p->b.row_stride == 1 && (uintptr_t)p->c.data % PACK_BYTES == 0 &&
           p->rows >= 32 * PACK * PACK && (knob ? *knob == '1' : p->columns >= th_max(2 * p->depth, 128 * PACK));
}

static THStatus multiply_part(th_call *call, struct th_product p, int64_t top, int64_t rows, int64_t left, int64_t columns)
{
    const int64_t width = th_width(p.type);
    p.a.data += top * p.a.row_stride * width;
    p.b.data += left * p.b.column_stride * width;
    p.c.data += (top + left * p.c.column_stride) * width;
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

THStatus thc_library_product(th_call *call, const struct th_product *product)
{
    if (!th_is_narrow(product->type) || thc_properties(call)->major < 9 || getenv("P_NO_ALIGN"))
        return multiply(call, product);
    const int mark = call->scratch_count;
    struct th_product p = *product;
    TH_TRY(line_up_factor(call, &p, &p.a, p.rows, p.depth));
    TH_TRY(line_up_factor(call, &p, &p.b, p.depth, p.columns));
    if (is_in_line(&p, result_type(&p), p.c, p.rows, p.columns))
        TH_TRY(multiply(call, &p));
    else
        TH_TRY(suits_staggering(&p) ? multiply_staggered(call, &p) : multiply_elsewhere(call, p));
    th_release_scratch(call, mark);
    return TH_OK;
}
