/* Batch normalisation of an input of [batch x channels x ...]. The other tensors are vectors with a value for each
 * channel. Nothing is copied if the large tensors have their dimensions in one order in memory, such as channels last.
 */

#ifdef THC_REAL_IS_FLOATING

/* The vectors of a Half or BFloat16 input are Float. */
#ifdef THC_REAL_IS_NARROW
#define THCChannelTensor THCudaTensor
#else
#define THCChannelTensor THCTensor
#endif

/** Each channel's mean and 1 / sqrt(biased variance + eps), which is 0 if that sum is. The running mean and unbiased
 * variance, unless NULL, move the fraction `momentum` of the way to the batch's. */
THC_API void THCTensor_(batchNormStats)(THCState *state, THCChannelTensor *mean, THCChannelTensor *invstd,
                                        THCTensor *input, THCChannelTensor *runningMean, THCChannelTensor *runningVar,
                                        double momentum, double eps);
/** (input - mean) * invstd * weight + bias. `weight` and `bias` may be NULL. */
THC_API void THCTensor_(batchNormApply)(THCState *state, THCTensor *result, THCTensor *input, THCChannelTensor *mean,
                                        THCChannelTensor *invstd, THCChannelTensor *weight, THCChannelTensor *bias);
/** The gradients of batchNormApply. With `training`, the statistics are those of the input, and not constants.
 * `weight` and any result may be NULL. */
THC_API void THCTensor_(batchNormBackward)(THCState *state, THCTensor *gradInput, THCChannelTensor *gradWeight,
                                           THCChannelTensor *gradBias, THCTensor *gradOutput, THCTensor *input,
                                           THCChannelTensor *mean, THCChannelTensor *invstd, THCChannelTensor *weight,
                                           int training);
/** batchNormStats and batchNormApply in one call, plus `addend`, and with `relu` no less than 0. With `training`,
 * the running statistics may be NULL. Otherwise it only reads them, and `mean` and `invstd`, which receive what it
 * used, may be NULL. So may `addend`, `weight` and `bias`. */
THC_API void THCTensor_(batchNorm)(THCState *state, THCTensor *result, THCChannelTensor *mean, THCChannelTensor *invstd,
                                   THCTensor *input, THCTensor *addend, THCChannelTensor *weight,
                                   THCChannelTensor *bias, THCChannelTensor *runningMean, THCChannelTensor *runningVar,
                                   int training, double momentum, double eps, int relu);
/** The gradients of batchNorm with `training` and `relu`, where that of its result is `gradOutput` plus `gradMore`.
 * `output` is that result, or NULL if there was no addend, which saves reading it. `gradMore`, `weight`, `bias` and any
 * result may be NULL. */
THC_API void THCTensor_(batchNormReluBackward)(THCState *state, THCTensor *gradInput, THCChannelTensor *gradWeight,
                                               THCChannelTensor *gradBias, THCTensor *gradAddend, THCTensor *gradOutput,
                                               THCTensor *gradMore, THCTensor *output, THCTensor *input,
                                               THCChannelTensor *mean, THCChannelTensor *invstd,
                                               THCChannelTensor *weight, THCChannelTensor *bias);

#undef THCChannelTensor
#endif
