/* Includes TH_GENERIC_FILE for Int. */
#define Real Int
#define real int32_t
#define ureal uint32_t
#define accreal int64_t
#define THInf INT32_MAX
#define TH_REAL_IS_INT
#include "THGenerateOne.h"
#undef TH_REAL_IS_INT
