/* The CPU has no launches to save. */
#include "core/ops/projection.h"

THStatus th_cpu_projection(th_call *call, const struct th_projection *problem)
{
    return th_project_in_parts(call, problem);
}
