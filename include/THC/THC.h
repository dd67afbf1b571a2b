/* libTHC: typed tensors on the GPU. Every function takes the THCState first. */
#ifndef THC_INC
#define THC_INC

#include "THCGeneral.h"
#include "THCStorage.h"
#include "THCStorageCopy.h"
#include "THCTensor.h"
#include "THCTensorCopy.h"
#include "THCTensorMath.h"

#endif
