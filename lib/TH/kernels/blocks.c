#include "TH/kernels/blocks.h"

#include "TH/kernels/avx2.h"

/* Each of these is compiled for the constants that its caller passes. */
#define SPECIALIZED static inline __attribute__((always_inline)) void

enum { VECTOR_BYTES = 16, WIDE_BYTES = 32, PREFETCH_BYTES = 2048 };
enum { LONG_LINE = 32 }; /* elements */
typedef uint8_t vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t wide_vector __attribute__((vector_size(WIDE_BYTES), aligned(1)));

/* Strides are in bytes. */
typedef struct {
    th_grid to, from;
    int64_t width, height;
} move;

/* GCC would make two moves of the widest memcpy. */
SPECIALIZED move_unit(int64_t unit, char *to, const char *from)
{
    if (unit == WIDE_BYTES)
        *(wide_vector *)to = *(const wide_vector *)from;
    else
        memcpy(to, from, unit);
}

/* Rows of at least `unit` bytes. The last unit of each overlaps the one before. */
SPECIALIZED move_rows_by(int64_t unit, bool repeats, int bytes, move m)
{
    const int64_t last = m.width * bytes - unit;
    for (int64_t row = 0; row < m.height; row++, m.to.data += m.to.down, m.from.data += m.from.down) {
        wide_vector copies = {0};
        if (repeats) {
            uint64_t element = 0;
            memcpy(&element, m.from.data, bytes);
            copies += element * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * bytes)));
        }
        for (int64_t at = 0; at == 0 || (unit == WIDE_BYTES && at < last); at += unit)
            move_unit(unit, m.to.data + at, repeats ? (char *)&copies : m.from.data + at);
        move_unit(unit, m.to.data + last, repeats ? (char *)&copies : m.from.data + last);
    }
}

SPECIALIZED move_rows(bool repeats, int bytes, move m)
{
    const int64_t length = m.width * bytes;
    if (length >= WIDE_BYTES) {
        move_rows_by(WIDE_BYTES, repeats, bytes, m);
    } else if (length >= VECTOR_BYTES) {
        move_rows_by(VECTOR_BYTES, repeats, bytes, m);
    } else if (length >= 8) {
        move_rows_by(8, repeats, bytes, m);
    } else if (length >= 4) {
        move_rows_by(4, repeats, bytes, m);
    } else {
        move_rows_by(2, repeats, bytes, m);
    }
}

/* The elements of the first (0) or second (1) halves of two vectors, taken in turn. */
#define PLACE(i, bytes, half) ((i) / (bytes) % 2 * 16 + (half)*8 + (i) / (bytes) / 2 * (bytes) + (i) % (bytes))
#define FOUR_PLACES(i, ...) \
    PLACE(i, __VA_ARGS__), PLACE((i) + 1, __VA_ARGS__), PLACE((i) + 2, __VA_ARGS__), PLACE((i) + 3, __VA_ARGS__)
#define PLACES(...) \
    FOUR_PLACES(0, __VA_ARGS__), FOUR_PLACES(4, __VA_ARGS__), FOUR_PLACES(8, __VA_ARGS__), FOUR_PLACES(12, __VA_ARGS__)
#ifdef __clang__
#define ZIP_OF(bytes, a, b, half) __builtin_shufflevector(a, b, PLACES(bytes, half))
#else
#define ZIP_OF(bytes, a, b, half) __builtin_shuffle(a, b, (vector){PLACES(bytes, half)})
#endif
#define ZIP(bytes, ...)                      \
    ((bytes) == 1   ? ZIP_OF(1, __VA_ARGS__) \
     : (bytes) == 2 ? ZIP_OF(2, __VA_ARGS__) \
     : (bytes) == 4 ? ZIP_OF(4, __VA_ARGS__) \
                    : ZIP_OF(8, __VA_ARGS__))
#define UNROLLED _Pragma("GCC unroll 16")

