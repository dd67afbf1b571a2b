/* The commonest folds: sums and extremes. They read narrow types directly, and a short row costs them little. */
#include <float.h>
#include <math.h>

#include "TH/kernels/avx512.h"
#include "TH/kernels/folds.h"

enum { CONDENSED = 4 };
enum { LEAST = 1, GREATEST = 2 };

#define TH_GENERIC_FILE "TH/kernels/generic/quick_folds.c"
#include "TH/THGenerateEveryType.h"

/* Floating sums spell their vectors out, since the order of additions must not depend on the processor. */
enum { EIGHT = 8, BLOCK = 4 * EIGHT, PREFETCH_BYTES = 2048 };
enum { NARROW_FOURS = 32 }; /* so many add up in Float, with errors far below a narrow type's last place */
typedef float floats __attribute__((vector_size(32)));
typedef double doubles __attribute__((vector_size(32)));
typedef int64_t masks __attribute__((vector_size(32)));

/* Reads eight elements. Double has none. */
typedef void float_loader(floats *to, const char *from);

TH_INLINE void load_float(floats *to, const char *from)
{
    memcpy(to, from, sizeof *to);
}

TH_INLINE void load_narrow(th_type type, floats *to, const char *from)
{
    float values[EIGHT];
    for (int i = 0; i < EIGHT; i++)
        values[i] = th_narrow_to_float(type, ((const uint16_t *)from)[i]);
    memcpy(to, values, sizeof *to);
}

TH_INLINE void load_half(floats *to, const char *from)
{
    load_narrow(TH_Half, to, from);
}

TH_INLINE void load_bfloat16(floats *to, const char *from)
{
    load_narrow(TH_BFloat16, to, from);
}

TH_INLINE void widen(doubles to[2], const floats *from)
{
    const floats x = *from;
    to[0] = (doubles){x[0], x[1], x[2], x[3]};
    to[1] = (doubles){x[4], x[5], x[6], x[7]};
}

TH_INLINE void read_eight(float_loader *load, int64_t bytes, doubles to[2], const char *from)
{
    const float *x = (const float *)from;
    floats loaded;
    if (!load) {
        memcpy(&to[0], from, sizeof *to);
        memcpy(&to[1], from + sizeof *to, sizeof *to);
    } else if (bytes == sizeof(float)) {
        to[0] = (doubles){x[0], x[1], x[2], x[3]};
        to[1] = (doubles){x[4], x[5], x[6], x[7]};
    } else {
        load(&loaded, from);
        widen(to, &loaded);
    }
}

/* The last eight elements of a row overlap those before, so their first `skipped` are cleared. */
TH_INLINE void add_eight(float_loader *load, int64_t bytes, doubles sums[2], const char *from, int64_t skipped)
{
    doubles x[2];
    read_eight(load, bytes, x, from);
    sums[0] += (doubles)((masks)x[0] & (skipped - 1 - (masks){0, 1, 2, 3}) >> 63);
    sums[1] += (doubles)((masks)x[1] & (skipped - 1 - (masks){4, 5, 6, 7}) >> 63);
}

/* Four lots of eight, `step` bytes apart, added pairwise. */
TH_INLINE void load_fours(float_loader *load, floats *fours, const char *from, int64_t step)
{
    floats x[4];
#pragma GCC unroll 4
    for (int64_t k = 0; k < 4; k++)
        load(&x[k], from + k * step);
    *fours = (x[0] + x[1]) + (x[2] + x[3]);
}

/* Adds some blocks, which are widened together, or with none, sixteen elements. */
TH_INLINE void add_stretch(float_loader *load, int64_t bytes, doubles sums[2], const char *x, int64_t blocks)
{
    if (!load || blocks == 0) {
        doubles more[2], next[2];
        if (bytes == sizeof(float)) /* the conversions keep the processor from running far ahead */
            __builtin_prefetch(x + PREFETCH_BYTES);
        read_eight(load, bytes, more, x);
        read_eight(load, bytes, next, x + EIGHT * bytes);
        sums[0] += more[0] + next[0];
        sums[1] += more[1] + next[1];
        return;
    }
    floats partial, fours;
    load_fours(load, &partial, x, EIGHT * bytes);
    for (int64_t block = 1; block < blocks; block++) {
        load_fours(load, &fours, x + block * BLOCK * bytes, EIGHT * bytes);
        partial += fours;
    }
    doubles wide[2];
    widen(wide, &partial);
    sums[0] += wide[0];
    sums[1] += wide[1];
}

