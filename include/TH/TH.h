/* libTH: typed tensors on the CPU. */
#ifndef TH_INC
#define TH_INC

#include "THAtomic.h"
#include "THBlas.h"
#include "THChain.h"
#include "THDiskFile.h"
#include "THFile.h"
#include "THFormula.h"
#include "THGeneral.h"
#include "THLapack.h"
#include "THLogAdd.h"
#include "THMath.h"
#include "THMemoryFile.h"
#include "THRandom.h"
#include "THSize.h"
#include "THStorage.h"
#include "THT7.h"
#include "THTensor.h"
#include "THTensorApply.h"
#include "THTensorDimApply.h"
#include "THTensorMacros.h"
#include "THType.h"
#include "THVector.h"
#include "THVersion.h"

#endif
