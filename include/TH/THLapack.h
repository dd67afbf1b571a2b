/* TH<Type>Lapack: LAPACK on plain arrays, for Float and Double. The prototypes are in generic/. */
#ifndef TH_LAPACK_INC
#define TH_LAPACK_INC

#include "THGeneral.h"

#define THLapack_(name) TH_CONCAT_4(TH, Real, Lapack_, name)

/** Raises unless `info` is 0. `format` describes a positive one, and takes `routine`, `info` and any more arguments. */
#define THLapackCheck(format, routine, info, ...) THLapackCheckWithCleanup(format, , routine, info, ##__VA_ARGS__)

/** Runs `cleanup`, written as THCleanup(statements), before it raises. */
#define THLapackCheckWithCleanup(format, cleanup, routine, info, ...)                                  \
    if ((info) != 0) {                                                                                 \
        cleanup if ((info) < 0) THError("Lapack Error in %s : Illegal Argument %d", routine, -(info)); \
        THError(format, routine, info, ##__VA_ARGS__);                                                 \
    }

#define TH_GENERIC_FILE "generic/THLapack.h"
#include "THGenerateFloatTypes.h"

#endif
