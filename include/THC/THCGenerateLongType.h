/* Includes THC_GENERIC_FILE for Long. */
#define Real Long
#define CReal CudaLong
#define real int64_t
#define accreal int64_t
#define THC_REAL_IS_LONG
#include "THCGenerateOne.h"
#undef THC_REAL_IS_LONG
