/* Includes TH_GENERIC_FILE for Short. */
#define Real Short
#define real int16_t
#define ureal uint16_t
#define accreal int64_t
#define THInf INT16_MAX
#define TH_REAL_IS_SHORT
#include "THGenerateOne.h"
#undef TH_REAL_IS_SHORT
