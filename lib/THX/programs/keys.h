/* All that a run depends on but the elements of its tensors. Plans and graphs are kept under it. */
#pragma once

#include "THX/programs/program.h"

/* A temporary, with its length first. It is NULL for a run that must be plain, since a listener or a capture has to get
 * each call. */
const int64_t *thx_key_of(THXScope *s, const THXProgram *p, const THXTensor *const *inputs);
/* The first may be NULL. */
bool thx_same_keys(const int64_t *kept, const int64_t *key);
/* Likewise. No run has that key again, since the passes have been chosen anew. */
bool thx_is_outdated(const int64_t *kept, const int64_t *key);
/* Those that apply to the run. */
int thx_passes_in(const int64_t *key);
