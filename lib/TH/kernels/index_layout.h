/* Indexing moves an element at a time where its operands lie in different orders. A tiled copy of one of them into
 * the other's order often takes less. */
#pragma once

#include "core/ops/index.h"

/* May replace an operand by scratch memory in another order. If that is the values of a gather, the caller copies them
 * to their place afterwards. */
THStatus th_align_index_operands(th_call *call, struct th_index *problem);

/* The bytes of a table that stays in a core's own cache, and the elements of a row that is short. */
enum { TH_NEAR_BYTES = 256 << 10, TH_SHORT_INDEX_ROW = 8 };
