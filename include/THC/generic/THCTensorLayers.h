/* Layer, RMS and group norm, cross-entropy and embedding, with their gradients. All repeat bit for bit. A `result` or
 * `gradInput` may be an input. */

#ifdef THC_REAL_IS_FLOATING

/* Half and BFloat16 compute in Float, and keep their statistics and losses in it. */
#ifdef THC_REAL_IS_NARROW
#define THCWideTensor THCudaTensor
#else
#define THCWideTensor THCTensor
#endif

/** (input - mean) * rstd * weight + bias along the last dimension, where rstd = 1 / sqrt(biased variance + eps). `mean`
 * and `rstd` are vectors with a value for each row. They, `weight` and `bias` may be NULL. */
THC_API void THCTensor_(layerNorm)(THCState *state, THCTensor *result, THCWideTensor *mean, THCWideTensor *rstd,
                                   THCTensor *input, THCTensor *weight, THCTensor *bias, double eps);
/** `weight` and any of the three results may be NULL. */
THC_API void THCTensor_(layerNormBackward)(THCState *state, THCTensor *gradInput, THCTensor *gradWeight,
                                           THCTensor *gradBias, THCTensor *gradOutput, THCTensor *input,
                                           THCWideTensor *mean, THCWideTensor *rstd, THCTensor *weight);
/** The same with a mean of 0 and no bias. */
THC_API void THCTensor_(rmsNorm)(THCState *state, THCTensor *result, THCWideTensor *rstd, THCTensor *input,
                                 THCTensor *weight, double eps);
THC_API void THCTensor_(rmsNormBackward)(THCState *state, THCTensor *gradInput, THCTensor *gradWeight,
                                         THCTensor *gradOutput, THCTensor *input, THCWideTensor *rstd,
                                         THCTensor *weight);

#ifdef THC_REAL_IS_NARROW
/** Those four with Float weights, for mixed precision. */
THC_API void THCTensor_(layerNormMixed)(THCState *state, THCTensor *result, THCudaTensor *mean, THCudaTensor *rstd,
                                        THCTensor *input, THCudaTensor *weight, THCudaTensor *bias, double eps);
THC_API void THCTensor_(layerNormMixedBackward)(THCState *state, THCTensor *gradInput, THCudaTensor *gradWeight,
                                                THCudaTensor *gradBias, THCTensor *gradOutput, THCTensor *input,
                                                THCudaTensor *mean, THCudaTensor *rstd, THCudaTensor *weight);
THC_API void THCTensor_(rmsNormMixed)(THCState *state, THCTensor *result, THCudaTensor *rstd, THCTensor *input,
                                      THCudaTensor *weight, double eps);
THC_API void THCTensor_(rmsNormMixedBackward)(THCState *state, THCTensor *gradInput, THCudaTensor *gradWeight,
                                              THCTensor *gradOutput, THCTensor *input, THCudaTensor *rstd,
                                              THCudaTensor *weight);
#endif

/** A residual connection and the norm that follows it, in one pass. `sum` is input + addend, and `result` its
 * layerNorm, or unless `centred` its rmsNorm plus the bias. All but `result` and `input` may be NULL, and `sum` is if
 * `addend` is. */
THC_API void THCTensor_(addNorm)(THCState *state, THCTensor *result, THCTensor *sum, THCWideTensor *mean,
                                 THCWideTensor *rstd, THCTensor *input, THCTensor *addend, THCTensor *weight,
                                 THCTensor *bias, double eps, int centred);
/** layerNormBackward of `sum`, or with a NULL `mean` rmsNormBackward, where `gradInput` also gains `gradSum`. That,
 * `weight` and its and the bias's gradients may be NULL. */
THC_API void THCTensor_(addNormBackward)(THCState *state, THCTensor *gradInput, THCTensor *gradWeight,
                                         THCTensor *gradBias, THCTensor *gradOutput, THCTensor *gradSum, THCTensor *sum,
                                         THCWideTensor *mean, THCWideTensor *rstd, THCTensor *weight);

#ifdef THC_REAL_IS_NARROW
/** Those two for mixed precision, where the sum and the weights stay in Float. `gradAddend`, unless NULL, is
 * `gradInput` rounded. */
THC_API void THCTensor_(addNormMixed)(THCState *state, THCTensor *result, THCudaTensor *sum, THCudaTensor *mean,
                                      THCudaTensor *rstd, THCudaTensor *input, THCTensor *addend, THCudaTensor *weight,
                                      THCudaTensor *bias, double eps, int centred);
THC_API void THCTensor_(addNormMixedBackward)(THCState *state, THCudaTensor *gradInput, THCTensor *gradAddend,
                                              THCudaTensor *gradWeight, THCudaTensor *gradBias, THCTensor *gradOutput,
                                              THCudaTensor *gradSum, THCudaTensor *sum, THCudaTensor *mean,
                                              THCudaTensor *rstd, THCudaTensor *weight);
#endif

/** As layerNorm, over each group of channels in each sample of [batch x channels x ...]. `weight` and `bias` have a
 * value for each channel, and the statistics are [batch x groups]. */
THC_API void THCTensor_(groupNorm)(THCState *state, THCTensor *result, THCWideTensor *mean, THCWideTensor *rstd,
                                   THCTensor *input, THCWideTensor *weight, THCWideTensor *bias, int64_t groups,
                                   double eps);
THC_API void THCTensor_(groupNormBackward)(THCState *state, THCTensor *gradInput, THCWideTensor *gradWeight,
                                           THCWideTensor *gradBias, THCTensor *gradOutput, THCTensor *input,
                                           THCWideTensor *mean, THCWideTensor *rstd, THCWideTensor *weight,
                                           int64_t groups);

/** -logSoftmax(logits)[i][target[i]] for each row of a matrix. `logSumExp`, unless NULL, becomes [rows x 2]: each row's
 * largest logit, and what its log-sum-exp has beyond that, which adding would round away. A row whose target is
 * `ignoreIndex` is not read, and gives zeros. Any other target that is no class is a bad index. */
THC_API void THCTensor_(crossEntropy)(THCState *state, THCWideTensor *losses, THCWideTensor *logSumExp,
                                      THCTensor *logits, THCudaLongTensor *target, int64_t ignoreIndex);
THC_API void THCTensor_(crossEntropyBackward)(THCState *state, THCTensor *gradInput, THCWideTensor *gradLosses,
                                              THCTensor *logits, THCudaLongTensor *target, THCWideTensor *logSumExp,
                                              int64_t ignoreIndex);
/** Those two in one pass. */
THC_API void THCTensor_(crossEntropyWithGradient)(THCState *state, THCWideTensor *losses, THCTensor *gradInput,
                                                  THCWideTensor *gradLosses, THCTensor *logits,
                                                  THCudaLongTensor *target, int64_t ignoreIndex);
/** The losses alone, in the logits' type. */
THC_API void THCTensor_(crossEntropyRounded)(THCState *state, THCTensor *losses, THCTensor *logits,
                                             THCudaLongTensor *target, int64_t ignoreIndex);

/** The gradient of an embedding, which is indexSelect(result, weight, 0, index) for a matrix of `rows` rows. The row
 * `paddingIndex`, if there is one, gets zeros. */
THC_API void THCTensor_(embeddingBackward)(THCState *state, THCTensor *gradWeight, THCTensor *gradOutput,
                                           THCudaLongTensor *index, int64_t rows, int64_t paddingIndex);

#undef THCWideTensor
#endif
