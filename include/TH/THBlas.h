/* TH<Type>Blas: BLAS on plain arrays, for every type. The prototypes are in generic/. */
#ifndef TH_BLAS_INC
#define TH_BLAS_INC

#include "THGeneral.h"

#define THBlas_(name) TH_CONCAT_4(TH, Real, Blas_, name)

#define TH_GENERIC_FILE "generic/THBlas.h"
#include "THGenerateAllTypes.h"

#endif
