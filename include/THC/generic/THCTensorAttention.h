/* Attention, rotary embedding and the projections around them. Half and BFloat16 sum in Float, which is also the type
 * of their logSumExp, cos and sin.
 *
 * `query` is [batch x heads x queries x size], `key` [batch x key heads x keys x size] and `value` likewise with any
 * size. Each key head serves a run of heads. They may be views, such as of a cache or of one packed projection. Memory
 * grows with the length, not its square. */

#ifdef THC_REAL_IS_FLOATING

#ifdef THC_REAL_IS_NARROW
#define THCComputedTensor THCudaTensor
#else
#define THCComputedTensor THCTensor
#endif

/** softmax(scale * query * key' + bias) * value, over the keys that `causality` allows and where `mask` is not 0.
 * `bias` and `mask` are [batch x heads x queries x keys], where any size may be 1. `logSumExp` [batch x heads x
 * queries] gets the logarithm of the softmax's divisor. A query that sees no key gives zeros, and plus infinity there.
 *
 * `dropout` is the chance that a weight is left out, and the one element of `seed` decides which are, in the same way
 * on every device. logSumExp, bias and mask may be NULL, and so may seed without dropout. */
THC_API void THCTensor_(attention)(THCState *state, THCTensor *output, THCComputedTensor *logSumExp, THCTensor *query,
                                   THCTensor *key, THCTensor *value, THCTensor *bias, THCudaByteTensor *mask,
                                   THCudaLongTensor *seed, double scale, THCausality causality, double dropout);
/** The gradients, from the arguments and results of `attention`. gradBias may be NULL. */
THC_API void THCTensor_(attentionBackward)(THCState *state, THCTensor *gradQuery, THCTensor *gradKey,
                                           THCTensor *gradValue, THCTensor *gradBias, THCTensor *gradOutput,
                                           THCTensor *output, THCComputedTensor *logSumExp, THCTensor *query,
                                           THCTensor *key, THCTensor *value, THCTensor *bias, THCudaByteTensor *mask,
                                           THCudaLongTensor *seed, double scale, THCausality causality, double dropout);

/** Attention for the next token of each sequence, whose `query` is [batch x heads x size] and whose `key` and `value`
 * are likewise. Those two are written into the caches `keys` and `values` at the sequence's `position`, which counts
 * from 0, and the query sees the keys up to there. The rest of the caches must be finite. Unless they are NULL, `cos`
 * and `sin` [batch x n] first turn the query and the key, as rotaryEmbedding does without `interleaved`. */
THC_API void THCTensor_(attentionStep)(THCState *state, THCTensor *output, THCTensor *keys, THCTensor *values,
                                       THCTensor *query, THCTensor *key, THCTensor *value, THCudaLongTensor *position,
                                       THCComputedTensor *cos, THCComputedTensor *sin, double scale);

/** `input` [rows x depth] times the transposes of `count` matrices, from 1 to 3, each plus its bias, side by side. On a
 * GPU, one row takes one kernel with all of this:
 * - before, rmsNorm with `normWeight` and `eps`;
 * - after, if `gated`, swiglu of the two products;
 * - last, the addition of `residual`.
 * normWeight, residual, `biases` and any of its items may be NULL. */
THC_API void THCTensor_(project)(THCState *state, THCTensor *result, THCTensor *input, THCTensor **weights,
                                 THCTensor **biases, int count, THCTensor *normWeight, double eps, int gated,
                                 THCTensor *residual);

/** Turns n pairs in the last dimension by the angles whose cosines and sines are given, as [... x n] that broadcasts to
 * the other dimensions. Pair i is the elements i and n + i, or 2i and 2i + 1 if `interleaved`. Elements from 2n on are
 * copied. The result may be the input. */
THC_API void THCTensor_(rotaryEmbedding)(THCState *state, THCTensor *result, THCTensor *input, THCComputedTensor *cos,
                                         THCComputedTensor *sin, int interleaved);
/** The input's gradient, which is gradOutput turned the other way. */
THC_API void THCTensor_(rotaryEmbeddingBackward)(THCState *state, THCTensor *gradInput, THCTensor *gradOutput,
                                                 THCComputedTensor *cos, THCComputedTensor *sin, int interleaved);

#undef THCComputedTensor
#endif
