/* Dense arrays of batch x channels x length, which are planar or else have their channels last in memory. */
#pragma once

#include "core/base/call.h"

TH_BEGIN_C

typedef struct {
    th_type type;
    int64_t batch, channels, length;
} th_planes;

/* Leaves an input as it is if its dimension `channels` lies last, which `is_last` then tells, and else makes it dense.
 */
THStatus th_take_planes(th_call *call, th_view *view, int channels, bool *is_last);
/* th_write, for a view of one of those two kinds. */
THStatus th_write_planes(th_call *call, th_arg arg, const th_shape *shape, int channels, th_view *view, bool *is_last);

th_view th_planes_view(const th_call *call, th_planes planes, char *data, bool is_last);
/* Unless an array lies as wanted or is NULL, replaces it by scratch memory, with a copy of it there if `is_read`. */
THStatus th_lay_out(th_call *call, th_planes planes, char **data, bool is_last, bool wants_last, bool is_read);
/* Gives a result the values that were computed in what th_lay_out made of it. */
THStatus th_lay_back(th_call *call, th_planes planes, char *result, bool is_last, char *computed);

TH_END_C
