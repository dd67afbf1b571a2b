/* The step that runs a chain. Its op is in no table, since only a draft can have it. */
#pragma once

#include "THX/programs/links.h"

/* The chain must have an input. */
thx_program_step thx_step_for(THXScope *s, THXProgram *draft, const thx_links *chain);
