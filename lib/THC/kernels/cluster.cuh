/* How the blocks of a cluster work together, through each other's shared memory. More than one block needs
 * has_hopper_code. */
#pragma once

#include "THC/kernels/team.cuh"

namespace thc
{

constexpr int MAX_CLUSTER = 8; /* that every device with clusters takes */

#if __CUDA_ARCH__ >= 900
#define THC_CLUSTER_ASM(...) asm volatile(__VA_ARGS__ : "memory")
#else
#define THC_CLUSTER_ASM(...) static_cast<void>(0)
#endif

__device__ inline unsigned shared_address(const void *shared)
{
    return unsigned(__cvta_generic_to_shared(shared));
}

/* A barrier for all the threads of `count` blocks. A block must not end while another may still read its memory. */
__device__ inline void meet_neighbours(int count)
{
    if (count > 1)
        THC_CLUSTER_ASM("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::);
    else
        __syncthreads();
}

/* The same place in the shared memory of the block of that rank. */
template <typename T>
__device__ const T *at_neighbour(const T *own, [[maybe_unused]] int rank, [[maybe_unused]] int count)
{
#if __CUDA_ARCH__ >= 900
    if (count > 1)
        return static_cast<const T *>(__cluster_map_shared_rank(own, rank));
#endif
    return own;
}

/* Counts the bytes that other blocks send, which is much quicker than a barrier with its fence. It lies in shared
 * memory, as do the places that are sent to. */
struct Inbox {
    uint64_t state;

    /* For one round of that many bytes, by all threads of the cluster. */
    __device__ void open(unsigned bytes)
    {
        if (threadIdx.x == 0) {
            set_up();
            expect(bytes);
        }
        announce();
        await_others();
    }

    /* The same in steps. One thread sets up, and expects each round; all announce, and await the others. */
    __device__ void set_up()
    {
        THC_CLUSTER_ASM("mbarrier.init.shared.b64 [%0], 1;\n\t"
                        "fence.mbarrier_init.release.cluster;" ::"r"(shared_address(this)));
    }
    __device__ void expect([[maybe_unused]] unsigned bytes)
    {
        THC_CLUSTER_ASM("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes));
    }
    __device__ static void announce() { THC_CLUSTER_ASM("barrier.cluster.arrive.relaxed;" ::); }
    __device__ static void await_others() { THC_CLUSTER_ASM("barrier.cluster.wait;" ::); }

    /* To the same place and inbox in another block. A message has 8 or 16 bytes, and its place is aligned for that. */
    template <typename Message>
    __device__ void send(unsigned block, void *place, Message message)
    {
        static_assert(sizeof message == 8 || sizeof message == 16);
        uint64_t words[2];
        memcpy(words, &message, sizeof message);
        [[maybe_unused]] const unsigned to = in_block(place, block), box = in_block(this, block);
#define THC_SEND "st.async.shared::cluster.mbarrier::complete_tx::bytes"
        if constexpr (sizeof message == 8)
            THC_CLUSTER_ASM(THC_SEND ".b64 [%0], %2, [%1];" ::"r"(to), "r"(box), "l"(words[0]));
        else
            THC_CLUSTER_ASM(THC_SEND ".v2.b64 [%0], {%2, %3}, [%1];" ::"r"(to), "r"(box), "l"(words[0]), "l"(words[1]));
#undef THC_SEND
    }

    __device__ void await_all([[maybe_unused]] unsigned round = 0)
    {
        THC_CLUSTER_ASM("{\n\t.reg .pred done;\n"
                        "again:\n\t"
                        "mbarrier.try_wait.parity.shared.b64 done, [%0], %1;\n\t"
                        "@!done bra again;\n\t}" ::"r"(shared_address(this)),
                        "r"(round % 2));
    }

private:
    __device__ static unsigned in_block(const void *own, [[maybe_unused]] unsigned block)
    {
        unsigned address = shared_address(own);
#if __CUDA_ARCH__ >= 900
        asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
#endif
        return address;
    }
};

/* For blocks that share a row, and tell each other about their pieces. Declare it __shared__. All threads of the
 * cluster call open, then await_others, and then share for each turn. */
template <typename Number>
struct Exchange {
    Couple<Number> received[2][MAX_CLUSTER];
    Inbox inboxes[2];

    __device__ void open()
    {
        if (threadIdx.x == 0) /* with a lane for each, synccheck loses count */
            for (Inbox &inbox : inboxes)
                inbox.set_up();
        Inbox::announce();
    }

    __device__ void await_others() { Inbox::await_others(); }

    /* Gives lane i of each MAX_CLUSTER the value of block i, or past the last block `identity`. A block's threads all
     * have its value, and meet at a barrier between turns. */
    __device__ Couple<Number> share(Couple<Number> value, [[maybe_unused]] Couple<Number> identity,
                                    [[maybe_unused]] unsigned turn = 0)
    {
#if __CUDA_ARCH__ >= 900
        const unsigned blocks = __clusterSizeInBlocks();
        Inbox &inbox = inboxes[turn % 2];
        if (threadIdx.x == 0)
            inbox.expect(blocks * sizeof value);
        if (threadIdx.x < blocks)
            inbox.send(threadIdx.x, &received[turn % 2][__clusterRelativeBlockRank()], value);
        inbox.await_all(turn / 2);
        value = threadIdx.x % MAX_CLUSTER < blocks ? received[turn % 2][threadIdx.x % MAX_CLUSTER] : identity;
#endif
        return value;
    }
};

#undef THC_CLUSTER_ASM

} // namespace thc
