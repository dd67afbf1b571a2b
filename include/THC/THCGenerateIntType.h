/* Includes THC_GENERIC_FILE for Int. */
#define Real Int
#define CReal CudaInt
#define real int32_t
#define accreal int64_t
#define THC_REAL_IS_INT
#include "THCGenerateOne.h"
#undef THC_REAL_IS_INT
