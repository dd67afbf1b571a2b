/* What a kernel may do while it waits for its turn. All multiprocessors see the same L2 cache, so what is fetched into
 * that cannot go stale. */
#pragma once

#include "THC/kernels/common.cuh"

namespace thc
{

/* Lets the next kernel start even before this one's turn, so that it too can fetch ahead. */
__device__ __forceinline__ void let_next_start()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Keeps the compiler from putting off the arithmetic for these until they are used. */
template <typename... Items>
__device__ __forceinline__ void compute_now(Items *...addresses)
{
    const auto hold = [](const void *address) { asm volatile("" ::"l"(address)); };
    (hold(addresses), ...);
}

/* The sectors around an address. */
__device__ __forceinline__ void fetch_ahead(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

/* Whole packs, for which one thread is enough. */
__device__ __forceinline__ void fetch_ahead([[maybe_unused]] const void *first, [[maybe_unused]] unsigned bytes)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(first)), "r"(bytes));
#endif
}

} // namespace thc
