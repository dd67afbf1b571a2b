/* TH<Type>Tensor: THFloatTensor_add, THByteTensor_narrow, and so on. The prototypes are in generic/. */
#ifndef TH_TENSOR_INC
#define TH_TENSOR_INC

#include "THActivation.h"
#include "THCausality.h"
#include "THCell.h"
#include "THGroup.h"
#include "THRandom.h"
#include "THStorage.h"
#include "THWindow.h"

#define THTensor TH_TENSOR_NAMED(Real)
#define THTensor_(name) TH_CONCAT_4(TH, Real, Tensor_, name)

#define TH_TENSOR_REFCOUNTED 1

#define TH_GENERIC_FILE "generic/THTensor.h"
#include "THGenerateEveryType.h"

#define TH_GENERIC_FILE "generic/THTensorCopy.h"
#include "THGenerateEveryType.h"

#define TH_GENERIC_FILE "generic/THTensorMath.h"
#include "THGenerateEveryType.h"

#endif
