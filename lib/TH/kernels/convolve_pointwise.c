/* Convolution with one tap and more filters than channels, so that a box's elements are fewer to transpose than its
 * results. Lanes then run along the windows, and results go straight to their planes. It needs AVX-512. */
#include "TH/kernels/box_methods.h"
#include "TH/kernels/deinterleave.h"
#include "TH/kernels/filter_panels.h"
#include "TH/kernels/pairs.h"

#ifdef TH_HAVE_LANES

enum { FILTERS = 8, WINDOWS = 2 * TH_WIDE }; /* of a tile */
enum { MOST_CHANNELS = 64, MOST_WINDOWS = 1024, MOST_FLOATS = 1 << 15 };

typedef struct {
    const struct th_convolve *problem;
    th_boxes boxes;
    int64_t pitch; /* between the planes of a box */
    float *weights, *biases;
} job;

/* A tile's filters over `count` windows of one image. */
TH_AVX512 TH_INLINE void multiply_as(th_type type, const job *j, const float *planes, int64_t count, int64_t filter,
                                     char *to)
{
    const struct th_convolve *p = j->problem;
    const int64_t filters = th_min(FILTERS, p->filter_count - filter), depth = p->channels, pitch = j->pitch;
    const int64_t width = th_width(type), gap = p->sliding.windows * width;
    const float *weights = j->weights + filter * depth, *biases = j->biases + filter;
    for (int64_t i = 0; i < count; i += WINDOWS) {
        __m512 sums[FILTERS][2];
        TH_UNROLLED (f, FILTERS) {
            sums[f][0] = sums[f][1] = _mm512_set1_ps(biases[f]);
            TH_UNROLLED (v, 2) /* the line in which each store will end */
                __builtin_prefetch(to + f * gap + (i + (v + 1) * TH_WIDE) * width - 1);
        }
        for (int64_t k = 0; k < depth; k++)
            TH_UNROLLED (f, FILTERS)
                TH_UNROLLED (v, 2)
                    sums[f][v] = _mm512_fmadd_ps(_mm512_loadu_ps(planes + k * pitch + i + v * TH_WIDE),
                                                 _mm512_set1_ps(weights[k * FILTERS + f]), sums[f][v]);
        const __mmask32 wanted = (__mmask32)((UINT64_C(1) << th_min(count - i, WINDOWS)) - 1);
        TH_UNROLLED (f, FILTERS) {
            char *place = to + f * gap + i * width;
            if (f < filters && type != TH_Float) {
                _mm512_mask_storeu_epi16(place, wanted, th_narrow_in_order(type, sums[f][0], sums[f][1]));
            } else if (f < filters) {
                _mm512_mask_storeu_ps(place, (__mmask16)wanted, sums[f][0]);
                if (wanted >> TH_WIDE)
                    _mm512_mask_storeu_ps(place + sizeof(__m512), (__mmask16)(wanted >> TH_WIDE), sums[f][1]);
            }
        }
    }
}

TH_AVX512 static void convolve_box(const void *context, int64_t n, int64_t previous TH_UNUSED, float *copy)
{
    const job *j = context;
    const struct th_convolve *p = j->problem;
    const th_box box = th_box_at(&j->boxes, n);
    float *planes = copy + j->boxes.floats;
    th_copy_box(&j->boxes, &box, 0, p->channels, copy);
    const int64_t windows = box.size[0] * box.windows;
    th_deinterleave(TH_Float, (char *)planes, 0, j->pitch, p->channels, windows, copy, j->boxes.axis[TH_AXES].pitch);
    for (int64_t c = 0; c < p->channels; c++) /* the last tile reads on, and what was there might be subnormal */
        memset(planes + c * j->pitch + windows, 0, WINDOWS * sizeof *planes);
    for (int64_t image = 0; image < box.size[0]; image++) {
        for (int64_t filter = 0; filter < p->filter_count; filter += FILTERS) {
            const int64_t first = ((box.first[0] + image) * p->filter_count + filter) * p->sliding.windows + box.window;
            TH_WITH_LANE_TYPE(p->type, multiply_as, j, planes + image * box.windows, box.windows, filter,
                              p->features + first * th_width(p->type));
        }
    }
}

/* The weights of each tile's filters are interleaved. */
static THStatus read_filters(th_call *call, job *j)
{
    const struct th_convolve *p = j->problem;
    const int64_t filters = th_ceil_div(p->filter_count, FILTERS) * FILTERS;
    const th_array all = {p->type, p->filters, p->filter_count * p->channels};
    TH_TRY(th_host_scratch(call, filters * (p->channels + 1), sizeof *j->weights, &j->weights));
    for (int64_t f = 0; f < filters; f += FILTERS)
        th_interleave(&all, f * p->channels, p->channels, th_min(FILTERS, p->filter_count - f), p->channels,
                      j->weights + f * p->channels, FILTERS);
    j->biases = memset(j->weights + filters * p->channels, 0, filters * sizeof *j->biases);
    if (p->bias)
        th_converter(TH_Float, p->type)(j->biases, 1, p->bias, 1, p->filter_count);
    return TH_OK;
}

/* With more channels the sums outweigh the transposition, and sooner if panels would take them in pairs. */
static bool suits(const struct th_convolve *p)
{
    return p->wanted == TH_FEATURES && p->groups == 1 && p->sliding.taps == 1 && p->sliding.windows >= WINDOWS &&
           th_suits_lanes(p->type) && th_has_avx512() && p->filter_count >= th_max(2 * p->channels, FILTERS) &&
           p->channels <= (th_suits_pairs(p->type) ? MOST_CHANNELS / 4 : MOST_CHANNELS);
}

THStatus th_convolve_pointwise(th_call *call, const struct th_convolve *p, bool *done)
{
    const th_sliding s = th_as_one_row(p->sliding);
    job j = {p, .boxes = th_boxes_of_images(p)};
    const th_boxes *b = &j.boxes;
    *done = suits(p) && th_plan_boxes(&j.boxes, &s, p->channels, MOST_WINDOWS, MOST_FLOATS);
    if (!*done)
        return TH_OK;
    j.pitch = th_pitch_of_lanes(b->windows + WINDOWS);
    TH_TRY(read_filters(call, &j));
    return th_for_each_item(call, b->count, b->windows * p->filter_count * (p->channels + TH_WIDE) / TH_WIDE,
                            b->floats + p->channels * j.pitch, convolve_box, &j);
}

#endif
