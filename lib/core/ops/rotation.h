/* Rotary embedding. */
#pragma once

#include "core/base/call.h"
#include "core/base/loop.h"

TH_BEGIN_C

enum { TH_TURNED, TH_UNTURNED, TH_COSINES, TH_SINES };

/* Turns the pairs at the start of each row. The result may be the input, and the tables are of the computed type. */
struct th_rotation {
    th_loop rows;                  /* of the operands above */
    int64_t step[TH_MAX_OPERANDS]; /* along a row */
    int64_t pairs;
    bool interleaved, backward;
};
TH_PRIMITIVE(rotation);

/* For composite ops. The tables have a row for each of x. */
THStatus th_rotate_views(th_call *call, th_view out, th_view x, const th_view *cosines, const th_view *sines,
                         bool interleaved, bool backward);
THStatus th_rotate(th_call *call, th_arg result, th_arg input, th_arg cos, th_arg sin, bool interleaved, bool backward);

TH_END_C
