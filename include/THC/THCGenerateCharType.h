/* Includes THC_GENERIC_FILE for Char. */
#include "../TH/THFlavour.h"

#define Real Char
#define CReal CudaChar
#define real THChar
#define accreal int64_t
#define THC_REAL_IS_CHAR
#include "THCGenerateOne.h"
#undef THC_REAL_IS_CHAR
