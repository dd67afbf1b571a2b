#pragma once

#include "core/ops/normalize.h"

/* Writes the gradients of a group norm's weight and bias, and not that of its input. */
THStatus th_channel_gradients(th_call *call, const struct th_normalize *problem);
