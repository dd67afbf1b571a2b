#pragma once

#include "THC/kernels/share.cuh"
#include "THC/kernels/staging.cuh"

namespace thc
{

/* A thread's share of a row that it asks for early. Packs come to shared memory; rows without any, to the cache. */
template <typename T, int N, int PACKS>
struct Early {
    using Own = Share<N, PACKS>;
    static constexpr int BYTES = N > 1 ? PACKS * sizeof(Words<T, N>) : 0; /* for each thread */
    Words<T, N> *slots;
    Words<T, 1> single = {};
    const T *row;

    /* After the operands before it, which take that many bytes for each thread. */
    __device__ explicit Early(int before)
    {
        extern __shared__ __align__(128) char early_memory[];
        const unsigned lane = threadIdx.x % WARP;
        slots =
            reinterpret_cast<Words<T, N> *>(early_memory + before * blockDim.x) + (threadIdx.x - lane) * PACKS + lane;
    }

    __device__ void ask(const Own &own, const T *from)
    {
        row = settled(from);
        own.for_each([&](auto place) {
            if constexpr (N == 1)
                fetch_ahead(row + place.at);
            else if constexpr (place.size == 1)
                single = place.load(row);
            else
                begin_copy(slots + place.i * WARP, place.in(row));
        });
    }

    /* These two are for when the copies' batch has arrived. */
    template <int SIZE>
    __device__ Words<T, SIZE> operator[](Place<SIZE> place) const
    {
        if constexpr (N == 1)
            return place.load(row);
        else if constexpr (SIZE == 1)
            return single;
        else
            return slots[place.i * WARP];
    }

    __device__ auto take(const Own &own) const
    {
        typename Own::template Held<T> held;
        held.single = single;
        own.for_each_pack([&](auto place) { held[place] = (*this)[place]; });
        return held;
    }
};

} // namespace thc
