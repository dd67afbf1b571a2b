/* A thread's share of a row that a team holds in registers. A row may begin anywhere: it has whole packs in its middle,
 * and odd elements at its ends, of which a thread takes one at most. */
#pragma once

#include "THC/kernels/ahead.cuh"
#include "THC/kernels/words.cuh"

namespace thc
{

/* The same address in global memory, which the compiler then cannot take apart and work out again for each access. */
template <typename T>
__device__ T *settled(T *address)
{
    asm("" : "+l"(address));
    __builtin_assume(__isGlobal(address));
    return address;
}

/* Place i of a thread holds SIZE elements from the row's element `at`. */
template <int SIZE>
struct Place {
    static constexpr int size = SIZE;
    int i;
    unsigned at;

    template <typename T>
    __device__ Words<T, SIZE> load(const T *row) const
    {
        return Words<T, SIZE>::load(row + at);
    }

    template <typename T>
    __device__ const Words<T, SIZE> *in(const T *row) const
    {
        return reinterpret_cast<const Words<T, SIZE> *>(row + at);
    }

    template <typename T, typename Value>
    __device__ void store(T *row, Value value) const
    {
        Words<T, SIZE>::store(row + at, value);
    }
};

/* PACKS packs of N elements. If the row has odd elements, the team must have 2 * N threads. */
template <int N, int PACKS>
struct Share {
    static constexpr int places = PACKS + (N > 1);
    unsigned first, step, end, odd, length;

    /* The row's first pack would begin at the element `head`. */
    __device__ Share(unsigned member, unsigned team, unsigned head, unsigned elements)
        : step(team * N), length(elements)
    {
        head = min(head, length);
        first = head + member * N;
        end = length - (length - head) % N;
        odd = member < head ? member : end + member - head;
    }

    /* These call body(place). */
    template <typename Body>
    __device__ void for_each_pack(Body body) const
    {
#pragma unroll
        for (int i = 0; i < PACKS; i++)
            if (first + i * step < end)
                body(Place<N>{i, first + i * step});
    }

    template <typename Body>
    __device__ void for_each(Body body) const
    {
        for_each_pack(body);
        if constexpr (N > 1)
            if (odd < length)
                body(Place<1>{PACKS, odd});
    }

    /* Calls body(i, k) for element k of place i. */
    template <typename Body>
    __device__ void for_each_element(Body body) const
    {
        for_each([&](auto place) {
#pragma unroll
            for (int k = 0; k < place.size; k++)
                body(place.i, k);
        });
    }

    /* Likewise for all places, even empty ones. A value that is set only for some stays live from the kernel's start.
     */
    template <typename Body>
    __device__ static void for_all_elements(Body body)
    {
#pragma unroll
        for (int i = 0; i < PACKS * N + (N > 1); i++)
            body(i / N, i % N);
    }

    /* The elements as they were loaded. Those of an empty place are 0. */
    template <typename T>
    struct Held {
        Words<T, N> packs[PACKS] = {};
        Words<T, 1> single = {};

        template <int SIZE>
        __device__ Words<T, SIZE> &operator[](Place<SIZE> place)
        {
            if constexpr (SIZE == N)
                return packs[place.i];
            else
                return single;
        }

        __device__ void keep_packed()
        {
            for (Words<T, N> &pack : packs)
                pack.keep_packed();
        }

        __device__ number_t<T> at(int i, int k) const { return i < PACKS ? packs[i][k] : single[0]; }
    };

    template <typename T>
    __device__ Held<T> load(const T *row) const
    {
        Held<T> held;
        row = settled(row);
        for_each([&](auto place) { held[place] = place.load(row); });
        return held;
    }

    template <typename T, typename Number>
    __device__ void store(T *row, const Number (&values)[places][N]) const
    {
        row = settled(row);
        for_each([&](auto place) { place.store(row, [&](int k) { return values[place.i][k]; }); });
    }
};

/* How many elements come before the first pack of N that is aligned. */
template <int N, typename T>
__device__ unsigned head_of(const T *row)
{
    return -unsigned(reinterpret_cast<uintptr_t>(row) / sizeof(T)) % N;
}

} // namespace thc
