/* Arithmetic on numbers that are held as their natural logarithms. */
#ifndef TH_LOG_ADD_INC
#define TH_LOG_ADD_INC

#include "THGeneral.h"

TH_API const double THLog2Pi;
/** -DBL_MAX, which stands for log(0). */
TH_API const double THLogZero;
TH_API const double THLogOne;

/** log(a + b). */
TH_API double THLogAdd(double log_a, double log_b);
/** log(a - b), which is THLogZero if they are equal. Refuses an `a` below `b`. */
TH_API double THLogSub(double log_a, double log_b);
/** exp(-x) for x >= 0, to within 5e-5; 0 from x = 13 on. */
TH_API double THExpMinusApprox(const double x);

#endif
