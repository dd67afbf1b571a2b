/* Includes TH_GENERIC_FILE for Char. */
#define Real Char
#define real int8_t
#define ureal uint8_t
#define accreal int64_t
#define THInf INT8_MAX
#define TH_REAL_IS_CHAR
#include "THGenerateOne.h"
#undef TH_REAL_IS_CHAR
