/* Runs of a program as one launch of a CUDA graph, of which it keeps a few, for the shapes that it has seen last. */
#pragma once

#include "THX/programs/plans.h"

/* As thx_run_plainly, but for inputs of any layout and device, which it copies in and back. It returns false, having
 * done nothing, for shapes that are new and for a run that cannot be captured. While passes apply, it captures nothing
 * without a `plan`. `outputs` start as the caller's handles, or NULL, and one may be computed where that lies. */
bool thx_run_as_graph(THXScope *s, THXProgram *p, const int64_t *key, thx_plan *plan, const THXTensor *const *inputs,
                      THXTensor **outputs, int count);
