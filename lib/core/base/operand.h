/* From tensor arguments to views. An op reads all its inputs, checks them, and only then asks for its outputs. The
 * views that it gets are valid, are where kernels run, and do not overlap, so no op handles aliasing itself. */
#pragma once

#include "core/base/check.h"
#include "core/base/tensor.h"

/* An input. A host tensor given to THC is uploaded. An empty one has rank 0. */
THStatus th_read(th_call *call, th_arg arg, th_view *view);
/* One that must have that shape, as dense elements. */
THStatus th_read_array(th_call *call, th_arg arg, const th_shape *shape, const void **array);

typedef enum {
    TH_ANY_LAYOUT = 0,
    TH_DENSE = 1 << 0,        /* the view must be contiguous */
    TH_POINTWISE = 1 << 1,    /* the view may be an input, element for element, and may overlap itself */
    TH_IN_PLACE = 1 << 2,     /* the view may be an input, element for element */
    TH_COLUMN_MAJOR = 1 << 3, /* a tensor that is resized, or is contiguous and no input, becomes column-major */
    TH_STAGED = 1 << 4,       /* the tensor is not touched until the call has succeeded */
} th_output_flags;

/* An output of the given shape. A tensor that has the shape keeps its strides; any other becomes contiguous when the
 * call succeeds. If the tensor's own memory will not do, the view is scratch memory, which th_finish copies over. */
THStatus th_write(th_call *call, th_arg arg, const th_shape *shape, int flags, th_view *view);

/* A tensor that the op changes in place: as th_write with its own shape, and the view holds its present values. */
THStatus th_update(th_call *call, th_arg arg, int flags, th_view *view);

/* As th_write for a reduction of `input` along the dimensions whose bits are set. The tensor drops them unless
 * `keepdim`; the view always has them, with size 1. */
THStatus th_write_reduced(th_call *call, th_arg arg, const th_shape *input, uint32_t dims, bool keepdim, th_view *view);

/* If `status` is TH_OK, gives the outputs their shapes and values. Then frees the scratch memory and raises any error.
 * Returns whether the call succeeded. */
bool th_finish(th_call *call, THStatus status);
