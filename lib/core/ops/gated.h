/* Both gradients of a gated activation, activation(gate) * t. */
#pragma once

#include "core/ops/map.h"

TH_BEGIN_C

/* The rows of pointwise.def for each activation: its own, and that of its gradient at the gate. */
#define TH_EACH_GATED(X) \
    X(glu, gluBackward) X(swiglu, swigluBackward) X(geglu, gegluBackward) X(gegluTanh, gegluTanhBackward)

/* Two maps, whose outputs overlap nothing. The second reads no more than the first. */
struct th_gated {
    struct th_map at_gate, at_t;
    bool lie_alike; /* the outputs have the same strides */
};
TH_PRIMITIVE(gated);

/* The public functions. */
THStatus th_gated_gradients(th_call *call, th_op forward, th_op backward, th_arg at_gate, th_arg at_t, th_arg gradient,
                            th_arg gate, th_arg t);

TH_END_C
