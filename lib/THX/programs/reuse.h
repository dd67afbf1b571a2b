/* Memory by lifetimes. On the CPU a run saves the storages of its dead values in a pool, for later values and runs. */
#pragma once

#include "THX/programs/program.h"

enum { THX_MOST_SAVED = 1024 };

/* One run has it at a time. */
typedef struct thx_pool {
    struct thx_pool *next;
    int count;
    struct {
        th_storage *storage; /* with its only reference */
        THXType type;
        bool is_recent;      /* this run has used it */
    } saved[THX_MOST_SAVED]; /* the newest last */
} thx_pool;

thx_pool *thx_new_pool(THXScope *s);
void thx_free_pool(thx_pool *pool);
/* At the end of a run: frees what that has not used. */
void thx_trim_pool(thx_pool *pool);

/* Gives the fresh handle for a result of `step` its layout and memory, if there is some: that of an operand which dies
 * in a pointwise step, or else the pool's. */
void thx_reuse_memory(thx_pool *pool, THXTensor *handle, const THXProgram *p, const thx_program_step *step, int result,
                      const THXArgument *slots);
/* May take the storage from a handle that is about to be freed, or NULL. */
void thx_save_memory(thx_pool *pool, THXTensor *dead);

/* On a GPU: the base that a result is the heir of, if that dies in the step at `position`; or else 0. */
int thx_ancestor_of(const THXProgram *p, int result, int position);
/* Gives the fresh handle for that result its layout and the ancestor's memory, if it has one. */
void thx_inherit_memory(THXTensor *handle, const THXProgram *p, int result, int position, const THXArgument *slots);
