/* Pointwise maths. Inputs need the same number of elements, not the same shape, and never broadcast. `result` is
 * resized to the first input, and may be any of the inputs. Integer arithmetic wraps. */

THC_API void THCTensor_(fill)(THCState *state, THCTensor *self, real value);
THC_API void THCTensor_(zero)(THCState *state, THCTensor *self);

THC_API void THCTensor_(add)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(sub)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(mul)(THCState *state, THCTensor *result, THCTensor *t, real value);
/** t + value * alpha, and t - value * alpha. */
THC_API void THCTensor_(add_scaled)(THCState *state, THCTensor *result, THCTensor *t, real value, real alpha);
THC_API void THCTensor_(sub_scaled)(THCState *state, THCTensor *result, THCTensor *t, real value, real alpha);
/** t + value * src, and t - value * src. */
THC_API void THCTensor_(cadd)(THCState *state, THCTensor *result, THCTensor *t, real value, THCTensor *src);
THC_API void THCTensor_(csub)(THCState *state, THCTensor *result, THCTensor *t, real value, THCTensor *src);
THC_API void THCTensor_(cmul)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** t + value * src1 * src2, and t + value * (src1 / src2). */
THC_API void THCTensor_(addcmul)(THCState *state, THCTensor *result, THCTensor *t, real value, THCTensor *src1,
                                 THCTensor *src2);
THC_API void THCTensor_(addcdiv)(THCState *state, THCTensor *result, THCTensor *t, real value, THCTensor *src1,
                                 THCTensor *src2);

/** Integer division truncates. A divisor of 0 gives 0, and the lowest value over -1 gives itself. */
THC_API void THCTensor_(div)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(cdiv)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** The quotient rounded down. An integer divisor of 0 gives 0. */
THC_API void THCTensor_(floorDivide)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** fmod has the sign of the dividend, remainder that of the divisor. An integer divisor of 0 gives the dividend. */
THC_API void THCTensor_(fmod)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(cfmod)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(remainder)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(cremainder)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** Integers shift in zeros from the right and the sign from the left; a negative or too large count shifts every bit
 * out. Floating types are scaled by a power of two. */
THC_API void THCTensor_(lshift)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(clshift)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(rshift)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(crshift)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** Floating types are refused. */
THC_API void THCTensor_ (bitand)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(cbitand)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(bitor)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(cbitor)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(bitxor)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(cbitxor)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** t to the power of src. For integers, a negative power gives the truncated quotient. */
THC_API void THCTensor_(cpow)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);

THC_API void THCTensor_(neg)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(abs)(THCState *state, THCTensor *result, THCTensor *t);
/** -1, 0 or 1; NaN gives 0. */
THC_API void THCTensor_(sign)(THCState *state, THCTensor *result, THCTensor *t);
/** Limits t to [min_value, max_value]. NaN stays NaN. */
THC_API void THCTensor_(clamp)(THCState *state, THCTensor *result, THCTensor *t, real min_value, real max_value);
/** The larger or smaller of two; NaN if either is. */
THC_API void THCTensor_(cmax)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(cmin)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(cmaxValue)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(cminValue)(THCState *state, THCTensor *result, THCTensor *t, real value);
/** src1 where condition is not 0, else src2. */
THC_API void THCTensor_(where)(THCState *state, THCTensor *result, THCTensor *condition, THCTensor *src1,
                               THCTensor *src2);

