/* Includes THC_GENERIC_FILE once for each of Half, Float and Double. */
#define THC_GENERATING_MANY
// clang-format off
#include "THCGenerateHalfType.h"
#include "THCGenerateFloatType.h"
#include "THCGenerateDoubleType.h"
// clang-format on
#undef THC_GENERATING_MANY
#undef THC_GENERIC_FILE
