#include "TH/twister.h"

#include "TH/kernels/cpu.h"

enum { WORDS = 624, LAG = 397 };

void th_twister_seed(THGeneratorState *state, uint64_t seed)
{
    memset(state, 0, sizeof *state);
    state->the_initial_seed = seed;
    state->left = 1;
    state->seeded = 1;
    uint32_t word = (uint32_t)seed;
    for (uint32_t i = 0; i < WORDS; i++) {
        state->state[i] = word;
        word = 1812433253U * (word ^ word >> 30) + i + 1;
    }
}

TH_INLINE uint64_t twist(uint64_t word, uint64_t following, uint64_t lagged)
{
    return lagged ^ ((word & 0x80000000) | (following & 0x7FFFFFFF)) >> 1 ^ (-(following & 1) & 0x9908B0DF);
}

/* The new words that a step needs lie 227 behind it, which is further than any vector reaches. */
TH_VECTORIZED static void twist_all(uint64_t *words)
{
#pragma omp simd
    for (int i = 0; i < WORDS - LAG; i++)
        words[i] = twist(words[i], words[i + 1], words[i + LAG]);
#pragma omp simd safelen(128)
    for (int i = WORDS - LAG; i < WORDS - 1; i++)
        words[i] = twist(words[i], words[i + 1], words[i + LAG - WORDS]);
    words[WORDS - 1] = twist(words[WORDS - 1], words[0], words[LAG - 1]);
}

TH_INLINE uint32_t temper(uint32_t word)
{
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680;
    word ^= word << 15 & 0xEFC60000;
    return word ^ word >> 18;
}

TH_VECTORIZED static void temper_run(uint32_t *to, const uint64_t *from, int count)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        to[i] = temper((uint32_t)from[i]);
}

/* Moves past as many of the `wanted` words as lie in a row, and tells how many; they end at state->next. */
static inline int advance(THGeneratorState *state, int64_t wanted)
{
    if (state->left == 1) {
        twist_all(state->state);
        state->left = WORDS + 1;
        state->next = 0;
    }
    const int count = (int)th_min(wanted, state->left - 1);
    state->left -= count;
    state->next += count;
    return count;
}

void th_twister_words(THGeneratorState *state, uint32_t *words, int64_t count)
{
    for (int64_t done = 0; done < count;) {
        const int run = advance(state, count - done);
        temper_run(words + done, state->state + state->next - run, run);
        done += run;
    }
}

uint32_t th_twister_word(THGeneratorState *state)
{
    advance(state, 1);
    return temper((uint32_t)state->state[state->next - 1]);
}

uint64_t th_twister_pair(THGeneratorState *state)
{
    const uint64_t high = th_twister_word(state);
    return high << 32 | th_twister_word(state);
}

static double unit(THGeneratorState *state)
{
    const uint32_t word = th_twister_word(state);
    return th_flavour.one_word_draws ? word * 0x1p-32 : th_unit_double(word, th_twister_word(state));
}

static double standard_normal(THGeneratorState *state)
{
    state->normal_is_valid = !state->normal_is_valid;
    if (!state->normal_is_valid)
        return state->normal_rho * sin(2 * M_PI * state->normal_x);
    state->normal_x = unit(state);
    state->normal_y = unit(state);
    state->normal_rho = sqrt(-2 * log(1 - state->normal_y));
    return state->normal_rho * cos(2 * M_PI * state->normal_x);
}

double th_twister_draw(THGeneratorState *state, const th_distribution *distribution)
{
    const th_law law = distribution->law;
    if (law != TH_NORMAL && law != TH_LOG_NORMAL)
        return th_transform_unit(law, distribution->a, distribution->b, unit(state));
    const double value = standard_normal(state) * distribution->b + distribution->a;
    return law == TH_NORMAL ? value : exp(value);
}

/* Marsaglia and Tsang (2000): the cube of a shifted normal value, accepted by a cheap test or else by the exact one.
 * That needs a shape of at least 1; a smaller one is Gamma(alpha + 1) times the alpha-th root of a uniform value. */
double th_twister_gamma(THGeneratorState *state, double alpha)
{
    const double factor = alpha < 1 ? pow(1 - unit(state), 1 / alpha) : 1;
    const double d = (alpha < 1 ? alpha + 1 : alpha) - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        const double x = standard_normal(state), root = 1 + c * x;
        if (root <= 0)
            continue;
        const double cube = root * root * root, square = x * x, u = 1 - unit(state);
        if (u < 1 - 0.0331 * square * square || log(u) < square / 2 + d * (1 - cube + log(cube)))
            return factor * d * cube;
    }
}
