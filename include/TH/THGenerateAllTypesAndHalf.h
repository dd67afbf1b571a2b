/* Includes TH_GENERIC_FILE once for each of the eight types. */
#define TH_GENERATING_MANY
// clang-format off
#include "THGenerateByteType.h"
#include "THGenerateCharType.h"
#include "THGenerateShortType.h"
#include "THGenerateIntType.h"
#include "THGenerateLongType.h"
#include "THGenerateHalfType.h"
#include "THGenerateFloatType.h"
#include "THGenerateDoubleType.h"
// clang-format on
#undef TH_GENERATING_MANY
#undef TH_GENERIC_FILE
