/* The release of all three libraries. The major number is that of their sonames. */
#ifndef TH_VERSION_INC
#define TH_VERSION_INC

#include "THGeneral.h"

#define TH_VERSION_MAJOR 1
#define TH_VERSION_MINOR 0
#define TH_VERSION_PATCH 0

/** The release of these headers, such as "1.0.0". */
#define TH_VERSION                          \
    TH_CONCAT_STRING_2(TH_VERSION_MAJOR, .) \
    TH_CONCAT_STRING_2(TH_VERSION_MINOR, .) TH_CONCAT_STRING_2(TH_VERSION_PATCH, )

/** The release of the library that is running. */
TH_API const char *THVersion(void);

#endif
