/* Pointwise maths. Inputs need the same number of elements, not the same shape, and never broadcast. `result` is
 * resized to the first input, and may be any of the inputs. Integer arithmetic wraps. */

TH_API void THTensor_(fill)(THTensor *self, real value);
TH_API void THTensor_(zero)(THTensor *self);

TH_API void THTensor_(add)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(sub)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(mul)(THTensor *result, THTensor *t, real value);
/** t + value * alpha, and t - value * alpha. */
TH_API void THTensor_(add_scaled)(THTensor *result, THTensor *t, real value, real alpha);
TH_API void THTensor_(sub_scaled)(THTensor *result, THTensor *t, real value, real alpha);
/** t + value * src, and t - value * src. */
TH_API void THTensor_(cadd)(THTensor *result, THTensor *t, real value, THTensor *src);
TH_API void THTensor_(csub)(THTensor *result, THTensor *t, real value, THTensor *src);
TH_API void THTensor_(cmul)(THTensor *result, THTensor *t, THTensor *src);
/** t + value * src1 * src2, and t + value * src1 / src2. */
TH_API void THTensor_(addcmul)(THTensor *result, THTensor *t, real value, THTensor *src1, THTensor *src2);
TH_API void THTensor_(addcdiv)(THTensor *result, THTensor *t, real value, THTensor *src1, THTensor *src2);

/** Integer division truncates. A divisor of 0 gives 0, and the lowest value over -1 gives itself. */
TH_API void THTensor_(div)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(cdiv)(THTensor *result, THTensor *t, THTensor *src);
/** The quotient rounded down. An integer divisor of 0 gives 0. */
TH_API void THTensor_(floorDivide)(THTensor *result, THTensor *t, THTensor *src);
/** fmod has the sign of the dividend, remainder that of the divisor. An integer divisor of 0 gives the dividend. */
TH_API void THTensor_(fmod)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(cfmod)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(remainder)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(cremainder)(THTensor *result, THTensor *t, THTensor *src);
/** Integers shift in zeros, from either side; a negative or too large count shifts every bit out.
 * Floating types are scaled by a power of two. */
TH_API void THTensor_(lshift)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(clshift)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(rshift)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(crshift)(THTensor *result, THTensor *t, THTensor *src);
/** Floating types are refused. */
TH_API void THTensor_ (bitand)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(cbitand)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(bitor)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(cbitor)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(bitxor)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(cbitxor)(THTensor *result, THTensor *t, THTensor *src);
/** t to the power of src. For integers, a negative power gives the truncated quotient. */
TH_API void THTensor_(cpow)(THTensor *result, THTensor *t, THTensor *src);

TH_API void THTensor_(neg)(THTensor *result, THTensor *t);
TH_API void THTensor_(abs)(THTensor *result, THTensor *t);
/** -1, 0 or 1; NaN gives 0. */
TH_API void THTensor_(sign)(THTensor *result, THTensor *t);
/** Limits t to [min_value, max_value]. NaN stays NaN. */
TH_API void THTensor_(clamp)(THTensor *result, THTensor *t, real min_value, real max_value);
/** The larger or smaller of two; NaN if either is. */
TH_API void THTensor_(cmax)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(cmin)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(cmaxValue)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(cminValue)(THTensor *result, THTensor *t, real value);
/** src1 where condition is not 0, else src2. */
TH_API void THTensor_(where)(THTensor *result, THTensor *condition, THTensor *src1, THTensor *src2);

