/* Compiled kernels on disk, as docs/generated-kernels.md describes. Whatever is wrong there only causes a miss. */
#pragma once

#include "core/base/status.h"

/* A key chooses one of these files, and takes it over from any other. So the cache is bounded without any upkeep. */
enum { THC_CACHE_FILES = 4096, THC_MOST_CACHED_BYTES = 128 << 10 };

typedef struct {
    char *data; /* from malloc */
    size_t size;
} thc_bytes;

bool thc_find_in_cache(thc_bytes *code, const char *key);
void thc_add_to_cache(thc_bytes code, const char *key);

/* Goes on from the hash of earlier bytes, or from 0. */
uint64_t thc_hash(uint64_t hash, const char *bytes, size_t count);
