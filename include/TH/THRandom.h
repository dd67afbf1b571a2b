/* The CPU's random generator, MT19937, and single draws from it. */
#ifndef TH_RANDOM_INC
#define TH_RANDOM_INC

#include "THGeneral.h"

#define torch_Generator "torch.Generator"

/** Threads may share one, except in the Torch7 flavour, where it is plain data. */
typedef struct THGenerator THGenerator;
#ifdef TH_TORCH7
#define THGeneratorState THGenerator
#endif

/** All that a generator remembers: the 5048 bytes of THByteTensor_getRNGState. */
typedef struct THGeneratorState {
    uint64_t the_initial_seed;
    int left; /**< one more than the number of words not yet drawn */
    int seeded;
    uint64_t next;       /**< the word to draw next */
    uint64_t state[624]; /**< 32 bits in each */

    /* Normal values come in pairs; these describe the second while it waits. */
    double normal_x;
    double normal_y;
    double normal_rho;
    int normal_is_valid;
} THGeneratorState;

#ifdef TH_TORCH7
TH_API int THGenerator_isValid(THGenerator *generator);
#endif

/** A generator seeded by the operating system. */
TH_API THGenerator *THGenerator_new(void);
/** Makes `self` continue as `from` would, and returns it. */
TH_API THGenerator *THGenerator_copy(THGenerator *self, THGenerator *from);
TH_API void THGenerator_free(THGenerator *generator);
/** Whether a generator can continue from this state. */
TH_API int THGeneratorState_isValid(THGeneratorState *state);
TH_API THGeneratorState *THGeneratorState_copy(THGeneratorState *self, THGeneratorState *from);

/** Takes a seed from the operating system, and returns it. */
TH_API uint64_t THRandom_seed(THGenerator *generator);
/** Only the low 32 bits of `seed` affect the stream. */
TH_API void THRandom_manualSeed(THGenerator *generator, uint64_t seed);
TH_API uint64_t THRandom_initialSeed(THGenerator *generator);

/** 32 random bits, and 64. */
TH_API uint64_t THRandom_random(THGenerator *generator);
TH_API uint64_t THRandom_random64(THGenerator *generator);
/** Uniform on [0, 1), in steps of 2^-53. */
TH_API double THRandom_standard_uniform(THGenerator *generator);
/** Uniform from a to b. */
TH_API double THRandom_uniform(THGenerator *generator, double a, double b);
TH_API float THRandom_uniformFloat(THGenerator *generator, float a, float b);
TH_API double THRandom_normal(THGenerator *generator, double mean, double stddev);
/** The exponential of a normal value with this mean and deviation. */
TH_API double THRandom_logNormal(THGenerator *generator, double mean, double stddev);
/** Its mean is 1 / lambda. */
TH_API double THRandom_exponential(THGenerator *generator, double lambda);
/** Gamma with shape alpha and scale 1. */
TH_API double THRandom_standard_gamma(THGenerator *generator, double alpha);
TH_API double THRandom_cauchy(THGenerator *generator, double median, double sigma);
/** The number of trials up to and including the first success, when each FAILS with probability p. */
TH_API int THRandom_geometric(THGenerator *generator, double p);
/** 1 with probability p, else 0. */
TH_API int THRandom_bernoulli(THGenerator *generator, double p);

#endif
