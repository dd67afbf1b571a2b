/* NVRTC, which is loaded on first use and needs no GPU. A source may include only the headers of embedded.h. */
#pragma once

#include "THC/libraries/kernel_cache.h"

/* Gives the machine code of a source for a compute capability such as 90, from the cache on disk if it is there. The
 * caller frees its data. It fails with TH_UNAVAILABLE if NVRTC is missing or refuses the source. */
THStatus thc_compile(thc_bytes *code, const char *source, int architecture);