TH_INLINE double total_of(const doubles sums[2])
{
    const doubles all = sums[0] + sums[1];
    return (all[0] + all[2]) + (all[1] + all[3]);
}

#ifdef __x86_64__
/* The same sums as add_stretch gives for sixteen Floats at a time, or a block, with half the conversions. */
TH_AVX512 TH_INLINE __m512d wide_stretch(const float *x, bool is_block)
{
    __builtin_prefetch((const char *)x + PREFETCH_BYTES);
    if (!is_block)
        return _mm512_cvtps_pd(_mm256_loadu_ps(x)) + _mm512_cvtps_pd(_mm256_loadu_ps(x + EIGHT));
    __builtin_prefetch((const char *)(x + 2L * EIGHT) + PREFETCH_BYTES);
    floats fours;
    load_fours(load_float, &fours, (const char *)x, sizeof fours);
    return _mm512_cvtps_pd(fours);
}

TH_AVX512 static void add_widely(const float *x, const float *y, int64_t length, bool by_blocks, doubles xs[2],
                                 doubles ys[2])
{
    __m512d first = {0}, second = {0};
    for (int64_t i = 0; i < length && !by_blocks; i += 2L * EIGHT)
        first += wide_stretch(x + i, false), second += wide_stretch(y + i, false);
    for (int64_t i = 0; i < length && by_blocks; i += BLOCK)
        first += wide_stretch(x + i, true), second += wide_stretch(y + i, true);
    _mm512_storeu_pd(xs, first);
    _mm512_storeu_pd(ys, second);
}
#endif

/* The sums of two rows of eight elements or more, since two streams draw more from memory than one. Widening each Float
 * costs more than loading it, so a sum that will be rounded widens up to `blocks` together. */
TH_INLINE void sum_two(float_loader *load, int64_t bytes, int64_t blocks, const char *x, const char *y, int64_t length,
                       double totals[2])
{
    doubles xs[2] = {{0}, {0}}, ys[2] = {{0}, {0}};
    const int64_t unit = blocks > 0 ? BLOCK : 2L * EIGHT;
    int64_t i = 0;
#ifdef __x86_64__
    if (bytes == sizeof(float) && length >= 8L * BLOCK && th_has_avx512()) {
        i = length - length % unit;
        add_widely((const float *)x, (const float *)y, i, blocks > 0, xs, ys);
    }
#endif
    while (i + unit <= length) {
        const int64_t taken = blocks > 1 ? th_min(blocks, (length - i) / BLOCK) : blocks;
        add_stretch(load, bytes, xs, x + i * bytes, taken);
        add_stretch(load, bytes, ys, y + i * bytes, taken);
        i += blocks > 1 ? taken * unit : unit;
    }
    for (; i + EIGHT <= length; i += EIGHT) {
        add_eight(load, bytes, xs, x + i * bytes, 0);
        add_eight(load, bytes, ys, y + i * bytes, 0);
    }
    if (i < length) {
        add_eight(load, bytes, xs, x + (length - EIGHT) * bytes, i + EIGHT - length);
        add_eight(load, bytes, ys, y + (length - EIGHT) * bytes, i + EIGHT - length);
    }
    totals[0] = total_of(xs);
    totals[1] = total_of(ys);
}

static double sum_singly(th_type type, const char *x, int64_t step, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += th_load(type, x + i * step).f;
    return sum;
}

/* Returns whether the sums are all finite. A row without a partner is taken as two halves. */
TH_INLINE bool sum_rows(th_type type, float_loader *load, bool rounded, th_leaf rows, th_scalar *sums)
{
    const int64_t bytes = th_width(type), step = rows.pitch * bytes, pairs = rows.height / 2, half = rows.width / 2;
    const int64_t blocks = !rounded ? 0 : th_is_narrow(type) ? NARROW_FOURS : 1;
    const char *x = rows.data;
    double totals[2], check = 0;
    int64_t row = 0;
    for (; row < pairs && rows.width >= EIGHT; row++) {
        sum_two(load, bytes, blocks, x + row * step, x + (row + pairs) * step, rows.width, totals);
        sums[row].f = totals[0], sums[row + pairs].f = totals[1];
        check += totals[0] + totals[1];
    }
    for (row *= 2; row < rows.height; row++) {
        const char *alone = x + row * step;
        const int64_t done = half < EIGHT ? 0 : 2 * half;
        totals[0] = totals[1] = 0;
        if (done)
            sum_two(load, bytes, blocks, alone, alone + half * bytes, half, totals);
        check += sums[row].f = totals[0] + totals[1] + sum_singly(type, alone + done * bytes, bytes, rows.width - done);
    }
    return isfinite(check);
}

