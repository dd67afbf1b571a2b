#include "core/ops/chain.h"

THStatus th_cpu_chain(th_call *call, const struct th_chain *problem)
{
    return th_chain_by_links(call, problem);
}
