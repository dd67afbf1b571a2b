/* How the workers of a row stream divide a slice when they keep their columns, and with them a weight and a bias. */
#pragma once

#include "THC/kernels/row_stream.cuh"

namespace thc::stream
{

/* A worker's packs of N elements, which lie at the same columns of all its rows. A warp's are neighbours. They are
 * aligned in memory, so those at a row's ends may stick out of it; the piece is then turned by a sector, which makes
 * each of those some thread's first. */
template <typename T>
struct Columns {
    static constexpr int N = Pack<T>::size;
    static constexpr unsigned WHOLE = (1U << N) - 1;
    int left, length; /* of the piece, with what sticks out before the row */
    int place, first, origin, packs;
    unsigned inside; /* a bit for each element of the first pack that is in the row */

    __device__ explicit Columns(const Block &block)
        : left(block.slice(0).left), length(max(min(block.plan.length - left, block.plan.slice_length), 0)),
          place(int(threadIdx.x / WARP * (block.plan.held * WARP) + threadIdx.x % WARP))
    {
        asm("" : "+r"(place)); /* or it is worked out again for each access */
        const int all = (length + N - 1) / N;
        const int turned = place - (block.plan.length % N ? min(SECTOR, all) : 0);
        origin = left + turned * N;
        first = turned < 0 ? origin + all * N : origin;
        packs = min(max(all - place + WARP - 1, 0) / WARP, block.plan.held);
        inside = packs ? WHOLE >> max(first + N - block.plan.length, 0) & WHOLE << max(-first, 0) : 0;
    }

    __device__ int count() const { return packs ? (packs - 1) * N + __popc(inside) : 0; }
    __device__ int at(int i) const { return i ? origin + i * WARP * N : first; }
    __device__ bool exists(int i) const { return i ? i < packs : inside != 0; }
    __device__ bool has(int i, int k) const { return i || inside >> k & 1; }

    /* The thread's packs in the ring, which no other touches. */
    __device__ Words<T> &of(const Stage<T> &stage, int operand, int i) const
    {
        return stage.template at<N>(operand, (place + i * WARP) * N);
    }

    /* One of the thread's, or 0 if it has none. */
    __device__ float any_element(const Stage<T> &stage) const
    {
        if (packs < 2 && !inside)
            return 0;
        const Words<T> pack = of(stage, 0, packs > 1);
        return has(packs > 1, 0) ? pack[0] : pack[N - 1];
    }

    /* Elements before the row lie in the one before, and may be read. */
    __device__ void fetch(const Stage<T> &stage, int operand, const T *row) const
    {
        const auto from = in(row);
        for_each(
            [&](int i) { begin_copy(&of(stage, operand, i), from(i), (i ? N : 32 - __clz(int(inside))) * sizeof(T)); });
    }

    /* Calls body(i) for each pack. */
    template <typename Body>
    __device__ void for_each(Body body) const
    {
#pragma unroll
        for (int i = 0; i < PACKS; i++)
            if (i < packs)
                body(i);
    }

    /* The address of a pack, as a function of its number. */
    template <typename Element>
    __device__ auto in(Element *row) const
    {
        return
            [odd = settled(row + first), rest = settled(row + origin)](int i) { return i ? rest + i * WARP * N : odd; };
    }

    /* From a vector as long as a row, which may be NULL. No load depends on a test, so they all go out together. */
    __device__ void load(Words<T> (&held)[PACKS], const T *vector, int elements, float otherwise) const
    {
        const auto fill = [&](auto pack) {
#pragma unroll
            for (int i = 0; i < PACKS; i++)
                held[i] = pack(exists(i) ? at(i) : 0);
        };
        if (!vector)
            fill([&](int) { return Words<T>::of([&](int) { return otherwise; }); });
        else if (elements % N == 0 && is_aligned(vector, 16))
            fill([&](int column) { return Words<T>::load(vector + column); });
        else
            fill([&](int column) {
                return Words<T>::of([&](int k) { return float(vector[min(max(column + k, 0), elements - 1)]); });
            });
    }

    /* Stores value(k) for each element k of the pack that is in the row. */
    template <typename Value>
    __device__ void store(T *to, int i, Value value) const
    {
        const Words<T> pack = Words<T>::of(value);
        if (i || inside == WHOLE)
            return pack.store(to);
#pragma unroll
        for (int k = 0; k < N; k++)
            if (has(0, k))
                to[k] = T(pack[k]);
    }
};

} // namespace thc::stream
