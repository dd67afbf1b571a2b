/* How the blocks of a row stream divide its rows. */
#pragma once

#include "THC/kernels/tally.cuh"

namespace thc::stream
{

/* A block has a multiprocessor to itself. Two of its warps are clerks; the others' threads hold PACKS packs each. */
constexpr int WARPS = 14, WORKERS = WARPS * WARP, THREADS = WORKERS + 2 * WARP, PACKS = 4, MOST_PIECES = 5 * WARP;

constexpr int RING_BYTES = 224 << 10, MOST_LAG = 14;

/* In packs. Accesses that begin inside a sector cost a tenth of the speed. */
constexpr int SECTOR = 2;

/* What a pass asks of a plan. */
struct Needs {
    int pack, operands;
    int slack;          /* the fewest turns from the first pass over a row's last slice to the second over its first */
    bool keeps_columns; /* whether a thread's packs must lie at the same columns in all turns */
    int short_slice;    /* up to this many packs, a slice is fetched two turns ahead, and otherwise one */
    int most_held = PACKS;
    int parked = 0; /* the last turns of the lag, which a slice spends in the workers' registers */
};

/* Block b takes the piece b % pieces of the rows b / pieces, b / pieces + parts, and so on. A piece is `folds` slices,
 * and a slice takes one turn and one stage of the ring. */
struct Plan {
    int rows, length, pieces, parts, slice_length;
    int held;       /* packs that a worker has at most */
    int alignment;  /* slices begin at multiples of this, counted from the first row's start */
    int ahead, lag; /* turns from a slice's fetch to its first pass, and from that to its second */
    Divider by_folds, by_stages;
    Post<float> *board; /* [rows x pieces], where blocks post what they find */

    /* False if the rows are too few or too long for that many blocks. They are aligned as if they were dense. A turn
     * has a fixed cost, so the plan with the fewest wins. */
    bool make(int64_t row_count, int64_t row_length, const Needs &needs, int blocks)
    {
        constexpr int FEWEST_TURNS = 4;
        const int most_folds = needs.keeps_columns ? 1 : MOST_LAG + 1 - needs.slack;
        int64_t turns = 0;
        for (int folds = needs.parked + 1; folds <= most_folds; folds++) {
            Plan other;
            if (!other.divide_rows(row_length, needs, blocks, folds))
                continue;
            if (const int64_t taken = th_ceil_div(row_count, other.parts) * folds; !turns || taken < turns) {
                *this = other;
                turns = taken;
            }
        }
        if (!turns || row_count / parts * by_folds.divisor < FEWEST_TURNS || turns * parts * pieces > INT32_MAX / 2)
            return false;
        rows = int(row_count);
        divide_ring(needs, turns);
        return true;
    }

private:
    bool divide_rows(int64_t row_length, const Needs &needs, int blocks, int folds)
    {
        const int pack = needs.pack, stages = folds + needs.slack - needs.parked;
        const int room = RING_BYTES / (needs.operands * stages * 16);
        const int most_packs = min(room / WARP * WARP, WORKERS * needs.most_held);
        for (alignment = SECTOR * pack; alignment >= pack; alignment /= 2) {
            /* Rows that are `period` apart have their packs at the same columns. */
            const int64_t period = alignment / th_min(row_length & -row_length, alignment);
            const int64_t packs = th_ceil_div(row_length + (period > 1 ? alignment - 1 : 0), pack);
            parts = int(blocks / th_ceil_div(packs, most_packs * folds));
            parts -= needs.keeps_columns ? int(parts % period) : 0;
            if (parts == 0)
                continue;
            slice_length = int(th_ceil_div(packs, blocks / parts * folds * WARP)) * WARP * pack;
            pieces = int(th_ceil_div(packs * pack, slice_length * folds));
            held = int(th_ceil_div(slice_length, WORKERS * pack));
            length = int(row_length);
            by_folds = Divider(folds);
            return true;
        }
        return false;
    }

    void divide_ring(const Needs &needs, int64_t turns)
    {
        const int room = RING_BYTES / (needs.operands * slice_length / needs.pack * 16) + needs.parked;
        const int least = int(by_folds.divisor) - 1 + needs.slack;
        /* More bytes in flight than hide the latency only slow the memory down. */
        ahead = min(room - least, slice_length / needs.pack <= needs.short_slice ? 2 : 1);
        /* More lag lets blocks drift further apart, but adds turns at the end. */
        lag = min(least + int(th_min(turns / 16, 2)), min(room - ahead, MOST_LAG));
        by_stages = Divider(lag - needs.parked + ahead);
    }
};

struct Slice {
    int row, index; /* the index counts the slices of all the row's pieces */
    int left;       /* the column at which it begins. The first may begin before the row */
};

struct Block {
    const Plan &plan;
    bool keeps_columns; /* a constant, which spares the turns of such a pass some arithmetic */
    int part, piece, turns;

    __device__ Block(const Plan &of, bool keeps)
        : plan(of), keeps_columns(keeps), part(int(blockIdx.x) / plan.pieces), piece(int(blockIdx.x) % plan.pieces),
          turns((plan.rows - part + plan.parts - 1) / plan.parts * folds())
    {
    }

    __device__ int fold(int turn) const { return turn - rows_before(turn) * folds(); }

    __device__ Slice slice(int turn) const
    {
        const int row = part + rows_before(turn) * plan.parts, index = piece * folds() + fold(turn);
        return {row, index, left_of(row, index)};
    }

    /* The elements of any of a row's pieces. */
    __device__ int count_of(int row, int which) const
    {
        const auto edge = [&](int before) { return min(max(left_of(row, before * folds()), 0), plan.length); };
        return edge(which + 1) - edge(which);
    }

private:
    __device__ int folds() const { return keeps_columns ? 1 : int(plan.by_folds.divisor); }
    __device__ int rows_before(int turn) const { return keeps_columns ? turn : int(plan.by_folds.quotient(turn)); }

    __device__ int left_of(int row, int index) const
    {
        return index * plan.slice_length -
               int(unsigned(keeps_columns ? part : row) * plan.length & (plan.alignment - 1));
    }
};

} // namespace thc::stream
