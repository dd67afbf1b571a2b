/* Includes THC_GENERIC_FILE for Byte. */
#define Real Byte
#define CReal CudaByte
#define real uint8_t
#define accreal int64_t
#define THC_REAL_IS_BYTE
#include "THCGenerateOne.h"
#undef THC_REAL_IS_BYTE
