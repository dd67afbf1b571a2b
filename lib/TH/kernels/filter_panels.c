#include "TH/kernels/filter_panels.h"

#include "TH/THGeneral.h"
#include "TH/kernels/pairs.h"

#ifdef TH_HAVE_LANES

/* Multiplies the rows up to `end`, ROWS at a time with their sums in registers. Unless RAGGED, ROWS divides them. */
#define DEFINE_TILES(name, TARGET, PANEL, ROWS, RAGGED, vector, mm, add)                                            \
    TARGET static void name(const th_filter_product *product, int64_t row, int64_t end)                             \
    {                                                                                                               \
        enum { WIDTH = sizeof(vector) / sizeof(float), VECTORS = (PANEL) / WIDTH };                                 \
        for (const th_filter_product p = *product; row < end; row += ROWS) {                                        \
            const int64_t count = RAGGED ? end - row : ROWS;                                                        \
            const float *in[ROWS], *weights = p.panel;                                                              \
            vector sums[ROWS][VECTORS];                                                                             \
            TH_UNROLLED (r, ROWS) {                                                                                 \
                in[r] = p.base + p.starts[row + (r < count ? r : 0)];                                               \
                __asm__("" : "+r"(in[r])); /* or GCC keeps it in two parts */                                       \
                TH_UNROLLED (v, VECTORS)                                                                            \
                    sums[r][v] = mm##_setzero_ps();                                                                 \
            }                                                                                                       \
            _Pragma("GCC unroll 2") for (int64_t k = 0; k < p.depth; k++, weights += (PANEL)) TH_UNROLLED (r, ROWS) \
                TH_UNROLLED (v, VECTORS) sums[r][v] =                                                               \
                    add(mm##_set1_ps(in[r][p.distances[k]]), mm##_loadu_ps(weights + v * WIDTH), sums[r][v]);       \
            float *out = p.sums + row * (PANEL);                                                                    \
            const float *old = p.bias ? p.bias : out;                                                               \
            TH_UNROLLED (r, ROWS) {                                                                                 \
                TH_UNROLLED (v, VECTORS)                                                                            \
                    if (r < count)                                                                                  \
                        mm##_storeu_ps(out + r * (PANEL) + v * WIDTH, sums[r][v] + mm##_loadu_ps(old + v * WIDTH)); \
                old += p.bias ? 0 : (PANEL);                                                                        \
            }                                                                                                       \
        }                                                                                                           \
    }

DEFINE_TILES(multiply_sixes, TH_AVX2, TH_PANEL, 6, false, __m256, _mm256, _mm256_fmadd_ps)
DEFINE_TILES(multiply_fives, TH_AVX2, TH_PANEL, 5, false, __m256, _mm256, _mm256_fmadd_ps)
DEFINE_TILES(multiply_fours, TH_AVX2, TH_PANEL, 4, true, __m256, _mm256, _mm256_fmadd_ps)
#define DEFINE_WIDE_TILES(vectors, rows)                                                                   \
    DEFINE_TILES(multiply_##vectors##_by_##rows, TH_AVX512, (vectors)*TH_WIDE, rows, true, __m512, _mm512, \
                 _mm512_fmadd_ps)
DEFINE_WIDE_TILES(1, 8)
DEFINE_WIDE_TILES(2, 8)
DEFINE_WIDE_TILES(2, 4)
DEFINE_WIDE_TILES(3, 6)
DEFINE_WIDE_TILES(4, 6)
DEFINE_WIDE_TILES(4, 3)
DEFINE_TILES(multiply_pairs, TH_PAIRS, TH_PANEL, 10, true, __m512, _mm512, th_add_pairs)

typedef void tiler(const th_filter_product *product, int64_t row, int64_t end);

static void multiply_wide(const th_filter_product *p)
{
    static const struct {
        int64_t rows;
        tiler *whole, *half;
    } tiles[] = {{8, multiply_1_by_8, multiply_1_by_8},
                 {8, multiply_2_by_8, multiply_2_by_4},
                 {6, multiply_3_by_6, multiply_3_by_6},
                 {6, multiply_4_by_6, multiply_4_by_3}};
    if (p->is_paired) {
        multiply_pairs(p, 0, p->rows);
        return;
    }
    const int64_t kind = p->width / TH_WIDE - 1, rest = p->rows % tiles[kind].rows;
    const int64_t in_whole = 2 * rest > tiles[kind].rows ? p->rows : p->rows - rest;
    tiles[kind].whole(p, 0, in_whole);
    tiles[kind].half(p, in_whole, p->rows);
}

/* A tile of few rows waits for its own sums, so what sixes would leave over is made up by fives. */
void th_multiply_filters(const th_filter_product *p)
{
    if (th_has_avx512()) {
        multiply_wide(p);
        return;
    }
    const int64_t fives = (6 - p->rows % 6) % 6, in_sixes = p->rows - 5 * fives;
    if (in_sixes < 0) {
        multiply_fours(p, 0, p->rows);
        return;
    }
    multiply_sixes(p, 0, in_sixes);
    multiply_fives(p, in_sixes, p->rows);
}

int64_t th_count_items(const struct th_convolve *p, const th_boxes *boxes, int64_t width)
{
    return boxes->count * p->groups * th_ceil_div(p->filter_count, width);
}

/* With AVX-512, wider panels take fewer loads for each product. But threads must not go idle. */
int64_t th_panel_width(const struct th_convolve *p, const th_boxes *boxes, int64_t widest)
{
    const int64_t threads = THGetNumThreads();
    for (int64_t width = widest; width > TH_PANEL && th_has_avx512(); width /= 2) {
        const int64_t items = th_count_items(p, boxes, width);
        if (2 * p->filter_count > width && 4 * items >= 3 * th_ceil_div(items, threads) * threads)
            return width;
    }
    return TH_PANEL;
}

th_panel_item th_item_at(const struct th_convolve *p, int64_t width, int64_t number, int64_t previous)
{
    const int64_t panels = th_ceil_div(p->filter_count, width), filter = number % panels * width;
    th_panel_item item = {number / panels / p->groups, number / panels % p->groups,
                          .is_new_box = previous < 0 || previous / panels != number / panels};
    item.filter = item.group * p->filter_count + filter;
    item.filters = th_min(width, p->filter_count - filter);
    item.width = th_ceil_div(item.filters, TH_PANEL) * TH_PANEL;
    if (p->bias)
        th_converter(TH_Float, p->type)(item.bias, 1, p->bias + item.filter * th_width(p->type), 1, item.filters);
    return item;
}

th_boxes th_boxes_of_images(const struct th_convolve *p)
{
    const int64_t channels = p->groups * p->channels;
    return (th_boxes){{p->type, p->images, p->batch * channels * p->sliding.length},
                      p->batch,
                      channels,
                      .channels_last = p->channels_last.images};
}

th_sliding th_as_one_row(th_sliding s)
{
    if (!th_is_pointwise(&s))
        return s;
    s.axis[0] = s.axis[1] = s.axis[2] = (th_window_axis){1, 1, 1, 1, 0, 1};
    s.axis[2].length = s.axis[2].windows = s.length;
    return s;
}

void th_fill_panel(const struct th_convolve *p, const th_panel_item *item, int64_t first, int64_t count, float *panel)
{
    const int64_t depth = p->channels * p->sliding.taps;
    const th_array filters = {p->type, p->filters, p->groups * p->filter_count * depth};
    if (item->filters <= item->width - TH_VECTOR)
        memset(panel, 0, count * item->width * sizeof *panel);
    th_interleave(&filters, item->filter * depth + first, depth, item->filters, count, panel, item->width);
}

#endif
