/* Includes TH_GENERIC_FILE once for each of Float and Double. */
#define TH_GENERATING_MANY
// clang-format off
#include "THGenerateFloatType.h"
#include "THGenerateDoubleType.h"
// clang-format on
#undef TH_GENERATING_MANY
#undef TH_GENERIC_FILE
