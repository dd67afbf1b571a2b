/* Includes TH_GENERIC_FILE for Half. */
#include "THHalf.h"

#define Real Half
#define real THHalf
#define accreal float
#define THInf TH_HALF_BITS_TO_LITERAL(TH_HALF_INF)
#define TH_REAL_IS_HALF
#include "THGenerateOne.h"
#undef TH_REAL_IS_HALF