/* A square whose side fills a vector. Each perfect shuffle turns the bits of an element's place round by one. */
SPECIALIZED transpose_square(int bytes, char *to, int64_t to_step, const char *from, int64_t from_step)
{
    const int64_t side = VECTOR_BYTES / bytes;
    vector lines[VECTOR_BYTES], shuffled[VECTOR_BYTES];
    UNROLLED
    for (int64_t i = 0; i < side; i++)
        memcpy(&lines[i], from + i * from_step, VECTOR_BYTES);
    UNROLLED
    for (int bit = 0; bit < __builtin_ctzll(side); bit++) {
        UNROLLED
        for (int64_t i = 0; i < side / 2; i++) {
            shuffled[2 * i] = ZIP(bytes, lines[i], lines[i + side / 2], 0);
            shuffled[2 * i + 1] = ZIP(bytes, lines[i], lines[i + side / 2], 1);
        }
        UNROLLED
        for (int64_t i = 0; i < side; i++)
            lines[i] = shuffled[i];
    }
    UNROLLED
    for (int64_t i = 0; i < side; i++)
        memcpy(to + i * to_step, &lines[i], VECTOR_BYTES);
}

typedef void square_mover(int bytes, char *to, int64_t to_step, const char *from, int64_t from_step);

/* It finishes with a few of the source's lines before it begins others, which may compete for their cache sets. The
 * last square each way overlaps the one before. The lines are too many for the processor to follow, so it asks for
 * what a later block will want of them, or if they lie together, for later ones. */
SPECIALIZED transpose(int bytes, move m, square_mover *move_squares, int squares)
{
    const int64_t side = VECTOR_BYTES / bytes, lines = squares * side;
    const bool are_apart = m.from.across >= 2 * m.height * bytes;
    const int64_t ahead = are_apart ? m.height * bytes : th_max(lines * m.from.across, PREFETCH_BYTES);
    for (int64_t left = 0; left < m.width; left += lines) {
        const int64_t column = th_min(left, m.width - lines);
        for (int64_t top = 0; top < m.height; top += side) {
            const int64_t row = th_min(top, m.height - side);
            for (int64_t i = 0; i < lines && top * bytes % TH_CACHE_LINE == 0; i++)
                __builtin_prefetch(m.from.data + (column + i) * m.from.across + top * bytes + ahead, 0, 2);
            move_squares(bytes, m.to.data + row * m.to.down + column * bytes, m.to.down,
                         m.from.data + column * m.from.across + row * bytes, m.from.across);
        }
    }
}

#ifdef __x86_64__
#define WIDE_ZIP(bytes, half, a, b)                     \
    ((bytes) == 1   ? _mm256_unpack##half##_epi8(a, b)  \
     : (bytes) == 2 ? _mm256_unpack##half##_epi16(a, b) \
     : (bytes) == 4 ? _mm256_unpack##half##_epi32(a, b) \
                    : _mm256_unpack##half##_epi64(a, b))

/* AVX2 shuffles each half of a register by itself, so each holds a square. */
TH_AVX2 SPECIALIZED transpose_two_squares(int bytes, char *to, int64_t to_step, const char *from, int64_t from_step)
{
    const int64_t side = VECTOR_BYTES / bytes;
    __m256i lines[VECTOR_BYTES], shuffled[VECTOR_BYTES];
    UNROLLED
    for (int64_t i = 0; i < side; i++)
        lines[i] =
            _mm256_loadu2_m128i((const void *)(from + (side + i) * from_step), (const void *)(from + i * from_step));
    UNROLLED
    for (int bit = 0; bit < __builtin_ctzll(side); bit++) {
        UNROLLED
        for (int64_t i = 0; i < side / 2; i++) {
            shuffled[2 * i] = WIDE_ZIP(bytes, lo, lines[i], lines[i + side / 2]);
            shuffled[2 * i + 1] = WIDE_ZIP(bytes, hi, lines[i], lines[i + side / 2]);
        }
        UNROLLED
        for (int64_t i = 0; i < side; i++)
            lines[i] = shuffled[i];
    }
    UNROLLED
    for (int64_t i = 0; i < side; i++)
        _mm256_storeu_si256((void *)(to + i * to_step), lines[i]);
}

TH_AVX2 static void transpose_widely(int bytes, const move *m)
{
    if (bytes == 1)
        transpose(1, *m, transpose_two_squares, 2);
    else if (bytes == 2)
        transpose(2, *m, transpose_two_squares, 2);
    else if (bytes == 4)
        transpose(4, *m, transpose_two_squares, 2);
    else
        transpose(8, *m, transpose_two_squares, 2);
}
#endif

SPECIALIZED transpose_by_widest(int bytes, move m)
{
#ifdef __x86_64__
    if (m.width * bytes >= WIDE_BYTES && th_has_avx2()) {
        transpose_widely(bytes, &m);
        return;
    }
#endif
    transpose(bytes, m, transpose_square, 1);
}

static th_grid turned(th_grid block)
{
    return (th_grid){block.data, block.down, block.across};
}

SPECIALIZED move_singly(int bytes, move m)
{
    if (m.height > m.width)
        m = (move){turned(m.to), turned(m.from), m.height, m.width};
    for (int64_t row = 0; row < m.height; row++, m.to.data += m.to.down, m.from.data += m.from.down) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < m.width; i++)
            memcpy(m.to.data + i * m.to.across, m.from.data + i * m.from.across, bytes);
    }
}