/** Comparisons give 1 or 0: as bytes, or in the input's type where the name ends in T. */
TH_API void THTensor_(ltValue)(THByteTensor *result, THTensor *t, real value);
TH_API void THTensor_(leValue)(THByteTensor *result, THTensor *t, real value);
TH_API void THTensor_(gtValue)(THByteTensor *result, THTensor *t, real value);
TH_API void THTensor_(geValue)(THByteTensor *result, THTensor *t, real value);
TH_API void THTensor_(eqValue)(THByteTensor *result, THTensor *t, real value);
TH_API void THTensor_(neValue)(THByteTensor *result, THTensor *t, real value);
TH_API void THTensor_(ltTensor)(THByteTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(leTensor)(THByteTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(gtTensor)(THByteTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(geTensor)(THByteTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(eqTensor)(THByteTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(neTensor)(THByteTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(ltValueT)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(leValueT)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(gtValueT)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(geValueT)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(eqValueT)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(neValueT)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(ltTensorT)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(leTensorT)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(gtTensorT)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(geTensorT)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(eqTensorT)(THTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(neTensorT)(THTensor *result, THTensor *t, THTensor *src);
/** Any element but 0 is true, NaN too. */
TH_API void THTensor_(logical_and)(THByteTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(logical_or)(THByteTensor *result, THTensor *t, THTensor *src);
TH_API void THTensor_(logical_xor)(THByteTensor *result, THTensor *t, THTensor *src);

#ifdef TH_REAL_IS_FLOATING
TH_API void THTensor_(exp)(THTensor *result, THTensor *t);
TH_API void THTensor_(expm1)(THTensor *result, THTensor *t);
TH_API void THTensor_(log)(THTensor *result, THTensor *t);
TH_API void THTensor_(log1p)(THTensor *result, THTensor *t);
TH_API void THTensor_(log2)(THTensor *result, THTensor *t);
TH_API void THTensor_(log10)(THTensor *result, THTensor *t);
TH_API void THTensor_(sqrt)(THTensor *result, THTensor *t);
TH_API void THTensor_(rsqrt)(THTensor *result, THTensor *t);
TH_API void THTensor_(sin)(THTensor *result, THTensor *t);
TH_API void THTensor_(cos)(THTensor *result, THTensor *t);
TH_API void THTensor_(tan)(THTensor *result, THTensor *t);
TH_API void THTensor_(asin)(THTensor *result, THTensor *t);
TH_API void THTensor_(acos)(THTensor *result, THTensor *t);
TH_API void THTensor_(atan)(THTensor *result, THTensor *t);
TH_API void THTensor_(sinh)(THTensor *result, THTensor *t);
TH_API void THTensor_(cosh)(THTensor *result, THTensor *t);
TH_API void THTensor_(tanh)(THTensor *result, THTensor *t);
TH_API void THTensor_(asinh)(THTensor *result, THTensor *t);
TH_API void THTensor_(acosh)(THTensor *result, THTensor *t);
TH_API void THTensor_(atanh)(THTensor *result, THTensor *t);
TH_API void THTensor_(sigmoid)(THTensor *result, THTensor *t);
TH_API void THTensor_(erf)(THTensor *result, THTensor *t);
TH_API void THTensor_(erfc)(THTensor *result, THTensor *t);
TH_API void THTensor_(erfinv)(THTensor *result, THTensor *t);
TH_API void THTensor_(lgamma)(THTensor *result, THTensor *t);
TH_API void THTensor_(digamma)(THTensor *result, THTensor *t);
TH_API void THTensor_(trigamma)(THTensor *result, THTensor *t);
TH_API void THTensor_(ceil)(THTensor *result, THTensor *t);
TH_API void THTensor_(floor)(THTensor *result, THTensor *t);
TH_API void THTensor_(trunc)(THTensor *result, THTensor *t);
/** Halves go away from zero. */
TH_API void THTensor_(round)(THTensor *result, THTensor *t);
/** t - trunc(t). */
TH_API void THTensor_(frac)(THTensor *result, THTensor *t);
/** 1 / t. */
TH_API void THTensor_(cinv)(THTensor *result, THTensor *t);
/** t * sigmoid(t). As in PyTorch, minus infinity gives NaN. */
TH_API void THTensor_(silu)(THTensor *result, THTensor *t);
/** digamma for n = 0 and trigamma for n = 1; other orders are refused. */
TH_API void THTensor_(polygamma)(THTensor *result, int64_t n, THTensor *t);
/** t to the power of value, and value to the power of t. */
TH_API void THTensor_(pow)(THTensor *result, THTensor *t, real value);
TH_API void THTensor_(tpow)(THTensor *result, real value, THTensor *t);
/** The angle of the point (src, t). */
TH_API void THTensor_(atan2)(THTensor *result, THTensor *t, THTensor *src);
/** sqrt(t^2 + src^2), without overflow on the way. */
TH_API void THTensor_(hypot)(THTensor *result, THTensor *t, THTensor *src);
/** t with the sign of src. */
TH_API void THTensor_(copysign)(THTensor *result, THTensor *t, THTensor *src);
/** t + weight * (src - t). */
TH_API void THTensor_(lerp)(THTensor *result, THTensor *t, THTensor *src, real weight);
/** Halves go to the even neighbour. */
TH_API void THTensor_(rint)(THTensor *result, THTensor *t);
/** t * log(src), and 0 where t is 0 and src is not NaN. */
TH_API void THTensor_(xlogy)(THTensor *result, THTensor *t, THTensor *src);
/** The logarithm of the multivariate gamma function of dimension p, from 1 to 2^20. */
TH_API void THTensor_(mvlgamma)(THTensor *result, THTensor *t, int p);
/** max(0, margin - target * (src1 - src2)). */
TH_API void THTensor_(marginRanking)(THTensor *result, THTensor *src1, THTensor *src2, THTensor *target, real margin);
/** t where it is positive, else t * slope. */
TH_API void THTensor_(prelu)(THTensor *result, THTensor *t, THTensor *slope);
TH_API void THTensor_(leakyRelu)(THTensor *result, THTensor *t, real slope);
/** t where it is positive, else alpha * (exp(rate * t) - 1). */
TH_API void THTensor_(elu)(THTensor *result, THTensor *t, real alpha, real rate);
/** log(1 + exp(beta * t)) / beta, but t where beta * t is above threshold. */
TH_API void THTensor_(softplus)(THTensor *result, THTensor *t, real beta, real threshold);
/** t * clamp(t / 6 + 1 / 2, 0, 1). */
TH_API void THTensor_(hardswish)(THTensor *result, THTensor *t);
/** t times the chance that a standard normal value is below t, and its approximation by tanh. */
TH_API void THTensor_(gelu)(THTensor *result, THTensor *t);
TH_API void THTensor_(geluTanh)(THTensor *result, THTensor *t);
/** Gated units: t * sigmoid(gate), silu(gate) * t, gelu(gate) * t and geluTanh(gate) * t. */
TH_API void THTensor_(glu)(THTensor *result, THTensor *t, THTensor *gate);
TH_API void THTensor_(swiglu)(THTensor *result, THTensor *gate, THTensor *t);
TH_API void THTensor_(geglu)(THTensor *result, THTensor *gate, THTensor *t);
TH_API void THTensor_(gegluTanh)(THTensor *result, THTensor *gate, THTensor *t);
/** The gradient at an activation's input, from the gradient at its output and that output. */
TH_API void THTensor_(reluBackward)(THTensor *result, THTensor *gradient, THTensor *output);
TH_API void THTensor_(tanhBackward)(THTensor *result, THTensor *gradient, THTensor *output);
TH_API void THTensor_(sigmoidBackward)(THTensor *result, THTensor *gradient, THTensor *output);
/** The same from the activation's input. */
TH_API void THTensor_(siluBackward)(THTensor *result, THTensor *gradient, THTensor *input);
TH_API void THTensor_(geluBackward)(THTensor *result, THTensor *gradient, THTensor *input);
TH_API void THTensor_(geluTanhBackward)(THTensor *result, THTensor *gradient, THTensor *input);
/** The gradient at `gate`. That at `t` is swiglu of gate and gradient. */
TH_API void THTensor_(swigluBackward)(THTensor *result, THTensor *gradient, THTensor *gate, THTensor *t);
/** Both gradients of a gated activation, in one pass on a GPU. The inputs have one shape. That of glu(t, gate) also
 * takes the gate first. */
TH_API void THTensor_(gluGradients)(THTensor *atGate, THTensor *atT, THTensor *gradient, THTensor *gate, THTensor *t);
TH_API void THTensor_(swigluGradients)(THTensor *atGate, THTensor *atT, THTensor *gradient, THTensor *gate,
                                       THTensor *t);
TH_API void THTensor_(gegluGradients)(THTensor *atGate, THTensor *atT, THTensor *gradient, THTensor *gate, THTensor *t);
TH_API void THTensor_(gegluTanhGradients)(THTensor *atGate, THTensor *atT, THTensor *gradient, THTensor *gate,
                                          THTensor *t);
#endif
