/* For back ends: any attention, a block of queries at a time, as matrix products around one kernel for the rows. */
#pragma once

#include "core/ops/attention.h"
#include "core/ops/philox.h"

TH_BEGIN_C

/* Part of the scores, as dense [entries x heads x queries x keys] of the computed type. The kernel turns them into
 * weights, after dropout, and forward stores each row's log_sum. Backward it also turns `slopes` from the weights'
 * gradient into the scores'. */
typedef struct {
    int64_t first_entry, first_head, first_query;
    int64_t entries, heads, queries, keys;
    void *scores, *slopes;
} th_score_block;

typedef struct {
    int64_t queries; /* in a block */
    int64_t numbers; /* that a block should have in scratch memory, unless one head needs more */
    THStatus (*weigh)(th_call *call, const struct th_attention *problem, const th_score_block *block);
} th_block_method;

THStatus th_attend_by_blocks(th_call *call, const struct th_attention *problem, const th_block_method *method);

TH_END_C

/* Where one query is in the whole problem. */
typedef struct {
    int64_t index;      /* in [batch x heads x queries] */
    int64_t seen;       /* how many of the first keys causality leaves it */
    int64_t bias, mask; /* the offsets of its rows */
} th_query_place;

TH_INLINE th_query_place th_place_of_query(const struct th_attention *p, int64_t entry, int64_t head, int64_t query)
{
    const th_query_place place = {
        (entry * p->heads + head) * p->queries + query, th_min(query + p->reach + 1, th_length_of_entry(p, entry)),
        th_row_offset(&p->bias, entry, head, query), th_row_offset(&p->mask, entry, head, query)};
    return place;
}

TH_INLINE th_query_place th_place_of_row(const struct th_attention *p, const th_score_block *block, int64_t row)
{
    const int64_t head = row / block->queries;
    return th_place_of_query(p, block->first_entry + head / block->heads, block->first_head + head % block->heads,
                             block->first_query + row % block->queries);
}

/* Dropout leaves out the weight of key j if word j % 4 of these is below th_successes(dropout). */
TH_INLINE th_block th_dropout_words(const struct th_attention *p, const th_query_place *place, int64_t j)
{
    return th_philox_block((uint64_t)*p->seed, (uint64_t)place->index, (uint64_t)j / 4);
}

/* What the other weights are multiplied by. */
TH_INLINE double th_dropout_gain(const struct th_attention *p)
{
    return p->dropout < 1 ? 1 / (1 - p->dropout) : 0;
}
