/* libTH: typed tensors on the CPU. */
#ifndef TH_INC
#define TH_INC

#include "THBlas.h"
#include "THGeneral.h"
#include "THLapack.h"
#include "THRandom.h"
#include "THAtomic.h"
#include "THDiskFile.h"
#include "THFile.h"
#include "THLogAdd.h"
#include "THMath.h"
#include "THMemoryFile.h"
#include "THSize.h"
#include "THStorage.h"
#include "THT7.h"
#include "THTensor.h"
#include "THVector.h"
#include "THTensorApply.h"
#include "THTensorDimApply.h"
#include "THTensorMacros.h"
#include "THVersion.h"

#endif
