/* How the declarations of the two flavours differ: 2018's, and Torch7's, whose copy of this header defines TH_TORCH7.
 * Each pair of types is passed alike, so both flavours are linked from the same objects. */
#ifndef TH_FLAVOUR_INC
#define TH_FLAVOUR_INC

#include <stdint.h>

/* TH_INDEX_BASE is the value by which an index tensor names the first position. Dimensions always count from 0. */
#ifdef TH_TORCH7
#define TH_INDEX_BASE 1
typedef char THChar;
typedef long THCDim;
typedef long long THCCycles;
typedef unsigned long long THCSeed;
#else
#define TH_INDEX_BASE 0
typedef int8_t THChar;
typedef int THCDim;
typedef int64_t THCCycles;
typedef uint64_t THCSeed;
#endif

#endif
