/* Batch normalisation of an input of [batch x channels x ...]. The other tensors are vectors with a value for each
 * channel. Nothing is copied if the large tensors have their dimensions in one order in memory, such as channels last.
 */

#ifdef TH_REAL_IS_FLOATING

/* The vectors of a Half or BFloat16 input are Float. */
#ifdef TH_REAL_IS_NARROW
#define THChannelTensor THFloatTensor
#else
#define THChannelTensor THTensor
#endif

/** Each channel's mean and 1 / sqrt(biased variance + eps), which is 0 if that sum is. The running mean and unbiased
 * variance, unless NULL, move the fraction `momentum` of the way to the batch's. */
TH_API void THTensor_(batchNormStats)(THChannelTensor *mean, THChannelTensor *invstd, THTensor *input,
                                      THChannelTensor *runningMean, THChannelTensor *runningVar, double momentum,
                                      double eps);
/** (input - mean) * invstd * weight + bias. `weight` and `bias` may be NULL. */
TH_API void THTensor_(batchNormApply)(THTensor *result, THTensor *input, THChannelTensor *mean, THChannelTensor *invstd,
                                      THChannelTensor *weight, THChannelTensor *bias);
/** The gradients of batchNormApply. With `training`, the statistics are those of the input, and not constants.
 * `weight` and any result may be NULL. */
TH_API void THTensor_(batchNormBackward)(THTensor *gradInput, THChannelTensor *gradWeight, THChannelTensor *gradBias,
                                         THTensor *gradOutput, THTensor *input, THChannelTensor *mean,
                                         THChannelTensor *invstd, THChannelTensor *weight, int training);
/** batchNormStats and batchNormApply in one call, plus `addend`, and with `relu` no less than 0. With `training`,
 * the running statistics may be NULL. Otherwise it only reads them, and `mean` and `invstd`, which receive what it
 * used, may be NULL. So may `addend`, `weight` and `bias`. */
TH_API void THTensor_(batchNorm)(THTensor *result, THChannelTensor *mean, THChannelTensor *invstd, THTensor *input,
                                 THTensor *addend, THChannelTensor *weight, THChannelTensor *bias,
                                 THChannelTensor *runningMean, THChannelTensor *runningVar, int training,
                                 double momentum, double eps, int relu);
/** The gradients of batchNorm with `training` and `relu`, where that of its result is `gradOutput` plus `gradMore`.
 * `output` is that result, or NULL if there was no addend, which saves reading it. `gradMore`, `weight`, `bias` and any
 * result may be NULL. */
TH_API void THTensor_(batchNormReluBackward)(THTensor *gradInput, THChannelTensor *gradWeight,
                                             THChannelTensor *gradBias, THTensor *gradAddend, THTensor *gradOutput,
                                             THTensor *gradMore, THTensor *output, THTensor *input,
                                             THChannelTensor *mean, THChannelTensor *invstd, THChannelTensor *weight,
                                             THChannelTensor *bias);

#undef THChannelTensor
#endif
