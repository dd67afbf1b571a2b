/* libTHC: typed tensors on the GPU. Every function takes the THCState first. */
#ifndef THC_INC
#define THC_INC

#include "THCAllocator.h"
#include "THCBlas.h"
#include "THCCachingAllocator.h"
#include "THCCachingHostAllocator.h"
#include "THCChain.h"
#include "THCFormula.h"
#include "THCGeneral.h"
#include "THCGraph.h"
#include "THCGroup.h"
#include "THCHalf.h"
#include "THCSleep.h"
#include "THCStorage.h"
#include "THCStorageCopy.h"
#include "THCStream.h"
#include "THCTensor.h"
#include "THCTensorConv.h"
#include "THCTensorCopy.h"
#include "THCTensorMath.h"
#include "THCTensorRandom.h"

#endif
