/* Messages between the blocks of a cluster. The receiver counts the bytes as they arrive, which is much quicker than a
 * barrier with its fence. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

#if __CUDA_ARCH__ >= 900
#define THC_CLUSTER_ASM(...) asm volatile(__VA_ARGS__ : "memory")
#else
#define THC_CLUSTER_ASM(...)
#endif

/* It lies in shared memory, as do the places that are sent to, and serves once. */
struct Inbox {
    uint64_t state;

    __device__ static unsigned address(const void *shared) { return unsigned(__cvta_generic_to_shared(shared)); }

    /* By all threads of the cluster. */
    __device__ void open([[maybe_unused]] unsigned bytes)
    {
        if (threadIdx.x == 0) {
            THC_CLUSTER_ASM("mbarrier.init.shared.b64 [%0], 1;\n\t"
                            "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;\n\t"
                            "fence.mbarrier_init.release.cluster;" ::"r"(address(this)),
                            "r"(bytes));
        }
        THC_CLUSTER_ASM("barrier.cluster.arrive.relaxed;\n\tbarrier.cluster.wait;" ::);
    }

    /* To the same place and inbox in another block. */
    __device__ void send([[maybe_unused]] int block, [[maybe_unused]] void *place, [[maybe_unused]] float4 message)
    {
        THC_CLUSTER_ASM("{\n\t.reg .b32 place, box;\n\t"
                        "mapa.shared::cluster.u32 place, %0, %2;\n\t"
                        "mapa.shared::cluster.u32 box, %1, %2;\n\t"
                        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [place], {%3, %4, %5, %6}, [box];"
                        "\n\t}" ::"r"(address(place)),
                        "r"(address(this)), "r"(block), "f"(message.x), "f"(message.y), "f"(message.z), "f"(message.w));
    }

    __device__ void await_all()
    {
        THC_CLUSTER_ASM("{\n\t.reg .pred done;\n"
                        "again:\n\t"
                        "mbarrier.try_wait.parity.acquire.cluster.shared.b64 done, [%0], 0;\n\t"
                        "@!done bra again;\n\t}" ::"r"(address(this)));
    }
};

#undef THC_CLUSTER_ASM

} // namespace thc
