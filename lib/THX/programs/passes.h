/* The passes over a draft (draft.h). `room` is how many more bytes its constants may take. */
#pragma once

#include "THX/programs/draft.h"

void thx_simplify(THXScope *s, THXProgram *draft, int64_t *room);
void thx_fold(THXScope *s, THXProgram *draft, int64_t *room);
void thx_rename_writes(THXScope *s, THXProgram *draft, int64_t *room);
void thx_fuse(THXScope *s, THXProgram *draft, int64_t *room);
void thx_join_projections(THXScope *s, THXProgram *draft, int64_t *room);
void thx_join_rows(THXScope *s, THXProgram *draft, int64_t *room);
void thx_rectify_norms(THXScope *s, THXProgram *draft, int64_t *room);

/* These do nothing on the CPU. */
void thx_keep_channels_last(THXScope *s, THXProgram *draft, int64_t *room);
void thx_read_heads_in_place(THXScope *s, THXProgram *draft, int64_t *room);
void thx_join_siblings(THXScope *s, THXProgram *draft, int64_t *room);
void thx_join_epilogues(THXScope *s, THXProgram *draft, int64_t *room);
void thx_write_heads_in_place(THXScope *s, THXProgram *draft, int64_t *room);
void thx_generate(THXScope *s, THXProgram *draft, int64_t *room);
