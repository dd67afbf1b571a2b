/* The scans of one type. `fold` is a constant wherever these functions are inlined. */

#define wide TH_BY_KIND(Real, int64_t, double, double)

/* The running value is `total`, times exp(peak) for logsumexp. */
TH_INLINE real TYPED(advance)(th_fold fold, wide *total, number *peak TH_UNUSED, number x)
{
#if IS_FLOATING
    if (fold == TH_FOLD_logsumexp) {
        number a = *peak;
        wide b = *total;
        ADD_EXPONENTIAL(x, 1)
        *peak = a, *total = b;
        return STORE(a + LOG(b));
    }
#endif
    *total = fold == TH_FOLD_sum ? *total + x : *total * x;
    return STORE((number)*total);
}

/* Sums of rows whose elements are adjacent. Only one floating addition for each four elements waits for the total. */
TH_INLINE void TYPED(sum_rows)(const strip *s, real *out, const real *in, const wide *carries)
{
    const int64_t length = s->length, in_gap = s->across[INPUT], out_gap = s->across[OUTPUT];
    const int width = s->group.width;
    if (length < SHORT_ROW && !carries) {
        for (int j = 0; j < width; j++, in += in_gap, out += out_gap) {
            wide total = 0;
#pragma GCC unroll 8
            for (int i = 0; i < SHORT_ROW; i++) {
                if (i == length)
                    break;
                out[i] = TYPED(advance)(TH_FOLD_sum, &total, NULL, LOAD(in[i]));
            }
        }
        return;
    }
    for (int j = 0; j < width; j++, in += in_gap, out += out_gap) {
        wide total = carries ? carries[j * s->across[CARRY]] : 0;
        int64_t i = 0;
#if IS_FLOATING && !IS_NARROW
        typedef real elements __attribute__((vector_size(4 * sizeof(real))));
        const quad zero = {0};
        quad totals = zero + total;
        for (; i + 4 <= length; i += 4) {
            elements four;
            memcpy(&four, in + i, sizeof four);
            quad x = {four[0], four[1], four[2], four[3]};
            x += SHUFFLE(zero, x, 0, 4, 2, 6);
            x += SHUFFLE(zero, SHUFFLE(x, x, 1, 1, 1, 1), 0, 1, 6, 7);
            four = __builtin_convertvector(totals + x, elements);
            memcpy(out + i, &four, sizeof four);
            totals += SHUFFLE(x, x, 3, 3, 3, 3);
        }
        total = totals[0];
#else
        for (; i + 4 <= length; i += 4)
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++)
                out[i + k] = TYPED(advance)(TH_FOLD_sum, &total, NULL, LOAD(in[i + k]));
#endif
        for (; i < length; i++)
            out[i] = TYPED(advance)(TH_FOLD_sum, &total, NULL, LOAD(in[i]));
    }
}

TH_INLINE void TYPED(scan_row)(th_fold fold, const strip *s, real *out, const real *in, int64_t length, wide *running,
                               number *highest)
{
    const int64_t in_step = s->along[INPUT], out_step = s->along[OUTPUT];
    wide total = *running;
    number peak = *highest;
    /* Only one operation in four waits for the running total. */
    for (; fold != TH_FOLD_logsumexp && length >= 4; length -= 4, in += 4 * in_step, out += 4 * out_step) {
        const wide before = total;
        wide local = (wide)LOAD(*in);
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++) {
            if (k > 0)
                TYPED(advance)(fold, &local, NULL, LOAD(in[k * in_step]));
            total = fold == TH_FOLD_sum ? before + local : before * local;
            out[k * out_step] = STORE((number)total);
        }
    }
    for (; length > 0; length--, in += in_step, out += out_step)
        *out = TYPED(advance)(fold, &total, &peak, LOAD(*in));
    *running = total, *highest = peak;
}

TH_INLINE void TYPED(scan_line)(th_fold fold, const strip *s, real *out, const real *in, const wide *carries)
{
    const int64_t in_gap = s->across[INPUT], out_gap = s->across[OUTPUT];
    const int width = s->group.width;
    wide totals[MAX_WIDTH];
    number peaks[MAX_WIDTH];
    for (int j = 0; j < width; j++) {
        totals[j] = carries ? carries[j * s->across[CARRY]] : fold == TH_FOLD_product;
        peaks[j] = fold == TH_FOLD_logsumexp ? LOAD(in[j * in_gap]) : 0;
    }
    for (int64_t i = 0; i < s->length && s->by_rows; i += TURN) {
        real *to = out + i * s->along[OUTPUT];
        const real *from = in + i * s->along[INPUT];
        const int64_t length = th_min(TURN, s->length - i);
        for (int j = 0; j < width; j++)
            TYPED(scan_row)(fold, s, to + j * out_gap, from + j * in_gap, length, &totals[j], &peaks[j]);
    }
    for (int64_t i = 0; i < s->length && !s->by_rows; i++, in += s->along[INPUT], out += s->along[OUTPUT]) {
        if (in_gap == 1 && out_gap == 1) {
#pragma omp simd
            for (int j = 0; j < width; j++)
                out[j] = TYPED(advance)(fold, &totals[j], &peaks[j], LOAD(in[j]));
        } else {
            for (int j = 0; j < width; j++)
                out[j * out_gap] = TYPED(advance)(fold, &totals[j], &peaks[j], LOAD(in[j * in_gap]));
        }
    }
}

TH_INLINE void TYPED(scan_strip)(th_fold fold, bool adjacent, const strip *s)
{
    for (int line = 0; line < s->group.height; line++) {
        real *out = (real *)s->group.address[OUTPUT] + line * s->down[OUTPUT];
        const real *in = (const real *)s->group.address[INPUT] + line * s->down[INPUT];
        const wide *carries = s->group.address[CARRY] ? (wide *)s->group.address[CARRY] + line * s->down[CARRY] : NULL;
        if (adjacent)
            TYPED(sum_rows)(s, out, in, carries);
        else
            TYPED(scan_line)(fold, s, out, in, carries);
    }
}

TH_VECTORIZED static void TYPED(sum_adjacent)(const strip *s)
{
    TYPED(scan_strip)(TH_FOLD_sum, true, s);
}

TH_VECTORIZED static void TYPED(scan)(th_fold fold, const strip *s)
{
    if (fold == TH_FOLD_sum && s->by_rows && s->along[INPUT] == 1 && s->along[OUTPUT] == 1)
        TYPED(sum_adjacent)(s);
    else if (fold == TH_FOLD_sum)
        TYPED(scan_strip)(TH_FOLD_sum, false, s);
    else if (fold == TH_FOLD_product)
        TYPED(scan_strip)(TH_FOLD_product, false, s);
    else if (IS_FLOATING)
        TYPED(scan_strip)(TH_FOLD_logsumexp, false, s);
}