/** Comparisons give 1 or 0: as bytes, or in the input's type where the name ends in T. */
THC_API void THCTensor_(ltValue)(THCState *state, THCudaByteTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(leValue)(THCState *state, THCudaByteTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(gtValue)(THCState *state, THCudaByteTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(geValue)(THCState *state, THCudaByteTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(eqValue)(THCState *state, THCudaByteTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(neValue)(THCState *state, THCudaByteTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(ltTensor)(THCState *state, THCudaByteTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(leTensor)(THCState *state, THCudaByteTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(gtTensor)(THCState *state, THCudaByteTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(geTensor)(THCState *state, THCudaByteTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(eqTensor)(THCState *state, THCudaByteTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(neTensor)(THCState *state, THCudaByteTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(ltValueT)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(leValueT)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(gtValueT)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(geValueT)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(eqValueT)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(neValueT)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(ltTensorT)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(leTensorT)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(gtTensorT)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(geTensorT)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(eqTensorT)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(neTensorT)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** Any element but 0 is true, NaN too. */
THC_API void THCTensor_(logical_and)(THCState *state, THCudaByteTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(logical_or)(THCState *state, THCudaByteTensor *result, THCTensor *t, THCTensor *src);
THC_API void THCTensor_(logical_xor)(THCState *state, THCudaByteTensor *result, THCTensor *t, THCTensor *src);

#ifdef THC_REAL_IS_FLOATING
THC_API void THCTensor_(exp)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(expm1)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(log)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(log1p)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(log2)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(log10)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(sqrt)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(rsqrt)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(sin)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(cos)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(tan)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(asin)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(acos)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(atan)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(sinh)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(cosh)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(tanh)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(asinh)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(acosh)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(atanh)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(sigmoid)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(erf)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(erfc)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(erfinv)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(lgamma)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(digamma)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(trigamma)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(ceil)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(floor)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(trunc)(THCState *state, THCTensor *result, THCTensor *t);
/** Halves go away from zero. */
THC_API void THCTensor_(round)(THCState *state, THCTensor *result, THCTensor *t);
/** t - trunc(t). */
THC_API void THCTensor_(frac)(THCState *state, THCTensor *result, THCTensor *t);
/** 1 / t. */
THC_API void THCTensor_(cinv)(THCState *state, THCTensor *result, THCTensor *t);
/** t * sigmoid(t). As in PyTorch, minus infinity gives NaN. */
THC_API void THCTensor_(silu)(THCState *state, THCTensor *result, THCTensor *t);
/** digamma for n = 0 and trigamma for n = 1; other orders are refused. */
THC_API void THCTensor_(polygamma)(THCState *state, THCTensor *result, int64_t n, THCTensor *t);
/** t to the power of value, and value to the power of t. */
THC_API void THCTensor_(pow)(THCState *state, THCTensor *result, THCTensor *t, real value);
THC_API void THCTensor_(tpow)(THCState *state, THCTensor *result, real value, THCTensor *t);
/** The angle of the point (src, t). */
THC_API void THCTensor_(atan2)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** sqrt(t^2 + src^2), without overflow on the way. */
THC_API void THCTensor_(hypot)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** t with the sign of src. */
THC_API void THCTensor_(copysign)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** t + weight * (src - t). */
THC_API void THCTensor_(lerp)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src, real weight);
/** Halves go to the even neighbour. */
THC_API void THCTensor_(rint)(THCState *state, THCTensor *result, THCTensor *t);
/** t * log(src), and 0 where t is 0 and src is not NaN. */
THC_API void THCTensor_(xlogy)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *src);
/** The logarithm of the multivariate gamma function of dimension p, from 1 to 2^20. */
THC_API void THCTensor_(mvlgamma)(THCState *state, THCTensor *result, THCTensor *t, int p);
/** max(0, margin - target * (src1 - src2)). */
THC_API void THCTensor_(marginRanking)(THCState *state, THCTensor *result, THCTensor *src1, THCTensor *src2,
                                       THCTensor *target, real margin);
/** t where it is positive, else t * slope. */
THC_API void THCTensor_(prelu)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *slope);
THC_API void THCTensor_(leakyRelu)(THCState *state, THCTensor *result, THCTensor *t, real slope);
/** t where it is positive, else alpha * (exp(rate * t) - 1). */
THC_API void THCTensor_(elu)(THCState *state, THCTensor *result, THCTensor *t, real alpha, real rate);
/** log(1 + exp(beta * t)) / beta, but t where beta * t is above threshold. */
THC_API void THCTensor_(softplus)(THCState *state, THCTensor *result, THCTensor *t, real beta, real threshold);
/** t * clamp(t / 6 + 1 / 2, 0, 1). */
THC_API void THCTensor_(hardswish)(THCState *state, THCTensor *result, THCTensor *t);
/** t times the chance that a standard normal value is below t, and its approximation by tanh. */
THC_API void THCTensor_(gelu)(THCState *state, THCTensor *result, THCTensor *t);
THC_API void THCTensor_(geluTanh)(THCState *state, THCTensor *result, THCTensor *t);
/** Gated units: t * sigmoid(gate), silu(gate) * t, gelu(gate) * t and geluTanh(gate) * t. */
THC_API void THCTensor_(glu)(THCState *state, THCTensor *result, THCTensor *t, THCTensor *gate);
THC_API void THCTensor_(swiglu)(THCState *state, THCTensor *result, THCTensor *gate, THCTensor *t);
THC_API void THCTensor_(geglu)(THCState *state, THCTensor *result, THCTensor *gate, THCTensor *t);
THC_API void THCTensor_(gegluTanh)(THCState *state, THCTensor *result, THCTensor *gate, THCTensor *t);
/** The gradient at an activation's input, from the gradient at its output and that output. */
THC_API void THCTensor_(reluBackward)(THCState *state, THCTensor *result, THCTensor *gradient, THCTensor *output);
THC_API void THCTensor_(tanhBackward)(THCState *state, THCTensor *result, THCTensor *gradient, THCTensor *output);
THC_API void THCTensor_(sigmoidBackward)(THCState *state, THCTensor *result, THCTensor *gradient, THCTensor *output);
/** The same from the activation's input. */
THC_API void THCTensor_(siluBackward)(THCState *state, THCTensor *result, THCTensor *gradient, THCTensor *input);
THC_API void THCTensor_(geluBackward)(THCState *state, THCTensor *result, THCTensor *gradient, THCTensor *input);
THC_API void THCTensor_(geluTanhBackward)(THCState *state, THCTensor *result, THCTensor *gradient, THCTensor *input);
/** The gradient at `gate`. That at `t` is swiglu of gate and gradient. */
THC_API void THCTensor_(swigluBackward)(THCState *state, THCTensor *result, THCTensor *gradient, THCTensor *gate,
                                        THCTensor *t);
/** Both gradients of a gated activation, in one pass on a GPU. The inputs have one shape. That of glu(t, gate) also
 * takes the gate first. */
THC_API void THCTensor_(gluGradients)(THCState *state, THCTensor *atGate, THCTensor *atT, THCTensor *gradient,
                                      THCTensor *gate, THCTensor *t);
THC_API void THCTensor_(swigluGradients)(THCState *state, THCTensor *atGate, THCTensor *atT, THCTensor *gradient,
                                         THCTensor *gate, THCTensor *t);
THC_API void THCTensor_(gegluGradients)(THCState *state, THCTensor *atGate, THCTensor *atT, THCTensor *gradient,
                                        THCTensor *gate, THCTensor *t);
THC_API void THCTensor_(gegluTanhGradients)(THCState *state, THCTensor *atGate, THCTensor *atT, THCTensor *gradient,
                                            THCTensor *gate, THCTensor *t);
#endif
