/* Layer, RMS and group norm, cross-entropy and embedding, with their gradients. All repeat bit for bit. A `result` or
 * `gradInput` may be an input. */

#ifdef TH_REAL_IS_FLOATING

/* Half and BFloat16 compute in Float, and keep their statistics and losses in it. */
#ifdef TH_REAL_IS_NARROW
#define THWideTensor THFloatTensor
#else
#define THWideTensor THTensor
#endif

/** (input - mean) * rstd * weight + bias along the last dimension, where rstd = 1 / sqrt(biased variance + eps). `mean`
 * and `rstd` are vectors with a value for each row. They, `weight` and `bias` may be NULL. */
TH_API void THTensor_(layerNorm)(THTensor *result, THWideTensor *mean, THWideTensor *rstd, THTensor *input,
                                 THTensor *weight, THTensor *bias, double eps);
/** `weight` and any of the three results may be NULL. */
TH_API void THTensor_(layerNormBackward)(THTensor *gradInput, THTensor *gradWeight, THTensor *gradBias,
                                         THTensor *gradOutput, THTensor *input, THWideTensor *mean, THWideTensor *rstd,
                                         THTensor *weight);
/** The same with a mean of 0 and no bias. */
TH_API void THTensor_(rmsNorm)(THTensor *result, THWideTensor *rstd, THTensor *input, THTensor *weight, double eps);
TH_API void THTensor_(rmsNormBackward)(THTensor *gradInput, THTensor *gradWeight, THTensor *gradOutput, THTensor *input,
                                       THWideTensor *rstd, THTensor *weight);

#ifdef TH_REAL_IS_NARROW
/** Those four with Float weights, for mixed precision. */
TH_API void THTensor_(layerNormMixed)(THTensor *result, THFloatTensor *mean, THFloatTensor *rstd, THTensor *input,
                                      THFloatTensor *weight, THFloatTensor *bias, double eps);
TH_API void THTensor_(layerNormMixedBackward)(THTensor *gradInput, THFloatTensor *gradWeight, THFloatTensor *gradBias,
                                              THTensor *gradOutput, THTensor *input, THFloatTensor *mean,
                                              THFloatTensor *rstd, THFloatTensor *weight);
TH_API void THTensor_(rmsNormMixed)(THTensor *result, THFloatTensor *rstd, THTensor *input, THFloatTensor *weight,
                                    double eps);
TH_API void THTensor_(rmsNormMixedBackward)(THTensor *gradInput, THFloatTensor *gradWeight, THTensor *gradOutput,
                                            THTensor *input, THFloatTensor *rstd, THFloatTensor *weight);
#endif

/** A residual connection and the norm that follows it, in one pass. `sum` is input + addend, and `result` its
 * layerNorm, or unless `centred` its rmsNorm plus the bias. All but `result` and `input` may be NULL, and `sum` is if
 * `addend` is. */
TH_API void THTensor_(addNorm)(THTensor *result, THTensor *sum, THWideTensor *mean, THWideTensor *rstd, THTensor *input,
                               THTensor *addend, THTensor *weight, THTensor *bias, double eps, int centred);
/** layerNormBackward of `sum`, or with a NULL `mean` rmsNormBackward, where `gradInput` also gains `gradSum`. That,
 * `weight` and its and the bias's gradients may be NULL. */
TH_API void THTensor_(addNormBackward)(THTensor *gradInput, THTensor *gradWeight, THTensor *gradBias,
                                       THTensor *gradOutput, THTensor *gradSum, THTensor *sum, THWideTensor *mean,
                                       THWideTensor *rstd, THTensor *weight);

#ifdef TH_REAL_IS_NARROW
/** Those two for mixed precision, where the sum and the weights stay in Float. `gradAddend`, unless NULL, is
 * `gradInput` rounded. */
TH_API void THTensor_(addNormMixed)(THTensor *result, THFloatTensor *sum, THFloatTensor *mean, THFloatTensor *rstd,
                                    THFloatTensor *input, THTensor *addend, THFloatTensor *weight, THFloatTensor *bias,
                                    double eps, int centred);
TH_API void THTensor_(addNormMixedBackward)(THFloatTensor *gradInput, THTensor *gradAddend, THFloatTensor *gradWeight,
                                            THFloatTensor *gradBias, THTensor *gradOutput, THFloatTensor *gradSum,
                                            THFloatTensor *sum, THFloatTensor *mean, THFloatTensor *rstd,
                                            THFloatTensor *weight);
#endif

/** As layerNorm, over each group of channels in each sample of [batch x channels x ...]. `weight` and `bias` have a
 * value for each channel, and the statistics are [batch x groups]. */
TH_API void THTensor_(groupNorm)(THTensor *result, THWideTensor *mean, THWideTensor *rstd, THTensor *input,
                                 THWideTensor *weight, THWideTensor *bias, int64_t groups, double eps);
TH_API void THTensor_(groupNormBackward)(THTensor *gradInput, THWideTensor *gradWeight, THWideTensor *gradBias,
                                         THTensor *gradOutput, THTensor *input, THWideTensor *mean, THWideTensor *rstd,
                                         THWideTensor *weight, int64_t groups);

/** -logSoftmax(logits)[i][target[i]] for each row of a matrix. `logSumExp`, unless NULL, becomes [rows x 2]: each row's
 * largest logit, and what its log-sum-exp has beyond that, which adding would round away. A row whose target is
 * `ignoreIndex` is not read, and gives zeros. Any other target that is no class is a bad index. */
TH_API void THTensor_(crossEntropy)(THWideTensor *losses, THWideTensor *logSumExp, THTensor *logits,
                                    THLongTensor *target, int64_t ignoreIndex);
TH_API void THTensor_(crossEntropyBackward)(THTensor *gradInput, THWideTensor *gradLosses, THTensor *logits,
                                            THLongTensor *target, THWideTensor *logSumExp, int64_t ignoreIndex);
/** Those two in one pass. */
TH_API void THTensor_(crossEntropyWithGradient)(THWideTensor *losses, THTensor *gradInput, THWideTensor *gradLosses,
                                                THTensor *logits, THLongTensor *target, int64_t ignoreIndex);
/** The losses alone, in the logits' type. */
TH_API void THTensor_(crossEntropyRounded)(THTensor *losses, THTensor *logits, THLongTensor *target,
                                           int64_t ignoreIndex);

/** The gradient of an embedding, which is indexSelect(result, weight, 0, index) for a matrix of `rows` rows. The row
 * `paddingIndex`, if there is one, gets zeros. */
TH_API void THTensor_(embeddingBackward)(THTensor *gradWeight, THTensor *gradOutput, THLongTensor *index, int64_t rows,
                                         int64_t paddingIndex);

#undef THWideTensor
#endif