/* Adds a row, or four, to partial sums of at least eight columns. */
TH_INLINE void add_band(float_loader *load, bool four, float *partial, const char *x, int64_t width, int64_t step)
{
    floats last, sums, values;
    memcpy(&last, partial + width - EIGHT, sizeof last);
    for (int64_t k = 0;; k += EIGHT) {
        const bool is_last = k + EIGHT >= width;
        const int64_t column = is_last ? width - EIGHT : k;
        if (four)
            load_fours(load, &values, x + column * sizeof(uint16_t), step);
        else
            load(&values, x + column * sizeof(uint16_t));
        if (is_last)
            break;
        memcpy(&sums, partial + k, sizeof sums);
        sums += values;
        memcpy(partial + k, &sums, sizeof sums);
    }
    last += values;
    memcpy(partial + width - EIGHT, &last, sizeof last);
}

/* The columns of a narrow type, whose sums will be rounded. */
TH_INLINE void sum_columns(th_type type, float_loader *load, th_leaf rows, double *restrict sums)
{
    const int64_t width = rows.width, bytes = th_width(type), step = rows.pitch * bytes;
    _Alignas(64) float partial[TH_MOST_FOLDS];
    for (int first = 0; first < rows.height; first += 4 * NARROW_FOURS) {
        const char *x = (const char *)rows.data + first * step;
        const int height = THMin(4 * NARROW_FOURS, rows.height - first);
        memset(partial, 0, width * sizeof *partial);
        int row = 0, overflows = 0;
        for (; width >= EIGHT && row + 4 <= height; row += 4)
            add_band(load, true, partial, x + row * step, width, step);
        for (; width >= EIGHT && row < height; row++)
            add_band(load, false, partial, x + row * step, width, step);
        for (; row < height; row++)
            for (int64_t j = 0; j < width; j++)
                partial[j] += th_narrow_to_float(type, ((const uint16_t *)(x + row * step))[j]);
        for (int64_t j = 0; j < width; j++) {
            const bool overflowed = type == TH_BFloat16 && !(fabsf(partial[j]) <= FLT_MAX);
            sums[j] += overflowed ? 0 : partial[j];
            overflows |= overflowed;
        }
        for (int64_t j = 0; j < width && overflows; j++)
            if (!isfinite(partial[j]))
                sums[j] += sum_singly(type, x + j * bytes, step, height);
    }
}

/* Adds eight rows at a time, since more streams draw more from memory. Returns how many it took. */
TH_INLINE int add_bands_of_floats(th_leaf rows, double *restrict sums)
{
    const int64_t gap = rows.pitch, bands = rows.height / EIGHT;
    for (int64_t band = 0; band < bands; band++) {
        const float *x = (const float *)rows.data + band * EIGHT * gap;
#pragma omp simd
        for (int64_t j = 0; j < rows.width; j++) {
            double sum = sums[j];
#pragma GCC unroll 8
            for (int i = 0; i < EIGHT; i++)
                sum += x[i * gap + j];
            sums[j] = sum;
        }
    }
    return (int)bands * EIGHT;
}

/* Columns too few to repay a loop along each row keep their sums in registers, eight at a time. */
TH_VECTORIZED static void sum_columns_Float(const th_folds *folds, int first, th_leaf rows, int done)
{
    if (rows.width < EIGHT || rows.width >= TH_FEW_COLUMNS || rows.height < EIGHT) {
        const int taken = rows.width >= TH_FEW_COLUMNS ? add_bands_of_floats(rows, (double *)folds->as + first) : 0;
        rows.data = (const float *)rows.data + taken * rows.pitch, rows.height -= taken;
        th_loops_of(TH_Float, TH_FOLD_sum)->columns(folds, first, rows, done + taken);
        return;
    }
    const int64_t bytes = sizeof(float), step = rows.pitch * bytes;
    for (int64_t left = 0; left < rows.width; left += EIGHT) {
        const int64_t column = th_min(left, rows.width - EIGHT);
        const char *x = (const char *)rows.data + column * bytes;
        doubles sums[2] = {{0}, {0}}, wide[2];
        int64_t row = 0;
        for (floats fours; row + 4 <= rows.height; row += 4) {
            load_fours(load_float, &fours, x + row * step, step);
            widen(wide, &fours);
            sums[0] += wide[0];
            sums[1] += wide[1];
        }
        if (!isfinite(total_of(sums))) { /* four may overflow Float, though all do not */
            sums[0] = sums[1] = (doubles){0};
            row = 0;
        }
        for (; row < rows.height; row++)
            add_eight(load_float, bytes, sums, x + row * step, 0);
        for (int64_t k = left - column; k < EIGHT; k++)
            ((double *)folds->as)[first + column + k] += sums[k / 4][k % 4];
    }
}

