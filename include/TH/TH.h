/* libTH: typed tensors on the CPU. */
#ifndef TH_INC
#define TH_INC

#include "THBlas.h"
#include "THGeneral.h"
#include "THLapack.h"
#include "THRandom.h"
#include "THSize.h"
#include "THStorage.h"
#include "THTensor.h"
#include "THVector.h"

#endif
