/* Runs of a loop's steps, to and from a dense buffer of any type. */
#pragma once

#include "TH/kernels/cpu.h"

/* Calls `convert` on each row's part of the steps [first, first + count) of one operand. */
static inline void th_convert_steps(const th_loop *loop, int operand, int64_t first, int64_t count, bool storing,
                                    th_type buffer_type, char *buffer)
{
    const th_type type = loop->type[operand];
    th_convert_row *convert = storing ? th_converter(type, buffer_type) : th_converter(buffer_type, type);
    for (int64_t done = 0; done < count;) {
        const int64_t length = th_min(count - done, loop->size[0] - (first + done) % loop->size[0]);
        char *address[TH_MAX_OPERANDS], *dense = buffer + done * th_width(buffer_type);
        th_loop_addresses(loop, first + done, address);
        if (storing)
            convert(address[operand], loop->stride[0][operand], dense, 1, length);
        else
            convert(dense, 1, address[operand], loop->stride[0][operand], length);
        done += length;
    }
}

static inline void th_load_steps(const th_loop *loop, int operand, int64_t first, int64_t count, double *values)
{
    th_convert_steps(loop, operand, first, count, false, TH_Double, (char *)values);
}

/* Writes operand 0. */
static inline void th_store_steps(const th_loop *loop, int64_t first, int64_t count, th_type type, void *values)
{
    th_convert_steps(loop, 0, first, count, true, type, values);
}
