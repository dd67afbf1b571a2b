/* How the blocks of a row stream divide its rows, and the threads of a block their columns. */
#pragma once

#include "THC/kernels/share.cuh"
#include "THC/kernels/tally.cuh"

namespace thc::stream
{

/* A block has a multiprocessor to itself. Two of its warps are clerks; the others' threads hold PACKS packs each. */
constexpr int WARPS = 14, WORKERS = WARPS * WARP, THREADS = WORKERS + 2 * WARP, PACKS = 4, MOST_PIECES = 5 * WARP;

/* In packs. Accesses that begin inside a sector cost a tenth of the speed. */
constexpr int SECTOR = 2;

/* Block b takes the piece b % pieces of the rows b / pieces, b / pieces + parts, and so on. */
struct Plan {
    int rows, length, pieces, parts, piece_length;
    int held;           /* packs that a worker has at most */
    int alignment;      /* pieces begin at multiples of this, counted from the first row's start */
    Post<float> *board; /* [rows x pieces], where blocks post what they find */

    /* False if the rows are too few or too long for that many blocks. They are aligned as if they were dense. */
    bool make(int64_t row_count, int64_t row_length, int pack, int blocks)
    {
        constexpr int FEWEST_TURNS = 4;
        for (alignment = SECTOR * pack; alignment >= pack; alignment /= 2) {
            /* Rows that are `period` apart have their packs at the same columns. */
            const int64_t period = alignment / th_min(row_length & -row_length, alignment);
            const int64_t packs = th_ceil_div(row_length + (period > 1 ? alignment - 1 : 0), pack);
            parts = int(blocks / th_ceil_div(packs, WORKERS * PACKS) / period * period);
            if (parts == 0)
                continue;
            piece_length = int(th_ceil_div(packs, blocks / parts * WARP)) * WARP * pack;
            pieces = int(th_ceil_div(packs * pack, piece_length));
            held = int(th_ceil_div(piece_length, WORKERS * pack));
            rows = int(row_count);
            length = int(row_length);
            return row_count >= FEWEST_TURNS * parts && row_count * pieces <= INT32_MAX / 2;
        }
        return false;
    }
};

struct Block {
    const Plan &plan;
    int part, piece, turns, skew;

    __device__ explicit Block(const Plan &of)
        : plan(of), part(int(blockIdx.x) / plan.pieces), piece(int(blockIdx.x) % plan.pieces),
          turns((plan.rows - part + plan.parts - 1) / plan.parts), skew(part * plan.length & (plan.alignment - 1))
    {
    }

    __device__ int row(int turn) const { return part + turn * plan.parts; }

    /* The column at which a piece begins. The first may begin before the row. */
    __device__ int left_of(int index) const { return index * plan.piece_length - skew; }

    __device__ int count_of(int index) const
    {
        return max(min(left_of(index + 1), plan.length) - max(left_of(index), 0), 0);
    }
};

/* A worker's packs of N elements, which lie at the same columns of all its rows. A warp's are neighbours. They are
 * aligned in memory, so those at a row's ends may stick out of it; the piece is then turned by a sector, which makes
 * each of those some thread's first. */
template <typename T>
struct Columns {
    static constexpr int N = Pack<T>::size;
    static constexpr unsigned WHOLE = (1U << N) - 1;
    int left, length; /* of the piece, with what sticks out before the row */
    int first, origin, packs;
    unsigned inside; /* a bit for each element of the first pack that is in the row */

    __device__ explicit Columns(const Block &block)
        : left(block.left_of(block.piece)), length(max(min(block.plan.length - left, block.plan.piece_length), 0))
    {
        const int all = (length + N - 1) / N,
                  place = int(threadIdx.x / WARP * (block.plan.held * WARP) + threadIdx.x % WARP);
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

    /* One of the thread's, or 0 if it has none. The pack is its second if there is one, and otherwise its first. */
    __device__ float any_element(Words<T> pack) const { return has(packs > 1, 0) ? pack[0] : inside ? pack[N - 1] : 0; }

    /* How many elements of a pack may be read: those before the row lie in the one before. */
    __device__ int reach(int i) const { return i ? N : 32 - __clz(int(inside)); }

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
        return [odd = row + first, rest = settled(row + origin)](int i) { return i ? rest + i * WARP * N : odd; };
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
