/* The one way in which kernels are launched. */
#include "THC/kernels/common.cuh"

namespace thc
{

/* A new device runs either code of its own generation or the PTX, which a build for old devices has old. */
bool has_hopper_code(const th_call *call)
{
    return THC_PTX_ARCH >= 90 && thc_properties(call)->major >= 9;
}

THStatus launch_kernel(th_call *call, const void *kernel, const Grid &grid, void **arguments)
{
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t launch = {grid.blocks, grid.threads, grid.shared_bytes, thc_stream(call), attributes, 0};
    if (grid.is_cooperative) {
        cudaLaunchAttribute &together = attributes[launch.numAttrs++];
        together.id = cudaLaunchAttributeCooperative;
        together.val.cooperative = 1;
    } else if (has_hopper_code(call)) {
        cudaLaunchAttribute &early = attributes[launch.numAttrs++];
        early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        early.val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
        cudaLaunchAttribute &cluster = attributes[launch.numAttrs++];
        cluster.id = cudaLaunchAttributeClusterDimension;
        cluster.val.clusterDim = {grid.cluster, 1, 1};
    }
    return THC_STATUS(cudaLaunchKernelExC(&launch, kernel, arguments));
}

} // namespace thc
