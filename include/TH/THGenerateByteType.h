/* Includes TH_GENERIC_FILE for Byte. */
#define Real Byte
#define real uint8_t
#define ureal uint8_t
#define accreal int64_t
#define THInf UINT8_MAX
#define TH_REAL_IS_BYTE
#include "THGenerateOne.h"
#undef TH_REAL_IS_BYTE
