/* Includes TH_GENERIC_FILE for Long. */
#define Real Long
#define real int64_t
#define ureal uint64_t
#define accreal int64_t
#define THInf INT64_MAX
#define TH_REAL_IS_LONG
#include "THGenerateOne.h"
#undef TH_REAL_IS_LONG
