#include "core/map.h"

#define DECLARE(Name) THStatus th_cuda_map_##Name(th_call *call, const th_map *problem);
TH_EACH_TYPE(DECLARE)

THStatus th_cuda_map(th_call *call, const th_map *problem)
{
    static THStatus (*const maps[])(th_call *, const th_map *) = TH_BY_TYPE(th_cuda_map);
    return maps[problem->type](call, problem);
}
