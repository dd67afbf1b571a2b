/* Tensors from nothing. THX_AUTO means the result's type, or Float if that is fresh. */
#ifndef THX_FACTORIES_INC
#define THX_FACTORIES_INC

#include "THXTensor.h"

/** The elements are not initialised. */
THX_API THStatus THX_empty(THXTensor *result, const int64_t *sizes, int rank, THXType type, int device);
THX_API THStatus THX_zeros(THXTensor *result, const int64_t *sizes, int rank, THXType type, int device);
THX_API THStatus THX_ones(THXTensor *result, const int64_t *sizes, int rank, THXType type, int device);
THX_API THStatus THX_full(THXTensor *result, const int64_t *sizes, int rank, double value, THXType type, int device);
THX_API THStatus THX_eye(THXTensor *result, int64_t rows, int64_t columns, THXType type, int device);
/** start, start + step, ... up to but without `end`. */
THX_API THStatus THX_arange(THXTensor *result, double start, double end, double step, THXType type, int device);
/** `steps` even steps from `start` to `end`, both included; and `base` to the power of those. */
THX_API THStatus THX_linspace(THXTensor *result, double start, double end, int64_t steps, THXType type, int device);
THX_API THStatus THX_logspace(THXTensor *result, double start, double end, int64_t steps, double base, THXType type,
                              int device);
/** Uniform on [0, 1), and standard normal. */
THX_API THStatus THX_rand(THXTensor *result, const int64_t *sizes, int rank, THXType type, int device);
THX_API THStatus THX_randn(THXTensor *result, const int64_t *sizes, int rank, THXType type, int device);

/* Fills, in place. */

THX_API THStatus THX_fill(THXTensor *self, double value);
THX_API THStatus THX_uniform(THXTensor *self, double low, double high);
THX_API THStatus THX_normal(THXTensor *self, double mean, double std);
/** 1 with probability p, else 0. */
THX_API THStatus THX_bernoulli(THXTensor *self, double p);
/** Whole numbers in [low, high). */
THX_API THStatus THX_random(THXTensor *self, int64_t low, int64_t high);

/** Draws classes, as Long, from a vector of weights or from each row of a matrix. */
THX_API THStatus THX_multinomial(THXTensor *result, const THXTensor *weights, int64_t samples, bool replacement);

#endif
