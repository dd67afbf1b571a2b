/* The chain primitive: one generated kernel, if there can be one. */
#include "THC/kernels/common.cuh"
#include "THC/libraries/chain_source.h"
#include "THC/libraries/generated.h"

THStatus th_cuda_chain(th_call *call, const th_chain *problem)
{
    thc_chain_launch launch;
    const void *kernel =
        thc_plan_chain(&launch, problem) ? thc_generated_kernel(call, launch.source, "chain") : nullptr;
    if (!kernel)
        return th_chain_by_links(call, problem);
    void *arguments[] = {launch.loop, launch.scalars};
    return thc::launch_kernel(call, kernel, {unsigned(launch.blocks), THC_CHAIN_THREADS}, arguments);
}
