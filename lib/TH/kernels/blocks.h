/* Moving a small matrix of elements, bit for bit, between two layouts. */
#pragma once

#include "TH/kernels/cpu.h"

/* Strides are in elements. */
typedef struct {
    char *data;
    int64_t across, down;
} th_grid;

enum { TH_FEW_LINES = 4 }; /* so many are quick to interleave, or to take apart */

/* The elements have 1, 2, 4 or 8 bytes, and the blocks do not overlap. Dense rows, rows of one repeated element and a
 * transposed source move a vector at a time, however short the rows. */
void th_move_block(th_grid to, th_grid from, int64_t width, int64_t height, int element_bytes);