#define DEFINE_SUM(attributes, name, type, load)                                                      \
    attributes static void sum_##name(const th_folds *folds TH_UNUSED, th_leaf rows, th_scalar *sums, \
                                      th_scalar *second TH_UNUSED)                                    \
    {                                                                                                 \
        sum_rows(type, load, false, rows, sums);                                                      \
    }
/* A part may overflow Float, though the whole does not. */
#define DEFINE_SUMS(attributes, name, type, load)                                                                      \
    DEFINE_SUM(attributes, name, type, load)                                                                           \
    attributes static void rounded_sum_##name(const th_folds *folds, th_leaf rows, th_scalar *sums, th_scalar *second) \
    {                                                                                                                  \
        if (!sum_rows(type, load, true, rows, sums))                                                                   \
            sum_##name(folds, rows, sums, second);                                                                     \
    }
#define DEFINE_NARROW_SUMS(attributes, name, type, load)                                                          \
    DEFINE_SUMS(attributes, name, type, load)                                                                     \
    attributes static void sum_columns_##name(const th_folds *folds, int first, th_leaf rows, int done TH_UNUSED) \
    {                                                                                                             \
        sum_columns(type, load, rows, (double *)folds->as + first);                                               \
    }

DEFINE_SUM(TH_VECTORIZED, Double, TH_Double, NULL)
DEFINE_SUMS(TH_VECTORIZED, Float, TH_Float, load_float)
DEFINE_NARROW_SUMS(, Half, TH_Half, load_half)
DEFINE_NARROW_SUMS(, BFloat16, TH_BFloat16, load_bfloat16)

#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2,f16c"))) /* F16C is the older of the two */

WITH_AVX2 TH_INLINE void load_half_avx2(floats *to, const char *from)
{
    *to = _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

WITH_AVX2 TH_INLINE void load_bfloat16_avx2(floats *to, const char *from)
{
    *to = (floats)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from)), 16);
}

DEFINE_NARROW_SUMS(WITH_AVX2, avx2_Half, TH_Half, load_half_avx2)
DEFINE_NARROW_SUMS(WITH_AVX2, avx2_BFloat16, TH_BFloat16, load_bfloat16_avx2)
#endif

typedef struct {
    th_row_loop *rows, *rounded_rows;
    th_column_loop *rounded_columns;
} sum_loops;

#define NARROW_LOOPS(name) ((sum_loops){sum_##name, rounded_sum_##name, sum_columns_##name})

static sum_loops sums_of(th_type type)
{
    static th_row_loop *const plain[] = TH_BY_TYPE(sum);
#ifdef __x86_64__
    if (th_is_narrow(type) && __builtin_cpu_supports("avx2"))
        return type == TH_Half ? NARROW_LOOPS(avx2_Half) : NARROW_LOOPS(avx2_BFloat16);
#endif
    if (th_is_narrow(type))
        return type == TH_Half ? NARROW_LOOPS(Half) : NARROW_LOOPS(BFloat16);
    if (type == TH_Float)
        return (sum_loops){sum_Float, rounded_sum_Float, sum_columns_Float};
    return (sum_loops){plain[type], plain[type], NULL};
}

th_row_loop *th_quick_rows(th_type type, th_fold fold, bool rounded)
{
    static th_row_loop *const loops[TH_FOLD_COUNT][TH_TYPE_COUNT] = {[TH_FOLD_range] = TH_BY_TYPE(range),
                                                                     [TH_FOLD_argmin] = TH_BY_TYPE(argmin),
                                                                     [TH_FOLD_argmax] = TH_BY_TYPE(argmax)};
    if (fold != TH_FOLD_sum)
        return loops[fold][type];
    return rounded ? sums_of(type).rounded_rows : sums_of(type).rows;
}

th_row_loop *th_one_end_of_rows(th_type type, bool greatest)
{
    static th_row_loop *const loops[2][TH_TYPE_COUNT] = {TH_BY_TYPE(least), TH_BY_TYPE(greatest)};
    return loops[greatest][type];
}

th_column_loop *th_quick_columns(th_type type, th_fold fold, bool rounded)
{
    return fold == TH_FOLD_sum && rounded ? sums_of(type).rounded_columns : NULL;
}
