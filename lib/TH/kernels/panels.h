/* A kernel for products in Float on x86 with AVX2 or AVX-512, from which matrix products and attention are built.
 * Unlike a BLAS it takes no lock and needs only one factor packed, which is converted on the way. */
#pragma once

#include "TH/kernels/cpu.h"

/* A panel is dense [depth x lanes] floats, with the lanes made up to a multiple of TH_LANES. With AVX-512 more lanes
 * take fewer loads for each product, and give the same sums. One that is paired has TH_LANES. */
enum { TH_LANES = 16, TH_MOST_LANES = 4 * TH_LANES };

/* Up to TH_MOST_LANES rows of a matrix of Float, Half, BFloat16 or Byte. Strides are in elements. */
typedef struct {
    th_type type;
    const char *data;
    int64_t lanes, depth, lane_stride, depth_stride;
} th_strip;

/* Columns of floats, `gap` apart. */
typedef struct {
    float *data;
    int64_t gap;
} th_columns;

/* c = beta * addend + alpha * panel * b, in the first `lanes` rows. The addend is not read if beta is 0. */
typedef struct {
    int64_t lanes, depth, columns;
    th_columns panel; /* whose gap may be any */
    const float *b;
    int64_t b_step, b_gap; /* down a column, and between columns */
    float alpha, beta;
    th_columns c, addend;
    bool is_paired; /* as in pairs.h; the depth then counts pairs */
    th_strip next;  /* is fetched into the cache meanwhile, unless it has no data */
} th_panel_product;

TH_INLINE int64_t th_whole_lanes(int64_t lanes)
{
    return th_ceil_div(lanes, TH_LANES) * TH_LANES;
}

/* A gap for columns of this length: whole cache lines, and an odd number, so that they spread over the cache's sets. */
TH_INLINE int64_t th_gap_for(int64_t length)
{
    return (th_ceil_div(length, TH_LANES) | 1) * TH_LANES;
}

#ifdef __x86_64__
#define TH_HAVE_PANELS

/* These need th_has_avx2. */

/* Each step of the depth becomes a column of th_whole_lanes floats, so with that gap the columns are a panel.
 * The lanes that the strip lacks get values of no meaning. */
void th_pack_panel(th_columns panel, const th_strip *strip);
void th_multiply_panel(const th_panel_product *product);
#endif
