/* Several pointwise formulas as one generated kernel. See docs/generated-kernels.md. */
#ifndef THC_CHAIN_INC
#define THC_CHAIN_INC

#include "THCGeneral.h"

/** THFormula_applyChain for THC's tensors. The first call for a chain, its types and its kind of layout has NVRTC
 * compile the kernel. Without NVRTC each link is a kernel of its own. */
THC_API void THCudaFormula_applyChain(THCState *state, const THLink *links, int linkCount, const THOperand *inputs,
                                      int inputCount);

#endif
