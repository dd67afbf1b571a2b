/* The plain run: one call after another, freeing each value after its last use. It is the reference for any other. */
#pragma once

#include "THX/programs/reuse.h"

/* Sees each step that a run has come to, whether it was taken or skipped, while its values are in their slots. */
typedef void thx_observer(THXScope *s, void *context, int position, bool was_taken, const THXArgument *slots);

/* Each may be 0. */
typedef struct {
    double *seconds; /* the run waits for each step, and gives the time of each */
    thx_observer *observer;
    void *context;
    thx_pool *pool;         /* of memory for steady values */
    bool has_heirs;         /* results are written over their ancestors */
    const THXTensor *place; /* for the result of the last step, which is steady and lies so */
} thx_run_options;

/* The inputs are contiguous and where the program wants them. The first `count` outputs become temporaries, which are
 * contiguous and share no memory. */
void thx_run_plainly(THXScope *s, const THXProgram *p, const THXTensor *const *inputs, THXTensor **outputs, int count,
                     thx_run_options options);

/* A run in two parts. The first takes the steps before `end`, and gives the slots of the values, to be freed after a
 * failure too. The second takes the other steps and the outputs, and leaves the slots as they were. */
THXArgument *thx_begin_run(THXScope *s, const THXProgram *p, const THXTensor *const *inputs, int end,
                           thx_run_options options);
void thx_end_run(THXScope *s, const THXProgram *p, const THXArgument *begun, int end, THXTensor **outputs, int count,
                 thx_run_options options);
void thx_free_slots(const THXProgram *p, THXArgument *slots);

/* A number that stands for a tensor, or an integer for a number, becomes one. */
THXArgument thx_as_parameter(THXScope *s, THXArgument given, int kind);
