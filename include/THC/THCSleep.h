#ifndef THC_SLEEP_INC
#define THC_SLEEP_INC

#include "THCGeneral.h"

/** Keeps the current stream busy for about `cycles` clock cycles. The host back end sleeps as many nanoseconds. */
THC_API void THC_sleep(THCState *state, THCCycles cycles);

#endif
