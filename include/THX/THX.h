/* THX: one tensor handle for every type and device, and PyTorch's ops on it. docs/thx.md has the conventions. */
#ifndef THX_INC
#define THX_INC

#include "THXControls.h"
#include "THXConvolution.h"
#include "THXDLPack.h"
#include "THXFactories.h"
#include "THXIndexing.h"
#include "THXMatrices.h"
#include "THXNormalization.h"
#include "THXOrder.h"
#include "THXPointwise.h"
#include "THXPooling.h"
#include "THXQuantized.h"
#include "THXRecurrent.h"
#include "THXReductions.h"
#include "THXSparse.h"
#include "THXTensor.h"
#include "THXViews.h"

#endif
