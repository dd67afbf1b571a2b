/* The part that the THGenerate<Type>Type.h headers share. Include one of those instead. */
#ifndef TH_GENERIC_FILE
#error "define TH_GENERIC_FILE before including a THGenerate header"
#endif

#ifdef TH_REAL_IS_HALF
#define TH_CONVERT_REAL_TO_ACCREAL(value) TH_half2float(value)
#define TH_CONVERT_ACCREAL_TO_REAL(value) TH_float2half(value)
#else
#define TH_CONVERT_REAL_TO_ACCREAL(value) ((accreal)(value))
#define TH_CONVERT_ACCREAL_TO_REAL(value) ((real)(value))
#endif

#include TH_GENERIC_FILE

#undef Real
#undef real
#undef ureal
#undef accreal
#undef THInf
#undef TH_CONVERT_REAL_TO_ACCREAL
#undef TH_CONVERT_ACCREAL_TO_REAL
#ifndef TH_GENERATING_MANY
#undef TH_GENERIC_FILE
#endif
