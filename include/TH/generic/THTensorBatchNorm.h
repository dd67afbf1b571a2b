/* Batch normalisation of an input of [batch x channels x ...]. The other tensors are vectors with a value for each
 * channel. Nothing is copied if the large tensors have their dimensions in one order in memory, such as channels last.
 */

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)

/** Each channel's mean and 1 / sqrt(biased variance + eps), which is 0 if that sum is. The running mean and unbiased
 * variance, unless NULL, move the fraction `momentum` of the way to the batch's. */
TH_API void THTensor_(batchNormStats)(THTensor *mean, THTensor *invstd, THTensor *input, THTensor *runningMean,
                                      THTensor *runningVar, double momentum, double eps);
/** (input - mean) * invstd * weight + bias. `weight` and `bias` may be NULL. */
TH_API void THTensor_(batchNormApply)(THTensor *result, THTensor *input, THTensor *mean, THTensor *invstd,
                                      THTensor *weight, THTensor *bias);
/** The gradients of batchNormApply. With `training`, the statistics are those of the input, and not constants.
 * `weight` and any result may be NULL. */
TH_API void THTensor_(batchNormBackward)(THTensor *gradInput, THTensor *gradWeight, THTensor *gradBias,
                                         THTensor *gradOutput, THTensor *input, THTensor *mean, THTensor *invstd,
                                         THTensor *weight, int training);

#endif
