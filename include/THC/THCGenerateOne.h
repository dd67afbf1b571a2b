/* The part that the THCGenerate<Type>Type.h headers share. Include one of those instead. */
#ifndef THC_GENERIC_FILE
#error "define THC_GENERIC_FILE before including a THCGenerate header"
#endif

#include THC_GENERIC_FILE

#undef Real
#undef CReal
#undef real
#undef accreal
#ifndef THC_GENERATING_MANY
#undef THC_GENERIC_FILE
#endif
