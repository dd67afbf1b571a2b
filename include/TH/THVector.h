/* TH<Type>Vector: pointwise maths on plain arrays. The prototypes are in generic/. */
#ifndef TH_VECTOR_INC
#define TH_VECTOR_INC

#include "THGeneral.h"

#define THVector_(name) TH_CONCAT_4(TH, Real, Vector_, name)

struct THGenerator;

#define TH_GENERIC_FILE "generic/THVector.h"
#include "THGenerateAllTypes.h"

#endif
