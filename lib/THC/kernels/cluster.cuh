/* Blocks of a cluster that share a row tell each other about their pieces, through distributed shared memory. */
#pragma once

#include "THC/kernels/team.cuh"

namespace thc
{

constexpr int MAX_CLUSTER = 8; /* that every device with clusters takes */

/* Declare it __shared__. All threads of the cluster call open, then await_others, and then share for each turn. */
template <typename Number>
struct Exchange {
    Couple<Number> received[2][MAX_CLUSTER];
    uint64_t arrivals[2]; /* barriers that count bytes, and so need not wait for a thread's other stores */

#if __CUDA_ARCH__ >= 900
    __device__ void open()
    {
        if (threadIdx.x < 2)
            asm volatile("mbarrier.init.shared.b64 [%0], 1;\n\tfence.mbarrier_init.release.cluster;" ::"r"(
                             address_of(&arrivals[threadIdx.x]))
                         : "memory");
        asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
    }

    __device__ void await_others()
    {
        asm volatile("barrier.cluster.wait;" ::: "memory");
    }

    /* Gives lane i of each MAX_CLUSTER the value of block i, or past the last block `identity`. A block's threads all
     * have its value, and meet at a barrier between turns. */
    __device__ Couple<Number> share(Couple<Number> value, Couple<Number> identity, unsigned turn = 0)
    {
        const unsigned blocks = __clusterSizeInBlocks(), barrier = address_of(&arrivals[turn % 2]);
        if (threadIdx.x == 0)
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier),
                         "r"(blocks * unsigned(sizeof value))
                         : "memory");
        if (threadIdx.x < blocks)
            send(value, in_block(address_of(&received[turn % 2][__clusterRelativeBlockRank()]), threadIdx.x),
                 in_block(barrier, threadIdx.x));
        for (unsigned is_complete = 0; !is_complete;)
            asm volatile("{\n\t.reg .pred p;\n\tmbarrier.try_wait.parity.shared.b64 p, [%1], %2;\n\t"
                         "selp.b32 %0, 1, 0, p;\n\t}"
                         : "=r"(is_complete)
                         : "r"(barrier), "r"(turn / 2 % 2)
                         : "memory");
        return threadIdx.x % MAX_CLUSTER < blocks ? received[turn % 2][threadIdx.x % MAX_CLUSTER] : identity;
    }

private:
    __device__ static unsigned address_of(const void *shared)
    {
        return unsigned(__cvta_generic_to_shared(shared));
    }

    __device__ static unsigned in_block(unsigned address, unsigned block)
    {
        asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
        return address;
    }

    __device__ static void send(Couple<Number> value, unsigned to, unsigned barrier)
    {
#define SEND(type) "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2." type " [%0], {%2, %3}, [%1];"
        if constexpr (std::is_same_v<Number, float>)
            asm volatile(SEND("f32")::"r"(to), "r"(barrier), "f"(value.first), "f"(value.second) : "memory");
        else
            asm volatile(SEND("f64")::"r"(to), "r"(barrier), "d"(value.first), "d"(value.second) : "memory");
#undef SEND
    }
#else /* no kernel is launched in clusters */
    __device__ void open() {}
    __device__ void await_others() {}
    __device__ Couple<Number> share(Couple<Number> value, Couple<Number>, unsigned = 0)
    {
        return value;
    }
#endif
};

} // namespace thc
