/* Includes THC_GENERIC_FILE once for each of the eight types. */
#define THC_GENERATING_MANY
// clang-format off
#include "THCGenerateByteType.h"
#include "THCGenerateCharType.h"
#include "THCGenerateShortType.h"
#include "THCGenerateIntType.h"
#include "THCGenerateLongType.h"
#include "THCGenerateHalfType.h"
#include "THCGenerateFloatType.h"
#include "THCGenerateDoubleType.h"
// clang-format on
#undef THC_GENERATING_MANY
#undef THC_GENERIC_FILE
