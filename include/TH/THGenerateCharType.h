/* Includes TH_GENERIC_FILE for Char. */
#include "THFlavour.h"

#define Real Char
#define real THChar
#define ureal uint8_t
#define accreal int64_t
#define THInf INT8_MAX
#define TH_REAL_IS_CHAR
#include "THGenerateOne.h"
#undef TH_REAL_IS_CHAR