/* Between a few lines, `gap` bytes apart, and one in which their elements take turns. It compiles to shuffles. */
#define WEAVE(type)                                                                                              \
    do {                                                                                                         \
        typedef type element __attribute__((aligned(1)));                                                        \
        _Pragma("omp simd") for (int64_t i = 0; i < length; i++)                                                 \
        {                                                                                                        \
            UNROLLED for (int64_t k = 0; k < lines; k++)                                                         \
            {                                                                                                    \
                const int64_t woven = (i * lines + k) * bytes, apart = k * gap + i * bytes;                      \
                *(element *)(to + (joins ? woven : apart)) = *(const element *)(from + (joins ? apart : woven)); \
            }                                                                                                    \
        }                                                                                                        \
    } while (0)

SPECIALIZED weave_lines(int lines, bool joins, int bytes, char *to, const char *from, int64_t gap, int64_t length)
{
    if (bytes == 1)
        WEAVE(uint8_t);
    else if (bytes == 2)
        WEAVE(uint16_t);
    else
        WEAVE(uint32_t);
}

SPECIALIZED weave(int64_t lines, bool joins, int bytes, move m, int64_t gap, int64_t length)
{
    if (lines == 2)
        weave_lines(2, joins, bytes, m.to.data, m.from.data, gap, length);
    else if (lines == 3)
        weave_lines(3, joins, bytes, m.to.data, m.from.data, gap, length);
    else
        weave_lines(4, joins, bytes, m.to.data, m.from.data, gap, length);
}

SPECIALIZED move_elements_of(int bytes, move m)
{
    const bool to_rows = m.to.across == bytes && m.width > 1;
    const bool may_weave = bytes < 8 && to_rows && m.from.down == bytes && m.height > 1;
    if (may_weave && m.width <= TH_FEW_LINES && m.to.down == m.width * bytes && m.height >= LONG_LINE)
        weave(m.width, true, bytes, m, m.from.across, m.height);
    else if (may_weave && m.height <= TH_FEW_LINES && m.from.across == m.height * bytes && m.width >= LONG_LINE)
        weave(m.height, false, bytes, m, m.to.down, m.width);
    else if (to_rows && m.from.across == 0)
        move_rows(true, bytes, m);
    else if (to_rows && m.from.down == bytes && th_min(m.width, m.height) * bytes >= VECTOR_BYTES)
        transpose_by_widest(bytes, m);
    else
        move_singly(bytes, m);
}

TH_VECTORIZED static void move_any(int bytes, const move *m)
{
    move words = *m;
    if (m->to.across == bytes && m->from.across == bytes) {
        const int64_t length = m->width * bytes;
        if (length > 8 || length & (length - 1)) {
            move_rows(false, bytes, *m);
            return;
        }
        words.width = th_min(length, 1); /* such a row moves as one element */
        bytes = (int)length;
    }
    if (bytes == 1)
        move_elements_of(1, words);
    else if (bytes == 2)
        move_elements_of(2, words);
    else if (bytes == 4)
        move_elements_of(4, words);
    else
        move_elements_of(8, words);
}

void th_move_block(th_grid to, th_grid from, int64_t width, int64_t height, int element_bytes)
{
    move_any(element_bytes, &(move){{to.data, to.across * element_bytes, to.down * element_bytes},
                                    {from.data, from.across * element_bytes, from.down * element_bytes},
                                    width,
                                    height});
}
