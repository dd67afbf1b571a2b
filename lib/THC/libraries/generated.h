/* Kernels that are compiled at run time. They stay loaded until the process ends. */
#pragma once

#include "core/base/call.h"

TH_BEGIN_C

/* The function `name` of a source, for launch_kernel on the call's device. It is NULL if there cannot be one, as
 * THC_EXPLAIN=1 then explains. It neither waits for the device nor harms a capture. */
const void *thc_generated_kernel(const th_call *call, const char *source, const char *name);

TH_END_C
