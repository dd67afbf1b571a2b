/* Includes THC_GENERIC_FILE for Short. */
#define Real Short
#define CReal CudaShort
#define real int16_t
#define accreal int64_t
#define THC_REAL_IS_SHORT
#include "THCGenerateOne.h"
#undef THC_REAL_IS_SHORT
