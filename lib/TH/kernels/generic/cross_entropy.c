/* The summaries of `length` logits in each of `count` rows. */
static void TYPED(summarise)(const real *logits, int64_t count, int64_t length, int64_t gap, th_summary *summaries)
{
    number widened[TH_ROOM(TILE)], columns[TILE];
    const number *rows = TH_UNROUNDED(widened, logits);
    if (IS_NARROW) {
        th_convert_lines((th_lines){TH_Float, widened, 1, length}, (th_lines){TYPE, (real *)logits, 1, gap}, count,
                         length);
        gap = length;
    }
    th_slices slices = {th_computed_type(TYPE), .count = count, .length = length, .gap = gap, .values = rows};
    if (length < TH_SHORTEST_ROW) {
        for (int64_t i = 0; i < length; i++)
            for (int64_t k = 0; k < count; k++)
                columns[i * count + k] = rows[k * gap + i];
        slices.side_by_side = true, slices.gap = count, slices.values = columns;
    }
    th_summarise_slices(&slices, summaries);
}

/* Stores the results of `count` rows from `top`. */
TH_VECTORIZED static void TYPED(conclude)(const struct th_cross_entropy *p, int64_t top, int64_t count,
                                          const th_summary *summaries)
{
    double logs[TH_MOST_SLICES];
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
        logs[k] = log(summaries[k].sum);
    for (int64_t k = 0, row = top; k < count; k++, row++) {
        const real *x = (const real *)p->logits + row * p->logits_stride;
        const int64_t target = th_target_of(p, row);
        const number peak = target >= 0 ? (number)summaries[k].peak : 0, rest = target >= 0 ? (number)logs[k] : 0;
        const number loss = target >= 0 ? peak - LOAD(x[target]) + rest : 0;
        if (IS_NARROW && p->loss_type == TYPE)
            ((real *)p->losses)[row] = STORE(loss);
        else
            ((number *)p->losses)[row] = loss;
        if (p->log_sum_exp) {
            ((number *)p->log_sum_exp)[2 * row] = peak;
            ((number *)p->log_sum_exp)[2 * row + 1] = rest;
        }
    }
}

/* An item is a tile of rows. Their number decides which take a scalar path, so it does not depend on the threads. */
static void TYPED(forward)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_cross_entropy *p = context;
    const int64_t length = p->classes.length, pieces = th_ceil_div(length, TILE), rows = rows_in_tile(p);
    th_summary summaries[TH_MOST_SLICES];
    for (int64_t top = first * rows; top < end * rows; top += rows) {
        const real *x = (const real *)p->logits + top * p->logits_stride;
        const int64_t count = th_min(rows, p->rows - top);
        const bool wanted = pieces > 0 && (count > 1 || th_target_of(p, top) >= 0);
        for (int64_t k = 0; k < count && !wanted; k++)
            summaries[k] = (th_summary){0, 1};
        for (int64_t piece = 0; piece < pieces && wanted; piece++) {
            const int64_t left = th_part_start(length, pieces, piece), right = th_part_start(length, pieces, piece + 1);
            TYPED(summarise)(x + left, count, right - left, p->logits_stride, summaries + (piece > 0));
            if (piece > 0)
                summaries[0] = th_join_summaries(summaries[0], summaries[1]);
        }
        TYPED(conclude)(p, top, count, summaries);
    }
}

TH_VECTORIZED static void TYPED(backward)(const void *context, int64_t first, int64_t end, int thread TH_UNUSED)
{
    const struct th_cross_entropy *p = context;
    const int64_t length = p->classes.length;
    number buffer[TH_ROOM(TILE)];
    for (int64_t row = first; row < end; row++) {
        const real *logits = (const real *)p->logits + row * p->logits_stride;
        real *out = (real *)p->out + row * p->out_stride;
        const int64_t target = th_target_of(p, row);
        if (target < 0) {
            memset(out, 0, length * sizeof *out);
            continue;
        }
        const number peak = ((const number *)p->log_sum_exp)[2 * row],
                     rest = ((const number *)p->log_sum_exp)[2 * row + 1];
        const number scale = ((const number *)p->gradient)[row * p->gradient_stride];
        const number at_target = expm1(LOAD(logits[target]) - peak - rest);
        for (int64_t left = 0; left < length; left += TILE) {
            const int64_t count = th_min(TILE, length - left);
            const number *x = TH_WIDENED(buffer, logits + left, count);
            number *slopes = TH_UNROUNDED(buffer, out + left);
#pragma omp simd
            for (int64_t i = 0; i < count; i++)
                slopes[i] = TH_EXP(x[i] - peak - rest) * scale;
            TH_ROUND(out + left, slopes, count);
        }
        out[target] = STORE(at_target * scale);
    }
}
