/* The functions of TH that only Torch7 has. */
#include "TH/TH.h"

#ifdef TH_TORCH7
int THGenerator_isValid(THGenerator *generator)
{
    return THGeneratorState_isValid(generator);
}

/* The loader has chosen the instruction set already. */
void THByteVector_vectorDispatchInit(void) {}
void THCharVector_vectorDispatchInit(void) {}
void THShortVector_vectorDispatchInit(void) {}
void THIntVector_vectorDispatchInit(void) {}
void THLongVector_vectorDispatchInit(void) {}
void THFloatVector_vectorDispatchInit(void) {}
void THDoubleVector_vectorDispatchInit(void) {}
#endif
