/* Memory by lifetimes, for a graph: each steady value has a place in one block, which it shares with those that are
 * dead by then or yet to be made. */
#pragma once

#include "THX/programs/plain.h"

typedef struct thx_arena thx_arena;

/* For the first `end` steps of a draft. It is to be freed after a failure too. */
thx_arena *thx_plan_arena(THXScope *s, const THXProgram *draft, int end);
int64_t thx_arena_bytes(const thx_arena *arena);
/* As thx_begin_run. It allocates the block. */
THXArgument *thx_begin_run_in(THXScope *s, thx_arena *arena, const THXTensor *const *inputs);
/* After the slots of that run. It takes NULL too. */
void thx_free_arena(thx_arena *arena);
