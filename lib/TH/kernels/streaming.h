/* Writing past the cache. An ordinary store first fetches its line, which is wasted on a result that will not stay. */
#pragma once

#include "TH/kernels/row_body.h"

enum { TH_SHORTEST_STREAM = 1024 }; /* bytes of a row; shorter ones have too many partial lines */

/* Whether it pays for an op that reads and writes so many bytes in all. */
bool th_should_stream(int64_t traffic);
/* If it does, this calls a body that may get stand-ins. The output's stride is 1. Only inputs that go on
 * past the row may be fetched ahead: a prefetch from an unmapped page walks the page tables each time. */
void th_stream_row(const th_loop *loop, const bool goes_on[], th_row_body *body, const void *context,
                   char *const address[], const int64_t stride[], int64_t count);
/* Other threads may not see what this one has streamed until it calls this. */
void th_end_streams(void);
