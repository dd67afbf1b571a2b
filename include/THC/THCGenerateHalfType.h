/* Includes THC_GENERIC_FILE for Half. */
#include "THCHalf.h"

#define Real Half
#define CReal CudaHalf
#define real half
#define accreal float
#define THC_REAL_IS_HALF
#include "THCGenerateOne.h"
#undef THC_REAL_IS_HALF
